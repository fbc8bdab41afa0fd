// Ticks survive a reload. The server keeps them too, because a frame may be denied storage.
const REPORTS = ["broken", "upsetting"];

export function report(form, kind, object) {
  form.append(Object.assign(document.createElement("input"), { type: "hidden", name: kind, value: object }));
  form.querySelector(`[data-object="${CSS.escape(object)}"]`)?.classList.add("reported");
}

export function withdrawReport(form, object) {
  for (const kind of REPORTS) form.querySelector(`[name=${kind}][value="${CSS.escape(object)}"]`)?.remove();
  form.querySelector(`[data-object="${CSS.escape(object)}"]`).classList.remove("reported");
}

function stored(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

export function keepDraft(form) {
  const key = `cocoattr-${form.dataset.id}`;
  const saved = new URLSearchParams(stored((store) => store.getItem(key)) ?? form.dataset.draft ?? "");
  for (const field of form.querySelectorAll("input:not([type=hidden]), textarea")) {
    if (["checkbox", "radio"].includes(field.type)) field.checked = saved.getAll(field.name).includes(field.value);
    else field.value = saved.get(field.name) ?? "";
  }
  for (const kind of REPORTS) for (const object of saved.getAll(kind)) report(form, kind, object);

  const answers = () => new URLSearchParams(new FormData(form));
  let timer = null;
  function send() {
    if (timer && form.dataset.draftUrl) navigator.sendBeacon(form.dataset.draftUrl, answers());
    timer = clearTimeout(timer);
  }
  form.addEventListener("input", () => {
    const kept = stored((store) => (store.setItem(key, answers()), true));
    timer ??= setTimeout(send, kept ? 5000 : 200);
  });
  addEventListener("pagehide", send);
  return {
    forget() {
      timer = clearTimeout(timer);
      stored((store) => store.removeItem(key));
    },
  };
}
