"""Whether tunes survive other programs' MIDI, and this project's three writers.

    python -m benchmarks.exported_midi [--collection ryansMammoth] [--tunes 150] [--show]

Each tune of a music21 collection is exported, and the export is read. From another program, it
counts if its first full bar has the tune's metre and starts on the tune's own downbeat. From a
writer here, every note must be the same, and in a score so must every bar, spelling and chord.
`stated-4/4` is a file that states 4/4 whatever its tune's metre. It counts if a tune in 3/4, 6/8 or
9/8 is read in that metre or has it named, and if one in 4/4, 2/4 or 2/2 has no other named.
"""

import argparse
import random
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mido
import music21

from generator import LatentPadsError, read_tune, write_tune
from generator.formats import registry
from generator.music.form import unfolded
from generator.music.passage import Passage
from generator.music.tune import Tune


def collection(name: str, count: int) -> Iterator[tuple[str, Tune]]:
    """A seeded sample of a music21 collection's tunes, each with its name."""
    folder = Path(music21.__file__).parent / "corpus" / name
    paths = sorted(path for path in folder.iterdir() if path.suffix in (".abc", ".mxl"))
    counts = {path: len(registry.entries(*registry.load(path))) for path in paths}
    every = [(path, number + 1) for path in paths for number in range(counts[path])]
    for path, number in random.Random(1).sample(every, min(count, len(every))):
        try:
            yield f"{path.name} {number}", read_tune(path, tune=number, bars="all").tune
        except LatentPadsError:
            continue


def by_abc2midi(tune: Tune, folder: Path) -> Path:
    write_tune(tune, folder / "in.abc")
    command = ["abc2midi", "in.abc", "-o", "out.mid"]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return folder / "out.mid"


def by_music21(tune: Tune, folder: Path) -> Path:
    # music21 gives up on the irregular repeats of many old tunebooks.
    plain = Tune(tune.title, tune.bars, tune.notes, tune.tempo)
    write_tune(plain, folder / "in.musicxml")
    score = music21.converter.parse(folder / "in.musicxml", forceSource=True)
    return Path(score.write("midi", folder / "out.mid"))


def by_writer(suffix: str, tune: Tune, folder: Path) -> Path:
    write_tune(tune, folder / f"out{suffix}", overwrite=True)
    return folder / f"out{suffix}"


def in_common_time(tune: Tune, folder: Path) -> Path:
    """The tune as a MIDI file whose conductor track says only 4/4."""
    file = mido.MidiFile(by_writer(".mid", tune, folder))
    file.tracks[0] = mido.MidiTrack([mido.MetaMessage("time_signature")])
    file.save(folder / "stated.mid")
    return folder / "stated.mid"


def metre_is_named(tune: Tune, back: Passage) -> bool:
    """Whether the remarks name a triple or compound metre, and name no other for the rest."""
    metre = tune.first_bar.metre
    said: list[dict[str, Any]] = [dict(remark.values) for remark in back.remarks]
    named = {str(each) for values in said for each in values.get("metre", ())}
    named |= {str(back.tune.first_bar.metre)}
    if metre.upper % 3:
        return named == {"4/4"}
    return {"3/8": "6/8", "6/4": "6/8", "12/8": "6/8"}.get(str(metre), str(metre)) in named


def same_opening(tune: Tune, back: Passage) -> bool:
    def opening(each: Tune) -> object:
        return each.first_bar.metre, each.notes[0].start

    return opening(tune) == opening(back.tune)


def same_notes(tune: Tune, passage: Passage) -> bool:
    tune, back = unfolded(tune), passage.tune
    keys_agree = tune.first_bar.key == back.first_bar.key
    notes = [[note[:3] for note in each.notes] for each in (tune, back)]
    return keys_agree and same_opening(tune, passage) and notes[0] == notes[1]


def same_score(tune: Tune, passage: Passage) -> bool:
    back = passage.tune
    chords = [[(chord.start, chord.pitches) for chord in each.chords] for each in (tune, back)]
    return (tune.bars, tune.notes, chords[0]) == (back.bars, back.notes, chords[1])


ROUTES: dict[str, tuple[Callable[[Tune, Path], Path], Callable[[Tune, Passage], bool]]] = {
    "abc2midi": (by_abc2midi, same_opening),
    "music21": (by_music21, same_opening),
    "stated-4/4": (in_common_time, metre_is_named),
    ".mid": (partial(by_writer, ".mid"), same_notes),
    ".abc": (partial(by_writer, ".abc"), same_score),
    ".musicxml": (partial(by_writer, ".musicxml"), same_score),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--collection", default="ryansMammoth")
    parser.add_argument("--tunes", type=int, default=150)
    parser.add_argument("--routes", nargs="+", choices=list(ROUTES), default=list(ROUTES))
    parser.add_argument("--show", action="store_true", help="name the tunes that differ")
    options = parser.parse_args()
    results: dict[tuple[str, bool], dict[str, bool]] = defaultdict(dict)
    with TemporaryDirectory() as scratch:
        for name, tune in collection(options.collection, options.tunes):
            for route in options.routes:
                export, agree = ROUTES[route]
                back = read_tune(export(tune, Path(scratch)), bars="all")
                results[route, tune.notes[0].start < 0][name] = agree(tune, back)
    for (route, pick_up), tunes in sorted(results.items()):
        wrong = [name for name, right in tunes.items() if not right]
        kind = "with a pick-up" if pick_up else "with none"
        shown = wrong if options.show else []
        print(f"{route}, {kind}: {len(tunes) - len(wrong)} of {len(tunes)}", *shown)


if __name__ == "__main__":
    main()
