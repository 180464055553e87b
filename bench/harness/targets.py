"""Judges saved results by the targets that hold across the matrix."""

from collections.abc import Iterator
from dataclasses import dataclass

from cells import AVX2, CELLS, MAIN_JOBS, ONE_THREAD, PIPE_IN, PIPES, SCALING
from results import Record

INSTANT_SECONDS = 0.01
NEAR_COPY = 1.25
LEAST_GAIN = 1.7  # of all threads over one


@dataclass(frozen=True)
class Target:
    text: str
    bound: float
    at_least: bool
    figures: dict[str, float | None]  # by cell; None where it could not be measured
    form: str = "{:.2f}x"

    def worst_first(self) -> list[tuple[str, float]]:
        known = [(name, figure) for name, figure in self.figures.items() if figure is not None]
        return sorted(known, key=lambda pair: pair[1], reverse=not self.at_least)

    def misses(self) -> list[tuple[str, float]]:
        sign = 1 if self.at_least else -1
        return [pair for pair in self.worst_first() if sign * pair[1] < sign * self.bound]


def growth(records: dict[str, Record], task: str) -> float | None:
    small, large = (records.get(f"{task}@{size}", Record("")).seconds() for size in SCALING)
    return large / small if small and large else None


def instant(record: Record) -> bool:
    return (seconds := record.seconds()) is not None and seconds < INSTANT_SECONDS


def near_copy(record: Record) -> bool:
    return (ratio := record.over_copy()) is not None and ratio <= NEAR_COPY


def targets(records: dict[str, Record]) -> Iterator[Target]:
    for cell in CELLS:
        if cell.part == "targets" and cell.speedup:
            record = records.get(cell.name, Record(cell.name))
            text = f"{record.label}: {cell.speedup:g}x the fastest peer"
            yield Target(text, cell.speedup, True, {cell.name: record.speedup()})
    names = [cell.name for cell in CELLS if cell.part != "extras" and cell.name in records]
    matrix = {name: records[name] for name in names if not instant(records[name])}
    yield Target(
        f"2x the fastest peer, unless within {NEAR_COPY}x of the copy limit",
        2,
        True,
        {name: r.speedup() for name, r in matrix.items() if r.peers and not near_copy(r)},
    )
    for way, base in ((AVX2, "AVX-512"), (PIPE_IN, "a file"), (PIPES, "a file")):
        figures = {name: r.relative(way) for name, r in matrix.items() if way in r.ways}
        yield Target(f"{way}: within 1.5x of {base}", 1.5, False, figures)
    threaded = {name: r for name, r in matrix.items() if ONE_THREAD in r.ways}
    gains = {n: r.relative(ONE_THREAD) for n, r in threaded.items() if n.startswith("count@")}
    yield Target(f"count: all threads give {LEAST_GAIN}x one", LEAST_GAIN, True, gains)
    growths = {task: growth(records, task) for task in MAIN_JOBS}
    yield Target("ten times the input in 12x the time", 12, False, growths)
