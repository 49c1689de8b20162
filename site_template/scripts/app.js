import * as Pieces from "#audio/piece.js";
import { Book, tuneOf } from "#document/book.js";
import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import { Library } from "#grids/library.js";
import * as Linking from "#grids/linking.js";
import * as Slices from "#grids/slices.js";
import { pick } from "#grids/take.js";
import { Refusal } from "#helpers.js";
import * as Links from "#links/link.js";
import * as Packing from "#links/packing.js";
import * as Sites from "#site.js";
import * as States from "#state.js";

/** @import { Part } from "#audio/piece.js" */
/** @import { Entry, Shelf } from "#document/book.js" */
/** @import { Track, Tune } from "#document/tune.js" */
/** @import { Grid } from "#grids/grid.js" */
/** @import { Found } from "#grids/library.js" */
/** @import { Slice } from "#grids/slices.js" */
/** @import { Take, TakeOptions } from "#grids/take.js" */
/** @import { Address } from "#links/address.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Site } from "#site.js" */
/** @import { State } from "#state.js" */
/** @import { Notices } from "#views/notices.js" */
/** @import { Roll } from "#views/roll.js" */

/**
 * One part of the page. `respond` is what the hand must feel at once: the dot, the roll and the
 * sound. `render` is the explanation, which during a drag waits for a frame with no move in it.
 * @typedef {object} View
 * @property {(app: App) => void} [respond]
 * @property {(app: App) => void} [render]
 * @property {(app: App) => void} [moved] The visitor has touched a pad or a control.
 * @property {(app: App, at: {roll: string | number, time: number} | null) => void} [playing]
 *
 * All that the page needs of a browser, beside its views.
 * @typedef {object} Host
 * @property {Shelf} shelf
 * @property {Address} address
 * @property {Pick<Notices, "show" | "hide">} notices
 * @property {(path: string) => Promise<any>} loadData
 * @property {() => void} reload
 */

/** For how many milliseconds the last bar's output stays up while the next one's is on its way. */
const PATIENCE = 200;

/**
 * Holds the open tune and the state, and keeps the views and the address in step with them.
 *
 * The two change by separate roads. `preview` shows a state at once, and `commit` makes it a step
 * in the browser's history, so Back undoes a whole drag. Only `edit` and `turn` change a tune. The
 * grid follows from the two, and nothing waits for it: whatever fails to load, no edit is lost.
 */
export class App {
  /** @type {View[]} */
  views = [];
  /** @type {Record<string, Roll>} */
  rolls = {};
  /** @type {Record<string, (app: App) => Promise<Uint8Array<ArrayBuffer> | Blob>>} A tune's files. */
  writers = {};
  /** @type {(tune: Tune, options: TakeOptions) => Promise<Take | null>} Null if overtaken. */
  takes = (tune, options) => pick(this.library, tune, options);
  /** @type {(pitch: number) => void} */
  audition = () => {};

  /** @type {Grid | null} */
  grid = null;
  /** Why there is no grid. */
  reason = "";
  /** The row that the output shows. */
  row = 0;
  /** @type {(Slice | null)[]} */
  slices = [];
  /** A grid is on its way. While `stale`, the one on screen is still the last bar's. */
  loading = false;
  stale = false;
  /** @type {Promise<void>} Ends with `loading`. */
  loaded = Promise.resolve();
  /** @type {Promise<void>} Ends with `stale`. */
  fresh = Promise.resolve();
  /** Whether the output stands in for its bar while the tune plays. */
  trying = false;
  started = false;
  arrivals = 0;

  #wanted = "";
  #frame = 0;
  /** @type {Map<number, {identity: string, found: Found}>} */
  #others = new Map();
  /** @type {WeakMap<Grid, Set<string>>} */
  #fetching = new WeakMap();
  /** @type {{tune: Tune, text?: string | null} | null} */
  #packed = null;

  /**
   * @param {Site} site
   * @param {Host} host
   */
  constructor(site, host) {
    this.site = site;
    this.address = host.address;
    this.notices = host.notices;
    this.reload = host.reload;
    this.library = new Library(site, host.loadData);
    this.book = new Book(site, host.shelf, (saved) => {
      if (saved) this.#keepBacking(saved);
      this.refresh();
    });
    this.state = this.committed = States.initial(site);
    this.output = this.inputBar;
  }

  get tune() {
    return this.book.tune;
  }

  get title() {
    return this.book.entry.name ?? this.tune.title;
  }

  /** Whether the open tune is still just as it was built. */
  get isSiteTune() {
    return this.tune.origin === this.site.tune.origin && !Tunes.hasChanges(this.tune);
  }

