/* global Bars, Spelling, clamp */
/* exported Take */

/** How "Vary the whole tune" chooses each bar's cell. The `vary` command has the same rule. */
const Take = (() => {
  /** Numbers between 0 and 1 that depend only on the text. */
  function randomFrom(text) {
    let state = [...text].reduce((hash, letter) => Math.imul(hash, 31) + letter.charCodeAt(0), 7);
    return () => {
      state = (state + 0x9e3779b9) | 0;
      const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
      const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
      return (((again ^ (again >>> 15)) >>> 0) + 0.5) / 2 ** 32;
    };
  }

  /** A point `amount` levels from the input, in a direction that equal bars share. */
  function target(grid, amount, seed) {
    const random = randomFrom(`${seed} ${Spelling.write(Bars.fromTicks(grid.source.input))}`);
    const normal = () => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    const direction = grid.home.map(normal);
    const scale = amount / Math.hypot(...direction);
    return grid.home.map((level, at) => clamp(level + direction[at] * scale, 0, grid.steps - 1));
  }

  /** The row nearest to the target whose bar is not the input: a usual one, if there is any. */
  function nearest(grid, wanted) {
    const outside = 4 * grid.steps ** 2; // More than any squared distance.
    let [best, least] = [null, Infinity];
    for (let row = 0; row < grid.cellCount; row++) {
      let cost = grid.isUsual(row) ? 0 : outside;
      if (cost >= least) continue;
      grid.position(row).forEach((level, at) => (cost += (level - wanted[at]) ** 2));
      if (cost < least && !Bars.same(grid.bar(row), grid.input)) [best, least] = [row, cost];
    }
    return best;
  }

  /** The cell's position, or null if the model gives the input everywhere. */
  function choose(grid, amount, seed) {
    const row = nearest(grid, target(grid, (amount * (grid.steps - 1)) / 9, seed));
    return row === null ? null : grid.position(row);
  }

  return { target, nearest, choose };
})();
