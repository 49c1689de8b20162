/* global Bars */
/* exported midiFile */

/** Consecutive bars as the bytes of a one-track standard MIDI file. */
function midiFile(bars, tempo, program) {
  const PULSES = 480; // Per beat: a multiple of 12, so that sixteenths and triplets are exact.
  const VELOCITY = 90;
  const ascii = (text) => [...text].map((letter) => letter.charCodeAt(0));
  const bigEndian = (value, length) =>
    Array.from({ length }, (_, index) => (value >> (8 * (length - 1 - index))) & 0xff);
  const chunk = (name, bytes) => [...ascii(name), ...bigEndian(bytes.length, 4), ...bytes];

  function variableLength(value) {
    const bytes = [value & 0x7f];
    for (let rest = value >> 7; rest; rest >>= 7) bytes.unshift(0x80 | (rest & 0x7f));
    return bytes;
  }

  const track = [];
  let now = 0;
  function add(beat, ...message) {
    const pulse = Math.round(beat * PULSES);
    track.push(...variableLength(pulse - now), ...message);
    now = pulse;
  }

  const microseconds = Math.min(Math.round(60e6 / tempo), 0xffffff);
  add(0, 0xff, 0x51, 3, ...bigEndian(microseconds, 3)); // Tempo
  add(0, 0xff, 0x58, 4, 4, 2, 24, 8); // 4/4
  add(0, 0xc0, program);
  bars.forEach((bar, index) => {
    for (const { start, end, pitch } of Bars.notes(bar)) {
      add(index * Bars.BEATS + start, 0x90, pitch, VELOCITY);
      add(index * Bars.BEATS + end, 0x80, pitch, 0);
    }
  });
  add(bars.length * Bars.BEATS, 0xff, 0x2f, 0); // End of track

  const header = [0, 1, PULSES].flatMap((value) => bigEndian(value, 2)); // Format 0, one track
  return new Uint8Array([...chunk("MThd", header), ...chunk("MTrk", track)]);
}
