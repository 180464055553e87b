"""Jobs on a Dask cluster give what one machine gives, or refuse what it refuses."""

import csv
import dataclasses
import gzip
import os
import shutil
import struct
import subprocess
import sys
import warnings
from pathlib import Path

import keysieve as ks
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from cluster_case import ClusterCase, records, tree_of


def figures_of(result):
    summary = getattr(result, "summary", result)
    varying = {"seconds": 0, "records_per_second": 0, "threads": 0, "bytes_spilled": 0}
    summary = dataclasses.replace(summary, **varying)
    return (
        summary if isinstance(result, ks.Summary) else dataclasses.replace(result, summary=summary)
    )


class SameResults(ClusterCase):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def assert_same(self, job, *inputs, **options):
        outputs = [options[name] for name in ("output", "output_dir", "dropped") if name in options]
        results = []
        for client in None, self.client:
            result = figures_of(job(*inputs, client=client, **options))
            results.append((result, [tree_of(path) for path in outputs]))
            for path in outputs:
                shutil.rmtree(path) if os.path.isdir(path) else os.remove(path)
        self.assertEqual(results[0][0], results[1][0], options)
        self.assertTrue(results[0][1] == results[1][1], options)
        self.assert_nothing_left()
        return results[1][0]

    def test_each_option_of_dedup(self):
        self.write_corpus()
        keeps = [{"keep": keep} for keep in ("first", "last", "none", "max:n", "min:n")]
        added = [{"mark": True}, {"groups": True}, {"counts": True}, {"min_count": 3}]
        for options in *keeps, *added, {"groups": True, "keep": "max:n", "min_count": 2}:
            self.assert_same(ks.dedup, "corpus", key="url", output_dir="out", **options)
        for options in {}, *added:
            self.assert_same(ks.dedup, "corpus", key="text", near=0.8, output_dir="out", **options)
        self.assert_same(ks.dedup, "corpus", key="url", groups=True, output="out.jsonl.zst")
        self.assert_same(ks.dedup, "corpus", key="text", near=0.6, seed=3, output="out.jsonl")
        self.assert_same(ks.dedup, "corpus", except_="n", output_dir="out", dropped="gone.jsonl")

    def test_count_match_and_filters(self):
        self.write_corpus()
        urls = [record["url"] for record in records(16000) if record["url"]]
        counts = self.assert_same(ks.count, "corpus", key="url")
        self.assertEqual((counts.records, counts.distinct), (16000, len(set(urls))))
        self.write("b.txt", "".join(f"HTTP://example.org/{n}#top\n" for n in range(2, 90000, 2)))
        for job in ks.intersect, ks.subtract:
            for unique in False, True:
                options = {"key": "url", "url": True, "unique": unique, "output_dir": "out"}
                self.assertGreater(
                    self.assert_same(job, "corpus", "b.txt", **options).records_out, 99
                )
        self.assert_same(ks.filter_build, "corpus", key="url", output="f")
        self.assert_same(ks.filter_build, "b.txt", kind="counter", capacity=1e5, seed=7, output="f")

    def test_lines_and_integers_as_people_save_them(self):
        text = "".join(f"line {n * n % 70001}\r\n" for n in range(150000)) + "no end"
        Path("text").mkdir()
        self.write("text/marked.txt", text.encode("utf-8-sig"))
        self.write("text/packed.txt.gz", gzip.compress(text.replace("7", "x").encode(), 1))
        self.write("text/return.txt", text.replace("\n", ""))
        self.write("text/wide.txt", text.replace("3", "é").encode("utf-16"))
        os.chmod("text/wide.txt", 0o600)
        self.assert_same(ks.dedup, "text", keep="last", output_dir="out")
        self.write("ids.bin", struct.pack("<500000I", *(n * n % 200003 for n in range(500000))))
        self.assert_same(ks.dedup, "ids.bin", format="binary", type="u32", output_dir="out")
        Path("none").mkdir()
        self.assert_same(ks.dedup, "none", output_dir="out")

    def test_tables_and_parquet_whose_columns_differ_in_order(self):
        rows = records(16000)
        for directory in "csv", "parquet":
            Path(directory).mkdir()
        for index, names in enumerate((["url", "n"], ["n", "url"], ["n", "url"])):
            some = [{name: row[name] for name in names} for row in rows[index::3]] * 8
            with open(f"csv/{index}.csv", "w", newline="") as file:
                csv.writer(file).writerows([names, *(row.values() for row in some)])
            pq.write_table(pa.Table.from_pylist(some), f"parquet/{index}.parquet", 3000)
        for directory in "csv", "parquet":
            self.assert_same(ks.dedup, directory, counts=True, output_dir="out")
            self.assert_same(
                ks.dedup, directory, key="url", keep="max:n", groups=True, output_dir="out"
            )
            self.assert_same(ks.filter_build, directory, output="f")
        self.assert_same(ks.dedup, "parquet/1.parquet", key="n", output="out.parquet")
        self.assert_same(ks.subtract, "parquet", "csv/2.csv", output_dir="out")

    def test_scores_of_one_file_do_not_outlast_it(self):
        Path("in").mkdir()
        self.write("in/a.jsonl", f'{{"pad": "{"x" * 500000}"}}\n{{"k": 1, "n": 2}}\n')
        self.write("in/b.jsonl", '{"k": 1, "n": 3}\n')
        self.assert_same(ks.dedup, "in", key="k", keep="max:n", output="out.jsonl", threads=1)

    def test_outputs_have_the_clients_permissions_and_may_be_the_temporary_directory(self):
        self.write_corpus()
        self.addCleanup(os.umask, os.umask(0o027))
        self.assert_same(ks.dedup, "corpus", key="url", output_dir="out")
        Path("out").mkdir()
        ks.dedup("corpus", key="url", output_dir="out", temp_dir="out", client=self.client)
        self.assert_nothing_left("out")

    def test_partition_columns_and_pandas_indexes(self):
        frame = pd.DataFrame(records(8000))
        for day, start in (9, 0), (12, 4000):
            for name in "parquet", "csv":
                os.makedirs(f"{name}/day={day}")
            frame[start : start + 4000].to_parquet(f"parquet/day={day}/part.parquet")
            frame[:4000].to_csv(f"csv/day={day}/part.csv", index=False)
        for name in "parquet", "csv":
            self.assert_same(ks.dedup, name, output_dir=f"out-{name}")
        self.assert_same(ks.subtract, "csv", "parquet", output_dir="rest")
        self.assert_same(ks.dedup, "csv", key=["day", "text"], near=1, output_dir="tokens")

    def test_a_long_record_gets_all_of_a_workers_memory(self):
        lines = self.write_corpus()
        self.write(
            "corpus/long.jsonl", lines[0].replace('"text": "', '"text": "' + "x" * 22_000_000)
        )
        self.assert_same(ks.count, "corpus", key="text")


