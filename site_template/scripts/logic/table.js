/* global Ticks */
/* exported Table */

/** A source whose cells the build decoded, so that all of them are at hand. See `Grid`. */
class Table {
  constructor(data) {
    const { chart, input, inputValues, position, lowest } = data;
    Object.assign(this, { data, chart, input, inputValues, position, lowest });
    this.codes = data.codes.split(" ");
    /** For each row, its place among the distinct bars. */
    this.places = new Uint32Array(data.repeats.length);
    let count = 0;
    data.repeats.forEach(
      (back, row) => (this.places[row] = back ? this.places[row - back] : count++),
    );
    this.cells = new Map();
  }

  cell(row) {
    const place = this.places[row];
    if (!this.cells.has(place)) {
      const { values, valueIndex, similar } = this.data;
      this.cells.set(place, {
        ticks: Ticks.fromCode(this.codes[place], this.lowest),
        values: values.map((found, control) => found[valueIndex[control][place]]),
        similar: similar ? Number(similar[place]) : undefined,
      });
    }
    return this.cells.get(place);
  }

  async fetch() {}
}
