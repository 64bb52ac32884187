// Times are seconds: of the wall clock as if it were UTC, or for a file without a time of day, from its start.
const DAY = 86400, PAGE = 60, MOST_ROWS = 200, FINGER = 36;
const { cameras, events } = JSON.parse($("data").textContent), pictures = $("pictures").textContent.split(" ");
const picture = number => number === null ? "" : `data:image/jpeg;base64,${pictures[number]}`;
const iso = seconds => new Date(1000 * seconds).toISOString();
const timeOfDay = seconds => String(Math.floor(seconds / 3600)).padStart(2, "0") + iso(seconds).slice(13, 19);
const dayOf = (camera, at) => cameras[camera].dated ? Math.floor(at / DAY) : 0;
const dayName = day => new Date(1000 * DAY * day).toLocaleDateString("en", { weekday: "short", timeZone: "UTC" }) + " " + iso(DAY * day).slice(0, 10);
const when = event => (event.day ? `${dayName(event.day)} ` : "") + timeOfDay(event.time);
const unique = values => [...new Set(values)].sort((a, b) => a < b ? -1 : 1);

// A row for each camera and day; what passes midnight is on both.
const rows = new Map();
function rowOf(camera, day) {
  const key = `${camera} ${day}`;
  return rows.get(key) ?? rows.set(key, { camera, day, spans: [], events: [] }).get(key);
}
cameras.forEach(({ spans }, camera) => {
  for (const [kind, at, length] of spans) {
    const first = dayOf(camera, at), last = dayOf(camera, Math.max(at + length - 0.5, at));
    for (const day of kind === "gap" && last - first > 7 ? [first, last] : Array.from({ length: last - first + 1 }, (_, n) => first + n))
      rowOf(camera, day).spans.push({ kind, start: at - DAY * day, end: at + length - DAY * day });
  }
});
for (const event of events) {
  event.day = dayOf(event.camera, event.at);
  event.time = event.at - DAY * event.day;
  event.zone = event.zones.join(", ") || "\uffff";
}

let shown = [], drawn = { camera: null, shapes: [] }, playing = 0;

function option(select, value, text) { select.append(element("option", { value }, text)); }
cameras.forEach((camera, number) => {
  option($("camera"), number, camera.name);
  if (camera.backdrop !== null) option($("zone-camera"), number, camera.name);
});
for (const day of unique([...rows.values()].map(row => row.day))) if (day) option($("day"), day, dayName(day));
for (const zone of unique(events.flatMap(event => event.zones))) option($("zone"), zone, zone);
for (const id of ["day", "zone"]) $(id).parentElement.hidden = $(id).length < 2;
$("draw").hidden = !$("zone-camera").length;

const limit = (id, otherwise) => $(id).value ? $(id).valueAsNumber / 1000 : otherwise;
const isChosen = ({ camera, day }) => ["", String(camera)].includes($("camera").value) && ["", String(day)].includes($("day").value);

// Whether part of an event's box is in the zones that were drawn, by a grid of points.
function zoneTest() {
  const context = element("canvas", { width: 64, height: 64 }).getContext("2d");
  if (!drawn.shapes.some(shape => shape.kind === "zone")) context.fillRect(0, 0, 64, 64);
  for (const kind of ["zone", "ignore"]) for (const { corners } of drawn.shapes.filter(shape => shape.kind === kind)) {
    context.globalCompositeOperation = kind === "zone" ? "source-over" : "destination-out";
    context.fill(new Path2D(`M${corners.map(([x, y]) => [64 * x, 64 * y]).join(" ")}Z`));
  }
  const { data } = context.getImageData(0, 0, 64, 64);
  return ({ camera, box: [left, top, width, height] }) => {
    if (camera !== drawn.camera) return false;
    for (let y = Math.floor(64 * top); y < 64 * (top + height); y++)
      for (let x = Math.floor(64 * left); x < 64 * (left + width); x++) if (data[4 * (64 * y + x) + 3]) return true;
    return false;
  };
}

