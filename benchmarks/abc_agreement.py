"""How many tunes of an ABC collection open whole, and are note for note what abc2midi plays.

    python -m benchmarks.abc_agreement [--show] [COLLECTION_OR_FOLDER ...]

A tune opens whole when `--bars all` gives every note of its melody. It agrees when each of those
has abc2midi's pitch, start and length, and abc2midi plays no other. abc2midi gets a copy with no
repeat signs, ornaments or swing, so that it plays what is written, once through. Of the tunes
that agree and have repeats or parts, the form agrees when abc2midi, given those signs too, plays
the pitches in our order. It takes no D.C. or D.S., so they are left out of both.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, zip_longest
from pathlib import Path
from typing import NamedTuple

import mido
from music21.common.pathTools import getCorpusFilePath

from generator.errors import LatentPadsError
from generator.formats import registry
from generator.formats.abc.syntax import tune_texts
from generator.formats.melody import choose_part, top_line
from generator.formats.reader import read_passage
from generator.formats.score import Barring
from generator.music.form import unfolded
from generator.music.tune import Tune

# Decorations and staccato dots, and then bar lines of every kind with their endings.
_MARKS = re.compile(r'("[^"]*")|![^!|]*!|[~TRH.]')
_BAR_LINES = re.compile(r'("[^"]*")|(?::*\[?\|[|\]]*:*|::)(?:\s*\[?\d[\d,-]*)?|\[\d')
# In quarter notes. abc2midi counts in 480ths, and lets go of each note one of them early.
_TOLERANCE = 0.02


class Played(NamedTuple):
    start: float
    length: float
    pitch: int


class Verdict(NamedTuple):
    tune: str
    whole: bool
    difference: str
    """The first, or empty if the two agree."""
    same_form: bool | None = None


def plain_copy(tune: str, form: bool) -> str:
    lines = []
    for line in tune.splitlines():
        if not re.match(r"[A-Za-z]:(?![|:])|%", line):
            line = _MARKS.sub(lambda match: match[1] or "", line)
            line = line if form else _BAR_LINES.sub(lambda match: match[1] or "|", line)
        if not line.startswith("R:" if form else ("R:", "P:")):
            lines.append(line)
        if line.startswith("K:"):  # By default the notes of a chord are spread out in time.
            lines.append("%%MIDI chordattack 0")
    return "\n".join(lines) + "\n"


def performance(tune: str, form: bool = False) -> list[Played]:
    """What abc2midi plays, with the top note of each chord."""
    with tempfile.TemporaryDirectory() as folder:
        source, played = Path(folder, "tune.abc"), Path(folder, "tune.mid")
        source.write_text(plain_copy(tune, form), encoding="utf-8")
        command = ["abc2midi", str(source), "-NGRA", "-NGUI", "-NFER", "-o", str(played)]
        subprocess.run(command, capture_output=True, check=False, timeout=60)
        if not played.exists() or not played.stat().st_size:
            return []
        midi = mido.MidiFile(played)
    top: dict[float, Played] = {}
    for track in midi.tracks:
        now, struck = 0.0, {}
        for message in track:
            now += message.time / midi.ticks_per_beat
            if message.type == "note_on" and message.velocity:
                struck[message.note] = round(now, 4)
            elif message.type in ("note_on", "note_off") and message.note in struck:
                start = struck.pop(message.note)
                if start not in top or top[start].pitch < message.note:
                    top[start] = Played(start, now - start, message.note)
    return sorted(top.values())


def first_difference(tune: Tune, played: list[Played]) -> str:
    offset = played[0].start - tune.notes[0].start if played else 0
    for note, theirs in zip_longest(tune.notes, played):
        if not (note and theirs):
            return f"{len(tune.notes)} notes against {len(played)}"
        ours = Played(note.start + offset, float(note.length), note.pitch)
        if any(abs(mine - other) > _TOLERANCE for mine, other in zip(ours, theirs, strict=True)):
            bar = next(bar for bar in tune.bars if bar.end > note.start)
            shown = [tuple(round(value, 2) for value in each) for each in (ours, theirs)]
            return f"bar {bar.number}: {shown[0]} against {shown[1]}"
    return ""


def same_form(tune: Tune, text: str) -> bool | None:
    """None for a tune that is played straight through."""
    parts = tuple(mark for mark in tune.marks if mark.kind == "part")
    ours = unfolded(replace(tune, marks=parts)).notes
    if ours == tune.notes:
        return None
    # Programs differ on a note that is tied over a repeat sign.
    mine, theirs = (
        [pitch for pitch, _ in groupby(note.pitch for note in notes)]
        for notes in (ours, performance(text, form=True))
    )
    return mine == theirs


def compare(path: Path) -> Iterator[Verdict]:
    found, data = registry.load(path)
    for text, entry in zip(map(str, tune_texts(data)), registry.entries(found, data), strict=True):
        try:
            with registry.blaming_the_file(found):
                score = entry.parse(Barring())
            tune = read_passage(score).tune
        except LatentPadsError as error:
            yield Verdict(text, False, str(error))
            continue
        melody = top_line(choose_part(score, None)[0].notes)[0]
        whole = [note[1:] for note in tune.notes] == [note[1:] for note in melody]
        difference = first_difference(tune, performance(text))
        yield Verdict(text, whole, difference, None if difference else same_form(tune, text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    collections = ["oneills1850", "ryansMammoth", "essenFolksong"]
    parser.add_argument("collections", nargs="*", default=collections)
    parser.add_argument("--show", action="store_true", help="list the tunes that do not agree")
    options = parser.parse_args()
    for collection in options.collections:
        counts: Counter[str] = Counter()
        for path in sorted((getCorpusFilePath() / collection).glob("*.abc")):
            for place, verdict in enumerate(compare(path), 1):
                counts.update(tunes=1, whole=verdict.whole, agree=not verdict.difference)
                counts.update(forms=verdict.same_form is not None, same=bool(verdict.same_form))
                fault = verdict.difference or "not whole" * (not verdict.whole)
                if options.show and (fault or verdict.same_form is False):
                    print(f"{path.name}\t--tune {place}\t{fault or 'form'}")
        whole, agree = (counts[name] / counts["tunes"] for name in ("whole", "agree"))
        print(f"{collection}: {counts['tunes']:,} tunes, {whole:.2%} whole, {agree:.2%} agree")
        print(f"  the form agrees in {counts['same']:,} of {counts['forms']:,}")


if __name__ == "__main__":
    main()
