/** The sentences that explain a bar or a take. */

import * as Tunes from "#document/tune.js";
import * as Linking from "#grids/linking.js";
import * as Bars from "#music/bars.js";

/** @import { Measure, Tune } from "#document/tune.js" */
/** @import { Grid } from "#grids/grid.js" */
/** @import { Take } from "#grids/take.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { State } from "#state.js" */

const ALL = new Intl.ListFormat("en-GB", { type: "conjunction" });
/** @param {string} text */
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
/**
 * @param {number} n
 * @param {string} noun
 */
export const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
/** Where the bars were counted that say what is usual. @type {(grid: Grid) => string} */
const corpus = ({ chart }) => chart.corpus ?? "the training data";
/** @type {(grid: Grid, test: (control: number) => unknown) => string[]} */
const labels = (grid, test) =>
  grid.site.controls.filter((_, index) => test(index)).map((control) => control.label);

/**
 * A control's value as text, rounded as in the report: a half goes to the even side.
 * @param {number} value
 * @param {Grid} grid
 * @param {number} control
 */
export function number(value, grid, control, places = grid.chart.decimals[control]) {
  const scale = 10 ** places;
  const scaled = value * scale;
  const whole = Math.abs(scaled % 1) === 0.5 ? 2 * Math.round(scaled / 2) : Math.round(scaled);
  return String(whole / scale);
}

/**
 * A row's value, and the values that count as asked there ("3 to 5", or empty if nothing is asked).
 * Both get more decimals where rounding would put the value on the wrong side of the range.
 * @param {Grid} grid
 * @param {number} row
 * @param {number} control
 */
export function reading(grid, row, control) {
  const { asked, tolerance, decimals } = grid.chart;
  const [level, leeway] = [grid.position(row)?.[control], tolerance[control]];
  const isMiss = Boolean(grid.misses(row) & (1 << control));
  for (let places = decimals[control]; ; places++) {
    const gave = number(grid.value(row, control), grid, control, places);
    if (leeway === null || level === undefined) return { gave, accepted: "" };
    const scale = grid.site.controls[control].whole ? 1 : 10 ** places;
    const least = asked[control][0] < 0 ? -Infinity : 0;
    const low = Math.ceil(Math.max(asked[control][level] - leeway, least) * scale) / scale;
    const high = Math.floor((asked[control][level] + leeway) * scale) / scale;
    const looksMissed = Number(gave) < low || Number(gave) > high;
    if (looksMissed === isMiss || places > decimals[control] + 2)
      return {
        gave,
        accepted: low === high ? `only ${low}` : `${low} to ${high}`,
      };
  }
}

/**
 * How a row differs from the input: "3 more notes, 5 semitones wider."
 * @param {Grid} grid
 * @param {number} row
 */
export function changes(grid, row) {
  if (Bars.same(grid.bar(row), grid.input)) return "The same notes as the input.";
  const parts = grid.site.controls.flatMap((control, index) => {
    const rise = grid.value(row, index) - grid.source.inputValues[index];
    const size = number(Math.abs(rise), grid, index);
    if (size === "0") return [];
    const wording = rise > 0 ? control.more : control.less;
    return wording.replace("{n}", size).replace("{s}", size === "1" ? "" : "s");
  });
  return sentence(parts.join(", ") || "different notes that measure the same as the input");
}

/**
 * The names of the controls on which a row misses.
 * @param {Grid} grid
 * @param {number} row
 */
function missed(grid, row) {
  const names = labels(grid, (index) => grid.misses(row) & (1 << index));
  return names.length === grid.site.controls.length ? "every control" : ALL.format(names);
}

/**
 * Whether the row is what was asked for and, if not, why.
 * @param {Grid} grid
 * @param {number} row
 */
export function verdict(grid, row) {
  if (row === grid.reconstructionRow) {
    return Bars.same(grid.bar(row), grid.input)
      ? {
          title: "At the input.",
          why: "No control has moved, and the model gives it back.",
        }
      : {
          title: "Not an exact copy.",
          why: "No control has moved, but the model does not reproduce the input exactly.",
        };
  }
  if (grid.misses(row))
    return {
      title: `Misses on ${missed(grid, row)}.`,
      why: grid.whyMissed(row),
    };
  if (grid.chart.tolerance.every((each) => each === null)) {
    return {
      title: "Nothing is asked.",
      why: "The pads move bare latent dimensions.",
    };
  }
  return {
    title: "As asked.",
    why: "Each measure is within one level of the request. A level is one cell of a pad.",
  };
}

