"""The stages of a steered training run, and the batches that its steps are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from generator.analysis.grid import STEPS
from generator.corpus.augmentation import Augmenter, with_random_context
from generator.models.recipe import rate_share
from generator.music.bar import HIGHEST, LOWEST, Flags, Floats, Ticks, latest_pitches, onsets
from generator.music.context import Requests

_NEIGHBOURS = 24  # how many bars are drawn to find a near one


class Stage(NamedTuple):
    learning_rate: float
    weights: dict[str, float]
    """Each loss's weight, by its name."""
    reproduced: int
    """How many bars a step reconstructs."""
    pairs: tuple[int, int]
    """How many pairs it imitates: with edited targets, and with real ones."""
    prompts: tuple[int, int, int] | None
    """How many prompts it samples for: typical, near the source, and anywhere on the pads."""
    closeness: float = 0.07
    """The cost of each semitone that a sample lies from its source, on average."""
    critic: tuple[float, float] = (1.6, 0.3)
    """The weight of the critic's cost, on requests that real bars can meet and on the others."""
    obedience: float = 1
    """The weight of the cost of missing a request."""
    forgiven: float = 0
    """The share of the best sample's miss that no sample pays for. Where no bar can meet a request,
    a large miss would otherwise hide how much nearer one sample is than another."""
    strictness: float = 1
    """The weight of the costs of cheap ways to obey: repeats, mixed beats and leaving the key."""


_ALWAYS = {"kl": 0.001, "anchor": 1, "sketch": 1}
IMITATING = Stage(4e-3, {**_ALWAYS, "reconstruction": 1, "pairs": 1}, 64, (48, 100), None)
SAMPLING = Stage(
    2e-3,
    {**_ALWAYS, "reconstruction": 3, "pairs": 0.15, "policy": 2, "entropy": 0.04, "critic": 1},
    reproduced=56,
    pairs=(0, 35),
    prompts=(14, 22, 22),
)
# Long sampling lets the far cells drift from the input, and this draws them back. It is the only
# stage for a network that already obeys its controls, since imitating again would undo that.
REFINING = SAMPLING._replace(
    learning_rate=4e-4, weights={**SAMPLING.weights, "entropy": 0.01}, closeness=0.17
)
# By now the critic and the context pull cells away from what they ask for, so obeying comes first.
SETTLING = REFINING._replace(
    learning_rate=8e-4,
    prompts=(14, 22, 28),
    closeness=0.22,
    critic=(2.0, 0),
    obedience=1.7,
    forgiven=0.9,
    strictness=3,
)
FULL_RUN = ((IMITATING, 1350), (SAMPLING, 9150), (REFINING, 1500), (SETTLING, 1500))
FULL_STEPS = sum(steps for _, steps in FULL_RUN)


class Schedule(NamedTuple):
    stage: Stage
    progress: float
    """Through the stage, from 0 to 1."""
    learning_rate: float


def schedule(step: int, steps: int, *, fine_tuning: bool) -> Schedule:
    """The stage and learning rate of one of a run's `steps`. Each stage has its own warm-up and
    decay. A run that is `fine_tuning` a network that already obeys is all `REFINING`."""
    stage, done, length = REFINING if fine_tuning else SETTLING, step, steps
    earlier_stages = () if fine_tuning else FULL_RUN[:-1]
    for earlier, steps_in_full_run in earlier_stages:
        stage_steps = steps_in_full_run * steps // FULL_STEPS
        if done < stage_steps:
            stage, length = earlier, stage_steps
            break
        done, length = done - stage_steps, length - stage_steps
    return Schedule(stage, done / length, stage.learning_rate * rate_share(done, length))


class Pairs(NamedTuple):
    """A source's latent, given its target's attributes and context, should decode to the target."""

    sources: Requests
    targets: Ticks


class Prompts(NamedTuple):
    """Bars to sample variations of, and the levels that each is asked for."""

    sources: Requests
    levels: Floats
    typical: int
    """How many prompts, from the first, ask a real bar for the attributes of another."""
    natural_edit: Flags
    """Which prompts can be met just by dropping or adding notes, as a player would."""


