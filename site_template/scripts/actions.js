/** Everything that a visitor can do, by name. `studio/actions.js` adds those that need Python. */

import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import * as Linking from "#grids/linking.js";
import * as Words from "#grids/words.js";
import { clamp } from "#helpers.js";
import * as Sites from "#site.js";
import * as States from "#state.js";

/** @import { Measure, TakeOptions, Tune } from "#document/tune.js" */
/** @import { Take } from "#grids/take.js" */
/** @import { TickBar } from "#music/ticks.js" */
/** @import { State } from "#state.js" */
/** @import { Store } from "#store.js" */

/**
 * @typedef {ReturnType<typeof actionsOf>} Actions
 * @typedef {(tune: Tune, options: TakeOptions, model: number) => Promise<Take>} Taker
 */

/**
 * @param {Store} store
 * @param {Taker} makeTake
 */
export const actionsOf = (store, makeTake) => ({
  ...looking(store),
  ...listening(store),
  ...editing(store),
  ...taking(store, makeTake),
  ...keepingTunes(store),
  attempt: store.attempt.bind(store),
  notify: store.notify.bind(store),
  dismiss: store.dismiss.bind(store),
  dismissOutcome: () => store.update({ outcome: null }),
});

const PUSH = { push: true };
const AT_INPUT = { at: null, lead: null };

/**
 * The changes that let a move be heard: in the tune if that is playing, and otherwise as `alone`.
 * @param {Store} store
 * @param {string} alone
 * @returns {Partial<State>}
 */
function hearing({ state, tune }, alone = "output") {
  const { playing, hear, wasStopped } = state;
  const isNear = hear === "loop" || (hear === "phrase" && alone === "output");
  const isInTune = playing && isNear && Tunes.isPlayed(tune.bars[state.bar]);
  if (isInTune) return { trying: true };
  const trying = state.view === "tune";
  if (playing && alone === "output" && ["output", "turns"].includes(hear)) return { trying };
  return {
    trying,
    hear: hear === "turns" && !wasStopped ? hear : alone,
    playing: { model: -1, once: wasStopped || trying },
  };
}

/** @param {Store} store */
function looking(store) {
  const { site, loader } = store;

  /**
   * Preview a move of one pad's dot. `place` is given the four levels, and returns that pad's two.
   * @type {(pad: number, place: (levels: number[]) => number[]) => void}
   */
  function move(pad, place) {
    const { grid, stale } = loader;
    if (!grid || stale) return;
    const { at, lead } = Linking.moved(store.state, grid, pad, place(grid.levels(store.state.at)));
    const changes = hearing(store);
    if (at !== store.state.at || changes.playing) store.preview({ at, lead, ...changes });
  }

  return {
    /** @type {(pad: number, place: number[]) => void} */
    movePad: (pad, place) => move(pad, () => place),

    /** @type {(pad: number, by: number[]) => void} */
    nudgePad: (pad, by) =>
      move(pad, (levels) =>
        site.pads[pad].map((control, axis) => clamp(levels[control] + by[axis], 0, site.steps - 1)),
      ),

    /** @type {(control: number, level: number) => void} */
    moveControl(control, level) {
      const pad = site.pads.findIndex((controls) => controls.includes(control));
      move(pad, (levels) => site.pads[pad].map((each) => levels.with(control, level)[each]));
    },

    endMove: () => store.commit({}, PUSH),
    backToInput: () => store.commit(AT_INPUT, PUSH),

    /** Put the dots on a cell, and play it between its neighbours. @param {number[]} at */
    tryCell: (at) => store.commit({ at, lead: null, ...hearing(store, "inPlace") }, PUSH),

    /** Put the dots back on the bar that stands in the tune. */
    stopTrying() {
      const { bar, alsoChosen } = store.state;
      store.commit({ ...States.onBar(store.tune, bar), alsoChosen });
    },

    /**
     * Put a bar on the pads. Any others are chosen with it.
     * @param {number} index
     * @param {number[]} others
     */
    chooseBar(index, others = []) {
      const { tune, state } = store;
      if (!tune.bars[index] || tune.bars[index].read.pickup) return;
      const alsoChosen = others.filter((each) => each !== index);
      const isSameBar = index === state.bar;
      const changes = isSameBar ? {} : States.onBar(tune, index);
      store.commit({ ...changes, alsoChosen }, { push: !isSameBar && alsoChosen.length === 0 });
    },

    /** Put a phrase's next bar on the pads. */
    chooseNextBar: () => store.commit(States.onBar(store.tune, store.tune.bars.length - 1), PUSH),

    /** @param {string} view */
    showView(view) {
      // The tune view has no model switch, so it always uses the main model.
      const isOtherModel = view === "tune" && store.state.model !== 0;
      const main = isOtherModel && { model: 0, ...States.onBar(store.tune, store.state.bar) };
      const trying = view === "tune" && store.state.at !== null;
      const changes = { view, trying, playing: null, hear: "output", drawing: false };
      store.commit({ ...changes, ...main, alsoChosen: [] }, PUSH);
    },

    /** @param {number} model */
    chooseModel(model) {
      // What sounds is always the model on the switch.
      const { hear, playing } = store.state;
      const sound = playing && hear === "compared" && { hear: "output", playing: { ...playing } };
      store.commit({ model, lead: null, ...sound }, PUSH);
    },

    /** @type {(pad: number, kind: string) => void} */
    toggleMap(pad, kind) {
      const { maps } = store.state;
      store.commit({ maps: maps.with(pad, maps[pad] === kind ? "none" : kind) }, PUSH);
    },

    /** @type {(name: string, on: boolean) => void} `name` is one of the state's booleans. */
    setSwitch: (name, on) => store.commit({ [name]: on, lead: null }, PUSH),
    /** @param {boolean} comparing */
    showOtherModels: (comparing) => store.update({ comparing }),
  };
}

