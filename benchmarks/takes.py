"""How musical takes are, on tunes that no bundled model has seen.

    latent-pads train --recipe tune --corpus ryansMammoth --corpus DANCES --out judge.pt
    python -m benchmarks.takes DANCES SONGS --judge judge.pt [--validation] [--rows free,new]

DANCES holds dance tunes with chords, and SONGS holds MusicXML lead sheets. The dance tunes are
split as for training, so the judge has seen none that it scores. Every third song validates.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.music import write_reel
from benchmarks.timing import time_command
from generator import LatentPadsError, open_model, read_tune, vary
from generator.corpus.collection import read_corpus
from generator.corpus.split import tunes_by_split
from generator.models.tune_network import TuneNetwork, load_tune_network
from generator.music.chords import chord_symbol
from generator.music.context import Requests, clashes
from generator.music.key import Key
from generator.music.metre import Metre
from generator.music.shape import ANY_METRE
from generator.music.slots import BarGroup, TuneView, notes_in_bar, replace_notes
from generator.music.tune import Tune, WrittenBar, event_at
from generator.music.tune_ticks import TuneTicks, numbered_bars
from generator.takes.take import FROM_CELLS, Kind, completed
from generator.takes.tokens import Tokenizer, Tokens
from tests.takes.echo_finder import touched_echoes

GAPS_PER_DANCE, GAPS_PER_SONG = 4, 8


@cache
def model() -> object:
    return open_model("lsr.pt")


def take(tune: Tune, kind: Kind, **options: Any) -> Tune:
    try:
        return vary(tune, takes=[kind], checkpoint=model(), **options).tune
    except LatentPadsError:  # No bar could be varied.
        return tune


def changed(tune: Tune, varied: Tune) -> list[WrittenBar]:
    bars = numbered_bars(tune)
    return [bar for bar in bars if notes_in_bar(tune, bar) != notes_in_bar(varied, bar)]


def share(part: float, whole: float) -> str:
    return f"{part / whole:.1%} of {whole:,.0f}" if whole else "none to count"


def bits(judge: TuneNetwork, tune: Tune, middle: float) -> float:
    """The surprise of the whole tune, read in order."""
    ticks = TuneTicks.of(tune)
    fields, relations = Tokenizer(ticks, np.arange(len(ticks.heard)), middle).written()
    lengths, pitches, _ = completed(judge.predict(fields, relations, np.zeros((0, 0), "f")))
    tokens, notes = Tokens(*fields), np.arange(1, len(relations))
    total = lengths[notes, tokens.length[1:]].sum() + pitches[notes, tokens.pitch[1:]].sum()
    return -float(total / np.log(2))


def plans(kind: Kind, tunes: Sequence[Tune], judge: TuneNetwork | None) -> None:
    counts, added = Counter[object](), 0.0
    for tune in tunes:
        varied, middle = take(tune, kind), np.median([note.pitch for note in tune.notes])
        counts.update(touched_echoes(tune, varied))
        counts.update(bars=len(numbered_bars(tune)), changed=len(changed(tune, varied)))
        counts["notes"] += len(varied.notes) - len(tune.notes)
        if judge:
            added += bits(judge, varied, middle) - bits(judge, tune, middle)
    print(f"  {kind}: bars changed {share(counts['changed'], counts['bars'])}", end="")
    for echo in ("equal", "sequence"):
        kept = counts[echo, True]
        print(f"; {echo} echoes kept {share(kept, kept + counts[echo, False])}", end="")
    print(f"\n    each changed bar gains {counts['notes'] / counts['changed']:.2f} notes", end="")
    print(f" and {added / counts['changed']:.2f} bits" if judge else "")


def singable(songs: Sequence[Tune]) -> None:
    leaving = long_notes = broken = 0
    for song in songs:
        varied = take(song, "free")
        old, new = ([note.pitch for note in each.notes] for each in (song, varied))
        leaving += min(new) < min(old) or max(new) > max(old)
        long = {n for n in song.notes if n.length >= event_at(song.bars, n.start).metre.length}
        long_notes, broken = long_notes + len(long), broken + len(long - set(varied.notes))
    print(f"  songs that leave their range: {leaving} of {len(songs)}")
    print(f"  whole-bar notes broken: {broken} of {long_notes}")


def simple_jigs(tunes: Sequence[Tune]) -> None:
    left = []
    for jig in (tune for tune in tunes if tune.first_bar.metre == Metre(6, 8)):
        varied = take(jig, "simple")
        full = (b for b in jig.bars if [n.length for n in notes_in_bar(jig, b)] == [0.5] * 6)
        left += [len(notes_in_bar(varied, bar)) for bar in full]
    thinned, cut = sum(count < 6 for count in left), sum(count <= 2 for count in left)
    print(f"  full jig bars thinned: {share(thinned, len(left))}; cut to two notes: {cut}")


def rewritten(tunes: Sequence[Tune], count: int, *, words: bool = False) -> Iterator[float]:
    """The F1 of the notes' starts and pitches, for `count` pairs of hidden bars in each tune."""
    random = np.random.default_rng(0)
    for tune in tunes:
        bars = numbered_bars(tune)
        pairs = [
            pair
            for pair in zip(bars[::2], bars[1::2], strict=False)
            if all(notes_in_bar(tune, bar) for bar in pair)
        ]
        for first, second in (pairs[k] for k in random.permutation(len(pairs))[:count]):
            hidden = replace_notes(tune, {BarGroup((bar,)): [] for bar in (first, second)})
            hidden = hidden if words else replace(hidden, words=())
            again = take(hidden, "new", only=[first.number, second.number])
            true, found = (
                {(n.start, n.pitch) for n in each.notes if first.start <= n.start < second.end}
                for each in (tune, again)
            )
            yield 2 * len(true & found) / (len(true) + len(found))


