"""Filters and sets. Each answers as a loop over the keys would, and any thread may call."""

import json
from types import TracebackType
from typing import ClassVar, Self, Unpack

from . import _core, _options
from ._keys import Keys, Mask, joined, lend, lend_in_pieces
from ._options import Count, Lifetime, Path, Paths, path_of, paths_of, spell, text_of
from ._results import FilterInfo, SeenChange


class _Structure(_core.Structure):
    def update(self, keys: Keys) -> Mask:
        """Adds the keys, and returns which were new. A null is always new."""
        return self._feed(lend(keys), True).view(bool)

    def contains(self, keys: Keys) -> Mask:
        """Which of the keys are present."""
        return joined(self._feed(piece, False) for piece in lend_in_pieces(keys)).astype(bool)

    @classmethod
    def _unopened(cls) -> Self:
        structure = cls.__new__(cls)
        _core.Structure.__init__(structure)
        return structure


class _Filter(_Structure):
    _kind: ClassVar[str]

    def __init__(
        self,
        capacity: Count | None = None,
        error: float | None = None,
        **options: Unpack[_options.ResidentFilter],
    ) -> None:
        super().__init__()
        own = {"capacity": capacity, "error": error, "kind": self._kind}
        self._open_filter(b"", spell(options, _options.ResidentFilter, **own))

    @classmethod
    def load(cls, path: Path, **options: Unpack[_options.Machine]) -> Self:
        """From a file that `save` or the command line wrote, with its key settings."""
        loaded = cls._unopened()
        loaded._open_filter(path_of(path), spell(options, _options.Machine, kind=cls._kind))
        return loaded

    def update(self, keys: Keys) -> Mask:
        """Adds the keys, and returns which were surely new. A null is always new."""
        return joined(self._feed(piece, True) for piece in lend_in_pieces(keys)).view(bool)

    def save(self, path: Path) -> None:
        """Replaces the file whole. A filter that has twice its promised error is refused."""
        self._save_filter(path_of(path))

    def info(self) -> FilterInfo:
        """Reads the whole filter. Past its capacity the error grows, and this tells how far."""
        return FilterInfo(**json.loads(self._filter_info()))


class BloomFilter(_Filter):
    """Never misses a key that was added, and finds others at the rate `error`."""

    _kind = "bloom"


class CounterFilter(_Filter):
    """A Bloom filter of 2-bit counters. It never calls a repeated key single."""

    _kind = "counter"

    def repeated(self, keys: Keys) -> Mask:
        """Which of the keys have probably been added more than once."""
        return joined(self._feed(piece, False) for piece in lend_in_pieces(keys)) > 1


class ExactSet(_Structure):
    """An exact set in memory, at about 30 bytes a key."""

    def __init__(self, **options: Unpack[_options.Resident]) -> None:
        super().__init__()
        self._open_set(b"", spell(options, _options.Resident))

    @classmethod
    def load(cls, path: Path, **options: Unpack[_options.Machine]) -> Self:
        """From a seen-set, with its key settings."""
        loaded = cls._unopened()
        loaded._open_set(path_of(path), spell(options, _options.Machine))
        return loaded

    def reserve(self, key_count: int) -> None:
        """Makes room for `key_count` keys in all, so that adding them need not grow the set."""
        if not 0 <= key_count < 2**64:
            raise ValueError(f"key_count must be from 0 to 2**64 - 1, not {key_count}")
        self._reserve(key_count)

    def save(self, path: Path) -> None:
        """Makes a seen-set, or adds to one that this set was loaded from or saved to."""
        self._save_set(path_of(path))

    def __len__(self) -> int:
        return self._set_size()


class SeenSet(_Structure):
    """An exact set in a directory, which need not fit in memory. It is made if it is absent.

    Changes last once they are committed, as they are by a `with` block that ends cleanly. Other
    writers wait until it is closed.
    """

    def __init__(self, path: Path, **options: Unpack[_options.Seen]) -> None:
        super().__init__()
        self._open_seen(spell(options, _options.Seen, seen=path_of(path)))
        self._is_open = True

    def remove(self, keys: Keys) -> Mask:
        """Forgets the keys, and returns which were there."""
        return self._remove(lend(keys)).view(bool)

    def expire(self, lifetime: Lifetime) -> SeenChange:
        """Forgets the keys that were added so long ago. The commit frees their space."""
        return SeenChange(*self._expire(text_of(lifetime).decode()))

    def merge(self, others: Paths) -> SeenChange:
        """Adds the keys of sets that `seen_init` started alike."""
        return SeenChange(*self._merge(paths_of(others)))

    def commit(self) -> None:
        """Saves the changes so far, all or none, and waits for the disk."""
        self._commit()

    def close(self) -> None:
        """Drops what has not been committed."""
        self._is_open = False
        self._close()

    def __len__(self) -> int:
        return self._seen_size()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        try:
            if kind is None and self._is_open:
                self.commit()
        finally:
            self.close()
