"""A gap: one bar of a tune, which the tune model scores or writes given the bars around it."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from generator.music.bar import HOLD, REST, Flags, Floats, Ticks, onsets
from generator.music.tune_ticks import WIDTH, TuneTicks
from generator.takes.tokens import PITCHES, SILENCE, TIE, Tokenizer, Tokens, Vectors

Predict = Callable[[Ticks, Vectors, Vectors], Awaitable[Sequence[Vectors]]]
"""`TuneNetwork.read_on`, for which a page has to wait."""

DRAFTS = 12
_UNDECIDED = 60  # It stands for the pitch of a note whose start is known, and nothing else.


class Allowed(NamedTuple):
    """What each tick of a new bar may hold."""

    pitches: Flags
    """(WIDTH, 128): the MIDI pitches on which a note may start there."""
    hold: Flags
    rest: Flags
    last_pitches: Flags
    """(128,): those that a note may have if it lasts to the end of the bar."""
    tie: bool
    """Whether the last note of the bar before may go on into it."""


class Drafts(NamedTuple):
    """Different versions of one bar."""

    ticks: Ticks
    """(n, WIDTH)"""
    tied_in: Flags
    written: Ticks
    """How many of each one's ticks are decided."""
    log_probability: Floats
    priority: Floats
    """The log probability plus Gumbel noise. Those with the highest make a random sample."""

    def take(self, rows: Ticks | Flags) -> "Drafts":
        return Drafts._make(part[rows] for part in self)


