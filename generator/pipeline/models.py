"""The models of one job: choosing them, opening them, and decoding their grids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, count
from operator import call
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from generator.analysis.grid import ModelGrids
from generator.arguments import Device
from generator.errors import LatentPadsError
from generator.models.sources import (
    BUNDLED,
    DEFAULT_CHECKPOINT,
    DEFAULT_COMPARISONS,
    choose_source,
    is_python_file,
)
from generator.music.slots import BarGroup, Slot, Unvaried
from generator.pipeline.inspection import text_roll
from generator.progress import progress_bar, say
from generator.remarks import COMMAND, Kind, named_bars

if TYPE_CHECKING:
    from generator.models.model import Model


Result = TypeVar("Result")
Compared = bool | str | Path | Sequence[str | Path | object] | object | None
"""The models to compare with. True means the other bundled ones, if the main one is `lsr.pt`."""


def choose_models(checkpoint: object, model: object, compare: object) -> list[object]:
    """Each model's checked path or its object: the main one, then those to compare it with."""
    main = choose_source(checkpoint, model)
    if compare is True:
        path = main if isinstance(main, Path) else getattr(main, "path", None)
        if isinstance(path, Path) and path.resolve() == (BUNDLED / DEFAULT_CHECKPOINT).resolve():
            return [main, *(BUNDLED / name for name in DEFAULT_COMPARISONS)]
    if isinstance(compare, bool) or compare is None:
        return [main]
    others = compare if isinstance(compare, list | tuple) else [compare]
    return [main, *(choose_source(other, None) for other in others)]


def open_models(
    sources: Sequence[object],
    *,
    corpus: str | Path | None,
    controls: Sequence[str | int] | None,
    device: Device,
    survey: bool = False,
) -> list["Model"]:
    """Open the models, all with the first one's controls. `survey` measures each for a report."""
    from generator.corpus.collection import locate_corpus
    from generator.models.controls import open_comparison, open_model
    from generator.models.survey import surveyed

    if corpus is not None:
        locate_corpus(corpus)  # A wrong name is a mistake, even if no model needs the tunes.
    main = open_model(sources[0], corpus=corpus, controls=controls, device=device)
    others = [
        open_comparison(each, main, corpus=corpus, controls=controls, device=device)
        for each in sources[1:]
    ]
    if device != "auto" and not any(map(_is_checkpoint_path, sources)):
        say(COMMAND.sentence(Kind.DEVICE_UNUSED.remark()))
    models = [surveyed(each, corpus) if survey else each for each in (main, *others)]
    return _with_unique_names(models)


def _is_checkpoint_path(source: object) -> bool:
    return isinstance(source, Path) and not is_python_file(source)


def introduce(models: Sequence["Model"]) -> None:
    """Print which models are used."""
    for model in models:
        say(f"{'Model' if model is models[0] else 'Compared with'}: {model.path or model.name}")


def _with_unique_names(models: Iterable["Model"]) -> list["Model"]:
    """The second model called `lsr` becomes `lsr-2`, and so on."""
    named: dict[str, Model] = {}
    for model in models:
        names = chain([model.name], (f"{model.name}-{number}" for number in count(2)))
        name = next(name for name in names if name not in named)
        named[name] = replace(model, name=name)
    return list(named.values())


def decode_grids(
    models: Sequence["Model"], slots: Sequence[Slot | Unvaried], steps: int
) -> list[ModelGrids]:
    """Each model's grid for each slot. A slot that the main model cannot take gets none at all."""
    offered = [slot.bar if isinstance(slot, Slot) else None for slot in slots]
    requests = [
        slot.request if isinstance(slot, Slot) and models[0].takes(slot.bar) else None
        for slot in slots
    ]
    if not any(requests):
        raise nothing_to_vary(models[0], slots)
    varied = [bar if request else None for bar, request in zip(offered, requests, strict=True)]
    # Requests that a model cannot tell apart share the grid of the first of them.
    distinct_requests = [
        {model.identity(each): each for each in requests[::-1] if each and model.takes(each.bar)}
        for model in models
    ]
    decoded: list[ModelGrids] = []
    with progress_bar("Decoding", sum(map(len, distinct_requests)), "grid") as progress:
        for model, wanted in zip(models, distinct_requests, strict=True):
            grids = {}
            jobs = [partial(model.grid, request, steps) for request in wanted.values()]
            for grid in in_threads(model, jobs):
                # Grids are most of a long tune's memory. A copy lets the thread's heap be freed.
                grids[model.identity(grid.request)] = replace(
                    grid, cells=grid.cells.astype(np.int16), surfaces=grid.surfaces.copy()
                )
                progress.update()
            in_order = [grids.get(model.identity(each)) if each else None for each in requests]
            decoded.append(model.gather(offered if model is models[0] else varied, in_order))
    return decoded


def nothing_to_vary(model: "Model", slots: Sequence[Slot | Unvaried]) -> LatentPadsError:
    """The error for a tune of which the model takes no bar, with the first bar's reason."""
    first = next((slot for slot in slots if isinstance(slot, Slot) or not slot.is_silent), slots[0])
    reason = (
        model.refusal(first.bar) if isinstance(first, Slot) else f"{COMMAND.clause(first.reason)}."
    )
    return LatentPadsError(
        f"There is nothing for {model.name} to vary. In bar {first.number}: {reason}"
    )


def in_threads(model: "Model", jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Yield the results of jobs that run `model`, in order, using threads where that is faster."""
    import torch

    from generator.models.torch_network import MOST_THREADS, TorchNetwork, one_thread

    # A user's model may not be safe in threads. Ours share a lone grid among threads themselves.
    threads = min(torch.get_num_threads(), MOST_THREADS)
    if not isinstance(model.network, TorchNetwork) or len(jobs) < 2 * threads:
        yield from map(call, jobs)
        return
    # One whole job on each core is faster than sharing every job among all the cores.
    pool = ThreadPoolExecutor(threads, initializer=partial(torch.set_num_threads, 1))
    with one_thread(), pool:
        yield from pool.map(call, jobs)


def report_gaps(models: Sequence[ModelGrids], slots: Sequence[BarGroup]) -> None:
    """Print which bars each model cannot take, and which it does not reconstruct exactly."""
    for model in models:
        for reason in dict.fromkeys(filter(None, model.reasons)):
            out = (slot for slot, why in zip(slots, model.reasons, strict=True) if why == reason)
            say(f"{model.name} sits out {_name_slots(out)}. {reason}")
        inexact = {
            slot: grid
            for slot, grid in zip(slots, model.grids, strict=True)
            if grid and grid.reconstruction != grid.source
        }
        if first := next(iter(inexact.values()), None):
            say(
                f"{model.name} does not reproduce {_name_slots(inexact)} exactly. "
                f"{'The input' if len(inexact) == 1 else 'The first of those'}:\n"
                f"{text_roll(first.source)}\nThe model's copy:\n{text_roll(first.reconstruction)}"
            )


def _name_slots(slots: Iterable[BarGroup]) -> str:
    return named_bars([bar.number for slot in slots for bar in slot.written])
