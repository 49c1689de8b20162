/** Bars as a model sees them: six ticks to a pulse, each a MIDI pitch, a hold or a rest. */

import { last } from "#helpers.js";
import * as Metres from "#music/metres.js";

/** @import { Key, Note } from "#music/bars.js" */

/** @typedef {{ticks: number[], metre: string, key: Key | null, tiedIn?: boolean}} TickBar */

export const [HOLD, REST] = [-1, -2];
export const METRES = "4/4 2/4 3/4 5/4 6/4 2/2 3/2 4/2 3/8 6/8 7/8 9/8 12/8".split(" ");
export const [LOWEST, PITCHES] = [55, 30];
const LETTERS = "abcdefghijklmnopqrstuvwxyz2345";
// A quarter's ticks are uneven, so that one grid holds both sixteenths and triplets.
const TWELFTHS = { quarter: [3, 4, 6, 8, 9, 12], dotted: [3, 6, 9, 12, 15, 18] };

/**
 * Where each tick falls, and then where the bar ends.
 * @param {string} metre
 */
export function times(metre) {
  const found = [0];
  for (const pulse of Metres.pulses(metre)) {
    const [start, ends] = [last(found), TWELFTHS[pulse === Metres.QUARTER ? "quarter" : "dotted"]];
    found.push(...ends.map((twelfths) => start + (twelfths * Metres.QUARTER) / 12));
  }
  return found;
}

/**
 * A bar's notes, with their times counted in ticks.
 * @param {number[]} ticks
 */
export function notes(ticks) {
  /** @type {Note[]} */
  const found = [];
  ticks.forEach((pitch, tick) => {
    if (pitch >= 0) found.push({ start: tick, end: tick + 1, pitch });
    else if (pitch === HOLD) last(found).end = tick + 1;
  });
  return found;
}

/**
 * Whether each hold follows a note.
 * @param {number[]} ticks
 */
export const isSound = (ticks) =>
  ticks.every((tick, at) => tick !== HOLD || (ticks[at - 1] ?? REST) !== REST);

/**
 * @param {Note[]} notes
 * @param {number} count
 */
export function fromNotes(notes, count) {
  /** @type {number[]} */
  const ticks = Array(count).fill(REST);
  for (const { start, end, pitch } of notes) ticks.fill(HOLD, start, end)[start] = pitch;
  return ticks;
}

/**
 * Ticks as text. 0 is a rest, 1 a hold, and a letter a pitch from `lowest` up. Any other
 * pitch is `_` and two hex digits.
 * @param {number[]} ticks
 * @param {number} lowest
 */
export const code = (ticks, lowest) =>
  ticks
    .map((tick) =>
      tick < 0 ? tick - REST : (LETTERS[tick - lowest] ?? `_${tick.toString(16).padStart(2, "0")}`),
    )
    .join("");

/**
 * @param {string} text
 * @param {number} lowest
 */
export const fromCode = (text, lowest) =>
  (text.match(/_..|./g) ?? []).map((symbol) => {
    if (symbol < "2") return Number(symbol) + REST;
    return symbol[0] === "_" ? parseInt(symbol.slice(1), 16) : lowest + LETTERS.indexOf(symbol);
  });
