/* exported Shelf */

/** The browser's storage, which throws when it is blocked or full. The page works without it. */
const Shelf = (() => {
  const PREFIX = "latent-pads:";

  function attempt(action, otherwise) {
    try {
      return action();
    } catch {
      return otherwise;
    }
  }

  const ours = () => Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));

  return {
    keys: () => attempt(ours, []).map((key) => key.slice(PREFIX.length)),
    get: (key) => attempt(() => localStorage.getItem(PREFIX + key), null),
    /** Returns whether the text was stored. */
    set: (key, text) => attempt(() => localStorage.setItem(PREFIX + key, text) ?? true, false),
  };
})();
