"""All that a live page asks of Python. It runs in the visitor's browser, in Pyodide.

Each job takes plain JSON values and the bytes of the tune's file, if it has one. The reading,
the takes and the writing are those of the commands.
"""

import json
import re
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from typing import Any

import numpy as np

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
from generator.music.slots import Slot, TuneView
from generator.music.tune import Tune
from generator.remarks import PAGE, Kind
from generator.site.document import (
    Data,
    PlayedBar,
    played_at,
    played_bars_of,
    rebuilt,
    tune_data,
    with_changes,
)
from generator.takes.take import Choice, Pads, Take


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


def begin_take(
    shape: Shape, file: bytes, document: Data, take: Data, names: list[str], pads: list[Data | None]
) -> Data:
    """`pads` has an item for each of the document's bars, which is None unless it is to be varied.

    The answer names a `bar` and the `cells` of it to decode for `continue_take`, or else gives the
    cell that is `chosen` for each bar. A new take ends any that is still being made.
    """
    global _taking
    _taking = _take(shape, file, document, Take(**take), names, pads)
    return next(_taking)


def continue_take(shape: Shape, file: bytes, bars: list[list[int]]) -> Data:
    return _taking.send(np.array(bars, dtype=np.int64))


def _take(
    shape: Shape, file: bytes, document: Data, take: Take, names: list[str], pads: list[Data | None]
) -> Generator[Data, Ticks, None]:
    passage, played_bars = _passage_of(shape, file, document)
    tune = with_changes(passage.tune, played_bars, "drawn")
    view = TuneView(tune, shape)
    wanted = {
        slot: (each.number, grid)
        for each in played_bars
        if (grid := pads[each.number]) and isinstance(slot := view.group(each.slot.written), Slot)
    }

    def pads_of(slot: Slot) -> Pads:
        grid = wanted[slot][1]
        asked, usual = np.array(grid["asked"]), np.frombuffer(grid["usual"].encode(), "S1") == b"1"
        return Pads(names, np.array(grid["position"]), asked, usual.reshape([*map(len, asked)]))

    choosing = take.of(list(wanted), pads_of)
    try:
        slot, cells = next(choosing)
        while True:
            slot, cells = choosing.send((yield {"bar": wanted[slot][0], "cells": cells.tolist()}))
    except StopIteration as end:
        choices: dict[Slot, Choice] = end.value
    chosen = {wanted[slot][0]: choice.cell for slot, choice in choices.items()}
    yield {"chosen": list(map(chosen.get, range(len(pads)))), "remarks": take.remarks(choices)}


_taking: Generator[Data, Ticks, None]
_JOBS: dict[str, Callable[..., Data]] = {
    job.__name__: job for job in (read, staff, write, begin_take, continue_take)
}
