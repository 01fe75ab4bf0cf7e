// The inbox: keyboard keys, and read marks that need no reload.

const rows = [...document.querySelectorAll(".inbox > li")];
const byId = (id) => document.getElementById(id);
const focused = () => document.activeElement.closest(".inbox > li");
let saving = Promise.resolve();

function show(row, unread) {
  const button = row.querySelector(".mark");
  row.classList.toggle("unread", unread);
  button.value = Number(unread);
  button.title = button.ariaLabel = unread ? "Mark read" : "Mark unread";
}

async function save(row, read) {
  const form = row.querySelector("form");
  const body = new URLSearchParams([...new FormData(form), ["read", Number(read)]]);
  // `keepalive` lets the mark outlive the page, when a change is opened.
  const options = { method: "POST", body, headers: { Accept: "application/json" }, keepalive: true };
  const answer = await fetch(form.action, options).then((reply) => reply.json()).catch(() => ({}));
  byId("problem").hidden = Boolean(answer.unread);
  if (answer.unread) {
    byId("unread-count").textContent = answer.unread;
    byId("read-all")?.querySelector("button").toggleAttribute("disabled", answer.unread === "0");
  } else {
    byId("problem").textContent = `The mark was not saved: ${answer.error?.message ?? "reload the page"}.`;
    show(row, read);
  }
}

function toggle(row) {
  const read = row.matches(".unread");
  show(row, !read);
  saving = saving.then(() => save(row, read)); // In order, however fast the key is pressed.
}

function opened(row) {
  if (row.matches(".unread")) {
    show(row, false);
    save(row, true);
  }
}

function move(step) {
  const shown = rows.filter((each) => !each.closest("details:not([open])"));
  const row = focused() ? shown[shown.indexOf(focused()) + step] : shown[0];
  if (row) row.focus();
  else if (step > 0) document.querySelector(".pager [rel=next]")?.click();
}

const open = () => focused()?.querySelector(".open").click();
const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  o: open,
  Enter: () => rows.includes(document.activeElement) && open(),
  m: () => focused()?.querySelector("form") && toggle(focused()),
  A: (event) => event.shiftKey && byId("read-all")?.requestSubmit(),
  "?": () => byId("keys")?.togglePopover(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  KEYS[event.key]?.(event);
});

for (const row of rows) {
  for (const link of row.querySelectorAll(".open, .more")) {
    link.addEventListener("click", () => opened(row));
    link.addEventListener("auxclick", (event) => event.button === 1 && opened(row));
  }
  row.querySelector("form")?.addEventListener("submit", (event) => {
    event.preventDefault();
    toggle(row);
  });
}
document.querySelector(".key-hint")?.removeAttribute("hidden");
