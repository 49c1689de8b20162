/* global Grid, Sampler */
/* exported Library */

/** The grids and instruments, each loaded when it is first needed. */
class Library {
  constructor(site) {
    this.site = site;
    /** For each bar that has loaded, a grid for each model. */
    this.grids = [];
    this.samplers = new Map();
  }

  async loadBar(index) {
    if (this.grids[index]) return;
    const { site } = this;
    const grids = await Library.load(site.bars[index].asset);
    this.grids[index] ??= grids.map((data, model) => new Grid(data, site, site.models[model]));
  }

  async loadSound(name) {
    if (this.samplers.has(name)) return;
    const { asset } = this.site.sounds.find((sound) => sound.name === name);
    this.samplers.set(name, await Sampler.decode(await Library.load(asset)));
  }

  /** Data comes as a script, because `fetch` is refused on file://. */
  static load(path) {
    return new Promise((resolve, reject) => {
      const script = document.createElement("script");
      script.onload = () => resolve(script.payload);
      script.onerror = () => reject(new Error(`${path} did not load`));
      script.src = path;
      document.head.append(script);
    });
  }
}
