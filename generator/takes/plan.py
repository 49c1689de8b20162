"""A free, decorated or simple take: a few ideas, each carried to every bar that echoes it.

1. List the cells that each slot could use, and decode them together.
2. Make ideas of them, and have the tune model score each in its place.
3. Choose among the ideas for the whole tune. That is a pure function, so a seed costs nothing.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from generator.music.bar import HOLD, Bar, Ticks, latest_pitches, onsets
from generator.music.context import is_awkward
from generator.music.slots import Slot, TuneView, replace_bars
from generator.music.tune_ticks import TuneTicks, bar_indices
from generator.remarks import Kind, Reason, Remark, merged
from generator.takes.candidates import BATCHES, Candidates, Search, usual_lightest
from generator.takes.echoes import Echoes
from generator.takes.gap import Gap, Predict
from generator.takes.rules import Rules
from generator.takes.take import Cell, Decoder, Outcome, Take

_MOST_IDEAS = 12  # for each slot
_CHOICE = 1.5  # Ideas are sought for this many times the bars that are to change.
_REACH = 8  # bars on either side of an idea, which the tune model reads
_CHANCE = 1  # bits for each bar, by which a seed can favour an idea
_SEEDS_COMPARED = 16
_GAPS_KEPT = 128  # Each holds about half a megabyte.


class Idea(NamedTuple):
    """A candidate for one slot, and a matching one for each slot that echoes what it changes."""

    rows: Mapping[Slot, int]
    """The row of each slot's `Candidates`. The first slot is the one that it started from."""
    edits: Mapping[int, int]
    """What it makes of each motif that those slots have."""
    flaws: tuple[float, ...]
    """Its faults, its misses and the echoes that it breaks. These count before its surprise."""
    surprise: float = 0
    """The bits that it adds to the tune, for each slot that it changes."""


@dataclass(frozen=True)
class Plan:
    """All the ideas that a take can choose from."""

    take: Take
    view: TuneView
    candidates: Mapping[Slot, Candidates]
    ideas: Sequence[Idea]
    reasons: Mapping[Slot, Reason]
    """Why a slot that was offered has no idea."""

    def outcome(self, seed: int) -> Outcome:
        rows = self.choose(seed)
        bars = {slot: self._bar(slot, row) for slot, row in rows.items()}
        remarks = self.on_bars_left(rows)
        earlier = (each for each in range(min(seed, _SEEDS_COMPARED)) if self.choose(each) == rows)
        if rows and (same_as := next(earlier, None)) is not None:
            remarks.append(Kind.SEED_REPEATS.remark(seed=seed, same_as=same_as))
        return Outcome(
            replace_bars(self.view.tune, bars), bars, self.cells(rows), remarks, not rows
        )

    def choose(self, seed: int) -> dict[Slot, int]:
        """The row of `candidates` for each slot that changes."""
        smallest = min((len(idea.rows) for idea in self.ideas), default=0)
        wanted, forced = max(_wanted(self.take, self.view), smallest / 2), self.take.is_forced
        chosen: dict[Slot, int] = {}
        edits: dict[int, int] = {}
        ends = _Ends(self.view)
        for idea in self._in_order(seed):
            rows = {slot: row for slot, row in idea.rows.items() if slot not in chosen}
            bars = {slot: self.candidates[slot].bars[row] for slot, row in rows.items()}
            if not forced and (
                len(rows) < len(idea.rows)
                or any(edits.get(motif, edit) != edit for motif, edit in idea.edits.items())
                or len(chosen) + len(rows) / 2 > wanted
                or (self.take.kind != "simple" and ends.join_awkwardly(bars))
            ):
                continue
            chosen |= rows
            edits |= idea.edits
            ends.add(bars)
        return chosen

    def _in_order(self, seed: int) -> list[Idea]:
        """The least surprising first, give or take some chance. The seed counts through the ideas
        for the very first, so that even a single bar has several takes."""
        ranked = sorted(self.ideas, key=_rank)
        if not ranked:
            return []
        luck = _CHANCE * np.random.default_rng(seed).gumbel(size=len(ranked))
        order = sorted(
            range(len(ranked)), key=lambda k: (ranked[k].flaws, ranked[k].surprise - luck[k])
        )
        # A simple take has one right answer, which no seed should spoil.
        slack = 0 if self.take.kind == "simple" else 1
        faults, misses, _ = ranked[0].flaws
        good = [idea for idea in ranked if idea.flaws[:2] <= (faults, misses + slack)]
        return [good[seed % len(good)], *(ranked[k] for k in order)]

    def cells(self, rows: Mapping[Slot, int]) -> dict[Slot, Cell]:
        return {slot: tuple(self.candidates[slot].cells[rows[slot]].tolist()) for slot in rows}

    def _bar(self, slot: Slot, row: int) -> Bar:
        return Bar.from_array(self.candidates[slot].bars[row], slot.bar.metre, slot.key)

    def on_bars_left(self, chosen: Collection[Slot]) -> list[Remark]:
        """A take that varies only some bars names the others only if it fell short."""
        wanted, reasons = _wanted(self.take, self.view), dict(self.reasons)
        if self.take.share_of_bars == 1:
            reasons = dict.fromkeys(self.candidates.keys() - chosen, Reason.ECHO) | reasons
        elif chosen and len(chosen) + 1 > 0.8 * wanted:
            return []
        in_order = sorted(reasons.items(), key=lambda pair: pair[0].start)
        return merged(reason.remark(slot.numbers) for slot, reason in in_order)


