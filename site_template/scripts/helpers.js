/** Small helpers that the language lacks. */

/** @type {<T>(items: T[]) => T} */
export const last = (items) => items[items.length - 1];

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/**
 * Memoises a function of an object that never changes.
 * @type {<K extends object, V>(make: (key: K) => V) => (key: K) => V}
 */
export const remembered = (make) => {
  const known = new WeakMap();
  return (key) => (known.has(key) ? known : known.set(key, make(key))).get(key);
};

/** Returns a function `(keys, act)` that calls `act` unless the keys are those of its last call. */
export function whenChanged() {
  /** @type {unknown[] | undefined} */
  let before;
  return (/** @type {unknown[]} */ keys, /** @type {() => void} */ act) => {
    if (keys.length === before?.length && keys.every((key, at) => key === before?.[at])) return;
    before = keys;
    act();
  };
}

/** A whole number that depends only on the text. */
export const hash = (/** @type {string} */ text) =>
  [...text].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 2 ** 40, 0);

/** What cannot be done, in a sentence for the visitor. Trying again would not help. */
export class Refusal extends Error {}

/**
 * Wraps a slow job so that no two runs overlap. Of the calls that wait, only the last is run.
 * @param {() => Promise<void>} job
 */
export function oneAtATime(job) {
  /** @type {Promise<unknown>} */
  let running = Promise.resolve();
  let calls = 0;
  return () => {
    const call = ++calls;
    const run = running.then(() => (call === calls ? job() : undefined));
    running = run.catch(() => {});
    return run;
  };
}
