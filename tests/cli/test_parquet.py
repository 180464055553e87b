"""Each command on Parquet, against plain loops over what pyarrow reads."""

import collections
import csv
import hashlib
import io
import itertools
import os
import pty
import random
import subprocess
import unittest

import pyarrow as pa
import pyarrow.parquet as pq
from harness import DATA, PROGRAM, SANITIZED, needs_data
from helpers import BACKENDS, flipped
from parquet_case import ParquetCase, firsts, mixed_table

TABLE = mixed_table(6000)
URLS = TABLE["url"].to_pylist()
# The last two leave the table for partitions.
WAYS = [
    {},
    {"backend": "simulated"},
    {"table": 1 << 14},
    {"backend": "simulated", "table": 1 << 14},
]


def where(flags):
    return [i for i, flag in enumerate(flags) if flag]


class Commands(ParquetCase):
    def setUp(self):
        super().setUp()
        self.save("in.parquet", TABLE, row_group_size=700, data_page_size=500, write_batch_size=50)
        self.table = self.load("in.parquet")

    def test_dedup_keeps_whole_rows_and_writes_the_same_bytes_in_every_way(self):
        for key in "url", "id":
            outputs = set()
            for way, threads in itertools.product(WAYS, (1, 5)):
                table = self.job("dedup", "in.parquet", "-k", key, "--threads", threads, **way)
                outputs.add(self.read("out.parquet"))
            self.assert_same(table, self.table.filter(firsts(TABLE[key].to_pylist())))
            self.assertEqual(len(outputs), 1)
        self.assertEqual(table.schema.metadata, {b"source": b"a test"})

    def test_survivors(self):
        counts = collections.Counter(URLS)
        single = [not url or counts[url] == 1 for url in URLS]
        last = firsts(URLS[::-1])[::-1]
        for way in WAYS:
            self.assertEqual(
                self.rows("dedup", "in.parquet", "-kurl", "--keep=last", **way), where(last)
            )
            self.assertEqual(
                self.rows("dedup", "in.parquet", "-kurl", "--keep=none", **way), where(single)
            )

    def test_max_and_min_of_typed_columns(self):
        for column, keep in itertools.product(("at", "price", "flag", "id"), ("max", "min")):
            values, best = TABLE[column].to_pylist(), {}
            for row, (url, value) in enumerate(zip(URLS, values, strict=True)):
                held = values[best.setdefault(url or row, row)]
                if value is not None and (
                    held is None or (value > held if keep == "max" else value < held)
                ):
                    best[url or row] = row
            rows = self.rows("dedup", "in.parquet", "-kurl", f"--keep={keep}:{column}")
            self.assertEqual(rows, sorted(best.values()))
        message = self.run_failing("dedup", "in.parquet", "-kurl", "--keep=max:user.name", "-oo.pq")
        self.assertRegex(
            message, r'"in.parquet", row \d: the value "n\d+" of "user.name" is neither'
        )

    def test_added_values_are_typed_columns(self):
        kept, counts = firsts(URLS), collections.Counter(URLS)
        first = {url: row for row, url in reversed(list(enumerate(URLS)))}
        expected = {
            "--mark": ("duplicate", pa.bool_(), [not flag for flag in kept]),
            "--counts": (
                "count",
                pa.int64(),
                [counts[URLS[i]] if URLS[i] else 1 for i in where(kept)],
            ),
            "--groups": (
                "group",
                pa.int64(),
                [1 + (first[u] if u else i) for i, u in enumerate(URLS)],
            ),
        }
        for (option, (name, kind, values)), way in itertools.product(expected.items(), WAYS[::3]):
            table = self.job("dedup", "in.parquet", "-kurl", option, "--dropped=no.parquet", **way)
            self.assertEqual((table.field(0).name, table.field(0).type), (name, kind))
            self.assertEqual(table[0].to_pylist(), values)
            rest = self.table.filter(kept) if option == "--counts" else self.table
            self.assert_same(table.remove_column(0), rest)
            self.assert_same(self.load("no.parquet"), self.table.filter([not k for k in kept]))
        self.assertIn(
            'already has a column "group"', self.run_failing("dedup", "out.parquet", "--groups")
        )

    def test_count_and_top(self):
        counts = collections.Counter(filter(None, URLS))
        once = sum(n == 1 for n in counts.values())
        for backend in BACKENDS:
            figures = self.run_ok("count", "in.parquet", "-kurl", backend=backend).split()[1::2]
            self.assertEqual(
                list(map(int, figures)), [len(URLS), len(counts), once, len(counts) - once]
            )
        top = self.job("top", "in.parquet", "-kurl", "-n", 50)
        self.assertEqual(
            top.to_pylist(), [{"count": n, "url": u} for u, n in counts.most_common(50)]
        )
        names = collections.Counter(
            (user and user["name"], flag)
            for user, flag in zip(TABLE["user"].to_pylist(), TABLE["flag"].to_pylist(), strict=True)
        )
        del names[None, None]
        typed = self.job("top", "in.parquet", "-kuser.name,flag", "-n", 3000).to_pylist()
        expected = [
            {"count": n, "user.name": u, "flag": f} for (u, f), n in names.most_common(3000)
        ]
        self.assertEqual(typed, expected)

    def test_top_writes_csv_to_standard_output(self):
        self.save("quoted.parquet", {"a,b": ['x"y', "l\nm", 'x"y'], "n": [1.5, None, 1.5]})
        rows = list(csv.reader(io.StringIO(self.run_ok("top", "quoted.parquet").decode())))
        self.assertEqual(rows, [["count", "a,b", "n"], ["2", 'x"y', "1.5"], ["1", "l\nm", ""]])

    def test_parquet_meets_lines_and_tables(self):
        chosen = {url for url in URLS[:900] if url}
        self.write("b.txt", "".join(f"{url}\n" for url in chosen))
        self.write("b.csv", "id\n-1\n5\n17\n")
        self.save("b.parquet", {"id": pa.array([-1, 5, 17], pa.int16())})
        for way in WAYS:
            found = self.rows("intersect", "in.parquet", "b.txt", "-kurl", **way)
            self.assertEqual(found, where(url in chosen for url in URLS))
            self.assertEqual(
                self.run_ok("subtract", "b.txt", "in.parquet", "--other-key=url", **way), b""
            )
        for other in "b.csv", "b.parquet":
            left = where(i not in (-1, 5, 17) for i in TABLE["id"].to_pylist())
            self.assertEqual(self.rows("subtract", "in.parquet", other, "-kid"), left)
            self.assertEqual(self.rows("subtract", "in.parquet", other, "-kid", "--type=i32"), left)
        message = self.run_failing("count", "in.parquet", "-kid", "--type=u32")
        row = 1 + where((i or 0) < 0 for i in TABLE["id"].to_pylist())[0]
        self.assertRegex(message, f'row {row}: "-." is out of range')

    def test_seen_sets_and_filters_serve_both(self):
        self.write("b.txt", "".join(f"{i}\n" for i in range(1000)))
        known = [i in range(1000) for i in TABLE["id"].to_pylist()]
        self.run_ok("seen", "add", "s", "b.txt")
        self.run_ok("filter", "build", "b.txt", "--error=1e-12", "-o", "f")
        self.assertEqual(self.rows("seen", "query", "s", "in.parquet", "-kid"), where(known))
        marks = self.job("filter", "query", "f", "in.parquet", "-kid", "--mark")["matches"]
        self.assertEqual(marks.to_pylist(), known)
        self.assertEqual(self.rows("dedup", "in.parquet", "-kurl", "--approx"), where(firsts(URLS)))
        os.remove(self.dir / "out.parquet")
        new = [a and not b for a, b in zip(firsts(TABLE["id"].to_pylist()), known, strict=True)]
        self.assertEqual(self.rows("dedup", "in.parquet", "-kid", "--seen=s"), where(new))

    def test_fingerprint(self):
        digests = [hashlib.sha1(url.encode()).hexdigest() if url else None for url in URLS]
        job = ("fingerprint", "in.parquet", "-kurl", "--hash=sha1")
        for backend in BACKENDS:
            self.assertEqual(self.job(*job, backend=backend)[0].to_pylist(), digests)
        self.assertEqual(self.job(*job, "--only").to_pydict(), {"fingerprint": digests})
        self.assertEqual(
            self.run_ok(*job, "--only").decode().splitlines(), [d or "" for d in digests]
        )

    def test_split_sends_a_key_where_its_line_goes(self):
        self.write("urls.txt", "".join(f"{url}\n" for url in URLS if url))
        self.run_ok("split", "urls.txt", "-n7", "--output-dir=lines")
        self.run_ok("split", "in.parquet", "-kurl", "-n7", "--output-dir=parts")
        for part in range(7):
            own = set(self.read(f"lines/part-{part:05}.txt").decode().split())
            rows = [url in own if url else part == 0 for url in URLS]
            self.assert_same(self.load(f"parts/part-{part:05}.parquet"), self.table.filter(rows))

    def test_a_pipe_in_and_out(self):
        piped = self.run_ok("dedup", "--format=parquet", "-kurl", stdin=self.read("in.parquet"))
        self.job("dedup", "in.parquet", "-kurl")
        self.assertEqual(piped, self.read("out.parquet"))
        self.assertIn("--format parquet", self.run_failing("count", stdin=piped))
        primary, terminal = pty.openpty()
        self.addCleanup(os.close, primary)
        with open(terminal, "wb") as screen:
            message = self.finish(self.start("dedup", "in.parquet", stdout=screen), status=2)[1]
        self.assertIn(b"not written to a terminal", message)


