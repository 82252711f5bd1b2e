
// Scrolls one pane, and never the page, until `item` is in view.
function reveal(pane, item) {
  const [outer, inner] = [pane.getBoundingClientRect(), item.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) pane.scrollTop += inner.top - outer.top - outer.height / 3;
  if (pane.matches(".drawing")) pane.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
}

function choose(item) {
  const section = item.closest("section");
  for (const old of section.querySelectorAll(".chosen")) old.classList.remove("chosen");
  for (const same of section.querySelectorAll(`[data-line="${item.dataset.line}"]`)) same.classList.add("chosen");
  for (const pane of section.querySelectorAll(".lines, .drawing")) {
    const first = pane.querySelector(".chosen");
    if (first && !pane.contains(item)) reveal(pane, first);
  }
}

document.addEventListener("click", (event) => {
  const item = event.target.closest("[data-line]");
  if (item) choose(item);
});

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const pane = event.target.closest(".source .lines");
  if (!step || !pane) return;
  event.preventDefault();
  const current = pane.querySelector(".chosen");
  const next = current ? current[step] : pane.firstElementChild;
  if (!next) return;
  choose(next);
  reveal(pane, next);
});
