// Clicking an idea adds it under the object that was last typed for.
const boxes = [...document.querySelectorAll(".comparison input")];
let box = boxes[0];

for (const each of boxes) each.addEventListener("focus", () => (box = each));
for (const hint of document.querySelectorAll(".hint")) {
  hint.addEventListener("click", () => {
    const typed = box.value.replace(/[\s,]+$/, "");
    box.value = `${typed}${typed && ", "}${hint.textContent}, `;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    box.focus();
  });
}
