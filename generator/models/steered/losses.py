"""The steered recipe: supervised learning on pairs of bars, then policy gradient on samples.

`SteeredLosses` computes one step's losses. A sample's cost is `variation_cost`, which is written by
hand, plus the verdict of the `Critic`, which is learned. curriculum.py weighs the losses.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.analysis.grid import (
    CONTROLS,
    Tie,
    asked_values,
    from_levels,
    to_levels,
)
from generator.analysis.realism import has_awkward_leap
from generator.analysis.verdicts import correlations
from generator.corpus.augmentation import Augmenter, pattern_shares
from generator.models.recipe import Objective, Recipe, Task, kl_divergence
from generator.models.steered.curriculum import FULL_STEPS, BatchMaker, Prompts, Stage, schedule
from generator.models.steered.decoder import PLAN_SCALE, PLANNED, Sketch, TrainingSampler
from generator.models.steered.layout import (
    METRE_FEATURES,
    MOST_PULSES,
    TICK_FEATURES,
    Config,
    MetreFeatures,
    mlp,
)
from generator.models.steered.network import SteeredVAE, contour_of
from generator.music.attributes import find_attributes, measure
from generator.music.bar import (
    LOWEST,
    METRES,
    REST,
    TICKS_PER_PULSE,
    Flags,
    Floats,
    Ticks,
    latest_pitches,
    onsets,
)
from generator.music.context import (
    Contexts,
    Requests,
    clashes,
    is_awkward,
    joins,
    off_chord,
    time_off_chord,
)
from generator.music.metre import COMMON_TIME, Metre, MetreOrSpan
from generator.music.rhythm import PATTERNS, pulse_patterns
from generator.music.similarity import (
    key_pitch_classes,
    mixed_beats,
    off_key_notes,
    pitch_distance,
    repeated_notes,
)

_WIDTH, _WIDEST = 32, 13  # of the critic's layers, and of the intervals that it tells apart
_CODES = 2 * _WIDEST + 2  # every interval, and one more for none
_NOTE_FEATURES = 7

# The cost of an interval over a bar line, by its semitones. Those that tunes rarely have cost more.
_JOIN_COSTS = {0: 0.2, 3: 0.25, 4: 0.3, 5: 0.3, 7: 0.55, 8: 0.8, 9: 0.8, 12: 0.9}
_AWKWARD_JOIN_COST = 1.8
_ENOUGH_BARS = 1000

_SAMPLES = 8  # for each prompt
_GREEDY_FAKES = 96  # for the critic, in each step
_USUAL_TICKS = 24
# In these a level is less than a note, so they are drawn twice as often.
_HARD_METRES = (Metre(2, 4), Metre(3, 4))


class _Batch(NamedTuple):
    """Bars to encode, and the levels at which to decode each."""

    sources: Requests
    levels: Floats
    targets: Ticks | None
    """The bars to teacher-force. With none, several are sampled for each source."""


class _Decoded(NamedTuple):
    """The decoder's output for one `_Batch`. Each bar's sums are divided by `_USUAL_TICKS`."""

    bars: Tensor
    log_probability: Tensor
    entropy: Tensor


class SteeredLosses(Objective):
    full_steps, warm_start_steps = FULL_STEPS, 1250
    network: SteeredVAE

    def __init__(self, network: SteeredVAE, task: Task) -> None:
        super().__init__(network, task)
        self.critic = Critic()
        self._rhythms = {metre: Rhythms.of(bars) for metre, bars in task.bars.items()}
        shares = np.array([len(bars.ticks) for bars in task.bars.values()]) ** 0.7
        shares *= [2 if metre in _HARD_METRES else 1 for metre in task.bars]
        self._shares = shares / shares.sum()
        self._scale, self._fine_tuning = _choose_scale(network, task)

    def anchors(self, metre: MetreOrSpan) -> Floats:
        return self._latent_values(self.task.limits[metre].T).T

    def learning_rate(self, step: int) -> float:
        return schedule(step, self.task.steps, fine_tuning=self._fine_tuning).learning_rate

    def losses(
        self, step: int, random: np.random.Generator, noise: torch.Generator
    ) -> dict[str, Tensor]:
        stage, progress, _ = schedule(step, self.task.steps, fine_tuning=self._fine_tuning)
        metre = list(self.task.bars)[random.choice(len(self._shares), p=self._shares)]
        editor, hears = Augmenter(self.task.bars[metre], random), self.network.config.hears_context
        batches = BatchMaker(editor, partial(self._levels, metre), self._cell_levels(metre), hears)
        bars = batches.with_context(editor.diversify(stage.reproduced))
        bars.ticks[-1] = REST  # users' tunes have silent bars, and the corpus has none
        pairs = batches.pairs(*stage.pairs)
        prompts = batches.prompts(*stage.prompts) if stage.prompts else None

        # Within half a level of its own attributes, a bar should come back as itself.
        size = stage.reproduced
        near = random.uniform(-0.5, 0.5, (size, CONTROLS)) * (random.random((size, 1)) < 0.7)
        parts = [
            _Batch(bars, batches.levels(bars.ticks) + near, bars.ticks),
            _Batch(pairs.sources, batches.levels(pairs.targets), pairs.targets),
        ]
        if prompts:
            parts.append(_Batch(prompts.sources, prompts.levels, None))
        losses, (reproduced, imitated, *sampled) = self._run_network(parts, noise)
        losses["reconstruction"] = -reproduced.log_probability.mean()
        losses["pairs"] = -imitated.log_probability.sum() / sum(stage.pairs)
        if prompts:
            samples, log_probability, entropy = sampled[0]
            cost, losses["critic"] = self._score_samples(
                samples.cpu().numpy(), prompts, batches, stage
            )
            # REINFORCE, with the other samples of the same prompt as the baseline.
            advantage = (cost.mean(1, keepdims=True) - cost) / (cost.std(1, keepdims=True) + 0.1)
            losses["policy"] = -(self._tensor(advantage).flatten() * log_probability).mean()
            # The bonus for exploring fades, so that sampled bars come to resemble greedy ones.
            losses["entropy"] = -entropy.mean() * (1 - progress)
            losses["cost"] = self._tensor(cost).mean()
        total = torch.stack([losses[name] * weight for name, weight in stage.weights.items()]).sum()
        return {**losses, "loss": total}

    def _run_network(
        self, parts: list[_Batch], noise: torch.Generator
    ) -> tuple[dict[str, Tensor], list[_Decoded]]:
        """One pass over all the parts: the KL, anchor and sketch losses, and each part's output.

        Parts with targets must come before those without.
        """
        sources = Requests.concatenate([each.sources for each in parts])
        metre = sources.metre
        index = self._tensor(np.full(len(sources.ticks), METRES.index(metre)))
        mean, log_sigma = self.network.posterior(self._tensor(sources.ticks), index)
        spread = torch.randn(mean.shape, generator=noise, device=mean.device) * log_sigma.exp()
        anchors = self._latent_at_levels(metre, self._levels(metre, sources.ticks))

        targets = np.concatenate([each.targets for each in parts if each.targets is not None])
        known, rest = len(targets), (mean + spread)[:, CONTROLS:]
        # One row for each target, and then `_SAMPLES` for each prompt.
        rows = np.r_[:known, np.arange(known, len(rest)).repeat(_SAMPLES)]
        # Sampling teaches the decoder alone.
        rest = torch.cat([rest[:known], rest[self._tensor(rows[known:])].detach()])
        wanted = np.concatenate([each.levels for each in parts])[rows]
        latents = torch.cat([self._latent_at_levels(metre, wanted), rest], -1)
        context = Contexts(*map(self._tensor, sources.context.take(rows)))
        sampler = TrainingSampler(self._choices(targets), len(rows), noise)
        index = index[:1].expand(len(rows))
        written, sketch = self.network.generate(latents, index, context, sampler)

        losses = {
            "kl": kl_divergence(mean, log_sigma)[:, CONTROLS:].sum(-1).mean(),
            "anchor": (mean[:, :CONTROLS] - anchors).square().sum(-1).mean(),
            "sketch": self._sketch_loss(sketch, sources.take(slice(known)), targets),
        }
        sizes = [len(each.levels) * (_SAMPLES if each.targets is None else 1) for each in parts]
        columns = written, sampler.log_probability / _USUAL_TICKS, sampler.entropy / _USUAL_TICKS
        return losses, list(map(_Decoded, *(column.split(sizes) for column in columns)))

    def _score_samples(
        self, samples: Ticks, prompts: Prompts, batches: BatchMaker, stage: Stage
    ) -> tuple[Floats, Tensor]:
        """Each sample's cost, (prompts, samples), and the critic's own loss."""
        sources, wanted, typical, natural_edit = prompts
        metre, grouped = sources.metre, samples.reshape(len(wanted), _SAMPLES, -1)
        misses = batches.levels(grouped) - wanted[:, None]
        distance = np.abs(wanted - batches.levels(sources.ticks)).max(-1)
        nearness = np.where(natural_edit, 1, np.clip(3.2 - distance, 0, 1))
        rhythms, controls = self._rhythms[metre], self.task.controls
        cost = variation_cost(
            grouped, sources, misses, distance, nearness, rhythms, controls, stage
        )

        index = self._tensor(np.array([METRES.index(metre)]))
        features = self.network.metre_encoding(index, samples.shape[1])
        fakes = sources.repeat(_SAMPLES)._replace(ticks=samples)
        with torch.no_grad():
            unreal = F.softplus(-self.critic(fakes, features)).view(cost.shape).cpu().numpy()
        usual = (np.arange(len(wanted)) < typical) | (distance < 2.5)
        cost += np.where(usual, *stage.critic)[:, None] * rhythms.trust * unreal
        typical_fakes = fakes.take(slice(0, typical * _SAMPLES, 4))
        return cost, self._critic_loss(typical_fakes, batches, features)

    def _critic_loss(
        self, samples: Requests, batches: BatchMaker, features: MetreFeatures
    ) -> Tensor:
        """The critic's cross-entropy on real bars against `samples` and greedily decoded bars.

        All are for typical prompts, or the critic would judge the attributes and not the music.
        """
        drawn = batches.with_context(batches.real(2 * _GREEDY_FAKES + len(samples.ticks)))
        sources, real = drawn.take(slice(_GREEDY_FAKES)), drawn.take(slice(_GREEDY_FAKES, None))
        asked = batches.levels(sources.cut_to_length(batches.real(_GREEDY_FAKES).ticks))
        latents = self.network.encode(sources)
        latents[:, :CONTROLS] = self._latent_at_levels(real.metre, asked).cpu().numpy()
        greedy = sources._replace(ticks=self.network.decode(latents, sources))
        fakes = Requests.concatenate([greedy, samples])
        fake_odds, real_odds = self.critic(fakes, features), self.critic(real, features)
        return (F.softplus(fake_odds) + F.softplus(-real_odds)).mean() / 2

    def _sketch_loss(self, sketch: Sketch, sources: Requests, written: Ticks) -> Tensor:
        """The error of the sketch's outline against the sources, and its plan against `written`."""
        size, cross_entropy = len(written), F.binary_cross_entropy_with_logits
        plan = sketch.plan[:size] - self._tensor(measure(written, PLANNED, sources.metre))
        key = key_pitch_classes(sources.ticks, sources.context.scale)
        return (
            (plan / plan.new_tensor(PLAN_SCALE)).square().mean()
            + 0.2 * F.smooth_l1_loss(sketch.contour[:size], contour_of(self._tensor(sources.ticks)))
            + cross_entropy(sketch.onsets[:size], self._tensor(onsets(sources.ticks)).float())
            + cross_entropy(sketch.key[:size], self._tensor(key).float())
        )

    def _choices(self, bars: Ticks) -> dict[str, Tensor]:
        """The decoder's choices that spell these bars, by kind, for teacher forcing."""
        in_order = np.take_along_axis(bars, np.argsort(~onsets(bars), stable=True), -1)
        targets = {
            "pattern": pulse_patterns(onsets(bars)),
            "stops": (bars == REST).astype(np.int64).reshape(len(bars), -1, TICKS_PER_PULSE),
            "pitch": (in_order - LOWEST).clip(0),
        }
        return {kind: self._tensor(answer) for kind, answer in targets.items()}

    def _levels(self, metre: MetreOrSpan, bars: Ticks) -> Floats:
        """The levels (..., 4) of the bars' attributes."""
        levels = to_levels(measure(bars, self.task.controls, metre), self.task.limits[metre])
        return levels.clip(-10, 40)  # a freak value must not swamp a batch

    def _cell_levels(self, metre: MetreOrSpan) -> Floats:
        """(4, 10): the levels that the pads' cells ask for, which are uneven for whole numbers."""
        limits = self.task.limits[metre]
        whole = [attribute.whole for attribute in find_attributes(self.task.controls)]
        return to_levels(asked_values(limits, whole).T, limits).T

    def _latent_at_levels(self, metre: MetreOrSpan, levels: Floats) -> Tensor:
        """The values of the four control dimensions that ask for these levels."""
        return self._tensor(from_levels(levels, self.anchors(metre)))

    def _latent_values(self, values: Floats) -> Floats:
        """The values of the four control dimensions that ask for these attribute values."""
        low, high = self._scale.T
        return 4 * (values - low) / (high - low) - 2

    def _tensor(self, array: np.ndarray) -> Tensor:
        """The array on the network's device, with floats in single precision."""
        single = array.astype(np.float32) if array.dtype == float else array
        return torch.as_tensor(single, device=self.network.device)


