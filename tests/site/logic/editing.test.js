/** Keeping, drawing, takes and playing, all on one kind of tune. */

import { deepEqual as same, equal, match, notDeepEqual, ok } from "node:assert/strict";
import { test } from "node:test";

import * as Pieces from "#audio/piece.js";
import * as Edits from "#document/edits.js";
import { isTune } from "#document/shape.js";
import * as Tunes from "#document/tune.js";
import * as Words from "#grids/words.js";
import * as Bars from "#music/bars.js";
import * as Codes from "#music/codes.js";
import * as Metres from "#music/metres.js";
import { makeTake } from "#studio/takes.js";

import {
  AT_FIRST,
  AT_SECOND,
  FIRST,
  OTHER,
  SECOND,
  SILENCE,
  SOURCE,
  THIRD,
  answers,
  builtSite,
  spelled,
  varyTwo,
  visit,
} from "./visitor.js";

const LIVE = { model: "works" };
const standing = ({ app }) => Words.standing(app.grid, app.row, app.measure);

test("a tune changes by Keep alone, in place", async () => {
  const tab = await (await visit("", "tune")).moveTo(AT_FIRST);
  same(
    [tab.bars, standing(tab)],
    [[SOURCE, SILENCE, OTHER], "Not in your tune until you press Keep."],
  );
  await (await varyTwo(tab)).does((app) => app.set({ model: 2 }));
  same([tab.output, tab.bars], [OTHER, [FIRST, SILENCE, SECOND]]);
  match(standing(tab), /another model/);
  const again = await tab.browser.open();
  same([again.output, standing(again)], [FIRST, ""]);
  await again.does((app) => app.edit((tune) => Edits.without(Edits.restored(tune, 0), 2)));
  same([again.output, again.bars, again.leftOut], [SOURCE, [SOURCE, SILENCE], [SECOND]]);
  same((await again.does((app) => app.edit(Edits.cleared))).bars, [SOURCE, SILENCE, OTHER]);
});

test("a drawing stays on its bar, with its chords, and Keep varies it there", async () => {
  const tab = await (await visit("", "released-reel", LIVE)).choose(2);
  const [before, { chords }] = [tab.bars, tab.app.measure];
  tab.draw(THIRD);
  await (await tab.choose(3)).choose(2);
  same([tab.input, tab.bars, tab.app.measure.chords], [THIRD, before.with(2, THIRD), chords]);
  await tab.keep([2, 2, 2, 2]);
  same([tab.input, tab.bars], [THIRD, before.with(2, tab.output)]);
  same(
    chords.map(({ text }) => text),
    ["G", "A"],
  );
});

test("a bar's context follows what is drawn on it and beside it", () => {
  const { tune } = builtSite("four-bars").site;
  const context = [0, 1, 2, 3, 24, 145];
  const closing = { ...tune, bars: tune.bars.map((measure) => ({ ...measure, context })) };
  const drawn = Edits.drawn(
    closing,
    1,
    Bars.toTicks(Codes.read("55.h11111j11111111111l11111.4-4.2maj")),
  );
  same(
    drawn.bars.map((_, index) => Tunes.request(drawn, index).context),
    [[0, 1, 62, 3, 24, 145], [2, 1, 2, 6, 24, 145], [0, 66, 2, 3, 24, 145], context],
  );
});

test("a bar drawn while the model loads is saved, addressed and kept, even if it fails", async () => {
  let fail;
  const tab = await visit("", "bar", { model: new Promise((resolve) => (fail = resolve)) });
  tab.draw(THIRD);
  ok(tab.hash.includes(THIRD));
  await tab.app.keep();
  same([tab.app.loading, tab.bars], [true, [THIRD]]);
  await tab.does(() => fail("fails"));
  same([tab.input, tab.notices, (await tab.browser.open()).input], [THIRD, ["grid"], THIRD]);
  tab.browser.model = "works";
  await tab.does(tab.shown.get("grid").actions["Try again"]);
  same([(await tab.moveTo(AT_FIRST)).output, tab.notices], [FIRST, []]);
});

test("a cell that failed to decode can be asked for again", async () => {
  const tab = await visit();
  const [{ source }, row] = [tab.app.grid, tab.app.grid.row(AT_FIRST)];
  source.has = (each) => each !== row;
  source.fetch = () => Promise.reject(new Error("The worker stopped"));
  same([(await tab.moveTo(AT_FIRST)).output, tab.notices], [SOURCE, ["cells"]]);
  source.fetch = async () => delete source.has;
  await tab.does(tab.shown.get("cells").actions["Try again"]);
  equal(tab.output, FIRST);
});

test("the address of a drawn bar brings a friend to it", async () => {
  const tab = await (await visit("", "tune", LIVE)).choose(2);
  tab.draw(THIRD);
  const friend = await visit((await tab.moveTo(AT_FIRST)).hash, "tune", LIVE);
  same([friend.bars, friend.output, friend.notices], [tab.bars, FIRST, []]);
});

test("there is one undo, for drawing and keeping alike", async () => {
  const tab = await (await visit("", "bar", LIVE)).keep(AT_FIRST);
  tab.draw(FIRST);
  await tab.does((app) => app.turn(-1));
  same([tab.input, tab.bars], [SOURCE, [FIRST]]);
});

