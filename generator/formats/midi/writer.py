"""Write a tune as a new MIDI file: the melody, then each track of its accompaniment.

An opening pick-up is padded with silence, so that a sequencer's bar lines are the tune's. Any other
bar of an odd length gets a time signature of its own, as from a notation program.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from math import ceil, lcm
from operator import itemgetter

from generator.formats.midi import events
from generator.formats.midi.events import DRUM_CHANNEL, META, Event, Label, fact_event, text_event
from generator.formats.midi.lyrics import lyric_event, with_declared_encoding
from generator.music.arranging import as_played
from generator.music.metre import Metre
from generator.music.tune import DEFAULT_TEMPO, Backing, Staff, Tune, WrittenBar, WrittenNote

MELODY_VELOCITY, BACKING_VELOCITY, RELEASE_VELOCITY = 90, 60, 64
_BACKING_CHANNELS = [channel for channel in range(1, 16) if channel != DRUM_CHANNEL]
_USUAL_RESOLUTION, _FINEST_RESOLUTION = 480, 2**15 - 1

# For a page that has no Python, and so writes its own downloads.
CONVENTIONS = {
    "melodyVelocity": MELODY_VELOCITY,
    "backingVelocity": BACKING_VELOCITY,
    "drumChannel": DRUM_CHANNEL,
    "backingChannels": _BACKING_CHANNELS,
    "minorModes": events.MINOR_MODES,
}


def file_bytes(tune: Tune) -> bytes:
    """The tune as a MIDI file. Each bar is played once, so unfold any repeats first."""
    tune = as_played(tune)
    template = Template(tune)
    return template.file(template.ticks(tune.notes))


def left_out(tune: Tune) -> list[str]:
    """Plain words for what the tune holds and its MIDI file will not."""
    tracks = [track for track in as_played(tune).backing if not track.drums]
    crowded = len({track.program for track in tracks}) > len(_BACKING_CHANNELS)
    return ["the instruments that found no channel"] if crowded else []


def channels(tracks: Sequence[Backing]) -> list[int]:
    """A channel for each backing track. If channels run out, like instruments share one."""
    crowded = sum(not track.drums for track in tracks) > len(_BACKING_CHANNELS)
    free = _BACKING_CHANNELS[::-1]
    programs: dict[int, int] = {}
    given = []
    for track in tracks:
        if track.drums:
            given.append(DRUM_CHANNEL)
        elif free and not (crowded and track.program in programs.values()):
            given.append(free.pop())
            programs[given[-1]] = track.program
        else:
            given.append(min(programs, key=lambda each: abs(programs[each] - track.program)))
    return given


class Template:
    """All of a tune's file but the melody's notes, so that thousands of melodies can share it."""

    def __init__(self, tune: Tune, times: Iterable[Fraction] = (), compact: bool = False) -> None:
        """`tune` comes from `as_played`. `times` are any other times that must fall on a tick.

        A `compact` file has its tempo and signatures in the melody's track, which is then first.
        """
        bars = _padded_bars(tune)
        self._start, length = bars[0].start, bars[-1].end - bars[0].start
        notes = [*tune.notes, *(note for track in tune.backing for note in track.notes)]
        times = [*times, *(time for note in notes for time in note[:2]), *(b.start for b in bars)]
        self._resolution = _resolution(times, length)
        self._end = self.tick(bars[-1].end)

        meta = _conductor_meta(tune, bars)
        melody = self._track("Melody", [*(meta if compact else []), *_melody_meta(tune)])
        melody.insert(1, (0, events.PROGRAM, bytes([tune.program])))
        before = [] if compact else [self._track(tune.title, meta)]
        tracks = [*before, melody, *self._accompaniment(tune), *self._later_verses(tune)]
        tracks = with_declared_encoding(tracks)
        self._melody_track = tracks[len(before)]
        self._before = events.header(len(tracks), self._resolution)
        self._before += b"".join(map(self._chunk, tracks[: len(before)]))
        self._after = b"".join(map(self._chunk, tracks[len(before) + 1 :]))

    def file(self, melody: Iterable[tuple[int, int, int]]) -> bytes:
        """The file's bytes, with a melody of (start tick, end tick, pitch)."""
        track = self._melody_track + _note_events(melody, 0, MELODY_VELOCITY)
        return self._before + self._chunk(track) + self._after

    def tick(self, time: Fraction) -> int:
        return max(round((time - self._start) * self._resolution), 0)

    def ticks(self, notes: Iterable[WrittenNote]) -> list[tuple[int, int, int]]:
        return [(self.tick(note.start), self.tick(note.end), note.pitch) for note in notes]

    def _track(self, name: str, meta: Iterable[tuple[Fraction, bytes]]) -> list[Event]:
        named = [(0, META, text_event(events.TRACK_NAME, name))] if name else []
        return named + [(self.tick(time), META, data) for time, data in meta]

    def _chunk(self, track: list[Event]) -> bytes:
        return events.track_chunk(sorted(track, key=itemgetter(0)), self._end)

    def _accompaniment(self, tune: Tune) -> Iterator[list[Event]]:
        symbols = [(chord.start, fact_event("Chord", chord.text)) for chord in tune.chords]
        voiced = any(chord.pitches for chord in tune.chords)  # Their track is then the last.
        programs: dict[int, int] = {}
        for track, channel in zip(tune.backing, channels(tune.backing), strict=True):
            program = programs.setdefault(channel, track.program)
            yield [
                *self._track(track.name, symbols if voiced and track is tune.backing[-1] else []),
                (0, events.PROGRAM | channel, bytes([program])),
                *_note_events(self.ticks(track.notes), channel, BACKING_VELOCITY),
            ]
        if symbols and not voiced:
            yield self._track("Chords", symbols)

    def _later_verses(self, tune: Tune) -> list[list[Event]]:
        """A track for each verse after the first, so that a karaoke player shows only one verse."""
        verses = defaultdict(list)
        for syllable in tune.words:
            verses[syllable.verse].append((syllable.start, lyric_event(syllable)))
        return [self._track(f"Verse {verse}", verses[verse]) for verse in sorted({*verses} - {1})]


