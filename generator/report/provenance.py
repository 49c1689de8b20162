"""What did the model learn from?"""

from dataclasses import dataclass

import numpy as np

from generator.analysis.findings import Findings
from generator.report.charts import Axis, Chart
from generator.words import percent

_CURVES = {
    "reconstruction": ("Reconstruction loss", "nats a tick"),
    "kl": ("KL divergence", "nats a bar"),
    "cost": ("Cost of sampled variations", "cost"),
}


@dataclass(frozen=True)
class Provenance:
    sentence: str
    figures: dict[str, str]
    charts: list[Chart]


def examine_provenance(findings: Findings) -> Provenance:
    source = (
        f"music21’s “{findings.collection}”" if findings.collection else "its owner’s collection"
    )
    start = ", starting from another model’s weights" if findings.warm_start else ""
    sentence = (
        f"It learned from {findings.training_bars:,} different bars of {source}{start}. It "
        f"reproduces {percent(findings.bar_accuracy)} of {findings.test_bars:,} unseen bars "
        f"exactly, and {percent(findings.copies)} of its variations of them are copies of a "
        "training bar, in any key."
    )
    if findings.warm_start:
        sentence += " Both figures know nothing of what that other model saw."
    figures = {
        "Tunes in the corpus": f"{findings.tunes:,}",
        "Seed": str(findings.seed),
        "Training bars": f"{findings.training_bars:,}",
        "Unseen ticks reproduced": percent(findings.token_accuracy),
        "Variations that are copies": percent(findings.copies),
    }
    charts = []
    for name, points in findings.curves.items():
        title, unit = _CURVES[name]
        steps, values = np.array(points).T
        if name == "reconstruction":
            values = np.log10(values.clip(1e-6))
        up = (Axis.powers_of_ten if name == "reconstruction" else Axis.spanning)(unit, values)
        charts.append(Chart(title, Axis.spanning("training step", [0, steps[-1]]), up))
        charts[-1].line("main", "", steps, values)
    return Provenance(sentence, figures, charts)
