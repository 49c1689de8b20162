/* exported Address */

/**
 * Writes the page's address and history. WebKit throws after 100 writes in 10 seconds, so a run of
 * quick ones is thinned out, and the last of them always lands.
 */
class Address {
  static WINDOW = 10_000; // Milliseconds.
  static AT_ONCE = 45;
  static PAUSE = 250;

  constructor() {
    this.recent = [];
    this.waiting = null;
  }

  /** `entry` comes back with the address, after Back, Forward or a reload. */
  write(fragment, entry, push) {
    const waited = this.waiting;
    this.waiting = { fragment, entry, push: push || waited?.push };
    if (waited) return;
    this.recent = this.recent.filter((time) => time > performance.now() - Address.WINDOW);
    if (this.recent.length < Address.AT_ONCE) this.flush();
    else this.later();
  }

  later() {
    this.timer = setTimeout(() => this.flush(), Address.PAUSE);
  }

  flush() {
    const { fragment, entry, push } = this.waiting;
    const method = push && fragment !== location.hash ? "pushState" : "replaceState";
    try {
      history[method](entry, "", fragment);
    } catch {
      return this.later();
    }
    this.recent.push(performance.now());
    this.waiting = null;
  }

  /** Drop a write that Back or Forward has overtaken. */
  cancel() {
    clearTimeout(this.timer);
    this.waiting = null;
  }
}
