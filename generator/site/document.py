"""A tune as the page holds it, and the way back. `scripts/document/tune.js` gives the types.

A live page calls this too, on a visitor's own file, so it needs only NumPy.

`scripts/studio/python.js` gives the form in which the page sends one.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, count, islice
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from generator.errors import LatentPadsError
from generator.formats.midi.writer import channels
from generator.formats.reader import ChosenBars
from generator.music.arranging import at_tempo, swinging_beats
from generator.music.bar import LOWEST, PITCHES, Bar, codes, tick_times
from generator.music.chords import NO_CHORD, chord_symbol
from generator.music.form import Leg, played
from generator.music.key import Key
from generator.music.metre import COMMON_TIME, Metre, Span, unspanned
from generator.music.passage import Passage, pulse_length
from generator.music.shape import Shape
from generator.music.slots import (
    BarGroup,
    Slot,
    TuneView,
    Unvaried,
    replace_notes,
    slot_remarks,
    sounding,
)
from generator.music.tune import (
    DEFAULT_TEMPO,
    Backing,
    ChordSymbol,
    Excerpt,
    Mark,
    Sign,
    Staff,
    Syllable,
    Tune,
    WrittenBar,
    WrittenNote,
)
from generator.remarks import COMMAND, PAGE, Reason
from generator.words import printable

# The page counts time in whole parts of a quarter note, so that it can compare and add exactly.
# This many hold 256th notes and tuplets of 3, 5, 7 and 9.
PARTS_PER_QUARTER = 20160


def parts(quarters: Fraction) -> int:
    return round(quarters * PARTS_PER_QUARTER)


def key_data(key: Key | None) -> dict[str, Any] | None:
    return key and key._asdict()


def tick_bar_data(bar: Bar) -> dict[str, Any]:
    return {"ticks": list(bar.ticks), "metre": str(bar.metre), "key": key_data(bar.key)}


def spell_bar(bar: Bar) -> str:
    """A bar as links spell it, such as `55.f1f1f1m1m1m1.6-8.2maj`."""
    pitches = [note.pitch for note in bar.notes]
    usual = all(0 <= pitch - LOWEST < PITCHES for pitch in pitches)
    lowest = LOWEST if usual else min(pitches)
    fields = [str(lowest), codes(bar.array, lowest)[0]]
    if isinstance(bar.metre, Span):  # Ticks spell one bar, so these are in twelfths of a quarter.
        at = [int(12 * time) for time in tick_times(bar.metre)]
        notes = "".join(f"_{at[start]}-{at[end]}-{pitch}" for start, end, pitch in bar.notes)
        fields = [f"t{parts(Fraction(1, 12))}", f"{at[-1]}{notes}"]
    if bar.key or bar.metre != COMMON_TIME:
        metre, _ = unspanned(bar.metre)
        fields.append(f"{metre.upper}-{metre.lower}")
    if bar.key:
        fields.append(f"{bar.key.fifths}{bar.key.mode[:3]}")
    return ".".join(fields)


def tune_data(
    passage: Passage,
    shape: Shape,
    *,
    title: str = "",
    tempo: float | None = None,
    private: bool = False,
) -> dict[str, Any]:
    """Only a `private` tune, which stays in its owner's browser, has its words and track names."""
    tune, view = passage.tune, TuneView(passage.tune, shape)
    wording = PAGE if private else COMMAND
    return {
        "title": title or tune.title or "Untitled tune",
        "composer": tune.composer,
        "tempo": tempo or passage.tempo or DEFAULT_TEMPO,
        "bars": [_measure(passage, group) for group in with_pickups(view)],
        "form": _form(tune),
        "backing": [
            _track(track, channel) | ({"name": track.name} if private else {})
            for track, channel in zip(tune.backing, channels(tune.backing), strict=True)
        ],
        "notation": _notation(tune, private),
        "remarks": wording.sentences([*passage.remarks, *slot_remarks(view.groups)]),
        "file": None,
        "chosen": {},
    }


def with_pickups(view: TuneView) -> list[Slot | Unvaried]:
    """A group for each of the page's bars, in order."""
    pickups = [
        Unvaried((bar,), Reason.PICK_UP.remark([0])) for bar in view.tune.bars if not bar.number
    ]
    return sorted([*view.groups, *pickups], key=attrgetter("start"))


