// The list of tasks: filters that apply at once, and ticking many.

const boxes = [...document.querySelectorAll(".tasks [name=task]")];
const all = document.getElementById("all");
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
  document.getElementById("chosen").textContent = `${ticked} ticked`;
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
  all.addEventListener("change", () => tick(boxes, all.checked));
  addEventListener("pageshow", count); // Going back brings the ticks back.
  count();
}
