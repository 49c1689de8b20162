"""The labels and descriptions of controls and models, for the page and the report."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, Protocol

from generator.analysis import verdicts
from generator.analysis.grid import Control, ModelGrids, Space, Tie
from generator.analysis.verdicts import Response
from generator.music.attributes import Attribute, find_attributes

# "Points" mean nothing until the page says how they are scored.
_SCORING = {
    "complexity": "Each note scores points by where it starts: 0.2 on the first beat, and up to 2 "
    "between beats.",
    "syncopation": "Such a note scores 1 to 3 points, by how much stronger that beat is.",
}

PAPER = {"title": "Exploring XAI for the Arts", "url": "https://arxiv.org/abs/2308.05496"}


class Labelled(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def label(self) -> str: ...


def model_labels(models: Sequence[Labelled]) -> list[str]:
    """Each model's label, or its name where two share a label."""
    labels = [model.label for model in models]
    return [model.label if labels.count(model.label) == 1 else model.name for model in models]


def control_labels(space: Space) -> list[str]:
    return [
        f"Dimension {control.dimension}" if control.tie is Tie.NUMBERED else attribute.label
        for control, attribute in zip(space.layout, find_attributes(space.controls), strict=True)
    ]


def faults(space: Space, responses: Sequence[Response]) -> str:
    """A sentence on the controls that a model disobeys in one grid. Empty if it obeys them all."""
    if not responses:
        return ""
    if set(responses) == {Response.IDLE}:
        return "Here it barely responds to any control."
    judged = verdicts.judged(space.names)
    clauses = verdicts.faults(
        list(compress(control_labels(space), judged)), list(compress(responses, judged))
    )
    return f"Here it {'; it '.join(clauses)}." if clauses else ""


def describe_controls(space: Space) -> list[dict[str, Any]]:
    """Each control's label, unit and explanation, as JSON for the page."""
    attributes = find_attributes(space.controls)
    return [
        {
            "label": label,
            "measure": attribute.label,
            "technical": attribute.technical,
            "sentence": _control_sentence(control, attribute),
            "unit": attribute.unit,
            "whole": attribute.whole,
            "more": attribute.more,
            "less": attribute.less,
        }
        for control, attribute, label in zip(
            space.layout, attributes, control_labels(space), strict=True
        )
    ]


def describe_models(models: Sequence[ModelGrids]) -> list[dict[str, Any]]:
    """Each model's label, description and axis titles, as JSON for the page."""
    return [
        {
            "name": model.name,
            "label": label,
            "lesson": model.lesson,
            "corpus": model.space.found_from,
            "axes": list(map(_axis_title, model.space.layout)),
        }
        for model, label in zip(models, model_labels(models), strict=True)
    ]


def _control_sentence(control: Control, attribute: Attribute) -> str:
    sentence = f"{attribute.sentence} {_SCORING.get(attribute.name, '')}".strip()
    if control.tie is not Tie.NUMBERED:
        return sentence
    shown = "shown with the measure that it best predicts in the main model"
    return f"A latent dimension, {shown}. {sentence}"


def _axis_title(control: Control) -> dict[str, Any]:
    """A pad axis's title. `latent` is whether it shows latent values, or else the attribute's."""
    (attribute,) = find_attributes([control.attribute])
    if not control.tied:
        return {"name": f"Dimension {control.dimension}", "unit": "latent value", "latent": True}
    if control.tie is Tie.FOUND:
        return {"name": attribute.label, "unit": "found direction", "latent": False}
    if control.tie in (Tie.ANCHORED, Tie.TOLD):
        unit = "" if attribute.unit in attribute.label else attribute.unit
        return {"name": attribute.label, "unit": unit, "latent": False}
    return {"name": attribute.label, "unit": "latent value", "latent": True}
