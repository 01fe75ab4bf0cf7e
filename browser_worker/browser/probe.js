// Runs in every frame before its own scripts, and tells the worker whether a timer may still write text.
(() => {
  // These speak UDP, which no proxy carries.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete window[name];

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
  window.clearTimeout = window.clearInterval = (id) => {
    waiting.delete(id);
    clear(id);
  };
  Object.defineProperty(window, "__pagebellBusy", { get: () => waiting.size > 0 });
})();
