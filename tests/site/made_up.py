"""Sites from made-up grids, whose right answers are known without a model."""

from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np

from generator.analysis.grid import (
    STEPS,
    Axes,
    Control,
    Directions,
    Grid,
    ModelGrids,
    Space,
    Tie,
    level_values,
)
from generator.music.attributes import DEFAULT_CONTROLS
from generator.music.bar import LOWEST, METRES, Bar, tick_count, tick_times
from generator.music.context import Request
from generator.music.key import Key
from generator.music.metre import COMMON_TIME
from generator.music.passage import Passage
from generator.music.shape import Shape
from generator.music.tune import Backing, Tune, WrittenBar, WrittenNote
from generator.render.audio import mp3_bytes
from generator.render.instruments import Sample, Sound
from generator.site.page import instrument_files
from tests.slots import groups

LIMITS = np.array([[1.0, 19.0], [0.0, 18.0], [2.0, 11.0], [0.0, 9.0]])
SOURCE = Bar.from_notes([(0, 6, 60), (6, 12, 64), (12, 18, 67), (18, 24, 64)])
OTHER_SOURCE = Bar.from_notes([(0, 12, 72), (12, 21, 69)])
THIRD_SOURCE = Bar.from_notes([(0, 18, 62), (18, 24, 65)])
SILENCE = Bar.from_notes([])
BACKING = (
    Backing("Bass", 32, False, (WrittenNote(Fraction(0), Fraction(8), 45),)),
    Backing("Drums", 0, True, (WrittenNote(Fraction(6), Fraction(1, 4), 42),)),
)
POSITION = (0.4, 3.5, 2.0, 3.3)
ONSET_ORDER = (0, 12, 6, 18, 3, 15, 9, 21, 1, 13, 7, 19, 5)
SHORT_ONSET_ORDER = (0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5)


def variation(complexity, span, density, jump, metre=COMMON_TIME):
    """A bar for four levels from 0 to 9. It obeys range and density; the others just change it."""
    width = tick_count(metre)
    starts = sorted((ONSET_ORDER if width == 24 else SHORT_ONSET_ORDER)[: density + 2])
    if complexity % 2:
        starts[-1] += 1
    low = 60 - complexity // 2
    pitches = [low, low + 2 * span] + [low + min(jump, 2 * span)] * density
    return Bar.from_notes(zip(starts, [*starts[1:], width], pitches, strict=True), metre)


@cache
def _cells(steps, metre):
    levels = np.rint(np.linspace(0, 9, steps)).astype(int)
    cells = (levels[list(cell)].tolist() for cell in np.ndindex((steps,) * 4))
    return np.array([variation(*cell, metre).ticks for cell in cells]).reshape(*(steps,) * 4, -1)


def grid(source=SOURCE, *, steps=STEPS, reconstruction=None, cells=None, lowest=LOWEST):
    cells = _cells(steps, source.metre) if cells is None else cells
    return Grid(
        request=Request.of(source),
        reconstruction=reconstruction or source,
        cells=cells,
        # Slices at the top level, so that they cannot be mistaken for those at the input.
        surfaces=np.stack([cells[:, :, -1, -1], cells[-1, -1]]),
        position=np.array(POSITION) * (steps - 1) / 9,
        latent_levels=level_values(np.array([[-2.0, 2.0]] * 4), steps),
        asked=level_values(LIMITS, steps),
        lowest=lowest,
    )


def constant_grid(source, bar=None, *, steps=STEPS):
    """Every cell is `bar`, or else the source."""
    ticks = (bar or source).array
    return grid(source, steps=steps, cells=np.broadcast_to(ticks, (*(steps,) * 4, len(ticks))))


