/* global Spelling */
/* exported Fields */

/**
 * Reads the fields of a link or a saved phrase. A method gives undefined for text that it cannot
 * use, and `whole` becomes false, so that one bad part spoils no other.
 */
class Fields {
  constructor(text, site) {
    this.params = new URLSearchParams(text);
    this.site = site;
    this.whole = true;
    this.steps = this.get("steps", (part) => this.number(part, 2, 1000)) ?? site.steps;
  }

  /** `a=1&b=2`, without the fields that are undefined, null or false. */
  static join(texts) {
    const given = Object.entries(texts).filter(
      ([, text]) => ![undefined, null, false].includes(text),
    );
    return given.map(([key, text]) => `${key}=${text}`).join("&");
  }

  static writePosition(position) {
    return position?.map((level) => level + 1).join(".") ?? "";
  }

  damaged() {
    this.whole = false;
  }

  get(key, read) {
    return this.params.has(key) ? read(this.params.get(key)) : undefined;
  }

  /** The items of a list that `read` can use. */
  list(key, read) {
    const parts = this.params.get(key) ? this.params.get(key).split(",") : [];
    return parts.map((part) => read(...part.split("~"))).filter((item) => item !== undefined);
  }

  number(part, low, high, pattern = /^\d+$/) {
    return pattern.test(part) && part >= low && part <= high ? Number(part) : this.damaged();
  }

  /** Counted from 1 in the text, and from 0 in the result. */
  index(part, length) {
    return this.number(part, 1, length) && part - 1;
  }

  choice(part, choices) {
    return choices.includes(part) ? part : this.damaged();
  }

  all(parts, length) {
    return parts.length === length && !parts.includes(undefined) ? parts : this.damaged();
  }

  bar(part) {
    return Spelling.read(part) ?? this.damaged();
  }

  tempo() {
    return this.get("tempo", (part) => this.number(part, 1, 1000, /^\d+(\.\d+)?$/)) ?? null;
  }

  /** Null for the input's own place, and for damage. */
  position(part) {
    if (!part) return null;
    const levels = part.split(".").map((level) => this.index(level, this.steps));
    const rescaled = (level) => Math.round((level * (this.site.steps - 1)) / (this.steps - 1));
    return this.all(levels, this.site.controls.length)?.map(rescaled) ?? null;
  }

  positions() {
    return this.get("at", (part) => part.split(",").map((each) => this.position(each)));
  }
}
