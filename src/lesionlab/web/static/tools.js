// One view's drawing tools: the outline, the brush and the scale.
import { setAttributes } from "./dom.js";
import { draw, edit } from "./edits.js";
import { distance, Pen } from "./pen.js";
import { ZOOM_STEP } from "./stage.js";
import { changed, complain, state } from "./state.js";

const HINTS = {
  outline: "Drag around the lesion, or click its corners.",
  ruler: "Drag along a ruler, and enter that length:",
  brush: "Paint the lesion.",
  eraser: "Rub out what is not lesion.",
};
const CROSS_ARM = 9; // in screen pixels
const SMALLEST_SIDE = 3;

// Whether the points spread out in two directions.
function enclose(points, least) {
  const [start] = points;
  const end = points.reduce((far, point) => (distance(start, point) > distance(start, far) ? point : far), start);
  const offLine = ([x, y]) => Math.abs((x - start[0]) * (end[1] - start[1]) - (y - start[1]) * (end[0] - start[0]));
  return points.some((point) => offLine(point) > least * distance(start, end));
}

export class Tools {
  tool = null;

  constructor(view) {
    const { find, stage } = view;
    Object.assign(this, { view, find, stage });
    const actions = {
      in: () => stage.zoom(ZOOM_STEP),
      out: () => stage.zoom(1 / ZOOM_STEP),
      fit: () => stage.fit(),
      outline: () => this.choose("outline"),
      ruler: () => this.choose("ruler"),
      brush: () => this.choose("brush"),
      eraser: () => this.choose("eraser"),
      cancel: () => this.choose(null),
      "clear-outline": () => edit(view.entry, { mask: "", outline_source: "" }),
      "clear-scale": () => edit(view.entry, { mm_per_pixel: "" }),
    };
    for (const [name, action] of Object.entries(actions)) find(`[data-do=${name}]`).onclick = action;
    find(".size input").oninput = ({ target }) => changed({ brushRadius: target.valueAsNumber });
    find(".prompt").onsubmit = (event) => {
      event.preventDefault();
      this.#apply();
    };
    find(".stage").addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape") this.choose(null);
      else if (key === "Enter" && target === stage.svg && this.tool) this.#apply();
    });
  }

  get isPainting() {
    return this.tool === "brush" || this.tool === "eraser";
  }

  resizeBrush(factor) {
    const { min, max } = this.find(".size input");
    changed({ brushRadius: Math.min(Math.max(state.brushRadius * factor, min), max) });
  }

  showBrush() {
    this.find(".size input").value = state.brushRadius;
    this.paint();
  }

  choose(tool) {
    this.hold(tool);
    this.stage.svg.focus({ preventScroll: true });
  }

  hold(tool) {
    const { find, stage } = this;
    const cross = stage.pen?.cross;
    this.tool = tool;
    stage.pen =
      tool && new Pen(stage, { straight: tool === "ruler", painted: () => this.paint(), lifted: () => this.#lifted() });
    if (stage.pen && cross) stage.pen.cross = cross;
    stage.svg.classList.toggle("drawing-on", Boolean(tool));
    find(".prompt").classList.toggle("idle", !tool);
    find(".tools").classList.toggle("idle", Boolean(tool));
    find(".length").hidden = tool !== "ruler";
    find(".size").hidden = !this.isPainting;
    find("[data-do=cancel]").hidden = this.isPainting;
    find(".prompt .primary").textContent = this.isPainting ? "Done" : "Apply";
    find(".hint").textContent = HINTS[tool] ?? "";
    this.view.root.classList.toggle("painting", this.isPainting);
    this.paint();
  }

  paint() {
    const { pen } = this.stage;
    const arm = pen && CROSS_ARM * this.stage.pixel;
    const cross = pen ? `M${pen.cross}m${-arm},0h${2 * arm}m${-arm},${-arm}v${2 * arm}` : "";
    const radius = this.isPainting ? state.brushRadius * this.stage.pixel : 0;
    const ring = radius ? `M${pen.cross}m${-radius},0a${radius},${radius} 0 1 0 0,-0.01` : "";
    setAttributes(this.find(".cross"), { d: cross + ring });
    setAttributes(this.find(".drawing"), {
      class: `drawing by-${this.isPainting ? this.tool : "outline"}`,
      points: [...(pen?.points.slice(0, 1) ?? []), ...(pen?.points ?? [])].join(" "),
      "stroke-width": 2 * radius,
    });
  }

  #lifted() {
    if (!this.isPainting) return;
    const { pen, pixel } = this.stage;
    const stroke = { tool: this.tool, points: pen.points.splice(0), radius: state.brushRadius * pixel };
    draw(this.view.entry, this.view.model, stroke).catch(complain);
  }

  #apply() {
    if (this.isPainting) return this.choose(null);
    const problem =
      this.tool === "ruler" ? this.#setScale(this.stage.pen.points) : this.#setOutline(this.stage.pen.points);
    if (problem) this.find(".hint").textContent = problem;
    else this.choose(null);
  }

  #setScale([start, end]) {
    const millimetres = this.find(".length input").valueAsNumber;
    if (!end || distance(start, end) < SMALLEST_SIDE * this.stage.pixel) return `Nothing is drawn yet. ${HINTS.ruler}`;
    if (!(millimetres > 0 && millimetres <= 10_000))
      return "Enter the line's length in millimetres, from above 0 to 10,000:";
    edit(this.view.entry, { mm_per_pixel: (millimetres / distance(start, end)).toPrecision(6) });
  }

  #setOutline(points) {
    if (!enclose(points, SMALLEST_SIDE * this.stage.pixel)) return `That encloses nothing yet. ${HINTS.outline}`;
    draw(this.view.entry, this.view.model, { tool: "outline", points }).catch(complain);
  }
}
