"""Lends the engine keys where they lie. NumPy is imported late, so that the command starts fast."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeAlias

from . import _core
from ._frames import KeyColumns, is_instance, is_table, prepare_frame

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class ArrowDeviceArray(Protocol):
    def __arrow_c_device_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class Tensor(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


Keys: TypeAlias = ArrowStream | ArrowArray | ArrowDeviceArray | Tensor | Iterable[Any]
Mask: TypeAlias = "NDArray[np.bool_]"

_DLPACK_CUDA = 2
# The stream that the engine waits for. Given none, PyTorch does not synchronize.
_DLPACK_LEGACY_DEFAULT_STREAM = 1
_PIECE = 1 << 18
_NUMBERS = {"i1": "c", "u1": "C", "i2": "s", "u2": "S", "i4": "i", "u4": "I", "i8": "l", "u8": "L",
            "f2": "e", "f4": "f", "f8": "g"}  # fmt: skip
_UNITS = {"s": "s", "ms": "m", "us": "u", "ns": "n"}


def _take_numpy(keys: _core.Keys, array: Any) -> bool:
    import numpy as np

    if array.ndim != 1:
        raise ValueError(f"keys are an array of one dimension, and this has {array.ndim}")
    kind = array.dtype.kind
    if kind not in "iufMm":
        return False
    missing = np.ma.getmaskarray(array) if hasattr(array, "mask") else None
    values = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if kind in "Mm":
        missing = np.isnat(values) if missing is None else missing | np.isnat(values)
        unit = np.datetime_data(values.dtype)[0]
        if kind == "M" and unit in ("Y", "M", "W", "D"):
            values, form = values.astype("M8[D]").astype("M8[ms]"), "tdm"
        else:
            unit = unit if unit in (*_UNITS, "ps", "fs", "as") else "s"
            if unit not in _UNITS:
                raise TypeError(f"times in {unit} cannot be keys; convert them to ns")
            values = values.astype(f"{kind}8[{unit}]", casting="safe", copy=False)
            form = f"ts{_UNITS[unit]}:" if kind == "M" else f"tD{_UNITS[unit]}"
        values = values.view(np.int64)
    elif not (form := _NUMBERS.get(f"{kind}{values.itemsize}", "")):
        raise TypeError(f"{array.dtype} cannot be a key; convert it to float64")
    validity = None if missing is None else np.packbits(~missing, bitorder="little")
    keys.take_buffer(values, form, validity)
    return True


def _take(keys: _core.Keys, data: Any) -> bool:
    """False for what can only be iterated over."""
    if isinstance(data, list | tuple):
        keys.take_list(data)
    elif isinstance(data, str | bytes | bytearray):
        raise TypeError("this takes many keys; put one in a list")
    elif is_instance(data, "numpy", "ndarray"):
        return _take_numpy(keys, data)
    elif hasattr(type(data), "__arrow_c_device_array__"):
        keys.take_device_array(*data.__arrow_c_device_array__())
    elif hasattr(type(data), "__arrow_c_array__"):
        keys.take_array(*data.__arrow_c_array__())
    elif hasattr(type(data), "__arrow_c_stream__"):
        # DuckDB would run its query to tell a length.
        is_sized = isinstance(data, Sized) and "duckdb" not in type(data).__module__
        count = len(data) if is_sized else 0
        keys.take_stream(data.__arrow_c_stream__(), count)
    elif hasattr(type(data), "__dlpack_device__"):
        if data.__dlpack_device__()[0] == _DLPACK_CUDA:
            keys.take_tensor(data.__dlpack__(stream=_DLPACK_LEGACY_DEFAULT_STREAM))
        else:
            import numpy as np

            return _take_numpy(keys, np.from_dlpack(data))
    elif is_table(data):
        _refuse_table(data)
    else:
        return False
    return True


def _refuse_table(data: object) -> NoReturn:
    advice = (
        "pass pyarrow.table(data) for its rows, or data.keys() for its keys"
        if isinstance(data, Mapping)
        else "convert it to a pandas, Polars or pyarrow table first"
    )
    raise TypeError(f"iterating over this {type(data).__name__} would not give its rows; {advice}")


def lend(data: Keys, key_columns: KeyColumns | None = None) -> _core.Keys:
    if key_columns and isinstance(data, Mapping):
        _refuse_table(data)
    keys, data = _core.Keys(), prepare_frame(data, key_columns)
    if not _take(keys, data):
        keys.take_list(_as_list(data))
    return keys


def _as_list(data: Any) -> list[Any]:
    return data.tolist() if is_instance(data, "numpy", "ndarray") else list(data)


def lend_in_pieces(data: Keys) -> Iterator[_core.Keys]:
    """At least one. An iterator runs between the engine's calls, so it may make calls of its own."""
    keys, source = _core.Keys(), prepare_frame(data, None)
    if _take(keys, source):
        yield keys
    elif is_instance(source, "numpy", "ndarray"):
        yield from (
            lend(source[i : i + _PIECE].tolist()) for i in range(0, len(source) + 1, _PIECE)
        )
    else:
        items = iter(source)
        while len(piece := list(islice(items, _PIECE))) == _PIECE:
            yield lend(piece)
        yield lend(piece)


def joined(results: Iterable[NDArray[np.uint8]]) -> NDArray[np.uint8]:
    first, *more = results
    if not more:
        return first
    import numpy as np

    return np.concatenate([first, *more])
