import { clamp } from "#helpers.js";
import * as Bars from "#music/bars.js";

/** @import { Request, Variation } from "#document/tune.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Site } from "#site.js" */
/** @import { Position } from "#state.js" */

/**
 * @typedef {object} Chart What is known of a model's pads before any cell is decoded.
 * @property {number[][]} asked For each control, the attribute's value at each level.
 * @property {number[][]} latent
 * @property {(number | null)[]} tolerance The size of a level, or null if a control asks nothing.
 * @property {number[]} decimals
 * @property {string} faults What the model does wrong over the whole grid, as a sentence.
 * @property {string | null} corpus Where `training` was counted, if not in the training data.
 * @property {string} cases A digit for each cell: which obstacle, if any, stands in its way.
 * @property {number[][]} reasons An index into `sentences`, by case and by missed controls as bits.
 * @property {string[]} sentences
 * @property {string} usual A digit for each cell: 1 where bars exist and are usual.
 * @property {number[][][]} training For each pad, the training bars by level.
 *
 * @typedef {{ticks: number[], values: number[], similar?: number}} Cell
 *
 * @typedef {object} Source Its rows are the cells, then each pad's fixed surface, then the input.
 * @property {Chart} chart
 * @property {number[]} inputValues
 * @property {number[]} position
 * @property {number} lowest
 * @property {boolean} whole Whether every row is at hand.
 * @property {(row: number) => boolean} has
 * @property {(row: number) => Cell} cell For a row that it has.
 * @property {(rows: number[], forPads?: boolean) => Promise<void>} fetch Rows for the pads are
 *   given up when the pads ask for others.
 */

/** One model's variations of one bar of a tune, and how each is judged. */
export class Grid {
  /**
   * `input` is the bar as written.
   * @param {Source} source
   * @param {Site} site
   * @param {number} model
   * @param {Request} request
   * @param {Bar} input
   */
  constructor(source, site, model, request, input) {
    this.source = source;
    this.site = site;
    this.model = site.models[model];
    this.request = request;
    this.input = input;
    this.chart = source.chart;
    const steps = (this.steps = site.steps);
    this.cellCount = steps ** 4;
    this.reconstructionRow = this.cellCount + 2 * steps ** 2;
    /** Where the input is drawn: between levels, and at the edge if it lies beyond the pads. */
    this.home = source.position.map((level) => clamp(level, 0, steps - 1));
    /** A pad's places as `[x, y]`, in the order of every list of its rows. */
    this.places = Array.from({ length: steps ** 2 }, (_, at) => [
      Math.floor(at / steps),
      at % steps,
    ]);
  }

  /**
   * A position's levels. For the input's position, the levels nearest to it.
   * @param {Position} position
   */
  levels(position) {
    return position ?? this.home.map(Math.round);
  }

  /** @param {Position} position */
  row(position) {
    return position?.reduce((row, level) => row * this.steps + level) ?? this.reconstructionRow;
  }

  /** @param {number} row */
  position(row) {
    if (row >= this.cellCount) return null;
    return [3, 2, 1, 0].map((power) => Math.floor(row / this.steps ** power) % this.steps);
  }

  /**
   * `levels` with one pad at another place.
   * @param {number[]} levels
   * @param {number} pad
   * @param {number[]} place
   */
  withPad(levels, pad, [x, y]) {
    const [across, up] = this.site.pads[pad];
    return levels.with(across, x).with(up, y);
  }

  /**
   * Whether a cell's bars exist and are usual in the training data.
   * @param {number} row
   */
  isUsual(row) {
    return this.chart.usual[row] === "1";
  }

  /**
   * A pad's rows with the other pad at the input's exact values.
   * @param {number} pad
   */
  fixedRows(pad) {
    return this.places.map((_, place) => this.cellCount + pad * this.steps ** 2 + place);
  }

  /** @param {number} row */
  has(row) {
    return this.source.has(row);
  }

  /** @param {number[]} rows */
  decode(rows) {
    return this.source.fetch(rows);
  }

  /**
   * A row's notes, in the bar's own time. Ticks that equal the input's give the written bar.
   * @param {number} row
   * @returns {Bar}
   */
  bar(row) {
    const [{ ticks }, { input, times }] = [this.source.cell(row), this.request];
    if (ticks.every((tick, at) => tick === input.ticks[at])) return this.input;
    const { metre, key, length } = this.input;
    return Bars.fromTicks({ ticks, metre, key }, times, length);
  }

  /**
   * @param {number} row
   * @returns {Variation}
   */
  variation(row) {
    return { notes: this.bar(row).notes, at: this.position(row), model: this.model.name };
  }

  /**
   * @param {number} row
   * @param {number} control
   */
  value(row, control) {
    return this.source.cell(row).values[control];
  }

  /**
   * The numbers that label a control's axis.
   * @param {number} control
   */
  axis(control) {
    return this.chart[this.model.axes[control].latent ? "latent" : "asked"][control];
  }

  /**
   * A bit for each control on which the row is more than a level from its request.
   * @param {number} row
   */
  misses(row) {
    if (row >= this.cellCount) return 0;
    const [{ asked, tolerance }, { values }] = [this.chart, this.source.cell(row)];
    let bits = 0;
    for (
      let control = 3, rest = row;
      control >= 0;
      control--, rest = Math.floor(rest / this.steps)
    ) {
      const gap = Math.abs(values[control] - asked[control][rest % this.steps]);
      if (gap > (tolerance[control] ?? Infinity)) bits |= 1 << control;
    }
    return bits;
  }

  /** @param {number} row */
  whyMissed(row) {
    const { cases, reasons, sentences } = this.chart;
    return sentences[reasons[parseInt(cases[row], 36)][this.misses(row)]];
  }

  /**
   * How many training bars are like the row's, if that is known to be few; otherwise null.
   * @param {number} row
   */
  fewSimilar(row) {
    const { similar = Infinity } = this.source.cell(row);
    return similar < this.site.fewSimilarBars ? similar : null;
  }
}
