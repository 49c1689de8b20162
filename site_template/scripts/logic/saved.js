/* global Link, State */
/* exported SavedPhrase, Shelf */

/** The browser's storage, which throws when it is blocked or full. The page works without it. */
const Shelf = {
  get(key) {
    try {
      return localStorage.getItem(`latent-pads:${key}`);
    } catch {
      return null;
    }
  },

  /** Returns whether the text was stored. */
  set(key, text) {
    try {
      localStorage.setItem(`latent-pads:${key}`, text);
      return true;
    } catch {
      return false;
    }
  },
};

/**
 * The phrase that this browser remembers for this site, spelled as a link.
 *
 * The page saves over only a phrase that it has shown. One from a later release, from another tab,
 * or from before a friend's link was opened stays until the visitor chooses to replace it.
 */
class SavedPhrase {
  constructor(site, path) {
    this.site = site;
    // Sites on one host share their storage, as do all sites on disk, so the folder is the key.
    this.key = `phrase:${path.replace(/[^/]*$/, "")}`;
    this.untouched = Link.writePhrase(State.initial(site).phrase);
    this.claimed = "";
  }

  get text() {
    return Shelf.get(this.key) ?? "";
  }

  /** Whether the stored text is this page's to replace. */
  get isOurs() {
    return ["", this.claimed].includes(this.text);
  }

  /** The saved fields of the state: none if nothing is saved, and null if they cannot be read. */
  read() {
    if (!this.text) return {};
    const { fields, whole } = Link.read(this.text, this.site);
    if (!whole || !fields.phrase) return null;
    return { phrase: fields.phrase, ...(fields.at && { at: fields.at }) };
  }

  /** Note that the page has gone from one state to another, and save an edit if it may. */
  update(before, after) {
    const shown = Link.writePhrase(after.phrase);
    if (this.isOurs && shown !== Link.writePhrase(before.phrase)) this.write(after);
    const saved = this.read()?.phrase;
    if (saved && Link.writePhrase(saved) === shown) this.claimed = this.text;
  }

  disown() {
    this.claimed = "";
  }

  write({ phrase, at }) {
    if (!this.read() && !Shelf.set(`${this.key}:unread:${Date.now()}`, this.text)) return;
    // A tune's bars follow their pads, so the positions belong with the phrase.
    const fields = this.site.bars.length > 1 ? { phrase, at } : { phrase };
    // An untouched phrase is not worth keeping, and would hide the tune of a rebuilt site.
    const untouched = Link.writePhrase(phrase) === this.untouched;
    Shelf.set(this.key, untouched ? "" : Link.write(fields, this.site));
  }
}