function update() {
  const from = limit("from", 0), to = limit("to", Infinity), zone = $("zone").value;
  const [length, size] = [+$("length").value, +$("size").value], inZone = drawn.shapes.length ? zoneTest() : () => true;
  const inTime = ({ time, length }) => from <= to ? time + length >= from && time < to : time + length >= from || time < to;
  const key = $("order").value.replace("-", ""), sign = $("order").value.startsWith("-") ? -1 : 1;
  const rank = event => key === "at" && !event.day ? event.camera * 1e7 + event.at : event[key];
  shown = events
    .filter(event => isChosen(event) && inTime(event) && event.length >= length && event.size >= size && (!zone || event.zones.includes(zone)) && inZone(event))
    .sort((a, b) => sign * (rank(a) < rank(b) ? -1 : +(rank(a) > rank(b))) || a.at - b.at);
  $("count").textContent = `${shown.length} of ${events.length} events${drawn.shapes.length ? ", in the zone that you drew" : ""}`;
  $("list").replaceChildren();
  showMore();
  drawTimelines(...(from <= to ? [from, to] : [0, Infinity]));
}

const summary = event => [cameras[event.camera].name, duration(event.length), `${event.size}% of the picture`, ...event.zones].join(" · ");

function showMore() {
  const first = $("list").childElementCount;
  $("list").append(...shown.slice(first, first + PAGE).map(event => card(picture(event.picture), when(event), summary(event), () => play(shown.indexOf(event)))));
  $("more").hidden = $("list").childElementCount === shown.length;
}

function drawTimelines(from, to) {
  for (const row of rows.values()) row.events = [];
  for (const event of shown) rowOf(event.camera, event.day).events.push(event);
  let chosen = [...rows.values()].filter(isChosen).sort((a, b) => a.camera - b.camera || a.day - b.day);
  const all = chosen.length;
  if (all > MOST_ROWS) chosen = chosen.filter(row => row.events.length).slice(0, MOST_ROWS);
  $("timelines").replaceChildren(...[true, false].map(dated => timelines(chosen.filter(row => cameras[row.camera].dated === dated), from, to)));
  if (chosen.length < all) $("timelines").append(element("p", {}, `${all - chosen.length} more timelines; choose a camera or a day to see them.`));
}

function timelines(rows, from, to) {
  const read = rows.flatMap(row => row.spans.filter(span => span.kind !== "gap")), width = $("timelines").clientWidth;
  const first = Math.max(from, read.reduce((least, span) => Math.min(least, span.start), Infinity));
  const last = Math.min(to, rows[0]?.day ? DAY : Infinity, read.reduce((most, span) => Math.max(most, span.end), 0));
  if (!(last > first)) return "";
  // Each mark is a round stretch of time that is at least as wide as a finger.
  const least = (last - first) / (Math.floor(width / FINGER) - 1);
  const step = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800].find(each => each >= least) ?? 3600 * Math.ceil(least / 3600);
  const start = step * Math.floor(first / step), length = step * Math.ceil(last / step) - start, ticks = width > 600 ? 6 : 3;
  const axis = Array.from({ length: ticks + 1 }, (_, n) => element("span", {}, timeOfDay(start + n * length / ticks)));
  return element("section", {}, element("div", { className: "axis" }, ...axis), ...rows.map(row => element("div", { className: "row" },
    element("h3", {}, cameras[row.camera].name + (row.day ? ` · ${dayName(row.day)}` : "")),
    element("div", { className: "track" }, strip(row, start, length, width), ...marks(row, start, length, step)))));
}

function strip(row, start, length, width) {
  const canvas = element("canvas", { width, height: 44 }), context = canvas.getContext("2d");
  const bar = (from, to, top, least) => context.fillRect((from - start) / length * width, top, Math.max((to - from) / length * width, least), 44);
  const stripes = element("canvas", { width: 6, height: 1 }), pen = stripes.getContext("2d");
  pen.fillStyle = "#e09b2d";
  pen.fillRect(0, 0, 2, 1);
  const fills = { read: "#8883", gap: context.createPattern(stripes, "repeat"), unreadable: "#d6453d" };
  for (const [kind, fill] of Object.entries(fills)) for (const span of row.spans) if (span.kind === kind) {
    context.fillStyle = fill;
    bar(span.start, span.end, kind === "gap" ? 30 : 0, kind === "read" ? 1 : 6);
  }
  context.fillStyle = "#2b8fd6";
  for (const event of row.events) bar(event.time, event.time + event.length, 32, 2);
  return canvas;
}

