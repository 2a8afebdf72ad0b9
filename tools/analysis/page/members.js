// Finds the slices that the report counted in a table's row.

import { unpack } from "./series.js";

/** @import {Caption, Member, Process, Run} from "./data.js" */
/** @import {Stretch, Wanted} from "./matches.js" */
/** @import {Series} from "./series.js" */

/** @type {Map<Series, Float64Array[]>} */
const unpackedSerials = new Map();

/**
 * @param {Run} run
 * @param {Member[]} members
 * @param {string | undefined} state if the row is only about the work in its slots that has this remark
 * @returns {Wanted}
 */
export function wantedBy(run, members, state) {
  const keys = new Set();
  /** @type {Map<Process, Uint8Array>} */
  const serials = new Map();
  /** @type {Stretch[]} */
  const stretches = [];
  for (const member of members) {
    const process = run.processes[member.process];
    if (member.kind === "slot") keys.add(`${member.process} slot ${member.slot}`);
    else if (member.kind === "range") keys.add(`${member.process} range ${member.name}`);
    else if (member.kind === "process") keys.add(`${member.process}`);
    else if (member.kind === "time") stretches.push({ process, start: member.start, end: member.end });
    else {
      const listed = unpackedSerials.get(member.serials) ?? unpack(member.serials, 3, 1);
      const isListed = serials.get(process) ?? new Uint8Array(process.lastSerial + 1);
      const [firsts, steps, counts] = listed;
      firsts.forEach((first, at) => {
        for (let index = 0; index < counts[at]; index++) isListed[first + index * steps[at]] = 1;
      });
      unpackedSerials.set(member.serials, listed);
      serials.set(process, isListed);
    }
  }
  const captions = run.captions.map(({ process, slot, range, remark }) => {
    const own = [`${process}`, `${process} slot ${slot}`, `${process} range ${range}`];
    return own.some((key) => keys.has(key)) && (state === undefined || state === remark);
  });
  return { captions, serials, stretches };
}

/**
 * Tests whether a member is the slot of one of `captions`.
 * @param {Caption[]} captions
 */
export function hasSlotOf(captions) {
  const slots = new Set(captions.map(({ process, slot }) => `${process} ${slot}`));
  return (/** @type {Member} */ member) => member.kind === "slot" && slots.has(`${member.process} ${member.slot}`);
}
