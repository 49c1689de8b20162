"""What did the model learn from, and do its variations pass for real bars?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from generator.analysis.realism import FEWEST_TO_COUNT, FEWEST_TO_TELL_APART
from generator.analysis.results import (
    AS_WRITTEN,
    BELONGING,
    NATURALNESS,
    OFTEN_UNCHANGED,
    formatted,
)
from generator.models.findings import TAKE_RULES, Findings, Measures, Origin
from generator.models.survey import OTHER_COLLECTION
from generator.report.charts import Answer, Axis, Chart
from generator.words import listed, percent

_CURVES = {
    "reconstruction": ("Reconstruction loss", "nats a tick"),
    "kl": ("KL divergence", "nats a bar"),
    "cost": ("Cost of sampled variations", "cost"),
}


@dataclass(frozen=True)
class Provenance(Answer):
    figures: dict[str, str]
    charts: list[Chart]


def examine_provenance(findings: Findings) -> Provenance:
    origin = findings.origin
    figures = {"Tunes in the corpus": f"{origin.tunes:,}"}
    if origin.trained:
        figures |= {"Seed": str(origin.seed), "Training bars": f"{origin.training_bars:,}"}
    if findings.reproduction:
        kind = "Unseen" if origin.trained else "Held-out"
        figures[f"{kind} tokens reproduced"] = percent(findings.reproduction.token_accuracy)
    charts = [_loss_chart(name, points) for name, points in origin.curves.items() if points]
    headline = "Unknown: it was trained elsewhere"
    if origin.trained:
        headline = f"{origin.training_bars:,} bars of {origin.corpus}"
    sentence = f"{_corpus_sentence(origin)} {_reproduction_sentence(findings)}"
    return Provenance(sentence, figures, charts, headline=headline)


def _corpus_sentence(origin: Origin) -> str:
    source = f"music21’s “{origin.collection}”" if origin.collection else origin.corpus
    bars = f"{origin.training_bars:,} different bars of {source}"
    if not origin.trained:
        return f"We cannot know: it was trained elsewhere. It was measured against {bars}."
    start = ", starting from another model’s weights" if origin.warm_start else ""
    return f"It learned from {bars}{start}."


def _reproduction_sentence(findings: Findings) -> str:
    origin, reproduction, variations = findings.origin, findings.reproduction, findings.variations
    if not reproduction:
        return "No bar of that corpus was left unseen to test it on."
    held, copied = ("unseen", "a training bar") if origin.trained else ("other", "one of those")
    share = percent(reproduction.bar_accuracy)
    sentence = f"It reproduces {share} of {reproduction.test_bars:,} {held} bars exactly"
    if variations and variations.copies is not None:
        sources = f"unseen bars of {variations.tried_on}" if variations.tried_on else "them"
        sentence += (
            f", and {percent(variations.copies)} of random cells made from {sources} are copies of "
            f"{copied}, in any key"
        )
    sentence += "."
    if not origin.trained:
        return f"{sentence} It may have seen any of them."
    if None in origin.inherited:
        return f"{sentence} That other model may have seen those bars, and others that it copies."
    if origin.warm_start:
        return f"{sentence} Copies of what only that other model saw are not counted."
    return sentence


def _loss_chart(name: str, points: list[tuple[int, float]]) -> Chart:
    title, unit = _CURVES.get(name, (name.capitalize(), ""))
    steps, values = np.array(points).T
    up = Axis.spanning(unit, values)
    if name == "reconstruction":
        values = np.log10(values.clip(1e-6))
        up = Axis.powers_of_ten(unit, values)
    chart = Chart(title, Axis.spanning("training step", [0, steps[-1]]), up)
    chart.line("main", "", steps, values)
    return chart


class Table(NamedTuple):
    title: str
    note: str
    columns: list[str]
    rows: dict[str, list[str]]


@dataclass(frozen=True)
class Realism(Answer):
    tables: list[Table]
    notes: list[str]


def examine_realism(findings: Findings) -> Answer:
    origin, variations = findings.origin, findings.variations
    if not variations:
        return Answer("It has no unseen bars to be tried on.")
    if not variations.naturalness:
        return Answer(
            "This checkpoint is from version 0.1, which did not measure this. "
            "The evaluate command does."
        )
    sets, corpus = variations.naturalness, variations.tried_on or origin.corpus
    rows = {
        words.format(known=origin.known_bar): [
            formatted(each[key], style) for each in sets.values()
        ]
        for key, (style, words) in NATURALNESS.items()
    }
    columns = ["Ryan’s" if name == OTHER_COLLECTION else name for name in sets]
    tables, notes = [Table("Bars by themselves", f"held out from {corpus}", columns, rows)], []
    if OTHER_COLLECTION in sets:
        notes.append("“Ryan’s” is another collection’s bars in simple time.")
    if any(None in each.values() for each in sets.values()):
        notes.append(
            f"n/a: fewer than {FEWEST_TO_COUNT} cases to count, or than {FEWEST_TO_TELL_APART} "
            "bars for the classifier, or no known bars to compare with."
        )
    first, takes = _without_none(next(iter(sets.values()))), _without_none(variations.belonging)
    sentence = _single_bars_sentence(columns[0], first)
    if not TAKE_RULES.items() <= takes.items():
        notes.append(
            "An earlier version took these measures, and made takes by other rules, so none of "
            "takes are shown. The evaluate command gives today’s."
        )
    elif takes.get("tunes_taken"):
        tables.append(_takes_table(takes, corpus))
        sentence += _takes_sentence(takes)
        notes.append("These mostly score how a take chooses cells, so they do not compare models.")
        if "clashing_bars" not in takes:
            notes.append(
                "Those tunes have no chords. Give --corpus some that do, to count clashes."
            )
    return Realism(sentence, tables, notes, headline=_headline(first))


def _headline(known: Mapping[str, float]) -> str:
    """The classifier's score in a few words, unless changing little would explain it."""
    if "told_apart" not in known:
        return "Too few bars to tell"
    headline = f"Told apart at {known['told_apart']:.2f}"
    if known["typical_unchanged"] >= OFTEN_UNCHANGED:
        return f"{headline}, but {percent(known['typical_unchanged'])} are the input unchanged"
    return f"{headline}, where 0.5 is ideal"


