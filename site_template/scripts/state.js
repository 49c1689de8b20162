import * as Sites from "#site.js";

/** @import { TakeOptions, Tune } from "#document/tune.js" */
/** @import { Site } from "#site.js" */

/**
 * All that the page holds beside the visitor's tunes. It is replaced, and never changed.
 * @typedef {Place & Activity} State
 *
 * @typedef {object} Place Where the visitor is looking and listening. The address holds most of it.
 * @property {string} view "tune" or "model".
 * @property {number} bar The index of the bar that is on the pads.
 * @property {number[]} alsoChosen The indexes of any other bars that are chosen with it.
 * @property {Position} at
 * @property {number} model
 * @property {boolean} linked
 * @property {{pad: number, from: number[]} | null} lead With the pads linked: the pad that is being
 *   moved, and the position before its first move.
 * @property {string[]} maps The kind of map that lies on each pad.
 * @property {boolean} fixed Whether the maps hold the other pad at the input.
 * @property {string} hear What is playing, or what Space would play.
 * @property {boolean} accompanied
 * @property {number} volume
 *
 * @typedef {object} Activity What is going on just now.
 * @property {boolean} moving A drag has begun and not ended.
 * @property {number | null} tempo The tempo while its slider is being dragged.
 * @property {boolean} trying The output stands in for its bar, though it has not been kept.
 * @property {{model: number, once: boolean} | null} playing A new object each time that sound
 *   starts. `model` is the one that "compared" plays.
 * @property {boolean} wasStopped Once the visitor has stopped the sound, a move does not loop.
 * @property {boolean} countIn Whether a loop starts with a bar of clicks.
 * @property {boolean} click Whether a loop has a click on each beat.
 * @property {boolean} comparing Whether the other models' bars are on show.
 * @property {boolean} drawing Whether the note editor is open.
 * @property {string[]} busy The names of the jobs that are running.
 * @property {Record<string, Notice>} notices By the name of what each is about.
 * @property {(Notice & {bars: Tune["bars"], take?: TakeOptions}) | null} outcome What the last
 *   take or edit came to. It counts for as long as the tune has those bars.
 *
 * @typedef {{text: string, offers?: Record<string, () => unknown>}} Notice Each offer is a button.
 * @typedef {number[] | null} Position Four levels counted from 0, or null for the input's own.
 */

/** The values of `hear` that a link may hold. The tune view also has "loop" and "inPlace". */
export const HEARD = ["input", "output", "turns", "compared", "phrase"];

/** @type {Activity} */
export const IDLE = {
  moving: false,
  tempo: null,
  trying: false,
  playing: null,
  wasStopped: false,
  countIn: true,
  click: true,
  comparing: false,
  drawing: false,
  busy: [],
  notices: {},
  outcome: null,
};

/**
 * Where a visitor with no link starts.
 * @param {Site} site
 * @returns {Place}
 */
export const opening = (site) => ({
  view: site.live ? "tune" : "model",
  bar: Sites.firstBar(site.tune, site),
  alsoChosen: [],
  at: null,
  model: 0,
  linked: true,
  lead: null,
  maps: site.pads.map(() => "none"),
  fixed: false,
  hear: "output",
  accompanied: true,
  volume: 80,
});

/**
 * The changes that put one bar on the pads, with the dots where its variation came from.
 * @param {Tune} tune
 * @param {number} index
 */
export const onBar = (tune, index) => ({
  bar: index,
  alsoChosen: [],
  at: tune.bars[index].variation?.at ?? null,
  lead: null,
  trying: false,
});

/**
 * The indexes of all the chosen bars, in order.
 * @param {State} state
 */
export const chosenBars = ({ bar, alsoChosen }) => [bar, ...alsoChosen].sort((a, b) => a - b);

/**
 * The changes that keep the same bar on the pads through an edit. If the edit gave that bar
 * another variation, the dots go there.
 * @type {(state: State, before: Tune, after: Tune) => Partial<State>}
 */
export function afterEdit(state, before, after) {
  const old = before.bars[state.bar];
  const isSameLength = before.bars.length === after.bars.length;
  const found = old.next ? after.bars.length - 1 : after.bars.indexOf(old);
  const counted = Sites.counted(after);
  const nearest = counted.find((index) => index >= state.bar) ?? counted.at(-1) ?? 0;
  const bar = found >= 0 ? found : nearest;
  const now = after.bars[bar];
  const hasMoved = String(old.variation?.at) !== String(now.variation?.at);
  const isRedrawn = !now.variation && String(old.edit?.ticks) !== String(now.edit?.ticks);
  const keepsDots = state.view === "model" && (!hasMoved || isRedrawn);
  return {
    ...onBar(after, bar),
    ...(keepsDots && { at: state.at, lead: state.lead }),
    alsoChosen: isSameLength && bar === state.bar ? state.alsoChosen : [],
  };
}