function marks(row, start, length, step) {
  const bins = new Map();
  for (const event of row.events) {
    const bin = Math.max(Math.floor((event.time - start) / step), 0);
    (bins.get(bin) ?? bins.set(bin, []).get(bin)).push(event);
  }
  return [...bins].map(([bin, inside]) => {
    const from = start + bin * step, zooms = inside.length > 1 && step > 1 && from < DAY;
    const onclick = () => zooms ? zoom(row, from, from + step) : play(shown.indexOf(inside[0]));
    const mark = element("button", { className: "mark", title: timeOfDay(from), onclick }, inside.length);
    mark.style.cssText = `left: ${100 * bin * step / length}%; width: ${100 * step / length}%; --weight: ${Math.min(0.2 + Math.log2(inside.length) / 14, 0.6)}`;
    return mark;
  });
}

function zoom({ camera, day }, from, to) {
  Object.entries({ camera, day: day || "", from: timeOfDay(from), to: to < DAY ? timeOfDay(to) : "" }).forEach(([id, value]) => { $(id).value = value; });
  update();
}

function play(number) {
  const event = shown[playing = number], video = $("video");
  $("title").textContent = when(event);
  $("details").textContent = `${summary(event)} · at ${timeOfDay(event.offset)} in ${event.file}`;
  $("still").src = picture(event.picture);
  const fallBack = reason => { video.hidden = Boolean(reason); $("still").hidden = !reason; $("no-clip").textContent = reason; };
  fallBack(event.clip ? "" : "There is no clip. Scan with --clips to play events here.");
  video.onerror = () => fallBack(`${decodeURIComponent(event.clip)} cannot be played; keep it in its place beside this page.`);
  if (event.clip) {
    video.src = `${event.clip}#t=${Math.max(event.lead - 0.5, 0)}`;
    video.play().catch(() => {});  // a browser may wait for a tap on its own button
  } else video.pause();
  $("previous").disabled = number === 0;
  $("next").disabled = number === shown.length - 1;
  if (!$("player").open) $("player").showModal();
}

const editor = new ZoneEditor($("outlines"), shapes => { drawn = { camera: +$("zone-camera").value, shapes }; update(); });
function showScene() {
  const camera = cameras[$("zone-camera").value];
  $("backdrop").src = picture($("heat").ariaPressed === "true" ? camera.heat : camera.backdrop);
}
function forgetZones() { editor.load([]); drawn = { camera: null, shapes: [] }; update(); }

$("backdrop").onload = ({ target }) => $("stage").style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);
$("heat").onclick = () => { $("heat").ariaPressed = $("heat").ariaPressed !== "true"; showScene(); };
$("zone-camera").onchange = () => { forgetZones(); showScene(); };
$("draw").onclick = () => {
  if (!drawn.shapes.length && cameras[$("camera").value]?.backdrop != null) $("zone-camera").value = $("camera").value;
  showScene();
  $("zones").showModal();
};
$("reset").onclick = () => { $("filters").reset(); forgetZones(); };
$("filters").oninput = update;
for (const select of $("filters").querySelectorAll("select")) select.onchange = update;
$("filters").onsubmit = () => false;
$("more").onclick = showMore;
$("previous").onclick = () => play(playing - 1);
$("next").onclick = () => play(playing + 1);
$("player").onclose = () => $("video").pause();
$("player").onkeydown = ({ key, target }) => target !== $("video") && $({ ArrowLeft: "previous", ArrowRight: "next" }[key])?.click();
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), { rootMargin: "600px" }).observe($("more"));
let laidOutFor = innerWidth;
onresize = () => { if (laidOutFor !== (laidOutFor = innerWidth)) update(); };
update();
