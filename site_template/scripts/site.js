/** What the build tells the page. `generator/site/page.py` writes it. */

import * as Tunes from "#document/tune.js";

/** @import { MidiConventions } from "#audio/midi.js" */
/** @import { Tune } from "#document/tune.js" */
/** @import { Alternatives } from "#studio/takes.js" */

/**
 * @typedef {object} Site
 * @property {Tune} tune The built tune. With only one bar to vary, it is an empty phrase.
 * @property {StoredGrids[]} grids The grids of each of that tune's bars.
 * @property {(string | null)[]} takes For each model, the asset that lists the cells of its takes.
 * @property {number} steps
 * @property {number[][]} pads The indexes of each pad's two controls.
 * @property {Control[]} controls
 * @property {Model[]} models
 * @property {{name: string, label: string, program: number, asset: string}[]} sounds
 * @property {number} fewSimilarBars
 * @property {number} backingGain
 * @property {boolean} isBackingShort Whether it may load before it is heard.
 * @property {MidiConventions} midi
 * @property {Record<number, string[]>} pitchNames For each key signature, from C upwards.
 * @property {{version1: string, version2: string[]}} fingerprints How old links name the tune.
 * @property {{abc: string, echoes: Record<number, number[]>}} score On a live site, the built tune's.
 * @property {Alternatives} alternatives On a live site, those of the bar that it opens on.
 * @property {any} live What `--live` adds, or null.
 * @property {string | null} study With `--blind`, the asset that has the models' real names.
 *
 * @typedef {object} StoredGrids Each list has an item for each model.
 * @property {(string | null)[]} paths
 * @property {string[]} reasons Why a model has no grid.
 *
 * @typedef {object} Control
 * @property {string} label
 * @property {string} measure
 * @property {string} unit
 * @property {boolean} whole
 * @property {string} more
 * @property {string} less
 *
 * @typedef {{name: string, unit: string, latent: boolean}} Axis
 * @typedef {{name: string, label: string, lesson: string, axes: Axis[]}} Model
 */

/**
 * The indexes of the bars that links count: all but the pick-ups.
 * @param {Tune} tune
 */
export const counted = (tune) =>
  tune.bars.flatMap((measure, index) => (measure.read.pickup ? [] : [index]));

/**
 * Whether a tune has just the notes, title and tempo that the site was built with.
 * @type {(tune: Tune, site: Site) => boolean}
 */
export const isAsBuilt = (tune, { tune: built }) =>
  tune.origin === built.origin &&
  tune.tempo === built.tempo &&
  tune.title === built.title &&
  !Tunes.hasChanges(tune);

/**
 * The index of the bar that goes on the pads when a tune opens.
 * @param {Tune} tune
 * @param {Site} site
 */
export function firstBar(tune, site) {
  if (Tunes.isPhrase(tune)) return tune.bars.length - 1;
  const isBuilt = tune.origin === site.tune.origin;
  const canVary = (/** @type {number} */ index) =>
    isBuilt ? site.grids[index]?.paths[0] : tune.bars[index].input;
  return counted(tune).find(canVary) ?? counted(tune)[0] ?? 0;
}

/**
 * An empty phrase, which starts from the site's first bar.
 * @param {Site} site
 */
export function newPhrase(site, title = "My phrase") {
  const { tune } = site;
  const first = tune.bars[firstBar(tune, site)];
  return { ...Tunes.phrase({ ...first, tiedIn: false }, title, tune.tempo), backing: tune.backing };
}
