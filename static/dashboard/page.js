// What every dashboard page can do: refresh parts of itself, ask first, copy, tick a row or table.

export async function fetchPage(address) {
  const reply = await fetch(address);
  if (!reply.ok || reply.redirected) throw new Error(`The server answered ${reply.status}.`);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

const live = () => [...document.querySelectorAll("[data-refresh]")];
// The CSRF token is masked anew in every reply.
const contents = (part) => part.outerHTML.replace(/csrfmiddlewaretoken" value="\w+/g, "");

async function refresh() {
  if (!document.hidden) {
    try {
      const fresh = await fetchPage(location.href);
      for (const part of live()) {
        const next = fresh.getElementById(part.id);
        const inUse = part.querySelector(":focus-visible, :active");
        if (next && !inUse && contents(next) !== contents(part)) part.replaceWith(next);
      }
      document.body.classList.remove("offline");
    } catch {
      document.body.classList.add("offline");
    }
  }
  schedule();
}

function schedule() {
  const pauses = live().map((part) => Number(part.dataset.refresh));
  if (pauses.length) setTimeout(refresh, 1000 * Math.min(...pauses));
}
schedule();

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();

  const copier = event.target.closest("[data-copy]");
  if (copier) {
    copier.previousElementSibling.select();
    // The clipboard API is missing on a lab's plain-HTTP address.
    if (document.execCommand("copy")) copier.textContent = "Copied";
  }
});

document.addEventListener("change", ({ target }) => {
  if ("all" in target.dataset) {
    const scope = target.closest("tbody tr") ?? target.form;
    for (const box of scope.querySelectorAll("[type=checkbox]")) box.checked = target.checked;
  }
});
