// Explains the schedule and the alerts while they are typed.

const form = document.querySelector("form.editor");
const EXPLAINED = ["schedule", "timezone", "notify", "more"];
let timer;
let asked = 0;

async function explain() {
  const turn = ++asked;
  const body = new URLSearchParams(new FormData(form));
  const answer = await fetch(`${form.dataset.draft}?about=remarks`, { method: "POST", body }).catch(() => null);
  const remarks = answer?.ok && (await answer.json().catch(() => null));
  if (turn !== asked) return;
  for (const place of form.querySelectorAll("[data-remarks]")) {
    place.innerHTML = remarks ? remarks[place.dataset.remarks] : "";
  }
}

form.addEventListener("input", ({ target }) => {
  target.removeAttribute("aria-invalid");
  document.getElementById(`${target.name}-error`)?.replaceChildren();
  if (!EXPLAINED.includes(target.name)) return;
  clearTimeout(timer);
  timer = setTimeout(explain, 300);
});

for (const button of form.querySelectorAll("[data-preset]")) {
  button.parentElement.hidden = false;
  button.addEventListener("click", () => {
    form.elements.schedule.value = button.dataset.preset;
    form.elements.schedule.dispatchEvent(new Event("input", { bubbles: true }));
  });
}