def report_f1(name: str, scores: Iterator[float]) -> None:
    each = np.array(list(scores))
    error = each.std() / len(each) ** 0.5
    print(f"  F1, {name}: {each.mean():.3f} ± {error:.3f}, over {len(each)} gaps", flush=True)


def clash_count(tune: Tune) -> int:
    requests = (Requests.of([slot.request]) for slot in TuneView(tune, ANY_METRE).slots)
    return sum(int(clashes(each.ticks, each.context)[0]) for each in requests)


def fitted(name: str, tunes: Sequence[Tune]) -> None:
    random, counts = np.random.default_rng(0), Counter[str]()
    for tune in tunes:
        chords = [
            chord_symbol(
                chord.start, f"{Key(0).spell(chord.pitches[0] + int(random.integers(1, 12)))}7"
            )
            if chord.pitches and random.random() < 1 / 4
            else chord
            for chord in tune.chords
        ]
        spoilt = replace(tune, chords=tuple(chords))
        varied = take(spoilt, "fit")
        kept = {note[:3] for note in tune.notes} & {note[:3] for note in varied.notes}
        counts.update(before=clash_count(spoilt), after=clash_count(varied))
        counts.update(notes=len(tune.notes), kept=len(kept))
    print(f"  fit, {name}: clashes left {share(counts['after'], counts['before'])}", end="")
    print(f"; notes kept {share(counts['kept'], counts['notes'])}")


def timed() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for bars in (32, 256, 1024):
            write_reel(tune := Path(folder, f"{bars}.abc"), bars)
            run = time_command("vary", tune, "--out", Path(folder, f"{bars}-take.abc"))
            print(f"  vary, {bars} bars: {run.seconds:.1f} s, {run.processor_seconds:.1f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dances", type=Path)
    parser.add_argument("songs", type=Path)
    parser.add_argument("--judge", type=Path, help="a tune model that never chooses")
    parser.add_argument("--validation", action="store_true", help="for choosing settings")
    parser.add_argument("--rows", default="free,decorated,simple,songs,new,fit,time")
    options = parser.parse_args()
    rows, judge = options.rows.split(","), options.judge and load_tune_network(options.judge)
    side = tunes_by_split(read_corpus(options.dances).tunes)[1 if options.validation else 2]
    dances = [read_tune(each.path, tune=each.entry + 1, bars="all").tune for each in side]
    files = sorted(path for path in options.songs.iterdir() if path.suffix)
    sheets = {path: read_tune(path, bars="all").tune for path in files if path.suffix != ".abc"}
    songs = [sheets[path] for path in sheets if (path in files[::3]) == options.validation]
    print(f"{len(dances)} dance tunes and {len(songs)} lead sheets")
    for kind in FROM_CELLS:
        if kind in rows:
            plans(kind, dances, judge)
    if "simple" in rows:
        simple_jigs(dances)
    if "songs" in rows:
        plans("free", songs, judge)
        singable(songs if options.validation else list(sheets.values()))
    if "new" in rows:
        report_f1("dance tunes", rewritten(dances, GAPS_PER_DANCE))
        report_f1("lead sheets", rewritten(songs, GAPS_PER_SONG))
        report_f1("lead sheets with their words", rewritten(songs, GAPS_PER_SONG, words=True))
    if "fit" in rows:
        fitted("dance tunes", dances)
        fitted("lead sheets", songs)
    if "time" in rows:
        timed()


if __name__ == "__main__":
    main()
