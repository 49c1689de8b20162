/** A browser with no screen: the page's store and actions, with storage and history kept in memory. */

import { readFileSync } from "node:fs";

import { actionsOf } from "#actions.js";
import * as Tunes from "#document/tune.js";
import { Table } from "#grids/table.js";
import { pick } from "#grids/take.js";
import { Address } from "#links/address.js";
import { arrive } from "#links/arrival.js";
import * as Bars from "#music/bars.js";
import * as Codes from "#music/codes.js";
import { Store } from "#store.js";

globalThis.requestAnimationFrame = setImmediate;
globalThis.cancelAnimationFrame = clearImmediate;
console.warn = () => {};

/** `tests/site/test_logic.py` writes the sites there, with Python's answers. */
const FOLDER = process.env.SITES;
const texts = new Map();
const read = (path) => texts.get(path) ?? texts.set(path, readFileSync(path, "utf8")).get(path);
const payloads = new Map();

export const answers = (name) => JSON.parse(read(`${FOLDER}/${name}.json`));

/** A site by its name among those, or by its folder. */
export function builtSite(name) {
  const folder = name.startsWith("/") ? name : `${FOLDER}/${name}`;
  const data = /id="site">(.*)<\/script>/.exec(read(`${folder}/index.html`))[1];
  const loadData = async (path) => {
    if (!payloads.has(path)) {
      payloads.set(path, JSON.parse(read(`${folder}/${path}`).replace(/^[^=]*=|;\s*$/g, "")));
    }
    return payloads.get(path);
  };
  return { site: JSON.parse(data), loadData };
}

const tick = () => new Promise(setImmediate);

export class Browser {
  stored = new Map();
  released = {};
  isFull = false;
  /** On a live site: "works", "fails", or a promise that the model waits for. */
  model = null;

  shelf = {
    folder: "/site/",
    read: async (known) => {
      const value = (key) => (known.has(key) ? undefined : structuredClone(this.stored.get(key)));
      return new Map([...this.stored.keys()].map((key) => [key, value(key)]));
    },
    write: async (values, removed) => {
      if (this.isFull) throw new Error("Full");
      for (const key of removed) this.stored.delete(key);
      for (const key in values) this.stored.set(key, structuredClone(values[key]));
    },
    persist: async () => false,
    released: () => this.released,
  };

  constructor(site = "bar", fields = {}) {
    Object.assign(this, { site }, fields);
  }

  open(fragment = "") {
    return new Tab(this, fragment).reload();
  }
}

class Tab {
  constructor(browser, hash) {
    Object.assign(this, { browser, past: [{ hash, state: null }], place: 0 });
  }

  get hash() {
    return this.past[this.place].hash;
  }

  pushState(state, _, hash) {
    this.past.splice(++this.place, Infinity, { hash, state });
  }

  replaceState(state, _, hash) {
    this.past[this.place] = { hash, state };
  }

  async reload() {
    const { browser } = this;
    const { site, loadData } = builtSite(browser.site);
    if (this.store) this.store.host.address.write = () => {};
    const address = new Address({ history: this, location: this });
    address.later = address.flush; // These visits are quicker than any hand.
    if (browser.model) site.live = {};
    const store = (this.store = new Store(site, {
      shelf: { ...browser.shelf },
      address,
      loadData,
    }));
    this.actions = actionsOf(store, pick.bind(null, store.library));
    this.book = store.book;
    // Any bar gets the cells of the site's first.
    const open = async (request) => {
      if ((await browser.model) === "fails") throw new Error("The model did not load");
      this.requested = request;
      if (request.input.ticks.length !== 24) return "Only bars of four beats.";
      return new Table(await loadData(site.grids[0].paths[0]));
    };
    if (browser.model) store.library.decoder = { open };
    await store.book.load();
    return this.arrive();
  }

  async arrive() {
    await arrive(this.store, this.hash.slice(1), this.past[this.place].state);
    return this.settle();
  }

  async settle() {
    await this.store.loader.loaded;
    await this.book.saving;
    await this.store.packing;
    await tick();
    return this;
  }

  /** Back with -1, and Forward with 1. */
  async travel(by) {
    if (!this.past[this.place + by]) return this;
    this.place += by;
    return this.arrive();
  }

  follow(hash) {
    this.pushState(null, "", hash);
    return this.arrive();
  }

  /** Call a function with the actions, and wait for all that follows from it. */
  async does(act) {
    await act(this.actions);
    return this.settle();
  }

  /** Change the state as no single action does. */
  sets(changes) {
    this.store.commit(changes, { push: true });
    return this.settle();
  }

  edits(changes) {
    this.store.edit({ ...this.tune, ...changes });
    return this.settle();
  }

  /** Save a tune, as opening a file does. */
  opens(tune) {
    this.store.show(this.book.addSaved(tune));
    return this.settle();
  }

  shows({ id }) {
    return this.does(({ openSaved }) => openSaved(id));
  }

  moveTo(at) {
    return this.sets({ at, lead: null });
  }

  async keep(at) {
    if (at) await this.moveTo(at);
    return this.does(({ keep }) => keep());
  }

  choose(index) {
    return this.does(({ chooseBar }) => chooseBar(index));
  }

  take(kind, amount, seed = 0) {
    return this.does(({ take }) => take({ kind, amount, seed }));
  }

  draw(code) {
    this.actions.draw(Bars.toTicks(Codes.read(code)));
  }

  /** Press a notice's button. */
  accepts(name, label) {
    const act = this.state.notices[name].offers[label];
    this.actions.dismiss(name);
    return this.does(act);
  }

  get now() {
    return this.store.snapshot;
  }

  get state() {
    return this.store.state;
  }

  get tune() {
    return this.store.tune;
  }

  get notices() {
    return Object.keys(this.state.notices);
  }

  get input() {
    return spelled(this.now.input);
  }

  get output() {
    return spelled(this.now.output);
  }

  /** The bars that are played. */
  get bars() {
    return this.tune.bars.filter(Tunes.isPlayed).map(Tunes.heard).map(spelled);
  }

  get leftOut() {
    return this.tune.bars
      .filter((each) => each.omitted)
      .map(Tunes.heard)
      .map(spelled);
  }

  /** Whether the open tune is the site's, with nothing done to it. */
  get isAsBuilt() {
    return this.tune === this.store.site.tune;
  }

  /** The names under "Your tunes". */
  get names() {
    return this.now.book.listed.map(({ name }) => name);
  }
}

/** As in a link, with no key. */
export const spelled = (bar) => Codes.write({ ...bar, key: null });

export const visit = (fragment, site, fields) => new Browser(site, fields).open(fragment);

/** The made-up bars, and two cells of the made-up model. */
export const { SOURCE, OTHER, THIRD, SILENCE, FIRST, SECOND } = FOLDER ? answers("bars") : {};
export const [AT_FIRST, AT_SECOND] = [
  [2, 6, 1, 9],
  [2, 6, 9, 0],
];

export async function keepTwo(tab) {
  await tab.keep(AT_FIRST);
  return tab.keep(AT_SECOND);
}

export async function varyTwo(tab, last = 2) {
  await tab.keep(AT_FIRST);
  await tab.choose(last);
  return tab.keep(AT_SECOND);
}
