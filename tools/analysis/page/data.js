// The run, as `src/html` writes it, and unpacked into arrays that a million events fit in.

/**
 * @typedef {{count: number, numbers: string}} Series
 * @typedef {{title: string, place: string, language: string, colour: string}} Caption
 * @typedef {[text: string, value: number | null]} Cell
 * @typedef {{title: string, headings: string[], rows: Cell[][]}} Table
 * @typedef {{label: string, kind: "thread" | "device" | "memory", rows: Series[]}} PackedLane
 * @typedef {{label: string, lanes: PackedLane[]}} PackedProcess
 * @typedef {{command: string, extent: string, warnings: string[], tables: Table[], captions: Caption[],
 *            processes: PackedProcess[]}} Page
 */

/**
 * Slices that are in order and do not overlap. `busy[i]` is the time in those before slice `i`.
 * @typedef {{starts: Float64Array, ends: Float64Array, captions: Float64Array, bytes: Float64Array,
 *            busy: Float64Array}} Row
 * @typedef {{times: Float64Array, sizes: Float64Array, peak: number}} Memory
 * @typedef {{label: string, top: number, height: number, rows: Row[], memory?: Memory, isHeading?: boolean}} Lane
 */

export const ROW_HEIGHT = 20;
export const LANE_MARGIN = 4;
const MEMORY_HEIGHT = 44;

/**
 * Gives one array for each number of an entry. The first holds the times.
 * @param {Series} series
 * @param {number} width
 */
function unpack({ count, numbers }, width) {
  const bytes = atob(numbers);
  const columns = Array.from({ length: width }, () => new Float64Array(count));
  let position = 0;
  for (let index = 0; index < count; index++) {
    for (const column of columns) {
      // Times outgrow the 32 bits that shifts work on.
      for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
        byte = bytes.charCodeAt(position++);
        column[index] += (byte & 127) * scale;
      }
    }
    if (index > 0) columns[0][index] += columns[0][index - 1];
  }
  return columns;
}

/**
 * @param {Series} series
 * @returns {Row}
 */
function unpackRow(series) {
  const [starts, ends, captions, bytes] = unpack(series, 4);
  const busy = new Float64Array(series.count + 1);
  for (let index = 0; index < series.count; index++) {
    busy[index + 1] = busy[index] + ends[index];
    ends[index] += starts[index];
  }
  return { starts, ends, captions, bytes, busy };
}

/**
 * @param {PackedLane} packed
 * @returns {Lane}
 */
function unpackLane({ label, kind, rows }) {
  if (kind !== "memory") {
    return { label, top: 0, height: rows.length * ROW_HEIGHT + 2 * LANE_MARGIN, rows: rows.map(unpackRow) };
  }
  const [times, sizes] = unpack(rows[0], 2);
  const peak = sizes.reduce((most, size) => Math.max(most, size), 0);
  return { label, top: 0, height: MEMORY_HEIGHT, rows: [], memory: { times, sizes, peak } };
}

/**
 * All lanes from top to bottom, with a heading for each of several processes.
 * @param {PackedProcess[]} processes
 */
export function layOut(processes) {
  /** @type {Lane[]} */
  const lanes = processes.flatMap(({ label, lanes }) => [
    ...(processes.length > 1 ? [{ label, top: 0, height: ROW_HEIGHT + LANE_MARGIN, rows: [], isHeading: true }] : []),
    ...lanes.map(unpackLane),
  ]);
  lanes.reduce((top, lane) => (lane.top = top) + lane.height, 0);
  return lanes;
}

/**
 * How many of the sorted `values` are at most `limit`.
 * @param {Float64Array} values
 * @param {number} limit
 */
export function countUpTo(values, limit) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
