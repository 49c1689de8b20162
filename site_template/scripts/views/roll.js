/* global Bars, Words, element, find, percent, setAttribute, whenChanged */
/* exported Roll */

/** A piano roll: time runs to the right, and pitch upwards. */
class Roll {
  constructor(root) {
    this.root = root;
    [this.lanes, this.ghosts, this.notes, this.playhead] = [
      ".lanes",
      ".ghosts",
      ".notes",
      ".playhead",
    ].map((selector) => find(selector, root));
    this.shown = [];
    this.onSource = whenChanged();
    this.onBar = whenChanged();
  }

  /** With a `source`, its notes show faintly and the bar's are marked against them. */
  show(bar, source) {
    const sourceKey = `${bar.lowest}.${source?.code}`;
    this.onSource(sourceKey, () => {
      if (this.lanes) this.drawLanes(bar.lowest);
      if (source) Roll.place(this.ghosts, Bars.notes(source), bar.lowest);
    });
    this.onBar(`${sourceKey}.${bar.code}`, () => {
      this.shown = source ? Bars.marked(bar, source) : Bars.notes(bar);
      Roll.place(this.notes, this.shown, bar.lowest);
      setAttribute(this.root, "aria-label", `Piano roll: ${Words.melody(bar)}`);
    });
  }

  /** Put the playhead at a beat, or hide it with null. */
  playAt(beat) {
    this.playhead.toggleAttribute("hidden", beat === null);
    this.playhead.style.transform = `translateX(${percent(beat / Bars.BEATS)})`;
    const index = this.shown.findIndex(({ start, end }) => start <= beat && beat < end);
    const sounding = beat === null ? undefined : this.notes.children[index];
    if (sounding === this.sounding) return;
    this.sounding?.classList.remove("sounding");
    sounding?.classList.add("sounding");
    this.sounding = sounding;
  }

  drawLanes(lowest) {
    const lanes = Array.from({ length: Bars.PITCHES }, (_, row) => {
      const name = Bars.pitchName(lowest + row);
      const lane = element("div", { className: /[♯♭]/.test(name) ? "black-key" : "" });
      if (/^C-?\d/.test(name)) lane.dataset.name = name;
      return lane;
    });
    this.lanes.replaceChildren(...lanes);
  }

  /** Elements are reused, since this runs on every step of a drag. */
  static place(layer, notes, lowest) {
    while (layer.children.length > notes.length) layer.lastChild.remove();
    notes.forEach(({ start, end, pitch, mark }, index) => {
      const note = layer.children[index] ?? layer.appendChild(element("i", { className: "note" }));
      note.style.left = percent(start / Bars.BEATS);
      note.style.width = `calc(${percent((end - start) / Bars.BEATS)} - 1px)`;
      note.style.bottom = percent((pitch - lowest) / Bars.PITCHES);
      if (mark) setAttribute(note, "data-mark", mark);
    });
  }
}
