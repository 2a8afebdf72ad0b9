// The timeline's canvas, and what the mouse and the keys do to it.

import { LANE_MARGIN, ROW_HEIGHT, countUpTo, layOut } from "./data.js";
import { AXIS_HEIGHT, Painter } from "./draw.js";
import { add, find, formatMoment, formatSize, formatTime } from "./format.js";
import { View } from "./view.js";

/** @import {Page, Caption} from "./data.js" */

const LEGEND = {
  omp: "OpenMP",
  acc: "OpenACC",
  kernel: "kernel",
  upload: "upload",
  download: "download",
  transfer: "fill, peer copy",
  wait: "wait",
  other: "other",
};

export class Timeline {
  canvas = find("canvas", HTMLCanvasElement);
  scroller = find("scroller", HTMLElement);
  tip = find("tip", HTMLElement);
  isPaintDue = false;

  /** @param {Page} page */
  constructor({ processes, captions }) {
    this.captions = captions;
    this.lanes = layOut(processes);
    this.view = new View(this.lanes);
    const context = this.canvas.getContext("2d");
    if (!context) throw new Error("this browser has no canvas");
    this.painter = new Painter(context, this.view, captions);
    const height = this.lanes.reduce((sum, lane) => sum + lane.height, AXIS_HEIGHT);
    find("spacer", HTMLElement).style.height = `${height}px`;
    for (const [colour, label] of Object.entries(LEGEND)) {
      if (!captions.some((caption) => caption.colour === colour)) continue;
      add(find("legend", HTMLElement), "li", label).style.setProperty("--swatch", `var(--${colour})`);
    }
    this.listenToPointer();
    this.listenToKeys();
    this.scroller.addEventListener("scroll", () => this.update());
    new ResizeObserver(() => this.update()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.update());
    this.paint();
  }

  /** @param {((caption: Caption) => boolean) | null} isChosen */
  highlight(isChosen) {
    this.painter.chosen = isChosen && this.captions.map(isChosen);
    this.update();
  }

  /** Paints once in a frame, however much changes in it. */
  update() {
    if (!this.isPaintDue) requestAnimationFrame(() => this.paint());
    this.isPaintDue = true;
  }

  paint() {
    const { canvas, view } = this;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.scroller;
    this.isPaintDue = false;
    canvas.style.height = `${height}px`;
    [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
    this.painter.context.scale(devicePixelRatio, devicePixelRatio);
    view.left = Math.min(190, Math.round(width / 3));
    view.width = Math.max(1, width - view.left);
    this.painter.paint(this.lanes, scrollTop, height);
    find("range", HTMLOutputElement).value = `Showing ${formatTime(view.span)} of ${formatTime(view.last - view.first)}`;
  }

  /**
   * What is under the pointer, or failing that within a few pixels of it.
   * @param {MouseEvent} event
   * @returns {{lines: string[], start?: number, span?: number} | undefined}
   */
  find({ offsetX: x, offsetY }) {
    const { view } = this;
    const [y, time] = [offsetY - AXIS_HEIGHT + this.scroller.scrollTop, view.timeAt(x)];
    const lane = this.lanes.find(({ top, height }) => top <= y && y < top + height);
    if (!lane || x < view.left || offsetY < AXIS_HEIGHT) return undefined;
    const moment = (/** @type {number} */ time) => formatMoment(time, view.span / view.width, time);
    if (lane.memory) {
      const size = lane.memory.sizes[countUpTo(lane.memory.times, time) - 1] ?? 0;
      return { lines: [`${formatSize(size)} allocated`, `at ${moment(time)}`] };
    }
    const row = lane.rows[Math.floor((y - lane.top - LANE_MARGIN) / ROW_HEIGHT)];
    if (!row) return undefined;
    const distance = (/** @type {number} */ index) => Math.max(row.starts[index] - time, time - row.ends[index], 0);
    const next = countUpTo(row.starts, time);
    const near = [next - 1, next].filter((index) => distance(index) <= (3 * view.span) / view.width);
    if (near.length === 0) return undefined;
    const [index] = near.sort((one, other) => distance(one) - distance(other));
    const [start, span, bytes] = [row.starts[index], row.ends[index] - row.starts[index], row.bytes[index]];
    const { title, place, language } = this.captions[row.captions[index]];
    const where = place ? `${place} (${language})` : language;
    const size = bytes > 0 ? `${formatSize(bytes)} in ` : "";
    return { lines: [title, where, `${size}${formatTime(span)}, from ${moment(start)}`], start, span };
  }

  /** @param {MouseEvent} event */
  showTip(event) {
    const { tip } = this;
    const found = this.find(event);
    tip.hidden = !found;
    tip.textContent = found?.lines.join("\n") ?? "";
    tip.style.left = "0";
    const [x, y] = [event.clientX, event.clientY];
    tip.style.left = `${x + tip.offsetWidth + 30 < innerWidth ? x + 14 : Math.max(0, x - 14 - tip.offsetWidth)}px`;
    tip.style.top = `${y + tip.offsetHeight + 20 < innerHeight ? y + 14 : y - 14 - tip.offsetHeight}px`;
  }

  listenToPointer() {
    const { canvas, view } = this;
    let lastX = 0;
    /** @param {WheelEvent} event */
    const wheel = (event) => {
      // Over the labels, the wheel scrolls as usual.
      if (event.offsetX < view.left) return;
      event.preventDefault();
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX * pixels);
      else view.zoom(2 ** ((-event.deltaY * pixels) / 200), event.offsetX);
      this.showTip(event);
      this.update();
    };
    canvas.addEventListener("wheel", wheel, { passive: false });
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      lastX = event.clientX;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) {
        view.pan(lastX - event.clientX);
        lastX = event.clientX;
        this.update();
      }
      this.showTip(event);
    });
    canvas.addEventListener("pointerleave", () => (this.tip.hidden = true));
    canvas.addEventListener("dblclick", (event) => {
      const { start, span } = this.find(event) ?? {};
      if (start !== undefined && span !== undefined) view.show(start - span / 20, span * 1.1);
      this.update();
    });
  }

  listenToKeys() {
    const { view } = this;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      "+": () => view.zoom(2),
      "=": () => view.zoom(2),
      "-": () => view.zoom(1 / 2),
      0: () => view.show(view.first, Infinity),
      ArrowLeft: () => view.pan(-view.width / 5),
      ArrowRight: () => view.pan(view.width / 5),
    };
    const act = (/** @type {string} */ key) => {
      actions[key]?.();
      this.update();
    };
    this.canvas.addEventListener("keydown", (event) => {
      if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      act(event.key);
    });
    for (const [id, key] of Object.entries({ "zoom-in": "+", "zoom-out": "-", "zoom-all": "0" })) {
      find(id, HTMLButtonElement).addEventListener("click", () => act(key));
    }
  }
}
