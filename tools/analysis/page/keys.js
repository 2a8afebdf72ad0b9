// What the keys do, and the list of them on the page.

import { endOf, startOf } from "./data.js";
import { add, find, onClick } from "./dom.js";
import { nearest } from "./pick.js";

/** @import {Finder} from "./finder.js" */
/** @import {Timeline} from "./timeline.js" */

/** @type {Record<string, string | undefined>} */
const KEY_NAMES = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

/**
 * Without a selection, any step selects the slice that is nearest to the left edge.
 * @param {Timeline} timeline
 * @param {number} along the row
 * @param {number} down
 */
function moveSelection(timeline, along, down) {
  const { run, selected, view } = timeline;
  if (!selected) return timeline.go(nearest(run.rows, view.start), "include");
  const index = selected.index + along;
  if (along !== 0) return timeline.go(index in selected.row.starts ? { ...selected, index } : null, "include");
  const middle = (Math.max(startOf(selected), view.start) + Math.min(endOf(selected), view.start + view.span)) / 2;
  const row = run.rows[run.rows.indexOf(selected.row) + down];
  timeline.go(row && nearest([row], middle), "include");
}

/**
 * @param {Timeline} timeline
 * @param {number} direction
 */
function followLink(timeline, direction) {
  const own = timeline.chain.findIndex(({ slice }) => slice.row === timeline.selected?.row);
  timeline.go(timeline.chain[own + direction]?.slice);
}

/**
 * @param {Timeline} timeline
 * @param {Finder} finder
 */
export function listenToKeys(timeline, finder) {
  const { view } = timeline;
  /**
   * Each has one key, or one for back (-1) and one for forth (1).
   * @type {[string[], string, (way: 1 | -1) => void][]}
   */
  const commands = [
    [["ArrowLeft", "ArrowRight"], "Previous or next event in the row", (way) => moveSelection(timeline, way, 0)],
    [["ArrowUp", "ArrowDown"], "Nearest event above or below", (way) => moveSelection(timeline, 0, way)],
    [["[", "]"], "What led to the event, or what it led to", (way) => followLink(timeline, way)],
    [["p", "n"], "Previous or next match", (way) => finder.step(way)],
    [["-", "+"], "Zoom out or in", (way) => zoom(way)],
    [["s", "w"], "Zoom out or in", (way) => zoom(way)],
    [["a", "d"], "Move left or right", (way) => view.pan((way * view.width) / 5)],
    [["f"], "Fit the selected event", () => timeline.fitSelected()],
    [["0"], "Show the whole run", () => view.show(view.first, Infinity)],
    [["/"], "Search", () => finder.focus()],
    [
      ["Escape"],
      "Clear the selection, then the matches",
      () => (timeline.selected ? timeline.select(null) : finder.clear()),
    ],
  ];
  /** Keeps in its place what is under the mouse, or else what is selected. */
  const zoom = (/** @type {number} */ way) => {
    const { mouse, selected } = timeline;
    const x = mouse ? timeline.xOf(mouse) : selected ? view.xOf((startOf(selected) + endOf(selected)) / 2) : -1;
    view.zoom(2 ** way, x >= view.left && x <= view.right ? x : undefined);
  };
  const press = (/** @type {string} */ key) => {
    const command = commands.find(([keys]) => keys.includes(key));
    command?.[2](command[0][0] === key ? -1 : 1);
    if (command) timeline.update();
    return Boolean(command);
  };

  for (const [keys, meaning] of commands) {
    const pair = add(find("keys", HTMLElement), "div");
    const term = add(pair, "dt");
    keys.forEach((key) => add(term, "kbd", KEY_NAMES[key] ?? key));
    add(pair, "dd", meaning);
  }
  document.addEventListener("keydown", (event) => {
    // Some keyboards need AltGr, which may come as Ctrl and Alt, for brackets.
    if (event.metaKey || event.ctrlKey !== event.altKey || event.target === finder.input) return;
    // Elsewhere the arrows scroll the page.
    const isInside = event.target instanceof Node && find("timeline", HTMLElement).contains(event.target);
    if (event.key.startsWith("Arrow") && !isInside) return;
    const key = event.key === "=" ? "+" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (press(key)) event.preventDefault();
  });
  const buttons = { "zoom-in": "+", "zoom-out": "-", "zoom-all": "0", earlier: "ArrowLeft", later: "ArrowRight" };
  for (const [id, key] of Object.entries(buttons)) onClick(id, () => press(key));
}
