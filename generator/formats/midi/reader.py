"""Make a `Score` of a MIDI file: settle its bar lines, then its notes, keys, words and chords."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import groupby, zip_longest
from math import ceil, inf
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from generator.errors import Unreadable
from generator.formats.midi import events
from generator.formats.midi.beat import FILE_CLOCK, Clock, fits_file
from generator.formats.midi.lyrics import read_syllables
from generator.formats.midi.metre_finding import LITTLE_TRUST, SOME_TRUST, TRUST, Search
from generator.formats.midi.quantising import Quantiser, at_own_times
from generator.formats.midi.recording import SLACK, Performance, Recording, Stroke, Voice, record
from generator.formats.score import Barring, Entry, FileBar, Part, Score, check_limit
from generator.music.bar import Floats
from generator.music.chords import chord_symbol
from generator.music.key import Key
from generator.music.metre import COMMON_TIME, Metre
from generator.music.similarity import SCALES
from generator.music.tune import DEFAULT_TEMPO, Staff, Syllable, WrittenNote, index_at
from generator.remarks import Kind, Remark

_MUSIC21_RESOLUTION = 10080
# The text event with which abc2midi opens a track of melody.
_ABC2MIDI = ("note track", "notes/lyric track")
# In quarter notes. A longer bar is a way of having no bar lines.
_LONGEST_BAR = 16
# In quarter notes: how far a syllable may be from its note.
_SUNG_NEAR = 0.3
# In quarter notes: a note further than this from its written time has the player's own timing.
_EXACT = 0.01


class BarLines(NamedTuple):
    """A file's bars, and the clock that takes its times to theirs."""

    clock: Clock
    bars: list[FileBar]
    """In musical time, as `clock` gives it."""
    remarks: list[Remark]
    downbeat: Fraction | None = None
    """The start of the first full bar, if that is known."""
    moved: bool = False
    """The bars are not those that a sequencer would show for the file."""


class Transcription(NamedTuple):
    """A recording as it would be written."""

    bar_lines: BarLines
    notes: list[dict[Stroke, WrittenNote]]
    """For each voice, the written note of each stroke. Ornaments have none."""
    swing: Fraction | None


def read(data: bytes) -> list[Entry]:
    """An entry for each song in the file."""
    _, resolution, songs = events.chunks(data)
    return [Entry(partial(_parse, [data[track] for track in song], resolution)) for song in songs]


def transcribe(recording: Recording, barring: Barring) -> Transcription:
    """The recording's bar lines, and its notes quantised to them."""
    found = find_bar_lines(recording, barring)
    quantiser = Quantiser(found.bars, recording.resolution)
    voices = [_retimed(voice, found.clock) for voice in recording.voices]
    # A file that we wrote afresh has exact times, and says whether it swings.
    is_ours = recording.labels and not recording.facts["Timing"] and found.clock is FILE_CLOCK
    declared = any(text.words == "Swing" for text in recording.texts)
    swing = quantiser.swing(voices, declared) if declared or not is_ours else None
    notes = []
    for voice, timed in zip(recording.voices, voices, strict=True):
        written = at_own_times(timed, recording.resolution) if is_ours and not swing else None
        written = written or quantiser.notes(timed, swing)
        as_played = dict(zip(timed.strokes, voice.strokes, strict=True))
        notes.append({as_played[stroke]: note for stroke, note in written.items()})
    return Transcription(found, notes, Fraction(swing).limit_denominator(12) if swing else None)


def _parse(tracks: list[bytes], resolution: int, barring: Barring) -> Score:
    recording = record(tracks, resolution)
    if all(voice.drums for voice in recording.voices):
        parts = [Part(notes=[WrittenNote(Fraction(0), Fraction(1), 0)], drums=True)]
        return Score("", parts * len(recording.voices), {}, performed=True)
    found, notes, swing = transcription = transcribe(recording, barring)
    parts = [
        Part(voice.name, list(written.values()), drums=voice.drums, program=voice.program)
        for voice, written in zip(recording.voices, notes, strict=True)
    ]
    bars, pick_up_remarks = _with_pick_up(found, parts)
    key_remarks = _set_keys(bars, recording, found.clock)
    for part in parts:
        part.bars, part.remarks = bars, [*found.remarks, *pick_up_remarks, *key_remarks]
    _set_words(parts, recording, transcription)
    _set_staves(parts, recording)
    title = recording.tags.get("title")
    composers = [text.words for text in recording.facts["Composer"]]
    return Score(
        title or recording.first_name,
        parts,
        _tempos(recording, found.clock),
        _chord_symbols(parts, recording, found.clock),
        performed=True,
        states_downbeat=found.downbeat is not None,
        title_names_a_track=not title,
        composer=recording.tags.get("composer") or ", ".join(composers),
        swing=swing,
        more_words=[text.words for text in recording.facts["Words"]],
        extras=_extras(recording, notes, found.clock),
    )


