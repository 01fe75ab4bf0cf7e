// Runs in every frame before its own scripts, and tells the worker whether a timer or a scroll may still
// write text.
(() => {
  // These speak UDP, which no proxy carries.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"]) delete window[name];

  // A timer this short may be about to replace "Loading…". Timers that keep setting new ones are a
  // clock or a poll, so only the first links of a chain are waited for.
  const LONGEST_TIMER = 5000;
  const LONGEST_CHAIN = 3;
  const waiting = new Set();
  // Scroll handlers often wait for the scrolling to pause before they look at what is on the screen.
  const LONGEST_PAUSE = 300;
  let pauses = null;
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
    if (window.event?.type === "scroll" && !(delay > LONGEST_PAUSE)) pauses?.push(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => {
    waiting.delete(id);
    clear(id);
  };
  Object.defineProperty(window, "__pagebellBusy", { get: () => waiting.size > 0 });

  // The snapshot leaves these values out, in whichever field they turn up.
  const typed = new Set();
  addEventListener("input", (event) => event.isTrusted && typed.add(event.composedPath()[0].value), true);
  Object.defineProperty(window, "__pagebellTyped", { value: typed });

  // A new channel's first message is awaited like a timer, but many stay silent.
  const LONGEST_SILENCE = 3000;
  for (const name of ["WebSocket", "EventSource"]) {
    window[name] = new Proxy(window[name], {
      construct(...values) {
        const channel = Reflect.construct(...values);
        const done = () => waiting.delete(channel);
        waiting.add(channel);
        for (const type of ["message", "error", "close"]) channel.addEventListener(type, done);
        set(done, LONGEST_SILENCE);
        return channel;
      },
    });
  }

  // A closed shadow root is on the screen like any other, but only its maker gets hold of it.
  const roots = new WeakMap();
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply: (original, host, values) => roots.set(host, Reflect.apply(original, host, values)).get(host),
  });
  Object.defineProperty(window, "__pagebellShadowRoots", { value: roots });

  // The snapshot relies on this, and some pages put an imitation in its place.
  Object.defineProperty(window, "__pagebellObserver", { value: MutationObserver });

  // An answer that the page never looks at, like a counter's, cannot be behind its text.
  const answers = new Set();
  const parts = Object.getOwnPropertyDescriptors(Response.prototype);
  for (const [name, part] of Object.entries(parts)) {
    const key = part.get ? "get" : "value";
    const apply = (original, self, values) => (answers.add(parts.url.get.call(self)), Reflect.apply(original, self, values));
    if (name !== "constructor") Object.defineProperty(Response.prototype, name, { [key]: new Proxy(part[key], { apply }) });
  }
  // The browser reads a WebAssembly module without any of those.
  for (const name of window.WebAssembly ? ["compileStreaming", "instantiateStreaming"] : []) {
    WebAssembly[name] = new Proxy(WebAssembly[name], {
      apply(original, self, values) {
        Promise.resolve(values[0]).then((response) => response?.url, () => {});
        return Reflect.apply(original, self, values);
      },
    });
  }
  Object.defineProperty(window, "__pagebellReadAnswers", { value: answers });

  // Scrolling takes time, which only a page that can notice it is worth.
  const noticesScrolling = (owner, name, applies) => {
    owner[name] = new Proxy(owner[name], {
      apply(original, self, values) {
        if (applies(...values)) window.__pagebellWatchesScrolling = true;
        return Reflect.apply(original, self, values);
      },
    });
  };
  noticesScrolling(IntersectionObserver.prototype, "observe", () => true);
  noticesScrolling(EventTarget.prototype, "addEventListener", (type) => type === "scroll" || type === "scrollend");

  const nextFrame = requestAnimationFrame.bind(window);
  const sleep = (delay) => new Promise((done) => set(done, delay));
  const reaction = async (scroll) => {
    pauses = [];
    scroll();
    await new Promise(nextFrame);
    await sleep(2);
    const until = performance.now() + LONGEST_PAUSE;
    while (pauses.some((id) => waiting.has(id)) && performance.now() < until) await sleep(10);
    pauses = null;
  };
  const LONGEST_REST = 1500;
  const rest = async () => {
    const until = performance.now() + LONGEST_REST;
    do await sleep(50);
    while (waiting.size && performance.now() < until);
  };
  Object.defineProperties(window, { __pagebellReaction: { value: reaction }, __pagebellRest: { value: rest } });
})();