/** @param {Store} store */
function listening(store) {
  const stopped = () => ({
    playing: null,
    trying: store.state.trying && store.state.view === "tune",
  });
  /** @param {Tune["chosen"]} fields */
  const choose = (fields) =>
    store.edit({ ...store.tune, chosen: { ...store.tune.chosen, ...fields } }, keptTrial());
  const keptTrial = ({ at, lead, trying } = store.state) => ({ at, lead, trying });

  return {
    /** Start or stop something. With no arguments, that is what was last played. */
    togglePlay(hear = store.state.hear, model = store.state.playing?.model ?? -1) {
      const { state, site, tune } = store;
      const isSame = hear === state.hear && (hear !== "compared" || model === state.playing?.model);
      if (state.playing && isSame) return store.commit({ ...stopped(), wasStopped: true });
      const other = model >= 0 ? model : site.models.findIndex((_, each) => each !== state.model);
      const isEmpty =
        hear === "phrase" ? !tune.bars.some(Tunes.isPlayed) : hear === "compared" && other < 0;
      store.commit({
        ...stopped(),
        hear: isEmpty ? "output" : hear,
        playing: { model: other, once: hear === "inPlace" },
        wasStopped: false,
      });
    },

    finishPlaying: () => store.update(stopped()),
    /** @param {number} tempo */
    previewTempo: (tempo) => store.preview({ tempo }),
    keepTempo: () => choose({ tempo: store.snapshot.tempo }),
    /** @param {number} volume */
    previewVolume: (volume) => store.preview({ volume }),
    keepVolume: () => store.commit(),
    /** @param {string} sound */
    chooseSound: (sound) => choose({ sound }),
  };
}

