"""How often `evaluate`'s 95% intervals hold the truth, by simulation.

    python -m benchmarks.coverage [trials]
    python -m benchmarks.coverage [trials] CHECKPOINT

The first draws made-up tunes, whose true measures are known. The second draws 42 of the held-out
tunes of O'Neill's at a time, and takes the measures on all of them as the truth.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from generator import held_out_bars, load_checkpoint, measure
from generator.analysis.interpretability import disentanglement, r_squared
from generator.analysis.results import Estimate, mean
from generator.analysis.tables import flattened
from generator.music.bar import Floats, Ticks

_RARE = 0.003


def made_up(
    random: np.random.Generator, fit: float, tunes: int = 42, dimensions: int = 64
) -> tuple[dict[str, Estimate], dict[str, float]]:
    """Estimates from one sample, and their true values.

    Everything is normal, with half its variance shared within a tune. Dimensions 0 and 1 each
    correlate at `fit` with one attribute, and the other dimensions are noise.
    """
    numbers = np.arange(tunes).repeat(random.integers(4, 16, tunes))

    def normal(columns: int) -> Floats:
        shared = random.normal(size=(tunes, columns))[numbers]
        return (shared + random.normal(size=shared.shape)) / np.sqrt(2)

    latents = normal(dimensions)
    a, b = (fit * latents[:, :2] + np.sqrt(1 - fit**2) * normal(2)).T
    found = latent_measures(latents, {"a": a, "b": b}, numbers) | {
        "declared": r_squared(latents[:, 0], a, numbers),
        "mean": mean(a, numbers, (-np.inf, np.inf)),
        "share": mean(a > 0, numbers),
        "rare share": mean(random.random(len(a)) < _RARE, numbers),
    }
    # Kraskov's estimate of a continuous attribute's entropy depends on the number of bars.
    entropy = np.log(len(a) / 3.5)
    return found, {
        "scc": 6 / np.pi * np.arcsin(fit / 2),
        "mig": -np.log(1 - fit**2) / 2 / entropy,
        "modularity": 1,
        **dict.fromkeys(["sap", "interpretability.a", "declared"], fit**2),
        **{"mean": 0, "share": 0.5, "rare share": _RARE},
    }


def latent_measures(
    latents: Floats, values: Mapping[str, Floats], tunes: Ticks
) -> dict[str, Estimate]:
    found = flattened(disentanglement(latents, values, list(values), tunes))
    return {name: each for name, each in found.items() if not name.startswith(("latte", "shuf"))}


def coverage(trials: Iterable[tuple[dict[str, Estimate], dict[str, float]]]) -> dict[str, float]:
    """For each measure, the share of its intervals that hold the truth."""
    held, taken = Counter(), Counter()
    for found, truth in trials:
        for name in found.keys() & truth.keys():
            held[name] += found[name].low <= truth[name] <= found[name].high
            taken[name] += 1
    return {name: round(float(held[name] / taken[name]), 3) for name in sorted(taken)}


def of_checkpoint(random: np.random.Generator, trials: int, checkpoint: str) -> dict[str, float]:
    model, bars = load_checkpoint(checkpoint), held_out_bars()
    latents, values = np.asarray(model.encode(bars)), measure(bars, model.space.controls)

    def on(tunes: Ticks) -> dict[str, Estimate]:
        rows = np.isin(bars.tunes, tunes)
        named = dict(zip(model.space.controls, values[rows].T, strict=True))
        return latent_measures(latents[rows], named, bars.tunes[rows])

    every = np.unique(bars.tunes)
    truth = {name: each.value for name, each in on(every).items()}
    return coverage((on(random.choice(every, 42, replace=False)), truth) for _ in range(trials))


def main(trials: str = "200", checkpoint: str | None = None) -> None:
    random = np.random.default_rng(0)
    if checkpoint:
        print(of_checkpoint(random, int(trials), checkpoint))
        return
    for tunes in (5, 42):
        for fit in (0, 0.3, 0.6, 0.95):
            found = coverage(made_up(random, fit, tunes) for _ in range(int(trials)))
            print(f"{tunes} tunes, r = {fit}: {found}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
