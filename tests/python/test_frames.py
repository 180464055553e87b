"""A data frame gets its library's own answer, or an exception."""

import warnings
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import dask.dataframe
import keysieve as ks
import numpy as np
import pandas as pd
import polars as pl
from python_case import PythonCase

NOON = pd.Timestamp("2024-01-01 12:00")


class ObjectColumns(PythonCase):
    def list_holders(self, values):
        series = pd.Series(values, dtype=object, name="v")
        return series, series.to_frame(), pd.Index(series, dtype=object)

    def test_values_that_pyarrow_would_merge_are_refused(self):
        for values in (
            [NOON, NOON + pd.Timedelta(1, "ns")],
            [pd.Timedelta(1, "ns"), pd.Timedelta(2, "ns")],
            [time(12, tzinfo=UTC), time(12, tzinfo=timezone(timedelta(hours=2)))],
            [date(2024, 1, 1), 19723],
            [date(2024, 1, 1), datetime.fromisoformat("2024-01-01T05:00")],
            [NOON.to_pydatetime(), NOON.to_pydatetime().replace(tzinfo=UTC)],
            [[NOON], [NOON + pd.Timedelta(1, "ns")]],
            [{"at": date(2024, 1, 1)}, {"at": 19723}],
            [{"x": None}, {"y": None}],
            [{"x": 1}, {"x": 1, "y": None}],
            [7, "7"],
            ["a", b"a"],
            [2**53 + 1, float(2**53)],
        ):
            for holder in self.list_holders(values):
                with self.subTest(values=values, holder=type(holder)):
                    self.assertRaisesRegex(TypeError, "column 'v'", ks.duplicated, holder)

    def test_other_objects_get_the_answer_of_pandas(self):
        for one, other in (
            (date(2024, 1, 1), date(2024, 1, 2)),
            (NOON, NOON + pd.Timedelta(1, "us")),
            (Decimal("1.50"), Decimal("1.55")),
            ((1, 2), (1, 3)),
            (1.5, 2),
            (b"a", b"b"),
        ):
            for holder in self.list_holders([one, other, one]):
                self.assert_mask(ks.duplicated(holder), [0, 0, 1])
        self.assert_mask(ks.duplicated(pd.Series([np.arange(2), np.arange(3), [0, 1]])), [0, 0, 1])
        self.assert_mask(
            ks.duplicated(pd.MultiIndex.from_tuples([(1, "a"), (1, "b"), (1, "a")])), [0, 0, 1]
        )
        self.assert_mask(ks.ExactSet().update(pd.Series([1, "1", 2**64 - 1])), [1, 0, 1])

    def test_only_the_keys_columns_are_converted(self):
        frame = pd.DataFrame({"K": [1, 1], "t": [1, 2], "mixed": [1, "a"], "s": [{"x": 1}] * 2})
        for options in {"key": "k"}, {"key": 1}, {"key": "s.x"}, {"except_": ["mixed", 2]}:
            self.assert_mask(ks.duplicated(frame, **options), [0, 1])
        self.assert_mask(ks.duplicated(frame, key="K", keep="max:t"), [1, 0])
        self.assertRaisesRegex(TypeError, "column 'mixed'", ks.duplicated, frame)

    def test_polars_objects_are_refused(self):
        frame = pl.DataFrame({"k": [1, 1], "o": pl.Series([object(), object()], dtype=pl.Object)})
        for data in frame, frame["o"]:
            self.assertRaisesRegex(TypeError, "'o' has Polars' type Object", ks.duplicated, data)
        self.assert_mask(ks.duplicated(frame, key="k"), [0, 1])


class Arguments(PythonCase):
    def test_a_table_is_never_read_as_its_column_names(self):
        columns = {"a": [1, 1], "b": [2, 2]}
        frame = pd.DataFrame(columns)
        for data in columns, dask.dataframe.from_pandas(frame):
            for call in ks.duplicated, ks.digests, ks.ExactSet().update, ks.BloomFilter(9).contains:
                self.assertRaisesRegex(TypeError, "would not give its rows", call, data)
        self.write("a", "a line\n")
        self.write("b", "a line\n")
        for data in columns, frame, pl.DataFrame(columns):
            self.assertRaisesRegex(TypeError, "takes paths", ks.dedup, data)
        self.assert_mask(ks.ExactSet().update({"page": 200}), [1])

    def test_an_int_that_is_also_a_label_is_refused(self):
        frame = pd.DataFrame([[1, 5], [1, 6]])
        for options in {"key": 1}, {"key": [0]}, {"except_": 1}, {"key": "0", "keep": "max:1"}:
            self.assertRaisesRegex(ks.UsageError, "labelled", ks.duplicated, frame, **options)
        self.assert_mask(ks.duplicated(frame, key="1"), frame.duplicated(1))

    def test_rows_without_a_key_give_a_warning(self):
        with self.assertWarnsRegex(UserWarning, "2 records"):
            self.assert_mask(
                ks.duplicated(pd.DataFrame({"k": ["a", None, None]}), key="k"), [0, 0, 0]
            )
        with warnings.catch_warnings(action="error"):
            ks.duplicated(["a"])

    def test_a_cuda_producer_is_told_the_stream_to_order_its_work_before(self):
        class Tensor:
            def __dlpack_device__(self):
                return 2, 0

            def __dlpack__(self, **options):
                raise LookupError(options)

        with self.assertRaises(LookupError) as caught:
            ks.ExactSet(type="i64").update(Tensor())
        self.assertEqual(caught.exception.args[0], {"stream": 1})
