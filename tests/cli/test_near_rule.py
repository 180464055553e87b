"""--near with --keep and with two inputs, against the rule as a plain loop."""

import collections
import json
import math
import random

from harness import SANITIZED
from near_case import WAYS, NearCase, as_lines, fill_template, make_text_families
from near_oracle import Buckets, find_duplicates


class Rule(NearCase):
    def setUp(self):
        super().setUp()
        pick = random.Random(1)
        self.texts = make_text_families(40 if SANITIZED else 200, 7)[0] + fill_template(
            200 if SANITIZED else 800, 2
        )
        pick.shuffle(self.texts)
        self.rows = [
            {"text": text, "a": pick.choice([None, 1, 2, 3]), "b": pick.randrange(3)}
            for text in self.texts
        ]
        self.write("in.jsonl", "".join(json.dumps(row) + "\n" for row in self.rows))

    def run_for_matches(self, *args, **options):
        lines = self.run_ok(
            *args, "-ktext", "--matches=-", "-o", "out" + args[1][2:], **options
        ).splitlines()
        return {
            row["row"] - 1: (row["match_row"] - 1, row["similarity"])
            for row in map(json.loads, lines)
        }

    def test_each_threshold(self):
        for threshold, way in zip((0.5, 0.7, 0.8, 0.9, 0.97, 0.999), WAYS * 2, strict=False):
            found = self.run_for_matches("dedup", "in.jsonl", "--near", threshold, **way)
            self.assertEqual(found, find_duplicates(self.texts, threshold), threshold)

    def test_records_are_decided_in_the_order_of_keep(self):
        self.save(
            "in.parquet",
            {name: [row[name] for row in self.rows] for name in self.rows[0]},
            row_group_size=300,
        )
        for keep, get_rank in (
            (["last"], lambda i, a, b: -i),
            (["max:a"], lambda i, a, b: (-(a or 0), i)),
            (["min:a", "last"], lambda i, a, b: (a or 9, -i)),
            (["max:a", "min:b"], lambda i, a, b: (-(a or 0), b, i)),
            (["min:b", "max:a", "last"], lambda i, a, b: (b, -(a or 0), -i)),
        ):
            ranks = [get_rank(i, row["a"], row["b"]) for i, row in enumerate(self.rows)]
            expected = find_duplicates(
                self.texts, 0.8, sorted(range(len(ranks)), key=ranks.__getitem__)
            )
            job = ("--near=.8", *(f"--keep={rule}" for rule in keep))
            for name, way in zip(("in.parquet", "in.jsonl") * 2, WAYS, strict=True):
                self.assertEqual(self.run_for_matches("dedup", name, *job, **way), expected, keep)
            kept = [row for i, row in enumerate(self.rows) if i not in expected]
            self.assertEqual(self.load("out.parquet").to_pylist(), kept)
            piped = self.run_ok(
                "dedup",
                "--format=jsonl",
                "-ktext",
                "--memory=64M",
                *job,
                stdin=self.read("in.jsonl"),
            )
            self.assertEqual(list(map(json.loads, piped.splitlines())), kept)

    def test_two_inputs(self):
        others = self.texts[::3] * 2
        self.write("b.txt", as_lines(others))
        buckets = Buckets(0.8)
        for index, text in enumerate(self.texts[::3]):
            buckets.add(index, text)
        expected = {
            i: match for i, text in enumerate(self.texts) if (match := buckets.find_match(text))
        }
        self.assertTrue(len(others) / 2 < len(expected) < len(self.texts))
        for command, way in zip(("intersect", "subtract") * 2, WAYS, strict=True):
            found = self.run_for_matches(command, "in.jsonl", "b.txt", "--near=.8", **way)
            self.assertEqual(found.keys(), expected.keys())
            # A record whose signature B has matches the first such record, and no earlier one that is near.
            first_rows = {
                buckets.bands.compute_signature(text): row
                for row, text in reversed(list(enumerate(others)))
            }
            for index, match in found.items():
                row = first_rows.get(buckets.bands.compute_signature(self.texts[index]))
                self.assertEqual(match, expected[index] if row is None else (row, 1))
            written = [
                row
                for i, row in enumerate(self.rows)
                if (i in expected) == (command == "intersect")
            ]
            self.assertEqual(list(map(json.loads, self.read("out.jsonl").splitlines())), written)

    def test_two_inputs_at_a_similarity_of_1(self):
        self.write("b.txt", "One, two!\n")
        kept = self.run_ok("subtract", "-", "b.txt", "--near=1", stdin=b"one two\none two three\n")
        self.assertEqual(kept, b"one two three\n")

    def test_the_summary_and_the_report(self):
        matches = find_duplicates(self.texts, 0.8).values()
        bins = collections.Counter(math.floor(similarity * 20) / 20 for _, similarity in matches)
        sizes = collections.Counter(survivor + 1 for survivor, _ in matches)
        largest = sorted(sizes.items(), key=lambda group: (-group[1], group[0]))[:10]
        done = self.launch("dedup", "in.jsonl", "-ktext", "--near=.8", "--report=r.json")
        report = json.loads(self.read("r.json"))["near"]
        self.assertEqual(
            [(row["similarity"], row["records"]) for row in report["similarities"]],
            sorted(bins.items(), reverse=True),
        )
        self.assertEqual(
            report["largest_groups"],
            [{"path": "in.jsonl", "row": row, "records": size} for row, size in largest],
        )
        self.assertIn(
            f'record {largest[0][0]:,} of "in.jsonl", which has {largest[0][1]}',
            done.stderr.decode(),
        )
