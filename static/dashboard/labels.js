// Correct a label where it stands, and fetch further crops as the end of the list comes into view.
import { fetchPage } from "./page.js";

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("verdict" in form.dataset)) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  body.set("in_place", "1");
  try {
    const reply = await fetch(form.action, { method: "POST", body });
    if (!reply.ok || reply.redirected) throw new Error();
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.querySelector("form");
    form.replaceWith(fresh);
    fresh.querySelector("button").focus({ preventScroll: true });
  } catch {
    const note = form.querySelector(".quiet");
    note.textContent = "Not saved. Reload the page and try again.";
    note.className = "quiet wrong";
    note.role = "alert";
  }
});

const end = new IntersectionObserver(async ([{ isIntersecting, target }]) => {
  const link = target.querySelector("a");
  if (!isIntersecting || !link) return;
  end.unobserve(target);
  const next = await fetchPage(link.href);
  document.getElementById("crops").append(...next.getElementById("crops").children);
  target.replaceChildren(...next.getElementById("more").childNodes);
  end.observe(target);
}, { rootMargin: "300px" });

const more = document.getElementById("more");
if (more) end.observe(more);
