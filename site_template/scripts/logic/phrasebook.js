/* global Notation, Phrase */
/* exported Phrasebook */

/**
 * The phrases that this browser remembers for this site, each with its own undo history.
 *
 * 1. Each phrase has a key of its own in storage, so that none can overwrite another.
 * 2. A key is written only while it holds what this page last saw there. If another tab got there
 *    first, this page's version goes beside it.
 * 3. What cannot be read is left alone, and so is the phrase that version 1 saved.
 *
 * A record is `{id, name, edited, steps, step}`: `steps` is each state of the phrase as text, and
 * `step` the one that stands. `stored` is what its key held, or null before its first edit.
 */
class Phrasebook {
  static MOST_STEPS = 500;
  static MOST_CHARACTERS = 400_000;

  /** Sites on one host share their storage, as do all sites on disk, so `folder` is in each key. */
  constructor(site, shelf, folder) {
    Object.assign(this, { site, shelf, folder, prefix: `phrases:${folder}#` });
    this.records = [];
    /** Whether something in storage could not be read, and whether the last write failed. */
    this.unreadable = this.unsaved = false;
    this.refresh();
    this.addVersion1();
    const isOwn = (record) => !record.linked && Boolean(this.read(record).places) === site.isTune;
    const latest = this.records.toSorted((a, b) => b.edited - a.edited)[0];
    const own = this.records.find(isOwn) ?? this.add(Phrase.blank(site), this.ownName());
    this.record = latest ?? own;
  }

  ownName() {
    return this.site.isTune ? "My version" : "My phrase";
  }

  get phrase() {
    return this.read(this.record);
  }

  get canUndo() {
    return this.record.step > 0;
  }

  get canRedo() {
    return this.record.step < this.record.steps.length - 1;
  }

  read(record) {
    const text = record.steps[record.step];
    if (record.parsed?.text !== text)
      record.parsed = { text, phrase: Notation.read(text, this.site) };
    return record.parsed.phrase;
  }

  /** Take in what other tabs have saved. */
  refresh() {
    for (const key of this.shelf.keys().filter((each) => each.startsWith(this.prefix))) {
      const [id, stored] = [key.slice(this.prefix.length), this.shelf.get(key)];
      const known = this.records.find((record) => record.id === id);
      if (known && (known.stored === stored || known.ahead)) continue;
      const record = this.parse(stored);
      if (!record) this.unreadable = true;
      else if (known) Object.assign(known, record, { stored });
      else this.records.push({ ...record, id, stored });
    }
  }

  parse(stored) {
    try {
      const { version, name, linked, edited, steps, step } = JSON.parse(stored);
      const record = {
        name: String(name),
        linked,
        edited: Number(edited),
        steps: steps.map(String),
        step,
      };
      return version === 2 && Number.isInteger(step) && this.read(record) ? record : null;
    } catch {
      return null;
    }
  }

  addVersion1() {
    const text = this.shelf.get(`phrase:${this.folder}`);
    if (!text) return;
    // Named after its text, so that it is taken in once, and again if version 1 changes it.
    const hash = [...text].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 2 ** 40, 0);
    const id = `version-1-${hash.toString(36)}`;
    if (this.records.some((record) => record.id === id)) return;
    const phrase = Notation.read(text, this.site);
    if (phrase) this.add(phrase, phrase.places ? this.ownName() : "My phrase", { id });
    else this.unreadable ||= this.records.length === 0;
  }

  add(phrase, name, fields) {
    const steps = [Notation.write(phrase, this.site)];
    const record = { ...this.identity(name), edited: 0, steps, step: 0, stored: null, ...fields };
    this.records.push(record);
    return record;
  }

  identity(wanted) {
    const taken = new Set(this.records.map(({ name }) => name));
    let name = wanted;
    for (let count = 2; taken.has(name); count++) name = `${wanted} ${count}`;
    return { name, id: Math.random().toString(36).slice(2) };
  }

  /** Returns whether there is such a phrase. */
  open(id) {
    const record = this.records.find((each) => each.id === id);
    this.record = record ?? this.record;
    return Boolean(record);
  }

  /** Open a link's phrase beside the others. It is saved when it is first edited, or on request. */
  receive(phrase, { id, name = "From a link", linked = true } = {}) {
    const text = Notation.write(phrase, this.site);
    const isSame = (record) => Notation.write(this.read(record), this.site) === text;
    const isUnused = (record) =>
      record.name === name &&
      !record.stored &&
      record.steps.length === 1 &&
      !Phrase.hasBars(this.read(record));
    this.records = this.records.filter((record) => !isUnused(record));
    const isFree = id && this.records.every((record) => record.id !== id);
    this.record =
      this.records.find(isSame) ?? this.add(phrase, name, { linked, ...(isFree && { id }) });
  }

  edit(phrase) {
    const [{ record }, text] = [this, Notation.write(phrase, this.site)];
    if (text === Notation.write(this.phrase, this.site)) return;
    const steps = [...record.steps.slice(0, record.step + 1), text].slice(-Phrasebook.MOST_STEPS);
    while (steps.length > 2 && steps.join().length > Phrasebook.MOST_CHARACTERS) steps.shift();
    Object.assign(record, { steps, step: steps.length - 1 });
    this.save();
  }

  /** Undo with -1, and redo with 1. */
  turn(by) {
    const { record } = this;
    const text = record.steps[record.step + by];
    if (text === undefined || !Notation.read(text, this.site)) return;
    record.step += by;
    this.save();
  }

  save() {
    const { record } = this;
    const found = this.shelf.get(this.prefix + record.id);
    if (found !== null && found !== record.stored) {
      Object.assign(record, this.identity(record.name), { stored: null });
      this.refresh();
    }
    record.edited = Math.max(Date.now(), ...this.records.map(({ edited }) => edited + 1));
    const { name, linked, edited, steps, step } = record;
    const store = (history) => {
      const text = JSON.stringify({ version: 2, name, linked, edited, ...history });
      return this.shelf.set(this.prefix + record.id, text) && (record.stored = text);
    };
    // Where storage is nearly full, the phrase matters more than its past.
    this.unsaved = record.ahead = !(
      store({ steps, step }) || store({ steps: [steps[step]], step: 0 })
    );
  }
}
