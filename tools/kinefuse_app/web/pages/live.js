// Every request is short and has a deadline, so nothing can hang, or hold one of the browser's few connections.
// Ages go by Date.now(), which keeps counting while a tab sleeps.
const DEADLINE = 4000, SILENCE = 2500;  // milliseconds
const token = new URLSearchParams(location.search).get("token");
const address = (path, query = {}) => `${path}?${new URLSearchParams(token ? { ...query, token } : query)}`;
const request = (path, query, options) => fetch(address(path, query), { signal: AbortSignal.timeout(DEADLINE), ...options });
const sleep = milliseconds => new Promise(resolve => setTimeout(resolve, milliseconds));

let cameras = [], chosen = decodeURIComponent(location.hash.slice(1)), view = "overlay";
let heardAt = 0, silence = "connecting", zonesShown = null, editedAt = 0, saving = Promise.resolve();
const tiles = new Map(), current = () => cameras.find(each => each.camera === chosen);

// An <img> that is kept up to date, and knows when its picture was taken.
class Screen {
  constructor(image) { this.image = image; this.reset(); }

  reset() { this.frame = ""; this.takenAt = null; this.query = null; }

  async refresh(query) {
    const asked = Date.now(), own = this.query = query;
    const response = await request("snapshot.jpg", { ...query, after: this.frame });
    if (response.status !== 200) return false;
    const picture = await response.blob(), old = this.image.src;
    if (own !== this.query) return false;
    this.image.src = URL.createObjectURL(picture);
    URL.revokeObjectURL(old);
    await this.image.decode();
    this.frame = response.headers.get("X-Frame");
    this.takenAt = asked - 1000 * response.headers.get("X-Age");
    return true;
  }

  // Why its picture is not live, if it is not. `slack` is the seconds between refreshes.
  fault(camera, slack) {
    if (Date.now() - heardAt > SILENCE) return silence;
    if (camera.reason) return camera.reason;
    return this.takenAt && Date.now() - this.takenAt < 1000 * (camera.patience + slack) ? null : "waiting for a picture";
  }
}
const screen = new Screen($("picture"));

function showState() {
  const camera = current(), fault = camera ? screen.fault(camera, 0.5) : silence;
  $("signal").textContent = !fault ? "signal ok" : fault === camera?.reason && fault !== "connecting" ? "signal lost" : fault;
  $("signal").className = fault ? "" : "ok";
  $("stage").classList.toggle("dead", Boolean(fault));
  $("outage").hidden = !fault;
  $("outage").textContent = screen.takenAt ? `Last frame ${duration((Date.now() - screen.takenAt) / 1000)} ago: ${fault}` : `No picture: ${fault}`;
  for (const each of cameras) {
    const { tile, screen } = tiles.get(each.camera), fault = screen.fault(each, 3);
    tile.className = `card ${fault ? "dead" : each.motion ? "moving" : ""}`;
    tile.ariaPressed = each === camera;
    tile.lastChild.textContent = fault?.split(";")[0] ?? (each.motion ? "motion" : "quiet");
  }
}

function choose(name) {
  chosen = name;
  history.replaceState(null, "", cameras.length > 1 ? `#${encodeURIComponent(name)}` : location.href);
  screen.reset();
  $("picture").removeAttribute("src");
  zonesShown = null;
  editedAt = 0;
  $("saved").textContent = "";
  showCamera();
}

function showView(name) {
  view = name;
  screen.frame = "";
  $("zones").style.display = view === "stages" ? "none" : "";
  for (const button of $("views").children) button.ariaPressed = button.textContent === view;
}

function showCamera() {
  const camera = current();
  $("name").textContent = cameras.length > 1 || camera.saves ? camera.camera : "kinefuse";
  $("source").textContent = camera.source;
  $("rate").textContent = `${camera.fps.toFixed(1)} fps`;
  $("delay").textContent = `${camera.delay_ms.toFixed(0)} ms`;
  $("dropped").textContent = camera.dropped;
  $("troubles").textContent = [...new Set(cameras.flatMap(each => each.troubles))].join(". ");
  const zones = JSON.stringify(camera.zones);
  if (zonesShown === null || (zones !== zonesShown && !editor.busy && Date.now() - editedAt > DEADLINE)) editor.load(JSON.parse(zonesShown = zones));
  showEvents(camera);
  showState();
}

async function poll() {
  const asked = Date.now(), response = await request("status").catch(() => null);
  if (!response?.ok) {
    silence = response?.status === 401 ? "the token is wrong" : "no connection";
    heardAt = 0;
    return;
  }
  const status = await response.json(), names = status.cameras.map(each => each.camera);
  if (!heardAt) listed = null;  // the server may be a new one
  [cameras, heardAt, silence] = [status.cameras, asked, "no connection"];
  if (names.join("\n") !== [...tiles.keys()].join("\n")) {
    tiles.clear();
    for (const name of names) {
      const tile = card("", name, "", () => choose(name));
      tile.firstChild.loading = "eager";
      tiles.set(name, { tile, screen: new Screen(tile.firstChild) });
    }
    $("cameras").replaceChildren(...[...tiles.values()].map(each => each.tile));
    $("cameras").hidden = names.length < 2;
    $("views").replaceChildren(...status.views.map(name => element("button", { onclick: () => showView(name) }, name)));
    showView(view);
  }
  current() ? showCamera() : choose(names[0]);
}

const editor = new ZoneEditor($("zones"), shapes => {
  const camera = current();
  editedAt = Date.now();
  saving = saving.then(async () => {
    const body = JSON.stringify(shapes), headers = { "Content-Type": "application/json" };
    const response = await request("zones", { camera: camera.camera }, { method: "PUT", body, headers });
    if (!response.ok) throw new Error(await response.text());
    const zones = await response.json();
    if (camera.camera === chosen) { zonesShown = JSON.stringify(zones); editor.adopt(zones); }
    $("saved").className = "";
    $("saved").textContent = camera.saves ? "In force, and saved." : "In force for this run. To keep them, use these flags.";
  }).catch(error => {
    $("saved").className = "bad";
    $("saved").textContent = error.name === "Error" ? error.message : "Not applied: no connection";
    zonesShown = "";  // so that those in force come back
  });
});
for (const id of ["add-zone", "add-ignore"]) $(id).addEventListener("click", () => view === "stages" && showView("overlay"));
// Inside another site's frame, its page could steer the owner's clicks.
if (top !== self) { $("editing").hidden = true; $("zones").style.pointerEvents = "none"; }
$("picture").onload = ({ target }) => $("stage").style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);

async function forEver(step, pause) {
  while (true) {
    const done = document.hidden ? false : await step().catch(() => false);
    await sleep(done ? 5 : document.hidden ? 250 : pause);
  }
}
forEver(poll, 500);
forEver(async () => heardAt && current().age !== null && screen.refresh({ camera: chosen, view }), 40);
forEver(async () => {
  if (heardAt && tiles.size > 1) for (const { camera, age } of cameras) if (age !== null) await tiles.get(camera).screen.refresh({ camera, small: 1 });
}, 1000);
setInterval(showState, 250);
document.onvisibilitychange = showState;
