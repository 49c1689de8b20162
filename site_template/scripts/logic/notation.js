/* global Fields, Phrase, Rebuilt, Spelling, Version1 */
/* exported Notation */

/** A phrase as the fields of a link, which is also how it is saved. docs/links.md defines them. */
const Notation = (() => {
  const writeEntries = (entries) =>
    entries.length > 0 &&
    entries
      .map(({ bar, slot }) => Spelling.write(bar) + (slot === null ? "" : `~${slot + 1}`))
      .join();

  /** A model's name with nothing in it that would part a list. */
  const tag = (name) => name.replace(/[^A-Za-z0-9-]/g, "_");

  function writeVariation({ variation }, slot) {
    if (!variation) return [];
    const { bar, at, model, byTake } = variation;
    const parts = [slot + 1, Spelling.write(bar), Fields.writePosition(at), tag(model)];
    return [...parts, ...(byTake ? ["take"] : [])].join("~");
  }

  /** The fields that hold its bars. */
  function barFields(phrase) {
    if (!Phrase.hasBars(phrase)) return {};
    const { places, kept, aside } = phrase;
    return {
      varied: places?.flatMap(writeVariation).join(),
      omitted: places?.flatMap(({ omitted }, slot) => (omitted ? [slot + 1] : [])).join() || null,
      phrase: writeEntries(kept),
      aside: writeEntries(aside),
    };
  }

  /** Fields between the version, with what positions and slots are counted in, and the end mark. */
  const framed = (texts, site) =>
    `${Fields.join({ v: 2, ...texts, steps: site.steps, tune: site.fingerprints.join("") })}&end`;

  const write = (phrase, site) =>
    framed(
      {
        tempo: phrase.tempo,
        sound: phrase.sound && encodeURIComponent(phrase.sound),
        // Emptied, a phrase beside a site's tune must not turn into that tune.
        phrase: site.isTune && !phrase.places && "",
        ...barFields(phrase),
      },
      site,
    );

  /** How the tune that the text was written for lines up with this site's. */
  function alignment(fields, site) {
    const readTune = (part) =>
      /^([0-9a-f]{4}){1,4000}$/.test(part) ? part.match(/.{4}/g) : fields.damaged();
    return Rebuilt.align(fields.get("tune", readTune) ?? site.fingerprints, site.fingerprints);
  }

  /** Its bars, without tempo or instrument. Null if the fields hold none. */
  function readBars(fields, site, aligned) {
    const slotAt = (part) => fields.index(part, aligned.length);
    const entry = (spelled, slot) => {
      const bar = fields.bar(spelled);
      return bar && { bar, slot: slot === undefined ? null : (slotAt(slot) ?? null) };
    };
    const places = fields.params.has("varied")
      ? aligned.map(() => ({ ...Phrase.AS_WRITTEN }))
      : null;
    fields.list("varied", (number, spelled, at, model = "", take) => {
      const [slot, bar] = [slotAt(number), fields.bar(spelled)];
      if (slot === undefined || !bar) return;
      const now = aligned[slot];
      if (now.same && site.slots[now.slot].written.length !== bar.length) return fields.damaged();
      places[slot].variation = { bar, at: fields.position(at), model, byTake: take === "take" };
    });
    for (const slot of fields.list("omitted", slotAt)) if (places) places[slot].omitted = true;
    const found = {
      ...Phrase.blank(site),
      places,
      kept: fields.list("phrase", entry),
      aside: fields.list("aside", entry),
    };
    return Phrase.hasBars(found) ? Rebuilt.phrase(found, aligned, site) : null;
  }

  /** A saved phrase of either version, or null if any of it cannot be read. */
  function read(text, site) {
    const fields = new Fields(text, site);
    const version = fields.params.get("v");
    if (version === "1") {
      const phrase = Version1.phrase(fields, site);
      return fields.whole ? (phrase ?? Phrase.blank(site)) : null;
    }
    const empty = { ...Phrase.blank(site), ...(fields.params.has("phrase") && { places: null }) };
    const phrase = readBars(fields, site, alignment(fields, site)) ?? empty;
    const settings = { tempo: fields.tempo(), sound: fields.params.get("sound") };
    return version === "2" && fields.whole && fields.params.has("end")
      ? { ...phrase, ...settings }
      : null;
  }

  return { tag, barFields, framed, write, alignment, readBars, read };
})();