def find_bar_lines(recording: Recording, barring: Barring) -> BarLines:
    """The bars, from the user's `barring`, the file's own signs or else a search of the notes."""
    notes = Performance.of(recording.voices)
    if barring.downbeat is None:
        return _bar_lines(recording, notes, barring)
    if barring.downbeat > notes.starts[-1] + SLACK:
        raise Unreadable(f"the downbeat is after the last note, which is at {notes.starts[-1]:.2f}")
    # A downbeat that only confirms the reading keeps all its bars, short ones too.
    own = _bar_lines(recording, notes, Barring(barring.metre))
    settled = [each for each in own.remarks if each.kind is not Kind.OTHER_DOWNBEAT_FITS]
    if Kind.DOWNBEAT_FOUND.remark(time=round(float(barring.downbeat), 2)) in own.remarks:
        return own._replace(remarks=settled)
    if own.clock is FILE_CLOCK and any(bar.start == barring.downbeat for bar in own.bars):
        bars = [replace(bar, leads_in=False) for bar in own.bars]
        return own._replace(bars=bars, remarks=settled, downbeat=barring.downbeat)
    return _bar_lines(recording, notes, barring)


def _bar_lines(recording: Recording, notes: Performance, barring: Barring) -> BarLines:
    metres = {Fraction(0): COMMON_TIME} | recording.metres
    stated = _stated_metre(recording.metres, notes)
    if barring.metre and barring.metre != stated:
        return _searched_bar_lines(recording, notes, barring, stated)
    if barring.downbeat is None and recording.labels:
        return _labelled_bar_lines(recording, metres, notes)
    if barring.downbeat is None and (downbeats := accented_downbeats(recording)):
        bars = _lay_out(metres, downbeats, notes.end)
        for bar in bars:
            bar.opens_section = bar.length < bar.metre.length / 2
        return BarLines(FILE_CLOCK, bars, [])
    if stated and len(in_order := _metre_changes(metres)) > 1 and fits_file(notes):
        # Where nothing pads a pick-up, the first change of metre gives its length away.
        known = [in_order[1][0]] if _is_unpadded(recording, notes) else []
        if barring.downbeat is not None:
            known = [barring.downbeat]
        bars = _lay_out(metres, known, notes.end)
        _restore_short_bars(bars)
        return BarLines(FILE_CLOCK, bars, [], barring.downbeat)
    return _searched_bar_lines(recording, notes, barring, stated)


def _stated_metre(metres: dict[Fraction, Metre], notes: Performance) -> Metre | None:
    """The stated metre that most notes are in. None if there is only a placeholder such as 1/4."""
    if not metres:
        return None
    times, in_order = zip(*sorted(({Fraction(0): COMMON_TIME} | metres).items()), strict=True)
    indices = np.searchsorted(np.array(times, dtype=float), notes.starts + SLACK) - 1
    metre = Counter(in_order[index] for index in indices).most_common(1)[0][0]
    return metre if metre.upper > 1 or metre.lower <= 2 else None


def _is_unpadded(recording: Recording, notes: Performance) -> bool:
    """Whether LilyPond or music21 made the file, so that a pick-up may start at time zero."""
    lilypond = any("LilyPond" in text.words for text in recording.texts)
    program = lilypond or recording.resolution == _MUSIC21_RESOLUTION
    return program and bool(notes.starts[0] < SLACK)


def accented_downbeats(recording: Recording) -> list[Fraction]:
    """The bars' start times in a file from abc2midi, or an empty list for any other file.

    abc2midi starts a pick-up at time zero with no metre of its own, so the bar lines show only in
    the accents: a note on a written bar line is louder than all the others.
    """
    track = next((text.track for text in recording.texts if text.words in _ABC2MIDI), inf)
    strokes = next((voice.strokes for voice in recording.voices if voice.track >= track), [])
    velocities = {stroke.velocity for stroke in strokes}
    if len(velocities) < 2:
        return []
    loudest = max(velocities)
    times: list[Fraction] = []
    for stroke in strokes:
        if stroke.velocity == loudest and not (times and stroke.start - times[-1] < SLACK):
            times.append(Fraction(round(stroke.start * 24), 24))  # Its notes start a tick late.
    # The first note of all is accented too, pick-up or not.
    return [time for time in times if time] or times


