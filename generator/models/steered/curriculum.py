"""The stages of a steered training run, and the examples that each step holds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from generator.analysis.grid import STEPS
from generator.corpus.augmentation import Editor, set_in_context
from generator.models.recipe import rate_share
from generator.music.bar import HIGHEST, LOWEST, Flags, Floats, Ticks, last_struck, onsets
from generator.music.context import Requests


class Stage(NamedTuple):
    learning_rate: float
    weights: dict[str, float]
    reproduced: int
    pairs: tuple[int, int]
    """With edited targets, and with real ones."""
    trials: tuple[int, int, int] | None
    """Typical, near the source, and anywhere."""
    closeness: float = 0.07
    """The charge for each semitone that a sample strays from its source, on average."""
    critic: tuple[float, float] = (1.6, 0.3)
    """The charge for seeming unreal, on requests that real bars can meet and on the others."""
    obedience: float = 1
    """The weight of the charges for missing a request."""
    forgiven: float = 0
    """The share of the best sample's miss that is charged to none. Where no bar can meet a request,
    a large miss would otherwise hide how much nearer one sample is than another."""
    strictness: float = 1
    """The weight of those for cheap ways to obey: repeats, mixed beats and leaving the key."""


_ALWAYS = {"kl": 0.001, "anchor": 1, "sketch": 1}
IMITATING = Stage(4e-3, {**_ALWAYS, "reconstruction": 1, "pairs": 1}, 64, (48, 100), None)
SAMPLING = Stage(
    2e-3,
    {**_ALWAYS, "reconstruction": 3, "pairs": 0.15, "policy": 2, "entropy": 0.04, "critic": 1},
    reproduced=56,
    pairs=(0, 35),
    trials=(14, 22, 22),
)
# Long sampling lets the far cells drift from the input, and this draws them back. It is the only
# stage for a network that already obeys its controls, since imitating again would undo that.
REFINING = SAMPLING._replace(
    learning_rate=4e-4, weights={**SAMPLING.weights, "entropy": 0.01}, closeness=0.17
)
# By now the critic and the context pull cells away from what they ask for, so obeying comes first.
SETTLING = REFINING._replace(
    learning_rate=8e-4,
    trials=(14, 22, 28),
    closeness=0.22,
    critic=(2.0, 0),
    obedience=1.7,
    forgiven=0.9,
    strictness=3,
)
FULL_RUN = ((IMITATING, 1350), (SAMPLING, 9150), (REFINING, 1500), (SETTLING, 1500))
FULL_STEPS = sum(steps for _, steps in FULL_RUN)


class Moment(NamedTuple):
    stage: Stage
    progress: float
    """Through the stage, from 0 to 1."""
    learning_rate: float


def moment(step: int, steps: int, *, obedient: bool) -> Moment:
    """Where a step falls in its run. Each stage's rate rises and falls afresh."""
    stage, done, length = REFINING if obedient else SETTLING, step, steps
    for earlier, usual in () if obedient else FULL_RUN[:-1]:
        its_steps = usual * steps // FULL_STEPS
        if done < its_steps:
            stage, length = earlier, its_steps
            break
        done, length = done - its_steps, length - its_steps
    return Moment(stage, done / length, stage.learning_rate * rate_share(done, length))


_NEIGHBOURS = 24


class Pairs(NamedTuple):
    """A source's latent, given its target's attributes and context, should decode to the target."""

    sources: Requests
    targets: Ticks


class Trials(NamedTuple):
    """Bars, and the levels that each is asked for."""

    sources: Requests
    levels: Floats
    typical: int
    """The first so many ask a real bar for the attributes of another."""
    playerly: Flags
    """Those that a player would meet by dropping or adding notes, however far that goes."""


