/* global Bars, Notation, Phrase, Slider, Take, Words, element, find, setFlag, setText, whenChanged */
/* exported PhraseView */

/** What acts on a whole phrase: Keep, undo, the choice of phrase, and varying all of a tune. */
class PhraseView {
  constructor(app) {
    const { book, site } = app;
    const ids = [
      "keep",
      "undo",
      "redo",
      "phrases",
      "reset",
      "save",
      "vary-tools",
      "phrase-status",
      "keep-status",
      "phrase-length",
    ];
    this.nodes = Object.fromEntries(ids.map((id) => [id, find(`#${id}`)]));
    const { keep, undo, redo, phrases, reset, save } = this.nodes;
    this.onBook = whenChanged();

    keep.onclick = () => {
      const { output: bar, grid, row, state, written } = app;
      const variation = { bar, at: grid.position(row), model: grid.model.name, byTake: false };
      app.edit((phrase) => Phrase.keep(phrase, site, written && state.slot, variation));
    };
    undo.onclick = () => app.turn(-1);
    redo.onclick = () => app.turn(1);
    reset.onclick = () =>
      app.edit(Phrase.cleared, { at: site.isTune ? site.slots.map(() => null) : app.state.at });
    phrases.onchange = () => app.inBook(() => book.open(phrases.value));
    save.onclick = () => app.inBook(() => book.save());
    addEventListener("keydown", (event) => {
      const key = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase();
      if (event.defaultPrevented || !["z", "y"].includes(key)) return;
      event.preventDefault();
      app.turn(key === "y" || event.shiftKey ? 1 : -1);
    });
    if (site.isTune) this.setUpTakes(app);
  }

  setUpTakes(app) {
    const amount = find("#amount");
    const show = (value) => {
      setText(amount.nextElementSibling, Words.count(value, "level"));
      slider.show(value);
    };
    const slider = new Slider(amount, show, () => {});
    show(amount.valueAsNumber);
    let seed = 0;
    const vary = () => PhraseView.vary(app, slider.value, seed);
    find("#vary").onclick = vary;
    find("#another").onclick = () => {
      seed = Math.random();
      vary();
    };
  }

  static async vary(app, amount, seed) {
    const { site, library, book, wanted } = app;
    const { record } = book;
    const tools = find("#vary-tools");
    tools.ariaBusy = true;
    await app.attempt(
      "take",
      "Some of the tune’s bars did not load, so nothing was varied.",
      async () => {
        const loaded = await Promise.all(
          site.slots.map((_, slot) => library.grid({ slot, model: wanted.model })),
        );
        const variations = loaded.map(({ grid }) => {
          const at = grid && Take.choose(grid, amount, seed);
          return at
            ? { bar: grid.bar(grid.row(at)), at, model: grid.model.name, byTake: true }
            : null;
        });
        const left = variations.filter((variation) => !variation).length;
        if (!variations.some(Boolean)) {
          app.notices.show(
            "take",
            `${site.models[wanted.model].label} can vary none of these ${left} bars.`,
          );
        } else if (book.record === record)
          app.edit((phrase) => Phrase.withTake(phrase, variations));
      },
    );
    tools.ariaBusy = false;
  }

  render(app) {
    const { book, phrase, site, grid } = app;
    const { nodes } = this;
    setFlag(nodes.keep, "disabled", !grid);
    setText(nodes["keep-status"], PhraseView.standing(app));
    this.onBook([phrase, app.committed, book.record.stored, book.records.length], () => {
      setFlag(nodes.undo, "disabled", !book.canUndo);
      setFlag(nodes.redo, "disabled", !book.canRedo);
      setFlag(nodes.reset, "disabled", !Phrase.hasBars(phrase));
      setText(nodes.reset, phrase.places ? "Start over" : "Clear");
      if (site.isTune) setFlag(nodes["vary-tools"], "hidden", !phrase.places);
      setText(nodes["phrase-length"], PhraseView.length(phrase, site));
      setText(nodes["phrase-status"], PhraseView.status(book));
      setFlag(nodes.save, "hidden", !PhraseView.isGuest(book));
      const option = (record) => {
        const length = PhraseView.length(book.read(record), site) || "empty";
        return element("option", {
          value: record.id,
          text: `${record.name} (${length})`,
          selected: record === book.record,
        });
      };
      nodes.phrases.replaceChildren(...book.records.map(option));
      setFlag(nodes.phrases, "hidden", book.records.length < 2);
    });
  }

  static length(phrase, site) {
    const heard = Phrase.tiles(phrase, site).filter(({ list, silent }) => list && !silent);
    const count = heard.reduce((sum, { written }) => sum + (written?.numbers.length ?? 1), 0);
    return count ? Words.count(count, "bar") : "";
  }

  static isGuest({ record, unsaved }) {
    return record.linked && !record.stored && !unsaved;
  }

  static status(book) {
    const { phrase } = book;
    return [
      PhraseView.isGuest(book) &&
        "This phrase came with the link. Your own is untouched, in the list.",
      book.unsaved &&
        "This browser would not save the phrase, so it lives only in the page’s address.",
      book.unreadable &&
        "A phrase saved in this browser could not be read, and has been left alone.",
      phrase.aside.length > 0 &&
        "The tune has changed since you varied it. Variations of the bars that changed are set aside at the end.",
    ]
      .filter(Boolean)
      .join(" ");
  }

  /** Why the output is not the bar that the tune holds in its place, if it is not. */
  static standing({ phrase, state, written, grid, row, output }) {
    if (!phrase.places || !written || !grid) return "";
    const { variation } = phrase.places[state.slot];
    const at = grid.position(row);
    if (Bars.same(output, variation?.bar ?? written.bar) || !(at || variation)) return "";
    if (!variation || String(variation.at) !== String(at))
      return "Not in your tune until you press Keep.";
    const sameModel = Notation.tag(variation.model) === Notation.tag(grid.model.name);
    return sameModel
      ? "The site has been rebuilt, and this position now gives other notes. Your tune keeps the old ones."
      : "Your tune keeps the notes that another model gave here.";
  }
}
