/** The actions that a live site adds. Each has Python read or rewrite a tune. */

import { tuneOf } from "#document/book.js";
import * as Edits from "#document/edits.js";
import { isTune } from "#document/shape.js";
import * as Tunes from "#document/tune.js";
import { last, Refusal } from "#helpers.js";
import * as States from "#state.js";
import { forPython } from "#studio/python.js";

/** @import { Actions } from "#actions.js" */
/** @import { OwnFile, TakeOptions, Tune } from "#document/tune.js" */
/** @import { Store } from "#store.js" */
/** @import { Python } from "#studio/python.js" */
/** @import { Takes } from "#studio/takes.js" */

/** @typedef {ReturnType<typeof withStudioActions>} StudioActions */

/**
 * @param {Actions} base
 * @param {Store} store
 * @param {Python} python
 * @param {Takes} takes
 */
export const withStudioActions = (base, store, python, takes) => ({
  ...base,
  ...opening(store, python),
  ...composing(base, store, python, takes),
});

/**
 * @param {Store} store
 * @param {Python} python
 */
function opening(store, python) {
  const { book } = store;
  let readingCount = 0;

  /**
   * Have Python read a file, and pass its tune to `use`. Of several readings, the last one counts.
   * @param {OwnFile} file
   * @param {(tune: Tune, isCarried: boolean) => void} use
   * @param {Tune} [old] An earlier reading, whose drawn and varied bars are to be carried over.
   */
  function read(file, use, old) {
    const reading = ++readingCount;
    return store.attempt("open", "The reader did not load.", async () => {
      const { name, options } = file;
      const earlier = old && forPython(old, [], () => true);
      const { tune, choices, fault, isCarried } = await python.ask(
        "read",
        { name, options, earlier },
        { file },
      );
      if (reading !== readingCount) return;
      // Only what can be read back from storage is opened, or work on it would be lost.
      if (isTune(tune)) return use({ ...tune, file: { ...file, choices } }, isCarried);
      const beyond = `Cannot open ${name}: its tempo, metre or a bar’s length is out of range.`;
      const next = Number(options.tune ?? 1) + 1;
      const hasNext = next <= (choices?.tune.list.length ?? 0);
      const offers = hasNext
        ? { "Open its next tune": () => openFromBook(file, String(next)) }
        : undefined;
      store.notify("open", fault ?? beyond, offers);
    });
  }

  /**
   * Show another tune of a file. Each is a saved tune of its own, with its own name and corrections.
   * @param {OwnFile} file
   * @param {string} number
   */
  function openFromBook({ name, bytes }, number) {
    const isOfBook = (/** @type {Tune} */ { file }) =>
      file?.name === name &&
      file.bytes.length === bytes.length &&
      file.bytes.every((byte, at) => byte === bytes[at]);
    /** @param {typeof book.entry} entry */
    const leafTo = (entry) => {
      // Leafing through a book leaves behind only the tunes that were worked on.
      const { entry: left } = book;
      const isUntouched = left.steps.length === 1 && !left.name;
      if (left !== entry && isUntouched && isOfBook(tuneOf(left))) book.remove(left);
      store.show(entry, {}, { push: false });
    };
    const known = book.saved.find((entry) => {
      const tune = tuneOf(entry);
      return (tune.file?.options.tune ?? "1") === number && isOfBook(tune);
    });
    if (known) return leafTo(known);
    return read({ name, bytes, options: { tune: number } }, (tune) => leafTo(book.addSaved(tune)));
  }

  return {
    /** @param {File} file */
    openFile: (file) =>
      store.attempt("file", `Cannot read ${file.name}.`, async () => {
        // What lies past the largest limit is never read. Python refuses the file by what is left.
        const buffer = await file
          .slice(0, store.site.live.mostBytes + 1)
          .arrayBuffer()
          .catch(() => null);
        if (!buffer) throw new Refusal("It is not a file.");
        const own = { name: file.name, bytes: new Uint8Array(buffer), options: {} };
        await read(own, (tune) => store.show(book.addSaved(tune)));
      }),

    /** @param {string} number Counted from 1. */
    openFromBook: (number) => store.tune.file && openFromBook(store.tune.file, number),

    /**
     * Read the open tune's file again. Where the work done on it does not fit the new reading, that
     * opens as a tune of its own.
     * @param {Record<string, string>} corrections The track, metre, key and downbeat that are set.
     */
    correct(corrections) {
      const { tune: old } = store;
      const { entry } = book;
      if (!old.file) return;
      const { tune: number } = old.file.options;
      const file = { ...old.file, options: { ...(number && { tune: number }), ...corrections } };
      /** @type {(tune: Tune, isCarried: boolean) => void} */
      const use = (tune, isCarried) => {
        const isUnchanged = book.entry === entry && store.tune.bars === old.bars;
        if (isCarried && isUnchanged) return store.edit({ ...tune, chosen: store.tune.chosen });
        store.show(book.addSaved(tune));
        store.notify("open", "Your changes do not fit this reading. They are under “Your tunes”.");
      };
      return read(file, use, old);
    },

    /** @param {Record<string, unknown>} fields Its title, key, metre and number of bars. */
    newSheet: (fields) =>
      store.attempt("open", "The sheet could not be made.", async () => {
        const { tune } = await python.ask("empty_sheet", fields);
        store.show(book.addSaved(tune));
      }),
  };
}

