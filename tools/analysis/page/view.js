// The stretch of time that is on the screen.

/** @import {Run} from "./data.js" */

const SHORTEST_VIEW = 50;

export class View {
  /** Where the plot is on the canvas. Its margins leave room for marks at its ends. */
  left = 8;
  width = 1;

  /** @param {Run} run */
  constructor({ rows, captions }) {
    let [first, last] = [Infinity, 0];
    for (const row of rows) {
      const isSelected = (/** @type {number} */ caption) => captions[caption].role !== "unselected";
      const from = row.captions.findIndex(isSelected);
      if (from < 0) continue;
      first = Math.min(first, row.starts[from]);
      last = Math.max(last, row.ends[row.captions.findLastIndex(isSelected)]);
    }
    this.first = Math.min(first, last);
    this.last = Math.max(last, this.first + SHORTEST_VIEW);
    this.start = this.first;
    this.span = this.last - this.first;
  }

  get right() {
    return this.left + this.width;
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

  /**
   * Fills the screen with this, but for a margin.
   * @param {number} start
   * @param {number} end
   */
  fit(start, end) {
    const span = Math.max((end - start) * 1.1, SHORTEST_VIEW);
    this.show((start + end - span) / 2, span);
  }

  /**
   * Moves only if none of this is on the screen, or if all of it could be and is not.
   * @param {number} start
   * @param {number} end
   */
  include(start, end) {
    const stop = this.start + this.span;
    if (end - start <= this.span) {
      if (start < this.start || end > stop) this.show((start + end - this.span) / 2, this.span);
    } else if (end <= this.start || start >= stop) this.show(start - this.span / 10, this.span);
  }

  /**
   * Like `include`, and zooms in on what is too narrow to see.
   * @param {number} start
   * @param {number} end
   */
  approach(start, end) {
    const duration = end - start;
    if (duration > 0 && (duration / this.span) * this.width < 4) this.fit(start - 8 * duration, end + 8 * duration);
    else this.include(start, end);
  }
}
