/** Keeping, drawing, takes and playing, all on one kind of tune. */

import { deepEqual as same, equal, match, notDeepEqual, ok } from "node:assert/strict";
import { test } from "node:test";

import { actionsOf } from "#actions.js";
import * as Pieces from "#audio/piece.js";
import * as Edits from "#document/edits.js";
import { isTune } from "#document/shape.js";
import * as Tunes from "#document/tune.js";
import * as Words from "#grids/words.js";
import * as Bars from "#music/bars.js";
import * as Codes from "#music/codes.js";
import * as Metres from "#music/metres.js";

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
const standing = ({ now }) => Words.standing(now.grid, now.row, now.measure);

test("a tune changes by Keep alone, in place", async () => {
  const tab = await (await visit("", "tune")).moveTo(AT_FIRST);
  same(
    [tab.bars, standing(tab)],
    [[SOURCE, SILENCE, OTHER], "Not in your tune until you press Keep."],
  );
  await (await varyTwo(tab)).does(({ chooseModel }) => chooseModel(2));
  same([tab.output, tab.bars], [OTHER, [FIRST, SILENCE, SECOND]]);
  match(standing(tab), /another model/);
  const again = await tab.browser.open();
  same([again.output, standing(again)], [FIRST, ""]);
  await again.does(({ restore, leaveOut }) => (restore(), leaveOut(2)));
  same([again.output, again.bars, again.leftOut], [SOURCE, [SOURCE, SILENCE], [SECOND]]);
  same((await again.does(({ startOver }) => startOver())).bars, [SOURCE, SILENCE, OTHER]);
});

test("a drawing stays on its bar, with its chords, and Keep varies it there", async () => {
  const tab = await (await visit("", "released-reel", LIVE)).choose(2);
  const [before, { chords }] = [tab.bars, tab.now.measure];
  tab.draw(THIRD);
  await (await tab.choose(3)).choose(2);
  same([tab.input, tab.bars, tab.now.measure.chords], [THIRD, before.with(2, THIRD), chords]);
  await tab.keep([2, 2, 2, 2]);
  same([tab.input, tab.bars], [THIRD, before.with(2, tab.output)]);
  same(
    chords.map(({ text }) => text),
    ["G", "A"],
  );
});

test("Python is asked for a bar's context once a drawing may have changed it", async () => {
  const tab = await visit("", "four-bars", LIVE);
  tab.store.library.contextOf = async (_, index) => [index];
  (await tab.choose(1)).draw(THIRD);
  const contexts = [];
  for (const index of [0, 1, 2, 3])
    contexts.push((await tab.choose(index)).now.grid.request.context);
  same(contexts, [[0], tab.tune.bars[1].context, [2], tab.tune.bars[3].context]);
});

test("drawing on a varied bar says that its variation has gone, and can bring it back", async () => {
  const tab = await (await visit("", "tune", LIVE)).keep(AT_FIRST);
  tab.draw(THIRD);
  match(tab.state.outcome.text, /in place of its variation/);
  equal((await tab.does(tab.state.outcome.offers["Bring the variation back"])).bars[0], FIRST);
});

test("a bar drawn while the model loads is saved, addressed and kept, even if it fails", async () => {
  let fail;
  const tab = await visit("", "bar", { model: new Promise((resolve) => (fail = resolve)) });
  tab.draw(THIRD);
  ok(tab.hash.includes(THIRD));
  await tab.actions.keep();
  same([tab.now.loading, tab.bars], [true, [THIRD]]);
  await tab.does(() => fail("fails"));
  same([tab.input, tab.notices, (await tab.browser.open()).input], [THIRD, ["grid"], THIRD]);
  tab.browser.model = "works";
  await tab.accepts("grid", "Try again");
  same([(await tab.moveTo(AT_FIRST)).output, tab.notices], [FIRST, []]);
});

