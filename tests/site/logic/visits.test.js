/** Seeded random visits, checked after every action against a list of what the visitor did. */

import { deepEqual as same, equal, ok } from "node:assert/strict";
import { test } from "node:test";

import * as Tunes from "#document/tune.js";

import { Browser, OTHER, SOURCE, THIRD, spelled } from "./visitor.js";

const [VISITS, ACTIONS] = [16, 120];
const DRAWINGS = [THIRD, "55.k11111111111m11111o11111", "55.a1c1e1f11111h11j11m11o11"];

/** A bar as the visitor knows it. */
const row = (written, fields) => ({
  written,
  heard: written,
  played: true,
  held: false,
  ...fields,
});

/** What a tune should be: each of its states, as `{bars, tempo}`, and which of them stands. */
class History {
  step = 0;
  saved = false;

  constructor(bars, tempo = 120) {
    this.steps = [{ bars, tempo }];
  }

  get now() {
    return this.steps[this.step];
  }

  edit(fields) {
    this.steps.splice(++this.step, Infinity, { ...this.steps[this.step - 1], ...fields });
    this.saved = true;
  }
}

const asBuilt = (site) =>
  site === "bar"
    ? [row(SOURCE, { played: false })]
    : [SOURCE, OTHER, SOURCE, OTHER].map((bar) => row(bar));

class Visit {
  histories = new Map();
  links = 0;

  constructor(seed) {
    this.seed = seed + 1;
    this.browser = new Browser(seed % 2 ? "bar" : "four-bars", { model: "works" });
  }

  below(count) {
    this.seed = (this.seed * 48271) % 2147483647;
    return Math.floor((this.seed / 2147483647) * count);
  }

  get actions() {
    return this.tab.actions;
  }

  get bars() {
    return this.history.now.bars;
  }

  get isPhrase() {
    return Tunes.isPhrase(this.tab.tune);
  }

  /** The open tune must be just as the visitor left it, and the pads must be on one of its bars. */
  async look(unknown = new History(asBuilt(this.browser.site))) {
    const { now } = await this.tab.settle();
    const { id } = now.book;
    if (!this.histories.has(id)) this.histories.set(id, unknown);
    this.history = this.histories.get(id);
    const bars = now.tune.bars.map((measure) => ({
      written: spelled(Tunes.written(measure)),
      heard: spelled(Tunes.heard(measure)),
      played: Tunes.isPlayed(measure),
      held: Boolean(measure.held),
    }));
    same({ bars, tempo: now.tempo }, this.history.now);
    equal(this.tab.input, bars[now.state.bar].written);
    equal(spelled(now.grid?.input ?? now.output), this.tab.input);
    ok(now.book.isGuest || this.tab.hash.length < 200);
  }

  /** Make an edit, and expect these bars. One that changes nothing is no step. */
  async edits(action, bars) {
    const before = this.tab.tune;
    await action();
    if (this.tab.tune !== before) this.history.edit({ bars });
    else same(bars, this.bars);
  }

  changes(action, fields, index = this.tab.state.bar) {
    return this.edits(action, this.bars.with(index, { ...this.bars[index], ...fields }));
  }

  move() {
    this.actions.movePad(this.below(2), [this.below(4), this.below(4)]);
    this.actions.endMove();
  }

  keep() {
    const { output: heard } = this.tab;
    if (!this.tab.now.grid && !this.tab.now.measure.next)
      return this.edits(this.actions.keep, this.bars);
    if (!this.tab.now.measure.next)
      return this.changes(this.actions.keep, { heard, played: true, held: true });
    return this.edits(
      this.actions.keep,
      this.bars.toSpliced(-1, 0, row(this.tab.input, { heard })),
    );
  }

  draw(written = DRAWINGS[this.below(DRAWINGS.length)]) {
    return this.changes(() => this.tab.draw(written), { written, heard: written });
  }

  adopt() {
    return this.draw(this.tab.output);
  }

  async passThroughAMetre() {
    if (!this.tab.now.measure.next) return;
    const [{ bars }, { input }] = [this, this.tab];
    this.actions.setMetre("2/4");
    const short = this.tab.input;
    equal(short.slice(0, 15), input.slice(0, 15));
    this.history.edit({ bars: bars.with(-1, row(short, { played: false })) });
    await this.edits(() => this.actions.setMetre("4/4"), bars);
    // Bars of two beats cannot be drawn on by `draw`, so Undo must not stop there.
    this.history.steps[this.history.step - 1].isPassing = true;
  }

  hold() {
    if (this.isPhrase) return;
    const index = this.below(this.bars.length);
    const held = !this.bars[index].held;
    return this.changes(() => this.actions.toggleHold([index]), { held }, index);
  }

