import { last } from "#helpers.js";
import * as Ticks from "#music/ticks.js";

/** @import { Cell, Chart } from "#grids/grid.js" */
/** @import { Decoding, Library } from "#grids/library.js" */
/** @import { Engine } from "#workers/engine.js" */

/** Rows to a run: few enough that a new edit never waits long behind an old one's pads. */
const BATCH = 64;
/** The graph's word for a control that is left where the input has it. */
const UNSET = -1;
const MAY_NOT_EXIST = "The model did not find such a bar, and one this short may not exist.";

/**
 * @typedef {object} Order A call to `fetch` that is still waiting.
 * @property {number[]} rows
 * @property {boolean} forPads
 * @property {Map<number, Cell>} cells
 * @property {(rows: number[]) => Promise<unknown>} decode
 * @property {() => void} resolve
 * @property {(error: unknown) => void} reject
 *
 * @typedef {Record<string, Int32Array>} Outputs
 */

/** Gives the page, for any request, a source of cells like a stored one, but decoded on demand. */
export class Decoder {
  /**
   * @param {Library} library
   * @param {Engine} engine
   */
  constructor(library, engine) {
    this.library = library;
    this.site = library.site;
    this.engine = engine;
    /** @type {Order[]} */
    this.orders = [];
  }

  /**
   * Start loading a model, ahead of its first use.
   * @param {number} model
   */
  async prepare(model) {
    const facts = this.library.data(this.site.live.models[model].facts);
    return (await Promise.all([facts, this.engine.open(model)]))[0];
  }

  /** @type {Decoding["open"]} */
  async open({ input, context }, model) {
    const facts = await this.prepare(model);
    /** @type {Chart | undefined} */
    const chart = facts.charts[input.metre];
    if (!chart) return facts.refusals[input.metre] ?? `This model does not take ${input.metre}.`;

    /** @type {(values: number[], width: number, padding: number) => [Int32Array, number[]]} */
    const padded = (values, width, padding) => [
      Int32Array.from({ length: width }, (_, at) => values[at] ?? padding),
      [1, width],
    ];
    /** @type {Record<string, [Int32Array, number[]]>} */
    const inputs = {
      bar: padded(input.ticks, facts.width, Ticks.REST),
      metre: [Int32Array.of(Ticks.METRES.indexOf(input.metre)), [1]],
      context: padded(context, 5 + facts.width, 0),
    };
    /** @type {Map<number, Cell>} */
    const cells = new Map();
    const decode = async (/** @type {number[]} */ rows) => {
      const levels = Int32Array.from(rows.flatMap((row) => this.levels(row)));
      /** @type {Outputs} */
      const outputs = await this.engine.run(model, {
        ...inputs,
        cells: [levels, [rows.length, 4]],
      });
      rows.forEach((row, place) => {
        const start = place * facts.width;
        const ticks = [...outputs.bars.subarray(start, start + input.ticks.length)];
        cells.set(row, { ticks, values: this.values(outputs, place + 1) });
      });
      return outputs;
    };

    const { steps, pads } = this.site;
    const outputs = await decode([steps ** 4 + pads.length * steps ** 2]);
    if (!outputs.fits[0]) return facts.tooWide;
    // The model works at its own pitch, and an attribute such as register is shown at the input's.
    const [shift] = outputs.shift;
    const asked = chart.asked.map((levels, control) =>
      levels.map((value) => value - shift * facts.perSemitone[control]),
    );
    // The chart is a whole bar's, and a short bar has no room for all that a whole one can hold.
    const isShort = context[4] < input.ticks.length;
    const sentences = chart.sentences.map((text) =>
      isShort ? text.replace(/^Such a bar can exist.*/, MAY_NOT_EXIST) : text,
    );
    return {
      chart: { ...chart, asked, sentences },
      inputValues: this.values(outputs, 0),
      position: [...outputs.position],
      lowest: Ticks.LOWEST - shift,
      whole: false,
      has: (row) => cells.has(row),
      cell: (row) => /** @type {Cell} */ (cells.get(row)),
      fetch: (rows, forPads = false) =>
        new Promise((resolve, reject) => {
          this.orders.push({ rows: [...new Set(rows)], forPads, cells, decode, resolve, reject });
          if (this.orders.length === 1) this.work();
        }),
    };
  }

  /**
   * Rows are the cells, then each pad's fixed surface, then the reconstruction.
   * @param {number} row
   */
  levels(row) {
    const { steps, pads } = this.site;
    const digit = (/** @type {number} */ power) => Math.floor(row / steps ** power) % steps;
    if (row < steps ** 4) return [3, 2, 1, 0].map(digit);
    const levels = [UNSET, UNSET, UNSET, UNSET];
    const pad = pads[Math.floor((row - steps ** 4) / steps ** 2)];
    return pad ? levels.with(pad[0], digit(1)).with(pad[1], digit(0)) : levels;
  }

  /**
   * @param {Outputs} outputs
   * @param {number} place
   */
  values({ numerators, denominators }, place) {
    return [0, 1, 2, 3].map(
      (control) => numerators[4 * place + control] / denominators[4 * place + control],
    );
  }

  /**
   * Serve the orders a batch at a time: single cells, which are heard, then takes, and then the
   * newest pads. Older pads are off the screen by then, so they are settled without being decoded.
   */
  async work() {
    while (this.orders.length > 0) {
      const { orders } = this;
      const order =
        orders.findLast(({ rows }) => rows.length === 1) ??
        orders.find(({ forPads }) => !forPads) ??
        last(orders);
      const done = orders.filter((each) => each === order || (each.forPads && order.forPads));
      const missing = order.rows.filter((row) => !order.cells.has(row));
      try {
        if (missing.length > 0) await order.decode(missing.slice(0, BATCH));
        if (missing.length > BATCH) continue;
      } catch (error) {
        order.reject(error);
      }
      for (const each of done) each.resolve();
      this.orders = this.orders.filter((each) => !done.includes(each));
    }
  }
}
