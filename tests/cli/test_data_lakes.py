"""Hive partitions as other tools write them, table formats, and commit markers."""

import json

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from parquet_case import ParquetCase

REGIONS = ["north", "a/b c=d", "50%+é", None]
SALES = pa.Table.from_pylist(
    [
        {"store": store, "units": 5, "day": day, "region": region}
        for day in (9, 12, 100)
        for region in REGIONS
        for store in ("x", "x", "y")
    ]
)
DISTINCT = SALES.group_by(SALES.column_names).aggregate([]).to_pylist()


class HivePartitions(ParquetCase):
    def setUp(self):
        super().setUp()
        for name in "parquet", "csv":
            ds.write_dataset(
                SALES,
                self.dir / name,
                format=name,
                partitioning=["day", "region"],
                partitioning_flavor="hive",
            )
        for path in (self.dir / "parquet").rglob("*.parquet"):
            lines = "".join(
                json.dumps(row) + "\n" for row in pq.ParquetFile(path).read().to_pylist()
            )
            self.write(f"jsonl/{path.parent.relative_to(self.dir / 'parquet')}/part.jsonl", lines)

    def count_distinct(self, *args):
        return self.run_json("count", *args)["distinct"]

    def test_partitions_are_columns_of_each_format(self):
        for name in "parquet", "csv", "jsonl":
            for args, expected in (
                ((), 24),
                (("-k", "day"), 3),
                (("-k", "region"), 3),
                (("-k", "store,day"), 6),
                (("--except", "day"), 8),
                (("--except", "day,region,units"), 2),
            ):
                self.assertEqual(self.count_distinct(name, *args), expected, (name, args))
            self.assertEqual(self.count_distinct(f"{name}/day=9"), 8)
            self.assertEqual(self.count_distinct(f"{name}/day=9", f"{name}/day=12"), 16)
            self.run_ok("dedup", name, "--output-dir", f"out-{name}")
            self.assertEqual(self.run_json("count", f"out-{name}")["records"], 24)

    def test_saved_keys_refuse_other_partition_columns(self):
        for extension, text in ("jsonl", '{"id":1}\n'), ("csv", "id\n1\n"):
            one, both = (
                self.write(f"{extension}-lake/day=1/a.{extension}", text),
                f"{extension}-lake",
            )
            self.write(f"{both}/day=2/a.{extension}", text)
            self.run_ok("seen", "add", f"{extension}-flat", one)
            self.run_ok("filter", "build", one, "-o", f"{extension}-filter")
            self.assertIn('"day"', self.run_failing("dedup", both, f"--seen={extension}-flat"))
            self.assertIn('"day"', self.run_failing("filter", "query", f"{extension}-filter", both))
            self.run_ok("seen", "add", f"{extension}-both", both)
            kept = self.run_ok("dedup", both, f"--seen={extension}-both")
            self.assertNotIn(b"1", kept)
        self.assertIn("[]", self.run_failing("dedup", "jsonl-lake/day=1", "--seen=jsonl-both"))
        self.assertEqual(
            self.run_ok("dedup", "csv-lake", "--except=day", "--seen=csv-flat"), b"day,id\n"
        )

    def test_one_parquet_output_gains_the_columns(self):
        self.assertCountEqual(
            self.job("dedup", "parquet", "--dropped=rest.parquet").to_pylist(), DISTINCT
        )
        self.assertEqual(self.load("rest.parquet").schema, SALES.schema)
        self.assertEqual(pl.read_parquet(self.dir / "out.parquet").height, 24)
        self.run_ok("split", "parquet", "-n2", "--output-dir=parts")
        self.assertCountEqual(pq.read_table(self.dir / "parts").to_pylist(), SALES.to_pylist())
        self.run_ok("dedup", "parquet", "--output-dir=tree")
        self.assertCountEqual(
            ds.dataset(self.dir / "tree", partitioning="hive").to_table().to_pylist(), DISTINCT
        )

    def test_each_writers_layout(self):
        frame = SALES.to_pandas().dropna().astype({"day": "Int16"})
        frame.to_parquet(self.dir / "pandas", partition_cols=["day", "region"], index=False)
        pl.from_pandas(frame).write_parquet(self.dir / "polars", partition_by=["day", "region"])
        duckdb.from_df(frame).write_parquet(
            str(self.dir / "duckdb"), partition_by=["day", "region"]
        )
        for name in "pandas", "polars", "duckdb":
            self.run_ok("dedup", name, "-o", "out.parquet")
            rows = pd.read_parquet(self.dir / "out.parquet").to_dict("records")
            self.assertCountEqual(rows, frame.drop_duplicates().to_dict("records"), name)

    def test_directories_are_ordered_by_value(self):
        for keep, day in ("first", 9), ("last", 100), ("max:day", 100), ("min:day", 9):
            self.assertEqual(
                self.job("dedup", "parquet", "-kstore", "--keep", keep)["day"].to_pylist(),
                [day] * 2,
            )
            for name in "csv", "jsonl":
                self.run_ok("dedup", name, "-kstore", "--keep", keep, "--report=report.json")
                files = json.loads(self.read("report.json"))["files"]
                days = {file["path"].split("/")[1] for file in files if file["records_out"]}
                self.assertEqual(days, {f"day={day}"}, (name, keep))
        values = ["__HIVE_DEFAULT_PARTITION__", "-3", "2.5", "10", "a", "a%20b", "b"]
        for index, value in enumerate(values):
            self.write(f"lines/v={value}/part.txt", f"{index}\n")
        self.assertEqual(self.run_ok("dedup", "lines").split(), [b"%d" % n for n in range(7)])

    def test_a_partitioned_table_equals_its_flat_copy(self):
        self.save("flat.parquet", SALES.select(["region", "day", "units", "store"]))
        for name in "parquet", "csv":
            self.run_ok("subtract", name, "flat.parquet", "--output-dir", f"rest-{name}")
            self.assertEqual(self.run_json("count", f"rest-{name}")["records"], 0, name)
        self.assertIn('"day"', self.run_failing("subtract", "jsonl", "jsonl/day=9"))
        self.assertIn('"day"', self.run_failing("subtract", "csv", "csv/day=9"))

    def test_top_writes_partition_values(self):
        top = ("top", "-n1", "-k", "day,store")
        self.assertEqual(self.run_ok(*top, "parquet"), b"count,day,store\n8,9,x\n")
        self.assertEqual(
            self.job(*top, "parquet").to_pylist(), [{"count": 8, "day": 9, "store": "x"}]
        )
        self.assertEqual(self.run_ok(*top, "csv"), b'count,day,"store"\n8,9,"x"\n')
        self.assertEqual(
            json.loads(self.run_ok(*top, "jsonl")), {"count": 8, "day": 9, "store": "x"}
        )
        row = {"count": 2, "store": "x", "units": 5, "day": 9, "region": None}
        self.assertEqual(json.loads(self.run_ok("top", "-n1", "jsonl")), row)
        self.write("quoted/k=a%2C%22b/part.csv", "v\n1\n")
        self.assertEqual(self.run_ok("top", "quoted"), b'count,v,k\n1,1,"a,""b"\n')

    def test_tables_without_a_header_and_values_with_leading_zeros(self):
        for month in "01", "1":
            self.write(f"plain/month={month}/part.csv", "a,b\na,b\n")
            self.save(f"typed/month={month}/part.parquet", {"k": ["a"]})
        self.assertEqual(self.count_distinct("plain", "--no-header"), 2)
        self.assertEqual(self.count_distinct("plain", "--no-header", "-k1,month"), 2)
        self.assertEqual(self.count_distinct("plain", "--no-header", "--except=month"), 1)
        self.assertEqual(self.job("dedup", "typed")["month"].to_pylist(), ["01", "1"])
        self.assertEqual(self.run_ok("dedup", "plain", "--no-header"), b"01,a,b\n1,a,b\n")

    def read_rows(self, *paths):
        rows = []
        for path in paths:
            read = pl.read_csv if path.suffix == ".csv" else pl.read_ndjson
            rows += read(path).select(SALES.column_names).to_dicts()
        return rows

    def test_one_text_output_gains_the_partition_columns(self):
        for name in "csv", "jsonl":
            kept, dropped = self.dir / f"kept.{name}", self.dir / f"dropped.{name}"
            for options in (), ("--counts",), ("--keep", "last"):
                self.run_ok("dedup", name, "-o", kept, "--dropped", dropped, *options, block=64)
                self.assertCountEqual(self.read_rows(kept), DISTINCT)
                self.assertCountEqual(self.read_rows(kept, dropped), SALES.to_pylist())
            for job in ("dedup", "--mark"), ("dedup", "--groups"), ("fingerprint",):
                self.run_ok(*job, name, "-o", kept)
                self.assertCountEqual(self.read_rows(kept), SALES.to_pylist())
            self.run_ok("split", name, "-n2", "--output-dir", f"parts-{name}")
            parts = (self.dir / f"parts-{name}").glob(f"*.{name}")
            self.assertCountEqual(self.read_rows(*parts), SALES.to_pylist())

    def test_records_keep_their_bytes_and_their_own_values(self):
        self.write("j/d%C3%A9=1/p.jsonl", '{ }\r\n{"a": {"dé": 2}} \r\n{"d\\u00e9": 7}\r\n')
        expected = '{ "dé":1}\r\n{"a": {"dé": 2},"dé":1} \r\n{"d\\u00e9": 7}\r\n'
        self.assertEqual(self.run_ok("dedup", "j").decode(), expected)
        self.write("c/a=1/b=x%2C%22y/p.csv", 'A,v\r\n7,"q"\r\n8\r\n')
        self.assertEqual(self.run_ok("dedup", "c"), b'b,A,v\r\n"x,""y",7,"q"\r\n"x,""y",8\r\n')

    def test_a_record_that_cannot_hold_a_partition_value_is_refused(self):
        self.write("arrays/day=1/p.jsonl", "[1]\n[2]\n")
        self.write("unquoted/day=a%2Cb/p.csv", "v\n1\n")
        for args in ("arrays",), ("unquoted", "--quote", "none"):
            self.assertIn("--output-dir", self.run_failing("dedup", *args, "-o", "out"))
            self.assertFalse((self.dir / "out").exists())
            self.run_ok("dedup", *args, "--output-dir", f"out-{args[0]}")