def _choose_scale(network: SteeredVAE, task: Task) -> tuple[Floats, bool]:
    """The attribute values (4, 2) that latent values of -2 and 2 stand for, and whether the network
    already encodes all four attributes so.

    One scale serves all metres, so that they share what they learn. A dimension that already
    carries its attribute keeps its scale, and any other takes the limits of 4/4.
    """
    metre = COMMON_TIME if COMMON_TIME in task.bars else next(iter(task.bars))
    scale, bars = task.limits[metre].copy(), task.bars[metre]
    if not task.warm_start:
        return scale, False
    latents, values = network.encode(bars), measure(bars.ticks, task.controls, metre)
    kept = correlations(latents[:, :CONTROLS], values).diagonal() > 0.98
    for control in np.flatnonzero(kept):
        slope, offset = np.polyfit(values[:, control], latents[:, control], 1)
        scale[control] = (np.array([-2, 2]) - offset) / slope
    return scale, bool(kept.all())


@dataclass(frozen=True)
class Rhythms:
    """The rhythms of one metre's training bars."""

    pattern_shares: Floats
    whole_bars: Ticks
    """The codes of the rhythms that occur more than once."""
    trust: float
    """From 0 to 1. A few tunes show too little of a style to hold a variation to it."""

    @classmethod
    def of(cls, bars: Requests) -> Self:
        rhythms, counts = np.unique(_rhythm_codes(bars.ticks), return_counts=True)
        return cls(
            pattern_shares(bars), rhythms[counts > 1], min(len(bars.ticks) / _ENOUGH_BARS, 1)
        )

    def surprise(self, bars: Ticks) -> Floats:
        """The mean negative log-probability of each bar's pulse patterns."""
        patterns = pulse_patterns(onsets(bars))
        return -np.log(self.pattern_shares)[np.arange(patterns.shape[-1]), patterns].mean(-1)

    def is_rare(self, bars: Ticks) -> Flags:
        return ~np.isin(_rhythm_codes(bars), self.whole_bars)


