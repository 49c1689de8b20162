"""How many bars of known scores come back exactly, once they are played with a human's faults.

    python -m benchmarks.played_rhythm [FOLDER] [--collection oneills1850] [--tunes 150] [--show]

Each melody of a folder, or of a music21 collection, is played to a click at 80 to 140 quarter notes
a minute. A bar counts if its closing bar line is found, and every note has its onset and length.
The reader's weights were set on `--collection ryansMammoth` and `essenFolksong`.
"""

import argparse
import io
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from random import Random
from statistics import mode

import mido

from benchmarks.exported_midi import collection
from generator import read_tune
from generator.formats.reader import read_bytes
from generator.music.arranging import as_played
from generator.music.tune import Tune

RESOLUTION = 480
FAULTS = ("early", "jitter", "swing")
WAYS = {"exact": (), **{fault: (fault,) for fault in FAULTS}, "all three": FAULTS}


def played(tune: Tune, faults: tuple[str, ...], random: Random) -> bytes:
    """The melody as a MIDI file that states only its metre. Each player has their own habits.

    early: notes sound for 75 to 100% of their length, less up to 50 ms, varying by 5% of it.
    jitter: each press and release strays, with a standard deviation of 5 to 20 ms.
    swing: the first of two eighths takes 57 to 68% of their beat, in metres that can swing.
    """
    quarters_a_second = random.uniform(80, 140) / 60
    gate, gap = random.uniform(0.75, 1), random.uniform(0, 0.05) * quarters_a_second
    stray = random.uniform(0.005, 0.02) * quarters_a_second if "jitter" in faults else 0
    swing = Fraction(random.randint(57, 68), 100) if "swing" in faults else None
    metre, keys = tune.first_bar.metre, []
    for note in as_played(replace(tune, swing=swing)).notes:
        start, length = float(note.start + metre.length), float(note.length)
        if "early" in faults:
            length = max(length * min(random.gauss(gate, 0.05), 1) - gap, length / 4)
        press = round((start + random.gauss(0, stray)) * RESOLUTION)
        release = round((start + length + random.gauss(0, stray)) * RESOLUTION)
        keys += [(max(press, 0), 80, note.pitch), (max(release, press + 1, 1), 0, note.pitch)]
    track = [mido.MetaMessage("time_signature", numerator=metre.upper, denominator=metre.lower)]
    now = 0
    for tick, velocity, pitch in sorted(keys):
        track.append(mido.Message("note_on", note=pitch, velocity=velocity, time=tick - now))
        now = tick
    mido.MidiFile(ticks_per_beat=RESOLUTION, tracks=[track]).save(file=(file := io.BytesIO()))
    return file.getvalue()


def exact_bars(tune: Tune, back: Tune) -> list[bool]:
    """For each bar in which a note starts, whether it came back exactly."""
    pairs = zip(tune.notes, back.notes, strict=False)
    shift = mode(note.start - read.start for note, read in pairs)
    lines = {bar.end + shift for bar in back.bars} | {tune.bars[-1].end}
    written = {note[:3] for note in tune.notes}
    found = {(note.start + shift, note.length, note.pitch) for note in back.notes}
    wrong = [start for start, _, _ in written ^ found]
    return [
        bar.end in lines and not any(bar.start <= start < bar.end for start in wrong)
        for bar in tune.bars
        if any(bar.start <= start < bar.end for start, _, _ in written)
    ]


def is_regular(tune: Tune) -> bool:
    """Whether one time signature gives all its bar lines."""
    metre = tune.first_bar.metre
    in_step = all(bar.start % metre.length == 0 and bar.metre == metre for bar in tune.bars[1:])
    return in_step and tune.bars[0].start >= -metre.length


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--collection", default="oneills1850")
    parser.add_argument("--tunes", type=int, default=150)
    parser.add_argument("--show", action="store_true", help="name the tunes with most wrong bars")
    options = parser.parse_args()
    if options.folder:
        paths = sorted(options.folder.glob("*.*"))
        tunes = [(path.name, read_tune(path, bars="all").tune) for path in paths]
    else:
        tunes = list(collection(options.collection, options.tunes))
    tunes = [(name, tune) for name, tune in tunes if is_regular(tune)]
    for way, faults in WAYS.items():
        bars, wrong = 0, Counter[str]()
        for name, tune in tunes:
            back = read_bytes(played(tune, faults, Random(name)), "played.mid").tune
            results = exact_bars(tune, back)
            bars, wrong[name] = bars + len(results), results.count(False)
        shown = (+wrong).most_common(8) if options.show else []
        print(f"{way}: {1 - wrong.total() / bars:.1%} of {bars} bars in {len(tunes)} tunes", *shown)


if __name__ == "__main__":
    main()
