// Marks the change as read, and names the versions in the reader's own zone.

const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
for (const option of document.querySelectorAll("option[data-at]")) {
  option.textContent = format.format(Number(option.dataset.at));
}

const form = document.getElementById("read");
if (form) {
  const body = new URLSearchParams(new FormData(form));
  fetch(form.action, { method: "POST", body, headers: { "X-CSRF-Token": body.get("csrf") }, keepalive: true });
}
