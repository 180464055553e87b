"""One dedup job through a pipe, the C++ API and the Python package. Each starts a process."""

import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from answers import Answer
from contest import Arena, Reader, Trial, trial
from measure import Failure
from table import Row, cost

Options = Mapping[str, str | float | bool]
FLAGS = {"key": "-k", "output": "-o"}


def words_of(options: Options) -> list[str]:
    words = []
    for name, value in options.items():
        words += [FLAGS.get(name, f"--{name}"), *([] if value is True else [str(value)])]
    return words


def interfaces(arena: Arena, source: Path, options: Options, read: Reader) -> dict[str, Trial]:
    """The options are Python's keywords, and name the format."""
    words = words_of(options)
    files = sorted(source.iterdir()) if source.is_dir() else [source]
    piped = shlex.join(map(str, arena.keysieve_command("dedup", *words)))
    call = f"import keysieve; keysieve.dedup({str(source)!r}, quiet=True, **{dict(options)!r})"
    python = ["env", f"PYTHONPATH={arena.build / 'python'}", sys.executable, "-c", call]
    return {
        " through a pipe": trial(["sh", "-c", f'cat "$@" | {piped}', "sh", *files], read),
        " from C++": trial([arena.build / "bench/library_job", "dedup", source, *words], read),
        " from Python, with its start": trial(python, read),
    }


def rows_of(arena: Arena, ways: dict[str, Trial], truth: Answer) -> Iterator[Row]:
    for way, result in arena.interleave(ways, {}, truth, arena.repeats).items():
        if result.failure:
            raise Failure(f"the same{way}: {result.failure}")
        yield Row(f"the same{way}", cost(result))
