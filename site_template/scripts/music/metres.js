/** Time signatures, written like "6/8". Every time on the page is a whole number of parts. */

export const QUARTER = 20160; // Parts, as `PARTS_PER_QUARTER` in Python.

/** @param {string} metre */
export const numbers = (metre) => metre.split("/").map(Number);

/** @param {string} metre */
export function length(metre) {
  const [upper, lower] = numbers(metre);
  return (4 * QUARTER * upper) / lower;
}

/**
 * The length of each beat that a player counts: two in 6/8, and 2 + 2 + 3 in 7/8.
 * @param {string} metre
 * @returns {number[]}
 */
export function beats(metre) {
  const [upper, lower] = numbers(metre);
  const [unit, quick] = [(4 * QUARTER) / lower, lower >= 8];
  if (upper % 3 === 0 && (quick || upper > 3)) return Array(upper / 3).fill(3 * unit);
  if (quick && upper % 2 && upper > 3) {
    return [...Array((upper - 3) / 2).fill(2 * unit), 3 * unit];
  }
  return Array(upper).fill(unit);
}

/**
 * The length of each pulse, which a tempo counts: quarter notes, or dotted ones in 6/8.
 * @param {string} metre
 * @returns {number[]}
 */
export const pulses = (metre) =>
  numbers(metre)[1] === 8 ? beats(metre) : Array(length(metre) / QUARTER).fill(QUARTER);
