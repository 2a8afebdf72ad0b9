// Paints the timeline. The work for a row of slices depends on the screen's width, not on how many it has.

import { endOf, startOf } from "./data.js";
import { formatMoment, shorten } from "./format.js";
import { AXIS_HEIGHT, LANE_MARGIN, ROW_HEIGHT } from "./layout.js";
import { standIn } from "./pick.js";
import { countUpTo } from "./series.js";

/** @import {Caption, Memory, Row, Slice} from "./data.js" */
/** @import {Band} from "./layout.js" */
/** @import {Timeline} from "./timeline.js" */

const DIMMED = 0.16;
/** The least width of a slice that must be seen. */
const MARK_WIDTH = 3;

export class Painter {
  /** @type {Map<string, string>} */
  colours = new Map();
  /** The colour in use. */
  colour = "";

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Timeline} scene
   */
  constructor(context, scene) {
    this.context = context;
    this.scene = scene;
    this.view = scene.view;
  }

  /** @param {string} name */
  use(name, alpha = 1) {
    this.context.globalAlpha = alpha;
    if (name === this.colour) return;
    const colour = this.colours.get(name) ?? getComputedStyle(document.body).getPropertyValue(`--${name}`);
    this.colours.set(name, colour);
    [this.colour, this.context.fillStyle] = [name, colour];
  }

  /**
   * Writes as much of `text` as fits, in the middle of a row.
   * @param {string} text
   * @param {number} x
   * @param {number} top
   * @param {number} room
   */
  write(text, x, top, room) {
    const most = shorten(text, Math.ceil(room / 4));
    const fitting = Math.floor((most.length * room) / this.context.measureText(most).width);
    const shown =
      fitting >= most.length ? most : fitting > 24 ? shorten(text, fitting - 1) : `${text.slice(0, fitting - 1)}…`;
    if (fitting >= Math.min(most.length, 5)) this.context.fillText(shown, x, top + ROW_HEIGHT / 2 + 1, room);
  }

  /**
   * @param {number} scrolled
   * @param {number} height
   */
  paint(scrolled, height) {
    const { context, scene } = this;
    this.colours.clear();
    [this.colour, context.font, context.textBaseline] = ["", "12px system-ui, sans-serif", "middle"];
    context.save();
    context.translate(0, -scrolled);
    for (const band of scene.layout.bands) {
      if (band.top < scrolled + height && band.top + band.height > scrolled) this.paintBand(band);
    }
    if (scene.selected) this.paintSelection(scene.selected);
    context.restore();
    this.colour = "";
    this.paintAxis(height);
    if (scene.swept) this.paintStretch(scene.swept[0], scene.swept[1], 0, height);
  }

  /** @param {number} height */
  paintAxis(height) {
    const { context, view } = this;
    const least = Math.max(1, (view.span * Math.min(120, view.width / 3)) / view.width);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
    context.clearRect(0, 0, view.right + view.left, AXIS_HEIGHT);
    // Counted, since adding a small step to a huge time may change nothing.
    for (let tick = 0, free = 0; tick <= view.span / step; tick++) {
      const time = (Math.ceil(view.start / step) + tick) * step;
      const x = Math.round(view.xOf(time));
      const label = formatMoment(time, step, view.start + view.span);
      const end = x + 4 + context.measureText(label).width;
      this.use("faint");
      if (x >= free && end < view.right + view.left) {
        context.fillText(label, x + 4, 11);
        free = end;
      }
      this.use("faint", 0.16);
      context.globalCompositeOperation = "destination-over";
      context.fillRect(x, 2, 1, height);
      context.globalCompositeOperation = "source-over";
    }
  }

  /** @param {Band} band */
  paintBand(band) {
    const { context, view } = this;
    const { layout, matches } = this.scene;
    const { process, lane, top, height } = band;
    const rows = layout.rowsIn(band);
    this.use(rows.length > 0 || lane ? "line" : "stripe");
    context.fillRect(0, top, view.right + view.left, rows.length > 0 || lane ? 1 : height);
    for (const row of process.lanes[0]?.kind === "recording" ? process.lanes[0].rows : []) {
      this.use("paused", 0.25);
      this.eachVisible(row, null, 1, (_, x, width) => context.fillRect(x, top, width, height));
    }
    for (const row of rows.filter((row) => lane || row.lane.kind === "device")) {
      this.paintRow(row, layout.topOf(row));
      this.paintMarks(row, row.flagged, layout.topOf(row), matches ? DIMMED : 1);
    }
    for (const row of rows) {
      const lit = matches?.lit.get(row);
      if (lit) this.paintMarks(row, lit, layout.topOf(row), 1);
    }
    if (lane?.memory) this.paintMemory(lane.memory, top, height);
    for (const stretch of matches?.stretches ?? []) {
      if (stretch.process === process) this.paintStretch(stretch.start, stretch.end, top, height);
    }
    this.use("alarm");
    if (process.cut !== null) context.fillRect(Math.round(view.xOf(process.cut)) - 1, top, 2, height);
  }

  /**
   * Visits the slices on the screen, or those of them that are `listed`. Narrow ones are widened to `least` pixels, and
   * one visit then stands for all that end there, up to before `after`.
   * @param {Row} row
   * @param {Uint32Array | null} listed
   * @param {number} least
   * @param {(index: number, x: number, width: number, after: number) => void} visit
   */
  eachVisible({ starts, ends }, listed, least, visit) {
    const { view } = this;
    const from = (/** @type {number} */ index) => (listed ? listed[countUpTo(listed, index - 1)] : index);
    for (let index = from(countUpTo(ends, view.start - 1)); view.xOf(starts[index]) <= view.right + 0.5;) {
      let x = Math.max(view.left, view.xOf(starts[index]));
      let [width, after] = [Math.min(view.right, view.xOf(ends[index])) - x, index + 1];
      if (width < least) {
        after = Math.max(after, countUpTo(ends, view.timeAt(Math.floor(x) + 1)));
        [x, width] = [Math.floor(x) - (least >> 1), least];
      }
      visit(index, x, width, after);
      index = from(after);
    }
  }

  /**
   * @param {Row} row
   * @param {number} top
   */
  paintRow(row, top) {
    const { view, scene } = this;
    this.eachVisible(row, null, 1, (index, x, width, after) => {
      // Busier means more opaque.
      const strength = Math.min(1, 0.7 + ((row.busy[after] - row.busy[index]) * view.width) / view.span);
      const caption = scene.run.captions[row.captions[standIn(row, index, after)]];
      const isAlone = !(view.xOf(row.starts[after]) < x + 4);
      this.paintSlice(caption, x, top, isAlone ? Math.max(width, 2) : width, scene.matches ? DIMMED : strength);
    });
  }

  /**
   * Paints slices so that each can be seen, however short it is.
   * @param {Row} row
   * @param {Uint32Array} listed
   * @param {number} top
   * @param {number} alpha
   */
  paintMarks(row, listed, top, alpha) {
    const { context, view } = this;
    this.eachVisible(row, listed, MARK_WIDTH, (index, x, width, after) => {
      const caption = this.scene.run.captions[row.captions[index]];
      const isFlagged = row.flagged[countUpTo(row.flagged, index) - 1] === index;
      if (isFlagged && row.starts[index] === row.ends[index]) {
        const [middle, room] = [
          top + ROW_HEIGHT / 2,
          Math.min(view.xOf(row.starts[after] ?? Infinity), view.right) - x,
        ];
        this.use(caption.remark ? "alarm" : caption.colour, alpha);
        context.beginPath();
        context.moveTo(x - 4, middle);
        context.lineTo(x + 1.5, middle - 7);
        context.lineTo(x + 7, middle);
        context.lineTo(x + 1.5, middle + 7);
        context.fill();
        this.use("text", alpha);
        if (room > 50 && !this.scene.layout.folded.has(row.lane.process))
          this.write(caption.title, x + 10, top, room - 18);
      } else if (alpha === 1) {
        this.paintSlice(caption, x, top, width, alpha);
        this.use("alarm");
        // A broken line under work that has not ended.
        for (let dash = 0; isFlagged && dash < width; dash += 8) {
          context.fillRect(x + dash, top + ROW_HEIGHT - 3, Math.min(5, width - dash), 3);
        }
      }
    });
  }

  /**
   * @param {Caption} caption
   * @param {number} x
   * @param {number} top
   * @param {number} width
   * @param {number} alpha
   */
  paintSlice({ title, place, name, colour, role }, x, top, width, alpha) {
    this.use(colour, alpha);
    this.context.fillRect(x, top + 1, width > 4 ? width - 1 : width, ROW_HEIGHT - 2);
    if (width <= 36) return;
    this.use(alpha === DIMMED ? "faint" : "ink", alpha === DIMMED ? 0.7 : 1);
    // Where room is short, the colour must tell what is done to the name.
    const isNameEnough = role === "work" && name && width < 7 * Math.min(title.length, 30);
    const text = colour === "omp" || colour === "acc" ? `${title}  ${place}` : isNameEnough ? name : title;
    this.write(text, x + 4, top, width - 8);
  }

  /**
   * Each pixel has the most that was held in it, so no peak is too short to see.
   * @param {Memory} memory
   * @param {number} top
   * @param {number} height
   */
  paintMemory({ times, sizes, peak }, top, height) {
    const { context, view } = this;
    this.use("memory", this.scene.matches ? 0.35 : 1);
    let next = countUpTo(times, view.start);
    for (let x = view.left; x < view.right; x++) {
      let most = next > 0 ? sizes[next - 1] : 0;
      for (const end = view.timeAt(x + 1); next < times.length && times[next] < end; next++) {
        if (sizes[next] > most) most = sizes[next];
      }
      const tall = most > 0 ? Math.max(1, (most / peak) * (height - 2 * LANE_MARGIN)) : 0;
      context.fillRect(x, top + height - LANE_MARGIN - tall, 1, tall);
    }
  }

  /**
   * @param {number} start
   * @param {number} end
   * @param {number} top
   * @param {number} height
   */
  paintStretch(start, end, top, height) {
    const [left, right] = [start, end].map((time) => Math.round(this.clamp(time)));
    this.use("accent", 0.14);
    this.context.fillRect(left, top, right - left, height);
    this.use("accent");
    [left, right].forEach((x) => this.context.fillRect(x, top, 1, height));
  }

  /**
   * Where a time is, or a little beyond the edge of the screen.
   * @param {number} time
   */
  clamp(time) {
    return Math.max(-20, Math.min(this.view.xOf(time), this.view.right + 30));
  }

  /**
   * Frames a slice, and joins it to those that it is linked to.
   * @param {Slice} selected
   */
  paintSelection(selected) {
    const { context } = this;
    const { layout, chain } = this.scene;
    const frame = (/** @type {Slice} */ slice) => {
      const [left, right] = [startOf(slice), endOf(slice)].map((time) => Math.round(this.clamp(time)));
      context.strokeRect(left - 1, layout.topOf(slice.row), Math.max(right - left + 1, 4), ROW_HEIGHT);
    };
    this.use("link");
    [context.strokeStyle, context.lineWidth] = [context.fillStyle, 1.5];
    context.beginPath();
    chain.slice(1).forEach(({ slice: to }, before) => {
      // Between the edges that face each other, and so clear of the titles.
      const from = chain[before].slice;
      const [one, other] = [layout.topOf(from.row), layout.topOf(to.row)];
      context.moveTo(this.clamp(startOf(from)), one < other ? one + ROW_HEIGHT : one);
      context.lineTo(this.clamp(startOf(to)), other < one ? other + ROW_HEIGHT : other);
    });
    context.stroke();
    chain.forEach(({ slice }) => frame(slice));
    this.use("selection");
    [context.strokeStyle, context.lineWidth] = [context.fillStyle, 2];
    frame(selected);
  }
}
