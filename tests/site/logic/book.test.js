/** A tune is the visitor's document: only an edit changes it, and nothing loses it. */

import { deepEqual as same, equal, match, ok } from "node:assert/strict";
import { test } from "node:test";

import * as Words from "#grids/words.js";

import {
  AT_FIRST,
  AT_SECOND,
  FIRST,
  OTHER,
  SECOND,
  SILENCE,
  SOURCE,
  THIRD,
  keepTwo,
  varyTwo,
  visit,
} from "./visitor.js";

const sizes = ({ now }) => now.book.listed.map(({ tune }) => Words.size(tune));

test("every edit is saved, and can be undone even after closing the page", async () => {
  const { browser, actions } = await keepTwo(await visit());
  actions.leaveOut(0);
  actions.startOver();
  const tab = await browser.open();
  same(tab.bars, []);
  await tab.does(({ undo }) => (undo(), undo()));
  same((await browser.open()).bars, [FIRST, SECOND]);
  same((await tab.does(({ redo }) => redo())).bars, [SECOND]);
  equal(browser.stored.size, 1);
});

test("a tune is said to be at risk until the browser has promised to keep it", async () => {
  const first = await visit();
  let promise;
  first.browser.shelf.persist = () => new Promise((resolve) => (promise = resolve));
  const tab = await (await first.browser.open()).keep();
  same([tab.now.book.isSaved, tab.now.book.isLasting], [true, false]);
  ok((await tab.does(() => promise(true))).now.book.isLasting);
});

test("Back undoes moves and leaves the tune alone", async () => {
  const tab = await (await keepTwo(await visit())).travel(-1);
  same([tab.output, tab.bars], [FIRST, [FIRST, SECOND]]);
  await (await tab.travel(-1)).reload();
  same([tab.output, tab.bars, sizes(tab)], [SOURCE, [FIRST, SECOND], ["2 bars"]]);
});

test("a friend's phrase opens beside one's own, and is saved once it is edited", async () => {
  const { browser } = await keepTwo(await visit());
  const tab = await browser.open(`#v=1&phrase=${[OTHER, OTHER, OTHER]}`);
  same([tab.bars.length, tab.now.book.isGuest], [3, true]);
  same(sizes(await browser.open()), ["2 bars"]);
  await tab.keep();
  same(sizes(await browser.open()).sort(), ["2 bars", "4 bars"]);
});

test("tunes of one name keep their numbers through edits, reloads and deletions", async () => {
  const tab = await visit("", "tune");
  const named = (each) =>
    each.now.book.listed
      .filter(({ isSaved }) => isSaved)
      .map(({ id, name }) => [name, id])
      .sort(([a], [b]) => a.localeCompare(b));
  for (let count = 0; count < 3; count++) await tab.does(({ newPhrase }) => newPhrase());
  const before = named(tab);
  same(
    before.map(([name]) => name),
    ["My phrase", "My phrase 2", "My phrase 3"],
  );
  await (await tab.shows({ id: before[0][1] })).keep();
  same(named(await tab.reload()), before);
  await tab.does(({ deleteTune }) => deleteTune());
  same(named(await tab.browser.open()), before.slice(1));
});

test("a tune that is saved from a link keeps its name", async () => {
  const sender = await (
    await varyTwo(await visit("", "tune"))
  ).does(({ rename }) => rename("Ours"));
  const friend = await visit(`#${await sender.actions.makeLink()}`, "tune");
  await friend.does(({ saveGuest }) => saveGuest());
  equal((await friend.browser.open()).now.book.title, "Ours");
});

test("no rebuild changes a saved tune's name, tempo or notes, or copies it", async () => {
  const { browser } = await keepTwo(await visit());
  const stored = structuredClone(browser.stored);
  browser.site = "retitled-bar";
  const { bars, now } = await browser.open();
  same([bars, now.book.title, now.tempo], [[FIRST, SECOND], "A made-up tune", 120]);
  same(browser.stored, stored);

  const tab = await varyTwo(await visit("", "four-bars"), 3);
  tab.browser.site = "five-bars";
  await tab.reload();
  same([tab.isAsBuilt, tab.notices, tab.browser.stored.size], [true, ["link"], 1]);
  await tab.shows(tab.book.saved[0]);
  same([tab.notices, (await tab.reload()).bars], [[], [FIRST, OTHER, SOURCE, SECOND]]);
});