class _Ends:
    """The first and last pitches of the changed slots, by the bar lines that they meet."""

    def __init__(self, view: TuneView) -> None:
        self._came_from = view.detours.came_from
        self._pitches: dict[tuple[Fraction, int], tuple[int, int]] = {}

    def _of(self, bars: Mapping[Slot, Ticks]) -> dict[tuple[Fraction, int], tuple[int, int]]:
        found = {}
        for slot, bar in bars.items():
            new, old = bar[onsets(bar)], slot.bar.array[onsets(slot.bar.array)]
            found[self._came_from.get(slot.start, slot.start), 0] = new[0], old[0]
            found[slot.end, -1] = new[-1], old[-1]
        return found

    def add(self, bars: Mapping[Slot, Ticks]) -> None:
        self._pitches |= self._of(bars)

    def join_awkwardly(self, bars: Mapping[Slot, Ticks]) -> bool:
        own = self._of(bars)
        for (time, side), pitches in own.items():
            if facing := own.get((time, ~side)) or self._pitches.get((time, ~side)):
                now, as_written = is_awkward(np.abs(np.subtract(pitches, facing)))
                if now and not as_written:
                    return True
        return False


class _Groundwork:
    """What all the takes of one tune share, whatever their kind or their decoder."""

    def __init__(self, view: TuneView, predict: Predict) -> None:
        self.view, self.echoes = view, Echoes(view.slots)
        self.lightest = usual_lightest(view.slots) if view.slots else 0
        self.index_of = bar_indices(view.tune)
        # A gap remembers the bars around it, which halves the tune model's work the next time.
        self.gap = lru_cache(_GAPS_KEPT)(
            partial(Gap, predict, TuneTicks.of(view.tune), reach=_REACH)
        )


_groundwork = lru_cache(maxsize=2)(_Groundwork)


