/** Every way in which a visitor changes a tune. Each returns a new tune. */

import * as Drawing from "#document/drawing.js";
import * as Tunes from "#document/tune.js";
import { last } from "#helpers.js";
import * as Bars from "#music/bars.js";
import * as Ticks from "#music/ticks.js";

/** @import { Measure, TakeOptions, Tune, Variation } from "#document/tune.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { TickBar } from "#music/ticks.js" */

/** @type {(tune: Tune, index: number, fields: Partial<Measure>) => Tune} */
export const changed = (tune, index, fields) => ({
  ...tune,
  bars: tune.bars.with(index, { ...tune.bars[index], ...fields }),
});

/** @type {(measure: Measure, variation?: Variation | null) => Variation | undefined} */
const ifDifferent = (measure, variation) =>
  variation && !Bars.same(variation, Tunes.written(measure)) ? variation : undefined;

/**
 * A loose copy of a bar, with a variation. It keeps its chords and its context, but no tie.
 * @param {Measure} measure
 * @param {Variation | null} variation
 * @returns {Measure}
 */
export const copy = (measure, variation) => ({
  ...measure,
  numbers: [],
  tiedIn: false,
  next: false,
  omitted: false,
  uncut: undefined,
  variation: ifDifferent(measure, variation),
});

/**
 * The tune with one more bar, after all that are played.
 * @param {Tune} tune
 * @param {Measure} measure
 */
export const appended = (tune, measure) => ({
  ...tune,
  bars: tune.bars.toSpliced(tune.bars.length - Number(Tunes.isPhrase(tune)), 0, measure),
});

/**
 * The tune with a variation kept for a bar, which is then held through later takes.
 * @param {Tune} tune
 * @param {number} index
 * @param {Variation | null} variation
 */
export function kept(tune, index, variation) {
  const measure = tune.bars[index];
  if (measure.next) return appended(tune, copy(measure, variation));
  return changed(tune, index, {
    variation: ifDifferent(measure, variation),
    held: true,
    omitted: false,
  });
}

/**
 * The tune with a take in it. A take of cells replaces any earlier variation that is not held.
 * @param {Tune} tune
 * @param {(Partial<Measure> | null)[]} taken For each bar, its new `variation` or `edit`.
 * @param {TakeOptions} options
 */
export function withTake(tune, taken, options) {
  const bars = tune.bars.map((measure, index) => {
    const fields = taken[index];
    if (!mayTake(measure, index, options)) return measure;
    if (!Tunes.isOfCells(options))
      return fields ? { ...measure, variation: undefined, ...fields } : measure;
    return { ...measure, variation: ifDifferent(measure, fields?.variation) };
  });
  return { ...tune, bars, take: options };
}

/** @type {(measure: Measure, index: number, options: TakeOptions) => boolean} */
export const mayTake = (measure, index, { only }) =>
  Tunes.isPlayed(measure) &&
  !measure.held &&
  !measure.read.pickup &&
  (!only || only.includes(index));

/**
 * The tune without a bar. A numbered one is only marked as left out, so that it can be put back.
 * @param {Tune} tune
 * @param {number} index
 */
export function without(tune, index) {
  const isLast = tune.bars.length === 1;
  if (isLast || !Tunes.isLoose(tune.bars[index])) return changed(tune, index, { omitted: true });
  return { ...tune, bars: tune.bars.toSpliced(index, 1) };
}

/**
 * The tune without a bar's variation or, if it has none, without what was drawn on it.
 * @param {Tune} tune
 * @param {number} index
 */
export const restored = (tune, index) =>
  changed(tune, index, {
    ...(!tune.bars[index].variation && { edit: undefined, writtenBy: undefined }),
    variation: undefined,
    held: false,
  });

/**
 * The tune as it was read. For a phrase, that is with no kept bars.
 * @param {Tune} tune
 */
export function cleared(tune) {
  if (Tunes.isPhrase(tune)) return { ...tune, bars: tune.bars.slice(-1) };
  const plain = {
    edit: undefined,
    writtenBy: undefined,
    variation: undefined,
    held: false,
    omitted: false,
  };
  const placed = tune.bars.filter((measure) => !Tunes.isLoose(measure));
  return { ...tune, bars: placed.map((measure) => ({ ...measure, ...plain })) };
}

/**
 * The tune with a bar drawn over. Its variation goes, since it would be heard in place of that.
 * @param {Tune} tune
 * @param {number} index
 * @param {TickBar} input
 */
export function drawn(tune, index, input) {
  const isAsRead = JSON.stringify(input) === JSON.stringify(tune.bars[index].input);
  const edit = isAsRead ? undefined : input;
  return changed(tune, index, { edit, writtenBy: undefined, variation: undefined });
}

/**
 * The tune with another bar in place of a loose one.
 * @param {Tune} tune
 * @param {number} index
 * @param {Measure} measure
 */
export const replaced = (tune, index, measure) => ({
  ...tune,
  bars: tune.bars.with(index, { ...measure, next: tune.bars[index].next }),
});

/**
 * The tune with a loose bar in another metre. Notes that this cuts off return in a longer metre.
 * @param {Tune} tune
 * @param {number} index
 * @param {string} metre
 */
export function inMetre(tune, index, metre) {
  const measure = tune.bars[index];
  const { uncut } = measure;
  let whole = uncut ?? measure;
  if (uncut && measure.edit) {
    const [now, before] = [Tunes.written(measure), Tunes.written(uncut)];
    const beyond = before.notes.filter(({ start }) => start >= now.length);
    const merged = { ...now, notes: [...now.notes, ...beyond] };
    whole = Tunes.loose(fitted(merged, beyond.length > 0 ? before.metre : now.metre));
  }
  if (metre === whole.read.metre) return replaced(tune, index, { ...whole, uncut: undefined });
  const moved = Tunes.loose(fitted(Tunes.written(whole), metre));
  return replaced(tune, index, { ...moved, uncut: { ...whole, uncut: undefined } });
}

/**
 * A bar in another metre, with each note moved to the nearest tick, and cut at the bar's end.
 * @param {Bar} bar
 * @param {string} metre
 * @returns {Bar}
 */
function fitted(bar, metre) {
  const times = Ticks.times(metre);
  const moved = (/** @type {number} */ time) =>
    times[Drawing.nearest(times, [...times.keys()], time)];
  const notes = bar.notes
    .map(({ start, end, pitch }) => ({ start: moved(start), end: moved(end), pitch }))
    .filter(({ start, end }) => start < end);
  return { metre, key: bar.key, length: last(times), notes };
}
