"""Read a whole collection of tunes for training."""

import json
import os
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.metadata import distribution, version
from itertools import groupby
from pathlib import Path
from typing import TypedDict

import numpy as np

from generator.arguments import Jobs, checked
from generator.corpus.split import CorpusTune, InOrder, draw_lot, split_tunes
from generator.errors import BadArgument, LatentPadsError, Unreadable
from generator.formats import registry as formats
from generator.formats.reader import read_passage
from generator.formats.score import Barring, Score
from generator.music.bar import METRES, Bar, Ticks, tick_count
from generator.music.context import Contexts, Requests
from generator.music.form import section_ends
from generator.music.metre import Metre
from generator.music.shape import (
    ANY_BAR,
    FOUR_BEATS,
    BarsAtATime,
    Shape,
    StepsInQuarter,
    divides,
    to_steps,
)
from generator.music.slots import (
    Slot,
    TuneView,
    Unvaried,
    grouped,
)
from generator.music.tune import WrittenBar
from generator.output.files import cache_folder
from generator.progress import progress_bar
from generator.remarks import Kind
from generator.words import counted, printable
from generator.workers import map_isolated


class Harvested(TypedDict):
    entry: int
    """Which tune of its file it is, from 0."""
    rows: dict[str, list[list[int]]]
    """By metre, each bar in order: its section, its place in that, whether its first note is tied
    in, its ticks, and its `Context.row`."""
    opening: list[list[int]]


@dataclass
class Harvest:
    """Plain values only, since it is cached as JSON."""

    tunes: list[Harvested] = field(default_factory=list)
    left_out: dict[str, dict[str, int]] = field(default_factory=dict)
    """Counts by "file", "tune" or "bar", and then by reason."""

    def leave_out(self, unit: str, reason: str, count: int = 1) -> None:
        reasons = self.left_out.setdefault(unit, {})
        reasons[reason] = reasons.get(reason, 0) + count


def harvest(path: Path) -> Harvest:
    result = Harvest()
    try:
        found, data = formats.load(path)
        with formats.blaming_the_file(found):
            entries = formats.entries(found, data)
    except Unreadable as error:
        result.leave_out("file", error.reason)
        return result
    for place, entry in enumerate(entries):
        try:
            with formats.blaming_the_file(found):
                result.tunes.append(_Picker(entry.parse(Barring())).pick(place, result))
        except Unreadable as error:
            result.leave_out("tune" if len(entries) > 1 else "file", error.reason)
    if len(entries) > 1 and not result.tunes:
        result.leave_out("file", "none of its tunes could be used")
    return result


class _Picker:
    def __init__(self, score: Score) -> None:
        self.tune = tune = read_passage(score).tune
        ends = sorted(section_ends(tune))
        # Bars are grouped afresh in each section, so that a group starts where a phrase does.
        bars = (bar for bar in tune.bars if bar.number and bar.start >= 0)
        sections = groupby(bars, lambda bar: bisect_right(ends, bar.start))
        self.sections = [list(section) for _, section in sections]
        self.spoilers = {Kind.PADDED: "incomplete", Kind.CROWDED: "too quick for the ticks"}
        if not score.performed:  # Snapping it would teach a rhythm that nobody wrote.
            self.spoilers[Kind.SNAPPED] = "off the ticks"

    def pick(self, entry: int, result: Harvest) -> Harvested:
        reasons: Counter[str] = Counter()
        rows: dict[str, list[list[int]]] = {}
        usable = list(self._usable(ANY_BAR, reasons))
        for section, place, slot in usable:
            bar, context = slot.request
            row = [section, place, int(Kind.TIED_IN in slot.changes), *bar.ticks, *context.row()]
            rows.setdefault(str(slot.metre), []).append(row)
        if not rows:
            commonest = max(reasons, key=reasons.__getitem__, default="incomplete")
            raise Unreadable(f"its bars are {commonest}")
        for reason, count in reasons.items():
            result.leave_out("bar", reason, count)
        opening = _opening(self._usable(FOUR_BEATS, Counter())) or _opening(iter(usable))
        return Harvested(entry=entry, rows=rows, opening=opening)

    def _usable(self, shape: Shape, reasons: Counter[str]) -> Iterator[tuple[int, int, Slot]]:
        view = TuneView(self.tune, shape)
        for section, bars in enumerate(self.sections):
            for place, group in enumerate(grouped(bars, shape)):
                slot = view.group(group)
                if isinstance(slot, Unvaried):
                    reasons[_why_not(slot, group[0])] += 1
                elif spoilt := [why for each, why in self.spoilers.items() if each in slot.changes]:
                    reasons[spoilt[0]] += 1
                else:
                    yield section, place, slot


def _why_not(slot: Unvaried, bar: WrittenBar) -> str:
    if bar.metre not in METRES:
        return f"in {bar.metre}"
    if bar.length > bar.metre.length:
        return "longer than the metre"
    return "silent" if slot.is_silent else "wider than the model's range"


def _opening(usable: Iterator[tuple[int, int, Slot]]) -> list[list[int]]:
    """The notes struck in the first two bars that have any, which decide the tune's `lot`."""
    opening: list[list[int]] = []
    for *_, slot in usable:
        if struck := slot.bar.notes[Kind.TIED_IN in slot.changes :]:
            opening.append(list(Bar.from_notes(struck, slot.bar.metre).ticks))
        if len(opening) == 2:
            break
    return opening


DEFAULT_CORPUS = "oneills1850"
SECONDS_PER_FILE = 300
_READING_CODE = ("corpus/collection.py", "formats/**/*.py", "music/*.py")


