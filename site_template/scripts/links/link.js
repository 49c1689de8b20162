/** Where the visitor is looking, as the text of a URL's fragment. docs/links.md defines it. */

import { tuneOf } from "#document/book.js";
import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import * as Maps from "#grids/maps.js";
import { last } from "#helpers.js";
import { asidePhrase, withoutAside } from "#links/aside.js";
import { Fields, phraseOf, withInput } from "#links/fields.js";
import * as Packing from "#links/packing.js";
import * as Version1 from "#links/version1.js";
import * as Version2 from "#links/version2.js";
import * as Bars from "#music/bars.js";
import * as Codes from "#music/codes.js";
import * as Ticks from "#music/ticks.js";
import * as Sites from "#site.js";
import * as States from "#state.js";

/** @import { Book, Entry } from "#document/book.js" */
/** @import { Tune } from "#document/tune.js" */
/** @import { Library } from "#grids/library.js" */
/** @import { Opened } from "#links/fields.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Site } from "#site.js" */
/** @import { Place, State } from "#state.js" */

const MODEL_KEYS = ["at", "input", "drawn", "model", "linked", "maps", "fixed", "hear"];

/**
 * The fragment for a state. It leaves out each key that has its usual value.
 * @param {State} state
 * @param {Tune} tune
 * @param {{id?: string, packed?: string | null}} naming The tune's name in this browser, or its notes.
 * @param {Bar | null} output The bar that the position gives.
 * @param {Site} site
 */
export function write(state, tune, naming, output, site) {
  const usual = States.opening(site);
  const changed = (/** @type {keyof Place} */ key) => String(state[key]) !== String(usual[key]);
  const measure = tune.bars[state.bar];
  const isBuilt = tune.origin === site.tune.origin && measure.start !== null;
  const input = naming.packed ? null : (measure.edit ?? (isBuilt ? null : measure.input));
  const spelled = input && Ticks.METRES.includes(input.metre) && Codes.write(Bars.fromTicks(input));
  const { tempo, sound } = naming.packed ? {} : tune.chosen;
  const texts = {
    v: 3,
    view: Boolean(site.live) && state.view,
    tune: naming.id,
    bar: state.bar !== Sites.firstBar(tune, site) && Sites.counted(tune).indexOf(state.bar) + 1,
    [isBuilt ? "drawn" : "input"]: spelled,
    at: state.at?.map((level) => level + 1).join(".") ?? (measure.variation && ""),
    steps: state.at && site.steps,
    model: changed("model") && encodeURIComponent(site.models[state.model].name),
    linked: changed("linked") && 0,
    maps: changed("maps") && state.maps.join("."),
    fixed: changed("fixed") && 1,
    hear: changed("hear") && States.HEARD.includes(state.hear) && state.hear,
    chords: changed("accompanied") && 0,
    volume: changed("volume") && state.volume,
    tempo,
    sound: sound && encodeURIComponent(sound),
    notes: output && Codes.write(output),
    bars: naming.packed,
  };
  const given = Object.entries(texts).filter(([, text]) => (text ?? false) !== false);
  return `${given.map(([key, text]) => `${key}=${text}`).join("&")}&end`;
}

/**
 * @typedef {object} Link
 * @property {Tune | null} tune The one to open. Null if the address says nothing at all.
 * @property {Entry} [entry] That tune's entry, if this browser has it.
 * @property {Tune} [beside] A second tune that the link brings.
 * @property {Partial<State>} state
 * @property {Bar} [output] What its position gave when it was made.
 * @property {"cut" | "damaged" | "elsewhere" | null} problem
 */

/**
 * @param {string} fragment
 * @param {string | undefined} id The tune that was open when this page itself wrote the address.
 * @param {Book} book
 * @param {Library} library
 * @returns {Promise<Link>}
 */
