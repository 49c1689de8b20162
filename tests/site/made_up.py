"""Sites from made-up grids, whose right answers are known without a model."""

from functools import cache

import lameenc
import numpy as np

from generator.analysis.grid import STEPS, Grid, ModelGrids, Space, level_values
from generator.music.attributes import DEFAULT_CONTROLS
from generator.music.bar import LOWEST, TICKS, Bar
from generator.music.tune import Tune
from generator.render.media import MediaFolders
from generator.render.sound import Sample, Sound
from generator.site.instrument import instrument_files

LIMITS = np.array([[1.0, 19.0], [0.0, 18.0], [2.0, 11.0], [0.0, 9.0]])
SOURCE = Bar.from_notes([(0, 6, 60), (6, 12, 64), (12, 18, 67), (18, 24, 64)])
OTHER_SOURCE = Bar.from_notes([(0, 12, 72), (12, 21, 69)])
SILENCE = Bar.from_notes([])
POSITION = (0.4, 3.5, 2.0, 3.3)
ONSET_ORDER = (0, 12, 6, 18, 3, 15, 9, 21, 1, 13, 7, 19, 5)


def variation(complexity, span, density, jump):
    """A bar for four levels from 0 to 9. It obeys range and density; the others just change it."""
    starts = sorted(ONSET_ORDER[: density + 2])
    if complexity % 2:
        starts[-1] += 1
    low = 60 - complexity // 2
    pitches = [low, low + 2 * span] + [low + min(jump, 2 * span)] * density
    return Bar.from_notes(zip(starts, [*starts[1:], TICKS], pitches, strict=True))


@cache
def _cells(steps):
    levels = np.rint(np.linspace(0, 9, steps)).astype(int)
    bars = [variation(*levels[list(cell)].tolist()).ticks for cell in np.ndindex((steps,) * 4)]
    return np.array(bars).reshape(*(steps,) * 4, TICKS)


def grid(source=SOURCE, *, steps=STEPS, reconstruction=None, cells=None, lowest=LOWEST):
    cells = _cells(steps) if cells is None else cells
    return Grid(
        source=source,
        reconstruction=reconstruction or source,
        cells=cells,
        # Slices at the top level, so that they cannot be mistaken for those at the input.
        surfaces=np.stack([cells[:, :, -1, -1], cells[-1, -1]]),
        position=np.array(POSITION) * (steps - 1) / 9,
        latent_levels=level_values(np.array([[-2.0, 2.0]] * 4), steps),
        asked=level_values(LIMITS, steps),
        lowest=lowest,
    )


def space(recipe="steered", controls=DEFAULT_CONTROLS):
    pad_density = np.zeros((2, STEPS, STEPS), dtype=int)
    pad_density[:, 2, 7] = 900
    attribute_density = np.zeros((STEPS,) * 4, dtype=int)
    attribute_density[:, :, 2, :] = 10  # Many bars of four notes, and no others.
    latent_limits = np.array([[-2.0, 2.0]] * 4)
    return Space(recipe, controls, latent_limits, LIMITS, pad_density, attribute_density)


def models(sources=(SOURCE,), steps=STEPS):
    """A model that obeys two controls, and a plain one that ignores all four."""
    unmoved = [np.broadcast_to(bar.array, (*(steps,) * 4, TICKS)) for bar in sources]
    plain = [grid(bar, steps=steps, cells=c) for bar, c in zip(sources, unmoved, strict=True)]
    return [
        ModelGrids("lsr", space(), tuple(grid(bar, steps=steps) for bar in sources)),
        ModelGrids("plain", space("plain"), tuple(plain)),
    ]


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
    encoder = lameenc.Encoder()
    encoder.set_channels(1)
    encoder.set_in_sample_rate(rate)
    encoder.set_bit_rate(64)
    mp3 = encoder.encode((audio * 32767).astype("<i2").tobytes()) + encoder.flush()
    return Sound(name, name.capitalize(), program, bytes(mp3), click, 0.005, tuple(samples))


def files(grids=None, *, title="A made-up tune", mp3="mp3/a", changes=()):
    grids = grids or models()
    bars = tuple(each.source for each in grids[0].grids)
    return instrument_files(
        title=title,
        tune=Tune(title, bars, tuple(range(3, 3 + len(bars))), changes=changes),
        tempo=120,
        models=grids,
        media=[MediaFolders("midi/a", mp3, "png/a")] * len(bars),
        sounds=[sound("piano", 0), sound("fiddle", 40, 0.2), sound("flute", 73, 0.05)],
    )


def write_site(folder, grids=None, **options):
    for path, content in files(grids, **options).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder
