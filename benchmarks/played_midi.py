"""How often the beat and the downbeat are found in played MIDI.

    python -m benchmarks.played_midi FOLDER [--half even|odd] [--stretch 1.23] [--rubato 0.04]

The folder holds MIDI files and an `expected.json`, which gives the first notes of each melody as
`[beat within the bar from 0, pitch]`. A song counts if all but one of those notes are in place.
`--stretch` and `--rubato` first spoil each file's timing, as if it were played without a click.
"""

import argparse
import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory

import mido

from generator import read_tune
from generator.music.tune import event_at
from generator.remarks import Kind

NEAR = 0.1  # in quarter notes
SWAY = 32  # quarter notes from one slowing down to the next
DOUBTS = (Kind.OTHER_DOWNBEAT_FITS, Kind.PICK_UP_ASSUMED)


def unclicked(source: Path, target: Path, stretch: float, rubato: float) -> Path:
    """A copy that sounds as fast on average, but whose beat is not the file's."""
    music = mido.MidiFile(source, clip=True)
    sway = SWAY * music.ticks_per_beat / math.tau
    for track in music.tracks:
        tick = written = 0
        for message in track:
            tick += message.time
            moved = round(stretch * (tick + rubato * sway * math.sin(tick / sway)))
            message.time, written = moved - written, moved
            if message.type == "set_tempo":
                message.tempo = round(message.tempo / stretch)
    music.save(target)
    return target


def judge(path: Path, expected: list[list[float]]) -> tuple[bool, bool, bool]:
    """Whether the beat is right, whether the downbeat is, and whether a doubt was named."""
    passage = read_tune(path, bars="all")
    errors = []
    for note, (beat, pitch) in zip(passage.tune.notes, expected, strict=False):
        bar = event_at(passage.tune.bars, note.start)
        found = note.start - bar.start if bar.number else note.start - bar.end + bar.metre.length
        if note.pitch == pitch:
            errors.append(found - beat)
    on_beat = sum(abs((error + 0.5) % 1 - 0.5) < NEAR for error in errors)
    in_bar = sum(abs(error) < NEAR for error in errors)
    doubted = any(remark.kind in DOUBTS for remark in passage.remarks)
    return on_beat >= len(expected) - 1, in_bar >= len(expected) - 1, doubted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["even", "odd"], help="every other file, from 0")
    parser.add_argument("--stretch", type=float, default=1)
    parser.add_argument("--rubato", type=float, default=0, help="how far the tempo sways")
    options = parser.parse_args()
    songs = sorted(json.loads((options.folder / "expected.json").read_text()).items())
    if options.half:
        songs = songs[1::2] if options.half == "odd" else songs[::2]
    results = {}
    with TemporaryDirectory() as scratch:
        for name, expected in songs:
            path = options.folder / name
            if options.stretch != 1 or options.rubato:
                path = unclicked(path, Path(scratch, name), options.stretch, options.rubato)
            results[name] = judge(path, expected)
    for column, label in enumerate(["beat", "downbeat"]):
        wrong = [name for name, result in results.items() if not result[column]]
        print(f"{label}: {len(songs) - len(wrong)} of {len(songs)}; wrong: {' '.join(wrong)}")
    doubted = [right for _, right, doubt in results.values() if doubt]
    print(f"a doubt was named for {len(doubted)}, of which {doubted.count(False)} were wrong")


if __name__ == "__main__":
    main()
