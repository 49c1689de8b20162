"""Reading a collection of tunes for training, with a cache of each file's bars."""

import json
import os
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from importlib.metadata import distribution, version
from itertools import groupby
from pathlib import Path
from typing import TypedDict

import numpy as np

from generator.arguments import Jobs, checked
from generator.corpus.split import (
    BarSequence,
    CorpusTune,
    hash_opening,
    split_tunes,
    tunes_by_split,
    usable_bars,
)
from generator.errors import BadArgument, LatentPadsError, Unreadable
from generator.formats import registry as formats
from generator.formats.reader import read_passage
from generator.formats.score import Barring, Score
from generator.music.bar import Bar, tick_count
from generator.music.context import Contexts, Requests
from generator.music.form import section_ends
from generator.music.metre import Metre
from generator.music.rows import BarRows, Sources
from generator.music.shape import (
    ANY_METRE,
    FOUR_BEATS,
    BarsAtATime,
    Shape,
    StepsInQuarter,
    steps_fit,
    to_steps,
)
from generator.music.slots import Slot, TuneView, Unvaried, grouped
from generator.music.tune_ticks import TuneTicks
from generator.output.files import cache_folder
from generator.progress import progress_bar
from generator.remarks import Kind, Reason
from generator.words import counted, printable
from generator.workers import map_isolated

DEFAULT_CORPUS = "oneills1850"
SECONDS_PER_FILE = 300

# All that decides what is read from a file. The cache is keyed on it.
READING_LIBRARIES = ["chardet", "numpy"]
READING_CODE = ["corpus/*.py", "formats/**/*.py", "music/*.py"]
READING_CODE += ["arguments.py", "errors.py", "remarks.py", "words.py"]


@dataclass(frozen=True, repr=False)
class Corpus:
    tunes: list[CorpusTune]
    files_used: int
    collection: str | None
    """The collection's name in music21. None for the user's own files, whose names stay private."""
    left_out: dict[tuple[str, str], Counter[str]]
    """By unit ("file", "tune" or "bar") and reason, the count in each file."""

    def __repr__(self) -> str:
        return f"<Corpus: {counted(len(self.tunes), 'tune')}>"

    def summary(self) -> str:
        bars = sum(len(each.bars.ticks) for tune in self.tunes for each in tune.written.values())
        lines = [
            f"Used {counted(bars, 'bar')} from {counted(len(self.tunes), 'tune')} "
            f"in {counted(self.files_used, 'file')}."
        ]
        for unit in ("file", "tune", "bar"):
            reasons = [(why, files) for (of, why), files in self.left_out.items() if of == unit]
            for reason, files in sorted(reasons, key=lambda pair: (-pair[1].total(), pair[0])):
                examples = ", ".join(sorted(files)[:2]) + (", ..." if len(files) > 2 else "")
                lines.append(f"Left out {counted(files.total(), unit)}: {reason} ({examples})")
        return "\n".join(lines)


@checked
def read_corpus(
    source: str | Path = DEFAULT_CORPUS, *, jobs: Jobs | None = None, whole: bool = False
) -> Corpus:
    """Read a folder and the folders in it, one file, or a collection that music21 carries.

    Tunes come in the order of their files' hashes, so names, folders and `jobs` change nothing.
    A source with no usable music gives a corpus with no tunes, whose summary says why.
    With `whole`, each tune also comes as the tune model reads it.
    """
    root, collection = locate_corpus(source)
    left_out: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    paths: dict[str, Path] = {}
    for path in _visible_files(root):
        try:
            digest = sha256(formats.load(path)[1]).hexdigest()
            if paths.setdefault(digest, path) != path:
                raise Unreadable("a copy of another file")
        except Unreadable as error:
            left_out["file", error.reason][_display_name(path, root)] += 1

    results = _read_files(paths, jobs, whole)
    for digest, result in results.items():
        for unit, reason, count in result.left_out:
            left_out[unit, reason][_display_name(paths[digest], root)] += count
    tunes = [
        _corpus_tune(tune, paths[key]) for key in sorted(results) for tune in results[key].tunes
    ]
    files_used = sum(bool(result.tunes) for result in results.values())
    return Corpus(tunes, files_used, collection, dict(left_out))


@checked
def training_bars(
    corpus: str | Path = DEFAULT_CORPUS,
    metre: Metre | str = "4/4",
    *,
    bars: BarsAtATime = 1,
    steps: StepsInQuarter | None = None,
) -> BarRows:
    """The distinct bars (n, ticks) of the tunes that `build` and `evaluate` never score on.

    In 4/4 they include 2/2, 12/8, and pairs of 2/4 or 6/8, as a four-beat model is given them.
    With a model's own `bars` and `steps`, the rows are as its `encode` gets them. The array
    also has their `context`, and a number for each one's tune in `tunes`.
    """
    return _bars("training", corpus, metre, bars, steps)


