"""A job keeps within --memory, or is refused with a value under which it succeeds."""

import lzma
import random
import re
import subprocess
import unittest

import pyarrow as pa
from harness import PROGRAM, SANITIZED
from parquet_case import ParquetCase


@unittest.skipIf(SANITIZED, "a sanitizer takes memory of its own")
class MemoryAdvice(ParquetCase):
    def run_within(self, mebibytes, *args):
        timed = [
            "/usr/bin/time",
            "-f%M",
            "-opeak",
            PROGRAM,
            *args,
            f"--memory={mebibytes}M",
            "--threads=4",
        ]
        done = subprocess.run(timed, cwd=self.dir, capture_output=True, text=True, check=False)
        self.assertLessEqual(int(self.read("peak").split()[-1]), mebibytes << 10, args)
        return done

    def assert_fits_or_advises(self, *args):
        """Returns whether the job was refused under 64M."""
        done = self.run_within(64, *args)
        if done.returncode == 0:
            return False
        advice = re.search(r"--memory (\d+)M", done.stderr)
        self.assertTrue(advice, done.stderr)
        self.assertLess(int(advice[1]), 6000, done.stderr)
        done = self.run_within(int(advice[1]), *args)
        self.assertEqual(done.returncode, 0, done.stderr)
        return True

    def test_long_parquet_values(self):
        self.save("floats.parquet", {"x": [[1e300] * 500_000]}, compression="zstd")
        self.assertTrue(self.assert_fits_or_advises("count", "floats.parquet"))
        for megabytes in 2, 4, 6, 9:
            texts = [letter * megabytes * 10**6 for letter in "abc"]
            options = {"compression": "zstd", "use_dictionary": False, "write_batch_size": 1}
            self.save("texts.parquet", {"x": texts, "id": [1, 2, 3]}, **options)
            for args in (
                ["count"],
                ["count", "-kx", "-i"],
                ["dedup", "-oout.parquet"],
                ["dedup", "-kx", "--near=.8", "-oout.parquet"],
            ):
                self.assert_fits_or_advises(*args, "texts.parquet")

    def test_wide_and_tall_parquet(self):
        pick = random.Random(1)
        for column_count, codec in (
            (700, "gzip"),
            (1200, "snappy"),
            (3000, "snappy"),
            (3000, "zstd"),
        ):
            columns = {f"c{n}": [pick.random(), pick.random()] for n in range(column_count)}
            self.save(
                "wide.parquet",
                columns,
                compression=codec,
                write_statistics=False,
                store_schema=False,
            )
            self.assert_fits_or_advises("dedup", "wide.parquet", "-oout.parquet")
        self.save("tall.parquet", {"k": pa.array(range(1 << 20)).cast(pa.string())})
        self.assertTrue(self.assert_fits_or_advises("dedup", "tall.parquet", "-oout.parquet"))

    def test_text(self):
        self.write("long.jsonl", '{"k":"a"}\n' * 99_999 + '{"k":"' + "x" * 9_000_000 + '"}\n{}\n')
        self.write(
            "wide.xz",
            lzma.compress(
                b"a\n", filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 32 << 20}]
            ),
        )
        self.write("keys.txt", "".join(f"{n}\n" for n in range(600_000)))
        subprocess.run(
            "zstd -q --long=25 <keys.txt >long.zst", shell=True, cwd=self.dir, check=True
        )
        for args in (
            ["count", "long.jsonl", "-kk"],
            ["count", "wide.xz"],
            ["count", "long.zst"],
            ["top", "keys.txt", "-n600000", "-oout"],
        ):
            self.assertTrue(self.assert_fits_or_advises(*args), args)
