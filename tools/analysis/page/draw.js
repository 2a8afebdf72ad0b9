// Paints the timeline. The work for a row of slices depends on the screen's width, not on how many it has.

import { LANE_MARGIN, ROW_HEIGHT, countUpTo } from "./data.js";
import { formatMoment, formatSize } from "./format.js";

/** @import {Lane, Memory, Row, Caption} from "./data.js" */
/** @import {View} from "./view.js" */

export const AXIS_HEIGHT = 22;
const FONT = "12px system-ui, sans-serif";
const DIMMED = 0.15;

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {View} view
   * @param {Caption[]} captions
   */
  constructor(context, view, captions) {
    this.context = context;
    this.view = view;
    this.captions = captions;
    /** Which captions are highlighted, if any are. @type {boolean[] | null} */
    this.chosen = null;
    /** @type {Map<string, string>} */
    this.colours = new Map();
  }

  /** @param {string} name */
  use(name) {
    const colour = this.colours.get(name) ?? getComputedStyle(document.body).getPropertyValue(`--${name}`);
    this.colours.set(name, colour);
    this.context.fillStyle = colour;
  }

  /**
   * Writes as much of `text` as fits.
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {number} room
   */
  write(text, x, y, room) {
    const width = this.context.measureText(text).width;
    const kept = Math.floor((text.length * room) / width) - 2;
    if (width <= room) this.context.fillText(text, x, y);
    else if (kept > 2) this.context.fillText(`${text.slice(0, kept)}…`, x, y, room);
  }

  /**
   * @param {Lane[]} lanes
   * @param {number} scrolled
   * @param {number} height
   */
  paint(lanes, scrolled, height) {
    const { context, view } = this;
    const right = view.left + view.width;
    this.colours.clear();
    context.clearRect(0, 0, right, height);
    context.textBaseline = "middle";
    for (const lane of lanes) {
      const top = AXIS_HEIGHT + lane.top - scrolled;
      if (top > height || top + lane.height < 0) continue;
      this.use(lane.isHeading ? "stripe" : "line");
      context.fillRect(0, top, right, lane.isHeading ? lane.height : 1);
      context.font = lane.isHeading ? `600 ${FONT}` : FONT;
      this.use("text");
      this.write(lane.label, 4, top + LANE_MARGIN + ROW_HEIGHT / 2, (lane.isHeading ? right : view.left) - 10);
      lane.rows.forEach((row, depth) => this.paintRow(row, top + LANE_MARGIN + depth * ROW_HEIGHT));
      if (lane.memory) this.paintMemory(lane.memory, top, lane.height);
    }
    this.paintAxis(height);
  }

  /** @param {number} height */
  paintAxis(height) {
    const { context, view } = this;
    const least = Math.max(1, (view.span * 120) / view.width);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
    context.clearRect(0, 0, view.left + view.width, AXIS_HEIGHT);
    context.font = FONT;
    this.use("faint");
    // Counted, since adding a small step to a huge time may change nothing.
    for (let tick = 0; tick <= view.span / step; tick++) {
      const time = (Math.ceil(view.start / step) + tick) * step;
      const x = Math.round(view.xOf(time));
      const label = formatMoment(time, step, view.start + view.span);
      if (x + 4 + context.measureText(label).width < view.left + view.width) context.fillText(label, x + 4, 10);
      context.globalAlpha = 0.18;
      context.fillRect(x, 2, 1, height);
      context.globalAlpha = 1;
    }
  }

  /**
   * @param {Row} row
   * @param {number} top
   */
  paintRow({ starts, ends, captions, busy }, top) {
    const { context, view } = this;
    const right = view.left + view.width;
    let index = countUpTo(ends, view.start - 1);
    while (index < starts.length && view.xOf(starts[index]) <= right) {
      let x = Math.max(view.left, view.xOf(starts[index]));
      let width = Math.min(right, view.xOf(ends[index])) - x;
      let [shown, after, strength] = [index, index + 1, 1];
      if (width < 1) {
        // One pixel stands for all the slices that end in it, and takes the colour of one. Busier means more opaque.
        [x, width] = [Math.min(Math.floor(x), right - 1), 1];
        after = Math.max(after, countUpTo(ends, view.timeAt(x + 1)));
        const time = busy[after] - busy[index];
        shown = Math.min(after - 1, Math.max(index, countUpTo(busy, busy[index] + time / 2) - 1));
        strength = Math.min(1, 0.55 + (time * view.width) / view.span);
        for (let other = index; this.chosen && other < Math.min(after, index + 256); other++) {
          if (this.chosen[captions[other]]) shown = other;
        }
      }
      const isChosen = this.chosen?.[captions[shown]];
      const caption = this.captions[captions[shown]];
      context.globalAlpha = isChosen === undefined ? strength : isChosen ? 1 : DIMMED;
      this.use(caption.colour);
      context.fillRect(x, top + 1, width > 4 ? width - 1 : width, ROW_HEIGHT - 2);
      if (width > 36) {
        this.use(isChosen === false ? "text" : "ink");
        context.globalAlpha = isChosen === false ? 0.4 : 1;
        const isConstruct = caption.colour === "omp" || caption.colour === "acc";
        const text = isConstruct ? `${caption.title}  ${caption.place}` : caption.title;
        this.write(text, x + 4, top + ROW_HEIGHT / 2, width - 8);
      }
      index = after;
    }
    context.globalAlpha = 1;
  }

  /**
   * Each pixel has the most that was held in it, so no peak is too short to see.
   * @param {Memory} memory
   * @param {number} top
   * @param {number} height
   */
  paintMemory({ times, sizes, peak }, top, height) {
    const { context, view } = this;
    this.use("faint");
    this.write(`peak ${formatSize(peak)}`, 4, top + LANE_MARGIN + ROW_HEIGHT + 6, view.left - 10);
    this.use("memory");
    let next = countUpTo(times, view.start);
    for (let x = view.left; x < view.left + view.width; x++) {
      let most = next > 0 ? sizes[next - 1] : 0;
      for (const end = view.timeAt(x + 1); next < times.length && times[next] < end; next++) {
        most = Math.max(most, sizes[next]);
      }
      const tall = most > 0 ? Math.max(1, (most / peak) * (height - 2 * LANE_MARGIN)) : 0;
      context.fillRect(x, top + height - LANE_MARGIN - tall, 1, tall);
    }
  }
}
