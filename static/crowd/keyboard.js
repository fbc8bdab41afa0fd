// Working a page without a mouse. templates/crowd/page.html describes the markup.
const BETWEEN_WORDS = /(^|,)\s*$/;

export function listenToKeys(form) {
  const groups = [...form.querySelectorAll("[data-group]")];
  const submit = document.getElementById("submit");
  const inputs = (group) => [...group.querySelectorAll("input:not([type=hidden])")];
  let current = groups[0];
  if (!current) return;

  function enter(group) {
    current.classList.remove("current");
    (current = group).classList.add("current");
  }

  function moveGroup(step) {
    const next = groups[groups.indexOf(current) + step];
    if (!next) return step > 0 && submit.focus();
    inputs(next)[0].focus({ preventScroll: true });
    next.scrollIntoView({ block: "center" });
  }

  function moveInput(step) {
    const all = groups.flatMap(inputs);
    all[all.indexOf(document.activeElement) + step]?.focus();
  }

  form.addEventListener("focusin", ({ target }) => {
    if (target.closest("[data-group]")) enter(target.closest("[data-group]"));
  });
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const typing = target.matches("textarea, input[type=text]");
    // Held down, Enter would run on through this page and the next, and submit them blank.
    if (key === "Enter" && event.repeat) return event.preventDefault();
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    else if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
    else if (key === "Enter" && target.matches("button, a, summary, textarea")) return;
    else if (key === "Enter") moveGroup(event.shiftKey ? -1 : 1);
    else if (typing ? key === "+" && BETWEEN_WORDS.test(target.value) : "+=".includes(key)) {
      if (target.matches("textarea")) return;
      (target.closest(".tile, [data-group]") ?? current).querySelector(".enlarge")?.click();
    } else if (typing || (target.matches("[type=radio]") && key.startsWith("Arrow"))) return;
    else if (key === "ArrowDown" || key === "ArrowUp") moveGroup(key === "ArrowUp" ? -1 : 1);
    else if (key === "ArrowRight" || key === "ArrowLeft") moveInput(key === "ArrowLeft" ? -1 : 1);
    else {
      const input = inputs(current).find((field) => field.dataset.key === key.toLowerCase());
      if (!input || event.repeat) return;
      input.focus();
      input.click();
    }
    event.preventDefault();
  });
  enter(current);
  inputs(current)[0]?.focus({ preventScroll: true });
}
