"""Replace some of a recording's notes.

A new note is played as the old ones around it were: as early or late, as loud, as detached and as
swung. No old pitch bend detunes it, and it cuts no other note short.
"""

import dataclasses
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from math import inf
from operator import itemgetter

import numpy as np

from generator.errors import Unreadable
from generator.formats.midi import events
from generator.formats.midi.beat import Clock
from generator.formats.midi.channels import Channel
from generator.formats.midi.events import (
    BEND,
    KEY_KINDS,
    META,
    NOTE_OFF,
    NOTE_ON,
    Event,
    Tracks,
)
from generator.formats.midi.reader import nearest
from generator.formats.midi.recording import SLACK, Recording, Stroke, Voice
from generator.formats.midi.writer import RELEASE_VELOCITY
from generator.music.arranging import as_played
from generator.music.tune import Tune, WrittenNote

_NO_BEND = b"\0\x40"
# In semitones. A smaller bend is the instrument's tuning, which new notes share.
_AUDIBLE_BEND = 0.2


class NoteEditor:
    """Takes strokes out of a recording and puts others in, so that each sounds as it should."""

    def __init__(self, recording: Recording, tune: Tune, clock: Clock) -> None:
        """`tune` is the recording as it was read, and `clock` takes its times to the file's."""
        self._recording, self._tune, self._clock = recording, tune, clock
        self._new: list[tuple[int, Stroke]] = []
        self._dropped: set[tuple[int, int | None]] = set()
        """The indices of a track and of an event in it."""
        # By track. On one tick, early events come before the file's own, and late ones after.
        self._early: dict[int, list[Event]] = defaultdict(list)
        self._late: dict[int, list[Event]] = defaultdict(list)
        self._spares: dict[tuple[int, int], int] = {}

    def change(
        self,
        voice: Voice,
        transcribed: dict[Stroke, WrittenNote],
        old: Sequence[WrittenNote],
        notes: Sequence[WrittenNote],
    ) -> None:
        """Replace the `old` notes of a voice, which are among those `transcribed`, with `notes`."""
        line = _strokes_by_note(old, voice, transcribed)
        gone, new = _new_strokes(self._tune, line, sorted(notes), self._clock)
        self._dropped |= {
            (voice.track, index) for each in gone for index in (each.press, each.release)
        }
        self._new += [(voice.track, stroke) for stroke in new]
        # A note that stays may have been held far past its written end, and would hide a new one.
        onsets = [*(stroke.start for stroke in new), inf]
        for note, following in pairwise(line):
            stroke = line[note][0]
            onset = onsets[bisect_right(onsets, stroke.start)]
            stays = (voice.track, stroke.press) not in self._dropped
            if (
                stays
                and stroke.release
                and note.end <= following.start
                and stroke.end > onset + SLACK
            ):
                self._dropped.add((voice.track, stroke.release))
                release = self._recording.tracks[voice.track][stroke.release]
                self._early[voice.track].append((self._tick(onset), *release[1:]))

    def channels(self, voice: Voice) -> set[int]:
        """The numbers of the channels that a voice now plays on."""
        own = {stroke.channel for stroke in voice.strokes}
        return own | {self._spares.get((voice.track, each), each) for each in own}

    def tracks(self) -> Tracks:
        recording = self._recording
        staying, new = defaultdict(list), defaultdict(list)
        for voice in recording.voices:
            for stroke in voice.strokes:
                if (voice.track, stroke.press) not in self._dropped:
                    staying[recording.channels[voice.track][stroke.channel]].append(stroke)
        for track, stroke in self._new:
            new[track, stroke.channel].append(stroke)
        for (track, number), strokes in new.items():
            channel = recording.channels[track][number]
            self._play(track, channel, strokes, sorted(staying[channel]))
        edited = []
        for track, old in enumerate(recording.tracks):
            kept = (each for index, each in enumerate(old) if (track, index) not in self._dropped)
            edited.append(
                sorted(chain(self._early[track], kept, self._late[track]), key=itemgetter(0))
            )
        return edited

    def _play(self, track: int, channel: Channel, new: list[Stroke], staying: list[Stroke]) -> None:
        """Add the events of new strokes, on a spare channel where their own is in use."""
        onsets = [*(stroke.start for stroke in staying), inf]
        latest_ends = list(accumulate((stroke.end for stroke in staying), max))
        unbent: dict[float, int] = {}  # By the tick at which each such stretch ends, its start.
        presses = []
        for stroke in sorted(new):
            around = staying[
                bisect_right(latest_ends, stroke.start) : bisect_left(onsets, stroke.end)
            ]
            start, end = _clear_of(stroke, around)
            on, number = self._tick(start), channel.number
            off = max(self._tick(end), on + 1)
            overlaps = [
                (min(end, each.end) - max(start, each.start), each.pitch) for each in around
            ]
            is_bent = any(abs(bend) > _AUDIBLE_BEND for bend, _ in channel.bend.between(on, off))
            if any(
                time > (0 if pitch == stroke.pitch else SLACK if is_bent else inf)
                for time, pitch in overlaps
            ):
                number = self._spare(track, channel)
            elif is_bent:
                next_onset = onsets[bisect_right(onsets, start)]
                unbent.setdefault(inf if next_onset == inf else self._tick(next_onset), on)
            presses.append((on, NOTE_ON | number, bytes([stroke.pitch, stroke.velocity])))
            self._early[track].append(
                (off, NOTE_OFF | number, bytes([stroke.pitch, RELEASE_VELOCITY]))
            )
        self._unbend(track, channel, unbent)
        self._late[track] += presses

    def _unbend(self, track: int, channel: Channel, stretches: dict[float, int]) -> None:
        """Centre the pitch bend for each stretch of ticks, and then put it back as it was."""
        bends = (
            [each for each in self._messages(channel) if each[0][1] & 0xF0 == BEND]
            if stretches
            else []
        )
        ticks, status = [event[0] for event, _ in bends], BEND | channel.number
        for end, start in stretches.items():
            first, stop = bisect_left(ticks, start), bisect_left(ticks, end)
            self._dropped.update(indices for _, indices in bends[first:stop])
            self._late[track].append((start, status, _NO_BEND))
            if end < inf and channel.bend.at(end - 1):
                self._early[track].append((int(end), status, bends[stop - 1][0][2]))

    def _spare(self, track: int, home: Channel) -> int:
        """The number of an unused channel, with all of `home`'s settings except its bends."""
        if (track, home.number) not in self._spares:
            unused = (
                each.number
                for each in self._recording.channels[track]
                if each.number not in self._spares.values()
                and not (any(each.drums.values) or self._messages(each))
            )
            if (spare := next(unused, None)) is None:
                raise Unreadable("a new note needs a channel of its own, and none is free")
            self._spares[track, home.number] = spare
            fact = events.fact_event("Same voice", f"channels {spare + 1} and {home.number + 1}")
            self._late[track] += [(0, META, fact)] + [
                (tick, status & 0xF0 | spare, data)
                for (tick, status, data), _ in self._messages(home)
                if status & 0xF0 not in (*KEY_KINDS, BEND)
            ]
        return self._spares[track, home.number]

    def _messages(self, channel: Channel) -> list[tuple[Event, tuple[int, int]]]:
        """The channel's events in order, each with the indices of its track and of itself."""
        found = [
            (event, (track, index))
            for track, channels in enumerate(self._recording.channels)
            if channel in channels
            for index, event in enumerate(self._recording.tracks[track])
            if event[1] < events.SYSEX and event[1] & 0x0F == channel.number
        ]
        return sorted(found, key=lambda each: each[0][0])

    def _tick(self, time: float) -> int:
        return max(round(time * self._recording.resolution), 0)


