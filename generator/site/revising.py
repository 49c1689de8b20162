"""Changes to a live page's tune that move its bars, chords or key, and keep the visitor's work."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, count
from math import ceil
from typing import Any

from generator.errors import LatentPadsError
from generator.music.arranging import shifted, transposed
from generator.music.chords import chord_mask, chord_symbol, is_unknown
from generator.music.key import Key
from generator.music.metre import Metre
from generator.music.passage import Passage
from generator.music.shape import Shape
from generator.music.slots import BarGroup, sounding
from generator.music.tune import ChordSymbol, Tune, WrittenBar, WrittenNote, event_at
from generator.remarks import Kind, Remark
from generator.site.document import (
    Data,
    PlayedBar,
    parts,
    quarters,
    rebuilt,
    tune_data,
    with_changes,
)
from generator.takes.rules import altered_notes


def empty_tune(title: str, key: Key, metre: Metre, bars: int) -> Tune:
    length = metre.length
    written = (WrittenBar(n + 1, n * length, length, metre, key) for n in range(bars))
    return Tune(title, tuple(written), ())


def as_drawn(tune: Tune, played_bars: list[PlayedBar]) -> Tune:
    """The tune with what was drawn on it. A bar that the tune model wrote may be tied in, and its
    accidentals are spelled as its chords have them."""
    tune = with_changes(tune, played_bars, "drawn")
    tied = {each.slot.start for each in played_bars if each.data.get("drawnTie")}
    written = [each.slot for each in played_bars if each.data.get("writtenBy")]
    respelled = {
        note: altered_notes(chord_mask(event_at(tune.chords, note.start).pitches), bar.key)
        for bar in (written if tune.chords else ())
        for note in sounding(tune.notes, bar.start, bar.end)
    }
    notes: list[WrittenNote] = []
    for note in tune.notes:
        if note.start in tied and notes and _continues(notes[-1], note):
            notes[-1] = notes[-1]._replace(length=notes[-1].length + note.length)
        else:
            spelling = respelled.get(note, {}).get(note.pitch % 12, note.spelling)
            notes.append(note._replace(spelling=spelling))
    return replace(tune, notes=tuple(notes))


def _continues(before: WrittenNote, note: WrittenNote) -> bool:
    return before.end == note.start and before.pitch == note.pitch


def as_heard(tune: Tune, played_bars: list[PlayedBar]) -> Tune:
    return with_changes(as_drawn(tune, played_bars), played_bars, "varied")


def revised(
    document: Data,
    shape: Shape,
    add_at: int | None = None,
    remove: Sequence[int] = (),
    chords: tuple[int, str] | None = None,
    transpose: int | str = 0,
) -> tuple[Data, list[Remark]]:
    """A document after a change, and remarks on the change. Bars are named by their indices.

    `chords` is a bar and the text that was typed for it. `transpose` is a key or semitones.
    """
    measures = [each | {"played": i not in remove} for i, each in enumerate(document["bars"])]
    if not any(each["played"] and not each["read"].get("pickup") for each in measures):
        raise LatentPadsError("A tune needs at least one bar.")
    if add_at is not None:
        measures.insert(add_at, _empty_bar(measures, add_at))
    notation = document["notation"]
    if notation and (remove or add_at is not None):
        notation = notation | {"excerpt": None}  # It is no longer some bars of a longer tune.
    tune, played_bars = rebuilt(document | {"bars": measures, "notation": notation})
    typed = _typed_chords(tune, played_bars[chords[0]].slot, chords[1]) if chords else []
    goal = Key.parse(transpose) if isinstance(transpose, str) else transpose

    numbers = (number for each in document["bars"] for number in each["numbers"] if number)
    first_number = 1 if document["bars"][-1].get("next") else min(numbers, default=1)

    def change(layer: Tune) -> Tune:
        if chords:
            bar = played_bars[chords[0]].slot
            others = [each for each in layer.chords if not bar.start <= each.start < bar.end]
            layer = replace(layer, chords=tuple(sorted([*others, *typed])))
        if remove or add_at is not None or not all(each["numbers"] for each in measures):
            layer = _renumbered(layer, first_number)
        return transposed(layer, goal) if goal else layer

    unknown = tuple(chord.text for chord in typed if is_unknown(chord))
    remarks = [Kind.UNKNOWN_CHORDS.remark(symbols=unknown)] if unknown else []
    changed = tune_data(Passage(change(tune)), shape, private=True)
    return _with_work(changed, shape, tune, played_bars, change), remarks


def corrected(fresh: Passage, old: Passage, document: Data, shape: Shape) -> Data | None:
    """A file's new reading as a document, with the work that `document` has on the old reading.

    None if that work has no place in it, as when another track is read.
    """
    tune, played_bars = rebuilt(document)
    assert fresh.origin and old.origin
    shift, end = fresh.origin.shift - old.origin.shift, fresh.tune.bars[-1].end
    is_as_read = _melody(tune) == _melody(old.tune) and tune.bars[-1].end == old.tune.bars[-1].end
    moved = shifted(tune, shift)
    worked_on = [each.slot for each in played_bars if _is_changed(each.data)]
    if not is_as_read or any(
        _melody(moved, bar.start + shift, bar.end + shift)
        != _melody(fresh.tune, bar.start + shift, bar.end + shift)
        or not fresh.tune.bars[0].start <= bar.start + shift < end
        for bar in worked_on
    ):
        return None
    if tune.chords != old.tune.chords:
        fresh = replace(fresh, tune=replace(fresh.tune, chords=moved.chords))

    def in_new_bars(layer: Tune) -> Tune:
        return replace(fresh.tune, notes=shifted(layer, shift).notes)

    data = tune_data(fresh, shape, title=document["title"], private=True)
    return _with_work(data, shape, tune, played_bars, in_new_bars, shift)


def _with_work(
    document: Data,
    shape: Shape,
    old: Tune,
    old_bars: list[PlayedBar],
    change: Callable[[Tune], Tune],
    shift: Fraction = Fraction(0),
) -> Data:
    """`document`, which `change` made of `old`, with all that was drawn, varied or held in that.

    The work is carried by time, so it survives new bar lines. `shift` is how far the notes moved.
    """
    worked_on = [each for each in old_bars if _has_work(each.data)]
    if not worked_on:
        return document
    drawn, heard = as_drawn(old, old_bars), as_heard(old, old_bars)
    layers = (tune_data(Passage(change(layer)), shape)["bars"] for layer in (drawn, heard))
    for bar, drawn_bar, heard_bar in zip(document["bars"], *layers, strict=True):
        start = quarters(bar["start"]) - shift
        end = start + quarters(bar["read"]["length"])
        sources = [each for each in worked_on if each.slot.start < end and start < each.slot.end]
        if not sources:
            continue
        first, written = sources[0], bar
        is_same_bar = (first.slot.start, first.slot.end) == (start, end)
        bar["held"] = any(each.data.get("held") for each in sources)
        bar["omitted"] = bool(is_same_bar and first.data.get("omitted"))
        # What was drawn off the new bar's ticks can still be heard, as a variation.
        if _notes(drawn_bar) != _notes(bar) and _is_on_ticks(drawn_bar):
            written = drawn_bar
            bar["edit"] = drawn_bar["input"] | {"tiedIn": drawn_bar["tiedIn"]}
            bar |= {"times": drawn_bar["times"], "writtenBy": first.data.get("writtenBy")}
        if _notes(heard_bar) != _notes(written):
            cell: Data = next((each.data["cell"] for each in sources if each.data.get("cell")), {})
            at = cell.get("at") if is_same_bar else None
            notes = heard_bar["read"]["notes"]
            bar["variation"] = {"notes": notes, "at": at, "model": cell.get("model", "")}
    return document


def _is_changed(bar: Data) -> bool:
    return bar.get("drawn") is not None or bar.get("varied") is not None


def _has_work(bar: Data) -> bool:
    return _is_changed(bar) or bool(bar.get("held") or bar.get("omitted"))


def _notes(bar: Data) -> list[tuple[int, int, int]]:
    return [(note["start"], note["end"], note["pitch"]) for note in bar["read"]["notes"]]


def _is_on_ticks(bar: Data) -> bool:
    times = {*bar["times"], bar["read"]["length"]}
    return bool(bar["input"]) and all({start, end} <= times for start, end, _ in _notes(bar))


def _melody(tune: Tune, *between: Fraction) -> list[tuple[Any, ...]]:
    """The times and pitches of a tune's notes, or of those that sound between two times."""
    return [note[:3] for note in (sounding(tune.notes, *between) if between else tune.notes)]