def _labelled_bar_lines(
    recording: Recording, metres: dict[Fraction, Metre], notes: Performance
) -> BarLines:
    """The bars of a file that we wrote, as its labels give them."""
    labels = recording.labels
    bars = _lay_out(metres, sorted({Fraction(0), *labels}), notes.end)
    for bar in bars:
        if label := labels.get(bar.start):
            bar.metre, bar.opens_section, bar.leads_in = label.metre, label.pick_up, label.pick_up
    bars = [bar for bar in bars if bar.end > min(labels) or bar.end > notes.starts[0] + SLACK]
    if len(bars) > 2 and bars[1].opens_section and notes.starts[0] >= bars[1].start:
        del bars[0]  # It pads a pick-up that opens with a rest.
    elif (
        opening := bars[0]
    ).opens_section and not opening.start:  # The file had no room to pad it.
        opening.start, opening.length = opening.end - opening.metre.length, opening.metre.length
    if bars[-1].start in labels and notes.end < recording.end < bars[-1].end:
        bars[-1].length = recording.end - bars[-1].start
    first = min((time for time, label in labels.items() if not label.pick_up), default=None)
    return BarLines(FILE_CLOCK, bars, [], first, moved=True)


def _searched_bar_lines(
    recording: Recording, notes: Performance, barring: Barring, stated: Metre | None
) -> BarLines:
    """The bars found from the notes: the beat, and then any unknown metre and downbeat."""
    tempo = recording.tempos[min(recording.tempos)] if recording.tempos else DEFAULT_TEMPO
    search = Search(notes, tempo, barring.metre or stated)
    placeholder = bool(recording.metres) and not stated
    if not barring.metre and stated == COMMON_TIME:
        metre = search.common_time_or_better()
    else:
        metre = barring.metre or stated or search.metre(placeholder)

    if stated and not barring.metre and len(_metre_changes(recording.metres)) > 1:
        search.remarks.append(Kind.METRE_CHANGES_IGNORED.remark())

    if barring.downbeat is not None:
        line = search.clock.at(barring.downbeat)
        # A time read off a sequencer's screen is only near the notes.
        clock = search.clock.later(line if search.fits_file else round(line * 4) / 4)
        bars, start = _bars_through([Fraction(0)], metre, notes.retimed(clock))
        return BarLines(clock.later(float(start)), bars, search.remarks, -start, moved=True)
    if placeholder or metre != (stated or COMMON_TIME) or _is_unpadded(recording, notes):
        trust = LITTLE_TRUST
    else:
        trust = TRUST if stated else SOME_TRUST
    if metre.length <= _LONGEST_BAR and (lines := search.bar_lines(metre, trust, placeholder)):
        bars, start = _bars_through(lines, metre, notes.retimed(search.clock))
        return BarLines(search.clock.later(float(start)), bars, search.remarks, moved=True)
    return BarLines(FILE_CLOCK, _lay_out({Fraction(0): metre}, [], notes.end), search.remarks)


def _bars_through(
    lines: list[Fraction], metre: Metre, notes: Performance
) -> tuple[list[FileBar], Fraction]:
    """Bars over all the notes with a bar line at each of `lines`, timed from the start returned."""
    earlier = ceil((lines[0] - notes.starts[0] - SLACK) / metre.length)
    start = lines[0] - max(earlier, 0) * metre.length
    known = [Fraction(0), *(line - start for line in lines)]
    return _lay_out({Fraction(0): metre}, known, notes.end - start), start


def _metre_changes(metres: Mapping[Fraction, Metre]) -> list[tuple[Fraction, Metre]]:
    """The times and metres in order, without those that only restate the metre."""
    return [next(same) for _, same in groupby(sorted(metres.items()), key=itemgetter(1))]


