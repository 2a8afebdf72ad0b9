// What is above the timeline: the headline, the warnings, why there is nothing to see, and the legend.

import { SENTENCE_LENGTH, add, addShortened, addWithCode, find } from "./dom.js";
import { formatTime, shorten } from "./format.js";

/** @import {Division, Page, Run} from "./data.js" */

const LEGEND = {
  range: "range",
  omp: "OpenMP",
  acc: "OpenACC",
  core: "C interface",
  submission: "submission",
  kernel: "kernel",
  upload: "upload",
  download: "download",
  transfer: "fill, peer copy",
  wait: "wait",
  other: "other",
  paused: "not shown",
  alarm: "cut, not done",
};

/**
 * @param {HTMLElement} element
 * @param {string} colour
 */
function tint(element, colour) {
  element.style.setProperty("--swatch", `var(--${colour})`);
  return element;
}

/** @param {Division} division */
function showDivision({ device_ns, kernel_ns, other_ns, waiting_ns, host_ns }) {
  const parts = [
    { colour: "kernel", label: "kernels", time: kernel_ns },
    { colour: "upload", label: "copies", time: device_ns - kernel_ns - other_ns },
    ...(other_ns > 0 ? [{ colour: "transfer", label: "work not shown", time: other_ns }] : []),
    { colour: "wait", label: "waiting", time: waiting_ns },
    { colour: "other", label: "host", time: host_ns },
  ];
  for (const { colour, label, time } of parts) {
    tint(add(find("division", HTMLElement), "span"), colour).style.width =
      `${(100 * time) / (device_ns + waiting_ns + host_ns)}%`;
    tint(add(find("parts", HTMLElement), "li", `${label} ${formatTime(time)}`), colour);
  }
}

/**
 * Why a run has no kernel and no copy; empty if it has one.
 * @param {Run} run
 */
function whyEmpty({ captions }) {
  const has = (/** @type {string} */ role) => captions.some((caption) => caption.role === role);
  if (has("work") || has("submission")) return "";
  if (has("unselected")) return "No kernel or copy is in the range or the time that this report was asked for.";
  if (has("paused"))
    return "No kernel or copy was recorded. The recording was paused; see `--delay` and `omp_control_tool`.";
  const what = captions.length > 0 ? "This trace has no kernel and no copy." : "This trace has no events.";
  return `${what} The program may have ended before its first construct, or have been built without device code, or a
    setting such as \`OMP_TARGET_OFFLOAD=disabled\` may have kept its work on the host. \`offload record\` says which
    when the program ends.`;
}

/**
 * @param {Page} page
 * @param {Run} run
 */
export function showSummary({ command, extent, headline, division, warnings }, run) {
  document.title = `${shorten(command, 100)} – offload report`;
  addShortened(find("command", HTMLElement), command, 100);
  find("extent", HTMLElement).textContent = extent;
  warnings.forEach((warning) => addShortened(add(find("warnings", HTMLElement), "li"), warning, SENTENCE_LENGTH));
  headline.forEach((sentence) => addShortened(add(find("headline", HTMLElement), "li"), sentence, SENTENCE_LENGTH));

  showDivision(division);

  const why = whyEmpty(run);
  addWithCode(find("empty", HTMLElement), why);
  find("empty", HTMLElement).hidden = !why;
  find("summary", HTMLElement).hidden = headline.length === 0;
  find("timeline", HTMLElement).hidden = run.rows.length === 0;

  const colours = new Set(run.captions.flatMap(({ colour, remark }) => (remark ? [colour, "alarm"] : [colour])));
  for (const [colour, label] of Object.entries(LEGEND)) {
    if (colours.has(colour)) tint(add(find("legend", HTMLElement), "li", label), colour);
  }
}