@checked
def held_out_bars(
    corpus: str | Path = DEFAULT_CORPUS,
    metre: Metre | str = "4/4",
    *,
    bars: BarsAtATime = 1,
    steps: StepsInQuarter | None = None,
) -> BarRows:
    """The test bars, in the form of `training_bars`. None is a training bar in any key."""
    return _bars("test", corpus, metre, bars, steps)


def _bars(
    side: str, corpus: str | Path, named: Metre | str, bars: int, steps: int | None
) -> BarRows:
    """The corpus's bars in the `named` metre, from the field of `Split` that `side` names."""
    shape = Shape((Metre.parse(str(named)),), bars=bars, steps=steps)
    (metre,) = shape.spans
    if steps and not steps_fit(steps, metre):
        raise BadArgument("steps", f"cannot be {steps} to a quarter note in {named}.")
    tunes = read_corpus(corpus).tunes
    found = getattr(split_tunes(tunes, shape), side)
    if metre not in found:
        raise LatentPadsError(f"{corpus} has no {side} bars in {metre}.")
    training, _, test = tunes_by_split(tunes)
    # A bar that several tunes share has the context of the first, and so its number.
    first: dict[bytes, int] = {}
    for number, tune in enumerate(training if side == "training" else test):
        for own in usable_bars([tune], shape).values():
            for row in own.ticks:
                first.setdefault(row.tobytes(), number)
    ticks = found[metre].ticks
    numbers = np.array([first[row.tobytes()] for row in ticks])
    return BarRows.of(to_steps(ticks, metre, steps), Sources(found[metre], steps, numbers))


def locate_corpus(source: str | Path) -> tuple[Path, str | None]:
    """The path of a user's folder or file, or the path and name of a music21 collection."""
    path = Path(source)
    if os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises on a name that is too long)
        return path, None
    bundled = Path(str(distribution("music21").locate_file("music21/corpus")))
    names = sorted(each.name for each in bundled.iterdir() if each.is_dir() and each.name[0] != "_")
    for name in names:
        if name.lower() == str(source).lower():
            return bundled / name, name
    raise LatentPadsError(
        f"There is no folder, file or collection named {source}. "
        f"The collections are {', '.join(names)}."
    )


def _visible_files(root: Path) -> list[Path]:
    """Every file but the hidden ones. Links to folders are followed, each folder once."""
    if not root.is_dir():
        return [root]
    files, seen = [], {root.resolve()}
    for folder, folders, names in os.walk(root, followlinks=True):
        for name in sorted(folders):
            real = Path(folder, name).resolve()
            if name.startswith((".", "__")) or real in seen:
                folders.remove(name)
            seen.add(real)
        files += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(files)


def _display_name(path: Path, root: Path) -> str:
    return printable(path.name if path == root else path.relative_to(root).as_posix())


class _TuneBars(TypedDict):
    entry: int
    """The tune's index in its file."""
    rows: dict[str, list[list[int]]]
    """By metre, a row for each bar: its section, its index in the section, whether its first note
    is tied in, its ticks, and its `Context.row`."""
    opening: list[list[int]]
    whole: list[list[int]]
    """The rows of its `TuneTicks`, or none if they were not asked for."""


@dataclass
class _FileBars:
    """The usable bars of a file's tunes, and what was left out. It is cached as JSON."""

    tunes: list[_TuneBars] = field(default_factory=list)
    left_out: list[tuple[str, str, int]] = field(default_factory=list)
    """Each is a unit ("file", "tune" or "bar"), a reason and a count."""


def _corpus_tune(tune: _TuneBars, path: Path) -> CorpusTune:
    written = {}
    for name, rows in tune["rows"].items():
        metre = Metre.parse(name)
        positions, ticks, context = np.split(np.array(rows), [3, 3 + tick_count(metre)], axis=1)
        requests = Requests(ticks, metre, Contexts.from_rows(context))
        written[metre] = BarSequence(requests, *positions.T)
    whole = TuneTicks.from_rows(np.array(tune["whole"])) if tune["whole"] else None
    return CorpusTune(written, hash_opening(tune["opening"]), path, tune["entry"], whole)


def _read_files(paths: dict[str, Path], jobs: int | None, whole: bool) -> dict[str, _FileBars]:
    """The bars of each file, by its digest: from the cache, or else read in worker processes."""
    cache = _cache_folder() / ("whole" if whole else "bars")
    results = {}
    for digest in paths:
        with suppress(OSError, ValueError, TypeError):  # Absent or half written: read it again.
            results[digest] = _FileBars(**json.loads((cache / f"{digest}.json").read_bytes()))
    missing = [digest for digest in paths if digest not in results]
    if not missing:
        return results
    files = [paths[digest].absolute() for digest in missing]
    with progress_bar("Reading", len(missing), "file") as progress:
        read = partial(_read_file, whole=whole)
        for index, result in map_isolated(read, files, jobs=jobs, seconds=SECONDS_PER_FILE):
            digest = missing[index]
            results[digest] = result or _FileBars([], [("file", "the reader crashed or hung", 1)])
            if result:
                with suppress(OSError):  # With no cache, the next run is only slower.
                    cache.mkdir(parents=True, exist_ok=True)
                    (cache / f"{digest}.json").write_text(json.dumps(vars(result)))
            progress.update()
    return results