async def plan(
    take: Take,
    view: TuneView,
    offered: Sequence[Slot],
    decoder: Decoder,
    predict: Predict,
    first: Slot | None = None,
) -> Plan:
    """The ideas for a take that may change the `offered` slots, or only those from `first`."""
    tune = _groundwork(view, predict)
    searches, reasons = _searches(take, tune, offered, decoder)
    candidates: dict[Slot, Candidates] = {}
    ideas: list[Idea] = []
    tried = {slot: np.zeros((0, 4), np.int64) for slot in searches}
    decoded = {slot: np.zeros((0, len(slot.bar.ticks)), np.int64) for slot in searches}
    lacking = list(searches)
    batches = {slot: search.batches() for slot, search in searches.items()}
    # The written notes come back only near a simple bar's own attributes.
    for batch in range(2 if take.kind == "simple" else len(BATCHES)):
        cells = {slot: batches[slot][batch] for slot in lacking if len(batches[slot][batch])}
        for slot, bars in zip(cells, await decoder.decode(cells), strict=True):
            tried[slot] = np.vstack([tried[slot], cells[slot]])
            decoded[slot] = np.vstack([decoded[slot], bars])
            candidates[slot] = searches[slot].candidates(tried[slot], decoded[slot])
        ideas = _ideas(take, candidates, tune.echoes, first)
        # The first batch should hold just what was asked for. After that, any idea will do.
        is_choosy = batch == 0 and take.kind != "simple"
        found = {
            slot
            for idea in ideas
            for slot, row in idea.rows.items()
            if not is_choosy or candidates[slot].misses[row] + candidates[slot].faults[row] <= 0
        }
        lacking = [slot for slot in searches if slot not in found]
        if not lacking or first in found or len(found) >= _CHOICE * _wanted(take, view):
            break
    if not ideas:  # A weak model's best take is better than none.
        for slot, search in searches.items():
            candidates[slot] = search.candidates(tried[slot], decoded[slot], faulty=True)
        ideas = _ideas(take, candidates, tune.echoes, first)
    for slot in searches.keys() - {slot for idea in ideas for slot in idea.rows}:
        no_cell = Reason.NO_CELL_FOR_MOVE if take.move else Reason.NO_CELL
        reasons[slot] = Reason.ECHO if len(candidates[slot].bars) else no_cell
    scored = await _scored(take, tune, ideas, candidates)
    return Plan(take, view, candidates, scored, reasons)


async def alternatives(
    take: Take, slot: Slot, offered: Sequence[Slot], decoder: Decoder, predict: Predict
) -> list[dict[Slot, Cell]]:
    """The ideas for one slot, best first, each with the cells that carry it to its echoes."""
    echoes = _groundwork(slot.view, predict).echoes.of(slot)
    near = [slot, *(each for each in offered if each in echoes)]
    found = await plan(replace(take, only=True), slot.view, near, decoder, predict, slot)
    return [found.cells(idea.rows) for idea in sorted(found.ideas, key=_rank)]


def _rank(idea: Idea) -> tuple[object, ...]:
    return idea.flaws, idea.surprise


def _wanted(take: Take, view: TuneView) -> float:
    """How many slots should change."""
    return take.share_of_bars * len(view.slots) if take.share_of_bars < 1 else np.inf


def _searches(
    take: Take, tune: _Groundwork, offered: Sequence[Slot], decoder: Decoder
) -> tuple[dict[Slot, Search], dict[Slot, Reason]]:
    """A search for each slot that might change, and the reason why each other cannot."""
    searches, reasons, echoes = {}, {}, tune.echoes
    for slot in offered:
        search = Search(rules := Rules(slot, take), decoder.pads(slot), echoes, tune.lightest)
        if reason := rules.obstacle() or search.obstacle():
            reasons[slot] = reason
        elif slot == tune.view.slots[0] and take.kind != "simple" and not take.is_forced:
            reasons[slot] = Reason.OPENING
        else:
            searches[slot] = search
    if not take.is_forced:
        fixed = [any(slot not in searches for slot, _ in motif) for motif in echoes.motifs]
        for slot in list(searches):
            if all(fixed[motif] for motif in echoes.motifs_of(slot)):
                reasons[slot] = Reason.ECHO
                del searches[slot]
    return searches, reasons


