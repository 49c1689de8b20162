"""Bars as a standard MIDI file."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import symusic

from generator.music.bar import BEATS, TICK_BEATS, Bar, Note
from generator.output.files import write_durably, writing_to

_PULSES_PER_BEAT = 480
_PULSES_PER_BAR = BEATS * _PULSES_PER_BEAT
_TICK_PULSES = [int(beat * _PULSES_PER_BEAT) for beat in TICK_BEATS]
_VELOCITY = 90
_ALL_NOTES_OFF = 123


def midi_bytes(bars: Sequence[Iterable[Note]], tempo: float, program: int = 0) -> bytes:
    """Consecutive 4/4 bars, with every note on its exact tick."""
    track = symusic.Track(program=program)
    notes = track.notes
    for index, bar in enumerate(bars):
        for start, end, pitch in bar:
            begins, ends = _TICK_PULSES[start], _TICK_PULSES[end]
            at = index * _PULSES_PER_BAR + begins
            notes.append(symusic.core.NoteTick(at, ends - begins, pitch, _VELOCITY))
    # An event on the last bar line keeps a closing rest, so that the file loops in time.
    track.controls.append(symusic.ControlChange(len(bars) * _PULSES_PER_BAR, _ALL_NOTES_OFF, 0))
    score = symusic.Score(_PULSES_PER_BEAT)
    score.tempos.append(symusic.Tempo(0, mspq=round(60e6 / tempo)))
    score.time_signatures.append(symusic.TimeSignature(0, BEATS, 4))
    score.tracks.append(track)
    return score.dumps_midi()


def save_midi(bars: Bar | Iterable[Bar], path: str | Path, *, tempo: float = 120) -> None:
    """Write one bar, or several in a row, as a MIDI file.

    >>> save_midi(Bar.from_notes([(0, 24, 60)]), "middle-c.mid")  # doctest: +SKIP
    """
    notes = [bar.notes for bar in ([bars] if isinstance(bars, Bar) else bars)]
    with writing_to(Path(path)):
        write_durably(Path(path), midi_bytes(notes, tempo))
