/**
 * The page's one kind of document. A tune is a value, which each edit replaces. It holds notes, so
 * it owes nothing to the pads, the model, the address or the site that it was opened on.
 *
 * `generator/site/document.py` makes one from what Python has read. Times are whole numbers of
 * parts, 20160 to a quarter note.
 */

import { last, remembered } from "#helpers.js";
import * as Bars from "#music/bars.js";
import * as Metres from "#music/metres.js";
import * as Ticks from "#music/ticks.js";

/** @import { Bar, Note } from "#music/bars.js" */
/** @import { TickBar } from "#music/ticks.js" */

/**
 * @typedef {object} Tune
 * @property {string} title
 * @property {string} composer
 * @property {number} tempo Beats a minute, as read.
 * @property {Measure[]} bars
 * @property {[number, number][] | null} form The stretches of the tune's clock, as they are played.
 * @property {Track[] | string} backing The other parts, or the asset of the site that holds them.
 * @property {object | null} notation Signs, marks, the staff and any words. Only Python reads it.
 * @property {string[]} remarks How it was read.
 * @property {OwnFile | null} file
 * @property {string} [origin] Names the built tune that it began as, if it did.
 * @property {{tempo?: number, sound?: string}} chosen What the visitor set.
 * @property {TakeOptions} [take] The last take that was made of it.
 *
 * @typedef {object} TakeOptions As `vary` has them. One that is left out has the kind's default.
 * @property {string} kind
 * @property {number} seed
 * @property {number} [amount]
 * @property {string} [range]
 * @property {boolean} [keepRhythm]
 * @property {number[]} [only] The indexes of the only bars that may change.
 *
 * @typedef {object} Measure What one grid varies: a bar, or a few that a model takes together.
 * @property {number[]} numbers As `--bar` counts them. A pick-up is 0, and a loose bar has none.
 * @property {number[]} lengths The length of each of its bars.
 * @property {number | null} start Its time in the tune as read. Null if it is from no tune.
 * @property {number} pulse The time that one beat of the tempo covers here.
 * @property {[number, number][]} [laterPulses] Each change of tempo inside it: its time and pulse.
 * @property {{beats: number[], late: number}} [swing] The quarter notes that swing, and how long
 *   after its start each one's second eighth is played.
 * @property {Bar} read As the file has it.
 * @property {boolean} tiedIn
 * @property {Chord[]} chords
 * @property {TickBar | null} input What a model sees of `read`.
 * @property {string} reason Why there is no `input`.
 * @property {number[]} times Where each tick falls, and then where the last one ends.
 * @property {number[]} context `Context.row()`.
 * @property {TickBar} [edit] What was drawn in its place. The pads take this as their input.
 * @property {string} [writtenBy] "new" or "fit", if that take of the tune model's made `edit`.
 * @property {Measure} [uncut] The bar as it was before a change of metre cut or moved its notes.
 * @property {Variation} [variation]
 * @property {boolean} [held] Takes leave it as it is.
 * @property {boolean} [omitted] It is neither played nor downloaded.
 * @property {boolean} [next] It ends a phrase, and is not played. Keep adds a copy of it.
 *
 * @typedef {{notes: Note[], at: number[] | null, model: string}} Variation
 * @typedef {{start: number, end: number, text: string, name: string, pitches: number[]}} Chord One
 *   that is held over from an earlier bar has its name, and no text.
 * @typedef {{program: number, drums: boolean, channel: number, notes: number[][]}} Track Each note
 *   is its start, its end and its pitch.
 *
 * @typedef {object} OwnFile
 * @property {string} name
 * @property {Uint8Array} bytes
 * @property {Record<string, string>} options What the visitor corrected, as `read_tune` names it.
 * @property {Record<string, {found: string | number, list?: string[]}>} [choices] For each option.
 */

/** What a context holds where it knows nothing, and the index of its closing tick. */
const [UNKNOWN, CLOSING] = [-1, 3];

/** The bar that the pads vary: as it was read, or as the visitor has drawn it. */
export const written = remembered((/** @type {Measure} */ measure) => {
  const { read, edit } = measure;
  if (!edit) return read;
  const { notes } = Bars.fromTicks(edit, tickTimes(measure), read.length);
  return /** @type {Bar} */ ({ ...read, key: edit.key, notes });
});

/** The bar that stands in the tune. */
export const heard = remembered((/** @type {Measure} */ measure) => {
  const { variation } = measure;
  return variation ? { ...written(measure), notes: variation.notes } : written(measure);
});

/** @param {Measure} measure */
export const isPlayed = (measure) => !measure.omitted && !measure.next;

/**
 * Whether a take chooses cells of the pads. Otherwise the tune model writes its bars.
 * @param {TakeOptions} options
 */
export const isOfCells = ({ kind }) => !["new", "fit"].includes(kind);

/** @param {Tune} tune */
export const isPhrase = (tune) => Boolean(last(tune.bars).next);

/**
 * A loose bar is one of a phrase. It has no number, and its metre and key are free to change.
 * @param {Measure} measure
 */
