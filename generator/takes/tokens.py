"""A tune as the tune model's tokens: one for each note or rest, with the bars in any order.

A token holds a question and its answer. The question is all that is known before the note: its
place, its chords, and the pitches around it. The answer is the note's length and pitch. A token
also comes with its *relations*: how like its own bar each other bar seems, judging only by the bars
that come earlier in the order.
"""

from functools import cache
from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray

from generator.music.bar import (
    HOLD,
    METRES,
    REST,
    TICKS_PER_PULSE,
    Flags,
    Ticks,
    latest_pitches,
    onsets,
)
from generator.music.context import Array
from generator.music.rhythm import accents, is_quarter
from generator.music.tune_ticks import WIDTH, TuneTicks

Vectors = NDArray[np.float32]

# The model hears every tune in the signature of C, in four octaves from a C.
PITCHES = 48
SILENCE, TIE, UNKNOWN = PITCHES, PITCHES + 1, PITCHES + 2
# The scale degree of each of those pitches. C sharp counts as C, and E flat as E.
DEGREES: Ticks = np.ravel(np.add.outer(7 * np.arange(4), [0, 0, 1, 2, 2, 3, 3, 4, 4, 5, 6, 6]))
WIDEST_STEP = 9  # scale degrees
STEPS = 2 * WIDEST_STEP + 2  # The last stands for no step.
REACH = 32  # bars
RELATIONS = 29

_NEIGHBOURS = np.array([-1, 1, -2, 2, -3, 3, -4, 4])


class Tokens(NamedTuple, Generic[Array]):
    """Whole numbers, in NumPy or torch, with the tokens on the last axis."""

    # Which tokens it may see: those of an earlier turn, and the earlier ones of its own row.
    turn: Array
    row: Array
    bar: Array
    # The question.
    tick: Array
    ticks_left: Array
    beat: Array
    """Its tick's place in the pulse, the kind of pulse, and the accent, as one number."""
    bars_before: Array
    bars_after: Array
    before: Array
    """The last pitch that was struck, or `UNKNOWN`."""
    last_pitch: Array
    last_length: Array
    last_step: Array
    """The answer of the token before it in the bar."""
    after: Array
    """The first pitch of the next bar, `SILENCE` or `UNKNOWN`."""
    tied_out: Array
    chord: Array
    next_chord: Array
    """A pulse later."""
    next_bar_chord: Array
    # The answer.
    length: Array
    """In ticks."""
    pitch: Array
    """Or else `SILENCE`, or `TIE` for a note that goes on from the bar before."""
    step: Array


