"""Hands a job's tasks to Dask. The engine divides the job, and reads and writes all its files."""

import queue
from collections.abc import Callable, Sequence
from typing import Any, Self

import dask.config
import dask.utils
import distributed

from . import _core, _worker
from ._errors import Error

RETRIES = 2
POLL_SECONDS = 0.05


class Cluster:
    """What the binding calls. The client is asked for only once the options have been read."""

    def __init__(self, get_client: Callable[[], Any]) -> None:
        self._get_client = get_client

    @classmethod
    def of(cls, client: object) -> Self:
        if not isinstance(client, distributed.Client) or client.asynchronous:
            raise TypeError("client is a distributed.Client, and not an asynchronous one")
        return cls(lambda: client)

    def connect(self) -> tuple[int, int]:
        """Returns the workers' threads, and the bytes of a task's input if those are set."""
        self._client = self._get_client()
        # A cluster that adapts starts its first worker for a task.
        while not (threads := sum(self._client.nthreads().values())):
            self._client.submit(int, pure=False).result()
        self._threads: int = threads
        return threads, dask.utils.parse_bytes(dask.config.get("keysieve.task-bytes", 0))

    def check(self, directory: bytes) -> None:
        version = _core.version()

        # These travel as code, since a process may have no keysieve, or one that lacks them.
        def find_version_problem() -> str:
            try:
                import keysieve
            except ImportError as error:
                return f"it cannot import keysieve {version} ({error})"
            if keysieve.__version__ != version:
                return f"it has keysieve {keysieve.__version__}, and the client has {version}"
            return ""

        def problem() -> str:
            if version_problem := find_version_problem():
                return version_problem
            import keysieve

            try:
                keysieve._core.check_worker(directory)
            except keysieve.Error as error:
                return (
                    f"{error}; every worker must run as the client's user, and see the inputs, the "
                    "output's directory and the temporary directory under the client's names for them"
                )
            return ""

        # The scheduler unpickles the tasks, which imports their module.
        if scheduler_problem := self._client.run_on_scheduler(find_version_problem):
            raise Error(f"the scheduler cannot take part: {scheduler_problem}")

        # A worker that has just died is no obstacle.
        answers = self._client.run(problem, on_error="return").items()
        problems = {name: one for name, one in answers if one and not isinstance(one, OSError)}
        if problems:
            first = min(problems)
            others = f" (and {len(problems) - 1} more)" if len(problems) > 1 else ""
            raise Error(f"the worker {first}{others} cannot take part: {problems[first]}")

    def run(
        self,
        directory: bytes,
        stage: str,
        tasks: Sequence[tuple[int, float]],
        device: str,
        on_done: Callable[[int], bool],
        is_stopped: Callable[[], bool],
    ) -> None:
        """Each task is an index, and its share of the stage's work."""
        self._threads = sum(self._client.nthreads().values()) or self._threads
        futures = self._client.map(
            _worker.run_task,
            [index for index, _ in tasks],
            [round(share * self._threads) for _, share in tasks],
            directory=directory,
            stage=stage,
            device=device,
            key=f"keysieve-{stage}",
            pure=False,
            retries=RETRIES,
        )
        places = {future.key: place for place, future in enumerate(futures)}
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            for future in futures:
                future.add_done_callback(ended.put)
            while places and not is_stopped():
                try:
                    future = ended.get(timeout=POLL_SECONDS)
                except queue.Empty:
                    continue
                # A task's result is its file, so one that is lost with its worker is still done.
                if future.status in ("error", "cancelled"):
                    future.result()
                if not on_done(places.pop(future.key)):
                    return
        finally:
            for future in futures:
                future.release()
