"""A live page's jobs that run the models: takes, a bar's alternatives, and carrying to echoes.

The models are in another worker, so each job stops whenever it has a question for the page:

- `pads`: bars, by index. The answer is what `pads_from` needs of each, or None if it has no grid.
- `decode`: bars, each with some cells. The answer is the ticks of each cell.
- `predict`: the shapes of the tune model's inputs, whose numbers are in `bytes`. The answer is the
  bytes of its outputs.
"""

import json
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice
from types import coroutine
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from generator.formats.abc import writer as abc
from generator.music.bar import Bar, Ticks
from generator.music.shape import Shape
from generator.music.slots import BarGroup, Slot, TuneView, replace_bars, sounding
from generator.music.tune import Tune
from generator.music.tune_ticks import WIDTH
from generator.remarks import Reason, Remark
from generator.site.document import Data, parts, rebuilt, tick_bar_data
from generator.site.revising import as_heard
from generator.takes.echoes import Echoes
from generator.takes.gap import Predict
from generator.takes.make import make_take
from generator.takes.plan import alternatives as ideas_for
from generator.takes.rules import Rules
from generator.takes.take import FROM_CELLS, Cell, Decoder, Pads, Take, parse_range
from generator.takes.tokens import UNKNOWN, Vectors

ALTERNATIVES = 4
_ALTERNATIVE_AMOUNTS = (2, 4)  # levels from the input: the second only if the first gives too few
_MOST_REASONS = 2
# The cells that are tried for an echo, from the nearest to where the kept one lies.
_ECHO_BATCHES = (slice(0, 32), slice(32, 256))


class Sheet:
    """A document as its models see it, and the page's models as a take's `Decoder`."""

    def __init__(self, document: Data, shape: Shape) -> None:
        tune, played_bars = rebuilt(document)
        self.view = TuneView(as_heard(tune, played_bars), shape)
        # The page's own groups, which stay as they were when a bar before them is left out.
        self.groups = {
            each.number: self.view.group(each.slot.written)
            for each in played_bars
            if each.slot.number
        }
        self.view.groups = list(self.groups.values())
        self.indices = {group.start: index for index, group in self.groups.items()}
        self._pads: dict[Slot, Pads] = {}

    @cached_property
    def echoes(self) -> Echoes:
        return Echoes(self.view.slots)

    async def with_grids(self, groups: Iterable[BarGroup], names: list[str]) -> list[Slot]:
        """Those of the groups that the page's model has pads for, which are then at hand."""
        slots = [group for group in groups if isinstance(group, Slot)]
        found = await _ask_the_page({"pads": [self.indices[slot.start] for slot in slots]})
        pads = {s: pads_from(names, **each) for s, each in zip(slots, found, strict=True) if each}
        self._pads |= pads
        return list(pads)

    def pads(self, slot: Slot) -> Pads:
        return self._pads[slot]

    async def decode(self, cells: Mapping[Slot, Ticks]) -> list[Ticks]:
        wanted = [[self.indices[slot.start], cells[slot].tolist()] for slot in cells]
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


def written_sheet(document: Data, shape: Shape) -> Sheet:
    """The sheet without its variations. It is kept, since a visitor goes from bar to bar."""
    varied = ("varied", "cell", "held")
    bars = [{k: v for k, v in bar.items() if k not in varied} for bar in document["bars"]]
    needed = {key: document[key] for key in ("title", "composer", "tempo", "backing", "notation")}
    return _cached_sheet(json.dumps(needed | {"bars": bars}), shape)


@lru_cache(maxsize=2)  # A score's document has no backing, and a take's has.
def _cached_sheet(document: str, shape: Shape) -> Sheet:
    return Sheet(json.loads(document), shape)


def pads_from(names: Sequence[str], position: ArrayLike, asked: ArrayLike, usual: str) -> Pads:
    """A grid as the page knows it, with a digit in `usual` for each cell."""
    is_usual, levels = np.frombuffer(usual.encode(), "S1") == b"1", np.array(asked)
    return Pads(names, np.array(position), levels, is_usual.reshape([*map(len, levels)]))


@coroutine
def _ask_the_page(question: Data) -> Generator[Data, Any, Any]:
    return (yield question)


async def take(
    shape: Shape, file: bytes, document: Data, names: list[str], options: Data, bars: list[int]
) -> Data:
    """A take that may change the `bars` with these indices.

    For each that it changes, the answer has the `cell`, or else the fields that the bar gains.
    """
    asked = Take(
        options["kind"],
        options.get("amount"),
        options["seed"],
        range=parse_range(options["range"]) if options.get("range") else None,
        keep_rhythm=bool(options.get("keepRhythm")),
        only="only" in options,
    )
    is_of_cells = asked.kind in FROM_CELLS
    sheet = written_sheet(document, shape) if is_of_cells else Sheet(document, shape)
    groups: Sequence[BarGroup] = [sheet.groups[index] for index in bars]
    if is_of_cells:
        groups = await sheet.with_grids(groups, names)
    numbers = [number for group in groups for number in group.numbers]
    outcome = await make_take(asked, sheet.view, numbers, sheet, sheet.predict)

    taken = {sheet.indices[slot.start]: {"cell": cell} for slot, cell in outcome.cells.items()}
    written = {slot.number for slot in outcome.bars if slot not in outcome.cells}
    after = TuneView(outcome.tune, shape)
    for group in groups:
        if written.intersection(group.numbers):
            taken[sheet.indices[group.start]] = _as_input(after, group, asked.kind)
    return {"bars": taken, "remarks": _chief_remarks(outcome.remarks)}


