import * as Tunes from "#document/tune.js";
import { last, whenChanged } from "#helpers.js";
import * as States from "#state.js";
import { isOnScore } from "#studio/python.js";
import { find, findAll, findField, onSingleClick, setAttribute, setFlag } from "#views/dom.js";

/** @import { Snapshot } from "#store.js" */
/** @import { StudioActions } from "#studio/actions.js" */

/** Choosing bars on the score by pointer and by key, and the tools that hang under the chosen one. */
export class ChoosingView {
  list = find("#bars");
  chords = findField("#chords");
  /** The bar at which a run of chosen bars began. */
  anchor = 0;
  onChords = whenChanged();

  /**
   * @param {StudioActions} actions
   * @param {Snapshot} now
   */
  constructor(actions, now) {
    this.actions = actions;
    this.now = now;
    find("#hold").onclick = () => actions.toggleHold();
    onSingleClick(find("#restore"), () => this.restore());
    for (const button of findAll("[data-command]")) {
      onSingleClick(button, () => Reflect.get(actions, String(button.dataset.command))());
    }
    // These buttons go once they are pressed, and would take the focus with them.
    for (const node of findAll("#keep, #outcome, #no-alternatives")) {
      node.addEventListener("click", () => this.list.focus({ preventScroll: true }));
    }
    this.listenToPointer();
    this.list.onkeydown = (event) => {
      const act = event.altKey ? null : this.keyAction(event);
      if (!act) return;
      event.preventDefault();
      act();
    };
    this.listenToChords();
  }

  /** The indexes of the bars that can be chosen. */
  get choosable() {
    return this.now.tune.bars.flatMap((measure, index) =>
      isOnScore(measure) && !measure.read.pickup ? index : [],
    );
  }

  /**
   * Choose one bar, or with `extend` all from the anchor to it.
   * @param {number | undefined} index
   */
  choose(index, extend = false) {
    if (index === undefined) return;
    if (!extend) this.anchor = index;
    const [low, high] = [Math.min(index, this.anchor), Math.max(index, this.anchor)];
    this.actions.chooseBar(
      index,
      this.choosable.filter((each) => low <= each && each <= high),
    );
  }

  /** Add a bar to those that are chosen, or take it away. @param {number} index */
  toggle(index) {
    const chosen = States.chosenBars(this.now.state);
    const others = chosen.filter((each) => each !== index);
    if (!chosen.includes(index)) this.actions.chooseBar(index, others);
    else if (others.length > 0) this.actions.chooseBar(last(others), others);
  }

  restore() {
    if (this.now.state.trying) this.actions.stopTrying();
    else this.actions.restore();
  }

  listenToPointer() {
    const { list } = this;
    const barOf = (/** @type {Event} */ { target }) => {
      const index = Number(/** @type {HTMLElement} */ (target).dataset.measure);
      return this.choosable.includes(index) ? index : undefined;
    };
    const press = (/** @type {MouseEvent} */ event) => {
      const index = barOf(event);
      if (index === undefined) return;
      if (event.ctrlKey || event.metaKey || findField("#several").checked) this.toggle(index);
      else this.choose(index, event.shiftKey);
    };
    // A mouse chooses as it goes down, so that it can drag on. A finger may only be scrolling.
    let [isMouse, isDragging] = [false, false];
    list.onpointerdown = (event) => {
      isDragging = isMouse = event.pointerType === "mouse" && event.button === 0;
      if (isMouse) press(event);
    };
    list.onclick = (event) => {
      if (!isMouse) press(event);
      isMouse = false;
    };
    list.onpointermove = (event) => {
      isDragging &&= event.buttons === 1 && !event.ctrlKey && !event.metaKey;
      const isOverAnother =
        isDragging && !findField("#several").checked && barOf(event) !== this.now.state.bar;
      if (isOverAnother) this.choose(barOf(event), true);
    };
    list.ondblclick = () => this.chords.select();
  }

