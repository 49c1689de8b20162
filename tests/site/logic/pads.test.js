/** Bars, verdicts and the pads' link, against Python's answers where it has them. */

import { deepEqual as same, equal, match, notDeepEqual, ok } from "node:assert/strict";
import { test } from "node:test";

import { Address } from "#links/address.js";
import * as Linking from "#grids/linking.js";
import * as Words from "#grids/words.js";
import { Decoder } from "#live/decoder.js";
import * as Bars from "#music/bars.js";
import * as Codes from "#music/codes.js";
import * as Metres from "#music/metres.js";
import * as Ticks from "#music/ticks.js";
import { readings } from "#views/controls.js";

import { answers, builtSite, visit } from "./visitor.js";

test("the page and Python agree on every metre and key", () => {
  const { site } = builtSite("bar");
  const plain = (text) => text.replaceAll("♯", "#").replaceAll("♭", "b");
  for (const [text, ...expected] of answers("spellings")) {
    const bar = Codes.read(text);
    const names = bar.notes.map((note) => plain(Bars.pitchName(note, bar.key, site)));
    const found = [Bars.toTicks(bar).ticks, Ticks.times(bar.metre), Metres.beats(bar.metre)];
    same([Codes.write(bar), ...found, plain(Bars.keyName(bar.key)), names], [text, ...expected]);
  }
  const dMinor = { fifths: -1, mode: "minor" };
  equal(Bars.pitchName({ pitch: 61 }, dMinor, site), "C♯4");
  equal(Bars.pitchName({ pitch: 61, spelling: "Db" }, dMinor, site), "D♭4");
});

for (const [model, { labels, missed, reasons }] of answers("verdicts").entries()) {
  test(`every cell's verdict is Python's, under model ${model}`, async () => {
    const { grid } = (await (await visit()).sets({ model })).now;
    missed.forEach((bits, row) => {
      const { title, why } = Words.verdict(grid, row);
      const named = labels.map((label) => title.includes(label) || title.includes("every control"));
      same(
        named,
        labels.map((_, control) => Boolean((bits >> control) & 1)),
      );
      ok(bits ? why && why === reasons[row] : title === "As asked.");
    });
  });

  test(`the link moves a dot only for the better, smoothly, and says why: model ${model}`, async () => {
    const { grid, site, state: start } = (await (await visit()).sets({ model })).now;
    const rank = (row) => (missed[row] ? 2 : Number(grid.fewSimilar(row) !== null));
    let moves = 0;
    for (const at of [null, [2, 6, 9, 9], [9, 0, 0, 9], [5, 5, 5, 5]]) {
      for (const [pad, controls] of site.pads.entries()) {
        const states = grid.places.map((place) =>
          Linking.moved({ ...start, at }, grid, pad, place),
        );
        states.forEach((state, place) => {
          const unmoved = grid.row(grid.withPad(grid.levels(at), pad, grid.places[place]));
          const [row, said] = [grid.row(state.at), Words.linking(state, grid)];
          same(
            controls.map((control) => state.at[control]),
            grid.places[place],
          );
          equal(said.includes("moved too"), row !== unmoved);
          for (const before of [place % 10 && states[place - 1], states[place - 10]]) {
            ok(!before || before.at.every((level, each) => Math.abs(level - state.at[each]) <= 2));
          }
          if (row === unmoved) return;
          moves++;
          ok(rank(row) < rank(unmoved));
          equal(said.includes("misses on"), missed[unmoved] > 0);
        });
      }
    }
    ok(moves > (model ? 0 : 50), `${moves} moves`);
  });
}

test("a drag that comes back brings the other dot back, and unlinked pads leave it be", async () => {
  const tab = await (await visit()).moveTo([0, 4, 2, 3]);
  const [{ grid }, { movePad, setSwitch }] = [tab.now, tab.actions];
  const far = grid.places.find((place) =>
    Linking.pull(Linking.moved(tab.state, grid, 1, place), grid),
  );
  movePad(1, far);
  notDeepEqual(tab.state.at.slice(0, 2), [0, 4]);
  movePad(1, [2, 3]);
  same(tab.state.at, [0, 4, 2, 3]);
  setSwitch("linked", false);
  movePad(1, far);
  same(tab.state.at, [0, 4, ...far]);
  match(Words.linking(tab.state, grid), /independent/);
});

