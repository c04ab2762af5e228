// A table that sorts, filters, grows on request and downloads as CSV.

const FIRST_ROWS = 10;
const MORE_ROWS = 100;

// A column is {title, key, cell?, style?, ifAny?}. It sorts by `row[key]`, and `cell` draws a row's value.
// With `ifAny` it is left out unless some row has a value.
// `total` is the number of such rows in the store, if the page may hold fewer.
function table(title, columns, rows, { total = rows.length, firstRows = FIRST_ROWS, style = "" } = {}) {
  columns = columns.filter(({ key, ifAny }) => !ifAny || rows.some(row => row[key] != null));
  let shown = firstRows;
  let matching = rows;
  let order = null;
  const body = element("tbody");
  const status = element("span", { role: "status" });
  const more = element("button", { type: "button", onclick: showMore }, "Show more");
  const filter = element("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${title}`, oninput: refresh });
  const headings = columns.map(column =>
    element(`th.${column.style ?? ""}`, { scope: "col" }, element("button", { type: "button", onclick: () => sortBy(column) }, column.title)),
  );
  const grid = element(`table.${style}`, { "aria-label": title, onkeydown: moveFocus }, element("thead", element("tr", headings)), body);

  function sortBy(column) {
    const isDescending = order?.column === column ? !order.isDescending : Boolean(column.style?.includes("numeric"));
    order = { column, isDescending };
    headings.forEach(heading => heading.removeAttribute("aria-sort"));
    headings[columns.indexOf(column)].setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    refresh();
  }

  function refresh() {
    const wanted = filter.value.trim().toLowerCase();
    matching = rows.filter(row => !wanted || mentions(row, wanted));
    if (order) matching.sort(comparing(order.column.key, order.isDescending));
    shown = firstRows;
    draw();
  }

  function showMore() {
    const firstNew = shown;
    shown += MORE_ROWS;
    draw();
    body.rows[firstNew].querySelector("a")?.focus();
  }

  function draw() {
    const cell = (row, { title, key, cell = grouped, style = "" }) =>
      element(`td.${style}`, { "data-title": title }, cell(row[key], row));
    body.replaceChildren(...matching.slice(0, shown).map(row => element("tr", columns.map(column => cell(row, column)))));
    more.hidden = shown >= matching.length;
    const leftOut = total > rows.length ? ` This page holds ${grouped(rows.length)} of the store's ${grouped(total)}.` : "";
    status.textContent = `${grouped(body.rows.length)} of ${count(matching.length, "row")}.${leftOut}`;
    makeOneTabStop(grid, grid.contains(document.activeElement) ? document.activeElement : headings[0].firstChild);
  }

  draw();
  const save = element("button", { type: "button", "aria-label": `Download ${title} as CSV`, onclick: () => download(title, matching) }, "CSV");
  return element("div.table", element("div.scroll", grid), element("div.table-foot", status, more, rows.length > firstRows && filter, save));
}

// Unknown values come last in either direction.
function comparing(key, isDescending) {
  return ({ [key]: a }, { [key]: b }) => (a == null) - (b == null) || (isDescending ? -1 : 1) * ((a > b) - (a < b));
}

// The Tab key stops once in a table, and the arrow keys move within it.
function makeOneTabStop(grid, stop) {
  for (const each of grid.querySelectorAll("a, button")) each.tabIndex = each === stop ? 0 : -1;
}

function moveFocus(event) {
  const { key, target, currentTarget: grid } = event;
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
  if (!step) return;
  let stops = [...grid.querySelectorAll("a, button")].filter(each => each.offsetParent);
  if (key === "ArrowUp" || key === "ArrowDown") {
    const column = each => each.closest("td, th").cellIndex;
    stops = stops.filter(each => column(each) === column(target));
  }
  const next = stops[stops.indexOf(target) + step];
  if (!next) return;
  event.preventDefault();
  makeOneTabStop(grid, next);
  next.focus();
}

// Every plain field of the rows, at full precision. A spreadsheet would run text that starts like a formula.
function toCsv(rows) {
  const isNested = value => Array.isArray(value) && typeof value[0] === "object";
  const keys = [...new Set(rows.flatMap(Object.keys))].filter(key => !rows.some(row => isNested(row[key])));
  const field = value => {
    let text = Array.isArray(value) ? value.join(" ") : String(value ?? "");
    if (/^\s*[=+\-@]|^[\t\r]/.test(text) && !/^-[\d.]+(e[+-]\d+)?$/.test(text)) text = `'${text}`;
    return /[",;\r\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return [keys, ...rows.map(row => keys.map(key => row[key]))].map(line => line.map(field).join(",") + "\r\n").join("");
}

function download(title, rows) {
  const href = URL.createObjectURL(new Blob([toCsv(rows)], { type: "text/csv" }));
  const file = `gtx-${settings.simulated ? "simulated-" : ""}${title.toLowerCase().replaceAll(" ", "-")}.csv`;
  element("a", { href, download: file }).click();
  URL.revokeObjectURL(href);
}
