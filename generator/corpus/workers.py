"""Run a function on many inputs in parallel, where any one may crash or hang its process."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, TypeVar

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from generator.workers import follow_parent

Item = TypeVar("Item")
Result = TypeVar("Result")


def _one_process() -> Any:
    return ProcessPoolExecutor(1, initializer=follow_parent, initargs=(os.getpid(),))


def map_isolated(
    function: Callable[[Item], Result], items: Sequence[Item], *, jobs: int, seconds: float
) -> Iterator[Result | None]:
    """The results in order, with None for a call that killed its process or ran out of time."""
    # Each process has a pool to itself, since a shared pool loses every running call in a crash.
    idle: SimpleQueue[Any] = SimpleQueue()
    pools = [_one_process() for _ in range(jobs)]
    for pool in pools:
        idle.put(pool)

    def call(item: Item) -> Result | None:
        pool = idle.get()
        try:
            return pool.submit(function, item).result(seconds)
        except (BrokenProcessPool, TimeoutError):
            pool.shutdown(kill_workers=True)
            pools.append(pool := _one_process())
            return None
        finally:
            idle.put(pool)

    threads = ThreadPoolExecutor(jobs)
    try:
        yield from threads.map(call, items)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for pool in pools:
            pool.shutdown(kill_workers=True)
