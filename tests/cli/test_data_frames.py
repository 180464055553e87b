"""The same survivors, counts and groups as pandas and Polars give, on the files that they write."""

import csv
import json
import subprocess
import sys
import unittest
from pathlib import Path

from harness import SANITIZED, Case


@unittest.skipIf(SANITIZED, "a sanitized build installs no data frames")
class DataFrames(Case):
    def records(self, name, options):
        lines = self.run_ok("dedup", name, *options.split()).decode().splitlines()
        if name.endswith(".jsonl"):
            return [json.loads(line) for line in lines]
        return list(csv.DictReader(lines, delimiter=";" if "comma" in name else ","))

    def test_each_job_on_each_file(self):
        program = [sys.executable, Path(__file__).with_name("frame_oracles.py")]
        answers = json.loads(subprocess.check_output([*program, self.dir]))
        names = sorted(path.name for path in self.dir.iterdir())
        self.assertEqual((len(names), len(answers)), (5, 9))
        for name in names:
            for options, (rows, added) in answers.items():
                # pandas rounds small numbers to 15 places in JSON, which makes some equal.
                if name == "pandas.jsonl" and options.endswith(":real"):
                    continue
                with self.subTest(name=name, options=options):
                    records = self.records(name, options)
                    self.assertTrue([int(record["row"]) for record in records] == rows)
                    if added:
                        self.assertTrue([int(next(iter(r.values()))) for r in records] == added)
