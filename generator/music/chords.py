"""Chords: reading their symbols, voicing them, and finding the chord at any moment of a tune.

music21's parser refuses `Cmaj9` and `C9sus4`, and finds no third in `C69`, so it is not used.
For a model, a chord is a bit mask, with bit k set for pitch class k. 0 is no chord.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from generator.music.bar import TICKS_PER_PULSE, Flags, Floats, Ticks
from generator.music.key import MAJOR_SCALE, Key, fifths_of
from generator.music.similarity import SCALES
from generator.music.tune import Backing, ChordSymbol, Tune, WrittenNote
from generator.words import printable

NO_CHORD = "N.C."

# A voicing has its bass in the octave above the first pitch, and the rest above the second.
_LOWEST_BASS, _LOWEST_ABOVE = 36, 48

_SIGNS = str.maketrans(
    {"♯": "#", "♭": "b", "−": "-", "–": "-", "°": "o", "º": "o", "△": "Δ", "∆": "Δ"}
)
_NO_CHORD = re.compile(r"\(?(n\.? ?c\.?|no chord|tacet)\)?", re.I)
# Patterns for other ways of writing a chord, each with its standard replacement.
_DIALECTS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?<=/[a-g])\+", "#"),  # Old tunebooks: `D/f+`, `Gd` and `Ga7`.
    (r"^([A-G][#b]?)d(?=7?(/|$))", r"\1dim"),
    (r"^([A-G][#b]?)a(?=7?(/|$))", r"\1aug"),
    (r"(^|(?<=/))[Hh]", "B"),  # German: `H7`, `Fis`, `Es` and `am`.
    (r"(^|(?<=/))([A-Ga-g])is", r"\2#"),
    (r"(^|(?<=/))(?:([CDGcdg])e|([AEae]))s(?!us)", r"\2\3b"),
    (r"^[a-g](?=[#b]?m)", lambda match: match[0].upper()),
    (r"(7|9)M(?![a-z])", r"maj\1"),  # Brazilian and French: `F7M`.
    (r"(?<=m)/(?=[Mm]aj|M)", ""),
    (r"sus(7|9)$", r"\1sus4"),
    (r"7/?4$", "7sus4"),
    (r"(?<=[79/(])(5|9|11|13)([+-])(?!\d)", r"\2\1"),
]
_SYMBOL = re.compile(
    r"""(?P<root>[A-G](?:\#\#?|bb(?![59])|b)?)
    (?P<suffix>
        (?P<quality>[Mm]in|MIN?|mi|m(?!a(?!dd))|-|dim|o(?!m)|ø|Ø|aug|\+|dom)?
        \(?(?P<major>[Mm]aj|MAJ|ma(?!dd)|MA|M|Δ|\^|j)?
        (?P<top>6/?9|2|4|5|6|7|9|11|13)?
        (?P<extras>([(),\ ]|sus[24]?|alt|aug|dim|/?(add|omit|no)?[#b+-]?([2-79]|1[13])|\+){0,12})
    )
    (/(?P<bass>[A-Ga-g](?:\#\#?|bb?)?))?""",
    re.VERBOSE,
)
# Where another chord, or a remark in brackets, begins.
_END_OF_FIRST_CHORD = re.compile(
    r";|\s+(?=[A-H])|\(\s*(?=[A-H]|(?!add|omit|sus|alt|aug|dim|maj)[a-z]{3})"
)
_EXTRA = re.compile(r"sus[24]?|alt|aug|dim|(add|omit|no)?([#b+-]?)(1[13]|\d)|\+")
_QUALITIES = {
    **dict.fromkeys(["min", "Min", "MIN", "MI", "mi", "m", "-"], {3: -1}),  # noqa: RUF024
    **dict.fromkeys(["dim", "o"], {3: -1, 5: -1}),  # noqa: RUF024
    **dict.fromkeys(["ø", "Ø"], {3: -1, 5: -1, 7: -1}),  # noqa: RUF024
    **dict.fromkeys(["aug", "+"], {5: 1}),  # noqa: RUF024
}
_ALTERATIONS = {"": 0, "#": 1, "+": 1, "b": -1, "-": -1}

MAJOR, MINOR, DIMINISHED = (0, 4, 7), (0, 3, 7), (0, 3, 6)
SEVENTH, MINOR_SEVENTH, MAJOR_SEVENTH = (*MAJOR, 10), (*MINOR, 10), (*MAJOR, 11)

# For estimating chords. Broken chords sound one note at a time, so nearby pulses count too.
_NEARBY_WEIGHT, _MELODY_WEIGHT = 0.4, 0.3
_LEAST_BACKING = 0.1  # A pulse with less sound than this, in quarter notes, has no chord.


class Chord(NamedTuple):
    """What a chord symbol means."""

    root: str
    suffix: str
    """The `m7` of `Am7/G`."""
    bass: str
    degrees: frozenset[tuple[int, int]]
    """Each degree of the root's major scale, and the semitones by which it is altered."""


@lru_cache(maxsize=1024)
def parse_chord(text: str) -> Chord | None:
    """The chord that `text` names, or None. Of a choice such as `G(Em)` or `G;Em`, the first."""
    plain = text.translate(_SIGNS).strip()
    if plain[:1] + plain[-1:] in ("()", "[]"):
        plain = plain[1:-1]
    plain = plain.removeprefix("(").strip()
    for pattern, standard in _DIALECTS:
        plain = re.sub(pattern, standard, plain)
    match = _SYMBOL.fullmatch(_END_OF_FIRST_CHORD.split(plain)[0].strip())
    if not match:
        return None
    bass = (match["bass"] or match["root"]).capitalize()
    return Chord(match["root"], match["suffix"], bass, frozenset(_degrees(match)))


def _degrees(match: re.Match[str]) -> set[tuple[int, int]]:
    """The (degree, alteration) pairs of the chord in a match of `_SYMBOL`."""
    quality, top = match["quality"], match["top"] or ("7" if match["major"] in ("Δ", "^") else "")
    degrees = {1: 0, 3: 0, 5: 0} | _QUALITIES.get(quality, {})
    if top in ("7", "9", "11", "13"):
        degrees[7] = 0 if match["major"] else -2 if quality in ("dim", "o") else -1
        degrees |= dict.fromkeys(range(9, int(top) + 1, 2), 0)
    elif top:
        degrees |= {"2": {2: 0}, "4": {4: 0}, "5": {}, "6": {6: 0}}.get(top, {6: 0, 9: 0})
        if top in ("4", "5") and not quality:
            del degrees[3]
    added = set()
    for extra in _EXTRA.finditer(match["extras"]):
        if extra[0].startswith("sus"):
            degrees.pop(3, None)
            added.add((int(extra[0][3:] or 4), 0))
        elif extra[0] == "alt":
            degrees |= {5: 1, 7: -1, 9: 1}
        elif not extra[3]:
            degrees[5] = -1 if extra[0] == "dim" else 1
        else:
            degrees.pop(int(extra[3]), None)
            if extra[1] not in ("omit", "no"):
                degree, alteration = int(extra[3]), _ALTERATIONS[extra[2]]
                if degree == 7:  # An added seventh is minor unless it is raised.
                    alteration = 0 if alteration > 0 else -1
                added.add((degree, alteration))
    return set(degrees.items()) | added


def semitones(degrees: Iterable[tuple[int, int]]) -> set[int]:
    """The semitones from a chord's root to each of its degrees, within the octave."""
    return {(MAJOR_SCALE[(degree - 1) % 7] + alteration) % 12 for degree, alteration in degrees}


def is_unknown(chord: ChordSymbol) -> bool:
    """Whether the symbol has text that names neither a known chord nor "no chord"."""
    return bool(chord.text) and not (chord.pitches or _NO_CHORD.fullmatch(chord.text))


def chord_symbol(start: Fraction, text: str) -> ChordSymbol:
    """The symbol with a close voicing, bass first. Text that names no chord gets no pitches.

    >>> chord_symbol(Fraction(0), "Am7/G").pitches
    (43, 48, 52, 55, 57)
    """
    if not (found := parse_chord(printable(text))):
        return ChordSymbol(start, printable(text), ())
    root = _pitch_class(found.root)
    voicing = sorted(_LOWEST_ABOVE + (root + step) % 12 for step in semitones(found.degrees))
    return ChordSymbol(start, printable(text), (_LOWEST_BASS + _pitch_class(found.bass), *voicing))


def without_comment(chord: ChordSymbol) -> ChordSymbol:
    """The symbol without any text that is not a chord's name. An unknown chord becomes `?`."""
    if not (found := parse_chord(chord.text)):
        return chord._replace(text="?") if is_unknown(chord) else chord
    choices = (each.strip("[ ") for each in _END_OF_FIRST_CHORD.split(chord.text))
    if all(parse_chord(each) or parse_chord(each.rstrip(")]")) for each in choices if each):
        return chord
    over = "" if found.bass == found.root else f"/{found.bass}"
    return chord._replace(text=found.root + found.suffix + over)


def accompaniment(tune: Tune) -> tuple[Backing, ...]:
    """All that sounds under the melody: its other tracks, and its chord symbols on a piano.

    A chord is struck where it is written, and again in each bar for which it lasts.
    """
    starts = [chord.start for chord in tune.chords]
    strokes = sorted({*starts, *(bar.start for bar in tune.bars), tune.bars[-1].end})
    notes = tuple(
        WrittenNote(start, end - start, pitch)
        for start, end in pairwise(strokes)
        if (index := bisect_right(starts, start))
        for pitch in tune.chords[index - 1].pitches
    )
    tracks = tuple(track._replace(name=backing_name(track)) for track in tune.backing)
    return (*tracks, Backing("Chords", 0, False, notes)) if notes else tracks


def backing_name(track: Backing) -> str:
    """The track's name in a file that we write: never one that would be read as the melody's."""
    if track.name.startswith(("Backing", "Chords")):
        return track.name
    return f"Backing: {track.name}" if track.name else "Backing"


def _pitch_class(name: str) -> int:
    return 7 * fifths_of(name) % 12


def chord_mask(pitches: Iterable[int]) -> int:
    return sum({1 << pitch % 12 for pitch in pitches})


def pitch_classes_of(chords: Ticks) -> Flags:
    """(..., 12): whether each chord mask holds each pitch class."""
    return (chords[..., None] >> np.arange(12)) % 2 > 0


_KINDS = (MAJOR, MINOR, DIMINISHED, SEVENTH, MINOR_SEVENTH, MAJOR_SEVENTH)
_CHORDS = np.array([chord_mask(root + k for k in kind) for kind in _KINDS for root in range(12)])
_TONES, _ROOTS = pitch_classes_of(_CHORDS), np.tile(np.arange(12), len(_KINDS))


class Harmony:
    """A tune's chords at any time: its symbols, or with none an estimate from its backing."""

    def __init__(self, tune: Tune) -> None:
        self._starts = [symbol.start for symbol in tune.chords]
        self._chords = [0, *(chord_mask(symbol.pitches) for symbol in tune.chords)]
        played = [note for part in tune.backing if not part.drums for note in part.notes]
        self._backing = _Chroma(played) if played and not any(self._chords) else None
        self._melody = _Chroma(tune.notes) if self._backing else None

    def at(self, times: Sequence[Fraction], key: Key) -> tuple[int, ...]:
        """The chord mask at each tick of a bar. `times` holds each tick's time, then the end."""
        if not (self._backing and self._melody):
            if not self._starts:
                return (0,) * (len(times) - 1)
            return tuple(self._chords[bisect_right(self._starts, time)] for time in times[:-1])
        edges = np.array(times[::TICKS_PER_PULSE], dtype=float)
        backing = _blend_nearby_pulses(self._backing.between(edges))
        chords = _best_chords(backing + _MELODY_WEIGHT * self._melody.between(edges), key)
        chords[backing.sum(1) < _LEAST_BACKING] = 0
        return tuple(chords.repeat(TICKS_PER_PULSE).tolist())


class _Chroma:
    """How long each pitch class of some notes sounds, in any span. Low notes count for more."""

    def __init__(self, notes: Sequence[WrittenNote]) -> None:
        start, length, pitch = np.array([note[:3] for note in notes], dtype=float).T
        weights = np.eye(12)[pitch.astype(int) % 12] * np.where(pitch < 52, 1.5, 1)[:, None]
        self._times, index = np.unique([*start, *(start + length)], return_inverse=True)
        changes = np.zeros((len(self._times), 12))
        np.add.at(changes, index, np.concatenate([weights, -weights]))
        sounded = changes.cumsum(0)[:-1] * np.diff(self._times)[:, None]
        self._totals = np.ascontiguousarray(np.pad(sounded.cumsum(0), ((1, 0), (0, 0))).T)

    def between(self, edges: Floats) -> Floats:
        """(len(edges) - 1, 12): each pitch class's sounding time between consecutive edges."""
        return np.diff([np.interp(edges, self._times, totals) for totals in self._totals]).T


def _blend_nearby_pulses(weights: Floats) -> Floats:
    """Each pulse's weights (pulses, 12), plus a share of the others in its pair or three."""
    group = np.arange(len(weights)) // (3 if len(weights) % 2 else 2)
    return weights + _NEARBY_WEIGHT * ((group[:, None] == group) - np.eye(len(weights))) @ weights


def _best_chords(weights: Floats, key: Key) -> Ticks:
    """For each row of pitch-class weights, the mask of the chord that holds most of them. A chord
    tone that is not played counts against the chord, and more so outside the key."""
    shares = weights / weights.sum(1, keepdims=True).clip(1e-9)
    unplayed = (1 - shares / 0.08).clip(0) * np.where(SCALES[key.scale], 0.03, 0.1)
    fit = (shares - unplayed) @ _TONES.T + 0.1 * shares[:, _ROOTS] - 0.1 * _TONES.sum(1)
    return _CHORDS[fit.argmax(1)]
