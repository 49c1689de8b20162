"""What every question's answer has."""

from dataclasses import dataclass

from generator.analysis.findings import Findings

TOO_LITTLE_VARIATION = "too little variation to tell"


@dataclass(frozen=True)
class Answer:
    """By itself, an answer with nothing to show: its sentence says why."""

    sentence: str

    @property
    def has_evidence(self) -> bool:
        return type(self) is not Answer


def score(value: float) -> str:
    """A correlation or an R², which is never rounded up to perfection."""
    rounded = min(round(value, 2), 0.99) if value < 1 - 1e-9 else 1
    return f"{rounded + 0.0:.2f}".replace("-", "−")


def why_unscored(attribute: str, findings: Findings) -> str:
    if attribute in findings.flat:
        return TOO_LITTLE_VARIATION
    return "not measured when it was trained" if findings.scored_bars else "no unseen bars to test"


def scored_on(findings: Findings) -> str:
    kind = "unseen" if findings.trained else "held-out"
    return f"{findings.scored_bars:,} {kind} bars of {findings.metre}"
