/** Takes on a site that has no Python. The build has made a few of each kind, and one is applied. */

import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import * as Sites from "#site.js";

/** @import { Measure, TakeOptions, Tune } from "#document/tune.js" */
/** @import { Library } from "#grids/library.js" */

/**
 * @typedef {object} Take
 * @property {(Partial<Measure> | null)[]} bars For each bar, its new `variation` or `edit`.
 * @property {string[]} remarks
 */

/** @type {(library: Library, tune: Tune, options: TakeOptions, model: number) => Promise<Take>} */
export async function pick(library, tune, options, model) {
  const { site } = library;
  const { kind, amount = 2, seed } = options;
  const path = site.takes[model];
  /** @type {{cells: Record<number, number[]>, remarks: string[]}[] | undefined} */
  const takes = path
    ? (await library.data(path))[kind === "free" ? `free ${amount}` : kind]
    : undefined;
  if (!takes) return { bars: [], remarks: ["This model has no such take of these bars."] };
  const { cells, remarks } = takes[seed % takes.length];
  const slots = new Map(Sites.counted(site.tune).map((index, slot) => [index, slot]));
  const bars = tune.bars.map(async (measure, index) => {
    const cell = cells[slots.get(index) ?? -1];
    const isAsBuilt = library.isBuiltBar(Tunes.request(measure), index);
    if (!cell || !isAsBuilt || !Edits.mayTake(measure, index, options)) return null;
    const { grid } = await library.grid(tune, index, model);
    return grid ? { variation: grid.variation(grid.row(cell)) } : null;
  });
  return { bars: await Promise.all(bars), remarks };
}
