"""Turn the bar lines of a file into the bars that a musician counts."""

from dataclasses import replace
from math import ceil

from generator.formats import limits
from generator.formats.score import COMMON_TIME, Measure


def count_measures(written: list[Measure]) -> list[Measure]:
    """Mend split and run-together bars, and number all but the pick-ups from 1."""
    limits.check_bars(sum(ceil(measure.length / measure.metre.length) for measure in written))
    measures = _join_split_bars(_divide_long_bars(written))
    number = 0
    for index, measure in enumerate(measures):
        if not _is_pick_up(measure, measures[index + 1 : index + 2], index == 0):
            number += 1
            measure.number = number
    return measures


def _divide_long_bars(written: list[Measure]) -> list[Measure]:
    """A rest of several bars, a forgotten bar line, or a tune typed with no bar lines at all."""
    measures = []
    for measure in written:
        step = measure.metre.length
        if measure.length % step and len(written) > 1:
            measures.append(replace(measure))
            continue
        for index in range(ceil(measure.length / step)):
            start = measure.start + index * step
            length = min(step, measure.end - start)
            opens = measure.opens_section and index == 0
            measures.append(replace(measure, start=start, length=length, opens_section=opens))
    return measures


def _join_split_bars(written: list[Measure]) -> list[Measure]:
    """A repeat sign often falls inside a bar, just before the pick-up to the next section."""
    measures: list[Measure] = []
    section_is_due = False
    for measure in written:
        last = measures[-1] if measures else None
        if (
            last
            and last.metre == measure.metre
            and last.length + measure.length == last.metre.length
            and (measure.first_ending or not last.first_ending)
        ):
            last.length += measure.length
            last.first_ending = measure.first_ending
            section_is_due = measure.opens_section
        else:
            measure.opens_section |= section_is_due
            section_is_due = False
            measures.append(measure)
    return measures


def _is_pick_up(measure: Measure, following: list[Measure], is_first: bool) -> bool:
    if not following:
        return False
    if is_first and measure.metre != following[0].metre:  # Declared as a short metre of its own.
        return measure.length < min(following[0].metre.length, COMMON_TIME.length)
    return (is_first or measure.opens_section) and measure.length < measure.metre.length
