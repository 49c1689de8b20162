/* global Phrase, Roll, Spelling, describeRoll, find, fromTemplate, setAttribute, setFlag, setText,
   whenChanged */
/* exported TilesView */

/** The phrase's bars in a row, each with the buttons that edit it. */
class TilesView {
  constructor() {
    this.list = find(".tiles ol");
    this.empty = find(".tiles .empty");
    this.tiles = [];
    [this.onPhrase, this.onSlot] = [whenChanged(), whenChanged()];
  }

  render(app) {
    const { phrase, state, transport } = app;
    this.onPhrase([phrase, app.committed, transport.trying && app.output], () => {
      const entries = app.tiles();
      const grew = this.tiles.length > 0 && entries.length === this.tiles.length + 1;
      while (this.tiles.length > entries.length) this.removeTile();
      entries.forEach((entry, place) =>
        this.showTile(app, this.tiles[place] ?? this.addTile(app), entry),
      );
      setFlag(this.empty, "hidden", entries.length > 0);
      if (grew) this.reveal(entries.length - 1);
    });
    this.onSlot([state.slot], () =>
      this.reveal(
        this.tiles.findIndex(({ entry }) => entry.list === "places" && entry.index === state.slot),
      ),
    );
  }

  /** Scroll the row, and never the page, to a tile. */
  reveal(place) {
    const [tile, row] = [this.tiles[place]?.root, this.list];
    if (!tile) return;
    const within = (scrolled, start, size, room) =>
      Math.min(Math.max(scrolled, start + size - room), start);
    row.scrollLeft = within(row.scrollLeft, tile.offsetLeft, tile.offsetWidth, row.clientWidth);
    row.scrollTop = within(row.scrollTop, tile.offsetTop, tile.offsetHeight, row.clientHeight);
  }

  showTile(app, tile, entry) {
    const { state, phrase } = app;
    const { list, index, bar, written, silent, trying } = entry;
    const variation = list === "places" ? phrase.places[index].variation : null;
    const at = list === "places" ? state.at[index] : null;
    const unkept =
      at && String(at) !== String(variation?.at) && Boolean(app.site.slots[index].input);
    const name =
      { kept: `bar ${index + 1} of the phrase`, aside: `variation ${index + 1}` }[list] ??
      written.label.toLowerCase();
    const remark = trying ? "trying" : unkept ? "not kept" : variation ? "varied" : "";
    tile.entry = entry;
    tile.onBar([Spelling.write(bar)], () => {
      tile.roll.show({ bar });
      describeRoll(tile.roll);
    });
    const kinds = { silent, trying, varied: variation, pickup: !list, plain: true };
    setAttribute(
      tile.root,
      "data-kind",
      Object.keys(kinds).find((kind) => kinds[kind]),
    );
    setText(
      tile.label,
      { kept: "", aside: "Set aside", places: written?.numbers.join("–") }[list] ?? written.label,
    );
    setText(tile.remark, remark || (list === "aside" ? "" : (written?.chords.join(" ") ?? "")));
    setFlag(tile.choose, "hidden", list !== "places");
    setAttribute(tile.choose, "aria-label", written?.label ?? "");
    setAttribute(tile.choose, "aria-pressed", !state.input && index === state.slot);
    setFlag(tile.remove, "hidden", !list || (silent && list === "places"));
    setAttribute(tile.remove, "aria-label", `Remove ${name}`);
    setFlag(tile.putBack, "hidden", !silent);
    setAttribute(tile.putBack, "aria-label", `Put back ${name}`);
    setFlag(tile.restore, "hidden", !variation || silent);
    setAttribute(tile.restore, "aria-label", `Restore ${name} as written`);
  }

  addTile(app) {
    const root = this.list.appendChild(fromTemplate("#tile"));
    const tile = {
      root,
      roll: new Roll(find("canvas", root), { lanes: false }),
      onBar: whenChanged(),
    };
    for (const part of ["label", "remark", "choose", "remove", "putBack", "restore"]) {
      tile[part] = find(`[data-part=${part}]`, root);
    }
    const edits = {
      remove: (phrase, { list, index }) =>
        list === "places"
          ? Phrase.atPlace(phrase, index, { omitted: true })
          : Phrase.without(phrase, list, index),
      putBack: (phrase, { list, index }) =>
        list === "places"
          ? Phrase.atPlace(phrase, index, { omitted: false })
          : Phrase.putBack(phrase, app.site, index),
      restore: (phrase, { index }) => Phrase.atPlace(phrase, index, { variation: null }),
    };
    for (const [part, edit] of Object.entries(edits)) {
      tile[part].onclick = (event) => {
        // The second half of a double click lands on whatever has taken this button's place.
        if (event.detail > 1) return;
        app.edit((phrase) => edit(phrase, tile.entry));
        if (!root.isConnected || tile[part].hidden) this.focusNear(root);
      };
    }
    tile.choose.onclick = (event) => event.detail > 1 || app.chooseSlot(tile.entry.index);
    this.tiles.push(tile);
    return tile;
  }

  /** The keyboard's focus must not vanish with the button that had it. */
  focusNear(root) {
    const tile = root.isConnected ? root : this.list.lastElementChild;
    const button = tile && find(":is([data-part=remove], [data-part=putBack]):not([hidden])", tile);
    (button ?? find("#keep")).focus({ preventScroll: true });
  }

  removeTile() {
    const { root, roll } = this.tiles.pop();
    roll.canvas.remove();
    root.remove();
  }
}
