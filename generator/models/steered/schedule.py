"""The stages of a steered run: what each step holds, and how heavily each loss weighs."""

from typing import NamedTuple


class Stage(NamedTuple):
    learning_rate: float
    weights: dict[str, float]
    reproduced: int
    pairs: tuple[int, int]
    """With edited targets, and with real ones."""
    requests: tuple[int, int, int] | None
    """Typical, near the source, and anywhere."""


_ALWAYS = {"kl": 0.001, "anchor": 1, "sketch": 1}
IMITATING = Stage(4e-3, {**_ALWAYS, "reconstruction": 1, "pairs": 1}, 64, (48, 96), None)
SAMPLING = Stage(
    2e-3,
    {**_ALWAYS, "reconstruction": 3, "pairs": 0.15, "policy": 2, "entropy": 0.04, "critic": 1},
    reproduced=56,
    pairs=(0, 32),
    requests=(14, 18, 22),
)
# For a network that already obeys these controls. Imitating again would undo that.
REFINING = SAMPLING._replace(learning_rate=4e-4, weights={**SAMPLING.weights, "entropy": 0.01})
_IMITATING_SHARE, _WARM_UP = 0.15, 100


class Moment(NamedTuple):
    stage: Stage
    progress: float
    """Through the stage, from 0 to 1."""
    learning_rate: float


def moment(step: int, steps: int, *, obedient: bool) -> Moment:
    """In each stage the rate warms up, stays level, and falls to zero over the second half."""
    early = 0 if obedient else int(steps * _IMITATING_SHARE)
    if step < early:
        stage, done, length = IMITATING, step, early
    else:
        stage, done, length = REFINING if obedient else SAMPLING, step - early, steps - early
    share = min((done + 1) / _WARM_UP, 1, 2 * (1 - done / length))
    return Moment(stage, done / length, stage.learning_rate * share)
