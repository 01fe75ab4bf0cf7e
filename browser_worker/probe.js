// Runs before a page's own scripts, and tells the worker whether the page is still writing its text.
(() => {
  // A timer this short may be about to replace "Loading…". Timers that keep setting new ones are a
  // clock or a poll, so only the first links of a chain are waited for.
  const LONGEST_TIMER = 5000;
  const LONGEST_CHAIN = 3;
  const waiting = new Set();
  const { setTimeout: set, clearTimeout: clear } = window;
  let chain = 0;

  window.setTimeout = (work, delay, ...values) => {
    if (typeof work !== "function") return set(work, delay, ...values);
    const link = chain + 1;
    const id = set(() => {
      waiting.delete(id);
      chain = link;
      // The chain goes on through promises that the timer resolves, as in `await sleep()`.
      set(() => (chain = 0), 0);
      work.apply(window, values);
    }, delay);
    if (link <= LONGEST_CHAIN && !(delay > LONGEST_TIMER)) waiting.add(id);
    return id;
  };
  window.clearTimeout = (id) => {
    waiting.delete(id);
    clear(id);
  };

  const matches = (selector) => {
    try {
      return [...document.querySelectorAll(selector || "body")];
    } catch {
      return [document.documentElement]; // A selector that only the worker understands.
    }
  };

  // Null while the page is busy or lacks the selector; otherwise a hash of the matches' text.
  const signature = (selector) => {
    const found = matches(selector);
    if (waiting.size || !found.length) return null;
    let hash = found.length;
    for (const { textContent: text } of found) {
      for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
    }
    return hash;
  };
  Object.defineProperty(window, "__pagebell", { value: { signature } });
})();
