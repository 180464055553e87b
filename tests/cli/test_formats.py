"""What names and options say of an input's or an output's format and encoding."""

import gzip
import json
import shutil
import struct

from helpers import GOLDEN, ProcessCase

USERS = "id,name\n1,a\n2,b\n"


class Encodings(ProcessCase):
    def test_text_is_converted_to_utf8(self):
        for encoding, text in (
            ("gbk", "名|字\n東西\n"),
            ("shift_jis", "表\nソ\n"),
            ("utf-16le", "é\r\n😀\r\n"),
            ("utf-32be", "é\n"),
            ("cp1252", "€\n"),
        ):
            self.write("t.gz", gzip.compress((text * 2).encode(encoding)))
            for block in (None, 1):
                kept = self.run_ok("dedup", "t.gz", "--encoding", encoding, block=block)
                self.assertEqual(kept, text.encode())

    def test_a_last_letter_that_is_held_back_is_not_lost(self):
        self.assertEqual(self.run_ok("dedup", "--encoding", "cp1258", stdin=b"b\nba"), b"b\nba\n")

    def test_a_mark_outranks_the_option(self):
        for written, said in (("utf-8-sig", "gbk"), ("utf-16", "gbk"), ("utf-32", "utf-32")):
            kept = self.run_ok("dedup", "--encoding", said, stdin="é\né\n".encode(written))
            self.assertEqual(kept, "é\n".encode("utf-8-sig"))

    def test_folding_keeps_different_names_apart(self):
        for encoding, names in (("gbk", "丄\n乤\n丄\n王\n"), ("shift_jis", "ア\nヂ\nア\n王\n")):
            text = names.encode(encoding)
            self.assertIn("--encoding", self.run_failing("count", "-i", stdin=text))
            found = self.run_ok("count", "-i", "--json", "--encoding", encoding, stdin=text)
            self.assertEqual(json.loads(found)["distinct"], 3)

    def test_refusals(self):
        self.assertIn("line 2", self.run_failing("dedup", "--encoding", "gbk", stdin=b"a\n\x81 \n"))
        self.assertIn("mid-char", self.run_failing("dedup", "--encoding", "gbk", stdin=b"a\n\x81"))
        for name in ("klingon", "gbk//IGNORE"):
            self.assertIn("iconv -l", self.run_failing("dedup", "--encoding", name, status=2))
        self.write("t.csv", USERS.encode("utf-16-le"))
        self.assertIn("--encoding", self.run_failing("dedup", "t.csv"))


class TwoInputs(ProcessCase):
    def setUp(self):
        super().setUp()
        self.write("a.csv", USERS)

    def assert_removes_the_first(self, *args, **options):
        self.assertEqual(self.run_ok("subtract", *args, **options), b"id,name\n2,b\n")

    def test_a_nameless_other_input_needs_its_format(self):
        for name in ("-", self.write("ids", "1\n")):
            message = self.run_failing("subtract", "a.csv", name, "-k", "id", status=2)
            self.assertIn("--other-format", message)
        self.assert_removes_the_first("a.csv", "ids", "-k", "id", "--other-format", "lines")
        for option in ("--other-format", "--format"):
            self.assert_removes_the_first("a.csv", "-", "-k", "id", option, "csv", stdin=b"id\n1\n")
        self.assertEqual(self.run_ok("subtract", "a.csv", self.write("none", "")), USERS.encode())

    def test_format_leaves_an_input_named_txt_as_lines(self):
        self.write("b.txt", "1\n")
        args = ("b.txt", "-k", 1, "--format", "csv")
        self.assert_removes_the_first("-", *args, stdin=USERS.encode())
        self.write("a.txt", USERS)
        self.assertIn("--other-format", self.run_failing("subtract", "a.txt", *args, status=2))
        self.assert_removes_the_first("a.txt", *args, "--other-format", "lines")

    def test_keys_that_could_never_match_are_refused(self):
        self.write("b.txt", "1,a\n")
        self.run_failing("subtract", "a.csv", "b.txt", "-k", "id,name", status=2)
        self.assertIn("--key", self.run_failing("subtract", "a.csv", "b.txt"))
        self.assertIn("--format", self.run_failing("subtract", "-", "a.csv", stdin=b"1,a\n"))


