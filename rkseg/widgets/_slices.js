// The slider through a volume, with a tick under each slice that has strokes.
// Slices count from 0, and from 1 on the screen.

// [0, 1, 2, 6] gives "1–3, 7".
function ranges(slices) {
  const runs = [];
  for (const slice of slices) {
    if (runs.at(-1)?.last === slice - 1) runs.at(-1).last = slice;
    else runs.push({ first: slice, last: slice });
  }
  const text = ({ first, last }) => (first === last ? `${first + 1}` : `${first + 1}–${last + 1}`);
  return runs.map(text).join(", ");
}

class Slices {
  #marked = [];

  // `chosen(slice)` is told of the reader's choice.
  constructor(row, chosen) {
    this.box = element(row, "div", { className: "slices" });
    this.slider = slider(this.box, "Slice", { min: 1 });
    this.ticks = element(this.box, "div", { className: "ticks", ariaHidden: true });
    this.legend = element(this.box, "div", { className: "legend" });
    this.slider.oninput = () => chosen(this.#current);
  }

  show({ slice, slices, marked }) {
    this.#marked = marked;
    this.box.hidden = slices < 2;
    Object.assign(this.slider, { max: slices, value: slice + 1 });
    this.ticks.replaceChildren();
    for (const index of marked) {
      const onclick = () => this.#go(index);
      const tick = element(this.ticks, "span", { title: `Slice ${index + 1}`, onclick });
      tick.style.left = `${(100 * index) / (slices - 1)}%`;
    }
    const text = `Slices with strokes: ${ranges(marked) || "none"}`;
    Object.assign(this.legend, { textContent: text, title: text });
  }

  step(by) {
    this.#go(this.#current + by);
  }

  // To the nearest slice with strokes, in the direction of `by`.
  jump(by) {
    const ahead = this.#marked.filter((slice) => (slice - this.#current) * by > 0);
    if (ahead.length) this.#go(by > 0 ? ahead[0] : ahead.at(-1));
  }

  get #current() {
    return this.slider.valueAsNumber - 1;
  }

  #go(slice) {
    this.slider.valueAsNumber = slice + 1;
    this.slider.oninput();
  }
}