@dataclass(frozen=True)
class BatchMaker:
    """Draws one step's training examples, in one metre."""

    editor: Augmenter
    levels: Callable[[Ticks], Floats]
    """Gives the levels (n, 4) of bars' attributes, in this metre."""
    cells: Floats
    """(4, 10): the levels that the pads' cells ask for, which are uneven for whole numbers."""
    in_context: bool
    """Whether the network is conditioned on more than the key."""

    def with_context(self, bars: Requests) -> Requests:
        """The bars in made-up contexts, or with only their keys if the network reads no more."""
        if self.in_context:
            return with_random_context(bars, self.editor.random)
        return bars.without_context()

    def real(self, size: int) -> Requests:
        """Training bars, transposed at random, with a few given a dotted rhythm."""
        bars, editor = self.editor.draw(size), self.editor
        dotted = editor.random.random((size, 1)) < 0.06
        return editor.transposed(
            bars._replace(ticks=np.where(dotted, editor.dotted(bars), bars.ticks))
        )

    def pairs(self, edits: int, real: int) -> Pairs:
        """Up to `edits` pairs whose targets cover the whole grid, and `real` ones that teach style.

        In those, a real bar is reached from a disguise of it or from a similar bar, or is made
        plainer.
        """
        editor, fifth = self.editor, real // 5
        plain = editor.diversify(edits)
        disguised, near, busy = (self.real(fifths * fifth) for fifths in (2, 2, 1))
        sources = [plain.ticks, editor.disguise(disguised), self._neighbours(near), busy.ticks]
        edited = plain._replace(ticks=editor.edit(plain))
        plainer = busy._replace(ticks=editor.plainer(busy))
        targets = self.with_context(Requests.concatenate([edited, disguised, near, plainer]))
        closing = targets.context.closing[:, None]
        kept = (closing >= 0) & (np.arange(targets.ticks.shape[1]) >= closing)
        ticks = targets.cut_to_length(np.where(kept, targets.ticks, np.concatenate(sources)))
        # Within half a level, the right answer is the source itself.
        apart = np.abs(self.levels(targets.ticks) - self.levels(ticks)).max(-1) > 0.6
        return Pairs(targets._replace(ticks=ticks).take(apart), targets.ticks[apart])

    def prompts(self, typical: int, nearby: int, anywhere: int) -> Prompts:
        """So many prompts for a real bar's levels, for levels near the source's, and for any."""
        random = self.editor.random
        usual = typical + nearby * 3 // 4 + anywhere // 2
        real, augmented = (
            self.real(usual),
            self.editor.diversify(typical + nearby + anywhere - usual),
        )
        order = np.r_[:typical, typical + random.permutation(nearby + anywhere)]
        sources = self.with_context(Requests.concatenate([real, augmented]).take(order))
        own, close = self.levels(sources.ticks), slice(typical, typical + nearby)

        one_control = np.eye(4)[random.choice(4, nearby)] * random.uniform(-2.2, 2.4, (nearby, 1))
        all_controls = random.uniform(-1.5, 1.5, (nearby, 4))
        near = own[close] + np.where(random.random((nearby, 1)) < 0.45, one_control, all_controls)
        natural_edit = np.zeros(len(own), dtype=bool)
        natural_edit[close] = random.random(nearby) < 0.3
        near = np.where(
            natural_edit[close, None], self._levels_of_natural_edit(sources.take(close)), near
        )

        far = random.uniform(-0.5, STEPS - 0.5, (anywhere, 4))
        kept = (random.random((anywhere, 1)) < 0.2) & (random.random(far.shape) < 0.5)
        far = np.where(kept, own[typical + nearby :], far)
        # Linked pads lead to the fringes of what is usual, too.
        fringe = self.levels(self.editor.diversify(anywhere).ticks) + random.normal(0, 1, far.shape)
        moves = np.concatenate([near, np.where(random.random((anywhere, 1)) < 0.3, fringe, far)])
        nearest = np.abs(moves[..., None] - self.cells).argmin(-1)
        on_grid = random.random((len(moves), 1)) < 0.7
        moves = np.where(on_grid, self.cells[np.arange(4), nearest], moves)
        others = sources.take(slice(typical)).cut_to_length(self.real(typical).ticks)
        return Prompts(sources, np.concatenate([self.levels(others), moves]), typical, natural_edit)

    def _levels_of_natural_edit(self, bars: Requests) -> Floats:
        """The levels (n, 4) of each bar once it is made plainer or busier, at random."""
        plainer = self.editor.random.random((len(bars.ticks), 1)) < 0.6
        busier = bars.cut_to_length(self.editor.busier(bars))
        return self.levels(np.where(plainer, self.editor.plainer(bars), busier))

    def _neighbours(self, bars: Requests) -> Ticks:
        """For each bar, the closest of a few others, moved into its key and octave."""
        size, width = bars.ticks.shape
        others = self.editor.draw(size * _NEIGHBOURS)
        ticks = others.ticks.reshape(size, _NEIGHBOURS, width)
        to_key = bars.context.scale[:, None] - others.context.scale.reshape(size, _NEIGHBOURS)
        pitches, wanted = (
            latest_pitches(ticks) + to_key[..., None],
            latest_pitches(bars.ticks)[:, None],
        )
        pitches += 12 * np.rint((wanted - pitches).mean(-1, keepdims=True) / 12).astype(int)
        outside = ((pitches < LOWEST) | (pitches > HIGHEST)).any(-1)
        distance = np.abs(pitches - wanted).mean(-1) + np.where(outside, 99, 0)
        best = np.arange(size), distance.argmin(-1)
        return np.where(onsets(ticks[best]), pitches[best].clip(LOWEST, HIGHEST), ticks[best])
