// Loading, enlarging and reporting a page's images.
import { report, withdrawReport } from "./draft.js";

const RETRIES = 2;

// Returns a function that counts the images still loading, and those that have failed.
export function watchPictures(form, changed) {
  const pictures = [...form.querySelectorAll(".picture")];
  for (const picture of pictures) {
    const image = picture.querySelector("img");
    let tries = 0;
    const retry = () => {
      if (tries++ < RETRIES) return setTimeout(() => image.setAttribute("src", image.src), 1000);
      picture.classList.add("failed");
      changed();
    };
    image.addEventListener("load", changed);
    image.addEventListener("error", retry);
    if (image.complete && !image.naturalWidth) retry();
  }
  offerZoom(form);
  return () => {
    const missing = pictures.filter((picture) => {
      const image = picture.querySelector("img");
      return !picture.matches(".reported") && !(image.complete && image.naturalWidth);
    });
    const failed = missing.filter((picture) => picture.matches(".failed")).length;
    return { waiting: missing.length - failed, failed };
  };
}

function offerZoom(form) {
  const dialog = document.getElementById("zoom");
  let picture = null;
  form.addEventListener("click", ({ target }) => {
    if (!target.matches(".enlarge")) return;
    picture = target.closest(".picture");
    if (picture.matches(".reported")) {
      withdrawReport(form, picture.dataset.object);
      return form.dispatchEvent(new Event("input"));
    }
    dialog.querySelector("img").removeAttribute("src");
    dialog.querySelector("img").src = target.dataset.large;
    dialog.showModal();
  });
  dialog.addEventListener("click", ({ target }) => {
    if (target.value) {
      report(form, target.value, picture.dataset.object);
      form.dispatchEvent(new Event("input"));
    }
    dialog.close();
  });
  dialog.addEventListener("keydown", ({ key }) => "+=".includes(key) && dialog.close());
}
