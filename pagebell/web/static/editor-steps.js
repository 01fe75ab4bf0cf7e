// Edits a login and browser steps as rows, and adds a step for each click on a copy of the page.

const form = document.querySelector("form.editor");
const { elements } = form;
const MASK = "***";
const template = document.getElementById("step").content.firstElementChild;
const ACTIONS = [...template.querySelector("select").options].map((option) => option.value);
const EXAMPLES = { press: "Enter", wait: "#results, or 2s", waitText: "Results", scroll: "bottom", goto: "/account", script: "" };
const OPTIONS = { value: ["fill", "select"], on: ["press"], repeat: ["click", "scroll"] };
const HINTS = {
  login: "Click the fields to fill in, and then the button that logs in.",
  loginSteps: "Click what comes next.",
  loggedIn: "Click something that shows only when you are logged in, such as the link to log out.",
  steps: "Click what the browser should click or fill in next.",
};
const lists = {};
let shown = null;
let queue = Promise.resolve();

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const actionOf = (step) => ACTIONS.find((name) => name in step);

function announce(control) {
  for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
}

class StepList {
  constructor(control) {
    this.control = control;
    this.rows = make("ol", { className: "steps" });
    this.rows.ariaLabel = control.labels[0].textContent;
    const add = make("button", { type: "button", textContent: "Add a step" });
    const run = make("button", { type: "button" });
    run.dataset.stage = control.name;
    add.addEventListener("click", () => this.add([{ click: "" }]));
    const buttons = make("div", { className: "row step-tools" });
    buttons.append(run, add);
    control.after(this.rows, buttons);
    this.run = run;
    this.read();
  }

  // Text that is no list of steps stays in its box, where it can be corrected.
  read() {
    try {
      this.steps = JSON.parse(this.control.value.trim() || "[]");
      this.draw();
      this.control.hidden = true;
    } catch {
      this.steps = [];
    }
  }

  add(steps) {
    this.steps.push(...steps);
    this.save(true);
    const added = [...this.rows.children].slice(-steps.length).flatMap((row) => [...row.querySelectorAll("input")]);
    added.find((input) => !input.hidden && !input.value)?.focus({ preventScroll: true });
  }

  save(redraw) {
    this.control.value = this.steps.length ? JSON.stringify(this.steps) : "";
    if (redraw) this.draw();
    announce(this.control);
  }

  draw() {
    this.rows.replaceChildren(...this.steps.map((step, index) => this.row(step, index)));
    this.run.textContent = this.steps.length ? "Run these steps and pick more" : "Pick on the page";
    this.run.hidden = !this.steps.length && this.control.name === "loginSteps";
  }

  row(step, index) {
    const row = template.cloneNode(true);
    const [select, target, text, up, remove] = row.querySelectorAll("select, input, button");
    const action = (select.value = actionOf(step));
    Object.assign(target, { value: step[action] ?? "", placeholder: EXAMPLES[action] ?? "#selector" });
    target.readOnly = String(step[action]).includes("\n");
    text.hidden = !OPTIONS.value.includes(action);
    // A stored credential arrives as a mask, which stands for it until something else is typed.
    const isKept = step.value === MASK;
    const isPassword = /pass|pwd/i.test(step[action]);
    text.value = isKept ? "" : (step.value ?? "");
    text.placeholder = isKept ? "kept as it is" : isPassword ? "the password" : action === "fill" ? "the text" : "the option";
    if (isPassword) Object.assign(text, { type: "password", autocomplete: "new-password", ariaLabel: "Password" });
    const others = Object.entries(step).filter(([name]) => name !== action && name !== "value");
    row.querySelector("small").textContent = others.map(([name, value]) => `${name}: ${value}`).join(" · ");
    up.disabled = index === 0;

    select.addEventListener("change", () => {
      const kept = Object.entries(step).filter(([name]) => name !== action && (OPTIONS[name]?.includes(select.value) ?? true));
      this.steps[index] = { [select.value]: step[action], ...Object.fromEntries(kept) };
      this.save(true);
      this.rows.children[index].querySelector("select").focus();
    });
    target.addEventListener("input", () => this.set(step, action, target.value));
    text.addEventListener("input", () => this.set(step, "value", text.value || (isKept ? MASK : null)));
    up.addEventListener("click", () => this.splice(index - 1, 2, step, this.steps[index - 1]));
    remove.addEventListener("click", () => this.splice(index, 1));
    return row;
  }

  set(step, name, value) {
    step[name] = value;
    this.save(false);
  }

  splice(...edit) {
    this.steps.splice(...edit);
    this.save(true);
  }
}

async function ask(panel, parameters) {
  const body = new URLSearchParams(new FormData(form));
  const response = await fetch(`${form.dataset.pickerUrl}?${new URLSearchParams(parameters)}`, { method: "POST", body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  const place = document.getElementById(`${answer.at}-error`);
  if (place) place.textContent = answer.problem;
  if (answer.problem) throw new Error(place?.closest("details") === panel.closest("details") ? "" : answer.problem);
  return answer;
}

function enqueue(panel, work) {
  const status = panel.querySelector("p");
  queue = queue.then(work).then(
    (textContent) => Object.assign(status, { textContent, className: "muted small" }),
    (error) => Object.assign(status, { textContent: error.message, className: "error small" }),
  );
}

function showStage(stage, panel) {
  const holder = panel.querySelector(".frame");
  for (const each of form.querySelectorAll(".stage")) each.hidden = each !== panel;
  Object.assign(panel.querySelector("p"), { textContent: "Loading the page…", className: "muted small" });
  holder.hidden = true;
  shown = null;
  enqueue(panel, async () => {
    const { token, frame: src, steps } = await ask(panel, { stage });
    const frame = make("iframe", { title: "A copy of the page, to pick steps on", tabIndex: -1, sandbox: "allow-scripts", src });
    frame.addEventListener("load", () => holder.classList.add("ready"));
    holder.classList.remove("ready");
    holder.replaceChildren(frame);
    holder.hidden = false;
    shown = { stage, token, frame, panel };
    if (!steps.length || lists.loginSteps.steps.length) return HINTS[stage];
    lists.loginSteps.add(steps);
    return "The login form is found. Type your name and password above, and click here only what is missing.";
  });
}

addEventListener("message", ({ source, origin, data }) => {
  if (source !== shown?.frame.contentWindow || origin !== "null" || !Number.isInteger(data?.clicked)) return;
  const { stage, token, panel } = shown;
  enqueue(panel, async () => {
    const { steps: [step], selector, caution } = await ask(panel, { stage, token, element: data.clicked });
    const list = lists[stage === "steps" ? "steps" : "loginSteps"];
    if (stage === "loggedIn") {
      elements.loggedIn.value = selector;
      announce(elements.loggedIn);
    } else if (stage === "login" && list.steps.some((each) => each[actionOf(step)] === selector)) {
      return "That is one of the steps already.";
    } else {
      list.add([step]);
    }
    return caution ?? HINTS[stage];
  });
});

for (const name of ["loginSteps", "steps"]) if (elements[name]) lists[name] = new StepList(elements[name]);
for (const button of form.querySelectorAll("[data-stage]")) {
  if (!lists[button.dataset.stage]) button.hidden = false;
  button.addEventListener("click", () => showStage(button.dataset.stage, button.closest("details").querySelector(".stage")));
}
