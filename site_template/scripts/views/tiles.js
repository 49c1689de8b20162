import * as Tunes from "#document/tune.js";
import * as Words from "#grids/words.js";
import { clamp, last, whenChanged } from "#helpers.js";
import {
  describeRoll,
  find,
  fromTemplate,
  onSingleClick,
  setAttribute,
  setFlag,
  setText,
} from "#views/dom.js";
import { Roll } from "#views/roll.js";

/** @import { Actions } from "#actions.js" */
/** @import { Playhead, Snapshot } from "#store.js" */

/** A longer tune shows only so many tiles, around the chosen bar. */
const MOST_TILES = 300;
const PARTS = ["label", "remark", "choose", "hold", "restore", "putBack", "remove"];

/**
 * @typedef {object} Tile
 * @property {HTMLElement} root
 * @property {Roll} roll
 * @property {Record<string, HTMLElement>} parts
 * @property {ReturnType<typeof whenChanged>} onBar
 */

/** The model view's row of bars, each with the buttons that edit it. */
export class TilesView {
  /** @type {Tile[]} */
  tiles = [];
  /** The index of the first tile's bar. */
  first = 0;
  /** @type {Tile | undefined} */
  lit;

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    this.list = find(".tiles ol");
    this.onTune = whenChanged();
    this.onBar = whenChanged();
    this.next = find("#next");
    this.next.onclick = () => actions.chooseNextBar();
  }

  /** @param {Snapshot} now */
  render(now) {
    const { tune, state, output } = now;
    if (state.view !== "model") return;
    this.onTune([tune, state.bar, state.trying && output], () => {
      const count = tune.bars.length - Number(Tunes.isPhrase(tune));
      const around = (MOST_TILES / 3) * (Math.floor(state.bar / (MOST_TILES / 3)) - 1);
      this.first = clamp(around, 0, Math.max(count - MOST_TILES, 0));
      const shown = Math.min(count, MOST_TILES);
      const grew = this.tiles.length > 0 && shown === this.tiles.length + 1;
      while (this.tiles.length > shown) this.removeTile();
      while (this.tiles.length < shown) this.addTile();
      this.tiles.forEach((tile, at) => this.showTile(now, tile, this.first + at));
      setFlag(find(".tiles .empty"), "hidden", count > 0);
      setFlag(this.next, "hidden", !Tunes.isPhrase(tune) || now.measure.next);
      if (grew) this.reveal(last(this.tiles));
    });
    this.onBar([state.bar, now.book.id], () => this.reveal(this.tiles[state.bar - this.first]));
  }

  /** @param {Playhead} at */
  playing(at) {
    const tile = typeof at?.roll === "number" ? this.tiles[at.roll - this.first] : undefined;
    if (tile !== this.lit) {
      this.lit?.roll.playAt(null);
      this.reveal((this.lit = tile));
    }
    tile?.roll.playAt(at?.time ?? null);
  }

  /**
   * Scroll the row, and never the page, to a tile.
   * @param {Tile | undefined} tile
   */
  reveal(tile) {
    if (!tile) return;
    const [{ root }, row] = [tile, this.list];
    const within = (
      /** @type {number} */ scrolled,
      /** @type {number} */ start,
      /** @type {number} */ size,
      /** @type {number} */ room,
    ) => Math.min(Math.max(scrolled, start + size - room), start);
    row.scrollLeft = within(row.scrollLeft, root.offsetLeft, root.offsetWidth, row.clientWidth);
    row.scrollTop = within(row.scrollTop, root.offsetTop, root.offsetHeight, row.clientHeight);
  }

  /**
   * @param {Snapshot} now
   * @param {Tile} tile
   * @param {number} index
   */
  showTile({ tune, state, site, output }, tile, index) {
    const measure = tune.bars[index];
    const { variation, edit, held, omitted, read, numbers } = measure;
    const [isChosen, isPhrase] = [index === state.bar, Tunes.isPhrase(tune)];
    const trying = isChosen && state.trying;
    const bar = trying ? output : Tunes.heard(measure);
    tile.onBar([bar], () => {
      tile.roll.show({ bar });
      describeRoll(tile.roll, site);
    });

    const isChanged = !isPhrase && Boolean(variation || edit);
    const kinds = { silent: omitted, trying, varied: isChanged, pickup: read.pickup, plain: true };
    setAttribute(tile.root, "data-kind", Object.entries(kinds).filter(([, is]) => is)[0][0]);
    const label = Tunes.label(tune, index);
    const name = isPhrase ? `bar ${index + 1} of the phrase` : label.toLowerCase();
    let remark = Words.chords(measure);
    if (trying) remark = "trying";
    else if (isChanged) remark = variation ? "varied" : (measure.writtenBy ?? "drawn");
    const { parts } = tile;
    const range = numbers.length > 1 ? `${numbers[0]}–${last(numbers)}` : numbers.join();
    setText(parts.label, read.pickup ? label : range);
    setText(parts.remark, remark);
    /** @type {(part: string, shown: unknown, text: string) => void} */
    const offer = (part, shown, text) => {
      setFlag(parts[part], "hidden", !shown || read.pickup);
      setAttribute(parts[part], "aria-label", text);
    };
    offer("choose", true, label);
    offer("hold", !omitted && !isPhrase, `Hold ${name}`);
    offer("restore", !omitted && isChanged, `Restore ${name} as written`);
    offer("putBack", omitted, `Put back ${name}`);
    offer("remove", !omitted, `Remove ${name}`);
    setAttribute(parts.choose, "aria-pressed", isChosen);
    setAttribute(parts.hold, "aria-pressed", Boolean(held));
  }

  addTile() {
    const { actions } = this;
    const [root, at] = [this.list.appendChild(fromTemplate("#tile")), this.tiles.length];
    /** @type {Tile["parts"]} */
    const parts = Object.fromEntries(
      PARTS.map((part) => [part, find(`[data-part=${part}]`, root)]),
    );
    const restore = (/** @type {number} */ index) => actions.restore([index]);
    const edits = { remove: actions.leaveOut, putBack: actions.putBack, restore };
    for (const [part, edit] of Object.entries(edits)) {
      onSingleClick(parts[part], () => {
        edit(this.first + at);
        if (!root.isConnected || parts[part].hidden) this.focusNear(root);
      });
    }
    parts.hold.onclick = () => actions.toggleHold([this.first + at]);
    onSingleClick(parts.choose, () => actions.chooseBar(this.first + at));
    const roll = new Roll(find("canvas", root), { lanes: false });
    this.tiles.push({ root, roll, parts, onBar: whenChanged() });
  }

  /**
   * Move the keyboard's focus to a nearby button, since the one that had it has gone.
   * @param {HTMLElement} root
   */
  focusNear(root) {
    const tile = root.isConnected ? root : this.list.lastElementChild;
    const button = tile && find(":is([data-part=remove], [data-part=putBack]):not([hidden])", tile);
    (button ?? find("#keep")).focus({ preventScroll: true });
  }

  removeTile() {
    const tile = this.tiles.pop();
    tile?.roll.canvas.remove();
    tile?.root.remove();
  }
}
