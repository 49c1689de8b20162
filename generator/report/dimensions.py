"""What is in the other 252 dimensions?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from generator.analysis.findings import Diagnosis, Move
from generator.analysis.grid import CONTROLS
from generator.music.bar import TICK_BEATS, Bar
from generator.report.charts import Axis, Chart

# The usual test for an active unit: its mean has a variance above 0.01 over the data.
_ACTIVE_SPREAD = 0.1


class Trace(NamedTuple):
    """Where one attribute shows in the latent space."""

    attribute: str
    leak: float
    nearest: list[tuple[int, float]]
    """The best single dimensions, each with its R²."""


@dataclass(frozen=True)
class Dimensions:
    sentence: str
    chart: Chart
    moves: list[tuple[str, Move]]
    traces: list[Trace]


def examine_dimensions(diagnosis: Diagnosis, controls: tuple[str, ...], copy: Bar) -> Dimensions:
    """`copy` is the input as this model reproduces it."""
    findings = diagnosis.findings
    spread = np.array(findings.spread)
    others = np.arange(CONTROLS, len(spread))
    traces = [
        Trace(name, leak, sorted(enumerate(explained), key=lambda pair: -pair[1])[:3])
        for name, leak, explained in zip(controls, findings.leaks, findings.explained, strict=True)
    ]
    leakiest = max(traces, key=lambda trace: trace.leak)
    closest = max(traces, key=lambda trace: trace.nearest[0][1])
    heard = sum((move.lowered, move.raised) != (copy, copy) for move in diagnosis.moves)
    sentence = (
        f"{(spread[others] > _ACTIVE_SPREAD).sum()} of the other {len(others)} dimensions are "
        f"active, and {heard} of the {len(diagnosis.moves)} most active can change this bar alone. "
        f"All {len(others)} together give away {leakiest.attribute} most (R² {leakiest.leak:.2f}). "
        f"The closest single tie is of dimension {closest.nearest[0][0]} to {closest.attribute} "
        f"(R² {closest.nearest[0][1]:.2f})."
    )
    across = Axis("dimension", -1, len(spread), {at: str(at) for at in range(0, len(spread), 50)})
    chart = Chart("Activity", across, Axis.spanning("standard deviation", [0, spread.max()]))
    chart.stems("second", "the others", others, spread[others])
    chart.stems("main", "on the pads", np.arange(CONTROLS), spread[:CONTROLS])
    chart.line("reference", "active above this", [-1, len(spread)], [_ACTIVE_SPREAD] * 2)
    return Dimensions(sentence, chart, [(_place(move), move) for move in diagnosis.moves], traces)


def _place(move: Move) -> str:
    if move.tick is None:
        return "whole bar"
    beat, part = divmod(TICK_BEATS[move.tick], 1)
    return f"beat {beat + 1}" + (f" + {part}" if part else "")