  get measure() {
    return this.tune.bars[this.state.bar];
  }

  /** @returns {Bar} */
  get inputBar() {
    return Tunes.written(this.measure);
  }

  get moving() {
    return this.state !== this.committed;
  }

  get tempo() {
    return this.state.tempo ?? this.tune.chosen.tempo ?? this.tune.tempo;
  }

  get sound() {
    const { sounds } = this.site;
    return (sounds.find(({ name }) => name === this.tune.chosen.sound) ?? sounds[0]).name;
  }

  /** @returns {Promise<Track[]>} */
  async backing(entry = this.book.entry) {
    const { backing } = tuneOf(entry);
    if (typeof backing !== "string") return backing;
    return (entry.backing ??= await this.library.data(backing)) ?? [];
  }

  /**
   * What a play button plays. `other` is the model for "compared".
   * @param {string} hear
   * @returns {Part[]}
   */
  parts(hear, other = -1) {
    const { measure, state, output } = this;
    if (hear === "phrase") {
      const tried = (/** @type {Part} */ part) =>
        this.trying && part.roll === state.bar ? { ...part, bar: output } : part;
      return Pieces.played(this.tune).map(tried);
    }
    if (hear === "compared") {
      const { grid } = other >= 0 ? this.compared(other) : {};
      return grid ? [{ roll: `model ${other}`, bar: grid.bar(grid.row(state.at)), measure }] : [];
    }
    const both = [
      { roll: "input", bar: this.inputBar, measure },
      { roll: "output", bar: output, measure },
    ];
    return both.filter(({ roll }) => hear === roll || hear === "turns");
  }

  /**
   * Another model's grid, once it has the cell at this position. It loads on being asked for.
   * @param {number} model
   * @returns {Found}
   */
  compared(model) {
    const { tune, library, state } = this;
    const identity = library.identity(tune, state.bar, model);
    /** @type {Found} */
    const waiting = { reason: "Loading…" };
    let other = this.#others.get(model);
    if (other?.identity !== identity) {
      const asked = (other = { identity, found: /** @type {Found} */ (waiting) });
      this.#others.set(model, asked);
      this.attempt("compared", "Another model’s bars did not load.", async () => {
        asked.found = await library.grid(tune, state.bar, model);
        this.render();
      });
    }
    const { grid } = other.found;
    return !grid || this.need(grid, [grid.row(state.at)]) ? other.found : waiting;
  }

