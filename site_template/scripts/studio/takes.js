import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import * as Sites from "#site.js";
import { forPython, isOnScore } from "#studio/python.js";

/** @import { Taker } from "#actions.js" */
/** @import { Track, Tune, Variation } from "#document/tune.js" */
/** @import { Grid } from "#grids/grid.js" */
/** @import { Library } from "#grids/library.js" */
/** @import { Python, Replier } from "#studio/python.js" */
/** @import { Engine } from "#workers/engine.js" */

/**
 * @typedef {{at: number[], abc: string, changed: number[]}} Alternative A cell, its bar on a staff,
 *   and the times of the notes that the written bar lacks.
 * @typedef {{alternatives: Alternative[], remarks: string[]}} Alternatives The remarks say why a bar
 *   has none.
 */

/** The jobs of `generator/site/takes.py`. Python has the rules, and asks here for each model run. */
export class Takes {
  /**
   * @param {Python} python
   * @param {Engine} engine
   * @param {Library} library
   * @param {() => Promise<Track[]>} backing
   */
  constructor(python, engine, library, backing) {
    this.python = python;
    this.engine = engine;
    this.library = library;
    this.backing = backing;
  }

  /** @type {Taker} */
  make = async (tune, options, model) => {
    const bars = [...tune.bars.keys()].filter((index) =>
      Edits.mayTake(tune.bars[index], index, options),
    );
    if (bars.length === 0)
      return {
        bars: [],
        remarks: [options.only?.length === 0 ? "No bar is empty." : "The bars are held."],
      };
    const { answer, variation } = await this.#run("take", tune, model, { options, bars });
    const taken = tune.bars.map((_, index) => {
      const fields = answer.bars[index] ?? null;
      return fields?.cell ? { variation: variation(index, fields.cell) } : fields;
    });
    const hasGrids = answer.remarks.length > 0 || taken.some(Boolean) || !Tunes.isOfCells(options);
    const { reason = "" } = hasGrids ? {} : await this.library.grid(tune, bars[0], model);
    return { bars: taken, remarks: reason ? [reason] : answer.remarks };
  };

  /**
   * A bar's best alternatives under the main model.
   * @type {(tune: Tune, bar: number) => Promise<Alternatives>}
   */
  async alternatives(tune, bar) {
    const { site } = this.library;
    const measure = tune.bars[bar];
    const isSilent = Tunes.written(measure).notes.length === 0;
    if (!Tunes.request(measure) || isSilent || measure.omitted)
      return { alternatives: [], remarks: [] };
    if (Sites.isAsBuilt(tune, site) && bar === Sites.firstBar(tune, site)) return site.alternatives;
    return (await this.#run("alternatives", tune, 0, { bar })).answer;
  }

  /**
   * For each bar that echoes what a bar's variation changed, a variation to match it, or null.
   * @type {(tune: Tune, bar: number) => Promise<[number, Variation | null][]>}
   */
  async carry(tune, bar) {
    const cell = tune.bars[bar].variation?.at;
    const { answer, variation } = await this.#run("carry", tune, 0, { bar, cell });
    return Object.entries(answer.cells).map(([index, at]) => [
      Number(index),
      at && variation(Number(index), at),
    ]);
  }

  /**
   * Run a job. `variation` then gives the notes of any cell that the job had decoded.
   * @param {string} job
   * @param {Tune} tune
   * @param {number} model
   * @param {object} details
   */
  async #run(job, tune, model, details) {
    const { python, engine, library } = this;
    // All that will be needed loads at once. A failure is reported where it is used.
    python.prepare();
    engine.open(engine.tuneModel);
    /** @type {Record<number, Grid>} */
    const grids = {};
    const padsOf = async (/** @type {number} */ index) => {
      const { grid } = await library.grid(tune, index, model);
      if (!grid) return null;
      grids[index] = grid;
      return { position: grid.source.position, asked: grid.chart.asked, usual: grid.chart.usual };
    };
    const ticksOf = async (/** @type {[number, number[][]]} */ [index, cells]) => {
      const rows = cells.map((cell) => grids[index].row(cell));
      await grids[index].decode(rows);
      return rows.map((row) => grids[index].source.cell(row).ticks);
    };
    /** @type {Replier} */
    const reply = ({ pads, decode, predict }, bytes) =>
      predict
        ? this.#predict(predict, bytes)
        : Promise.all(pads?.map(padsOf) ?? decode.map(ticksOf));

    const document = forPython(tune, await this.backing(), isOnScore);
    const answer = await python.ask(
      job,
      { document, names: library.site.live.names, ...details },
      { reply },
    );
    /** @type {(index: number, cell: number[]) => Variation} */
    const variation = (index, cell) => grids[index].variation(grids[index].row(cell));
    return { answer, variation };
  }

  /**
   * The bytes of the tune model's outputs, end to end as those of its inputs are.
   * @type {(shapes: Record<string, number[]>, bytes: Uint8Array) => Promise<Uint8Array>}
   */
  async #predict(shapes, bytes) {
    const { engine } = this;
    let at = 0;
    const inputs = Object.entries(shapes).map(([name, shape]) => {
      const { buffer } = bytes.slice(at, (at += shape.reduce((size, count) => size * count, 4)));
      return [name, [name === "tokens" ? new Int32Array(buffer) : new Float32Array(buffer), shape]];
    });
    const outputs = await engine.run(engine.tuneModel, Object.fromEntries(inputs));
    const joined = new Blob([outputs.lengths, outputs.pitches, outputs.new_memory]);
    return new Uint8Array(await joined.arrayBuffer());
  }
}
