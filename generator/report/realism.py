"""Do its variations pass for real bars?"""

from dataclasses import dataclass

from generator.analysis.audition import FEWEST_TO_COUNT, FEWEST_TO_TELL_APART, Naturalness
from generator.analysis.findings import Findings
from generator.analysis.grid import Space
from generator.analysis.scorecard import NATURALNESS, formatted
from generator.models.survey import OTHER_COLLECTION
from generator.report.answer import Answer
from generator.words import percent

_OFTEN_UNCHANGED = 0.25


@dataclass(frozen=True)
class Realism(Answer):
    columns: list[str]
    rows: dict[str, list[str]]
    notes: list[str]


def examine_realism(findings: Findings, space: Space) -> Answer:
    sets = findings.naturalness
    if not sets:
        return Answer(findings.gaps.get("naturalness", "It has no unseen bars to be tried on."))
    rows = {
        words: [formatted(each[key], style) for each in sets.values()]
        for key, (style, words) in NATURALNESS.items()
    }
    notes = []
    if findings.controls != list(space.names) or (findings.trained and space.found_from):
        notes.append("These were measured along the model’s own controls, not these pads.")
    if not findings.trained:
        notes.append("“Training” and “unseen” refer to the corpus that it was measured against.")
    if any(None in each.values() for each in sets.values()):
        notes.append(
            f"n/a: fewer than {FEWEST_TO_COUNT} cases to count, or than {FEWEST_TO_TELL_APART} "
            "bars for the classifier."
        )
    columns = ["Ryan’s" if name == OTHER_COLLECTION else name for name in sets]
    return Realism(_sentence(columns[0], next(iter(sets.values()))), columns, rows, notes)


def _sentence(metre: str, found: Naturalness) -> str:
    known = {name: value for name, value in found.items() if value is not None}
    sentence = f"There are too few unseen bars of {metre} to train a classifier."
    if "told_apart" in known:
        sentence = (
            f"In {metre}, a classifier tells its variations from real bars with a score of "
            f"{known['told_apart']:.2f}, where 0.5 is a guess and 1 is every time."
        )
    if known.get("typical_unchanged", 0) >= _OFTEN_UNCHANGED:
        sentence += (
            f" But {percent(known['typical_unchanged'])} of its variations are the input "
            "unchanged, which passes for real at no cost."
        )
    return sentence + (
        f" Within a level of the input, {percent(known['awkward_leaps'])} have an awkward leap, "
        f"against {percent(known['awkward_leaps_in_inputs'])} of the inputs."
    )
