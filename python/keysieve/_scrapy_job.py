"""The duplicate filter's files in Scrapy's JOBDIR.

Only fetched requests go to keysieve.seen. Those that wait in Scrapy's queue are in keysieve.queued,
which is valid only together with that queue. A run changes the queue in place, so it first copies
it to keysieve.checkpoint. A checkpoint that the next run finds means that its run was killed.
"""

import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ._structures import SeenSet

_IMPORT_BATCH_SIZE = 1 << 16


def _read_scrapy_fingerprints(path: Path) -> Iterator[bytes]:
    """Older Scrapy writes lines of hex, and newer Scrapy a 2-byte length before each fingerprint.

    An entry that a kill has cut short is left out.
    """
    with path.open("rb") as file:
        if re.fullmatch(rb"[0-9a-f]{2}", file.peek(2)[:2]):
            lines = (line for line in file if re.fullmatch(rb"([0-9a-f]{2})+\r?\n", line))
            yield from (bytes.fromhex(line.decode()) for line in lines)
            return
        while size := int.from_bytes(file.read(2)):
            if len(fingerprint := file.read(size)) == size:
                yield fingerprint


def _remove_tree(path: Path) -> None:
    """It first loses its name, so that a kill leaves all of it or nothing."""
    trash = path.with_name("keysieve.trash")
    shutil.rmtree(trash, ignore_errors=True)
    if path.exists():
        shutil.rmtree(path.rename(trash))


def _copy_tree(source: Path, target: Path) -> None:
    partial = target.with_name("keysieve.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(mode=0o700)
    if source.exists():
        shutil.copytree(source, partial, dirs_exist_ok=True)
    _remove_tree(target)
    partial.rename(target)


class JobState:
    """Scrapy opens its queue after it has made the duplicate filter, and saves it before closing that."""

    def __init__(self, job_directory: Path, memory: int | str) -> None:
        job_directory.mkdir(parents=True, exist_ok=True)
        self._checkpoint = job_directory / "keysieve.checkpoint"
        self._queued_path = job_directory / "keysieve.queued"
        # This waits for any other crawl that uses the directory.
        self._fetched = SeenSet(job_directory / "keysieve.seen", memory=memory, quiet=True)

        queue = job_directory / "requests.queue"
        if not self._checkpoint.exists():
            _copy_tree(queue, self._checkpoint)
        else:
            _remove_tree(self._queued_path)
            if any(self._checkpoint.iterdir()):
                _copy_tree(self._checkpoint, queue)
        self._queued = SeenSet(self._queued_path, memory=memory, quiet=True)

        if (scrapy_file := job_directory / "requests.seen").exists():
            fingerprints = _read_scrapy_fingerprints(scrapy_file)
            while batch := list(islice(fingerprints, _IMPORT_BATCH_SIZE)):
                self._fetched.update(batch)

    def add(self, fingerprint: bytes) -> bool:
        """Returns whether the request is new."""
        return fingerprint not in self._fetched and self._queued.add(fingerprint)

    def mark_fetched(self, fingerprint: bytes) -> None:
        # A request with dont_filter was never added.
        if fingerprint in self._queued:
            self._fetched.add(fingerprint)

    def commit(self, unsaved_fingerprints: list[bytes], is_finished: bool) -> None:
        """A kill between any two steps can only repeat requests."""
        with self._fetched:
            _remove_tree(self._checkpoint)
            with self._queued:
                self._queued.remove(unsaved_fingerprints)
            if is_finished:
                _remove_tree(self._queued_path)
