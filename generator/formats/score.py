"""What every reader makes of a file: notes and bar lines, at exact times in quarter notes."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import ceil, lcm
from typing import Literal, NamedTuple

from generator.errors import Unreadable
from generator.music.key import Key, spelled
from generator.music.metre import COMMON_TIME, Metre
from generator.music.tune import Mark, Marking, Sign, Staff, Syllable, WrittenNote, event_at
from generator.remarks import Remark

MEGABYTE = 1_000_000
MIDI_BYTES = 1 * MEGABYTE
ABC_BYTES = 5 * MEGABYTE
MUSICXML_BYTES = 20 * MEGABYTE
# Symbols are notes, rests, bar lines, fields and all the rest, each of which takes time to read.
_MOST = {"notes": 50_000, "symbols": 250_000, "bars": 10_000}
_ADVICE = "Save a shorter passage."


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise Unreadable(f"{what} is larger than the limit of {limit // MEGABYTE} MB", _ADVICE)


def check_limit(what: Literal["notes", "symbols", "bars"], count: int | Fraction) -> None:
    if count > _MOST[what]:
        raise Unreadable(f"the tune is over the limit of {_MOST[what]:,} {what}", _ADVICE)


class Barring(NamedTuple):
    """The metre and downbeat that the user gave, which overrule the file's."""

    metre: Metre | None = None
    downbeat: Fraction | None = None
    """The time of the first full bar, from the start of the file."""


@dataclass
class FileBar:
    """The time between two bar lines in the file, which need not be what the metre asks for."""

    start: Fraction
    length: Fraction
    metre: Metre
    key: Key | None = None
    """None where the file has no signature."""
    opens_section: bool = False
    """It follows a double bar line or a repeat sign, so if it is short it is a pick-up."""
    first_ending: bool = False
    """It is left out the last time through a repeat."""
    before_ending: Fraction = Fraction(0)
    """If a first ending starts inside this bar, the length of the part before it."""
    leads_in: bool = False
    """It is a pick-up that silence pads to a whole bar, as in a sequencer."""
    number: int = 0
    """Set by `count_bars`. A short pick-up has none."""
    stated_number: int | None = None
    """The file's own number for it. 0 if the file says that it has none."""
    grouping: str = ""
    accidentals: tuple[str, ...] = ()
    """`grouping` and `accidentals` are as in a `WrittenBar`."""

    @property
    def end(self) -> Fraction:
        return self.start + self.length

    @property
    def full(self) -> bool:
        return self.length == self.metre.length


@dataclass
class Part:
    """What `--track` chooses: a channel of a MIDI track, or a voice in ABC or MusicXML."""

    name: str = ""
    notes: list[WrittenNote] = field(default_factory=list)
    """In any order, and they may overlap."""
    under: list[WrittenNote] = field(default_factory=list)
    """Notes on its staff that the file itself sets apart as accompaniment."""
    bars: list[FileBar] = field(default_factory=list)
    """Each starts where the one before ends."""
    signs: list[Sign] = field(default_factory=list)
    words: list[Syllable] = field(default_factory=list)
    markings: list[Marking] = field(default_factory=list)
    """In any order, but for the grace notes that lead to one note."""
    staff: Staff = Staff()  # noqa: RUF009 (immutable)
    drums: bool = False
    sung: bool = False
    states_metre: bool = True
    states_mode: bool = True
    """False if its keys are bare signatures, which may be major or minor."""
    program: int = 0
    """General MIDI, from 0."""
    remarks: list[Remark] = field(default_factory=list)
    """What the reader had to assume or alter."""
    extras: set[str] = field(default_factory=set)
    """Plain words for what the part holds and a `Tune` does not, such as "cue notes"."""


@dataclass
class Score:
    title: str
    parts: list[Part]
    tempos: dict[Fraction, float]
    """Quarter notes per minute, by the time at which each speed starts."""
    chords: dict[Fraction, str] = field(default_factory=dict)
    """Chord symbols as a lead sheet has them, by the time at which each starts."""
    performed: bool = False
    """It is MIDI: the times may have been played by hand."""
    states_downbeat: bool = False
    """It is MIDI, and the file or the user says which bars are pick-ups."""
    title_names_a_track: bool = False
    """In a MIDI file of one track, the same event names the song and that track."""
    composer: str = ""
    more_words: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    """In any order. One that several parts repeat counts once."""
    texts: list[Marking] = field(default_factory=list)
    """The blocks of text, which belong to no one part."""
    order: tuple[str, ...] = ()
    swing: Fraction | None = None
    extras: set[str] = field(default_factory=set)
    """Like `Part.extras`, for things that belong to no one part."""


class Entry(NamedTuple):
    """One tune in a file. It is parsed on demand, so a bad tune does not spoil its tunebook."""

    parse: Callable[[Barring], Score]
    reference: int | None = None
    """The number that the file itself gives the tune."""
    title: str = ""
    """Empty unless it can be read without parsing the tune."""


def ending_sign(time: Fraction, text: str) -> Sign:
    """The sign that starts an ending, from its numbers as typed: `2`, `1, 3` or `1-3`."""
    ranges = re.findall(r"([1-9])(?:-([1-9]))?", text)
    numbers = {n for first, last in ranges for n in range(int(first), int(last or first) + 1)}
    return Sign(time, "[" + ",".join(map(str, sorted(numbers) or [2])))


