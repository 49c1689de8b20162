/** Links, and what versions 1 and 2 left in links and in browsers. */

import { deepEqual as same, equal, match, ok } from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import * as Pieces from "#audio/piece.js";
import { tuneOf } from "#document/book.js";
import * as Tunes from "#document/tune.js";
import * as Links from "#links/link.js";
import * as Packing from "#links/packing.js";
import * as Bars from "#music/bars.js";
import * as Metres from "#music/metres.js";

import {
  AT_FIRST,
  AT_SECOND,
  Browser,
  FIRST,
  OTHER,
  SECOND,
  SILENCE,
  SOURCE,
  THIRD,
  answers,
  builtSite,
  keepTwo,
  varyTwo,
  visit,
} from "./visitor.js";

const TRIPLETS = "55.a151f1000000211111111111";
// Every release must open these whole. Add to them; never edit one.
const VERSION_1_LINK =
  "#v=1&at=3.7.2.10&steps=10&model=2&maps=training.y&fixed=1&hear=turns&tempo=96&volume=55" +
  `&sound=flute&notes=55.f11111j11111m11111j11111&phrase=${TRIPLETS}`;
// The first bar varied, the second removed, and one more kept.
const VERSION_1_TUNE =
  `v=1&at=3.7.2.10,,&steps=10&tune=${answers("bars").TUNE_HASH}` +
  `&phrase=55.e11111q11111n11111111111~1,55.r11111111111o11111111000~3,${TRIPLETS}`;
const VERSION_2_LINK =
  "#v=2&at=3.7.2.10&model=paper&linked=0&tempo=96&varied=1~55.e11111q11111n11111111111.4-4.0maj" +
  "~3.7.2.10~lsr&omitted=2&phrase=t20160.4_0-1-60_1-4-100.4-4.0maj&steps=10&tune=53212377fc99&end";

const RELEASED = JSON.parse(readFileSync(new URL("../released/visits.json", import.meta.url)));

for (const { version, site, link, storage, pitches, starts } of RELEASED) {
  /** The melody is the one that the old page downloaded. */
  function isWhole({ tune, notices }) {
    // Version 1 dropped a tune's pick-up, and neither version played its repeats.
    const parts = Pieces.played({ ...tune, form: null });
    const { melody } = Pieces.join(parts.filter(({ bar }) => version > 1 || !bar.pickup));
    const gaps = melody.map(({ start }, at) => start / Metres.QUARTER - (starts[at] - starts[0]));
    same(
      melody.map(({ pitch }) => pitch),
      pitches,
    );
    ok(gaps.every((gap) => Math.abs(gap - gaps[0]) < 0.002));
    same(
      notices.filter((name) => name !== "linkedBar"),
      [],
    );
  }

  test(`a link that version ${version} made of a ${site} opens whole`, async () => {
    const tab = await visit(`#${link}`, `released-${site}`);
    for (const each of [tab, await visit(tab.hash, `released-${site}`)]) {
      isWhole(each);
      same([each.now.tempo, each.now.sound.name], [96, "fiddle"]);
    }
  });

  test(`a ${site} that version ${version} saved opens whole, and outlives a rebuild`, async () => {
    const [key, text] = Object.entries(storage).find(([each]) => each.includes("/site/"));
    const browser = new Browser(`released-${site}`, {
      released: { [version > 1 ? key : 1]: text },
    });
    await browser.open();
    for (browser.site of [browser.site, "tune"]) {
      const tab = await browser.open();
      const { saved } = tab.book;
      equal(saved.length, 1);
      isWhole(await tab.shows(saved[0]));
      equal(saved[0].steps.length, version > 1 ? JSON.parse(text).steps.length : 1);
    }
    const tab = await browser.open();
    await (await tab.shows(tab.book.saved[0])).does(({ deleteTune }) => deleteTune());
    same((await browser.open()).book.saved, []);
  });
}

const VERSION_3 = JSON.parse(
  readFileSync(new URL("../released/version3.json", import.meta.url)),
  (_, value) => (Array.isArray(value?.bytes) ? Uint8Array.from(value.bytes) : value),
);

