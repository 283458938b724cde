// One view's drawing tools: the outline and the scale.
import { setAttributes } from "./dom.js";
import { draw, edit } from "./edits.js";
import { distance, Pen } from "./pen.js";
import { ZOOM_STEP } from "./stage.js";
import { complain } from "./state.js";

const HINTS = {
  outline: "Drag around the lesion, or click its corners.",
  ruler: "Drag along a ruler, and enter that length:",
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
      cancel: () => this.choose(null),
      "clear-outline": () => edit(view.entry, { mask: "", outline_source: "" }),
      "clear-scale": () => edit(view.entry, { mm_per_pixel: "" }),
    };
    for (const [name, action] of Object.entries(actions)) find(`[data-do=${name}]`).onclick = action;
    find(".prompt").onsubmit = (event) => {
      event.preventDefault();
      this.#apply();
    };
    find(".stage").addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape") this.choose(null);
      else if (key === "Enter" && target === stage.svg && this.tool) this.#apply();
    });
  }

  choose(tool) {
    this.hold(tool);
    this.stage.svg.focus({ preventScroll: true });
  }

  hold(tool) {
    const { find, stage } = this;
    this.tool = tool;
    stage.pen = tool && new Pen(stage, { straight: tool === "ruler", painted: () => this.paint() });
    stage.svg.classList.toggle("drawing-on", Boolean(tool));
    find(".prompt").classList.toggle("idle", !tool);
    find(".tools").classList.toggle("idle", Boolean(tool));
    find(".length").hidden = tool !== "ruler";
    find(".hint").textContent = HINTS[tool] ?? "";
    this.paint();
  }

  paint() {
    const { pen } = this.stage;
    const arm = pen && CROSS_ARM * this.stage.pixel;
    const cross = pen ? `M${pen.cross}m${-arm},0h${2 * arm}m${-arm},${-arm}v${2 * arm}` : "";
    setAttributes(this.find(".cross"), { d: cross });
    setAttributes(this.find(".drawing"), { points: (pen?.points ?? []).join(" ") });
  }

  #apply() {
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
