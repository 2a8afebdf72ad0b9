// The tooltip: a few words on what is under the mouse.

import { captionOf } from "./data.js";
import { find } from "./dom.js";
import { factsOf } from "./facts.js";
import { formatMoment, formatSize, shorten } from "./format.js";
import { countUpTo } from "./series.js";

/** @import {Point, Timeline} from "./timeline.js" */

/**
 * @param {Timeline} timeline
 * @param {Point} point
 */
function tipLines(timeline, point) {
  const { run, view } = timeline;
  const { slice, lane, time } = timeline.at(point, 4);
  if (lane?.memory) {
    const size = lane.memory.sizes[countUpTo(lane.memory.times, time) - 1] ?? 0;
    return [`${formatSize(size)} allocated`, `at ${formatMoment(Math.max(0, time), view.span / view.width, time)}`];
  }
  if (!slice) return [];
  const { title, place, language } = captionOf(run, slice);
  const facts = Object.fromEntries(factsOf(run, slice).map(({ name, value }) => [name, value]));
  const figures = [facts.Size?.split(" (")[0], facts.Duration, facts.Start && `at ${facts.Start}`];
  const where = place ? `${shorten(place, 120)} (${language})` : language;
  return [shorten(title, 120), where, figures.filter((figure) => figure).join(", ")].filter((line) => line);
}

/**
 * @param {Timeline} timeline
 * @param {Point | null} point where the mouse is, if it is over the timeline
 */
export function showTip(timeline, point) {
  const tip = find("tip", HTMLElement);
  tip.textContent = point && tipLines(timeline, point).join("\n");
  tip.hidden = !tip.textContent;
  if (!point) return;
  const { clientX: x, clientY: y } = point;
  tip.style.left = "0";
  tip.style.left = `${x + tip.offsetWidth + 30 < innerWidth ? x + 14 : Math.max(0, x - 14 - tip.offsetWidth)}px`;
  tip.style.top = `${y + tip.offsetHeight + 20 < innerHeight ? y + 14 : y - 14 - tip.offsetHeight}px`;
}
