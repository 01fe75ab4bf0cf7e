// A backtest can take some seconds. Its button says so, and a second click sends nothing.

let waiting = null;

addEventListener("submit", (event) => {
  if (!event.submitter?.matches("[data-slow]")) return;
  if (waiting) return event.preventDefault();
  waiting = { button: event.submitter, label: event.submitter.textContent };
  waiting.button.textContent = "Trying it…";
});

function reset() {
  if (waiting) waiting.button.textContent = waiting.label;
  waiting = null;
}

addEventListener("pagehide", reset);
window.navigation?.addEventListener("navigateerror", reset); // The user has stopped the page.
