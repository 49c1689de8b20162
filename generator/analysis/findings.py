"""What is known about the inside of a model, as plain data for the report."""

from dataclasses import dataclass
from typing import NamedTuple

from generator.music.bar import Bar

# How far a dimension is moved to show what it does, in its standard deviations.
MOVE = 2


@dataclass(frozen=True)
class Findings:
    """What `train` measured while it still had the corpus.

    Counts and statistics only: a corpus may be private, so no bar, title or path is kept.
    Lists of four follow the controls, and lists of 256 the latent dimensions.
    """

    collection: str | None
    """The corpus's name if it is one of music21's."""
    tunes: int
    training_bars: int
    test_bars: int
    seed: int
    warm_start: bool
    """Whether training began from another checkpoint's weights."""
    curves: dict[str, list[tuple[int, float]]]
    """(step, recent mean) for each loss."""

    token_accuracy: float
    bar_accuracy: float
    copies: float
    """The share of variations of test bars that equal a training bar in some transposition."""

    spread: list[float]
    """Each dimension's standard deviation over the training bars."""
    explained: list[list[float]]
    """[control][dimension]: R² of a line from that dimension to the attribute, on test bars."""
    leaks: list[float]
    """R² of a linear probe on all the dimensions past the first four."""
    probes: dict[str, dict[str, list[float]]]
    """[trained, untrained or shuffled][layer][control]: a linear probe's R² on test bars."""

    concept_layer: str
    concept_centre: list[float]
    concept_axes: list[list[float]]
    """[control][unit]: projects an activation, less the centre, onto a concept axis."""
    concept_correlations: list[list[float]]
    """[axis][attribute], on test bars."""


class Move(NamedTuple):
    """The input bar decoded with one latent dimension lowered, and with it raised."""

    dimension: int
    tick: int | None
    """The tick that the dimension belongs to, or None if it is for the whole bar."""
    lowered: Bar
    raised: Bar


class Diagnosis(NamedTuple):
    findings: Findings
    moves: list[Move]
    concept_ends: list[tuple[list[Bar], list[Bar]]]
    """For each concept axis, the generated bars at its low end and at its high end."""
