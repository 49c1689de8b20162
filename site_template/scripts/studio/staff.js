/** ABC drawn by abcjs, and where each note and bar of it came out. */
import { loadData } from "#browser/data.js";
import { QUARTER } from "#music/metres.js";

/** @import { Measure } from "#document/tune.js" */

/**
 * Times are in parts, from the start of the staff.
 * @typedef {{start: number, end: number, node: SVGElement | undefined}} DrawnNote A note or a rest.
 * @typedef {{start: number, line: SVGSVGElement, left: number, right: number, top: number}} DrawnBar
 *   What lies between two bar lines. `top` is the height of the staff's top line.
 * @typedef {{symbols: {item: any}[], start: number, end: number}} Symbols Those of one bar.
 */

// In abcjs's units, which are about a pixel each.
const [NOTE_WIDTH, REST_WIDTH, LETTER_WIDTH, BAR_LINE_WIDTH, CLEF_WIDTH] = [16, 26, 7, 16, 90];
const [BAR_WIDTH, EMPTY_WIDTH] = [240, 130];
const [WIDE, MOST_SHRINKING] = [640, 1.5];
const BARS_IN_LINE = [8, 4, 3, 2];
const FONTS = {
  gchordfont: "sans-serif 11",
  annotationfont: "sans-serif 10 italic",
  vocalfont: "serif 10",
  partsfont: "sans-serif 11 bold",
  tempofont: "sans-serif 10",
  repeatfont: "sans-serif 9",
};

/** @type {Promise<any> | undefined} */
let loading;

/**
 * The abcjs library, loaded once.
 * @param {string} path
 */
export const loadAbcjs = (path) =>
  (loading ??= loadData(path).then(
    () => Reflect.get(globalThis, "ABCJS"),
    (error) => {
      loading = undefined;
      throw error;
    },
  ));

/**
 * Draw ABC, and return where its notes and bars are. Each line is an SVG of its own, as wide as
 * `paper`, so that pages break between them.
 * @param {any} abcjs @param {HTMLElement} paper @param {string} abc
 * @param {number} least The width of a line in abcjs's units, unless the music needs more.
 * @param {number[]} [starts] When the numbered bars start. A line has a round number of them.
 */
export function drawStaff(abcjs, paper, abc, least, starts = []) {
  const bars = [...measures(abcjs.parseOnly(abc)[0])].map((bar) => ({
    ...bar,
    needs: roomFor(bar),
  }));
  const usual = bars.map(({ needs }) => needs).sort((a, b) => a - b)[Math.floor(0.7 * bars.length)];
  // On a wide sheet, busy bars are drawn smaller so that a line still has four.
  const forFour = CLEF_WIDTH + 4 * usual;
  const width =
    least >= WIDE && forFour <= MOST_SHRINKING * least ? Math.max(least, forFour) : least;
  const [tune] = abcjs.renderAbc(paper, abc, {
    staffwidth: width,
    lineBreaks: [lineBreaks(bars, usual, width, starts)],
    oneSvgPerLine: true,
    expandToWidest: true,
    responsive: "resize",
    selectTypes: false,
    minPadding: 3,
    format: { ...FONTS, stretchlast: starts.length > 0 ? 0.5 : 1, staffsep: 50 },
    ...{ paddingtop: 0, paddingbottom: 0, paddingleft: 4, paddingright: 4 },
  });
  // abcjs has styled these for a single picture, and titled each line for a screen reader.
  paper.removeAttribute("style");
  for (const title of paper.querySelectorAll("title")) title.remove();
  for (const line of paper.querySelectorAll("svg")) line.setAttribute("aria-hidden", "true");

  /** @type {{notes: DrawnNote[], bars: DrawnBar[]}} */
  const drawn = { notes: [], bars: [] };
  for (const { symbols, line, start } of measures(tune)) {
    const first = symbols.find(({ item }) => item.el_type === "note");
    const picture = symbols.at(-1)?.item.abselem?.elemset[0]?.ownerSVGElement;
    if (!first || !picture) continue;
    const before = drawn.bars.at(-1);
    drawn.bars.push({
      start,
      line: picture,
      left: before && before.line === picture ? before.right : first.item.abselem.x - 10,
      right: symbols.at(-1)?.item.abselem.x,
      top: line.staffGroup.staffs[0].topLine,
    });
    for (const { item, start, end } of symbols) {
      if (end > start) drawn.notes.push({ start, end, node: item.abselem?.elemset[0] });
    }
  }
  return drawn;
}

