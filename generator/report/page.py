"""The files of the report."""

from collections.abc import Sequence

from generator.analysis.findings import MOVE, Diagnosis
from generator.analysis.grid import ModelGrids
from generator.music.bar import BEATS, PITCHES, TICK_BEATS, Bar, codes, note_name
from generator.render.sound import Sound
from generator.report.dimensions import examine_dimensions
from generator.report.layers import examine_layers
from generator.report.obedience import examine_controls
from generator.report.provenance import examine_provenance
from generator.site.data import sound_data
from generator.site.templates import data_asset, render_page, script_asset, template_asset

_SCRIPTS = ("logic/bars", "audio/sampler", "audio/player", "library", "report")


def report_files(
    *,
    title: str,
    tempo: float,
    models: Sequence[ModelGrids],
    diagnoses: Sequence[Diagnosis],
    sound: Sound,
) -> dict[str, bytes]:
    """`report.html` and its assets, by relative path. It examines the tune's first bar."""
    controls, first = models[0].space.controls, models[0].grids[0]
    examined = [
        {
            "name": model.name,
            "recipe": model.space.recipe,
            # The pads carry the main model's labels, so both models answer to those.
            "obedience": examine_controls(model.judged_by(models[0], 0), controls),
            "dimensions": examine_dimensions(
                diagnosis, model.space.controls, model.grids[0].reconstruction
            ),
            "layers": examine_layers(diagnosis, model.space.controls),
            "provenance": examine_provenance(diagnosis.findings),
        }
        for model, diagnosis in zip(models, diagnoses, strict=True)
    ]

    def picture(bar: Bar) -> dict[str, object]:
        boxes = [
            (100 * TICK_BEATS[start] / BEATS, 100 * TICK_BEATS[end] / BEATS, pitch - first.lowest)
            for start, end, pitch in bar.notes
        ]
        return {
            "path": "".join(
                f"M{left + 0.5:.1f} {PITCHES - row}H{right - 0.5:.1f}" for left, right, row in boxes
            ),
            "names": " ".join(note_name(note.pitch) for note in bar.notes) or "silence",
            "text": f"{first.lowest}.{codes(bar.array, first.lowest)[0]}",
        }

    styles = [template_asset("base.css"), template_asset("report.css")]
    script = script_asset("report.js", _SCRIPTS)
    notes = data_asset("sound.js", sound_data(sound))
    page = render_page(
        "report.html",
        title=title,
        tempo=tempo,
        controls=controls,
        models=examined,
        source=first.source,
        move=MOVE,
        picture=picture,
        styles=styles,
        script=script,
        sound=notes,
    )
    return {**dict([*styles, script, notes]), "report.html": page}
