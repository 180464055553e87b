"""The tasks whose result is more than one time for each way, and which make their own rows."""

from collections.abc import Callable, Iterator
from functools import partial

import billion_jobs
import cluster_jobs
import near_jobs
import python_jobs
import rate_jobs
import seen_jobs
import thread_jobs
from cells import MAIN_JOBS
from table import Row

# Each takes the arena, and then its cell's inputs.
SERIES: dict[str, Callable[..., Iterator[Row]]] = {
    "threads": thread_jobs.threads,
    "filter-rates": rate_jobs.filter_rates,
    "seen": seen_jobs.into_empty_set,
    "seen-lookup": seen_jobs.lookup,
    "seen-runs": seen_jobs.many_runs,
    "seen-batches": python_jobs.small_batches,
    "seen-expiry": seen_jobs.expiring,
    "parquet": python_jobs.parquet,
    "python": python_jobs.in_memory,
    "url": python_jobs.url_keys,
    **{f"billion-{task}": partial(billion_jobs.billion, task) for task in MAIN_JOBS},
    **{name: partial(near_jobs.near, name) for name in near_jobs.CORPORA},
    **{name: partial(cluster_jobs.cluster, name) for name in cluster_jobs.CORPORA},
    "huge-pipe": rate_jobs.huge_pipe,
}
