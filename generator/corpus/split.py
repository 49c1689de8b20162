"""A corpus's bars as a model takes them, divided by tune into training, validation and test."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from generator.music.bar import (
    HOLD,
    TICKS_PER_PULSE,
    Flags,
    Ticks,
    distinct,
    pulses,
    shifts_into_range,
    tick_count,
)
from generator.music.context import ABSENT, Contexts, Requests
from generator.music.metre import COMMON_TIME, Metre, MetreOrSpan, metre_and_bars
from generator.music.shape import ANY_METRE, FOUR_BEATS, Shape, on_steps
from generator.music.similarity import fingerprints, occurs_in_any_key
from generator.music.tune_ticks import TuneTicks

BarsByMetre = dict[MetreOrSpan, Requests]


_HELD_OUT_SHARE = 0.1  # The share of tunes for validation, and the same again for the test.


class BarSequence(NamedTuple):
    """A tune's full, non-silent bars of one metre, in order and at their written pitch."""

    bars: Requests
    section: Ticks
    position: Ticks
    """Each bar's index within its section, counting the bars that were left out."""
    tied_in: Ticks

    def in_groups(self, count: int, metre: MetreOrSpan) -> Requests:
        """Each run of `count` bars, counted from its section's start, as one bar of `metre`."""
        with_room = self.position[: max(len(self.position) - count + 1, 0)]
        firsts = np.flatnonzero(with_room % count == 0)
        lasts = firsts + count - 1
        whole = self.position[lasts] == self.position[firsts] + count - 1
        whole &= self.section[lasts] == self.section[firsts]
        rows = firsts[whole, None] + np.arange(count)
        ticks, context = self.bars.ticks[rows], self.bars.context.take(rows)
        ticks[:, 1:, 0] = np.where(self.tied_in[rows[:, 1:]], HOLD, ticks[:, 1:, 0])
        width = ticks.shape[-1]
        closing = np.where(context.closing >= 0, context.closing + width * np.arange(count), ABSENT)
        joined = Contexts(
            context.scale[:, 0],
            context.before[:, 0],
            context.after[:, -1],
            closing.max(1),
            context.heard.sum(1),
            context.harmony.reshape(-1, count * width),
        )
        return Requests(ticks.reshape(-1, count * width), metre, joined)


class CorpusTune(NamedTuple):
    written: Mapping[Metre, BarSequence]
    split_hash: float
    """Decides which split it is in. It must not change: released checkpoints were trained by it."""
    path: Path = Path()
    entry: int = 0
    """The tune's index in that file."""
    whole: TuneTicks | None = None
    """All its bars in order, if `read_corpus` was asked for them."""


class Split(NamedTuple):
    """Distinct bars, in each metre that has any.

    No held-out bar equals a training bar in any transposition.
    """

    training: BarsByMetre
    validation: BarsByMetre
    """For choosing settings."""
    test: BarsByMetre
    """For reporting."""


def split_tunes(
    tunes: Sequence[CorpusTune], shape: Shape = ANY_METRE, *, hold_some_out: bool = True
) -> Split:
    """The training, validation and test bars for a model of this shape. See `tunes_by_split`."""
    trained_on, *held_out = tunes_by_split(tunes, hold_some_out=hold_some_out)
    views = {each: usable_bars(trained_on, each) for each in {shape, ANY_METRE, FOUR_BEATS}}
    seen = [bars for view in views.values() for bars in view.values()]
    return Split(views[shape], *(unseen_bars(usable_bars(side, shape), seen) for side in held_out))


def tunes_by_split(
    tunes: Sequence[CorpusTune], *, hold_some_out: bool = True
) -> list[list[CorpusTune]]:
    """The training, validation and test tunes, divided by hash in the same way for every model.

    With `hold_some_out`, the tunes with the lowest and highest hash are held out, however few the
    tunes are. Without it, a tune is held out only if it would be in every corpus.
    """
    hashes = np.array([tune.split_hash for tune in tunes])
    lowest, highest = hashes == hashes.min(initial=1), hashes == hashes.max(initial=0)
    test = (hashes <= _HELD_OUT_SHARE) | (hold_some_out & lowest)
    validation = ~test & ((hashes >= 1 - _HELD_OUT_SHARE) | (hold_some_out & highest))
    return [list(compress(tunes, side)) for side in (~test & ~validation, validation, test)]


def hash_opening(opening: Sequence[Sequence[int]]) -> float:
    """A hash in [0, 1) of the ticks of a tune's opening bars, the same in any key.

    So two transcriptions of one tune fall in the same split, whatever else is in the corpus.
    """
    notes = b"".join(fingerprints(np.array([bar]))[0] for bar in opening)
    return int.from_bytes(hashlib.sha256(notes).digest()[:4]) / 2**32


