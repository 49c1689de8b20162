"""All that a live page asks of Python. It runs in the visitor's browser, in Pyodide.

Each job takes plain JSON values and the bytes of the tune's file, if it has one. The reading,
the takes and the writing are those of the commands.
"""

import json
import re
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from types import coroutine
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from generator.errors import BadArgument, LatentPadsError
from generator.formats import registry
from generator.formats.abc import writer as abc
from generator.formats.reader import read_bytes
from generator.formats.writer import FOLDERS, hand_over
from generator.music.arranging import at_tempo
from generator.music.bar import Ticks
from generator.music.metre import Metre
from generator.music.passage import Passage
from generator.music.shape import Shape
from generator.music.slots import BarGroup, Slot, TuneView
from generator.music.tune import Tune
from generator.music.tune_ticks import WIDTH
from generator.remarks import PAGE, Kind
from generator.site.document import (
    Data,
    PlayedBar,
    played_at,
    played_bars_of,
    rebuilt,
    tick_bar_data,
    tune_data,
    with_changes,
)
from generator.takes.echoes import Echoes
from generator.takes.make import make_take
from generator.takes.plan import alternatives
from generator.takes.take import Pads, Take
from generator.takes.tokens import UNKNOWN, Vectors


def answer(job: str, details: str, file: bytes) -> tuple[str, bytes]:
    """Run a job, and return its answer as JSON and any file that it made. The page's only entry."""
    asked = json.loads(details)
    metres, pitches, *others = asked.pop("shape")
    shape = Shape(tuple(map(Metre.parse, metres)), range(*pitches), *others)
    try:
        found = _JOBS[job](shape, file, **asked)
    except LatentPadsError as error:
        found = {"refusal": str(error)}
    made = found.pop("bytes", b"")
    found["remarks"] = PAGE.sentences(found.get("remarks", ()))
    return json.dumps(found), made


def shape_data(shape: Shape) -> list[Any]:
    """A model's shape as JSON, which the page sends back with each job."""
    metres, pitches, *others = shape
    return [list(map(str, metres)), [pitches.start, pitches.stop], *others]


def score_abc(tune: Tune) -> str:
    """The melody, chords, words and form as ABC. The page itself shows the title and composer."""
    # abcjs cannot choose line breaks around a block of text.
    tune = replace(tune, markings=tuple(each for each in tune.markings if each.kind != "text"))
    return abc.file_bytes(replace(tune, title="", composer="", backing=(), program=0)).decode()


def built_abc(tune: Tune, tempo: float) -> str:
    """The ABC that a site publishes, which has no words."""
    return score_abc(played_at(replace(tune, words=(), more_words=()), tempo))


def read(shape: Shape, file: bytes, name: str, options: dict[str, str]) -> Data:
    """A file as a document, with the choices for the page's form. If the tune cannot be read, the
    answer is the fault and the titles of the file's tunes."""
    try:
        passage = _read(file, name, **options)
    except LatentPadsError as error:
        titles = _numbered_titles(file, name)
        choices = {"tune": {"list": titles, "found": 1}} if titles else None
        return {"fault": str(error), "choices": choices}
    origin, first = passage.origin, passage.tune.first_bar
    assert origin
    # The value that gives this reading again. Bars that were found are not timed as the file is.
    found = (dict(r.values)["time"] for r in passage.remarks if r.kind is Kind.DOWNBEAT_FOUND)
    downbeat: Any = next(found, -origin.shift) if origin.downbeat is None else origin.downbeat
    title = passage.title or PurePath(name).stem
    tune = tune_data(passage, shape, title=title, private=True)
    return {
        "tune": tune,
        "choices": {
            "tune": {"list": _numbered(origin.titles), "found": origin.entry + 1},
            "track": {"list": origin.tracks, "found": origin.track},
            "metre": {"found": str(first.metre)},
            "key": {"found": str(first.key)},
            "downbeat": {"found": f"{round(float(downbeat), 4):.10g}"},
        },
    }


