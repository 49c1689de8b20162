/** The browser's storage, which throws when it is blocked or full. The page works without it. */

/** @import { Shelf } from "#document/book.js" */

const [STORE, PREFIX] = ["tunes", "latent-pads:"];

/** Small texts in `localStorage`. */
export const texts = {
  all() {
    try {
      const ours = Object.entries(localStorage).filter(([key]) => key.startsWith(PREFIX));
      return new Map(ours.map(([key, text]) => [key.slice(PREFIX.length), String(text)]));
    } catch {
      return new Map();
    }
  },
  /** @type {(key: string, text: string) => void} */
  set(key, text) {
    try {
      localStorage.setItem(PREFIX + key, text);
    } catch {
      // Nothing that matters is kept there.
    }
  },
};

/** @type {<T>(request: IDBRequest<T>) => Promise<T>} */
const answer = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

/** @type {IDBDatabase | null} */
let database = null;

async function open() {
  const request = indexedDB.open(shelf.database);
  request.onupgradeneeded = () => request.result.createObjectStore(STORE);
  database = await answer(request);
  database.onclose = () => (database = null);
  database.onversionchange = () => {
    database?.close();
    database = null;
  };
  return database;
}

/**
 * Tunes go in IndexedDB, since one may hold a file.
 * @type {Shelf & {database: string}}
 */
export const shelf = {
  database: "latent-pads",
  folder: location.pathname.replace(/[^/]*$/, ""),

  async read(known) {
    const store = (database ?? (await open())).transaction(STORE).objectStore(STORE);
    const keys = (await answer(store.getAllKeys())).map(String);
    const values = keys.map((key) => (known.has(key) ? undefined : answer(store.get(key))));
    return new Map((await Promise.all(values)).map((value, at) => [keys[at], value]));
  },

  /** The transaction is committed at once, so that it lands even if the page closes next. */
  async write(values, removed) {
    const transaction = (database ?? (await open())).transaction(STORE, "readwrite");
    const store = transaction.objectStore(STORE);
    for (const [key, value] of Object.entries(values)) store.put(value, key);
    for (const key of removed) store.delete(key);
    transaction.commit();
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error);
    });
    // Other tabs get a `storage` event from this, on disk too.
    texts.set("saved", String(Math.random()));
  },

  persist: async () => (await navigator.storage?.persist?.().catch(() => false)) ?? false,

  /** Version 1's one phrase is named "1", and version 2's by their keys. */
  released() {
    const { folder } = shelf;
    const found = [...texts.all()].flatMap(([key, text]) => {
      if (key === `phrase:${folder}`) return [["1", text]];
      return key.startsWith(`phrases:${folder}#`) ? [[key, text]] : [];
    });
    return Object.fromEntries(found);
  },
};