test("a tune from one site is only listed on another, though both were built alike", async () => {
  const { browser } = await varyTwo(await visit("", "tune"));
  browser.shelf.folder = "/other/";
  const tab = await browser.open();
  same([tab.isAsBuilt, tab.names.length], [true, 2]);
  await tab.keep(AT_SECOND);
  browser.shelf.folder = "/site/";
  same((await browser.open()).bars, [FIRST, SILENCE, SECOND]);
});

test("after a rebuild with another model the tune keeps its notes, and says so", async () => {
  const { browser } = await varyTwo(await visit("", "tune"));
  browser.site = "retrained-tune";
  const { now, output, bars } = await browser.open();
  same([output, bars], [THIRD, [FIRST, SILENCE, SECOND]]);
  match(Words.standing(now.grid, now.row, now.measure), /now gives other notes/);
});

test("a tune's backing outlives the site that it came from", async () => {
  const first = await (await visit("", "backed-tune")).does(({ rename }) => rename("Mine"));
  const tracks = await (await first.settle()).book.backing();
  first.browser.site = "bar";
  const { book, store } = await first.browser.open();
  store.library.loadData = () => Promise.reject(new Error("Gone"));
  same([await book.backing(book.saved[0]), tracks.length], [tracks, 2]);
});

test("a visitor's own file is kept, renamed, deleted and brought back", async () => {
  const first = await visit("", "tune");
  const file = { name: "a.abc", bytes: Uint8Array.of(1, 2, 255), options: { tune: 2 } };
  await first.opens({ ...first.tune, origin: undefined, file });
  await first.does(({ rename }) => rename(" Mine "));
  const tab = await first.browser.open();
  same([tab.now.book.title, tab.tune.file], ["Mine", file]);
  await tab.does(({ deleteTune }) => deleteTune());
  same([(await tab.browser.open()).isAsBuilt, tab.browser.stored.size], [true, 0]);
  await tab.accepts("deleted", "Bring it back");
  equal((await tab.browser.open()).now.book.title, "Mine");
});

test("two tabs share a tune, and a stale one cannot overwrite it", async () => {
  const first = await (await visit()).keep(AT_FIRST);
  const [awake, stale] = [await first.browser.open(), await first.browser.open()];
  await awake.keep();
  same((await first.does(() => first.store.catchUp())).bars, [FIRST, SOURCE]);
  await stale.keep(AT_SECOND);
  const tab = await first.browser.open();
  const versions = [];
  for (const entry of tab.now.book.listed) versions.push((await tab.shows(entry)).bars[1]);
  same([versions.sort(), new Set(tab.names).size], [[SECOND, SOURCE].sort(), 2]);
});

test("what cannot be read is left alone", async () => {
  const [saved] = (await keepTwo(await visit())).browser.stored.values();
  for (const value of ["text", null, { ...saved, version: 4 }, { ...saved, steps: [{}, {}, {}] }]) {
    const tab = await (await visit("", "bar", { stored: new Map([["key", value]]) })).keep();
    same([tab.now.book.unreadable, tab.browser.stored.get("key")], [true, value]);
    same((await tab.browser.open()).bars, [SOURCE]);
  }
  const unknown = JSON.stringify({ version: 2, steps: ["v=2&phrase=1&end"], step: 0 });
  for (const released of [{ 1: "v=1&phrase=1" }, { a: "{not JSON" }, { a: unknown }]) {
    ok((await visit("", "bar", { released })).now.book.unreadable);
  }
});

test("where nothing can be saved, the address holds the tune", async () => {
  const tab = await keepTwo(await visit("", "bar", { isFull: true }));
  ok(tab.now.book.wasRefused);
  await (await tab.travel(-1)).reload();
  same(tab.bars, [FIRST, SECOND]);
  tab.browser.isFull = false;
  await tab.keep();
  same([(await tab.browser.open()).bars.length, tab.hash.includes("bars=")], [3, false]);
});

test("a variation from pads with more levels opens at the input", async () => {
  const { browser } = await (await visit()).keep([9, 9, 9, 9]);
  browser.site = "retitled-bar";
  const tab = await (await browser.open()).choose(0);
  same([tab.state.at, tab.output, tab.notices], [null, SOURCE, []]);
});

test("a tune in an odd metre at an odd speed is saved and read back", async () => {
  const tab = await visit("", "tune");
  const bars = tab.tune.bars.map((each) => ({ ...each, read: { ...each.read, metre: "4/3" } }));
  await tab.opens({ ...tab.tune, origin: undefined, tempo: 2000, bars });
  equal((await tab.browser.open()).now.tempo, 2000);
});
