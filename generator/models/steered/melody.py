"""The decoder's note level: a GRU that gives each onset its pitch. N is the number of notes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.models.steered.choice import Chooser
from generator.models.steered.encoder import MIDDLE
from generator.models.steered.layout import PITCH_SCALE, Config
from generator.models.steered.sketch import Sketch
from generator.music.bar import HIGHEST, LOWEST, PITCHES, TICKS

_OUTLOOK, _TALLIES = 13, 12


class Melody(NamedTuple):
    pitches: Tensor  # (B, 24), meaningful at onsets
    states: Tensor  # (B, note): the GRU's mean state


class _Line(NamedTuple):
    """The melody so far, in semitones, (B, 1) each."""

    last: Tensor
    low: Tensor
    high: Tensor
    leap: Tensor  # the latest interval
    travelled: Tensor  # the sum of all the intervals' sizes

    @classmethod
    def starting_at(cls, pitch: Tensor) -> "_Line":
        return cls(pitch, pitch, pitch, torch.zeros_like(pitch), torch.zeros_like(pitch))

    def extended(self, pitch: Tensor) -> "_Line":
        leap = pitch - self.last
        low, high = self.low.minimum(pitch), self.high.maximum(pitch)
        return _Line(pitch, low, high, leap, self.travelled + leap.abs())


class _Aim(NamedTuple):
    """What the sketch wants of one note, in semitones, (B, 1) each."""

    contour: Tensor  # the encoded bar's pitch here
    own_leap: Tensor  # its leap to here
    own_travel: Tensor  # its leaps from here to the end
    span: Tensor  # the planned range
    travel: Tensor  # the planned sum of all leaps
    leaps_left: Tensor


class _Mood(NamedTuple):
    """The GRU's say in one note's pitch, (B, 1) each: five offsets, then seven strengths."""

    shift: Tensor  # from the contour
    stretch: Tensor  # from the fair leap
    slack: Tensor  # from the planned range
    upward: Tensor
    repeat: Tensor
    near_shifted: Tensor
    near_leap: Tensor
    within_range: Tensor
    reach_range: Tensor
    in_key: Tensor
    loyalty: Tensor  # to the pitch that the tick's own latent names
    near_contour: Tensor

    @classmethod
    def read(cls, outputs: Tensor) -> "_Mood":
        offsets, strengths = outputs.split([5, 7], -1)
        return cls(*(3 * offsets).split(1, -1), *(1.5 * strengths).exp().split(1, -1))


class MelodyDecoder(nn.Module):
    """Knowing the whole rhythm, it can count how many notes are left to reach the planned range
    and jump. Pitches are scored by distances in semitones, so it need not learn their order."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        note = config.note
        self.start = nn.Linear(config.bar, 2 * note)
        self.position = nn.Embedding(TICKS, note)
        nn.init.zeros_(self.position.weight)
        self.read_outlook = nn.Linear(_OUTLOOK, note)
        self.read_tallies = nn.Linear(_TALLIES, note)
        self.had_pitch = nn.Linear(config.tick, PITCHES)
        self.gru = nn.GRUCell(note, note)
        self.head = nn.Linear(note, len(_Mood._fields))

    def forward(self, sketch: Sketch, struck: Tensor, chooser: Chooser) -> Melody:
        # Rows go in order of length, so that the k-th step works on a prefix of them.
        counts = struck.sum(-1)
        order = counts.argsort(descending=True, stable=True)
        exists = torch.arange(TICKS).to(counts)[:, None] < counts[order]
        index, rank = exists.nonzero().T  # (N,): every first note, then every second, ...
        sizes = [size for size in exists.sum(-1).tolist() if size]
        if not sizes:
            return Melody(torch.zeros_like(chooser.bars), self.position.weight[counts] * 0)
        rows = order[rank]
        note_ticks = (~struck).long().argsort(dim=-1, stable=True)  # (B, 24), onsets first
        ticks = note_ticks[rows, index]

        def per_note(values: Tensor, at: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, rows * TICKS + at)

        outlook, aims = (per_note(part, index) for part in _look_ahead(sketch, note_ticks, counts))
        state, context = self.start(sketch.context).chunk(2, -1)
        state = state.index_select(0, order).tanh()
        steps = self.read_outlook(outlook) + context.index_select(0, rows) + self.position(ticks)
        had_pitch = self.had_pitch(per_note(sketch.ticks, ticks))  # (N, 30)
        candidates = torch.arange(LOWEST, HIGHEST + 1, device=struck.device)
        in_key = F.logsigmoid(sketch.key)[:, candidates % 12].index_select(0, rows)  # (N, 30)
        guided = chooser.bars[rows, ticks] - LOWEST

        line = _Line.starting_at(sketch.contour[rows, ticks][: sizes[0], None].detach())
        all_logits, choices, states = [], [], []
        packed = (steps, aims, had_pitch, in_key, guided, rows)
        for k, note in enumerate(zip(*(part.split(sizes) for part in packed), strict=True)):
            step, packed_aim, own_pitch, key, guide, row = note
            state, line = state[: len(row)], _Line(*(part[: len(row)] for part in line))
            aim = _Aim(*packed_aim.split(1, -1))
            fair_leap, tallies = _take_stock(line, aim)
            state = self.gru(F.silu(step + self.read_tallies(tallies)), state)

            mood = _Mood.read(self.head(state))
            logits = mood.loyalty * own_pitch + mood.in_key * key
            logits = _favour_contour(logits, candidates, mood, aim)
            if k:
                logits = _favour_plan(logits, candidates, mood, aim, line, fair_leap)
            choice = chooser.choose(logits, guide, row)
            pitch = (choice + LOWEST)[:, None].float()
            line = line.extended(pitch) if k else _Line.starting_at(pitch)
            all_logits.append(logits)
            choices.append(choice)
            states.append(state)

        chosen = torch.cat(choices)
        chooser.score(torch.cat(all_logits), chosen, rows)
        pitches = torch.zeros_like(chooser.bars).index_put((rows, ticks), chosen + LOWEST)
        total = torch.zeros_like(context).index_add(0, rows, torch.cat(states).detach())
        return Melody(pitches, total / counts.clamp(min=1)[:, None])


