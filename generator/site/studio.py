"""All that a live page asks of Python. It runs in the visitor's browser, in Pyodide.

Each job takes the main model's shape, the bytes of the tune's file if it has one, and plain JSON
values. The reading, the takes and the writing are those of the commands.
"""

import json
import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePath
from typing import Any

from generator.errors import BadArgument, LatentPadsError
from generator.formats import registry
from generator.formats.abc import writer as abc
from generator.formats.reader import read_bytes
from generator.formats.writer import FOLDERS, hand_over
from generator.music.arranging import at_tempo
from generator.music.key import Key
from generator.music.metre import Metre
from generator.music.passage import Passage
from generator.music.shape import Shape
from generator.music.tune import Tune
from generator.remarks import PAGE, Kind
from generator.site.document import Data, PlayedBar, played_bars_of, rebuilt, tune_data
from generator.site.revising import as_heard, corrected, empty_tune, revised
from generator.site.takes import alternatives, carry, echoes_by_bar, take, written_sheet

# The jobs that are waiting for the page to run a model, by their tickets.
_waiting: dict[int, Coroutine[Data, Any, Data]] = {}


def answer(job: str, details: str, file: bytes) -> tuple[str, bytes]:
    """Run a job, and return its answer as JSON and any file that it made. The page's only entry.

    A job of `takes.py` may answer with a `question`. The job "resume" then brings the `reply`.
    """
    asked = json.loads(details)
    metres, pitches, *others = asked.pop("shape")
    shape = Shape(tuple(map(Metre.parse, metres)), range(*pitches), *others)
    ticket = asked.pop("ticket")
    try:
        if job == "resume":
            found = _advance(_waiting.pop(ticket), ticket, asked.get("reply", file))
        elif isinstance(found := _JOBS[job](shape, file, **asked), Coroutine):
            found = _advance(found, ticket, None)
    except LatentPadsError as error:
        found = {"refusal": _worded(error)}
    made = found.pop("bytes", b"")
    found["remarks"] = PAGE.sentences(found.get("remarks", ()))
    return json.dumps(found), made


def _advance(job: Coroutine[Data, Any, Data], ticket: int, reply: Any) -> Data:
    """Run a job until it ends, or has a question for the page."""
    try:
        question = job.send(reply)
    except StopIteration as ended:
        return ended.value
    _waiting[ticket] = job
    return {"bytes": question.pop("bytes", b""), "question": question}


def _worded(error: LatentPadsError) -> str:
    """An error's message, with any option named as the page labels it."""
    if isinstance(error, BadArgument):
        return f"{PAGE.option(error.name)} {error.fault}"
    return str(error)


def shape_data(shape: Shape) -> list[Any]:
    """A model's shape as JSON, which the page sends back with each job."""
    metres, pitches, *others = shape
    return [list(map(str, metres)), [pitches.start, pitches.stop], *others]


