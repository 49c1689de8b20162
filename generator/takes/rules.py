"""What a take may put in a slot. docs/vary.md gives the rules in words.

`bars` is always an array (n, ticks) of rival bars, which are judged and never altered.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise
from operator import attrgetter

import numpy as np

from generator.music.bar import HOLD, REST, TICKS_PER_PULSE, Flags, Ticks, latest_pitches, onsets
from generator.music.chords import pitch_classes_of
from generator.music.context import Requests, clashes, is_awkward, joins, note_ends
from generator.music.key import Key, name_by_fifths, natural_pitch
from generator.music.similarity import SCALES, intervals, mixed_beats, repeats
from generator.music.slots import Slot, sounding
from generator.music.tune import Marking, WrittenNote
from generator.remarks import Kind, Reason
from generator.takes.gap import Allowed
from generator.takes.take import Take

_EMPTY_TUNE_RANGE = 60, 79
_LOSSES = {Kind.SNAPPED, Kind.CROWDED, Kind.STEPPED}
_STAYING_MARKS = ("fermata", "breath")
_MARKS_OF_A_LENGTH = ("ornament", "grace", "articulation")


class Rules:
    """What a take, and the written tune, ask of one slot's variations."""

    def __init__(self, slot: Slot, take: Take) -> None:
        self.slot, self.take, self.view = slot, take, slot.view
        self.written, self.request = slot.bar.array, Requests.of([slot.request])
        self.notes = sounding(self.view.tune.notes, slot.start, slot.end)
        self.syllables = self.view.syllables(slot.start, slot.end)
        paused = self._marked(_STAYING_MARKS)
        self._staying = [n for n in self.notes if n.length >= slot.metre.length or n in paused]
        self.ornamented = self.ticks_at([note.start for note in self._marked(_MARKS_OF_A_LENGTH)])

    @cached_property
    def kept(self) -> Flags:
        """The ticks that stay as written: long notes, pauses, long rests and closes."""
        kept = self._long_rests() & (self.written == REST)
        for note in self._staying:
            kept |= self.slot.ticks_between(note.start, note.end)
        for tick, bar in self.slot.closings:
            kept |= self.slot.ticks_between(self.slot.times[tick], bar.end)
        return kept

    @cached_property
    def needed(self) -> Flags:
        """The ticks on which a note must start."""
        needed = self.ticks_at(self.syllables) | (self.kept & onsets(self.written))
        needed[0] |= Kind.TIED_IN in self.slot.changes
        return needed

    @cached_property
    def allowed(self) -> Allowed:
        written, kept, pitch, take = self.written, self.kept, np.arange(128), self.take
        low, high = take.range or (self.view.compass if self.view.tune.notes else _EMPTY_TUNE_RANGE)
        same_rhythm = kept | bool(self.notes and (take.keep_rhythm or take.kind == "fit"))
        same_pitch = kept.copy()
        same_pitch[0] |= Kind.TIED_IN in self.slot.changes
        pitches = np.where(
            same_pitch[:, None], pitch == written[:, None], (low <= pitch) & (pitch <= high)
        )
        pitches[same_rhythm & ~onsets(written)] = False
        hold = ~self.needed & ((written == HOLD) | ~same_rhythm)
        hold &= ~self.ticks_at([note.end for note in self._staying])
        rest = ~self.needed & ((written == REST) | ~same_rhythm)
        last_pitches = pitch >= 0
        if self.notes and self.notes[-1].end > self.slot.end:
            last_pitches = pitch == self.notes[-1].pitch
            rest[self.slot.request.context.heard - 1] = False
        return Allowed(pitches, hold, rest, last_pitches, tie=False)

    def obstacle(self) -> Reason | None:
        """Why no bar at all could meet the rules, if none could."""
        slot, struck = self.slot, onsets(self.written)
        if self.notes and self.kept[struck].all() and (self.kept | (self.written == REST)).all():
            return Reason.LONG_NOTE if self._staying else Reason.STARTS_WITH_CLOSE
        if not set(self.syllables) <= set(slot.times):
            return Reason.WORDS_OFF_TICKS
        if slot.changes & _LOSSES and self.take.kind != "new":
            return Reason.OFF_TICKS
        closing = (sounding(self.notes, slot.times[tick], bar.end) for tick, bar in slot.closings)
        exact = {self._clipped(note) for notes in (*closing, self._staying) for note in notes}
        if not exact <= set(slot.notes_of(slot.bar)):
            return Reason.OFF_TICKS
        return None

    def met(self, bars: Ticks) -> Flags:
        """Whether each bar has other notes than are written, and keeps the rules of its take."""
        written, struck, allowed = self.written, onsets(bars), self.allowed
        may_start = allowed.pitches[np.arange(len(written)), bars]
        gained = struck.sum(1) - onsets(written).sum()
        rules = [
            np.where(struck, may_start, np.where(bars == HOLD, allowed.hold, allowed.rest)).all(1),
            allowed.last_pitches[latest_pitches(bars)[:, -1]],
            struck.any(1) & (self.changes(bars) > 0),
            self.is_readable(bars),
        ]
        new_repeats = repeats(bars) & ~repeats(written)
        if self.syllables:  # Under a slur, a repeated note would be read as a tie.
            rules.append(~(new_repeats & ~self.needed[1:]).any(1))
        if self.take.kind == "simple":
            rules += [gained < 0, (~struck | (bars == written)).all(1)]
        if self.take.kind == "decorated":
            on_pulse = onsets(written) & (np.arange(len(written)) % TICKS_PER_PULSE == 0)
            rules += [gained > 0, (bars == written)[:, on_pulse].all(1), ~new_repeats.any(1)]
        return np.all(rules, axis=0)

    def is_readable(self, bars: Ticks) -> Flags:
        """Whether each bar mixes no more triplets with straight notes than the written one, and
        gives each ornamented note its length or else another pitch."""
        both = np.vstack([self.written, bars])
        is_rest_start = (both == REST) & (np.diff(both, prepend=0) != 0)
        mixed, ends = (
            mixed_beats(np.where(is_rest_start, 0, both), self.request.metre),
            note_ends(both),
        )
        suits_marks = (bars != self.written) | (ends[1:] == ends[0])
        return (mixed[1:] <= mixed[0]) & suits_marks[:, self.ornamented].all(1)

    def changes(self, bars: Ticks) -> Ticks:
        """How many notes each bar adds, drops or alters. One that only ends sooner is the same."""
        return (bars.clip(HOLD) != self.written.clip(HOLD)).sum(1)

    def faults(self, bars: Ticks) -> Ticks:
        """How many things a player would object to in each bar, beyond any in the written one."""
        both, context = np.vstack([self.written, bars]), self.request.context
        is_played_decoration = self.take.kind == "decorated" and not self.syllables
        counts = np.column_stack(
            [
                clashes(both, context),
                is_awkward(joins(both, context)),
                is_awkward(np.abs(intervals(both)[0])).sum(1),
                self.notes_among(self.against_chords | ~self.in_tune, both),
                repeats(both).sum(1) * (self.take.kind != "simple"),
                # Only an instrument's decoration may bring triplets into a straight tune.
                onsets(both)[:, self.foreign_triplets].any(1) * (not is_played_decoration),
                (both == REST).sum(1) > (self.written == REST).sum(),
            ]
        )
        return (counts[1:] - counts[0]).clip(0).sum(1)

    def mends(self, bars: Ticks) -> Flags:
        """Whether each bar has fewer clashes and awkward joins than the written one."""
        both, context = np.vstack([self.written, bars]), self.request.context
        counts = clashes(both, context) + is_awkward(joins(both, context)).sum(1)
        return counts[1:] < counts[0]

    @cached_property
    def in_chords(self) -> Flags:
        """(ticks, 12): the pitch classes of the chord at each tick."""
        return pitch_classes_of(self.request.context.harmony[0])

    @cached_property
    def against_chords(self) -> Flags:
        """(ticks, 12): the key's pitch classes that a chord alters, such as G under E7 in C."""
        against = np.zeros_like(self.in_chords)
        for tick, chord in enumerate(self.slot.request.context.harmony):
            for name in altered_notes(chord, self.slot.key).values():
                against[tick, self._in_key(name[0])] = True
        return against & ~self.in_chords

    @cached_property
    def in_tune(self) -> Flags:
        """(ticks, 12): the pitch classes of the chord, the tune and its key. The key's give way to
        accidentals: F does, in a bar or a tune that has only F sharp."""
        key, in_bar = self.slot.key, {(note.pitch % 12, note.spelling) for note in self.notes}
        in_tune = SCALES[key.scale].copy()
        in_tune[[pitch for pitch, _ in self.view.spellings]] = True
        for names in (in_bar, self.view.spellings):
            natural = {self._in_key((name or key.spell(pitch))[0]) for pitch, name in names}
            in_tune[list(natural - {pitch for pitch, _ in names})] = False
        return in_tune | self.in_chords

    @cached_property
    def foreign_triplets(self) -> Flags:
        """The ticks of triplets, if the tune has none."""
        is_triplet = np.array([time.denominator % 3 == 0 for time in self.slot.tick_times[:-1]])
        return is_triplet & (not self.view.has_triplets)

    def notes_among(self, pitch_classes: Flags, bars: Ticks) -> Ticks:
        """How many notes of each bar start on these pitch classes (ticks, 12)."""
        return (onsets(bars) & pitch_classes[np.arange(bars.shape[1]), bars % 12]).sum(1)

    def ticks_at(self, times: Sequence[Fraction]) -> Flags:
        return np.array([time in times and time < self.slot.end for time in self.slot.times[:-1]])

    def _marked(self, kinds: Sequence[str]) -> list[WrittenNote]:
        """The slot's notes that have a marking of one of these kinds, perhaps beyond a tie."""
        markings, time = self.view.tune.markings, attrgetter("time")

        def on(note: WrittenNote) -> Sequence[Marking]:
            return markings[
                slice(*(bisect_left(markings, t, key=time) for t in (note.start, note.end)))
            ]

        return [note for note in self.notes if any(each.kind in kinds for each in on(note))]

    def _in_key(self, letter: str) -> int:
        return (natural_pitch(letter, 0) + self.slot.key.signature[letter]) % 12

    def _long_rests(self) -> Flags:
        """The ticks within a written rest of a pulse or more, which may cross the bar line."""
        slot, pulse = self.slot, self.slot.tick_times[TICKS_PER_PULSE]
        bars, notes = self.view.tune.bars, self.view.tune.notes
        first, last = max(slot.start - pulse, bars[0].start), min(slot.end + pulse, bars[-1].end)
        sounds = ((note.start, note.end) for note in sounding(notes, first, last))
        rests = np.zeros(len(self.written), dtype=bool)
        for (_, start), (end, _) in pairwise([(first, first), *sounds, (last, last)]):
            if self.notes and end - start >= pulse:  # A silent bar is there to be written.
                rests |= slot.ticks_between(start, end)
        return rests

    def _clipped(self, note: WrittenNote) -> WrittenNote:
        start = max(note.start, self.slot.start)
        return WrittenNote(start, min(note.end, self.slot.end) - start, note.pitch)


@cache
def altered_notes(chord: int, key: Key) -> dict[int, str]:
    """The names of a chord's pitch classes that lie outside the key.

    Each is spelled to lie near the chord's other notes on the line of fifths: in C major, B7 has
    `D#` and C minor has `Eb`.
    """
    places = [7 * (pitch - key.scale) % 12 for pitch in range(12) if chord >> pitch & 1]
    in_key = [(place + 1) % 12 - 1 for place in places if place <= 5 or place == 11]
    centre = sum(in_key) / len(in_key) if in_key else 2
    outside = (place - 12 * (place - centre > 6) for place in places if 5 < place < 11)
    return {(7 * place + key.scale) % 12: name_by_fifths(place + key.fifths) for place in outside}
