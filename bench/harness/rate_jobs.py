"""Jobs that are judged by their time a key: the filter in memory, and a very long pipe."""

import json
import statistics
import subprocess
from collections.abc import Iterator

from answers import Answer
from contest import Arena
from measure import Measurement, measure, output_of
from table import Row, compared, verdict

FILTER_PEERS = {
    "boost": "Boost.Bloom (one thread)",
    "boost_huge_pages": "on huge pages",
    "cache_lines": "bare random cache lines (all cores)",
}


def filter_rates(arena: Arena) -> Iterator[Row]:
    program = arena.build / "bench" / "filter_rates"
    sizes = (max(arena.store.scaled(count), 4096) for count in (2**31, 1e8))
    command = [str(program), *map(str, sizes)]
    runs = [json.loads(output_of(*command)) for _ in range(arena.repeats)]
    for work in ("insert", "query"):
        times = {name: statistics.median(run[name][work] for run in runs) for name in runs[0]}
        ours = times.pop("keysieve")
        share = times["cache_lines"] / ours
        boost = [time / ours for name, time in times.items() if name.startswith("boost")]
        yield Row(
            f"batch {work}, 64-bit keys, k = 8, 2 GiB filter",
            f"{ours:.2f} ns a key, {share:.0%} of the cache-line rate",
            "; ".join(f"{FILTER_PEERS[name]} {time:.2f} ns" for name, time in times.items()),
            f"{min(boost):.2f}x" if boost else "",
            f"{verdict('2x', min(boost) >= 2 if boost else None)}; {verdict('80%', share >= 0.8)}",
        )


def from_stdout(run: Measurement) -> Answer:
    return dict(json.loads(run.stdout))


def huge_pipe(arena: Arena) -> Iterator[Row]:
    records = arena.store.scaled(2**32 + 10**6)

    def run() -> tuple[Measurement, Answer]:
        feed = ["sh", "-c", f"yes | head -c {2 * records}"]
        with subprocess.Popen(feed, stdout=subprocess.PIPE) as source:
            count = measure(arena.keysieve_command("count", "--json"), stdin=source.stdout)
        return count, from_stdout(count)

    truth = {"records": records, "distinct": 1, "once": 0, "repeated": 1}
    outcome = arena.contest(run, {}, truth, repeats=1)
    yield compared("`count`, more than 2^32 records through a pipe", outcome)