def _measure(passage: Passage, slot: Slot | Unvaried) -> dict[str, Any]:
    tune = passage.tune
    first, start, end = slot.written[0], slot.start, slot.end

    def within(time: Fraction) -> int:
        return parts(min(max(time, start), end)) - parts(start)

    def note_data(note: WrittenNote) -> dict[str, Any]:
        spelled = {"spelling": note.spelling} if note.spelling else {}
        return {"start": within(note.start), "end": within(note.end), "pitch": note.pitch} | spelled

    notes = sounding(tune.notes, start, end)
    return {
        "numbers": [bar.number for bar in slot.written],
        "lengths": [within(bar.end) - within(bar.start) for bar in slot.written],
        "start": parts(start),
        **_timing(tune, slot),
        "read": {
            "metre": str(first.metre),
            "key": key_data(first.key),
            "length": within(end),
            "notes": list(map(note_data, notes)),
            "pickup": not first.number,
        },
        "tiedIn": bool(notes) and notes[0].start < start,
        "chords": [
            {
                "start": within(on),
                "end": within(off),
                "text": chord.text if chord.start == on else "",
                "name": chord.text,
                "pitches": list(chord.pitches),
            }
            for on, off, chord in _strokes(tune, slot)
        ],
        **_on_ticks(passage.view, slot),
    }


def _on_ticks(view: TuneView, group: Slot | Unvaried) -> dict[str, Any]:
    """What the model is given of these bars, or else why it is given nothing."""
    if isinstance(group, Slot):
        return {
            "input": tick_bar_data(group.bar),
            "reason": "",
            "times": [parts(time) for time in group.tick_times],
            "context": group.request.context.row(),
        }
    # A silent bar has a context too, for when a visitor draws on it.
    is_drawable = group.is_silent and len(group.written) == 1
    return {
        "input": None,
        "reason": PAGE.alone(group.reason),
        "times": [],
        "context": view.slot(group.written).request.context.row() if is_drawable else [],
    }


def _form(tune: Tune) -> list[list[int]] | None:
    stretches = played(tune)
    straight = stretches == [(tune.bars[0].start, tune.bars[-1].end)]
    return None if straight else [[parts(start), parts(end)] for start, end in stretches]


def _timing(tune: Tune, slot: BarGroup) -> dict[str, Any]:
    """How a slot is played. A pulse is the parts that pass in one beat of the opening tempo."""
    opening, changes = tune.tempo or DEFAULT_TEMPO, tune.tempo_changes
    first = bisect_right(changes, slot.start, key=itemgetter(0))
    inside = changes[first : bisect_left(changes, slot.end, key=itemgetter(0))]

    def pulse(speed: float) -> float:
        return PARTS_PER_QUARTER * pulse_length(tune.first_bar.metre) * speed / opening

    timing: dict[str, Any] = {"pulse": pulse(changes[first - 1][1] if first else opening)}
    if inside:
        timing["laterPulses"] = [[parts(time - slot.start), pulse(speed)] for time, speed in inside]
    if tune.swing:
        beats = [beat - slot.start for bar in slot.written for beat in swinging_beats(tune, bar)]
        timing["swing"] = {"beats": list(map(parts, beats)), "late": parts(tune.swing)}
    return timing


def _strokes(tune: Tune, slot: BarGroup) -> list[tuple[Fraction, Fraction, ChordSymbol]]:
    """A chord is struck where it is written, and again in each later bar."""
    first, last = (
        bisect_left(tune.chords, time, key=attrgetter("start")) for time in (slot.start, slot.end)
    )
    times = sorted(
        {chord.start for chord in tune.chords[first:last]} | {bar.start for bar in slot.written}
    )
    return [
        (on, off, tune.chords[place - 1])
        for on, off in zip(times, [*times[1:], slot.end], strict=True)
        if (place := bisect_right(tune.chords, on, key=attrgetter("start")))
    ]


def _track(track: Backing, channel: int) -> dict[str, Any]:
    return {
        "program": track.program,
        "drums": track.drums,
        "channel": channel,
        "notes": [[parts(note.start), parts(note.end), note.pitch] for note in track.notes],
    }


