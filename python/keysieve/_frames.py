"""Checks and converts the columns of data frames, so that no two different values become one key."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from ._errors import UsageError

# pandas.api.types.infer_dtype's names for object columns that pyarrow converts without loss.
_LOSSLESS_KINDS = {"string", "bytes", "integer", "boolean", "empty"}


def is_instance(data: object, module: str, name: str) -> bool:
    """Imports nothing: a library that has not been imported has no instances."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def is_table(data: object) -> bool:
    """Whether iterating over it would give column names or whole columns."""
    if isinstance(data, Mapping):
        value = next(iter(data.values()), None)
        return isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return hasattr(type(data), "columns")


def _as_fields(fields: Any) -> list[Any]:
    if fields is None:
        return []
    return [fields] if isinstance(fields, str) or not isinstance(fields, Iterable) else list(fields)


class KeyColumns:
    """Which columns a call may read. The engine resolves the names, so this may include too many."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._key = _as_fields(options.get("key"))
        self._excepted = _as_fields(options.get("except_"))
        scores = [str(rule).partition(":")[2] for rule in _as_fields(options.get("keep"))]
        self._score = [int(s) if s.isdecimal() else s.strip('"') for s in scores if s]

    def includes(self, position: int, label: object) -> bool:
        name = str(label).strip().casefold()
        for field in self._key + self._score:
            if field == position or f"{field}".strip().casefold() == name:
                return True
            if isinstance(field, str) and field.casefold().startswith(f"{name}."):
                return True
        return not self._key and position not in self._excepted and label not in self._excepted

    def validate_labels(self, labels: Sequence[object]) -> None:
        """pandas takes an int for a label, and keysieve for a position."""
        for field in self._key + self._excepted + self._score:
            for position, label in enumerate(labels, 1):
                if not isinstance(field, str) and label == field and position != field:
                    raise UsageError(
                        f"{field} may mean the column at position {field}, counted from 1, or the "
                        f"one labelled {field}; name a label as a str, as in key={str(field)!r}"
                    )


def _is_same_value(original: Any, converted: Any, null_members: dict[object, bool]) -> bool:
    """An absent member and one that is None both become null, so a column may have only one kind.

    `null_members` tells for each name whether its nulls so far were present.
    """
    if isinstance(original, dict):
        return (
            isinstance(converted, dict)
            and all(
                null_members.setdefault(name, name in original) == (name in original)
                for name, value in converted.items()
                if value is None
            )
            and all(
                _is_same_value(value, converted.get(name), null_members)
                for name, value in original.items()
            )
        )
    if isinstance(converted, list):
        return len(original) == len(converted) and all(
            _is_same_value(*pair, null_members) for pair in zip(original, converted, strict=True)
        )
    if converted is None:
        return sys.modules["pandas"].isna(original) is True
    return bool(original == converted)


def _convert_objects(column: Any) -> Any:
    """pyarrow infers one type for all the objects, and casts the others to it without an error."""
    import pyarrow as pa

    advice = "give the column one dtype, or convert it with astype(str)"
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(f"column {column.name!r} has no Arrow type ({error}); {advice}") from None
    if sys.modules["pandas"].api.types.infer_dtype(column) not in _LOSSLESS_KINDS:
        null_members: dict[object, bool] = {}
        for original, converted in zip(column, array.to_pylist(), strict=True):
            if not _is_same_value(original, converted, null_members):
                raise TypeError(
                    f"column {column.name!r} has the object {original!r:.100}, which would be "
                    f"compared as {converted!r:.100}; {advice}"
                )
    return array


def _convert_column(column: Any) -> Any:
    import pyarrow as pa

    if column.dtype == object:
        return _convert_objects(column)
    if column.dtype == "category" and column.cat.categories.dtype == object:
        _convert_objects(column.cat.categories.to_series(name=column.name))
    return pa.array(column, from_pandas=True)


def _convert_pandas_frame(frame: Any, key_columns: KeyColumns) -> Any:
    import numpy as np
    import pyarrow as pa

    key_columns.validate_labels(frame.columns)
    # Stands in for a column that is not converted. The engine refuses a union as a key.
    type_codes = pa.py_buffer(np.zeros(len(frame), np.int8))
    placeholder_type = pa.sparse_union([pa.field("unconverted", pa.null())])
    placeholder = pa.Array.from_buffers(
        placeholder_type, len(frame), [None, type_codes], children=[pa.nulls(len(frame))]
    )
    arrays = [
        _convert_column(frame.iloc[:, index])
        if key_columns.includes(index + 1, label)
        else placeholder
        for index, label in enumerate(frame.columns)
    ]
    return pa.table(arrays, names=[str(label) for label in frame.columns])


def _convert_pandas_series(series: Any, allows_mixed_types: bool) -> Any:
    pandas = sys.modules["pandas"]
    if is_instance(series.dtype, "numpy", "dtype") and series.dtype.kind != "O":
        return series.to_numpy()
    if series.dtype == object and pandas.api.types.infer_dtype(series) != "string":
        types = {type(item) for item in series.dropna()}
        kinds = {
            next((kind for kind in (bool, Integral, str, bytes) if issubclass(one, kind)), None)
            for one in types
        }
        if kinds and None not in kinds and (allows_mixed_types or len(kinds) == 1):
            return series.to_numpy(object, na_value=None)
        if len(kinds) > 1 and None not in kinds:
            names = ", ".join(sorted(kind.__name__ for kind in types))
            raise TypeError(
                f"column {series.name!r} mixes {names}, which pandas tells apart and keysieve "
                "compares as text; convert it with astype(str), or pass a list"
            )
    if "pyarrow" not in sys.modules:
        return series.to_numpy(object, na_value=None)
    return _convert_column(pandas.Series(series, copy=False))


def _validate_polars_types(schema: Mapping[str, Any], key_columns: KeyColumns) -> None:
    for position, (name, dtype) in enumerate(schema.items(), 1):
        if dtype == sys.modules["polars"].Object and key_columns.includes(position, name):
            raise TypeError(
                f"column {name!r} has Polars' type Object, whose values are only addresses; "
                "convert it with map_elements"
            )


def prepare_frame(data: Any, key_columns: KeyColumns | None) -> Any:
    """Returns what the engine can read in place of `data`.

    `key_columns` is None for a filter or a set, whose keys are texts by definition.
    """
    columns = key_columns or KeyColumns({})
    if is_instance(data, "pandas", "DataFrame"):
        return _convert_pandas_frame(data, columns)
    if is_instance(data, "pandas", "MultiIndex"):
        return _convert_pandas_frame(data.to_frame(index=False, allow_duplicates=True), columns)
    if is_instance(data, "pandas", "Series") or is_instance(data, "pandas", "Index"):
        return _convert_pandas_series(data, allows_mixed_types=key_columns is None)
    if is_instance(data, "polars", "Series"):
        _validate_polars_types({data.name: data.dtype}, KeyColumns({}))
    elif is_instance(data, "polars", "DataFrame") or is_instance(data, "polars", "LazyFrame"):
        _validate_polars_types(data.collect_schema(), columns)
    return data
