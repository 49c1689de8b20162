import * as Tunes from "#document/tune.js";
import { forPython } from "#studio/python.js";

/** @import { App } from "#app.js" */
/** @import { Tune } from "#document/tune.js" */
/** @import { Grid } from "#grids/grid.js" */
/** @import { Take, TakeOptions } from "#grids/take.js" */
/** @import { Python } from "#studio/python.js" */
/** @import { Engine } from "#workers/engine.js" */

let takeCount = 0;

/**
 * A take of a whole tune. Python makes it, and asks for each run of a model that it needs.
 * @param {App} app @param {Python} python @param {Engine} engine @param {Tune} tune
 * @param {TakeOptions} take
 * @returns {Promise<Take | null>} Null if another has begun meanwhile.
 */
export async function makeTake(app, python, engine, tune, { model, ...take }) {
  const id = ++takeCount;
  python.prepare();
  engine.open(engine.tuneModel);
  const usesCells = !["new", "fit"].includes(take.kind);
  const offered = tune.bars.map((measure) => Tunes.isPlayed(measure) && !measure.held);
  const grids = await Promise.all(
    offered.map(async (isOffered, index) =>
      isOffered && usesCells ? (await app.library.grid(tune, index, model)).grid : undefined,
    ),
  );
  const pads = grids.map((grid, index) => {
    if (!grid) return offered[index] && !usesCells ? {} : null;
    return { position: grid.source.position, asked: grid.chart.asked, usual: grid.chart.usual };
  });
  const document = forPython(tune, await app.backing());
  const { names } = app.site.live;
  /** @type {Python["ask"]} */
  const ask = async (...request) => (id === takeCount ? python.ask(...request) : null);
  let step = await ask("begin_take", { document, take, names, pads }, tune.file);
  while (step && !step.bars) {
    step = await (step.predict
      ? ask("continue_take", {}, { bytes: await predicted(engine, step.predict, step.bytes) })
      : ask("continue_take", { bars: await decoded(grids, step.decode) }));
  }
  if (!step) return null;
  const variations = grids.map((grid, index) => {
    const cell = step.bars[index]?.cell;
    return grid && cell ? grid.variation(grid.row(cell)) : null;
  });
  const inputs = usesCells ? undefined : tune.bars.map((_, index) => step.bars[index]?.input);
  return { variations, inputs, remarks: step.remarks };
}

/**
 * The ticks of each cell that is wanted.
 * @param {(Grid | undefined)[]} grids @param {[number, number[][]][]} wanted Bars, with their cells.
 */
const decoded = (grids, wanted) =>
  Promise.all(
    wanted.map(async ([bar, cells]) => {
      const grid = /** @type {Grid} */ (grids[bar]);
      const rows = cells.map((cell) => grid.row(cell));
      await grid.decode(rows);
      return rows.map((row) => grid.source.cell(row).ticks);
    }),
  );

/**
 * The bytes of the tune model's outputs, end to end as those of its inputs are.
 * @param {Engine} engine @param {Record<string, number[]>} shapes @param {Uint8Array} bytes
 */
async function predicted(engine, shapes, bytes) {
  let at = 0;
  const inputs = Object.entries(shapes).map(([name, shape]) => {
    const { buffer } = bytes.slice(at, (at += shape.reduce((size, count) => size * count, 4)));
    return [name, [name === "tokens" ? new Int32Array(buffer) : new Float32Array(buffer), shape]];
  });
  const outputs = await engine.run(engine.tuneModel, Object.fromEntries(inputs));
  const joined = new Blob([outputs.lengths, outputs.pitches, outputs.new_memory]);
  return new Uint8Array(await joined.arrayBuffer());
}