@lru_cache(maxsize=2)
def _read(file: bytes, name: str, **options: str) -> Passage:
    """Read a file with the options that the visitor typed into the form."""
    chosen: dict[str, Any] = dict(options)
    for option in {"tune", "track"} & set(options):
        chosen[option] = int(options[option])
    if "downbeat" in options:
        if not re.fullmatch(r"\d{0,5}[.,]?\d{1,9}", options["downbeat"]):
            raise BadArgument(
                PAGE.option("downbeat"), "takes a number of quarter notes, such as 1.5."
            )
        chosen["downbeat"] = float(options["downbeat"].replace(",", "."))
    return read_bytes(file, name, **chosen)


def _numbered_titles(file: bytes, name: str) -> list[str]:
    with suppress(LatentPadsError):
        found = registry.identify(file, name, len(file))
        with registry.blaming_the_file(found):
            return _numbered(tuple(entry.title for entry in registry.entries(found, file)))
    return []


def _numbered(titles: tuple[str, ...]) -> list[str]:
    return [f"{number}. {title or 'Untitled'}" for number, title in enumerate(titles, 1)]


def staff(shape: Shape, file: bytes, document: Data, alone: bool = False) -> Data:
    """ABC for the document as drawn and varied. A bar shown `alone` has no words or tempo."""
    tune, played_bars = rebuilt(document)
    tune = with_changes(with_changes(tune, played_bars, "drawn"), played_bars, "varied")
    return {"abc": score_abc(replace(tune, words=(), more_words=(), tempo=None) if alone else tune)}


def write(
    shape: Shape,
    file: bytes,
    document: Data,
    suffix: str,
    tempo: float | None = None,
    program: int | None = None,
    accompanied: bool = True,
) -> Data:
    """The file that `vary` would write, with any `tempo` and `program` that the visitor chose."""
    passage, played_bars = _passage_of(shape, file, document)
    tune = with_changes(with_changes(passage.tune, played_bars, "drawn"), played_bars, "varied")
    folder = FOLDERS[suffix]
    is_own = passage.origin and passage.origin.format.lower() == folder
    if not is_own:
        tune = replace(tune, title=document["title"])
    # A score's own file can take new notes and nothing else, and a tempo to practise at is not
    # worth all that the file would lose.
    if folder == "midi" or not is_own:
        tune = at_tempo(tune, tempo) if tempo else tune
        tune = tune if program is None else replace(tune, program=program)
    if folder == "midi" and not accompanied:
        tune = replace(tune, chords=(), backing=())
    content, remarks = hand_over(passage, [("", tune)], suffix)
    return {"bytes": content, "remarks": remarks}


def _passage_of(shape: Shape, file: bytes, document: Data) -> tuple[Passage, list[PlayedBar]]:
    """The document's passage and played bars. The passage is read from the visitor's file, which
    holds more, if that still has the same bars, and is otherwise rebuilt from the document."""
    extras: frozenset[str] = frozenset()
    with suppress(LatentPadsError):  # A later release may read the file otherwise.
        if own := document["file"]:
            passage = _read(file, own["name"], **own["options"])
            bars = tune_data(passage, shape)["bars"]
            played = [each["read"] for each in document["bars"] if each["played"]]
            if [each["read"] for each in bars] == played:
                return passage, played_bars_of(passage.tune, document)
            extras = passage.extras
    tune, played_bars = rebuilt(document)
    return Passage(tune, extras=extras), played_bars


def echoes(shape: Shape, file: bytes, document: Data) -> Data:
    """For each of the document's bars that the model takes, the others that echo it."""
    view, index_of = _view_of(shape, file, document)
    found = Echoes(view.slots)
    return {
        "echoes": {index_of[s]: sorted(map(index_of.__getitem__, found.of(s))) for s in view.slots}
    }


def begin_take(
    shape: Shape,
    file: bytes,
    document: Data,
    take: Data,
    names: list[str],
    pads: list[Data | None],
    alternatives_to: int | None = None,
) -> Data:
    """Start a take, or a search for the alternatives to one bar, and end any that has begun.

    `pads` has an item for each of the document's bars: None if it is to stay, and otherwise what
    `pads_from` needs, or nothing for a take that uses no cells. The answer has one of these:

    - `decode`: cells, by bar. Give `continue_take` their bars.
    - `predict`: the shapes of the tune model's inputs, whose numbers are in the answer's bytes.
      Give `continue_take` the bytes of its outputs.
    - `bars`: for each of the document's, None, the `cell` that it takes, or its new `input`.
    - `alternatives`: best first, each with a cell for the bar and its echoes, by their indices.
    """
    global _taking
    view, index_of = _view_of(shape, file, document)
    _taking = _take(Take(**take), view, _PageModels(names, index_of, pads), alternatives_to)
    return _taking.send(None)