def added_metre(parts: list[tuple[str, str]]) -> Metre | None:
    """The metre of (upper, lower) parts, where an upper may be a sum: 2/4 and 1+2/8 make 7/8."""
    metres = [Metre(sum(map(int, re.findall(r"\d+", upper))), int(lower)) for upper, lower in parts]
    metres = [metre for metre in metres if metre.upper and metre.lower]
    if not metres:
        return None
    lower = lcm(*(metre.lower for metre in metres))
    return Metre(sum(metre.upper * lower // metre.lower for metre in metres), lower)


def grouping_of(parts: list[tuple[str, str]]) -> str:
    """The (upper, lower) parts as a composite signature, such as `2+3/8`, or "" for a plain one."""
    counts = [(re.findall(r"[1-9]\d*", upper), int(lower)) for upper, lower in parts]
    text = "+".join(f"{'+'.join(upper)}/{lower}" for upper, lower in counts if upper and lower)
    return text if "+" in text else ""


def accidentals_beyond(key: Key, signature: dict[str, int]) -> tuple[str, ...]:
    """The notes, such as `F#`, by which a signature differs from the key's own."""
    wanted = ((letter, signature.get(letter, 0), usual) for letter, usual in key.signature.items())
    return tuple(spelled(letter, sharps) for letter, sharps, usual in wanted if sharps != usual)


def count_bars(written: list[FileBar]) -> list[FileBar]:
    """The bars, with split ones joined and run-together ones divided, numbered but for pick-ups.

    They take the file's own numbers, as long as those rise.
    """
    check_limit("bars", sum(ceil(bar.length / bar.metre.length) for bar in written))
    bars = _join_split_bars(_divide_long_bars(written))
    number = 0
    for index, bar in enumerate(bars):
        following, stated = bars[index + 1 : index + 2], bar.stated_number
        # The score passes over a bar such as X1 or 8b, if the next bar has the number that is due.
        is_passed_over = stated is not None and stated <= number
        is_passed_over &= any(each.stated_number == number + 1 for each in following)
        if not (is_passed_over or _is_pick_up(bar, following, index == 0)):
            bar.number = number = max(number + 1, stated or 0)
    return bars


def rebarred(written: list[FileBar], barring: Barring) -> list[FileBar]:
    """The bars under the user's metre and downbeat. The file's bar lines stay if they fit."""
    metre = barring.metre or written[0].metre
    suited = sum(bar.length == metre.length for bar in written) >= len(written) / 2
    if barring.downbeat is None and (suited or not barring.metre):
        return [replace(bar, metre=metre, grouping="") if barring.metre else bar for bar in written]
    first, end = written[0], written[-1].end
    downbeat = barring.downbeat
    if downbeat is None:
        has_pick_up = len(written) > 1 and first.length < written[1].length
        downbeat = first.length if has_pick_up else Fraction(0)
    if downbeat >= end:
        raise Unreadable(f"the downbeat is past the end, which is at {float(end):g} quarter notes")
    check_limit("bars", end / metre.length)
    bars, now = [], Fraction(0)
    while now < end:
        length = min((downbeat - now) % metre.length or metre.length, end - now)
        old, grouping = event_at(written, now), "" if barring.metre else first.grouping
        bar = FileBar(now, length, metre, old.key, leads_in=now < downbeat)
        bars.append(replace(bar, grouping=grouping, accidentals=old.accidentals))
        now += length
    return bars


def _divide_long_bars(written: list[FileBar]) -> list[FileBar]:
    """Split each bar that lasts several, as a multi-bar rest or a forgotten bar line makes."""
    bars = []
    for bar in written:
        step = bar.metre.length
        if bar.length == step or (bar.length % step and len(written) > 1):
            bars.append(replace(bar))
            continue
        for index in range(ceil(bar.length / step)):
            start = bar.start + index * step
            length = min(step, bar.end - start)
            whole = replace(bar, opens_section=False, stated_number=None) if index else bar
            bars.append(replace(whole, start=start, length=length))
    return bars


def _join_split_bars(written: list[FileBar]) -> list[FileBar]:
    """Join the two parts of each bar that a repeat sign or a double bar line splits."""
    bars: list[FileBar] = []
    section_is_due = False
    for bar in written:
        last = bars[-1] if bars else None
        if (
            last
            and last.metre == bar.metre
            and last.length + bar.length == last.metre.length
            and (bar.first_ending or not last.first_ending)
        ):
            if bar.first_ending and not last.first_ending:
                last.first_ending, last.before_ending = True, last.length
            last.length += bar.length
            section_is_due = bar.opens_section
        else:
            bar.opens_section |= section_is_due
            section_is_due = False
            bars.append(bar)
    return bars


def _is_pick_up(bar: FileBar, following: list[FileBar], is_first: bool) -> bool:
    if not following:
        return False
    if is_first and bar.metre != following[0].metre:  # Declared as a short metre of its own.
        return bar.length < min(following[0].metre.length, COMMON_TIME.length)
    return (is_first or bar.opens_section) and bar.length < bar.metre.length
