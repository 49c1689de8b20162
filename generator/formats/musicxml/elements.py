"""MusicXML's small values and its `<note>` elements, which the reader and both writers share."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from math import lcm
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from generator.formats.notation import Group, Head, Measure, Symbol, beamed, grace_symbol
from generator.music.key import natural_pitch
from generator.music.tune import Marking, WrittenBar, signature_parts
from generator.words import printable

_TYPES = "breve whole half quarter eighth 16th 32nd 64th 128th 256th 512th 1024th".split()  # noqa: SIM905
QUARTERS = {name: Fraction(8, 2**index) for index, name in enumerate(_TYPES)}
_TYPE_NAMES = {value: name for name, value in QUARTERS.items()}

# Each clef's sign and line, by its name in ABC. The first with a sign is that sign's usual one.
CLEFS = {
    **{"treble": ("G", "2"), "bass": ("F", "4"), "alto": ("C", "3"), "tenor": ("C", "4")},
    **{"treble1": ("G", "1"), "bass3": ("F", "3"), "alto1": ("C", "1"), "alto2": ("C", "2")},
}


_ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}
# The standard fixes the order of a note's children.
_CHILDREN = """grace cue chord pitch unpitched rest duration tie instrument footnote level voice
    type dot accidental time-modification stem notehead notehead-text staff beam notations lyric
    play listen""".split()  # noqa: SIM905


def number(element: Element, path: str, default: int = 0) -> Fraction:
    """The number in the element's child at `path`, or else the default."""
    return _fraction((element.findtext(path) or "").strip() or default)


@lru_cache(maxsize=1024)
def _fraction(text: str | int) -> Fraction:
    # Through `float`, since `Fraction` would work out every digit of 1e999999999.
    return Fraction(float(text)).limit_denominator(10_000)


def note_value(element: Element, name: str, dot: str) -> Fraction:
    """The quarter notes in a named note value and its dots, or 0 if it has none."""
    plain = QUARTERS.get(element.findtext(name, "").strip(), Fraction(0))
    return plain * (2 - Fraction(1, 2 ** len(element.findall(dot)[:4])))


def add_note_value(parent: Element, value: Fraction, name: str, dot: str) -> None:
    """Add the children `name` and `dot` for a note value, unless the value has no name."""
    if value in _TYPE_NAMES:
        add(parent, name, _TYPE_NAMES[value])
    elif value * 2 / 3 in _TYPE_NAMES:
        add(parent, name, _TYPE_NAMES[value * 2 / 3])
        add(parent, dot)


def add(parent: Element, tag: str, content: object = None, /, **attributes: object) -> Element:
    """Append a new child and return it. In an attribute's name, `_` stands for `-`."""
    named = {name.replace("_", "-"): legal(value) for name, value in attributes.items()}
    child = SubElement(parent, tag, named)
    child.text = None if content is None else legal(content)
    return child


def legal(value: object) -> str:
    """The value as text, without the characters that XML cannot hold."""
    text = str(value)
    return text if text.isprintable() else re.sub("[\ufffe\uffff]", "", printable(text))


class Placed(NamedTuple):
    """A `<note>`, and when it sounds. It has no `<duration>` until the divisions are known."""

    element: Element
    start: Fraction
    length: Fraction
    pitch: int | None
    """As printed. None for a rest."""

    @property
    def end(self) -> Fraction:
        return self.start + self.length


def notes_of(measure: Measure) -> list[Placed]:
    """A `<note>` for each head and rest of the measure, with its beams, ties and tuplets."""
    symbols = measure.symbols
    whole = measure.end - measure.start
    if whole == measure.bar.metre.length and len(symbols) == 1 and not symbols[0].heads:
        add(rest := Element("note"), "rest", measure="yes")
        return [Placed(rest, measure.start, whole, None)]
    beams = {start: each for run in beamed(measure) for start, each in _beams(run)}
    placed = []
    for group in measure.groups:
        for symbol in group.symbols:
            length = symbol.value * group.normal / group.actual
            for index, head in enumerate(symbol.heads or [None]):
                note = _note(head, symbol, group)
                if index:
                    add(note, "chord")
                else:
                    _add_bracket(note, symbol, group)
                    for level, kind in enumerate(beams.get(symbol.start, []), 1):
                        add(note, "beam", kind, number=level)
                pitch = head and natural_pitch(head.letter, head.octave) + head.alteration
                placed.append(Placed(note, symbol.start, length, pitch))
    return placed


def grace_notes(graces: list[Marking]) -> Iterator[Placed]:
    """A `<note>` for each of the grace notes that lead to one note."""
    symbols = [grace_symbol(each) for each in graces]
    beams = [kinds for _, kinds in _beams(symbols)] or [[]]
    for grace, symbol, kinds in zip(graces, symbols, beams, strict=False):
        note = _note(symbol.heads[0], symbol, Group([symbol], 1, 1))
        add(note, "grace", slash="yes" if grace.name.startswith("/") else "no")
        for level, kind in enumerate(kinds, 1):
            add(note, "beam", kind, number=level)
        yield Placed(note, grace.time, Fraction(0), grace.pitch)


def divisions_for(lengths: Iterable[Fraction]) -> int:
    """The fewest divisions of a quarter note in which every length is a whole number."""
    return lcm(*(length.denominator for length in lengths))


def finish(note: Element, duration: Fraction) -> Element:
    """The note, given its `<duration>` and with its children in the standard's order."""
    if duration:  # A grace note has none.
        add(note, "duration", duration)
    return put_in_order(note)


def put_in_order(note: Element) -> Element:
    ranks = {tag: index for index, tag in enumerate(_CHILDREN)}
    note[:] = sorted(note, key=lambda child: ranks.get(child.tag, len(ranks)))
    return note


def notations(note: Element) -> Element:
    """The note's `<notations>`, which is added if it has none."""
    found = note.find("notations")
    return add(note, "notations") if found is None else found


def add_tie(note: Element, kind: str) -> None:
    """Add both the `<tie>` that is played and the `<tied>` that is printed."""
    add(note, "tie", type=kind)
    add(notations(note), "tied", type=kind)


def is_tied(note: Element, kind: str) -> bool:
    ties = (*note.iterfind("tie"), *note.iterfind("notations/tied"))
    return any(tie.get("type") in (kind, "continue") for tie in ties)


def add_slur(first: Element, last: Element, level: int) -> None:
    add(notations(first), "slur", type="start", number=level)
    add(notations(last), "slur", type="stop", number=level)


def key_element(bar: WrittenBar) -> Element:
    key = Element("key")
    if not bar.accidentals:
        add(key, "fifths", bar.key.fifths)
        add(key, "mode", bar.key.mode)
        return key
    signature = bar.key_signature
    flats = [letter for letter in "BEADGCF" if signature[letter] < 0]
    for letter in flats + [letter for letter in "FCGDAEB" if signature[letter] > 0]:
        add(key, "key-step", letter)
        add(key, "key-alter", signature[letter])
    return key


def time_element(bar: WrittenBar) -> Element:
    time = Element("time")
    for upper, lower in signature_parts(bar.time_signature):
        add(time, "beats", upper)
        add(time, "beat-type", lower)
    return time


def missing_accidentals(
    notes: Iterable[Element], signature: dict[str, int]
) -> Iterator[tuple[Element, str]]:
    """Each note that needs a printed accidental and has none, with that accidental's name.

    `notes` are those of one staff in one measure, in order of time. One that is tied over the bar
    line needs none, but the next on its line then does.
    """
    in_force: dict[tuple[str, Fraction], int | None] = {}
    for note in notes:
        if (letter := note.findtext("pitch/step", "").strip()) not in signature:
            continue
        line, alteration = (letter, number(note, "pitch/octave")), number(note, "pitch/alter")
        if alteration == in_force.get(line, signature[letter]):
            continue
        printed = note.find("accidental") is not None
        if not printed and is_tied(note, "stop"):
            in_force[line] = None
            continue
        in_force[line] = int(alteration)
        if not printed and alteration in _ACCIDENTALS:
            yield note, _ACCIDENTALS[int(alteration)]


def _note(head: Head | None, symbol: Symbol, group: Group) -> Element:
    note = Element("note")
    if head:
        pitch = add(note, "pitch")
        add(pitch, "step", head.letter)
        if head.alteration:
            add(pitch, "alter", head.alteration)
        add(pitch, "octave", head.octave)
        if head.tied_from:
            add_tie(note, "stop")
        if head.tied_on:
            add_tie(note, "start")
    else:
        add(note, "rest")
    add_note_value(note, symbol.value, "type", "dot")
    if group.actual > 1:
        ratio = add(note, "time-modification")
        add(ratio, "actual-notes", group.actual)
        add(ratio, "normal-notes", group.normal)
        unit = Fraction(sum(each.value for each in group.symbols), group.actual)
        if unit != symbol.value:
            add_note_value(ratio, unit, "normal-type", "normal-dot")
    return note


def _add_bracket(note: Element, symbol: Symbol, group: Group) -> None:
    for kind, end in (("start", group.symbols[0]), ("stop", group.symbols[-1])):
        if group.actual > 1 and symbol is end:
            add(notations(note), "tuplet", type=kind)


def _beams(run: list[Symbol]) -> Iterator[tuple[Fraction, list[str]]]:
    """Each beamed symbol's start, with the `<beam>` value of each of its beams."""
    flags = [0, *(_flags(symbol.value) for symbol in run), 0]
    for index, symbol in enumerate(run if len(run) > 1 else []):
        before, own, after = flags[index : index + 3]
        # A hook points at the dotted note whose beat it completes.
        points_back = not after or (before and run[index - 1].value.numerator == 3)
        kinds = {
            (False, True): "begin",
            (True, True): "continue",
            (True, False): "end",
            (False, False): "backward hook" if points_back else "forward hook",
        }
        yield symbol.start, [kinds[before > level, after > level] for level in range(own)]


def _flags(value: Fraction) -> int:
    """How many flags or beams a note value has."""
    return min(value.denominator.bit_length() - value.numerator.bit_length(), 8)
