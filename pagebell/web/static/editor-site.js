// Counts the pages that a site would watch, and lets its folders be included or excluded with a click.

const form = document.querySelector("form.editor");
const panel = form.querySelector("[data-site-preview]");
const COUNTED = ["pageURL", "site", "include", "exclude", "limit"];
let running = false;
let outdated = false;

function showMessage(textContent, className) {
  panel.replaceChildren(Object.assign(document.createElement("p"), { textContent, className }));
}

// One count at a time, since each keeps the site busy for a while.
async function count() {
  outdated = running;
  if (running || !form.elements.site.value) return;
  running = true;
  showMessage("Looking for the pages. This can take half a minute…", "muted");
  try {
    const body = new URLSearchParams(new FormData(form));
    const response = await fetch(`${form.dataset.pickerUrl}/site`, { method: "POST", body });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error.message);
    if (!outdated) panel.innerHTML = answer.html;
  } catch (error) {
    showMessage(`The pages cannot be counted: ${error.message}.`, "notice bad");
  }
  running = false;
  if (outdated) await count();
}

if (panel) {
  form.addEventListener("change", ({ target }) => COUNTED.includes(target.name) && count());
  panel.addEventListener("click", ({ target }) => {
    const control = form.elements[target.dataset.addTo];
    if (!control) return;
    control.value = `${control.value.trim()}\n${target.value}`.trim();
    control.rows = control.value.split("\n").length;
    count();
  });
  const button = form.querySelector("[data-count]");
  button.addEventListener("click", count);
  button.closest("section").hidden = false;
  if ("invited" in form.dataset && "new" in form.dataset) count();
}
