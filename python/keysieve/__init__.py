"""Exact dedup, counting and membership for billions of keys."""

from . import _core
from ._arrays import digests, duplicated
from ._commands import count, dedup, filter_add, filter_build, filter_info, filter_merge, filter_plan, filter_query, fingerprint, intersect, seen_add, seen_check, seen_expire, seen_info, seen_init, seen_merge, seen_query, seen_remove, seen_undo, split, subtract, top
from ._errors import Error, FileError, MissingFileError, UsageError
from ._results import Counts, FileSummary, FilterInfo, SeenChange, SeenInfo, SeenUndo, Summary
from ._structures import BloomFilter, CounterFilter, ExactSet, SeenSet

__version__ = _core.version()
__all__ = ['BloomFilter', 'CounterFilter', 'Counts', 'Error', 'ExactSet', 'FileError', 'FileSummary', 'FilterInfo', 'MissingFileError', 'SeenChange', 'SeenInfo', 'SeenSet', 'SeenUndo', 'Summary', 'UsageError', 'count', 'dedup', 'digests', 'duplicated', 'filter_add', 'filter_build', 'filter_info', 'filter_merge', 'filter_plan', 'filter_query', 'fingerprint', 'intersect', 'seen_add', 'seen_check', 'seen_expire', 'seen_info', 'seen_init', 'seen_merge', 'seen_query', 'seen_remove', 'seen_undo', 'split', 'subtract', 'top']
