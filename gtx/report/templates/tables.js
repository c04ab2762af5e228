const valueOf = (cell) => (cell.dataset.value ? Number(cell.dataset.value) : cell.textContent.trim());

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const order = header.getAttribute("aria-sort");
  const descending = order ? order === "ascending" : header.classList.contains("numeric");
  const rows = [...body.rows].sort((one, other) => {
    const [a, b] = [one, other].map((row) => valueOf(row.cells[header.cellIndex]));
    if (a === "" || b === "") return (a === "") - (b === ""); // empty cells go last either way
    return ((a > b) - (a < b)) * (descending ? -1 : 1);
  });
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  body.append(...rows);
}

function showOnly(button) {
  for (const other of button.parentElement.children) other.setAttribute("aria-pressed", other === button);
  for (const row of document.querySelectorAll("tr[data-verdict]")) {
    row.hidden = Boolean(button.value) && row.dataset.verdict !== button.value;
  }
}

for (const header of document.querySelectorAll(".sortable th")) {
  header.addEventListener("click", () => sortBy(header));
}
for (const button of document.querySelectorAll(".filters button")) {
  button.addEventListener("click", () => showOnly(button));
}
