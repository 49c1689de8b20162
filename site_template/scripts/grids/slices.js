import * as Linking from "#grids/linking.js";
import * as Maps from "#grids/maps.js";

/** @import { Grid } from "#grids/grid.js" */
/** @import { PadMap } from "#grids/maps.js" */
/** @import { State } from "#state.js" */

/**
 * What a pad shows: the row that each of its cells gives, and its three maps.
 * @typedef {{grid: Grid, key: string, rows: number[], maps: Record<string, PadMap>}} Slice
 */

/**
 * The rows of a pad's cells, the rows that its maps measure, and any of those not yet decoded.
 *
 * A map holds the other dot still. If it followed the link's moves of that dot, the map of a
 * control that does nothing would brighten as if it worked.
 * @param {State} state
 * @param {Grid} grid
 * @param {number} pad
 */
export function plan(state, grid, pad) {
  const { rows, missing } = Linking.padRows(state, grid, pad);
  const mapped = state.fixed ? grid.fixedRows(pad) : Linking.unlinkedRows(state, grid, pad);
  return { pad, rows, mapped, missing: [...missing, ...mapped.filter((row) => !grid.has(row))] };
}

/**
 * The planned slice, or null until it is decoded. It is `before` itself if nothing has changed.
 * @type {(grid: Grid, planned: ReturnType<typeof plan>, before: Slice | null) => Slice | null}
 */
export function make(grid, { pad, rows, mapped, missing }, before) {
  const key = String([rows, mapped[0]]);
  if (before?.grid === grid && before.key === key) return before;
  if (missing.length > 0) return null;
  const maps = Maps.KINDS.map((kind) => [kind, Maps.make(kind, pad, grid, mapped)]);
  return { grid, key, rows, maps: Object.fromEntries(maps) };
}