def _cache_folder() -> Path:
    """A folder named by a hash of the reading code, so that no change can serve stale bars."""
    package = Path(__file__).parents[1]
    code = sha256(" ".join([sys.version, *map(version, READING_LIBRARIES)]).encode())
    for pattern in READING_CODE:
        for module in sorted(package.glob(pattern)):
            code.update(module.read_bytes())
    return cache_folder("corpus") / code.hexdigest()[:16]


def _read_file(path: Path, whole: bool) -> _FileBars:
    result = _FileBars()
    try:
        found, data = formats.load(path)
        with formats.blaming_the_file(found):
            entries = formats.entries(found, data)
    except Unreadable as error:
        result.left_out.append(("file", error.reason, 1))
        return result
    for index, entry in enumerate(entries):
        try:
            with formats.blaming_the_file(found):
                picker = _BarPicker(entry.parse(Barring()))
                result.tunes.append(picker.pick(index, result))
                if whole:
                    result.tunes[-1]["whole"] = np.column_stack(TuneTicks.of(picker.tune)).tolist()
        except Unreadable as error:
            result.left_out.append(("tune" if len(entries) > 1 else "file", error.reason, 1))
    if len(entries) > 1 and not result.tunes:
        result.left_out.append(("file", "none of its tunes could be used", 1))
    return result


class _BarPicker:
    """Picks out the bars of one tune that are fit to train on."""

    def __init__(self, score: Score) -> None:
        self.tune = tune = read_passage(score).tune
        ends = section_ends(tune)
        # Bars are grouped afresh in each section, so that a group starts where a phrase does.
        bars = (bar for bar in tune.bars if bar.number and bar.start >= 0)
        sections = groupby(bars, lambda bar: bisect_right(ends, bar.start))
        self.sections = [list(section) for _, section in sections]
        self.flaws = {Kind.PADDED: "incomplete", Kind.CROWDED: "too quick for the ticks"}
        if not score.performed:  # Snapping written notes would teach a rhythm that nobody wrote.
            self.flaws[Kind.SNAPPED] = "off the ticks"

    def pick(self, entry: int, result: _FileBars) -> _TuneBars:
        """The tune's usable bars. The others are counted in `result`. Raises if none is usable."""
        reasons: Counter[str] = Counter()
        rows: dict[str, list[list[int]]] = {}
        usable = list(self._usable(ANY_METRE, reasons))
        for section, index, slot in usable:
            bar, context = slot.request
            row = [section, index, int(Kind.TIED_IN in slot.changes), *bar.ticks, *context.row()]
            rows.setdefault(str(slot.metre), []).append(row)
        if not rows:
            commonest = max(reasons, key=reasons.__getitem__, default="incomplete")
            raise Unreadable(f"its bars are {commonest}")
        result.left_out += [("bar", reason, count) for reason, count in reasons.items()]
        opening = _opening(self._usable(FOUR_BEATS, Counter())) or _opening(iter(usable))
        return _TuneBars(entry=entry, rows=rows, opening=opening, whole=[])

    def _usable(self, shape: Shape, reasons: Counter[str]) -> Iterator[tuple[int, int, Slot]]:
        """(section, index in it, slot) for each usable slot. `reasons` counts the others."""
        view = TuneView(self.tune, shape)
        for section, bars in enumerate(self.sections):
            for index, group in enumerate(grouped(bars, shape)):
                slot = view.group(group)
                if isinstance(slot, Unvaried):
                    reasons[_left_out_label(slot)] += 1
                elif flaws := [why for kind, why in self.flaws.items() if kind in slot.changes]:
                    reasons[flaws[0]] += 1
                else:
                    yield section, index, slot


def _left_out_label(bars: Unvaried) -> str:
    if bars.reason.kind is Reason.UNKNOWN_METRE:
        return f"in {bars.metre}"
    if bars.reason.kind is Reason.TOO_LONG:
        return "longer than the metre"
    return "silent" if bars.is_silent else "wider than the model's range"


def _opening(usable: Iterator[tuple[int, int, Slot]]) -> list[list[int]]:
    """The ticks of the first two bars in which a note starts, for `hash_opening`."""
    opening: list[list[int]] = []
    for *_, slot in usable:
        notes = slot.bar.notes[1:] if Kind.TIED_IN in slot.changes else slot.bar.notes
        if notes:
            opening.append(list(Bar.from_notes(notes, slot.bar.metre).ticks))
        if len(opening) == 2:
            break
    return opening
