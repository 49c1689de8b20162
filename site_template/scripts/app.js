/* global Address, Bars, Library, Link, Notices, Phrase, Phrasebook, Shelf, Slices, State */
/* exported App */

/**
 * Holds the state and the phrasebook, and keeps the views and the address in step with them.
 *
 * The two change by separate roads. `preview` shows a state at once, and `commit` makes it a step
 * in the browser's history, so Back undoes a whole drag. Only `edit` and `turn` change a phrase.
 *
 * A view may have two methods. `respond` is what the hand must feel at once: the dot, the roll and
 * the sound. `render` is the explanation, which during a drag waits for a frame with no move in it.
 */
class App {
  constructor(site) {
    this.site = site;
    this.library = new Library(site);
    this.address = new Address();
    this.notices = new Notices();
    this.book = new Phrasebook(site, Shelf, location.pathname.replace(/[^/]*$/, ""));
    this.state = this.committed = State.initial(site);
    /** Fields of the state that wait for a grid to load. */
    this.pending = null;
    /** On screen: the grid, or the reason why there is none, and the row of the output. */
    this.grid = this.reason = this.row = this.output = null;
    this.slices = [];
    this.others = new Map();
    this.fetching = new WeakMap();
    this.views = [];
    this.rolls = {};
  }

  get wanted() {
    return this.pending ? { ...this.state, ...this.pending } : this.state;
  }

  get moving() {
    return this.state !== this.committed;
  }

  get position() {
    return State.position(this.state);
  }

  /** The stretch of the tune that the pads vary. Null for a bar of the visitor's own. */
  get written() {
    return this.state.input ? null : this.site.slots[this.state.slot].written;
  }

  /** The input as a tick bar, if it has one. A visitor's own shows before it is decoded. */
  get input() {
    return this.wanted.input ?? this.site.slots[this.state.slot].input;
  }

  get inputBar() {
    const { input } = this.wanted;
    if (input !== this.own?.input) this.own = { input, bar: input && Bars.fromTicks(input) };
    return this.own.bar ?? this.site.slots[this.state.slot].written.bar;
  }

  get outputTicks() {
    return this.grid && { ...this.grid.source.input, ticks: this.grid.source.cell(this.row).ticks };
  }

  get phrase() {
    return this.book.phrase;
  }

  get tempo() {
    return this.state.tempo ?? this.phrase.tempo ?? this.site.tempo;
  }

  get sound() {
    const names = this.site.sounds.map(({ name }) => name);
    return [this.state.sound, this.phrase.sound].find((name) => names.includes(name)) ?? names[0];
  }

  /** The phrase's tiles. While the tune plays, a move is tried out in its own place. */
  tiles() {
    const isTried = ({ list, index }) =>
      this.transport.trying && this.written && list === "places" && index === this.state.slot;
    return Phrase.tiles(this.phrase, this.site).map((tile) =>
      isTried(tile) ? { ...tile, bar: this.output, trying: true } : tile,
    );
  }

  /** The parts of a `Piece`, each with its roll: a name in `rolls`, or the place of a tile. */
  parts(hear, other) {
    const written = this.written ?? undefined;
    const part = (roll, bar) => ({ roll, bar, written });
    if (hear === "phrase") {
      return this.tiles().flatMap((tile, roll) => (tile.silent ? [] : [{ ...tile, roll }]));
    }
    if (hear === "compared") {
      const { grid, row } = other >= 0 ? this.compared(other) : {};
      return grid ? [part(`model ${other}`, grid.bar(row))] : [];
    }
    const [input, output] = [part("input", this.inputBar), part("output", this.output)];
    return { input: [input], output: [output], turns: [input, output] }[hear];
  }

  /** Another model's `{grid, row}` at this position, or `{reason}`. It loads on being asked for. */
  compared(model) {
    const { slot, input } = this.state;
    if (this.others.get(model)?.source !== (input ?? slot)) {
      const entry = { source: input ?? slot, reason: "Loading…" };
      this.others.set(model, entry);
      this.attempt("compared", "Another model’s bars did not load.", async () => {
        Object.assign(entry, await this.library.grid({ slot, input, model }));
        this.render();
      });
    }
    const { grid, reason } = this.others.get(model);
    const row = grid?.row(this.position);
    return grid && this.need(grid, [row]) ? { grid, row } : { reason };
  }

  /** Whether a grid has these rows. If not, they are fetched, and shown when they come. */
  need(grid, rows) {
    const missing = rows.filter((row) => !grid.has(row));
    if (missing.length > 0 && this.fetching.get(grid) !== String(missing)) {
      this.fetching.set(grid, String(missing));
      const arrived = () => {
        this.fetching.delete(grid);
        if (this.moving) this.preview(this.state);
        else this.commit({ push: false });
      };
      grid.source
        .fetch(missing)
        .then(arrived, (error) => this.fail("cells", "These cells could not be decoded.", error));
    }
    return missing.length === 0;
  }

  respond() {
    const { grid } = this;
    const row = grid?.row(this.position);
    if (!grid) this.output = this.inputBar;
    else if (row !== this.row && this.need(grid, [row]))
      [this.row, this.output] = [row, grid.bar(row)];
    for (const view of this.views) view.respond?.(this);
  }

