"""A four-beat model takes short bars in pairs, so it is never handed half of one."""

from collections.abc import Callable, Collection
from dataclasses import replace

from generator.arguments import BarCount
from generator.music.metre import Metre
from generator.music.passage import Passage
from generator.music.slots import AS_FOUR_BEATS, slots


def with_whole_pairs(
    passage: Passage, bars: BarCount, metres: Collection[Metre], read: Callable[..., Passage]
) -> Passage:
    """The passage, or else `read(bars=...)` with one more, if that completes its last pair."""
    before = slots(passage.tune, metres)
    last = before[-1]
    if (
        bars == "all"
        or last.metre in metres
        or len(last.written) >= AS_FOUR_BEATS.get(last.metre, 1)
    ):
        return passage
    longer = read(bars=bars + 1)
    after = slots(longer.tune, metres)
    if len(after) > len(before) or len(after[-1].written) == 1:
        return passage
    change = f"Bar {after[-1].written[-1].number} was read too, to complete a pair."
    return replace(longer, changes=(*longer.changes, change))
