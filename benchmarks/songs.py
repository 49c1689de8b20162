"""Whether a song that goes in comes out the same.

    python -m benchmarks.songs [--sheets FOLDER] [SONGS_FOLDER]

Each sheet must be right as it is read, and again through every format. Each song gets a free take
in its own format, which must keep every word, chord, direction and part. That is judged on the two
files' own text, and not by our readers. The take is then written in each other format, which must
keep its words, chords and form. Last, `vary` is timed on 32 bars.
"""

import argparse
import io
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import mido

from generator import read_tune, vary
from generator.formats.reader import read_bytes
from generator.formats.text import decode
from generator.formats.writer import hand_over
from generator.music.form import playing_order, unfolded
from generator.music.passage import Passage
from generator.music.tune import Tune

SHEETS = Path(__file__).parents[1] / "tests" / "formats" / "sheets"
SUFFIXES = {"ABC": ".abc", "MusicXML": ".musicxml", "MIDI": ".mid"}


def texts(tune: Tune) -> list[str]:
    return [chord.text for chord in tune.chords]


def voices(tune: Tune, place: int, *classes: int) -> bool:
    return {pitch % 12 for pitch in tune.chords[place].pitches} == set(classes)


def pitches(tune: Tune) -> list[int]:
    return [note.pitch for note in tune.notes]


def order(tune: Tune) -> list[int]:
    return [
        bar.number
        for start, end in playing_order(tune)
        for bar in tune.bars
        if bar.number and start <= bar.start < end
    ]


# What is right for each sheet as it is read. Written in any format, it must then sound the same.
RIGHT: dict[str, Callable[[Tune], bool]] = {
    "altered_chords": lambda t: voices(t, 1, 2, 7, 9, 0) and voices(t, -1, 7, 9, 2, 5),
    "apostrophe": lambda t: pitches(t) == [60, 64, 67, 65, 62, 60],
    "bass_guitar": lambda t: (pitches(t), t.staff) == ([28, 31, 33, 35, 38, 35, 28], ("bass", -12)),
    "chord_spellings": lambda t: voices(t, 0, 5, 9, 0, 4) and texts(t)[9:] == ["(G7)", "C"],
    "da_capo": lambda t: (order(t), t.composer) == ([1, 2, 3, 4, 1, 2], "Trad."),
    "dal_segno": lambda t: order(t) == [1, 2, 3, 4, 5, 2, 3],
    "dal_segno_coda": lambda t: order(t) == [1, 2, 3, 4, 2, 3, 5],
    "natural_under_chord": lambda t: texts(t) == ["F", "C", "(A7)"] and pitches(t)[1] == 60,
    "other_chord_names": lambda t: (
        [chord.pitches[0] % 12 for chord in t.chords] == [4, 11, 9, 6, 4]
    ),
    "part_order": lambda t: order(t) == [1, 2, 1, 3],
    "percent_in_chord": lambda t: len(t.notes) == 10 and "%" in texts(t)[0],
    "rhythm_slashes": lambda t: (
        not any(4 <= note.start < 8 for note in t.notes) and "F" in texts(t)
    ),
    "sixteen_channels": lambda t: (t.program, len(t.backing)) == (73, 15),
    "slash_and_inversion": lambda t: texts(t) == ["Dm/F", "G7b9/B", "C/G", "Bb/C"],
    "stacked_chords": lambda t: texts(t) == ["F", "Gm7", "C7", "F"],
    "suspended": lambda t: voices(t, 0, 9, 2, 4, 7),
    "swing": lambda t: t.swing == Fraction(2, 3),
    "tempo_change": lambda t: (t.tempo, t.tempo_changes) == (60, ((Fraction(8), 180),)),
    "three_endings": lambda t: order(t) == [1, 2, 1, 2, 1, 3, 4],
    "tunebook": lambda t: (str(t.first_bar.metre), t.program) == ("6/8", 40),
    "two_endings": lambda t: order(t) == [1, 2, 3, 1, 2, 4],
    "words_and_graces": lambda t: (len(t.words), t.composer) == (9, "Trad."),
}