  remove() {
    const index = this.below(this.bars.length - Number(this.isPhrase));
    const action = () => this.actions.leaveOut(index);
    if (!this.isPhrase) return this.changes(action, { played: false }, index);
    if (this.bars.length > 1) return this.edits(action, this.bars.toSpliced(index, 1));
  }

  clear() {
    return this.edits(
      this.actions.startOver,
      this.isPhrase ? this.bars.slice(-1) : asBuilt("tune"),
    );
  }

  /** A take may give any notes, but only to bars that are played and not held. */
  async take(tab = this.tab) {
    if (this.isPhrase) return;
    const before = tab.tune;
    await tab.take("free", 1 + this.below(5), this.below(1000));
    const heard = (index) => spelled(Tunes.heard(tab.tune.bars[index]));
    const bars = this.bars.map((bar, index) =>
      bar.held || !bar.played ? bar : { ...bar, heard: heard(index) },
    );
    if (tab.tune !== before) this.history.edit({ bars });
  }

  async takeInAnotherTab() {
    if (!this.history.saved) return;
    const other = await this.browser.open(`#v=3&tune=${this.tab.now.book.id}&end`);
    await this.take(other);
    await this.tab.store.catchUp();
  }

  tempo() {
    const tempo = this.tab.now.tempo + 1;
    this.actions.previewTempo(tempo);
    this.actions.keepTempo();
    this.history.edit({ tempo });
  }

  turn(by) {
    const { history } = this;
    equal(this.tab.now.book[by < 0 ? "canUndo" : "canRedo"], history.step + by in history.steps);
    if (history.step + by in history.steps) history.step += by;
    this.actions[by < 0 ? "undo" : "redo"]();
    if (history.now.isPassing) this.turn(by);
  }

  undo() {
    this.turn(-1);
  }

  redo() {
    this.turn(1);
  }

  model() {
    this.actions.chooseModel(this.below(3));
  }

  bar() {
    this.actions.chooseBar(this.below(this.bars.length));
  }

  /** An address of a tune that was never saved spells it out, or else means the built one. */
  async travel(by) {
    const id = this.tab.past[this.tab.place + by]?.state.tune;
    await this.tab.travel(by);
    await this.look(this.histories.get(id));
  }

  back() {
    return this.travel(-1);
  }

  forward() {
    return this.travel(1);
  }

  async reload() {
    const { history } = this;
    await this.tab.reload();
    await this.look(new History(history.now.bars, history.now.tempo));
    same(this.history.now, history.now);
  }

  async reopen() {
    this.tab = await this.browser.open();
  }

  async rebuild() {
    this.browser.site = this.browser.site === "bar" ? "four-bars" : "bar";
    await this.reopen();
  }

  loseOrRegainTheModel() {
    this.browser.model = this.browser.model === "works" ? "fails" : "works";
  }

  async followALink() {
    const [kept, tempo] = [[THIRD, OTHER], 150 + (++this.links * 200) / ACTIONS];
    const withBars = this.below(2);
    await this.tab.follow(`#v=1&tempo=${tempo}${withBars ? `&phrase=${kept}` : ""}`);
    const bars = withBars
      ? [...kept.map((bar) => row(bar)), ...asBuilt("bar")]
      : asBuilt(this.browser.site);
    await this.look(new History(bars, tempo));
    same(this.history.now, { bars, tempo });
  }

  switchTune() {
    const { listed } = this.tab.now.book;
    this.actions.openSaved(listed[this.below(listed.length)].id);
  }

  switchView() {
    this.actions.showView(this.below(2) ? "tune" : "model");
  }
}

const OFTEN = { move: 5, keep: 6, draw: 3, bar: 3, undo: 2, back: 3, forward: 2, take: 2 };
const OTHERS = `adopt passThroughAMetre hold remove clear takeInAnotherTab tempo redo model reload
  reopen rebuild loseOrRegainTheModel followALink switchTune switchView`;
const CHOICES = [
  ...Object.entries(OFTEN).flatMap(([action, weight]) => Array(weight).fill(action)),
  ...OTHERS.split(/\s+/),
];

for (let seed = 0; seed < VISITS; seed++) {
  test(`nothing is lost or changed unasked in random visit ${seed}`, async () => {
    const session = new Visit(seed * 7919);
    await session.reopen();
    await session.look();
    const done = [];
    while (done.length < ACTIONS) {
      done.push(CHOICES[session.below(CHOICES.length)]);
      try {
        await session[done.at(-1)]();
        await session.look();
      } catch (cause) {
        throw new Error(`After ${done.slice(-12).join(", ")}: ${cause.message}`, { cause });
      }
    }

    const saved = [...session.histories].filter(([, history]) => history.saved);
    ok(saved.reduce((sum, [, history]) => sum + history.steps.length, 0) > 12);
    await session.reopen();
    for (const [id, history] of saved) {
      session.actions.openSaved(id);
      await session.look();
      while (history.step > 0) await (session.undo(), session.look());
    }
  });
}
