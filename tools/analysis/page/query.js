// What a search finds.

/**
 * What can be searched in a slice or a table's row. `kinds` are the page's own words, such as "upload", and `names`
 * are the program's, with its places.
 * @typedef {{kinds: string[], names: string[]}} Searched
 */

const LETTER = String.raw`[\p{L}\p{N}_]`;
/** So that a variable `c` does not find `main.c:8`. */
const NO_EXTENSION = String.raw`(?!(?<=\.)\w+:\d)`;

/**
 * Many slices have the same text, and a template's name is long.
 * @param {(text: string) => boolean} test
 */
function remembering(test) {
  /** @type {Map<string, boolean>} */
  const answers = new Map();
  return (/** @type {string} */ text) => {
    const answer = answers.get(text) ?? test(text);
    answers.set(text, answer);
    return answer;
  };
}

/**
 * A word that occurs whole anywhere finds only that, so `u` finds neither `upload` nor `flux`. Any other finds the
 * names that it is part of.
 * @param {string} word
 * @param {Searched[]} everything
 * @returns {(searched: Searched) => boolean}
 */
function wordTest(word, everything) {
  const literal = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const [before, after] = [`^${LETTER}`, `${LETTER}$`].map((end) => new RegExp(end, "u").test(word));
  const pattern = `${before ? `(?<!${LETTER})${NO_EXTENSION}` : ""}${literal}${after ? `(?!${LETTER})` : ""}`;
  const whole = new RegExp(pattern, "iu");
  const hasWhole = remembering((text) => whole.test(text));
  const isWholeIn = (/** @type {Searched} */ { kinds, names }) => kinds.some(hasWhole) || names.some(hasWhole);
  if (everything.some(isWholeIn)) return isWholeIn;
  const part = word.toLowerCase().replace(/^\*+(?=[^*])|(?<=[^*])\*+$/g, "");
  const hasPart = remembering((text) => text.toLowerCase().includes(part));
  return ({ names }) => names.some(hasPart);
}

/**
 * Tests for all of the words, in any case. `null` if there are none.
 * @param {string} query
 * @param {Searched[]} everything
 */
export function parseQuery(query, everything) {
  const words = new Set(query.split(/\s+/).filter((word) => word));
  const tests = [...words].map((word) => wordTest(word, everything));
  return tests.length > 0 ? (/** @type {Searched} */ searched) => tests.every((test) => test(searched)) : null;
}