/** @param {Store} store */
function editing(store) {
  const { book, loader } = store;
  const chosen = () => States.chosenBars(store.state);
  const undo = () => store.inBook(() => book.turn(-1));

  /**
   * Put other notes in place of the chosen bar's written ones.
   * @param {TickBar} input
   * @param {Partial<State>} changes
   */
  function draw(input, changes = {}) {
    const { tune, state } = store;
    const { variation } = tune.bars[state.bar];
    store.edit(Edits.drawn(tune, state.bar, input), changes);
    if (!variation) return;
    const text = `${Tunes.label(tune, state.bar)} now plays what you drew, in place of its variation.`;
    const { bars } = store.tune;
    store.update({ outcome: { text, bars, offers: { "Bring the variation back": undo } } });
  }

  return {
    undo,
    redo: () => store.inBook(() => book.turn(1)),
    startOver: () => store.edit(Edits.cleared(store.tune)),
    /** @param {number} index */
    leaveOut: (index) => store.edit(Edits.without(store.tune, index)),
    /** @param {number} index */
    putBack: (index) => store.edit(Edits.changed(store.tune, index, { omitted: false })),
    restore: (indexes = chosen()) => store.edit(indexes.reduce(Edits.restored, store.tune)),

    /** Hold these bars through takes, or release them if all are held. */
    toggleHold(indexes = chosen()) {
      const held = !indexes.every((index) => store.tune.bars[index].held);
      store.edit(indexes.reduce((tune, index) => Edits.changed(tune, index, { held }), store.tune));
    },

    /** Put the output in the tune. With no grid, a phrase still takes its next bar as written. */
    async keep() {
      if (loader.stale) await loader.fresh;
      const { tune, state } = store;
      if (!loader.grid && !tune.bars[state.bar].next) return;
      const variation = loader.grid?.variation(loader.row) ?? null;
      store.edit(Edits.kept(tune, state.bar, variation), { at: state.at });
    },

    /** @param {TickBar} input */
    draw: (input) => draw(input, store.state.view === "model" ? { at: store.state.at } : {}),
    /** @param {boolean} drawing */
    showEditor: (drawing) => store.update({ drawing }),

    makeOutputTheInput() {
      const { grid, stale, row } = loader;
      if (!grid || stale) return;
      draw({ ...grid.request.input, ticks: grid.source.cell(row).ticks }, AT_INPUT);
    },

    /** @param {string} metre For a bar of a phrase. */
    setMetre: (metre) => store.edit(Edits.inMetre(store.tune, store.state.bar, metre)),
    /** @param {Measure} measure */
    replaceBar: (measure) =>
      store.edit(Edits.replaced(store.tune, store.state.bar, measure), AT_INPUT),
  };
}

/**
 * @param {Store} store
 * @param {Taker} makeTake
 */
function taking(store, makeTake) {
  /**
   * Make a take. One that varies nothing leaves the tune as it was.
   * @param {TakeOptions} options
   */
  async function take(options) {
    if (store.state.busy.includes("take")) return;
    await store.attempt("take", "The take could not be made, so nothing was varied.", async () => {
      const { tune, state } = store;
      const made = await makeTake(tune, options, state.model);
      if (tune.bars !== store.tune.bars) {
        return store.notify("take", "The tune changed while the take was made. Ask for it again.");
      }
      const isEmpty = !made.bars.some(Boolean);
      if (!isEmpty) store.edit(Edits.withTake(store.tune, made.bars, options));
      const text = Words.takeOutcome(made, tune, store.tune, store.site.models[state.model].label);
      store.update({ outcome: { text, bars: store.tune.bars, take: options } });
    });
  }

  return {
    take,
    /** The last take's options, with the next seed. */
    anotherTake() {
      const last = store.snapshot.lastTake ?? { kind: "free", seed: 0 };
      return take({ ...last, seed: last.seed + 1 });
    },
  };
}

/** @param {Store} store */
function keepingTunes(store) {
  const { book } = store;
  return {
    /** @param {string} id */
    openSaved: (id) => store.show(book.find(id) ?? book.entry),
    newPhrase: () => store.show(book.addSaved(Sites.newPhrase(store.site))),
    saveGuest: () => store.inBook(() => book.save()),
    /** @param {string} name */
    rename: (name) => store.inBook(() => book.rename(name)),
    /** Resolves to the fragment of a link, or to null if the tune is too long for one. */
    makeLink: () => store.link(),

    deleteTune() {
      const { entry, title } = book;
      book.remove(entry);
      store.show(book.home(), {}, { push: false });
      store.notify("deleted", `“${title}” has been deleted.`, {
        "Bring it back": () => store.show(book.restore(entry), {}, { push: false }),
      });
    },
  };
}
