"""duplicated and digests, on each kind of data in memory."""

import ctypes
import hashlib
import random

import duckdb
import keysieve as ks
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from parquet_case import firsts, mixed_table
from python_case import PythonCase


def repeats(keys):
    seen = set()
    return [key is not None and bool(key in seen or seen.add(key)) for key in keys]


def md5_rows(texts):
    return [list(bytes(16) if t is None else hashlib.md5(t.encode()).digest()) for t in texts]


class Duplicated(PythonCase):
    def test_each_holder_of_strings(self):
        pick = random.Random(1)
        keys = [f"é{n}" * (n % 9) for n in (pick.randrange(9000) for _ in range(40_000))]
        keys[70::1001] = [None] * len(keys[70::1001])
        array = pa.array(keys)
        holders = [
            keys,
            tuple(key and key.encode() for key in keys),
            iter(keys),
            np.array(keys, object),
            np.array(keys, np.dtypes.StringDType(na_object=None)),
            array,
            array.cast(pa.large_binary()),
            array.cast(pa.string_view()),
            array.dictionary_encode(),
            pc.run_end_encode(array),
            pa.array(["before"] * 3 + keys + ["after"])[3:-1],
            pa.chunked_array([array[:0], array[:13], array[13:30_000], array[30_000:]]),
            pl.Series(keys),
            pl.Series(keys, dtype=pl.Categorical),
            pd.Series(keys),
            pd.Series(keys, dtype=object),
            pd.Index(keys),
        ]
        for number, holder in enumerate(holders):
            with self.subTest(number):
                self.assert_mask(ks.duplicated(holder), repeats(keys))
        self.assert_mask(ks.duplicated([]), [])

    def test_numbers_and_times(self):
        values = np.random.default_rng(1).integers(0, 100, 600)
        for kind in (
            "i1",
            "u2",
            ">i4",
            "u8",
            "i8",
            "f2",
            "f8",
            "U3",
            "S3",
            "M8[D]",
            "M8[h]",
            "m8[ns]",
            "?",
        ):
            array = values.astype(kind)[::-2]
            self.assert_mask(ks.duplicated(array), repeats(array.tolist()))
        self.assert_mask(
            ks.duplicated([1, "1", b"1", np.int8(1), 2**70, 2**70, True]), [0, 1, 1, 1, 0, 1, 0]
        )
        for missing in (
            np.array([np.nan, np.nan, 1, 1]),
            np.array(["NaT", "NaT", 1, 1], "M8[s]"),
            np.ma.array([1, 1, 1, 1], mask=[1, 1, 0, 0]),
            pd.Series([None, None, 1, 1], dtype="Int8"),
        ):
            self.assert_mask(ks.duplicated(missing), [0, 0, 0, 1])

    def test_tables(self):
        table = mixed_table(3000)
        frame = table.select(["url", "id", "flag"]).to_pandas()
        expected = [not flag for flag in firsts(table["url"].to_pylist())]
        for data in (
            table,
            table.to_reader(100),
            pl.from_arrow(table),
            frame,
            duckdb.from_arrow(table),
        ):
            self.assert_mask(ks.duplicated(data, key="url"), expected)
        shuffled = frame[["id", "flag"]].sample(frac=1, random_state=1)
        for keep in "first", "last", False:
            self.assert_mask(ks.duplicated(shuffled, keep=keep), shuffled.duplicated(keep=keep))
        names = [user and user["name"] for user in table["user"].to_pylist()[5:]]
        self.assert_mask(ks.duplicated(table[5:].to_batches()[0], key="user.name"), repeats(names))
        scored = pa.table({"k": ["a", "A", "a"], "t": [1.5, 1e300, None]})
        self.assert_mask(ks.duplicated(scored, key="k", keep="max:t", ignore_case=True), [1, 0, 1])
        self.assertRaisesRegex(ks.Error, 'no column "x"', ks.duplicated, scored, key="x")

    def test_near_copies_in_memory_and_in_files(self):
        page = " ".join(f"word{n}" for n in range(200))
        texts = [page, None, "another page", page.upper() + " more", None, "Another, page!"]
        table = pa.table({"text": texts})
        for data, key in (texts, None), (table, "text"):
            self.assert_mask(ks.duplicated(data, key=key, near=0.8, seed=3), [0, 0, 0, 1, 0, 1])
        self.write("pages.txt", "".join(f"{text}\n" for text in texts if text))
        self.assertEqual(ks.dedup("pages.txt", near=0.8, shingle=3, output="a.txt").records_out, 2)
        self.write("quote.txt", "see word7 word8 word9\n")
        summary = ks.subtract("pages.txt", "quote.txt", ngram=3, output="b.txt")
        self.assertEqual(summary.records_out, 2)

    def test_tie_breakers_an_index_and_matches(self):
        columns = {
            "k": ["a b", "a b", "a b", None, "c"],
            "v": [2, 2, 1, 0, 0],
            "w": [1, 3, 9, 0, 0],
        }
        for data in pa.table(columns), pa.table(columns).to_pandas():
            for near in None, 0.8:
                with self.assertWarnsRegex(UserWarning, "no key"):
                    mask = ks.duplicated(data, key="k", keep=["max:v", "max:w"], near=near)
                self.assertEqual(mask.tolist(), [True, False, True, False, False])
        self.write("old.csv", "n,text\nfirst,One page\n")
        self.write("new.csv", "n,text\nsecond,Another\nthird,one page!\n")
        ks.seen_add("index", "old.csv", key="text", near=0.8, id="n")
        options = {"key": "text", "near": 0.8, "id": "n", "matches": "m.csv", "output": "out.csv"}
        summary = ks.dedup("new.csv", seen="index", **options)
        self.assertEqual(
            summary.near["largest_groups"], [{"path": "index", "row": 1, "records": 1}]
        )
        with open("m.csv") as matches:
            self.assertEqual(matches.readlines()[1:], ["new.csv,2,third,index,1,first,1.0\n"])
        info = ks.seen_info("index")
        self.assertEqual((info.keys, info.near, info.shingle), (2, 0.8, 5))

    def test_a_null_struct_is_no_row_of_nulls(self):
        empty = {"a": None, "b": None}
        rows = pa.array([{"a": 1, "b": 2}, empty, None, None, empty])
        self.assert_mask(ks.duplicated(rows[1:]), [0, 0, 0, 1])

    def test_a_stream_is_read_once_and_spills_past_the_cap(self):
        values = np.random.default_rng(2).integers(0, 5_000_000, 3_000_000)
        series = pd.Series(values).mask(values < 9).astype("Int64")
        table = pa.table({"k": series})
        for keep in "first", "last", False:
            stream = pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(70_000)))
            expected = series.duplicated(keep) & series.notna()
            self.assertTrue((ks.duplicated(stream, keep=keep, memory="64M") == expected).all())
        with self.assertRaisesRegex(ks.FileError, "absent"):
            ks.duplicated(table, memory="64M", temp_dir="absent")

    def test_bad_data_is_an_exception(self):
        def failing():
            yield pa.record_batch({"k": ["a"]})
            raise KeyError("the source has failed")

        def strings(offsets):
            array = pa.array(["ab"] * (len(offsets) - 1))
            spoilt = np.array(offsets, np.int32)
            ctypes.memmove(array.buffers()[1].address, spoilt.ctypes.data, spoilt.nbytes)
            return array

        stream = pa.RecordBatchReader.from_batches(pa.schema({"k": pa.string()}), failing())
        indexes = pa.DictionaryArray.from_arrays(pa.array([0, 7]), pa.array(["a"]), safe=False)
        union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
        cases = [
            (ks.Error, "the source has failed", stream),
            (ks.Error, "offsets fall", strings([0, 1 << 30, 4])),
            (ks.Error, "offsets fall", strings([-9, 2, 4])),
            (ks.Error, "out of range", indexes),
            (ks.Error, "cannot be a key", union),
            (TypeError, "not float", ["a"] * 100_000 + [1.5]),
            (TypeError, "many keys", "abc"),
            (TypeError, "not iterable", 7),
            (ValueError, "one dimension", np.zeros((2, 2))),
        ]
        for kind, message, data in cases:
            self.assertRaisesRegex(kind, message, ks.duplicated, data)
        with self.assertRaisesRegex(ks.Error, "row at index 20000: .* not UTF-8"):
            ks.duplicated([b"a"] * 20_000 + [b"\xff"], ignore_case=True)


class Digests(PythonCase):
    def test_against_hashlib(self):
        texts = [None, "", *("x" * n for n in range(1, 3000, 7)), None]
        for keys in texts, pa.array(texts), pl.Series(texts):
            self.assertEqual(ks.digests(keys, "md5").tolist(), md5_rows(texts))
        self.assertEqual(ks.digests(np.array([-5, 7])).tolist(), md5_rows(["-5", "7"]))
        self.assertEqual(ks.digests(["a"], "sha256").tobytes(), hashlib.sha256(b"a").digest())
        self.assertEqual(ks.digests([], "sha1").shape, (0, 20))

    def test_types_that_parquet_lacks(self):
        cases = {
            "[1,2]": pa.array([[1, 2]], pa.list_view(pa.int8())),
            "P1M2DT0.000000003S": pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
            "1200": pa.array([1200], pa.decimal128(2, -2)),
            "292277026596-12-04T15:30:07": pa.array([2**63 - 1], pa.timestamp("s")),
            "2024-03-04": np.array(["2024-03-04"], "M8[D]"),
        }
        for text, array in cases.items():
            self.assertEqual(ks.digests(array).tolist(), md5_rows([text]), text)