def _note_events(notes: Iterable[tuple[int, int, int]], channel: int, velocity: int) -> list[Event]:
    """The note-offs and then the note-ons, so that a stable sort ends a note before the next."""
    presses, releases = [], []
    for start, end, pitch in notes:
        presses.append((start, events.NOTE_ON | channel, bytes((pitch, velocity))))
        releases.append(
            (max(end, start + 1), events.NOTE_OFF | channel, bytes((pitch, RELEASE_VELOCITY)))
        )
    return releases + presses


def _resolution(times: list[Fraction], length: Fraction) -> int:
    """The ticks in a quarter note that make every time a whole tick, or as many as MIDI allows."""
    resolution, finest = _USUAL_RESOLUTION, min(_FINEST_RESOLUTION, events.LONGEST_DELTA // length)
    for denominator in sorted({time.denominator for time in times}):
        if (finer := lcm(resolution, denominator)) <= finest:
            resolution = finer
    return resolution


def _padded_bars(tune: Tune) -> list[WrittenBar]:
    """The tune's bars, with an opening pick-up lengthened to a whole bar."""
    first, *others = tune.bars
    if first.start < 0 and first.length < others[0].metre.length:
        metre = others[0].metre
        first = first._replace(start=first.end - metre.length, length=metre.length, metre=metre)
    return [first, *others]


def _conductor_meta(tune: Tune, bars: list[WrittenBar]) -> list[tuple[Fraction, bytes]]:
    """The timed meta events of the whole tune: tempos, signatures, credits and headings."""
    start = bars[0].start
    # A change at the first note also holds for the silence that pads a pick-up.
    tempos = {start: tune.tempo or DEFAULT_TEMPO}
    tempos |= {start if at <= tune.bars[0].start else at: to for at, to in tune.tempo_changes}
    meta = [(time, events.tempo_event(speed)) for time, speed in tempos.items()]
    if tune.composer:
        meta.append((start, fact_event("Composer", tune.composer)))
    meta += [(bars[-1].end, fact_event("Words", line)) for line in tune.more_words]
    if tune.swing:
        meta.append((start, text_event(events.TEXT, "Swing")))
    headings = (mark for mark in tune.marks if mark.kind in ("heading", "part"))
    meta += [(mark.time, text_event(events.MARKER, mark.text)) for mark in headings]
    return meta + signatures(tune, start)


def _melody_meta(tune: Tune) -> Iterator[tuple[Fraction, bytes]]:
    """The timed meta events of the melody's track: its staff and its first verse."""
    for name, value, usual in zip(("Clef", "Transposition"), tune.staff, Staff(), strict=True):
        if value != usual:
            yield tune.bars[0].start, fact_event(name, value)
    yield from ((each.start, lyric_event(each)) for each in tune.words if each.verse == 1)


def signatures(tune: Tune, start: Fraction) -> list[tuple[Fraction, bytes]]:
    """The timed meta events for the tune's bars and keys, in a file that begins at `start`."""
    first, *others = _padded_bars(tune)
    meta = []
    if first.start < start:
        first = first._replace(start=start, length=first.end - start)
    elif first.start > start:  # The silence before the tune is a short bar, and then whole ones.
        short = first._replace(
            length=(first.start - start) % first.metre.length or first.metre.length
        )
        meta.append((start, events.metre_event(_time_signature(short, is_last=False))))
        if start + short.length < first.start:
            meta.append((start + short.length, events.metre_event(first.metre)))
    meta += _bar_events([first, *others])
    parts = (tune.notes, *(track.notes for track in tune.backing))
    entry = min((notes[0].start for notes in parts if notes), default=start)
    if first.start < tune.bars[0].start < entry:  # The padding ends, and the pick-up's rest begins.
        meta.append(
            (tune.bars[0].start, text_event(events.TEXT, Label(True, first.metre, first.key)))
        )
    return meta


def _bar_events(bars: list[WrittenBar]) -> Iterator[tuple[Fraction, bytes]]:
    """Time and key signatures where they change, and a label wherever they do not tell all."""
    stated = None
    for before, bar in zip([None, *bars], bars, strict=False):
        signature = _time_signature(bar, is_last=bar is bars[-1])
        if signature != stated or (before and before.length != signature.length):
            yield bar.start, events.metre_event(stated := signature)
        if not before or bar.key != before.key:
            yield bar.start, events.key_event(bar.key)
        plain = before and all(each.full and each.number for each in (before, bar))
        if not (before and plain and bar.key == before.key):
            yield bar.start, text_event(events.TEXT, Label(not bar.number, bar.metre, bar.key))


def _time_signature(bar: WrittenBar, is_last: bool) -> Metre:
    """The shortest time signature that holds the bar. The next signature cuts off any excess."""
    length = max(bar.length, bar.metre.length) if is_last else bar.length
    lowers = [lower for lower in (1, 2, 4, 8, 16) if lower >= bar.metre.lower]
    lower = next((lower for lower in lowers if length * lower % 4 == 0), 32)
    while (upper := ceil(length * lower / 4)) > 255 and lower > 1:
        lower //= 2
    return Metre(min(upper, 255), lower)
