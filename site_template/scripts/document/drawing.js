/** Changes to a bar of ticks. Its notes are counted in ticks, and no two sound together. */

import * as Metres from "#music/metres.js";
import * as Ticks from "#music/ticks.js";

/** @import { Note } from "#music/bars.js" */
/** @import { TickBar } from "#music/ticks.js" */

/**
 * How many of each note value make a quarter note.
 * @type {Record<string, number>}
 */
const DIVISIONS = { eighths: 2, sixteenths: 4, triplets: 3 };

/**
 * @param {TickBar} input
 * @param {Note[]} notes
 */
const withNotes = (input, notes) => ({
  ...input,
  ticks: Ticks.fromNotes(notes, input.ticks.length),
});

/**
 * @param {TickBar} input
 * @param {number} tick
 */
export const noteAt = (input, tick) =>
  Ticks.notes(input.ticks).find(({ start, end }) => start <= tick && tick < end);

/**
 * Whether a bar's ticks can hold triplets. Those of 6/8 and the like cannot.
 * @param {number[]} times
 */
export const hasTriplets = (times) => times.includes(Metres.QUARTER / 3);

/**
 * The ticks that a note snaps to, from 0 to the bar's end.
 * @param {number[]} times
 * @param {string} division
 */
export function stops(times, division) {
  const snaps = (/** @type {number} */ time) => time % (Metres.QUARTER / DIVISIONS[division]) === 0;
  return [...times.keys()].filter((tick) => snaps(times[tick]) || tick === times.length - 1);
}

/**
 * Whichever of `ticks` falls nearest to a time.
 * @param {number[]} times
 * @param {number[]} ticks
 * @param {number} time
 */
export function nearest(times, ticks, time) {
  const distance = (/** @type {number} */ tick) => Math.abs(times[tick] - time);
  return ticks.reduce((best, tick) => (distance(tick) < distance(best) ? tick : best));
}

/**
 * @param {TickBar} input
 * @param {Note} note
 */
export function without(input, note) {
  const others = Ticks.notes(input.ticks).filter(({ start }) => start !== note.start);
  return withNotes(input, others);
}

/**
 * The bar with a note added. Notes that it overlaps are cut short, or else removed.
 * @param {TickBar} input
 * @param {Note} note
 */
export function placed(input, note) {
  const others = Ticks.notes(input.ticks).map((other) =>
    other.start < note.start
      ? { ...other, end: Math.min(other.end, note.start) }
      : { ...other, start: Math.max(other.start, note.end) },
  );
  return withNotes(input, [...others.filter(({ start, end }) => start < end), note]);
}

/**
 * A note moved to another tick. It keeps its length, as far as the ticks and the bar allow.
 * @param {number[]} times
 * @param {Note} note
 * @param {number} start
 */
export function startingAt(times, note, start) {
  const later = [...times.keys()].filter((tick) => tick > start);
  const end = nearest(times, later, times[start] + times[note.end] - times[note.start]);
  return { ...note, start, end };
}
