// The rendered DOM as markup: null where it is no HTML, false where it is longer than the limit.
(limit) => {
  if (!document.contentType.includes("html")) return null;
  // Scripts can put a block inside a <p>, but a parser ends the <p> there, and a selector for it would
  // watch nothing. An <object> in between keeps the block inside, and adds no text.
  const SPLIT = `p:has(address, article, aside, blockquote, details, div, dl, fieldset, figure, footer, form,
    h1, h2, h3, h4, h5, h6, header, hr, li, main, nav, ol, p, pre, section, table, ul)`;
  let root = document.documentElement;
  if (root.querySelector(SPLIT)) {
    const inert = document.implementation.createHTMLDocument();
    root = inert.importNode(root, true);
    for (const paragraph of root.querySelectorAll(SPLIT)) {
      const shield = inert.createElement("object");
      shield.append(...paragraph.childNodes);
      paragraph.append(shield);
    }
  }
  const markup = (document.compatMode === "BackCompat" ? "" : "<!DOCTYPE html>") + root.outerHTML;
  return markup.length > limit ? false : markup.toWellFormed();
};
