/**
 * Links and saved phrases of version 2. They hold the visitor's bars, and know the built tune only
 * by a fingerprint of each of its bars. Their lists are joined by commas.
 *
 * - `tune` has four hexadecimal digits for each built bar, and `at` a position for each.
 * - `phrase` has the kept bars, and `~N` gives one the chords of bar N.
 * - `varied` has `N~BAR~LEVELS~MODEL` for each varied bar, then `~take` if a take chose it.
 * - `omitted` has the bars left out, and `aside` the variations that a rebuild set aside.
 */

import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import { Fields, phraseOf, withInput } from "#links/fields.js";
import * as Sites from "#site.js";

/** @import { Measure, Tune } from "#document/tune.js" */
/** @import { Opened } from "#links/fields.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Site } from "#site.js" */

/**
 * @param {Fields} fields
 * @param {Site} site
 * @returns {Opened}
 */
export function upgrade(fields, site) {
  const now = site.fingerprints.version2;
  const readPrints = (/** @type {string} */ part) =>
    /^([0-9a-f]{4})+$/.test(part) ? part.match(/.{4}/g) : fields.damaged();
  const before = fields.get("tune", readPrints) ?? now;
  const counted = Sites.counted(site.tune);
  /** For each bar of the link's tune, its index in the site's. Null if that has another bar there. */
  const places = before.map((print, slot) => (print === now[slot] ? counted[slot] : null));
  const isSameTune = 2 * places.filter((place) => place !== null).length >= places.length;
  const slotAt = (/** @type {string} */ part) => fields.index(part, before.length);

  /**
   * A loose bar. If it was kept from one of the site's bars, it has that bar's chords.
   * @type {(bar: Bar, slot?: number) => Measure}
   */
  const keptFrom = (bar, slot = -1) => {
    const measure = site.tune.bars[places[slot] ?? -1];
    if (measure?.read.length !== bar.length) return Tunes.loose(bar);
    return Edits.copy(measure, { notes: bar.notes, at: null, model: "" });
  };
  const listed = (/** @type {string} */ key) =>
    fields.list(key, (spelled, slot) => {
      const bar = fields.bar(spelled);
      return bar && keptFrom(bar, slot === undefined ? slot : slotAt(slot));
    });
  const varied = fields.list("varied", (number, spelled = "", at, model = "", take) => {
    const [slot, bar] = [slotAt(number), fields.bar(spelled)];
    if (slot === undefined || !bar) return undefined;
    return { slot, bar, held: take !== "take", at: fields.position(at), model };
  });
  const omitted = fields.list("omitted", slotAt);
  const [kept, aside] = [listed("phrase"), listed("aside")];

  let { tune } = site;
  const wasPhrase = fields.params.has("phrase") && !fields.params.has("varied");
  const hasBars = varied.length + kept.length + aside.length > 0;
  if (wasPhrase || (hasBars && (Tunes.isPhrase(tune) || !isSameTune))) {
    const all = [...varied.map(({ bar, slot }) => keptFrom(bar, slot)), ...kept];
    tune = phraseOf(all, site, isSameTune);
  } else if (!Tunes.isPhrase(tune)) {
    for (const { slot, bar, held, at, model } of varied) {
      const place = places[slot];
      if (place === null || tune.bars[place].read.length !== bar.length)
        aside.push(Tunes.loose(bar));
      else tune = Edits.changed(tune, place, { variation: { notes: bar.notes, at, model }, held });
    }
    for (const place of omitted.map((slot) => places[slot])) {
      if (place !== null) tune = Edits.changed(tune, place, { omitted: true });
    }
    for (const measure of kept) tune = Edits.appended(tune, { ...measure, held: true });
  }
  for (const measure of aside) tune = Edits.appended(tune, { ...measure, omitted: true });
  tune = { ...tune, chosen: fields.chosen() };

  const [input, at] = [fields.input(), fields.positions()];
  if (input) return { ...withInput(tune, input), at: at?.[0] };
  if (fields.params.has("input")) return { tune };
  const first = Sites.firstBar(site.tune, site);
  const slot = fields.get("bar", slotAt) ?? Math.max(places.indexOf(first), 0);
  const place = before.length === 1 && now.length === 1 ? first : places[slot];
  if (place === null) return { tune };
  const position = at && (at[slot] ?? null);
  if (!Tunes.isPhrase(tune)) return { tune, bar: place, at: position };
  return { tune: Edits.replaced(tune, tune.bars.length - 1, site.tune.bars[place]), at: position };
}

/**
 * The history that version 2 saved, with a link for each step. Null if the current one is damaged.
 * @param {string} text
 * @param {Site} site
 */
export function upgradeSaved(text, site) {
  /** @type {(step: string) => Tune | null} */
  const read = (step) => {
    const fields = new Fields(step, site);
    const { tune } = upgrade(fields, site);
    return fields.params.get("v") === "2" && fields.params.has("end") && fields.whole ? tune : null;
  };
  try {
    /** @type {{version: number, edited: number, steps: string[], step: number}} */
    const { version, edited, steps, step } = JSON.parse(text);
    const tunes = steps.map(read);
    const [all, now] = [tunes.filter((tune) => tune !== null), tunes[step]];
    return version === 2 && now
      ? { steps: all, step: all.indexOf(now), edited: edited || 1 }
      : null;
  } catch {
    return null;
  }
}
