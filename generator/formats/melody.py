"""Find the melody: first the part that carries it, then one line of notes within that part."""

import re
from collections import Counter
from math import log2
from statistics import fmean

from generator.errors import Unreadable
from generator.formats.score import Part, Score
from generator.music.tune import WrittenNote

_MELODY_NAME = re.compile(r"melod|\b(lead|tune|theme|solo|vocals?|vox|soprano)\b", re.I)
_BACKING_NAME = re.compile(
    r"accomp|\b(chords?|pads?|bass|backing|harmony|arp|drums?|perc(ussion)?|left|lh)\b", re.I
)

# In quarter notes. Played notes that start within this of each other, and sound together for
# longer, are a chord.
_TOGETHER = 0.1
# An overlap this long is no longer legato: the higher note is being held over an accompaniment.
_HELD = 0.5


def choose_part(score: Score, track: int | None) -> tuple[Part, list[str]]:
    """The part that `--track` names, or else the most melodic, and a sentence on the choice."""
    parts = [part for part in score.parts if part.notes]
    if not parts:
        raise Unreadable("there are no notes")
    labels = [_label(number, part) for number, part in enumerate(parts, 1)]
    listing = f"The tracks with notes are {', '.join(labels[:32])}."
    if track is None:
        pitched = [index for index, part in enumerate(parts) if not part.drums]
        if not pitched:
            raise Unreadable("there are only drums, and no melody")
        most = max(len({note.start for note in parts[index].notes}) for index in pitched)
        # Scores put the melody first, so the first part wins when it is close.
        best = max(pitched, key=lambda i: _tunefulness(parts[i], most) + 4 * (i == pitched[0]))
        told = f"Track {labels[best]} was taken as the melody; --track picks another. {listing}"
        return parts[best], [told] if len(parts) > 1 else []
    if not 1 <= track <= len(parts):
        raise Unreadable(f"there is no track {track}", listing)
    if parts[track - 1].drums:
        raise Unreadable(f"track {track} is drums, which have no pitch", listing)
    return parts[track - 1], []


def _label(number: int, part: Part) -> str:
    name = "drums" if part.drums else part.name[:40]
    return f"{number} ({name})" if name else str(number)


def _tunefulness(part: Part, most_onsets: int) -> float:
    """The part's mean pitch, marked up or down in semitones by the other signs of a melody."""
    chords = Counter(round(note.start / _TOGETHER / 1.25) for note in part.notes)
    thickness = fmean(min(size - 1, 2) for size in chords.values())
    sparseness = max(0.0, log2(most_onsets / 4 / len(chords)))
    backing = bool(_BACKING_NAME.search(part.name))
    named = part.sung or (bool(_MELODY_NAME.search(part.name)) and not backing)
    height = fmean(min(note.pitch, 84) for note in part.notes)
    return height - 10 * thickness - 12 * sparseness + 36 * named - 24 * backing


def top_line(notes: list[WrittenNote]) -> tuple[list[WrittenNote], list[WrittenNote]]:
    """The highest line with its overlaps trimmed, and the notes that lay under it."""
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
    overlap = first.end - second.start
    enough = min(_HELD, max(_TOGETHER, 0.9 * (second.end - second.start)))
    return first.pitch > second.pitch and overlap >= enough
