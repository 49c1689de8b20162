/* global Bars */
/* exported Phrase */

/**
 * The visitor's document, as a value that each edit replaces. It holds notes, and so owes nothing
 * to the pads, the model or the browser's history.
 *
 * - `places`: for a phrase that is the site's tune, `{variation, omitted}` for each slot; else null.
 *   A variation is `{bar, at, model, byTake}`: its notes, and where they came from.
 * - `kept`: the bars after that, as `{bar, slot}`. `slot` is the one that it varies, or null.
 * - `aside`: variations of bars that a rebuild changed, in the same form. They are not played.
 * - `tempo` and `sound`: null until they are chosen.
 */
const Phrase = (() => {
  const AS_WRITTEN = { variation: null, omitted: false };

  const blank = (site) => ({
    places: site.isTune ? site.slots.map(() => AS_WRITTEN) : null,
    kept: [],
    aside: [],
    tempo: null,
    sound: null,
  });

  const hasBars = ({ places, kept, aside }) =>
    kept.length + aside.length > 0 ||
    Boolean(places?.some(({ variation, omitted }) => variation || omitted));

  const atPlace = (phrase, slot, fields) => ({
    ...phrase,
    places: phrase.places.with(slot, { ...phrase.places[slot], ...fields }),
  });

  const appended = (phrase, bar, slot = null) => ({
    ...phrase,
    kept: [...phrase.kept, { bar, slot }],
  });

  /** A bar of the tune takes its own place. Any other goes at the end. */
  function keep(phrase, site, slot, variation) {
    if (!phrase.places || slot === null) return appended(phrase, variation.bar, slot);
    const changed = !Bars.same(variation.bar, site.slots[slot].written.bar);
    return atPlace(phrase, slot, { variation: changed ? variation : null, omitted: false });
  }

  /** A variation, or null, for each slot. Those that the visitor picked by hand stay. */
  const withTake = (phrase, variations) => ({
    ...phrase,
    places: phrase.places.map((place, slot) =>
      place.variation?.byTake === false ? place : { ...place, variation: variations[slot] },
    ),
  });

  const without = (phrase, list, index) => ({
    ...phrase,
    [list]: phrase[list].toSpliced(index, 1),
  });

  function putBack(phrase, site, index) {
    const { bar, slot } = phrase.aside[index];
    const free = phrase.places && slot !== null && !phrase.places[slot].variation;
    const variation = { bar, at: null, model: "", byTake: false };
    return keep(without(phrase, "aside", index), site, free ? slot : null, variation);
  }

  const cleared = (phrase) => ({
    ...phrase,
    places: phrase.places?.map(() => AS_WRITTEN) ?? null,
    kept: [],
    aside: [],
  });

  /**
   * What the page shows, in order: `{list, index, bar, written, silent}`. `list` is "places",
   * "kept" or "aside", or null for a pick-up. A silent tile is neither played nor downloaded.
   */
  function tiles({ places, kept, aside }, site) {
    const ofTune = (written) => {
      const place = places[written.slot];
      return {
        list: place ? "places" : null,
        index: written.slot,
        bar: place?.variation ? { ...written.bar, notes: place.variation.bar.notes } : written.bar,
        written,
        silent: Boolean(place?.omitted),
      };
    };
    const listed = (list, silent) => (entry, index) => {
      const written = site.slots[entry.slot]?.written;
      // Each kept bar stands alone: no tie joins it to the one before.
      return {
        list,
        index,
        bar: entry.bar,
        written: written && { ...written, tiedIn: false },
        silent,
      };
    };
    return [
      ...(places ? site.written.map(ofTune) : []),
      ...kept.map(listed("kept", false)),
      ...aside.map(listed("aside", true)),
    ];
  }

  return {
    AS_WRITTEN,
    blank,
    hasBars,
    atPlace,
    appended,
    keep,
    withTake,
    without,
    putBack,
    cleared,
    tiles,
  };
})();
