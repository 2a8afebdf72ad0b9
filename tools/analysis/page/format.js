// Figures as the tables have them, and the page's own elements.

/**
 * Three significant digits, in the largest unit that the value reaches.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let power = 0;
  while (power + 1 < units.length && value >= step ** (power + 1) * 0.9995) power++;
  const shown = value / step ** power;
  return `${shown.toFixed(power === 0 ? 0 : Number(shown < 99.95) + Number(shown < 9.995))} ${units[power]}`;
}

const TIME_UNITS = ["ns", "µs", "ms", "s"];

/** @param {number} nanoseconds */
export const formatTime = (nanoseconds) => scaled(nanoseconds, 1000, TIME_UNITS);

/** @param {number} bytes */
export const formatSize = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);

/**
 * A moment, with as many digits as tell it from one that is `step` away, in the unit that suits `last`.
 * @param {number} time
 * @param {number} step
 * @param {number} last
 */
export function formatMoment(time, step, last) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(last, 1)) / 3));
  const decimals = Math.max(0, 3 * power - Math.floor(Math.log10(Math.max(step, 1))));
  return `${(time / 1000 ** power).toFixed(decimals)} ${TIME_UNITS[power]}`;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/**
 * Adds an element. The program's names reach the page only through here and the canvas, so they stay text.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {HTMLElement} parent
 * @param {K} tag
 * @param {string} text
 */
export function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}