for (const { name, id, title, tempo, address, link, pitches, starts, aside } of VERSION_3.visits) {
  /** The melody is the one that 0.3 downloaded, and any bars that it set aside are a phrase. */
  async function isWhole(tab) {
    const { melody } = Pieces.join(Pieces.played(tab.tune));
    const quarters = melody.map(
      ({ start }) => (start - melody[0].start) / Metres.QUARTER + starts[0],
    );
    same([melody.map(({ pitch }) => pitch), quarters], [pitches, starts]);
    same([tab.now.book.title, tab.now.tempo], [title, tempo]);
    if (aside.length === 0) return;
    const phrases = tab.now.book.listed.filter((each) => each.name.endsWith("set aside"));
    same([phrases.length, tab.leftOut], [1, []]);
    const { tune } = await tab.shows(phrases[0]);
    same(
      Pieces.played(tune).map(({ bar }) => bar.notes.map(({ pitch }) => pitch)),
      aside,
    );
  }

  test(`what version 3 saved opens whole, on any site and only once: ${name}`, async () => {
    const browser = new Browser("released-jig", {
      stored: new Map(structuredClone(VERSION_3.stored)),
    });
    await isWhole(await browser.open(`#${address}`));
    browser.site = "tune";
    await isWhole(await (await browser.open()).shows({ id }));
    for (const [key, value] of VERSION_3.stored) same(browser.stored.get(key), value);
    const tab = await (await browser.open()).shows({ id });
    await isWhole(await (await tab.does(({ toggleHold }) => toggleHold())).reload());
    equal(
      new Set(tab.book.saved.map((entry) => `${entry.name ?? tuneOf(entry).title} ${entry.copy}`))
        .size,
      5,
    );
  });

  test(`a link that version 3 made opens whole, and a cell in the model view: ${name}`, async () => {
    const tab = await visit(`#${link}`, "released-jig", { model: "works" });
    equal(tab.state.view, link.includes("&at=") ? "model" : "tune");
    await isWhole(tab);
  });
}

test("a live site opens on the tune view, and no other site has one", async () => {
  const viewOf = async (link, model) => {
    const { state, notices } = await visit(link, "tune", { model });
    same(notices, []);
    return state.view;
  };
  for (const [link, view] of [
    ["", "tune"],
    ["#view=model", "model"],
    ["#v=3&view=tune&at=1.1.1.1&end", "tune"],
    ["#v=2&at=1.1.1.1&end", "model"],
  ]) {
    same([await viewOf(link, "works"), await viewOf(link)], [view, "model"], link);
  }
});

test("saved variations that first meet another tune still find their own", async () => {
  const { storage } = RELEASED.at(-1);
  const browser = new Browser("tune", { released: storage });
  ok((await browser.open()).isAsBuilt);
  browser.site = "released-jig";
  equal((await browser.open()).tune.bars.filter(({ variation }) => variation).length, 4);
});

test("every key of a version 1 link counts", async () => {
  const { now, bars, notices, output } = await visit(VERSION_1_LINK);
  const { at, model, maps, fixed, hear, volume } = now.state;
  same([at, model, maps, fixed, hear, volume], [AT_FIRST, 2, ["training", "y"], true, "turns", 55]);
  same([bars, output, now.tempo, now.sound.name, notices], [[TRIPLETS], SOURCE, 96, "flute", []]);
});

test("a version 2 link has its varied, omitted and kept bars", async () => {
  const { now, bars, leftOut, notices } = await visit(VERSION_2_LINK, "tune");
  same([bars, leftOut], [[FIRST, OTHER, "60.a11111_6411111111111111111"], [SILENCE]]);
  same([now.state.at, now.state.model, now.tempo, notices], [AT_FIRST, 1, 96, []]);
});

test("a version 1 tune opens from storage, from a link, and from positions alone", async () => {
  const released = { 1: VERSION_1_TUNE };
  for (const tab of [
    await visit(`#${VERSION_1_TUNE}`, "tune"),
    await visit("", "tune", { released }),
  ]) {
    same([tab.bars, tab.leftOut], [[FIRST, OTHER, TRIPLETS], [SILENCE]]);
    same([tab.output, tab.notices], [FIRST, []]);
  }
  same((await visit("#v=1&at=,,3.7.10.1", "tune")).bars, [SOURCE, SILENCE, SECOND]);
});

