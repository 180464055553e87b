"""What a job says became of each record: --dropped of two inputs, and --report by file."""

import json

from harness import Case
from helpers import BACKENDS


class Dropped(Case):
    def setUp(self):
        super().setUp()
        self.write("a.csv", "k,n\nx,1\ny,2\n,3\nx,4\ny,5\n")
        self.write("b.txt", "x\n")

    def test_it_has_all_the_records_that_are_not_written(self):
        cases = {
            "intersect": "14",
            "intersect --unique": "1",
            "subtract": "235",
            "subtract --unique": "23",
        }
        header, *rows = self.read("a.csv").decode().splitlines(keepends=True)
        for words, kept in cases.items():
            for backend in BACKENDS:
                job = (*words.split(), "a.csv", "b.txt", "-k", "k", "--dropped", "d.csv")
                found = self.run_ok(*job, backend=backend), self.read("d.csv")
                for text, is_kept in zip(found, (True, False)):
                    chosen = [row for row in rows if (row[-2] in kept) == is_kept]
                    self.assertEqual(text.decode(), header + "".join(chosen), words)

    def test_it_replaces_neither_an_input_nor_the_output(self):
        job = ("subtract", "a.csv", "b.txt", "-k", "k", "-o", "o.csv", "--dropped")
        for name in ("a.csv", "b.txt", "o.csv"):
            self.assertIn("--dropped", self.run_failing(*job, name, status=2))
        self.assertEqual(self.read("b.txt"), b"x\n")

    def test_a_rerun_in_place_keeps_the_first_runs_records(self):
        job = ("subtract", "a.csv", "b.txt", "-k", "k", "-o", "a.csv", "--dropped", "d.csv")
        self.run_ok(*job)
        self.assertIn("only copy", self.run_failing(*job))
        self.assertEqual(self.read("d.csv"), b"k,n\nx,1\nx,4\n")


class ReportByFile(Case):
    def files(self, *job, member="files", **options):
        self.run_ok(*job, "--report", "r.json", **options)
        listed = json.loads(self.read("r.json"))[member]
        return [(file["path"], file["records_in"], file["records_out"]) for file in listed]

    def test_records_in_and_out(self):
        names = ['in/"1".txt', "in/2.txt", "in/3.txt"]
        for name, content in zip(names, ("a\nb\na\n", "", "b\nc\n")):
            self.write(name, content)
        self.write("b.txt", "b\n")
        cases = {
            "dedup in": (2, 0, 1),
            "dedup in --keep last --output-dir out": (1, 0, 2),
            "dedup in --groups --min-count 2": (3, 0, 1),
            "subtract in b.txt": (2, 0, 1),
            "split in -n 2 --output-dir parts": (3, 0, 2),
            "count in": (None, None, None),
            "top in": (None, None, None),
        }
        for words, written in cases.items():
            found = self.files(*words.split(), block=2)
            self.assertEqual(found, list(zip(names, (3, 0, 2), written)), words)
        self.assertEqual(
            self.files("intersect", "in", "b.txt", member="other_files"), [("b.txt", 1, None)]
        )
        self.assertEqual(self.files("dedup", stdin=b"a\na\n"), [("-", 2, 1)])
