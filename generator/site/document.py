"""Converting between a `Tune` and a document, which is a tune as JSON for the page.

`tune_data` makes a document, whose types are in `scripts/document/tune.js`. `rebuilt` reads one
back, in the form that `scripts/studio/python.js` sends. A live page runs both, so only NumPy may
be imported.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate, count, islice
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from generator.errors import LatentPadsError
from generator.formats.midi.writer import channels
from generator.formats.reader import ChosenBars
from generator.formats.score import added_metre, grouping_of
from generator.music.arranging import at_tempo, swinging_beats
from generator.music.bar import LOWEST, PITCHES, Bar, codes, tick_times
from generator.music.chords import NO_CHORD, chord_symbol
from generator.music.form import Segment, playing_order
from generator.music.key import Key
from generator.music.markings import PRIVATE, is_valid, markings_in, time_of
from generator.music.metre import COMMON_TIME, Metre, Span, metre_and_bars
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
    Marking,
    Sign,
    Staff,
    Syllable,
    Tune,
    WrittenBar,
    WrittenNote,
    signature_parts,
)
from generator.remarks import COMMAND, PAGE, Reason
from generator.words import printable

# The page counts time in whole parts of a quarter note, so that it can compare and add exactly.
# This many hold 256th notes and tuplets of 3, 5, 7 and 9.
PARTS_PER_QUARTER = 20160

Data = dict[str, Any]

_SIGN = re.compile(r"\|:|:+\||\|\||\[\d(,\d)*")
_CLEF = re.compile(r"\w+([+-]\d+)?")


def parts(quarters: Fraction) -> int:
    """A time in quarter notes, as the nearest whole number of the page's parts."""
    return round(quarters * PARTS_PER_QUARTER)


def _markings_data(markings: Iterable[Marking]) -> list[list[Any]]:
    return [[parts(m.time), m.kind, m.name, parts(m.length), m.pitch] for m in markings]


@lru_cache(maxsize=20_000)
def quarters(parts: int) -> Fraction:
    """A time in parts, as quarter notes. A rare tuplet that `parts` rounded is exact again."""
    plain = Fraction(parts, PARTS_PER_QUARTER)
    simple = plain.limit_denominator(384)
    return simple if round(simple * PARTS_PER_QUARTER) == parts else plain


def key_data(key: Key | None) -> Data | None:
    return key and key._asdict()


def tick_bar_data(bar: Bar) -> Data:
    return {"ticks": list(bar.ticks), "metre": str(bar.metre), "key": key_data(bar.key)}


def spell_bar(bar: Bar) -> str:
    """A bar as the text that links use for it, such as `55.f1f1f1m1m1m1.6-8.2maj`."""
    pitches = [note.pitch for note in bar.notes]
    usual = all(0 <= pitch - LOWEST < PITCHES for pitch in pitches)
    lowest = LOWEST if usual else min(pitches)
    fields = [str(lowest), codes(bar.array, lowest)[0]]
    if isinstance(bar.metre, Span):  # A code holds only one bar, so list the notes by their times.
        at = [int(12 * time) for time in tick_times(bar.metre)]
        notes = "".join(f"_{at[start]}-{at[end]}-{pitch}" for start, end, pitch in bar.notes)
        fields = [f"t{parts(Fraction(1, 12))}", f"{at[-1]}{notes}"]
    if bar.key or bar.metre != COMMON_TIME:
        metre, _ = metre_and_bars(bar.metre)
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
) -> Data:
    """The passage as a document. Words and track names are included only if it is `private`, which
    means that it stays in its owner's browser."""
    tune, view = passage.tune, TuneView(passage.tune, shape)
    wording = PAGE if private else COMMAND
    return {
        "title": title or tune.title or "Untitled tune",
        "composer": tune.composer,
        "tempo": tempo or passage.tempo or DEFAULT_TEMPO,
        "bars": [_bar_data(passage, group) for group in _groups_and_pickups(view)],
        "form": _form(tune),
        "backing": [
            _track_data(track, channel) | ({"name": track.name} if private else {})
            for track, channel in zip(tune.backing, channels(tune.backing), strict=True)
        ],
        "notation": _notation_data(tune, private),
        "remarks": wording.sentences([*passage.remarks, *slot_remarks(view.groups)]),
        "file": None,
        "chosen": {},
    }


