// What the mouse and fingers do to the timeline.

import { showTip } from "./tip.js";

/** @import {Point, Timeline} from "./timeline.js" */

/** How many pixels a pointer may be from a slice, and may move in a click. */
const reachOf = (/** @type {PointerEvent} */ event) => (event.pointerType === "touch" ? 12 : 4);

/**
 * Up and down, the wheel is left to the browser, which scrolls the lanes and then the page.
 * @param {Timeline} timeline
 * @param {WheelEvent} event
 */
function turnWheel(timeline, event) {
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  // A pinch on a touchpad comes as the wheel with Ctrl.
  if (event.ctrlKey || event.metaKey) timeline.view.zoom(2 ** ((-event.deltaY * pixels) / 200), timeline.xOf(event));
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) timeline.view.pan(event.deltaX * pixels);
  else if (event.shiftKey) timeline.view.pan(event.deltaY * pixels);
  else return;
  event.preventDefault();
  timeline.update();
}

/** @param {Timeline} timeline */
export function listenToPointer(timeline) {
  const { canvas, view } = timeline;
  /** Where each pointer that is down was last. @type {Map<number, Point>} */
  const pressed = new Map();
  /** @type {"click" | "drag" | "sweep"} */
  let gesture = "click";

  /**
   * @param {PointerEvent} event
   * @param {Point} last
   */
  const drag = (event, last) => {
    const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      const apart = (/** @type {Point} */ point) => Math.max(10, Math.abs(point.clientX - other.clientX));
      view.zoom(apart(event) / apart(last), timeline.xOf(other));
    } else if (gesture === "sweep") {
      timeline.swept = [timeline.swept?.[0] ?? view.timeAt(timeline.xOf(last)), view.timeAt(timeline.xOf(event))];
    } else {
      view.pan(last.clientX - event.clientX);
      if (event.pointerType === "mouse") timeline.scroller.scrollTop += last.clientY - event.clientY;
    }
    pressed.set(event.pointerId, event);
    timeline.update();
  };

  canvas.addEventListener("wheel", (event) => turnWheel(timeline, event), { passive: false });
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    gesture = pressed.set(event.pointerId, event).size > 1 ? "drag" : "click";
  });
  canvas.addEventListener("pointermove", (event) => {
    const last = pressed.get(event.pointerId);
    const distance = last ? Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) : 0;
    if (gesture === "click" && distance > reachOf(event)) gesture = event.shiftKey ? "sweep" : "drag";
    if (last && gesture !== "click") drag(event, last);
    timeline.mouse = last || event.pointerType === "touch" ? null : event;
    showTip(timeline, timeline.mouse);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (!pressed.delete(event.pointerId)) return;
    if (timeline.swept) view.fit(Math.min(...timeline.swept), Math.max(...timeline.swept));
    else if (gesture === "click" && event.button === 0)
      timeline.select(timeline.at(event, reachOf(event)).slice ?? null);
    timeline.swept = null;
    timeline.update();
  });
  canvas.addEventListener("pointercancel", (event) => {
    pressed.delete(event.pointerId);
    timeline.swept = null;
  });
  canvas.addEventListener("pointerleave", () => showTip(timeline, (timeline.mouse = null)));
  canvas.addEventListener("dblclick", () => timeline.fitSelected());
}
