/**
 * The tunes that this browser keeps, each with its own id, name and undo history.
 *
 * 1. A saved tune changes only when the visitor edits it. No rebuild and no other site touches it.
 * 2. A save never overwrites. It adds a value under a new key, and removes the keys that this page
 *    knew for that tune. So if two tabs edit one tune unaware, both versions are kept.
 * 3. What cannot be read is left alone, and so is all that versions 1 and 2 saved.
 */

import { isTune } from "#document/shape.js";
import * as Tunes from "#document/tune.js";
import { clamp, hash, last } from "#helpers.js";
import { asidePhrase, withoutAside } from "#links/aside.js";
import * as Version1 from "#links/version1.js";
import * as Version2 from "#links/version2.js";
import * as Codes from "#music/codes.js";

/** @import { Track, Tune } from "#document/tune.js" */
/** @import { Library } from "#grids/library.js" */
/** @import { Site } from "#site.js" */

/**
 * @typedef {object} Stored
 * @property {number} version
 * @property {string} id
 * @property {string | null} name Null unless the visitor has renamed it.
 * @property {number} [copy] Tells it from other saved tunes of the same name. The first is 1.
 * @property {string} [folder] The folder of the site on which it was last edited.
 * @property {string | null} site The origin of that site's built tune.
 * @property {number} edited When it was last edited, or 0 if it has never been saved.
 * @property {Tune[]} steps Its undo history.
 * @property {number} step The index of the current step.
 * @property {Track[]} [backing] A copy of the site's asset, which a rebuild would remove.
 *
 * @typedef {Stored & {keys: string[], unsaved?: boolean, guest?: boolean}} Entry `keys` are where
 *   it is stored. It is `unsaved` if a save failed. A `guest` came in a link, and is not saved yet.
 *
 * @typedef {object} Shelf The browser's storage.
 * @property {string} folder This site's.
 * @property {(known: Set<string>) => Promise<Map<string, any>>} read Gives every key, with its
 *   value unless the key is known.
 * @property {(values: Record<string, unknown>, removed: string[]) => Promise<void>} write Does all
 *   of it or nothing.
 * @property {() => Promise<boolean>} persist Asks the browser to promise never to clear it.
 * @property {() => Record<string, string>} released What versions 1 and 2 saved for this folder.
 */

const VERSION = 3;
const [MOST_STEPS, FEWEST_STEPS, MOST_BARS] = [500, 10, 8000];
/** Starts a key that marks something from an older version as imported, so that it comes once. */
const IMPORTED = "taken:";

const newId = () => Math.random().toString(36).slice(2, 12);

/** @param {Entry} entry */
export const tuneOf = (entry) => entry.steps[entry.step];

/** @param {Entry} entry */
const titleOf = (entry) => entry.name ?? tuneOf(entry).title;

/** @type {(value: any) => boolean} */
const isReadable = (value) => value?.version === VERSION && isTune(value.steps?.[value.step]);

/** @type {(a: unknown, b: unknown) => boolean} */
const isEqual = (a, b) => a === b || JSON.stringify(a) === JSON.stringify(b);

/**
 * Text that is equal for tunes that a visitor could not tell apart.
 * @param {Tune} tune
 */
const likeness = (tune) =>
  JSON.stringify([
    tune.title,
    tune.origin,
    tune.form,
    tune.chosen.tempo ?? tune.tempo,
    tune.chosen.sound,
    tune.bars.map((measure) => [
      Codes.write(Tunes.written(measure)),
      Codes.write(Tunes.heard(measure)),
      Tunes.isPlayed(measure),
      Boolean(measure.held),
      measure.chords,
    ]),
  ]);

export class Book {
  /** @type {Entry[]} */
  entries = [];
  /** Whether storage holds something that could not be read. */
  unreadable = false;
  /** Whether the browser has promised to keep what is saved. */
  lasting = false;
  /** @type {Promise<unknown>} Resolves when every save so far has ended. */
  saving = Promise.resolve();

