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
from generator.models.sources import BUNDLED, DEFAULT_CHECKPOINT, DEFAULT_COMPARISONS, choose_source
from generator.music.slots import BarGroup, Slot, Unvaried
from generator.pipeline.inspection import text_roll
from generator.progress import progress_bar, say
from generator.remarks import COMMAND, named_bars

if TYPE_CHECKING:
    from generator.models.model import Model


Compared = bool | str | Path | Sequence[str | Path | object] | object | None
"""One model or several, or True for the other bundled ones beside the default."""


def choose_models(checkpoint: object, model: object, compare: object) -> list[object]:
    """The main model's source, and then those to compare it with. Files are checked here."""
    main = choose_source(checkpoint, model)
    if compare is True:
        path = main if isinstance(main, Path) else getattr(main, "path", None)
        is_default = isinstance(path, Path) and path.resolve() == _default_path()
        return [main, *(BUNDLED / name for name in DEFAULT_COMPARISONS if is_default)]
    if compare is False or compare is None:
        return [main]
    others = compare if isinstance(compare, list | tuple) else [compare]
    return [main, *(choose_source(other, None) for other in others)]


def _default_path() -> Path:
    return (BUNDLED / DEFAULT_CHECKPOINT).resolve()


def open_models(
    sources: Sequence[object],
    *,
    corpus: str | Path | None,
    controls: Sequence[str | int] | None,
    device: Device,
    survey: bool = False,
) -> list["Model"]:
    """With `survey`, each is measured for a report, unless its checkpoint holds all that."""
    from generator.models.controls import open_comparison, open_model
    from generator.models.survey import surveyed

    main = open_model(sources[0], corpus=corpus, controls=controls, device=device)
    others = [
        open_comparison(each, main, corpus=corpus, controls=controls, device=device)
        for each in sources[1:]
    ]
    return _named_apart(surveyed(each, corpus) if survey else each for each in (main, *others))


def introduce(models: Sequence["Model"]) -> None:
    for model in models:
        say(f"{'Model' if model is models[0] else 'Compared with'}: {model.path or model.name}")


def _named_apart(models: Iterable["Model"]) -> list["Model"]:
    named: dict[str, Model] = {}
    for model in models:
        names = chain([model.name], (f"{model.name}-{number}" for number in count(2)))
        name = next(name for name in names if name not in named)
        named[name] = replace(model, name=name)
    return list(named.values())


Result = TypeVar("Result")


def decode_grids(
    models: Sequence["Model"], slots: Sequence[Slot | Unvaried], steps: int
) -> list[ModelGrids]:
    """Bars that are alike to a model share one `Grid`. Only the main model's bars are compared."""
    offered = [slot.bar if isinstance(slot, Slot) else None for slot in slots]
    varied = [bar if bar and models[0].takes(bar) else None for bar in offered]
    if not any(varied):
        raise nothing_to_vary(models[0], slots)
    requests = [
        slot.request if bar and isinstance(slot, Slot) else None
        for slot, bar in zip(slots, varied, strict=True)
    ]
    different = [
        {model.identity(each): each for each in requests[::-1] if each and model.takes(each.bar)}
        for model in models
    ]
    decoded: list[ModelGrids] = []
    with progress_bar("Decoding", sum(map(len, different)), "grid") as progress:
        for model, wanted in zip(models, different, strict=True):
            grids = {}
            jobs = [partial(model.grid, request, steps) for request in wanted.values()]
            for grid in in_threads(model, jobs):
                # Most of a long tune's memory. Copied here, it pins no decoding thread's heap.
                kept = replace(
                    grid, cells=grid.cells.astype(np.int16), surfaces=grid.surfaces.copy()
                )
                grids[model.identity(grid.request)] = kept
                progress.update()
            in_order = [grids.get(model.identity(each)) if each else None for each in requests]
            decoded.append(model.gather(varied if decoded else offered, in_order))
    return decoded


def nothing_to_vary(model: "Model", slots: Sequence[Slot | Unvaried]) -> LatentPadsError:
    first = next((slot for slot in slots if isinstance(slot, Slot) or not slot.is_silent), slots[0])
    reason = (
        model.refusal(first.bar) if isinstance(first, Slot) else f"{COMMAND.clause(first.reason)}."
    )
    return LatentPadsError(
        f"There is nothing for {model.name} to vary. In bar {first.number}: {reason}"
    )


def in_threads(model: "Model", jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """The results, in order, of jobs that run a model."""
    import torch

    from generator.models.torch_network import MOST_THREADS, TorchNetwork, one_thread

    # A user's model may not be safe in threads. Ours share a lone grid among threads themselves.
    threads = min(torch.get_num_threads(), MOST_THREADS)
    if not isinstance(model.network, TorchNetwork) or len(jobs) < 2 * threads:
        yield from map(call, jobs)
        return
    # A job for each thread leaves no core idle between them.
    with one_thread(), ThreadPoolExecutor(threads, "", torch.set_num_threads, (1,)) as pool:
        yield from pool.map(call, jobs)


def point_out_gaps(models: Sequence[ModelGrids], slots: Sequence[BarGroup]) -> None:
    """Say which bars each model sits out, and which it cannot copy exactly."""
    for model in models:
        for reason in dict.fromkeys(filter(None, model.reasons)):
            out = (slot for slot, why in zip(slots, model.reasons, strict=True) if why == reason)
            say(f"{model.name} sits out {_bars(out)}. {reason}")
        inexact = {
            slot: grid
            for slot, grid in zip(slots, model.grids, strict=True)
            if grid and grid.reconstruction != grid.source
        }
        if first := next(iter(inexact.values()), None):
            say(
                f"{model.name} does not reproduce {_bars(inexact)} exactly. "
                f"{'The input' if len(inexact) == 1 else 'The first of those'}:\n"
                f"{text_roll(first.source)}\nThe model's copy:\n{text_roll(first.reconstruction)}"
            )


def _bars(slots: Iterable[BarGroup]) -> str:
    return named_bars([bar.number for slot in slots for bar in slot.written])
