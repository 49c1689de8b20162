"""What is known about the inside of a model, as plain data for the report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from generator.analysis.probes import FEWEST_THAT_DIFFER, Concepts
from generator.music.bar import Ticks

_NOT_IN_VERSION_1 = "This checkpoint is from version 0.1, which"


@dataclass(frozen=True)
class Findings:
    """What was measured while the corpus was at hand.

    Counts and statistics only: a corpus may be private, so no bar, title or path is kept.
    """

    collection: str | None
    """The corpus's name if it is one of music21's."""
    tunes: int
    training_bars: int
    test_bars: int
    trained: bool = True
    """False for a user's model, which was only surveyed on the corpus."""
    seed: int | None = None
    warm_start: bool = False
    """Whether training began from another checkpoint's weights."""
    inherited: list[str | None] = field(default_factory=list)
    """The collections that those weights had learned from; None for a private one."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """(step, recent mean) for each loss."""

    token_accuracy: float | None = None
    bar_accuracy: float | None = None
    copies: float | None = None
    """The share of random cells of test bars that equal a training bar in some transposition."""
    controls: list[str] = field(default_factory=list)
    """The names of the controls along which those cells, and the variations below, were made."""
    naturalness: dict[str, dict[str, float | None]] = field(default_factory=dict)
    """[a metre, or another collection]: the measures of `audition`."""

    spread: dict[str, list[float]] = field(default_factory=dict)
    """[metre][dimension]: the standard deviation over the training bars."""
    metre: str = "4/4"
    """Of the bars behind everything below, which is fitted on training bars and scored on test."""
    scored_bars: int = 0
    flat: list[str] = field(default_factory=list)
    """The attributes that vary too little to be scored, and are missing below."""
    nearest: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """[attribute]: the best single dimensions, each with the R² of a line from it."""
    leaks: dict[str, float] = field(default_factory=dict)
    """[attribute]: the R² of a linear probe on all the dimensions but `left_out`."""
    left_out: list[int] = field(default_factory=list)
    probes: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """[trained, untrained or shuffled][layer][attribute]: a linear probe's R²."""
    concepts: Concepts | None = None

    gaps: dict[str, str] = field(default_factory=dict)
    """Why `naturalness`, `nearest` or `probes` is empty, or some `layers` are missing."""

    def as_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return replace(cls(**data), concepts=data["concepts"] and Concepts(**data["concepts"]))

    @classmethod
    def from_version_1(
        cls, data: dict[str, Any], controls: Sequence[str], attribute_density: Ticks
    ) -> Self:
        """Keep what can be trusted. The single dimensions' R² was fitted on the test bars."""
        # How many test bars lie off each control's commonest level, if they are like the rest.
        commonest = [
            np.moveaxis(attribute_density, k, 0).sum((1, 2, 3)).max() for k in range(len(controls))
        ]
        differing = data["test_bars"] * (1 - np.array(commonest) / attribute_density.sum())
        kept = np.flatnonzero(differing >= FEWEST_THAT_DIFFER).tolist()

        def by_name(scores: list[float]) -> dict[str, float]:
            return {controls[k]: scores[k] for k in kept}

        same = "collection tunes training_bars test_bars seed warm_start curves copies"
        same += " token_accuracy bar_accuracy"
        # Its axes are white already, so they need no further rotation.
        white, correlations = np.eye(len(kept)), np.array(data["concept_correlations"])
        return cls(
            **{name: data[name] for name in same.split()},
            inherited=["oneills1850"] * data["warm_start"],
            controls=list(controls),
            spread={"4/4": data["spread"]},
            scored_bars=data["test_bars"],
            flat=[name for k, name in enumerate(controls) if k not in kept],
            leaks=by_name(data["leaks"]),
            left_out=list(range(len(controls))),
            probes={
                kind: {layer: by_name(scores) for layer, scores in layers.items()}
                for kind, layers in data["probes"].items()
            },
            concepts=Concepts(
                layer=data["concept_layer"],
                attributes=[controls[k] for k in kept],
                readers=[data["concept_axes"][k] for k in kept],
                fitted_covariance=white.tolist(),
                test_covariance=white.tolist(),
                test_agreement=correlations[np.ix_(kept, kept)].tolist(),
            ),
            gaps={
                "naturalness": f"{_NOT_IN_VERSION_1} did not measure this. "
                "The evaluate command does.",
                "nearest": f"{_NOT_IN_VERSION_1} fitted single dimensions on the bars that it "
                "scored them on, so those figures are left out.",
            },
        )
