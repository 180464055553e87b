"""Random tables with awkward cells, as other programs write them: read right, or refused."""

import csv
import io
import itertools
import json
import os
import random
import subprocess
import sys
import unittest

import table_writers
from harness import SANITIZED, Case
from record_oracles import digests, key_of

ROUNDS = int(os.environ.get("KEYSIEVE_TABLE_ROUNDS", "1" if SANITIZED else "3"))
PIECES = ["a", "b", "n", "é", " ", ",", ";", "|", "\t", '"', '""', "\\", "\n", "\r\n", "x" * 70]
DELIMITERS = ",;|\t"
CSV_DIALECTS = [
    *({"dialect": name} for name in csv.list_dialects()),
    *({"delimiter": delimiter, "lineterminator": "\n"} for delimiter in DELIMITERS),
    *({"delimiter": delimiter, "quoting": csv.QUOTE_NONNUMERIC} for delimiter in ";\t"),
    *({"delimiter": d, "doublequote": False, "escapechar": "\\"} for d in ",\t"),
    *({"delimiter": d, "quoting": csv.QUOTE_NONE, "escapechar": "\\"} for d in ",\t"),
    {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
    {"quoting": csv.QUOTE_ALL, "lineterminator": "\r"},
]


def random_table(rng):
    """A header and rows, and the index of a key column that has repeats and no empty cell."""
    pieces = rng.sample(PIECES, rng.randint(1, 6))
    share = rng.choice([0.05, 0.3, 1])

    def cell(least=0):
        if rng.random() >= share:
            return str(rng.randrange(20))
        return "".join(rng.choices(pieces, k=rng.randint(least, 4)))

    width = rng.randint(2, 5)
    column, keys = rng.randrange(width), [cell(1) for _ in range(8)]
    header = [f"c{i}" + (cell(1) + "z" if rng.random() < 0.1 else "") for i in range(width)]
    rows = [[cell() for _ in range(width)] for _ in range(rng.choice([1, 3, 40]))]
    for row in rows:
        row[column] = rng.choice(keys)
    return [header, *rows], column


def write_in_their_python(jobs):
    program = [sys.executable, table_writers.__file__]
    subprocess.run(program, input=json.dumps(jobs), text=True, check=True)


class WrittenTables(Case):
    def check_all(self, writers, write):
        """Each writer is a name, its options, its delimiter and the --quote that reads it."""
        rng, tables, jobs = random.Random(1), [], []
        for number, (writer, options, delimiter, quote) in enumerate(writers * ROUNDS * 4):
            rows, column = random_table(rng)
            kept = {}
            for row in rows[1:]:
                kept.setdefault(row[column], row)
            name = f"{number}.{'tsv' if delimiter == chr(9) else 'csv'}"
            jobs.append([writer, str(self.dir / name), rows, options])
            jobs.append([writer, f"{self.dir}/kept{name}", [rows[0], *kept.values()], options])
            tables.append((name, rows, column, delimiter, quote))
        write(jobs)
        refused = 0
        for table in tables:
            with self.subTest(self.read(table[0])[:400], column=table[2] + 1):
                refused += self.check(rng, *table)
        self.assertLess(refused, len(tables) / 8)

    def check(self, rng, name, rows, column, delimiter, quote):
        """Returns whether the file was refused."""
        keys = digests(key_of(*row) for row in rows[1:])
        told = ("fingerprint", "--only", name, "-d", delimiter, "--quote", quote)
        self.assertEqual(self.run_ok(*told), keys)
        dedup = ("dedup", "-k", column + 1, "--format", name[-3:], "--threads", 3)
        from_file = self.launch(*dedup, name)
        in_pieces = self.launch(*dedup, name, block=rng.randint(1, 200))
        from_pipe = self.launch(*dedup, stdin=self.read(name), block=rng.choice([7, None]))
        self.assertEqual(in_pieces.returncode, from_file.returncode)
        for done in (from_file, in_pieces, from_pipe):
            if done.returncode == 0:
                self.assertEqual(done.stdout, self.read(f"kept{name}"))
            else:
                self.assertEqual(done.returncode, 1)
                self.assertRegex(done.stderr, b"line [0-9]+: .*(--quote|--delimiter)")
        if quote == "double" and from_file.returncode == 0:
            self.assertEqual(self.run_ok("fingerprint", "--only", name), keys)
        return from_file.returncode != 0

    def test_the_csv_module(self):
        def write(jobs):
            for _, path, rows, options in jobs:
                table_writers.by_csv_module(path, rows, **options)

        writers = []
        for options in CSV_DIALECTS:
            delimiter = csv.writer(io.StringIO(), **options).dialect.delimiter
            quote = "backslash" if "escapechar" in options else "double"
            writers.append(("csv_module", options, delimiter, quote))
        self.check_all(writers, write)

    @unittest.skipIf(SANITIZED, "a sanitized build does not install these")
    def test_pandas_polars_and_duckdb(self):
        ways = itertools.product(("pandas", "polars", "duckdb"), ",;\t", (False, True))
        writers = [(w, {"delimiter": d, "quote_all": every}, d, "double") for w, d, every in ways]
        like_spark = {"delimiter": ",", "quote_all": False, "escape": "\\"}
        self.check_all([*writers, ("duckdb", like_spark, ",", "backslash")], write_in_their_python)

    @unittest.skipIf(SANITIZED, "a sanitized build does not install these")
    def test_binary_tables_are_refused(self):
        kinds = {"ipc": "Feather", "ipc_stream": "Arrow", "avro": "Avro", "parquet": "Parquet"}
        rows = [["k"], ["a"], ["a"]]
        write_in_their_python([["arrow", str(self.dir / k), rows, {"kind": k}] for k in kinds])
        for kind, name in kinds.items():
            self.assertIn(name, self.run_failing("dedup", kind, "-o", kind))
