import * as Ticks from "#music/ticks.js";

/** @import { Cell, Source } from "#grids/grid.js" */

/**
 * A source whose cells the build decoded, so that all of them are at hand.
 * @implements {Source}
 */
export class Table {
  whole = true;

  /** @param {any} data As `generator/site/page.py` writes it. */
  constructor(data) {
    this.data = data;
    this.chart = data.chart;
    this.inputValues = data.inputValues;
    this.position = data.position;
    this.lowest = data.lowest;
    this.codes = data.codes.split(" ");
    /** For each row, the index of its bar among the distinct ones. */
    this.places = new Uint32Array(data.repeats.length);
    for (let [row, count] = [0, 0]; row < this.places.length; row++) {
      this.places[row] = data.repeats[row] ? this.places[row - data.repeats[row]] : count++;
    }
    /** @type {Cell[]} */
    this.cells = Array(this.codes.length);
  }

  has() {
    return true;
  }

  /** @param {number} row */
  cell(row) {
    return (this.cells[this.places[row]] ??= new StoredCell(this, this.places[row]));
  }

  async fetch() {}
}

/** Most cells are only ever judged, so their notes are read when they are first wanted. */
class StoredCell {
  /** @type {number[] | undefined} */
  #ticks;

  /**
   * @param {Table} table
   * @param {number} place
   */
  constructor(table, place) {
    const { values, valueIndex, similar } = table.data;
    this.table = table;
    this.place = place;
    this.values = [0, 1, 2, 3].map((control) => values[control][valueIndex[control][place]]);
    this.similar = Number(similar[place]);
  }

  get ticks() {
    return (this.#ticks ??= Ticks.fromCode(this.table.codes[this.place], this.table.lowest));
  }
}
