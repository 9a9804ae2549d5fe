// @ts-check
// Sorts and filters the tables. All else works without a script.
"use strict";

const collator = new Intl.Collator("en", { numeric: true });

/** @type {(header: HTMLTableCellElement, body: HTMLTableSectionElement) => void} */
const sortBy = (header, body) => {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement?.children ?? []) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  /** @type {(a: string, b: string) => number} */
  const compare = header.classList.contains("n") ? (a, b) => Number(a) - Number(b) : collator.compare;
  const keyed = [...body.rows].map((row) => ({ row, key: (row.cells[header.cellIndex].textContent ?? "").trim() }));
  // Rows without a value come last either way.
  keyed.sort((a, b) => Number(a.key === "-") - Number(b.key === "-") || sign * compare(a.key, b.key) || 0);
  body.append(...keyed.map(({ row }) => row));
};

/** @type {(query: string, body: HTMLTableSectionElement) => number} */
const filter = (query, body) => {
  const words = query.toLowerCase().split(/\s+/);
  for (const row of body.rows) {
    const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  return [...body.rows].filter((row) => !row.hidden).length;
};

for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0];
  if (body.rows.length < 2) continue;
  for (const header of table.querySelectorAll("th")) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    button.addEventListener("click", () => sortBy(header, body));
    header.append(button);
  }
  const input = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter" });
  const output = document.createElement("output");
  input.setAttribute("aria-label", "Filter the rows");
  input.addEventListener("input", () => {
    const matches = filter(input.value, body);
    output.value = input.value ? `${matches} of the ${body.rows.length} rows here` : "";
  });
  table.parentElement?.before(input, output);
}
