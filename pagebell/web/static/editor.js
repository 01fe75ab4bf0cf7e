// Explains the schedule and the alerts while they are typed.

const form = document.querySelector("form.editor");
const EXPLAINED = ["schedule", "timezone", "notify", "more"];
let timer;
let latestRequest = 0;

async function explain() {
  const request = ++latestRequest;
  const body = new URLSearchParams(new FormData(form));
  const response = await fetch(`${form.dataset.pickerUrl}?about=remarks`, { method: "POST", body }).catch(() => null);
  const notices = response?.ok && (await response.json().catch(() => null));
  if (request !== latestRequest) return;
  for (const place of form.querySelectorAll("[data-notices]")) {
    place.innerHTML = notices ? notices[place.dataset.notices] : "";
  }
}

form.addEventListener("input", ({ target }) => {
  target.removeAttribute("aria-invalid");
  document.getElementById(`${target.name}-error`)?.replaceChildren();
  if (!EXPLAINED.includes(target.name)) return;
  clearTimeout(timer);
  timer = setTimeout(explain, 300);
});

if ("restored" in form.dataset) explain();

for (const button of form.querySelectorAll("[data-preset]")) {
  button.parentElement.hidden = false;
  button.addEventListener("click", () => {
    form.elements.schedule.value = button.dataset.preset;
    form.elements.schedule.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
