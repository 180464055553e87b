"""What the commands return."""

from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class FileSummary:
    path: str
    records_in: int
    records_out: int | None


@dataclass(frozen=True)
class Summary:
    """What --report writes."""

    command: str
    records_in: int
    records_out: int | None
    records_without_key: int
    bytes_in: int
    bytes_spilled: int
    format: str
    seconds: float
    records_per_second: float
    device: str
    threads: int
    files: list[FileSummary]
    other_files: list[FileSummary]
    delimiter: str | None = None
    quote: str | None = None
    phase_seconds: dict[str, float] = field(default_factory=dict, compare=False)
    near: dict[str, list[dict[str, Any]]] | None = None

    @classmethod
    def of(cls, report: dict[str, Any]) -> Self:
        for name in ("files", "other_files"):
            report[name] = [FileSummary(**file) for file in report.get(name, [])]
        return cls(**report)


@dataclass(frozen=True)
class Counts:
    records: int
    distinct: int
    once: int
    repeated: int
    summary: Summary


@dataclass(frozen=True, kw_only=True)
class _Saved:
    type: str
    ignore_case: bool
    trim: bool
    url: bool = False
    url_version: int | None = None
    drop_param: list[str] = field(default_factory=list)
    bytes: int


@dataclass(frozen=True)
class FilterInfo(_Saved):
    kind: str
    bits: int
    hashes: int
    capacity: int | None
    error: float | None
    fill: float
    estimated_keys: int | None
    estimated_error: float
    seed: int


@dataclass(frozen=True)
class SeenInfo(_Saved):
    keys: int
    runs: int
    near: float | None = None
    shingle: int | None = None
    seed: int | None = None


@dataclass(frozen=True)
class SeenUndo:
    forgotten: int
    keys: int


@dataclass(frozen=True)
class SeenChange:
    keys_before: int
    keys: int
