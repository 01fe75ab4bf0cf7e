// The list of tasks: filters that apply at once, and ticking many.

const boxes = [...document.querySelectorAll(".tasks [name=task]")];
const all = document.getElementById("all");
const others = Number(document.querySelector("[name=others]")?.dataset.count ?? 0);
let last = null;

for (const select of document.querySelectorAll(".filters select")) {
  // An arrow key changes the value at each step, so the keyboard goes on to the button.
  let byKey = false;
  select.addEventListener("keydown", () => (byKey = true));
  select.addEventListener("pointerdown", () => (byKey = false));
  select.addEventListener("change", () => byKey || select.form.requestSubmit());
}

function count() {
  const ticked = boxes.filter((box) => box.checked).length;
  all.checked = ticked === boxes.length;
  all.indeterminate = ticked > 0 && !all.checked;
  const total = ticked + others;
  document.getElementById("chosen").textContent = `${total.toLocaleString("en")} task${total === 1 ? "" : "s"} selected`;
}

function tick(some, checked) {
  for (const box of some) box.checked = checked;
  count();
}

boxes.forEach((box, index) => {
  box.addEventListener("click", (event) => {
    const from = event.shiftKey ? (last ?? index) : index;
    tick(boxes.slice(Math.min(from, index), Math.max(from, index) + 1), box.checked);
    last = index;
  });
});

if (all) {
  all.hidden = false;
  all.addEventListener("change", () => {
    tick(boxes, all.checked);
    // With every box empty, nobody expects the other pages to be selected still.
    if (others && !all.checked) document.getElementById("select-none").click();
  });
  addEventListener("pageshow", count); // Going back brings the ticks back.
  count();
}

// Enter would press the form's first button, which belongs to another dialog.
for (const dialog of document.querySelectorAll(".bulk [role=dialog]")) {
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("input, select")) return;
    event.preventDefault();
    dialog.querySelector(".primary").click();
  });
}

document.querySelector(".bulk")?.addEventListener("submit", ({ submitter }) => {
  if (submitter?.name === "format") submitter.closest("[popover]").hidePopover();
});
document.getElementById("refusal")?.closest("[popover]").showPopover();
