import * as Drums from "#audio/drums.js";

/** @import { Event, Piece } from "#audio/piece.js" */
/** @import { Sampler, Voice } from "#audio/sampler.js" */

/**
 * @typedef {object} Music
 * @property {Piece} piece
 * @property {number} tempo
 * @property {Sampler} sampler
 * @property {number} gain
 * @property {boolean} [unaccompanied]
 * @property {boolean} [once]
 * @property {Event[]} [countIn] Heard once, before the first beat.
 */

/**
 * Loops a piece on the audio clock, so that no gap or drift comes from the page's timers.
 *
 * Notes are booked a little ahead. When the music changes, those that have not begun are cancelled
 * and booked again, so the next note to sound is already from the new music.
 */
export class Player {
  static LOOKAHEAD = 0.3; // Seconds: longer than any pause of a busy page.
  static LEAD_IN = 0.05;
  static TOO_SOON = 0.01; // The audio thread may have begun a note this close to now.

  static forSpeakers(backingGain = 0) {
    // Without this, an iPhone's mute switch silences the page.
    const session = Reflect.get(navigator, "audioSession");
    if (session) session.type = "playback";
    return /** @type {Player & {context: AudioContext}} */ (
      new Player(new AudioContext(), backingGain)
    );
  }

  /**
   * `backingGain` is the accompaniment's level, against the melody's.
   * @param {BaseAudioContext} context
   */
  constructor(context, backingGain = 0) {
    this.context = context;
    this.backingGain = backingGain;
    /** @type {Music | null} */
    this.music = null;
    /** A moment on the audio clock, and the beat that falls on it. */
    this.anchor = { time: 0, place: 0, beatsPerSecond: 1 };
    this.bookedUntil = 0;
    this.limit = Infinity;
    this.output = new GainNode(context);
    this.under = new GainNode(context, { gain: backingGain });
    this.under.connect(this.output).connect(context.destination);
    /** @type {{start: number, isMelody: boolean, voice: Voice}[]} */
    this.booked = [];
  }

  /**
   * Schedule a note between two times on the audio clock.
   * @param {{voice: string, pitch: number}} event
   * @param {Sampler} sampler
   * @param {number} start
   * @param {number} end
   */
  strike({ voice, pitch }, sampler, start, end) {
    if (voice === "click") return Drums.click(this.output, pitch, start);
    if (voice === "drums") return Drums.play(this.under, pitch, start);
    return sampler.play(voice === "melody" ? this.output : this.under, pitch, start, end);
  }

  /**
   * @param {Music} music
   * @param {number} place The beat to start from.
   */
  start(music, place = 0) {
    this.stop();
    const { countIn = [], sampler, tempo } = music;
    const wait = Player.LEAD_IN - ((countIn[0]?.start ?? 0) * 60) / tempo;
    this.resumeAt(music, this.context.currentTime + wait, place, 0.005);
    for (const event of countIn) {
      const start = this.timeAt(place + event.start);
      this.booked.push({
        start,
        isMelody: false,
        voice: this.strike(event, sampler, start, start),
      });
    }
    this.timer = setInterval(() => this.book(), 40);
  }

  /**
   * Carry on from the same beat with other music.
   * @param {Music} music
   */
  change(music) {
    const time = Math.max(this.context.currentTime + Player.TOO_SOON, this.anchor.time);
    const place = this.placeAt(time) % (this.music ?? music).piece.beats;
    this.cancelFrom(time);
    this.resumeAt(music, time, place < music.piece.beats ? place : 0, 0.02);
  }

  /**
   * @param {Music} music
   * @param {number} time
   * @param {number} place
   * @param {number} glide
   */
  resumeAt(music, time, place, glide) {
    const { piece, gain, unaccompanied, once } = music;
    this.music = music;
    this.anchor = { time, place, beatsPerSecond: music.tempo / 60 };
    this.bookedUntil = place;
    // Music that is played once is heard whole: it finishes this pass, and then has one of its own.
    this.limit = once ? piece.beats * (place > 0 ? 2 : 1) : Infinity;
    this.output.gain.setTargetAtTime(gain, this.context.currentTime, glide);
    this.under.gain.setTargetAtTime(
      unaccompanied ? 0 : this.backingGain,
      this.context.currentTime,
      glide,
    );
    this.book();
  }

  stop() {
    clearInterval(this.timer);
    if (!this.music) return;
    const time = this.context.currentTime + Player.TOO_SOON;
    this.cancelFrom(time);
    for (const { voice } of this.booked) voice.endBy(time);
    this.booked = [];
    this.music = null;
  }

  get isCountingIn() {
    return this.anchor.time - this.context.currentTime > Player.LEAD_IN;
  }

  /** The beat that is now being heard, or null once it has finished. */
  place() {
    const heard = this.context.currentTime - (Reflect.get(this.context, "outputLatency") ?? 0);
    const place = Math.max(0, this.placeAt(heard));
    return this.music && place < this.limit ? place % this.music.piece.beats : null;
  }

  /** @param {number} time */
  placeAt(time) {
    return this.anchor.place + (time - this.anchor.time) * this.anchor.beatsPerSecond;
  }

  /** @param {number} place */
  timeAt(place) {
    return this.anchor.time + (place - this.anchor.place) / this.anchor.beatsPerSecond;
  }

  /** @param {number} time */
  cancelFrom(time) {
    for (const { start, voice } of this.booked) if (start >= time) voice.cancel();
    this.booked = this.booked.filter(({ start }) => start < time);
  }

  /** Schedule the notes that start within the look-ahead. */
  book() {
    if (!this.music) return;
    const { piece, sampler } = this.music;
    const now = this.context.currentTime;
    // After a long pause, skip what was missed rather than play it all at once.
    const from = Math.max(this.bookedUntil, this.placeAt(now));
    const until = Math.min(this.placeAt(now + Player.LOOKAHEAD), this.limit);
    this.booked = this.booked.filter(({ voice }) => voice.end > now);

    for (let round = Math.floor(from / piece.beats); round * piece.beats < until; round++) {
      const pass = round * piece.beats;
      for (const event of piece.events) {
        if (pass + event.start < from || pass + event.start >= until) continue;
        const [start, end] = [this.timeAt(pass + event.start), this.timeAt(pass + event.end)];
        const isMelody = event.voice === "melody";
        // A long note from before a change must not sound on under the new melody.
        if (isMelody) this.booked.findLast((each) => each.isMelody)?.voice.endBy(start);
        this.booked.push({ start, isMelody, voice: this.strike(event, sampler, start, end) });
      }
    }
    this.bookedUntil = Math.max(from, until);
  }
}