def _notation(tune: Tune, private: bool) -> dict[str, Any]:
    """What a score needs beside the bars. Each list's items are their type's fields, in order."""

    def timed(items: Sequence[tuple[Any, ...]]) -> list[list[Any]]:
        return [[parts(time), *others] for time, *others in items]

    return {
        "signs": timed(tune.signs),
        "marks": timed(tune.marks),
        "order": list(tune.order),
        "tempo": tune.tempo,
        "tempoChanges": timed(tune.tempo_changes),
        "swing": tune.swing and [tune.swing.numerator, tune.swing.denominator],
        "program": tune.program,
        "staff": list(tune.staff),
        "excerpt": tune.excerpt
        and [*tune.excerpt[:2], list(map(parts, tune.excerpt.section_ends))],
        "words": timed(tune.words) if private else [],
        "moreWords": list(tune.more_words) if private else [],
    }


Data = dict[str, Any]

_SIGN = re.compile(r"\|:|:+\||\|\||\[\d(,\d)*")
_CLEF = re.compile(r"\w+([+-]\d+)?")


class Place(NamedTuple):
    """One of the document's bars that is played, and where it lies in the tune."""

    number: int
    """Its index among all the document's bars."""
    data: Data
    slot: BarGroup


@lru_cache(maxsize=20_000)
def quarters(parts: int) -> Fraction:
    """A rare tuplet's times were rounded to whole parts, and are exact again here."""
    plain = Fraction(parts, PARTS_PER_QUARTER)
    simple = plain.limit_denominator(384)
    return simple if round(simple * PARTS_PER_QUARTER) == parts else plain


def rebuilt(document: Data) -> tuple[Tune, list[Place]]:
    """The bars that are played, end to end, with their notes as they were read."""
    places = _places(document["bars"])
    tune = Tune(
        title=printable(document["title"]),
        composer=printable(document["composer"]),
        bars=tuple(bar for place in places for bar in place.slot.written),
        notes=_melody(places),
        chords=tuple(_chords(places)),
    )
    cuts = [ChosenBars([], [leg], []) for leg in _legs(places)]
    tracks = [_backing(track, cuts) for track in document["backing"]]
    tune = replace(tune, backing=tuple(track for track in tracks if track.notes))
    if notation := document["notation"]:
        tune = _with_notation(tune, notation, places, cuts)
    return played_at(tune, document["tempo"]), places


def played_at(tune: Tune, tempo: float) -> Tune:
    """A tune that states no tempo gains none by being played at the usual one."""
    return tune if tempo == (Passage(tune).tempo or DEFAULT_TEMPO) else at_tempo(tune, tempo)


def places_in(tune: Tune, document: Data) -> list[Place]:
    """For a document that plays just this tune's bars."""
    bars = iter(tune.bars)
    return [
        Place(index, each, BarGroup(tuple(islice(bars, len(each["lengths"])))))
        for index, each in enumerate(document["bars"])
        if each["played"]
    ]


def with_changes(tune: Tune, places: list[Place], kind: str) -> Tune:
    """With the notes that were "drawn", or with those that were "varied"."""
    changed = [place for place in places if place.data.get(kind) is not None]
    return replace_notes(tune, {each.slot: _notes(each.data[kind], each) for each in changed})


def _places(measures: list[Data]) -> list[Place]:
    played = [(index, each) for index, each in enumerate(measures) if each["played"]]
    early = [each for _, each in played if each["numbers"] and each["start"] < 0]
    if len(early) == len(played):
        raise LatentPadsError("The tune has no full bar that is played.")
    now = -sum(each["read"]["length"] for each in early)
    spare = count(1 + max((n for _, each in played for n in each["numbers"]), default=0))
    places = []
    for index, each in played:
        read = each["read"]
        metre, key = Metre.parse(read["metre"]), Key(**read["key"] or {"fifths": 0})
        lines = list(accumulate(each["lengths"], initial=now))
        numbers = each["numbers"] or [0 if read.get("pickup") else next(spare) for _ in lines[1:]]
        bars = (
            WrittenBar(number, quarters(start), quarters(end) - quarters(start), metre, key)
            for number, start, end in zip(numbers, lines, lines[1:], strict=False)
        )
        places.append(Place(index, each, BarGroup(tuple(bars))))
        now = lines[-1]
    return places


