"""The decoder: from a latent vector to a sketch of the bar, then its rhythm, then its pitches.

The rhythm comes first, so the pitch decoder knows how many notes are left to reach the planned
range and jump. Pitches are scored by their distances in semitones, so their order need not be
learned. "The input" is the bar that was encoded.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.analysis.grid import CONTROLS
from generator.models.layers import GRUCell, Linear, Tensors, linear, repeat, tanh
from generator.models.steered.context import Conditioning, NoteContext, off_chord_flags
from generator.models.steered.layout import (
    INTERVALS,
    METRE_FEATURES,
    MIDDLE,
    MOST_PULSES,
    MOST_TICKS,
    PER_TICK,
    PITCH_SCALE,
    TICK_FEATURES,
    WHOLE_BAR,
    Config,
    MetreFeatures,
    interval_index,
    mlp,
    onsets_first,
    split_latent,
)
from generator.music.bar import HIGHEST, LOWEST, PITCHES, TICKS_PER_PULSE
from generator.music.context import Contexts
from generator.music.rhythm import PATTERNS
from generator.music.similarity import SCALES

# Whatever the controls are, the decoder plans these totals and counts its way towards them.
PLANNED = ("complexity", "range", "density", "jump")
PLAN_CENTRE = (4.0, 9.0, 8.0, 3.0)
PLAN_SCALE = (3.0, 4.0, 3.0, 1.5)

_MASKED = 1e4  # taken from the logits of impossible choices

_OUTLOOK, _TALLIES = 13, 12  # how many features `_note_outlooks` and `_progress` give


class GreedySampler:
    """Takes the likeliest choice at every step."""

    def choose(self, logits: Tensor, kind: str, at: int | Tensor, rows: Tensor) -> Tensor:
        """An index into the last axis of `logits`.

        `kind` is "pattern" or "stops" for pulse `at`, or "pitch" for note `at`. `rows` holds the
        batch index of each row of the logits.
        """
        return logits.argmax(-1)

    def record(self, logits: Tensor, chosen: Tensor, rows: Tensor, mask: Tensor | int = 1) -> None:
        """Training's hook for the choices made. `mask` is 0 for those that had no effect."""


class TrainingSampler(GreedySampler):
    """Teacher-forces the batch's first rows with the choices in `forced`, and samples the rest. It
    sums each row's log-probability and entropy."""

    def __init__(self, forced: dict[str, Tensor], size: int, noise: torch.Generator) -> None:
        self.forced, self.noise = forced, noise
        self.log_probability = self.entropy = torch.zeros(size, device=noise.device)

    def choose(self, logits: Tensor, kind: str, at: int | Tensor, rows: Tensor) -> Tensor:
        uniform = torch.rand(logits.shape, generator=self.noise, device=logits.device)
        chosen = (logits.detach() - (-uniform.log()).log()).argmax(-1)  # Gumbel-max
        known = rows < len(self.forced[kind])
        chosen[known] = self.forced[kind][rows[known], at]
        return chosen

    def record(self, logits: Tensor, chosen: Tensor, rows: Tensor, mask: Tensor | int = 1) -> None:
        def total(values: Tensor) -> Tensor:
            return (values * mask).reshape(len(values), -1).sum(1)

        log_p = logits.log_softmax(-1)
        picked = log_p.gather(-1, chosen[..., None])[..., 0]
        self.log_probability = self.log_probability.index_add(0, rows, total(picked))
        self.entropy = self.entropy.index_add(0, rows, -total((log_p.exp() * log_p).sum(-1)))


class Sketch(NamedTuple):
    """What the decoder reads from a latent before it chooses any note."""

    embedding: Tensor  # (B, bar): of the whole bar
    ticks: Tensor  # (B, T, tick): an embedding of each tick
    plan: Tensor  # (B, 4): the totals in `PLANNED`
    onsets: Tensor  # (B, T): logits of where the encoded bar had onsets
    contour: Tensor  # (B, T): its pitch at each tick
    key: Tensor  # (B, 12): logits of the pitch classes in the tune's key or in that bar


