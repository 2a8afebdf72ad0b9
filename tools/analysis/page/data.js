// The run as `src/html` writes it, and unpacked into arrays that millions of events fit in.

import { unpack } from "./series.js";

/** @import {Series} from "./series.js" */

/**
 * @typedef {"call" | "submission" | "work" | "issue" | "range" | "marker" | "paused" | "unselected" | "cut"} Role
 * @typedef {"title" | "kind" | "name" | "place" | "function" | "file"} Wording
 * @typedef {{process: number, role: Role, colour: string, language: string, remark: string | null,
 *            slot: number | null, range: number | null, detail: "bytes" | "geometry" | null}} Traits
 * @typedef {Traits & Record<Wording, number>} PackedCaption
 * @typedef {"recording" | "ranges" | "thread" | "issues" | "device" | "memory"} LaneKind
 * @typedef {{label: string, note: string, kind: LaneKind, rows: Series[]}} PackedLane
 * @typedef {{label: string, host: string, cut: number | null, omitted: boolean, lanes: PackedLane[]}} PackedProcess
 * @typedef {[text: string, value: number | null]} Cell
 * @typedef {{process: number} & ({kind: "slot", slot: number} | {kind: "range", name: number} | {kind: "process"} |
 *           {kind: "time", start: number, end: number} | {kind: "calls", serials: Series})} Member
 * @typedef {{title: string, headings: string[], rows: Cell[][], members: Member[][]}} Table
 * @typedef {Record<"device_ns" | "kernel_ns" | "other_ns" | "waiting_ns" | "host_ns", number>} Division
 * @typedef {{command: string, extent: string, headline: string[], division: Division, warnings: string[],
 *            tables: Table[], texts: string[], captions: PackedCaption[], geometries: [string, string][],
 *            processes: PackedProcess[]}} Page
 */

/**
 * What slices have in common. `kind` is the title without the name.
 * @typedef {Traits & Record<Wording, string>} Caption
 */

/**
 * Slices that are in order and do not overlap. The slices of one call have the same serial, and others have 0.
 * `busy[i]` is the time in those before slice `i`. `flagged` lists those that no zoom may hide.
 * @typedef {{lane: Lane, depth: number, starts: Float64Array, ends: Float64Array, serials: Float64Array,
 *            captions: Uint32Array, details: Float64Array, busy: Float64Array, flagged: Uint32Array}} Row
 * @typedef {{row: Row, index: number}} Slice
 * @typedef {{times: Float64Array, sizes: Float64Array, peak: number}} Memory
 * @typedef {{process: Process, label: string, note: string, kind: LaneKind, rows: Row[], memory?: Memory}} Lane
 * @typedef {{label: string, host: string, cut: number | null, omitted: boolean, lanes: Lane[], rows: Row[],
 *            lastSerial: number}} Process
 * @typedef {{captions: Caption[], geometries: [string, string][], processes: Process[], rows: Row[]}} Run
 */

/**
 * @param {Series} series
 * @param {Lane} lane
 * @param {number} depth
 * @param {boolean[]} isFlagged by caption
 * @returns {Row}
 */
function unpackRow(series, lane, depth, isFlagged) {
  let columns = unpack(series, 5, 2);
  if (lane.kind === "issues") {
    // These are written when their tasks start, which can be in any order.
    const [times] = columns;
    const order = Array.from(times.keys()).sort((one, other) => times[one] - times[other]);
    columns = columns.map((column) => Float64Array.from(order, (index) => column[index]));
  }
  const [starts, serials, ends, captions, details] = columns;
  const busy = new Float64Array(series.count + 1);
  const flagged = [];
  let lastSerial = lane.process.lastSerial;
  for (let index = 0; index < series.count; index++) {
    busy[index + 1] = busy[index] + ends[index];
    ends[index] += starts[index];
    lastSerial = Math.max(lastSerial, serials[index]);
    if (isFlagged[captions[index]]) flagged.push(index);
  }
  lane.process.lastSerial = lastSerial;
  const lists = { captions: new Uint32Array(captions), flagged: new Uint32Array(flagged) };
  return { lane, depth, starts, ends, serials, details, busy, ...lists };
}

/**
 * @param {PackedProcess} packed
 * @param {boolean[]} isFlagged
 */
function unpackProcess(packed, isFlagged) {
  /** @type {Process} */
  const process = { ...packed, lanes: [], rows: [], lastSerial: 0 };
  for (const { rows, ...rest } of packed.lanes) {
    /** @type {Lane} */
    const lane = { ...rest, process, rows: [] };
    if (lane.kind === "memory") {
      const [times, sizes] = unpack(rows[0], 2, 2);
      lane.memory = { times, sizes, peak: sizes.reduce((most, size) => Math.max(most, size), 0) };
    } else {
      lane.rows = rows.map((series, depth) => unpackRow(series, lane, depth, isFlagged));
    }
    process.lanes.push(lane);
  }
  process.rows = process.lanes.flatMap((lane) => lane.rows).filter((row) => row.starts.length > 0);
  return process;
}

/**
 * @param {Page} page
 * @returns {Run}
 */
export function unpackRun({ texts, geometries, ...page }) {
  const captions = page.captions.map((packed) => ({
    ...packed,
    title: texts[packed.title],
    kind: texts[packed.kind],
    name: texts[packed.name],
    place: texts[packed.place],
    function: texts[packed.function],
    file: texts[packed.file],
  }));
  const isFlagged = captions.map(({ role, remark }) => remark !== null || ["marker", "issue", "cut"].includes(role));
  const processes = page.processes.map((process) => unpackProcess(process, isFlagged));
  return { captions, geometries, processes, rows: processes.flatMap((process) => process.rows) };
}

/**
 * @param {Run} run
 * @param {Slice} slice
 */
export const captionOf = (run, { row, index }) => run.captions[row.captions[index]];

/** @param {Slice} slice */
export const startOf = ({ row, index }) => row.starts[index];

/** @param {Slice} slice */
export const endOf = ({ row, index }) => row.ends[index];
