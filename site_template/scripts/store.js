import { Book } from "#document/book.js";
import * as Tunes from "#document/tune.js";
import { Library } from "#grids/library.js";
import { GridLoader } from "#grids/loader.js";
import { Refusal } from "#helpers.js";
import * as Links from "#links/link.js";
import * as Packing from "#links/packing.js";
import * as Sites from "#site.js";
import * as States from "#state.js";

/** @import { Entry, Shelf } from "#document/book.js" */
/** @import { Measure, TakeOptions, Tune } from "#document/tune.js" */
/** @import { Loaded } from "#grids/loader.js" */
/** @import { Address } from "#links/address.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Site } from "#site.js" */
/** @import { Notice, State } from "#state.js" */

/**
 * All that a view may read.
 * @typedef {Readonly<Shown & Loaded>} Snapshot
 *
 * @typedef {object} Shown
 * @property {Site} site
 * @property {State} state
 * @property {Tune} tune The open one.
 * @property {ReturnType<Book["summary"]>} book
 * @property {Measure} measure The tune's bar that is on the pads.
 * @property {Bar} input That bar's written notes.
 * @property {number} tempo
 * @property {State["outcome"]} outcome Null once the tune has changed since.
 * @property {TakeOptions | undefined} lastTake
 * @property {Site["sounds"][0]} sound
 *
 * One part of the page. It reads snapshots, and changes nothing but by an action of `actions.js`.
 * @typedef {object} View
 * @property {(now: Snapshot) => void} [respond] Draws what must follow the hand at once.
 * @property {(now: Snapshot) => void} [render] Draws the rest. A drag puts that off by a frame.
 * @property {(at: Playhead) => void} [playing] Called in each frame while there is sound.
 *
 * @typedef {{roll: string | number, time: number} | null} Playhead The name of a roll or the index
 *   of a bar, and the time in that bar.
 *
 * @typedef {object} Host All that the store needs of a browser.
 * @property {Shelf} shelf
 * @property {Address} address
 * @property {(path: string) => Promise<any>} loadData
 * @property {() => void} reload
 */

/**
 * Holds the state and the book of tunes, and keeps the views and the address in step with them.
 * The grid follows from those two, and no edit waits for it.
 */
export class Store {
  /** @type {View[]} */
  views = [];
  /** Nothing is shown until the address has been read. */
  started = false;

  #frame = 0;
  #isRendering = false;
  /** @type {{tune: Tune, text?: string | null} | null} */
  #packed = null;

  /**
   * @param {Site} site
   * @param {Host} host
   */
  constructor(site, host) {
    this.site = site;
    this.host = host;
    this.library = new Library(site, host.loadData);
    this.book = new Book(site, host.shelf, this.library, () => this.update());
    this.summary = this.book.summary();
    /** @type {State} */
    this.state = { ...States.opening(site), ...States.IDLE };
    this.loader = new GridLoader(this.library, {
      onChange: () => this.update(),
      onFailure: (...failure) => this.#report(...failure),
    });
  }

  get tune() {
    return this.book.tune;
  }

  /** @returns {Snapshot} */
  get snapshot() {
    const { site, state, tune } = this;
    const measure = tune.bars[state.bar];
    const input = Tunes.written(measure);
    const tempo = state.tempo ?? tune.chosen.tempo ?? tune.tempo;
    const sound = site.sounds.find(({ name }) => name === tune.chosen.sound) ?? site.sounds[0];
    const outcome = state.outcome?.bars === tune.bars ? state.outcome : null;
    // A take that changed nothing is in no step of the history, and must not be asked for again.
    const lastTake = outcome?.take ?? this.book.lastTake;
    const shown = { site, state, tune, book: this.summary, measure, input, tempo, sound };
    return Object.freeze({ ...shown, outcome, lastTake, ...this.loader.current(input) });
  }