class Sketcher(nn.Module):
    """Feed-forward layers from a latent to a `Sketch`."""

    scales: Tensor  # (12, 12)

    def __init__(self, config: Config) -> None:
        super().__init__()
        tick, bar = config.tick, config.bar
        self.register_buffer("scales", torch.tensor(SCALES).float(), persistent=False)
        self.read_tick = mlp(PER_TICK, 2 * tick, tick)
        self.read_ticks = Linear(MOST_TICKS * PER_TICK, bar // 2)
        self.read_controls = mlp(CONTROLS, bar // 2, bar // 2)
        self.read_metre = Linear(METRE_FEATURES, bar // 2, bias=False)
        self.context = mlp(WHOLE_BAR + bar, bar, bar)
        self.plan = Linear(CONTROLS + bar, len(PLANNED))
        self.outline = Linear(PER_TICK + tick, 2)
        self.key = mlp(WHOLE_BAR, bar, 12)
        self.trust_in_scale = nn.Parameter(torch.ones(1))

    def forward(
        self,
        latent: Tensor,
        metre: MetreFeatures,
        context: Contexts[Tensor],
        conditioning: Conditioning | None,
    ) -> Sketch:
        controls, whole, local = split_latent(latent)
        if torch.is_inference_mode_enabled() and torch.equal(local, local[:1].expand_as(local)):
            local = local[:1]  # which is enough, since a grid's cells differ only in their controls
        ticks, flat = self.read_tick(local), local.flatten(1)
        summary = linear(flat, self.read_ticks.weight[:, : flat.shape[1]], self.read_ticks.bias)
        request = self.read_controls(controls) + self.read_metre(metre.bar)
        if conditioning:
            request = request + conditioning.bar_inputs(context, metre.mask.sum(1))
        embedding = self.context(torch.cat([request, whole, 0.3 * summary.expand_as(request)], -1))
        plan = self.plan(torch.cat([controls, 0.3 * embedding], -1))
        plan = plan * plan.new_tensor(PLAN_SCALE) + plan.new_tensor(PLAN_CENTRE)
        outline = self.outline(torch.cat([local, ticks], -1))
        ticks, outline = (each.expand(latent.shape[0], -1, -1) for each in (ticks, outline))
        onsets, contour = outline.unbind(-1)
        key = self.key(whole) + 20 * self.trust_in_scale * self.scales[context.scale]
        return Sketch(embedding, ticks, plan, 3 * onsets, contour * PITCH_SCALE + MIDDLE, key)


class RhythmDecoder(nn.Module):
    """A GRU over pulses. Each picks one of 64 onset patterns, then the ticks where notes stop."""

    patterns: Tensor  # (64, 6)

    def __init__(self, config: Config) -> None:
        super().__init__()
        beat, options = config.beat, len(PATTERNS)
        self.register_buffer("patterns", torch.tensor(PATTERNS).float(), persistent=False)
        self.start = Linear(config.bar, 2 * beat)
        self.position = nn.Parameter(torch.zeros(MOST_PULSES, beat))
        self.read = Linear(3 * TICKS_PER_PULSE + 9, beat)
        self.read_ahead = Linear(TICK_FEATURES + TICKS_PER_PULSE, beat, bias=False)
        self.gru = GRUCell(beat, beat)
        self.head = Linear(beat, options + TICKS_PER_PULSE + 5)
        self.was_silent = Linear(config.tick, 1)
        self.stop = mlp(beat + 2 * TICKS_PER_PULSE, beat // 2, TICKS_PER_PULSE)

    def forward(
        self,
        sketch: Sketch,
        metre: MetreFeatures,
        context: Contexts[Tensor],
        conditioning: Conditioning | None,
        sampler: GreedySampler,
    ) -> tuple[Tensor, Tensor]:
        """Which ticks are onsets and which are silent, (B, T) each."""
        pulses = int(metre.mask.shape[1]) // TICKS_PER_PULSE
        by_pulse = (-1, pulses, TICKS_PER_PULSE)
        pulse_mask = metre.mask[:, ::TICKS_PER_PULSE]
        input_onsets = (sketch.onsets.sigmoid() * metre.mask).reshape(by_pulse)
        next_onsets = F.pad(input_onsets[:, 1:], (0, 0, 0, 1))
        input_rests = 3 * self.was_silent(sketch.ticks).reshape(by_pulse)
        weights = metre.weights.reshape(by_pulse)
        # `in_input` (B, P, 2), `remaining` and `share` (B, 2) hold a complexity and a note count.
        in_input = _totals(input_onsets, weights)
        remaining = sketch.plan[:, ::2]

        heard = metre.mask.reshape(by_pulse)
        conditioned, in_close = torch.zeros_like(heard[..., :1]), torch.zeros_like(heard)
        if conditioning:
            conditioned, in_close = conditioning.pulse_inputs(context)

        state, embedding = self.start(sketch.embedding).chunk(2, -1)
        state, struck = tanh(state), torch.zeros_like(input_onsets[:, 0])
        silence = torch.zeros_like(remaining[:, :1])
        sounding = silence[:, 0] > 0
        rows = torch.arange(remaining.shape[0], device=remaining.device)
        onsets, rests = [], []
        for pulse in range(pulses):
            # This pulse's share is what the input had, plus an even part of the shortfall.
            shortfall = remaining - in_input[:, pulse:].sum(1)
            pulses_left = pulse_mask[:, pulse:].sum(1, keepdim=True).clamp(min=1)
            share = in_input[:, pulse] + shortfall / pulses_left
            tallies = torch.cat([remaining / 4, shortfall / 2, share / 2, shortfall.abs() / 2], -1)
            was_onset, was_rest = input_onsets[:, pulse], input_rests[:, pulse].sigmoid()
            seen = [was_onset, was_rest, struck, tallies, silence]
            ahead = [metre.ticks[:, pulse * TICKS_PER_PULSE], next_onsets[:, pulse]]
            step = self.read(torch.cat(seen, -1)) + self.read_ahead(torch.cat(ahead, -1))
            step = step + embedding + conditioned[:, pulse] + self.position[pulse]
            state = self.gru(F.silu(step), state)

            logits = self._pattern_logits(state, was_onset, weights[:, pulse], share)
            if conditioning:
                keep = 5 * conditioning.keep_onsets(state) * in_close[:, pulse]
                # A short bar has no ticks past its end, just as 3/4 has no fourth pulse.
                by_tick = keep * (2 * was_onset - 1) + _MASKED * (heard[:, pulse] - 1)
                logits = logits + by_tick @ self.patterns.T
            pattern = sampler.choose(logits, "pattern", pulse, rows)
            sampler.record(logits, pattern, rows, pulse_mask[:, pulse])
            struck = self.patterns[pattern] * pulse_mask[:, pulse, None]
            remaining = remaining - _totals(struck, weights[:, pulse])

            stop = self.stop(torch.cat([state, struck, input_rests[:, pulse].sigmoid()], -1))
            logits = torch.stack([torch.zeros_like(stop), stop + input_rests[:, pulse]], -1)
            stops = sampler.choose(logits, "stops", pulse, rows)
            silent, could_stop = _rests(stops > 0, struck > 0, sounding, heard[:, pulse] > 0)
            sampler.record(logits, stops, rows, could_stop)
            sounding, silence = ~silent[:, -1], silence + silent.float().mean(-1, keepdim=True)
            onsets.append(struck > 0)
            rests.append(silent)
        return torch.cat(onsets, -1), torch.cat(rests, -1)

    def _pattern_logits(
        self, state: Tensor, onsets: Tensor, weights: Tensor, share: Tensor
    ) -> Tensor:
        """(B, 64): a learned table, a bonus for the input's `onsets`, and a penalty for missing the
        pulse's `share` of the plan. The GRU weighs them, and may nudge the share."""
        sizes = [len(PATTERNS), TICKS_PER_PULSE, 1, 2, 2]
        table, bonus, copying, nudge, strictness = self.head(state).split(sizes, -1)
        bonus = bonus + 3 * copying.exp() * (2 * onsets - 1)
        target, strictness = share + nudge, (strictness - 1).exp()
        penalty = strictness[:, :1] * (weights @ self.patterns.T - target[:, :1]).square()
        penalty = penalty + strictness[:, 1:] * (self.patterns.sum(-1) - target[:, 1:]).square()
        return 2 * table + bonus @ self.patterns.T - penalty


def _totals(onsets: Tensor, weights: Tensor) -> Tensor:
    """(..., 2): the complexity and the number of notes of each pulse's onsets (..., 6)."""
    return torch.stack([(onsets * weights).sum(-1), onsets.sum(-1)], -1)


def _rests(stops: Tensor, struck: Tensor, sounding: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
    """One pulse's silent ticks, and those where a note was there to be stopped, (B, 6) each."""
    silent, could_stop = [], []
    for tick in range(TICKS_PER_PULSE):
        sounding = sounding & heard[:, tick]
        could_stop.append(sounding & ~struck[:, tick])
        sounding = struck[:, tick] | (sounding & ~stops[:, tick])
        silent.append(~sounding)
    return torch.stack(silent, -1), torch.stack(could_stop, -1)


class _Melody(NamedTuple):
    """The melody so far, in semitones, (B, 1) each."""

    last: Tensor  # the latest pitch
    low: Tensor
    high: Tensor
    interval: Tensor  # the latest
    travelled: Tensor  # the sum of all the intervals' sizes


class _Target(NamedTuple):
    """What the sketch asks of one note, in semitones, (B, 1) each."""

    contour: Tensor  # the input's pitch here
    input_interval: Tensor  # the size of its interval to here
    input_travel: Tensor  # the sizes of its intervals from here to the end
    span: Tensor  # the planned range
    travel: Tensor  # the planned sum of all the intervals' sizes
    intervals_left: Tensor


class _ScoreTerms(NamedTuple):
    """The GRU's outputs for scoring pitches, (B, 1) each: five offsets, then seven weights."""

    shift: Tensor  # from the contour
    stretch: Tensor  # from the interval that is due
    slack: Tensor  # from the planned range
    upward: Tensor  # a logit for rising
    repeat: Tensor  # and one for the same pitch again
    near_shifted_contour: Tensor
    near_due_interval: Tensor
    within_range: Tensor
    reach_range: Tensor
    in_key: Tensor
    copy_input: Tensor
    near_contour: Tensor


class PitchDecoder(nn.Module):
    """A GRU over notes. Each scores the 30 pitches against the contour, the plan and the key."""

    candidates: Tensor  # (30,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        note = config.note
        self.register_buffer("candidates", torch.arange(LOWEST, HIGHEST + 1), persistent=False)
        self.start = Linear(config.bar, 2 * note)
        self.position = nn.Embedding(MOST_TICKS, note)
        self.last_interval = nn.Embedding(INTERVALS, note)
        self.last_degree = nn.Embedding(12, note)
        self.read_outlook = Linear(_OUTLOOK, note)
        self.read_role = Linear(TICK_FEATURES, note, bias=False)
        self.read_tallies = Linear(_TALLIES, note)
        self.had_pitch = Linear(config.tick, PITCHES)
        self.gru = GRUCell(note, note)
        self.head = Linear(note, len(_ScoreTerms._fields))
        self.last_state = nn.Identity()  # where probes read the last hidden state
        self.idiom = Linear(note, INTERVALS + 12)
        for table in (self.position, self.last_interval, self.last_degree, self.idiom):
            nn.init.zeros_(table.weight)

    def forward(
        self,
        sketch: Sketch,
        metre: MetreFeatures,
        context: Contexts[Tensor],
        conditioning: Conditioning | None,
        struck: Tensor,
        sampler: GreedySampler,
    ) -> Tensor:
        """(B, T): a pitch at each onset."""
        counts, note_ticks = struck.long().sum(1, keepdim=True), onsets_first(struck)
        outlook, targets = _note_outlooks(sketch, metre, note_ticks, counts)
        hidden, embedding = self.start(sketch.embedding).chunk(2, -1)
        in_key = F.logsigmoid(sketch.key).index_select(1, self.candidates % 12)
        degrees = (self.candidates - context.scale[:, None]) % 12
        first = targets[:, 0, :1].detach()
        zero = torch.zeros_like(first)
        melody = _Melody(first, first, first, zero, zero)

        by_tick = torch.cat([sketch.ticks, metre.ticks], -1)
        by_note = by_tick.gather(1, note_ticks[..., None].expand_as(by_tick))
        notes = [by_note, outlook, targets, note_ticks[..., None].float()]
        if conditioning:
            notes.append(conditioning.note_contexts(context, sketch.contour, note_ticks, counts))
        pitches, hidden = for_each_note(
            partial(self._step, sampler, conditioning),
            state=(torch.zeros_like(note_ticks), tanh(hidden), zero.repeat(1, 2), *melody),
            notes=torch.cat(notes, -1),
            given=(torch.arange(counts.shape[0], device=counts.device), embedding, in_key, degrees),
            counts=counts[:, 0],
        )[:2]
        self.last_state(hidden)
        return pitches

    def _step(
        self,
        sampler: GreedySampler,
        conditioning: Conditioning | None,
        index: Tensor,
        note: Tensor,
        *rest: Tensor,
    ) -> Tensors:
        """Choose the pitch of note `index`, and return the next state for `for_each_note`."""
        pitches, hidden, last_off_chord, *so_far, rows, embedding, in_key, degrees = rest
        sizes = [self.had_pitch.in_features, TICK_FEATURES, _OUTLOOK, len(_Target._fields), 1]
        own, role, outlook, targets, tick = note[:, : sum(sizes)].split(sizes, -1)
        melody, target, tick = _Melody(*so_far), _Target(*targets.split(1, -1)), tick.long()
        has_interval = (index > 0).float()  # the first note has no interval

        due, tallies = _progress(melody, target)
        degree = degrees.gather(1, (melody.last.round().long() - LOWEST).clamp(0, PITCHES - 1))
        step = embedding + self.read_outlook(outlook) + self.read_tallies(tallies)
        step = step + self.read_role(role) + self.position(tick[:, 0])
        step = step + self.last_interval(interval_index(melody.interval[:, 0]))
        if conditioning:
            note_context = NoteContext(*note[:, sum(sizes) :].split(1, -1))
            step = step + conditioning.note_inputs(
                note_context, melody.last, target.contour, last_off_chord
            )
        hidden = self.gru(F.silu(step + self.last_degree(degree[:, 0])), hidden)

        offsets, weights = self.head(hidden).split([5, 7], -1)
        terms = _ScoreTerms(*(3 * offsets).split(1, -1), *(1.5 * weights).exp().split(1, -1))
        by_interval, by_degree = (3 * self.idiom(hidden)).split([INTERVALS, 12], -1)
        candidates = self.candidates.float()
        logits = terms.copy_input * self.had_pitch(own) + terms.in_key * in_key
        logits = logits + by_degree.gather(1, degrees) + _contour_logits(candidates, terms, target)
        onward = by_interval.gather(1, interval_index(candidates - melody.last))
        logits = logits + has_interval * (
            onward + _plan_logits(candidates, terms, target, melody, due)
        )
        if conditioning:
            logits = logits + conditioning.logits(hidden, note_context, melody.last, last_off_chord)

        choice = sampler.choose(logits, "pitch", index, rows)
        sampler.record(logits, choice, rows)
        pitch = (choice + LOWEST)[:, None].float()
        interval = has_interval * (pitch - melody.last)
        low = torch.where(index > 0, melody.low.minimum(pitch), pitch)
        high = torch.where(index > 0, melody.high.maximum(pitch), pitch)
        melody = _Melody(pitch, low, high, interval, melody.travelled + interval.abs())
        last_off_chord = off_chord_flags(note_context, pitch) if conditioning else last_off_chord
        return pitches.scatter(1, tick, pitch.long()), hidden, last_off_chord, *melody


def _note_outlooks(
    sketch: Sketch, metre: MetreFeatures, note_ticks: Tensor, notes: Tensor
) -> tuple[Tensor, Tensor]:
    """Each note's features (B, T, 13) and `_Target` (B, T, 6), known before any pitch is chosen."""
    width = int(note_ticks.shape[1])
    index = torch.arange(width, device=notes.device)

    def shifted(values: Tensor, by: int = 1) -> Tensor:
        return values.index_select(1, (index + by).clamp(0, width - 1))

    left = (notes - index).clamp(min=1).float()
    contour = sketch.contour.gather(1, note_ticks.gather(1, index.minimum(notes - 1).clamp(min=0)))
    interval = contour - shifted(contour, -1)
    # The highest and lowest pitch from each note on, by doubling, as ONNX has no running maximum.
    top = bottom = contour
    for reach in (2**power for power in range((width - 1).bit_length())):
        top, bottom = top.maximum(shifted(top, reach)), bottom.minimum(shifted(bottom, reach))
    size = interval.abs()
    travel = size.sum(1, keepdim=True) - size.cumsum(1) + size
    ticks = metre.mask.sum(1, keepdim=True)
    length = torch.where(left > 1, shifted(note_ticks).float(), ticks) - note_ticks.float()
    span, jump = (sketch.plan[:, column, None].expand_as(contour) for column in (1, 3))
    intervals_left = left.minimum(notes.float() - 1).clamp(min=1)
    mean = (contour * metre.mask).sum(1, keepdim=True) / ticks

    pitches = [contour - MIDDLE, interval, shifted(contour) - contour, top - contour]
    pitches += [bottom - contour, contour[:, -1:] - contour, contour - mean]
    pitches += [span - (top - bottom)[:, :1], jump * intervals_left / 4]
    timing = [1 / left, left / 6, length / 4, (index == 0).float().expand_as(left)]
    outlook = torch.stack([*(each / PITCH_SCALE for each in pitches), *timing], -1)
    targets = [contour, size, travel, span, jump * (notes.float() - 1), intervals_left]
    return outlook, torch.stack(targets, -1)


def _progress(melody: _Melody, target: _Target) -> tuple[Tensor, Tensor]:
    """The size of interval that is due, and features (B, 12) of the melody against its target.

    The interval due is the input's, plus an even part of the difference from the plan.
    """
    last, low, high, interval, travelled = melody
    remaining, left = target.travel - travelled, target.intervals_left
    room, contour = target.span - (high - low), target.contour
    due = target.input_interval + (remaining - target.input_travel) / left
    tallies = [last - contour, high - last, last - low, room, remaining / left, due, interval]
    tallies += [last - MIDDLE, high - contour, low - contour, remaining / 4, remaining - room]
    return due, 3 * tanh(torch.cat(tallies, -1) / (3 * PITCH_SCALE))


# In the next two functions, the constants only set where each learned weight starts.
def _contour_logits(pitches: Tensor, terms: _ScoreTerms, target: _Target) -> Tensor:
    """Logits for being near the input's pitch, or near a point above or below it."""
    above = pitches - target.contour
    shifted = -0.5 * terms.near_shifted_contour * (above - 2 * terms.shift).abs()
    return shifted - 0.1 * terms.near_contour * above.abs()


def _plan_logits(
    pitches: Tensor, terms: _ScoreTerms, target: _Target, melody: _Melody, due: Tensor
) -> Tensor:
    """Logits for a direction, an interval of the right size, and a range that meets the plan."""
    interval = pitches - melody.last
    excess = (
        pitches.maximum(melody.high) - pitches.minimum(melody.low) - (target.span + terms.slack)
    )
    logits = terms.upward * interval.sign() + terms.repeat * (interval == 0).float()
    logits = logits - 0.5 * terms.near_due_interval * (interval.abs() - due - terms.stretch).abs()
    logits = logits - 0.5 * terms.within_range * excess.relu()
    return logits - 0.2 * terms.reach_range * (-excess).relu()


def for_each_note(
    step: Callable[..., Tensors], state: Tensors, notes: Tensor, given: Tensors, counts: Tensor
) -> Tensors:
    """The last state of `state = step(index, notes[:, index], *state, *given)`, run for each index
    below a row's count of notes. Every tensor has a row for each bar."""
    if torch.jit.is_tracing():  # type: ignore[attr-defined]
        # A graph cannot shrink its batch, so there a finished bar is carried along, to no effect.
        def with_note(index: Tensor, *tensors: Tensor) -> Tensors:
            return step(index, tensors[-1].index_select(1, index[None])[:, 0], *tensors[:-1])

        return repeat(with_note, state, (*given, notes), counts.max().clamp(min=1))

    # With the longest bars first, those that still have notes are a prefix. That halves the work.
    order = counts.argsort(descending=True, stable=True)
    indices = torch.arange(int(counts.max()), device=counts.device)
    sizes = (counts > indices[:, None]).sum(1).tolist()
    state, given = (tuple(each.index_select(0, order) for each in part) for part in (state, given))
    columns, finished = notes[:, : len(indices)].index_select(0, order).unbind(1), []
    for index, note, size in zip(indices, columns, sizes, strict=True):
        finished.append(tuple(each[size:] for each in state))
        state = step(index, *(each[:size] for each in (note, *state, *given)))
    parts = zip(state, *reversed(finished), strict=True)
    return tuple(torch.cat(part).index_select(0, order.argsort()) for part in parts)