class Files(ParquetCase):
    def test_a_directory_keeps_each_file_with_its_codec_and_statistics(self):
        codecs = ["snappy", "zstd", "gzip", "brotli", "lz4", "none"]
        for i, codec in enumerate(codecs):
            self.save(f"in/p={i}/{codec}.parquet", TABLE[i * 500 :][:500], compression=codec)
        self.save("in/p=8/repeats.parquet", TABLE.filter(list(map(bool, URLS)))[:40])
        self.save("in/p=9/empty.parquet", TABLE[:0])
        self.write("in/_SUCCESS", "")
        self.run_ok("dedup", "in", "-kurl", "--output-dir=out")
        kept = firsts(URLS[:3000])
        for i, codec in enumerate(codecs):
            given, written = (
                pq.ParquetFile(self.dir / d / f"p={i}/{codec}.parquet") for d in ("in", "out")
            )
            self.assertTrue(written.schema.equals(given.schema))
            self.assertEqual(written.metadata.metadata, given.metadata.metadata)
            self.assert_same(written.read(), given.read().filter(kept[i * 500 :][:500]))
            chunk = written.metadata.row_group(0).column(0)
            self.assertEqual(chunk.compression, given.metadata.row_group(0).column(0).compression)
            rows = written.read()["row"].to_pylist()
            self.assertEqual((chunk.statistics.min, chunk.statistics.max), (rows[0], rows[-1]))
        self.assertEqual(
            [len(self.load(f"out/{n}.parquet")) for n in ("p=8/repeats", "p=9/empty")], [0, 0]
        )
        self.assertEqual(self.read("out/_SUCCESS"), b"")
        self.assertEqual(self.rows("dedup", "in", "-kurl"), where(kept))

    def test_a_removed_value_is_nowhere_in_the_output(self):
        self.save("in.parquet", {"mail": ["kept", "zz-removed"] * 9}, compression="none")
        self.run_ok("subtract", "in.parquet", self.write("b.txt", "zz-removed\n"), "-oout.parquet")
        self.assertNotIn(b"removed", self.read("out.parquet"))

    def test_a_dataset_is_read_without_its_writers_bookkeeping(self):
        table = pa.table({"k": ["a", "b"]})
        (self.dir / "set/_temporary/0").mkdir(parents=True)
        self.save("set/_part.parquet", table)
        self.save("set/_temporary/0/part.parquet", pa.table({"k": ["never committed"]}))
        for name in "_metadata", "_common_metadata":
            pq.write_metadata(table.schema, self.dir / "set" / name)
        self.assert_same(self.job("dedup", "set"), table)
        self.assertEqual(self.run_json("count", "set/_temporary")["records"], 1)

    def test_ordered_categories_keep_their_order(self):
        levels = pa.array(["low", "mid", "high", "unused"])
        ranks = pa.DictionaryArray.from_arrays(
            pa.array([2, None, 0, 1], "int8"), levels, ordered=True
        )
        lists = pa.ListArray.from_arrays([0, 1, 1, 3, 4], ranks)
        table = pa.table({"k": [1, 2, 1, 3], "rank": ranks, "ranks": lists})
        self.save("in.parquet", table, row_group_size=3)
        written = self.job("dedup", "in.parquet", "-kk")
        self.assertEqual(written.to_pylist(), table.take([0, 1, 3]).to_pylist())
        for chunk in written["rank"].chunks + [c.values for c in written["ranks"].chunks]:
            self.assertEqual(chunk.dictionary, levels)

    def test_one_output_has_room_for_every_files_categories(self):
        def coded(count, width):
            names = pa.array([f"{count}/{n}" for n in range(count)])
            column = pa.DictionaryArray.from_arrays(pa.array(range(count), width), names)
            return pa.table({"k": column, "in": pa.StructArray.from_arrays([column], ["k"])})

        few, many = coded(100, "int8"), coded(200, "int16")
        self.save("a.parquet", few)
        self.save("b.parquet", many)
        written = self.job("dedup", "a.parquet", "b.parquet")
        self.assertEqual(written.to_pylist(), few.to_pylist() + many.to_pylist())

    def test_one_output_refuses_types_that_only_arrow_tells_apart(self):
        import polars as pl

        for name in "ab":
            enum = pl.Series([name], dtype=pl.Enum([name]))
            pl.DataFrame({"k": enum}).write_parquet(self.dir / f"{name}.parquet")
        self.save("c.parquet", pa.table({"k": pa.array([[1]], pa.list_(pa.int64(), 1))}))
        self.save("d.parquet", pa.table({"k": [[1, 2]]}))
        for one, other in "ab", "cd":
            names = f"{one}.parquet", f"{other}.parquet"
            self.assertIn("cannot share", self.run_failing("dedup", *names, "-oout.parquet"))

    @needs_data
    def test_files_of_many_writers(self):
        paths = sorted((DATA / "parquet-testing/data").glob("*.parquet"))
        self.assertGreater(len(paths), 20)
        for path in paths:
            with self.subTest(path.name):
                # Nanoseconds would not hold Spark's years.
                given = pq.ParquetFile(path, coerce_int96_timestamp_unit="us")
                table = given.read()
                if "int96" in path.name:
                    table = table.cast(pa.schema([("a", pa.int64())]))
                keys = [str(row).replace("-0.0}", "0.0}") for row in table.to_pylist()]
                if table.num_columns == 1:
                    keys = [
                        k if v is not None and v == v else None  # noqa: PLR0124
                        for k, v in zip(keys, table[0].to_pylist(), strict=True)
                    ]
                self.run_ok("dedup", path, "-oout.parquet")
                written = pq.ParquetFile(self.dir / "out.parquet", coerce_int96_timestamp_unit="us")
                self.assertTrue(written.schema.equals(given.schema))
                self.assert_same(written.read().cast(table.schema), table.filter(firsts(keys)))

    @unittest.skipIf(SANITIZED, "the writers take longer than the jobs")
    def test_polars_duckdb_and_pandas_read_back_what_they_wrote(self):
        import duckdb
        import pandas as pd
        import polars as pl

        kept = firsts(URLS)
        table = TABLE  # noqa: F841  DuckDB finds it by name
        pl.from_arrow(TABLE).write_parquet(self.dir / "polars.parquet", row_group_size=2000)
        duckdb.sql('FROM "table"').write_parquet(str(self.dir / "duckdb.parquet"))
        duckdb.execute(f"""COPY "table" TO '{self.dir}/v2.parquet' (PARQUET_VERSION v2)""")
        TABLE.to_pandas().to_parquet(self.dir / "pandas.parquet", data_page_version="2.0")
        readers = {
            "polars": lambda path: pl.read_parquet(path).to_arrow(),
            "duckdb": lambda path: pa.table(duckdb.read_parquet(str(path))),
            "pandas": lambda path: pa.table(pd.read_parquet(path, dtype_backend="pyarrow")),
        }
        for writer in "polars", "duckdb", "v2", "pandas":
            self.run_ok("dedup", f"{writer}.parquet", "-kurl", "--counts", "-oout.parquet")
            for name, read in readers.items():
                with self.subTest(writer=writer, reader=name):
                    written = read(self.dir / "out.parquet")
                    self.assertEqual(written.field(0).name, "count")
                    expected = read(self.dir / f"{writer}.parquet").filter(kept)
                    self.assert_same(written.remove_column(0), expected)
        flat = TABLE.select(["row", "url"])
        pl.from_arrow(flat).write_parquet(self.dir / "a.parquet")
        duckdb.sql("FROM flat").write_parquet(str(self.dir / "b.parquet"))
        both = self.job("dedup", "a.parquet", "b.parquet", self.save("c.parquet", flat), "--mark")
        self.assertEqual(both["url"].to_pylist(), URLS * 3)