  render() {
    if (!this.grid && !this.reason) return;
    cancelAnimationFrame(this.catchingUp);
    this.respond();
    const { grid, state, site } = this;
    const plans = grid ? site.pads.map((_, pad) => Slices.plan(state, grid, pad)) : [];
    const rows = plans.flatMap((plan) => [...plan.rows, ...plan.mapped]);
    if (grid)
      this.need(grid, [...new Set([grid.row(this.position), ...rows, grid.reconstructionRow])]);
    this.slices = site.pads.map(
      (_, pad) => grid && Slices.make(grid, plans[pad], this.slices[pad]),
    );
    for (const view of this.views) view.render?.(this);
  }

  preview(state) {
    this.state = state;
    this.respond();
    cancelAnimationFrame(this.catchingUp);
    // The first callback runs in the frame that shows the move, and the second in the next.
    this.catchingUp = requestAnimationFrame(() => {
      this.catchingUp = requestAnimationFrame(() => this.render());
    });
  }

  /** Preview the current bar with one pad at `place`, an `[x, y]`, and let it be heard. */
  move(pad, place) {
    const state = this.grid ? State.moved(this.state, this.grid, pad, place) : this.state;
    if (state === this.state) return;
    this.preview(state);
    this.transport.accompany();
  }

  commit({ push = true } = {}) {
    this.committed = this.state;
    this.render();
    const { book, grid, wanted, site } = this;
    const isShown = this.position && !this.pending && grid?.row(this.position) === this.row;
    const { id, name, linked = false } = book.record;
    const entry = {
      id,
      name,
      linked,
      unsaved: book.unsaved,
      tempo: wanted.tempo,
      sound: wanted.sound,
    };
    this.address.write(
      `#${Link.write(wanted, this.phrase, isShown ? this.output : null, site)}`,
      entry,
      push,
    );
  }

  set(fields, options) {
    this.state = { ...this.state, ...fields };
    this.commit(options);
  }

  /** Set fields that may need another grid. Resolves to whether they were set: the last call wins. */
  async choose(fields, options) {
    const pending = (this.pending = { ...this.pending, ...fields });
    const waiting = setTimeout(() => this.render());
    const load = async (wanted) => {
      const found = await this.library.grid(wanted);
      const row = found.grid?.row(State.position(wanted));
      await found.grid?.source.fetch([row]);
      return { ...found, row };
    };
    const found = await load(this.wanted).catch((error) => ({ error }));
    clearTimeout(waiting);
    if (pending !== this.pending) return false;
    this.pending = null;
    if (found.error) {
      const what =
        (pending.input ?? (this.state.input && !("input" in pending)))
          ? "Your own bar could not be decoded"
          : "That bar’s variations did not load";
      this.fail("grid", `${what}. What is on the page still plays.`, found.error, () =>
        this.choose(pending, options),
      );
      this.render();
      return false;
    }
    this.notices.hide("grid");
    this.state = { ...this.state, ...pending };
    this.show(found);
    this.commit(options);
    return true;
  }

  /** Take a grid, or the reason why there is none. */
  show({ grid = null, reason = null, row = grid?.row(this.position) }) {
    Object.assign(this, { grid, reason, row, output: grid?.bar(row) });
  }

  chooseSlot(slot) {
    const { at } = this.state;
    const kept = this.phrase.places?.[slot].variation?.at ?? null;
    this.transport.trying = false;
    return this.choose({ slot, input: null, at: at.with(slot, at[slot] ?? kept), lead: null });
  }

  /** Put a tick bar of the visitor's own on the pads, or with null go back to the tune's. */
  setInput(input, { at = null } = {}) {
    return this.choose({ input, inputAt: at, lead: null });
  }

  /** Change the phrase. What a link set on trial becomes part of it, unless it has its own. */
  edit(change, fields) {
    const { phrase, state, site } = this;
    const tried = (key, usual) => phrase[key] ?? (state[key] === usual ? null : state[key]);
    const settled = {
      ...phrase,
      tempo: tried("tempo", site.tempo),
      sound: tried("sound", site.sounds[0].name),
    };
    this.inBook(() => this.book.edit(change(settled)), fields);
  }

  /** Undo with -1, and redo with 1. */
  turn(by) {
    this.inBook(() => this.book.turn(by));
  }

  /** Act on the phrasebook, and take the pads to whatever variations that brings. */
  inBook(action, fields = {}) {
    const before = this.phrase;
    action();
    this.transport.trying = false;
    const state = State.following(this.state, before, this.phrase);
    this.set({ ...state, tempo: null, sound: null, ...fields }, { push: false });
  }

  /** Run a step that can fail for want of a file. Its notice lasts until it next succeeds. */
  async attempt(name, text, step) {
    this.notices.hide(name);
    try {
      await step();
    } catch (error) {
      this.fail(name, text, error, () => this.attempt(name, text, step));
    }
  }

  fail(name, text, error, retry) {
    console.warn(error);
    const actions = { ...(retry && { "Try again": retry }), Reload: () => location.reload() };
    this.notices.show(
      name,
      `${text} The site may have been rebuilt, or the connection lost.`,
      actions,
    );
  }
}
