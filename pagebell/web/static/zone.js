// A new task starts in the reader's own time zone. Any other task changes its zone only by the button.

const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const field = document.querySelector("[name=timezone]");
const button = document.querySelector("[data-use-zone]");

if (field && timeZone && timeZone !== "Etc/Unknown") {
  if (field.matches("[data-own-zone]") && !field.value) field.value = timeZone;
  if (button) offerOwnZone();
}

function offerOwnZone() {
  const update = () => (button.hidden = (field.value || field.placeholder.split(",")[0]) === timeZone);
  button.textContent = `Use ${timeZone}`;
  button.addEventListener("click", () => {
    field.value = timeZone;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  });
  field.addEventListener("input", update);
  update();
}
