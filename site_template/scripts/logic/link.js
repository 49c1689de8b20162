/* global Bars, Maps, State */
/* exported Link */

/** The state as the text of a URL's fragment. docs/page.md defines the format. */
const Link = (() => {
  const VERSION = "1";

  const writePosition = (position) => position?.map((level) => level + 1).join(".") ?? "";

  const writePhrase = (phrase) =>
    phrase
      .map(({ bar, follows }) => Bars.write(bar) + (follows === null ? "" : `~${follows + 1}`))
      .join(",");

  /** Any of the state's fields, and `notes`: the bar that the position gives. */
  function write(fields, site) {
    const texts = {
      v: VERSION,
      at: fields.at?.map(writePosition).join(","),
      steps: site.steps,
      tune: site.bars.length > 1 ? site.tune : undefined,
      bar: fields.bar ? fields.bar + 1 : undefined,
      model: fields.model ? fields.model + 1 : undefined,
      maps: fields.maps?.some((kind) => kind !== "none") ? fields.maps.join(".") : undefined,
      fixed: fields.fixed ? 1 : undefined,
      hear: fields.hear,
      tempo: fields.tempo,
      volume: fields.volume,
      sound: fields.sound && encodeURIComponent(fields.sound),
      notes: fields.notes && Bars.write(fields.notes),
      phrase: fields.phrase && writePhrase(fields.phrase),
    };
    return Object.entries(texts)
      .filter(([, text]) => text !== undefined)
      .map(([key, text]) => `${key}=${text}`)
      .join("&");
  }

  /** The fields that the text sets, and whether all of it could be used. */
  function read(text, site) {
    const params = new URLSearchParams(text);
    const fields = {};
    let whole = text === "" || params.get("v") === VERSION;
    // Each reader calls this on what it cannot use, so that one bad part spoils no other.
    const damaged = () => void (whole = false);

    const number = (part, low, high, pattern = /^\d+$/) =>
      pattern.test(part) && part >= low && part <= high ? Number(part) : damaged();
    const index = (part, length) => (number(part, 1, length) ? part - 1 : undefined);
    const choice = (part, choices) => (choices.includes(part) ? part : damaged());
    const all = (parts, length) =>
      parts.length === length && !parts.includes(undefined) ? parts : damaged();

    const steps = number(params.get("steps") ?? site.steps, 2, 1000) ?? site.steps;
    function position(part) {
      if (!part) return null;
      const levels = part.split(".").map((level) => index(level, steps));
      const rescaled = (level) => Math.round((level * (site.steps - 1)) / (steps - 1));
      return all(levels, site.controls.length)?.map(rescaled) ?? null;
    }

    function entry(part) {
      const [notes, tuneBar] = part.split("~");
      const bar = Bars.read(notes) ?? damaged();
      // A rebuilt site may have fewer bars. The notes then stay, as a kept bar.
      const { length } = site.bars;
      const inTune = length > 1 && /^[1-9]\d*$/.test(tuneBar) && tuneBar <= length;
      return bar ? [{ bar, follows: inTune ? tuneBar - 1 : null }] : [];
    }

    const mapKind = (part) => choice(part, ["none", ...Maps.KINDS]);
    const soundNames = site.sounds.map((sound) => sound.name);
    const readers = {
      at: (part) => site.bars.map((_, bar) => position(part.split(",")[bar])),
      bar: (part) => index(part, site.bars.length),
      model: (part) => index(part, site.models.length),
      maps: (part) => all(part.split(".").map(mapKind), site.pads.length),
      fixed: (part) => choice(part, ["0", "1"]) === "1",
      hear: (part) => choice(part, State.HEARD),
      tempo: (part) => number(part, 1, 1000, /^\d+(\.\d+)?$/),
      volume: (part) => number(part, 0, 100),
      sound: (part) => choice(part, soundNames),
      notes: (part) => Bars.read(part) ?? damaged(),
      phrase: (part) => (part ? part.split(",").flatMap(entry) : []),
    };
    for (const [key, reader] of Object.entries(readers)) {
      const value = params.has(key) ? reader(params.get(key)) : undefined;
      if (value !== undefined) fields[key] = value;
    }
    if (fields.phrase && (params.get("tune") ?? site.tune) !== site.tune) {
      // The site was rebuilt with another tune. It comes first, and no bar of the old one is lost.
      const kept = fields.phrase.map(({ bar }) => ({ bar, follows: null }));
      fields.phrase = [...State.initial(site).phrase, ...kept];
      delete fields.at;
    }
    return { fields, whole };
  }

  return { read, write, writePhrase };
})();
