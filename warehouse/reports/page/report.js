"use strict";

const alphabet = new Intl.Collator("en", { numeric: true });

function sortRows(header, body, rows) {
  const ascending = header.getAttribute("aria-sort") !== "ascending";
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const compare = header.classList.contains("t") ? alphabet.compare : (a, b) => a - b;
  const keyed = rows.map((row) => [row.cells[header.cellIndex].textContent, row]);
  // Empty cells go last in both directions; ties keep the order in which the page was written.
  keyed.sort(([a], [b]) => (a === "") - (b === "") || (a && (ascending ? 1 : -1) * compare(a, b)));
  body.replaceChildren();
  body.append(...keyed.map(([, row]) => row));
}

function filterRows(query, rows) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  for (const row of rows) {
    const text = Array.from(row.cells, (cell) => cell.textContent).join(" ").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const count = rows.filter((row) => !row.hidden).length;
  return words.length ? `${count.toLocaleString("en")} found in ` : "";
}

for (const result of document.querySelectorAll(".result")) {
  const body = result.querySelector("tbody");
  const rows = Array.from(body.rows);
  for (const header of result.querySelectorAll("th")) {
    header.addEventListener("click", () => sortRows(header, body, rows));
  }
  const search = result.querySelector("input");
  search.hidden = false;
  search.addEventListener("input", () => {
    result.querySelector(".matches").textContent = filterRows(search.value, rows);
  });
}

for (const image of document.images) {
  image.addEventListener("click", () => image.classList.toggle("enlarged"));
}
