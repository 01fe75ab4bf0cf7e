// Shows exact times in the reader's own zone, also in markup that arrives later.

const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function localise() {
  for (const time of document.querySelectorAll("time[datetime]:not([data-local])")) {
    time.dataset.local = "";
    time[time.matches(".exact") ? "textContent" : "title"] = format.format(new Date(time.dateTime));
  }
}

localise();
new MutationObserver(localise).observe(document.body, { childList: true, subtree: true });
