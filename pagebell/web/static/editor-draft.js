// Keeps the picks and other edits in the tab's history, so that they survive a reload or a step back.
// It runs before the scripts that read the controls.

const form = document.querySelector("form.editor");
const { elements } = form;
const NAMES = Object.keys(JSON.parse(elements.shown.value)).filter((name) => elements[name]);
const STEP_LISTS = ["loginSteps", "steps"];
// A browser writes its history to disk, so what may hold a credential stays out of it.
const UNKEPT = ["more"];

function withoutTyped(steps) {
  try {
    return JSON.stringify(JSON.parse(steps).map((step) => ("fill" in step && step.value !== "***" ? { ...step, value: null } : step)));
  } catch {
    return "";
  }
}

const opened = Object.fromEntries(NAMES.map((name) => [name, elements[name].value]));

function keep() {
  const edits = NAMES.filter((name) => !UNKEPT.includes(name) && elements[name].value !== opened[name]).map((name) => {
    const { value } = elements[name];
    return [name, STEP_LISTS.includes(name) ? withoutTyped(value) : value];
  });
  history.replaceState({ ...history.state, draft: { shown: elements.shown.value, edits } }, "");
}

function restore({ edits }) {
  for (const [name, value] of edits.filter(([name]) => NAMES.includes(name))) {
    const control = elements[name];
    control.value = value;
    if (control.rows) control.rows = Math.max(control.rows, value.split("\n").length);
    control.closest?.("details")?.setAttribute("open", "");
    form.dataset.restored = "";
  }
}

// A draft of a task that has been saved since would undo that.
if (history.state?.draft?.shown === elements.shown.value) restore(history.state.draft);
for (const type of ["change", "picked"]) form.addEventListener(type, keep);
let timer;
form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(keep, 300);
});
