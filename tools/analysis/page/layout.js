// The lanes' labels, and from those where each lane is. A label is never cut: its lane grows instead.

import { add, find } from "./dom.js";
import { formatSize } from "./format.js";

/** @import {Lane, Process, Row} from "./data.js" */

export const AXIS_HEIGHT = 22;
export const ROW_HEIGHT = 20;
export const LANE_MARGIN = 4;
const MEMORY_HEIGHT = 44;
/** With more processes than this, each starts as one line. */
const MOST_UNFOLDED = 4;

/**
 * A lane, or without one a process's heading. `top` counts from the top of the axis.
 * @typedef {{process: Process, lane?: Lane, element: HTMLElement, top: number, height: number}} Band
 */

export class Layout {
  /** Those that are not folded away, from top to bottom. @type {Band[]} */
  bands = [];
  /** @type {Map<Lane | Process, Band>} */
  all = new Map();
  /** @type {Set<Process>} */
  folded = new Set();

  /**
   * @param {Process[]} processes
   * @param {() => void} changed
   */
  constructor(processes, changed) {
    this.processes = processes;
    this.changed = changed;
    const labels = find("labels", HTMLElement);
    for (const process of processes) {
      if (processes.length > 1 && !process.omitted) {
        const element = add(labels, "button", process.label, "heading");
        add(element, "small", process.host);
        element.title = `${process.label} on ${process.host}`;
        element.addEventListener("click", () => this.fold([process], !this.folded.has(process)));
        this.all.set(process, { process, element, top: 0, height: 0 });
      }
      for (const lane of process.lanes) {
        const element = add(labels, "div", "", "lane");
        // It breaks after a comma sooner than between a word and its number.
        lane.label.split(/(?<=,) /).forEach((part) => add(element, "span", part).after(" "));
        const note = lane.memory ? `peak ${formatSize(lane.memory.peak)}` : lane.note;
        if (note) add(element, "small", note);
        element.style.minHeight = `${lane.memory ? MEMORY_HEIGHT : lane.rows.length * ROW_HEIGHT + 2 * LANE_MARGIN}px`;
        this.all.set(lane, { process, lane, element, top: 0, height: 0 });
      }
    }
    const button = find("fold", HTMLButtonElement);
    button.hidden = processes.length < 2;
    button.addEventListener("click", () => this.fold(processes, this.folded.size < processes.length));
    this.fold(processes, processes.length > MOST_UNFOLDED);
  }

  /**
   * @param {Process[]} processes
   * @param {boolean} isFolded
   */
  fold(processes, isFolded) {
    for (const process of processes) {
      this.folded[isFolded ? "add" : "delete"](process);
      this.all.get(process)?.element.setAttribute("aria-expanded", String(!isFolded));
      for (const lane of process.lanes) this.all.get(lane)?.element.toggleAttribute("hidden", isFolded);
    }
    find("fold", HTMLButtonElement).textContent = this.folded.size < this.processes.length ? "Fold all" : "Unfold all";
    this.measure();
  }

  measure() {
    this.bands = [...this.all.values()].filter(({ element }) => !element.hidden);
    for (const band of this.bands) [band.top, band.height] = [band.element.offsetTop, band.element.offsetHeight];
    this.changed();
  }

  /** @param {number} y */
  at(y) {
    return this.bands.find(({ top, height }) => top <= y && y < top + height);
  }

  /**
   * The rows of a folded process are all on its heading.
   * @param {Row} row
   */
  topOf({ lane, depth }) {
    const isFolded = this.folded.has(lane.process);
    return (this.all.get(isFolded ? lane.process : lane)?.top ?? 0) + LANE_MARGIN + (isFolded ? 0 : depth * ROW_HEIGHT);
  }

  /**
   * The rows that are in a band.
   * @param {Band} band
   */
  rowsIn({ process, lane }) {
    return lane?.rows ?? (this.folded.has(process) ? process.rows : []);
  }
}
