// A new task, or one that gets its first cron line, is in the reader's own time zone.

const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const field = document.querySelector("[name=timezone]");
const schedule = document.querySelector("[name=schedule]");
const isCron = (text) => /[*@]/.test(text);

function fill() {
  if (field && !field.value && timeZone && timeZone !== "Etc/Unknown") field.value = timeZone;
}

if (field?.matches("[data-own-zone]")) fill();
schedule?.addEventListener("input", () => {
  if (isCron(schedule.value) && !isCron(schedule.defaultValue)) fill();
});
