"""Runs one process, and measures it from outside."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

Command = Sequence[str | int | Path]


class Failure(Exception):
    """A program failed, or gave a wrong answer."""


class OutOfTime(Failure):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"stopped after {seconds:.1f} s")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    stdout: str = ""
    processor_seconds: float = 0


def measure(
    command: Command,
    stdin: Path | IO[bytes] | None = None,
    *,
    limit: float = 3600,
    **environment: str,
) -> Measurement:
    if isinstance(stdin, Path):
        with stdin.open("rb") as file:
            return measure(command, file, limit=limit, **environment)
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["/usr/bin/time", "-f", "%M %U %S", "-o", usage.name, *map(str, command)],
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            env=os.environ | {"LC_ALL": "C"} | environment,
            process_group=0,  # so that a whole pipeline can be stopped
        )

        def stop() -> None:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

        # The timeout of communicate() polls, which would blur short times.
        timer = threading.Timer(limit, stop)
        timer.start()
        try:
            stdout, stderr = process.communicate()
            seconds = time.perf_counter() - start
        finally:
            timer.cancel()
            stop()
        if process.returncode == 0:
            peak, user, system = usage.read().split()
            return Measurement(seconds, int(peak) * 1024, stdout, float(user) + float(system))
        if seconds >= limit:
            raise OutOfTime(limit)
        raise Failure(f"exit status {process.returncode}: {' '.join(stderr.split())[-200:]}")


def output_of(*command: str | int | Path, stdin: Path | None = None) -> str:
    return measure(command, stdin).stdout
