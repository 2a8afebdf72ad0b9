// The sortable tables.

import { add } from "./format.js";

/** @import {Cell, Table} from "./data.js" */

const FIRST_ROWS = 10;
const MORE_ROWS = 200;
/** The columns whose texts also occur in the timeline. */
const SEARCHED = ["Operation", "Name", "Where", "Construct", "Kernel", "Variable"];

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {Cell} one
 * @param {Cell} other
 */
function compare(one, other) {
  return one[1] !== null && other[1] !== null ? one[1] - other[1] : collator.compare(one[0], other[0]);
}

/**
 * @param {HTMLElement} parent
 * @param {Table} table
 * @param {(query: string) => void} choose is told how to find a clicked row in the timeline
 */
export function showTable(parent, { title, headings, rows }, choose) {
  const section = add(parent, "section");
  add(section, "h2", title);
  const sheet = add(section, "div");
  sheet.className = "sheet";
  const table = add(sheet, "table");
  const [head, body, more] = [add(add(table, "thead"), "tr"), add(table, "tbody"), add(section, "button")];
  let limit = FIRST_ROWS;

  /** @param {Cell[]} row */
  const addRow = (row) => {
    const line = add(body, "tr");
    row.forEach(([text, value], column) => {
      const cell = add(line, "td", text);
      cell.classList.toggle("figure", value !== null);
      cell.classList.toggle("sentences", headings[column] === "Change");
      if (headings[column] !== "Share") return;
      cell.classList.add("share");
      cell.style.setProperty("--share", `${value ?? 0}%`);
    });
    const texts = row.filter((_, column) => SEARCHED.includes(headings[column])).map(([text]) => text);
    const query = texts.filter((text) => !/^(-$|\(unnamed|\w+ routine$)/.test(text)).join(" ");
    if (!query) return;
    line.tabIndex = 0;
    line.addEventListener("click", () => choose(query));
    line.addEventListener("keydown", (event) => event.key === "Enter" && choose(query));
  };
  const fill = () => {
    body.replaceChildren();
    rows.slice(0, limit).forEach(addRow);
    more.hidden = rows.length <= limit;
    more.textContent = `Show ${Math.min(MORE_ROWS, rows.length - limit)} more`;
  };

  headings.forEach((heading, column) => {
    const [cell, isFigure] = [add(head, "th"), rows[0][column][1] !== null];
    cell.classList.toggle("figure", isFigure);
    add(cell, "button", heading).addEventListener("click", () => {
      const isDescending = cell.ariaSort ? cell.ariaSort === "ascending" : isFigure;
      for (const other of head.cells) other.ariaSort = null;
      cell.ariaSort = isDescending ? "descending" : "ascending";
      rows.sort((one, other) => compare(one[column], other[column]) * (isDescending ? -1 : 1));
      fill();
    });
  });
  more.className = "more";
  more.addEventListener("click", () => {
    limit += MORE_ROWS;
    fill();
  });
  fill();
}