  /**
   * Show one step of a drag. The whole drag becomes one step of history at the next `commit`.
   * @param {Partial<State>} changes
   */
  preview(changes) {
    this.state = { ...this.state, ...changes, moving: true };
    this.loader.follow(this.state.at);
    const { snapshot } = this;
    for (const view of this.views) view.respond?.(snapshot);
    cancelAnimationFrame(this.#frame);
    // The first callback runs in the frame that shows the move, and the second in the next.
    this.#frame = requestAnimationFrame(() => {
      this.#frame = requestAnimationFrame(() => this.#render());
    });
  }

  /**
   * Change the state, show it, and write the address. With `push`, Back undoes the change.
   * @param {Partial<State>} changes
   */
  commit(changes = {}, { push = false } = {}) {
    this.state = { ...this.state, ...changes, moving: false };
    // A variation may have been made on pads with more levels.
    if (this.state.at?.some((level) => level >= this.site.steps)) {
      this.state = { ...this.state, at: null, lead: null };
    }
    if (!this.started) return;
    if (this.loader.load(this.tune, this.state)) this.#forget("grid");
    this.summary = this.book.summary();
    this.#render();
    this.#writeAddress(push);
  }

  /**
   * Show what has happened in the background, without cutting a drag in two.
   * @param {Partial<State>} changes
   */
  update(changes = {}) {
    this.state = { ...this.state, ...changes };
    if (this.#isRendering) queueMicrotask(() => this.update());
    else if (this.state.moving) this.preview({});
    else this.commit();
  }

  /**
   * Put one of the book's tunes on the page. Another tune's notices go with it.
   * @param {Entry} entry
   * @param {Partial<State>} changes
   */
  show(entry, changes = {}, { push = true } = {}) {
    const notices = entry.id === this.summary.id ? this.state.notices : {};
    this.book.entry = entry;
    const first = States.onBar(this.tune, Sites.firstBar(this.tune, this.site));
    this.commit({ ...first, tempo: null, notices, ...changes }, { push });
  }

  /**
   * Make this tune the next step of the open one's history.
   * @param {Tune} tune
   * @param {Partial<State>} changes
   */
  edit(tune, changes = {}) {
    this.inBook(() => this.book.edit(tune), changes);
  }

  /**
   * Run a step that changes the open tune, and stay on the same bar.
   * @param {() => void} step
   * @param {Partial<State>} changes
   */
  inBook(step, changes = {}) {
    const before = this.tune;
    step();
    this.commit({ ...States.afterEdit(this.state, before, this.tune), tempo: null, ...changes });
  }

  /** Take in what other tabs have saved. */
  async catchUp() {
    await this.book.refresh((merge) => {
      const before = this.tune;
      merge();
      if (this.tune === before) return;
      this.state = { ...this.state, ...States.afterEdit(this.state, before, this.tune) };
      this.loader.load(this.tune, this.state);
    });
    this.update();
  }

  /**
   * Show a notice, in place of any of the same name.
   * @param {string} name
   * @param {string} text
   * @param {Notice["offers"]} [offers]
   */
  notify(name, text, offers) {
    this.update({ notices: { ...this.state.notices, [name]: { text, offers } } });
  }

  /** @param {string} name */
  dismiss(name) {
    this.#forget(name);
    this.update();
  }

  /**
   * Run a job that may fail. It counts as busy meanwhile, and a failure becomes a notice.
   * @param {string} name
   * @param {string} failure The sentence that the notice starts with.
   * @param {() => Promise<unknown>} job
   */
  async attempt(name, failure, job) {
    this.#forget(name);
    this.update({ busy: [...this.state.busy, name] });
    try {
      await job();
    } catch (error) {
      this.#report(name, failure, error, () => this.attempt(name, failure, job));
    }
    this.update({ busy: this.state.busy.toSpliced(this.state.busy.indexOf(name), 1) });
  }

  /** The fragment of a link to this view, with the tune's notes. Null if the tune is too long. */
  async link() {
    const { state, tune, site, book } = this;
    const output = this.loader.barAt(state.at);
    if (Sites.isAsBuilt(tune, site) && !book.entry.name)
      return Links.write(state, tune, {}, output, site);
    const packed = await Packing.pack(tune, book.title, site);
    return packed && Links.write(state, tune, { packed }, output, site);
  }

  /** @param {string} name Of a notice. */
  #forget(name) {
    if (!this.state.notices[name]) return;
    const others = Object.entries(this.state.notices).filter(([each]) => each !== name);
    this.state = { ...this.state, notices: Object.fromEntries(others) };
  }

  /** @type {(name: string, failure: string, error: unknown, retry: () => unknown) => void} */
  #report(name, failure, error, retry) {
    if (error instanceof Refusal) return this.notify(name, `${failure} ${error.message}`);
    console.warn(error);
    const cause = "The site may have been rebuilt, or the connection lost.";
    this.notify(name, `${failure} ${cause}`, { "Try again": retry, Reload: this.host.reload });
  }

  #render() {
    cancelAnimationFrame(this.#frame);
    this.loader.follow(this.state.at);
    this.loader.fillPads(this.tune, this.state);
    const { snapshot } = this;
    this.#isRendering = true;
    try {
      for (const view of this.views) view.respond?.(snapshot);
      for (const view of this.views) view.render?.(snapshot);
    } finally {
      this.#isRendering = false;
    }
  }

  /**
   * The address names a saved tune by its id. A tune that is saved nowhere is spelled out in it.
   * @param {boolean} push
   */
  #writeAddress(push) {
    const { state, tune, site, book } = this;
    const { id, guest, unsaved, edited } = book.entry;
    const isSpelled = guest || unsaved;
    if (isSpelled && this.#packed?.tune !== tune) {
      /** @type {{tune: Tune, text?: string | null}} */
      const packed = (this.#packed = { tune });
      this.packing = Packing.pack(tune, book.title, site).then((text) => {
        packed.text = text;
        if (tune !== this.tune) return;
        if (!text && book.entry.guest) book.save();
        if (!this.state.moving) this.#writeAddress(push);
      });
    }
    const packed = isSpelled ? this.#packed?.text : null;
    if (packed === undefined) return; // It is still being packed.
    // What is drawn on the chosen bar fits in the address, so it needs no id.
    const undrawn = tune.bars.with(state.bar, { ...tune.bars[state.bar], edit: undefined });
    const needsId = !Sites.isAsBuilt({ ...tune, bars: undrawn }, site);
    const naming = packed ? { packed } : { id: needsId && edited ? id : undefined };
    const fragment = Links.write(state, tune, naming, this.loader.barAt(state.at), site);
    this.host.address.write(`#${fragment}`, { tune: id, site: site.tune.origin }, push);
  }
}
