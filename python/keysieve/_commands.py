"""The commands, over files. Without `output` or `output_dir`, records go to standard output."""

import json
import sys
import warnings
from collections.abc import Sequence
from typing import Any, Unpack

from . import _core, _options
from ._options import Lifetime, Path, Paths, path_of, paths_of, spell, text_of
from ._results import Counts, FilterInfo, SeenChange, SeenInfo, SeenUndo, Summary

Spelled = Sequence[tuple[str, bytes]]
# A distributed.Client, whose workers then do the job.
Client = Any


def _cluster_of(client: Client) -> object:
    if client is None:
        return None
    from ._cluster import Cluster

    return Cluster.of(client)


def _run(
    command: str,
    operands: list[bytes],
    options: Spelled,
    other: Sequence[bytes] = (),
    client: Client = None,
) -> tuple[str, Summary]:
    if sys.stdout is not None and not sys.stdout.closed:
        sys.stdout.flush()
    figures, summary, warning = _core.run(command, operands, other, options, _cluster_of(client))
    if warning:
        warnings.warn(warning, stacklevel=3)
    return figures, Summary.of(json.loads(summary))


def _figures(command: str, operands: list[bytes], options: Spelled = ()) -> Any:
    return json.loads(_core.run(command, operands, [], options, None)[0] or "{}")


def dedup(inputs: Paths, *, client: Client = None, **options: Unpack[_options.Dedup]) -> Summary:
    """Writes the first record of each key, or the one that `keep` names, in input order."""
    return _run("dedup", paths_of(inputs), spell(options, _options.Dedup), client=client)[1]


def count(inputs: Paths, *, client: Client = None, **options: Unpack[_options.ToFile]) -> Counts:
    """Counts records, and distinct, single and repeated keys."""
    figures, summary = _run(
        "count", paths_of(inputs), spell(options, _options.ToFile), client=client
    )
    return Counts(**json.loads(figures), summary=summary)


def top(inputs: Paths, **options: Unpack[_options.Top]) -> Summary:
    """Writes the `n` most frequent keys, with their counts."""
    return _run("top", paths_of(inputs), spell(options, _options.Top))[1]


def intersect(
    a: Paths, b: Paths, *, client: Client = None, **options: Unpack[_options.Match]
) -> Summary:
    """Writes a's records whose key is in b."""
    return _run("intersect", paths_of(a), spell(options, _options.Match), paths_of(b), client)[1]


def subtract(
    a: Paths, b: Paths, *, client: Client = None, **options: Unpack[_options.Match]
) -> Summary:
    """Writes a's records whose key is not in b."""
    return _run("subtract", paths_of(a), spell(options, _options.Match), paths_of(b), client)[1]


def split(inputs: Paths, **options: Unpack[_options.Split]) -> Summary:
    """Deals records to `n` files, equal keys to the same one."""
    return _run("split", paths_of(inputs), spell(options, _options.Split))[1]


def fingerprint(inputs: Paths, **options: Unpack[_options.Fingerprint]) -> Summary:
    """Adds each key's digest to its record."""
    return _run("fingerprint", paths_of(inputs), spell(options, _options.Fingerprint))[1]


def filter_build(
    inputs: Paths, *, client: Client = None, **options: Unpack[_options.FilterBuild]
) -> Summary:
    """Saves a Bloom or counter filter of the keys."""
    return _run(
        "filter build", paths_of(inputs), spell(options, _options.FilterBuild), client=client
    )[1]


def filter_add(path: Path, inputs: Paths, **options: Unpack[_options.FilterAdd]) -> Summary:
    """Adds keys to a saved filter."""
    return _run(
        "filter add", [path_of(path), *paths_of(inputs)], spell(options, _options.FilterAdd)
    )[1]


def filter_query(path: Path, inputs: Paths, **options: Unpack[_options.FilterQuery]) -> Summary:
    """Writes the records that may be in a filter."""
    return _run(
        "filter query", [path_of(path), *paths_of(inputs)], spell(options, _options.FilterQuery)
    )[1]


def filter_merge(paths: Paths, **options: Unpack[_options.FilterMerge]) -> Summary:
    """Joins filters that were built with the same options."""
    return _run("filter merge", paths_of(paths), spell(options, _options.FilterMerge))[1]


def filter_info(path: Path) -> FilterInfo:
    """Checks a filter, and gives its size, fill and error."""
    return FilterInfo(**_figures("filter info", [path_of(path)]))


def filter_plan(**options: Unpack[_options.FilterPlan]) -> FilterInfo:
    """Gives the size of a filter before it is built."""
    return FilterInfo(**_figures("filter plan", [], spell(options, _options.FilterPlan)))


def seen_add(path: Path, inputs: Paths, **options: Unpack[_options.SeenAdd]) -> Summary:
    """Remembers keys in a seen-set."""
    return _run("seen add", [path_of(path), *paths_of(inputs)], spell(options, _options.SeenAdd))[1]


def seen_query(path: Path, inputs: Paths, **options: Unpack[_options.SeenQuery]) -> Summary:
    """Writes the records whose key is in a seen-set."""
    return _run(
        "seen query", [path_of(path), *paths_of(inputs)], spell(options, _options.SeenQuery)
    )[1]


def seen_remove(path: Path, inputs: Paths, **options: Unpack[_options.Job]) -> Summary:
    """Forgets keys."""
    return _run("seen remove", [path_of(path), *paths_of(inputs)], spell(options, _options.Job))[1]


def seen_expire(path: Path, lifetime: Lifetime, **options: Unpack[_options.Machine]) -> SeenChange:
    """Forgets the keys that were written so long ago, and frees their space."""
    operands = [path_of(path), text_of(lifetime)]
    return SeenChange(**_figures("seen expire", operands, spell(options, _options.Machine)))


def seen_init(path: Path, like: Path | None = None) -> None:
    """Starts an empty seen-set. One that is `like` another can be merged with it."""
    _figures("seen init", [path_of(path)], spell({}, _options.Machine, like=like))


def seen_merge(path: Path, others: Paths, **options: Unpack[_options.Machine]) -> SeenChange:
    """Adds the keys of sets that started alike."""
    operands = [path_of(path), *paths_of(others)]
    return SeenChange(**_figures("seen merge", operands, spell(options, _options.Machine)))


def seen_undo(path: Path) -> SeenUndo:
    """Forgets the last commit that added keys."""
    return SeenUndo(**_figures("seen undo", [path_of(path)]))


def seen_info(path: Path) -> SeenInfo:
    """Gives a seen-set's keys and size."""
    return SeenInfo(**_figures("seen info", [path_of(path)]))


def seen_check(path: Path) -> SeenInfo:
    """Checks every byte of a seen-set."""
    return SeenInfo(**_figures("seen check", [path_of(path)]))
