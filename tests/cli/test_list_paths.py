"""Dotted paths with `*` and negative indexes, in JSON Lines and in Parquet."""

import hashlib
import json

import pyarrow as pa
from parquet_case import ParquetCase

ROWS = [
    {"m": [{"r": "user", "c": 'say "é"', "n": [1, 2]}, {"r": "bot", "c": "no", "n": [3]}]},
    {"m": [{"r": "user", "c": None, "n": []}, {"r": "bot", "c": "a,]}", "n": None}]},
    {"m": [{"r": "user", "c": None, "n": [9]}]},
    {"m": []},
    {"m": None},
]
KEY_TEXTS = {
    "m.0.r": ["user", "user", "user", None, None],
    "m.-1.c": ["no", "a,]}", None, None, None],
    "m.-2.n.-1": ["2", None, None, None, None],
    "m.*.c": ['["say \\"é\\"","no"]', '[null,"a,]}"]', None, None, None],
    "m.*.n.0": ["[1,3]", None, "[9]", None, None],
    "m.*.n.*": ["[[1,2],[3]]", None, "[[9]]", None, None],
}


class ListPaths(ParquetCase):
    def setUp(self):
        super().setUp()
        self.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in ROWS))
        self.save("in.parquet", pa.Table.from_pylist(ROWS))

    def test_both_formats_give_the_documented_text(self):
        for path, texts in KEY_TEXTS.items():
            expected = [text and hashlib.md5(text.encode()).hexdigest() for text in texts]
            for name in "in.jsonl", "in.parquet":
                lines = self.run_ok("fingerprint", "--only", name, "-k", path).decode().splitlines()
                self.assertEqual([line or None for line in lines], expected, (name, path))

    def test_a_misspelt_step_is_an_error(self):
        for name in "in.jsonl", "in.parquet":
            self.assertIn("m.*.x", self.run_failing("count", name, "-k", "m.0.r,m.*.x"))

    def test_keep_and_top(self):
        job = ("dedup", "-k", "m.0.r", "--keep", "max:m.0.n.-1")
        self.assertEqual(self.job(*job, "in.parquet").to_pylist(), ROWS[2:])
        self.assertEqual([*map(json.loads, self.run_ok(*job, "in.jsonl").splitlines())], ROWS[2:])
        top = ("top", "-n1", "-k", "m.-1.r")
        self.assertEqual(self.run_ok(*top, "in.parquet"), b"count,m.-1.r\n2,bot\n")
        self.assertEqual(json.loads(self.run_ok(*top, "in.jsonl")), {"count": 2, "m.-1.r": "bot"})

    def test_a_member_may_be_named_like_a_step(self):
        records = b'{"*":1,"a":{"-1":5}}\n{"*":2,"a":{"-1":5}}\n'
        self.assertEqual(self.run_ok("dedup", "--format=jsonl", "-k*", stdin=records), records)
        kept = self.run_ok("dedup", "--format=jsonl", "-ka.-1", stdin=records)
        self.assertEqual(kept, records.splitlines(True)[0])