  #writeCount = 0;
  #hasAskedToLast = false;

  /**
   * @param {Site} site
   * @param {Shelf} shelf
   * @param {Library} library
   * @param {() => void} onChange Called when a save has ended, well or badly.
   */
  constructor(site, shelf, library, onChange) {
    this.site = site;
    this.shelf = shelf;
    this.library = library;
    this.onChange = onChange;
    /** The open tune's. */
    this.entry = this.#add(site.tune);
  }

  get tune() {
    return tuneOf(this.entry);
  }

  get title() {
    return titleOf(this.entry);
  }

  /** The options of the take that stands, or else of one that has just been undone. */
  get lastTake() {
    const { steps, step } = this.entry;
    return steps.slice(step).find(({ take }) => take)?.take;
  }

  /** The saved tunes, the last to be edited first. */
  get saved() {
    return this.entries.filter(({ edited }) => edited).sort((a, b) => b.edited - a.edited);
  }

  /** What the views show of the book. */
  summary() {
    const { entry, site, title, unreadable } = this;
    const isBuilt = (/** @type {Entry} */ each) => tuneOf(each).origin === site.tune.origin;
    const hasOwnCopy = this.saved.some((each) => this.#isFromHere(each) && isBuilt(each));
    const isListed = (/** @type {Entry} */ each) =>
      each.edited || each.guest || each === entry || (tuneOf(each) === site.tune && !hasOwnCopy);
    const listed = this.entries.filter(isListed).map((each) => ({
      id: each.id,
      name: (each.copy ?? 1) > 1 ? `${titleOf(each)} ${each.copy}` : titleOf(each),
      tune: tuneOf(each),
      isGuest: Boolean(each.guest),
      isSaved: each.edited > 0,
    }));
    return {
      ...{ id: entry.id, title, listed, unreadable },
      canUndo: entry.step > 0,
      canRedo: entry.step < entry.steps.length - 1,
      isGuest: Boolean(entry.guest),
      isSaved: entry.edited > 0,
      wasRefused: Boolean(entry.unsaved),
      isLasting: this.lasting,
    };
  }

  /** The entry that the front page opens: the last one edited on this site, or else the built tune. */
  home() {
    const built = this.receive(this.site.tune);
    return this.saved.find((entry) => this.#isFromHere(entry)) ?? built;
  }

  /** @param {string | undefined} id */
  find(id) {
    return this.entries.find((entry) => entry.id === id);
  }

  /**
   * An entry for a tune that is not saved yet, unless one from this site is just the same.
   * @param {Tune} tune
   */
  receive(tune, guest = false) {
    const wanted = likeness(tune);
    const isSame = (/** @type {Entry} */ entry) =>
      (!entry.edited || this.#isFromHere(entry)) &&
      tuneOf(entry).bars.length === tune.bars.length &&
      likeness(tuneOf(entry)) === wanted;
    return this.entries.find(isSame) ?? Object.assign(this.#add(tune), { guest });
  }

  /** @param {Tune} tune */
  addSaved(tune) {
    return this.restore(this.#add(tune));
  }

  /** The open tune's other parts, which may have to be loaded. */
  async backing(entry = this.entry) {
    const { backing } = tuneOf(entry);
    if (typeof backing !== "string") return backing;
    return entry.backing ?? /** @type {Track[]} */ (await this.library.data(backing));
  }

  /**
   * Add a step to the open tune's history, unless it changes nothing.
   * @param {Tune} tune
   */
  edit(tune) {
    const { entry } = this;
    const { bars, chosen, file } = this.tune;
    if (file === tune.file && isEqual(bars, tune.bars) && isEqual(chosen, tune.chosen)) return;
    const room = clamp(Math.floor(MOST_BARS / tune.bars.length), FEWEST_STEPS, MOST_STEPS);
    entry.steps = [...entry.steps.slice(0, entry.step + 1), tune].slice(-room - 1);
    entry.step = entry.steps.length - 1;
    this.save();
  }

  /** @param {number} by -1 to undo, and 1 to redo. */
  turn(by) {
    if (!this.entry.steps[this.entry.step + by]) return;
    this.entry.step += by;
    this.save();
  }

  /** @param {string} name */
  rename(name) {
    Object.assign(this.entry, { name: name.trim() || null, copy: undefined });
    this.save();
  }

  /** @param {Entry} entry */
  remove(entry) {
    this.entries = this.entries.filter((each) => each !== entry);
    this.#write({}, entry.keys).catch(() => {
      if (entry.unsaved || entry.keys.length === 0) return;
      this.entries.push(entry);
      this.onChange();
    });
  }

  /**
   * Save an entry that may have been removed, and return it.
   * @param {Entry} entry
   */
  restore(entry) {
    if (!this.entries.includes(entry)) this.entries.push(entry);
    this.save(entry);
    return entry;
  }

  save(entry = this.entry) {
    entry.folder = this.shelf.folder;
    entry.site = this.site.tune.origin ?? null;
    entry.edited = Math.max(Date.now(), ...this.entries.map(({ edited }) => edited + 1));
    entry.guest = false;
    this.#number(entry);
    this.#store(entry);
    this.#copyBacking(entry);
    if (this.#hasAskedToLast) return;
    this.#hasAskedToLast = true;
    // Firefox asks the visitor, who may never answer. Until then, nothing is promised.
    this.shelf.persist().then((lasting) => {
      this.lasting = lasting;
      this.onChange();
    });
  }

  /** Read all that is stored, in any version. */
  async load() {
    const keys = await this.refresh();
    for (const [name, text] of Object.entries(this.shelf.released())) {
      this.#importReleased(name, text, keys);
    }
  }

  /**
   * Read what other tabs have saved. Resolves to the keys in storage.
   * @param {(merge: () => void) => void} around Must call `merge`, which may change the open tune.
   * @returns {Promise<Set<string>>}
   */
  async refresh(around = (merge) => merge()) {
    const writeCount = this.#writeCount;
    const known = new Set(this.entries.flatMap(({ keys }) => keys));
    const found = await this.shelf.read(known).catch(() => null);
    if (!found) return new Set();
    if (writeCount !== this.#writeCount) return this.refresh(around);
    around(() => this.#merge(found));
    return new Set(found.keys());
  }

  /** @param {Map<string, any>} found */
  #merge(found) {
    const isGone = (/** @type {Entry} */ entry) =>
      entry.keys.length > 0 && !entry.unsaved && !entry.keys.some((key) => found.has(key));
    const isNew = (/** @type {string} */ key) =>
      !key.startsWith(IMPORTED) && this.entries.every(({ keys }) => !keys.includes(key));
    const fresh = [...found].filter(([key, value]) => value !== undefined && isNew(key));
    for (const [key, value] of fresh.sort(([, a], [, b]) => a?.edited - b?.edited)) {
      if (!isReadable(value)) {
        this.unreadable = true;
        continue;
      }
      const twin = this.find(value.id);
      const entry = { ...value, keys: [key] };
      if (twin && (isGone(twin) || !twin.edited)) Object.assign(twin, entry);
      else this.entries.push({ ...entry, id: twin ? key : value.id });
    }
    this.entries = this.entries.filter((entry) => entry === this.entry || !isGone(entry));
    for (const entry of this.saved) this.#importAside(entry, found);
    // In the order of their ids, so that those that version 0.3 left unnumbered never swap.
    for (const entry of this.saved.sort((a, b) => (a.id < b.id ? -1 : 1))) this.#number(entry);
  }

  /** @type {(name: string, text: string, keys: Set<string>) => void} */
  #importReleased(name, text, keys) {
    const id = hash(name + text).toString(36);
    if (keys.has(IMPORTED + id)) return;
    const found = (name === "1" ? Version1 : Version2).upgradeSaved(text, this.site);
    this.unreadable ||= !found;
    if (!found) return;
    // Variations of a tune that is not this site's open as a phrase, and may yet find their tune.
    const isPhrase = Tunes.isPhrase(found.steps[found.step]);
    const ownId = isPhrase ? `${id}-phrase` : id;
    if (keys.has(IMPORTED + ownId)) return;
    const entry = Object.assign(this.#add(found.steps[0]), found, { id: ownId });
    if (isPhrase === Tunes.isPhrase(this.site.tune)) entry.site = this.site.tune.origin ?? null;
    entry.folder = this.shelf.folder;
    this.#importAside(entry, keys);
    this.#number(entry);
    this.#store(entry, { [IMPORTED + ownId]: true });
  }

  /**
   * Move any bars that an older version set aside out of a tune, and save them as a phrase.
   * @type {(entry: Entry, keys: {has(key: string): boolean}) => void}
   */
  #importAside(entry, keys) {
    const phrase = asidePhrase(tuneOf(entry), titleOf(entry), this.site);
    entry.steps = entry.steps.map(withoutAside);
    const id = `${entry.id}-aside`;
    if (!phrase || keys.has(IMPORTED + id)) return;
    const { edited, backing } = entry;
    const added = Object.assign(this.#add(phrase), { id, edited, backing });
    // Under a fixed key, so that two tabs that start together save one phrase.
    this.#store(added, { [IMPORTED + id]: true }, id);
  }

  /** An entry from version 0.3 names no folder. @param {Entry} entry */
  #isFromHere(entry) {
    const { folder } = this.shelf;
    return (entry.folder ?? folder) === folder && entry.site === this.site.tune.origin;
  }

  /**
   * @param {Tune} tune
   * @returns {Entry}
   */
  #add(tune) {
    const fields = { id: newId(), name: null, site: null, edited: 0, step: 0, keys: [] };
    this.entries.push({ version: VERSION, steps: [tune], ...fields });
    return last(this.entries);
  }

  /** Give an entry a number that no other of its name has. It keeps one that is its own. @param {Entry} entry */
  #number(entry) {
    const namesakes = this.saved.filter(
      (each) => each !== entry && titleOf(each) === titleOf(entry),
    );
    const taken = namesakes.map(({ copy }) => copy ?? 0);
    if (!entry.copy || taken.includes(entry.copy)) entry.copy = Math.max(0, ...taken) + 1;
  }

  /** A saved tune must outlive the site's asset that holds its backing. @param {Entry} entry */
  #copyBacking(entry) {
    if (entry.backing || typeof tuneOf(entry).backing !== "string") return;
    const keep = (/** @type {Track[]} */ backing) => {
      if (entry.backing || !this.entries.includes(entry)) return;
      this.#store(Object.assign(entry, { backing }));
    };
    this.backing(entry).then(keep, () => {}); // After a failure, the next save tries again.
  }

  /** @param {Entry} entry */
  #store(entry, marks = {}, key = newId()) {
    const { version, id, name, copy, folder, site, edited, steps, step, backing } = entry;
    const stored = { version, id, name, copy, folder, site, edited, steps, step, backing };
    const before = entry.keys;
    entry.keys = [...before, key];
    const write = (/** @type {Stored} */ value) => this.#write({ [key]: value, ...marks }, before);
    // Where storage is nearly full, the tune matters more than its past.
    const withoutHistory = (/** @type {unknown} */ error) =>
      last(entry.keys) === key
        ? write({ ...stored, steps: [steps[step]], step: 0 })
        : Promise.reject(error);
    const settle = (/** @type {boolean} */ isSaved) => {
      entry.keys = entry.keys.filter((each) => (isSaved ? !before.includes(each) : each !== key));
      entry.unsaved = !isSaved;
      this.onChange();
    };
    const done = write(stored)
      .catch(withoutHistory)
      .then(
        () => settle(true),
        () => settle(false),
      );
    this.saving = Promise.all([this.saving, done]);
  }

  /** @type {Shelf["write"]} */
  #write(values, removed) {
    this.#writeCount++;
    return this.shelf.write(values, removed);
  }
}
