// The zoomable picture, and drawing on it by pointer or keyboard. Points are in the image's pixels.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Stage {
  constructor(svg, [height, width]) {
    Object.assign(this, { svg, width, height, points: null });
    svg.onwheel = (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, this.at(event));
    };
    svg.onpointerdown = (event) => {
      svg.setPointerCapture(event.pointerId);
      this.grip = this.at(event);
      if (this.points) this.mark(this.grip);
    };
    svg.onpointermove = (event) => this.grip && this.drag(this.at(event));
    svg.onpointerup = svg.onpointercancel = () => (this.grip = null);
    svg.onkeydown = (event) => this.press(event) && event.preventDefault();
    this.fit();
  }

  at({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  fit() {
    this.look(0, 0, 1);
  }

  look(left, top, share) {
    const within = (value, side) => Math.min(Math.max(value, 0), side * (1 - share));
    Object.assign(this, { left: within(left, this.width), top: within(top, this.height), share });
    this.svg.setAttribute("viewBox", [this.left, this.top, this.width * share, this.height * share].join(" "));
  }

  middle() {
    return [this.left + (this.width * this.share) / 2, this.top + (this.height * this.share) / 2];
  }

  zoom(factor, [x, y] = this.middle()) {
    const share = Math.min(1, Math.max(0.04, this.share / factor));
    const change = share / this.share;
    this.look(x - (x - this.left) * change, y - (y - this.top) * change, share);
  }

  drag([x, y]) {
    if (!this.points) return this.look(this.left + this.grip[0] - x, this.top + this.grip[1] - y, this.share);
    const [lastX, lastY] = this.points.at(-1);
    if (Math.hypot(x - lastX, y - lastY) < (this.width * this.share) / 200) return;
    if (this.points.length === this.most) this.points.pop();
    this.mark([x, y]);
  }

  press({ key, shiftKey }) {
    if (key in ARROWS) {
      const [dx, dy] = ARROWS[key].map((sign) => (sign * this.width * this.share) / (shiftKey ? 200 : 25));
      if (this.points) this.cross = [this.cross[0] + dx, this.cross[1] + dy];
      else this.look(this.left + dx, this.top + dy, this.share);
    } else if (key === "+" || key === "=") this.zoom(1.4);
    else if (key === "-") this.zoom(1 / 1.4);
    else if (key === " " && this.points) this.mark(this.cross);
    else if (key === "Backspace" && this.points) this.points.pop();
    else return false;
    this.paint();
    return true;
  }

  // Collect up to `most` points, or stop drawing if it is 0.
  draw(most) {
    Object.assign(this, { most, points: most ? [] : null, cross: this.middle() });
    this.svg.classList.toggle("drawing-on", most > 0);
    this.paint();
  }

  mark(point) {
    if (this.points.length === this.most) this.points = [];
    this.points.push((this.cross = point));
    this.paint();
  }

  paint() {
    const arm = (this.width * this.share) / 70;
    const cross = this.points ? `M${this.cross}m${-arm},0h${2 * arm}m${-arm},${-arm}v${2 * arm}` : "";
    this.svg.querySelector(".drawing").setAttribute("points", (this.points ?? []).join(" "));
    this.svg.querySelector(".cross").setAttribute("d", cross);
  }
}
