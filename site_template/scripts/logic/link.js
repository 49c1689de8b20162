/* global Bars, Fields, Maps, Notation, Phrase, Rebuilt, Spelling, State, Version1 */
/* exported Link */

/** The state and the phrase as the text of a URL's fragment. docs/links.md defines the format. */
const Link = (() => {
  /** `notes` is the bar that the position gives. Nothing is written that the visitor did not set. */
  function write(state, phrase, notes, site) {
    const usual = State.initial(site);
    const changed = (key) => String(state[key]) !== String(usual[key]);
    const sound = state.sound ?? phrase.sound;
    const at = state.input ? [state.inputAt] : state.at;
    return Notation.framed(
      {
        input: state.input && Spelling.write(Bars.fromTicks(state.input)),
        at: at.map(Fields.writePosition).join().replace(/,+$/, ""),
        bar: changed("slot") && state.slot + 1,
        model: changed("model") && encodeURIComponent(site.models[state.model].name),
        linked: changed("linked") && 0,
        maps: changed("maps") && state.maps.join("."),
        fixed: changed("fixed") && 1,
        hear: changed("hear") && state.hear,
        chords: changed("accompanied") && 0,
        volume: changed("volume") && state.volume,
        tempo: state.tempo ?? phrase.tempo,
        sound: sound && encodeURIComponent(sound),
        notes: notes && Spelling.write(notes),
        ...Notation.barFields(phrase),
      },
      site,
    );
  }

  /**
   * `state` has the fields that the text sets, and `phrase` is null if it holds no bars. `follow`
   * says that the tune's bars are to be varied as `state.at` has them, as version 1 meant it.
   * That version also `pinsAll` settings, chosen or not. `problem` is "cut", "damaged", "notLive" or null.
   */
  function read(fragment, site) {
    // Chat and mail programs add a sentence's punctuation to a link, and no link ends in any.
    const text = fragment.replace(/(?:[.,;:!?)\]>"'’”]|%22|%3E|%E2%80%9[9D])+$/i, "");
    const { fields, cut } = intact(text, site);
    const version = fields.get("v", (part) => fields.choice(part, ["1", "2"]));
    if (text && !version) fields.damaged();

    const aligned = version === "2" ? Notation.alignment(fields, site) : null;
    const found = aligned
      ? Notation.readBars(fields, site, aligned)
      : Version1.phrase(fields, site);
    const state = readState(fields, site, aligned);
    const otherTune =
      !aligned && (fields.params.get("tune") ?? site.version1Hash) !== site.version1Hash;
    if (otherTune && !found?.places) delete state.at;

    const notLive = state.input && !site.live;
    const notes = notLive ? null : fields.get("notes", (part) => fields.bar(part));
    const ownBar = fields.params.has("input");
    if (ownBar) {
      state.inputAt = state.input && site.live ? (fields.positions()?.[0] ?? null) : null;
      delete state.at;
      if (notLive) delete state.input;
    }
    return {
      state,
      phrase: found && Phrase.hasBars(found) ? found : null,
      notes,
      pinsAll: !aligned,
      follow: !aligned && site.isTune && !found && Boolean(state.at?.some(Boolean)),
      problem: cut ? "cut" : !fields.whole ? "damaged" : notLive ? "notLive" : null,
    };
  }

  /** The fields, less the last value of a link that was cut short: `at=3.7.2.1` was `3.7.2.10`. */
  function intact(text, site) {
    const fields = new Fields(text, site);
    const { params } = fields;
    const last = text.split("&").at(-1);
    const cut =
      params.get("v") === "2"
        ? !params.has("end")
        : params.get("v") === "1" && (Version1.isCutShort(fields) || !last.includes("="));
    if (!cut) return { fields, cut };
    return { fields: new Fields(text.replace(/(^v=\d)$|[,&][^,&]*$/, "$1"), site), cut };
  }

  function readState(fields, site, aligned) {
    const flag = (part) => fields.choice(part, ["0", "1"]) && part === "1";
    const mapKind = (part) => fields.choice(part, ["none", ...Maps.KINDS]);
    const soundNames = site.sounds.map(({ name }) => name);
    const at = fields.positions();
    const slot = fields.get("bar", (part) => fields.index(part, (aligned ?? site.slots).length));
    const inPlace = !aligned || (!site.isTune && aligned.length === 1);
    const state = {
      at:
        at &&
        (inPlace
          ? site.slots.map((_, index) => at[index] ?? null)
          : Rebuilt.carried(at, aligned, site, null)),
      slot: inPlace ? slot : (aligned[slot]?.slot ?? undefined),
      input: fields.get("input", (part) => readInput(part, fields)),
      model: fields.get("model", (part) => readModel(part, site) ?? fields.damaged()),
      linked: fields.get("linked", flag),
      maps: fields.get("maps", (part) =>
        fields.all(part.split(".").map(mapKind), site.pads.length),
      ),
      fixed: fields.get("fixed", flag),
      hear: fields.get("hear", (part) => fields.choice(part, State.HEARD)),
      accompanied: fields.get("chords", flag),
      volume: fields.get("volume", (part) => fields.number(part, 0, 100)),
      tempo: fields.tempo(),
      sound: fields.get("sound", (part) => fields.choice(part, soundNames)),
    };
    return Object.fromEntries(Object.entries(state).filter(([, value]) => value !== undefined));
  }

  function readInput(part, fields) {
    const bar = fields.bar(part);
    return bar && (Bars.toTicks(bar) ?? fields.damaged());
  }

  function readModel(part, site) {
    const named = site.models.findIndex(({ name }) => name === part);
    return named >= 0 ? named : Version1.modelNumbered(part, site);
  }

  return { read, write };
})();
