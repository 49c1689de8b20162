"""Choosing where the network runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from generator.errors import LatentPadsError


def choose_device(name: str = "auto") -> torch.device:
    """`cpu`, `cuda`, or `auto` for CUDA when there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise LatentPadsError(f"There is no device '{name}'. Choose auto, cpu or cuda.")
    if name != "cpu" and torch.cuda.is_available():
        # TF32 rounds enough to flip a greedy choice, and CUDA should decode what the CPU does.
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        return torch.device("cuda")
    if name == "cuda":
        raise LatentPadsError(
            "--device cuda needs a GPU, and PyTorch finds none. Use --device cpu."
        )
    return torch.device("cpu")


@contextmanager
def one_thread() -> Iterator[int]:
    """Run each torch operation on a single thread. Gives the number that it had before."""
    usual = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield usual
    finally:
        torch.set_num_threads(usual)