export async function read(fragment, id, book, library) {
  const { site } = library;
  // Chat and mail programs add a sentence's punctuation to a link, and no link ends in any.
  const text = fragment.replace(/(?:[.,;:!?)\]>"'’”]|%22|%3E|%E2%80%9[9D])+$/i, "");
  const { fields, cut } = intact(text, site);
  const version = fields.get("v", (part) => fields.choice(part, ["1", "2", "3"]));
  const keys = [...fields.params.keys()];
  if (!version && keys.some((key) => key !== "view")) fields.damaged();

  const named = version === "3" ? (fields.params.get("tune") ?? undefined) : undefined;
  const entry = version === "3" ? (book.find(id) ?? book.find(named)) : undefined;
  /** @type {Opened} */
  let opened;
  if (version === "3") opened = await current(fields, site, entry && tuneOf(entry));
  else if (version === "2") opened = Version2.upgrade(fields, site);
  else opened = await withUnread(Version1.upgrade(fields, site), fields.model() ?? 0, library);

  const { tune, beside, bar } = parted(opened, site);
  const { at } = opened;
  const settings = settingsOf(fields);
  const state = { ...States.onBar(tune, bar), ...(at !== undefined && { at }), ...settings };
  const isBare = keys.every((key) => ["v", "view", "end"].includes(key));
  const output = fields.get("notes", (part) => fields.bar(part));
  const problem = cut ? "cut" : !fields.whole ? "damaged" : named && !entry ? "elsewhere" : null;
  if (isBare && !entry) return { tune: null, state: settings, problem };
  return { tune, beside, entry, state, output, problem };
}

/**
 * Part a link's tune from any bars that it set aside. The one with the chosen bar opens.
 * @type {(opened: Opened, site: Site) => {tune: Tune, bar: number, beside?: Tune}}
 */
function parted({ tune, bar: chosen }, site) {
  const bar = chosen ?? Sites.firstBar(tune, site);
  const phrase = asidePhrase(tune, tune.title, site);
  if (!phrase) return { tune, bar };
  const main = withoutAside(tune);
  const before = tune.bars.slice(0, bar).filter((each) => !main.bars.includes(each)).length;
  return main.bars.includes(tune.bars[bar])
    ? { tune: main, bar: bar - before, beside: phrase }
    : { tune: phrase, bar: before, beside: main };
}

/**
 * What a link of this version opens. That is a tune of the receiver's only if the link has its id.
 * @param {Fields} fields
 * @param {Site} site
 * @param {Tune | undefined} own
 * @returns {Promise<Opened>}
 */
async function current(fields, site, own) {
  const packed = fields.params.get("bars");
  const brought =
    !own && packed !== null && ((await Packing.unpack(packed, site)) ?? fields.damaged());
  const tune = own ?? (brought || { ...site.tune, chosen: fields.chosen() });
  const at = fields.get("at", (part) => fields.position(part));
  const counted = Sites.counted(tune);
  const isWhole = Boolean(own || brought);
  const input = !isWhole && fields.input();
  if (input) {
    const phrase = { ...phraseOf([], site), chosen: tune.chosen };
    return { ...withInput(phrase, input), at };
  }
  // The tune that a bar was counted in may have lost bars since, or not be here at all.
  const most = isWhole || fields.params.has("tune") ? Infinity : counted.length;
  const number = fields.get("bar", (part) => (part === "0" ? undefined : fields.index(part, most)));
  const bar = counted[number ?? -1] ?? Sites.firstBar(tune, site);
  const drawn = isWhole ? undefined : fields.get("drawn", (part) => fields.bar(part));
  if (!drawn) return { tune, bar, at };
  const edit = Bars.toTicks(drawn);
  const fits = edit && edit.ticks.length === Tunes.tickTimes(tune.bars[bar]).length - 1;
  return fits ? { tune: Edits.drawn(tune, bar, edit), bar, at } : { ...withInput(tune, drawn), at };
}

/**
 * A version 1 tune, with the notes of each bar that its link gave only as a position.
 * @param {ReturnType<typeof Version1.upgrade>} opened
 * @param {number} model
 * @param {Library} library
 */
async function withUnread(opened, model, library) {
  let { tune } = opened;
  const loading = opened.unread.map(([index]) =>
    library.grid(tune, index, model).catch(() => null),
  );
  const grids = (await Promise.all(loading)).map((found) => found?.grid);
  opened.unread.forEach(([index, at], each) => {
    const grid = grids[each];
    if (grid) tune = Edits.kept(tune, index, grid.variation(grid.row(at)));
  });
  return { ...opened, tune };
}

/**
 * The fields, less the last value of a link that was cut short: `at=3.7.2.1` was `3.7.2.10`.
 * @param {string} text
 * @param {Site} site
 */
function intact(text, site) {
  const fields = new Fields(text, site);
  const version = fields.params.get("v") ?? "";
  const cut = ["2", "3"].includes(version)
    ? !fields.params.has("end")
    : version === "1" && (Version1.isCutShort(fields) || !last(text.split("&")).includes("="));
  if (!cut) return { fields, cut };
  return { fields: new Fields(text.replace(/(^v=\d)$|[,&][^,&]*$/, "$1"), site), cut };
}

/**
 * The parts of the state that are read alike in every version.
 * @param {Fields} fields
 * @returns {Partial<State>}
 */
function settingsOf(fields) {
  const flag = (/** @type {string} */ part) => fields.choice(part, ["0", "1"]) && part === "1";
  const mapKind = (/** @type {string} */ part) => fields.choice(part, ["none", ...Maps.KINDS]);
  // A link from before there were two views opens the model view if it points into that.
  const isOfModel = MODEL_KEYS.some((key) => fields.params.has(key));
  const named = fields.get("view", (part) => fields.choice(part, ["tune", "model"]));
  const state = {
    view: fields.site.live ? (named ?? (isOfModel ? "model" : "tune")) : "model",
    model: fields.model(),
    linked: fields.get("linked", flag),
    maps: fields.get("maps", (part) => fields.all(part.split(".").map(mapKind), 2)),
    fixed: fields.get("fixed", flag),
    hear: fields.get("hear", (part) => fields.choice(part, States.HEARD)),
    accompanied: fields.get("chords", flag),
    volume: fields.get("volume", (part) => fields.number(part, 0, 100)),
  };
  return Object.fromEntries(Object.entries(state).filter(([, value]) => value !== undefined));
}