/**
 * A sentence on how few training bars are like a row's. Empty if there are many.
 * @param {Grid} grid
 * @param {number} row
 */
export function rarity(grid, row) {
  const similar = grid.fewSimilar(row);
  if (similar === null) return "";
  const amount = similar === 0 ? "no bar" : `only ${count(similar, "bar")}`;
  return grid.chart.corpus
    ? sentence(`in ${corpus(grid)}, we found ${amount} like this one`)
    : `The training data has ${amount} like this one.`;
}

/**
 * A sentence on what the pads' link does, or on why it has just moved a dot.
 * @param {State} state
 * @param {Grid | null} grid
 */
export function linking(state, grid) {
  if (!state.linked) return "The pads are independent, as in the paper.";
  const pull = grid && Linking.pull(state, grid);
  if (!grid || !pull || !grid.has(grid.row(pull.from))) {
    return "The other dot moves only to get away from a miss or a rare bar.";
  }
  const row = grid.row(pull.from);
  const fault = grid.misses(row) ? `misses on ${missed(grid, row)}` : `is rare in ${corpus(grid)}`;
  return `The ${["left", "right"][pull.pad]} dot moved too: where it was, the bar ${fault}.`;
}

/** @param {Bar} bar */
export const setting = ({ metre, key }) =>
  [metre, key && Bars.keyName(key)].filter(Boolean).join(", ");

/** @param {Measure} measure */
export const chords = (measure) =>
  measure.chords.map(({ text, name }) => text || `(${name})`).join(" ");

/**
 * What to know of how the model sees a bar: as one of a group, or not exactly.
 * @param {Grid} grid
 * @param {Measure} measure
 */
export function caveats(grid, measure) {
  const { reconstructionRow: row } = grid;
  const { length } = measure.lengths;
  const group = length === 2 ? "two as a pair" : `${length} together`;
  const inexact = grid.has(row) && !Bars.same(grid.bar(row), grid.input);
  return [
    length > 1 && `The model takes these ${group}.`,
    inexact && "The model does not reproduce this bar exactly. Go back to the input to see both.",
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * Why the output is not the bar that the tune holds in its place, if it is not.
 * @param {Grid} grid
 * @param {number} row
 * @param {Measure} measure
 */
export function standing(grid, row, measure) {
  const { variation, next } = measure;
  const at = grid.position(row);
  if (next || Bars.same(grid.bar(row), Tunes.heard(measure)) || !(at || variation)) return "";
  if (!variation || String(variation.at) !== String(at))
    return "Not in your tune until you press Keep.";
  return variation.model === grid.model.name
    ? "This position now gives other notes, since the site or the bars beside this one have changed. Your tune keeps the old ones."
    : "Your tune keeps the notes that another model gave here.";
}

/**
 * What a take came to, and which model did what.
 * @type {(take: Take, before: Tune, after: Tune, model: string) => string}
 */
export function takeOutcome({ bars, remarks }, before, after, model) {
  const changed = after.bars.filter((_, index) => bars[index]).flatMap(({ lengths }) => lengths);
  let summary = `${changed.length} of ${size(after)} changed: the ${model} model’s notes, as the tune model chose.`;
  if (changed.length === 0) summary = "This take changed no bar.";
  else if (before.bars === after.bars) summary = "This take is the one that you already have.";
  else if (after.take && !Tunes.isOfCells(after.take)) summary = ""; // Its remarks say who wrote what.
  return [summary, ...remarks].join(" ").trim();
}

/**
 * Such as "32 bars", of those that are played.
 * @param {Tune} tune
 */
export function size(tune) {
  const bars = tune.bars.filter((measure) => Tunes.isPlayed(measure) && !measure.read.pickup);
  const total = bars.reduce((sum, { lengths }) => sum + lengths.length, 0);
  return total > 0 ? count(total, "bar") : "empty";
}

/**
 * A sentence that credits the tune model with a bar's written notes. Empty if they are not its.
 * @param {Measure} measure
 */
export function inputsAuthor({ writtenBy }) {
  if (!writtenBy) return "";
  return writtenBy === "new" ? "The tune model wrote this bar." : "The tune model fitted this bar.";
}