class Tokenizer:
    """Makes the tokens of some bars of a tune, which the model reads in this `order`."""

    def __init__(self, tune: TuneTicks, order: Ticks, middle: float) -> None:
        """`middle` is a MIDI pitch near the middle of the melody."""
        self._first, self._ends_tune = order.min(), order.max() == len(tune.heard) - 1
        self.tune = tune = tune.take(slice(self._first, order.max() + 1))
        self.order = order - self._first
        self._turns = np.full(len(tune.heard), len(order))
        self._turns[self.order] = np.arange(len(order))
        self.shifts = 12 * np.rint((PITCHES / 2 - middle + tune.scale) / 12).astype(int)
        self.shifts -= tune.scale
        """The semitones from each bar's MIDI pitches to the model's."""
        self._ticks = self._in_c(tune.ticks, np.arange(len(tune.heard)))
        scale = tune.scale[:, None]
        self._chords = (tune.chords >> scale | tune.chords << 12 - scale) % 4096
        self._likeness = self._bar_likeness()

    def written(self, count: int | None = None) -> tuple[Ticks, Vectors]:
        """The tokens (fields, n) and relations (n, bars, RELATIONS) of the first `count` bars in
        the order. They follow a blank token, which every token may see."""
        bars = self.order[:count]
        tokens, relations = self._tokens(bars, self._ticks[bars], self.tune.tied_in[bars])
        return np.pad(tokens, ((0, 0), (1, 0))), np.pad(relations, ((1, 0), (0, 0), (0, 0)))

    def candidates(self, ticks: Ticks, tied_in: Flags) -> tuple[Ticks, Vectors]:
        """The same for rival versions (n, WIDTH) of the last bar. None of them sees another."""
        bars = self.order[-1:].repeat(len(ticks))
        return self._tokens(bars, self._in_c(ticks, bars), tied_in)

    def _in_c(self, ticks: Ticks, bars: Ticks) -> Ticks:
        moved = (ticks + self.shifts[bars, None]).clip(0, PITCHES - 1)
        return np.where(onsets(ticks), moved, ticks)

    def _is_known(self, others: Ticks, bars: Ticks) -> Flags:
        """Whether each of `others` is read before its one of `bars`."""
        inside = (others >= 0) & (others < len(self._turns))
        return inside & (self._turns.take(others, mode="clip") < self._turns[bars])

    def _tokens(self, bars: Ticks, ticks: Ticks, tied_in: Flags | Ticks) -> tuple[Ticks, Vectors]:
        tune, last = self.tune, len(self._turns) - 1
        starts = (ticks != HOLD) & (np.arange(WIDTH) < tune.heard[bars, None])
        starts[:, 1:] &= (ticks[:, 1:] != REST) | (ticks[:, :-1] != REST)
        row, tick = starts.nonzero()
        bar, struck, opens = bars[row], ticks[row, tick], tick == 0
        heard, following = tune.heard[bar], (bar + 1).clip(max=last)

        def previous(values: Ticks, opening: int) -> Ticks:
            return np.where(opens, opening, np.roll(values, 1))

        endings = latest_pitches(self._ticks)[:, -1]
        lead_in = np.where(self._is_known(bars - 1, bars), endings[bars - 1], REST)
        so_far = np.column_stack([lead_in, ticks])
        before = latest_pitches(so_far)[row, tick]
        before = np.where(onsets(so_far).cumsum(1)[row, tick] > 0, before, UNKNOWN)
        knows_next = self._is_known(bar + 1, bar)
        after = np.where(self._ticks[following, 0] < 0, SILENCE, self._ticks[following, 0])

        length = np.where(np.roll(opens, -1), heard, np.roll(tick, -1)) - tick
        pitch = np.where(struck == REST, SILENCE, struck)
        step = steps(before, pitch)
        pitch = np.where(opens & (tied_in[row] > 0) & (pitch == before), TIE, pitch)
        onward = np.column_stack([self._chords, self._chords[:, :TICKS_PER_PULSE]])
        next_bar_chord = np.where(bar < last, self._chords[following, 0], 0)
        is_last_pulse = tick + TICKS_PER_PULSE >= heard
        tokens = Tokens(
            turn=self._turns[bar] + 1,
            row=row,
            bar=bar,
            tick=tick,
            ticks_left=heard - tick,
            beat=_beats()[tune.metre[bar], tick],
            bars_before=tune.bars_before[bar] % 16,
            bars_after=np.where(
                (bar == last) & self._ends_tune, 9, tune.bars_after[bar].clip(0, 8)
            ),
            before=before,
            last_pitch=previous(pitch, UNKNOWN),
            last_length=previous(length, 0),
            last_step=previous(step, STEPS - 1),
            after=np.where(knows_next, after, UNKNOWN),
            tied_out=knows_next * tune.tied_in[following],
            chord=self._chords[bar, tick],
            next_chord=np.where(is_last_pulse, next_bar_chord, onward[bar, tick + TICKS_PER_PULSE]),
            next_bar_chord=next_bar_chord,
            length=length,
            pitch=pitch,
            step=step,
        )
        relations = np.dstack([self._likeness[bar], self._agreement(tokens, struck)])
        relations[np.arange(len(bar)), bar] = 0
        return np.array(tokens), relations

    def _bar_likeness(self) -> Vectors:
        """(bars, bars, 24): how alike the known neighbours of two bars are, in notes, rhythm and
        steps; how alike their chords are; and whether they have the same place in a section."""
        ticks, tune, count = self._ticks, self.tune, len(self._turns)
        struck, bars = onsets(ticks), np.arange(count)
        contour = np.diff(DEGREES[latest_pitches(ticks)], prepend=0)
        contour[bars, struck.argmax(1)] = 0
        both = struck[:, None] & struck
        shared = [both & (each[:, None] == each) for each in (ticks, struck, contour)]
        notes = struck.sum(1)
        alike = 2 * np.stack(shared, 2).sum(-1) / (notes[:, None] + notes).clip(1)[..., None]
        chords = self._chords[:, ::TICKS_PER_PULSE]
        same_chords = ((chords[:, None] == chords) & (chords > 0)).sum(-1)
        same_chords = same_chords / (chords > 0).sum(1, keepdims=True).clip(1)

        # The axes are the bar, the other bar, and the neighbour.
        own, other = bars[:, None, None] + _NEIGHBOURS, bars[None, :, None] + _NEIGHBOURS
        known = self._is_known(own, bars[:, None, None])
        known = known & self._is_known(other, bars[:, None, None])
        own, other = own.clip(0, count - 1), other.clip(0, count - 1)
        neighbours = alike[own, other] * known[..., None]
        parts = [
            known[..., :4],
            neighbours[:, :, :4].reshape(count, count, -1),
            neighbours.sum(2) / known.sum(2, keepdims=True).clip(1),
            same_chords,
            same_chords[own[..., :2], other[..., :2]],
            tune.bars_before[:, None] == tune.bars_before,
            tune.bars_after[:, None] == tune.bars_after,
        ]
        return np.dstack(parts).astype(np.float32)

    def _agreement(self, tokens: Tokens[Ticks], struck: Ticks) -> Vectors:
        """(tokens, bars, 5): whether each bar has had the same notes as the token's bar so far."""
        there = self._ticks[:, tokens.tick].T
        same, place = there == struck[:, None], np.arange(len(struck))
        opening = np.maximum.accumulate(place * (tokens.tick == 0))
        so_far = same.cumsum(0) - same
        so_far, count = so_far - so_far[opening], (place - opening)[:, None]
        parts = [
            so_far / count.clip(1),
            so_far == count,
            np.roll(same, 1, 0) & (count > 0),
            tokens.before[:, None] == latest_pitches(self._ticks)[:, (tokens.tick - 1).clip(0)].T,
            tokens.chord[:, None] == self._chords[:, tokens.tick].T,
        ]
        return np.dstack(parts).astype(np.float32)


def steps(start: Ticks, end: Ticks) -> Ticks:
    """The step along the scale between two of the model's pitches, as an index below `STEPS`."""
    step = DEGREES.take(end, mode="clip") - DEGREES.take(start, mode="clip")
    step = step.clip(-WIDEST_STEP, WIDEST_STEP) + WIDEST_STEP
    return np.where((start < PITCHES) & (end < PITCHES), step, STEPS - 1)


@cache
def _beats() -> Ticks:
    """(metres, WIDTH): `Tokens.beat`, which is below 60."""
    beats = np.zeros((len(METRES), WIDTH), dtype=np.int64)
    for row, metre in zip(beats, METRES, strict=True):
        in_pulse = np.add.outer(TICKS_PER_PULSE * is_quarter(metre), np.arange(TICKS_PER_PULSE))
        row[: in_pulse.size] = 5 * in_pulse.ravel() + accents(metre)
    return beats
