/* global Grid, Sampler, Table, loadData */
/* exported Library */

/** Grids, instruments and the accompaniment, each loaded when it is first needed. */
class Library {
  static STALLED = 20_000; // Milliseconds.

  constructor(site) {
    this.site = site;
    this.loading = new Map();
    /** On a live site: `{open(input, model)}`, which resolves to a source or to `{reason}`. */
    this.decoder = null;
    this.ownGrids = new WeakMap();
  }

  /** The same promise for the same key. A failure is forgotten, so the next call tries again. */
  once(key, load, cache = this.loading) {
    if (!cache.has(key)) {
      const forget = (error) => {
        cache.delete(key);
        throw error;
      };
      cache.set(key, load().catch(forget));
    }
    return cache.get(key);
  }

  /** Resolves to `{grid}`, or to `{reason}` where the model sits the bar out. */
  grid({ slot: index, input, model: modelIndex }) {
    const { site } = this;
    const [slot, model] = [site.slots[index], site.models[modelIndex]];
    if (input) {
      if (!this.ownGrids.has(input)) this.ownGrids.set(input, new Map());
      const open = async () => {
        const source = await this.decoder.open(input, model);
        return source.reason ? source : { grid: new Grid(source, site, model, null) };
      };
      return this.once(model, open, this.ownGrids.get(input));
    }
    return this.once(`${index} ${modelIndex}`, async () => {
      const path = slot.grids[modelIndex];
      if (!path) return { reason: slot.reasons[modelIndex] };
      const table = await this.once(path, async () => new Table(await loadData(path)));
      return { grid: new Grid(table, site, model, slot) };
    });
  }

  sampler(name) {
    const { asset } = this.site.sounds.find((sound) => sound.name === name);
    // Giving up on a request that has stalled lets the visitor try again.
    const stall = () => new Promise((_, reject) => setTimeout(reject, Library.STALLED, "Stalled"));
    const load = async () => Sampler.decode(await Promise.race([loadData(asset), stall()]));
    return this.once(asset, load);
  }

  async tracks() {
    const path = this.site.accompaniment?.asset;
    return path ? this.once(path, () => loadData(path)) : [];
  }
}
