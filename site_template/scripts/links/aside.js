/**
 * Versions 2 and 3 could set bars aside at a tune's end, unnumbered and left out, when a rebuild
 * had taken their place. Such bars now open as a phrase beside the tune.
 */

import * as Sites from "#site.js";

/** @import { Measure, Tune } from "#document/tune.js" */
/** @import { Site } from "#site.js" */

/** @param {Measure} measure */
const isAside = ({ omitted, numbers, next }) => omitted && numbers.length === 0 && !next;

/** @param {Tune} tune */
export function withoutAside(tune) {
  const bars = tune.bars.filter((measure) => !isAside(measure));
  return bars.length === tune.bars.length || bars.length === 0 ? tune : { ...tune, bars };
}

/**
 * A phrase of the tune's set-aside bars, or null if it has none.
 * @type {(tune: Tune, title: string, site: Site) => Tune | null}
 */
export function asidePhrase(tune, title, site) {
  if (withoutAside(tune) === tune) return null;
  const bars = tune.bars.filter(isAside).map((measure) => ({ ...measure, omitted: false }));
  const empty = Sites.newPhrase(site, `${title}: bars set aside`);
  const { tempo, chosen, backing } = tune;
  return { ...empty, tempo, chosen, backing, bars: [...bars, ...empty.bars] };
}
