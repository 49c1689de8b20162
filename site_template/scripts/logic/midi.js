/* global Bars, Metres */
/* exported Midi */

/** A piece as a standard MIDI file: the melody first, with its metres and keys, then the rest. */
const Midi = (() => {
  const [TEXT, NAME, END, TEMPO, METRE, KEY] = [0x01, 0x03, 0x2f, 0x51, 0x58, 0x59];
  const [NOTE_OFF, NOTE_ON, PROGRAM] = [0x80, 0x90, 0xc0];
  const [MELODY_VELOCITY, BACKING_VELOCITY] = [90, 60];
  const DRUM_CHANNEL = 9;
  const BACKING_CHANNELS = [1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 12, 13, 14, 15];
  const MINOR_MODES = ["dorian", "minor", "phrygian", "locrian"];
  const { QUARTER } = Metres;

  const utf8 = (text) => [...new TextEncoder().encode(text)];
  const bigEndian = (value, length) =>
    Array.from({ length }, (_, index) => (value >> (8 * (length - 1 - index))) & 0xff);
  const chunk = (name, bytes) => utf8(name).concat(bigEndian(bytes.length, 4), bytes);
  const meta = (time, kind, bytes) => ({
    time,
    bytes: [0xff, kind, ...variableLength(bytes.length), ...bytes],
  });

  function variableLength(value) {
    const bytes = [value & 0x7f];
    for (let rest = value >> 7; rest; rest >>= 7) bytes.unshift(0x80 | (rest & 0x7f));
    return bytes;
  }

  /** The metre itself, or for a short or long bar, one that has its length. */
  function timeSignature(metre, length) {
    let [upper, lower] = Metres.numbers(metre);
    if (length !== Metres.length(metre)) {
      while (lower < 64 && (length * lower) % (4 * QUARTER)) lower *= 2;
      upper = Math.min(Math.max(Math.round((length * lower) / (4 * QUARTER)), 1), 255);
    }
    const click = (24 * Metres.beats(`${upper}/${lower}`)[0]) / QUARTER;
    return [upper, Math.log2(lower), Math.min(Math.ceil(click), 255), 8];
  }

  /** The written bars of a piece, with each pair parted. An opening pick-up fills out a bar. */
  function writtenBars({ parts }, padding) {
    return parts.flatMap(({ bar, written, start }) => {
      const whole = Metres.length(bar.metre);
      const count = written?.numbers.length ?? (bar.length === 2 * whole ? 2 : 1);
      const length = bar.length / count + (start ? 0 : padding);
      return Array.from({ length: count }, (_, at) => ({
        ...bar,
        length,
        start: start + at * length - (start ? 0 : padding),
      }));
    });
  }

  /** Text says what signatures cannot, a mode or a pick-up, so that the file reads back as it is. */
  function signatures(bars) {
    const last = {};
    const ifNew = (time, kind, bytes) => {
      if (String(bytes) === last[kind]) return [];
      last[kind] = String(bytes);
      return [meta(time, kind, bytes)];
    };
    return bars.flatMap((bar, index) => {
      const { start, metre, key, pickup } = bar;
      // A short last bar keeps its metre: the end of the track cuts it.
      const least = index === bars.length - 1 ? Metres.length(metre) : 0;
      const events = ifNew(start, METRE, timeSignature(metre, Math.max(bar.length, least)));
      if (!key) return events;
      const keyName = Bars.keyName(key).replace("♯", "#").replace("♭", "b");
      const label = utf8(`${pickup ? "Pick-up" : "Bar"} in ${metre}, ${keyName}`);
      if (events.length) delete last[TEXT];
      events.push(
        ...ifNew(start, KEY, [key.fifths & 0xff, Number(MINOR_MODES.includes(key.mode))]),
      );
      return [...events, ...ifNew(start, TEXT, label)];
    });
  }

  function noteEvents({ name, program, notes }, channel, velocity, opening) {
    return [
      meta(opening, NAME, utf8(name)),
      { time: opening, bytes: [PROGRAM | channel, program] },
      // The sort is stable, so a note ends before the next of its pitch begins.
      ...notes.map(({ end, pitch }) => ({ time: end, bytes: [NOTE_OFF | channel, pitch, 0] })),
      ...notes.map(({ start, pitch }) => ({
        time: start,
        bytes: [NOTE_ON | channel, pitch, velocity],
      })),
    ];
  }

  function write(piece, { title, tempo, program }) {
    const { pickup, metre, length } = piece.parts[0].bar;
    const padding = pickup ? Math.max(0, Metres.length(metre) - length) : 0;
    const microseconds = Math.min(Math.round((60e6 * QUARTER) / piece.pulse / tempo), 0xffffff);
    const channelOf = ({ drums }, index) =>
      drums ? DRUM_CHANNEL : BACKING_CHANNELS[index % BACKING_CHANNELS.length];
    const tracks = [
      [
        meta(-padding, NAME, utf8(title)),
        meta(-padding, TEMPO, bigEndian(microseconds, 3)),
        ...signatures(writtenBars(piece, padding)),
      ],
      noteEvents({ name: "Melody", program, notes: piece.melody }, 0, MELODY_VELOCITY, -padding),
      ...piece.tracks.map((track, index) =>
        noteEvents(track, channelOf(track, index), BACKING_VELOCITY, -padding),
      ),
    ].map((events) => [...events, meta(piece.length, END, [])].sort((a, b) => a.time - b.time));

    // The usual resolution, unless some time needs a finer one.
    const fits = (parts) =>
      tracks.every((events) => events.every(({ time }) => time % parts === 0));
    const parts = [QUARTER / 480, QUARTER / 960].find(fits) ?? 1;
    const encoded = (events) =>
      events.flatMap(({ time, bytes }, index) => [
        ...variableLength((time - (events[index - 1]?.time ?? -padding)) / parts),
        ...bytes,
      ]);
    const header = [1, tracks.length, QUARTER / parts].flatMap((value) => bigEndian(value, 2));
    return new Uint8Array(
      [chunk("MThd", header), ...tracks.map((events) => chunk("MTrk", encoded(events)))].flat(),
    );
  }

  return { write };
})();
