// Highlights what is searched for, or a table's row, and steps through the matches.

import { NAME_LENGTH, find, onClick } from "./dom.js";
import { formatCount, formatTime, shorten } from "./format.js";
import { Matches } from "./matches.js";
import { hasSlotOf, wantedBy } from "./members.js";
import { parseQuery } from "./query.js";

/** @import {Entry, Sheet} from "./tables.js" */
/** @import {Timeline} from "./timeline.js" */

export class Finder {
  input = find("search", HTMLInputElement);
  /** The row that is highlighted, in place of the search. @type {Entry | null} */
  chosen = null;

  /**
   * @param {Timeline} timeline
   * @param {Sheet[]} sheets
   */
  constructor(timeline, sheets) {
    this.timeline = timeline;
    this.sheets = sheets;
    this.captions = timeline.run.captions.map(({ kind, language, name, place }) => ({
      kinds: [kind, language],
      names: [name, place],
    }));
    this.everything = [...this.captions, ...sheets.flatMap(({ entries }) => entries)];
    this.input.addEventListener("input", () => this.search());
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key !== "Escape") return;
      // The browser would empty the field, and the same key would then clear the selection.
      event.preventDefault();
      event.stopPropagation();
      timeline.canvas.focus();
    });
    onClick("previous", () => this.step(-1));
    onClick("next", () => this.step(1));
    onClick("clear", () => {
      this.clear();
      timeline.canvas.focus();
    });
    onClick("origin", () => this.chosen?.element?.focus());
    timeline.addEventListener("select", () => this.showCount());
    for (const sheet of sheets) sheet.choose = (entry) => this.choose(entry);
  }

  focus() {
    this.input.focus();
    this.input.select();
  }

  clear() {
    if (!this.chosen) this.input.value = "";
    this.search();
  }

  search() {
    const { timeline } = this;
    const test = parseQuery(this.input.value, this.everything);
    const captions = test ? this.captions.map(test) : [];
    const hasMatch = hasSlotOf(timeline.run.captions.filter((_, index) => captions[index]));
    this.sheets.forEach((sheet) => sheet.filter(test && ((entry) => test(entry) || entry.members.some(hasMatch))));
    this.show(null, test && new Matches(timeline.run, { captions }));
  }

  /**
   * A row that is chosen again is let go.
   * @param {Entry} entry
   */
  choose(entry) {
    const { timeline } = this;
    if (entry === this.chosen) return this.search();
    timeline.select(null);
    this.show(entry, new Matches(timeline.run, wantedBy(timeline.run, entry.members, entry.state)));
    timeline.fitMatches();
    timeline.canvas.focus({ preventScroll: true });
    find("timeline", HTMLElement).scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Entry | null} entry
   * @param {Matches | null} matches
   */
  show(entry, matches) {
    this.chosen = entry;
    this.sheets.forEach((sheet) => sheet.mark(entry));
    this.timeline.highlight(matches);
    const origin = find("origin", HTMLElement);
    origin.hidden = !entry;
    origin.textContent = entry && shorten(entry.label, 1.5 * NAME_LENGTH);
    this.showCount();
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.timeline.go(this.timeline.matches?.step(this.timeline.selected, direction));
  }

  showCount() {
    const { matches, selected } = this.timeline;
    const [count, number] = [matches?.count ?? 0, selected && matches?.numberOf(selected)];
    const position = number ? `${formatCount(number)} of ` : "";
    const words = `${position}${formatCount(count)} ${count === 1 ? "match" : "matches"}`;
    const stretch =
      count === 0 && matches?.stretches.length === 1 && `Longest: ${formatTime(matches.end - matches.start)}`;
    find("found", HTMLElement).hidden = !matches;
    find("count", HTMLOutputElement).value = stretch || (count > 0 ? words : "No matches");
    for (const id of ["previous", "next"]) find(id, HTMLButtonElement).disabled = count === 0;
  }
}
