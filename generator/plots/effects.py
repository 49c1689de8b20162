"""Asked against delivered, and the effect matrix."""

import numpy as np

from generator.analysis import scores
from generator.analysis.grid import CONTROLS
from generator.analysis.verdicts import judged
from generator.plots.subject import Plot, Subject
from generator.report.answer import score


def asked_against_delivered(subject: Subject) -> Plot:
    grid, names, correlations = subject.grid, subject.space.names, scores.obedience(subject.values)
    figure = subject.figure(
        f"asked against delivered, over {grid.steps**CONTROLS:,} cells", 11, 3.3
    )
    levels, rows = np.arange(grid.steps) + 1, []
    for k, axes in enumerate(figure.subplots(1, CONTROLS)):
        low, mean, high = scores.delivered(subject.values, k)
        asks = judged(names)[k]
        across = grid.asked[k] if asks else levels
        axes.fill_between(across, low, high, color="C3", alpha=0.2, lw=0, label="80% of cells")
        axes.plot(across, mean, "o-", color="C3", markersize=3, label="mean")
        if asks:
            axes.plot(across, across, "--", color="0.4", label="as asked")
        else:  # so that a dimension that does little looks flat
            axes.update_datalim([(1, value) for value in grid.asked[k]])
            axes.autoscale_view()
        axes.set(
            title=f"{subject.labels[k]} (rank r = {score(correlations[k])})",
            xlabel="asked" if asks else "level",
            ylabel=subject.quantity(k),
        )
        pair = names[k], subject.space.controls[k]
        rows += [
            [*pair, level, asked if asks else "", *each, correlations[k]]
            for level, asked, *each in zip(levels, grid.asked[k], mean, low, high, strict=True)
        ]
    keys = max((axes.get_legend_handles_labels() for axes in figure.axes), key=lambda k: len(k[0]))
    figure.legend(*keys, loc="outside lower center", ncols=3, frameon=False)
    header = "control attribute level asked mean percentile_10 percentile_90 rank_correlation"
    return Plot("asked-delivered", figure, header.split(), rows)


def effect_matrix(subject: Subject) -> Plot:
    effects = scores.effects(subject.values, subject.grid.asked)
    figure = subject.figure("what each control moves", 6, 4.6)
    axes, places, most = figure.subplots(), np.arange(CONTROLS), max(1, np.abs(effects).max())
    mesh = axes.pcolormesh(places, places, effects, cmap="RdBu", vmin=-most, vmax=most)
    figure.colorbar(mesh, label="lowest level to highest, as a share of the attribute’s span")
    for control, attribute in np.ndindex(effects.shape):
        effect = float(effects[control, attribute])
        ink = "white" if abs(effect) > 0.6 * most else "black"
        axes.text(attribute, control, score(effect), ha="center", va="center", color=ink)
    axes.set_xticks(places, [each.label for each in subject.attributes], rotation=20, ha="right")
    axes.set_yticks(places, subject.labels)
    axes.set(xlabel="attribute measured", ylabel="control moved", aspect="equal")
    axes.invert_yaxis()
    rows = [[name, *row] for name, row in zip(subject.space.names, effects, strict=True)]
    return Plot("effects", figure, ["control", *subject.space.controls], rows)