class Inputs(ProcessCase):
    def test_a_seen_set_is_no_input(self):
        shutil.copytree(GOLDEN / "seen-v1", self.dir / "b")
        run = "b/" + self.names("b")[-1]
        for args in (["b"], [run], ["b", "--format", "binary", "--type", "u32"]):
            self.assertIn("part of a seen-set", self.run_failing("seen", "add", "a", *args))
            self.assertEqual(self.run_json("seen", "info", "a")["keys"], 0)
        self.write("c/manifest", "1\n")
        self.write("c/run-1", "2\n")
        self.assertEqual(self.run_ok("dedup", "c"), b"1\n2\n")

    def test_binary_data_under_a_foreign_name_is_refused_and_text_is_read(self):
        self.assertIn(".br file", self.run_failing("dedup", self.write("t.br", b"\x0b\x02\x80a\n")))
        self.assertEqual(self.run_ok("dedup", self.write("t.xls", "a\na\n")), b"a\n")

    def test_include_picks_the_files_of_directories(self):
        for name in ("in/a.jsonl", "in/sub/b.jsonl", "in/old/c.jsonl"):
            self.write(name, json.dumps({"k": name}))
        self.write("in/README.md", "# Data\n")
        message = self.run_failing("count", "in", status=2)
        self.assertRegex(message, r"README.md.*--include '\*.jsonl")
        for globs, records in ((["*.jsonl"], 3), (["sub/*", "a.*"], 2)):
            args = [word for glob in globs for word in ("--include", glob)]
            self.assertEqual(self.run_json("count", "in", "-k", "k", *args)["records"], records)
        self.assertEqual(self.run_json("count", "in/README.md", "--include", "*.x")["records"], 1)
        self.assertIn("no file", self.run_failing("count", "in", "--include", "*.jsnol"))


class Outputs(ProcessCase):
    def test_an_output_is_what_its_name_says(self):
        self.write("t.csv", USERS)
        self.write("t.txt", "a\n")
        self.write("t.bin", struct.pack("<I", 7))
        before = self.names()
        for words in (
            "dedup t.csv -o x.jsonl",
            "dedup t.csv -o x.xlsx",
            "dedup t.csv -o x.csv.lz4",
            "dedup t.csv -o x.tsv.gz",
            "dedup t.csv -o x.csv --dropped x.json",
            "dedup t.txt -o x.jsonl",
            "dedup --mark -o x.csv",
            "dedup -o x.parquet",
            "dedup t.bin --format binary --type u32 -o x.txt",
            "top t.csv -o x.tsv",
            "count t.csv -o x.csv",
            "count t.csv --report x.csv",
            "fingerprint t.csv --only -o x.jsonl",
            "filter build t.txt -o x.xz",
            "filter build t.txt -o x.csv",
        ):
            with self.subTest(words):
                self.assertRegex(self.run_failing(*words.split(), status=2), "extension|name")
                self.assertEqual(self.names(), before)

    def test_names_that_fit(self):
        self.write("tabs.csv", "a\tb\n")
        self.run_ok("dedup", "tabs.csv", "-o", "x.tsv", "--dropped", "x.txt")
        self.run_ok("dedup", "-o", "x.csv", stdin=USERS.encode())
        self.run_ok("count", "x.csv", "-o", "x.json")
        self.assertEqual(json.loads(self.read("x.json"))["records"], 2)
        self.run_ok("dedup", self.write("in/plain.gz", "a\n"), "--output-dir", "out")
        self.assertEqual(gzip.decompress(self.read("out/plain.gz")), b"a\n")
