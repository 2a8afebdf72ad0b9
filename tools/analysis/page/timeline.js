// The timeline's state: what is on the screen, what is selected and what is highlighted.

import { endOf, startOf } from "./data.js";
import { find } from "./dom.js";
import { Painter } from "./draw.js";
import { formatTime } from "./format.js";
import { AXIS_HEIGHT, Layout, ROW_HEIGHT } from "./layout.js";
import { chainOf } from "./links.js";
import { pick } from "./pick.js";
import { showTip } from "./tip.js";
import { View } from "./view.js";

/** @import {Row, Run, Slice} from "./data.js" */
/** @import {Link} from "./links.js" */
/** @import {Matches} from "./matches.js" */
/** @typedef {{clientX: number, clientY: number}} Point */

/** Raises "select" when the selection changes. */
export class Timeline extends EventTarget {
  canvas = find("canvas", HTMLCanvasElement);
  scroller = find("scroller", HTMLElement);
  isPaintDue = false;
  /** @type {Slice | null} */
  selected = null;
  /** What the selected slice is linked to. @type {Link[]} */
  chain = [];
  /** @type {Matches | null} */
  matches = null;
  /** Where the mouse is, while it rests on the canvas. @type {Point | null} */
  mouse = null;
  /** The times that a drag is marking out. @type {[number, number] | null} */
  swept = null;

  /** @param {Run} run */
  constructor(run) {
    super();
    this.run = run;
    this.view = new View(run);
    this.layout = new Layout(run.processes, () => this.update());
    const context = this.canvas.getContext("2d");
    if (!context) throw new Error("this browser has no canvas");
    this.painter = new Painter(context, this);
    this.scroller.addEventListener("scroll", () => this.update());
    addEventListener("scroll", () => this.mouse && this.update());
    new ResizeObserver(() => this.layout.measure()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.update());
  }

  /** Paints once in a frame, however much changes in it. */
  update() {
    if (!this.isPaintDue) requestAnimationFrame(() => this.paint());
    this.isPaintDue = true;
  }

  paint() {
    const { canvas, view } = this;
    const [width, { clientHeight: height, scrollTop }] = [canvas.clientWidth, this.scroller];
    this.isPaintDue = false;
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
    this.painter.context.scale(devicePixelRatio, devicePixelRatio);
    view.width = Math.max(1, width - 2 * view.left);
    this.painter.paint(scrollTop, height);
    find("range", HTMLElement).textContent =
      `Showing ${formatTime(view.span)} of ${formatTime(view.last - view.first)}`;
    // Whatever has moved the slices, others are under the mouse now.
    showTip(this, this.mouse);
  }

  /**
   * Where a point is on the canvas.
   * @param {Point} point
   */
  xOf({ clientX }) {
    return clientX - this.canvas.getBoundingClientRect().x;
  }

  /**
   * What is at a point, or within `reach` pixels of it.
   * @param {Point} point
   * @param {number} reach
   */
  at(point, reach) {
    const [x, down] = [this.xOf(point), point.clientY - this.canvas.getBoundingClientRect().y];
    const y = down + this.scroller.scrollTop;
    const band = down >= AXIS_HEIGHT && down < this.scroller.clientHeight ? this.layout.at(y) : undefined;
    return { slice: band && pick(this, band, { x, y, reach }), lane: band?.lane, time: this.view.timeAt(x) };
  }

  /** @param {Slice | null} slice */
  select(slice) {
    [this.selected, this.chain] = [slice, slice ? chainOf(this.run, slice) : []];
    this.dispatchEvent(new Event("select"));
    this.update();
  }

  /**
   * Selects a slice and brings it onto the screen.
   * @param {Slice | null | undefined} slice
   * @param {"include" | "approach"} how
   */
  go(slice, how = "approach") {
    if (!slice) return;
    this.view[how](startOf(slice), endOf(slice));
    this.unfold([slice.row]);
    this.scrollTo(slice.row);
    this.select(slice);
    find("timeline", HTMLElement).scrollIntoView({ block: "nearest" });
  }

  fitSelected() {
    const { selected, view } = this;
    if (!selected) return;
    const margin = endOf(selected) > startOf(selected) ? 0 : view.span / 20;
    view.fit(startOf(selected) - margin, endOf(selected) + margin);
    this.update();
  }

  /** @param {Matches | null} matches */
  highlight(matches) {
    this.matches = matches;
    this.update();
  }

  /** Fills the screen with the matches. */
  fitMatches() {
    const { matches } = this;
    if (!matches || matches.start > matches.end) return;
    const rows = [...matches.stops.keys(), ...matches.stretches.flatMap(({ process }) => process.rows.slice(0, 1))];
    this.view.fit(matches.start, matches.end);
    this.unfold(rows);
    if (rows.length > 0) this.scrollTo(rows[0]);
    this.update();
  }

  /**
   * Unfolds the process of these rows, if they have only one.
   * @param {Row[]} rows
   */
  unfold(rows) {
    const processes = [...new Set(rows.map((row) => row.lane.process))];
    if (processes.length === 1 && this.layout.folded.has(processes[0])) this.layout.fold(processes, false);
  }

  /** @param {Row} row */
  scrollTo(row) {
    const [top, { scrollTop, clientHeight }] = [this.layout.topOf(row), this.scroller];
    const isVisible = top >= scrollTop + AXIS_HEIGHT && top + ROW_HEIGHT <= scrollTop + clientHeight;
    if (!isVisible) this.scroller.scrollTop = top - clientHeight / 2;
  }
}
