"""--matches and --id, and several --keep options, for exact keys and n-grams."""

import csv
import gzip
import io
import json
import random

import duckdb
import pyarrow as pa
from harness import SANITIZED
from near_case import ENGLISH, WAYS, NearCase
from word_oracle import words_of

COLUMNS = ["file", "row", "id", "match_file", "match_row", "match_id"]
IDS = ["plain", 'a "quoted", text', "line\nbreak", "=1+1", "back\\slash", "中文", None]


class TableCase(NearCase):
    def setUp(self):
        super().setUp()
        self.work_in_memory()
        pick = random.Random(1)
        self.rows = [
            {
                "id": IDS[n % 7] and f"{IDS[n % 7]}{n}",
                "key": pick.choice([None, *[f"k{pick.randrange(400)}"] * 20]),
                "version": pick.choice([None, -1, 2, 10]),
                "day": f"2024-01-0{pick.randrange(1, 4)}",
            }
            for n in range(600 if SANITIZED else 3000)
        ]

    def save_rows(self, name, rows):
        if name.endswith(".parquet"):
            return self.save(name, pa.Table.from_pylist(rows), row_group_size=250)
        if name.endswith(".jsonl"):
            return self.write(name, "".join(json.dumps(row) + "\n" for row in rows))
        text = io.StringIO()
        csv.writer(text).writerows([rows[0].keys(), *(row.values() for row in rows)])
        return self.write(name, text.getvalue())

    def read_rows(self, name):
        """As DuckDB reads them."""
        relation = duckdb.sql(f"FROM '{self.dir / name}'")
        return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]

    def find_survivors(self, get_rank):
        """For each row, the index of its key's row of the lowest rank."""
        best = {}
        for index in sorted(range(len(self.rows)), key=lambda i: get_rank(i, **self.rows[i])):
            best.setdefault(self.rows[index]["key"], index)
        return [best[row["key"]] if row["key"] else i for i, row in enumerate(self.rows)]


KEEP_RULES = [
    ([], lambda i, **_: i),
    (["last"], lambda i, **_: -i),
    (["max:version", "last"], lambda i, version, **_: (-(version or -9), -i)),
    (["max:version", "min:day"], lambda i, version, day, **_: (-(version or -9), day, i)),
    (["min:day", "min:version", "last"], lambda i, version, day, **_: (day, version or 99, -i)),
    (
        ["min:day", "min:day", "max:day", "max:version"],
        lambda i, version, day, **_: (day, -(version or -9), i),
    ),
]


class TieBreakers(TableCase):
    def test_later_rules_break_ties(self):
        names = [
            self.save_rows(f"in.{extension}", self.rows)
            for extension in ("csv", "jsonl", "parquet")
        ]
        for number, (keep, get_rank) in enumerate(KEEP_RULES[2:]):
            survivors = self.find_survivors(get_rank)
            job = ("dedup", "-kkey", *(f"--keep={rule}" for rule in keep))
            for offset, name in enumerate(names):
                way, output = WAYS[(number + offset) % 4], "out" + name[2:]
                self.run_ok(*job, name, "--groups", "-o", output, **way)
                self.assertEqual(
                    [row["group"] - 1 for row in self.read_rows(output)], survivors, (keep, name)
                )
            piped = self.run_ok(
                *job, "--format=jsonl", "--seen", number, stdin=self.read("in.jsonl")
            )
            kept = [row for i, row in enumerate(self.rows) if survivors[i] == i]
            self.assertEqual(list(map(json.loads, piped.splitlines())), kept)

    def test_refusals(self):
        self.write("in.csv", "k,a,b\nx,1,2\nx,2,2024-01-01\n")
        for keep, cause, status in (
            (["first", "max:a"], "leave no ties", 2),
            (["max:a", "none"], "--keep none", 2),
            (["max:a"] * 5, "at most 4", 2),
            (["max:a", "max:c"], '"c"', 1),
            (["max:a", "max:b"], "line 3", 1),
        ):
            args = ("dedup", "in.csv", "-kk", *(f"--keep={rule}" for rule in keep))
            self.assertIn(cause, self.run_failing(*args, status=status), keep)


