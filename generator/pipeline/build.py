"""The `build` command: from a model and a tune to a site."""

import ctypes
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union, Unpack

from joblib import delayed
from threadpoolctl import threadpool_limits

from generator.analysis.grid import CONTROLS, STEPS
from generator.arguments import BarCount, Device, Jobs, Steps, checked
from generator.errors import LatentPadsError
from generator.formats.reader import Selection, read_tune
from generator.models.sources import DEFAULT_CHECKPOINT
from generator.music.bar import LOWEST, PITCHES, shift_into_range
from generator.music.chords import accompaniment
from generator.music.passage import Passage, published, pulse_length, with_whole_slots
from generator.music.slots import Slot, TuneView, Unvaried, slot_remarks
from generator.music.tune import DEFAULT_TEMPO, FASTEST, SLOWEST, Tempo
from generator.output.folder import check_folder
from generator.pipeline.models import (
    Compared,
    choose_models,
    decode_grids,
    introduce,
    open_models,
    report_gaps,
)
from generator.pipeline.site_files import Built, CellFiles, cells_csv, write_site
from generator.progress import say
from generator.remarks import COMMAND, Kind
from generator.render.instruments import (
    INSTRUMENTS,
    Bank,
    find_instrument,
    open_bank,
    page_sound,
    recordings_notice,
    sampled_pitches,
)
from generator.site.packages import Pack, load_packages
from generator.site.study import check_study, on_shared_bars
from generator.site.templates import PageExtension, template_source
from generator.words import listed, printable
from generator.workers import in_background

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI

    from generator.models.model import Model


DEFAULT_TUNE = Path(__file__).parents[1] / "assets" / "tunes" / "arkansas-traveller.mid"
MOST_CELLS, MOST_RENDERED_CELLS = 10_000_000, 1_500_000


@checked
def build(
    checkpoint: str | Path | object = DEFAULT_CHECKPOINT,
    *,
    model: str | Path | object | None = None,
    corpus: str | Path | None = None,
    controls: Sequence[str | int] | None = None,
    compare: Compared = True,
    input: Union[str, Path, "PrettyMIDI", None] = None,
    bars: BarCount = 1,
    steps: Steps = STEPS,
    tempo: Tempo | None = None,
    instrument: str | int = "piano",
    soundfont: str | Path | None = None,
    mp3: bool = True,
    render_all: bool = False,
    live: bool = False,
    blind: bool = False,
    title: str | None = None,
    out: str | Path = "build",
    device: Device = "auto",
    jobs: Jobs | None = None,
    **selection: Unpack[Selection],
) -> Built:
    """Write a site to `out`. The options are those of the `build` command.

    A model is a checkpoint's path, a loaded checkpoint, a `.py` file, or any object with `encode`
    and `decode`. `compare` is one or a list of them, False for none, or True for the other bundled
    models when the main one is the bundled `lsr.pt`.
    """
    # 1. Make the checks that take no time.
    sources = choose_models(checkpoint, model, compare)
    if blind:
        check_study(len(sources), live=live, render_all=render_all)
    played_on = find_instrument(instrument, any_program=soundfont is not None)
    check_folder(Path(out))

    # 2. Read the music, and gather what else the site needs.
    file = DEFAULT_TUNE if input is None else input
    read = partial(read_tune, file, **selection)
    passage = read(bars=bars)
    _check_size(steps**CONTROLS * len(sources), len(passage.bars), render_all)
    bank = open_bank(played_on, None if soundfont is None else Path(soundfont))
    packages = load_packages() if live else None

    # 3. Open the models. That imports torch, which takes as long as the workers take to start.
    with in_background(_sound_calls(passage, bank), jobs) as prepared:
        models = open_models(
            sources, corpus=corpus, controls=controls, device=device, survey=not blind
        )
        sounds = list(prepared)
    extension = _live_extension(packages, models, steps) if packages else None

    # 4. Decode a grid for each bar.
    shape = models[0].shape
    passage, tempo = _playable_tempo(with_whole_slots(passage, bars, shape, read), tempo)
    groups = TuneView(passage.tune, shape).groups
    introduce(models)
    _print_input(passage, groups)
    if render_all and sum(isinstance(each, Slot) for each in groups) == 1:
        say(COMMAND.sentence(Kind.RENDER_ALL_UNUSED.remark()))
    passage = published(passage)
    grids = decode_grids(models, groups, steps)
    report_gaps(grids, groups)
    if blind:
        grids = on_shared_bars(grids)
    _release_memory()

    # 5. Write the cells' files and the pages.
    heading = printable(title or passage.title)

    def make_pages(tables: Sequence[str]) -> dict[str, bytes]:
        # Even these imports wait until the workers are busy.
        from generator.report.page import report_files
        from generator.site.page import instrument_files

        pages = instrument_files(
            title=heading,
            passage=passage,
            shape=shape,
            models=grids,
            tempo=tempo,
            sounds=sounds,
            live=extension,
            blind=blind,
            tables=tables,
        )
        if not blind:
            pages |= report_files(
                title=heading,
                tempo=tempo,
                models=models,
                grids=grids,
                slots=groups,
                sound=sounds[0],
            )
        return pages | {"NOTICE.txt": _notice(bank)}

    quarters_per_minute = tempo * pulse_length(passage.tune.first_bar.metre)
    cell_files = CellFiles(
        passage.tune,
        [] if blind else groups,
        grids,
        tempo=quarters_per_minute,
        bank=bank,
        mp3=mp3,
        every_bar=render_all,
    )
    cells = steps**CONTROLS * sum(grid is not None for each in grids for grid in each.grids)
    table = cells_csv(grids, groups, cell_files)
    inputs = [Path(file)] if isinstance(file, str | Path) else []
    from generator.models.torch_network import one_thread

    # While the workers fill the cores, torch's and NumPy's threads would only spin and wait.
    with one_thread(), threadpool_limits(1, "blas"):
        return write_site(
            Path(out),
            cell_files,
            make_pages,
            table,
            cells=cells,
            jobs=jobs,
            inputs=inputs,
            blind=blind,
        )