def variation_cost(
    bars: Ticks,
    sources: Requests,
    misses: Floats,
    distance: Floats,
    nearness: Floats,
    rhythms: Rhythms,
    controls: Sequence[str],
    stage: Stage,
) -> Floats:
    """(n, samples): the cost of each of the bars (n, samples, T) made from n sources.

    `misses` (n, samples, 4) is each attribute's distance from the request, and `distance` (n,) the
    request's from the source on its furthest control, both in levels. `nearness` (n,) is 1 for a
    move that a player would make, and 0 for one across the pads. Each other term penalises a way of
    meeting the request with something that is not the user's music.
    """
    source, distance, nearness = sources.ticks[:, None], distance[:, None], nearness[:, None]
    struck, pitches = onsets(bars), latest_pitches(bars)
    notes = struck.sum(-1)
    off_key = off_key_notes(bars, key_pitch_classes(source, sources.context.scale[:, None]))
    repeats, awkward = repeated_notes(bars), has_awkward_leap(bars)
    on_pulse = onsets(source) & (np.arange(bars.shape[-1]) % TICKS_PER_PULSE == 0)
    lost_on_pulse = (on_pulse & (bars != source)).sum(-1) / np.maximum(on_pulse.sum(-1), 1)

    missed, beyond = np.square(misses).sum(-1), (np.abs(misses) > 1 + 1e-9).any(-1)
    disobedient = np.sqrt(missed - stage.forgiven * missed.min(1, keepdims=True) + 1) + 1.2 * beyond
    anywhere = (
        stage.obedience * disobedient
        + stage.closeness * pitch_distance(bars, source)
        # Without this, the cheapest way to a wide range is to fling one note far from the rest.
        + 0.05 * np.sqrt(np.square(pitches - latest_pitches(source)).mean(-1))
        + 0.015 * (struck != onsets(source)).sum(-1)
        + 0.015 * stage.strictness * repeats
        + 0.04 * rhythms.surprise(bars)
        + stage.strictness * (off_key > 0)
        + 3 * off_key / np.maximum(notes, 1)
        + 2 * stage.strictness * mixed_beats(bars, sources.metre)
        + 5 * (notes == 0)
    )
    if "rests" not in controls:
        anywhere += 0.1 * ((bars == REST) & (source != REST)).sum(-1)
        anywhere += 0.5 * (_cut_short(bars) & ~_cut_short(source)).sum(-1)
    is_full = sources.context.heard[:, None] == bars.shape[-1]
    # A small move should be what a player would do to this bar, and should do something.
    nearby = (
        0.8 * lost_on_pulse
        + 0.6 * stage.strictness * (repeats > repeated_notes(source))
        + 0.4 * awkward
        + 0.8 * (awkward & ~has_awkward_leap(source))
        + 0.25 * np.minimum((struck & ~onsets(source)).sum(-1), (~struck & onsets(source)).sum(-1))
        + 2 * rhythms.trust * rhythms.is_rare(bars) * is_full
        + 0.6 * (bars == source).all(-1) * (distance > 0.75)
    )
    return anywhere + nearby * nearness + _context_cost(bars, sources, nearness)


