// The selected slice's facts and links, which stay until another is selected.

import { captionOf } from "./data.js";
import { NAME_LENGTH, SENTENCE_LENGTH, add, addShortened, find, onClick } from "./dom.js";
import { factsOf, laneName } from "./facts.js";
import { shorten } from "./format.js";

/** @import {Timeline} from "./timeline.js" */

/**
 * Pages that are not from a file or from HTTPS have no `navigator.clipboard`.
 * @param {string} text
 */
function copyText(text) {
  /** @param {ClipboardEvent} event */
  const supply = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", supply);
  return isCopied;
}

/** @param {Timeline} timeline */
export function showDetails(timeline) {
  const [title, list, links, copy] = ["selected", "facts", "links", "copy"].map((id) => find(id, HTMLElement));
  let text = "";
  onClick("copy", () => (copy.textContent = copyText(text) ? "Copied" : "The browser refused to copy"));
  onClick("fit", () => timeline.fitSelected());
  timeline.addEventListener("select", () => {
    const { run, selected, chain } = timeline;
    // The button that had the focus is about to go.
    if (find("details", HTMLElement).contains(document.activeElement)) timeline.canvas.focus({ preventScroll: true });
    find("details", HTMLElement).hidden = !selected;
    find("hint", HTMLElement).hidden = Boolean(selected);
    [title, list, links].forEach((element) => element.replaceChildren());
    copy.textContent = "Copy";
    if (!selected) return;
    const [caption, facts] = [captionOf(run, selected), factsOf(run, selected, chain)];
    const lines = [caption.title, ...facts.map(({ name, value }) => `${name}: ${value}`)];
    title.style.setProperty("--swatch", `var(--${caption.colour})`);
    addShortened(title, caption.title, 2 * NAME_LENGTH);
    for (const { name, value } of facts) {
      const pair = add(list, "div", "", name === "Note" ? "wide" : "");
      add(pair, "dt", name);
      addShortened(add(pair, "dd"), value, name === "Note" ? SENTENCE_LENGTH : 2 * NAME_LENGTH);
    }
    for (const { label, slice } of chain.filter(({ slice }) => slice.row !== selected.row)) {
      const [words, own] = [`${label} ${laneName(run, slice.row.lane)}: `, captionOf(run, slice).title];
      const button = add(links, "button", words + shorten(own, NAME_LENGTH));
      button.addEventListener("click", () => timeline.go(slice));
      lines.push(words + own);
    }
    text = `${lines.join("\n")}\n`;
  });
}
