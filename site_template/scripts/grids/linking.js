/**
 * Moving on the pads. While they are linked, the other pad's dot stays where the visitor left it,
 * unless the bar there is a miss or is rare and a nearby cell is better.
 */

import { last, remembered } from "#helpers.js";

/** @import { Grid } from "#grids/grid.js" */
/** @import { State } from "#state.js" */

/** The most levels that the other dot may move for one step of this one. */
export const SWING = 2;
/** Where cells must be decoded first, only so many other places are tried for each. */
const TRIED = 2;

/** How bad a cell is. A miss is worse than a rare bar. */
const [FINE, RARE, MISS] = [0, 1, 2];

/** @type {(grid: Grid, row: number) => number} */
const fault = (grid, row) =>
  grid.misses(row) ? MISS : grid.fewSimilar(row) === null ? FINE : RARE;

/**
 * The position from which a run of moves on one pad began.
 * @param {State} state
 * @param {Grid} grid
 * @param {number} pad
 */
const origin = (state, grid, pad) =>
  state.lead?.pad === pad ? state.lead.from : grid.levels(state.at);

/**
 * For each place on a pad, the cells that it might give, as `{row, other, distance}`: first the one
 * with the other dot unmoved, then any others, the nearest first.
 * @param {Grid} grid
 * @param {number} pad
 * @param {number[]} from
 */
function candidates(grid, pad, from) {
  const [across, up] = grid.site.pads[1 - pad];
  const [right, above] = [across, up].map((control) => grid.steps ** (3 - control));
  const others = grid.places
    .map(([x, y]) => ({
      other: [x, y],
      by: (x - from[across]) * right + (y - from[up]) * above,
      distance: Math.hypot(x - from[across], y - from[up]),
    }))
    .sort((a, b) => a.distance - b.distance);
  return grid.places.map((place) => {
    const unmoved = grid.row(grid.withPad(from, pad, place));
    const cell = (/** @type {typeof others[0]} */ { other, by, distance }) => ({
      row: unmoved + by,
      other,
      distance,
    });
    if (unmoved === grid.row(from) || !grid.has(unmoved) || fault(grid, unmoved) === FINE) {
      return [cell(others[0])];
    }
    if (grid.source.whole) return others.map(cell);
    const usual = others.filter(({ by }) => by && grid.isUsual(unmoved + by));
    return [others[0], ...usual.slice(0, TRIED)].map(cell);
  });
}

/**
 * The row for each place. Each starts with its best cell, and where two neighbours would swing the
 * other dot too far, the one that strays more falls back on its next best.
 * @param {Grid} grid
 * @param {ReturnType<typeof candidates>} cells
 */
function smoothed(grid, cells) {
  const options = cells.map(([unmoved, ...others]) => {
    const worst = fault(grid, unmoved.row);
    const better = others.filter(({ row }) => fault(grid, row) < worst);
    return [...better.sort((a, b) => fault(grid, a.row) - fault(grid, b.row)), unmoved].reverse();
  });
  const { steps } = grid;
  const pairs = grid.places.flatMap(([x, y], at) => [
    ...(x > 0 ? [[at - steps, at]] : []),
    ...(y > 0 ? [[at - 1, at]] : []),
  ]);
  for (let settled = false; !settled;) {
    settled = true;
    for (const pair of pairs) {
      const [a, b] = pair.map((at) => last(options[at]));
      if (a.other.every((level, axis) => Math.abs(level - b.other[axis]) <= SWING)) continue;
      options[pair[a.distance > b.distance ? 0 : 1]].pop();
      settled = false;
    }
  }
  return options.map((each) => last(each).row);
}

/**
 * The last answer for each pad, since a drag asks the same thing at every move.
 * @type {(grid: Grid) => {from: string, rows: number[]}[]}
 */
const known = remembered(() => []);

/**
 * The row that each place on a pad would give if the other dot stayed where the visitor left it.
 * @type {(state: State, grid: Grid, pad: number) => number[]}
 */
export function unlinkedRows(state, grid, pad) {
  const from = origin(state, grid, pad);
  return grid.places.map((place) => grid.row(grid.withPad(from, pad, place)));
}

/**
 * The row that each place on a pad would give, and the rows that must be decoded to know that.
 * @param {State} state
 * @param {Grid} grid
 * @param {number} pad
 * @returns {{rows: number[], missing: number[]}}
 */
export function padRows(state, grid, pad) {
  const from = origin(state, grid, pad);
  const answers = known(grid);
  if (state.linked && answers[pad]?.from === String(from))
    return { rows: answers[pad].rows, missing: [] };
  const unmoved = unlinkedRows(state, grid, pad);
  const cells = state.linked ? candidates(grid, pad, from) : [];
  const needed = state.linked && !grid.source.whole ? cells.flat().map(({ row }) => row) : unmoved;
  const missing = needed.filter((row) => !grid.has(row));
  if (!state.linked || missing.length > 0) return { rows: unmoved, missing };
  answers[pad] = { from: String(from), rows: smoothed(grid, cells) };
  return { rows: answers[pad].rows, missing };
}

/**
 * The state with one pad's dot at `place`, or the same state if it is there already.
 * @param {State} state
 * @param {Grid} grid
 * @param {number} pad
 * @param {number[]} place
 * @returns {State}
 */
export function moved(state, grid, pad, [x, y]) {
  const [across, up] = grid.site.pads[pad];
  if (state.at?.[across] === x && state.at[up] === y) return state;
  const at = grid.position(padRows(state, grid, pad).rows[x * grid.steps + y]);
  return { ...state, at, lead: state.linked ? { pad, from: origin(state, grid, pad) } : null };
}

/**
 * The pad whose dot the link has moved, and the position without that move. Null if it has not.
 * @param {State} state
 * @param {Grid} grid
 */
export function pull(state, grid) {
  const { lead, at } = state;
  if (!lead || !at) return null;
  const place = grid.site.pads[lead.pad].map((control) => at[control]);
  const from = grid.withPad(lead.from, lead.pad, place);
  return String(from) === String(at) ? null : { pad: 1 - lead.pad, from };
}