def _context_cost(bars: Ticks, sources: Requests, nearness: Floats) -> Floats:
    """(n, samples): the cost of clashes, of fitting the chords or neighbours worse than the source
    does, and of changing the close."""
    each, metre = sources.repeat(bars.shape[1]), sources.metre
    new, old, context = bars.reshape(each.ticks.shape), each.ticks, each.context
    near = nearness.repeat(bars.shape[1])
    more_off_chord = time_off_chord(new, context, metre) - time_off_chord(old, context, metre)
    new_joins, old_joins = _join_costs(new, context), _join_costs(old, context)
    closes, clashing = context.closing >= 0, clashes(new, context)
    changed = ((new != old) & (np.arange(bars.shape[-1]) >= context.closing[:, None])).any(1)
    cost = (
        0.5 * clashing
        + 0.6 * (clashing - clashes(old, context)).clip(0)
        + 0.8 * more_off_chord.clip(0)
        + (new_joins - 0.8 * old_joins).clip(0).sum(1)
        + 2.5 * closes * (latest_pitches(new)[:, -1] != latest_pitches(old)[:, -1])
        # A bar that is all its closing note cannot both keep that and obey.
        + 1.5 * near * (context.closing > 0) * changed
    )
    return (cost * (0.3 + 0.7 * near)).reshape(bars.shape[:2])


