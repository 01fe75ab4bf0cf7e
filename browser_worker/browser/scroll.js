// Makes one move, and tells where the page then stands. "start" finds what scrolls, "return" goes back to
// where that stood, and "top" to its top. "down" (one screen) and "bottom" wait for the page to react, "rest" waits for its
// timers, and "stay" only measures.
async (move) => {
  const page = document.scrollingElement ?? document.documentElement;
  const range = (each) => each.scrollHeight - each.clientHeight;
  const STATE = Symbol.for("pagebell.scroll");
  if (move === "start") {
    // Many applications keep the window still, and scroll a pane inside it.
    const panes = range(page) > 0 ? [page] : [...document.querySelectorAll("body, body *")].filter(
      (each) => each.clientHeight > 200 && range(each) > 0 && /auto|scroll/.test(getComputedStyle(each).overflowY),
    );
    const [pane = page] = panes.sort((a, b) => b.clientHeight * b.clientWidth - a.clientHeight * a.clientWidth);
    document[STATE] = { pane, top: pane.scrollTop };
  }
  if (!document[STATE]) return null;
  const { pane, top } = document[STATE];
  if (move === "return" || move === "top") pane.scrollTo({ top: move === "top" ? 0 : top, behavior: "instant" });
  const left = () => Math.max(range(pane) - pane.scrollTop - 1, 0) / pane.clientHeight;
  const reachesEnd = left() <= 1;
  if (move === "down" || move === "bottom") {
    const distance = move === "down" ? pane.clientHeight : pane.scrollHeight;
    await window.__pagebellReaction(() => pane.scrollBy({ top: distance, behavior: "instant" }));
  }
  if (move === "rest") await window.__pagebellRest();
  const handlers = window.onscroll || document.onscroll || pane.onscroll;
  return {
    done: pane.scrollTop / pane.clientHeight,
    left: left(),
    // The page may have grown since.
    reachedEnd: reachesEnd,
    watched: Boolean(window.__pagebellWatchesScrolling || handlers || window.length),
  };
};
