/** Whether a value from storage or from a link is a tune that the page can safely work with. */

import * as Tunes from "#document/tune.js";
import * as Bars from "#music/bars.js";
import * as Metres from "#music/metres.js";
import * as Ticks from "#music/ticks.js";

/** @typedef {(value: any) => boolean} Test */

/** @type {(low: number, high: number) => Test} */
const between = (low, high) => (value) =>
  typeof value === "number" && low <= value && value <= high;
/** @type {(low: number, high: number) => Test} */
const whole = (low, high) => (value) => Number.isInteger(value) && between(low, high)(value);
/** @type {(test: Test) => Test} */
const maybe = (test) => (value) => value === null || value === undefined || test(value);
/** @type {(test: Test, least?: number, most?: number) => Test} */
const list =
  (test, least = 0, most = Infinity) =>
  (value) =>
    Array.isArray(value) && between(least, most)(value.length) && value.every(test);
/** @type {(tests: Record<string, Test>) => Test} */
const record = (tests) => (value) =>
  Boolean(value) && Object.entries(tests).every(([name, test]) => test(value[name]));
/** @type {Test} */
const text = (value) => typeof value === "string";
/** @type {(pattern: RegExp) => Test} */
const like = (pattern) => (value) => text(value) && pattern.test(value);

const LONGEST_BAR = 2 ** 14 * Metres.QUARTER;
const [moment, time, pitch] = [whole(-(2 ** 40), 2 ** 40), whole(0, LONGEST_BAR), whole(0, 127)];
const [tempo, pulse] = [between(0.01, 10_000), between(1, LONGEST_BAR)];
const key = maybe(
  record({ fifths: whole(-7, 7), mode: (mode) => Object.hasOwn(Bars.MODES, mode) }),
);
const notes = list(
  record({ start: time, end: time, pitch, spelling: maybe(like(/^[A-G][#b]*$/)) }),
);
const tickBar = record({
  ticks: (ticks) => list(whole(Ticks.REST, 127), 1)(ticks) && Ticks.isSound(ticks),
  metre: text,
  key,
});
const measure = record({
  numbers: list(whole(0, 2 ** 30)),
  lengths: list(whole(1, LONGEST_BAR), 1),
  start: maybe(moment),
  pulse,
  laterPulses: maybe(list(record({ 0: time, 1: pulse }))),
  swing: maybe(record({ beats: list(moment), late: whole(0, Metres.QUARTER) })),
  read: record({
    metre: like(/^[1-9]\d{0,2}\/[1-9]\d{0,2}$/),
    key,
    length: whole(1, LONGEST_BAR),
    notes,
  }),
  chords: list(record({ start: time, end: time, text, name: text, pitches: list(pitch) })),
  input: maybe(tickBar),
  reason: text,
  times: list(time),
  context: list(whole(-1, 4095)),
  edit: maybe(tickBar),
  variation: maybe(record({ notes, at: maybe(list(whole(0, 999), 4, 4)), model: text })),
  writtenBy: maybe(text),
  uncut: maybe((value) => isMeasure(value)),
});

/** @type {Test} */
const isMeasure = (value) =>
  measure(value) &&
  [value.input, value.edit].every(
    (input) => !input || input.ticks.length === Tunes.tickTimes(value).length - 1,
  );

/** @type {Test} */
export const isTune = record({
  title: text,
  composer: text,
  tempo,
  bars: list(isMeasure, 1),
  form: maybe(list(list(moment, 2, 2))),
  backing: (value) => text(value) || Array.isArray(value),
  remarks: list(text),
  chosen: record({ tempo: maybe(tempo), sound: maybe(text) }),
});
