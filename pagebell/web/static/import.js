// Sends the import form without leaving the page, so that the chosen file is still there after the preview.

const form = document.querySelector("#import");
const report = document.querySelector("#report");

function complain(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", textContent: text });
  notice.setAttribute("role", "alert");
  report.replaceChildren(notice);
}

async function send(body) {
  const headers = { Accept: "text/html", "X-CSRF-Token": body.get("csrf") };
  const response = await fetch(form.action, { method: "POST", body, headers });
  if (response.redirected) return location.assign(response.url);
  const answer = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = answer.querySelector("#report");
  if (!fresh) return complain(answer.querySelector("main p")?.textContent ?? `The server answered ${response.status}.`);
  fresh.querySelector("noscript")?.remove();
  report.replaceChildren(...fresh.childNodes);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = event.submitter;
  const label = button.textContent;
  const body = new FormData(form, button);
  const controls = [...form.elements];
  for (const control of controls) control.disabled = true;
  button.textContent = button.dataset.busy;
  try {
    await send(body);
  } catch {
    complain("The upload did not finish. If the file has changed, choose it again; no task is added twice.");
  } finally {
    for (const control of controls) control.disabled = false;
    button.textContent = label;
    report.focus();
  }
});

// A report is about one input only, and the latest input replaces the other.
form.addEventListener("input", ({ target }) => {
  report.replaceChildren();
  form.elements[target.name === "file" ? "text" : "file"].value = "";
});
