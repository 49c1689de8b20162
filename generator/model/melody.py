"""The decoder's note level: a GRU that gives each onset its pitch. N is the number of notes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.model.choice import Chooser
from generator.model.encoder import MIDDLE
from generator.model.layout import PITCH_SCALE, Config
from generator.model.sketch import Sketch
from generator.music.bar import HIGHEST, LOWEST, PITCHES, TICKS

_OUTLOOK, _TALLIES = 13, 12


class Melody(NamedTuple):
    pitches: Tensor  # (B, 24), meaningful at onsets
    states: Tensor  # (B, note): the GRU's mean state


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
        self.head = nn.Linear(note, 12)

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

        last = low = high = sketch.contour[rows, ticks][: sizes[0], None].detach()
        travelled = leap = torch.zeros_like(last)
        all_logits, choices, states = [], [], []
        packed = (steps, aims, had_pitch, in_key, guided, rows)
        for k, note in enumerate(zip(*(part.split(sizes) for part in packed), strict=True)):
            step, aim, own_pitch, key, guide, row = note
            carried = (state, last, low, high, travelled, leap)
            state, last, low, high, travelled, leap = (part[: len(row)] for part in carried)
            contour, own_leap, own_travel, span, travel, leaps_left = aim.split(1, -1)

            # A fair share: the leap this note had, plus its part of the difference from the plan.
            owed, room = travel - travelled, span - (high - low)
            share = own_leap + (owed - own_travel) / leaps_left
            tallies = [last - contour, high - last, last - low, room, owed / leaps_left, share]
            tallies += [leap, last - MIDDLE, high - contour, low - contour, owed / 4, owed - room]
            step = step + self.read_tallies(3 * (torch.cat(tallies, -1) / 18).tanh())
            state = self.gru(F.silu(step), state)

            free, positive = self.head(state).split([5, 7], -1)
            move, stretch, slack, upward, repeat = (3 * free).split(1, -1)
            near, paced, within, reach, keyed, loyal, level = (1.5 * positive).exp().split(1, -1)
            logits = loyal * own_pitch + keyed * key
            logits = logits - 0.5 * near * (candidates - contour - 2 * move).abs()
            logits = logits - 0.1 * level * (candidates - contour).abs()
            if k:
                interval = candidates - last
                excess = candidates.maximum(high) - candidates.minimum(low) - span - slack
                logits = logits + upward * interval.sign() + repeat * (interval == 0)
                logits = logits - 0.5 * paced * (interval.abs() - share - stretch).abs()
                logits = logits - 0.5 * within * excess.relu() - 0.2 * reach * (-excess).relu()

            choice = chooser.choose(logits, guide, row)
            pitch = (choice + LOWEST)[:, None].float()
            if not k:
                last = low = high = pitch
            leap, last, low, high = pitch - last, pitch, low.minimum(pitch), high.maximum(pitch)
            travelled = travelled + leap.abs()
            all_logits.append(logits)
            choices.append(choice)
            states.append(state)

        chosen = torch.cat(choices)
        chooser.score(torch.cat(all_logits), chosen, rows)
        pitches = torch.zeros_like(chooser.bars).index_put((rows, ticks), chosen + LOWEST)
        total = torch.zeros_like(context).index_add(0, rows, torch.cat(states).detach())
        return Melody(pitches, total / counts.clamp(min=1)[:, None])


def _look_ahead(sketch: Sketch, note_ticks: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """What is known of each note before any pitch is chosen, indexed by (row, note).

    First features for the GRU, then the aims that the scoring needs in semitones.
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
