// The stretch of time that is on the screen.

/** @import {Lane} from "./data.js" */

const SHORTEST_VIEW = 50;

export class View {
  /** @param {Lane[]} lanes */
  constructor(lanes) {
    const rows = lanes.flatMap((lane) => lane.rows).filter((row) => row.starts.length > 0);
    this.first = rows.reduce((first, row) => Math.min(first, row.starts[0]), rows.length > 0 ? Infinity : 0);
    this.last = rows.reduce((last, row) => Math.max(last, row.ends[row.ends.length - 1]), this.first + SHORTEST_VIEW);
    this.start = this.first;
    this.span = this.last - this.first;
    /** Where the plot is on the canvas. */
    this.left = 0;
    this.width = 1;
  }

  /** @param {number} time */
  xOf(time) {
    return this.left + ((time - this.start) / this.span) * this.width;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + ((x - this.left) / this.width) * this.span;
  }

  /**
   * Shows as much of this as is inside the run.
   * @param {number} start
   * @param {number} span
   */
  show(start, span) {
    this.span = Math.min(Math.max(span, SHORTEST_VIEW), this.last - this.first);
    this.start = Math.max(this.first, Math.min(start, this.last - this.span));
  }

  /**
   * Keeps what is at `x` in its place.
   * @param {number} factor
   * @param {number} x
   */
  zoom(factor, x = this.left + this.width / 2) {
    const span = Math.max(this.span / factor, SHORTEST_VIEW);
    this.show(this.timeAt(x) - (span * (x - this.left)) / this.width, span);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.start + (pixels / this.width) * this.span, this.span);
  }
}
