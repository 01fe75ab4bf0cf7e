// Keeps the conditions and the kind of task in step, and shows an example of each condition's value.

const form = document.querySelector("form.editor");
const conditions = [...form.querySelectorAll("[data-condition]")];
const WITHOUT_PRICE = { priceBelow: "below", priceFalls: "falls", priceAbove: "above", newLowest: "", backInStock: "" };

function update() {
  for (const select of conditions) {
    select.nextElementSibling.placeholder = select.selectedOptions[0]?.dataset.example ?? "";
  }
  for (const word of form.querySelectorAll("[data-join]")) word.textContent = form.elements.ruleJoin.selectedOptions[0].text;
}

form.addEventListener("change", ({ target }) => {
  const needed = conditions.includes(target) && target.selectedOptions[0].dataset.needs;
  if (needed && form.elements.kind.value !== needed) form.querySelector(`[name=kind][value=${needed}]`).click();
  if (target.name === "kind" && target.value !== "price") {
    for (const select of conditions) select.value = WITHOUT_PRICE[select.value] ?? select.value;
  }
  update();
});
update();