class Matches(TableCase):
    def test_dedup_in_each_format(self):
        inputs = ["csv", "jsonl", "parquet"] * 2
        outputs = ["m.parquet", "m.csv", "m.jsonl", "m.csv.gz", "m.parquet", "m.jsonl.zst"]
        for number, (keep, get_rank) in enumerate(KEEP_RULES):
            names = [f"a.{inputs[number]}", f"b.{inputs[number]}"]
            self.save_rows(names[0], self.rows[:500])
            self.save_rows(names[1], self.rows[500:])
            locations = [
                (names[i >= 500], i + 1 - 500 * (i >= 500), row["id"])
                for i, row in enumerate(self.rows)
            ]
            expected = [
                dict(zip(COLUMNS, locations[i] + locations[survivor], strict=True), similarity=1.0)
                for i, survivor in enumerate(self.find_survivors(get_rank))
                if survivor != i
            ]
            job = (
                "dedup",
                *names,
                "-kkey",
                *(f"--keep={rule}" for rule in keep),
                "-o",
                f"out.{inputs[number]}",
            )
            self.run_ok(*job)
            plain_output = self.read(job[-1])
            for way, options in zip(WAYS, ([], [], ["--threads=3"], []), strict=True):
                self.run_ok(*job, *options, "--id=id", "--matches", outputs[number], **way)
                self.assertEqual(self.read_rows(outputs[number]), expected, (keep, way))
                self.assertEqual(self.read(job[-1]), plain_output)

    def test_lines_from_a_pipe_and_integers(self):
        for args in [], ["--type=u32"], ["--counts"], ["--mark"], ["--near=1"]:
            self.run_ok("dedup", *args, "--matches=m.csv", stdin=b"5\n6\n6\n5\n")
            rows = self.read("m.csv").decode().splitlines()
            self.assertEqual(
                rows, [",".join([*COLUMNS, "similarity"]), "-,3,,-,2,,1.0", "-,4,,-,1,,1.0"]
            )

    def test_no_match_gives_an_empty_table(self):
        for name in "m.parquet", "m.jsonl.gz":
            done = self.launch("dedup", "-q", "--matches", name, stdin=b"a\n")
            self.assertEqual((done.returncode, done.stderr), (0, b""))
        self.assertEqual(gzip.decompress(self.read("m.jsonl.gz")), b"")
        self.assertEqual(
            self.load("m.parquet").to_pydict(), {name: [] for name in [*COLUMNS, "similarity"]}
        )

    def test_two_inputs(self):
        others = [{"n": 7 * n, "k": f"k{n % 150}"} for n in range(200)]
        self.save_rows("a.jsonl", self.rows)
        self.save_rows("b.parquet", others)
        first_rows = {row["k"]: n for n, row in reversed(list(enumerate(others)))}
        expected = [
            ("a.jsonl", i + 1, row["id"], "b.parquet", n + 1, str(7 * n), 1.0)
            for i, row in enumerate(self.rows)
            if (n := first_rows.get(row["key"])) is not None
        ]
        options = ("-kkey", "--other-key=k", "--id=id", "--other-id=n", "--matches=m.parquet")
        for command, way in zip(
            (["intersect"], ["subtract"], ["subtract", "--unique"], ["intersect"]),
            WAYS,
            strict=True,
        ):
            self.run_ok(*command, "a.jsonl", "b.parquet", *options, **way)
            self.assertEqual([tuple(row.values()) for row in self.read_rows("m.parquet")], expected)

    def test_shared_runs_name_the_first_record_of_b_and_its_first_run(self):
        pick = random.Random(2)
        tests = [pick.choices(ENGLISH[:900], k=pick.choice([6, 30, 5000])) for _ in range(30)] * 2
        texts = [pick.choices(ENGLISH[900:], k=20) for _ in range(200)]
        for words in texts * 2:
            source = pick.choice(tests)
            start = pick.randrange(len(source) - 5)
            words += [*source[start : start + pick.choice([6, 7, 8, 12])], "and"]
        self.save_rows(
            "a.csv", [{"id": n, "t": " ".join(words).upper()} for n, words in enumerate(texts)]
        )
        self.save_rows(
            "b.jsonl", [{"id": f"q{n}", "t": " ".join(words)} for n, words in enumerate(tests)]
        )
        origins = {}
        for n, words in enumerate(tests):
            for start in range(max(len(words) - 7, 1)):
                origins.setdefault(tuple(words[start : start + 8]), (n, start))
        expected = []
        for n, words in enumerate(texts):
            runs = [tuple(words[at : at + size]) for at in range(len(words)) for size in (6, 8)]
            if run := min(origins.keys() & runs, key=origins.get, default=None):
                expected.append((str(n), f"q{origins[run][0]}", list(run)))
        self.assertTrue(50 < len(expected) < 200)
        for way in WAYS:
            self.run_ok(
                "subtract",
                "a.csv",
                "b.jsonl",
                "-kt",
                "--ngram=8",
                "--id=id",
                "--matches=m.jsonl",
                **way,
            )
            found = [
                (row["id"], row["match_id"], words_of(row["text"]))
                for row in self.read_rows("m.jsonl")
            ]
            self.assertEqual(found, expected)

    def test_a_path_that_is_not_utf8_stays_readable(self):
        self.write("caf\udce9.txt", "a\na\n")
        self.run_ok("dedup", "caf\udce9.txt", "--matches=m.parquet")
        self.assertEqual(self.load("m.parquet")["file"].to_pylist(), ["caf\ufffd.txt"])

    def test_refusals(self):
        self.write("in.csv", b"k,id,long\nx,\xe9," + b"y" * 70_000 + b"\n")
        self.write("in.jsonl", '{"k":1,"id":"\\ud800"}\n')
        self.write("in.txt", "a\n")
        before = self.names()
        matches = ("dedup", "in.csv", "-kk", "--matches=m.csv")
        for args, cause, status in (
            (("dedup", "in.csv", "--id=id"), "--key", 2),
            (("subtract", "in.csv", "in.csv", "--other-id=id"), "--matches", 2),
            (("dedup", "in.txt", "--id=id", "--matches=m.csv"), "needs fields", 2),
            (("dedup", "in.csv", "--matches=m.xlsx"), "another extension", 2),
            (("dedup", "in.csv", "--matches=-"), "a file of its own", 2),
            ((*matches, "--dropped=m.csv"), "a file of its own", 2),
            ((*matches, "--report=m.csv"), "a file of its own", 2),
            ((*matches, "--id=k,id"), "one field", 2),
            *(
                ((*matches, option), option.split("=")[0], 2)
                for option in ("--keep=none", "--approx", "--seen=s")
            ),
            (("dedup", "in.csv", "--matches=in.csv"), "input", 2),
            (("subtract", "in.txt", "in.csv", "--other-key=k", "--matches=in.csv"), "input", 2),
            ((*matches, "--id=id"), "not UTF-8", 1),
            (("dedup", "in.jsonl", "-kk", "--id=id", "--matches=m.csv"), "not UTF-8", 1),
            ((*matches, "--id=long"), "65,535 bytes", 1),
            ((*matches, "--id=absent"), 'no column "absent"', 1),
            (("dedup", "in.jsonl", "-kk", "--id=absent", "--matches=m.csv"), "check --id", 1),
        ):
            self.assertIn(cause, self.run_failing(*args, status=status), args)
        self.assertEqual(self.names(), before)
