/* global Bars, Phrase, Site */
/* exported Version1 */

/** Links and saved phrases of version 1, where a phrase's bars followed the pads. */
const Version1 = (() => {
  /** That page always wrote these keys in this order, so a link that stops among them was cut. */
  function isCutShort({ params }) {
    const written = params.has("steps") && (params.has("hear") || params.has("tune"));
    return written && !params.has("phrase");
  }

  /** Null if the text says nothing of a phrase. */
  function phrase(fields, site) {
    const entries = fields.list("phrase", (spelled, follows) => {
      const bar = fields.bar(spelled);
      const slot = follows === undefined ? null : (fields.index(follows, Infinity) ?? null);
      return bar && { bar, slot };
    });
    if (entries.length === 0) return null;
    const at = fields.positions() ?? [];
    const [ofTune, others] = [true, false].map((wanted) =>
      entries.filter(({ slot }) => (slot !== null) === wanted),
    );
    // Its bars cannot be matched with this site's, so they stand by themselves, all of them.
    if (!isSameTune(ofTune, at, fields, site)) {
      return {
        ...Phrase.blank(site),
        places: null,
        kept: entries.map(({ bar }) => ({ bar, slot: null })),
      };
    }
    const places = site.slots.map(() => ({ variation: null, omitted: true }));
    let found = { ...Phrase.blank(site), places, kept: others };
    const model = modelNumbered(fields.params.get("model") ?? "1", site) ?? 0;
    for (const { bar, slot } of ofTune) {
      const unmoved = !at[slot] && fields.params.has("at");
      found = Phrase.keep(found, site, slot, {
        bar: unmoved ? site.slots[slot].written.bar : inSlot(bar, site.slots[slot]),
        at: at[slot] ?? null,
        model: site.models[model].name,
        byTake: false,
      });
    }
    return found;
  }

  function inSlot(bar, slot) {
    if (slot.input) return Site.placed(slot, Bars.toTicks(bar).ticks);
    return { ...slot.written.bar, notes: bar.notes };
  }

  /** The hash says so, or else most of the bars that were never moved are still the same. */
  function isSameTune(entries, at, { params }, site) {
    const fits = ({ bar, slot }, index) => {
      const { times, written } = site.slots[slot] ?? {};
      const ticks = Bars.toTicks(bar)?.ticks.length;
      const inOrder = slot > (entries[index - 1]?.slot ?? -1);
      return (
        inOrder &&
        written &&
        (times.length ? times.length - 1 === ticks : written.length === bar.length)
      );
    };
    if (!site.isTune || entries.length === 0 || !entries.every(fits)) return false;
    if ((params.get("tune") ?? site.version1Hash) === site.version1Hash) return true;
    const unmoved = entries.filter(({ slot }) => !at[slot]);
    const same = unmoved.filter(({ bar, slot }) => Bars.same(bar, site.slots[slot].written.bar));
    return at.length === site.slots.length && same.length > unmoved.length / 2;
  }

  /** 1 was the main model, and 2 the one beside it, which by default was the plain one. */
  function modelNumbered(part, { models }) {
    const plain = models.findIndex(({ name }) => name === "plain");
    const order = [...new Set([0, Math.max(plain, 0), ...models.keys()])];
    return /^\d+$/.test(part) ? order[part - 1] : undefined;
  }

  return { isCutShort, phrase, modelNumbered };
})();
