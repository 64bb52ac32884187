// Draws and edits zones over a picture, by mouse or finger. Its controls are in zones.html.
// A shape is {kind: "zone" or "ignore", name, corners: [[x, y], ...] in 0-1 units}; one from a mask picture is `fixed`.
class ZoneEditor {
  #shapes = []; #history = []; #chosen = null; #drawing = false; #drag = null; #reported = "[]";

  constructor(svg, onChange) {
    Object.assign(this, { svg, onChange });
    for (const kind of ["zone", "ignore"]) $(`add-${kind}`).onclick = () => this.#begin(kind);
    $("finish").onclick = () => this.#finish();
    $("undo").onclick = () => this.#undo();
    $("delete").onclick = () => this.#edit(() => { this.#shapes.splice(this.#chosen, 1); this.#chosen = null; this.#drawing = false; });
    $("zone-name").onfocus = () => $("zone-name").select();
    $("zone-name").onchange = () => this.#edit(() => { this.#shapes[this.#chosen].name = this.#plain($("zone-name").value); });
    // The clipboard API is missing on plain HTTP away from localhost.
    $("copy").onclick = () => { $("flags").select(); document.execCommand("copy"); };
    svg.onpointerdown = press => this.#press(press);
    svg.onpointermove = move => this.#move(move);
    svg.onpointerup = svg.onpointercancel = () => { this.#drag = null; this.#report(); };
    new ResizeObserver(() => this.#draw()).observe(svg);
  }

  get shapes() { return this.#shapes.filter(shape => shape.corners.length > 2); }

  get busy() { return this.#drawing || this.#drag !== null || document.activeElement === $("zone-name"); }

  load(shapes) {
    this.#shapes = structuredClone(shapes);
    this.#reported = JSON.stringify(this.shapes);
    this.#history = []; this.#chosen = null; this.#drawing = false;
    this.#draw();
  }

  // Takes the names that a server gave to zones that had none.
  adopt(named) {
    for (const shape of [this.#shapes, ...this.#history].flat())
      shape.name ||= named.find(({ kind, corners }) => kind === shape.kind && String(corners) === String(shape.corners))?.name ?? "";
    this.#draw();
  }

  // What no shell takes for a command.
  #plain(name) { return name.replace(/[^\p{L}\p{N} _.-]/gu, "").trim(); }

  #edit(change) {
    this.#history.push(structuredClone(this.#shapes));
    change();
    this.#draw();
    this.#report();
  }

  #report() {
    const now = JSON.stringify(this.shapes);
    if (now === this.#reported || this.#drag) return;
    this.#reported = now;
    this.onChange(this.shapes);
  }

  #begin(kind) {
    this.#finish();
    this.#edit(() => { this.#chosen = this.#shapes.push({ kind, name: "", corners: [] }) - 1; this.#drawing = true; });
  }

  #finish() {
    this.#drawing = false;
    this.#shapes = this.shapes;
    if (!this.#shapes[this.#chosen]) this.#chosen = null;
    this.#draw();
  }

  #undo() {
    this.#shapes = this.#history.pop();
    const unfinished = this.#shapes.findIndex(shape => shape.corners.length < 3);
    if (unfinished >= 0) this.#chosen = unfinished;
    if (!this.#shapes[this.#chosen]) this.#chosen = null;
    this.#drawing = unfinished >= 0 || (this.#drawing && this.#chosen !== null);
    this.#draw();
    this.#report();
  }

  #place(pointer) {
    const box = this.svg.getBoundingClientRect();
    return [(pointer.clientX - box.left) / box.width, (pointer.clientY - box.top) / box.height];
  }

  #tidy(place) { return place.map(part => +Math.min(Math.max(part, 0), 1).toFixed(3)); }

  #press(pointer) {
    const { shape, corner } = pointer.target.dataset, from = this.#place(pointer);
    $("zone-name").blur();  // so that a name that was being typed goes to its own zone
    if (this.#drawing && corner === undefined) {
      this.#edit(() => this.#shapes[this.#chosen].corners.push(this.#tidy(from)));
      return;
    }
    this.#chosen = shape === undefined || this.#shapes[shape].fixed ? null : +shape;
    if (this.#chosen !== null) {
      this.#drag = { from, corner, before: structuredClone(this.#shapes), moved: false };
      this.svg.setPointerCapture(pointer.pointerId);
    }
    this.#draw();
  }

  #move(pointer) {
    const drag = this.#drag;
    if (!drag) return;
    const place = this.#place(pointer), { corners } = drag.before[this.#chosen];
    const moving = drag.corner === undefined ? corners : [corners[drag.corner]];
    const shift = [0, 1].map(axis => {
      const parts = moving.map(corner => corner[axis]);
      return Math.min(Math.max(place[axis] - drag.from[axis], -Math.min(...parts)), 1 - Math.max(...parts));
    });
    if (!drag.moved && Math.hypot(...shift) < 0.008) return;  // a tap is never quite still
    if (!drag.moved) this.#history.push(drag.before);
    drag.moved = true;
    this.#shapes[this.#chosen].corners = corners.map(corner =>
      moving.includes(corner) ? this.#tidy([corner[0] + shift[0], corner[1] + shift[1]]) : [...corner]);
    this.#draw();
  }

  #node(tag, attributes, ...children) {
    const node = document.createElementNS(this.svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }

  #outline({ kind, name, corners }, number) {
    const { width, height } = this.svg.getBoundingClientRect(), chosen = number === this.#chosen;
    const points = corners.map(([x, y]) => [x * width, y * height]);
    const [x, y] = [0, 1].map(axis => points.reduce((sum, point) => sum + point[axis] / points.length, 0));
    const handles = points.map(([cx, cy], corner) => this.#node("circle", { cx, cy, r: 6, "data-shape": number, "data-corner": corner }));
    return this.#node("g", { class: kind + (chosen ? " chosen" : "") },
      this.#node("polygon", { points: points.join(" "), "data-shape": number }),
      this.#node("text", { x, y }, points.length ? name : ""), ...(chosen ? handles : []));
  }

  #draw() {
    const chosen = this.#shapes[this.#chosen], outlines = this.#shapes.map((shape, number) => this.#outline(shape, number));
    this.svg.replaceChildren(...outlines, ...(chosen ? [outlines[this.#chosen]] : []));
    this.svg.classList.toggle("drawing", this.#drawing);
    this.svg.classList.toggle("editing", Boolean(chosen));
    $("finish").hidden = !this.#drawing;
    $("zone-name").hidden = chosen?.kind !== "zone";
    if (document.activeElement !== $("zone-name")) $("zone-name").value = chosen?.name ?? "";
    $("delete").disabled = !chosen;
    $("undo").disabled = !this.#history.length;
    $("zone-hint").textContent = this.#drawing ? "Tap the corners in order, then Done."
      : chosen ? "Drag it, or one of its corners." : this.#shapes.length ? "Tap a zone to change it." : "";
    $("flags").value = this.shapes.filter(shape => !shape.fixed).map(({ kind, name, corners }) =>
      `--${kind} "${this.#plain(name) ? `${this.#plain(name)}=` : ""}${corners.join(" ")}"`).join(" ");
    $("flags").hidden = $("copy").disabled = !$("flags").value;
  }
}
