// Look for work again, and keep trying if the server is away.
const pause = document.querySelector("[data-retry]").dataset.retry * 1000;

async function look() {
  try {
    if ((await fetch("/healthz")).ok) return location.reload();
  } catch {
    // Offline: the next look may do better.
  }
  setTimeout(look, pause);
}
setTimeout(look, pause);