def _empty_bar(measures: list[Data], index: int) -> Data:
    """A bar to insert at an index. It takes its metre, key and any chord from the bar before."""
    model = measures[max(index - 1, 0)]
    length = parts(Metre.parse(model["read"]["metre"]).length)
    return {
        "numbers": [],
        "lengths": [length],
        "start": None,
        "read": model["read"] | {"length": length, "notes": [], "pickup": False},
        "tiedIn": False,
        "chords": [chord | {"start": 0, "text": ""} for chord in model["chords"][-1:] if index],
        "played": True,
    }


def _renumbered(tune: Tune, first: int) -> Tune:
    numbers = count(first)
    bars = (bar._replace(number=next(numbers)) if bar.number else bar for bar in tune.bars)
    return replace(tune, bars=tuple(bars))


def _typed_chords(tune: Tune, bar: BarGroup, text: str) -> list[ChordSymbol]:
    """The chords that a text such as `G D7` or `G . . D7` puts in a bar.

    As many chords as the bar had take their places. Others share out its beats. With dots, each
    word has one beat.
    """
    words = text.split()
    starts = [chord.start for chord in tune.chords if bar.start <= chord.start < bar.end]
    if "." in words or len(words) != len(starts):
        lengths = [length for written in bar.written for length in written.metre.beats]
        beats = [time for time in accumulate(lengths, initial=bar.start) if time < bar.end]
        if len(words) > len(beats):
            beats = [bar.start + (bar.end - bar.start) * n / len(words) for n in range(len(words))]
        apart = 1 if "." in words or not words else Fraction(len(beats), len(words))
        starts = [beats[ceil(n * apart)] for n in range(len(words))]
    return [
        chord_symbol(start, word[0].upper() + word[1:])
        for start, word in zip(starts, words, strict=True)
        if word != "."
    ]
