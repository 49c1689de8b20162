"""The decoder: from a latent vector to a sketch of the bar, then its rhythm, then its pitches.

Knowing the whole rhythm, it can count how many notes are left to reach the planned range and jump.
Pitches are scored by distances in semitones, so it need not learn their order. Every number named
below is in semitones, and of shape (B, 1).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.analysis.grid import CONTROLS
from generator.models.layers import GRUCell, Linear, Tensors, linear, repeat, tanh
from generator.models.steered.context import Ear, NoteContext, strays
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
    Frame,
    interval_index,
    mlp,
    onsets_first,
    split_latent,
)
from generator.music.bar import HIGHEST, LOWEST, PITCHES, TICKS_PER_PULSE
from generator.music.context import Contexts
from generator.music.rhythm import PATTERNS
from generator.music.similarity import SCALES


class Greedy:
    def choose(self, logits: Tensor, kind: str, at: int | Tensor, rows: Tensor) -> Tensor:
        """Pick along the last axis: a pulse's `pattern` or `stops`, or a note's `pitch`.

        `rows` says which bars of the batch the logits are for."""
        return logits.argmax(-1)

    def record(
        self, logits: Tensor, chosen: Tensor, rows: Tensor, matters: Tensor | int = 1
    ) -> None:
        """Take note of choices, except where they had no effect on the bar."""


class Guided(Greedy):
    """The first rows make the choices in `answers`, and the others are sampled. Every row's
    log-probability and entropy are added up."""

    def __init__(self, answers: dict[str, Tensor], size: int, noise: torch.Generator) -> None:
        self.answers, self.noise = answers, noise
        self.log_probability = self.entropy = torch.zeros(size, device=noise.device)

    def choose(self, logits: Tensor, kind: str, at: int | Tensor, rows: Tensor) -> Tensor:
        uniform = torch.rand(logits.shape, generator=self.noise, device=logits.device)
        chosen = (logits.detach() - (-uniform.log()).log()).argmax(-1)  # Gumbel-max
        known = rows < len(self.answers[kind])
        chosen[known] = self.answers[kind][rows[known], at]
        return chosen

    def record(
        self, logits: Tensor, chosen: Tensor, rows: Tensor, matters: Tensor | int = 1
    ) -> None:
        def total(values: Tensor) -> Tensor:
            return (values * matters).reshape(len(values), -1).sum(1)

        log_p = logits.log_softmax(-1)
        picked = log_p.gather(-1, chosen[..., None])[..., 0]
        self.log_probability = self.log_probability.index_add(0, rows, total(picked))
        self.entropy = self.entropy.index_add(0, rows, -total((log_p.exp() * log_p).sum(-1)))


def for_each_note(
    step: Callable[..., Tensors], state: Tensors, notes: Tensor, given: Tensors, counts: Tensor
) -> Tensors:
    """`state = step(index, notes[:, index], *state, *given)`, for each index below a row's count.
    Every tensor has a row for each bar. Returns the last state."""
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


# Whatever the controls are, the decoder plans these totals and counts its way towards them.
PLANNED = ("complexity", "range", "density", "jump")
PLAN_CENTRE = (4.0, 9.0, 8.0, 3.0)
PLAN_SCALE = (3.0, 4.0, 3.0, 1.5)


class Sketch(NamedTuple):
    gist: Tensor  # (B, bar)
    ticks: Tensor  # (B, T, tick)
    plan: Tensor  # (B, 4): the totals in `PLANNED`
    onsets: Tensor  # (B, T): logits of where the encoded bar had onsets
    contour: Tensor  # (B, T): its pitch at each tick
    key: Tensor  # (B, 12): logits of the pitch classes in the tune's key or in that bar


class Sketcher(nn.Module):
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
        self, latent: Tensor, frame: Frame, context: Contexts[Tensor], ear: Ear | None
    ) -> Sketch:
        controls, whole, local = split_latent(latent)
        if torch.is_inference_mode_enabled() and torch.equal(local, local[:1].expand_as(local)):
            local = local[:1]  # which is enough, since a grid's cells differ only in their controls
        ticks, flat = self.read_tick(local), local.flatten(1)
        summary = linear(flat, self.read_ticks.weight[:, : flat.shape[1]], self.read_ticks.bias)
        request = self.read_controls(controls) + self.read_metre(frame.bar)
        if ear:
            request = request + ear.of_bar(context, frame.inside.sum(1))
        gist = self.context(torch.cat([request, whole, 0.3 * summary.expand_as(request)], -1))
        plan = self.plan(torch.cat([controls, 0.3 * gist], -1))
        plan = plan * plan.new_tensor(PLAN_SCALE) + plan.new_tensor(PLAN_CENTRE)
        outline = self.outline(torch.cat([local, ticks], -1))
        ticks, outline = (each.expand(latent.shape[0], -1, -1) for each in (ticks, outline))
        onsets, contour = outline.unbind(-1)
        key = self.key(whole) + 20 * self.trust_in_scale * self.scales[context.scale]
        return Sketch(gist, ticks, plan, 3 * onsets, contour * PITCH_SCALE + MIDDLE, key)


_NEVER = 1e4  # as a logit


class RhythmDecoder(nn.Module):
    """Each pulse picks one of the 64 onset patterns, then the ticks at which notes stop."""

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
        frame: Frame,
        context: Contexts[Tensor],
        ear: Ear | None,
        chooser: Greedy,
    ) -> tuple[Tensor, Tensor]:
        """Which ticks are struck and which are silent, (B, T) each."""
        pulses = int(frame.inside.shape[1]) // TICKS_PER_PULSE
        by_pulse = (-1, pulses, TICKS_PER_PULSE)
        inside = frame.inside[:, ::TICKS_PER_PULSE]
        had_onset = (sketch.onsets.sigmoid() * frame.inside).reshape(by_pulse)
        had_next = F.pad(had_onset[:, 1:], (0, 0, 0, 1))
        had_rest = 3 * self.was_silent(sketch.ticks).reshape(by_pulse)
        weights = frame.weights.reshape(by_pulse)
        # Pairs of numbers below are a complexity and a count of notes.
        had = torch.stack([(had_onset * weights).sum(-1), had_onset.sum(-1)], -1)  # (B, P, 2)
        owed = sketch.plan[:, ::2]

        heard = frame.inside.reshape(by_pulse)
        by_ear, kept = ear.of_pulses(context) if ear else (0 * heard[..., :1], 0 * heard)

        state, gist = self.start(sketch.gist).chunk(2, -1)
        state, struck = tanh(state), torch.zeros_like(had_onset[:, 0])
        silence = torch.zeros_like(owed[:, :1])
        sounding = silence[:, 0] > 0
        rows = torch.arange(owed.shape[0], device=owed.device)
        onsets, rests = [], []
        for pulse in range(pulses):
            # A fair share: what this pulse had, plus its part of the difference from the plan.
            shortfall = owed - had[:, pulse:].sum(1)
            share = had[:, pulse] + shortfall / inside[:, pulse:].sum(1, keepdim=True).clamp(min=1)
            tallies = torch.cat([owed / 4, shortfall / 2, share / 2, shortfall.abs() / 2], -1)
            seen = [had_onset[:, pulse], had_rest[:, pulse].sigmoid(), struck, tallies, silence]
            ahead = [frame.ticks[:, pulse * TICKS_PER_PULSE], had_next[:, pulse]]
            step = self.read(torch.cat(seen, -1)) + self.read_ahead(torch.cat(ahead, -1))
            state = self.gru(F.silu(step + gist + by_ear[:, pulse] + self.position[pulse]), state)

            logits = self._pattern_logits(state, had_onset[:, pulse], weights[:, pulse], share)
            if ear:
                keep = 5 * ear.keep_onsets(state) * kept[:, pulse] * (2 * had_onset[:, pulse] - 1)
                # A short bar has no ticks past its end, just as 3/4 has no fourth pulse.
                logits = logits + (keep + _NEVER * (heard[:, pulse] - 1)) @ self.patterns.T
            pattern = chooser.choose(logits, "pattern", pulse, rows)
            chooser.record(logits, pattern, rows, inside[:, pulse])
            struck = self.patterns[pattern] * inside[:, pulse, None]
            owed = owed - torch.stack([(struck * weights[:, pulse]).sum(-1), struck.sum(-1)], -1)

            stop = self.stop(torch.cat([state, struck, had_rest[:, pulse].sigmoid()], -1))
            logits = torch.stack([torch.zeros_like(stop), stop + had_rest[:, pulse]], -1)
            stops = chooser.choose(logits, "stops", pulse, rows)
            silent, could_stop = _rests(stops > 0, struck > 0, sounding, heard[:, pulse] > 0)
            chooser.record(logits, stops, rows, could_stop)
            sounding, silence = ~silent[:, -1], silence + silent.float().mean(-1, keepdim=True)
            onsets.append(struck > 0)
            rests.append(silent)
        return torch.cat(onsets, -1), torch.cat(rests, -1)

    def _pattern_logits(self, state: Tensor, had: Tensor, weights: Tensor, share: Tensor) -> Tensor:
        """(B, 64): a learned table, a bonus for the input's onsets, and a penalty for missing the
        share. The GRU sets each one's strength, and may nudge the share."""
        sizes = [len(PATTERNS), TICKS_PER_PULSE, 1, 2, 2]
        table, bonus, copying, nudge, strictness = self.head(state).split(sizes, -1)
        bonus = bonus + 3 * copying.exp() * (2 * had - 1)
        aim, strictness = share + nudge, (strictness - 1).exp()
        penalty = strictness[:, :1] * (weights @ self.patterns.T - aim[:, :1]).square()
        penalty = penalty + strictness[:, 1:] * (self.patterns.sum(-1) - aim[:, 1:]).square()
        return 2 * table + bonus @ self.patterns.T - penalty


