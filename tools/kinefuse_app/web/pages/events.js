// The chosen camera's past events, and their clips.
const PAGE_OF_EVENTS = 24;
let listed = null, entries = [];

const fileAddress = (name, query) => address(`files/${name.split("/").map(encodeURIComponent).join("/")}`, { camera: chosen, ...query });
const titleOf = entry => entry.clock ? `${entry.clock.slice(0, 10)} ${entry.clock.slice(11, 19)}` : `At ${entry.start.toFixed(1)} s`;
const detailsOf = entry => ["motion", entry.length == null ? "" : duration(entry.length), ...entry.zones ?? []].filter(Boolean).join(" · ");

function pictureOf(entry) {
  if (entry.remembered) return address("picture", { camera: chosen, key: entry.key, length: entry.length });
  const file = entry.snapshot ?? entry.clips[0];
  return file && fileAddress(file, { small: 1 });
}

async function loadEvents(before) {
  const camera = chosen, page = await (await request("events", before ? { camera, before } : { camera })).json();
  if (camera !== chosen) return;
  const fresh = page.map(entry => ({ ...entry, card: entries.find(old => old.key === entry.key && old.length === entry.length)?.card }));
  if (before || entries.length <= page.length) $("earlier").hidden = page.length < PAGE_OF_EVENTS;
  entries = before ? [...entries, ...fresh] : [...fresh, ...entries.filter(old => page.length === PAGE_OF_EVENTS && old.at < page.at(-1).at)];
  $("events").replaceChildren(...entries.map(entry => entry.card ??= card(pictureOf(entry), titleOf(entry), detailsOf(entry), () => play(entry.key))));
}

function showEvents({ camera, revision }) {
  if (listed?.camera === camera && listed.revision === revision) return;
  if (listed?.camera !== camera) entries = [];
  listed = { camera, revision };
  loadEvents().catch(() => { listed = null; });
}

function play(key) {
  const entry = entries.find(each => each.key === key), video = $("video");
  $("title").textContent = titleOf(entry);
  $("details").textContent = detailsOf(entry);
  video.hidden = !entry.clips.length;
  $("still").hidden = !video.hidden;
  if (video.hidden) $("still").src = entry.snapshot ? fileAddress(entry.snapshot) : pictureOf(entry) ?? "";
  else playPart(entry.clips, 0, {});
  $("player").showModal();
}

function playPart(clips, number, query) {
  const video = $("video"), convert = () => query.h264 || playPart(clips, number, { h264: 1 });
  video.onerror = convert;
  video.onloadedmetadata = () => video.videoWidth || convert();  // a browser may play only the sound of HEVC
  video.onended = () => number + 1 < clips.length && playPart(clips, number + 1, query);
  video.src = fileAddress(clips[number], query);
  video.play().catch(() => {});  // a browser may wait for a tap on its own button
}

$("earlier").onclick = () => loadEvents(entries.at(-1).at);
$("player").onclose = () => {
  const video = $("video");
  video.onerror = null;
  video.removeAttribute("src");
  video.load();  // which frees its connection
};
