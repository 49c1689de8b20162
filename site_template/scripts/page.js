/** Puts the store, its actions and the views together in a browser. */

import { actionsOf } from "#actions.js";
import { loadData } from "#browser/data.js";
import { shelf } from "#browser/shelf.js";
import { pick } from "#grids/take.js";
import { Address } from "#links/address.js";
import { arrive } from "#links/arrival.js";
import { Store } from "#store.js";
import { AtlasView } from "#views/atlas.js";
import { BookView } from "#views/book.js";
import { ComparisonView } from "#views/comparison.js";
import { ControlsView } from "#views/controls.js";
import { find, findAll, setAttribute, setFlag } from "#views/dom.js";
import { DownloadsView } from "#views/downloads.js";
import { EditsView } from "#views/edits.js";
import { NoticesView, setUpIntroduction } from "#views/notices.js";
import { PadView } from "#views/pad.js";
import { ReadingView } from "#views/reading.js";
import { SettingsView } from "#views/settings.js";
import { TilesView } from "#views/tiles.js";
import { Transport } from "#views/transport.js";

/** @import { Actions, Taker } from "#actions.js" */
/** @import { Track } from "#document/tune.js" */
/** @import { Library } from "#grids/library.js" */
/** @import { Site } from "#site.js" */
/** @import { Snapshot, View } from "#store.js" */
/** @import { Content } from "#views/downloads.js" */
/** @import { Roll } from "#views/roll.js" */

/**
 * What a view may use beside its snapshots. Only `actions` can change anything.
 * @typedef {object} Page
 * @property {Actions} actions
 * @property {Library} library
 * @property {() => Promise<Track[]>} backing The open tune's other parts.
 * @property {Roll} inputRoll
 * @property {(pitch: number) => void} audition
 * @property {Extension["writeTune"]} [writeTune]
 *
 * What a live site or a blind study adds.
 * @typedef {object} Extension
 * @property {Taker} [makeTake]
 * @property {(now: Snapshot, type: string) => Promise<Content> | null} [writeTune] Null for a file
 *   that the page makes by itself.
 * @property {(base: Actions) => Actions} addActions
 * @property {(page: Page) => View[]} views
 */

/** @returns {Site} */
export const builtSite = () => JSON.parse(find("#site").textContent);

/** @param {(store: Store) => Extension} [extend] */
export async function start(extend, site = builtSite()) {
  const host = { shelf, loadData, address: new Address(window), reload: () => location.reload() };
  const store = new Store(site, host);
  const { library, book, snapshot } = store;
  const extension = extend?.(store);
  const base = actionsOf(store, extension?.makeTake ?? pick.bind(null, library));
  const actions = extension?.addActions(base) ?? base;

  const services = { actions, library, backing: () => book.backing() };
  const reading = new ReadingView(actions);
  const transport = new Transport(services, snapshot, (at) => {
    for (const view of store.views) view.playing?.(at);
  });
  /** @type {Page} */
  const page = {
    ...services,
    inputRoll: reading.inputRoll,
    audition: (pitch) => transport.audition(pitch),
    writeTune: extension?.writeTune,
  };
  store.views = [
    { render: showReadiness },
    ...(extension?.views(page) ?? []),
    reading,
    ...[0, 1].map((pad) => new PadView(site, actions, pad)),
    ...[0, 1].map((pad) => new AtlasView(pad)),
    ...(site.models.length > 1 ? [new ComparisonView(actions)] : []),
    new ControlsView(actions),
    new SettingsView(actions),
    new DownloadsView(page, snapshot, reading.outputRoll),
    new BookView(actions),
    new EditsView(actions),
    new NoticesView(actions),
    new TilesView(actions),
    transport,
  ];
  setUpIntroduction();
  Object.assign(globalThis, { store, actions }); // For tests, benchmarks and the console.

  const follow = () => arrive(store, location.hash.slice(1), history.state);
  await book.load();
  addEventListener("storage", () => store.catchUp());
  addEventListener("pageshow", (event) => event.persisted && store.catchUp());
  addEventListener("popstate", follow);
  await follow();
}

/**
 * Unveil the page once it has something to show, and mark it busy while anything but sound loads.
 * @param {Snapshot} now
 */
function showReadiness({ loading, stale, state }) {
  for (const view of findAll(".stage, #tune-view")) {
    setAttribute(view, "aria-busy", loading || state.busy.some((job) => job !== "sound"));
    if (!stale) setFlag(view, "inert", false);
  }
}