test("old links lose no bar and gain none on a rebuilt site", async () => {
  const rebuilt = await visit(`#${VERSION_1_TUNE}`, "other-tune");
  same([rebuilt.bars, rebuilt.leftOut], [[FIRST, OTHER, TRIPLETS], [THIRD]]);
  same((await visit(`#${VERSION_1_TUNE}`, "jig")).bars, [FIRST, OTHER, TRIPLETS]);
  const moved = await visit(VERSION_2_LINK.replace("tune=5321", "tune=0000"), "tune");
  same([moved.bars[0], moved.leftOut, moved.notices], [SOURCE, [SILENCE], ["link"]]);
  same((await moved.shows(moved.now.book.listed.find(({ tune }) => Tunes.isPhrase(tune)))).bars, [
    FIRST,
  ]);
});

test("an old link's own bar goes on the pads beside its tune", async () => {
  const link = VERSION_2_LINK.replace("&at", `&input=${THIRD}&at`);
  const tab = await visit(link, "tune", { model: "works" });
  same([tab.input, tab.state.at], [THIRD, AT_FIRST]);
  equal(
    (
      await tab.shows(
        tab.now.book.listed.find(({ tune, isGuest }) => isGuest && !Tunes.isPhrase(tune)),
      )
    ).bars.length,
    3,
  );
  match((await visit(`#v=1&input=${THIRD}`)).now.reason, /--live/);
});

test("a link carries the whole tune to another browser, on any site", async () => {
  const sender = await varyTwo(await visit("", "jig"), 3);
  await sender.edits({ chosen: { tempo: 121 } });
  await sender.does(({ toggleMap }) => toggleMap(0, "y"));
  const link = `#${await sender.actions.makeLink()}`;
  for (const site of ["jig", "bar"]) {
    const friend = await visit(link, site);
    same(
      Pieces.join(Pieces.played(friend.tune), []).events,
      Pieces.join(Pieces.played(sender.tune), []).events,
    );
    same([friend.now.tempo, friend.state], [121, sender.state]);
    same((await friend.reload()).bars, sender.bars);
    equal(friend.browser.stored.size, 0);
  }
});