def _groups_and_pickups(view: TuneView) -> list[Slot | Unvaried]:
    """The view's groups of bars and its pick-ups, in order: one for each of a document's bars."""
    pickups = [
        Unvaried((bar,), Reason.PICK_UP.remark([0])) for bar in view.tune.bars if not bar.number
    ]
    return sorted([*view.groups, *pickups], key=attrgetter("start"))


def _bar_data(passage: Passage, slot: Slot | Unvaried) -> Data:
    """One of a document's bars: its notes, chords, timing and model input."""
    tune = passage.tune
    first, start, end = slot.written[0], slot.start, slot.end

    def within(time: Fraction) -> int:
        return parts(min(max(time, start), end)) - parts(start)

    def note_data(note: WrittenNote) -> Data:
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
            # These two are absent from plain bars, and from every bar that 0.3 stored.
            **({"grouping": first.grouping} if first.grouping else {}),
            **({"accidentals": list(first.accidentals)} if first.accidentals else {}),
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
            for on, off, chord in _chord_strikes(tune, slot)
        ],
        **_model_input(passage.view, slot),
    }


def _model_input(view: TuneView, group: Slot | Unvaried) -> Data:
    """The ticks and context that a model is given for these bars, or else the reason for none."""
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
    """The start and end of each stretch in playing order, or None if nothing repeats or jumps."""
    stretches = playing_order(tune)
    straight = stretches == [(tune.bars[0].start, tune.bars[-1].end)]
    return None if straight else [[parts(start), parts(end)] for start, end in stretches]


def _timing(tune: Tune, slot: BarGroup) -> Data:
    """A slot's tempos and swing. A tempo is a `pulse`: the parts played in one opening beat."""
    opening, changes = tune.tempo or DEFAULT_TEMPO, tune.tempo_changes
    first = bisect_right(changes, slot.start, key=itemgetter(0))
    inside = changes[first : bisect_left(changes, slot.end, key=itemgetter(0))]

    def pulse(speed: float) -> float:
        return PARTS_PER_QUARTER * pulse_length(tune.first_bar.metre) * speed / opening

    timing: Data = {"pulse": pulse(changes[first - 1][1] if first else opening)}
    if inside:
        timing["laterPulses"] = [[parts(time - slot.start), pulse(speed)] for time, speed in inside]
    if tune.swing:
        beats = [beat - slot.start for bar in slot.written for beat in swinging_beats(tune, bar)]
        timing["swing"] = {"beats": list(map(parts, beats)), "late": parts(tune.swing)}
    return timing


def _chord_strikes(tune: Tune, slot: BarGroup) -> list[tuple[Fraction, Fraction, ChordSymbol]]:
    """The start, end and chord of each strike: where a chord is written, and on each bar line."""
    first, last = (
        bisect_left(tune.chords, time, key=attrgetter("start")) for time in (slot.start, slot.end)
    )
    times = sorted(
        {chord.start for chord in tune.chords[first:last]} | {bar.start for bar in slot.written}
    )
    return [
        (on, off, tune.chords[begun - 1])
        for on, off in zip(times, [*times[1:], slot.end], strict=True)
        if (begun := bisect_right(tune.chords, on, key=attrgetter("start")))
    ]


def _track_data(track: Backing, channel: int) -> Data:
    return {
        "program": track.program,
        "drums": track.drums,
        "channel": channel,
        "notes": [[parts(note.start), parts(note.end), note.pitch] for note in track.notes],
    }


def _notation_data(tune: Tune, private: bool) -> Data:
    """What a score needs besides its bars. A named tuple becomes the list of its fields."""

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
        "markings": _markings_data(each for each in tune.markings if each.kind not in PRIVATE),
        "texts": _markings_data(each for each in tune.markings if private and each.kind in PRIVATE),
        "moreWords": list(tune.more_words) if private else [],
    }


