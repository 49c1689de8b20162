/* global Bars */
/* exported Player */

/**
 * Loops a list of bars on the audio clock, so that no gap or drift comes from the page's timers.
 *
 * Notes are booked a little ahead. When the music changes, those that have not begun are cancelled
 * and booked again, so the next note to sound is already from the new music.
 */
class Player {
  static LOOKAHEAD = 0.3; // Seconds: longer than any pause of a busy page.
  static LEAD_IN = 0.05;
  static TOO_SOON = 0.01; // The audio thread may have begun a note this close to now.

  constructor(context) {
    this.context = context;
    this.output = new GainNode(context);
    this.output.connect(context.destination);
    this.voices = [];
  }

  /** `music` is `{bars, tempo, sampler, gain}`. */
  start(music) {
    this.stop();
    this.music = music;
    this.anchor = { time: this.context.currentTime + Player.LEAD_IN, beat: 0 };
    this.bookedUntil = 0;
    this.output.gain.setTargetAtTime(music.gain, this.context.currentTime, 0.005);
    this.book();
    this.timer = setInterval(() => this.book(), 40);
  }

  /** Carry on from the same place in the bar with other music. */
  change(music) {
    const time = Math.max(this.context.currentTime + Player.TOO_SOON, this.anchor.time);
    const beat = this.beatAt(time);
    this.cancelFrom(beat);
    this.music = music;
    this.anchor = { time, beat };
    this.bookedUntil = beat;
    this.output.gain.setTargetAtTime(music.gain, this.context.currentTime, 0.02);
    this.book();
  }

  stop() {
    clearInterval(this.timer);
    if (!this.music) return;
    const time = this.context.currentTime + Player.TOO_SOON;
    this.cancelFrom(this.beatAt(time));
    for (const { voice } of this.voices) voice.endBy(time);
    this.voices = [];
    this.music = null;
  }

  /** The index of the bar now being heard, and the beat within it. */
  place() {
    const heard = this.context.currentTime - (this.context.outputLatency ?? 0);
    const beat = Math.max(0, this.beatAt(heard));
    const index = Math.floor(beat / Bars.BEATS) % this.music.bars.length;
    return { index, beat: beat % Bars.BEATS };
  }

  beatAt(time) {
    return this.anchor.beat + ((time - this.anchor.time) * this.music.tempo) / 60;
  }

  timeAt(beat) {
    return this.anchor.time + ((beat - this.anchor.beat) * 60) / this.music.tempo;
  }

  cancelFrom(beat) {
    for (const booked of this.voices) if (booked.beat >= beat) booked.voice.cancel();
    this.voices = this.voices.filter((booked) => booked.beat < beat);
  }

  book() {
    const { bars, sampler } = this.music;
    const now = this.context.currentTime;
    // After a long pause, skip what was missed rather than play it all at once.
    const from = Math.max(this.bookedUntil, this.beatAt(now));
    const until = this.beatAt(now + Player.LOOKAHEAD);
    this.voices = this.voices.filter(({ voice }) => voice.end > now);

    for (let count = Math.floor(from / Bars.BEATS); count * Bars.BEATS < until; count++) {
      for (const note of Bars.notes(bars[count % bars.length])) {
        const beat = count * Bars.BEATS + note.start;
        if (beat < from || beat >= until) continue;
        const [start, end] = [this.timeAt(beat), this.timeAt(count * Bars.BEATS + note.end)];
        // A long note from before a change must not sound on under the new melody.
        this.voices.at(-1)?.voice.endBy(start);
        this.voices.push({ beat, voice: sampler.play(this.output, note.pitch, start, end) });
      }
    }
    this.bookedUntil = Math.max(from, until);
  }
}
