"""Jobs on a seen-set, beside Redis and SQLite."""

import filecmp
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from answers import Answer, require_agreement
from contest import PEER_TIME_LIMIT, Arena, Result, Trial, peer
from inputs import Input
from measure import Command, Failure, Measurement, measure, output_of
from table import MIB, Row, compared, duration, size, verdict


@contextmanager
def redis_server(directory: Path) -> Iterator[tuple[Command, int]]:
    """A server with no TCP port and no persistence. Gives its client's command and its pid."""
    # A socket's path must be short, so it is not in `directory`.
    with tempfile.TemporaryDirectory() as private:
        socket = Path(private) / "redis.sock"
        options = [
            "--port",
            "0",
            "--unixsocket",
            str(socket),
            "--save",
            "",
            "--dir",
            str(directory),
        ]
        with subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL) as server:
            try:
                deadline = time.monotonic() + 10
                while not socket.exists():
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise Failure("redis-server did not start")
                    time.sleep(0.02)
                yield ["redis-cli", "-s", socket], server.pid
            finally:
                server.kill()


def redis(arena: Arena, urls: Input) -> Trial:
    """One SADD a key, because only then does the reply say which keys were new."""

    def run() -> tuple[Measurement, Answer]:
        protocol = arena.scratch / "commands"
        with urls.path.open("rb") as keys, protocol.open("wb") as file:
            sadd = b"*3\r\n$4\r\nSADD\r\n$1\r\ns\r\n$%d\r\n%s\r\n"
            file.writelines(sadd % (len(line) - 1, line[:-1]) for line in keys)
        with redis_server(arena.scratch) as (client, pid):
            load = measure([*PEER_TIME_LIMIT, *client, "--pipe"], stdin=protocol)
            (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            answer = {"keys": int(output_of(*client, "SCARD", "s"))}
        return replace(load, peak_bytes=int(peak_kib) * 1024), answer

    return run


def sqlite(arena: Arena, urls: Input) -> Trial:
    """One transaction, with the whole index in the cache."""
    load: Command = [
        *("sqlite3", "-bail", arena.out),
        "PRAGMA page_size = 16384; PRAGMA cache_size = -2000000",
        "CREATE TABLE seen (url TEXT PRIMARY KEY ON CONFLICT IGNORE) WITHOUT ROWID",
        ".import --csv /dev/stdin seen",
    ]
    rows = "SELECT count(*) FROM seen"
    return peer(load, lambda _: {"keys": int(output_of("sqlite3", arena.out, rows))}, urls.path)


def describe(arena: Arena, seen: Path) -> dict[str, int]:
    return dict(json.loads(output_of(arena.build / "keysieve", "seen", "info", seen, "--json")))


def into_empty_set(arena: Arena, urls: Input) -> Iterator[Row]:
    seen = arena.scratch / "seen"

    def read(_: Measurement) -> Answer:
        all_written = filecmp.cmp(urls.path, arena.out, shallow=False)
        return {"keys": describe(arena, seen)["keys"], "all written": all_written}

    ours = arena.keysieve(["dedup", urls.path, "--seen", seen, "-o", arena.out], read)
    peers = {"Redis (not durable)": redis(arena, urls), "SQLite": sqlite(arena, urls)}
    outcome = arena.contest(ours, peers, {"keys": urls.counts["distinct"], "all written": True})
    yield compared("`dedup --seen`, 5M URLs into an empty set", outcome, speedup=15)


class GrowingSet:
    """A seen-set that takes new URLs in equal runs, each of them timed."""

    def __init__(self, arena: Arena, name: str = "growing-set") -> None:
        self.arena = arena
        self.path = arena.work / name
        self.run_keys = arena.store.scaled(1e6)
        self.runs: list[Measurement] = []
        self.keys = 0  # it holds the URLs numbered below this

    def urls(self, first: int, number: int) -> bytes:
        command = map(str, (self.arena.store.generator, "urls", number, 0, 0, first))
        return subprocess.run(list(command), capture_output=True, check=True).stdout

    def add(self, known: int, new: int, *options: str) -> Measurement:
        """Runs dedup on some URLs that the set has and some that it lacks."""
        arena = self.arena
        expected = self.urls(self.keys, new)
        batch = arena.scratch / "batch.txt"
        batch.write_bytes(self.urls(0, known) + expected)
        run = measure(
            arena.keysieve_command("dedup", batch, "--seen", self.path, "-o", arena.out, *options)
        )
        self.keys += new
        if arena.out.read_bytes() != expected:
            raise Failure("the output is not the new URLs")
        arena.clear_scratch()
        return run

    def grow_to(self, runs: int) -> None:
        while len(self.runs) < runs:
            self.runs.append(self.add(0, self.run_keys))
        require_agreement(describe(self.arena, self.path), {"keys": self.keys}, "the generator")


@cache
def growing_set(arena: Arena) -> GrowingSet:
    return GrowingSet(arena)


def lookup(arena: Arena) -> Iterator[Row]:
    seen = growing_set(arena)
    seen.grow_to(100)
    Input(seen.path, {}).warm()
    half = min(5000, seen.keys)
    outcome = arena.contest(lambda: (seen.add(half, half, "--memory", "256M"), {}), {}, {})
    job = "`dedup --seen --memory 256M`, 10,000 URLs, half of them new, against 1e8"
    yield compared(job, outcome, most_seconds=0.2, most_bytes=256 * MIB)


def many_runs(arena: Arena) -> Iterator[Row]:
    seen = growing_set(arena)
    seen.grow_to(200)
    first, last = (sum(run.seconds for run in runs) for runs in (seen.runs[:50], seen.runs[-50:]))
    bytes_a_key = describe(arena, seen.path)["bytes"] / seen.keys
    yield Row(
        "`dedup --seen`, 200 runs of 1M new URLs",
        f"first 50 {duration(first)}, last 50 {duration(last)} ({last / first:.2f} times), "
        f"{size(Result(seen.runs).peak_bytes)}, {bytes_a_key:.1f} bytes a key on disk",
        target=f"{verdict('3 times', last <= 3 * first)}; {verdict('22 bytes', bytes_a_key <= 22)}",
    )


def expiring(arena: Arena) -> Iterator[Row]:
    """Each run expires the keys of that ten runs before it."""
    seen = GrowingSet(arena, "expiring-set")
    begun: list[float] = []
    seconds, sizes = [], []
    for _ in range(200):
        begun.append(time.time())
        added = seen.add(0, seen.run_keys, "--expire", "1d")
        lifetime = f"{time.time() - begun[-10:][0] + 0.05:.3f}s"
        freed = measure([arena.build / "keysieve", "seen", "expire", seen.path, lifetime])
        seconds.append(added.seconds + freed.seconds)
        sizes.append(describe(arena, seen.path))
    early, late = sum(seconds[20:70]), sum(seconds[-50:])
    early_bytes, late_bytes = (
        max(s["bytes"] for s in part) for part in (sizes[20:70], sizes[-50:])
    )
    bytes_a_key = max(s["bytes"] / s["keys"] for s in sizes)
    is_level = late <= 1.25 * early and late_bytes <= 1.25 * early_bytes
    yield Row(
        "`dedup --seen --expire` and `seen expire`, 200 runs that each gain and lose 1M URLs",
        f"runs 21 to 70 {duration(early)} and at most {size(early_bytes)}, last 50 {duration(late)} "
        f"and {size(late_bytes)}; at most {bytes_a_key:.2f} bytes a key on disk",
        target=f"{verdict('level within 25%', is_level)}; {verdict('22 bytes', bytes_a_key <= 22)}",
    )