class PlayedBar(NamedTuple):
    """One of a document's bars that is not omitted, with the bars of the `Tune` that it became."""

    number: int
    """Its index among all the document's bars."""
    data: Data
    slot: BarGroup


def rebuilt(document: Data) -> tuple[Tune, list[PlayedBar]]:
    """The tune that a document's played bars make, with nothing drawn or varied, and those bars."""
    played_bars = _lay_end_to_end(document["bars"])
    tune = Tune(
        title=printable(document["title"]),
        composer=printable(document["composer"]),
        bars=tuple(bar for played_bar in played_bars for bar in played_bar.slot.written),
        notes=_melody(played_bars),
        chords=tuple(_chords(played_bars)),
    )
    cuts = [ChosenBars([], [segment], []) for segment in _segments(played_bars)]
    tracks = [_backing(track, cuts) for track in document["backing"]]
    tune = replace(tune, backing=tuple(track for track in tracks if track.notes))
    if notation := document["notation"]:
        tune = _with_notation(tune, notation, played_bars, cuts)
    return played_at(tune, document["tempo"]), played_bars


def played_at(tune: Tune, tempo: float) -> Tune:
    """The tune at `tempo`. One that states no tempo stays so if `tempo` is the default."""
    return tune if tempo == (Passage(tune).tempo or DEFAULT_TEMPO) else at_tempo(tune, tempo)


def played_bars_of(tune: Tune, document: Data) -> list[PlayedBar]:
    """Pair a document's played bars with those of `tune`, which must be the same bars."""
    bars = iter(tune.bars)
    return [
        PlayedBar(index, each, BarGroup(tuple(islice(bars, len(each["lengths"])))))
        for index, each in enumerate(document["bars"])
        if each["played"]
    ]


def with_changes(tune: Tune, played_bars: list[PlayedBar], kind: str) -> Tune:
    """The tune with the notes that the visitor has "drawn" or "varied", as `kind` says."""
    changed = [played_bar for played_bar in played_bars if played_bar.data.get(kind) is not None]
    return replace_notes(tune, {each.slot: _notes(each.data[kind], each) for each in changed})


def _lay_end_to_end(measures: list[Data]) -> list[PlayedBar]:
    """A document's played bars laid end to end. A bar with no number gets an unused one."""
    played = [(index, each) for index, each in enumerate(measures) if each["played"]]
    early = [each for _, each in played if each["numbers"] and each["start"] < 0]
    if len(early) == len(played):
        raise LatentPadsError("The tune has no full bar that is played.")
    now = -sum(each["read"]["length"] for each in early)
    spare = count(1 + max((n for _, each in played for n in each["numbers"]), default=0))
    played_bars = []
    for index, each in played:
        read = each["read"]
        metre, key = Metre.parse(read["metre"]), Key(**read["key"] or {"fifths": 0})
        lines = list(accumulate(each["lengths"], initial=now))
        numbers = each["numbers"] or [0 if read.get("pickup") else next(spare) for _ in lines[1:]]
        bars = (
            WrittenBar(
                number,
                quarters(start),
                quarters(end) - quarters(start),
                metre,
                key,
                *_signatures(read),
            )
            for number, start, end in zip(numbers, lines, lines[1:], strict=False)
        )
        played_bars.append(PlayedBar(index, each, BarGroup(tuple(bars))))
        now = lines[-1]
    return played_bars


def _notes(notes: list[Data], played_bar: PlayedBar) -> list[WrittenNote]:
    """A document's notes for one bar, timed from the start of the tune."""
    written = []
    for note in notes:
        start, end = (played_bar.slot.start + quarters(note[edge]) for edge in ("start", "end"))
        if start < end:
            written.append(WrittenNote(start, end - start, note["pitch"], note.get("spelling", "")))
    return written


