"""What our torch networks share: a base class that runs them in batches, and a choice of device."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from math import ceil
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from generator.arguments import Device, checked
from generator.errors import LatentPadsError
from generator.music.bar import METRES, Floats, Ticks
from generator.music.context import Contexts, Requests
from generator.music.shape import FOUR_BEATS
from generator.progress import say
from generator.words import cause

# The most rows at a time: large enough for fast products, small enough for the cache. A grid
# is then six batches, which two cores share evenly.
_BATCH, _GPU_BATCH = 1750, 20_000
MOST_THREADS = 4  # more would queue for Python's lock


class TorchNetwork(nn.Module):
    """A `Network` made from `encode_tensors` and `decode_tensors`, which subclasses write.

    Their `metre` (B,) indexes `METRES`. A bar may be padded with rests to the width of a longer
    metre, and its latent with zeros, so that one exported graph serves every metre.
    """

    shape = FOUR_BEATS
    reads: frozenset[str] = frozenset()
    conditions: tuple[str, ...] = ()
    config: Any
    """A dataclass of plain values, from which the constructor makes this network again."""

    def encode_tensors(self, bars: Tensor, metre: Tensor, context: Contexts[Tensor]) -> Tensor:
        """Bars (B, ticks) to latent means (B, d)."""
        raise NotImplementedError

    def decode_tensors(self, latents: Tensor, metre: Tensor, context: Contexts[Tensor]) -> Tensor:
        """Latents (B, d) to bars (B, ticks), greedily."""
        raise NotImplementedError

    @property
    def layers(self) -> dict[str, nn.Module]:
        """The modules whose outputs are worth probing, in the order in which they run."""
        return {}

    def tick_of_dimension(self, dimension: int) -> int | None:
        """The tick that a latent dimension belongs to, if any."""
        return None

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def encode(self, requests: Requests) -> Floats:
        return self._in_batches(self.encode_tensors, requests.ticks, requests).astype(float)

    def decode(self, latents: Floats, requests: Requests) -> Ticks:
        rows = latents.astype(np.float32, copy=False)
        return self._in_batches(self.decode_tensors, rows, requests)

    def _in_batches(
        self, method: Callable[..., Tensor], rows: NDArray[Any], requests: Requests
    ) -> NDArray[Any]:
        """`method`'s results for all the rows, with a thread for each batch.

        Threads that shared each small product would mostly wait for each other on a busy machine.
        """
        device = self.device
        most, threads = (_GPU_BATCH, 1) if device.type == "cuda" else (_BATCH, MOST_THREADS)
        size = ceil(len(rows) / ceil(len(rows) / most))
        arrays = rows, np.full(len(rows), METRES.index(requests.metre)), *requests.context

        @torch.inference_mode()
        def work(start: int) -> NDArray[Any]:
            batch = [torch.tensor(each[start : start + size], device=device) for each in arrays]
            return method(*batch[:2], Contexts(*batch[2:])).cpu().numpy()

        starts = range(0, len(rows), size)
        with one_thread() as usual:
            if min(threads, usual, len(starts)) == 1:
                return np.concatenate(list(map(work, starts)))
            with ThreadPoolExecutor(min(threads, usual), "", torch.set_num_threads, (1,)) as pool:
                return np.concatenate(list(pool.map(work, starts)))


@contextmanager
def one_thread() -> Iterator[int]:
    """Run each torch operation on a single thread. Yields the number of threads used before."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield usual
    finally:
        torch.set_num_threads(usual)


@checked
def choose_device(device: Device = "auto") -> torch.device:
    """The device that `cpu` or `cuda` names. `auto` is CUDA if that works, or else the CPU."""
    if device == "cpu":
        return torch.device("cpu")
    fault = _cuda_fault() if torch.cuda.is_available() else "PyTorch finds no GPU"
    if fault is None:
        # TF32 rounds enough to flip a greedy choice, and CUDA should decode what the CPU does.
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        return torch.device("cuda")
    if device == "cuda":
        raise LatentPadsError(f"{fault}, so --device cuda cannot work. Use --device cpu.")
    if torch.cuda.is_available():
        say(f"{fault}, so this runs on the CPU.")
    return torch.device("cpu")


def _cuda_fault() -> str | None:
    """Why the GPU cannot be used, or None if it can.

    A GPU counts as available even if it is full, or too old or new for this build's kernels. One
    step of a GRU tries all that the networks need: torch's own kernels, cuBLAS and cuDNN.
    """
    try:
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            ones = torch.ones(2, 2, 2, device="cuda")
            torch.nn.GRU(2, 2).to("cuda")(ones @ ones)[0].sum().item()
    except Exception as error:  # torch raises several kinds, depending on what is missing
        return f"This PyTorch cannot use the GPU ({cause(error)})"
    return None
