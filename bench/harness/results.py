"""Saved results: a JSON file for each cell or job, written as soon as it is measured."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cells import COPY, FILE
from contest import Result
from measure import Measurement
from table import Row


@dataclass
class Record:
    label: str
    ways: dict[str, Result] = field(default_factory=dict)
    peers: dict[str, Result] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)  # of a task in series.py
    failure: str = ""  # of the whole
    setup: dict[str, str] = field(default_factory=dict)  # the machine, programs and settings

    def seconds(self, way: str = FILE) -> float | None:
        result = self.ways.get(way)
        return result.seconds if result and not result.failure else None

    def relative(self, way: str, base: str = FILE) -> float | None:
        seconds, base_seconds = self.seconds(way), self.seconds(base)
        return seconds / base_seconds if seconds and base_seconds else None

    def fastest_peer(self) -> str | None:
        finished = [name for name, result in self.peers.items() if not result.failure]
        return min(finished, key=lambda name: self.peers[name].seconds, default=None)

    def speedup(self) -> float | None:
        """None if a peer failed before its time was up, since it might have been the fastest."""
        if any(result.failure and not result.stopped for result in self.peers.values()):
            return None
        peer, seconds = self.fastest_peer(), self.seconds()
        return self.peers[peer].seconds / seconds if peer and seconds else None

    def over_copy(self) -> float | None:
        return self.relative(FILE, COPY)

    def failures(self) -> list[str]:
        """Those of keysieve and the copy. A peer's failure only shows in its table."""
        ways = [f"{way}: {result.failure}" for way, result in self.ways.items() if result.failure]
        return [self.failure] if self.failure else ways


def save(directory: Path, name: str, record: Record) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    unfinished = directory / f"{name}.new"
    unfinished.write_text(json.dumps(asdict(record)))
    unfinished.replace(directory / f"{name}.json")


def load(directory: Path) -> dict[str, Record]:
    records = {}
    for path in sorted(directory.glob("*.json")):
        fields = json.loads(path.read_text())
        for group in ("ways", "peers"):
            fields[group] = {
                name: Result(**result | {"runs": [Measurement(**run) for run in result["runs"]]})
                for name, result in fields[group].items()
            }
        records[path.stem] = Record(**fields | {"rows": [Row(**row) for row in fields["rows"]]})
    return records
