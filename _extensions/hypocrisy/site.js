// Sorts the scoreboard by the column whose heading is clicked. A row without a value is always last.
for (const table of document.querySelectorAll(".scoreboard table")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => heading.addEventListener("click", () => {
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const compareRows = (first, second) => {
      const [a, b] = [first.cells[column], second.cells[column]];
      if (a.dataset.value === undefined) return direction * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
      if (!a.dataset.value || !b.dataset.value) return !a.dataset.value - !b.dataset.value;
      return direction * (a.dataset.value - b.dataset.value);
    };
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compareRows));
  }));
}