test("the address says where one is looking, and a stranger is told that it is no link", async () => {
  const sender = await varyTwo(await visit("", "tune"));
  match(sender.hash, /^#v=3&tune=\w+&bar=3&at=3.7.10.1&steps=10&notes=[^&]*&end$/);
  same((await sender.browser.open(sender.hash)).bars, [FIRST, SILENCE, SECOND]);
  const friend = await visit(sender.hash, "tune");
  same([friend.output, friend.bars, friend.notices], [SECOND, [SOURCE, SILENCE, OTHER], ["link"]]);
});

test("a link has no words, file, remarks or other parts", async () => {
  const { site } = builtSite("tune");
  const own = {
    ...answers("song"),
    remarks: ["secret"],
    backing: [{ name: "secret", notes: [] }],
    file: { name: "secret", bytes: new Uint8Array(3), options: {} },
  };
  const sent = await Packing.unpack(await Packing.pack(own, "A song", site), site);
  same(JSON.parse(JSON.stringify(own.bars)), sent.bars);
  const { notation } = own;
  same([notation.words.length, notation.moreWords.length], [2, 1]);
  same(sent.notation, { ...notation, words: [], moreWords: [] });
  ok(!JSON.stringify(sent).includes("secret"));
});

test("a tune of 4,001 bars opens, is saved, and is too long for a link", async () => {
  const tab = await (await visit("", "long")).choose(4000);
  await tab.keep([1, 1, 0, 1]);
  const again = await tab.browser.open();
  same([again.bars.length, again.bars.at(-1)], [4001, tab.output]);
  ok(tab.output !== SOURCE && tab.hash.length < 200);
  equal(await tab.actions.makeLink(), null);
  const prints = tab.now.site.fingerprints.version2.join("");
  equal((await visit(`#v=2&varied=4001~${FIRST}~~&tune=${prints}&end`, "long")).bars.at(-1), FIRST);
});

test("a link neither changes the receiver's own tune nor plays it", async () => {
  const own = await varyTwo(await visit("", "tune"));
  await own.edits({ chosen: { tempo: 70 } });
  for (const [link, tempo] of [
    ["#v=2&bar=3&end", 120],
    ["#v=3&at=1.1.1.1&end", 120],
    ["#v=1&tempo=200", 200],
  ]) {
    const tab = await own.browser.open(link);
    same([tab.bars, tab.now.tempo], [[SOURCE, SILENCE, OTHER], tempo]);
    await tab.keep(AT_SECOND);
    await own.does(() => own.store.catchUp());
    same([own.bars, own.now.tempo], [[FIRST, SILENCE, SECOND], 70]);
  }
});

test("a damaged link opens a working page with what could be read", async () => {
  for (const damage of [
    "at=0.11.x",
    "at=1.2.3.4.5",
    "steps=1",
    "bar=2&model=4",
    "maps=constructor&hear=__proto__",
    "tempo=0&volume=-4",
    "tempo=NaN&sound=%E0%A4%A",
    "phrase=55.1111,,<b>&bars=<b>",
    "phrase=55.111111111111111111111111&bars=",
    "phrase=t0.0,t20160.4_3-2-60,55.f11111.3-8.9maj&bars=eJwDAAAAAAE",
    "notes=127.555555555555555555555555",
    "input=55.f11111j11111m11111j1111",
    "input=55.f1f1f1f1f1f1.11-8",
  ]) {
    for (const link of [`#v=1&${damage}`, `#v=2&${damage}&end`, `#v=3&${damage}&end`]) {
      const { output, notices } = await visit(link);
      same([output, notices], [SOURCE, ["link"]], link);
    }
  }
  const later = await visit("#v=7&at=3.7.2.10&tempo=fast");
  same([later.output, later.notices], [FIRST, ["link"]]);
});

test("a link's tune with any part of the wrong kind is refused, or else works", async () => {
  const { now } = await (await visit("", "jig")).keep(AT_FIRST);
  const tune = JSON.parse(JSON.stringify({ ...now.tune, bars: now.tune.bars.slice(0, 2) }));
  let [refused, opened] = [0, 0];
  async function spoil(holder) {
    for (const key of Object.keys(holder).slice(0, Array.isArray(holder) ? 2 : Infinity)) {
      const right = holder[key];
      for (holder[key] of right === tune.bars ? [[]] : [null, "x", -1, 1e30, []]) {
        const link = `#v=3&bars=${await Packing.pack(tune, tune.title, now.site)}&end`;
        const tab = await visit(link, "released-bar");
        if (tab.notices.length > 0) refused++;
        else opened += Number(Number.isFinite(Pieces.join(Pieces.played(tab.tune), []).beats));
        tab.tune.bars.forEach((measure) => Bars.beats(Tunes.heard(measure)));
      }
      holder[key] = right;
      if (right && typeof right === "object" && key !== "notation") await spoil(right);
    }
  }
  await spoil(tune);
  ok(refused > (5 * opened) / 2 && opened > 0, `${refused} refused, ${opened} opened`);
});

test("punctuation after a link changes nothing", async () => {
  for (const ending of [".", ").", "%22"]) {
    const tab = await visit(`#${VERSION_1_TUNE}${ending}`, "tune");
    same([tab.bars, tab.notices], [[FIRST, OTHER, TRIPLETS], []]);
    await tab.follow(`#v=3&at=3.7.2.10&end${ending}`);
    same([tab.output, tab.notices], [FIRST, []]);
  }
});

test("a link that is cut short anywhere says so", async () => {
  const { store } = await keepTwo(await visit());
  async function unnoticed(link, from) {
    const found = [];
    for (let end = from; end < link.length; end++) {
      const { problem } = await Links.read(
        link.slice(0, end),
        undefined,
        store.book,
        store.library,
      );
      if (!problem) found.push(link.slice(0, end).split("&").at(-1));
    }
    return found;
  }
  same(await unnoticed(await store.link(), 1), []);
  same(await unnoticed(VERSION_2_LINK.slice(1), 1), []);
  // Version 1 had no end mark, so what is left can be a link that someone might have typed.
  same(await unnoticed(VERSION_1_LINK.slice(1), VERSION_1_LINK.indexOf("&hear") + 5), ["phrase="]);
  const cut = await visit("#v=2&at=3.7.2.1");
  equal(cut.output, SOURCE);
  match(cut.state.notices.link.text, /cut short/);
});

test("where a position now gives other notes, the link's bar is offered", async () => {
  const { hash } = await (await visit()).moveTo(AT_FIRST);
  const tab = await visit(hash, "other-bar");
  same([tab.output, tab.notices], [OTHER, ["linkedBar"]]);
  await tab.accepts("linkedBar", "Add that bar to the phrase");
  same(tab.bars, [FIRST]);
});