def _join_costs(bars: Ticks, context: Contexts[Ticks]) -> Floats:
    """(n, 2): the cost of the interval into each bar and of the one out of it. Steps are free."""
    sizes = joins(bars, context)
    costs = np.select([sizes == size for size in _JOIN_COSTS], list(_JOIN_COSTS.values()))
    return np.where(is_awkward(sizes), _AWKWARD_JOIN_COST, costs)


def _rhythm_codes(bars: Ticks) -> Ticks:
    """Each bar's onsets as one integer, with a bit for each tick."""
    return onsets(bars) @ (1 << np.arange(bars.shape[-1]))


def _cut_short(bars: Ticks) -> Flags:
    """Whether each tick after the first is a rest that follows a sounding note."""
    return (bars[..., 1:] == REST) & (bars[..., :-1] != REST)


class Critic(nn.Module):
    """A discriminator, trained beside the network to tell real bars from its variations."""

    def __init__(self) -> None:
        super().__init__()
        self.facts = nn.EmbeddingBag(_NOTE_FEATURES * _CODES, _WIDTH, mode="sum")
        self.role = nn.Linear(TICK_FEATURES, _WIDTH)
        self.read_note = nn.Sequential(nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU())
        self.pattern = nn.Embedding(len(PATTERNS), _WIDTH)
        self.position = nn.Parameter(torch.zeros(MOST_PULSES, _WIDTH))
        self.read_pulse = mlp(2 * _WIDTH + TICK_FEATURES, _WIDTH, _WIDTH)
        self.judge = mlp(5 * _WIDTH + METRE_FEATURES + 3, 2 * _WIDTH, 1)
        for table in (self.facts, self.pattern):
            nn.init.normal_(table.weight, std=0.3)

    def forward(self, bars: Requests, features: MetreFeatures) -> Tensor:
        """(n,): the log-odds that each bar is real. `features` has one row, for all."""

        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=self.position.device)

        struck = onsets(bars.ticks)
        rows, ticks = map(tensor, struck.nonzero())
        facts = tensor(_note_features(bars)[struck] + _CODES * np.arange(_NOTE_FEATURES))
        notes = self.read_note(
            self.facts(facts) + self.role(features.ticks[0]).index_select(0, ticks)
        )
        total = notes.new_zeros(len(struck), _WIDTH).index_add(0, rows, notes)
        counts = tensor(struck.sum(-1, keepdims=True)).float()

        patterns = self.pattern(tensor(pulse_patterns(struck)))  # (n, P, width)
        roles = features.ticks[:, ::TICKS_PER_PULSE].expand(len(struck), -1, -1)
        placed = patterns + self.position[: patterns.shape[1]]
        pulses = self.read_pulse(torch.cat([placed, patterns.roll(1, 1), roles], -1))
        rests, unheard = (bars.ticks == REST).mean(-1), 1 - bars.context.heard / struck.shape[1]
        silence = tensor(np.stack([rests - unheard, unheard], -1)).float()
        pools = [total / 8, total / counts.clamp(min=1), pulses.mean(1), pulses.amax(1)]
        pools += [
            patterns.mean(1),
            features.bar.expand(len(struck), -1),
            counts / 8,
            4 * silence,
        ]
        return self.judge(torch.cat(pools, -1))[:, 0]


