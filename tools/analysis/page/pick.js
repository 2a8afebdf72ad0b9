// Which slice a place or a key stands for.

import { endOf, startOf } from "./data.js";
import { LANE_MARGIN, ROW_HEIGHT } from "./layout.js";
import { countUpTo } from "./series.js";

/** @import {Row, Slice} from "./data.js" */
/** @import {Band, Layout} from "./layout.js" */
/** @import {Matches} from "./matches.js" */
/** @import {View} from "./view.js" */

/**
 * The slice that stands for all from `first` to before `after`: the one at the middle of their time.
 * @param {Row} row
 * @param {number} first
 * @param {number} after
 */
export function standIn({ busy }, first, after) {
  return Math.min(after - 1, Math.max(first, countUpTo(busy, (busy[first] + busy[after]) / 2) - 1));
}

/**
 * @param {Slice} slice
 * @param {number} time
 */
const distance = (slice, time) => Math.max(startOf(slice) - time, time - endOf(slice), 0);

/**
 * The slice that is nearest to `time`, of all in `rows` or of those that `listed` gives for each.
 * @param {Row[]} rows
 * @param {number} time
 * @param {(row: Row) => Uint32Array | undefined} [listed]
 * @returns {Slice | undefined}
 */
export function nearest(rows, time, listed) {
  const candidates = rows.flatMap((row) => {
    const [next, list] = [countUpTo(row.starts, time), listed?.(row)];
    const at = list ? countUpTo(list, next - 1) : 0;
    const indices = listed ? [list?.[at - 1] ?? -1, list?.[at] ?? -1] : [next - 1, next];
    return indices.filter((index) => index >= 0 && index < row.starts.length).map((index) => ({ row, index }));
  });
  return candidates.sort((one, other) => distance(one, time) - distance(other, time))[0];
}

/**
 * What is painted at a place in a band, or within `reach` pixels of it. Matches and flags are painted on top.
 * @param {{view: View, layout: Layout, matches: Matches | null}} scene
 * @param {Band} band
 * @param {{x: number, y: number, reach: number}} place
 * @returns {Slice | undefined}
 */
export function pick({ view, layout, matches }, band, { x, y, reach }) {
  const all = layout.rowsIn(band);
  const depth = Math.max(0, Math.min(all.length - 1, Math.floor((y - band.top - LANE_MARGIN) / ROW_HEIGHT)));
  const rows = band.lane ? all.slice(depth, depth + 1) : all;
  const plain = rows.filter((row) => band.lane || row.lane.kind === "device");
  const time = view.timeAt(x);
  const isNear = (/** @type {Slice | undefined} */ slice) =>
    slice && distance(slice, time) <= (reach * view.span) / view.width;
  const onTop = [nearest(rows, time, (row) => matches?.lit.get(row)), nearest(plain, time, (row) => row.flagged)];
  if (onTop.some(isNear)) return onTop.find(isNear);
  const slice = nearest(plain, time);
  if (!slice || !isNear(slice)) return undefined;
  if (view.xOf(endOf(slice)) - view.xOf(startOf(slice)) >= 1) return slice;
  const pixel = Math.floor(view.xOf(startOf(slice)));
  const [first, after] = [pixel, pixel + 1].map((edge) => countUpTo(slice.row.ends, view.timeAt(edge)));
  return after > first ? { row: slice.row, index: standIn(slice.row, first, after) } : slice;
}
