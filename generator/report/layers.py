"""Where does the network learn each attribute?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from generator.analysis.findings import Diagnosis
from generator.music.bar import Bar
from generator.report.charts import Axis, Chart
from generator.words import listed

_CLEAR = 0.95  # R²
_LINES = (
    ("reference", "shuffled labels", "shuffled"),
    ("second", "untrained", "untrained"),
    ("main", "trained", "trained"),
)


class Concept(NamedTuple):
    attribute: str
    correlation: float
    low: list[Bar]
    high: list[Bar]


@dataclass(frozen=True)
class Layers:
    sentence: str
    names: list[str]
    charts: list[Chart]
    concept_layer: str
    concepts: list[Concept]


def examine_layers(diagnosis: Diagnosis, controls: tuple[str, ...]) -> Layers:
    findings = diagnosis.findings
    names = list(findings.probes["trained"])
    scores = {kind: np.array(list(layers.values())) for kind, layers in findings.probes.items()}
    numbers = list(range(1, len(names) + 1))
    across = Axis("layer", 0.7, len(names) + 0.3, {number: str(number) for number in numbers})
    charts = [Chart(name, across, Axis.spanning("probe R²", [0, 1])) for name in controls]
    for k, chart in enumerate(charts):
        for style, label, kind in _LINES:
            chart.line(style, label, numbers, scores[kind][:, k])

    first_clear: dict[str, list[str]] = {}
    for name, clear in zip(controls, (scores["trained"] >= _CLEAR).T, strict=True):
        where = f"from “{names[clear.argmax()].lower()}”" if clear.any() else "from no layer"
        first_clear.setdefault(where, []).append(name)
    gain = scores["trained"] - scores["untrained"]
    layer, best = np.unravel_index(gain.argmax(), gain.shape)
    readings = "; ".join(f"{listed(which)} {where}" for where, which in first_clear.items())
    sentence = (
        f"A line can first read (R² {_CLEAR} or more) {readings}. Training does most for "
        f"{controls[best]} in “{names[layer].lower()}”: {scores['trained'][layer, best]:.2f}, "
        f"against {scores['untrained'][layer, best]:.2f} untrained."
    )
    concepts = [
        Concept(name, findings.concept_correlations[k][k], *diagnosis.concept_ends[k])
        for k, name in enumerate(controls)
    ]
    return Layers(sentence, names, charts, findings.concept_layer, concepts)
