// The bar that says what the page is waiting for and for how long, with its Cancel button.

const bar = document.querySelector("#wait");
const [status, waited, button] = ["[role=status]", "#waited", "button"].map((part) => bar.querySelector(part));
let clock;

/** `cancel` is given only when the wait is for the model. */
export function showWait(words, since, cancel) {
  hideWait();
  bar.classList.add("shown");
  status.textContent = words;
  if (!cancel) return;
  const limit = bar.dataset.longest ? ` of at most ${Math.ceil(bar.dataset.longest)} s` : "";
  const tick = () => (waited.textContent = `${Math.max(0, Math.floor((Date.now() - since) / 1000))} s${limit}`);
  tick();
  clock = setInterval(tick, 1000);
  button.hidden = false;
  button.onclick = cancel;
}

export function hideWait() {
  clearInterval(clock);
  bar.classList.remove("shown");
  status.textContent = waited.textContent = "";
  button.hidden = true;
}
