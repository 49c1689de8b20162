/** A tune as text for a link: its JSON, deflated, in base 64. */

import { isTune } from "#document/shape.js";

/** @import { Tune } from "#document/tune.js" */
/** @import { Site } from "#site.js" */

/** Mail and chat programs are not to be trusted with a longer link. */
export const LONGEST = 8000;
const LARGEST_JSON = 500_000;
const PUBLIC = "signs marks markings order tempo tempoChanges swing program staff excerpt".split(
  " ",
);

/** Any other part of a tune's notation is a list of words, and is emptied. */
const ifPublic = (/** @type {[string, unknown]} */ [name, value]) => [
  name,
  PUBLIC.includes(name) ? value : [],
];

/** @type {(bytes: Uint8Array<ArrayBuffer>, by: CompressionStream | DecompressionStream) => Response} */
const through = (bytes, by) => new Response(new Blob([bytes]).stream().pipeThrough(by));

/**
 * A tune as text. It has the notes, chords and form, and never the words, other parts or file.
 * @param {Tune} tune
 * @param {string} title
 * @param {Site} site
 * @returns {Promise<string | null>} Null if the tune is too long.
 */
export async function pack(tune, title, site) {
  const shared = {
    ...tune,
    title,
    bars: tune.bars.map((measure) => ({ ...measure, uncut: undefined })),
    backing: [],
    notation: tune.notation && Object.fromEntries(Object.entries(tune.notation).map(ifPublic)),
    remarks: [],
    file: null,
    take: undefined,
    steps: site.steps,
  };
  const json = new TextEncoder().encode(JSON.stringify(shared));
  if (json.length > LARGEST_JSON) return null;
  const bytes = new Uint8Array(await through(json, new CompressionStream("deflate")).arrayBuffer());
  if (bytes.length > (3 * LONGEST) / 4) return null;
  const base64 = btoa(String.fromCharCode(...bytes));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/**
 * @param {string} text
 * @param {Site} site
 * @returns {Promise<Tune | null>} Null for any text that `pack` did not give.
 */
export async function unpack(text, site) {
  try {
    const letters = atob(text.slice(0, LONGEST).replaceAll("-", "+").replaceAll("_", "/"));
    const bytes = Uint8Array.from(letters, (letter) => letter.charCodeAt(0));
    const json = await through(bytes, new DecompressionStream("deflate")).text();
    const { steps, ...tune } = json.length <= LARGEST_JSON && JSON.parse(json);
    if (!isTune(tune)) return null;
    // A position means nothing on pads of another size.
    for (const { variation } of steps === site.steps ? [] : tune.bars)
      if (variation) variation.at = null;
    const { origin, backing, remarks } = site.tune;
    return {
      ...tune,
      file: null,
      take: undefined,
      backing: [],
      ...(tune.origin === origin && { backing, remarks }),
    };
  } catch {
    return null;
  }
}
