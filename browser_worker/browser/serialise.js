// A frame's DOM as markup that parses back into the tree on the screen, shadow roots and frames included.
// Null while the frame is busy, unless `now`; false where the markup is longer than `limit`; true where it is
// the same as in the snapshot numbered `lastNumber`, which the worker still has.
({ frames, visibleOnly, closedRoots, now, limit, inner, number, lastNumber }) => {
  if (!now && (window.__pagebellBusy || document.readyState === "loading")) return null;
  const top = inner ? document.body : document.documentElement;
  if (!top) return "";
  const LAST = Symbol.for("pagebell.snapshot");
  const last = document[LAST]?.number === lastNumber ? document[LAST] : null;
  if (last?.holds?.() && !frames.length && last.closedRoots === closedRoots) return true;
  // Copies in this document load nothing and run no custom element's code.
  const inert = document.implementation.createHTMLDocument();
  const framed = new Map(frames);
  const make = (name) => inert.createElement(name);

  const shadowOf = (node) => node.shadowRoot ?? (closedRoots ? window.__pagebellShadowRoots?.get(node) : null);
  const childrenOf = (node) => {
    const assigned = node instanceof HTMLSlotElement ? node.assignedNodes() : [];
    return assigned.length ? assigned : (shadowOf(node) ?? node).childNodes;
  };

  // Whether an element's own text is on the screen. Some have no box, and show where their parent does.
  const shows = (element, parentShows) => {
    if (element.localName === "details" && !element.open) return false;
    if (element.checkVisibility({ visibilityProperty: true })) return true;
    const { display, visibility } = getComputedStyle(element);
    const boxless = display === "contents" || (display !== "none" && element.localName.startsWith("opt"));
    return parentShows && boxless && visibility === "visible";
  };

  // A parser reads what is inside <iframe> as plain text, and drops <frame>; <object> may hold anything.
  const copyOfFrame = (element, shown) => {
    const copy = make("object");
    for (const attribute of element.attributes) {
      if (attribute.name !== "srcdoc") copy.setAttributeNode(inert.importNode(attribute));
    }
    const content = copy.appendChild(make("div"));
    if (shown) content.innerHTML = framed.get(element);
    return copy;
  };

  // The browser copies a subtree many times faster than this script, which walks only to what needs a hand.
  const walked = new Set([top]);
  const trees = [top.parentNode];
  const elements = top.parentNode.querySelectorAll("*");
  for (const tree of trees) {
    for (const element of tree === trees[0] ? elements : tree.querySelectorAll("*")) {
      if (shadowOf(element)) trees.push(shadowOf(element));
      else if (!framed.has(element) && !["slot", "frameset"].includes(element.localName)) continue;
      for (let node = element; node && !walked.has(node); node = node.parentNode) walked.add(node);
    }
  }
  const isWhole = (node) => !visibleOnly && !walked.has(node);

  const copyOf = (node, shown) => {
    if (framed.has(node)) return copyOfFrame(node, shown);
    if (node.localName === "frameset") return make(node === document.body ? "body" : "div");
    return inert.importNode(node, node.localName === "template" || isWhole(node));
  };

  // An explicit stack, because scripts nest deeper than JavaScript recurses.
  const root = copyOf(top, true);
  const stack = [[top, root, !visibleOnly || shows(top, true)]];
  while (stack.length) {
    const [source, target, textShows] = stack.pop();
    for (const node of childrenOf(source)) {
      if (node.nodeType === Node.ELEMENT_NODE) {
        // Hidden elements stay, without their text, so that `:nth-child` counts as it does in a browser.
        const shown = !visibleOnly || shows(node, textShows);
        const copy = target.appendChild(copyOf(node, shown));
        // The mark leaves out an element's label too.
        if (!shown && node !== document.head) copy.setAttribute("data-pagebell-unshown", "");
        if (!framed.has(node) && !isWhole(node)) stack.push([node, copy, shown]);
      } else if (node instanceof Text && textShows) {
        target.appendChild(inert.createTextNode(node.data));
      }
    }
  }

  // A copy of a field has its present value, which markup lacks. Unseen fields hold tokens, and what a step
  // has typed may be a secret. Like closed roots, values are left out of a reading for an earlier release.
  const FIELDS =
    "textarea, input:not([type=password], [type=hidden], [type=file], [type=checkbox], [type=radio])";
  const isSet = (field) => field.value !== field.defaultValue && !window.__pagebellTyped?.has(field.value);
  const fields = closedRoots ? trees.flatMap((tree) => [...tree.querySelectorAll(FIELDS)]).filter(isSet) : [];
  const values = new Set(fields.filter((each) => each.checkVisibility()).map((each) => each.value));
  for (const field of values.size ? root.querySelectorAll(FIELDS) : []) {
    if (values.has(field.value) && !field.hasAttribute("data-pagebell-unshown")) field.defaultValue = field.value;
  }

  // Whole subtrees have brought these along, and a script can fill them with what would parse as markup.
  const { SHOW_COMMENT, SHOW_CDATA_SECTION, SHOW_PROCESSING_INSTRUCTION } = NodeFilter;
  const ASIDES = SHOW_COMMENT | SHOW_CDATA_SECTION | SHOW_PROCESSING_INSTRUCTION;
  const asides = inert.createNodeIterator(root, ASIDES);
  for (let node; (node = asides.nextNode()); ) node.replaceWith(...(node instanceof Text ? [node.data] : []));

  const wrap = (nodes, name) => {
    const shell = make(name);
    nodes[0].before(shell);
    for (const node of nodes) shell.append(node);
  };
  // Scripts can nest what a parser takes apart: it ends a <p> at a block and a link at a link, and a
  // selector for the outer one would watch nothing. An <object> in between holds, and adds no text.
  const HEADING = ":is(h1, h2, h3, h4, h5, h6)";
  // `:has` would say this in one selector, and cost more than all the rest of this script.
  const BLOCK = `address, article, aside, blockquote, center, dd, details, dialog, div, dl, dt, fieldset,
    figcaption, figure, footer, form, ${HEADING}, header, hgroup, hr, li, main, menu, nav, ol, p, pre,
    section, summary, table, ul`;
  const SPLIT = [
    ["p", BLOCK],
    ["a", "a"],
    ["button", "button"],
    [HEADING, `:scope > ${HEADING}`],
    ["li", ":scope > li, :scope > div > li"],
    ["dd, dt", ":scope > :is(dd, dt)"],
  ];
  const split = SPLIT.flatMap(([outer, within]) =>
    [...root.querySelectorAll(outer)].filter((each) => each.firstElementChild && each.querySelector(within)),
  );
  for (const outer of split) wrap([...outer.childNodes], "object");
  // It also moves what is no row or cell out of a table, and drops rows and cells outside one.
  const ROWS = "table, thead, tbody, tfoot";
  const AT_HOME = `${ROWS}, caption, colgroup, col, tr, td, th, script, style, template, form, input`;
  const STRAYS = [
    [`:is(${ROWS}, tr) > :not(${AT_HOME}), :is(${ROWS}, tr) > table`, "td"],
    [`:not(${ROWS}, tr) > :is(td, th), :not(${ROWS}) > tr`, "table"],
  ];
  for (const [selector, shell] of STRAYS) {
    for (const stray of root.querySelectorAll(selector)) wrap([stray], shell);
  }

  const doctype = document.compatMode === "BackCompat" ? "" : "<!DOCTYPE html>";
  const markup = inner ? root.innerHTML : doctype + root.outerHTML;
  if (markup.length > limit) return false;
  if (inner) return markup.toWellFormed();

  // A plain document can change only in ways that are far cheaper to look for than this copy is to make.
  const isPlain = () =>
    !visibleOnly &&
    !frames.length &&
    !Array.prototype.some.call(elements, shadowOf) &&
    ![...top.querySelectorAll(FIELDS)].some(isSet);
  const templates = [...top.querySelectorAll("template")].map((each) => each.content).filter(Boolean);
  for (const content of templates) {
    for (const each of content.querySelectorAll("template")) if (each.content) templates.push(each.content);
  }
  document[LAST]?.observer.disconnect();
  const Observer = window.__pagebellObserver ?? MutationObserver;
  const observer = new Observer(() => (observer.disconnect(), (state.holds = null)));
  const state = { number, markup, closedRoots, observer, holds: null };
  if (isPlain()) state.holds = () => !observer.takeRecords().length && isPlain();
  const CHANGES = { subtree: true, childList: true, attributes: true, characterData: true };
  for (const tree of state.holds ? [document, ...templates] : []) observer.observe(tree, CHANGES);
  document[LAST] = state;
  if (last?.markup !== markup) return markup.toWellFormed();
  state.number = lastNumber;
  return true;
};
