import { Remote } from "#workers/remote.js";

/** @import { OnProgress, Pack, Runtime } from "#workers/remote.js" */

/** The models' graphs in a worker, each loaded when it is first needed. */
export class Engine {
  /** @type {Map<number, Promise<unknown>>} */
  #opened = new Map();

  /**
   * @param {{engine: Runtime, models: {pack: Pack}[], tuneModel: {pack: Pack}}} live
   * @param {OnProgress} onProgress
   */
  constructor(live, onProgress) {
    this.models = [...live.models, live.tuneModel];
    this.tuneModel = live.models.length;
    this.remote = new Remote(live.engine, onProgress, () => this.#opened.clear());
  }

  /**
   * What failed to load is forgotten, so that the next use tries again.
   * @param {number} model
   */
  open(model) {
    if (!this.#opened.has(model)) {
      const opening = this.remote.call("open", model, [this.models[model].pack]);
      opening.catch(() => this.#opened.delete(model));
      this.#opened.set(model, opening);
    }
    return this.#opened.get(model);
  }

  /**
   * @param {number} model
   * @param {Record<string, [Int32Array | Float32Array, number[]]>} inputs Each with its shape.
   * @returns {Promise<Record<string, any>>} Flat typed arrays.
   */
  async run(model, inputs) {
    await this.open(model);
    return this.remote.call("run", { model, inputs });
  }
}
