"""Read the passage that the user asked for, and say what was chosen or assumed."""

import re
from bisect import bisect_right
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Union

from generator.arguments import BarCount, Between, Count, checked
from generator.errors import LatentPadsError, Unreadable
from generator.formats import registry as formats
from generator.formats.choosing import Around, Choice, choose_bars
from generator.formats.line import Line
from generator.formats.melody import choose_part
from generator.formats.score import Barring, Entry, Part, Score
from generator.music.chords import chord_symbol
from generator.music.key import Key
from generator.music.metre import Metre
from generator.music.passage import Passage, pulse_length
from generator.music.slots import named_bars
from generator.music.tune import Backing, Tune
from generator.words import listed, printable

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI

Source = Union[str, Path, "PrettyMIDI"]
TuneNumber = Annotated[int, Between(0)]
Downbeat = Annotated[float, Between(0)]

# What programs write when the user has given no title, or a title that could not be decoded.
_PLACEHOLDER = re.compile(
    r"(untitled( score)?|title|music21 fragment)[\s\d-]*|.*\ufffd.*"
    r"|.*\.(midi?|mxl|(music)?xml|mscz|abc)",
    re.I,
)
# A MIDI file's title is the name of its first track, which a sequencer may have chosen.
_TRACK_NAME = re.compile(
    r"((tempo|control|conductor|master)( track)?|track|inst|seq(uence)?)?[\s\d-]*", re.I
)


@checked
def read_tune(
    path: Source,
    *,
    track: Count | None = None,
    tune: TuneNumber | None = None,
    bar: Count | None = None,
    bars: BarCount = 1,
    metre: Metre | str | None = None,
    key: Key | str | None = None,
    downbeat: Downbeat | None = None,
) -> Passage:
    """Read `bars` written bars of melody, or "all", from MIDI, ABC, MusicXML or a `PrettyMIDI`.

    `track`, `tune` and `bar` count from 1. They default to the most melodic track of the first
    tune, from its first full bar with notes. `metre`, `key` and `downbeat` overrule the file;
    `downbeat` is the time of the first full bar, in quarter notes from the start.

    >>> read_tune("reel.abc", bar=9, bars=4).numbers  # doctest: +SKIP
    (9, 10, 11, 12)
    """
    barring = Barring(
        None if metre is None else Metre.parse(str(metre)),
        None if downbeat is None else Fraction(downbeat).limit_denominator(960),
    )
    key = None if key is None else Key.parse(str(key))
    try:
        found, data = formats.load(Path(path)) if _is_path(path) else formats.load_pretty_midi(path)
        with formats.blaming_the_file(found):
            entries = formats.entries(found, data)
            score = _choose_tune(entries, tune).parse(barring)
        passage = read_passage(score, track, bar, bars, barring, key)
    except Unreadable as error:
        name = path if _is_path(path) else "the PrettyMIDI"
        raise LatentPadsError(printable(f"Cannot read {name}: {error}")) from error
    if tune is None and len(entries) > 1:
        told = f"The first of {len(entries)} tunes was read; --tune picks another."
        return Passage(passage.tune, (told, *passage.changes))
    return passage


def _is_path(source: Source) -> bool:
    return isinstance(source, str | Path)


def _choose_tune(entries: list[Entry], tune: int | None) -> Entry:
    if tune is None:
        return entries[0]
    if 1 <= tune <= len(entries):
        return entries[tune - 1]
    for entry in entries:
        if entry.reference == tune:
            return entry
    held = f"tunes 1 to {len(entries)}" if len(entries) > 1 else "only tune 1"
    raise Unreadable(f"there is no tune {tune}", f"The file has {held}.")


def read_passage(
    score: Score,
    track: int | None = None,
    bar: int | None = None,
    bars: BarCount = "all",
    barring: Barring = Barring(),  # noqa: B008 (immutable)
    key: Key | None = None,
) -> Passage:
    part, on_track = choose_part(score, track)
    line = Line(score, part, barring, key)
    backing = _backing(score, part, line)
    around = Around(
        [note for each in backing for note in each.notes],
        list(score.chords),
        [sign.time for sign in part.signs if sign.kind != "||"],
    )
    choice = choose_bars(line, bar, bars, around)
    tempo, on_tempo = _tempo(score, choice)
    whole = choice.spans[0]
    signs = [
        sign._replace(time=sign.time + whole.shift)
        for sign in part.signs
        if bars == "all" and bar is None and whole.start <= sign.time <= whole.end
    ]
    cut_backing = (each._replace(notes=choice.cut(each.notes)) for each in backing)
    tune = Tune(
        title=_title(score),
        bars=tuple(choice.bars),
        notes=choice.cut(line.notes),
        tempo=tempo,
        chords=tuple(chord_symbol(*each) for each in choice.cut_chords(score.chords).items()),
        backing=tuple(each for each in cut_backing if each.notes),
        signs=tuple(signs),
        program=part.program,
    )
    changes = [*on_track, *part.changes, *_assumed(part, line, choice, key), *choice.remarks]
    changes += _on_lower_notes(score, line, choice) + on_tempo
    return Passage(tune, tuple(map(printable, changes)))


def _title(score: Score) -> str:
    title = score.title.strip()
    made_up = _PLACEHOLDER.fullmatch(title) or (score.performed and _TRACK_NAME.fullmatch(title))
    return "" if made_up else printable(title)


def _backing(score: Score, melody: Part, line: Line) -> list[Backing]:
    if not score.performed:
        return []
    others = [part for part in score.parts if part is not melody]
    tracks = [Backing("Accompaniment", melody.program, False, tuple(line.under))]
    tracks += [Backing(printable(p.name), p.program, p.drums, tuple(p.notes)) for p in others]
    return [track for track in tracks if track.notes]


def _assumed(part: Part, line: Line, choice: Choice, key: Key | None) -> list[str]:
    told = []
    if line.assumed_metre:
        told.append(
            f"The tune states no metre, so it was read as {line.assumed_metre}; "
            "--metre sets another."
        )
    unsigned = {bar.number for bar in line.bars if bar.number and not bar.key}
    if not key and (keys := [str(bar.key) for bar in choice.bars if bar.number in unsigned]):
        told.append(
            f"The key was estimated from the notes as {listed(dict.fromkeys(keys))}; "
            "--key sets another."
        )
    if part.transposed:
        told.append(
            f"The part transposes, so it was read as it sounds: {part.transposed:+} semitones."
        )
    return told


def _on_lower_notes(score: Score, line: Line, choice: Choice) -> list[str]:
    starts = [bar.start for bar in choice.bars]
    places = {bisect_right(starts, note.start) - 1 for note in choice.cut(line.under)}
    if not (numbers := [n for place in sorted(places) if (n := choice.bars[place].number)]):
        return []
    fate = "are kept as accompaniment" if score.performed else "were left out"
    return [
        f"In {named_bars(numbers)}, the highest line is the melody, and the notes under it {fate}."
    ]


def _tempo(score: Score, choice: Choice) -> tuple[float | None, list[str]]:
    """The speed at the first full bar, or the first that the file gives if that is later."""
    if not score.tempos:
        return None, []
    start, end = -choice.spans[0].shift, choice.spans[-1].end
    since = max((time for time in score.tempos if time <= start), default=min(score.tempos))
    quarters = score.tempos[since]
    if all(speed == quarters for time, speed in score.tempos.items() if since < time < end):
        return round(quarters, 3), []
    pulses = quarters / pulse_length(next(bar for bar in choice.bars if bar.start >= 0).metre)
    return round(quarters, 3), [f"The tempo changes, but was kept at its opening {pulses:.4g}."]
