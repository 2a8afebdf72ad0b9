// Figures as the tables have them, and names that fit.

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

/** @param {number} count */
export const formatCount = (count) => count.toLocaleString("en");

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
 * Keeps both ends, since names from one template differ late.
 * @param {string} text
 * @param {number} limit
 */
export function shorten(text, limit) {
  if (text.length <= limit) return text;
  const tail = Math.floor(limit / 3);
  // Half of a surrogate pair is no character.
  return `${text.slice(0, limit - tail - 1)}…${text.slice(text.length - tail)}`.replace(/\p{Surrogate}/gu, "");
}
