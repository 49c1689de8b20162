"""What the decoder hears of a bar's context: the chords, the notes on either side, and the close.

It only adds inputs and logits. What they are worth at each step is learned.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from generator.models.steered.layout import INTERVALS, PITCH_SCALE, Config, interval_index
from generator.music.bar import HIGHEST, LOWEST, TICKS_PER_PULSE
from generator.music.context import Contexts


class NoteContext(NamedTuple):
    """One note's place in the context, (B, 1) each. Those after `final` are 0 or 1."""

    chord: Tensor
    before: Tensor
    after: Tensor
    final: Tensor  # the input's last pitch
    has_chord: Tensor
    exposed: Tensor  # it starts on a pulse, or lasts one
    next_exposed: Tensor
    suits_chord: Tensor  # the input's pitch here is in the chord
    kept: Tensor  # it starts at or after the closing note
    closes: Tensor
    ends: Tensor  # it is the last note
    has_after: Tensor
    joins_before: Tensor


_FLAGS = len(NoteContext._fields) - NoteContext._fields.index("has_chord")


class Ear(nn.Module):
    candidates: Tensor  # (30,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        candidates = torch.arange(LOWEST, HIGHEST + 1).float()
        self.register_buffer("candidates", candidates, persistent=False)
        self.read_bar = nn.Linear(6, config.bar // 2, bias=False)
        self.read_pulse = nn.Linear(2 * TICKS_PER_PULSE + 2, config.beat, bias=False)
        self.keep_onsets = nn.Linear(config.beat, 1)
        self.read_note = nn.Linear(_FLAGS + 6, config.note, bias=False)
        self.weigh = nn.Linear(config.note, 9)
        self.joins = nn.Parameter(torch.zeros(2, INTERVALS))
        # From zero, so that a network that is given an ear decodes as before until it has learned.
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def of_bar(self, context: Contexts[Tensor], ticks: Tensor) -> Tensor:
        """(B, bar / 2). `ticks` (B,) is the length of a full bar."""
        present = (part >= 0 for part in (context.before, context.after, context.closing))
        facts = [*(each.float() for each in present), (context.harmony.amax(1) > 0).float()]
        facts += [context.closing.clamp(min=0) / ticks, 2 - 2 * context.heard / ticks]
        return self.read_bar(torch.stack(facts, -1))

    def of_pulses(self, context: Contexts[Tensor]) -> tuple[Tensor, Tensor]:
        """Inputs for the rhythm GRU (B, P, beat), and the ticks from the closing note on."""
        tick = torch.arange(context.harmony.shape[1], device=context.scale.device)
        by_pulse = (-1, len(tick) // TICKS_PER_PULSE, TICKS_PER_PULSE)
        kept = _kept(context, tick).reshape(by_pulse)
        unheard = (tick >= context.heard[:, None]).float().reshape(by_pulse)
        chords = context.harmony[:, ::TICKS_PER_PULSE]
        new_chord = (chords != torch.cat([chords[:, :1], chords[:, :-1]], 1)).float()
        closes = (context.closing >= 0).float()[:, None].expand_as(new_chord)
        facts = torch.cat([kept, unheard, torch.stack([new_chord, closes], -1)], -1)
        return self.read_pulse(facts), kept

    def around_notes(
        self, context: Contexts[Tensor], contour: Tensor, note_ticks: Tensor, counts: Tensor
    ) -> Tensor:
        """(B, T, fields of `NoteContext`), note by note. `contour` (B, T) is the input's."""
        index = torch.arange(note_ticks.shape[1], device=counts.device)
        ends = index >= counts - 1
        following = note_ticks.index_select(1, (index + 1).clamp(max=len(index) - 1))
        following = torch.where(ends, context.heard[:, None], following)
        exposed = (note_ticks % TICKS_PER_PULSE == 0) | (following - note_ticks >= TICKS_PER_PULSE)
        chord = context.harmony.gather(1, note_ticks).float()
        before, after = context.before[:, None], context.after[:, None]
        contour = contour.detach().round()
        around = NoteContext(
            chord,
            before,
            after,
            contour.gather(1, context.heard[:, None] - 1),
            has_chord=chord > 0,
            exposed=exposed,
            next_exposed=following % TICKS_PER_PULSE == 0,
            suits_chord=_in_chord(contour.gather(1, note_ticks), chord),
            kept=_kept(context, note_ticks),
            closes=context.closing[:, None] >= 0,
            ends=ends,
            has_after=after >= 0,
            joins_before=(before >= 0) & (index == 0),
        )
        return torch.stack([part.float().expand_as(chord) for part in around], -1)

    def of_note(
        self, around: NoteContext, last: Tensor, contour: Tensor, strayed: Tensor
    ) -> Tensor:
        """Inputs for the pitch GRU (B, note). `strayed` is what `strays` said of the last note."""
        distances = [(around.after - each) * around.has_after for each in (last, contour)]
        distances += [(around.before - contour) * around.joins_before]
        distances += [(around.final - last) * around.closes]
        near = (torch.cat(distances, -1) / PITCH_SCALE).tanh()
        return self.read_note(torch.cat([*around[-_FLAGS:], 2 * near, strayed], -1))

    def logits(self, hidden: Tensor, around: NoteContext, last: Tensor, strayed: Tensor) -> Tensor:
        """(B, 30), for the chord, for resolving a note outside it, for the close and the joins."""
        chord, exposed, resolve, lead_on, near_after, near_final, final, *joins = (
            3 * self.weigh(hidden)
        ).split(1, -1)
        pitches, ends = self.candidates, around.ends * around.has_after
        inside = _in_chord(pitches, around.chord)
        to_after, to_final = around.after - pitches, (pitches - around.final).abs()
        logits = inside * (chord + exposed * around.exposed)
        logits = logits + resolve * strayed[:, 1:] * _is_step(pitches - last)
        logits = logits + lead_on * ends * (1 - inside) * _is_step(to_after)
        logits = logits - 0.1 * near_after * around.has_after * to_after.abs()
        closing = final * around.ends * (to_final == 0) - 0.1 * near_final * to_final
        into = self.joins[0][interval_index(pitches - around.before)] * around.joins_before
        onward = self.joins[1][interval_index(to_after)] * ends
        return logits + around.closes * closing + (3 + joins[0]) * into + (3 + joins[1]) * onward


def strays(around: NoteContext, pitch: Tensor) -> Tensor:
    """(B, 2): whether a note lies outside its chord, and whether it must then resolve by step."""
    outside = around.has_chord * (1 - _in_chord(pitch, around.chord))
    return torch.cat([outside, outside * around.exposed], -1)


def _kept(context: Contexts[Tensor], ticks: Tensor) -> Tensor:
    closing = context.closing[:, None]
    return ((closing >= 0) & (ticks >= closing)).float()


def _in_chord(pitches: Tensor, chord: Tensor) -> Tensor:
    """Bits by arithmetic, which an exported graph has. The half guards against rounding."""
    halves = (chord + 0.5) * 0.5 ** (pitches % 12 + 1)
    return (halves - halves.floor() > 0.5).float()


def _is_step(interval: Tensor) -> Tensor:
    return ((interval.abs() - 1.5).abs() < 1).float()
