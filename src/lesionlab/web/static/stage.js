// The picture's frame: zooming and moving by wheel, pointers or keys. A pen, if there is one,
// gets the first pointer and the keys. Points are in the image's pixels.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SMALLEST_SHARE = 0.02;
export const ZOOM_STEP = 1.4;

const middleOf = (pointers) =>
  ["clientX", "clientY"].map((axis) => pointers.reduce((sum, p) => sum + p[axis], 0) / pointers.length);
const spreadOf = ([a, b]) => (b ? Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) : 0) || 1;

export class Stage {
  pen = null;
  width = 1;
  height = 1;
  left = 0;
  top = 0;
  share = 1; // of the image's sides that is on view
  #pointers = new Map();
  #writing = false;

  constructor(svg, moved) {
    Object.assign(this, { svg, moved });
    svg.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    svg.addEventListener("pointerdown", (event) => this.#down(event));
    svg.addEventListener("pointermove", (event) => this.#move(event));
    svg.addEventListener("pointerup", (event) => this.#up(event));
    svg.addEventListener("pointercancel", (event) => this.#up(event));
    // Or a quick stroke counts as a fling, and the browser swallows the tap that follows it.
    svg.addEventListener("touchmove", (event) => (this.pen || this.share < 1) && event.preventDefault());
    svg.addEventListener("contextmenu", (event) => this.pen && event.preventDefault());
    svg.addEventListener("keydown", (event) => this.#press(event) && event.preventDefault());
  }

  frame([height, width]) {
    Object.assign(this, { width, height });
    this.fit();
  }

  fit() {
    this.#look(0, 0, 1);
  }

  get middle() {
    return [this.left + (this.width * this.share) / 2, this.top + (this.height * this.share) / 2];
  }

  // The length of one of the screen's pixels.
  get pixel() {
    return 1 / (this.svg.getScreenCTM()?.a || 1);
  }

  zoom(factor, [x, y] = this.middle) {
    const share = Math.min(1, Math.max(SMALLEST_SHARE, this.share / factor));
    const change = share / this.share;
    this.#look(x - (x - this.left) * change, y - (y - this.top) * change, share);
  }

  #look(left, top, share) {
    const within = (value, side) => Math.min(Math.max(value, 0), side * (1 - share));
    Object.assign(this, { left: within(left, this.width), top: within(top, this.height), share });
    this.svg.setAttribute("viewBox", [this.left, this.top, this.width * share, this.height * share].join(" "));
    this.svg.classList.toggle("zoomed", share < 1);
    this.moved();
  }

  #shift(dx, dy) {
    this.#look(this.left + dx, this.top + dy, this.share);
  }

  #at([clientX, clientY]) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  #under(event) {
    return this.#at(middleOf([event]));
  }

  #wheel(event) {
    event.preventDefault();
    if (event.deltaY) this.zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, this.#under(event));
  }

  #down(event) {
    this.svg.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    if (this.#writing) this.pen?.cancel(); // a second finger makes it a pinch
    this.#writing = Boolean(this.pen) && this.#pointers.size === 1 && event.button === 0 && !event.shiftKey;
    if (this.#writing) this.pen.down(this.#under(event));
  }

  #move(event) {
    if (!this.#pointers.has(event.pointerId)) return this.pen?.hover(this.#under(event));
    if (this.#writing) return this.pen?.move(this.#under(event));
    const before = [...this.#pointers.values()];
    const after = [...this.#pointers.set(event.pointerId, event).values()];
    const held = this.#at(middleOf(before));
    this.zoom(spreadOf(after) / spreadOf(before), held);
    const [x, y] = this.#at(middleOf(after));
    this.#shift(held[0] - x, held[1] - y);
  }

  #up(event) {
    this.#pointers.delete(event.pointerId);
    if (this.#writing && event.type === "pointerup") this.pen?.up(this.#under(event));
    else if (this.#writing) this.pen?.cancel();
    this.#writing = false;
  }

  #arrow(direction, small) {
    const [dx, dy] = direction.map((sign) => (sign * this.width * this.share) / (small ? 200 : 25));
    if (!this.pen) return this.#shift(dx, dy);
    const [x, y] = this.pen.cross;
    this.pen.hover([Math.min(Math.max(x + dx, 0), this.width), Math.min(Math.max(y + dy, 0), this.height)]);
    const beyond = (value, start, side) => Math.min(value - start, 0) + Math.max(value - start - side * this.share, 0);
    this.#shift(beyond(x + dx, this.left, this.width), beyond(y + dy, this.top, this.height));
  }

  // Whether the key was one of ours. Any other, such as Tab or Ctrl+V, is left to the browser.
  #press({ key, shiftKey, ctrlKey, metaKey, altKey }) {
    if (ctrlKey || metaKey || altKey) return false;
    if (key in ARROWS) this.#arrow(ARROWS[key], shiftKey);
    else if (key === "+" || key === "=") this.zoom(ZOOM_STEP);
    else if (key === "-") this.zoom(1 / ZOOM_STEP);
    else if (key === " " && this.pen) this.pen.tap();
    else if (key === "Backspace" && this.pen) this.pen.takeBack();
    else return false;
    return true;
  }
}
