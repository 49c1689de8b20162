"""Find the melody: the part that carries it, one line of notes in that part, and its bars."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from math import log2
from statistics import fmean

from generator.errors import Unreadable
from generator.formats.score import Barring, FileBar, Part, Score, count_bars, rebarred
from generator.music.key import Key
from generator.music.key_finding import estimate_keys, major_or_minor
from generator.music.metre import COMMON_TIME, Metre
from generator.music.slots import sounding
from generator.music.tune import WrittenBar, WrittenNote
from generator.remarks import Kind, Remark

_MELODY_NAME = re.compile(r"melod|\b(lead|tune|theme|solo|vocals?|vox|soprano)\b", re.I)
_BACKING_NAME = re.compile(
    r"accomp|\b(chords?|pads?|bass|backing|harmony|arp|drums?|perc(ussion)?|left|lh)\b", re.I
)

# In quarter notes. Played notes that start within this of each other, and sound together for
# longer, are a chord.
_TOGETHER = 0.1
# An overlap this long is no longer legato: the higher note is being held over an accompaniment.
_HELD = 0.5
# In semitones. A note in the melody's rhythm may be the right hand's unless it is this far down.
_OTHER_HAND = 10
# How many notes on either side show the range of a hand.
_NEIGHBOURS = 12
# The semitones that a melody may dip, below its usual notes or below the note beside it.
_SLACK = 4
# A sequencer has no short bars, so there a pick-up is a bar that opens with this much rest.
_MOSTLY_REST = 0.55
_METRE_BY_LENGTH = {2: Metre(2, 4), 3: Metre(3, 4), 1.5: Metre(3, 8), 4.5: Metre(9, 8)}


def choose_part(score: Score, track: int | None) -> tuple[Part, list[Remark]]:
    """The part that `--track` names, or else the most melodic, and a remark on the choice."""
    parts = [part for part in score.parts if part.notes]
    if not parts:
        raise Unreadable("there are no notes")
    labels = track_labels(score)
    listing = f"The tracks with notes are {', '.join(labels[:32])}."
    if track is None:
        pitched = [index for index, part in enumerate(parts) if not part.drums]
        if not pitched:
            raise Unreadable("there are only drums, and no melody")
        most = max(len({note.start for note in parts[index].notes}) for index in pitched)
        # Scores put the melody first, so the first part wins when it is close.
        scores = {index: _tunefulness(parts[index], most) for index in pitched}
        scores[pitched[0]] += 4
        best = max(pitched, key=scores.__getitem__)
        remark = Kind.TRACK_CHOSEN.remark(chosen=labels[best], tracks=tuple(labels[:32]))
        return parts[best], [remark] if len(parts) > 1 else []
    if not 1 <= track <= len(parts):
        raise Unreadable(f"there is no track {track}", listing)
    if parts[track - 1].drums:
        raise Unreadable(f"track {track} is drums, which have no pitch", listing)
    return parts[track - 1], []


def track_labels(score: Score) -> list[str]:
    """A label such as `2 (Bass)` for each part that has notes."""
    names = ["drums" if part.drums else part.name[:40] for part in score.parts if part.notes]
    return [f"{number} ({name})" if name else str(number) for number, name in enumerate(names, 1)]


def _tunefulness(part: Part, most_onsets: int) -> float:
    """How much a part looks like the melody: its mean pitch, plus or minus other signs of one."""
    chords = Counter(round(note.start / _TOGETHER / 1.25) for note in part.notes)
    thickness = fmean(min(size - 1, 2) for size in chords.values())
    sparseness = max(0.0, log2(most_onsets / 4 / len(chords)))
    backing = _BACKING_NAME.search(part.name)
    named = part.sung or (_MELODY_NAME.search(part.name) and not backing)
    by_name = (36 if named else 0) - (24 if backing else 0)
    height = fmean(min(note.pitch, 84) for note in part.notes)
    return height - 10 * thickness - 12 * sparseness + by_name


class Line:
    """One part of a score, reduced to a single line of notes in numbered bars with keys."""

    def __init__(self, score: Score, part: Part, barring: Barring, key: Key | None = None) -> None:
        if not all(0 <= note.pitch <= 127 for note in part.notes):
            raise Unreadable("a note is too high or too low to have a MIDI pitch")
        self.notes = top_line(_right_hand(part.notes) if score.performed else part.notes)[0]
        self.under = _not_in_line(part.notes, self.notes)
        """The part's other notes."""
        self.assumed_metre = (
            None if part.states_metre or barring.metre else self._guess_metre(part.bars)
        )
        bars = part.bars
        if self.assumed_metre:
            bars = [replace(bar, metre=self.assumed_metre) for bar in bars]
        if barring != Barring() and not score.performed:  # The MIDI reader rebars its own.
            bars = rebarred(bars, barring)
        self.bars = count_bars(bars)
        self._downbeat_is_given = (
            score.states_downbeat if score.performed else barring.downbeat is not None
        )
        self._keys = {bar.start: key for bar in self.bars} if key else self._find_keys(score, part)

    def written_bar(self, bar: FileBar) -> WrittenBar:
        key = self._keys[bar.start]
        accidentals = bar.accidentals if bar.key and bar.key.fifths == key.fifths else ()
        return WrittenBar(
            bar.number, bar.start, bar.length, bar.metre, key, bar.grouping, accidentals
        )

    def struck_in(self, bar: FileBar) -> Sequence[WrittenNote]:
        """The notes that start in the bar, so not one that is tied into it."""
        notes = sounding(self.notes, bar.start, bar.end)
        return notes[1:] if notes and notes[0].start < bar.start else notes

    def opening(self) -> int:
        """The index of the first bar with notes or, if that is a pick-up, of the bar after it."""
        with_notes = (index for index, bar in enumerate(self.bars) if self.struck_in(bar))
        first = next(with_notes, 0)
        bar = self.bars[first]
        if bar.leads_in or not bar.number:
            later = range(first, len(self.bars))
            full = (i for i in later if self.bars[i].number and not self.bars[i].leads_in)
            return next(full, first)
        late = self.notes[0].start - bar.start > bar.length * _MOSTLY_REST
        is_pick_up = late and not self._downbeat_is_given and next(with_notes, None) == first + 1
        return first + 1 if is_pick_up else first

    def _guess_metre(self, bars: list[FileBar]) -> Metre:
        """The metre for a score that states none, from the commonest length of bar."""
        length, count = Counter(bar.length for bar in bars).most_common(1)[0]
        if count < max(2, len(bars) / 2):
            return COMMON_TIME
        onsets = Counter(note.start - bar.start for bar in bars for note in self.struck_in(bar))
        if length == 3 and 2 * onsets[length / 2] > onsets[length / 3] + onsets[2 * length / 3]:
            return Metre(6, 8)
        return _METRE_BY_LENGTH.get(float(length), COMMON_TIME)

    def _find_keys(self, score: Score, part: Part) -> dict[Fraction, Key]:
        """Each bar's key, by the bar's start. The notes decide what the signature leaves open."""
        keys = {bar.start: bar.key for bar in self.bars if bar.key}
        if not part.states_mode:
            for signature in set(keys.values()):
                bars = [bar for bar in self.bars if bar.key == signature]
                notes = [note for bar in bars for note in self.struck_in(bar)]
                found = major_or_minor(signature.fifths, notes)
                keys |= {bar.start: found for bar in bars}
        if len(keys) == len(self.bars):
            return keys
        others = [each for each in score.parts if each is not part and not each.drums]
        backing = self.under + [note for each in others for note in each.notes]
        starts = [bar.start for bar in self.bars]
        return dict(zip(starts, estimate_keys(starts, self.notes, backing), strict=True)) | keys


