/** @import { Library } from "#grids/library.js" */

/**
 * @typedef {{end: number, cancel(): void, endBy(time: number): void}} Voice A note that is booked.
 * @typedef {{pitch: number, start: number, loopStart: number, loopEnd: number, decay: number}} Sample
 * @typedef {{mp3: string, click: number, release: number, samples: Sample[]}} Recording
 */

const STALLED = 20_000; // Milliseconds.

/** One instrument: a recording of a note every few semitones, played at any pitch and length. */
export class Sampler {
  /**
   * An instrument's sampler. A request that stalls is given up, so that it can be tried again.
   * @param {Library} library
   * @param {string} path
   */
  static load(library, path) {
    const stall = () => new Promise((_, reject) => setTimeout(reject, STALLED, "Stalled"));
    const load = async () => Sampler.decode(await Promise.race([library.loadData(path), stall()]));
    return library.once(path, load);
  }

  /** @param {Recording} recording */
  static async decode(recording) {
    const bytes = Uint8Array.from(atob(recording.mp3), (letter) => letter.charCodeAt(0));
    // An offline context needs no gesture, so the sound is ready before the first one.
    const buffer = await new OfflineAudioContext(1, 1, 44100).decodeAudioData(bytes.buffer);
    return new Sampler(recording, buffer);
  }

  /**
   * @param {Recording} recording
   * @param {AudioBuffer} buffer
   */
  constructor(recording, buffer) {
    this.recording = recording;
    this.buffer = buffer;
    // Each MP3 decoder adds its own delay. The click that opens the recording measures it.
    const opening = buffer
      .getChannelData(0)
      .subarray(0, buffer.sampleRate / 4)
      .map(Math.abs);
    const peak = opening.reduce((best, level, index) => (level > opening[best] ? index : best), 0);
    this.delay = peak / buffer.sampleRate - recording.click;
  }

  /**
   * Schedule a note. The result can end it sooner, or cancel it before it starts.
   * @param {AudioNode} output
   * @param {number} pitch
   * @param {number} start
   * @param {number} end
   */
  play(output, pitch, start, end) {
    const { context } = output;
    const { samples, release } = this.recording;
    const distance = (/** @type {Sample} */ sample) => Math.abs(sample.pitch - pitch);
    const sample = samples.reduce((best, next) => (distance(next) < distance(best) ? next : best));
    const playbackRate = 2 ** ((pitch - sample.pitch) / 12);

    const source = new AudioBufferSourceNode(context, {
      buffer: this.buffer,
      playbackRate,
      loop: true,
      loopStart: sample.loopStart + this.delay,
      loopEnd: sample.loopEnd + this.delay,
    });
    const decay = new GainNode(context);
    if (sample.decay > 0) {
      const looping = start + (sample.loopStart - sample.start) / playbackRate;
      decay.gain.setTargetAtTime(0, looping, 1 / sample.decay);
    }
    const fade = new GainNode(context);
    source.connect(decay).connect(fade).connect(output);
    source.onended = () => fade.disconnect();
    source.start(start, sample.start + this.delay);

    /** @type {Voice} */
    const voice = {
      end: Infinity,
      cancel: () => fade.disconnect(),
      endBy(time) {
        if (time >= voice.end) return;
        voice.end = time;
        fade.gain.cancelScheduledValues(time).setValueAtTime(1, time);
        fade.gain.linearRampToValueAtTime(0, time + release);
        source.stop(time + release);
      },
    };
    voice.endBy(end);
    return voice;
  }
}