def _strokes_by_note(
    notes: Sequence[WrittenNote],
    voice: Voice,
    transcribed: dict[Stroke, WrittenNote],
) -> dict[WrittenNote, list[Stroke]]:
    """The strokes that play each note: its own, any that double it, and then its ornaments."""
    main = sorted(transcribed)
    alike = defaultdict(list)
    for stroke in main:
        alike[transcribed[stroke].start, stroke.pitch].append(stroke)
    ornaments = defaultdict(list)
    unwritten = [stroke for stroke in voice.strokes if stroke not in transcribed]
    onsets = np.array([stroke.start for stroke in unwritten])
    for stroke, index in zip(
        unwritten, nearest(np.array([each.start for each in main]), onsets), strict=True
    ):
        ornaments[main[index]].append(stroke)
    found = {}
    for note in sorted(notes):
        # A held note of the same pitch may start with it.
        misfits = {
            each: abs(transcribed[each].length - note.length)
            for each in alike[note.start, note.pitch]
        }
        own = [stroke for stroke, misfit in misfits.items() if misfit == min(misfits.values())]
        found[note] = own + [ornament for stroke in own for ornament in ornaments[stroke]]
    return found


def _new_strokes(
    tune: Tune, old: dict[WrittenNote, list[Stroke]], notes: Sequence[WrittenNote], clock: Clock
) -> tuple[list[Stroke], list[Stroke]]:
    """The old strokes that `notes` lack, and a stroke for each new note, in the manner of the old.

    `clock` takes the tune's times to the file's.
    """
    wanted, had = {note[:3] for note in notes}, {note[:3] for note in old}
    gone = [stroke for note, strokes in old.items() if note[:3] not in wanted for stroke in strokes]
    before, models = _swung(tune, list(old)), [strokes[0] for strokes in old.values()]
    starts, ends = np.array([(note.start, note.end) for note in before], dtype=float).T
    presses, releases, _, velocities = np.array([stroke[:4] for stroke in models]).T
    lateness = presses - clock(starts)
    gate = np.clip(np.median((releases - presses) / (clock(ends) - clock(starts))), 0.7, 1)
    # What is left of a tied note keeps its release.
    endings = {(note.end, note.pitch): each.end for note, each in zip(before, models, strict=True)}

    added = [
        late for note, late in zip(notes, _swung(tune, notes), strict=True) if note[:3] not in had
    ]
    times = np.array([(note.start, note.end) for note in added], dtype=float).reshape(-1, 2)
    in_file = (clock(times) + np.interp(times, starts, lateness)).tolist()
    loudness = np.rint(np.interp(times[:, 0], starts, velocities)).astype(int).tolist()
    indices, new = nearest(starts, times[:, 0]), []
    for note, (on, off), velocity, index in zip(added, in_file, loudness, indices, strict=True):
        end = endings.get((note.end, note.pitch), on)
        end = min(end, off) if end > (on + off) / 2 else on + (off - on) * gate
        new.append(models[index]._replace(start=on, end=end, pitch=note.pitch, velocity=velocity))
    return gone, new


def _swung(tune: Tune, notes: Sequence[WrittenNote]) -> tuple[WrittenNote, ...]:
    return as_played(dataclasses.replace(tune, notes=tuple(notes), chords=(), backing=())).notes


def _clear_of(new: Stroke, others: list[Stroke]) -> tuple[float, float]:
    """A new stroke's start and end, trimmed where it briefly overlaps a note of the same pitch."""
    start, end, middle = new.start, new.end, (new.start + new.end) / 2
    for other in (other for other in others if other.pitch == new.pitch):
        if start < other.end < min(middle, new.start + SLACK):
            start = other.end
        elif max(middle, new.end - SLACK) < other.start < end:
            end = other.start
    return start, end