def read(
    shape: Shape, file: bytes, name: str, options: dict[str, str], earlier: Data | None = None
) -> Data:
    """A file as a document, with the choices for the page's form. If the tune cannot be read, the
    answer is the fault and the titles of the file's tunes.

    `earlier` is another reading of the file. `isCarried` says whether its work fits this one.
    """
    try:
        passage = _read(file, name, **options)
    except LatentPadsError as error:
        titles = _numbered_titles(file, name)
        choices = {"tune": {"list": titles, "found": 1}} if titles else None
        return {"fault": _worded(error), "choices": choices}
    origin, first = passage.origin, passage.tune.first_bar
    assert origin
    # The value that gives this reading again. Bars that were found are not timed as the file is.
    found = (dict(r.values)["time"] for r in passage.remarks if r.kind is Kind.DOWNBEAT_FOUND)
    downbeat: Any = next(found, -origin.shift) if origin.downbeat is None else origin.downbeat
    carried = None
    if earlier:
        carried = corrected(
            passage, _read(file, name, **earlier["file"]["options"]), earlier, shape
        )
    title = passage.title or PurePath(name).stem
    return {
        "tune": carried or tune_data(passage, shape, title=title, private=True),
        "isCarried": bool(carried),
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
            raise BadArgument("downbeat", "takes a number of quarter notes, such as 1.5.")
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


def empty_sheet(shape: Shape, file: bytes, title: str, key: str, metre: str, bars: str) -> Data:
    tune = empty_tune(title, Key.parse(key), Metre.parse(metre), int(bars))
    return {"tune": tune_data(Passage(tune), shape, private=True) | {"remarks": []}}


def revise(shape: Shape, file: bytes, document: Data, change: Data) -> Data:
    tune, remarks = revised(document, shape, **change)
    return {"tune": tune, "remarks": remarks}


def context(shape: Shape, file: bytes, document: Data, bar: int) -> Data:
    """A bar's context, given what has been drawn on the tune. None if it is not played."""
    sheet = written_sheet(document, shape)
    group = sheet.groups.get(bar)
    return {"context": group and sheet.view.slot(group.written).request.context.row()}


def score(shape: Shape, file: bytes, document: Data, alone: bool = False) -> Data:
    """The melody, chords, words and form as ABC, and which bars echo which.

    The page itself shows the title and composer. A bar shown `alone` has no words or tempo.
    """
    tune = as_heard(*rebuilt(document | {"backing": []}))
    # abcjs cannot choose line breaks around a block of text.
    markings = tuple(each for each in tune.markings if each.kind != "text")
    tune = replace(tune, title="", composer="", program=0, markings=markings)
    if alone:
        return {"abc": abc.file_bytes(replace(tune, words=(), more_words=(), tempo=None)).decode()}
    return {"abc": abc.file_bytes(tune).decode(), "echoes": echoes_by_bar(document, shape)}


def write(
    shape: Shape,
    file: bytes,
    document: Data,
    suffix: str,
    takes: list[tuple[str, list[Any]]] | None = None,
    tempo: float | None = None,
    program: int | None = None,
    accompanied: bool = True,
) -> Data:
    """The file that `vary` would write, with any `tempo` and `program` that the visitor chose.

    With `takes`, it holds a set. Each has a heading, and each bar's varied notes or None.
    """
    passage, played_bars = _passage_of(shape, file, document)
    folder = FOLDERS[suffix]
    is_own = not takes and passage.origin and passage.origin.format.lower() == folder

    def written(varied: list[Any]) -> Tune:
        bars = [b._replace(data=b.data | {"varied": varied[b.number]}) for b in played_bars]
        tune = as_heard(passage.tune, bars)
        if not is_own:
            tune = replace(tune, title=document["title"])
        # A score's own file can take new notes and nothing else, and a tempo to practise at is not
        # worth all that the file would lose.
        if folder == "midi" or not is_own:
            tune = at_tempo(tune, tempo) if tempo else tune
            tune = tune if program is None else replace(tune, program=program)
        if folder == "midi" and not accompanied:
            tune = replace(tune, chords=(), backing=())
        return tune

    takes = takes or [("", [bar.get("varied") for bar in document["bars"]])]
    content, remarks = hand_over(passage, [(name, written(each)) for name, each in takes], suffix)
    return {"bytes": content, "remarks": remarks}


def _passage_of(shape: Shape, file: bytes, document: Data) -> tuple[Passage, list[PlayedBar]]:
    """The document's passage and played bars. The passage is read from the visitor's file, which
    holds more, if that still has the same bars and chords. Otherwise it is rebuilt."""

    def music(bars: list[Data]) -> list[Any]:
        return [(bar["read"], bar["chords"]) for bar in bars if bar.get("played", True)]

    extras: frozenset[str] = frozenset()
    with suppress(LatentPadsError):  # A later release may read the file otherwise.
        if own := document["file"]:
            passage = _read(file, own["name"], **own["options"])
            if music(tune_data(passage, shape)["bars"]) == music(document["bars"]):
                return passage, played_bars_of(passage.tune, document)
            extras = passage.extras
    tune, played_bars = rebuilt(document)
    return Passage(tune, extras=extras), played_bars


_JOBS: dict[str, Callable[..., Any]] = {
    job.__name__: job
    for job in (read, empty_sheet, revise, context, score, write, take, alternatives, carry)
}