def _not_in_line(notes: list[WrittenNote], line: list[WrittenNote]) -> list[WrittenNote]:
    if len(line) == len(notes):
        return []
    kept = {(note.start, note.pitch) for note in line}
    return sorted(note for note in notes if (note.start, note.pitch) not in kept)


def top_line(notes: list[WrittenNote]) -> tuple[list[WrittenNote], list[WrittenNote]]:
    """The highest line of notes, with overlaps trimmed, and then the notes that lay under it."""
    line: list[WrittenNote] = []
    under = []
    for note in sorted(notes, key=lambda note: (float(note.start), -note.pitch)):
        if not line or line[-1].end <= note.start:
            line.append(note)
            continue
        if _is_chord(line[-1], note) and note.pitch > line[-1].pitch:
            under.append(line.pop())
        if line and (_is_chord(line[-1], note) or _is_held_over(line[-1], note)):
            under.append(note)
            continue
        if line and line[-1].end > note.start:
            line[-1] = line[-1]._replace(length=note.start - line[-1].start)
        line.append(note)
    return line, sorted(under)


def _is_chord(first: WrittenNote, second: WrittenNote) -> bool:
    delay, overlap = second.start - first.start, min(first.end, second.end) - second.start
    return delay == 0 or delay < _TOGETHER < overlap


