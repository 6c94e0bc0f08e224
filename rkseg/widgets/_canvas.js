// The toolbar, the keys and the status line of rkseg.widgets.Canvas.
// Python joins _journal.js, _kernel.js, _sheet.js, _slices.js and this file into one module.

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function button(row, textContent, title, onclick) {
  const made = element(row, "button", { textContent, title, onclick });
  if (!/[a-z]/.test(textContent)) made.ariaLabel = title.split(" (")[0];
  return made;
}

function slider(row, name, properties) {
  return element(row, "input", { type: "range", title: name, ariaLabel: name, ...properties });
}

function statusText(kernel, state) {
  const count = kernel.strokes.length;
  const kept = count ? ` ${count === 1 ? "1 stroke waits" : `${count} strokes wait`} here.` : "";
  if (kernel.stopped) return `The kernel has stopped or is cut off: run this cell again.${kept}`;
  if (kernel.late) return `No answer yet: the kernel is busy, or has stopped.${kept}`;
  if (kernel.waiting) return `${state.where} Working…`;
  return `${state.where} ${state.status} ${state.note}`;
}

function render({ model, el }) {
  const root = element(el, "div", { className: "rkseg-canvas" });
  const [tools, views, steps] = [0, 1, 2].map(() => element(root, "div", { className: "row" }));
  const canvas = element(root, "canvas", { tabIndex: 0, ariaLabel: "The picture to draw on" });
  const status = element(root, "div", { role: "status" });
  const file = element(root, "input", { type: "file", hidden: true });
  const [colours, ended] = [model.get("_colours"), new AbortController()];
  const options = { unsure: false, exact: false };
  let state = model.get("_state"); // Of the picture that is on the screen

  const wanted = () => ({ window: sheet.window, ...options });
  const kernel = new Kernel(model, wanted, update, ended.signal);
  const sheet = new Sheet(canvas, colours, {
    waiting: () => kernel.strokes,
    stroked: (stroke) => kernel.edit(stroke),
    moved: () => kernel.look(),
  });
  const edit = (what) => () => state.locked || kernel.edit({ do: what, drawing: state.drawing });
  const choose = (brush) => () => ((sheet.brush = brush), update());
  const toggle = (name) => () => ((options[name] = !options[name]), kernel.look());
  const zoom = (factor) => () => sheet.zoom(factor);
  const turn = (by) => () => ((sheet.window = WHOLE), kernel.tell({ do: "turn", by }));

  const brushes = new Map();
  model.get("_classes").forEach((value, i) => {
    const tool = button(tools, `${value}`, `Class ${value}`, choose(i + 1));
    Object.assign(tool.style, { background: colours[i], color: i ? "black" : "white" });
    brushes.set(i + 1, tool);
  });
  brushes.set(0, button(tools, "Erase", "Erase strokes", choose(0)));
  const width = slider(tools, "Brush width", { min: 2, max: 40, value: sheet.width });
  width.oninput = () => (sheet.width = width.valueAsNumber);
  button(tools, "Undo", "Ctrl+Z", edit("undo"));
  button(tools, "Redo", "Ctrl+Shift+Z", edit("redo"));
  button(tools, "Reset", "Back to the first strokes; this can be undone", edit("reset"));

  button(views, "+", "Zoom in (+, or Ctrl and the wheel)", zoom(2));
  button(views, "−", "Zoom out (−)", zoom(0.5));
  brushes.set(null, button(views, "Move", "Drag the picture (middle button)", choose(null)));
  const unsure = button(views, "Least sure", "Hatch where to draw next", toggle("unsure"));
  const exact = button(views, "Exact mask", "Slower than the preview", toggle("exact"));
  button(views, "Open picture", "Add a file of yours", () => file.click());
  for (const what of ["scribbles", "mask"]) {
    button(views, `Save ${what}`, `Download the ${what}`, () => kernel.save(what));
  }
  file.onchange = async () => {
    sheet.window = WHOLE;
    if (file.files.length) await kernel.open(file.files[0]);
    file.value = "";
  };

  const previous = button(steps, "Previous", "The picture before (←)", turn(-1));
  const next = button(steps, "Next", "The picture after (→)", turn(1));
  const slices = new Slices(steps, (slice) => {
    kernel.tell({ do: "show", drawing: state.drawing, slice });
  });
  const nudge = (by) => (event) => (event.shiftKey ? slices.jump(by) : slices.step(by));

  const keys = { "+": zoom(2), "=": zoom(2), "-": zoom(0.5) };
  Object.assign(keys, { ArrowLeft: turn(-1), ArrowRight: turn(1) });
  Object.assign(keys, { ArrowUp: nudge(-1), ArrowDown: nudge(1) });
  model.get("_classes").forEach((value, i) => (keys[value] = choose(i + 1)));
  root.onkeydown = (event) => {
    const control = event.ctrlKey || event.metaKey;
    const chords = { z: edit(event.shiftKey ? "redo" : "undo"), y: edit("redo") };
    const action = control ? chords[event.key.toLowerCase()] : keys[event.key];
    const slides = event.target.type === "range" && event.key.startsWith("Arrow");
    // To the notebook a plain letter is a command, and "x" would cut the cell.
    if (action || (!control && event.key.length === 1)) event.stopPropagation();
    if (!action || slides || event.altKey) return;
    event.preventDefault();
    action(event);
  };

  function update() {
    brushes.forEach((tool, brush) => (tool.ariaPressed = brush === sheet.brush));
    [unsure.ariaPressed, exact.ariaPressed] = [options.unsure, options.exact];
    exact.hidden = !state.preview && !options.exact;
    previous.hidden = next.hidden = state.count < 2;
    previous.ariaDisabled = state.index === 0;
    next.ariaDisabled = state.index === state.count - 1;
    if (!kernel.waiting) slices.show(state);
    canvas.style.cursor = sheet.brush === null || state.locked ? "grab" : "crosshair";
    const text = statusText(kernel, state).trim();
    if (status.textContent !== text) status.textContent = text;
    const failed = state.note || state.locked || state.status.includes("NOT SAVED");
    status.classList.toggle("warning", Boolean(kernel.stopped || kernel.late || failed));
    sheet.paint();
  }

  let showing = Promise.resolve(); // Pictures are decoded one after another, in their order.
  function show() {
    const [content, answer] = [model.get("_view"), model.get("_state")];
    showing = showing.then(async () => {
      const picture = content.byteLength ? await createImageBitmap(new Blob([content])) : null;
      sheet.show(picture, (state = answer));
      kernel.answered(answer);
      if (!kernel.waiting) sheet.window = answer.window; // Another view of it may have moved.
      update();
    });
  }

  model.on("change:_state", show);
  slices.show(state);
  show();
  kernel.catchUp();
  return () => ended.abort();
}

export default { render };