def _notes(notes: list[Data], place: Place) -> list[WrittenNote]:
    return [
        WrittenNote(place.slot.start + start, end - start, note["pitch"], note.get("spelling", ""))
        for note in notes
        for start, end in [(quarters(note["start"]), quarters(note["end"]))]
        if start < end
    ]


def _melody(places: list[Place]) -> tuple[WrittenNote, ...]:
    melody: list[WrittenNote] = []
    for before, place in zip([None, *places], places, strict=False):
        notes = _notes(place.data["read"]["notes"], place)
        follows = before and before.number + 1 == place.number
        if follows and place.data["tiedIn"] and melody and notes:
            held = melody[-1]
            if (held.end, held.pitch) == (notes[0].start, notes[0].pitch):
                melody[-1] = held._replace(length=held.length + notes.pop(0).length)
        melody += notes
    return tuple(melody)


def _chords(places: list[Place]) -> Iterator[ChordSymbol]:
    """A chord that is held over has no text. It is named if the bar before has another."""
    shown = NO_CHORD
    for _, data, slot in places:
        for chord in data["chords"] or [{"start": 0, "text": ""}]:
            name = chord["text"] or chord.get("name") or NO_CHORD
            if chord["text"] or name != shown:
                yield chord_symbol(slot.start + quarters(chord["start"]), printable(shown := name))


def _legs(places: list[Place]) -> list[Leg]:
    """The stretches of the tune as it was read, in the order in which they now come."""
    legs: list[Leg] = []
    for _, data, slot in places:
        if data["start"] is not None:
            shift = slot.start - quarters(data["start"])
            follows = legs and (legs[-1].end, legs[-1].shift) == (slot.start - shift, shift)
            start = legs.pop().start if follows else slot.start - shift
            legs.append(Leg(start, slot.end - shift, shift))
    return legs


def _backing(track: Data, cuts: list[ChosenBars]) -> Backing:
    notes = [
        WrittenNote(quarters(start), quarters(end) - quarters(start), pitch)
        for start, end, pitch in track["notes"]
    ]
    kept = tuple(note for cut in cuts for note in cut.cut(notes) if note.length)
    return Backing(printable(track.get("name", "")), track["program"], track["drums"], kept)


def _with_notation(tune: Tune, notation: Data, places: list[Place], cuts: list[ChosenBars]) -> Tune:
    """A link can bring any of this, so whatever a writer would copy unescaped is checked."""
    legs = _legs([place for place in places if place.data["numbers"]])

    def timed(name: str) -> list[list[Any]]:
        return [[quarters(time), *others] for time, *others in notation.get(name, ())]

    def moved(name: str) -> list[list[Any]]:
        """What stood in a bar that is left out goes to the bar line that is left in its place."""
        return [
            [min(max(time, leg.start), leg.end) + leg.shift, *others]
            for time, *others in (timed(name) if legs else ())
            for leg in [next((each for each in legs if time <= each.end), legs[-1])]
        ]

    words = [Syllable(*each) for each in timed("words")]
    excerpt = notation.get("excerpt")
    staff, swing = Staff(*notation.get("staff", ())), notation.get("swing")
    return replace(
        tune,
        signs=tuple(Sign(*each) for each in moved("signs") if _SIGN.fullmatch(each[1])),
        marks=tuple(Mark(time, kind, printable(text)) for time, kind, text in moved("marks")),
        order=tuple(map(printable, notation.get("order", ()))),
        tempo=notation.get("tempo"),
        tempo_changes=tuple({time: float(speed) for time, speed in moved("tempoChanges")}.items()),
        program=int(notation.get("program", 0)),
        staff=staff if _CLEF.fullmatch(staff.clef) else Staff(),
        swing=Fraction(*swing) if swing else None,
        more_words=tuple(map(printable, notation.get("moreWords", ()))),
        excerpt=excerpt and Excerpt(excerpt[0], excerpt[1], tuple(map(quarters, excerpt[2]))),
        words=tuple(syllable for cut in cuts for syllable in cut.cut_words(words)),
    )
