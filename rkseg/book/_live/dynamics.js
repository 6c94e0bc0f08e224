// Threshold dynamics step by step, the printed update beside the corrected one.

import {
  RGB, axes, choice, dot, drag, layout, paint, panel, path, slider, soon,
} from "rkseg/controls.js";
import { COLOURS, HORSE } from "rkseg/data.js";
import { thresholdDynamics } from "rkseg/maths.js";

const UPDATES = ["corrected", "printed"];
const horse = HORSE.membership.map((hundredths) => hundredths / 100);
const u = [horse.map((share) => 1 - share), horse];
let runs;

const { pictures, reading, controls } = layout("dynamics");
const views = UPDATES.map((name) =>
  panel(pictures, name, "canvas", { "aria-label": `A noisy horse under the ${name} update.` }),
);
const graph = panel(pictures, "energy; printed is dashed", "svg", {
  viewBox: "0 0 300 300",
  "aria-label": "The energy at each step, for both updates.",
});
const step = slider(controls, "step", [0, 1, 1], 1, draw);
const lam = slider(controls, "λ", [0.1, 3, 0.1], 1.2, soon(solve));
const sigma = slider(controls, "σ", [0.5, 4, 0.5], 1.5, soon(solve));
const start = choice(controls, "start", ["largest membership", "corrected answer"], solve);

function solve() {
  const run = (update, init) =>
    thresholdDynamics(u, HORSE, { lam: lam.value, sigma: sigma.value, update, init });
  const init = start.selectedIndex ? run("corrected").partitions.at(-1) : undefined;
  runs = UPDATES.map((update) => run(update, init));
  step.input.max = Math.max(1, ...runs.map(({ energies }) => energies.length - 1));
  step.value = step.value; // The new range may have moved it.
  draw();
}

function draw() {
  const at = (list, n = step.value) => list[Math.min(n, list.length - 1)]; // A fixed point stays.
  const all = runs.flatMap(({ energies }) => energies);
  const [last, low, high] = [+step.input.max, Math.min(...all), Math.max(...all)];
  graph.replaceChildren();
  const place = axes(graph, ["step", 0, last], ["E", Math.floor(low), Math.floor(high) + 1]);
  runs.forEach(({ partitions, energies }, i) => {
    paint(views[i], HORSE, (x) => RGB[at(partitions)[x]]);
    const points = Array.from({ length: last + 1 }, (_, n) => place(n, at(energies, n)));
    path(graph, points, COLOURS[4 + i], i === 1);
    dot(graph, points[step.value], 7, COLOURS[4 + i]);
  });
  reading.textContent = runs
    .map(({ energies }, i) => {
      const rose = step.value > 0 && at(energies) > at(energies, step.value - 1) + 1e-9;
      const value = at(energies).toFixed(1).replace("-", "−");
      return `${UPDATES[i]}: E = ${value}${rose ? ", which is a rise" : ""}`;
    })
    .join("; ");
}

drag(graph, (x) => {
  step.value = Math.round((step.input.max * (300 * x - 60)) / 225);
  draw();
});
solve();
