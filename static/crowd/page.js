// A page of work: keep the ticks, wait for the images, submit, and go straight on.
import { keepDraft } from "./draft.js";
import { listenToKeys } from "./keyboard.js";
import { watchPictures } from "./pictures.js";

const form = document.getElementById("page");
const button = document.getElementById("submit");
const status = document.getElementById("status");
let sending = false;
let asked = false;

function say(text, problem = false) {
  status.textContent = text;
  status.classList.toggle("problem", problem);
}

function show() {
  const { waiting, failed } = pictures();
  button.disabled = sending || waiting + failed > 0;
  if (failed) return say(`${failed} image(s) did not load. Reload the page, or report them.`, true);
  if (waiting) return say(`Loading images: ${waiting} to go…`);
  const boxes = form.querySelector("[name=yes]");
  say(boxes ? `${form.querySelectorAll("[name=yes]:checked").length} ticked` : "");
  loadAhead();
}

async function loadAhead() {
  if (asked || !form.dataset.aheadUrl) return;
  asked = true;
  try {
    const { images } = await (await fetch(form.dataset.aheadUrl, { method: "POST" })).json();
    for (const address of images) new Image().src = address;
  } catch {
    // The next page will load its own images.
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (button.disabled) return;
  sending = button.disabled = true;
  say("Saving…");
  let problem = "Not saved: the server could not be reached.";
  try {
    const body = new URLSearchParams(new FormData(form));
    const signal = AbortSignal.timeout(60_000);
    const reply = await (await fetch(form.action, { method: "POST", body, signal })).json();
    if (reply.next) {
      draft.forget();
      return location.replace(reply.next);
    }
    problem = reply.error;
  } catch {
    problem += " Your answers are still here, so try again.";
  }
  sending = button.disabled = false;
  say(problem, true);
});

// The next page can arrive between the clicks of a double click, with its button in the same place.
button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

const draft = keepDraft(form);
const pictures = watchPictures(form, show);
form.addEventListener("input", show);
listenToKeys(form);
show();
