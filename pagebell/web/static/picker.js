// Shows the page's copy and the watched text. The server writes the selectors; the frame only reports clicks.

const form = document.querySelector("form.editor");
const [picker, copy, holder, preview, hint, loader] = [
  ".picker", ".copy", ".frame", "[data-preview]", "[data-hint]", "[data-load]",
].map((selector) => form.querySelector(selector));
const { elements } = form;
const PREVIEWED = ["cssSelector", "remove", "items", "itemFields", "ignore", "focus", "more", "loggedIn", "steps"];
const FETCHED = ["pageURL", "site", "kind", "engine", "nextPage", "maxPages", "more"];
const HINT = "Click to choose a part, and again to undo.";

let token = "";
let frame = null;
let matches = {};
let clicked = null;
let suggestedName = "";
let errorPlace = null;
let picking = 0;
let timer;
let queue = Promise.resolve();

// One request at a time, so that each click builds on the selectors of the one before.
function enqueue(work) {
  queue = queue.then(async () => {
    picker.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      showMessage(`The preview is not available: ${error.message}.`, "notice bad");
    }
    picker.ariaBusy = "false";
  });
}

function showMessage(textContent, className) {
  preview.replaceChildren(Object.assign(document.createElement("p"), { textContent, className }));
}

async function requestPreview(parameters = {}) {
  const body = new URLSearchParams(new FormData(form));
  const query = new URLSearchParams({ token, ...parameters });
  const response = await fetch(`${form.dataset.pickerUrl}?${query}`, { method: "POST", body });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  show(answer);
  return answer;
}

async function load() {
  showMessage("Loading the page…", "muted");
  const { title } = await requestPreview({ load: true });
  if ("new" in form.dataset && elements.alias.value === suggestedName) {
    elements.alias.value = suggestedName = (title ?? "").slice(0, 80);
  }
}

// A request with effects is sent only by the Load button.
async function previewOrLoad(parameters) {
  const { needsLoad, hasEffects } = await requestPreview(parameters);
  if (needsLoad && !hasEffects) await load();
}

function show(answer) {
  preview.innerHTML = answer.html;
  const content = preview.querySelector(".content");
  if (content) content.parentElement.scrollTop = content.offsetTop - 48; // A long menu would hide it.
  hint.innerHTML = answer.hint ?? HINT;
  form.querySelector("[data-cautions]").innerHTML = answer.cautions.map((each) => `<p class="notice warn">${each}</p>`).join("");
  showInputError(answer.mistake);
  for (const [name, value] of Object.entries(answer.values)) {
    elements[name].value = value;
    if (elements[name].rows) elements[name].rows = value.split("\n").length;
    document.getElementById(`${name}-error`).replaceChildren();
    elements[name].removeAttribute("aria-invalid");
  }
  form.dispatchEvent(new Event("picked"));
  if (!answer.mistake && (answer.token ?? "") !== token) showCopy(answer);
  matches = answer.matches;
  highlight();
}

function showInputError(inputError) {
  errorPlace?.replaceChildren();
  const hasNotice = inputError?.at === "more" || form.querySelector(`[data-notices="${inputError?.at}"] .error`);
  errorPlace = inputError && !hasNotice ? document.getElementById(`${inputError.at}-error`) : null;
  if (errorPlace) errorPlace.innerHTML = inputError.html;
}

function showCopy(answer) {
  token = answer.token ?? "";
  clicked = frame = null;
  copy.hidden = !answer.frame;
  if (answer.frame) {
    frame = Object.assign(document.createElement("iframe"), { title: "A copy of the page" });
    frame.tabIndex = -1; // Or Tab would stop at each of the page's links before it reaches the selectors.
    frame.sandbox = "allow-scripts";
    frame.src = answer.frame;
    frame.addEventListener("load", () => {
      holder.classList.add("ready");
      highlight(true);
    });
  }
  holder.classList.remove("ready");
  holder.replaceChildren(frame ?? "");
}

function role() {
  return elements.role.value === "watch" && elements.kind.value === "list" ? "items" : elements.role.value;
}

// The frame's origin is opaque, so there is no narrower target than "*". It learns only numbers.
function highlight(reveal = document.activeElement.matches("textarea, input:not([type])")) {
  frame?.contentWindow?.postMessage({ matches, reveal, role: role(), unstyled: elements.unstyled.checked }, "*");
}

function sendAction(action) {
  const parameters = { action, role: role(), token, ...(clicked === null ? {} : { element: clicked }) };
  picking++;
  enqueue(() => parameters.token === token && previewOrLoad(parameters));
  queue.then(() => picking--);
}

// A pick that is still on its way belongs to what is saved.
form.addEventListener("submit", (event) => {
  if (!picking) return;
  event.preventDefault();
  queue.then(() => form.requestSubmit());
});

addEventListener("message", ({ source, origin, data }) => {
  if (!frame || source !== frame.contentWindow || origin !== "null" || !Number.isInteger(data?.clicked)) return;
  clicked = data.clicked;
  sendAction("click");
});

for (const button of form.querySelectorAll("[data-action]")) {
  button.addEventListener("click", () => sendAction(button.dataset.action));
}

// A proposal's button sets the control that it names.
preview.addEventListener("click", ({ target }) => {
  if (!target.dataset.sets) return;
  const control = elements[target.dataset.sets];
  control.value = target.value;
  const changed = control instanceof RadioNodeList ? [...control].find((radio) => radio.checked) : control;
  changed.dispatchEvent(new Event("change", { bubbles: true }));
});

form.addEventListener("input", ({ target }) => {
  if (target.name === "role" || target.name === "unstyled") return highlight(false);
  if (!PREVIEWED.includes(target.name) || (target.name === "steps" && /:(""|null)/.test(target.value))) return;
  clearTimeout(timer);
  timer = setTimeout(() => enqueue(requestPreview), 300);
});

// Only a finished edit may fetch the page again.
form.addEventListener("change", ({ target }) => {
  if (FETCHED.includes(target.name)) enqueue(previewOrLoad);
});

elements.pageURL?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || elements.pageURL.value === elements.pageURL.defaultValue) return;
  event.preventDefault();
  elements.pageURL.defaultValue = elements.pageURL.value;
  enqueue(previewOrLoad);
});

loader.addEventListener("click", () => enqueue(load));
picker.hidden = loader.hidden = false;
enqueue("invited" in form.dataset ? previewOrLoad : requestPreview);
