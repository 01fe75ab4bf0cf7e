// Asks for news while a check or an alert is awaited, or the alerts are listed, and then shows the task as it is now.

const FIRST_WAIT = 300;
const LONGEST_WAIT = 10_000;

let wait = FIRST_WAIT;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const shown = () => document.getElementById("task");
const inUse = () => shown().querySelector("[popover]:popover-open, select:focus") || !getSelection().isCollapsed;

async function get(address) {
  const response = await fetch(address, { cache: "no-store" });
  if ([401, 404].includes(response.status)) delete shown().dataset.marker;
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function update() {
  const address = new URL(shown().dataset.markerUrl, location.href);
  if (location.pathname === new URL("alerts", address).pathname) address.search = `${location.search}&alerts=1`;
  const { marker } = await (await get(address)).json();
  if (marker === shown().dataset.marker) return;
  const markup = await (await get(location.href)).text();
  const fresh = new DOMParser().parseFromString(markup, "text/html").getElementById("task");
  if (!fresh) return;
  const focused = document.activeElement;
  shown().replaceWith(fresh);
  [...fresh.querySelectorAll("a, button")].find((each) => each.isEqualNode(focused))?.focus({ preventScroll: true });
  wait = FIRST_WAIT;
}

while (shown().dataset.marker) {
  await pause(wait);
  wait = Math.min(wait * 1.25, LONGEST_WAIT);
  // The service may be restarting; the next round asks again.
  if (!document.hidden && !inUse()) await update().catch(() => {});
}
