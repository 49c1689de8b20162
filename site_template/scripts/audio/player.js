/* global Drums, Piece */
/* exported Player */

/**
 * Loops a piece on the audio clock, so that no gap or drift comes from the page's timers.
 *
 * Notes are booked a little ahead. When the music changes, those that have not begun are cancelled
 * and booked again, so the next note to sound is already from the new music.
 */
class Player {
  static LOOKAHEAD = 0.3; // Seconds: longer than any pause of a busy page.
  static LEAD_IN = 0.05;
  static TOO_SOON = 0.01; // The audio thread may have begun a note this close to now.
  static UNDER = 0.3; // The accompaniment's level, against the melody's.

  constructor(context) {
    this.context = context;
    this.output = new GainNode(context);
    this.under = new GainNode(context, { gain: Player.UNDER });
    this.under.connect(this.output).connect(context.destination);
    this.booked = [];
  }

  /** Schedule one of `Piece.events`, between two times on the audio clock. */
  strike({ voice, pitch }, sampler, start, end) {
    if (voice === "drums") return Drums.play(this.under, pitch, start);
    return sampler.play(voice === "melody" ? this.output : this.under, pitch, start, end);
  }

  /** `music` is `{piece, tempo, sampler, gain}`. It may be `unaccompanied`, or played only `once`. */
  start(music) {
    this.stop();
    this.resumeAt(music, this.context.currentTime + Player.LEAD_IN, 0, 0.005);
    this.timer = setInterval(() => this.book(), 40);
  }

  /** Carry on from the same place with other music. */
  change(music) {
    const time = Math.max(this.context.currentTime + Player.TOO_SOON, this.anchor.time);
    const place = this.placeAt(time) % this.music.piece.length;
    this.cancelFrom(time);
    this.resumeAt(music, time, place < music.piece.length ? place : 0, 0.02);
  }

  resumeAt(music, time, place, glide) {
    const { piece, gain, unaccompanied, once } = music;
    this.music = music;
    this.events = Piece.events(piece);
    this.anchor = { time, place };
    this.bookedUntil = place;
    // Music that is played once is heard whole: it finishes this pass, and then has one of its own.
    this.limit = once ? piece.length * (place > 0 ? 2 : 1) : Infinity;
    this.output.gain.setTargetAtTime(gain, this.context.currentTime, glide);
    this.under.gain.setTargetAtTime(
      unaccompanied ? 0 : Player.UNDER,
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

  /** The time in the piece that is now being heard, or null once it has finished. */
  place() {
    const heard = this.context.currentTime - (this.context.outputLatency ?? 0);
    const place = Math.max(0, this.placeAt(heard));
    return place < this.limit ? place % this.music.piece.length : null;
  }

  placeAt(time) {
    const { piece, tempo } = this.music;
    return this.anchor.place + (time - this.anchor.time) / Piece.secondsPerPart(piece, tempo);
  }

  timeAt(place) {
    const { piece, tempo } = this.music;
    return this.anchor.time + (place - this.anchor.place) * Piece.secondsPerPart(piece, tempo);
  }

  cancelFrom(time) {
    for (const { start, voice } of this.booked) if (start >= time) voice.cancel();
    this.booked = this.booked.filter(({ start }) => start < time);
  }

  book() {
    const { piece, sampler } = this.music;
    const now = this.context.currentTime;
    // After a long pause, skip what was missed rather than play it all at once.
    const from = Math.max(this.bookedUntil, this.placeAt(now));
    const until = Math.min(this.placeAt(now + Player.LOOKAHEAD), this.limit);
    this.booked = this.booked.filter(({ voice }) => voice.end > now);

    for (let pass = from - (from % piece.length); pass < until; pass += piece.length) {
      for (const event of this.events) {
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