def unseen_bars(held_out: Mapping[MetreOrSpan, Requests], seen: list[Requests]) -> BarsByMetre:
    """The held-out bars that equal no `seen` bar in any key, in any metre with the same ticks."""
    unseen = {}
    for metre, bars in held_out.items():
        if (is_new := ~occurs_in_any_key(bars.ticks, with_same_pulses(seen, metre))).any():
            unseen[metre] = bars.take(is_new)
    return unseen


def usable_bars(tunes: Sequence[CorpusTune], shape: Shape = ANY_METRE) -> BarsByMetre:
    """The tunes' distinct bars that a model of this shape can hold, transposed into its range."""
    found = {}
    for bars in _bars_for_shape(tunes, shape):
        shifts, fits = shifts_into_range(bars.ticks)
        fits &= _fits_steps(bars, shape)
        if fits.any():
            found[bars.metre] = deduplicated(bars.transposed(shifts).take(fits))
    return found


def count_off_steps(tunes: Sequence[CorpusTune], shape: Shape) -> tuple[int, int]:
    """How many bars `usable_bars` drops for being off the model's steps, and out of how many."""
    fits = [_fits_steps(bars, shape) for bars in _bars_for_shape(tunes, shape)]
    return sum(int((~each).sum()) for each in fits), sum(map(len, fits))


def _fits_steps(bars: Requests, shape: Shape) -> Flags:
    return np.all(on_steps(bars.ticks, bars.metre, shape.steps) == bars.ticks, axis=1)


def _bars_for_shape(tunes: Sequence[CorpusTune], shape: Shape) -> Iterator[Requests]:
    """A batch of the tunes' bars for each span of the shape, grouped as the model takes them."""
    found: dict[MetreOrSpan, list[Requests]] = defaultdict(list)
    for tune in tunes:
        for metre, written in tune.written.items():
            if shape.takes(metre):
                seen_as, count = shape.seen_as(metre), shape.at_a_time(metre)
                bars = written.bars if seen_as == metre else written.in_groups(count, seen_as)
                if pulses(seen_as)[0] != pulses(metre)[0]:
                    # A quarter note has no tick for the second and last sixths of a dotted one.
                    between = np.isin(np.arange(bars.ticks.shape[1]) % TICKS_PER_PULSE, (1, 5))
                    bars = bars.take(bars.ticks[:, between].max(1) < 0)
                found[seen_as].append(bars)
    return (Requests.concatenate(found[metre]) for metre in shape.spans if metre in found)


def total_bars(bars: Mapping[MetreOrSpan, Requests]) -> int:
    return sum(len(each.ticks) for each in bars.values())


def with_same_pulses(batches: Iterable[Requests], metre: MetreOrSpan) -> Ticks:
    """The ticks of every batch whose metre has the pulses of `metre`, as 2/2 has those of 4/4."""
    alike = [each.ticks for each in batches if pulses(each.metre) == pulses(metre)]
    return np.concatenate([np.zeros((0, tick_count(metre)), np.int64), *alike])


def pool_cut_time(bars: BarsByMetre) -> BarsByMetre:
    """`bars`, with the bars of 2/2 added to those of 4/4, since they differ only in name."""
    by_name = {metre_and_bars(metre)[0]: each for metre, each in bars.items()}
    alike = [by_name[metre] for metre in (COMMON_TIME, Metre(2, 2)) if metre in by_name]
    return bars | {alike[0].metre: Requests.concatenate(alike)} if COMMON_TIME in by_name else bars


def main_metre(bars: BarsByMetre) -> MetreOrSpan:
    """4/4, as in the paper, unless another metre has over ten times as many bars."""
    counts = {metre: len(each.ticks) for metre, each in pool_cut_time(bars).items()}
    commonest = max(counts, key=counts.__getitem__, default=COMMON_TIME)
    common = next((metre for metre in counts if metre_and_bars(metre)[0] == COMMON_TIME), commonest)
    return common if 10 * counts.get(common, 0) >= counts.get(commonest, 0) else commonest


def deduplicated(bars: Requests) -> Requests:
    """The distinct bars, sorted. Each keeps the context of its first occurrence."""
    return bars.take(np.unique(distinct(bars.ticks)[1], return_index=True)[1])


def sample(bars: Requests, count: int) -> Requests:
    """Up to `count` of the bars, drawn at random with a fixed seed."""
    return bars.take(np.random.default_rng(0).permutation(len(bars.ticks))[:count])
