"""Whole rows of tables that have different columns, or different formats."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
from parquet_case import ParquetCase


def make_frame(first, count):
    numbers = np.arange(first, first + count)
    times = pd.Timestamp("2024-03-04") + pd.to_timedelta(numbers * 1500, unit="ms")
    return pd.DataFrame(
        {
            "text": [f"a,{n}" if n % 4 else None for n in numbers],
            "whole": numbers.astype(float),
            "tiny": np.where(numbers % 3, numbers * 1e-7, np.nan),
            "huge": numbers * 1e23,
            "single": (numbers / 10).astype("float32"),
            "flag": numbers % 2 == 0,
            "naive": times,
            "zoned": times.tz_localize("Europe/Berlin"),
            "day": times.normalize(),
            "count": numbers,
        }
    )


class DifferentColumns(ParquetCase):
    def test_a_refusal_names_the_columns(self):
        self.write("ab.csv", "a,b\n1,2\n")
        self.write("ac.csv", "a,c\n1,2\n")
        self.write("abx.csv", "a,b,x\n1,2,\n")
        self.save("ac.parquet", {"a": [1], "c": [2]})
        self.save("ab.parquet", {"a": [1], "b": [2]})
        for job, columns in (
            (("dedup", "ab.csv", "ac.csv", "--output-dir=out"), '"c" and lacks the columns "b"'),
            (("count", "ab.csv", "abx.csv"), 'also has the columns "x"'),
            (("count", "ab.parquet", "ac.parquet"), '"c" and lacks the columns "b"'),
            (("subtract", "ab.csv", "ac.parquet"), '"b" and lacks the columns "c"'),
            (("dedup", "ab.csv", "ac.csv", "--near=.8", "--output-dir=out"), '"c"'),
        ):
            self.assertIn(columns, self.run_failing(*job), job)
        self.assertEqual(
            self.run_ok("intersect", "abx.csv", "ab.csv", "--except=x"), self.read("abx.csv")
        )
        self.assertEqual(self.run_json("count", "ab.csv", "ac.csv", "-k1,2")["distinct"], 1)
        self.write("ab.jsonl", '{"a":1,"b":2}\n')
        self.assertIn("--key", self.run_failing("subtract", "ab.csv", "ab.jsonl"))

    def test_sets_and_filters_refuse_other_columns(self):
        for name in "ab", "ac":
            self.write(f"{name}.csv", f"{name[0]},{name[1]}\n1,2\n")
            self.run_ok("filter", "build", f"{name}.csv", "--capacity=10", "-o", name)
        self.run_ok("seen", "add", "set", "ab.csv")
        for job in ("dedup", "--seen=set"), ("filter", "query", "ab"):
            self.assertIn('are not "a", "c"', self.run_failing(*job, "ac.csv"))
        self.assertIn("other columns", self.run_failing("filter", "merge", "ab", "ac", "-oboth"))


class CsvAndParquet(ParquetCase):
    def test_one_frame_in_both_formats_is_equal_by_value(self):
        frame, other = make_frame(0, 60), make_frame(20, 60)
        other[other.columns[::-1]].to_parquet(self.dir / "other.parquet")
        writers = {
            "pandas": lambda path: frame.to_csv(path, index=False),
            "floats": lambda path: frame.astype({"count": float}).to_csv(path, index=False),
            "polars": pl.from_pandas(frame).write_csv,
            "duckdb": duckdb.from_df(frame).write_csv,
        }
        for name, write in writers.items():
            write(str(self.dir / "frame.csv"))
            for key in (), ("-k", "zoned,whole"), ("-k", "count"), ("--except", "text"):
                lines = self.read("frame.csv").splitlines(True)
                kept = self.run_ok("subtract", "frame.csv", "other.parquet", *key)
                self.assertEqual(kept, b"".join(lines[:21]), (name, key))
                kept = self.job("subtract", "other.parquet", "frame.csv", *key)
                self.assertEqual(kept["count"].to_pylist(), [*range(60, 80)], (name, key))

    def test_what_cannot_be_compared_is_refused_by_name(self):
        self.save("lists.parquet", {"k": [1], "tags": [["a"]]})
        self.write("lists.csv", "k,tags\n1,['a']\n")
        self.assertIn('columns "tags"', self.run_failing("subtract", "lists.csv", "lists.parquet"))
        self.assertEqual(
            self.run_ok("subtract", "lists.csv", "lists.parquet", "--except=tags"), b"k,tags\n"
        )
        self.save("days.parquet", make_frame(0, 1)[["count", "day"]])
        self.write("days.csv", "count,day\n0,03/04/2024\n")
        message = self.run_failing("subtract", "days.csv", "days.parquet")
        self.assertRegex(message, 'line 2: the cell "03/04/2024" .* column "day"')