def _ideas(
    take: Take, candidates: Mapping[Slot, Candidates], echoes: Echoes, first: Slot | None
) -> list[Idea]:
    ideas: list[Idea] = []
    seen = set()
    for slot, own in candidates.items():
        if first and slot != first:
            continue
        # Slots with the same motifs would only find each other's ideas again.
        if (motifs := tuple(echoes.motifs_of(slot))) not in seen or take.is_forced:
            seen.add(motifs)
            carried = (
                _carried(take, slot, row, candidates, echoes) for row in range(len(own.bars))
            )
            ideas += islice(filter(None, carried), _MOST_IDEAS)
    return ideas


def _carried(
    take: Take, first: Slot, row: int, candidates: Mapping[Slot, Candidates], echoes: Echoes
) -> Idea | None:
    """The idea that starts from one candidate, or None if some echo has no cell to match it."""
    rows: dict[Slot, int] = {}
    edits: dict[int, int] = {}
    waiting, broken = [first], set()
    for slot in waiting:  # It grows with the echoes of each part that changes.
        if slot in rows or slot in broken:
            continue
        motifs = echoes.motifs_of(slot)
        if slot != first:
            row = _matching(take, candidates.get(slot), [edits.get(each, -1) for each in motifs])
        if row < 0:
            if not take.is_forced:
                return None
            broken.add(slot)
            continue
        rows[slot] = row
        for motif, edit in zip(motifs, candidates[slot].edits[row].tolist(), strict=True):
            if edit and motif not in edits:
                waiting += [other for other, _ in echoes.motifs[motif]]
            # Two bars of one slot may echo each other.
            if edits.setdefault(motif, edit) != edit and not take.is_forced:
                return None
    counted = rows if take.kind == "simple" else [first]
    misses = np.mean([candidates[slot].misses[rows[slot]] for slot in counted])
    faults = sum(candidates[slot].faults[row] for slot, row in rows.items()) / len(rows)
    return Idea(rows, edits, (faults, misses, len(broken)))


def _matching(take: Take, candidates: Candidates | None, edits: list[int]) -> int:
    """The row of the best candidate that has these edits, or -1. An edit of -1 is any at all."""
    if candidates is None:
        return -1
    rows = np.flatnonzero(((candidates.edits == edits) | (np.array(edits) < 0)).all(1))
    if take.kind != "simple":  # An echo should bring no other change with it, if it can help it.
        rows = rows[(candidates.edits[rows] > 0).sum(1).argsort(stable=True)]
    return int(rows[0]) if len(rows) else -1


async def _scored(
    take: Take, tune: _Groundwork, ideas: Sequence[Idea], candidates: Mapping[Slot, Candidates]
) -> list[Idea]:
    """Each idea's first slot is scored with its echoes hidden, since they will change with it."""
    by_slot: dict[Slot, list[Idea]] = {}
    for idea in ideas:
        by_slot.setdefault(next(iter(idea.rows)), []).append(idea)
    scored = []
    for slot, own in by_slot.items():
        bars = np.vstack([slot.bar.array, *(candidates[slot].bars[i.rows[slot]] for i in own)])
        count = tune.view.shape.at_a_time(slot.metre)
        # The tune model reads each bar from a note or a rest, so a tied note starts again.
        opens = np.arange(bars.shape[1]) % (bars.shape[1] // count) == 0
        bars = np.where(opens & (bars == HOLD), latest_pitches(bars), bars)
        bits, each_bar = np.zeros(len(bars)), np.hsplit(bars, count)
        best = min(idea.flaws for idea in own)
        if take.share_of_bars < 1 or sum(idea.flaws == best for idea in own) > 1:
            changing = {bar for idea in own for other in idea.rows for bar in other.written}
            hidden = frozenset(tune.index_of[bar.start] for bar in changing)
            for bar, ticks in zip(slot.written, each_bar, strict=False):
                bits += await tune.gap(tune.index_of[bar.start], hidden).surprise(ticks)
        added = bits[1:] - bits[0]
        scored += [i._replace(surprise=b / len(i.rows)) for i, b in zip(own, added, strict=True)]
    return scored
