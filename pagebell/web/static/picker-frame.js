// Runs inside the sandboxed copy of a page: reports clicks, and marks what the editor says is picked.
(() => {
  const NUMBER = "data-pagebell";
  const root = document.documentElement;
  const sheets = [...document.querySelectorAll("link")];
  const numbered = [...document.querySelectorAll(`[${NUMBER}]`)];
  const byNumber = new Map(numbered.map((element) => [Number(element.getAttribute(NUMBER)), element]));
  // The frame's own origin is opaque, but its address still names the dashboard's.
  const dashboard = new URL(location.href).origin;
  const pointedAt = ({ target }) => (target.closest("svg") ?? target).closest(`[${NUMBER}]`);
  let hovered = null;

  addEventListener("click", (event) => {
    if (!event.target.closest("summary") || event.target.closest("a")) event.preventDefault();
    const element = pointedAt(event);
    if (element) parent.postMessage({ clicked: Number(element.getAttribute(NUMBER)) }, dashboard);
  });
  addEventListener("mousedown", (event) => event.preventDefault());
  addEventListener("auxclick", (event) => event.preventDefault());

  function hover(element) {
    hovered?.removeAttribute(`${NUMBER}-hover`);
    hovered = element;
    hovered?.setAttribute(`${NUMBER}-hover`, "");
  }
  addEventListener("pointerover", (event) => event.pointerType === "mouse" && hover(pointedAt(event)));
  addEventListener("pointerout", () => hover(null));

  addEventListener("message", ({ source, origin, data }) => {
    if (source !== parent || origin !== dashboard) return;
    root.setAttribute(`${NUMBER}-role`, data.role);
    for (const sheet of sheets) if (sheet.sheet) sheet.sheet.disabled = data.unstyled;
    for (const element of document.querySelectorAll(`[${NUMBER}-as]`)) element.removeAttribute(`${NUMBER}-as`);
    const marked = ["watch", "items", "exclude"].flatMap((role) =>
      (data.matches[role] ?? []).map((number) => {
        byNumber.get(number)?.setAttribute(`${NUMBER}-as`, role);
        return byNumber.get(number)?.getBoundingClientRect();
      }),
    ).filter((box) => box?.height);
    // Not scrollIntoView, which would also move the editor around the frame.
    if (data.reveal && marked.length && !marked.some((box) => box.bottom > 0 && box.top < innerHeight)) {
      scrollBy(0, marked[0].top - innerHeight / 4);
    }
  });
})();