test("passing through a shorter metre loses no note", () => {
  const code = "55.a1c1e1f11111h11j11m11o11";
  const { site } = builtSite("bar");
  const start = Edits.replaced(site.tune, 0, Tunes.loose(Codes.read(code)));
  const through = (tune, ...metres) =>
    metres.reduce((now, metre) => Edits.inMetre(now, 0, metre), tune);
  const shown = (tune) => spelled(Tunes.written(tune.bars[0]));
  equal(shown(through(start, "2/4")), "55.a1c1e1f11111.2-4");
  equal(shown(through(start, "2/4", "6/8", "5/4", "4/4")), code);
  const redrawn = Edits.drawn(
    through(start, "2/4"),
    0,
    Bars.toTicks(Codes.read("55.b11111111111.2-4")),
  );
  equal(shown(through(redrawn, "3/8", "4/4")), "55.b11111111111h11j11m11o11");
  ok(Tunes.isPhrase(redrawn));
});

test("a kept bar plays as fast as it did alone, whatever comes before it", () => {
  const jig = Tunes.loose(Codes.read("55.a1a1a1a1a1a1.6-8"));
  const { tune } = builtSite("bar").site;
  const both = Edits.appended(Edits.kept(tune, 0, null), jig);
  const { events, beats } = Pieces.join(Pieces.played(both));
  same(
    [beats, events.slice(4).map(({ start }) => Math.round(3 * start))],
    [6, [12, 13, 14, 15, 16, 17]],
  );
});

test("a tune is played in the order of its form", () => {
  const { tune } = builtSite("form").site;
  const { melody, parts } = Pieces.join(Pieces.played(tune));
  same(
    melody.map(({ start, pitch }) => [start / Metres.QUARTER, pitch]),
    answers("form"),
  );
  same(parts.map(({ roll }) => roll).slice(0, 6), [0, 1, 2, 1, 3, 4]);
});

test("swing, and a change of tempo inside a bar, are played as Python plays them", () => {
  const { tune, seconds } = answers("swung");
  const piece = Pieces.join(Pieces.played(tune));
  const rounded = (times) => times.map((time) => Math.round(1000 * time));
  const heard = piece.events.map(({ start, end }) => rounded([start / 2, end / 2]));
  same([heard, heard[1], isTune(tune)], [seconds.map(rounded), [250, 583], true]);
  // The d at which the tempo halves, and a quarter of the way through its beat.
  const { start } = piece.events.find(({ pitch }) => pitch === 74);
  same(Pieces.placeOf(piece, start + 0.5), { roll: 2, time: 1.25 * Metres.QUARTER });
});

test("each kind of take, with each seed, is the one that Python makes", async () => {
  const tab = await visit("", "takes");
  for (const { kind, amount, seed, bars } of answers("takes")) {
    await tab.does((app) => app.edit(Edits.cleared));
    same((await tab.does((app) => app.take(kind, amount, seed))).bars, bars);
    equal(tab.output, bars[0]);
  }
  const last = tab.bars;
  await tab.does((app) => app.take("free", 1, 0));
  notDeepEqual(tab.bars, last);
  same((await tab.does((app) => app.turn(-1))).bars, last);
});

test("a bar can be held through takes, as written or as varied", async () => {
  const tab = await (await visit("", "five-bars")).keep(AT_SECOND);
  await tab.does((app) => app.edit((tune) => Edits.changed(tune, 1, { held: true })));
  const { bars, app } = await tab.does(() => tab.app.take("free", 2, 0));
  same([bars[0], bars[1], bars[2] === SOURCE], [SECOND, OTHER, false]);
  match(app.takeRemarks, /^The model lsr wrote these bars, and the tune model chose them./);
});

test("after a take and Back, or in a second tab, every bar is where the take put it", async () => {
  const tab = await (await visit("", "four-bars")).choose(1);
  await tab.does((app) => app.take("free", 2, 0));
  const other = await tab.browser.open();
  await tab.does((app) => app.take("free", 4, 1));
  await other.does((app) => app.catchUp());
  await tab.travel(-1);
  for (const each of [tab, other]) {
    for (const index of [3, 2, 1, 0])
      same([standing(await each.choose(index)), each.output], ["", tab.bars[index]]);
  }
});

test("a take of a tune that has changed meanwhile is dropped", async () => {
  const tab = await visit("", "tune", LIVE);
  const taking = tab.app.take("free", 2, 0);
  tab.draw(THIRD);
  await taking;
  same([tab.bars, tab.notices], [[THIRD, SILENCE, OTHER], ["take"]]);
});

test("a take that another has overtaken changes nothing", async () => {
  const tab = await (await visit("", "tune")).does((app) => app.take("free", 2, 0));
  const { app, bars } = tab;
  app.site.live = { names: [] };
  const python = { prepare() {}, ask: async () => ({ bars: [{ cell: [2, 6, 1, 9] }], remarks: [] }) };
  app.takes = (tune, options) => makeTake(app, python, { open() {} }, tune, options);
  await Promise.all([app.take("free", 2, 1), app.take("free", 2, 2)]);
  same([tab.bars, tab.notices], [[FIRST, SILENCE, OTHER], []]);
  same((await tab.does(() => app.turn(-1))).bars, bars);
});

test("a take that varies nothing leaves the take that was there", async () => {
  const tab = await (await visit("", "tune")).does((app) => app.take("free", 2, 0));
  const { bars } = tab;
  notDeepEqual(bars, [SOURCE, SILENCE, OTHER]);
  await tab.does((app) => app.set({ model: 2 }));
  same((await tab.does((app) => app.take("free", 2, 0))).bars, bars);
});

test("an edit never leaves a pick-up on the pads", async () => {
  const [tab, { site }] = [await visit("", "tune"), builtSite("released-reel")];
  await tab.does((app) => app.edit(() => site.tune));
  equal(Tunes.label(tab.app.tune, tab.app.state.bar), "Bar 1");
});
