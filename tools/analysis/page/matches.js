// The slices that a search or a table's row stands for. Every slice is tested, whatever is on the screen.

import { startOf } from "./data.js";
import { countUpTo } from "./series.js";

/** @import {Process, Row, Run, Slice} from "./data.js" */

/**
 * A slice is wanted if its caption is, or its serial. `stretches` are times of a process in which nothing need be.
 * @typedef {{process: Process, start: number, end: number}} Stretch
 * @typedef {{captions: boolean[], serials?: Map<Process, Uint8Array>, stretches?: Stretch[]}} Wanted
 */

/** Of the slices of one call, the first in this order stands for it. */
const PRECEDENCE = ["device", "thread", "issues"];

export class Matches {
  /** Each row's matches, by index. @type {Map<Row, Uint32Array>} */
  lit = new Map();
  /** Those that are counted and stepped through: a submission and its work are one. @type {Map<Row, Uint32Array>} */
  stops = new Map();
  count = 0;
  start = Infinity;
  end = -Infinity;

  /**
   * @param {Run} run
   * @param {Wanted} wanted
   */
  constructor(run, { captions, serials, stretches = [] }) {
    this.stretches = stretches;
    this.order = new Map(run.rows.map((row, position) => [row, position]));
    const isWanted = Uint8Array.from(captions, Number);
    const room = new Uint32Array(run.rows.reduce((most, row) => Math.max(most, row.starts.length), 0));
    const rank = (/** @type {Row} */ row) => PRECEDENCE.indexOf(row.lane.kind);
    for (const process of run.processes) {
      const isCounted = new Uint8Array(process.lastSerial + 1);
      for (const row of process.rows.toSorted((one, other) => rank(one) - rank(other))) {
        this.addRow(row, wantedIn(row, isWanted, serials?.get(process), room), isCounted, room);
      }
    }
    stretches.forEach(({ start, end }) => this.extend(start, end));
  }

  /**
   * @param {Row} row
   * @param {Uint32Array} lit
   * @param {Uint8Array} isCounted by serial
   * @param {Uint32Array} room
   */
  addRow(row, lit, isCounted, room) {
    if (lit.length === 0) return;
    let count = 0;
    for (let at = 0; at < lit.length; at++) {
      const serial = row.serials[lit[at]];
      if (serial === 0 || !isCounted[serial]) room[count++] = lit[at];
      isCounted[serial] = 1;
    }
    this.lit.set(row, lit);
    this.stops.set(row, count === lit.length ? lit : room.slice(0, count));
    this.count += count;
    this.extend(row.starts[lit[0]], row.ends[lit[lit.length - 1]]);
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  extend(start, end) {
    [this.start, this.end] = [Math.min(this.start, start), Math.max(this.end, end)];
  }

  /**
   * By time, and then from top to bottom.
   * @param {Slice} one
   * @param {Slice} other
   */
  compare(one, other) {
    const position = (/** @type {Slice} */ { row }) => this.order.get(row) ?? 0;
    return startOf(one) - startOf(other) || position(one) - position(other) || one.index - other.index;
  }

  /**
   * How many of a row's stops come before `slice`.
   * @param {Row} row
   * @param {Uint32Array} stops
   * @param {Slice} slice
   */
  countBefore(row, stops, slice) {
    if (row === slice.row) return countUpTo(stops, slice.index - 1);
    const isAbove = (this.order.get(row) ?? 0) < (this.order.get(slice.row) ?? 0);
    return countUpTo(stops, countUpTo(row.starts, startOf(slice) - (isAbove ? 0 : 1)) - 1);
  }

  /**
   * Which match `slice` is, from 1, or 0 if it is none.
   * @param {Slice} slice
   */
  numberOf(slice) {
    const own = this.stops.get(slice.row);
    if (own?.[countUpTo(own, slice.index) - 1] !== slice.index) return 0;
    return [...this.stops].reduce((sum, [row, stops]) => sum + this.countBefore(row, stops, slice), 1);
  }

  /**
   * The match after or before `from`. After the last comes the first.
   * @param {Slice | null} from
   * @param {1 | -1} direction
   * @returns {Slice | null}
   */
  step(from, direction) {
    let best = null;
    for (const [row, stops] of this.stops) {
      let at = from ? this.countBefore(row, stops, from) : direction > 0 ? 0 : stops.length;
      if (direction < 0) at--;
      else if (row === from?.row && stops[at] === from.index) at++;
      const slice = { row, index: stops[at] };
      if (at >= 0 && at < stops.length && (!best || this.compare(slice, best) * direction < 0)) best = slice;
    }
    return best ?? (from && this.step(null, direction));
  }
}

/**
 * @param {Row} row
 * @param {Uint8Array} byCaption
 * @param {Uint8Array | undefined} bySerial
 * @param {Uint32Array} room
 */
function wantedIn({ captions, serials }, byCaption, bySerial, room) {
  let count = 0;
  for (let index = 0; index < captions.length; index++) {
    if (byCaption[captions[index]] || bySerial?.[serials[index]]) room[count++] = index;
  }
  return room.slice(0, count);
}