@dataclass(frozen=True)
class Lessons:
    editor: Editor
    levels: Callable[[Ticks], Floats]
    """Where bars' attributes lie on this metre's grid."""
    cells: Floats
    """(4, 10): the levels that the pads' cells ask for, which are uneven for whole numbers."""
    in_context: bool

    def placed(self, bars: Requests) -> Requests:
        if self.in_context:
            return set_in_context(bars, self.editor.random)
        return bars.without_context()

    def real(self, size: int) -> Requests:
        bars, editor = self.editor.draw(size), self.editor
        dotted = editor.random.random((size, 1)) < 0.06
        return editor.transposed(
            bars._replace(ticks=np.where(dotted, editor.dotted(bars), bars.ticks))
        )

    def pairs(self, odd: int, real: int) -> Pairs:
        """`odd` edits cover the whole grid. `real` ones teach what music is like: a real bar is
        reached from a disguise or from another that lies close, or else is made plainer."""
        editor, fifth = self.editor, real // 5
        plain = editor.diversify(odd)
        disguised, near, busy = (self.real(fifths * fifth) for fifths in (2, 2, 1))
        sources = [plain.ticks, editor.disguise(disguised), self._neighbours(near), busy.ticks]
        edited = plain._replace(ticks=editor.edit(plain))
        plainer = busy._replace(ticks=editor.plainer(busy))
        targets = self.placed(Requests.together([edited, disguised, near, plainer]))
        closing = targets.context.closing[:, None]
        kept = (closing >= 0) & (np.arange(targets.ticks.shape[1]) >= closing)
        ticks = targets.as_heard(np.where(kept, targets.ticks, np.concatenate(sources)))
        # Within half a level, the right answer is the source itself.
        apart = np.abs(self.levels(targets.ticks) - self.levels(ticks)).max(-1) > 0.6
        return Pairs(targets._replace(ticks=ticks).take(apart), targets.ticks[apart])

    def trials(self, typical: int, nearby: int, anywhere: int) -> Trials:
        random = self.editor.random
        usual = typical + nearby * 3 // 4 + anywhere // 2
        real, odd = self.real(usual), self.editor.diversify(typical + nearby + anywhere - usual)
        order = np.r_[:typical, typical + random.permutation(nearby + anywhere)]
        sources = self.placed(Requests.together([real, odd]).take(order))
        own, close = self.levels(sources.ticks), slice(typical, typical + nearby)

        one_control = np.eye(4)[random.choice(4, nearby)] * random.uniform(-2.2, 2.4, (nearby, 1))
        all_controls = random.uniform(-1.5, 1.5, (nearby, 4))
        near = own[close] + np.where(random.random((nearby, 1)) < 0.45, one_control, all_controls)
        playerly = np.zeros(len(own), dtype=bool)
        playerly[close] = random.random(nearby) < 0.3
        near = np.where(playerly[close, None], self._played(sources.take(close)), near)

        far = random.uniform(-0.5, STEPS - 0.5, (anywhere, 4))
        kept = (random.random((anywhere, 1)) < 0.2) & (random.random(far.shape) < 0.5)
        far = np.where(kept, own[typical + nearby :], far)
        # Linked pads lead to the fringes of what is usual, too.
        fringe = self.levels(self.editor.diversify(anywhere).ticks) + random.normal(0, 1, far.shape)
        moves = np.concatenate([near, np.where(random.random((anywhere, 1)) < 0.3, fringe, far)])
        nearest = np.abs(moves[..., None] - self.cells).argmin(-1)
        on_grid = random.random((len(moves), 1)) < 0.7
        moves = np.where(on_grid, self.cells[np.arange(4), nearest], moves)
        others = sources.take(slice(typical)).as_heard(self.real(typical).ticks)
        return Trials(sources, np.concatenate([self.levels(others), moves]), typical, playerly)

    def _played(self, bars: Requests) -> Floats:
        """The levels of each bar made plainer, or else made busier."""
        plainer = self.editor.random.random((len(bars.ticks), 1)) < 0.6
        busier = bars.as_heard(self.editor.busier(bars))
        return self.levels(np.where(plainer, self.editor.plainer(bars), busier))

    def _neighbours(self, bars: Requests) -> Ticks:
        """For each bar, the closest of a few others, moved into its key and octave."""
        size, width = bars.ticks.shape
        others = self.editor.draw(size * _NEIGHBOURS)
        ticks = others.ticks.reshape(size, _NEIGHBOURS, width)
        to_key = bars.context.scale[:, None] - others.context.scale.reshape(size, _NEIGHBOURS)
        pitches, wanted = last_struck(ticks) + to_key[..., None], last_struck(bars.ticks)[:, None]
        pitches += 12 * np.rint((wanted - pitches).mean(-1, keepdims=True) / 12).astype(int)
        outside = ((pitches < LOWEST) | (pitches > HIGHEST)).any(-1)
        best = np.arange(size), (np.abs(pitches - wanted).mean(-1) + 99 * outside).argmin(-1)
        return np.where(onsets(ticks[best]), pitches[best].clip(LOWEST, HIGHEST), ticks[best])
