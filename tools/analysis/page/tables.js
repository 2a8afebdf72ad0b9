// A table that can be sorted and filtered, and whose rows can be chosen.

import { NAME_LENGTH, add, addShortened, addWithCode } from "./dom.js";
import { formatCount } from "./format.js";

/** @import {Cell, Member, Table} from "./data.js" */
/** @import {Searched} from "./query.js" */

/**
 * A row. `element` shows it, if it has been shown.
 * @typedef {Searched & {cells: Cell[], members: Member[], state?: string, label: string, element?: HTMLElement}} Entry
 */

const FIRST_ROWS = 10;
const MORE_ROWS = 200;
/** On a phone, a name must leave room for a figure beside it. */
const CELL_LENGTH = innerWidth < 640 ? 26 : NAME_LENGTH;
/** The columns that have the report's own words, and not the program's names. */
const KINDS = ["Operation", "Construct", "Finding", "State", "Last construct"];
/** The last column, if it has whole sentences. They are shown below their row. */
const SENTENCES = "Change";

const collator = new Intl.Collator("en", { numeric: true });

/**
 * @param {Cell} one
 * @param {Cell} other
 */
function compareCells(one, other) {
  return one[1] !== null && other[1] !== null ? one[1] - other[1] : collator.compare(one[0], other[0]);
}

export class Sheet {
  limit = FIRST_ROWS;
  /** @type {((entry: Entry) => boolean) | null} */
  test = null;
  /** @type {Entry | null} */
  chosen = null;
  /** Is told of a click on a row. @type {((entry: Entry) => void) | undefined} */
  choose;

  /**
   * @param {HTMLElement} parent
   * @param {Table} table
   */
  constructor(parent, { title, headings, rows, members }) {
    this.headings = headings.filter((heading) => heading !== SENTENCES);
    /** @type {Entry[]} */
    this.entries = rows.map((cells, index) => {
      const columns = [...this.headings.keys()].filter((at) => cells[at][1] === null && cells[at][0] !== "-");
      const texts = (/** @type {boolean} */ areKinds) =>
        columns.filter((at) => KINDS.includes(headings[at]) === areKinds).map((at) => cells[at][0]);
      const [kinds, names] = [texts(true), texts(false)];
      const state = cells[headings.indexOf("State")]?.[0];
      const label = `${title}: ${[...kinds, ...names].join(", ") || cells[0][0]}`;
      return { cells, members: members[index] ?? [], state, kinds, names, label };
    });
    const section = add(parent, "section");
    const bar = add(section, "div", "", "bar");
    add(bar, "h2", title);
    this.tally = add(bar, "span", "", "tally");
    this.table = add(add(section, "div", "", "sheet"), "table");
    this.table.ariaLabel = title;
    this.addHeadings(rows[0]);
    this.more = add(section, "button", "", "more");
    this.more.addEventListener("click", () => {
      this.limit += MORE_ROWS;
      this.fill();
    });
    this.fill();
  }

  /** @param {Cell[]} sample */
  addHeadings(sample) {
    const head = add(add(this.table, "thead"), "tr");
    this.headings.forEach((heading, column) => {
      const isFigure = sample[column][1] !== null;
      const cell = add(head, "th", "", isFigure ? "figure" : "");
      add(cell, "button", heading).addEventListener("click", () => {
        const isDescending = cell.ariaSort ? cell.ariaSort === "ascending" : isFigure;
        for (const other of head.cells) other.ariaSort = null;
        cell.ariaSort = isDescending ? "descending" : "ascending";
        this.entries.sort(
          (one, other) => compareCells(one.cells[column], other.cells[column]) * (isDescending ? -1 : 1),
        );
        this.fill();
      });
    });
  }

  /** @param {Entry} entry */
  addRow(entry) {
    const body = (entry.element = add(this.table, "tbody"));
    const line = add(body, "tr");
    entry.cells.forEach(([text, value], column) => {
      if (column >= this.headings.length) {
        const cell = add(add(body, "tr"), "td", "", "sentences");
        cell.colSpan = this.headings.length;
        return addWithCode(add(cell, "p"), text);
      }
      const cell = add(line, "td", "", value === null ? "" : "figure");
      addShortened(cell, text, this.headings.length > 1 ? CELL_LENGTH : Infinity);
      if (this.headings[column] !== "Share") return;
      cell.classList.add("share");
      cell.style.setProperty("--share", `${value ?? 0}%`);
    });
    if (entry.members.length === 0) return;
    body.tabIndex = 0;
    body.ariaCurrent = entry === this.chosen ? "true" : null;
    // A drag that selects text ends in a click too.
    const hasSelection = () => !getSelection()?.isCollapsed && body.contains(getSelection()?.anchorNode ?? null);
    body.addEventListener("click", () => hasSelection() || this.choose?.(entry));
    body.addEventListener("keydown", (event) => {
      if (event.target !== body || !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      this.choose?.(entry);
    });
  }

  fill() {
    const kept = this.test ? this.entries.filter(this.test) : this.entries;
    [...this.table.tBodies].forEach((body) => body.remove());
    kept.slice(0, this.limit).forEach((entry) => this.addRow(entry));
    const [some, all] = [kept.length, this.entries.length].map(formatCount);
    this.tally.textContent = this.test ? `${some} of ${all} ${all === "1" ? "row" : "rows"}` : "";
    this.table.hidden = kept.length === 0;
    this.more.hidden = kept.length <= this.limit;
    const rest = kept.length - this.limit;
    this.more.textContent = rest > MORE_ROWS ? `Show ${MORE_ROWS} more of ${formatCount(rest)}` : `Show ${rest} more`;
  }

  /** @param {((entry: Entry) => boolean) | null} test */
  filter(test) {
    if (!test && !this.test) return;
    this.test = test;
    this.fill();
  }

  /** @param {Entry | null} entry the chosen row, of any table */
  mark(entry) {
    this.chosen?.element?.removeAttribute("aria-current");
    entry?.element?.setAttribute("aria-current", "true");
    this.chosen = entry;
  }
}