def as_heard(tune: Tune) -> dict[str, object]:
    """What every format must carry, with the form played out and times from the first note."""
    whole = unfolded(tune)
    zero = whole.notes[0].start
    return {
        "notes and form": [(note.start - zero, note.length, note.pitch) for note in whole.notes],
        "words": sorted((each.start - zero, *each[1:]) for each in whole.words),
        "later verses": [line for line in whole.more_words if line],
        "chords": [(chord.start - zero, *chord[1:]) for chord in whole.chords],
        "speeds": [(time - zero, round(speed)) for time, speed in whole.tempo_changes],
        "composer": whole.composer,
        "instrument": (whole.program, whole.staff.transposition),
        "swing": whole.swing,
    }


def swung(tune: Tune) -> Tune:
    """MIDI plays a swing, where a score names it. This does for a melody of plain eighths."""

    def moved(time: Fraction) -> Fraction:
        return time // 1 + tune.swing if tune.swing and time % 1 else time

    notes = (
        n._replace(start=moved(n.start), length=moved(n.end) - moved(n.start)) for n in tune.notes
    )
    return replace(tune, notes=tuple(notes), swing=None)


def lost_afresh(passage: Passage, take: Tune, suffix: str) -> Iterator[str]:
    content, _ = hand_over(replace(passage, origin=None), [("", take)], suffix)
    back = read_bytes(content, f"take{suffix}").tune
    was, now = as_heard(swung(take) if suffix == ".mid" else take), as_heard(back)
    if suffix != ".mid":  # A score keeps the signs, and every verse under its own notes.
        for facts, tune in ((was, take), (now, back)):
            facts["written words"] = [each[1:] for each in tune.words]
            facts["marks"] = sorted(mark.kind for mark in tune.marks)
    yield from (f"{name} in {suffix}" for name in was if was[name] != now[name])


def musicxml_contents(data: bytes) -> dict[str, object]:
    if data.startswith(b"PK"):
        archive = ZipFile(io.BytesIO(data))
        data = archive.read(next(n for n in archive.namelist() if re.fullmatch(r"[^/]*xml", n)))
    root = ElementTree.fromstring(data)

    def gist(element: ElementTree.Element) -> list[object]:
        inside = (each for each in element.iter() if each.tag != "offset")
        return [(each.tag, (each.text or "").strip(), each.attrib) for each in inside]

    measures = list(enumerate(root.iter("measure")))
    return {
        "words": [
            (place, lyric.get("number"), lyric.findtext("syllabic"), lyric.findtext("text"))
            for place, measure in measures
            for lyric in measure.iterfind("note/lyric[text]")
        ],
        "parts": [len(part) for part in root.iterfind("part")],
        "heading": [gist(each) for each in root if each.tag != "part"],
    } | {
        tag: [(place, gist(each)) for place, measure in measures for each in measure.iter(tag)]
        for tag in ("harmony", "direction", "barline")
    }


def abc_contents(data: bytes) -> dict[str, object]:
    """For a hymn whose first voice is the melody, and whose lines each name their voice."""
    lines = decode(data).splitlines()
    first = next((line.partition("]")[0] for line in lines if line.startswith("[V:")), "[V:")
    melody = [line for line in lines if line.startswith(f"{first}]")]
    return {
        "words": [re.findall(r"[^\s*_-]+", line) for line in lines if line.startswith("w:")],
        "chords and directions": [
            [re.findall(r'"[^"]*"|![^!]*!|\[\w:[^]]*\]|:', bar) for bar in line.split("|")]
            for line in melody
        ],
        "parts": [line for line in lines if line not in melody and not line.startswith("w:")],
    }


def midi_contents(data: bytes) -> dict[str, object]:
    tracks = mido.MidiFile(file=io.BytesIO(data)).tracks
    return {"events": [list(track) for track in tracks]}


