/** Takes on a site that has no Python. The build has made a few of each kind, and one is applied. */

import * as Tunes from "#document/tune.js";
import * as Sites from "#site.js";

/** @import { Tune, Variation } from "#document/tune.js" */
/** @import { Library } from "#grids/library.js" */
/** @import { TickBar } from "#music/ticks.js" */

/**
 * @typedef {{kind: string, amount?: number, seed: number, model: number}} TakeOptions
 *
 * @typedef {object} Take Its lists have an item for each bar.
 * @property {(Variation | null)[]} variations Cells of the pads.
 * @property {(TickBar | null)[]} [inputs] Bars that the tune model wrote.
 * @property {string[]} remarks
 */

/** @type {(library: Library, tune: Tune, options: TakeOptions) => Promise<Take>} */
export async function pick(library, tune, { kind, amount, seed, model }) {
  const { site } = library;
  const path = site.takes[model];
  if (!path) return { variations: [], remarks: ["This model has no cells for these bars."] };
  /** @type {{cells: Record<number, number[]>, remarks: string[]}[]} */
  const takes = (await library.data(path))[kind === "free" ? `free ${amount}` : kind];
  const { cells, remarks } = takes[seed % takes.length];
  const cellOf = new Map(
    Sites.counted(site.tune).map((index, slot) => [site.grids[index], cells[slot]]),
  );
  const variations = await Promise.all(
    tune.bars.map(async (measure, index) => {
      const cell = cellOf.get(library.stored(tune, index));
      if (!cell || measure.held || !Tunes.isPlayed(measure)) return null;
      const { grid } = await library.grid(tune, index, model);
      return grid?.variation(grid.row(cell)) ?? null;
    }),
  );
  return { variations, remarks };
}
