/* global Bars, Site, Ticks */
/* exported Grid, clamp */

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * One model's variations of one input bar, and how each is judged.
 *
 * The cells come from a source: `{chart, input, inputValues, position, lowest}` and two methods.
 * `cell(row)` gives `{ticks, values}`, or undefined until `fetch(rows)` has resolved for that row.
 * Rows are the cells, then each pad's fixed surface, then the reconstruction.
 *
 * A position is four levels counted from 0, or null for the input's own place.
 */
class Grid {
  /** `slot` is null for a visitor's own bar. */
  constructor(source, site, model, slot) {
    Object.assign(this, { source, site, model, slot, chart: source.chart, steps: site.steps });
    this.cellCount = this.steps ** 4;
    this.reconstructionRow = this.cellCount + 2 * this.steps ** 2;
    this.times = Ticks.times(source.input.metre);
    this.input = this.barOf(source.input.ticks);
    /** Where the input is drawn: between levels, and at the edge if it lies beyond the pads. */
    this.home = source.position.map((level) => clamp(level, 0, this.steps - 1));
    /** A pad's places as `[x, y]`, in the order of every list of its rows. */
    this.places = Array.from({ length: this.steps ** 2 }, (_, place) => [
      Math.floor(place / this.steps),
      place % this.steps,
    ]);
  }

  /** The levels that a move starts from. */
  levels(position) {
    return position ?? this.home.map(Math.round);
  }

  row(position) {
    return position?.reduce((row, level) => row * this.steps + level) ?? this.reconstructionRow;
  }

  position(row) {
    if (row >= this.cellCount) return null;
    return [3, 2, 1, 0].map((power) => Math.floor(row / this.steps ** power) % this.steps);
  }

  /** `levels` with one pad at another place. */
  withPad(levels, pad, [x, y]) {
    const [across, up] = this.site.pads[pad];
    return levels.with(across, x).with(up, y);
  }

  /** Whether a cell's bars exist and are usual in the training data. */
  isUsual(row) {
    return this.chart.usual[row] === "1";
  }

  /** The usual cell that has `pad` at `place`, and the other pad nearest to where `from` has it. */
  linked(pad, place, from) {
    const [across, up] = this.site.pads[1 - pad];
    const corner = this.withPad([0, 0, 0, 0], pad, place);
    const [first, right, above] = [
      this.row(corner),
      this.steps ** (3 - across),
      this.steps ** (3 - up),
    ];
    let [nearest, least] = [[from[across], from[up]].map(Math.round), Infinity];
    for (const other of this.places) {
      if (!this.isUsual(first + other[0] * right + other[1] * above)) continue;
      const distance = (other[0] - from[across]) ** 2 + (other[1] - from[up]) ** 2;
      if (distance < least) [nearest, least] = [other, distance];
    }
    return this.withPad(corner, 1 - pad, nearest);
  }

  /** A pad's rows with the other pad at the input's exact values. */
  fixedRows(pad) {
    return this.places.map((_, place) => this.cellCount + pad * this.steps ** 2 + place);
  }

  has(row) {
    return this.source.cell(row) !== undefined;
  }

  barOf(ticks) {
    if (this.slot) return Site.placed(this.slot, ticks);
    return Bars.fromTicks({ ...this.source.input, ticks }, this.times);
  }

  bar(row) {
    return this.barOf(this.source.cell(row).ticks);
  }

  value(row, control) {
    return this.source.cell(row).values[control];
  }

  /** The numbers that label a control's axis. */
  axis(control) {
    return this.chart[this.model.axes[control].latent ? "latent" : "asked"][control];
  }

  /** A bit for each control on which the row is more than a level from its request. */
  misses(row) {
    const { asked, tolerance } = this.chart;
    const missed = (level, control) =>
      Math.abs(this.value(row, control) - asked[control][level]) > (tolerance[control] ?? Infinity);
    const levels = this.position(row) ?? [];
    return levels.reduce((bits, level, control) => bits | (missed(level, control) << control), 0);
  }

  whyMissed(row) {
    const { cases, reasons, sentences } = this.chart;
    return sentences[reasons[parseInt(cases[row], 36)][this.misses(row)]];
  }

  /** How many training bars are like the row's, if that is known to be few; otherwise null. */
  fewSimilar(row) {
    const { similar } = this.source.cell(row);
    return similar < this.site.fewSimilarBars ? similar : null;
  }
}
