"""Keyword options. Each is the command line's option of that name, and is checked by its code."""

import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypeAlias, TypedDict

from ._frames import is_table

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths: TypeAlias = Path | Iterable[Path]
Fields: TypeAlias = str | int | Sequence[str | int]
Count: TypeAlias = int | float | str
Lifetime: TypeAlias = str | timedelta
Format: TypeAlias = Literal["lines", "csv", "tsv", "jsonl", "binary", "parquet"]


class Machine(TypedDict, total=False):
    device: str
    threads: int
    memory: int | str
    temp_dir: Path


class Settings(TypedDict, total=False):
    type: Literal["text", "u32", "i32", "u64", "i64"]
    ignore_case: bool
    trim: bool
    url: bool
    drop_param: str | Sequence[str]


class Columns(TypedDict, total=False):
    key: Fields
    except_: Fields
    null: str | Sequence[str]


class Reporting(Machine, total=False):
    quiet: bool
    report: Path


class Job(Reporting, Settings, Columns, total=False):
    format: Format
    delimiter: str
    quote: Literal["double", "backslash", "none"]
    header: bool
    skip: int
    encoding: str
    include: str | Sequence[str]
    zero_terminated: bool


class ToFile(Job, total=False):
    output: Path


class Writing(ToFile, total=False):
    output_dir: Path


class Promise(TypedDict, total=False):
    capacity: Count
    error: float


class Sizing(Promise, total=False):
    bits: Count
    hashes: int
    seed: int


class Kind(TypedDict, total=False):
    kind: Literal["bloom", "counter"]


class Expiring(TypedDict, total=False):
    expire: Lifetime


class Near(TypedDict, total=False):
    near: float
    shingle: int


class Matches(TypedDict, total=False):
    matches: Path
    id: str | int


class Dedup(Writing, Sizing, Expiring, Near, Matches, total=False):
    keep: str | Sequence[str]
    dropped: Path
    seen: Path
    read_only: bool
    approx: bool
    mark: bool
    counts: bool
    groups: bool
    min_count: int


class Top(ToFile, total=False):
    n: int


class Match(Writing, Near, Matches, total=False):
    other_id: str | int
    seed: int
    dropped: Path
    unique: bool
    ngram: int
    other_key: Fields
    other_format: Format


class Split(Job, total=False):
    n: int
    output_dir: Path
    seed: int


class Fingerprint(Writing, total=False):
    hash: Literal["md5", "sha1", "sha256"]
    only: bool


class FilterBuild(ToFile, Sizing, Kind, total=False):
    pass


class FilterAdd(Writing, total=False):
    new: bool


class Query(Writing, total=False):
    absent: bool
    mark: bool


class FilterQuery(Query, total=False):
    repeated: bool


class FilterMerge(Reporting, total=False):
    output: Path


class FilterPlan(Promise, Kind, total=False):
    pass


class SeenAdd(Job, Expiring, Near, total=False):
    id: str | int
    seed: int


class SeenQuery(Query, Expiring, Matches, total=False):
    pass


class Resident(Machine, Settings, total=False):
    pass


class ResidentFilter(Resident, total=False):
    bits: Count
    hashes: int
    seed: int


class Duplicated(Resident, Columns, Near, total=False):
    seed: int
    keep: str | Sequence[str] | Literal[False]
    quiet: bool


class Seen(Resident, Expiring, total=False):
    read_only: bool
    quiet: bool


def path_of(path: Path) -> bytes:
    if not (name := os.fsencode(path)):
        raise ValueError("a path is empty")
    return name


def paths_of(paths: Paths) -> list[bytes]:
    """An empty list is refused, since the command would wait for standard input."""
    if is_table(paths):
        raise TypeError(
            f"this takes paths, not a {type(paths).__name__}; keysieve.duplicated takes data in memory"
        )
    many = [paths] if isinstance(paths, str | bytes | os.PathLike) else list(paths)
    if not many:
        raise ValueError("the list of paths is empty")
    return [path_of(path) for path in many]


def text_of(value: object) -> bytes:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    return (f"{value.total_seconds()}s" if isinstance(value, timedelta) else str(value)).encode()


def _field(field: Any) -> bytes:
    """A str is always one name, and an int a position."""
    if not isinstance(field, str):
        return text_of(operator.index(field))
    return text_of('"' + field.replace('"', '""') + '"')


def _spell(name: str, value: Any) -> Iterator[tuple[str, bytes]]:
    option = "-n" if name == "n" else "--" + name.rstrip("_").replace("_", "-")
    is_one = isinstance(value, str | bytes) or not isinstance(value, Iterable)
    if name in ("key", "except_", "other_key", "id", "other_id"):
        yield option, b",".join(map(_field, [value] if is_one else value))
    elif value is False:
        yield from {"header": [("--no-header", b"")], "keep": [(option, b"none")]}.get(name, [])
    elif value is True:
        yield option, b""
    elif name in ("null", "include", "drop_param", "keep") and not is_one:
        yield from ((option, text_of(one)) for one in value)
    else:
        yield option, text_of(value)


def spell(given: Mapping[str, Any], known: type, **own: Any) -> list[tuple[str, bytes]]:
    for name in given.keys() - known.__annotations__.keys():
        raise TypeError(
            f"there is no option {name!r}; there are {', '.join(known.__annotations__)}"
        )
    items = {**given, **own}.items()
    return [pair for name, value in items if value is not None for pair in _spell(name, value)]
