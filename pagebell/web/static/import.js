// Sends the import form without leaving the page, so that the chosen file is still there after the preview.

const form = document.querySelector("#import");
const report = document.querySelector("#report");
const progress = document.querySelector("#progress");
let changed = null;

function showProgress(text) {
  progress.textContent = text;
}

function columns() {
  return report.querySelectorAll("h3:has(+ .columns), .columns");
}

function showError(text, keepsColumns = false) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", textContent: text });
  notice.setAttribute("role", "alert");
  report.replaceChildren(notice, ...(keepsColumns ? columns() : []));
}

// Not fetch, which cannot tell how far an upload is.
function post(body) {
  const request = new XMLHttpRequest();
  let timer;
  request.upload.onprogress = ({ loaded, total }) => {
    if (loaded < total) showProgress(`Sent ${Math.floor((100 * loaded) / total)}%`);
  };
  request.upload.onload = () => {
    showProgress("");
    timer = setInterval(async () => {
      const { entries } = await fetch(`${form.action}/progress`).then((answer) => answer.json()).catch(() => ({}));
      if (entries && timer) showProgress(`${entries.toLocaleString("en")} read so far`);
    }, 1000);
  };
  request.open("POST", form.action);
  request.setRequestHeader("Accept", "text/html");
  request.setRequestHeader("X-CSRF-Token", body.get("csrf"));
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      timer = clearInterval(timer);
      (request.status ? resolve : reject)(request);
    };
    request.send(body);
  });
}

async function send(body, isChoice) {
  const response = await post(body);
  if (response.responseURL !== form.action) {
    return showError("Your login has ended. Log in in another tab, and then send this again.", true);
  }
  const answer = new DOMParser().parseFromString(response.responseText, "text/html");
  const token = answer.querySelector("meta[name=csrf]")?.content;
  if (response.status === 403 && token && token !== body.get("csrf")) {
    // Another tab has logged in since this page was made.
    body.set("csrf", (form.elements.csrf.value = token));
    return send(body, isChoice);
  }
  const fresh = answer.querySelector("#report");
  if (!fresh) return showError(answer.querySelector("main p")?.textContent ?? `The server answered ${response.status}.`);
  for (const each of fresh.querySelectorAll("noscript")) each.remove();
  const refusal = fresh.querySelector("[role=alert]");
  if (isChoice && refusal) {
    // The columns stay, so that the choice can be corrected.
    return report.replaceChildren(refusal, ...columns());
  }
  report.replaceChildren(...fresh.childNodes);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const button = event.submitter;
  const label = button.textContent;
  const body = new FormData(form, button);
  const choice = changed;
  changed = null;
  const controls = [...form.elements];
  for (const control of controls) control.disabled = true;
  button.textContent = button.dataset.busy;
  try {
    await send(body, Boolean(choice));
  } catch {
    showError("The upload did not finish. If the file has changed, choose it again; no task is added twice.");
  } finally {
    for (const control of controls) control.disabled = false;
    button.textContent = label;
    showProgress("");
    ((choice && document.getElementById(choice)) || report).focus();
  }
});

// A report is about one input only, and the latest input replaces the other.
form.addEventListener("input", ({ target }) => {
  report.replaceChildren();
  form.elements[target.name === "file" ? "text" : "file"].value = "";
});

// The report always shows what the choices in it would import.
report.addEventListener("change", ({ target }) => {
  changed = target.id;
  form.requestSubmit(form.querySelector("[value=preview]"));
});
