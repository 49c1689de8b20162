/** Every way in which a visitor changes a tune. Each gives a new one. */

import * as Drawing from "#document/drawing.js";
import * as Tunes from "#document/tune.js";
import { last } from "#helpers.js";
import * as Bars from "#music/bars.js";
import * as Ticks from "#music/ticks.js";

/** @import { Measure, Tune, Variation } from "#document/tune.js" */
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
 * A copy that can stand anywhere. It keeps its chords and its context, but no tie.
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
 * After all that is played.
 * @param {Tune} tune
 * @param {Measure} measure
 */
export const appended = (tune, measure) => ({
  ...tune,
  bars: tune.bars.toSpliced(tune.bars.length - Number(Tunes.isPhrase(tune)), 0, measure),
});

/**
 * What is picked by hand is held through later takes.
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
 * @param {Tune} tune
 * @param {(Variation | null)[]} variations One for each bar.
 */
export const withTake = (tune, variations) => ({
  ...tune,
  bars: tune.bars.map((measure, index) =>
    measure.held || !Tunes.isPlayed(measure)
      ? measure
      : { ...measure, variation: ifDifferent(measure, variations[index]) },
  ),
});

/**
 * A bar with a place in the tune is only left out, so that it can be put back.
 * @param {Tune} tune
 * @param {number} index
 */
export function without(tune, index) {
  const isLast = tune.bars.length === 1;
  if (isLast || !Tunes.isLoose(tune.bars[index])) return changed(tune, index, { omitted: true });
  return { ...tune, bars: tune.bars.toSpliced(index, 1) };
}

/**
 * Take away a bar's variation or, if it has none, what was drawn on it.
 * @param {Tune} tune
 * @param {number} index
 */
export const restored = (tune, index) =>
  changed(tune, index, {
    [tune.bars[index].variation ? "variation" : "edit"]: undefined,
    held: false,
  });

/**
 * A phrase loses its kept bars, and any other tune is as it was read.
 * @param {Tune} tune
 */
export function cleared(tune) {
  if (Tunes.isPhrase(tune)) return { ...tune, bars: tune.bars.slice(-1) };
  const plain = { edit: undefined, variation: undefined, held: false, omitted: false };
  const placed = tune.bars.filter((measure) => !Tunes.isLoose(measure));
  return { ...tune, bars: placed.map((measure) => ({ ...measure, ...plain })) };
}

/**
 * The old variation goes, since the tune would otherwise not play what was drawn.
 * @param {Tune} tune
 * @param {number} index
 * @param {TickBar} input
 */
export function drawn(tune, index, input) {
  const isAsRead = JSON.stringify(input) === JSON.stringify(tune.bars[index].input);
  return changed(tune, index, { edit: isAsRead ? undefined : input, variation: undefined });
}

/**
 * Bars that the tune model wrote become the pads' inputs, as if they were drawn.
 * @param {Tune} tune
 * @param {(TickBar | null)[]} inputs One for each bar.
 */
export const withInputs = (tune, inputs) =>
  inputs.reduce((now, input, index) => (input ? drawn(now, index, input) : now), tune);

/**
 * Another bar in place of a loose one.
 * @param {Tune} tune
 * @param {number} index
 * @param {Measure} measure
 */
export const replaced = (tune, index, measure) => ({
  ...tune,
  bars: tune.bars.with(index, { ...measure, next: tune.bars[index].next }),
});

/**
 * A loose bar in another metre. What that cuts or moves comes back in a metre that can hold it.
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
 * The same notes at the nearest ticks of a metre, as far as its bar goes.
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
