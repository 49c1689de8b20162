import * as Tunes from "#document/tune.js";
import { Grid } from "#grids/grid.js";
import { Table } from "#grids/table.js";

/** @import { Request, Tune } from "#document/tune.js" */
/** @import { Source } from "#grids/grid.js" */
/** @import { Site, StoredGrids } from "#site.js" */

/**
 * @typedef {{grid: Grid, reason?: undefined} | {grid?: undefined, reason: string}} Found
 * @typedef {{open(request: Request, model: number): Promise<Source | string>}} Decoding Resolves to
 *   a source of cells, or to the reason why the model cannot take the bar.
 */

/** Grids that have been decoded live are forgotten, oldest first, beyond this many. */
const MOST_DECODED = 200;
const NOT_LIVE = "This site has no variations of this bar. One built with --live can vary any bar.";

/** @param {Request | null} request */
const keyOf = (request) =>
  request ? String([request.input.metre, request.input.ticks, "in", request.context]) : "";

/** The site's assets, each loaded when it is first needed. A bar's grid is found by its request. */
export class Library {
  /**
   * @param {Site} site
   * @param {(path: string) => Promise<any>} loadData
   */
  constructor(site, loadData) {
    this.site = site;
    this.loadData = loadData;
    /** @type {Map<string, Promise<any>>} */
    this.loading = new Map();
    /** @type {string[]} */
    this.decoded = [];
    /** @type {Decoding | null} On a live site. */
    this.decoder = null;
    /** @type {((tune: Tune, index: number) => Promise<number[] | null>) | null} On a live site. */
    this.contextOf = null;
    this.builtKeys = site.tune.bars.map((measure) => keyOf(Tunes.request(measure)));
  }

  /**
   * Call `load` once for each key. A failure is forgotten, so the next call tries again.
   * @type {<T>(key: string, load: () => Promise<T>) => Promise<T>}
   */
  once(key, load) {
    const forget = (/** @type {unknown} */ error) => {
      this.loading.delete(key);
      throw error;
    };
    const promise = this.loading.get(key) ?? load().catch(forget);
    this.loading.set(key, promise);
    return promise;
  }

  /** @param {string} path */
  data(path) {
    return this.once(path, () => this.loadData(path));
  }

  /**
   * The grids that the build decoded for a request, if it is that of one of the built tune's bars.
   * @param {Request | null} request
   * @returns {StoredGrids | undefined}
   */
  stored(request) {
    return this.site.grids[this.builtKeys.indexOf(keyOf(request))];
  }

  /**
   * Whether a request is that of the built tune's bar at an index.
   * @type {(request: Request | null, index: number) => boolean}
   */
  isBuiltBar(request, index) {
    return this.builtKeys[index] === keyOf(request);
  }

  /**
   * Text that is equal for bars that `grid` would give equal answers for.
   * @param {Tune} tune
   * @param {number} index
   * @param {number} model
   */
  identity(tune, index, model) {
    const measure = tune.bars[index];
    const [request, near] = [Tunes.request(measure), Tunes.drawingsNear(tune, index)];
    return JSON.stringify([keyOf(request), near, Tunes.written(measure), measure.reason, model]);
  }

  /**
   * A bar's grid, or the reason why the model has none for it.
   * @param {Tune} tune
   * @param {number} index
   * @param {number} model
   * @returns {Promise<Found>}
   */
  async grid(tune, index, model) {
    const measure = tune.bars[index];
    const request = Tunes.request(measure);
    if (!request) return { reason: measure.reason };
    if (this.contextOf && Tunes.drawingsNear(tune, index).length > 0) {
      request.context = (await this.contextOf(tune, index)) ?? request.context;
    }
    const source = await this.source(request, model);
    if (typeof source === "string") return { reason: source };
    return { grid: new Grid(source, this.site, model, request, Tunes.written(measure)) };
  }

  /** @type {Decoding["open"]} */
  async source(request, model) {
    const stored = this.stored(request);
    const path = stored?.paths[model];
    if (path) return this.once(path, async () => new Table(await this.loadData(path)));
    const { decoder, decoded } = this;
    if (stored || !decoder) return stored?.reasons[model] ?? NOT_LIVE;
    const key = `${model} ${keyOf(request)}`;
    if (!this.loading.has(key)) decoded.push(key);
    if (decoded.length > MOST_DECODED) this.loading.delete(decoded.splice(0, 1)[0]);
    return this.once(key, () => decoder.open(request, model));
  }
}
