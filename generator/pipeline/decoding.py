"""Each model's grid for each bar of a passage."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from generator.analysis.grid import Grid, ModelGrids
from generator.errors import LatentPadsError
from generator.music.bar import Bar
from generator.music.drawing import text_roll
from generator.music.key import Key
from generator.music.slots import SILENT, Slot, named_bars
from generator.progress import progress_bar, remark

if TYPE_CHECKING:
    from generator.models.model import Model


def decode_grids(models: Sequence["Model"], slots: Sequence[Slot], steps: int) -> list[ModelGrids]:
    """Bars that are alike share one `Grid`. Only those that the main model takes are compared."""
    offered = [slot.bar for slot in slots]
    varied = [bar if bar and models[0].takes(bar) else None for bar in offered]
    if not any(varied):
        first = next((slot for slot in slots if slot.reason != SILENT), slots[0])
        reason = models[0].refusal(first.bar) if first.bar else f"{first.reason}."
        raise LatentPadsError(
            f"There is nothing for {models[0].name} to vary. In bar {first.number}: {reason}"
        )
    different = {_identity(bar): bar for bar in varied if bar}
    total = sum(model.takes(bar) for model in models for bar in different.values())
    decoded: list[ModelGrids] = []
    with progress_bar("Decoding", total, "grid") as progress:
        for model in models:
            grids = {}
            for grid in _each_grid(model, list(filter(model.takes, different.values())), steps):
                # Most of a long tune's memory. Copied here, it pins no decoding thread's heap.
                kept = replace(grid, cells=grid.cells.astype(np.int16))
                grids[_identity(grid.source)] = kept
                progress.update()
            in_order = [grids.get(_identity(bar)) if bar else None for bar in varied]
            decoded.append(model.gather(varied if decoded else offered, in_order))
    return decoded


def _identity(bar: Bar) -> tuple[Bar, Key | None]:
    """Bars compare equal whatever their keys, but a model is told the key."""
    return bar, bar.key


def _each_grid(model: "Model", bars: Sequence[Bar], steps: int) -> Iterator[Grid]:
    import torch

    from generator.models.device import one_thread
    from generator.models.torch_network import MOST_THREADS, TorchNetwork

    decode = partial(model.grid, steps=steps)
    # A user's model may not be safe in threads. Ours share a lone grid among threads themselves.
    threads = min(torch.get_num_threads(), MOST_THREADS)
    if not isinstance(model.network, TorchNetwork) or len(bars) < 2 * threads:
        yield from map(decode, bars)
        return
    # A grid for each thread leaves no core idle between grids.
    with one_thread(), ThreadPoolExecutor(threads, "", torch.set_num_threads, (1,)) as pool:
        yield from pool.map(decode, bars)


def point_out_gaps(models: Sequence[ModelGrids], slots: Sequence[Slot]) -> None:
    """Say which bars each model sits out, and which it cannot copy exactly."""
    for model in models:
        for reason in dict.fromkeys(filter(None, model.reasons)):
            out = (slot for slot, why in zip(slots, model.reasons, strict=True) if why == reason)
            remark(f"{model.name} sits out {_bars(out)}. {reason}")
        inexact = {
            slot: grid
            for slot, grid in zip(slots, model.grids, strict=True)
            if grid and grid.reconstruction != grid.source
        }
        if first := next(iter(inexact.values()), None):
            remark(
                f"{model.name} does not reproduce {_bars(inexact)} exactly. "
                f"{'The input' if len(inexact) == 1 else 'The first of those'}:\n"
                f"{text_roll(first.source)}\nThe model's copy:\n{text_roll(first.reconstruction)}"
            )


def _bars(slots: Iterable[Slot]) -> str:
    return named_bars([bar.number for slot in slots for bar in slot.written])
