"""Decide whose word to take for the bar lines: the user's, the file's or the notes'."""

from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from generator.errors import Unreadable
from generator.formats import limits
from generator.formats.midi import accents
from generator.formats.midi.beat import FILE_CLOCK, Clock, fits_file, free_clock, steady_offset
from generator.formats.midi.cues import STEPS, Cues
from generator.formats.midi.downbeat import Downbeats, metre_evidence
from generator.formats.midi.events import SLACK, Recording
from generator.formats.midi.layout import changes, lay_out, restore_short_bars
from generator.formats.midi.performance import Performance
from generator.formats.score import Barring, FileBar
from generator.music.bar import Floats
from generator.music.metre import COMMON_TIME, Metre
from generator.music.tune import DEFAULT_TEMPO

# The evidence, in log odds, that it takes to overrule a file whose grid the notes fit. It takes
# little if the metre is a placeholder, or the file's program is known to hide pick-ups.
_LITTLE_TRUST, _TRUST = 1.0, 5.0
# A second reading is named if it comes within this of the one taken.
_DOUBT = 1.5
_MUSIC21_RESOLUTION = 10080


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
    limits.check_bars(notes.starts[-1] / max(metre.length for metre in metres.values()))
    if barring.downbeat is not None and barring.downbeat > notes.starts[-1] + SLACK:
        raise Unreadable(f"--downbeat is after the last note, which is at {notes.starts[-1]:.2f}")
    stated = _stated_metre(recording.metres, notes)
    if barring.metre and barring.metre != stated:
        return _search(recording, notes, barring, None)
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
    return _search(recording, notes, barring, stated)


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


def _search(
    recording: Recording, notes: Performance, barring: Barring, stated: Metre | None
) -> BarLines:
    """Find the beat, then the metre, then the downbeat, as far as each is not known."""
    metre = barring.metre or stated
    tempo = recording.tempos[min(recording.tempos)] if recording.tempos else DEFAULT_TEMPO
    beat = 1.5 if metre and metre.lower >= 8 and metre.upper % 3 == 0 else 1
    free = free_clock(notes, tempo, beat)
    fits = not free and fits_file(notes)
    clock = free or FILE_CLOCK.later(steady_offset(notes))
    clock = clock.later(np.floor(clock(notes.starts[0]) + SLACK) - 1)
    cues = Cues(notes.on(clock))

    remarks = []
    if free:
        remarks.append(
            "The notes keep no time with the file's beat, so the beat was followed from them, at "
            f"about {tempo * clock.speed:.0f} quarter notes a minute. Check the rhythm."
        )
    if not metre:
        metre = _find_metre(recording, cues, fits, remarks)
    elif metre == COMMON_TIME and not barring.metre:
        metre = _check_common_time(cues, fits, remarks)
    if barring.downbeat is not None:
        line = float(clock(float(barring.downbeat)))
        lines, clock = [Fraction(0)], clock.later(round(line * 4) / 4 if free else line)
        return _from_lines(clock, notes, metre, lines, remarks, known=True)

    from_zero = fits and bool(notes.starts[0] < SLACK)
    downbeats = Downbeats(cues, metre, from_zero)
    evidence = downbeats.evidence()
    own = round(float(clock(0.0)) * STEPS) % len(evidence)
    trust = _trust(recording, notes) * fits * (np.arange(len(evidence)) == own)
    lines, opening = downbeats.follow(np.minimum(trust, _LITTLE_TRUST))
    place = int(lines[0] * STEPS) % len(evidence)
    # Whatever the accents say, a file that states its metre and pads its opening is right if its
    # beats have as many notes as the others. It may well be syncopated throughout.
    beats_fit = stated and not from_zero and downbeats.on_beats(own) >= downbeats.on_beats(place)
    one_bar = cues.last - cues.first < len(evidence)
    if fits and (own == (evidence + trust).argmax() or beats_fit or one_bar):
        remarks += [] if one_bar else _doubt(evidence + trust, own, cues, clock)
        return BarLines(FILE_CLOCK, lay_out({Fraction(0): metre}, [], notes.end), remarks)
    remarks.append(
        "The bar lines were found from the notes: the first full bar starts "
        f"{_in_file(place, len(evidence), cues, clock)} quarter notes into the file."
    )
    remarks += _doubt(downbeats.evidence(opening) + trust, place, cues, clock)
    return _from_lines(clock, notes, metre, lines, remarks, known=False)


def _trust(recording: Recording, notes: Performance) -> float:
    placeholder = recording.metres and not _stated_metre(recording.metres, notes)
    return _LITTLE_TRUST if placeholder or _is_unpadded(recording, notes) else _TRUST


def _find_metre(recording: Recording, cues: Cues, fits: bool, remarks: list[str]) -> Metre:
    evidence = metre_evidence(cues)
    if fits and not recording.metres:  # By MIDI's standard, that means 4/4.
        evidence[COMMON_TIME] += _DOUBT
    best, second, *_ = sorted(evidence, key=evidence.__getitem__, reverse=True)
    said = "only a placeholder for a metre" if recording.metres else "no metre"
    close = evidence[best] - evidence[second] < _DOUBT
    remarks.append(
        f"The file states {said}, and the notes suggest {best}"
        + (f", but {second} fits nearly as well: --metre {second} takes that." if close else ".")
    )
    return best


def _check_common_time(cues: Cues, fits: bool, remarks: list[str]) -> Metre:
    """It is what a sequencer states when nobody has chosen a metre."""
    evidence = metre_evidence(cues)
    evidence[COMMON_TIME] += _TRUST
    best = max(evidence, key=evidence.__getitem__)
    if best != COMMON_TIME:
        taken, other = (COMMON_TIME, best) if fits else (best, COMMON_TIME)
        remarks.append(
            f"The file states 4/4, but its notes suggest {best}. It was read in {taken}; "
            f"--metre {other} takes the other."
        )
    return COMMON_TIME if fits else best


def _doubt(evidence: Floats, taken: int, cues: Cues, clock: Clock) -> list[str]:
    rival = int(np.where(np.arange(len(evidence)) == taken, -np.inf, evidence).argmax())
    if evidence[rival] < evidence[taken] - _DOUBT:
        return []
    time = _in_file(rival, len(evidence), cues, clock)
    return [f"The bar lines are in doubt: --downbeat {time} also fits the notes."]


def _in_file(place: int, bar_steps: int, cues: Cues, clock: Clock) -> str:
    """The file's time for the first bar line at this place, from the first note on."""
    step = cues.first + (place - cues.first) % bar_steps
    return f"{max(0, round(float(clock.inverse(step / STEPS)), 2)):g}"


def _from_lines(
    clock: Clock,
    notes: Performance,
    metre: Metre,
    lines: list[Fraction],
    remarks: list[str],
    *,
    known: bool,
) -> BarLines:
    """Whole bars from before the first note, with one cut short ahead of each later line."""
    timed = notes.on(clock)
    earlier = int(np.ceil((lines[0] - timed.starts[0] - SLACK) / metre.length))
    start = lines[0] - max(earlier, 0) * metre.length
    lines = [line - start for line in lines]
    bars = lay_out({Fraction(0): metre}, [Fraction(0), *lines], timed.end - start)
    return BarLines(clock.later(float(start)), bars, remarks, lines[0] if known else None, True)
