"""Runs tasks on a Dask worker, within its threads and its memory limit."""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Iterator
from typing import Any

import distributed
import distributed.system

from . import _core
from ._errors import MemoryCapError
from ._options import Machine, spell

LEAST_MEMORY = 64 << 20
# Tasks take more threads each, so that fewer run at once, before one gets less than this. Long
# records and Parquet's row groups need it.
GOOD_MEMORY = 1 << 30
# Dask pauses a worker at 0.8 of its limit.
MEMORY_SHARE = 0.75

_making_budgets = threading.Lock()


class Budget:
    """Dask counts a task as one thread. One that takes more keeps others waiting here."""

    def __init__(self, worker: Any) -> None:
        self._worker = worker
        self._free = self._threads = worker.state.nthreads
        self._memory = 0
        self._line = threading.Lock()
        self._freed = threading.Condition()
        is_given_gpu = "GPU" in worker.state.total_resources or os.getenv("CUDA_VISIBLE_DEVICES")
        self.has_gpu = bool(is_given_gpu) and _core.can_use_gpu([("--device", b"gpu")])

    @contextlib.contextmanager
    def take(self, requested_threads: float) -> Iterator[tuple[int, int]]:
        """Gives threads, and bytes of memory."""
        with self._line, self._freed:
            if self._free == self._threads:
                self._memory = self._unused_memory()
            least = math.ceil(self._threads * GOOD_MEMORY / self._memory)
            threads = int(min(max(requested_threads, least), self._threads))
            memory = self._memory * threads // self._threads
            self._freed.wait_for(lambda: self._free >= threads)
            self._free -= threads
        try:
            yield threads, memory
        finally:
            with self._freed:
                self._free += threads
                self._freed.notify()

    def _unused_memory(self) -> int:
        limit = self._worker.memory_manager.memory_limit or distributed.system.MEMORY_LIMIT
        used = self._worker.monitor.get_process_memory()
        return max(int(MEMORY_SHARE * limit - used), LEAST_MEMORY)


@functools.cache
def _budget_of(worker: Any) -> Budget:
    return Budget(worker)


def run_task(index: int, task_threads: int, *, directory: bytes, stage: str, device: str) -> None:
    with _making_budgets:
        budget = _budget_of(distributed.get_worker())
    may_use_gpu = device.startswith("gpu") or (device == "auto" and budget.has_gpu)

    def run_on(requested_threads: float) -> None:
        with budget.take(requested_threads) as (threads, memory):
            is_on_gpu = device == "auto" and may_use_gpu and memory >= GOOD_MEMORY
            options = Machine(device="gpu" if is_on_gpu else device, threads=threads, memory=memory)
            _core.run_task(directory, stage, index, spell(options, Machine))

    # A job plans for all of a GPU's memory. A long record may need all of the worker's.
    for requested_threads in (math.inf if may_use_gpu else task_threads, math.inf):
        try:
            return run_on(requested_threads)
        except MemoryCapError as error:
            shortage = error
    raise MemoryCapError(f"{shortage}; on a cluster, a worker's memory limit stands for --memory")
