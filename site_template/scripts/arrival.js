/* global Bars, Link, Phrase, State */
/* exported Arrival */

/** What the page does on coming to an address: by a link, a reload, Back or Forward. */
const Arrival = (() => {
  const PROBLEMS = {
    cut: "This link has been cut short. Whatever came after the cut is missing.",
    damaged: "Part of this link is damaged or does not fit this site, and was left out.",
    notLive: "This link holds a melody of its own, which only a site built with --live can vary.",
  };

  /**
   * `entry` is what the page stored with an address that it wrote itself. Such an address never
   * brings a phrase that the book already has, so Back and Forward cannot change the visitor's work.
   */
  async function open(app, entry, { fresh }) {
    const { site, notices } = app;
    const link = Link.read(location.hash.slice(1), site);
    app.address.cancel();
    for (const name of ["link", "linkedBar"]) notices.hide(name);
    if (link.problem) notices.show("link", PROBLEMS[link.problem]);

    const travelled = entry?.id && !fresh;
    const { tempo = null, sound = null } = travelled
      ? app.state
      : await openPhrase(app, link, entry);
    const { hear, volume, accompanied } = app.state;
    const state = {
      ...State.following(State.initial(site), null, app.phrase),
      ...link.state,
      // Back and Forward move the pads, and leave alone how the visitor is listening.
      ...(travelled && { hear, volume, accompanied }),
      tempo,
      sound,
    };
    if (!(await app.choose(state, { push: false }))) return fresh && fallBack(app, state);
    if (link.notes && app.grid && !isOnScreen(app, link.notes)) {
      const keep = () => app.edit((phrase) => Phrase.appended(phrase, link.notes));
      const text = "This link was made when its position gave a different bar.";
      notices.show("linkedBar", text, { "Add that bar to the phrase": keep });
    }
  }

  const isOnScreen = (app, bar) =>
    [
      app.output,
      ...app
        .tiles()
        .filter(({ list }) => list !== "kept")
        .map((tile) => tile.bar),
    ].some((each) => Bars.same(each, bar));

  /** Resolves to the tempo and instrument that are left over, to be tried with one's own phrase. */
  async function openPhrase(app, link, entry) {
    const { book, site } = app;
    if (entry?.id && !entry.unsaved && book.open(entry.id)) return entry;
    const phrase = link.follow ? await followed(app, link.state) : link.phrase;
    if (!phrase) return link.state;
    // Version 1 wrote the site's own tempo and instrument into every address.
    const chosen = (key, usual) =>
      link.state[key] === usual && link.pinsAll ? null : (link.state[key] ?? null);
    const settings = {
      tempo: chosen("tempo", site.tempo),
      sound: chosen("sound", site.sounds[0].name),
    };
    book.receive({ ...phrase, ...settings }, entry?.id ? entry : {});
    return {};
  }

  /** The tune with each bar at its position. Null if a grid does not load. */
  async function followed({ site, library }, { at, model = 0 }) {
    let phrase = Phrase.blank(site);
    const load = (position, slot) => position && library.grid({ slot, model });
    const loaded = await Promise.all(at.map(load)).catch(() => []);
    loaded.forEach((found, slot) => {
      if (!found?.grid) return;
      const { grid } = found;
      const variation = {
        bar: grid.bar(grid.row(at[slot])),
        at: at[slot],
        model: grid.model.name,
        byTake: false,
      };
      phrase = Phrase.keep(phrase, site, slot, variation);
    });
    return Phrase.hasBars(phrase) ? phrase : null;
  }

  /** The first grid did not come. Show what can be, and leave the address for a reload. */
  async function fallBack(app, state) {
    if (app.grid || app.reason || app.pending) return;
    app.state = app.committed = { ...state, input: null };
    const found = state.input ? await app.library.grid(app.state).catch(() => null) : null;
    app.show(found ?? { reason: "Its variations did not load." });
    app.render();
  }

  return { open };
})();
