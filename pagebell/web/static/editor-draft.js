// Keeps the picks and other edits in the tab's history, so that they survive a reload or a step back.
// It runs before the scripts that read the controls.

const form = document.querySelector("form.editor");
const { elements } = form;
const shown = JSON.parse(elements.shown.value);
const NAMES = Object.keys(shown).filter((name) => elements[name]);
const STEP_LISTS = ["loginSteps", "steps"];
// A browser writes its history to disk, so what may hold a credential stays out of it.
const mayHoldCredential = (name) => name === "more" || (name === "notify" && elements.notify.value.includes("://"));

function withoutTyped(steps) {
  try {
    return JSON.stringify(JSON.parse(steps).map((step) => ("fill" in step && step.value !== "***" ? { ...step, value: null } : step)));
  } catch {
    return "";
  }
}

function keep() {
  const edits = NAMES.filter((name) => !mayHoldCredential(name) && elements[name].value !== shown[name]).map((name) => {
    const { value } = elements[name];
    return [name, STEP_LISTS.includes(name) ? withoutTyped(value) : value];
  });
  history.replaceState({ ...history.state, draft: { shown: elements.shown.value, edits } }, "");
}

function restore({ edits }) {
  for (const [name, value] of edits.filter(([name]) => NAMES.includes(name))) {
    const control = elements[name];
    if (control.value === value) continue;
    control.value = value;
    if (control.rows) control.rows = Math.max(control.rows, value.split("\n").length);
    control.closest?.("details")?.setAttribute("open", "");
    form.dataset.restored = "";
  }
}

// A draft of a task that has been saved since would undo that.
if (history.state?.draft?.shown === elements.shown.value) restore(history.state.draft);
keep();
for (const type of ["change", "picked"]) form.addEventListener(type, keep);
let timer;
form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(keep, 300);
});