  /**
   * Whether a grid has these rows. If not, they are fetched, and shown when they come.
   * @param {Grid} grid
   * @param {number[]} rows
   */
  need(grid, rows) {
    const missing = [...new Set(rows)].filter((row) => !grid.has(row));
    const [key, fetching] = [String(missing), this.#fetching.get(grid) ?? new Set()];
    if (missing.length > 0 && !fetching.has(key)) {
      this.#fetching.set(grid, fetching.add(key));
      const lookAgain = () => fetching.delete(key) && this.refresh();
      grid.source
        .fetch(missing, missing.length > 1)
        .then(lookAgain, (error) =>
          this.fail("cells", "These cells could not be decoded.", error, lookAgain),
        );
    }
    return missing.length === 0;
  }

  respond() {
    const { grid } = this;
    if (grid && !this.stale) {
      const row = grid.row(this.state.at);
      if (row !== this.row && this.need(grid, [row]))
        [this.row, this.output] = [row, grid.bar(row)];
    } else if (!grid) this.output = this.inputBar;
    for (const view of this.views) view.respond?.(this);
  }

  render() {
    if (!this.started) return;
    cancelAnimationFrame(this.#frame);
    this.respond();
    const { grid, state, site } = this;
    if (!grid) this.slices = [];
    else if (!this.stale) {
      const plans = site.pads.map((_, pad) => Slices.plan(state, grid, pad));
      this.need(grid, [...plans.flatMap(({ missing }) => missing), grid.reconstructionRow]);
      this.slices = plans.map((plan, pad) => Slices.make(grid, plan, this.slices[pad]));
    }
    for (const view of this.views) view.render?.(this);
  }

  /** @param {State} state */
  preview(state) {
    this.state = state;
    this.respond();
    cancelAnimationFrame(this.#frame);
    // The first callback runs in the frame that shows the move, and the second in the next.
    this.#frame = requestAnimationFrame(() => {
      this.#frame = requestAnimationFrame(() => this.render());
    });
  }

  /**
   * Preview one pad's dot at another place, and let it be heard.
   * @param {number} pad
   * @param {number[]} place
   */
  move(pad, place) {
    if (!this.grid || this.stale) return;
    const state = Linking.moved(this.state, this.grid, pad, place);
    if (state !== this.state) this.preview(state);
    for (const view of this.views) view.moved?.(this);
  }

  commit(push = true) {
    // A variation may have been made on pads with more levels.
    const isOffPads = this.state.at?.some((level) => level >= this.site.steps);
    if (isOffPads) this.state = { ...this.state, at: null, lead: null };
    this.committed = this.state;
    this.#load();
    this.render();
    this.#writeAddress(push);
  }

  /** Show what has come in the background, without cutting a drag in two. */
  refresh() {
    if (this.moving) this.preview(this.state);
    else if (this.started) this.commit(false);
  }

  /** @param {Partial<State>} fields */
  set(fields, push = true) {
    this.state = { ...this.state, ...fields };
    this.commit(push);
  }

  /** @param {number} index */
  chooseBar(index) {
    if (index === this.state.bar || this.tune.bars[index].read.pickup) return;
    this.trying = false;
    this.set(States.onBar(this.tune, index));
  }

  /**
   * Put one of the book's tunes on the page.
   * @param {Entry} entry
   * @param {Partial<State>} fields
   */
  show(entry, fields = {}, push = true) {
    const tune = tuneOf(entry);
    this.book.entry = entry;
    this.trying = false;
    this.set(
      { ...States.onBar(tune, Sites.firstBar(tune, this.site)), tempo: null, ...fields },
      push,
    );
  }

  /**
   * Add a tune to the book, and show it.
   * @param {Tune} tune
   */
  open(tune) {
    this.book.entry = this.book.add(tune);
    this.book.save();
    this.show(this.book.entry);
  }

  /**
   * One step of the tune's history.
   * @param {(tune: Tune) => Tune} change
   * @param {Partial<State>} fields
   */
  edit(change, fields = {}) {
    this.inBook(() => this.book.edit(change(this.tune)), fields);
  }

  /**
   * Undo with -1, and redo with 1.
   * @param {number} by
   */
  turn(by) {
    this.inBook(() => this.book.turn(by));
  }

  /**
   * Act on the open tune, and stay on the same bar of it.
   * @param {() => void} action
   * @param {Partial<State>} fields
   */
  inBook(action, fields = {}) {
    const before = this.tune;
    action();
    this.trying = false;
    this.set({ ...States.following(this.state, before, this.tune), tempo: null, ...fields }, false);
  }

  /** Take in what other tabs have saved. */
  async catchUp() {
    await this.book.refresh((merge) => {
      const before = this.tune;
      merge();
      if (this.tune === before) return;
      const { moving } = this;
      this.state = States.following(this.state, before, this.tune);
      if (!moving) this.committed = this.state;
      this.#load();
    });
    this.refresh();
  }

  /** Put the output in the tune. With no grid, a phrase still takes its next bar as written. */
  async keep() {
    if (this.stale) await this.fresh;
    if (!this.grid && !this.measure.next) return;
    const variation = this.grid?.variation(this.row) ?? null;
    this.edit((tune) => Edits.kept(tune, this.state.bar, variation), { at: this.state.at });
  }

  /**
   * Vary the bars that are not held. A take of a tune that has changed meanwhile is dropped.
   * @param {string} kind
   * @param {number | undefined} amount
   * @param {number} seed
   */
  async take(kind, amount, seed) {
    const { tune, state } = this;
    await this.attempt("take", "The take could not be made, so nothing was varied.", async () => {
      const take = await this.takes(tune, { kind, amount, seed, model: state.model });
      if (!take) return;
      const { variations, inputs, remarks } = take;
      if (tune.bars !== this.tune.bars) {
        return this.notices.show(
          "take",
          "The tune changed while the take was made. Ask for it again.",
        );
      }
      const isVaried = variations.some(Boolean);
      if (inputs) this.edit((now) => Edits.withInputs(now, inputs));
      else if (isVaried) this.edit((now) => Edits.withTake(now, variations));
      const { name } = this.site.models[state.model];
      const news =
        tune.bars === this.tune.bars
          ? "This take is the one that you already have."
          : `The model ${name} wrote these bars, and the tune model chose them.`;
      const text = (isVaried ? [news, ...remarks] : remarks).join(" ");
      this.remarked = { bars: this.tune.bars, text };
      this.render();
    });
  }

  /** What was said of the take that stands. */
  get takeRemarks() {
    return this.remarked?.bars === this.tune.bars ? this.remarked.text : "";
  }

  /** A fragment that brings this view, with the tune's notes. Null if the tune is too long. */
  async link() {
    const { state, tune, site } = this;
    const output = this.#outputOfPosition();
    if (this.isSiteTune && !this.book.entry.name) return Links.write(state, tune, {}, output, site);
    const packed = await Packing.pack(tune, this.title, site);
    return packed && Links.write(state, tune, { packed }, output, site);
  }

  /**
   * Run a step that can fail for want of a file. Its notice lasts until it next succeeds.
   * @param {string} name
   * @param {string} text
   * @param {() => Promise<unknown>} step
   */
  async attempt(name, text, step) {
    this.notices.hide(name);
    try {
      await step();
    } catch (error) {
      this.fail(name, text, error, () => this.attempt(name, text, step));
    }
  }

  /**
   * @param {string} name
   * @param {string} text
   * @param {unknown} error
   * @param {() => unknown} [retry]
   */
  fail(name, text, error, retry) {
    if (error instanceof Refusal) return this.notices.show(name, `${text} ${error.message}`);
    console.warn(error);
    const cause = "The site may have been rebuilt, or the connection lost.";
    const actions = { ...(retry && { "Try again": retry }), Reload: this.reload };
    this.notices.show(name, `${text} ${cause}`, actions);
  }

  /** Fetch the grid of the bar that is on the pads, unless it is there or on its way. */
  #load() {
    const { tune, state, library } = this;
    const wanted = library.identity(tune, state.bar, state.model);
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    this.loading = this.stale = true;
    this.notices.hide("grid");

    const find = async () => {
      const found = await library.grid(tune, state.bar, state.model);
      const row = found.grid?.row(this.state.at) ?? 0;
      await found.grid?.decode([row]);
      return { ...found, row };
    };
    const isWanted = () => this.loaded === loaded;
    /** @type {(found: {grid?: Grid, reason?: string, row?: number}, loading?: boolean) => void} */
    const show = ({ grid, reason = "", row = 0 }, loading = false) => {
      if (!isWanted() || !this.loading) return;
      Object.assign(this, { grid: grid ?? null, reason, row, loading, stale: false });
      this.output = grid?.bar(row) ?? this.inputBar;
      this.refresh();
    };
    const failed = (/** @type {unknown} */ error) => {
      if (!isWanted()) return;
      const retry = () => ((this.#wanted = ""), this.commit(false));
      const what = library.stored(tune, state.bar)
        ? "That bar’s variations did not load."
        : "This bar could not be decoded.";
      this.fail("grid", `${what} The tune still plays.`, error, retry);
      show({ reason: "Its variations did not load." });
    };
    /** @type {Promise<void>} */
    const loaded = (this.loaded = find().then(show, failed));
    this.fresh = new Promise((resolve) => {
      const timer = setTimeout(
        () => resolve(show({ reason: "Its variations are loading." }, true)),
        PATIENCE,
      );
      loaded.then(() => resolve(clearTimeout(timer)));
    }).then(() => (isWanted() ? undefined : this.fresh));
  }

  /**
   * A saved tune must outlive the site's asset that holds its backing.
   * @param {Entry} entry One that this tab has saved. If another tab copied it too, it would fork.
   */
  #keepBacking(entry) {
    const { book } = this;
    if (entry.keepsBacking || typeof tuneOf(entry).backing !== "string") return;
    entry.keepsBacking = true;
    this.backing(entry).then(
      () => book.entries.includes(entry) && book.store(entry),
      () => (entry.keepsBacking = false),
    );
  }

  #outputOfPosition() {
    const { at } = this.state;
    return at && !this.stale && this.grid?.row(at) === this.row ? this.output : null;
  }

  /**
   * The address names the tune. One that is stored nowhere has no name, so it is spelled out.
   * @param {boolean} push
   */
  #writeAddress(push) {
    const { state, tune, site, book } = this;
    const { id, guest, unsaved } = book.entry;
    const isSpelled = guest || unsaved;
    if (isSpelled && this.#packed?.tune !== tune) {
      /** @type {{tune: Tune, text?: string | null}} */
      const packed = (this.#packed = { tune });
      this.packing = Packing.pack(tune, this.title, site).then((text) => {
        packed.text = text;
        if (tune !== this.tune) return;
        if (!text && book.entry.guest) book.save();
        if (!this.moving) this.#writeAddress(push);
      });
    }
    const packed = isSpelled ? this.#packed?.text : null;
    if (packed === undefined) return;
    const others = tune.bars.with(state.bar, { ...this.measure, edit: undefined });
    const isPlain = book.isSites(book.entry) && !Tunes.hasChanges({ ...tune, bars: others });
    const naming = packed ? { packed } : isPlain ? {} : { id };
    const fragment = Links.write(state, tune, naming, this.#outputOfPosition(), site);
    this.address.write(`#${fragment}`, { tune: id, site: site.tune.origin }, push);
  }
}
