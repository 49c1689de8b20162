import * as Tunes from "#document/tune.js";
import * as Words from "#grids/words.js";
import { whenChanged } from "#helpers.js";
import * as Bars from "#music/bars.js";
import * as States from "#state.js";
import {
  find,
  findAll,
  findField,
  findFields,
  setAttribute,
  setFlag,
  setText,
} from "#views/dom.js";

/** @import { TakeOptions } from "#document/tune.js" */
/** @import { Snapshot } from "#store.js" */
/** @import { StudioActions } from "#studio/actions.js" */

/**
 * For each kind of take: its button's name, and the default and the largest amount.
 * @type {Record<string, {name: string, amount: number, most: number}>}
 */
const KINDS = {
  free: { name: "Vary the whole tune", amount: 2, most: 5 },
  simple: { name: "Simple take", amount: 1, most: 3 },
  decorated: { name: "Decorated take", amount: 2, most: 5 },
  new: { name: "Write new bars", amount: 0, most: 0 },
  fit: { name: "Fit to the chords", amount: 0, most: 0 },
};

/** The tune view's take control, its key menu, and the tempo on its sound menu. */
export class ToolbarView {
  /** @type {HTMLFormElement} */
  form = find("#take-form");
  amount = findField("[name=amount]", this.form);
  range = findField("[name=range]", this.form);
  keepRhythm = findField("[name=keepRhythm]", this.form);
  only = findField("[name=only]", this.form);
  /** @type {HTMLSelectElement} */
  keys = find("#transpose");
  onTake = whenChanged();
  onBars = whenChanged();

  /**
   * @param {StudioActions} actions
   * @param {Snapshot} now
   */
  constructor(actions, now) {
    this.now = now;
    find("#take").onclick = this.form.onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      actions.take(this.options());
    };
    this.form.oninput = ({ target }) => {
      const { name, value } = /** @type {HTMLInputElement} */ (target);
      if (name === "kind") this.showKind(value);
      this.showForm();
    };
    this.keys.onchange = () => actions.transpose(this.keys.value);
    for (const button of findAll("[data-semitones]")) {
      button.onclick = () => actions.transpose(Number(button.dataset.semitones));
    }
  }

  get kind() {
    return findField("[name=kind]:checked", this.form).value;
  }

  /** What the form asks for. Asking for the last take again gives the next seed. */
  options() {
    const { kind, now } = this;
    const { lastTake } = now;
    const unwritten = kind === "new" ? Tunes.emptyBars(now.tune) : undefined;
    const again = unwritten?.length === 0 && lastTake?.kind === "new" ? lastTake.only : unwritten;
    /** @type {TakeOptions} */
    const options = {
      kind,
      seed: 0,
      amount: this.amount.disabled ? undefined : this.amount.valueAsNumber,
      range: this.range.value.trim() || undefined,
      keepRhythm: this.keepRhythm.checked && !this.keepRhythm.disabled,
      only: this.only.checked ? States.chosenBars(now.state) : again,
    };
    const isAgain =
      lastTake && JSON.stringify({ ...lastTake, seed: 0 }) === JSON.stringify(options);
    return isAgain ? { ...options, seed: lastTake.seed + 1 } : options;
  }

  /** @param {string} kind */
  showKind(kind, amount = KINDS[kind].amount) {
    for (const radio of findFields("[name=kind]", this.form)) radio.checked = radio.value === kind;
    this.amount.max = String(KINDS[kind].most || 5);
    this.amount.valueAsNumber = amount;
  }

  showForm() {
    const { kind } = this;
    this.amount.disabled = !KINDS[kind].most;
    this.keepRhythm.disabled = !["free", "new"].includes(kind);
    setText(find("#how-much + span"), this.amount.disabled ? "" : this.amount.value);
    const name = this.only.checked && kind === "free" ? "Vary the chosen bars" : KINDS[kind].name;
    setText(find("#take"), name);
    // A phone shows only the first word.
    setAttribute(find("#take"), "aria-label", name);
    setAttribute(find("#take"), "data-short", name.split(" ")[0]);
  }

  /** @param {Snapshot} now */
  render(now) {
    const { site, tune, book, tempo, state, lastTake } = (this.now = now);
    setText(find("#sound-menu .label"), String(Math.round(tempo)));
    setAttribute(find("#sound-menu button"), "aria-label", `Tempo and sound: ${Math.round(tempo)}`);
    find("#take").classList.toggle("working", state.busy.includes("take"));
    setFlag(find("#again"), "hidden", !lastTake || lastTake.kind === "fit");
    // A take of some chosen bars, from their own menu, leaves the form alone.
    this.onTake([book.id, lastTake], () => {
      if (lastTake && !lastTake.only) {
        this.showKind(lastTake.kind, lastTake.amount);
        this.keepRhythm.checked = Boolean(lastTake.keepRhythm);
      }
      if (!lastTake?.only) this.range.value = lastTake?.range ?? "";
      this.showForm();
    });
    this.onBars([tune.bars], () => {
      const { read } =
        tune.bars.find(({ start, read }) => Number(start) >= 0 && !read.pickup) ?? tune.bars[0];
      const key = read.key ?? { fifths: 0, mode: "major" };
      setText(find("#key-menu .label"), Words.setting({ ...read, key }));
      // The keys of up to six sharps or flats, in the order of their keynotes.
      const all = Array.from({ length: 13 }, (_, at) => at - 6);
      const names = [...new Set([...all, key.fifths])].map((fifths) =>
        Bars.keyName({ ...key, fifths }),
      );
      const rank = (/** @type {string} */ name) => 3 * name.charCodeAt(0) + "♭ ♯".indexOf(name[1]);
      this.keys.replaceChildren(
        ...names.sort((a, b) => rank(a) - rank(b)).map((name) => new Option(name)),
      );
      this.keys.value = Bars.keyName(key);

      const notes = tune.bars
        .flatMap((measure) => Tunes.written(measure).notes)
        .sort((a, b) => a.pitch - b.pitch);
      const ends = notes.length > 0 ? [notes[0], notes[notes.length - 1]] : [];
      this.range.placeholder =
        ends.map((note) => Bars.pitchName(note, key, site)).join("-") || "G3-B5";
    });
  }
}
