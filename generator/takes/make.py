"""Making a take of any kind."""

from collections.abc import Collection
from fractions import Fraction
from itertools import pairwise

from generator.music.arranging import shifted
from generator.music.form import playing_order, unfolded
from generator.music.shape import ANY_METRE
from generator.music.slots import (
    BarGroup,
    Slot,
    TuneView,
    Unvaried,
    notes_in_bar,
    replace_notes,
    slot_remarks,
)
from generator.music.tune import Tune, index_at, index_before
from generator.remarks import Kind, Remark
from generator.takes.gap import Predict
from generator.takes.new_bars import fitted_bars, new_bars
from generator.takes.plan import plan
from generator.takes.take import FROM_CELLS, Decoder, Outcome, Take


async def make_take(
    take: Take, view: TuneView, numbers: Collection[int], decoder: Decoder | None, predict: Predict
) -> Outcome:
    """A take that may change the bars with these numbers.

    `view` is the decoder's, and `new` and `fit` need no decoder.
    """
    if take.kind == "new" and take.only and (early := _first_start(view.tune, numbers)) < 0:
        # The tune model reads from time zero, and these bars were taken for an introduction.
        later = TuneView(shifted(view.tune, -early), ANY_METRE)
        outcome = await make_take(take, later, numbers, decoder, predict)
        return outcome._replace(tune=shifted(outcome.tune, early))
    if take.kind not in FROM_CELLS:
        view = TuneView(view.tune, ANY_METRE)
    named = set(numbers)
    groups = [group for group in view.groups if named.intersection(group.numbers)]
    if take.kind == "new":
        groups = [
            view.slot(group.written) if _is_gap(group) else group
            for group in groups
            if take.only or _is_gap(group)
        ]
    slots = [group for group in groups if isinstance(group, Slot)]
    if decoder and take.kind in FROM_CELLS:
        outcome = (await plan(take, view, slots, decoder, predict)).outcome(take.seed)
        before = slot_remarks([g for g in groups if g in outcome.bars or isinstance(g, Unvaried)])
    elif take.kind == "new" and not groups:
        return Outcome(view.tune, {}, {}, [Kind.NO_SILENT_BAR.remark()], failed=True)
    else:
        write = new_bars if take.kind == "new" else fitted_bars
        outcome = await write(take, view, slots, predict)
        before = slot_remarks([group for group in groups if isinstance(group, Unvaried)])
        if written := sorted(slot.number for slot in outcome.bars):
            verb = "wrote" if take.kind == "new" else "fitted"
            before.append(Kind.BY_TUNE_MODEL.remark(written, verb=verb))
    return outcome._replace(remarks=[*before, *outcome.remarks, *_on_range(take, outcome.tune)])


def _first_start(tune: Tune, numbers: Collection[int]) -> Fraction:
    return min((bar.start for bar in tune.bars if bar.number in numbers), default=Fraction(0))


def _is_gap(group: Slot | Unvaried) -> bool:
    """Whether it is a silent bar of the tune itself, and not of an introduction."""
    return isinstance(group, Unvaried) and group.is_silent and group.start >= 0


def _on_range(take: Take, tune: Tune) -> list[Remark]:
    low, high = take.range or (0, 127)
    outside = (note for note in tune.notes if not low <= note.pitch <= high)
    numbers = sorted({tune.bars[index_at(tune.bars, note.start)].number for note in outside} - {0})
    return [Kind.OUT_OF_RANGE.remark(numbers)] if numbers else []


def on_the_repeat(written: Tune, take: Tune) -> Tune:
    """The tune written out as it is played, and as the take except where a repeat is to follow."""
    whole, varied, route = unfolded(written), unfolded(take), playing_order(written)
    now, heard, first_times = whole.bars[0].start, set(), []
    for (start, end), (next_start, _) in pairwise(route):
        for bar in written.bars[
            index_at(written.bars, start) : index_before(written.bars, end) + 1
        ]:
            if bar not in heard and next_start < min(bar.end, end):
                first_times.append(now + max(bar.start, start) - start)
            heard.add(bar)
        now += end - start
    as_written = {index_at(whole.bars, time) for time in first_times}
    melodies = {
        BarGroup((bar,)): notes
        for index, bar in enumerate(whole.bars)
        if index not in as_written
        and (notes := notes_in_bar(varied, bar)) != notes_in_bar(whole, bar)
    }
    return replace_notes(whole, melodies)
