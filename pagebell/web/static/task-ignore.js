// The backtest and its button belong to the pattern that was tried, so they go while another is typed.

const pattern = document.getElementById("pattern");
const effect = document.getElementById("effect");

pattern.addEventListener("input", () => {
  if (effect) effect.hidden = pattern.value !== pattern.defaultValue;
});
