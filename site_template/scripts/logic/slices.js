/* global Maps, State */
/* exported Slices */

/** What each pad shows: the row of each of its places, and its three maps. */
const Slices = (() => {
  /** The rows of a pad's cells, and those that its surface maps measure. */
  function plan(state, grid, pad) {
    const rows = State.padRows(state, grid, pad);
    return { pad, rows, mapped: state.fixed ? grid.fixedRows(pad) : rows };
  }

  /** The last slice if nothing has changed, so that views can tell. Null until it is decoded. */
  function make(grid, { pad, rows, mapped }, last) {
    const key = String([rows, mapped[0]]);
    if (last?.grid === grid && last.key === key) return last;
    if (![...rows, ...mapped].every((row) => grid.has(row))) return null;
    const maps = Maps.KINDS.map((kind) => [kind, Maps.make(kind, pad, grid, mapped)]);
    return { grid, key, rows, maps: Object.fromEntries(maps) };
  }

  return { plan, make };
})();