def _is_held_over(first: WrittenNote, second: WrittenNote) -> bool:
    """Whether `first` is a higher note that is sustained above `second`, and not just legato."""
    overlap = first.end - second.start
    enough = min(_HELD, max(_TOGETHER, 0.9 * (second.end - second.start)))
    return first.pitch > second.pitch and overlap >= enough


def _right_hand(notes: list[WrittenNote]) -> list[WrittenNote]:
    """The notes of a played track, without a pianist's left hand if it has one.

    The highest line will not do for a pianist, whose left hand shows through the melody's rests.
    Wherever both hands sound, though, it is plain which is which, and that gives the range of each.
    """
    line, under = top_line(notes)
    starts = [float(note.start) for note in line]
    pairs = [(line[max(bisect_right(starts, note.start + 0.1) - 1, 0)], note) for note in under]
    in_octaves = sum(_same_rhythm(*pair) and pair[0].pitch - pair[1].pitch == 12 for pair in pairs)
    pairs = [
        (over, note)
        for over, note in pairs
        if over.pitch - note.pitch >= _OTHER_HAND or not _same_rhythm(over, note)
    ]
    if len(pairs) < max(2, len(line) / 8) or in_octaves > 0.9 * len(line):
        return notes
    lower = _HandRange([note for _, note in pairs])
    # Where it plays alone, as in an introduction, the left hand lies over itself.
    overs = sorted({over for over, _ in pairs})
    highest = sorted(note.pitch for _, note in pairs)[len(pairs) * 19 // 20]
    clear = [over for over in overs if over.pitch > highest]
    upper, surely_upper = (
        _HandRange(overs),
        _HandRange(clear if len(clear) >= len(overs) / 2 else overs),
    )

    def is_melody(note: WrittenNote) -> bool:
        ceiling = lower.near(note)[-1]
        if (gap := surely_upper.floor(note) - ceiling) > _SLACK:
            return note.pitch > ceiling + gap // 4
        return note.pitch >= upper.floor(note) - _SLACK

    kept = {(note.start, note.pitch) for note in notes if is_melody(note)}
    # A melody that goes down by small intervals is still the melody.
    for note, beside in [*pairwise(line), *pairwise(line[::-1])]:
        if (
            (note.start, note.pitch) in kept
            and abs(note.pitch - beside.pitch) <= _SLACK
            and (note.end == beside.start or beside.end == note.start)
        ):
            kept.add((beside.start, beside.pitch))
    return [note for note in notes if (note.start, note.pitch) in kept]


def _same_rhythm(first: WrittenNote, second: WrittenNote) -> bool:
    return (first.start, first.length) == (second.start, second.length)


class _HandRange:
    """The pitches that one hand plays, as they move through the piece."""

    def __init__(self, notes: Sequence[WrittenNote]) -> None:
        self._starts = [float(note.start) for note in notes]
        self._pitches = [note.pitch for note in notes]

    def near(self, note: WrittenNote) -> list[int]:
        """The pitches of the hand's notes that are nearest in time to this note, lowest first."""
        index = bisect_left(self._starts, float(note.start))
        return sorted(self._pitches[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS])

    def floor(self, note: WrittenNote) -> int:
        """The lower quartile of the pitches `near` this note."""
        pitches = self.near(note)
        return pitches[len(pitches) // 4]
