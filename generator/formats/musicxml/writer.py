"""Write a tune afresh as MusicXML 4.0."""

import re
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from generator.formats.musicxml.annotations import (
    add_harmony,
    add_mark,
    add_more_words,
    add_order,
    add_speed,
    add_swing,
    add_tempo,
)
from generator.formats.musicxml.elements import (
    CLEFS,
    Placed,
    add,
    add_slur,
    divisions_for,
    finish,
    grace_notes,
    key_element,
    missing_accidentals,
    notes_of,
    time_element,
)
from generator.formats.musicxml.markings import add_direction, add_marking
from generator.formats.notation import (
    Measure,
    Stave,
    endings,
    signs_at,
    speeds_at,
    staves,
)
from generator.formats.notation import left_out as left_out
from generator.music.form import CLOSING_MARKS
from generator.music.passage import pulse_length
from generator.music.tune import Staff, Tune, WrittenBar, event_at

_PROLOGUE = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE score-partwise PUBLIC "-//Recordare//DTD MusicXML 4.0 Partwise//EN" \
"http://www.musicxml.org/dtds/partwise.dtd">
"""
_CHANNELS = [channel for channel in range(1, 17) if channel != 10]  # That one is the drums'.
_PLAIN_CHANGE = 0.08  # A smaller change of tempo is played, and not printed.
_SYLLABIC = {(0, 0): "single", (0, 1): "begin", (1, 1): "middle", (1, 0): "end"}

# Directions by (time, False) if they precede the note that starts then, or by (time, True) if they
# follow the note that ends then.
Above = dict[tuple[Fraction, bool], Element]


def file_bytes(tune: Tune) -> bytes:
    root = Element("score-partwise", version="4.0")
    if tune.title:
        add(add(root, "work"), "work-title", tune.title)
    identification = add(root, "identification")
    if tune.composer:
        add(identification, "creator", tune.composer, type="composer")
    add(add(identification, "encoding"), "software", "Latent Pads")
    listing, all_staves = add(root, "part-list"), staves(tune)
    for index, stave in enumerate(all_staves):
        _list_part(listing, stave, index, alone=len(all_staves) == 1)
        _fill_part(add(root, "part", id=f"P{index + 1}"), tune, stave, is_melody=index == 0)
    ElementTree.indent(root)
    return f"{_PROLOGUE}{ElementTree.tostring(root, 'unicode')}\n".encode()


def _list_part(listing: Element, stave: Stave, index: int, alone: bool) -> None:
    part, instrument = add(listing, "score-part", id=f"P{index + 1}"), f"P{index + 1}-I1"
    add(part, "part-name", stave.name, print_object="no" if alone else "yes")
    add(add(part, "score-instrument", id=instrument), "instrument-name", stave.name)
    midi = add(part, "midi-instrument", id=instrument)
    add(midi, "midi-channel", _CHANNELS[index % len(_CHANNELS)])
    add(midi, "midi-program", stave.program + 1)


def _fill_part(part: Element, tune: Tune, stave: Stave, is_melody: bool) -> None:
    notes = [notes_of(measure) for measure in stave.measures]
    in_order = [note for each in notes for note in each]
    divisions = divisions_for(note.length for note in in_order)
    above: Above = {}
    if is_melody:
        _add_words(tune, {note.start: note.element for note in in_order})
        above = _above(tune, stave)
        notes = [list(_with_graces(stave, each)) for each in notes]
        _add_markings(stave, [note for each in notes for note in each], above)
    signs = signs_at(tune)
    takes = {mark.time for mark in tune.marks if mark.kind == "heading"}
    brackets = dict(_brackets(stave.measures, signs))
    before = None
    for measure, placed in zip(stave.measures, notes, strict=True):
        element = _add_measure(part, measure, tune.first_bar.number)
        if before and measure.start in takes:
            add(element, "print", new_system="yes")
        opening = "|:" if "|:" in signs.get(measure.start, ()) else ""
        _add_bar_line(element, "left", opening, brackets.get((measure.start, "left")))
        _add_attributes(element, measure.bar, before, divisions)
        if not before:
            _add_staff(element[-1], stave.staff, measure.bar, tune.bars[0])
        _add_notes(element, placed, above, measure, divisions)
        is_last = measure is stave.measures[-1] or measure.end in takes
        closing = signs.get(measure.end, set())
        repeats = [sign for sign in closing if sign.startswith(":")]
        plain = "||" if "||" in closing else ""
        strongest = max(repeats, key=len, default="|]" if is_last else plain)
        _add_bar_line(element, "right", strongest, brackets.get((measure.end, "right")))
        before = measure.bar


def _add_measure(part: Element, measure: Measure, first_number: int) -> Element:
    """A pick-up has no number, unless it is the 1 before a first full bar that is 2."""
    if not len(part) and not measure.bar.number and first_number == 2:
        return add(part, "measure", number=1)
    if measure.bar.number and measure.start == measure.bar.start:
        return add(part, "measure", number=measure.bar.number)
    return add(part, "measure", number=f"X{len(part)}" if len(part) else 0, implicit="yes")


def _add_notes(
    element: Element, notes: list[Placed], above: Above, measure: Measure, divisions: int
) -> None:
    for note, accidental in missing_accidentals(
        (each.element for each in notes), measure.bar.key_signature
    ):
        add(note, "accidental", accidental)
    for each in notes:
        element.extend(above.pop((each.start, False), ()))
        add(each.element, "voice", 1)
        element.append(finish(each.element, each.length * divisions))
        element.extend(above.pop((each.end, True), ()))


def _above(tune: Tune, stave: Stave) -> Above:
    """The directions and chord symbols that stand over the melody."""
    above: Above = defaultdict(lambda: Element("measure"))
    start, take = tune.bars[0].start, 0
    lines = {start, *(measure.end for measure in stave.measures)}
    for mark in sorted(tune.marks, key=lambda m: (m.time, m.kind not in CLOSING_MARKS)):
        if mark.kind == "heading":
            take += 1
        closes = mark.kind in CLOSING_MARKS or mark.time == tune.bars[-1].end
        add_mark(
            above[mark.time, closes and mark.time > start],
            mark,
            take,
            mid_bar=mark.time not in lines,
        )
    speeds = ({start: tune.tempo} if tune.tempo else {}) | speeds_at(tune)
    printed = 0.0
    for time, speed in speeds.items():
        measure = event_at(stave.measures, time)
        if abs(speed - printed) < _PLAIN_CHANGE * speed:
            add_speed(above[time, False], speed)
        else:
            add_tempo(above[time, False], speed, pulse_length(measure.bar.metre))
            printed = speed
    if tune.swing:
        add_swing(above[start, False], tune.swing)
    if tune.order:
        add_order(above[start, False], tune.order)
    if tune.more_words:
        add_more_words(above[tune.bars[-1].end, True], tune.more_words)
    for time, text in stave.chords.items():
        add_harmony(above[time, False], text)
    return above


def _add_markings(stave: Stave, placed: list[Placed], above: Above) -> None:
    """Add the melody's other markings, once its grace notes are among the `placed` notes."""
    notes = {note.start: note for note in placed if note.length}
    graces = {note.start: note for note in reversed(placed) if not note.length}
    timed = ((time, each) for time, markings in stave.markings.items() for each in markings)
    for index, (time, marking) in enumerate(timed):
        if marking.kind != "grace":
            add_marking(notes[time].element, above[time, False], marking, index)
    ends: dict[int, Fraction] = {}  # Spans that overlap need different numbers.
    for first, last, name in stave.spans:
        level = next((n for n in range(1, 16) if n not in ends or ends[n] <= first), 16)
        ends[level] = last if name == "slur" else notes[last].end
        if name == "slur":
            add_slur(
                (graces if first == last else notes)[first].element, notes[last].element, level
            )
        else:
            add_direction(above[first, False], "wedge", "below", type=name, number=level)
            add_direction(above[notes[last].end, True], "wedge", "below", type="stop", number=level)


