// Turns presses and drags into points. A drag starts afresh; clicks add up, one corner each.
const SPACING = 2; // in screen pixels
const SHORTEST_DRAG = 8;

export const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

export class Pen {
  points = [];
  #dragged = false; // whether `points` came from a drag
  #press = null;

  // With `straight`, only the two ends count. `lifted` is called after each click or drag.
  constructor(stage, { straight = false, painted, lifted = () => {} }) {
    Object.assign(this, { stage, straight, painted, lifted, cross: stage.middle });
  }

  hover(point) {
    this.cross = point;
    this.painted();
  }

  down(point) {
    this.#press = { start: point, earlier: this.points, dragging: false };
    const afresh = this.#dragged || (this.straight && this.points.length === 2);
    this.points = afresh ? [point] : [...this.points, point];
    this.hover(point);
  }

  move(point, spacing = SPACING) {
    const press = this.#press;
    if (!press) return;
    if (!press.dragging && distance(point, press.start) >= SHORTEST_DRAG * this.stage.pixel) {
      press.dragging = true;
      this.points = [press.start];
    }
    if (press.dragging && this.straight) this.points = [press.start, point];
    else if (press.dragging && distance(point, this.points.at(-1)) > spacing * this.stage.pixel)
      this.points.push(point);
    this.hover(point);
  }

  up(point) {
    if (!this.#press) return;
    this.move(point, 0);
    this.#dragged = this.#press.dragging;
    this.#press = null;
    this.lifted();
    this.painted();
  }

  cancel() {
    this.points = this.#press?.earlier ?? this.points;
    this.#press = null;
    this.painted();
  }

  tap() {
    this.down(this.cross);
    this.up(this.cross);
  }

  takeBack() {
    this.points = this.#dragged ? [] : this.points.slice(0, -1);
    this.painted();
  }
}