def _rests(stops: Tensor, struck: Tensor, sounding: Tensor, heard: Tensor) -> tuple[Tensor, Tensor]:
    """One pulse's silent ticks, and those where a note was there to be stopped, (B, 6) each."""
    silent, could_stop = [], []
    for tick in range(TICKS_PER_PULSE):
        sounding = sounding & heard[:, tick]
        could_stop.append(sounding & ~struck[:, tick])
        sounding = struck[:, tick] | (sounding & ~stops[:, tick])
        silent.append(~sounding)
    return torch.stack(silent, -1), torch.stack(could_stop, -1)


_OUTLOOK, _TALLIES = 13, 12


class _Written(NamedTuple):
    """The melody so far."""

    last: Tensor
    low: Tensor
    high: Tensor
    interval: Tensor  # the latest
    travelled: Tensor  # the sum of all the intervals' sizes


class _Aim(NamedTuple):
    """What the sketch wants of one note."""

    contour: Tensor  # the input's pitch here
    input_interval: Tensor  # the size of its interval to here
    input_travel: Tensor  # the sizes of its intervals from here to the end
    span: Tensor  # the planned range
    travel: Tensor  # the planned sum of all the intervals' sizes
    intervals_left: Tensor


class _Preferences(NamedTuple):
    """The GRU's terms for scoring pitches: five offsets, then seven positive weights."""

    shift: Tensor  # from the contour
    stretch: Tensor  # from the interval that is due
    slack: Tensor  # from the planned range
    upward: Tensor
    repeat: Tensor
    near_shifted_contour: Tensor
    near_due_interval: Tensor
    within_range: Tensor
    reach_range: Tensor
    in_key: Tensor
    copy_input: Tensor
    near_contour: Tensor