def _sound_calls(passage: Passage, first: Bank) -> list[Any]:
    """A `joblib.delayed` call that makes the page's `Sound` for each instrument, from `first`."""
    lowests = [LOWEST - shift_into_range(bar) for bar in passage.bars] or [LOWEST]
    parts = [part for part in accompaniment(passage.tune) if not part.drums]
    bass = min((note.pitch for part in parts for note in part.notes), default=None)
    pitches = sampled_pitches(range(min(lowests), max(lowests) + PITCHES), bass)
    others = [
        open_bank(each) for name, each in INSTRUMENTS.items() if name != first.instrument.name
    ]
    return [delayed(page_sound)(bank, pitches) for bank in (first, *others)]


def _notice(bank: Bank) -> bytes:
    """The content of `NOTICE.txt`: the licences of our code and of the bundled recordings."""
    sections = ["This site's pages and scripts are from Latent Pads.\n", template_source("LICENSE")]
    if not bank.is_bundled:
        sections.append(
            f"The instrument '{bank.instrument.label}' was recorded from a SoundFont that this "
            "site's maker chose.\nThe rest is about the other instruments.\n"
        )
    return "\n".join([*sections, recordings_notice().decode()]).encode()


def _live_extension(
    packages: dict[str, Pack], models: Sequence["Model"], steps: int
) -> PageExtension:
    from generator.site.live import live_files

    extension = live_files(packages, models, steps)
    names = listed(model.name for model in models)
    say(f"This live site publishes the weights of {names}.")
    return extension


def _release_memory() -> None:
    """Have glibc give back to the system what the decoding threads freed: about 150 MB."""
    with suppress(AttributeError, OSError, TypeError):  # on any other system
        ctypes.CDLL(None).malloc_trim(0)


def _print_input(passage: Passage, groups: Sequence[Slot | Unvaried]) -> None:
    say(f"Input: {passage.title or 'an untitled tune'}, from bar {passage.tune.first_bar.number}")
    for sentence in COMMAND.sentences([*passage.remarks, *slot_remarks(groups)]):
        say(sentence)


def _check_size(cells_per_bar: int, bars: int, render_all: bool) -> None:
    if (cells := cells_per_bar * bars) > MOST_CELLS:
        raise LatentPadsError(
            f"That is {cells:,} cells, and the limit is {MOST_CELLS:,}. Lower --steps or --bars."
        )
    if (rendered := cells if render_all else cells_per_bar) > MOST_RENDERED_CELLS:
        other_way = "leave out --render-all" if render_all else "compare fewer models"
        raise LatentPadsError(
            f"That is {rendered:,} cells to render, and the limit is {MOST_RENDERED_CELLS:,}. "
            f"Lower --steps, or {other_way}."
        )


def _playable_tempo(passage: Passage, asked: float | None) -> tuple[Passage, float]:
    """The tempo nearest to the one asked that a site plays. If it differs, the passage says so."""
    tempo = round(float(asked or passage.tempo or DEFAULT_TEMPO), 2)
    if SLOWEST <= tempo <= FASTEST:
        return passage, tempo
    playable = float(min(max(tempo, SLOWEST), FASTEST))
    limited = Kind.TEMPO_LIMITED.remark(asked=tempo, played=playable)
    return replace(passage, remarks=(*passage.remarks, limited)), playable
