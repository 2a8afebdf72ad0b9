// Puts the page together.

import { unpackRun } from "./data.js";
import { showDetails } from "./details.js";
import { find } from "./dom.js";
import { Finder } from "./finder.js";
import { listenToKeys } from "./keys.js";
import { listenToPointer } from "./pointer.js";
import { showSummary } from "./summary.js";
import { Sheet } from "./tables.js";
import { Timeline } from "./timeline.js";

/** @import {Page} from "./data.js" */

function start() {
  /** @type {Page} */
  const page = JSON.parse(find("data", HTMLScriptElement).text);
  const run = unpackRun(page);
  showSummary(page, run);
  const timeline = new Timeline(run);
  const sheets = page.tables.map((table) => new Sheet(find("tables", HTMLElement), table));
  showDetails(timeline);
  listenToPointer(timeline);
  listenToKeys(timeline, new Finder(timeline, sheets));
  find("loading", HTMLElement).remove();
}

try {
  start();
} catch (error) {
  const advice = "For a very large run, report on a part of it, with --range or --from and --to.";
  find("loading", HTMLElement).textContent = `This page cannot be shown: ${error}. ${advice}`;
  throw error;
}
