/**
 * Links and saved phrases of version 1, where a phrase's bars followed the pads. They have no
 * `end`, and their lists are joined by commas.
 *
 * - `tune` is one hash of the built tune.
 * - `phrase` has all the bars, and `~N` marks the tune's bar N.
 * - `at` has a position for every bar. With no `phrase`, it varies each.
 */

import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import { Fields, phraseOf, withInput } from "#links/fields.js";
import * as Bars from "#music/bars.js";
import * as Sites from "#site.js";

/** @import { Measure } from "#document/tune.js" */
/** @import { Opened } from "#links/fields.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Site } from "#site.js" */
/** @import { Position } from "#state.js" */

/**
 * Version 1 always wrote these keys in this order, so a link that stops among them was cut.
 * @param {Fields} fields
 */
export function isCutShort({ params }) {
  const written = params.has("steps") && (params.has("hear") || params.has("tune"));
  return written && !params.has("phrase");
}

/**
 * A link with positions and no phrase meant the tune with each bar varied so. Its bars are given
 * here with no notes, and are named in `unread`, for the caller to take from their grids.
 * @param {Fields} fields
 * @param {Site} site
 * @returns {Opened & {unread: [number, number[]][]}}
 */
export function upgrade(fields, site) {
  const places = Sites.counted(site.tune);
  const entries = fields.list("phrase", (spelled, follows) => {
    const bar = fields.bar(spelled);
    return (
      bar && { bar, slot: follows === undefined ? undefined : fields.index(follows, Infinity) }
    );
  });
  const at = fields.positions() ?? [];
  const hashAgrees = [null, site.fingerprints.version1].includes(fields.params.get("tune"));
  const ofTune = entries.flatMap(({ bar, slot }) => (slot === undefined ? [] : [{ bar, slot }]));
  const isSites = ofTune.length > 0 && isSameTune(ofTune, at, hashAgrees, site);

  let { tune } = site;
  if (isSites) {
    const model = site.models[fields.model() ?? 0].name;
    for (const index of places) tune = Edits.changed(tune, index, { omitted: true });
    for (const { bar, slot } of ofTune) {
      const unmoved = !at[slot] && fields.params.has("at");
      const notes = notesIn(tune.bars[places[slot]], bar);
      tune = unmoved
        ? Edits.changed(tune, places[slot], { omitted: false })
        : Edits.kept(tune, places[slot], { notes, at: at[slot] ?? null, model });
    }
    for (const { bar, slot } of entries)
      if (slot === undefined) tune = Edits.appended(tune, Tunes.loose(bar));
  } else if (entries.length > 0) {
    // Its bars cannot be matched with this site's, so they stand by themselves, all of them.
    tune = phraseOf(
      entries.map(({ bar }) => Tunes.loose(bar)),
      site,
      ofTune.length === 0,
    );
  }
  // That page wrote the site's own tempo and instrument into every address.
  const chosen = fields.chosen();
  if (chosen.tempo === site.tune.tempo) delete chosen.tempo;
  if (chosen.sound === site.sounds[0].name) delete chosen.sound;
  tune = { ...tune, chosen };

  const input = fields.input();
  if (input) return { ...withInput(tune, input), at: at[0], unread: [] };
  const chosenSlot = fields.get("bar", (part) => fields.index(part, places.length));
  const slot = chosenSlot ?? places.indexOf(Sites.firstBar(site.tune, site));
  const positions = (hashAgrees || isSites) && !fields.params.has("input") ? at : [];
  if (Tunes.isPhrase(tune)) {
    const next = { ...site.tune.bars[places[slot]], next: true };
    return {
      tune: Edits.replaced(tune, tune.bars.length - 1, next),
      at: positions[slot],
      unread: [],
    };
  }
  /** @type {[number, number[]][]} */
  const moved = places.flatMap((index, each) =>
    positions[each] ? [[index, positions[each]]] : [],
  );
  return { tune, bar: places[slot], at: positions[slot], unread: isSites ? [] : moved };
}

/**
 * A saved bar's notes, in the time of the tune's bar. Version 1 held every bar as 24 ticks of 4/4.
 * @param {Measure} measure
 * @param {Bar} bar
 */
function notesIn(measure, bar) {
  const input = Bars.toTicks(bar);
  if (!input || !measure.input) return bar.notes;
  if (String(input.ticks) === String(measure.input.ticks)) return measure.read.notes;
  return Bars.fromTicks(input, measure.times, measure.read.length).notes;
}

/**
 * Whether a link's bars belong to the site's tune: its hash agrees, or most unmoved bars do.
 * @type {(entries: {bar: Bar, slot: number}[], at: Position[], hashAgrees: boolean, site: Site) => boolean}
 */
function isSameTune(entries, at, hashAgrees, site) {
  const slots = Sites.counted(site.tune).map((index) => site.tune.bars[index]);
  const allFit = entries.every(({ bar, slot }, index) => {
    const { input, read } = slots[slot] ?? {};
    const fits = input
      ? input.ticks.length === Bars.toTicks(bar)?.ticks.length
      : read?.length === bar.length;
    return fits && slot > (entries[index - 1]?.slot ?? -1);
  });
  if (Tunes.isPhrase(site.tune) || !allFit) return false;
  const unmoved = entries.filter(({ slot }) => !at[slot]);
  const same = unmoved.filter(({ bar, slot }) => Bars.same(bar, slots[slot].read));
  return hashAgrees || (at.length === slots.length && same.length > unmoved.length / 2);
}

/**
 * The phrase that version 1 saved, as a link. Null if any part of it cannot be read.
 * @param {string} text
 * @param {Site} site
 */
export function upgradeSaved(text, site) {
  const fields = new Fields(text, site);
  const { tune } = upgrade(fields, site);
  return fields.params.get("v") === "1" && fields.whole
    ? { steps: [tune], step: 0, edited: 1 }
    : null;
}
