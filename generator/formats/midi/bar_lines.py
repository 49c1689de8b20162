"""Decide whose word to take for the bar lines: the user's, the file's or the notes'."""

from collections import Counter
from fractions import Fraction
from math import ceil
from typing import NamedTuple

import numpy as np

from generator.errors import Unreadable
from generator.formats.midi import accents
from generator.formats.midi.beat import FILE_CLOCK, Clock, fits_file
from generator.formats.midi.events import SLACK, Recording
from generator.formats.midi.laying_out import changes, lay_out, restore_short_bars
from generator.formats.midi.performance import Performance
from generator.formats.midi.search import LITTLE_TRUST, SOME_TRUST, TRUST, Search
from generator.formats.score import Barring, FileBar
from generator.music.metre import COMMON_TIME, Metre
from generator.music.tune import DEFAULT_TEMPO

_MUSIC21_RESOLUTION = 10080
# In quarter notes. A longer bar is a way of having no bar lines.
_LONGEST_BAR = 16


class BarLines(NamedTuple):
    clock: Clock
    bars: list[FileBar]
    """On the clock's side of the music."""
    remarks: list[str]
    downbeat: Fraction | None = None
    """Where the first full bar is known to start."""
    moved: bool = False
    """The bars are not those that a sequencer would show for the file."""


def find_bar_lines(recording: Recording, barring: Barring) -> BarLines:
    notes = Performance.of(recording.voices)
    metres = {Fraction(0): COMMON_TIME} | recording.metres
    if barring.downbeat is not None and barring.downbeat > notes.starts[-1] + SLACK:
        raise Unreadable(f"--downbeat is after the last note, which is at {notes.starts[-1]:.2f}")
    stated = _stated_metre(recording.metres, notes)
    if barring.metre and barring.metre != stated:
        return _searched(recording, notes, barring, stated)
    if barring.downbeat is None and recording.labels:
        return _labelled(recording, metres, notes)
    if barring.downbeat is None and (downbeats := accents.downbeats(recording)):
        bars = lay_out(metres, downbeats, notes.end)
        for bar in bars:
            bar.opens_section = bar.length < bar.metre.length / 2
        return BarLines(FILE_CLOCK, bars, [])
    if stated and len(in_order := changes(metres)) > 1 and fits_file(notes):
        # Where nothing pads a pick-up, the first change of metre gives its length away.
        known = [in_order[1][0]] * _is_unpadded(recording, notes)
        bars = lay_out(metres, known if barring.downbeat is None else [barring.downbeat], notes.end)
        restore_short_bars(bars)
        return BarLines(FILE_CLOCK, bars, [], barring.downbeat)
    return _searched(recording, notes, barring, stated)


def _stated_metre(metres: dict[Fraction, Metre], notes: Performance) -> Metre | None:
    """The metre that most notes are in, unless it is a placeholder with one beat to the bar."""
    if not metres:
        return None
    times, in_order = zip(*sorted(({Fraction(0): COMMON_TIME} | metres).items()), strict=True)
    places = np.searchsorted(np.array(times, dtype=float), notes.starts + SLACK) - 1
    metre = Counter(in_order[place] for place in places).most_common(1)[0][0]
    return metre if metre.upper > 1 or metre.lower <= 2 else None


def _is_unpadded(recording: Recording, notes: Performance) -> bool:
    """Whether the file's program starts a pick-up at time zero, with no sign of it."""
    lilypond = any("LilyPond" in text for _, text, _ in recording.texts)
    program = lilypond or recording.resolution == _MUSIC21_RESOLUTION
    return program and bool(notes.starts[0] < SLACK)


def _labelled(recording: Recording, metres: dict[Fraction, Metre], notes: Performance) -> BarLines:
    labels = recording.labels
    bars = lay_out(metres, sorted({Fraction(0), *labels}), notes.end)
    for bar in bars:
        if label := labels.get(bar.start):
            bar.metre, bar.opens_section = label.metre, label.pick_up
    first = min((time for time, label in labels.items() if not label.pick_up), default=None)
    return BarLines(FILE_CLOCK, bars, [], first, moved=True)


def _searched(
    recording: Recording, notes: Performance, barring: Barring, stated: Metre | None
) -> BarLines:
    """Find the beat, then the metre, then the downbeat, as far as each is not known."""
    tempo = recording.tempos[min(recording.tempos)] if recording.tempos else DEFAULT_TEMPO
    search = Search(notes, tempo, barring.metre or stated)
    placeholder = bool(recording.metres) and not stated
    if not barring.metre and stated == COMMON_TIME:
        metre = search.common_time_or_better()
    else:
        metre = barring.metre or stated or search.metre(placeholder)

    if barring.downbeat is not None:
        line = search.clock.at(barring.downbeat)
        # A time read off a sequencer's screen is only near the notes.
        clock = search.clock.later(line if search.fits else round(line * 4) / 4)
        bars, start = _around([Fraction(0)], metre, notes.on(clock))
        return BarLines(clock.later(float(start)), bars, search.remarks, -start, moved=True)
    if placeholder or metre != (stated or COMMON_TIME) or _is_unpadded(recording, notes):
        trust = LITTLE_TRUST
    else:
        trust = TRUST if stated else SOME_TRUST
    if metre.length <= _LONGEST_BAR and (lines := search.bar_lines(metre, trust, placeholder)):
        bars, start = _around(lines, metre, notes.on(search.clock))
        return BarLines(search.clock.later(float(start)), bars, search.remarks, moved=True)
    return BarLines(FILE_CLOCK, lay_out({Fraction(0): metre}, [], notes.end), search.remarks)


def _around(
    lines: list[Fraction], metre: Metre, notes: Performance
) -> tuple[list[FileBar], Fraction]:
    """Whole bars from before the first note, but for one cut short ahead of each later line.

    They are timed from the first, whose time among the notes is also given.
    """
    earlier = ceil((lines[0] - notes.starts[0] - SLACK) / metre.length)
    start = lines[0] - max(earlier, 0) * metre.length
    known = [Fraction(0), *(line - start for line in lines)]
    return lay_out({Fraction(0): metre}, known, notes.end - start), start
