/** A backing track's drums, as filtered noise, and a metronome's click. Neither has to be loaded. */

/** @import { Voice } from "#audio/sampler.js" */

const SECONDS = 0.25;
// By General MIDI's numbers: the filter, its frequency, the level, and how fast that falls.
const KICK = { pitches: [35, 36], type: "lowpass", frequency: 110, gain: 6, fall: 0.04 };
const METAL = {
  pitches: [42, 44, 46, 49, 51, 52, 53, 54, 55, 57, 59, 69, 70],
  type: "highpass",
  frequency: 7000,
  gain: 0.2,
  fall: 0.02,
};
const SKIN = { type: "bandpass", frequency: 1200, gain: 0.9, fall: 0.03 };
/** @type {AudioBuffer | undefined} */
let noise;

/**
 * Schedule a stroke.
 * @param {AudioNode} output
 * @param {number} pitch
 * @param {number} start
 * @returns {Voice}
 */
export function play(output, pitch, start) {
  const { context } = output;
  const kind = [KICK, METAL].find(({ pitches }) => pitches.includes(pitch)) ?? SKIN;
  if (!noise) {
    noise = new AudioBuffer({ length: 44100 * SECONDS, sampleRate: 44100 });
    noise.copyToChannel(
      new Float32Array(noise.length).map(() => 2 * Math.random() - 1),
      0,
    );
  }
  const source = new AudioBufferSourceNode(context, { buffer: noise });
  const filter = new BiquadFilterNode(context, {
    type: /** @type {BiquadFilterType} */ (kind.type),
    frequency: kind.frequency,
  });
  const fade = new GainNode(context, { gain: kind.gain });
  fade.gain.setTargetAtTime(0, start, kind.fall);
  source.connect(filter).connect(fade).connect(output);
  source.onended = () => fade.disconnect();
  source.start(start);
  return { end: start + SECONDS, cancel: () => fade.disconnect(), endBy() {} };
}

/** @type {typeof play} */
export function click(output, pitch, start) {
  const tone = new OscillatorNode(output.context, { frequency: 440 * 2 ** ((pitch - 69) / 12) });
  const fade = new GainNode(output.context, { gain: 0.35 });
  fade.gain.setTargetAtTime(0, start, 0.012);
  tone.connect(fade).connect(output);
  tone.onended = () => fade.disconnect();
  tone.start(start);
  tone.stop(start + SECONDS);
  return { end: start + SECONDS, cancel: () => fade.disconnect(), endBy() {} };
}