def _lay_out(
    metres: Mapping[Fraction, Metre], downbeats: Sequence[Fraction], end: float
) -> list[FileBar]:
    """Bars from zero to `end`. Each change of metre and each of `downbeats` starts a new one."""
    bars: list[FileBar] = []
    in_order = _metre_changes(metres)
    for (now, metre), following in zip_longest(in_order, in_order[1:]):
        while now < end and not (following and now == following[0]):
            length = min(metre.length, following[0] - now) if following else metre.length
            if (index := bisect_right(downbeats, now)) < len(downbeats):
                gap = downbeats[index] - now
                # The first known downbeat may be any number of bars after a pick-up.
                length = min(length, gap if index or bars else gap % metre.length or gap)
            bars.append(FileBar(now, length, metre))
            check_limit("bars", len(bars))
            now += length
    return bars


def _restore_short_bars(bars: list[FileBar]) -> None:
    """Restore the metre of a bar that was split by a repeat sign, and exported as 3/4 and 1/4."""
    for before, short, rest in zip(bars, bars[1:], bars[2:] + bars[:1], strict=False):
        if short.metre != rest.metre and short.length + rest.length == before.metre.length:
            short.metre = rest.metre = before.metre


def _retimed(voice: Voice, clock: Clock) -> Voice:
    times = clock(np.array([(each.start, each.end, each.damped) for each in voice.strokes]))
    strokes = [
        stroke._replace(start=start, end=end, damped=damped)
        for stroke, (start, end, damped) in zip(voice.strokes, times.tolist(), strict=True)
    ]
    return voice._replace(strokes=strokes)


def _with_pick_up(found: BarLines, parts: list[Part]) -> tuple[list[FileBar], list[Remark]]:
    """The bars with any pick-up marked, and a remark if the pick-up is only assumed.

    A pick-up is a first bar that is half silence, or after which the chords enter. It keeps its
    number if a sequencer would show that number, and is otherwise cut short.
    """
    for bar in found.bars:
        bar.leads_in |= found.downbeat is not None and bar.end <= found.downbeat
    struck = Counter(note.start for part in parts if not part.drums for note in part.notes)
    first = min(struck)
    index = index_at(found.bars, first)
    bar, silence = found.bars[index], first - found.bars[index].start
    if not silence or not bar.full or max(struck) < bar.end:
        return found.bars, []
    unpadded = found.moved and found.clock.inverse.at(first) < SLACK
    remarks = []
    if found.downbeat is None:
        thickest = max(count for time, count in struck.items() if time < bar.end)
        bar.leads_in = unpadded or silence >= bar.length / 2 or struck[bar.end] > thickest
        if bar.leads_in and not found.moved and silence <= bar.length / 2:
            remarks.append(Kind.PICK_UP_ASSUMED.remark(time=float(bar.start)))
    if bar.leads_in and found.moved:
        bar.start, bar.length = first, bar.end - first
        return found.bars[index:], remarks
    return found.bars, remarks


def _set_keys(bars: list[FileBar], recording: Recording, clock: Clock) -> list[Remark]:
    """Give each bar the key signature in force. Returns a remark if the signature was ignored."""
    keys = recording.keys | {time: label.key for time, label in recording.labels.items()}
    if corrected := [text.words for text in recording.facts["Corrected key"]]:
        keys = {Fraction(0): Key.parse(corrected[0])}
    elif set(keys.values()) == {Key(0)} and _contradicts_c_major(recording):
        return [Kind.KEY_SIGNATURE_IGNORED.remark()]
    if keys:
        times, in_order = zip(*sorted(keys.items()), strict=True)
        changes = (clock(np.array(times, dtype=float)) - SLACK).tolist()
        for bar in bars:
            bar.key = in_order[max(0, bisect_left(changes, bar.start) - 1)]
    return []


def _contradicts_c_major(recording: Recording) -> bool:
    """Whether another scale holds more of the notes. Sequencers state C major by default."""
    if recording.labels or accented_downbeats(recording):
        return False
    pitches = [
        each.pitch for voice in recording.voices if not voice.drums for each in voice.strokes
    ]
    held = SCALES @ np.bincount(np.array(pitches) % 12, minlength=12)
    return bool(held.max() > held[0])


def _tempos(recording: Recording, clock: Clock) -> dict[Fraction, float]:
    """Quarter notes a minute, by musical time. A followed beat always has a tempo."""
    tempos = recording.tempos or ({Fraction(0): DEFAULT_TEMPO} if clock.is_followed else {})
    times = clock(np.array(list(tempos), dtype=float)).tolist()
    return {
        Fraction(round(max(time, 0) * 24), 24): tempo * clock.speed
        for time, tempo in sorted(zip(times, tempos.values(), strict=True))
    }


