"""The three recipes: which losses each uses, how heavily, and for how long."""

from dataclasses import dataclass, replace

from generator.errors import LatentPadsError


@dataclass(frozen=True)
class Stage:
    steps: int
    learning_rate: float
    weights: dict[str, float]
    bars: int
    """How many bars a step reproduces."""
    pairs: int = 0
    """How many of them it also turns into an edited bar."""
    requests: int = 0
    """For how many of them it also samples variations."""

    def rate_at(self, step: int) -> float:
        """A short warm-up, then level, then falling to zero over the second half."""
        return self.learning_rate * min((step + 1) / 100, 1, 2 * (1 - step / self.steps))

    def weights_at(self, step: int) -> dict[str, float]:
        """The bonus for exploring fades, so that sampled bars come to resemble greedy ones."""
        fade = {"entropy": 1 - 0.9 * step / self.steps}
        return {name: weight * fade.get(name, 1) for name, weight in self.weights.items()}


_BOTH_STAGES = {"kl": 0.001, "regulariser": 0.1, "sketch": 1}
_STEERED = (
    Stage(1500, 4e-3, {**_BOTH_STAGES, "reconstruction": 1, "anchor": 0.5, "pairs": 0.5}, 96, 64),
    Stage(
        6000,
        2e-3,
        {**_BOTH_STAGES, "reconstruction": 3, "anchor": 1, "policy": 2, "entropy": 0.04},
        bars=64,
        requests=48,
    ),
)


def _only(*losses: str) -> tuple[Stage, ...]:
    """The same schedule with fewer losses, so that recipes differ in nothing else."""
    return tuple(
        replace(stage, weights={name: stage.weights[name] for name in losses}, pairs=0, requests=0)
        for stage in _STEERED
    )


RECIPES = {
    "steered": _STEERED,
    "paper": _only("reconstruction", "kl", "regulariser"),
    "plain": _only("reconstruction", "kl"),
}
FULL_STEPS = sum(stage.steps for stage in _STEERED)
WARM_START_STEPS = 1250


def schedule(recipe: str, steps: int) -> list[tuple[Stage, int]]:
    """For each of `steps` steps, its stage and its place in that stage."""
    if recipe not in RECIPES:
        raise LatentPadsError(f"There is no recipe '{recipe}'. Choose from {', '.join(RECIPES)}.")
    if steps < 1:
        raise LatentPadsError("Training needs at least one step.")
    first, second = RECIPES[recipe]
    early = first.steps * steps // FULL_STEPS
    stages = replace(first, steps=early), replace(second, steps=steps - early)
    return [(stage, step) for stage in stages for step in range(stage.steps)]