@dataclass(frozen=True, repr=False)
class Corpus:
    tunes: list[CorpusTune]
    files_used: int
    collection: str | None
    """The name in music21. None for the user's own files, whose names stay private."""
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
def read_corpus(source: str | Path = DEFAULT_CORPUS, *, jobs: Jobs | None = None) -> Corpus:
    """Read a folder and the folders in it, one file, or a collection that music21 carries.

    Tunes come in the order of their files' hashes, so names, places and `jobs` change nothing.
    A source with no usable music gives a corpus with no tunes, whose summary says why.

    >>> print(read_corpus("ryansMammoth").summary())  # doctest: +SKIP
    """
    root, collection = _locate(source)
    left_out: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    paths: dict[str, Path] = {}
    for path in _files(root):
        try:
            digest = sha256(formats.load(path)[1]).hexdigest()
            if paths.setdefault(digest, path) != path:
                raise Unreadable("a copy of another file")
        except Unreadable as error:
            left_out["file", error.reason][_shown(path, root)] += 1

    harvests = _harvest_all(paths, jobs)
    for digest, result in harvests.items():
        for unit, reasons in result.left_out.items():
            for reason, count in reasons.items():
                left_out[unit, reason][_shown(paths[digest], root)] += count
    tunes = [
        _as_arrays(tune, paths[key]) for key in sorted(harvests) for tune in harvests[key].tunes
    ]
    files_used = sum(bool(result.tunes) for result in harvests.values())
    return Corpus(tunes, files_used, collection, dict(left_out))


def _as_arrays(tune: Harvested, path: Path) -> CorpusTune:
    written = {}
    for name, rows in tune["rows"].items():
        metre = Metre.parse(name)
        facts, ticks, context = np.split(np.array(rows), [3, 3 + tick_count(metre)], axis=1)
        written[metre] = InOrder(Requests(ticks, metre, Contexts.from_rows(context)), *facts.T)
    return CorpusTune(written, draw_lot(tune["opening"]), path, tune["entry"])


def _locate(source: str | Path) -> tuple[Path, str | None]:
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


def _files(root: Path) -> list[Path]:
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


def _shown(path: Path, root: Path) -> str:
    return printable(path.name if path == root else path.relative_to(root).as_posix())


def _harvest_all(paths: dict[str, Path], jobs: int | None) -> dict[str, Harvest]:
    cache = _cache_folder()
    harvests = {}
    for digest in paths:
        with suppress(OSError, ValueError, TypeError):  # Absent or half written: read it again.
            harvests[digest] = Harvest(**json.loads((cache / f"{digest}.json").read_bytes()))
    missing = [digest for digest in paths if digest not in harvests]
    if not missing:
        return harvests
    files = [paths[digest].absolute() for digest in missing]
    with progress_bar("Reading", len(missing), "file") as progress:
        for index, result in map_isolated(harvest, files, jobs=jobs, seconds=SECONDS_PER_FILE):
            digest = missing[index]
            harvests[digest] = result or Harvest([], {"file": {"the reader crashed or hung": 1}})
            if result:
                with suppress(OSError):  # With no cache, the next run is only slower.
                    cache.mkdir(parents=True, exist_ok=True)
                    (cache / f"{digest}.json").write_text(json.dumps(vars(result)))
            progress.update()
    return harvests


def _cache_folder() -> Path:
    """Named for the code that reads, so that no change to it can serve stale bars."""
    package = Path(__file__).parents[1]
    code = sha256(f"{version('mido')} {version('chardet')}".encode())
    for pattern in _READING_CODE:
        for module in sorted(package.glob(pattern)):
            code.update(module.read_bytes())
    return cache_folder("corpus") / code.hexdigest()[:16]


@checked
def training_bars(
    corpus: str | Path = DEFAULT_CORPUS,
    metre: Metre | str = "4/4",
    *,
    bars: BarsAtATime = 1,
    steps: StepsInQuarter | None = None,
) -> Ticks:
    """The distinct bars (n, ticks) of the tunes that `build` and `evaluate` never score on.

    In 4/4 they include 2/2, 12/8, and pairs of 2/4 or 6/8, as a four-beat model is given them.
    With a model's own `bars` and `steps`, the rows are as its `encode` gets them.

    >>> training_bars("bach").shape[1]  # doctest: +SKIP
    24
    """
    return _side("training", corpus, metre, bars, steps)


@checked
def held_out_bars(
    corpus: str | Path = DEFAULT_CORPUS,
    metre: Metre | str = "4/4",
    *,
    bars: BarsAtATime = 1,
    steps: StepsInQuarter | None = None,
) -> Ticks:
    """As `training_bars`, but those that `evaluate` scores: none is a training bar in any key.

    >>> load_checkpoint("paper.pt").encode(held_out_bars()).shape[1]  # doctest: +SKIP
    256
    """
    return _side("test", corpus, metre, bars, steps)


def _side(side: str, corpus: str | Path, named: Metre | str, bars: int, steps: int | None) -> Ticks:
    shape = Shape((Metre.parse(str(named)),), bars=bars, steps=steps)
    (metre,) = shape.spans
    if steps and not divides(steps, metre):
        raise BadArgument("steps", f"cannot be {steps} to a quarter note in {named}.")
    found = getattr(split_tunes(read_corpus(corpus).tunes, shape), side)
    if metre not in found:
        raise LatentPadsError(f"{corpus} has no {side} bars in {metre}.")
    return to_steps(found[metre].ticks, metre, steps)
