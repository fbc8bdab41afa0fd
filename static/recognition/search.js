// The feedback buttons name the attribute that they compare on.
document.getElementById("on")?.addEventListener("change", ({ target }) => {
  const [chosen] = target.selectedOptions;
  for (const word of document.querySelectorAll("[data-word]")) word.textContent = chosen.text;
  document.getElementById("meaning").href = chosen.dataset.meaning;
});