class TableFormats(ParquetCase):
    def test_a_table_with_a_log_is_refused_by_name(self):
        for name, log, data in (
            ("Delta", "_delta_log/00000000000000000000.json", "day=1"),
            ("Iceberg", "metadata/00001-5f2f.metadata.json", "data/day=1"),
            ("Hudi", ".hoodie/hoodie.properties", "2026/01"),
        ):
            self.write(f"{name}/table/{log}", "{}\n")
            file = self.save(f"{name}/table/{data}/part.parquet", {"id": [1]})
            for path in name, f"{name}/table", f"{name}/table/{data}":
                for include in (), ("--include=*.parquet",):
                    message = self.run_failing("count", path, *include)
                    self.assertIn(f"{name} table", message)
                    self.assertNotIn("--include", message)
            self.assertEqual(self.run_json("count", file)["records"], 1)
        self.write("notes/metadata/a.jsonl", "{}\n")
        self.assertEqual(self.run_json("count", "notes")["records"], 1)

    def test_a_commit_marker_is_never_data(self):
        for name in "_SUCCESS", "_committed_123", "_spark_metadata/0":
            self.write(f"in/{name}", '{"committer": "magic"}\n')
        self.write("in/part.jsonl", '{"a":1}\n')
        for args in ["in"], ["in", "--format=jsonl"], ["in/_SUCCESS", "in/part.jsonl"]:
            self.assertEqual(self.run_ok("dedup", *args), b'{"a":1}\n')
