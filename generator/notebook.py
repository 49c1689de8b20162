"""What a notebook shows of a bar, a tune, a take, a model and a grid.

The HTML has no script and loads nothing, so it survives being saved and shared.
"""

from base64 import b64encode
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from html import escape
from itertools import pairwise

from generator.analysis.grid import Grid, Space
from generator.display import Displayed
from generator.models.model import Model
from generator.music.bar import Bar
from generator.music.form import Segment, notes_in_segments
from generator.music.passage import Passage
from generator.music.tune import Tune, WrittenBar
from generator.pipeline.saving import Music, as_tune
from generator.pipeline.vary import Variation
from generator.render.mixer import sound_file
from generator.words import percent, printable

_BARS_IN_LINE = 8
_LONGEST = 400  # More quarter notes than this would make a notebook slow to save and to open.
# In pixels.
_MARGIN, _HEADING, _ROW, _NARROWEST, _QUARTER = 30, 30, 5, 280, 24
_WRITTEN, _VARIED = "#2a8c82", "#d1492e"


def to_html(shown: Displayed) -> str | None:
    if isinstance(shown, Variation):
        return music_html(shown, shown.varied)
    if isinstance(shown, Bar | Tune | Passage):
        return music_html(shown)
    if isinstance(shown, Grid):
        return grid_html(shown.space, shown) if shown.space else None
    return model_html(shown) if isinstance(shown, Model) else None


def music_html(music: Music, varied: Collection[int] = ()) -> str:
    """A piano roll and a player. `varied` holds the numbers of the bars to mark."""
    whole = as_tune(music)
    tune = _truncated(whole)
    facts = [whole.title, str(whole.first_bar.metre), str(whole.first_bar.key)]
    if varied:
        facts.append("varied bars in red")
    if len(tune.bars) < len(whole.bars):
        facts.append(f"to bar {max(bar.number for bar in tune.bars)} only")
    pitches = [note.pitch for note in tune.notes] or [60]
    rows = range(min(pitches) - 2, max(pitches) + 3)
    numbered = [k for k, bar in enumerate(tune.bars) if bar.number]
    lines = pairwise([0, *numbered[_BARS_IN_LINE::_BARS_IN_LINE], len(tune.bars)])
    rolls = [_roll_svg(tune, tune.bars[first:last], rows, varied) for first, last in lines]
    sound = _data_url("audio/mpeg", sound_file(tune, repeats=False))
    player = f'<audio controls src="{sound}"></audio>'
    return f"<div><p>{_text(', '.join(filter(None, facts)))}</p>{''.join(rolls)}{player}</div>"


def model_html(model: Model) -> str:
    space, findings = model.space, model.findings
    metre, axes = next(iter(space.axes.items()))
    facts = [
        ("Metres", ", ".join(map(str, space.axes))),
        (f"Latent dimensions in {metre}", str(model.latent_size(metre))),
    ]
    if findings:
        relation = "Trained on" if findings.origin.trained else "Measured against"
        facts.append((relation, findings.origin.corpus))
    if findings and findings.reproduction:
        facts.append(("Held-out bars reproduced", percent(findings.reproduction.bar_accuracy)))
    controls = [
        (
            name,
            control.moves,
            f"{low:.3g} to {high:.3g}" if name == control.attribute else "nothing",
        )
        for name, control, (low, high) in zip(
            space.names, space.layout, axes.attribute_limits, strict=True
        )
    ]
    return (
        f"<div><p><b>{_text(model.name)}</b>: {_text(model.lesson)}</p>{_table(facts)}"
        f"{_table(controls, ['Control', 'Moves', f'Asks in {metre} for'])}</div>"
    )


def grid_html(space: Space, grid: Grid) -> str:
    from generator.plots import Subject, pads_plot

    picture = pads_plot([Subject("", space, grid)]).figure.file_bytes("png", dpi=80)
    words = "For each pad, where the corpus lies, and a map of each attribute"
    return f'<img alt="{words}" src="{_data_url("image/png", picture)}">'


def _truncated(tune: Tune) -> Tune:
    """The tune, cut to the bars that are shown and played."""
    bars = tuple(bar for bar in tune.bars if bar.start < _LONGEST)
    end = bars[-1].end
    shown = [Segment(bars[0].start, end, Fraction(0))]
    return replace(
        tune,
        bars=bars,
        notes=notes_in_segments(tune.notes, shown),
        chords=tuple(chord for chord in tune.chords if chord.start < end),
        backing=tuple(
            track._replace(notes=notes_in_segments(track.notes, shown)) for track in tune.backing
        ),
    )


def _roll_svg(tune: Tune, bars: Sequence[WrittenBar], rows: range, varied: Collection[int]) -> str:
    """One line of bars as SVG, in the notebook's text colour so that it suits a dark theme."""
    start, end = bars[0].start, bars[-1].end
    scale = max(_QUARTER, _NARROWEST / float(tune.bars[-1].end - tune.bars[0].start))
    height = _HEADING + _ROW * len(rows)

    def x(time: Fraction) -> float:
        return round(_MARGIN + scale * float(time - start), 1)

    def y(pitch: int) -> int:
        return _HEADING + _ROW * (rows[-1] - pitch)

    def label(across: float, down: int, text: str) -> str:
        return f'<text x="{across}" y="{down}">{_text(text)}</text>'

    named = [pitch for pitch in rows if pitch % 12 in (0, 7)]
    rules = [f"M{_MARGIN} {y(pitch) + _ROW / 2}H{x(end)}" for pitch in named]
    rules += [f"M{x(time)} {_HEADING}V{height}" for time in (start, *(bar.end for bar in bars))]
    shapes = [f'<path d="{"".join(rules)}" stroke="currentColor" opacity="0.25"/>']
    shapes += [label(0, y(pitch) + _ROW, bars[0].key.name(pitch)) for pitch in named]
    headings = {mark.time: mark.text for mark in tune.marks if mark.kind == "heading"}
    for bar in bars:
        shapes.append(label(x(bar.start), 12, f"{bar.number or ''} {headings.get(bar.start, '')}"))
    shapes += [label(x(at), 25, text) for at, text, _ in tune.chords if start <= at < end]
    marked = [(bar.start, bar.end) for bar in bars if bar.number in varied]
    for note in (note for note in tune.notes if note.start < end and note.end > start):
        left, right = x(max(note.start, start)), x(min(note.end, end))
        colour = _VARIED if any(low <= note.start < high for low, high in marked) else _WRITTEN
        position = f'x="{left}" y="{y(note.pitch)}" width="{max(right - left - 1, 1):.1f}"'
        shapes.append(f'<rect {position} height="{_ROW}" fill="{colour}"/>')
    return (
        f'<svg role="img" aria-label="Piano roll" viewBox="0 0 {x(end) + 1} {height + 4}" '
        f'width="{x(end) + 1}" fill="currentColor" font-size="10" font-family="sans-serif" '
        f'style="display: block; max-width: 100%; height: auto">{"".join(shapes)}</svg>'
    )


def _table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        each = (f'<{tag} style="text-align: left">{_text(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(each)}</tr>" if cells else ""

    return f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def _text(text: str) -> str:
    """The text escaped for HTML, and for notebooks, which take dollar signs as mathematics."""
    return escape(printable(text)).replace("$", "<span>$</span>")


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
