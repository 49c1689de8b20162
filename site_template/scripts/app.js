/* global Bars, Library, Link, SavedPhrase, State */
/* exported App */

/**
 * Holds the state, and keeps the views, the URL and the saved phrase in step with it.
 *
 * `preview` shows a state at once, and `commit` makes the shown state a step in the browser's
 * history. A drag is many previews and one commit, so that Back undoes the whole of it.
 *
 * A view may have two methods. `respond` is what the hand must feel at once: the dot, the roll and
 * the sound. `render` is the explanation, which during a drag waits for a frame with no move in it.
 */
class App {
  /** `onFailure` is called when a file that the page needs does not load. */
  constructor(site, onFailure) {
    this.site = site;
    this.onFailure = onFailure;
    this.library = new Library(site);
    this.saved = new SavedPhrase(site, location.pathname);
    this.views = [];
    this.state = this.committed = State.initial(site);
    /** What the visitor should be told; see `NoticesView`. */
    this.problems = {};
    this.waiting = Promise.resolve();
  }

  /** Whether the current bar has loaded. */
  get ready() {
    return this.state.bar in this.library.grids;
  }

  get grid() {
    return this.library.grids[this.state.bar][this.state.model];
  }

  /** The other model's grid, if there is another model. */
  get compared() {
    return this.library.grids[this.state.bar][1 - this.state.model];
  }

  get position() {
    return this.state.at[this.state.bar];
  }

  get output() {
    return this.grid.output(this.position);
  }

  render() {
    if (!this.ready) return;
    cancelAnimationFrame(this.catchingUp);
    for (const view of this.views) {
      view.respond?.(this);
      view.render?.(this);
    }
  }

  preview(state) {
    this.state = state;
    for (const view of this.views) view.respond?.(this);
    cancelAnimationFrame(this.catchingUp);
    // The first callback runs in the frame that shows the move, and the second in the next.
    this.catchingUp = requestAnimationFrame(() => {
      this.catchingUp = requestAnimationFrame(() => this.render());
    });
  }

  commit({ replace = false } = {}) {
    this.saved.update(this.committed, this.state);
    this.committed = this.state;
    const fragment = `#${Link.write({ ...this.state, notes: this.output }, this.site)}`;
    const entry = { saved: this.saved.isOurs };
    if (replace || fragment === location.hash) history.replaceState(entry, "", fragment);
    else history.pushState(entry, "", fragment);
    this.report({ unsaved: !entry.saved && (this.saved.read() ? "different" : "unreadable") });
  }

  set(fields) {
    this.state = { ...this.state, ...fields };
    this.commit();
  }

  report(problems) {
    this.problems = { ...this.problems, ...problems };
    this.render();
  }

  /** Preview the current bar with some controls at new levels, given as `{control: level}`. */
  move(changes) {
    const position = this.grid.levels(this.position).map((level, index) => changes[index] ?? level);
    if (String(position) === String(this.position)) return;
    this.preview(State.moved(this.state, position, this.grid));
  }

  /** Set fields that may need a bar's grids or an instrument loaded first. */
  choose(fields) {
    return this.inTurn(async () => {
      const following = "model" in fields ? State.movedBars(this.state) : [];
      await this.load({ ...this.state, ...fields }, following);
      this.set(this.follow({ ...this.state, ...fields }, following));
    });
  }

  /** Show what the URL says. `entry` is what `commit` stored, if Back or Forward led here. */
  open(entry) {
    const { fields, whole } = Link.read(location.hash.slice(1), this.site);
    const { notes, ...linked } = fields;
    return this.inTurn(async () => {
      // A link that says nothing about a phrase leaves the visitor's own in place.
      const wholeTune = this.site.bars.length > 1;
      const hasPhrase = entry || linked.phrase?.length || (wholeTune && linked.at);
      const state = {
        ...State.initial(this.site),
        ...linked,
        ...(!hasPhrase && this.saved.read()),
      };
      const following = linked.at && !linked.phrase ? State.movedBars(state) : [];
      await this.load(state, following);
      this.state = this.follow(state, following);

      // Back may bring a removed bar back to the saved phrase, but is too easy a way to lose one.
      const savedLength = this.saved.read()?.phrase?.length ?? 0;
      const restores = entry?.saved && this.state.phrase.length > savedLength;
      if (!restores) this.committed = this.state;
      if (!entry?.saved) this.saved.disown();
      const linkedBar = notes && !Bars.same(notes, this.output) ? notes : null;
      this.problems = { damagedLink: !whole, linkedBar };
      this.commit({ replace: true });
    });
  }

  load(state, otherBars) {
    const bars = [...new Set([state.bar, ...otherBars])].map((bar) => this.library.loadBar(bar));
    return Promise.all([...bars, this.library.loadSound(state.sound)]);
  }

  follow(state, bars) {
    const { grids } = this.library;
    return bars.reduce((next, bar) => State.followed(next, bar, grids[bar][state.model]), state);
  }

  /** Run steps in the order they were asked for, however long each takes to load. */
  inTurn(step) {
    this.waiting = this.waiting.then(step).catch((error) => {
      console.error(error);
      this.onFailure();
      this.render();
    });
    return this.waiting;
  }
}
