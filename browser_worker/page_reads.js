// Runs in every frame before its own scripts, and notes what they learn from anywhere but the bodies of their
// requests. `page_reads.py` describes the report.
(() => {
  const { now } = Date;
  const { getTime, getTimezoneOffset } = Date.prototype;
  const began = now();
  const report = { began, channel: false, values: [] };
  const MAX_NOTES = 200;
  const [asked, answered, headers, addresses] = [new Set(), new Set(), new Set(), new WeakMap()];

  // `seen` gets the receiver, the arguments and the result of each call.
  const watch = (owner, name, seen, part = "value") => {
    const original = owner && Object.getOwnPropertyDescriptor(owner, name)?.[part];
    const noted = (self, values, result) => {
      try {
        seen(self, values, result);
      } catch {} // The page must not fail because it is watched.
      return result;
    };
    const proxy = typeof original === "function" && new Proxy(original, {
      apply: (target, self, values) => noted(self, values, Reflect.apply(target, self, values)),
      construct: (target, values, kind) => noted(null, values, Reflect.construct(target, values, kind)),
    });
    if (proxy) Object.defineProperty(owner, name, { [part]: proxy });
  };

  const WRITES = /HTML|[tT]ext|\.html|append\(|write|style|class|hidden|remove/;
  const SCRIPT = /(?:https?|blob|data|about):\S*?(?=:\d+:\d+)/;
  const read = (value, isClock) => {
    report.readsClock ||= isClock;
    if (report.values.length >= MAX_NOTES) return;
    const running = document.currentScript;
    const onlyLoads = running && !running.src && !WRITES.test(running.text);
    report.values.push({ value: String(value), script: onlyLoads ? "" : SCRIPT.exec(new Error().stack)?.[0] });
  };
  const send = (...parts) => {
    const text = parts.filter((part) => typeof part === "string").join(" ");
    // Each number accounts for one read, since another in the same moment may be for the text.
    for (const number of text.match(/0\.\d{8,}|\d{10,}/g)?.slice(0, MAX_NOTES) ?? []) {
      const source = report.values.findLast(({ value }) => number === value || number === value.slice(0, -3));
      if (source) source.sent = true;
    }
  };

  // A field of the calendar holds until a known time. Any other look at the present counts as a read.
  const present = new WeakSet();
  const UNITS = [[/Year|Month|getDate|getUTCDate|Day|DateString/, 864e5], [/getHours|getUTCHours/, 36e5]];
  const holdsFor = (date, unit) => {
    const ends = [0, getTimezoneOffset.call(date) * 6e4].map((shift) => unit - ((began - shift) % unit));
    report.calendarMillis = Math.min(report.calendarMillis ?? Infinity, ...ends);
  };
  const comesAt = (time) => {
    if (time > began) report.nextDateMillis = Math.min(report.nextDateMillis ?? Infinity, time - began);
  };
  const look = (date, result, unit) => {
    if (!present.has(date)) return;
    holdsFor(date, unit ?? 864e5);
    if (!unit) read(result, true);
  };
  // With these options, the text of a day turns at other times than midnight.
  const isFiner = (format) => ["timeZone", "hour", "minute", "second", "dayPeriod"].some((name) => format?.[name]);
  for (const name of Object.getOwnPropertyNames(Date.prototype)) {
    const unit = name.startsWith("set") ? undefined : UNITS.find(([names]) => names.test(name))?.[1];
    if (name === "constructor" || name === "getTimezoneOffset") continue;
    watch(Date.prototype, name, (date, [, format], result) => look(date, result, isFiner(format) ? undefined : unit));
  }
  watch(Date, "now", (_, __, time) => read(time, true));
  for (const name of ["parse", "UTC"]) watch(Date, name, (_, __, time) => comesAt(time));
  watch(window, "Date", (_, [from, ...more], date) => {
    if (typeof date === "string") return read(date, true);
    const wasRead = () => typeof from === "number" && report.values.some(({ value }) => value === String(from));
    if (from === undefined || (!more.length && (present.has(from) || wasRead()))) present.add(date);
    else comesAt(getTime.call(date));
  });
  Date.prototype.constructor = Date;
  const formatted = (_, [date], text) => date === undefined && read(text, true);
  watch(Intl.DateTimeFormat.prototype, "formatToParts", formatted);
  const formatOf = Object.getOwnPropertyDescriptor(Intl.DateTimeFormat.prototype, "format").get;
  Object.defineProperty(Intl.DateTimeFormat.prototype, "format", {
    get() {
      const holder = { format: formatOf.call(this) };
      watch(holder, "format", formatted);
      return holder.format;
    },
  });
  const clock = (_, __, value) => read(value, true);
  const chance = (_, __, value) => read(value, false);
  for (const name of Object.getOwnPropertyNames(window.Temporal?.Now ?? {})) watch(Temporal.Now, name, clock);
  watch(Performance.prototype, "timeOrigin", clock, "get");
  watch(Performance.prototype, "timing", () => read("", true), "get");
  watch(Document.prototype, "lastModified", clock, "get"); // This is a header, or else the present.
  watch(Math, "random", chance);
  for (const name of ["getRandomValues", "randomUUID"]) watch(Crypto.prototype, name, () => read("", false));
  // A cookie that a script sets goes with the page's requests, and plain HTTP would ask without it.
  const [written, nameOf] = [new Set(), (cookie) => cookie.split("=")[0].trim()];
  let cookies = "";
  watch(Document.prototype, "cookie", (_, [cookie]) => (read("", false), written.add(nameOf(cookie))), "set");
  watch(Document.prototype, "cookie", (_, __, all) => (headers.add("set-cookie"), (cookies = all)), "get");
  for (const name of ["get", "getAll"]) watch(window.CookieStore?.prototype, name, () => document.cookie);
  watch(window.CookieStore?.prototype, "set", () => read("", false));

  // Comments get accessors of their own, so that reading any other node stays as quick as it was.
  for (const [owner, name] of [[CharacterData, "data"], [Node, "nodeValue"], [Node, "textContent"]]) {
    Object.defineProperty(Comment.prototype, name, Object.getOwnPropertyDescriptor(owner.prototype, name));
    watch(Comment.prototype, name, () => (report.readsComments = true), "get");
  }
  // The snapshot reads the markup of a copy, which is in another document.
  const markup = (self, [node = self], text) =>
    (report.readsComments ||= (node.ownerDocument ?? node) === document && text.includes("<!--"));
  for (const name of ["innerHTML", "outerHTML"]) watch(Element.prototype, name, markup, "get");
  watch(XMLSerializer.prototype, "serializeToString", markup);

  for (const name of ["WebSocket", "EventSource", "Worker", "SharedWorker"]) {
    watch(window, name, () => (report.channel = true));
  }

  const ask = (address) => {
    const url = new URL(address.url ?? address, document.baseURI).href.split("#")[0];
    if (url.startsWith("http") && asked.size < MAX_NOTES) asked.add(url);
    return url;
  };
  const request = XMLHttpRequest.prototype;
  watch(window, "fetch", (_, [address, options]) => send(ask(address), options?.body));
  watch(request, "open", (self, [, address]) => send(addresses.set(self, ask(address)).get(self)));
  watch(request, "send", (_, values) => send(...values));
  watch(Navigator.prototype, "sendBeacon", (_, values) => send(...values));
  watch(HTMLImageElement.prototype, "src", (_, values) => send(...values), "set");
  for (const name of ["response", "responseText", "responseXML", "responseURL", "status", "statusText"]) {
    watch(request, name, (self) => answered.add(addresses.get(self)), "get");
  }
  const header = (_, [name]) => headers.size < MAX_NOTES && headers.add(name.toLowerCase());
  watch(request, "getResponseHeader", (self, values) => (answered.add(addresses.get(self)), header(self, values)));
  for (const name of ["get", "has"]) watch(Headers.prototype, name, header);
  const everyHeader = () => (report.takesAllHeaders = true);
  watch(request, "getAllResponseHeaders", (self) => (answered.add(addresses.get(self)), everyHeader()));
  for (const name of ["entries", "forEach", "values", Symbol.iterator]) watch(Headers.prototype, name, everyHeader);

  Object.defineProperty(window, "__pagebellReads", {
    get: () => ({
      ...report,
      asked: [...asked],
      headers: [...headers],
      cookies: cookies.split("; ").filter((cookie) => cookie && !written.has(nameOf(cookie))),
      unread: [...asked].filter((url) => !answered.has(url) && !__pagebellReadAnswers.has(url)),
    }),
  });
})();