class Refusals(ClusterCase):
    def assert_same_error(self, expected, *inputs, **options):
        messages = []
        for client in None, self.client:
            with self.assertRaisesRegex(ks.Error, expected) as caught:
                ks.dedup(*map(os.path.abspath, inputs), client=client, output_dir="out", **options)
            messages.append((type(caught.exception), str(caught.exception)))
        self.assertEqual(*messages)
        self.assertFalse(os.path.exists("out"))
        self.assert_nothing_left()

    def test_bad_input_names_its_line_in_the_whole_file(self):
        lines = self.write_corpus()
        self.assert_same_error("no record has the key", "corpus", key="link")
        self.assert_same_error('no record has "m"', "corpus", key="url", keep="max:m")
        for bad, expected in ('{"url": 1\n', "JSON"), ('{"url": 1, "n": "2024-01-01"}\n', "a date"):
            self.write("big.jsonl", "".join([*lines[:12345], bad, *lines[12345:]]))
            self.assert_same_error(
                f"line 12346: .*{expected}", "big.jsonl", key="url", keep="max:n"
            )
        scores = [str(n) for n in range(199999)] + ["soon"]
        pq.write_table(pa.table({"id": range(200000), "n": scores}), "a.parquet", 9000)
        self.assert_same_error("row 200000: ", "a.parquet", key="id", keep="max:n")

    def test_a_field_that_only_one_piece_has_is_enough(self):
        self.write("a.jsonl", '{"other": "................"}\n' * 90000 + '{"id": 1}\n' * 2)
        with self.assertWarns(UserWarning):
            summary = ks.dedup("a.jsonl", key="id", output_dir="out", client=self.client)
        self.assertEqual(summary.records_out, 90001)

    def test_what_runs_on_one_machine_only(self):
        self.write("a.txt", "a\n")
        os.mkfifo("pipe")
        for inputs, options in ("a.txt", {"seen": "s"}), ("a.txt", {"approx": True}), ("pipe", {}):
            with self.assertRaisesRegex(ks.UsageError, "one machine only|a regular file"):
                ks.dedup(inputs, output="out", client=self.client, **options)
        with self.assertRaisesRegex(ks.UsageError, "`ngram`"):
            ks.subtract("a.txt", "a.txt", ngram=2, output="out", client=self.client)
        with self.assertRaisesRegex(ks.UsageError, "a regular file"):
            ks.count("/proc/sys/kernel", include="ostype", client=self.client)
        with self.assertRaises(TypeError):
            ks.count("a.txt", client=self.cluster.scheduler_address)
        self.assertEqual(sorted(os.listdir()), ["a.txt", "pipe"])

    def test_a_worker_of_another_version_or_that_sees_other_files(self):
        def claim(version):
            import keysieve

            keysieve.__version__ = version

        def hide(path):
            from keysieve import _core

            def check_once_without_it(directory, check=_core.check_worker):
                _core.check_worker = check
                os.rename(path, path + "~")
                try:
                    check(directory)
                finally:
                    os.rename(path + "~", path)

            _core.check_worker = check_once_without_it

        self.write("a.txt", "a\n")
        worker = min(self.client.nthreads())
        self.client.run(claim, "0.0.9", workers=[worker])
        with self.assertRaisesRegex(ks.Error, f"{worker} cannot take part: it has keysieve 0.0.9"):
            ks.dedup("a.txt", output_dir="out", client=self.client)
        self.client.run(claim, ks.__version__)
        self.client.run_on_scheduler(lambda: sys.modules.update(keysieve=None))
        try:
            with self.assertRaisesRegex(ks.Error, "scheduler cannot take part: it cannot import"):
                ks.dedup("a.txt", output_dir="out", client=self.client)
        finally:
            sys.modules["keysieve"] = ks  # the scheduler runs in this process
        self.client.run(hide, os.path.abspath("a.txt"), workers=[worker])
        with self.assertRaisesRegex(ks.Error, "cannot take part: cannot find .*a.txt"):
            ks.dedup("a.txt", output_dir="out", client=self.client)
        self.assertEqual(os.listdir(), ["a.txt"])


