/* global Roll, State, Words, find, fromTemplate, setAttribute, setText, whenChanged */
/* exported PhraseView */

/** The row of bars that the visitor is putting together. */
class PhraseView {
  constructor(app) {
    this.root = find(".phrase");
    this.list = find("ol", this.root);
    this.rolls = [];
    this.onShape = whenChanged();
    find("#reset-phrase").onclick = () => {
      const { phrase, at } = State.initial(app.site);
      app.set(app.site.bars.length > 1 ? { phrase, at } : { phrase });
    };
  }

  render(app) {
    const { phrase, bar } = app.state;
    this.onShape(`${bar}:${phrase.map(({ follows }) => follows ?? "kept")}`, () => this.build(app));
    phrase.forEach((entry, place) => this.rolls[place].show(entry.bar));
  }

  build(app) {
    const { phrase } = app.state;
    while (this.rolls.length > phrase.length) {
      this.list.lastChild.remove();
      this.rolls.pop();
    }
    phrase.forEach(({ follows }, place) => {
      const tile = this.list.children[place] ?? this.addTile(app, place);
      const choose = find(".choose", tile);
      choose.hidden = follows === null;
      if (follows !== null) setText(choose, `Bar ${app.site.bars[follows].number}`);
      setAttribute(choose, "aria-pressed", follows === app.state.bar);
    });
    setText(find(".length", this.root), phrase.length ? Words.count(phrase.length, "bar") : "");
    find(".empty", this.root).hidden = phrase.length > 0;
    find("#reset-phrase").disabled = phrase.length === 0 && app.site.bars.length === 1;
  }

  addTile(app, place) {
    const tile = this.list.appendChild(fromTemplate("#tile"));
    const remove = find(".remove", tile);
    remove.ariaLabel = `Remove bar ${place + 1} of the phrase`;
    remove.onclick = () => {
      app.set(State.removed(app.state, place));
      // The last tile is the one that goes, and the keyboard's focus must not go with it.
      if (!tile.isConnected) (find("li:last-child .remove", this.list) ?? find("#keep")).focus();
    };
    find(".choose", tile).onclick = () => app.choose({ bar: app.state.phrase[place].follows });
    this.rolls.push(new Roll(find(".roll", tile)));
    return tile;
  }
}
