/** The three plots of a pad, as numbers, and the geometry that lines them up with it. */

import * as Words from "#grids/words.js";
import { clamp, last } from "#helpers.js";

/** @import { Grid } from "#grids/grid.js" */

export const KINDS = ["training", "x", "y"];

/**
 * @typedef {object} PadMap
 * @property {number} size Cells to a side.
 * @property {number} inset The share of the pad that lies outside the map, on each side.
 * @property {(x: number, y: number) => number} value
 * @property {(value: number) => string} text
 * @property {(value: number) => number} shade A value's place on the colour scale.
 * @property {string[]} ends
 * @property {string} unit
 * @property {string} scale
 * @property {number} [control] The one that a surface map measures.
 */

/**
 * How far along an axis a level lies, from 0 to 1. Each level is the middle of its cell.
 * @param {number} level
 * @param {number} steps
 */
export const along = (level, steps) => (level + 0.5) / steps;

/**
 * @param {number} fraction
 * @param {number} steps
 */
export const levelAt = (fraction, steps) => clamp(Math.floor(fraction * steps), 0, steps - 1);

/**
 * A pad's map of one kind. A map of an attribute measures the bars of `rows`.
 * @param {string} kind
 * @param {number} pad
 * @param {Grid} grid
 * @param {number[]} rows
 */
export const make = (kind, pad, grid, rows) =>
  kind === "training" ? training(pad, grid) : surface(kind, pad, grid, rows);

/** @type {(pad: number, grid: Grid) => PadMap} */
function training(pad, { chart, steps }) {
  const counts = chart.training[pad];
  const size = counts.length;
  const most = Math.max(1, ...counts.flat());
  return {
    size,
    // The histogram has its own number of levels between the same two limits as the pad.
    inset: along((-0.5 * (steps - 1)) / (size - 1), steps),
    value: (x, y) => counts[x][y],
    text: String,
    shade: (count) => Math.log1p(count) / Math.log1p(most),
    ends: ["0", String(most)],
    unit: "bars",
    scale: chart.corpus ? `bars of ${chart.corpus}, log scale` : "bars, log scale",
  };
}

/** @type {(kind: string, pad: number, grid: Grid, rows: number[]) => PadMap} */
function surface(kind, pad, grid, rows) {
  const control = grid.site.pads[pad][kind === "x" ? 0 : 1];
  const { unit, measure } = grid.site.controls[control];
  const text = (/** @type {number} */ value) => Words.number(value, grid, control);
  // The scale is the span of the request, so colours mean the same wherever the other pad is.
  const [low, high] = [grid.chart.asked[control][0], last(grid.chart.asked[control])];
  return {
    size: grid.steps,
    inset: 0,
    value: (x, y) => grid.value(rows[x * grid.steps + y], control),
    text,
    shade: (value) => clamp((value - low) / (high - low), 0, 1),
    ends: [`≤ ${text(low)}`, `≥ ${text(high)}`],
    unit,
    scale: unit || measure.toLowerCase(),
    control,
  };
}

/**
 * A map's number under a pad's cell.
 * @param {PadMap} map
 * @param {number[]} levels
 * @param {number} steps
 */
export function valueAt(map, levels, steps) {
  const [x, y] = levels.map((level) => Math.round((level * (map.size - 1)) / (steps - 1)));
  return map.value(x, y);
}

/**
 * Round numbers along an axis whose levels have these values, as `{value, at}`.
 * @param {number[]} values
 */
export function ticks(values) {
  const [first, final] = [values[0], last(values)];
  const [low, high] = [Math.min(first, final), Math.max(first, final)];
  if (!(high > low)) return [];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * ([1, 2, 5].find((n) => (high - low) / (n * power) <= 5.5) ?? 10);
  const found = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    const value = Number((count * step).toPrecision(10));
    // Levels that ask for whole numbers are uneven, and several may ask for the same one.
    const exact = values.flatMap((each, level) => (each === value ? [level] : []));
    if (!exact.length && !Number.isInteger(value) && values.every(Number.isInteger)) continue;
    const even = ((value - first) / (final - first)) * (values.length - 1);
    const level = exact.length ? (exact[0] + last(exact)) / 2 : even;
    found.push({ value, at: along(level, values.length) });
  }
  return found;
}
