const $ = id => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function duration(seconds) {
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function card(picture, title, details, onclick) {
  const image = element("img", { alt: "", loading: "lazy" });
  if (picture) image.src = picture;
  return element("button", { className: "card", onclick }, image, element("b", {}, title), element("span", {}, details));
}
