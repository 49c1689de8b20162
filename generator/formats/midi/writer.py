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
from generator.formats.midi.events import (
    DRUM_CHANNEL,
    MARKER,
    META,
    MINOR_MODES,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM,
    TEXT,
    TRACK_NAME,
    Event,
    Label,
    fact_event,
    key_event,
    lyric_event,
    metre_event,
    tempo_event,
    text_event,
)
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
    "minorModes": MINOR_MODES,
}


def file_bytes(tune: Tune) -> bytes:
    """Each bar once: it is `hand_over` that plays out the repeats."""
    tune = as_played(tune)
    template = Template(tune)
    return template.file(template.ticks(tune.notes))


def left_out(tune: Tune) -> list[str]:
    tracks = [track for track in as_played(tune).backing if not track.drums]
    crowded = len({track.program for track in tracks}) > len(_BACKING_CHANNELS)
    return ["the instruments that found no channel"] * crowded


def channels(tracks: Sequence[Backing]) -> list[int]:
    """Never the melody's. If there are too few, tracks share with their nearest instrument."""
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
        """The tune is `as_played`, and `times` are any others that must fall on a tick.

        A `compact` file has its tempo and signatures in the melody's track, which is then first.
        """
        bars = _padded(tune)
        self._start, length = bars[0].start, bars[-1].end - bars[0].start
        notes = [*tune.notes, *(note for track in tune.backing for note in track.notes)]
        times = [*times, *(time for note in notes for time in note[:2]), *(b.start for b in bars)]
        self._resolution = _resolution(times, length)
        self._end = self.tick(bars[-1].end)

        said = _said_of_the_whole(tune, bars)
        self._with_melody = self._track(
            "Melody", [*(said if compact else []), *_said_of_the_melody(tune)]
        )
        self._with_melody.insert(1, (0, PROGRAM, bytes([tune.program])))
        before = [] if compact else [self._track(tune.title, said)]
        after = [*self._accompaniment(tune), *self._later_verses(tune)]
        self._before = events.header([*before, self._with_melody, *after], self._resolution)
        self._before += b"".join(map(self._chunk, before))
        self._after = b"".join(map(self._chunk, after))

    def file(self, melody: Iterable[tuple[int, int, int]]) -> bytes:
        """With a melody of (start, end, pitch), timed by `tick`."""
        track = self._with_melody + _keys(melody, 0, MELODY_VELOCITY)
        return self._before + self._chunk(track) + self._after

    def tick(self, time: Fraction) -> int:
        return max(round((time - self._start) * self._resolution), 0)

    def ticks(self, notes: Iterable[WrittenNote]) -> list[tuple[int, int, int]]:
        return [(self.tick(note.start), self.tick(note.end), note.pitch) for note in notes]

    def _track(self, name: str, said: Iterable[tuple[Fraction, bytes]]) -> list[Event]:
        named = [(0, META, text_event(TRACK_NAME, name))] if name else []
        return named + [(self.tick(time), META, data) for time, data in said]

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
                (0, PROGRAM | channel, bytes([program])),
                *_keys(self.ticks(track.notes), channel, BACKING_VELOCITY),
            ]
        if symbols and not voiced:
            yield self._track("Chords", symbols)

    def _later_verses(self, tune: Tune) -> list[list[Event]]:
        """Each has a track with no notes, so that a karaoke player shows only the first."""
        verses = defaultdict(list)
        for syllable in tune.words:
            verses[syllable.verse].append((syllable.start, lyric_event(syllable)))
        return [self._track(f"Verse {verse}", verses[verse]) for verse in sorted({*verses} - {1})]


def _keys(notes: Iterable[tuple[int, int, int]], channel: int, velocity: int) -> list[Event]:
    """Releases first, so that a stable sort ends each note before its pitch is struck again."""
    presses, releases = [], []
    for start, end, pitch in notes:
        presses.append((start, NOTE_ON | channel, bytes((pitch, velocity))))
        releases.append((max(end, start + 1), NOTE_OFF | channel, bytes((pitch, RELEASE_VELOCITY))))
    return releases + presses


def _resolution(times: list[Fraction], length: Fraction) -> int:
    """Ticks to a quarter note that put every time on one, or else as many times as can be."""
    resolution, finest = _USUAL_RESOLUTION, min(_FINEST_RESOLUTION, events.LONGEST_WAIT // length)
    for denominator in sorted({time.denominator for time in times}):
        if (finer := lcm(resolution, denominator)) <= finest:
            resolution = finer
    return resolution


def _padded(tune: Tune) -> list[WrittenBar]:
    first, *others = tune.bars
    if first.start < 0 and first.length < others[0].metre.length:
        metre = others[0].metre
        first = first._replace(start=first.end - metre.length, length=metre.length, metre=metre)
    return [first, *others]


def _said_of_the_whole(tune: Tune, bars: list[WrittenBar]) -> list[tuple[Fraction, bytes]]:
    start = bars[0].start
    # A change at the first note also holds for the silence that pads a pick-up.
    tempos = {start: tune.tempo or DEFAULT_TEMPO}
    tempos |= {start if at <= tune.bars[0].start else at: to for at, to in tune.tempo_changes}
    said = [(time, tempo_event(speed)) for time, speed in tempos.items()]
    if tune.composer:
        said.append((start, fact_event("Composer", tune.composer)))
    said += [(bars[-1].end, fact_event("Words", line)) for line in tune.more_words]
    if tune.swing:
        said.append((start, text_event(TEXT, "Swing")))
    headings = (mark for mark in tune.marks if mark.kind in ("heading", "part"))
    said += [(mark.time, text_event(MARKER, mark.text)) for mark in headings]
    said += _signatures(bars)
    parts = (tune.notes, *(track.notes for track in tune.backing))
    entry = min((notes[0].start for notes in parts if notes), default=start)
    if start < tune.bars[0].start < entry:  # Where the padding ends and the pick-up's rest begins.
        label = Label(True, bars[0].metre, bars[0].key)
        said.append((tune.bars[0].start, text_event(TEXT, label)))
    return said


def _said_of_the_melody(tune: Tune) -> Iterator[tuple[Fraction, bytes]]:
    for name, value, usual in zip(("Clef", "Transposition"), tune.staff, Staff(), strict=True):
        if value != usual:
            yield tune.bars[0].start, fact_event(name, value)
    yield from ((each.start, lyric_event(each)) for each in tune.words if each.verse == 1)


def _signatures(bars: list[WrittenBar]) -> Iterator[tuple[Fraction, bytes]]:
    """Each where it changes, and a label wherever the signatures do not tell all."""
    stated = None
    for before, bar in zip([None, *bars], bars, strict=False):
        signature = _holding(bar, is_last=bar is bars[-1])
        if signature != stated or (before and before.length != signature.length):
            yield bar.start, metre_event(stated := signature)
        if not before or bar.key != before.key:
            yield bar.start, key_event(bar.key)
        plain = before and all(each.full and each.number for each in (before, bar))
        if not (before and plain and bar.key == before.key):
            yield bar.start, text_event(TEXT, Label(not bar.number, bar.metre, bar.key))


def _holding(bar: WrittenBar, is_last: bool) -> Metre:
    """A signature that holds the bar. If it holds more, the next cuts it short."""
    length = max(bar.length, bar.metre.length) if is_last else bar.length
    lowers = [lower for lower in (1, 2, 4, 8, 16) if lower >= bar.metre.lower]
    lower = next((lower for lower in lowers if length * lower % 4 == 0), 32)
    while (upper := ceil(length * lower / 4)) > 255 and lower > 1:
        lower //= 2
    return Metre(min(upper, 255), lower)
