// Fills in the Settings forms: a mail provider's server, a suggested target, and the browser's time zone.

const { preset, host, port, security, login, user, notify, timezone } = document.querySelector("main form")?.elements ?? {};

function showHint() {
  document.getElementById("preset-hint").textContent = preset.selectedOptions[0].dataset.hint ?? "";
}

if (preset) {
  showHint();
  preset.addEventListener("change", () => {
    const chosen = preset.selectedOptions[0].dataset;
    const isPresetUser = [...preset.options].some((option) => option.dataset.user === user.value);
    host.value = preset.value;
    port.value = chosen.port ?? "";
    security.value = chosen.security ?? "starttls";
    login.value = chosen.login ?? "password";
    if (chosen.user || isPresetUser) user.value = chosen.user ?? "";
    showHint();
  });
  host.addEventListener("input", () => {
    if (!preset.value.endsWith(host.value.split(".").slice(-2).join("."))) preset.value = "";
    showHint();
  });
  port.addEventListener("input", () => {
    security.value = { 465: "tls", 587: "starttls" }[port.value] ?? security.value;
  });
}

for (const button of document.querySelectorAll("[data-add-target]")) {
  button.addEventListener("click", () => {
    const lines = notify.value.split("\n").filter((line) => line.trim());
    notify.value = [...new Set([...lines, button.dataset.addTarget])].join("\n");
  });
}

const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
const ownButton = document.querySelector("[data-browser-zone]");
if (ownButton && own !== timezone.value && [...timezone.options].some((option) => option.value === own)) {
  ownButton.textContent = `Use this browser’s: ${own}`;
  ownButton.hidden = false;
  ownButton.addEventListener("click", () => (timezone.value = own));
}