def check_sheet(path: Path) -> Iterator[str]:
    passage = read_tune(path, bars="all", tune=2 if path.stem == "tunebook" else None)
    assert passage.origin
    if not RIGHT[path.stem](passage.tune):
        yield "as read"
    own = SUFFIXES[passage.origin.format]
    content, _ = hand_over(passage, [("", passage.tune)], own)
    contents = {".musicxml": musicxml_contents, ".mid": midi_contents}.get(own, bytes)
    if path.stem != "tunebook" and contents(content) != contents(path.read_bytes()):
        yield "unvaried, in its own format"
    for suffix in SUFFIXES.values():
        yield from lost_afresh(passage, passage.tune, suffix)


def check_song(path: Path, folder: Path, counts: Counter[str]) -> Iterator[str]:
    passage = read_tune(path, bars="all")
    assert passage.origin
    own = SUFFIXES[passage.origin.format]
    take = vary(path, folder / f"take{own}", overwrite=True)
    content = (folder / f"take{own}").read_bytes()
    counts.update(bars=len(passage.numbers), varied=len(take.varied), words=len(take.tune.words))
    yield from (each for each in take.changes if "afresh" in each or "be replaced" in each)
    contents = abc_contents if own == ".abc" else musicxml_contents
    was, now = contents(path.read_bytes()), contents(content)
    yield from (f"{name} in its own file" for name in was if was[name] != now[name])
    back = read_bytes(content, path.name, track=passage.origin.track).tune
    was, now = as_heard(take.tune), as_heard(back)
    yield from (f"{name}, read back" for name in was if was[name] != now[name])
    if not {word.start for word in back.words} <= {note.start for note in back.notes} | (
        {word.start for word in passage.tune.words} - {note.start for note in passage.tune.notes}
    ):
        yield "a syllable's start"
    for suffix in set(SUFFIXES.values()) - {own}:
        yield from lost_afresh(passage, take.tune, suffix)


def report(name: str, paths: list[Path], check: Callable[[Path], Iterator[str]]) -> bool:
    faults = {path: found for path in paths if (found := list(check(path)))}
    for path, found in faults.items():
        print(f"  {path.name}: {'; '.join(found)}")
    print(f"{name}: {len(paths) - len(faults)} of {len(paths)} right")
    return not faults


def time_vary(folder: Path) -> None:
    bars = (
        f'"{"DGA"[n % 3]}"{("DEFGABcdefg" * 3)[n % 11 :: 1 + n // 11][:6]}A2|' + "\n" * (n % 4 == 3)
        for n in range(32)
    )
    (folder / "reel.abc").write_text(f"X:1\nM:4/4\nL:1/8\nK:D\n{''.join(bars)}")
    for suffix in SUFFIXES.values():
        command = [sys.executable, "-m", "generator", "vary", f"{folder}/reel.abc", "--overwrite"]
        start, before = time.perf_counter(), os.times()
        subprocess.run(
            [*command, "--out", folder / f"out{suffix}"], check=True, capture_output=True
        )
        seconds, busy = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
        print(f"vary, 32 bars to {suffix}: {seconds:.1f} s, with {busy:.1f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("songs", nargs="?", type=Path, help="MusicXML lead sheets and ABC hymns")
    parser.add_argument("--sheets", type=Path, default=SHEETS)
    options = parser.parse_args()
    sheets = [path for path in sorted(options.sheets.iterdir()) if path.stem in RIGHT]
    right = report("sheets", sheets, check_sheet)
    with tempfile.TemporaryDirectory() as name:
        if options.songs:
            songs = [path for path in sorted(options.songs.iterdir()) if path.suffix]
            counts: Counter[str] = Counter()
            right &= report("songs", songs, lambda path: check_song(path, Path(name), counts))
            print(
                "{varied} of their {bars} bars were varied, under {words} syllables".format(
                    **counts
                )
            )
        time_vary(Path(name))
    sys.exit(not right)


if __name__ == "__main__":
    main()