def _take_stock(line: _Line, aim: _Aim) -> tuple[Tensor, Tensor]:
    """The next note's fair leap, and the tallies that the GRU reads, (B, 12).

    A fair leap is the one that the note had, plus its part of the difference from the plan.
    """
    last, low, high, leap, travelled = line
    owed, room = aim.travel - travelled, aim.span - (high - low)
    fair_leap = aim.own_leap + (owed - aim.own_travel) / aim.leaps_left
    tallies = [last - aim.contour, high - last, last - low, room, owed / aim.leaps_left, fair_leap]
    tallies += [leap, last - MIDDLE, high - aim.contour, low - aim.contour, owed / 4, owed - room]
    return fair_leap, 3 * (torch.cat(tallies, -1) / (3 * PITCH_SCALE)).tanh()


# In the next two, the bare numbers only set where each learned strength starts.
def _favour_contour(logits: Tensor, pitches: Tensor, mood: _Mood, aim: _Aim) -> Tensor:
    """Prefer pitches near the encoded bar's, or near a point above or below it."""
    logits = logits - 0.5 * mood.near_shifted * (pitches - aim.contour - 2 * mood.shift).abs()
    return logits - 0.1 * mood.near_contour * (pitches - aim.contour).abs()


def _favour_plan(
    logits: Tensor, pitches: Tensor, mood: _Mood, aim: _Aim, line: _Line, fair_leap: Tensor
) -> Tensor:
    """Prefer a direction, a leap of the right size, and a range that meets the plan."""
    interval = pitches - line.last
    excess = pitches.maximum(line.high) - pitches.minimum(line.low) - aim.span - mood.slack
    logits = logits + mood.upward * interval.sign() + mood.repeat * (interval == 0)
    logits = logits - 0.5 * mood.near_leap * (interval.abs() - fair_leap - mood.stretch).abs()
    logits = logits - 0.5 * mood.within_range * excess.relu()
    return logits - 0.2 * mood.reach_range * (-excess).relu()


def _look_ahead(sketch: Sketch, note_ticks: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """What is known of each note before any pitch is chosen, indexed by (row, note).

    First features for the GRU, then the fields of `_Aim`.
    """
    notes = counts[:, None]
    index = torch.arange(TICKS).to(notes)
    left = (notes - index).clamp(min=1).float()
    contour = sketch.contour.gather(1, note_ticks.gather(1, index.minimum(notes - 1).clamp(min=0)))
    leap = contour.diff(prepend=contour[:, :1])
    backward = contour.flip(1)
    top, bottom = backward.cummax(1).values.flip(1), backward.cummin(1).values.flip(1)
    travel_ahead = leap.abs().flip(1).cumsum(1).flip(1)
    length = torch.where(left > 1, note_ticks.roll(-1, 1), TICKS) - note_ticks
    span, jump = (sketch.plan[:, column, None].expand_as(contour) for column in (1, 3))
    leaps_left = left.minimum(notes - 1).clamp(min=1)

    pitches = [contour - MIDDLE, leap, leap.roll(-1, 1), top - contour, bottom - contour]
    pitches += [contour[:, -1:] - contour, contour - contour.mean(1, keepdim=True)]
    pitches += [span - (top - bottom)[:, :1], jump * leaps_left / 4]
    timing = [1 / left, left / 6, length / 4, (index == 0).float().expand_as(left)]
    outlook = torch.stack([*(each / PITCH_SCALE for each in pitches), *timing], -1)
    aims = [contour, leap.abs(), travel_ahead, span, jump * (notes - 1), leaps_left]
    return outlook, torch.stack(aims, -1)