def _signatures(read: Data) -> tuple[str, tuple[str, ...]]:
    """A bar's `grouping` and `accidentals`. A link can bring anything, so both are checked."""
    stated = signature_parts(str(read.get("grouping", ""))[:99])
    grouping = grouping_of(stated) if str(added_metre(stated)) == read["metre"] else ""
    return grouping, tuple(re.findall(r"[A-G][#b]{0,2}", " ".join(read.get("accidentals", ()))))


def _melody(played_bars: list[PlayedBar]) -> tuple[WrittenNote, ...]:
    """The bars' notes as read, with a note that is tied over a bar line joined into one."""
    melody: list[WrittenNote] = []
    for before, played_bar in zip([None, *played_bars], played_bars, strict=False):
        notes = _notes(played_bar.data["read"]["notes"], played_bar)
        follows = before and before.number + 1 == played_bar.number
        if follows and played_bar.data["tiedIn"] and melody and notes:
            held = melody[-1]
            if (held.end, held.pitch) == (notes[0].start, notes[0].pitch):
                melody[-1] = held._replace(length=held.length + notes.pop(0).length)
        melody += notes
    return tuple(melody)


def _chords(played_bars: list[PlayedBar]) -> Iterator[ChordSymbol]:
    """The bars' chord symbols. A held-over chord is written only if another now comes before it."""
    shown = NO_CHORD
    for _, data, slot in played_bars:
        for chord in data["chords"] or [{"start": 0, "text": ""}]:
            name = chord["text"] or chord.get("name") or NO_CHORD
            if chord["text"] or name != shown:
                shown = name
                yield chord_symbol(slot.start + quarters(chord["start"]), printable(name))


def _segments(played_bars: list[PlayedBar]) -> list[Segment]:
    """Each unbroken run of these bars: its times as first read, and its shift to its new time."""
    segments: list[Segment] = []
    for _, data, slot in played_bars:
        if data["start"] is not None:
            shift = slot.start - quarters(data["start"])
            follows = segments and (segments[-1].end, segments[-1].shift) == (
                slot.start - shift,
                shift,
            )
            start = segments.pop().start if follows else slot.start - shift
            segments.append(Segment(start, slot.end - shift, shift))
    return segments


def _backing(track: Data, cuts: list[ChosenBars]) -> Backing:
    """A document's backing track, with only the notes that sound in the played bars."""
    notes = [
        WrittenNote(quarters(start), quarters(end) - quarters(start), pitch)
        for start, end, pitch in track["notes"]
    ]
    kept = tuple(note for cut in cuts for note in cut.cut(notes) if note.length)
    return Backing(printable(track.get("name", "")), track["program"], track["drums"], kept)


def _with_notation(
    tune: Tune, notation: Data, played_bars: list[PlayedBar], cuts: list[ChosenBars]
) -> Tune:
    """The tune with a document's signs, marks, tempos and words. A link can supply any of them, so
    each text that a writer would copy unescaped is checked."""
    segments = _segments([played_bar for played_bar in played_bars if played_bar.data["numbers"]])

    def timed(name: str) -> list[list[Any]]:
        return [[quarters(time), *others] for time, *others in notation.get(name, ())]

    def new_time(time: Fraction) -> Fraction:
        """A time in an omitted bar moves to the bar line where that bar was cut out."""
        segment = next((each for each in segments if time <= each.end), segments[-1])
        return min(max(time, segment.start), segment.end) + segment.shift

    def moved(name: str) -> list[list[Any]]:
        return [[new_time(time), *others] for time, *others in timed(name)] if segments else []

    words = [Syllable(*each) for each in timed("words")]
    markings = [
        Marking(time, kind, str(name), quarters(length), int(pitch))
        for time, kind, name, length, pitch in (*timed("markings"), *timed("texts"))
    ]
    markings = sorted(filter(is_valid, markings), key=time_of)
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
        markings=markings_in(markings, [each for cut in cuts for each in cut.segments]),
        excerpt=excerpt and Excerpt(excerpt[0], excerpt[1], tuple(map(quarters, excerpt[2]))),
        words=tuple(syllable for cut in cuts for syllable in cut.cut_words(words)),
    )