class CommandLine(ClusterCase):
    def run_module(self, *words):
        command = [sys.executable, "-m", "keysieve.dask", *words]
        return subprocess.run(command, capture_output=True, check=False, timeout=120)

    def test_a_job_that_waits_for_its_reader_holds_up_no_other(self):
        self.write("a.txt", "".join(f"{n}\n" for n in range(500000)))
        words = ["--scheduler", self.cluster.scheduler_address, "dedup", "a.txt", "--temp-dir", "."]
        command = [sys.executable, "-m", "keysieve.dask", *words, "-q"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as first:
            first.stdout.peek()
            self.assertTrue(
                self.run_module(*words).stdout == first.stdout.read() == self.read("a.txt")
            )
        self.assert_nothing_left()

    def test_with_and_without_a_scheduler(self):
        self.write("a.txt", "b\na\nb\n")
        scheduler = ("--scheduler", self.cluster.scheduler_address)
        done = self.run_module(*scheduler, "dedup", "a.txt", "--keep", "last", "--temp-dir", ".")
        self.assertEqual((done.returncode, done.stdout), (0, b"a\nb\n"), done.stderr)
        done = self.run_module(*scheduler, "top", "a.txt")
        self.assertEqual(
            (done.returncode, done.stderr), (2, b"keysieve: top runs on one machine only\n")
        )
        done = self.run_module("count", "a.txt", "-q")
        self.assertEqual((done.stdout, done.stderr), (self.run_ok("count", "a.txt"), b""))