def _note_features(bars: Requests) -> Ticks:
    """(n, T, 7) codes for a note on each tick, none of which changes with transposition.

    They are the interval to the note, the two before that, the interval from it, its degree of the
    scale, its part in the chord, and its position in the bar. Intervals run over the bar lines.
    """
    struck, pitches, context = onsets(bars.ticks), latest_pitches(bars.ticks), bars.context
    note, rows, count = struck.cumsum(-1) - 1, np.arange(len(struck)), struck.sum(-1)
    line = np.column_stack([context.before, pitches, context.after])
    into = np.diff(line).clip(-_WIDEST, _WIDEST) + _WIDEST
    into[(line[:, 1:] < 0) | (line[:, :-1] < 0)] = _CODES - 1
    by_note = np.full((len(struck), struck.shape[1] + 3), _CODES - 1)
    by_note[struck.nonzero()[0], note[struck]] = into[:, :-1][struck]
    by_note[:, 0], by_note[rows, count] = into[:, 0], into[:, -1]
    intervals = [by_note[rows[:, None], note + offset] for offset in (0, -1, -2, 1)]
    in_chord = np.where(context.harmony > 0, 1 + off_chord(bars.ticks, context), 0)
    # Three bits: it is the first note, it is the last, and the bar closes.
    position = (note == 0) + 2 * (note == count[:, None] - 1) + 4 * (context.closing >= 0)[:, None]
    return np.stack([*intervals, (pitches - context.scale[:, None]) % 12, in_chord, position], -1)


STEERED = Recipe(
    name="steered",
    label="Steered",
    lesson="Our training tied four latent dimensions to the controls and then taught the decoder "
    "(the part that turns numbers into notes) to obey them, so expect each pad to give what it "
    "asks for.",
    summary="Our training taught the decoder to obey four latent dimensions.",
    tie=Tie.ANCHORED,
    bundled="lsr.pt",
    network=SteeredVAE,
    config=Config,
    objective=SteeredLosses,
)
