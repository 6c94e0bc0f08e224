// The surface to draw on. It zooms and shows strokes at once; Python's next picture follows.
// Points are fractions of the picture, and so is a window: [left, top, size].

const WHOLE = [0, 0, 1];
const FEWEST_PIXELS = 16; // Across the closest window

class Sheet {
  window = WHOLE;
  brush = 1; // 0 erases, and null moves the picture.
  width = 8;
  #picture = null;
  #state = null;
  #drag = null;

  // `waiting()` gives the strokes that are not yet in the picture.
  constructor(canvas, colours, { waiting, stroked, moved }) {
    Object.assign(this, { canvas, colours, waiting, stroked, moved });
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => event.pointerId === this.#drag?.id && this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#release(event);
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // A plain wheel scrolls the notebook.
      event.preventDefault();
      event.stopPropagation();
      this.zoom(2 ** Math.max(-0.5, Math.min(0.5, -event.deltaY / 60)), this.#onScreen(event));
    };
  }

  show(picture, state) {
    [this.#picture, this.#state] = [picture, state];
    [this.canvas.width, this.canvas.height] = picture ? [picture.width, picture.height] : [640, 40];
  }

  // The point at `[x, y]`, in fractions of the screen, stays where it is.
  zoom(factor, [x, y] = [0.5, 0.5]) {
    const [left, top, old] = this.window;
    const size = Math.min(1, Math.max(old / factor, FEWEST_PIXELS / (this.#state?.side ?? 1)));
    this.#frame(left + x * (old - size), top + y * (old - size), size);
  }

  paint() {
    const [pen, { width, height }] = [this.canvas.getContext("2d"), this.canvas];
    const [left, top, size] = this.window;
    const place = ([x, y]) => [((x - left) / size) * width, ((y - top) / size) * height];
    pen.clearRect(0, 0, width, height);
    if (!this.#picture) return;
    const { window: shown, drawing, slice } = this.#state;
    const scale = shown[2] / size;
    pen.drawImage(this.#picture, ...place(shown), width * scale, height * scale);
    for (const stroke of [...this.waiting(), this.#drag?.stroke]) {
      if (!stroke?.points || stroke.drawing !== drawing || stroke.slice !== slice) continue;
      pen.strokeStyle = stroke.brush ? this.colours[stroke.brush - 1] : "white";
      Object.assign(pen, { lineWidth: stroke.width / size, lineCap: "round", lineJoin: "round" });
      pen.beginPath();
      for (const point of [stroke.points[0], ...stroke.points]) pen.lineTo(...place(point));
      pen.stroke();
    }
  }

  #frame(left, top, size) {
    const within = (start) => Math.max(0, Math.min(1 - size, start));
    this.window = [within(left), within(top), size];
    this.moved();
  }

  #onScreen(event) {
    const box = this.canvas.getBoundingClientRect();
    return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  }

  #inPicture(event) {
    return this.#onScreen(event).map((share, axis) => this.window[axis] + share * this.window[2]);
  }

  #press(event) {
    if (event.button > 1 || this.#drag || !this.#picture) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#drag = { id: event.pointerId, held: this.#inPicture(event) };
    const { drawing, slice, locked } = this.#state;
    if (event.button === 0 && this.brush !== null && !locked) {
      const width = this.width * this.window[2] * (this.brush ? 1 : 2); // The eraser is wider.
      this.#drag.stroke = { do: "stroke", drawing, slice, brush: this.brush, width, points: [] };
      this.#move(event);
    }
  }

  #move(event) {
    const [{ stroke, held }, point] = [this.#drag, this.#inPicture(event)];
    const [left, top, size] = this.window;
    if (!stroke) return this.#frame(left + held[0] - point[0], top + held[1] - point[1], size);
    stroke.points.push(point);
    this.paint();
  }

  #release(event) {
    if (event.pointerId !== this.#drag?.id) return;
    const { stroke } = this.#drag;
    this.#drag = null;
    if (stroke) this.stroked(stroke);
  }
}