export const isLoose = (measure) => Boolean(measure.next) || measure.numbers.length === 0;

/** @param {Measure} measure */
const isChanged = (measure) =>
  Boolean(measure.edit || measure.variation || measure.omitted) || measure.numbers.length === 0;

/**
 * Whether any bar has been drawn on, varied, left out or added.
 * @param {Tune} tune
 */
export const hasChanges = (tune) => tune.bars.some(isChanged);

/**
 * Whether two bars were read one straight after the other.
 * @type {(before?: Measure, after?: Measure) => boolean}
 */
export const follows = (before, after) =>
  Boolean(before && after && !isLoose(before) && !isLoose(after)) &&
  Number(before?.start) + Number(before?.read.length) === after?.start;

/**
 * A bar's name, such as "Bar 3".
 * @param {Tune} tune
 * @param {number} index
 */
export function label(tune, index) {
  const { numbers, next, edit, read } = tune.bars[index];
  if (read.pickup) return "Pick-up";
  if (next && (edit || numbers.length === 0)) return "Your bar";
  if (numbers.length === 0) {
    return `Kept bar ${tune.bars.slice(0, index + 1).filter(isLoose).length}`;
  }
  return numbers.length > 1 ? `Bars ${numbers[0]}–${last(numbers)}` : `Bar ${numbers[0]}`;
}

/**
 * A name for several bars, such as "Bars 3 and 7". Past four, they are only counted.
 * @param {Tune} tune
 * @param {number[]} indexes
 */
export function labels(tune, indexes) {
  if (indexes.length === 1) return label(tune, indexes[0]);
  const numbers = indexes.flatMap((index) => tune.bars[index].numbers.map(String));
  if (numbers.length > 4 || isPhrase(tune))
    return `${Math.max(numbers.length, indexes.length)} bars`;
  return `Bars ${new Intl.ListFormat("en-GB").format(numbers)}`;
}

/**
 * The indexes of the bars that have no notes.
 * @param {Tune} tune
 */
export const emptyBars = (tune) =>
  tune.bars.flatMap((measure, index) => (heard(measure).notes.length === 0 ? index : []));

/**
 * The time of each of a bar's ticks, and then its end. Empty if the bar cannot be drawn on.
 * @param {Measure} measure
 */
export function tickTimes(measure) {
  const { times, read, lengths } = measure;
  if (times.length > 0) return times;
  const fits = Ticks.METRES.includes(read.metre) && read.length <= Metres.length(read.metre);
  return fits && lengths.length === 1 && !read.pickup ? Ticks.times(read.metre) : [];
}

/**
 * What a model is given for a bar, with the context that the bar had when it was read.
 * @typedef {{input: TickBar, times: number[], context: number[]}} Request
 * @param {Measure} measure
 * @returns {Request | null}
 */
export function request(measure) {
  const input = measure.edit ?? measure.input;
  if (!input) return null;
  const times = tickTimes(measure);
  if (measure.context.length > 0 && !(measure.edit && isLoose(measure))) {
    return { input, times, context: measure.context };
  }
  // The key of a phrase's bar is the visitor's to set, and it closes nothing once it is drawn on.
  const scale = input.key ? (7 * input.key.fifths + 84) % 12 : UNKNOWN;
  const heardTicks = times.filter((time) => time < measure.read.length).length;
  const [, before = UNKNOWN, after = UNKNOWN, , , ...harmony] = measure.context;
  return { input, times, context: [scale, before, after, UNKNOWN, heardTicks, ...harmony] };
}

/**
 * The drawings that may have changed a bar's context: its neighbours', and its own if it closes.
 * @param {Tune} tune
 * @param {number} index
 */
export function drawingsNear(tune, index) {
  const [before, measure, after] = [-1, 0, 1].map((by) => tune.bars[index + by]);
  const closes = !isLoose(measure) && (!measure.input || measure.context[CLOSING] !== UNKNOWN);
  const near = [
    follows(before, measure) && before.edit,
    closes && measure.edit,
    follows(measure, after) && after.edit,
  ];
  return near.some(Boolean) ? near : [];
}

/**
 * A bar that belongs to no tune, and so has no chords and no context.
 * @param {Bar} bar
 * @returns {Measure}
 */
export function loose(bar) {
  const input = Bars.toTicks(bar);
  return {
    numbers: [],
    lengths: [bar.length],
    start: null,
    pulse: Metres.pulses(bar.metre)[0],
    read: bar,
    tiedIn: false,
    chords: [],
    input,
    reason: input ? "" : "Its notes do not lie on a model’s ticks.",
    times: input ? Ticks.times(bar.metre) : [],
    context: [],
  };
}

/**
 * A phrase is a tune that began empty. `next` is the bar that goes on its pads first.
 * @param {Measure} next
 * @param {string} title
 * @param {number} tempo
 * @returns {Tune}
 */
export const phrase = (next, title, tempo) => ({
  title,
  composer: "",
  tempo,
  bars: [{ ...next, next: true }],
  form: null,
  backing: [],
  notation: null,
  remarks: [],
  file: null,
  chosen: {},
});
