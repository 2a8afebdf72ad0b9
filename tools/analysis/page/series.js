// Long lists of numbers, which `src/html/series.rs` writes in pieces, each in an element of its own.

/** @typedef {{id: number, count: number}} Series */

/** @type {Map<number, HTMLScriptElement[]>} */
const pieces = new Map();
for (const piece of [...document.scripts].filter((script) => script.dataset.series)) {
  const id = Number(piece.dataset.series);
  if (!pieces.get(id)?.push(piece)) pieces.set(id, [piece]);
}

/**
 * Gives one array for each number of an entry. A series can be unpacked once.
 * @param {Series} series
 * @param {number} width the numbers in an entry
 * @param {number} relative how many of those, from the first, are signed differences from the entry before
 */
export function unpack({ id, count }, width, relative) {
  const columns = Array.from({ length: width }, () => new Float64Array(count));
  let index = 0;
  for (const piece of pieces.get(id) ?? []) {
    const bytes = atob(piece.text);
    for (let position = 0; position < bytes.length; index++) {
      for (let column = 0; column < width; column++) {
        let byte = bytes.charCodeAt(position++);
        const isOdd = byte & 1;
        let value = byte & 127;
        // Times outgrow the 32 bits that shifts work on.
        for (let scale = 128; byte >= 128; scale *= 128) {
          byte = bytes.charCodeAt(position++);
          value += (byte & 127) * scale;
        }
        if (column < relative)
          value = (isOdd ? -(value + 1) : value) / 2 + (index > 0 ? columns[column][index - 1] : 0);
        columns[column][index] = value;
      }
    }
    piece.remove();
  }
  pieces.delete(id);
  return columns;
}

/**
 * How many of the sorted `values` are at most `limit`.
 * @param {Float64Array | Uint32Array} values
 * @param {number} limit
 */
export function countUpTo(values, limit) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