def _without_none(measures: Measures) -> dict[str, float]:
    return {name: value for name, value in measures.items() if value is not None}


def _takes_table(takes: Mapping[str, float], corpus: str) -> Table:
    rows = {
        words: [
            formatted(takes[each], style) if each in takes else ""
            for each in (key, key + AS_WRITTEN)
        ]
        for key, (style, words) in BELONGING.items()
        if key in takes and not key.endswith(AS_WRITTEN)
    }
    return Table("Bars in their tune", f"held out from {corpus}", ["A take", "As written"], rows)


def _single_bars_sentence(metre: str, known: Mapping[str, float]) -> str:
    sentence = f"There are too few unseen bars of {metre} to train a classifier."
    if "told_apart" in known:
        sentence = (
            f"In {metre}, a classifier tells its variations from real bars with a score of "
            f"{known['told_apart']:.2f}, where 0.5 is a guess and 1 is every time."
        )
    if known.get("typical_unchanged", 0) >= OFTEN_UNCHANGED:
        sentence += (
            f" But {percent(known['typical_unchanged'])} of its variations are the input "
            "unchanged, which passes for real at no cost."
        )
    return sentence + (
        f" Within a level of the input, {percent(known['awkward_leaps'])} have an awkward leap, "
        f"against {percent(known['awkward_leaps_in_inputs'])} of the inputs."
    )


def _takes_sentence(takes: Mapping[str, float]) -> str:
    kinds = {"clashing_bars": "bars clash with their chords", "awkward_joins": "joins are awkward"}
    clauses = [
        f"{percent(takes[key])} of {words} ({percent(takes[key + AS_WRITTEN])} as written)"
        for key, words in kinds.items()
        if key in takes and key + AS_WRITTEN in takes
    ]
    if "bars_changed" in takes:
        clauses.append(f"{percent(takes['bars_changed'])} of bars change")
    return f" In takes of whole tunes, {listed(clauses)}." if clauses else ""