test("a cell that failed to decode can be asked for again", async () => {
  const tab = await visit();
  const [{ source }, row] = [tab.now.grid, tab.now.grid.row(AT_FIRST)];
  source.has = (each) => each !== row;
  source.fetch = () => Promise.reject(new Error("The worker stopped"));
  same([(await tab.moveTo(AT_FIRST)).output, tab.notices], [SOURCE, ["cells"]]);
  source.fetch = async () => delete source.has;
  await tab.accepts("cells", "Try again");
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
  await tab.does(({ undo }) => undo());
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

test("a loop plays the chosen bars and the one being tried, after a bar of clicks", async () => {
  const tab = await visit("", "jig", LIVE);
  await tab.does(({ chooseBar, tryCell }) => (chooseBar(1, [2]), tryCell(AT_FIRST)));
  const loop = Pieces.toHear(tab.now, "loop");
  same(
    loop.map(({ bar }) => spelled(bar)),
    [tab.output, tab.bars[2]],
  );
  same(
    Pieces.toHear(tab.now).map(({ roll }) => roll),
    [0, 1, 2],
  );
  const piece = Pieces.join(loop);
  const clicks = [
    ...Pieces.countIn(piece),
    ...Pieces.withClicks(piece).events.slice(piece.events.length),
  ];
  same(
    clicks.map(({ start }) => start),
    [-2, -1, 0, 1, 2, 3],
  );
  same(
    clicks.map(({ pitch }) => pitch > clicks[1].pitch),
    [true, false, true, false, true, false],
  );
});

test("each kind of take, with each seed, is the one that Python makes", async () => {
  const tab = await visit("", "takes");
  for (const { kind, amount, seed, bars } of answers("takes")) {
    await tab.does(({ startOver }) => startOver());
    same((await tab.take(kind, amount ?? undefined, seed)).bars, bars);
    equal(tab.output, bars[0]);
  }
  const last = tab.bars;
  notDeepEqual((await tab.take("simple")).bars, last);
  same((await tab.does(({ undo }) => undo())).bars, last);
});

test("another take is of the last one's kind, after Undo and after a reload", async () => {
  const tab = await (await visit("", "takes")).take("simple");
  await (await tab.does(({ undo }) => undo())).reload();
  const asked = [];
  const { anotherTake } = actionsOf(
    tab.store,
    async (_, options) => (asked.push(options), { bars: [], remarks: [] }),
  );
  await anotherTake();
  same(
    asked.map(({ kind, seed }) => [kind, seed]),
    [["simple", 1]],
  );
});

test("a bar can be held through takes, as written or as varied", async () => {
  const free = (await (await visit("", "takes")).take("free", 2)).bars;
  const tab = await (await visit("", "takes")).keep(AT_SECOND);
  const index = free.findIndex((bar, at) => at > 0 && bar !== tab.bars[at]);
  const before = (await tab.does(({ toggleHold }) => toggleHold([index]))).bars;
  same((await tab.take("free", 2)).bars, free.with(0, SECOND).with(index, before[index]));
});

test("after a take and Back, or in a second tab, every bar is where the take put it", async () => {
  const tab = await (await (await visit("", "takes")).choose(1)).take("free", 2);
  const other = await tab.browser.open();
  await tab.take("free", 4, 1);
  await other.does(() => other.store.catchUp());
  await tab.travel(-1);
  for (const each of [tab, other]) {
    for (const index of [...tab.bars.keys()].reverse())
      same([standing(await each.choose(index)), each.output], ["", tab.bars[index]]);
  }
});

test("a take of a tune that has changed meanwhile is dropped", async () => {
  const tab = await visit("", "tune", LIVE);
  const taking = tab.take("free", 2);
  tab.draw(THIRD);
  await taking;
  same([tab.bars, tab.notices], [[THIRD, SILENCE, OTHER], ["take"]]);
});

test("a take that varies nothing leaves the take that was there", async () => {
  const tab = await (await visit("", "takes")).take("free", 2);
  const { bars } = tab;
  await (await tab.does(({ chooseModel }) => chooseModel(2))).take("free", 2);
  same([tab.bars, Tunes.hasChanges(tab.tune)], [bars, true]);
  match(tab.state.outcome.text, /changed no bar/);
});

test("an edit never leaves a pick-up on the pads", async () => {
  const tab = await (await visit("", "tune")).edits(builtSite("released-reel").site.tune);
  equal(Tunes.label(tab.tune, tab.state.bar), "Bar 1");
});
