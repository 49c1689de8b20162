/* global Bars */
/* exported Grid, clamp */

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * One model's variations of one input bar.
 *
 * A position is four levels counted from 0, or null for the input's own place. The data is a table
 * whose rows are the cells, then each pad's fixed surface, then the reconstruction and the input.
 */
class Grid {
  constructor(data, site, model) {
    this.data = data;
    this.site = site;
    this.model = model;
    this.steps = site.steps;
    this.surfacesRow = this.steps ** 4;
    this.reconstructionRow = this.surfacesRow + 2 * this.steps ** 2;
    this.sourceRow = this.reconstructionRow + 1;
    this.source = this.bar(this.sourceRow);
    /** Where the input is drawn: between levels, and at the edge if it lies beyond the pads. */
    this.home = data.position.map((level) => clamp(level, 0, this.steps - 1));
  }

  /** The levels that a move starts from. */
  levels(position) {
    return position ?? this.home.map(Math.round);
  }

  row(position) {
    return position?.reduce((row, level) => row * this.steps + level) ?? this.reconstructionRow;
  }

  /** The row that `pad` reaches at (x, y) while the other pad stays at `levels`. */
  padRow(pad, x, y, levels) {
    const [across, up] = this.site.pads[pad];
    return this.row(levels.with(across, x).with(up, y));
  }

  /** The row at (x, y) on `pad` with the other pad at the input's exact values. */
  fixedRow(pad, x, y) {
    return this.surfacesRow + (pad * this.steps + x) * this.steps + y;
  }

  bar(row) {
    const code = this.data.codes.slice(row * Bars.TICKS, (row + 1) * Bars.TICKS);
    return { lowest: this.data.lowest, code };
  }

  output(position) {
    return this.bar(this.row(position));
  }

  value(row, control) {
    return this.data.values[control][row] / 10 ** this.site.controls[control].decimals;
  }

  /** What each level of a control asks for, in the attribute's own unit. */
  asked(control) {
    return this.data.asked[control];
  }

  /** The numbers that label a control's axis. */
  axis(control) {
    return this.model.musicalUnits ? this.asked(control) : this.data.latent[control];
  }

  /** A bit for each control on which the row is more than a level from its request. */
  misses(row) {
    return row < this.surfacesRow ? parseInt(this.data.misses[row], 16) : 0;
  }

  /** Why no bar can satisfy a cell: "" if one can, and null if that is not known. */
  obstacle(row) {
    return this.data.obstacles && this.site.obstacles[parseInt(this.data.obstacles[row], 16)];
  }

  /** How many training bars are like the row's, if that is known to be few; otherwise null. */
  fewSimilar(row) {
    const count = this.data.similar ? parseInt(this.data.similar[row], 16) : Infinity;
    return count < this.site.fewSimilarBars ? count : null;
  }
}
