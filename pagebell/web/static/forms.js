// Makes a reload and a step back safe on every page that has a form, or that answers one.

// The answer to a form takes the address of the form's page, so the browser never sends the form again.
if (document.querySelector("script[data-posted]") && document.referrer.startsWith(`${location.origin}/`)) {
  history.replaceState(history.state, "", document.referrer);
}

// On a page that the browser has kept, a click is a new wish and not a repeat of the last one.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  const fresh = crypto.getRandomValues(new Uint32Array(4)).join("-");
  for (const field of document.querySelectorAll("[name=form_id]")) field.value = `${field.value.split(".")[0]}.${fresh}`;
});

document.querySelector("button[data-automatic]")?.click();
