// How slices lead to one another: from where a construct was issued, through its submissions, to the device's work.

import { captionOf, endOf, startOf } from "./data.js";
import { countUpTo } from "./series.js";

/** @import {LaneKind, Run, Slice} from "./data.js" */
/** @typedef {{label: string, slice: Slice}} Link */

/**
 * The slice of the same call on another kind of lane.
 * @param {Slice} slice
 * @param {LaneKind} kind
 * @returns {Slice | undefined}
 */
function counterpart({ row: own, index }, kind) {
  if (own.lane.kind === kind) return { row: own, index };
  const serial = own.serials[index];
  for (const row of serial > 0 ? own.lane.process.rows : []) {
    if (row.lane.kind !== kind) continue;
    // Only a thread's calls are sure to be in the order of their serials.
    const found = kind === "thread" ? countUpTo(row.serials, serial) - 1 : row.serials.indexOf(serial);
    if (row.serials[found] === serial) return { row, index: found };
  }
  return undefined;
}

/**
 * The construct or routine that a thread's call is in, or the call itself.
 * @param {Slice} call
 */
function outermost(call) {
  const [row] = call.row.lane.rows;
  const slice = { row, index: countUpTo(row.serials, call.row.serials[call.index]) - 1 };
  return slice.index >= 0 && endOf(slice) >= startOf(call) ? slice : call;
}

/**
 * The submission of the first kernel in a construct.
 * @param {Run} run
 * @param {Slice} construct
 */
function launchIn(run, construct) {
  const [first, next = Infinity] = construct.row.serials.subarray(construct.index);
  for (const row of construct.row.lane.rows.slice(1)) {
    for (let index = countUpTo(row.serials, first); row.serials[index] < next; index++) {
      if (captionOf(run, { row, index }).detail === "geometry") return { row, index };
    }
  }
  return undefined;
}

/**
 * The slices that led to `slice` and that it led to, in that order, and with itself among them.
 * @param {Run} run
 * @param {Slice} slice
 * @returns {Link[]}
 */
export function chainOf(run, slice) {
  const call = counterpart(slice, "thread");
  if (!call) return [];
  const construct = outermost(call);
  const isOutermost = construct.row === call.row;
  const submission = isOutermost ? (launchIn(run, call) ?? call) : call;
  const work = slice.row.lane.kind === "device" ? slice : counterpart(submission, "device");
  const issue = counterpart(construct, "issues");
  const links = [
    { label: "Issued by", slice: issue },
    { label: issue ? "Run by" : "Called by", slice: construct },
    { label: "Submitted by", slice: work && submission.row !== construct.row ? submission : undefined },
    { label: "Inside it", slice: !work && submission.row !== construct.row ? submission : undefined },
    { label: work && captionOf(run, work).remark ? "Queued on" : "Ran on", slice: work },
  ];
  return links.flatMap(({ label, slice }) => (slice ? [{ label, slice }] : []));
}
