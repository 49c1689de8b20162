/** Bars at exact times, in parts from their start. */

import { last } from "#helpers.js";
import * as Metres from "#music/metres.js";
import * as Ticks from "#music/ticks.js";

/** @import { TickBar } from "#music/ticks.js" */
/** @import { Site } from "#site.js" */

/**
 * @typedef {{fifths: number, mode: string}} Key
 * @typedef {{start: number, end: number, pitch: number, spelling?: string}} Note
 *
 * @typedef {object} Bar It may be shorter than its metre, or several bars that a model takes as one.
 * @property {string} metre
 * @property {Key | null} key
 * @property {number} length
 * @property {Note[]} notes
 * @property {boolean} [pickup] It ends on a bar line, and does not start on one.
 */

/**
 * How many fifths each mode's tonic lies above that of the major key with the same signature.
 * @type {Record<string, number>}
 */
export const MODES = {
  lydian: -1,
  major: 0,
  mixolydian: 1,
  dorian: 2,
  minor: 3,
  phrygian: 4,
  locrian: 5,
};

/**
 * A tick bar's notes. Those that would sound past `length` are cut.
 * @param {TickBar} input
 * @returns {Bar}
 */
export function fromTicks({ ticks, metre, key }, times = Ticks.times(metre), length = last(times)) {
  const notes = Ticks.notes(ticks)
    .filter(({ start }) => times[start] < length)
    .map(({ start, end, pitch }) => ({
      start: times[start],
      end: Math.min(times[end], length),
      pitch,
    }));
  return { metre, key, length, notes };
}

/**
 * The tick bar, or null if the grid cannot hold this bar exactly.
 * @param {Bar} bar
 * @returns {TickBar | null}
 */
export function toTicks({ metre, key, length, notes }) {
  if (!Ticks.METRES.includes(metre) || length !== Metres.length(metre)) return null;
  const times = Ticks.times(metre);
  const placed = notes.map(({ start, end, pitch }) => ({
    start: times.indexOf(start),
    end: times.indexOf(end),
    pitch,
  }));
  if (placed.some(({ start, end }) => start < 0 || end < 0)) return null;
  return { ticks: Ticks.fromNotes(placed, times.length - 1), metre, key };
}

/** @type {(a: Note, b: Note) => boolean} */
const sameNote = (a, b) => a.start === b.start && a.end === b.end && a.pitch === b.pitch;

/** @type {(a: {notes: Note[]}, b: {notes: Note[]}) => boolean} */
export const same = (a, b) =>
  a.notes.length === b.notes.length && a.notes.every((note, at) => sameNote(note, b.notes[at]));

/**
 * The notes of `bar`, each marked by what `against` starts at the same moment.
 * @param {Bar} bar
 * @param {Bar} against
 */
export function marked(bar, against) {
  const before = new Map(against.notes.map((note) => [note.start, note.pitch]));
  return bar.notes.map((note) => {
    const shift = note.pitch - (before.get(note.start) ?? NaN);
    if (Number.isNaN(shift)) return { ...note, mark: "new" };
    return { ...note, mark: shift === 0 ? "kept" : shift > 0 ? "raised" : "lowered" };
  });
}

/**
 * Where each beat starts, as `{time, downbeat}`.
 * @param {Bar} bar
 */
export function beats({ metre, length, pickup }) {
  const [lengths, whole] = [Metres.beats(metre), Metres.length(metre)];
  const found = [];
  let time = pickup ? length - whole * Math.ceil(length / whole) : 0;
  for (let beat = 0; time < length; time += lengths[beat++ % lengths.length]) {
    if (time >= 0) found.push({ time, downbeat: beat % lengths.length === 0 });
  }
  return found;
}

/**
 * A note's name, such as "C♯4": as the file spells it, or else as is usual in the key.
 * @param {{pitch: number, spelling?: string}} note
 * @param {Key | null} key
 * @param {Site} site
 */
export function pitchName({ pitch, spelling }, key, site) {
  const name = spelling ?? site.pitchNames[key?.fifths ?? 0][pitch % 12];
  const [sharps, flats] = ["#", "b"].map((sign) => name.split(sign).length - 1);
  const octave = Math.floor((pitch - sharps + flats) / 12) - 1;
  return `${name[0]}${"♯".repeat(sharps)}${"♭".repeat(flats)}${octave}`;
}

/** @param {Key} key */
export function keyName({ fifths, mode }) {
  const fromF = fifths + MODES[mode] + 1;
  const sharps = Math.floor(fromF / 7);
  const sign = (sharps < 0 ? "♭" : "♯").repeat(Math.abs(sharps));
  return `${"FCGDAEB"[fromF - 7 * sharps]}${sign} ${mode}`;
}
