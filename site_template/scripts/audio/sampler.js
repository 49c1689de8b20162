/* exported Sampler */

/** One instrument: a recording of a note every few semitones, played at any pitch and length. */
class Sampler {
  static async decode(sound) {
    const bytes = Uint8Array.from(atob(sound.mp3), (letter) => letter.charCodeAt(0));
    // An offline context needs no gesture, so the sound is ready before the first one.
    const buffer = await new OfflineAudioContext(1, 1, 44100).decodeAudioData(bytes.buffer);
    return new Sampler(sound, buffer);
  }

  constructor(sound, buffer) {
    this.sound = sound;
    this.buffer = buffer;
    // Each MP3 decoder adds its own delay. The click that opens the recording measures it.
    const opening = buffer
      .getChannelData(0)
      .subarray(0, buffer.sampleRate / 4)
      .map(Math.abs);
    const peak = opening.reduce((best, level, index) => (level > opening[best] ? index : best), 0);
    this.delay = peak / buffer.sampleRate - sound.click;
  }

  /** Schedule a note. The result can end it sooner, or cancel it before it starts. */
  play(output, pitch, start, end) {
    const { context } = output;
    const { samples, release } = this.sound;
    const distance = (sample) => Math.abs(sample.pitch - pitch);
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