/**
 * Draw one bar by itself, small, with no time signature and no final bar line.
 * @param {any} abcjs
 * @param {HTMLElement} paper
 * @param {string} abc
 */
export function drawBar(abcjs, paper, abc) {
  const bare = abc.replace(/^M:.*\n/m, "").replace(/\|\]\s*$/, "|");
  const bars = [...measures(abcjs.parseOnly(bare)[0])];
  const needed = bars.reduce((sum, bar) => sum + roomFor(bar), CLEF_WIDTH);
  return drawStaff(abcjs, paper, bare, Math.max(needed, BAR_WIDTH));
}

/**
 * When each numbered bar starts, on a staff that has these bars.
 * @param {Measure[]} bars
 */
export function barStarts(bars) {
  let time = 0;
  return bars.flatMap(({ lengths, read }) => {
    const starts = lengths.map((length) => (time += length) - length);
    return read.pickup ? [] : starts;
  });
}

/**
 * The symbols up to each bar line, with their times.
 * @param {any} tune As abcjs has parsed it.
 */
function* measures(tune) {
  let [time, tuplet] = [0, 1];
  for (const line of tune.lines) {
    /** @type {{item: any, start: number, end: number}[]} */
    let symbols = [];
    for (const item of line.staff?.[0].voices[0] ?? []) {
      const start = Math.round(time);
      if (item.startTriplet) tuplet = item.tripletMultiplier;
      if (item.el_type === "note") time += item.duration * tuplet * 4 * QUARTER;
      if (item.endTriplet) tuplet = 1;
      symbols.push({ item, start, end: Math.round(time) });
      if (item.el_type !== "bar") continue;
      yield { symbols, line, start: symbols[0].start, end: Math.round(time) };
      symbols = [];
    }
  }
}

/**
 * Which bar lines end a line, counted from 0. The wrapping of abcjs counts a pick-up as a bar, and
 * can take minutes on a long tune.
 * @param {(Symbols & {needs: number})[]} all
 * @param {number} usual The width that most bars need.
 * @param {number} width
 * @param {number[]} starts
 */
function lineBreaks(all, usual, width, starts) {
  const count = BARS_IN_LINE.find((count) => count * usual <= width - CLEF_WIDTH) ?? 1;
  const numbered = new Set(starts);
  // A pick-up, or a repeat sign that stands alone, stays with the bar after it.
  const leads = all.map(({ start, end }) => start === end || !numbered.has(start));
  const opensEnding = all.map(({ symbols }) => symbols.at(-1)?.item.startEnding);
  const breaks = [];
  let [bars, used] = [0, CLEF_WIDTH];
  for (const [index, { needs: needed }] of all.entries()) {
    const isEnding = opensEnding[index - 1] || (leads[index] && opensEnding[index]);
    const isLast = index === all.length - 1;
    const isDue = !isEnding && !isLast && (bars >= count || (leads[index] && bars > count / 2));
    if (bars > 0 && !leads[index - 1] && (isDue || used + needed > 1.05 * width)) {
      breaks.push(index - 1);
      [bars, used] = [0, CLEF_WIDTH];
    }
    bars += Number(!leads[index]);
    used += needed;
  }
  return breaks;
}

/**
 * The least width that a bar needs. An empty one has room for the notes that will be written in it.
 * @param {Symbols} bar
 */
function roomFor({ symbols, start, end }) {
  const isEmpty = end - start > QUARTER && symbols.every(({ item }) => !item.pitches);
  return isEmpty ? EMPTY_WIDTH : symbols.reduce((sum, { item }) => sum + room(item), 0);
}

/**
 * The least width that a symbol needs.
 * @param {any} item
 */
function room({ el_type, rest, lyric = [], chord = [] }) {
  if (el_type !== "note") return BAR_LINE_WIDTH;
  /** @type {string[]} */
  const texts = [...lyric, ...chord].flatMap(({ syllable, name }) =>
    (syllable ?? name).split("\n"),
  );
  return Math.max(
    rest ? REST_WIDTH : NOTE_WIDTH,
    ...texts.map((text) => LETTER_WIDTH * (text.length + 1)),
  );
}
