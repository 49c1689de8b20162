"""Conditioning the decoder on a bar's context: chords, neighbouring notes, and the closing note."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from generator.models.steered.layout import INTERVALS, PITCH_SCALE, Config, interval_index
from generator.music.bar import HIGHEST, LOWEST, TICKS_PER_PULSE
from generator.music.context import Contexts


class NoteContext(NamedTuple):
    """The context of one note, (B, 1) each. The fields after `final` are 0 or 1."""

    chord: Tensor  # bit k is set for pitch class k
    before: Tensor  # the pitch just before the bar
    after: Tensor
    final: Tensor  # the input's last pitch
    has_chord: Tensor
    exposed: Tensor  # it starts on a pulse, or lasts one
    next_exposed: Tensor
    suits_chord: Tensor  # the input's pitch here is in the chord
    in_close: Tensor  # it starts at or after the closing note
    closes: Tensor  # the bar has a closing note
    ends: Tensor  # it is the last note
    has_after: Tensor
    joins_before: Tensor  # it is the first note, and a note comes before the bar


_FLAGS = len(NoteContext._fields) - NoteContext._fields.index("has_chord")


class Conditioning(nn.Module):
    """Turns the context into extra inputs and logits for the decoder, with learned weights."""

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
        # From zero, so that the context has no effect until it has been learned.
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def bar_inputs(self, context: Contexts[Tensor], ticks: Tensor) -> Tensor:
        """Inputs for the sketcher, (B, bar / 2). `ticks` (B,) is the length of a full bar."""
        present = (part >= 0 for part in (context.before, context.after, context.closing))
        features = [*(each.float() for each in present), (context.harmony.amax(1) > 0).float()]
        features += [context.closing.clamp(min=0) / ticks, 2 - 2 * context.heard / ticks]
        return self.read_bar(torch.stack(features, -1))

    def pulse_inputs(self, context: Contexts[Tensor]) -> tuple[Tensor, Tensor]:
        """The rhythm GRU's inputs (B, P, beat), and a mask (B, P, 6) from the closing note on."""
        tick = torch.arange(context.harmony.shape[1], device=context.scale.device)
        by_pulse = (-1, len(tick) // TICKS_PER_PULSE, TICKS_PER_PULSE)
        in_close = _from_closing_note(context, tick).reshape(by_pulse)
        unheard = (tick >= context.heard[:, None]).float().reshape(by_pulse)
        chords = context.harmony[:, ::TICKS_PER_PULSE]
        new_chord = (chords != torch.cat([chords[:, :1], chords[:, :-1]], 1)).float()
        closes = (context.closing >= 0).float()[:, None].expand_as(new_chord)
        features = torch.cat([in_close, unheard, torch.stack([new_chord, closes], -1)], -1)
        return self.read_pulse(features), in_close

    def note_contexts(
        self, context: Contexts[Tensor], contour: Tensor, note_ticks: Tensor, counts: Tensor
    ) -> Tensor:
        """(B, T, fields): each note's `NoteContext`. `contour` (B, T) is the input bar's."""
        index = torch.arange(note_ticks.shape[1], device=counts.device)
        ends = index >= counts - 1
        following = note_ticks.index_select(1, (index + 1).clamp(max=len(index) - 1))
        following = torch.where(ends, context.heard[:, None], following)
        exposed = (note_ticks % TICKS_PER_PULSE == 0) | (following - note_ticks >= TICKS_PER_PULSE)
        chord = context.harmony.gather(1, note_ticks).float()
        before, after = context.before[:, None], context.after[:, None]
        contour = contour.detach().round()
        fields = NoteContext(
            chord,
            before,
            after,
            contour.gather(1, context.heard[:, None] - 1),
            has_chord=chord > 0,
            exposed=exposed,
            next_exposed=following % TICKS_PER_PULSE == 0,
            suits_chord=_in_chord(contour.gather(1, note_ticks), chord),
            in_close=_from_closing_note(context, note_ticks),
            closes=context.closing[:, None] >= 0,
            ends=ends,
            has_after=after >= 0,
            joins_before=(before >= 0) & (index == 0),
        )
        return torch.stack([part.float().expand_as(chord) for part in fields], -1)

    def note_inputs(
        self, note: NoteContext, last: Tensor, contour: Tensor, last_off_chord: Tensor
    ) -> Tensor:
        """The pitch GRU's inputs (B, note). `last_off_chord` is from `off_chord_flags`."""
        distances = [(note.after - each) * note.has_after for each in (last, contour)]
        distances += [(note.before - contour) * note.joins_before]
        distances += [(note.final - last) * note.closes]
        near = (torch.cat(distances, -1) / PITCH_SCALE).tanh()
        return self.read_note(torch.cat([*note[-_FLAGS:], 2 * near, last_off_chord], -1))

    def logits(
        self, hidden: Tensor, note: NoteContext, last: Tensor, last_off_chord: Tensor
    ) -> Tensor:
        """(B, 30) pitch logits that favour chord notes, resolutions, the close and smooth joins."""
        chord, exposed, resolve, lead_on, near_after, near_final, final, *joins = (
            3 * self.weigh(hidden)
        ).split(1, -1)
        pitches, ends = self.candidates, note.ends * note.has_after
        inside = _in_chord(pitches, note.chord)
        to_after, to_final = note.after - pitches, (pitches - note.final).abs()
        logits = inside * (chord + exposed * note.exposed)
        logits = logits + resolve * last_off_chord[:, 1:] * _is_step(pitches - last)
        logits = logits + lead_on * ends * (1 - inside) * _is_step(to_after)
        logits = logits - 0.1 * near_after * note.has_after * to_after.abs()
        closing = final * note.ends * (to_final == 0) - 0.1 * near_final * to_final
        into = self.joins[0][interval_index(pitches - note.before)] * note.joins_before
        onward = self.joins[1][interval_index(to_after)] * ends
        return logits + note.closes * closing + (3 + joins[0]) * into + (3 + joins[1]) * onward


def off_chord_flags(note: NoteContext, pitch: Tensor) -> Tensor:
    """(B, 2): whether a note lies outside its chord, and whether it must then resolve by step."""
    outside = note.has_chord * (1 - _in_chord(pitch, note.chord))
    return torch.cat([outside, outside * note.exposed], -1)


def _from_closing_note(context: Contexts[Tensor], ticks: Tensor) -> Tensor:
    """1 for each of `ticks` that is at or after its bar's closing note, else 0."""
    closing = context.closing[:, None]
    return ((closing >= 0) & (ticks >= closing)).float()


def _in_chord(pitches: Tensor, chord: Tensor) -> Tensor:
    """1 where the chord has the pitch's bit set, found by arithmetic, as ONNX has no bitwise and.
    The added half guards against rounding."""
    halves = (chord + 0.5) * 0.5 ** (pitches % 12 + 1)
    return (halves - halves.floor() > 0.5).float()


def _is_step(interval: Tensor) -> Tensor:
    """1 for an interval of one or two semitones, up or down."""
    return ((interval.abs() > 0.5) & (interval.abs() < 2.5)).float()
