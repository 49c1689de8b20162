import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import * as Bars from "#music/bars.js";
import * as Codes from "#music/codes.js";
import * as Sites from "#site.js";

/** @import { Measure, Tune } from "#document/tune.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Site } from "#site.js" */
/** @import { Position } from "#state.js" */

/**
 * Reads the fields of a link. A method gives undefined for text that it cannot use, and `whole`
 * becomes false, so that one bad part spoils no other.
 */
export class Fields {
  /**
   * @param {string} text
   * @param {Site} site
   */
  constructor(text, site) {
    this.params = new URLSearchParams(text);
    this.site = site;
    this.whole = true;
    this.steps = this.get("steps", (part) => this.number(part, 2, 1000)) ?? site.steps;
  }

  /** @returns {undefined} */
  damaged() {
    this.whole = false;
  }

  /** @type {<T>(key: string, read: (part: string) => T) => T | undefined} */
  get(key, read) {
    const part = this.params.get(key);
    return part === null ? undefined : read(part);
  }

  /**
   * The items of a list that `read` can use. Each item is given in its parts.
   * @type {<T>(key: string, read: (...parts: string[]) => T | undefined) => T[]}
   */
  list(key, read) {
    const items = this.params.get(key) ? String(this.params.get(key)).split(",") : [];
    return items.map((item) => read(...item.split("~"))).filter((item) => item !== undefined);
  }

  /**
   * @param {string} part
   * @param {number} low
   * @param {number} high
   */
  number(part, low, high, pattern = /^\d+$/) {
    const value = Number(part);
    return pattern.test(part) && value >= low && value <= high ? value : this.damaged();
  }

  /**
   * An index from 0, read from a number that counts from 1.
   * @param {string} part
   * @param {number} length
   */
  index(part, length) {
    return this.number(part, 1, length) && Number(part) - 1;
  }

  /**
   * @param {string} part
   * @param {string[]} choices
   */
  choice(part, choices) {
    return choices.includes(part) ? part : this.damaged();
  }

  /** @type {<T>(parts: (T | undefined)[], length: number) => T[] | undefined} */
  all(parts, length) {
    const good = parts.filter((part) => part !== undefined);
    return parts.length === length && good.length === length ? good : this.damaged();
  }

  /** @param {string} part */
  bar(part) {
    return Codes.read(part) ?? this.damaged();
  }

  /** The bar that `input` gives, if it lies on the ticks. */
  input() {
    const bar = this.get("input", (part) => this.bar(part));
    return bar && (Bars.toTicks(bar) ? bar : this.damaged());
  }

  /** A model by its name. Or 1 for the main one, and 2 for the plain one or else the next. */
  model() {
    const names = this.site.models.map(({ name }) => name);
    const order = [...new Set([0, Math.max(names.indexOf("plain"), 0), ...names.keys()])];
    return this.get("model", (part) =>
      names.includes(part) ? names.indexOf(part) : order[this.index(part, order.length) ?? -1],
    );
  }

  /** @returns {Tune["chosen"]} */
  chosen() {
    const tempo = this.get("tempo", (part) => this.number(part, 1, 1000, /^\d+(\.\d+)?$/));
    const sound = this.get("sound", (part) => (/^[\w -]+$/.test(part) ? part : this.damaged()));
    return { ...(tempo && { tempo }), ...(sound && { sound }) };
  }

  /**
   * Four levels, rescaled to this site's pads. Null for the input's position, and for damage.
   * @param {string} part
   */
  position(part) {
    if (!part) return null;
    const levels = part.split(".").map((level) => this.index(level, this.steps));
    const rescaled = (/** @type {number} */ level) =>
      Math.round((level * (this.site.steps - 1)) / (this.steps - 1));
    return this.all(levels, this.site.controls.length)?.map(rescaled) ?? null;
  }

  /** Versions 1 and 2 had a position for every bar. */
  positions() {
    return this.get("at", (part) => part.split(",").map((each) => this.position(each)));
  }
}

/**
 * What a link of any version comes to.
 * @typedef {object} Opened
 * @property {Tune} tune
 * @property {number} [bar] The index of the bar to put on the pads.
 * @property {Position} [at] Without it, the dots go to the bar's variation.
 */

/**
 * A tune with a loose bar on the pads: a phrase's next bar, or else one that `aside.js` will move.
 * @param {Tune} tune
 * @param {Bar} bar
 * @returns {Opened}
 */
export function withInput(tune, bar) {
  const measure = Tunes.loose(bar);
  const changed = Tunes.isPhrase(tune)
    ? Edits.replaced(tune, tune.bars.length - 1, measure)
    : Edits.appended(tune, { ...measure, omitted: true });
  return { tune: changed, bar: changed.bars.length - 1 };
}

/**
 * A phrase of these bars. It is the site's own only if they were kept from the same bar.
 * @param {Measure[]} bars
 * @param {Site} site
 */
export function phraseOf(bars, site, isSites = true) {
  const empty = isSites && Tunes.isPhrase(site.tune) ? site.tune : Sites.newPhrase(site);
  return bars.length > 0 ? { ...empty, bars: [...bars, ...empty.bars] } : empty;
}
