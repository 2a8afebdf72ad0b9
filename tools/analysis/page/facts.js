// What is known of a slice, in words.

import { captionOf, endOf, startOf } from "./data.js";
import { formatCount, formatMoment, formatSize, formatTime } from "./format.js";

/** @import {Lane, Run, Slice} from "./data.js" */
/** @import {Link} from "./links.js" */

/** @type {Record<string, string | undefined>} */
const MEANINGS = {
  submission: "The thread hands the work to the device. This is not the time of the work.",
  issue: "The thread issues a nowait construct here, and goes on. The construct runs later, often on a helper thread.",
  paused: "The recording was paused, so calls that began in this time are not shown.",
  unselected: "This time is outside what the report was asked for.",
  cut: "The last moment at which the process is known to have lived. It did not reach its end.",
  unfinished: "It had not ended when the trace did, so its time counts up to then.",
  "never started": "It was queued behind work that did not end.",
  "not known to have run": "The trace has no time for it.",
};

/**
 * @param {Run} run
 * @param {Lane} lane
 */
export function laneName(run, { process, label, kind }) {
  const own = kind === "issues" ? label.split(",")[0] : label;
  return run.processes.length > 1 ? `${process.label}, ${own}` : own;
}

/**
 * Each fact's name and value.
 * @param {Run} run
 * @param {Slice} slice
 * @param {Link[]} chain
 */
export function factsOf(run, slice, chain = []) {
  const caption = captionOf(run, slice);
  const { role, remark, place } = caption;
  const [start, duration, detail] = [startOf(slice), endOf(slice) - startOf(slice), slice.row.details[slice.index]];
  const [grid, block] = caption.detail === "geometry" ? run.geometries[detail] : [];
  const isTimeless = remark !== null && remark !== "unfinished";
  const isDone = role === "work" && remark === null;
  const submission = isDone && chain.findLast((link) => captionOf(run, link.slice).role === "submission")?.slice;
  const exactly = detail >= 1024 ? ` (${formatCount(detail)} bytes)` : "";
  /** @type {[string, string | false | undefined][]} */
  const facts = [
    [place.includes(" < ") ? "Call path" : "Where", place],
    ["Function", caption.function],
    ["File", !place.startsWith(caption.file) && caption.file],
    ["Language", caption.language],
    ["Lane", laneName(run, slice.row.lane)],
    ["Start", !(isTimeless && role === "work") && formatMoment(start, 1, start)],
    [
      "Duration",
      !isTimeless &&
        !["marker", "issue", "cut"].includes(role) &&
        `${remark ? "at least " : ""}${formatTime(duration)}`,
    ],
    ["Queued for", submission && formatTime(Math.max(0, start - startOf(submission)))],
    ["Size", caption.detail === "bytes" && detail > 0 && formatSize(detail) + exactly],
    ["Bandwidth", isDone && caption.detail === "bytes" && duration > 0 && `${formatSize((detail * 1e9) / duration)}/s`],
    ["Grid", grid],
    ["Block", block],
    ["Note", MEANINGS[remark ?? role]],
  ];
  return facts.flatMap(([name, value]) => (value ? [{ name, value }] : []));
}
