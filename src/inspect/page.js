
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

document.addEventListener("toggle", (event) => {
  const folded = event.target.querySelector("script");
  if (!folded) return;
  folded.outerHTML = folded.textContent;
  const chosen = event.target.closest("section").querySelector(".chosen");
  if (chosen) choose(chosen);
}, true);

document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const pane = event.target.closest(".source .lines");
  if (!step || !pane) return;
  event.preventDefault();
  const rows = [...pane.querySelectorAll("[data-line]")];
  const current = rows.indexOf(pane.querySelector(".chosen"));
  const next = rows[current < 0 ? 0 : current + step];
  if (!next) return;
  choose(next);
  reveal(pane, next);
});

// Each measure gives a cell's label and its weight, or nothing where it does not apply.
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const MEASURES = {
  "executed": (n) => [compact.format(n.executed), n.executed],
  "active lanes": (n) => n.lanes && [`${Math.round((100 * n.active) / n.lanes)}%`, 1 - n.active / n.lanes],
  "sectors/request": (n) => n.requests && [(n.sectors / n.requests).toFixed(1), n.sectors / n.requests],
  "bank conflicts": (n) => n.shared && [compact.format(n.conflicts), n.conflicts],
  "cycles": (n) => n.cycles !== undefined && [compact.format(n.cycles), n.cycles],
};
let hottest = [];
let visited = 0;

// The IR's cells share one scale, so that processors can be compared. Each listing of code has its own.
function paint(name) {
  const [weights, known] = [new Map(), new Map()];
  const measure = (numbers) => {
    if (!known.has(numbers)) {
      const [executed, active, lanes, requests, sectors, shared, conflicts, cycles] = numbers.split(" ").map(Number);
      const [label, weight] = MEASURES[name]({ executed, active, lanes, requests, sectors, shared, conflicts, cycles }) || ["", 0];
      known.set(numbers, { label, weight });
    }
    return known.get(numbers);
  };
  for (const pane of document.querySelectorAll(".lines")) {
    const cells = [...pane.querySelectorAll("[data-n]")].map((cell) => ({ cell, ...measure(cell.dataset.n) }));
    const most = name === "active lanes" ? 1 : cells.reduce((most, { weight }) => Math.max(most, weight), 0);
    for (const { cell, label, weight } of cells) {
      cell.textContent = label;
      cell.style.background = weight ? `rgb(240 90 40 / ${0.75 * Math.sqrt(weight / most)})` : "";
      const row = cell.parentElement;
      if (weight && !pane.matches(".code")) weights.set(row, Math.max(weight, weights.get(row) ?? 0));
    }
  }
  hottest = [...weights.keys()].sort((one, other) => weights.get(other) - weights.get(one));
  visited = 0;
}

function showNextHottest() {
  const row = hottest[visited++ % hottest.length];
  if (!row) return;
  choose(row);
  reveal(row.closest(".lines"), row);
}

const form = document.querySelector(".measures");
if (form) {
  const repaint = () => {
    paint(form.elements.measure.value);
    showNextHottest();
  };
  form.addEventListener("change", repaint);
  form.querySelector("button").addEventListener("click", showNextHottest);
  repaint();
}
