// The parts that the figures are built from.

import { COLOURS } from "rkseg/data.js";

const SVG = new Set(["svg", "circle", "image", "line", "polygon", "polyline", "text"]);
export const RGB = COLOURS.map((hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16)));

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function add(parent, tag, attributes = {}, text = "") {
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.textContent = text;
  return parent.appendChild(set(element, attributes));
}

// Replace a figure's placeholder with rows for its tools, pictures, reading and controls.
export function layout(name) {
  const root = document.querySelector(`[data-figure="${name}"]`);
  root.replaceChildren();
  return {
    tools: add(root, "div"),
    pictures: add(root, "div", { class: "pictures" }),
    reading: add(root, "p", { role: "status" }),
    controls: add(root, "div", { class: "settings" }),
  };
}

export function panel(parent, title, tag, attributes) {
  const box = add(parent, "div");
  add(box, "div", {}, title);
  return add(box, tag, { role: "img", ...attributes });
}

export function slider(parent, name, [min, max, step], value, changed) {
  const label = add(parent, "label");
  const text = add(label, "span");
  const input = add(label, "input", { type: "range", min, max, step, value, "aria-label": name });
  const show = () => (text.textContent = `${name} = ${number(input.valueAsNumber)}`);
  input.addEventListener("input", () => {
    show();
    changed();
  });
  show();
  return {
    input,
    get value() {
      return input.valueAsNumber;
    },
    set value(x) {
      input.value = x;
      show();
    },
  };
}

export function choice(parent, name, options, changed) {
  const label = add(parent, "label");
  add(label, "span", {}, name);
  const select = add(label, "select", { "aria-label": name });
  for (const option of options) add(select, "option", {}, option);
  select.addEventListener("change", changed);
  return select;
}

// One button for each option, underlined in its colour. Returns a function for the chosen index.
export function buttons(parent, name, options, colours) {
  const group = add(parent, "div", { class: "brushes", role: "radiogroup", "aria-label": name });
  const inputs = options.map((option, i) => {
    const label = add(group, "label", { style: `border-color: ${colours[i] ?? "transparent"}` });
    const input = add(label, "input", { type: "radio", name });
    label.append(option);
    return input;
  });
  inputs[0].checked = true;
  return () => inputs.findIndex((input) => input.checked);
}

// Call `job` once before the next repaint, however often it is asked for.
export function soon(job) {
  let request = 0;
  return () => {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(job);
  };
}

// Report a mouse, pen or finger as (x, y, whether it has just landed), with x and y from 0 to 1.
export function drag(element, moved, released = () => {}) {
  let pointer = null;
  const report = (event, first) => {
    const box = element.getBoundingClientRect();
    moved((event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height, first);
  };
  element.classList.add("draggable");
  element.addEventListener("pointerdown", (event) => {
    if (event.button || pointer !== null) return;
    event.preventDefault();
    element.setPointerCapture((pointer = event.pointerId));
    report(event, true);
  });
  element.addEventListener("pointermove", (event) => {
    if (event.pointerId === pointer) report(event, false);
  });
  for (const ending of ["pointerup", "pointercancel"]) {
    element.addEventListener(ending, (event) => {
      if (event.pointerId !== pointer) return;
      pointer = null;
      released();
    });
  }
}

export function paint(canvas, { rows, columns }, colourOf) {
  const pixels = new ImageData(columns, rows);
  for (let x = 0; x < rows * columns; x++) pixels.data.set([...colourOf(x), 255], 4 * x);
  canvas.style.setProperty("--aspect", columns / rows);
  set(canvas, { width: columns, height: rows }).getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

// Draw axes in a 300 by 300 picture, and return the map from values to places in it.
export function axes(svg, [xName, left, right], [yName, low, high]) {
  const place = (x, y) => [
    60 + (225 * (x - left)) / (right - left),
    245 - (225 * (y - low)) / (high - low),
  ];
  add(svg, "polyline", { points: "60,20 60,245 285,245", class: "thin" });
  for (const x of [left, right]) add(svg, "text", { x: place(x, 0)[0], y: 266 }, number(x));
  for (const y of [low, high]) {
    add(svg, "text", { x: 52, y: place(0, y)[1] + 5, class: "end" }, number(y));
  }
  add(svg, "text", { x: 172, y: 286 }, xName);
  add(svg, "text", { transform: "translate(30 132) rotate(-90)" }, yName);
  return place;
}

export function dot(svg, [cx, cy], r, fill) {
  return add(svg, "circle", { cx, cy, r, fill, class: "dot" });
}

export function path(svg, points, stroke, dashed = false) {
  const dashes = dashed ? "7 5" : "none";
  return add(svg, "polyline", { points: points.join(" "), stroke, "stroke-dasharray": dashes });
}

export const clamp = (x, low = 0, high = 1) => Math.min(high, Math.max(low, x));
export const number = (x) => String(+x.toFixed(2)).replace("-", "−");