def continue_take(shape: Shape, file: bytes, bars: list[list[list[int]]] | None = None) -> Data:
    return _taking.send(file if bars is None else bars)


def pads_from(names: Sequence[str], position: ArrayLike, asked: ArrayLike, usual: str) -> Pads:
    """A grid as the page knows it, with a digit in `usual` for each cell."""
    is_usual, levels = np.frombuffer(usual.encode(), "S1") == b"1", np.array(asked)
    return Pads(names, np.array(position), levels, is_usual.reshape([*map(len, levels)]))


@coroutine
def _ask_the_page(question: Data) -> Generator[Data, Any, Any]:
    """Suspend the take until `continue_take` brings the answer."""
    return (yield question)


class _PageModels(NamedTuple):
    """The models, which run in another of the page's workers."""

    names: list[str]
    index_of: Mapping[BarGroup, int]
    given: list[Any]

    def pads(self, slot: Slot) -> Pads:
        return pads_from(self.names, **self.given[self.index_of[slot]])

    async def decode(self, cells: Mapping[Slot, Ticks]) -> list[Ticks]:
        wanted = [[self.index_of[slot], cells[slot].tolist()] for slot in cells]
        return [np.array(bars) for bars in await _ask_the_page({"decode": wanted})]

    async def predict(self, tokens: Ticks, relations: Vectors, memory: Vectors) -> list[Vectors]:
        inputs = {"tokens": tokens.astype(np.int32), "relations": relations, "memory": memory}
        shapes = {name: each.shape for name, each in inputs.items()}
        numbers = b"".join(each.tobytes() for each in inputs.values())
        outputs = np.frombuffer(await _ask_the_page({"predict": shapes, "bytes": numbers}), "<f4")
        new = len(relations)
        lengths, pitches, memory = np.split(outputs, new * np.cumsum([WIDTH + 1, UNKNOWN]))
        return [
            lengths.reshape(new, -1),
            pitches.reshape(new, -1),
            memory.reshape(len(tokens.T), -1),
        ]


def _view_of(shape: Shape, file: bytes, document: Data) -> tuple[TuneView, dict[BarGroup, int]]:
    """The tune with what was drawn on it, and the document's index for each of its groups."""
    passage, played_bars = _passage_of(shape, file, document)
    view = TuneView(with_changes(passage.tune, played_bars, "drawn"), shape)
    # The page's own groups stay as they were when a bar before them is left out.
    numbered = [each for each in played_bars if each.slot.number]
    view.groups = [view.group(each.slot.written) for each in numbered]
    return view, {group: each.number for group, each in zip(view.groups, numbered, strict=True)}


async def _take(take: Take, view: TuneView, models: _PageModels, bar: int | None) -> None:
    index_of = models.index_of
    offered = [group for group in view.groups if models.given[index_of[group]] is not None]
    if bar is not None:
        slots = {index_of[each]: each for each in offered if isinstance(each, Slot)}
        found = await alternatives(take, slots[bar], [*slots.values()], models, models.predict)
        cells = [{index_of[slot]: cell for slot, cell in each.items()} for each in found]
        await _ask_the_page({"alternatives": cells})
    numbers = [number for group in offered for number in group.numbers]
    outcome = await make_take(take, view, numbers, models, models.predict)
    changed, after = {slot.number for slot in outcome.bars}, TuneView(outcome.tune, view.shape)
    bars: list[Data | None] = [None] * len(models.given)
    for group in offered:
        if isinstance(group, Slot) and group in outcome.cells:
            bars[index_of[group]] = {"cell": outcome.cells[group]}
        elif changed.intersection(group.numbers) and view.shape.takes(group.metre):
            bars[index_of[group]] = {"input": tick_bar_data(after.slot(group.written).bar)}
    await _ask_the_page({"bars": bars, "remarks": outcome.remarks})


_taking: Coroutine[Data, Any, None]
_JOBS: dict[str, Callable[..., Data]] = {
    job.__name__: job for job in (read, staff, write, echoes, begin_take, continue_take)
}