def _as_input(view: TuneView, group: BarGroup, kind: str) -> Data:
    """The fields that make the tune model's notes a bar's input. If the pads' model cannot take
    the bar, they are its variation."""
    notes = sounding(view.tune.notes, group.start, group.end)
    if isinstance(slot := view.group(group.written), Slot):
        edit = tick_bar_data(slot.bar) | {"tiedIn": notes[0].start < group.start}
        return {"edit": edit, "times": list(map(parts, slot.tick_times)), "writtenBy": kind}
    timed = [
        {
            "start": parts(max(note.start, group.start) - group.start),
            "end": parts(min(note.end, group.end) - group.start),
            "pitch": note.pitch,
        }
        for note in notes
    ]
    return {"variation": {"notes": timed, "at": None, "model": "tune"}}


def _chief_remarks(remarks: Sequence[Remark]) -> list[Remark]:
    """The remarks, with only those reasons for leaving bars that account for the most."""
    reasons = [each for each in remarks if isinstance(each.kind, Reason)]
    reasons.sort(key=lambda each: -len(each.bars))
    return [each for each in remarks if each not in reasons] + reasons[:_MOST_REASONS]


async def alternatives(
    shape: Shape, file: bytes, document: Data, names: list[str], bar: int
) -> Data:
    """The best cells for one bar, each with its notes as ABC, or else why there are none."""
    sheet = written_sheet(document, shape)
    slots = await sheet.with_grids([sheet.groups[bar]], names)
    return await best_cells(slots, sheet, sheet.predict)


async def best_cells(slots: list[Slot], decoder: Decoder, predict: Predict) -> Data:
    """The answer of `alternatives`, for one slot or none."""
    if not slots:
        return {"alternatives": [], "remarks": []}
    (slot,) = slots
    found: dict[Bar, Cell] = {}
    for amount in _ALTERNATIVE_AMOUNTS:
        ideas = await ideas_for(Take(amount=amount), slot, [], decoder, predict)
        if cells := [idea[slot] for idea in ideas]:
            (decoded,) = await decoder.decode({slot: np.array(cells)})
            for cell, ticks in zip(cells, decoded, strict=True):
                found.setdefault(Bar.from_array(ticks, slot.bar.metre, slot.key), cell)
        if not ideas or len(found) >= ALTERNATIVES:
            break
    if not found:
        reason = Rules(slot, Take(only=True)).obstacle() or Reason.NO_CELL
        return {"alternatives": [], "remarks": [reason.remark(slot.numbers)]}
    offered = []
    for bar, cell in islice(found.items(), ALTERNATIVES):
        changed = [parts(slot.tick_times[n.start]) for n in bar.notes if n not in slot.bar.notes]
        offered.append({"at": cell, "abc": _bar_abc(slot, bar), "changed": changed})
    return {"alternatives": offered, "remarks": []}


def _bar_abc(slot: Slot, bar: Bar) -> str:
    """A variation on a staff by itself, spelled as it would be in the tune."""
    tune, start, end = slot.view.tune, slot.start, slot.end
    inside = (
        note._replace(start=(on := max(note.start, start)) - start, length=min(note.end, end) - on)
        for note in sounding(replace_bars(tune, {slot: bar}).notes, start, end)
    )
    bars = tuple(each._replace(start=each.start - start) for each in slot.written)
    return abc.file_bytes(replace(Tune("", bars, tuple(inside)), staff=tune.staff)).decode()


def echoes_by_bar(document: Data, shape: Shape) -> dict[int, list[int]]:
    """For each bar that has any, the indices of those that echo it."""
    sheet = written_sheet(document, shape)
    found = {slot: sheet.echoes.of(slot) for slot in sheet.view.slots}
    return {
        sheet.indices[slot.start]: sorted(sheet.indices[each.start] for each in others)
        for slot, others in found.items()
        if others
    }


async def carry(
    shape: Shape, file: bytes, document: Data, names: list[str], bar: int, cell: list[int]
) -> Data:
    """For each bar that echoes what a cell changes in one bar, a cell that changes it alike.

    That is None if the model has none near the same place on that bar's pads.
    """
    sheet = written_sheet(document, shape)
    echoes = sheet.echoes
    (slot,) = await sheet.with_grids([sheet.groups[bar]], names)
    (kept,) = await sheet.decode({slot: np.array([cell])})
    edits = dict(zip(echoes.motifs_of(slot), echoes.edits(slot, kept)[0].tolist(), strict=True))
    echoing = [each for each in echoes.of(slot) if any(map(edits.get, echoes.motifs_of(each)))]
    cells = {}
    for echo in await sheet.with_grids(echoing, names):
        goal = cell + sheet.pads(echo).position - sheet.pads(slot).position
        cells[sheet.indices[echo.start]] = await _matching_cell(sheet, echo, goal, edits)
    return {"cells": cells}


async def _matching_cell(
    sheet: Sheet, slot: Slot, goal: NDArray[np.floating], edits: Mapping[int, int]
) -> list[int] | None:
    """A cell near `goal` that makes these edits, by motif. The bar's other parts stay as written,
    or failing that, it keeps a take's rules."""
    motifs = sheet.echoes.motifs_of(slot)
    wanted, must_match = [edits.get(motif, 0) for motif in motifs], np.isin(motifs, list(edits))
    cells = np.argwhere(np.ones_like(sheet.pads(slot).usual))
    cells = cells[np.square(cells - goal).sum(1).argsort(stable=True)]
    for batch in (cells[each] for each in _ECHO_BATCHES if len(cells[each])):
        (bars,) = await sheet.decode({slot: batch})
        is_right = sheet.echoes.edits(slot, bars) == wanted
        is_allowed = is_right[:, must_match].all(1) & Rules(slot, Take(only=True)).met(bars)
        for matches in (is_right.all(1), is_allowed):
            if matches.any():
                return batch[matches.argmax()].tolist()
    return None
