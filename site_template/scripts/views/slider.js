/**
 * A range input whose whole gesture is one change: `preview(value)` as it moves, then `commit()`.
 *
 * The browser's own events will not do. It reports a change for every repeat of a held key, and it
 * moves the thumb under a finger that is only starting to scroll the page.
 */
export class Slider {
  static SLOP = 8; // Pixels that a finger travels before its direction is clear.

  value = 0;
  /** @type {{x: number, y: number} | false} Where a finger that may yet scroll came down. */
  touch = false;
  /** Whether a key is down. */
  held = false;
  /** Whether there is a preview that is not committed. */
  moved = false;

  /**
   * @param {HTMLInputElement} input
   * @param {(value: number) => void} preview
   * @param {() => void} commit
   */
  constructor(input, preview, commit) {
    this.input = input;
    this.preview = preview;
    this.commit = commit;

    input.oninput = () => this.touch || this.apply();
    input.onchange = () => this.touch || this.held || this.finish();
    input.onkeydown = () => this.begin(true);
    input.onkeyup = input.onblur = () => this.finish();
    input.onpointerdown = ({ pointerType, clientX, clientY }) => {
      this.begin(false);
      if (pointerType !== "mouse") this.touch = { x: clientX, y: clientY };
    };
    input.onpointermove = ({ clientX, clientY }) => {
      if (!this.touch) return;
      const [across, down] = [Math.abs(clientX - this.touch.x), Math.abs(clientY - this.touch.y)];
      if (across > Math.max(down, Slider.SLOP)) this.takeTouch();
    };
    input.onpointerup = () => {
      if (this.touch) this.takeTouch();
      this.finish();
    };
    // The page is scrolling. The browser may still report that touch, until the finger lifts.
    input.onpointercancel = () => (this.touch ? this.restore() : this.finish());
    const lifted = () => setTimeout(() => this.touch && (this.begin(false), this.restore()));
    input.addEventListener("touchend", lifted);
    input.addEventListener("touchmove", () => this.touch && this.restore(), { passive: true });
  }

  begin(/** @type {boolean} */ held) {
    [this.touch, this.held] = [false, held];
  }

  takeTouch() {
    this.touch = false;
    if (this.input.valueAsNumber !== this.value) this.apply();
  }

  apply() {
    this.moved = true;
    this.preview(this.input.valueAsNumber);
  }

  finish() {
    const { moved } = this;
    this.held = this.moved = false;
    if (moved) this.commit();
  }

  restore() {
    if (this.input.valueAsNumber !== this.value) this.input.valueAsNumber = this.value;
  }

  /** @param {number} value */
  show(value) {
    this.value = value;
    if (!this.touch) this.restore();
  }
}
