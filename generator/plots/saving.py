"""Every figure as a picture, and its numbers as a CSV."""

import csv
import io
from typing import Any

import matplotlib

from generator.analysis.grid import CONTROLS
from generator.plots.effects import asked_against_delivered, effect_matrix
from generator.plots.pads import pad_maps
from generator.plots.rolls import roll_strip
from generator.plots.subject import Plot, Subject

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # many publishers refuse the default, Type 3
    "text.parse_math": False,  # a model's name may hold a dollar sign
}


def figure_files(subject: Subject, format: str) -> dict[str, bytes]:
    """By file name."""
    files = {}
    with matplotlib.rc_context(_STYLE):
        plots = [pad_maps(subject), asked_against_delivered(subject), effect_matrix(subject)]
        for plot in plots + [roll_strip(subject, control) for control in range(CONTROLS)]:
            picture = io.BytesIO()
            plot.figure.savefig(picture, format=format)
            files[f"{plot.name}.{format}"] = picture.getvalue()
            files[f"{plot.name}.csv"] = _as_csv(plot)
    return files


def _as_csv(plot: Plot) -> bytes:
    text = io.StringIO()
    rows = ([f"{x:.8g}" if isinstance(x, float) else x for x in row] for row in plot.rows)
    csv.writer(text, lineterminator="\n").writerows([plot.header, *rows])
    return text.getvalue().encode()
