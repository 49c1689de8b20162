import * as Tunes from "#document/tune.js";
import * as Slices from "#grids/slices.js";

/** @import { Tune } from "#document/tune.js" */
/** @import { Grid } from "#grids/grid.js" */
/** @import { Found, Library } from "#grids/library.js" */
/** @import { Slice } from "#grids/slices.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Position, State } from "#state.js" */

/**
 * @typedef {object} Loaded What has been loaded for the bar that is on the pads.
 * @property {Grid | null} grid
 * @property {string} reason Why there is no grid.
 * @property {number} row The grid's row that is the output.
 * @property {Bar} output With no grid, the input.
 * @property {(Slice | null)[]} slices For each pad.
 * @property {Found[]} compared For each model, while the other models are on show.
 * @property {boolean} loading The bar's grid is on its way.
 * @property {boolean} stale Meanwhile, all of this is still the previous bar's.
 *
 * @typedef {object} Listeners
 * @property {() => void} onChange
 * @property {(name: string, failure: string, error: unknown, retry: () => void) => void} onFailure
 */

/** For how many milliseconds the previous bar's output stays up while the next one's loads. */
const PATIENCE = 200;
/** @type {Found} */
const WAITING = { reason: "Loading…" };

/** Fetches the grid and the cells that the state calls for, and says when they have come. */
export class GridLoader {
  /** @type {Grid | null} */
  grid = null;
  reason = "";
  row = 0;
  /** @type {Bar | null} */
  output = null;
  /** @type {(Slice | null)[]} */
  slices = [];
  /** @type {Found[]} */
  compared = [];
  loading = false;
  stale = false;
  /** @type {Promise<void>} Resolves when `loading` ends. */
  loaded = Promise.resolve();
  /** @type {Promise<void>} Resolves when `stale` ends. */
  fresh = Promise.resolve();

  #identity = "";
  /** @type {Map<number, {identity: string, found: Found}>} By model. */
  #others = new Map();
  /** @type {WeakMap<Grid, Set<string>>} The lists of rows that are being decoded. */
  #fetching = new WeakMap();

  /**
   * @param {Library} library
   * @param {Listeners} listeners
   */
  constructor(library, listeners) {
    this.library = library;
    this.listeners = listeners;
  }

  /**
   * @param {Bar} input
   * @returns {Loaded}
   */
  current(input) {
    const { grid, reason, row, output, slices, compared, loading, stale } = this;
    return { grid, reason, row, output: output ?? input, slices, compared, loading, stale };
  }

  /**
   * The output, if it is the cell at this position. Otherwise null.
   * @param {Position} at
   */
  barAt(at) {
    return at && !this.stale && this.grid?.row(at) === this.row ? this.output : null;
  }

  /**
   * Start fetching the grid of the bar on the pads. False if it is already here or on its way.
   * @param {Tune} tune
   * @param {State} state
   */
  load(tune, { bar, model, at }) {
    const { library, listeners } = this;
    const identity = library.identity(tune, bar, model);
    if (identity === this.#identity) return false;
    this.#identity = identity;
    this.loading = this.stale = true;

    const find = async () => {
      const found = await library.grid(tune, bar, model);
      const row = found.grid?.row(at) ?? 0;
      await found.grid?.decode([row]);
      return { ...found, row };
    };
    const isWanted = () => this.loaded === loaded;
    /** @type {(found: {grid?: Grid, reason?: string, row?: number}, loading?: boolean) => void} */
    const show = ({ grid, reason = "", row = 0 }, loading = false) => {
      if (!isWanted() || !this.loading) return;
      Object.assign(this, { grid: grid ?? null, reason, row, loading, stale: false });
      this.output = grid?.bar(row) ?? null;
      listeners.onChange();
    };
    const fail = (/** @type {unknown} */ error) => {
      if (!isWanted()) return;
      const failure = library.stored(Tunes.request(tune.bars[bar]))
        ? "That bar’s variations did not load."
        : "This bar could not be decoded.";
      listeners.onFailure("grid", `${failure} The tune still plays.`, error, () => {
        this.#identity = "";
        listeners.onChange();
      });
      show({ reason: "Its variations did not load." });
    };
    /** @type {Promise<void>} */
    const loaded = (this.loaded = find().then(show, fail));
    this.fresh = new Promise((resolve) => {
      const giveUpWaiting = () => resolve(show({ reason: "Its variations are loading." }, true));
      const timer = setTimeout(giveUpWaiting, PATIENCE);
      loaded.then(() => resolve(clearTimeout(timer)));
    }).then(() => (isWanted() ? undefined : this.fresh));
    return true;
  }

  /**
   * Make the output the cell at this position, as soon as that has been decoded.
   * @param {Position} at
   */
  follow(at) {
    const { grid } = this;
    if (!grid || this.stale) return;
    const row = grid.row(at);
    if (row !== this.row && this.#need(grid, [row])) [this.row, this.output] = [row, grid.bar(row)];
  }

  /**
   * Work out what the pads and the other models show, and fetch any cells that are missing.
   * @param {Tune} tune
   * @param {State} state
   */
  fillPads(tune, state) {
    const { grid } = this;
    const { pads, models } = this.library.site;
    const isComparing = state.comparing || state.hear === "compared";
    this.compared = isComparing ? models.map((_, model) => this.#other(tune, state, model)) : [];
    if (!grid) this.slices = [];
    else if (!this.stale) {
      const plans = pads.map((_, pad) => Slices.plan(state, grid, pad));
      this.#need(grid, [...plans.flatMap(({ missing }) => missing), grid.reconstructionRow]);
      this.slices = plans.map((plan, pad) => Slices.make(grid, plan, this.slices[pad]));
    }
  }

  /**
   * One model's grid for the bar on the pads, once it has the cell at the state's position.
   * @type {(tune: Tune, state: State, model: number) => Found}
   */
  #other(tune, state, model) {
    const { library, listeners } = this;
    const identity = library.identity(tune, state.bar, model);
    let other = this.#others.get(model);
    if (other?.identity !== identity) {
      const asked = (other = { identity, found: WAITING });
      this.#others.set(model, asked);
      const retry = () => this.#others.delete(model) && listeners.onChange();
      library.grid(tune, state.bar, model).then(
        (found) => {
          asked.found = found;
          listeners.onChange();
        },
        (error) =>
          listeners.onFailure("compared", "Another model’s bars did not load.", error, retry),
      );
    }
    const { grid } = other.found;
    return !grid || this.#need(grid, [grid.row(state.at)]) ? other.found : WAITING;
  }

  /**
   * Whether a grid has these rows. Any that it lacks are fetched.
   * @type {(grid: Grid, rows: number[]) => boolean}
   */
  #need(grid, rows) {
    const missing = [...new Set(rows)].filter((row) => !grid.has(row));
    const [key, fetching] = [String(missing), this.#fetching.get(grid) ?? new Set()];
    if (missing.length > 0 && !fetching.has(key)) {
      this.#fetching.set(grid, fetching.add(key));
      const { onChange, onFailure } = this.listeners;
      const lookAgain = () => fetching.delete(key) && onChange();
      grid.source
        .fetch(missing, missing.length > 1)
        .then(lookAgain, (error) =>
          onFailure("cells", "These cells could not be decoded.", error, lookAgain),
        );
    }
    return missing.length === 0;
  }
}