def _set_words(parts: list[Part], recording: Recording, transcription: Transcription) -> None:
    """Give every verse's syllables to the part that sings them."""
    singer = _singer(recording)
    if singer is None:
        return
    notes = transcription.notes[singer]
    strokes = sorted(notes)
    starts = np.array([stroke.start for stroke in strokes])
    words: dict[tuple[Fraction, int], Syllable] = {}
    for verse, texts in recording.verses.items():
        times = np.array([text.time for text in texts], dtype=float)
        syllables = read_syllables([text.words for text in texts])
        for time, index, (text, hyphen) in zip(
            times, nearest(starts, times), syllables, strict=False
        ):
            if abs(starts[index] - time) < _SUNG_NEAR:
                start = notes[strokes[index]].start
            else:  # It is on a rest, or on a note that is tied in.
                start = Fraction(round(transcription.bar_lines.clock.at(time) * 12), 12)
            if text and (before := words.get((start, verse))):
                text = before.text + text if before.hyphen else f"{before.text} {text}"
            if text:
                words[start, verse] = Syllable(start, text, verse, hyphen)
    parts[singer].words = sorted(words.values(), key=lambda each: (each.start, each.verse))
    parts[singer].sung = len(words) > len(strokes) / 4


def _singer(recording: Recording) -> int | None:
    """The index of the voice whose onsets best match the lyrics, or None if there are no lyrics."""
    texts = max(recording.verses.values(), key=len)
    times = np.array([text.time for text in texts], dtype=float)
    tracks = {text.track for text in recording.verses[1]}

    def fit(voice: Voice) -> tuple[bool, bool, float]:
        starts = np.array([stroke.start for stroke in voice.strokes])
        on_notes = np.abs(starts[nearest(starts, times)] - times) < _SUNG_NEAR / 2
        own = voice.track in tracks and on_notes.mean() > 0.5
        return not voice.drums, own, on_notes.sum() / (len(times) + len(starts))

    return recording.voices.index(max(recording.voices, key=fit)) if texts else None


def nearest(ordered: Floats, times: Floats) -> list[int]:
    """For each time, the index of the nearest value in `ordered`."""
    return list(np.searchsorted((ordered[1:] + ordered[:-1]) / 2, times))


def _set_staves(parts: list[Part], recording: Recording) -> None:
    """Give each part the clef and transposition that its track's text events state."""

    def fact(name: str, pattern: str, voice: Voice) -> str:
        own = (text.words for text in recording.facts[name] if text.track == voice.track)
        return next((words for words in own if re.fullmatch(pattern, words, re.ASCII)), "")

    for part, voice in zip(parts, recording.voices, strict=True):
        clef = fact("Clef", r"(treble|bass|alto|tenor)([+-]8)?", voice) or part.staff.clef
        part.staff = Staff(clef, int(fact("Transposition", r"-?[1-3]?\d", voice) or 0))


def _chord_symbols(parts: list[Part], recording: Recording, clock: Clock) -> dict[Fraction, str]:
    """The chord symbols of a file that we wrote, by time. The part that plays them is emptied.

    If that part's notes were edited since, the notes stay and there are no symbols.
    """
    texts = recording.facts["Chord"]
    voiced = {pitch % 12 for text in texts for pitch in chord_symbol(text.time, text.words).pitches}
    for part, voice in zip(parts, recording.voices, strict=True):
        if texts and voice.track == texts[0].track:
            if clock.is_followed or {note.pitch % 12 for note in part.notes} != voiced:
                return {}
            if any(other.notes and other is not part for other in parts):
                part.notes = []
    return {Fraction(clock.at(text.time)).limit_denominator(960): text.words for text in texts}


def _extras(recording: Recording, notes: list[dict[Stroke, WrittenNote]], clock: Clock) -> set[str]:
    """Plain words for what the file holds and a `Tune` does not."""
    extras = set(recording.extras)
    for voice, written in zip(recording.voices, notes, strict=True):
        played = clock(np.array([stroke.start for stroke in written]))
        found = {
            "velocities": len({stroke.velocity for stroke in voice.strokes}) > 1,
            "ornaments": len(written) < len(voice.strokes),
            "the timing as played": any(
                abs(time - float(note.start)) > _EXACT
                for time, note in zip(played.tolist(), written.values(), strict=True)
            ),
        }
        extras.update(name for name, present in found.items() if present)
    return extras | ({"markers and other text"} if recording.texts else set())
