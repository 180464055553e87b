"""Parquet, the Python package and URL keys, beside the tools that Python programs use."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from answers import Answer
from contest import Arena, Trial
from inputs import Input
from interfaces import Options, interfaces, rows_of
from measure import Measurement, measure
from seen_jobs import growing_set, redis_server
from table import Row, compared, short_count

BENCH = Path(__file__).resolve().parents[1]
JOB = BENCH / "programs" / "python_job.py"
ENGINES = {"ClickHouse": "clickhouse", "DuckDB": "duckdb", "Polars": "polars"}


def timed_within(arena: Arena, *command: str | Path) -> Trial:
    """A Python program that tells its own time."""

    def run() -> tuple[Measurement, Answer]:
        whole = measure([sys.executable, "-B", *command], PYTHONPATH=str(arena.build / "python"))
        answer = json.loads(whole.stdout)
        return replace(whole, seconds=answer.pop("seconds")), answer

    return run


def parquet(arena: Arena, urls: Input, *_: Input) -> Iterator[Row]:
    table, output = arena.work / "table.parquet", arena.scratch / "out.parquet"
    timed_within(arena, JOB, "write_parquet", "", urls.path, table)()

    def rows_written(_: object = None) -> Answer:
        return timed_within(arena, JOB, "parquet_rows", "", output)()[1]

    def peer(engine: str, job: str, key: str) -> Trial:
        query = timed_within(
            arena, BENCH / "peers/peer.py", engine, f"parquet-{job}", output, table, key
        )
        return query if job == "count" else lambda: (query()[0], rows_written())

    for key in "url", "id":
        ours = {
            "dedup": arena.keysieve(["dedup", table, "-k", key, "-o", output], rows_written),
            "count": arena.keysieve(
                ["count", table, "-k", key, "--json"],
                lambda run: {"distinct": json.loads(run.stdout)["distinct"]},
            ),
        }
        for job, trial in ours.items():
            peers = {name: peer(engine, job, key) for name, engine in ENGINES.items()}
            outcome = arena.contest(
                trial, peers, {"distinct": urls.counts["distinct"]} if key == "url" else {}
            )
            finished = [result for result in outcome.peers.values() if not result.failure]
            fastest = min(finished, key=lambda result: result.seconds, default=None)
            title = f"`{job} -k {key}`, {short_count(urls.counts['records'])} Parquet rows"
            yield compared(
                title, outcome, speedup=1.5, most_bytes=fastest.peak_bytes / 3 if fastest else None
            )
            if (job, key) == ("dedup", "url"):
                options: Options = {"format": "parquet", "key": key, "output": str(output)}
                ways = interfaces(arena, table, options, rows_written)
                yield from rows_of(arena, ways, outcome.ours.answer)
    table.unlink()


def in_memory(arena: Arena, urls: Input, *_: Input) -> Iterator[Row]:
    hashing = "abloom, serializable"
    counts = {"distinct": urls.counts["distinct"]}
    contests: list[tuple[str, str, str, tuple[str, ...], Answer, float | None]] = [
        (
            "`duplicated`, from pyarrow",
            "duplicated",
            "",
            ("Polars", "pandas", "pyarrow"),
            counts,
            6,
        ),
        ("`duplicated`, from Polars", "duplicated", " Polars", ("Polars",), counts, 6),
        ("`BloomFilter.update`, a list", "update", "", ("abloom", hashing), {"holds": True}, 2),
        (
            "`BloomFilter.update`, Arrow",
            "update",
            " Arrow",
            ("abloom", hashing),
            {"holds": True},
            8,
        ),
        ("`BloomFilter.add` of each", "add_each", "", (hashing,), {"holds": True}, 1 / 1.5),
        ("`in` for each", "ask_each", "", (hashing,), {"records": urls.counts["records"]}, 1 / 1.5),
    ]
    for title, job, source, names, truth, speedup in contests:
        ours = timed_within(arena, JOB, job, "keysieve" + source, urls.path)
        peers = {name: timed_within(arena, JOB, job, name, urls.path) for name in names}
        outcome = arena.contest(ours, peers, truth)
        yield compared(
            f"{title}, {short_count(urls.counts['records'])} URLs", outcome, speedup=speedup
        )


def small_batches(arena: Arena) -> Iterator[Row]:
    """Redis holds only the keys that it is asked about, as 1e8 would take it 13 GB."""
    seen = growing_set(arena)
    seen.grow_to(100)
    Input(seen.path, {}).warm()
    half, stream, known = (
        min(50_000, seen.keys),
        arena.work / "stream.txt",
        arena.work / "known.txt",
    )
    known.write_bytes(seen.urls(0, half))

    def write_stream() -> None:
        pairs = zip(
            known.read_bytes().splitlines(True),
            seen.urls(seen.keys, half).splitlines(True),
            strict=True,
        )
        stream.write_bytes(b"".join(old + new for old, new in pairs))

    def redis() -> tuple[Measurement, Answer]:
        write_stream()
        with redis_server(arena.scratch) as (client, _):
            timed_within(arena, JOB, "batches", "Redis", known, str(client[-1]))()
            return timed_within(arena, JOB, "batches", "Redis", stream, str(client[-1]))()

    for commits in False, True:

        def ours(commits: bool = commits) -> tuple[Measurement, Answer]:
            write_stream()
            seen.keys += half * commits
            return timed_within(
                arena, JOB, "batches", "commit" if commits else "keysieve", stream, seen.path
            )()

        outcome = arena.contest(ours, {"Redis (not durable)": redis}, {"new": half})
        title = f"`SeenSet.update`{' and `commit`' * commits}, {2 * half // 500} times 500 URLs against 1e8"
        yield compared(title, outcome, speedup=None if commits else 5)


def url_keys(arena: Arena, urls: Input, *_: Input) -> Iterator[Row]:
    def untidy(every: int, records: int) -> Path:
        """Each so many has a scheme in capitals, parameters out of order and a fragment."""
        with urls.path.open("rb") as tidy, (path := arena.work / "urls.txt").open("wb") as file:
            for number, url in zip(range(records), tidy, strict=False):
                file.write(url if number % every else b"HTTP" + url[4:-1] + b"&a=1#top\n")
        return path

    def lines_written(_: Measurement) -> Answer:
        return {"distinct": arena.out.read_bytes().count(b"\n")}

    def dedup(path: Path, *options: str) -> Trial:
        return arena.keysieve(["dedup", path, "-o", arena.out, *options], lines_written)

    records = urls.counts["records"]
    path = untidy(10, records)
    steady = replace(arena, repeats=7, peer_repeats=7)
    outcome = steady.contest(dedup(path, "--url"), {"without `--url`": dedup(path)}, {})
    yield compared(
        f"`dedup --url`, {short_count(records)} URLs, 9 in 10 normal", outcome, speedup=1 / 1.5
    )
    options: Options = {"format": "lines", "url": True, "output": str(arena.out)}
    yield from rows_of(arena, interfaces(arena, path, options, lines_written), outcome.ours.answer)
    path = untidy(1, records // 5)
    outcome = arena.contest(
        dedup(path, "--url"), {"w3lib": timed_within(arena, JOB, "canonicalise", "", path)}, {}
    )
    yield compared(
        f"`dedup --url`, {short_count(records // 5)} URLs, none normal", outcome, speedup=30
    )
    path.unlink()
