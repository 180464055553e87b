"""The Markdown page of saved results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple

from cells import CELLS, COPY, FILE, MAIN_JOBS, SCALING, WAYS, Cell
from results import Record
from table import MIB, cost, duration, line, size, verdict
from targets import INSTANT_SECONDS, Target, growth, targets
from tasks import TASKS

TITLES = {
    "targets": "Main jobs",
    "commands": "The other commands",
    "inputs": "Inputs",
    "extras": "Special cases",
}


def table(title: str, note: str, head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [line(row) for row in rows]
    top = [f"## {title}\n", *([f"{note}\n"] if note else []), line(head), "|---" * len(head) + "|"]
    return "\n".join(top + lines) if lines else ""


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}x"


def time_of(record: Record, way: str = FILE) -> str:
    seconds = record.seconds(way)
    return duration(seconds) if seconds else "**failed**" if way in record.ways else ""


def target_row(target: Target) -> list[str]:
    known, misses = target.worst_first(), target.misses()
    result = "**missed**" if misses else "met" if known else "not measured"
    if len(target.figures) == 1:
        return [target.text, result, *([target.form.format(f) for _, f in known] or [""])]
    if known:
        result += f" in {len(misses or known)} of {len(known)}"
        if unknown := len(target.figures) - len(known):
            result += f"; {unknown} not measured"
    shown = [f"`{name}` {target.form.format(figure)}" for name, figure in misses or known[:1]]
    return [target.text, result, ", ".join(shown)]


def peer_row(cell: Cell, record: Record) -> list[str]:
    ours, best, speedup = record.ways[FILE], record.fastest_peer(), record.speedup()
    others = [f"{name}: {cost(result)}" for name, result in record.peers.items() if name != best]
    own = []
    if cell.speedup:
        own.append(verdict(f"{cell.speedup:g}x", speedup >= cell.speedup if speedup else None))
    if cell.most_mib and not ours.failure:
        own.append(verdict(size(cell.most_mib * MIB), ours.peak_bytes <= cell.most_mib * MIB))
    return [
        record.label,
        cost(ours),
        time_of(record, COPY),
        f"{best}: {cost(record.peers[best])}" if best else "",
        "; ".join(filter(None, [times(speedup), *(f"target {text}" for text in own)])),
        "; ".join(others),
    ]


def ways_row(record: Record) -> list[str]:
    others = [times(record.relative(way)) or time_of(record, way) for way in WAYS[1:]]
    return [record.label, time_of(record), *others]


def scaling_rows(records: dict[str, Record]) -> Iterator[list[str]]:
    for task in MAIN_JOBS:
        if ratio := growth(records, task):
            pair = [records[f"{task}@{count}"] for count in SCALING]
            yield [*(f"{r.label}: {cost(r.ways[FILE])}" for r in pair), times(ratio)]


def setup_lines(records: dict[str, Record]) -> Iterator[str]:
    """Where the results disagree about something, names those in the minority."""
    for topic in dict.fromkeys(topic for record in records.values() for topic in record.setup):
        groups: dict[str, list[str]] = {}
        for name, record in records.items():
            groups.setdefault(record.setup.get(topic, "unknown"), []).append(f"`{name}`")
        usual, *others = sorted(groups, key=lambda text: -len(groups[text]))
        yield f"- {topic}: {usual}"
        yield from (f"  - for {', '.join(groups[text])}: {text}" for text in others)


def page(records: dict[str, Record], chart: str) -> str:
    cells = [(c, records[c.name]) for c in CELLS if c.name in records and records[c.name].ways]
    absent = [f"`{c.name}`" for c in CELLS if c.part != "extras" and c.name not in records]
    sections = [
        "# Benchmark results",
        "`make bench` writes this page. [Benchmarks](benchmarks.md) has the method.",
        "\n".join(
            [*setup_lines(records), *([f"- Not run: {', '.join(absent)}"] if absent else [])]
        ),
        f"![Wall time of keysieve, its fastest peer and the copy limit]({chart})",
        table(
            "Failures",
            "",
            ("Job", "Cause"),
            ((name, cause) for name, record in records.items() for cause in record.failures()),
        ),
        table(
            "Targets",
            "The sizes of the targets are those of scale 1. Those that span the matrix leave out "
            f"cells under {duration(INSTANT_SECONDS)}.",
            ("Target", "Result", "Misses, or the worst figure"),
            map(target_row, targets(records)),
        ),
        *(
            table(
                title,
                "",
                ("Job", "keysieve", "Copy limit", "Fastest peer", "Peer / keysieve", "Other peers"),
                (peer_row(cell, record) for cell, record in cells if cell.part == part),
            )
            for part, title in TITLES.items()
        ),
        table(
            "Pipes, the library, threads and AVX2",
            "Each time is a multiple of that from file to file on all threads.",
            ("Job", *WAYS),
            (ways_row(record) for _, record in cells if set(record.ways) - {FILE, COPY}),
        ),
        table("Ten times the input", "", ("Small", "Large", "Time"), scaling_rows(records)),
        table(
            "Parquet, Python, URL keys, near copies, clusters, filters in memory, threads, seen-sets and long runs",
            "",
            ("Job", "keysieve", "Peers and limits", "Peer / keysieve", "Target"),
            (astuple(row) for record in records.values() for row in record.rows),
        ),
        table(
            "What each job runs",
            "B has half as many records as A, from the same keys. FA and FB are their filters, SEEN "
            "is A's seen-set, and N the number of A's records.",
            ("Job", "Command"),
            {
                c.task: (c.task, f"`{TASKS[c.task].script.replace('$', '')}`") for c, _ in cells
            }.values(),
        ),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"
