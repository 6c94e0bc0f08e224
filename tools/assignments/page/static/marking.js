// Saves each mark and comment as it is typed, and typesets the formulas.
const forms = [...document.querySelectorAll("form.fields")];
const waits = (form) => form.dataset.waiting === "true";
const unsaved = new Set();
const PAUSE = 700; // Milliseconds. A mark is not saved in mid-typing, as the 2 of 25 would be.
let queue = Promise.resolve(); // One request at a time, so that the last thing typed wins.

function count() {
  const failed = document.querySelectorAll("output.failed").length;
  const left = document.getElementById("left");
  left.className = failed ? "failed" : "";
  if (forms.length) {
    left.textContent = failed ? `${failed} not saved` : `${forms.filter(waits).length} waiting`;
  }
}

// Returns what to say if the fields do not count.
async function send(form, fields) {
  const values = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  try {
    const response = await fetch(form.action, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...values, digest: form.dataset.digest }),
    });
    if (response.status === 400) return `Not saved: ${await response.text()}`;
    const { waiting, fault } = await response.json();
    form.dataset.waiting = waiting;
    if (fault) return fault;
    for (const field of fields) if (field.value === values[field.name]) unsaved.delete(field);
  } catch {
    return "Not saved: the marking command has stopped. Run it again, and enter this there.";
  }
}

function save(form) {
  const pending = () => [...form.elements].filter((field) => unsaved.has(field));
  queue = queue.then(async () => {
    if (!pending().length) return;
    const fault = await send(form, pending());
    const output = form.querySelector("output");
    output.textContent = fault ?? (pending().length ? "" : "Saved");
    output.className = fault ? "failed" : "";
    count();
  });
}

function fill(form, values) {
  for (const [name, value] of Object.entries(values)) {
    form.elements[name].value = value;
    unsaved.add(form.elements[name]);
  }
  save(form);
}

for (const [place, form] of forms.entries()) {
  let timer;
  form.addEventListener("input", (event) => {
    unsaved.add(event.target);
    form.querySelector("output").textContent = "";
    clearTimeout(timer);
    timer = setTimeout(save, PAUSE, form);
  });
  form.addEventListener("focusout", () => save(form));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    save(form);
    const { value, dataset } = form.elements.mark;
    const mark = Number(value.replace(",", "."));
    if (!(mark >= 0 && mark <= Number(dataset.points))) return; // Stay, to mend it.
    const next = [...forms.slice(place + 1), ...forms.slice(0, place)].find(waits);
    next?.elements.mark.focus({ preventScroll: true });
    next?.closest("article").scrollIntoView();
  });
  form.elements.again?.addEventListener("click", ({ target }) => fill(form, target.dataset));
}
document.getElementById("zeros")?.addEventListener("click", () => {
  for (const form of forms.filter(waits)) fill(form, { mark: "0" });
});
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
count();

function typeset(part) {
  let defines = false;
  for (const formula of part.querySelectorAll(".math")) {
    const tex = formula.textContent;
    defines ||= /\\(def|let|label|(re)?new|Declare)/.test(tex);
    try {
      formula.replaceChildren(MathJax.tex2svg(tex, { display: formula.matches(".display") }));
    } catch {
      formula.classList.add("flag"); // It stays as it was typed.
    }
  }
  if (defines) {
    MathJax.startup.getComponents(); // So that one student's macros do not reach the next.
    MathJax.startup.makeMethods();
  }
}

// A large class has thousands of formulas, so an answer is typeset only when it comes near.
const near = new IntersectionObserver(
  (changes) => {
    for (const { target } of changes.filter((change) => change.isIntersecting)) {
      near.unobserve(target);
      typeset(target);
    }
  },
  { rootMargin: "100%" },
);

window.MathJax = {
  tex: { packages: { "[-]": ["html", "require", "autoload"] } },
  options: { enableMenu: false },
  startup: {
    pageReady() {
      MathJax.startup.document.updateDocument(); // Adds its styles.
      document.querySelectorAll(".guide, article").forEach((part) => near.observe(part));
    },
  },
};