test("with the pads linked, the map of a control that does nothing is flat", async () => {
  const tab = await visit();
  let pulled = 0;
  for (const place of tab.now.grid.places) {
    const { grid, slices } = (await tab.sets({ model: 1, at: [0, 9, ...place] })).now;
    const [{ rows, maps }] = slices;
    if (new Set(rows.map((row) => grid.value(row, 0))).size > 1) pulled++;
    equal(new Set(grid.places.map((each) => maps.x.value(...each))).size, 1);
  }
  ok(pulled > 0, "The link never moved the other dot.");
});

test("one step up from the input never asks for less, wherever the model puts the input", async () => {
  const { grid } = (await visit()).now;
  for (const home of [0, 0.4, 3.5, 7.6]) {
    grid.home = [home, home, home, home];
    for (const control of [0, 1, 2, 3]) {
      const asked = (at) => Number(readings(grid, grid.row(at), control).asked);
      const step = (by) => grid.levels(null).with(control, Math.max(Math.round(home) + by, 0));
      ok(asked(step(-1)) <= asked(null) && asked(null) <= asked(step(1)), `${home} ${control}`);
    }
  }
});

test("the decoder serves what is heard first, drops stale pads, and never drops a take", async () => {
  const { now } = await visit();
  const runs = [];
  const run = async (_, { cells: [, [count]], context }) => {
    runs.push(count);
    same([...context[0].slice(0, 7)], [7, 60, 62, -1, 24, 145, 0]);
    const [bars, numerators] = [new Int32Array(24 * count), new Int32Array(4 * count + 4)];
    return { bars, numerators, denominators: numerators, fits: [1], shift: [0], position: [] };
  };
  const facts = { charts: { "4/4": now.grid.chart }, width: 24, perSemitone: [0, 0, 0, 0] };
  const library = { site: { ...now.site, live: { models: [{}] } }, data: async () => facts };
  const request = { input: now.measure.input, context: [7, 60, 62, -1, 24, 145] };
  const source = await new Decoder(library, { open() {}, run }).open(request, 0);
  const rows = (first, length) => Array.from({ length }, (_, at) => first + at);
  await Promise.all([
    source.fetch(rows(0, 70), true),
    source.fetch(rows(100, 3)),
    source.fetch(rows(200, 4), true),
    source.fetch([300]),
  ]);
  same([runs, source.has(69), source.has(102)], [[1, 64, 1, 3, 4], false, true]);
});

test("pads of another size have the same corners", async () => {
  const corner = (await visit("#v=3&at=1.10.10.1&end")).output;
  const { state, output } = await visit("#v=3&at=1.10.10.1&steps=10&end", "retitled-bar");
  same([state.at, output], [[0, 1, 1, 0], corner]);
});

test("a flood of changes stays under WebKit's limit, and the last one lands", async (context) => {
  const writes = [];
  const history = { pushState: (_, __, hash) => writes.push(hash) };
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const address = new Address({ history, location: { hash: "" } });
  for (let count = 1; count <= 1000; count++) {
    address.write(`#${count}`, { tune: "a" }, true);
    context.mock.timers.tick(10);
  }
  context.mock.timers.tick(1000);
  same([writes.length < 100, writes.at(-1)], [true, "#1000"]);
});

test("a rare bar is called so", async () => {
  const said = async (at) => {
    const { now } = await (await visit()).moveTo(at);
    return Words.rarity(now.grid, now.row);
  };
  same(
    [await said([0, 4, 2, 3]), await said([0, 4, 8, 3])],
    ["", "The training data has no bar like this one."],
  );
});