def space(tie=Tie.ANCHORED, controls=DEFAULT_CONTROLS, limits=LIMITS):
    pad_density = np.zeros((2, STEPS, STEPS), dtype=int)
    pad_density[:, 2, 7] = 1437
    attribute_density = np.zeros((STEPS,) * 4, dtype=int)
    attribute_density[:, :, 2, :] = 10  # Many bars of four notes, and no others.
    axes = Axes(
        directions=Directions(np.eye(4), np.eye(4), np.zeros(4)),
        latent_limits=np.array([[-2.0, 2.0]] * 4),
        attribute_limits=limits,
        whole=np.zeros(4, bool),
        snapped=np.zeros(4, bool),
        pad_density=pad_density,
        attribute_density=attribute_density,
    )
    ties = [tie] * 4 if isinstance(tie, Tie) else tie
    layout = tuple(map(Control, controls, ties, range(4)))
    return Space(layout, dict.fromkeys(METRES, axes))


def model(name, grids, own_space=None, label=None):
    """A grid of None is a bar that the model sits out."""
    reasons = tuple(None if each else "This model knows only bars of 4/4." for each in grids)
    lesson = f"The lesson of {name}."
    return ModelGrids(
        name, label or name.capitalize(), lesson, own_space or space(), tuple(grids), reasons
    )


def models(sources=(SOURCE,), steps=STEPS):
    """A model that obeys two controls, one that ignores the first pad, and one that ignores all.

    The last two take only 4/4. Equal sources share a grid, as in a build.
    """

    def grids(make, metres):
        made = {bar: make(bar) for bar in set(sources) if bar and bar.notes and bar.metre in metres}
        return [made.get(bar) for bar in sources]

    def second_pad_only(bar):
        cells = _cells(steps, bar.metre)
        return grid(bar, steps=steps, cells=np.broadcast_to(cells[0, -1], cells.shape))

    return [
        model("lsr", grids(lambda bar: grid(bar, steps=steps), METRES), label="Steered"),
        model("paper", grids(second_pad_only, [COMMON_TIME]), space(Tie.ORDERED)),
        model(
            "plain",
            grids(lambda bar: constant_grid(bar, steps=steps), [COMMON_TIME]),
            space(Tie.NONE),
        ),
    ]


def tune_of(bars):
    """Consecutive bars in C major, numbered from 3."""
    written, notes, start = [], [], Fraction(0)
    for number, bar in enumerate(bars, 3):
        times = [start + time for time in tick_times(bar.metre)]
        written.append(WrittenBar(number, start, bar.metre.length, bar.metre, Key(0)))
        notes += [WrittenNote(times[a], times[b] - times[a], pitch) for a, b, pitch in bar.notes]
        start = times[-1]
    return Tune("", tuple(written), tuple(notes))


@cache
def sound(name, program, overtone=0):
    """Steady tones, an octave apart, that begin at once and stop at once."""
    rate, click, length = 22050, 0.05, 0.5
    audio = np.zeros(rate * 3)
    audio[round(click * rate)] = 0.9
    samples = []
    for index, pitch in enumerate((57, 69, 81)):
        start = 0.3 + 0.7 * index
        phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * np.arange(length * rate) / rate
        first = round(start * rate)
        audio[first : first + len(phase)] = 0.3 * np.sin(phase) + overtone * np.sin(3 * phase)
        samples.append(Sample(pitch, start, start + 0.1, start + 0.2, decay=0.0))
    mp3 = mp3_bytes(audio.astype(np.float32), 64)
    return Sound(name, name.capitalize(), program, mp3, click, 0.005, tuple(samples))


def files(
    music=(SOURCE,),
    grids=models,
    *,
    title="A made-up tune",
    remarks=(),
    metres=METRES,
    tempo=120,
    first_sound=0,
    blind=False,
):
    """`music` is a `Tune` or its bars. `grids` is the models, or makes them from the bars."""
    tune = music if isinstance(music, Tune) else tune_of(music)
    shape = Shape(tuple(metres))
    bars = [getattr(group, "bar", None) for group in groups(tune, shape)]
    sounds = [sound("piano", 0), sound("fiddle", 40, 0.2), sound("flute", 73, 0.05)]
    return instrument_files(
        title=title,
        passage=Passage(replace(tune, title=title), remarks),
        shape=shape,
        models=grids(bars) if callable(grids) else grids,
        tempo=tempo,
        sounds=[sounds.pop(first_sound), *sounds],
        blind=blind,
    )


def write_site(folder, *arguments, **options):
    for path, content in files(*arguments, **options).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder
