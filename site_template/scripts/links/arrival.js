/** What the page does on coming to an address: by a link, a reload, Back or Forward. */

import { tuneOf } from "#document/book.js";
import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import * as Links from "#links/link.js";
import * as Bars from "#music/bars.js";
import * as Sites from "#site.js";
import * as States from "#state.js";

/** @import { Tune } from "#document/tune.js" */
/** @import { Mark } from "#links/address.js" */
/** @import { Bar } from "#music/bars.js" */
/** @import { Store } from "#store.js" */

const PROBLEMS = {
  cut: "This link has been cut short. Whatever came after the cut is missing.",
  damaged: "Part of this link is damaged or does not fit this site, and was left out.",
  elsewhere:
    "This address names a tune that is not saved in this browser. To send a whole tune, use Copy link.",
  rebuilt: "The site’s tune has changed. Your work on the old one is under “Your tunes”.",
};

let arrivalCount = 0;

/**
 * An address that the page wrote only names a tune, so Back and Forward cannot change any work.
 * @param {Store} store
 * @param {string} fragment
 * @param {Mark | null} mark What the page stored with the address, if it wrote it.
 */
export async function arrive(store, fragment, mark) {
  const { site, book } = store;
  const arrival = ++arrivalCount;
  store.host.address.cancel();
  let link = await Links.read(fragment, mark?.tune, book, store.library);
  if (arrival !== arrivalCount) return;
  const isTravel = Boolean(mark) && store.started;
  const remarks = link.problem && !isTravel ? [PROBLEMS[link.problem]] : [];
  // A reload after a rebuild shows what has been built.
  const wasBuilt = mark && link.tune?.origin === mark.site;
  if (link.entry && wasBuilt && mark.site !== site.tune.origin) {
    link = { tune: null, state: { view: link.state.view }, problem: null };
    remarks.push(PROBLEMS.rebuilt);
  }

  /** @param {Tune} tune */
  const isGuest = (tune) => Tunes.hasChanges(tune) || tune.origin !== site.tune.origin;
  const { tune, beside, output } = link;
  if (beside && isGuest(beside)) {
    book.receive(beside, true);
    remarks.push(`This link also brought “${beside.title}”, which is under “Your tunes”.`);
  }
  const entry = link.entry ?? (tune ? book.receive(tune, isGuest(tune)) : book.home());
  const first = States.onBar(tuneOf(entry), Sites.firstBar(tuneOf(entry), site));
  const place = { ...States.opening(site), ...first, ...link.state };
  const kept = tuneOf(entry).bars[place.bar].variation?.at ?? null;
  const trying = place.view === "tune" && String(place.at) !== String(kept);
  // Back and Forward move the pads, and leave alone how the visitor is listening.
  const { hear, volume, accompanied } = store.state;
  const listening = isTravel && { hear, volume, accompanied };
  const notices = remarks.length > 0 ? { link: { text: remarks.join(" ") } } : undefined;
  store.started = true;
  store.show(entry, { ...place, trying, ...listening, notices: { ...notices } }, { push: false });

  await store.loader.loaded;
  const now = store.snapshot;
  if (!output || isTravel || arrival !== arrivalCount || !now.grid) return;
  const isShown = (/** @type {Bar} */ bar) => Bars.same(bar, output);
  if (isShown(now.output) || now.tune.bars.map(Tunes.heard).some(isShown)) return;
  store.notify("linkedBar", "This link was made when its position gave a different bar.", {
    "Add that bar to the phrase": () => store.edit(Edits.appended(store.tune, Tunes.loose(output))),
  });
}
