"""From a checkpoint and a tune to a site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from joblib import delayed

from generator.analysis.grid import CONTROLS, STEPS, ModelGrids
from generator.formats import read_tune
from generator.models.locate import (
    BUNDLED,
    DEFAULT_CHECKPOINT,
    DEFAULT_COMPARISON,
    locate_checkpoint,
)
from generator.music.bar import LOWEST, shift_into_range
from generator.music.drawing import text_roll
from generator.music.tune import DEFAULT_TEMPO, FASTEST, SLOWEST, Tune
from generator.output.folder import check_folder, open_folder
from generator.pipeline.cells import Catalogue
from generator.pipeline.limits import PAGES_BYTES, check_request
from generator.pipeline.sounds import main_instrument, other_instrument
from generator.progress import progress_bar, remark
from generator.render.instruments import INSTRUMENTS, find_instrument
from generator.report.page import report_files
from generator.site.instrument import instrument_files
from generator.workers import in_background

DEFAULT_TUNE = Path(__file__).parents[1] / "assets" / "tunes" / "arkansas-traveller.mid"
# The only names that stay the same from build to build, in the order in which they are replaced.
_ENTRIES = ("cells.csv", "report.html", "index.html")


@dataclass(frozen=True)
class Built:
    """What a build made."""

    index: Path
    cells: int
    distinct_bars: int
    rendered_bars: int
    """The others were reused from an earlier build."""
    size: int
    """In bytes."""


def build(
    checkpoint: str | Path = DEFAULT_CHECKPOINT,
    *,
    compare: str | Path | bool | None = True,
    input: str | Path | None = None,
    track: int | None = None,
    tune: int | None = None,
    bar: int | None = None,
    bars: int = 1,
    steps: int = STEPS,
    tempo: float | None = None,
    instrument: str = "piano",
    soundfont: str | Path | None = None,
    mp3: bool = True,
    title: str | None = None,
    out: str | Path = "build",
    device: str = "auto",
    jobs: int | None = None,
) -> Built:
    """Write a site to `out`. The options are those of the `build` command.

    `compare` is a second checkpoint, False for none, or True for the bundled plain model when the
    main one is the bundled `lsr.pt`.

    >>> build("lsr.pt", input="reel.abc", bars=4, mp3=False).index  # doctest: +SKIP
    """
    root, font = Path(out), None if soundfont is None else Path(soundfont)
    paths = _checkpoints(checkpoint, compare)
    check_request(steps, bars, len(paths), tempo, jobs)
    first = find_instrument(instrument, any_program=font is not None).name
    check_folder(root)
    file = DEFAULT_TUNE if input is None else input
    melody = read_tune(file, track=track, tune=tune, bar=bar, bars=bars)
    melody, tempo = _settle_tempo(melody, tempo)
    title = title or melody.title

    lowests = sorted({LOWEST - shift_into_range(each) for each in melody.bars})
    calls = [delayed(main_instrument)(instrument, font, lowests, tempo, mp3)]
    calls += [delayed(other_instrument)(name, lowests) for name in INSTRUMENTS if name != first]
    with in_background(calls, jobs) as instruments:
        # torch takes over a second to import, which the workers spend starting up.
        from generator.analysis.diagnosis import diagnose
        from generator.pipeline.decode import decode_grids, load_models

        models = load_models(paths, device)
        (sound, renderers), *other_sounds = instruments

    for role, path in zip(("Model", "Compared with"), paths, strict=False):
        remark(f"{role}: {path}")
    remark("\n".join([f"Input: {melody.title}, from bar {melody.numbers[0]}", *melody.changes]))
    grids = decode_grids(models, paths, melody, steps)
    _point_out_inexact_copies(grids, melody)
    catalogue = Catalogue(grids, renderers)
    if (estimate := catalogue.estimated_bytes()) > PAGES_BYTES:
        remark(
            f"This site will take about {estimate / 1e9:.1f} GB, past GitHub Pages' limit of 1 GB. "
            "To publish it there, use --no-mp3 or fewer --bars or --steps."
        )

    with open_folder(root) as folder:
        batches = list(catalogue.batches(folder.claim([*_ENTRIES, *catalogue.paths()])))
        rendered = sum(len(batch) for _, batch in batches)
        calls = [delayed(renderer.render)(batch, folder.writer) for renderer, batch in batches]
        with in_background(calls, jobs) as finished:
            # The pages are made while the workers render.
            media = [renderers[grid.lowest].folders for grid in grids[0].grids]
            sounds = [sound, *other_sounds]
            diagnoses = [diagnose(model, grids[0].grids[0]) for model in models]
            pages = {
                **instrument_files(
                    title=title, tune=melody, tempo=tempo, models=grids, media=media, sounds=sounds
                ),
                **report_files(
                    title=title, tempo=tempo, models=grids, diagnoses=diagnoses, sound=sound
                ),
                "cells.csv": catalogue.csv(),
            }
            with progress_bar("Rendering", rendered, "bar") as progress:
                for count in finished:
                    progress.update(count)
        for asset in folder.claim(pages.keys() - _ENTRIES):
            folder.writer.write(asset, pages[asset])
        folder.publish({name: pages[name] for name in _ENTRIES})
        cells = len(grids) * len(melody.bars) * steps**CONTROLS
        return Built(root / "index.html", cells, len(catalogue), rendered, folder.size())


def _checkpoints(checkpoint: str | Path, compare: str | Path | bool | None) -> list[Path]:
    main = locate_checkpoint(checkpoint)
    if isinstance(compare, str | Path):
        return [main, locate_checkpoint(compare)]
    if compare and main.samefile(BUNDLED / DEFAULT_CHECKPOINT):
        return [main, BUNDLED / DEFAULT_COMPARISON]
    return [main]


def _settle_tempo(melody: Tune, asked: float | None) -> tuple[Tune, float]:
    tempo = round(float(asked or melody.tempo or DEFAULT_TEMPO), 2)
    if SLOWEST <= tempo <= FASTEST:
        return melody, tempo
    playable = float(min(max(tempo, SLOWEST), FASTEST))
    change = f"The tempo was changed from {tempo:g} to {playable:g}, the nearest that a site plays."
    return replace(melody, changes=(*melody.changes, change)), playable


def _point_out_inexact_copies(models: Sequence[ModelGrids], melody: Tune) -> None:
    for model in models:
        for number, grid in zip(melody.numbers, model.grids, strict=True):
            if grid.reconstruction != grid.source:
                remark(
                    f"{model.name} does not reproduce bar {number} exactly. The input:\n"
                    f"{text_roll(grid.source)}\nThe model's copy:\n{text_roll(grid.reconstruction)}"
                )