def _with_graces(stave: Stave, notes: list[Placed]) -> Iterator[Placed]:
    for note in notes:
        yield from grace_notes([m for m in stave.markings.get(note.start, ()) if m.kind == "grace"])
        yield note


def _add_words(tune: Tune, notes: dict[Fraction, Element]) -> None:
    in_a_word: dict[int, bool] = {}
    for start, text, verse, hyphen in sorted(tune.words, key=lambda each: (each.start, each.verse)):
        lyric = add(notes[start], "lyric", number=verse)
        add(lyric, "syllabic", _SYLLABIC[in_a_word.get(verse, False), hyphen])
        add(lyric, "text", text)
        in_a_word[verse] = hyphen


def _add_attributes(
    measure: Element, bar: WrittenBar, before: WrittenBar | None, divisions: int
) -> None:
    """Add the key and metre if they differ from the bar before, and at first the divisions."""
    new_key = not before or (bar.key, bar.accidentals) != (before.key, before.accidentals)
    new_metre = not before or bar.time_signature != before.time_signature
    if not (new_key or new_metre):
        return
    attributes = add(measure, "attributes")
    if not before:
        add(attributes, "divisions", divisions)
    if new_key:
        attributes.append(key_element(bar))
    if new_metre:
        attributes.append(time_element(bar))


def _add_staff(attributes: Element, staff: Staff, printed: WrittenBar, heard: WrittenBar) -> None:
    """Add the clef, and the transposition from the `printed` bar's key to the `heard` one's."""
    name = re.sub(r"[+-]\d+$", "", staff.clef)
    sign, line = CLEFS.get(name, CLEFS["treble"])
    clef = add(attributes, "clef")
    add(clef, "sign", sign)
    add(clef, "line", line)
    if name != staff.clef:
        add(clef, "clef-octave-change", int(int(staff.clef[len(name) :]) / 7))
    if staff.transposition:
        octaves = int(staff.transposition / 12)
        semitones = staff.transposition - 12 * octaves
        fifths = heard.key.fifths - printed.key.fifths
        transpose = add(attributes, "transpose")
        # A fifth is four steps and seven semitones, and an octave seven and twelve.
        add(transpose, "diatonic", 4 * fifths + 7 * (semitones - 7 * fifths) // 12)
        add(transpose, "chromatic", semitones)
        if octaves:
            add(transpose, "octave-change", octaves)


def _brackets(
    measures: list[Measure], signs: dict[Fraction, set[str]]
) -> Iterator[tuple[tuple[Fraction, str], str]]:
    """Each ending's numbers, by the time and side of its two bar lines.

    An ending lasts until the next sign, but the last is marked only over its first bar.
    """
    for first, measure in enumerate(measures):
        for ending in endings(signs.get(measure.start, ()))[:1]:
            end = next((each.end for each in measures[first:] if each.end in signs), measure.end)
            closing = signs.get(end, set())
            if ending[1] != "1" and not endings(closing):
                end = measure.end
            yield (measure.start, "left"), ending[1:]
            yield (end, "right"), ending[1:]


def _add_bar_line(measure: Element, side: str, sign: str, ending: str | None) -> None:
    if not sign and not ending:
        return
    line = add(measure, "barline", location=side)
    if sign:
        add(line, "bar-style", {"|:": "heavy-light", "||": "light-light"}.get(sign, "light-heavy"))
    if ending:
        kind = "start" if side == "left" else "stop" if ":" in sign else "discontinue"
        add(line, "ending", number=ending.replace(",", ", "), type=kind)
    if ":" in sign:
        times = {"times": len(sign)} if len(sign) > 2 else {}
        add(line, "repeat", direction="forward" if side == "left" else "backward", **times)
