// Offers "Ignore this" below text that is selected in a diff or in the watched text.

// One more than the server takes, so that it can tell a cut text from a whole one.
const MAX_SELECTED = 501;
const MAX_AROUND = 201;

const offer = Object.assign(document.createElement("a"), {
  className: "button primary ignore-this",
  textContent: "Ignore this",
  hidden: true,
});
offer.addEventListener("mousedown", (event) => event.preventDefault()); // Keeps the selection.
document.body.append(offer);

function partsOf(line, range) {
  const before = new Range();
  const after = new Range();
  before.selectNodeContents(line);
  after.selectNodeContents(line);
  line.contains(range.startContainer) ? before.setEnd(range.startContainer, range.startOffset) : before.collapse(true);
  line.contains(range.endContainer) ? after.setStart(range.endContainer, range.endOffset) : after.collapse(false);
  const [head, tail, all] = [String(before), String(after), line.textContent];
  return { line, before: head, text: all.slice(head.length, all.length - tail.length), after: tail };
}

// A diff shows two texts, and a selection can belong to only one: the one that it starts in.
function selectedParts(range) {
  const parts = [...document.querySelectorAll(".selectable .line")]
    .filter((line) => range.intersectsNode(line) && !line.closest("[aria-hidden]"))
    .map((line) => partsOf(line, range))
    .filter((part) => part.text);
  const side = parts.find(({ line }) => line.matches(".added, .removed"))?.line.className;
  return parts.filter(({ line }) => !line.matches(".added, .removed") || line.className === side);
}

function show() {
  const address = document.getElementById("task").dataset.ignoreUrl;
  const selection = getSelection();
  const parts = address && !selection.isCollapsed ? selectedParts(selection.getRangeAt(0)) : [];
  const text = parts.map((part) => part.text).join("\n");
  offer.hidden = !text.trim();
  if (offer.hidden) return;
  offer.href = `${address}?${new URLSearchParams({
    text: [...text].slice(0, MAX_SELECTED).join(""),
    before: [...parts[0].before].slice(-MAX_AROUND).join(""),
    after: [...parts.at(-1).after].slice(0, MAX_AROUND).join(""),
  })}`;
  const box = selection.getRangeAt(0).getBoundingClientRect();
  const rightmost = document.documentElement.clientWidth - offer.offsetWidth - 8;
  offer.style.left = `${scrollX + Math.max(8, Math.min(box.left, rightmost))}px`;
  offer.style.top = `${scrollY + Math.min(box.bottom + 12, innerHeight - offer.offsetHeight - 8)}px`;
}

// While the mouse is still selecting, the button would get in its way.
let dragging = false;
document.addEventListener("mousedown", (event) => (dragging = event.button === 0 && event.target !== offer));
document.addEventListener("mouseup", () => {
  dragging = false;
  show();
});
document.addEventListener("selectionchange", () => (dragging ? (offer.hidden = true) : show()));