/**
 * @param {Actions} base
 * @param {Store} store
 * @param {Python} python
 * @param {Takes} takes
 */
function composing(base, store, python, takes) {
  const { book } = store;
  const chosen = () => States.chosenBars(store.state);
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();

  /**
   * Have Python change the tune's bars, chords or key, after any such change that is under way.
   * A phrase becomes a tune of numbered bars.
   * @param {object} change As `generator/site/revising.py` names it.
   * @param {number} [bar] The index of the bar to choose afterwards.
   */
  function revise(change, bar) {
    const { entry } = book;
    const job = async () => {
      const { tune: old } = store;
      if (book.entry !== entry) return;
      const backing = await book.backing();
      const { tune, remarks } = await python.ask("revise", {
        document: forPython(old, backing, () => true),
        change,
      });
      if (store.tune !== old) return job();
      // The history stays small if its steps share what has not changed.
      const shared = (/** @type {any} */ value, /** @type {any} */ before) =>
        JSON.stringify(value) === JSON.stringify(before) ? before : value;
      const bars = tune.bars.map((/** @type {any} */ each, /** @type {number} */ at) =>
        shared(each, old.bars[at]),
      );
      const { title, file, chosen, remarks: asRead } = old;
      const revised = {
        ...tune,
        title,
        file,
        chosen,
        bars,
        remarks: asRead,
        backing: shared(tune.backing, backing),
      };
      const onBar = bar === undefined ? {} : States.onBar(revised, Math.min(bar, bars.length - 1));
      const outcome = remarks.length > 0 ? { text: remarks.join(" "), bars } : null;
      store.edit(revised, { ...onBar, outcome });
    };
    const before = queue;
    return (queue = store.attempt("revise", "The tune could not be changed.", () =>
      before.then(job),
    ));
  }

  /** @param {TakeOptions} options */
  async function take(options) {
    if (!Tunes.isPhrase(store.tune)) return base.take(options);
    // A take would leave the opening bar alone, and a phrase may have no other.
    await revise({});
    await base.take({ ...options, only: options.only ?? [...store.tune.bars.keys()] });
  }

  /** New bars differ each time that they are asked for. @param {number[]} only */
  function writeAnew(only) {
    const before = store.snapshot.lastTake;
    return take({ kind: "new", only, seed: before?.kind === "new" ? before.seed + 1 : 0 });
  }

  /** Offer to give the bars that echo one bar its new variation too. @param {number} index */
  async function offerEchoes(index) {
    const { tune } = store;
    const echoes = await takes.carry(tune, index);
    if (tune.bars !== store.tune.bars || echoes.length === 0) return;
    const named = (/** @type {typeof echoes} */ some) =>
      Tunes.labels(
        tune,
        some.map(([at]) => at),
      ).toLowerCase();
    const matched = echoes.filter(([, variation]) => variation);
    const unmatched = echoes.filter(([, variation]) => !variation);
    const carry = () =>
      store.edit(
        matched.reduce((now, [at, variation]) => Edits.kept(now, at, variation), store.tune),
      );
    const text =
      unmatched.length > 0
        ? `Kept. The model has no match for its echo in ${named(unmatched)}.`
        : "Kept. Other bars echo it.";
    const offers = matched.length > 0 ? { [`Carry it to ${named(matched)}`]: carry } : undefined;
    store.update({ outcome: { text, offers, bars: tune.bars } });
  }

  return {
    take,
    writeAnew: () => writeAnew(chosen()),
    fitToChords: () => take({ kind: "fit", seed: 0, only: chosen() }),
    drawNotes: () => base.showEditor(true),
    addBarBefore: () => revise({ add_at: chosen()[0] }, chosen()[0]),
    addBarAfter: () => revise({ add_at: last(chosen()) + 1 }, last(chosen()) + 1),
    removeBars: () => revise({ remove: chosen() }),
    /** @type {(bar: number, text: string) => unknown} */
    typeChords: (bar, text) => revise({ chords: [bar, text] }),
    /** @param {string | number} to A key's name, or a number of semitones. */
    transpose: (to) => revise({ transpose: to }),

    /** Write the chosen bars if there are several, and otherwise all that are empty. */
    writeEmptyBars: () => writeAnew(chosen().length > 1 ? chosen() : Tunes.emptyBars(store.tune)),

    async keep() {
      await base.keep();
      const { tune, state } = store;
      if (state.view !== "tune" || Tunes.isPhrase(tune) || !tune.bars[state.bar].variation?.at)
        return;
      await store.attempt("echoes", "Its echoes could not be found.", () => offerEchoes(state.bar));
    },
  };
}