class Gap:
    def __init__(
        self, predict: Predict, tune: TuneTicks, bar: int, hidden: Collection[int], reach: int
    ) -> None:
        """The model reads the bars within `reach` of the gap, except those that are `hidden`."""
        near = range(max(bar - reach, 0), min(bar + reach + 1, len(tune.heard)))
        known = [each for each in near if each != bar and each not in hidden]
        ticks = tune.ticks[known]
        middle = np.median(ticks[onsets(ticks)]) if onsets(ticks).any() else 69
        self._tokenizer = Tokenizer(tune, np.array([*known, bar]), middle)
        self._tokens, self._relations = self._tokenizer.written(len(known))
        self._predict, self._memory = predict, np.zeros((0, 0), np.float32)
        self._heard, self._tied_in = tune.heard[bar], tune.tied_in[bar] > 0
        self._pitches = np.arange(PITCHES) - self._tokenizer.shifts[self._tokenizer.order[-1]]

    async def surprise(self, bars: Ticks) -> Floats:
        """The bits that each of some bars (n, ticks) would cost in the gap."""
        ticks = np.pad(bars, ((0, 0), (0, WIDTH - bars.shape[1])), constant_values=REST)
        tokens, lengths, pitches = await self._read(ticks, np.full(len(bars), self._tied_in))
        each = np.arange(len(lengths))
        log_probabilities = lengths[each, tokens.length] + pitches[each, tokens.pitch]
        return -np.bincount(tokens.row, log_probabilities) / np.log(2)

    async def drafts(self, allowed: Allowed, random: np.random.Generator) -> Drafts:
        """A sample of bars, without replacement, by stochastic beam search (Kool et al., 2019)."""
        ticks = np.where(np.arange(WIDTH) < self._heard, HOLD, REST)[None]
        ticks[0, 0] = _UNDECIDED
        drafts = Drafts(ticks, np.array([False]), np.array([0]), np.zeros(1), np.zeros(1))
        while (drafts.written < self._heard).any():
            drafts = await self._with_next_length(drafts, allowed, random)
            drafts = await self._with_next_pitch(drafts, allowed, random)
        return drafts

    async def _with_next_length(
        self, drafts: Drafts, allowed: Allowed, random: np.random.Generator
    ) -> Drafts:
        _, lengths, _ = await self._next_note(drafts)
        start = drafts.written[drafts.written < self._heard, None]
        end = start + np.arange(WIDTH + 1)
        can_start = np.append(allowed.pitches.any(1) | allowed.rest, True)
        can_start[self._heard] = True
        can_sound, can_rest = self._may_last(drafts, allowed, end)
        possible = (end > start) & (end <= self._heard) & (can_sound | can_rest)
        possible &= can_start.take(end, mode="clip")
        drafts, rows, length = self._extended(drafts, np.where(possible, lengths, -np.inf), random)
        end = drafts.written[rows] + length
        drafts.ticks[rows[end < self._heard], end[end < self._heard]] = _UNDECIDED
        return drafts

    async def _with_next_pitch(
        self, drafts: Drafts, allowed: Allowed, random: np.random.Generator
    ) -> Drafts:
        tokens, _, pitches = await self._next_note(drafts)
        start, end = tokens.tick[:, None], (tokens.tick + tokens.length)[:, None]
        can_sound, can_rest = self._may_last(drafts, allowed, end)
        midi = self._pitches.clip(0, 127)
        notes = can_sound & allowed.pitches[tokens.tick][:, midi]
        notes &= allowed.last_pitches[midi] | (end < self._heard)
        before = tokens.before.clip(max=PITCHES - 1)
        can_tie = allowed.tie & (start == 0) & np.take_along_axis(notes, before[:, None], 1)
        possible = np.hstack([notes, can_rest, can_tie])
        drafts, rows, pitch = self._extended(drafts, np.where(possible, pitches, -np.inf), random)
        for row, choice in zip(rows, pitch, strict=True):
            ticks, start = drafts.ticks[row], drafts.written[row]
            end = start + 1 + np.append(ticks[start + 1 :] != HOLD, True).argmax()
            if choice == SILENCE:
                ticks[start:end] = REST
            else:
                ticks[start] = self._pitches[before[0] if choice == TIE else choice]
            drafts.tied_in[row] |= choice == TIE
            drafts.written[row] = end
        return drafts

    def _may_last(self, drafts: Drafts, allowed: Allowed, end: Ticks) -> tuple[Flags, Flags]:
        """Whether each unfinished draft may next have a note until `end` (n, k), and a rest."""
        drafts = drafts.take(drafts.written < self._heard)
        start, end = drafts.written[:, None], end.clip(max=WIDTH)
        no_hold, no_rest = (np.append(0, (~each).cumsum()) for each in (allowed.hold, allowed.rest))
        is_resting = (start > 0) & (np.take_along_axis(drafts.ticks, start - 1, 1) == REST)
        return (
            allowed.pitches[start].any(-1) & (no_hold[end] == no_hold[start + 1]),
            ~is_resting & (no_rest[end] == no_rest[start]),
        )

    def _extended(
        self, drafts: Drafts, choices: Floats, random: np.random.Generator
    ) -> tuple[Drafts, Ticks, Ticks]:
        """The drafts that go on, the rows among them that are unfinished, and the choice of each.

        `choices` has a row of log probabilities for each unfinished draft.
        """
        is_open = drafts.written < self._heard
        every = np.full((len(is_open), choices.shape[1]), -np.inf)
        every[is_open], every[~is_open, 0] = choices, 0
        parents, choice = np.isfinite(every).nonzero()
        children = drafts.take(parents)
        log_probability = children.log_probability + every[parents, choice]
        noisy = log_probability + random.gumbel(size=len(parents))
        best = np.full(len(is_open), -np.inf)
        np.maximum.at(best, parents, noisy)
        # Each draft's best child inherits its priority, and the others lie below that.
        below = np.exp(-noisy.clip(-500)) - np.exp(-best[parents].clip(-500))
        priority = -np.log(np.exp(-children.priority) + below)
        kept = priority.argsort()[::-1][:DRAFTS]
        children = children._replace(log_probability=log_probability, priority=priority).take(kept)
        rows = np.flatnonzero(is_open[parents[kept]])
        return children, rows, choice[kept][rows]

    async def _next_note(self, drafts: Drafts) -> tuple[Tokens[Ticks], Vectors, Vectors]:
        """For each unfinished draft, the token of its next note and the model's predictions."""
        drafts = drafts.take(drafts.written < self._heard)
        tokens, lengths, pitches = await self._read(drafts.ticks, drafts.tied_in)
        is_next = tokens.tick == drafts.written[tokens.row]
        return Tokens(*(field[is_next] for field in tokens)), lengths[is_next], pitches[is_next]

    async def _read(self, ticks: Ticks, tied_in: Flags) -> tuple[Tokens[Ticks], Vectors, Vectors]:
        """The bars around the gap are read once, and then remembered."""
        tokens, relations = self._tokenizer.candidates(ticks, tied_in)
        count = len(relations)
        if not count:
            return Tokens(*tokens), np.zeros((0, WIDTH + 1), "f"), np.zeros((0, TIE + 1), "f")
        if not len(self._memory):
            relations = np.concatenate([self._relations, relations])
        sequence = np.hstack([self._tokens, tokens])
        lengths, pitches, memory = await self._predict(sequence, relations, self._memory)
        self._memory = memory[:-count]
        return Tokens(*tokens), lengths[-count:], pitches[-count:]