class PitchDecoder(nn.Module):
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
        self.head = Linear(note, len(_Preferences._fields))
        self.last_state = nn.Identity()  # a place for probes to listen
        self.idiom = Linear(note, INTERVALS + 12)
        for table in (self.position, self.last_interval, self.last_degree, self.idiom):
            nn.init.zeros_(table.weight)

    def forward(
        self,
        sketch: Sketch,
        frame: Frame,
        context: Contexts[Tensor],
        ear: Ear | None,
        struck: Tensor,
        chooser: Greedy,
    ) -> Tensor:
        """(B, T): a pitch at each onset."""
        counts, note_ticks = struck.long().sum(1, keepdim=True), onsets_first(struck)
        outlook, aims = _look_ahead(sketch, frame, note_ticks, counts)
        hidden, gist = self.start(sketch.gist).chunk(2, -1)
        in_key = F.logsigmoid(sketch.key).index_select(1, self.candidates % 12)
        degrees = (self.candidates - context.scale[:, None]) % 12
        first = aims[:, 0, :1].detach()
        written = _Written(first, first, first, 0 * first, 0 * first)

        by_tick = torch.cat([sketch.ticks, frame.ticks], -1)
        by_note = by_tick.gather(1, note_ticks[..., None].expand_as(by_tick))
        by_ear = [ear.around_notes(context, sketch.contour, note_ticks, counts)] if ear else []
        pitches, hidden = for_each_note(
            partial(self._write_note, chooser, ear),
            state=(torch.zeros_like(note_ticks), tanh(hidden), 0 * first.repeat(1, 2), *written),
            notes=torch.cat([by_note, outlook, aims, note_ticks[..., None].float(), *by_ear], -1),
            given=(torch.arange(counts.shape[0], device=counts.device), gist, in_key, degrees),
            counts=counts[:, 0],
        )[:2]
        self.last_state(hidden)
        return pitches

    def _write_note(
        self, chooser: Greedy, ear: Ear | None, index: Tensor, note: Tensor, *rest: Tensor
    ) -> Tensors:
        pitches, hidden, strayed, *so_far, rows, gist, in_key, degrees = rest
        sizes = [self.had_pitch.in_features, TICK_FEATURES, _OUTLOOK, len(_Aim._fields), 1]
        own, role, outlook, aims, tick = note[:, : sum(sizes)].split(sizes, -1)
        written, aim, tick = _Written(*so_far), _Aim(*aims.split(1, -1)), tick.long()
        later = (index > 0).float()  # the first note has no interval

        due, tallies = _take_stock(written, aim)
        degree = degrees.gather(1, (written.last.round().long() - LOWEST).clamp(0, PITCHES - 1))
        step = gist + self.read_outlook(outlook) + self.read_tallies(tallies)
        step = step + self.read_role(role) + self.position(tick[:, 0])
        step = step + self.last_interval(interval_index(written.interval[:, 0]))
        if ear:
            around = NoteContext(*note[:, sum(sizes) :].split(1, -1))
            step = step + ear.of_note(around, written.last, aim.contour, strayed)
        hidden = self.gru(F.silu(step + self.last_degree(degree[:, 0])), hidden)

        offsets, weights = self.head(hidden).split([5, 7], -1)
        prefer = _Preferences(*(3 * offsets).split(1, -1), *(1.5 * weights).exp().split(1, -1))
        by_interval, by_degree = (3 * self.idiom(hidden)).split([INTERVALS, 12], -1)
        candidates = self.candidates.float()
        logits = prefer.copy_input * self.had_pitch(own) + prefer.in_key * in_key
        logits = logits + by_degree.gather(1, degrees) + _near_contour(candidates, prefer, aim)
        onward = by_interval.gather(1, interval_index(candidates - written.last))
        logits = logits + later * (onward + _near_plan(candidates, prefer, aim, written, due))
        if ear:
            logits = logits + ear.logits(hidden, around, written.last, strayed)

        choice = chooser.choose(logits, "pitch", index, rows)
        chooser.record(logits, choice, rows)
        pitch = (choice + LOWEST)[:, None].float()
        interval = later * (pitch - written.last)
        low = torch.where(index > 0, written.low.minimum(pitch), pitch)
        high = torch.where(index > 0, written.high.maximum(pitch), pitch)
        written = _Written(pitch, low, high, interval, written.travelled + interval.abs())
        strayed = strays(around, pitch) if ear else strayed
        return pitches.scatter(1, tick, pitch.long()), hidden, strayed, *written


