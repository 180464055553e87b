"""Rows of Markdown tables, and the figures in them."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass

from contest import Outcome, Result

MIB = 2**20


def line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


@dataclass(frozen=True)
class Row:
    job: str
    ours: str
    peers: str = ""
    ratio: str = ""
    target: str = ""

    def __str__(self) -> str:
        return line(astuple(self))


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def short_count(count: int) -> str:
    return f"{count / 1e6:g}M" if count % 100_000 == 0 else f"{count:,}"


def size(count: float) -> str:
    return f"{count / MIB:,.0f} MiB"


def cost(result: Result) -> str:
    if result.failure:
        return result.failure if result.stopped else f"**failed** ({result.failure})"
    return f"{duration(result.seconds)}, {size(result.peak_bytes)}"


def verdict(target: str, met: bool | None) -> str:
    return f"{target}: {'not judged' if met is None else 'met' if met else '**missed**'}"


def compared(
    job: str,
    outcome: Outcome,
    *,
    speedup: float | None = None,
    most_bytes: float | None = None,
    most_seconds: float | None = None,
) -> Row:
    """The row of a contest, judged by the targets that are given."""
    ours = outcome.ours
    times = [result.seconds for result in outcome.peers.values() if not result.failure]
    ratio = min(times) / ours.seconds if times else None
    targets = []
    if speedup is not None:
        target = f"{speedup:g}x" if speedup >= 1 else f"within {1 / speedup:g}x"
        targets.append(verdict(target, None if ratio is None else ratio >= speedup))
    if most_bytes is not None:
        targets.append(verdict(size(most_bytes), ours.peak_bytes <= most_bytes))
    if most_seconds is not None:
        targets.append(verdict(duration(most_seconds), ours.seconds < most_seconds))
    unconfirmed = f" (unconfirmed: {', '.join(outcome.unconfirmed)})" if outcome.unconfirmed else ""
    return Row(
        job,
        cost(ours) + unconfirmed,
        "; ".join(f"{name} {cost(result)}" for name, result in outcome.peers.items()),
        "" if ratio is None else f"{ratio:.2f}x",
        "; ".join(targets),
    )