  /**
   * What a key does while the score has the focus. The help menu lists them.
   * @param {KeyboardEvent} event
   */
  keyAction({ key, shiftKey, ctrlKey, metaKey, repeat }) {
    const { actions, choosable, now } = this;
    const at = choosable.indexOf(now.state.bar);
    if (ctrlKey || metaKey)
      return key === "a" ? () => actions.chooseBar(now.state.bar, choosable) : null;
    /** @type {Record<string, () => number | undefined>} */
    const moves = {
      ArrowLeft: () => choosable[at - 1],
      ArrowRight: () => choosable[at + 1],
      ArrowUp: () => this.barInNextLine(-1),
      ArrowDown: () => this.barInNextLine(1),
      Home: () => choosable[0],
      End: () => last(choosable),
    };
    if (key in moves) return () => this.choose(moves[key](), shiftKey);
    if (/^[1-4]$/.test(key))
      return () => findAll(".alternative:not([hidden])")[Number(key) - 1]?.click();
    /** @type {Record<string, () => unknown>} */
    const commands = {
      " ": () => actions.togglePlay(now.state.playing ? now.state.hear : "phrase"),
      l: () => actions.togglePlay("loop"),
      enter: () => find("#keep").click(),
      escape: () => (now.state.trying ? actions.stopTrying() : this.choose(now.state.bar)),
      c: () => (this.chords.focus(), this.chords.select()),
      h: () => actions.toggleHold(),
      r: () => this.restore(),
      delete: () => actions.removeBars(),
      backspace: () => actions.removeBars(),
    };
    const command = commands[key.toLowerCase()];
    return repeat && key.toLowerCase() in commands ? () => {} : command;
  }

  /**
   * The index of the nearest bar in the line above (-1) or below (1).
   * @param {number} by
   */
  barInNextLine(by) {
    const own = find(".current", this.list);
    if (!own) return undefined;
    const middle = (/** @type {HTMLElement} */ box) => box.offsetLeft + box.offsetWidth / 2;
    const down = (/** @type {HTMLElement} */ box) => by * (box.offsetTop - own.offsetTop);
    const across = (/** @type {HTMLElement} */ box) => Math.abs(middle(box) - middle(own));
    const boxes = findAll("[role=option]", this.list).filter((box) => down(box) > 0);
    const [nearest] = boxes.sort((a, b) => down(a) - down(b) || across(a) - across(b));
    return nearest && Number(nearest.dataset.measure);
  }

  listenToChords() {
    const { chords, actions } = this;
    const send = () => {
      const { value, defaultValue, dataset } = chords;
      chords.defaultValue = value;
      if (value.trim() !== defaultValue.trim()) actions.typeChords(Number(dataset.bar), value);
    };
    chords.onblur = send;
    // Pressing another bar changes the field before it loses the focus.
    this.list.addEventListener("pointerdown", send, { capture: true });
    chords.onkeydown = (event) => {
      if (event.key === "Escape") {
        chords.value = chords.defaultValue;
        this.list.focus({ preventScroll: true });
      } else if (event.key === "Enter" && !event.isComposing) {
        send();
        const { choosable } = this;
        this.choose(choosable[choosable.indexOf(this.now.state.bar) + (event.shiftKey ? -1 : 1)]);
        chords.select();
      }
    };
  }

  /** @param {Snapshot} now */
  render(now) {
    const { tune, state, measure, book } = (this.now = now);
    if (state.view !== "tune" || state.moving) return;
    const chosen = States.chosenBars(state);
    if (chosen.length === 1) this.anchor = state.bar;
    const measures = chosen.map((index) => tune.bars[index]);
    const name = Tunes.labels(tune, chosen).toLowerCase();
    const isChanged = measures.some(({ variation, edit }) => variation || edit);
    setAttribute(find("#hold"), "aria-label", `Hold ${name}`);
    setAttribute(
      find("#hold"),
      "aria-pressed",
      measures.every(({ held }) => held),
    );
    setFlag(find("#hold"), "disabled", Tunes.isPhrase(tune));
    setAttribute(find("#restore"), "aria-label", `Restore ${name} as written`);
    setAttribute(find("#restore"), "aria-disabled", !isChanged && !state.trying);
    const typed = measure.chords.flatMap(({ text }) => text || []).join(" ");
    this.onChords([book.id, state.bar, typed], () => {
      this.chords.dataset.bar = String(state.bar);
      this.chords.value = this.chords.defaultValue = typed;
    });
  }
}