def _take_stock(written: _Written, aim: _Aim) -> tuple[Tensor, Tensor]:
    """The size of interval that is due, and the tallies that the GRU reads, (B, 12).

    What is due is the interval that the input had, plus its part of the difference from the plan.
    """
    last, low, high, interval, travelled = written
    owed, room, left = aim.travel - travelled, aim.span - (high - low), aim.intervals_left
    due = aim.input_interval + (owed - aim.input_travel) / left
    tallies = [last - aim.contour, high - last, last - low, room, owed / left, due, interval]
    tallies += [last - MIDDLE, high - aim.contour, low - aim.contour, owed / 4, owed - room]
    return due, 3 * tanh(torch.cat(tallies, -1) / (3 * PITCH_SCALE))


# In the next two, the bare numbers only set where each learned weight starts.
def _near_contour(pitches: Tensor, prefer: _Preferences, aim: _Aim) -> Tensor:
    """Logits for being near the input's pitch, or near a point above or below it."""
    above = pitches - aim.contour
    shifted = -0.5 * prefer.near_shifted_contour * (above - 2 * prefer.shift).abs()
    return shifted - 0.1 * prefer.near_contour * above.abs()


def _near_plan(
    pitches: Tensor, prefer: _Preferences, aim: _Aim, written: _Written, due: Tensor
) -> Tensor:
    """Logits for a direction, an interval of the right size, and a range that meets the plan."""
    interval = pitches - written.last
    excess = (
        pitches.maximum(written.high) - pitches.minimum(written.low) - (aim.span + prefer.slack)
    )
    logits = prefer.upward * interval.sign() + prefer.repeat * (interval == 0).float()
    logits = logits - 0.5 * prefer.near_due_interval * (interval.abs() - due - prefer.stretch).abs()
    logits = logits - 0.5 * prefer.within_range * excess.relu()
    return logits - 0.2 * prefer.reach_range * (-excess).relu()


