// Puts the page together.

import { add, find } from "./format.js";
import { showTable } from "./tables.js";
import { Timeline } from "./timeline.js";

/** @import {Page, Caption} from "./data.js" */

/** @type {Page} */
const page = JSON.parse(find("data", HTMLScriptElement).text);
document.title = `${page.command} – offload report`;
find("command", HTMLElement).textContent = page.command;
find("extent", HTMLElement).textContent = page.extent;
page.warnings.forEach((warning) => add(find("warnings", HTMLElement), "li", warning));

const timeline = new Timeline(page);
const search = find("search", HTMLInputElement);

/** Each word must be in a caption. It must be there whole if it is anywhere, so that `a` does not find `allocate`. */
function highlight() {
  const wordsOf = (/** @type {Caption} */ caption) => `${caption.title} ${caption.place}`.split(" ");
  const known = new Set(page.captions.flatMap(wordsOf));
  const words = search.value.split(" ").filter((word) => word);
  const isChosen = (/** @type {Caption} */ caption) =>
    words.every((word) => wordsOf(caption).some((own) => (known.has(word) ? own === word : own.includes(word))));
  timeline.highlight(words.length > 0 ? isChosen : null);
}

search.addEventListener("input", highlight);
for (const table of page.tables) {
  showTable(find("tables", HTMLElement), table, (query) => {
    search.value = search.value === query ? "" : query;
    highlight();
    find("timeline", HTMLElement).scrollIntoView({ block: "nearest" });
  });
}