class Refusals(ParquetCase):
    def test_unlike_schemas_and_other_formats(self):
        self.save("a.parquet", {"k": ["x"], "n": [1]})
        self.save("b.parquet", {"k": ["x"], "n": [1.5]})
        message = self.run_failing("dedup", "a.parquet", "b.parquet", "-kk", "-oout.parquet")
        self.assertRegex(
            message, '"b.parquet" has the column "n: double.*"a.parquet" has "n: int64'
        )
        self.run_ok("dedup", "a.parquet", "b.parquet", "-kk", "--output-dir=out")
        for name in "o.csv", "o.jsonl", "o.txt", "o.parquet.gz", "o.arrow":
            self.assertIn(name, self.run_failing("dedup", "a.parquet", "-o", name, status=2))
        for name in "a.csv", "a.txt", "a":
            self.run_failing("dedup", self.write(name, "k\n"), "-oo.parquet", status=2)
        self.assertIn('columns found are "k", "n"', self.run_failing("count", "a.parquet", "-kx"))
        self.assertNotIn("out.parquet", self.names())

    def test_joined_files_are_refused(self):
        def saved(rows, **options):
            self.save("one.parquet", pa.table({"k": pa.array(rows, pa.int64())}), **options)
            return self.read("one.parquet")

        small, like, empty = saved([1, 2]), saved([3, 4]), saved([])
        indexed = saved(range(200_000), write_page_index=True)
        for parts in (small, like), (small, empty), (empty, small), (indexed, indexed, small):
            (self.dir / "all.parquet").write_bytes(b"".join(parts))
            self.assertIn("joined", self.run_failing("count", "all.parquet"))
        self.assertEqual(self.run_json("count", "one.parquet")["records"], 200_000)

    def test_a_cut_or_damaged_file_is_an_error(self):
        self.work_in_memory()
        whole = self.read(
            self.save("in.parquet", TABLE[:300], write_page_checksum=True, row_group_size=200)
        )
        for size in 0, 3, 4, 11, len(whole) // 2, len(whole) - 1:
            message = self.run_failing("count", self.write("cut.parquet", whole[:size]))
            self.assertRegex(message, '"cut.parquet" (is empty|does not end as Parquet does)')
        self.assertIn("is not Parquet", self.run_failing("count", self.write("t.parquet", "a,b\n")))
        pick, failures = random.Random(1), 0
        for bit in pick.sample(range(8 * len(whole)), 40 if SANITIZED else 250):
            self.write("bad.parquet", flipped(whole, bit))
            done = self.launch("dedup", "bad.parquet", "--mark", "-o", f"{bit}.parquet")
            self.assertIn(done.returncode, (0, 1), (bit, done.stderr))
            self.assertEqual(f"{bit}.parquet" in self.names(), done.returncode == 0)
            self.assertTrue(done.returncode == 0 or b'"bad.parquet"' in done.stderr, done.stderr)
            failures += done.returncode
        self.assertGreater(failures, 15)

    @unittest.skipIf(SANITIZED, "a sanitizer has memory of its own")
    def test_row_groups_keep_within_the_cap_or_are_refused(self):
        def run(*args):
            timed = [
                "/usr/bin/time",
                "-f%M",
                "-opeak",
                PROGRAM,
                *args,
                "--memory=64M",
                "--threads=8",
            ]
            done = subprocess.run(timed, cwd=self.dir, capture_output=True, text=True, check=False)
            self.assertLess(int(self.read("peak").split()[-1]), 64 << 10)
            return done.stderr

        ids = pa.array(range(2_000_000)).cast(pa.string())
        self.save(
            "many.parquet", pa.concat_tables([pa.table({"k": ids})] * 2), row_group_size=50_000
        )
        self.assertIn("2,000,000 out", run("dedup", "many.parquet", "--keep=last", "-oout.parquet"))
        self.save("tall.parquet", {"k": ids})
        self.assertRegex(
            run("count", "tall.parquet"), "row group 1: it has 1,048,576 rows.*--memory"
        )
        texts = {"k": [random.Random(i).randbytes(20_000) for i in range(3000)]}
        self.save("wide.parquet", texts, write_batch_size=8)
        self.assertIn("3,000 records in", run("count", "wide.parquet"))
        self.assertRegex(
            run("dedup", "wide.parquet", "-oout.parquet"), "row group 1: it needs more.*--memory"
        )
        self.save("wide.parquet", texts, row_group_size=100, write_batch_size=8)
        self.assertIn("3,000 out", run("dedup", "wide.parquet", "-oout.parquet"))