def _look_ahead(
    sketch: Sketch, frame: Frame, note_ticks: Tensor, notes: Tensor
) -> tuple[Tensor, Tensor]:
    """What is known of each note before any pitch is chosen, indexed by (row, note).

    First features for the GRU, then the fields of `_Aim`.
    """
    width = int(note_ticks.shape[1])
    index = torch.arange(width, device=notes.device)

    def ahead(values: Tensor, by: int = 1) -> Tensor:
        return values.index_select(1, (index + by).clamp(0, width - 1))

    left = (notes - index).clamp(min=1).float()
    contour = sketch.contour.gather(1, note_ticks.gather(1, index.minimum(notes - 1).clamp(min=0)))
    interval = contour - ahead(contour, -1)
    top = bottom = contour
    for reach in (2**power for power in range((width - 1).bit_length())):
        top, bottom = top.maximum(ahead(top, reach)), bottom.minimum(ahead(bottom, reach))
    size = interval.abs()
    travel = size.sum(1, keepdim=True) - size.cumsum(1) + size
    ticks = frame.inside.sum(1, keepdim=True)
    length = torch.where(left > 1, ahead(note_ticks).float(), ticks) - note_ticks.float()
    span, jump = (sketch.plan[:, column, None].expand_as(contour) for column in (1, 3))
    intervals_left = left.minimum(notes.float() - 1).clamp(min=1)
    mean = (contour * frame.inside).sum(1, keepdim=True) / ticks

    pitches = [contour - MIDDLE, interval, ahead(contour) - contour, top - contour]
    pitches += [bottom - contour, contour[:, -1:] - contour, contour - mean]
    pitches += [span - (top - bottom)[:, :1], jump * intervals_left / 4]
    timing = [1 / left, left / 6, length / 4, (index == 0).float().expand_as(left)]
    outlook = torch.stack([*(each / PITCH_SCALE for each in pitches), *timing], -1)
    aims = [contour, size, travel, span, jump * (notes.float() - 1), intervals_left]
    return outlook, torch.stack(aims, -1)
