"""Assemble `report.html` from each model's answers to the five questions."""

from collections.abc import Sequence

from generator.analysis.grid import ModelGrids, Tie
from generator.models.model import Model
from generator.music.attributes import find_attributes
from generator.music.bar import Bar, note_name
from generator.music.slots import BarGroup
from generator.remarks import named_bars
from generator.render.instruments import Sound
from generator.report.charts import Answer
from generator.report.internals import MOVE, examine_dimensions, examine_layers
from generator.report.obedience import Levels, examine_controls, levels_of
from generator.report.training_data import examine_provenance, examine_realism
from generator.site.document import spell_bar
from generator.site.page import sound_data
from generator.site.templates import data_asset, render_page, script_asset, template_asset
from generator.site.wording import model_labels
from generator.words import coefficient, listed, percent

QUESTIONS = {
    "obedience": "Do the controls obey?",
    "dimensions": "What is in the other dimensions?",
    "layers": "Where does the network learn each attribute?",
    "provenance": "What did it learn from?",
    "realism": "Do its variations pass for real bars?",
}


def report_files(
    *,
    title: str,
    tempo: float,
    models: Sequence[Model],
    grids: Sequence[ModelGrids],
    slots: Sequence[BarGroup],
    sound: Sound,
) -> dict[str, bytes]:
    """`report.html` and its assets, by relative path.

    The pads are tried on one bar: the first of those that the most models take.
    """
    main = grids[0]
    varied = [index for index, grid in enumerate(main.grids) if grid]
    index = max(varied, key=lambda at: sum(each.grids[at] is not None for each in grids))
    first = main.grids[index]
    assert first is not None
    examined = [
        {
            "name": model.name,
            "label": label,
            "lesson": model.lesson,
            "found": any(control.tie is Tie.FOUND for control in model.space.layout),
            **_answers(model, own, main, index),
        }
        for model, own, label in zip(models, grids, model_labels(grids), strict=True)
    ]
    styles = [template_asset("base.css"), template_asset("report.css")]
    script = script_asset("report.js")
    notes = data_asset("sound.js", sound_data(sound))
    page = render_page(
        "report.html",
        title=title,
        tempo=tempo,
        attributes=find_attributes(main.space.controls),
        models=examined,
        source=first.source,
        slot=index,
        scored=named_bars(slots[index].numbers),
        questions=QUESTIONS,
        requests=_requests(grids, index),
        move=MOVE,
        spell=spell_bar,
        note_names=_note_names,
        coefficient=coefficient,
        percent=percent,
        styles=styles,
        script=script,
        sound=notes,
    )
    return {**dict([*styles, script, notes]), "report.html": page}


def _answers(model: Model, own: ModelGrids, main: ModelGrids, index: int) -> dict[str, Answer]:
    """One model's answer to each of `QUESTIONS`, for the bar at `index`."""
    attributes, findings = find_attributes(model.space.controls), model.findings
    grid, first = own.grids[index], main.grids[index]
    assert findings is not None and first is not None
    return {
        "obedience": examine_controls(grid, model.space)
        if grid
        else Answer(f"It sits this bar out. {own.reasons[index]}", headline="It sits this bar out"),
        "dimensions": examine_dimensions(model, findings, grid, attributes),
        "layers": examine_layers(model, findings, first, attributes),
        "provenance": examine_provenance(findings),
        "realism": examine_realism(findings),
    }


def _requests(models: Sequence[ModelGrids], index: int) -> dict[tuple[Levels, ...], str]:
    """Each different table of requests, with the models that get it. Transposition can alter it."""
    asked: dict[tuple[Levels, ...], list[str]] = {}
    for model, label in zip(models, model_labels(models), strict=True):
        if grid := model.grids[index]:
            asked.setdefault(levels_of(grid, model.space), []).append(label)
    return {levels: listed(labels) for levels, labels in asked.items()}


def _note_names(bar: Bar) -> str:
    return " ".join(note_name(note.pitch) for note in bar.notes) or "silence"
