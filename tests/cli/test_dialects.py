"""Choosing a table's delimiter, quoting and line end, and what is refused in their place."""

import codecs
import json
import random

from harness import DATA, needs_data
from helpers import BACKENDS, ProcessCase
from record_oracles import digests, key_of

MARK = codecs.BOM_UTF8


class Dialects(ProcessCase):
    def ways(self, name, content, *args):
        """Runs of one job from a file and a pipe, whole and in small blocks."""
        self.write(name, content)
        piped = ("--format", {"txt": "lines"}.get(name[-3:], name[-3:]))
        for block in (None, 3) if len(content) < 1000 else (None, 5000):
            yield self.launch(*args, name, "--threads", 3, block=block)
            yield self.launch(*args, *piped, stdin=self.read(name), block=block)

    def assert_rows(self, name, content, rows, *args):
        for done in self.ways(name, content, "fingerprint", "--only", *args):
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertTrue(done.stdout == digests(key_of(*row) for row in rows), content[-200:])

    def assert_kept(self, name, content, kept, *args):
        for done in self.ways(name, content, "dedup", *args):
            self.assertEqual((done.returncode, done.stdout), (0, kept), done.stderr)

    def assert_refused(self, name, content, pattern, *args):
        for done in self.ways(name, content, "count", *args):
            self.assertEqual(done.returncode, 1, content[-200:])
            self.assertRegex(done.stderr.decode(), pattern)


class Quoting(Dialects):
    CASES = (
        ("t.tsv", '1\t"late\nthanks"\n', [["1", "late\nthanks"]]),
        ("t.tsv", '"a\tb"\t2\n', [["a\tb", "2"]]),
        ("t.tsv", '1\t"say ""hi"""\n', [["1", 'say "hi"']]),
        ("t.tsv", '1\t"a, b"\n', [["1", "a, b"]]),
        ("t.tsv", '1\t"Yes"\n2\t"so I said\n', [["1", '"Yes"'], ["2", '"so I said']]),
        ("t.tsv", '1\t"so\n2\t"No" too\n', [["1", '"so'], ["2", '"No" too']]),
        ("t.tsv", "1\tlate\\\nthanks\n2\ta\\\\\n", [["1", "late\nthanks"], ["2", "a\\"]]),
        ("t.tsv", '1\tend\\\n\n2\t"a\n', [["1", "end\n"], ["2", '"a']]),
        ("t.tsv", '1\ta\\\nb\n2\t\\n\n3\t"c"\n', [["1", "a\nb"], ["2", "\n"], ["3", '"c"']]),
        ("t.tsv", "1\ta\\\tb\n", [["1", "a\tb"]]),
        ("t.tsv", "1\tC:\\new\\\n2\tC:\\x\\\n", [["1", "C:\\new\\"], ["2", "C:\\x\\"]]),
        ("t.csv", '"say \\"hi\\", ok",C:\\\n', [['say "hi", ok', "C:\\"]]),
        ("t.csv", '"a,b",1\n"3\\"",2\n', [["a,b", "1"], ['3"', "2"]]),
        ("t.csv", '"C:\\a, b\\",1\n"D:\\",2\n', [["C:\\a, b\\", "1"], ["D:\\", "2"]]),
        ("t.csv", '1, "Elm, N"\n', [["1", "Elm, N"]]),
        ("t.csv", '"Weird Al" Y,1\n"x,2\n', [['"Weird Al" Y', "1"], ['"x', "2"]]),
    )

    def test_short_rows_are_not_joined_by_chance(self):
        text = "a,b,c\n1,C:\\temp\\\n2,x\n"
        self.assert_kept("t.csv", text, text.encode(), "-k", "a")
        self.assert_refused("t.tsv", 'a\tb\tc\n1\t"x\t5\n2\ty\n3\t12"\t6\n', "--quote")

    def test_bars_in_a_cell_do_not_outvote_the_comma(self):
        self.assert_refused("t.csv", "id,a|b|c\n1,x|y|z\n", "--delimiter")

    def test_text_may_begin_like_a_signature(self):
        for text in (b"ORCID\1name\n", b"Obj\1name\n"):
            self.assert_kept("t.txt", text, text)

    def test_the_reading_that_fits_the_header(self):
        for name, text, rows in self.CASES:
            with self.subTest(text):
                self.assert_rows(name, ("a\tb\n" if "tsv" in name else "a,b\n") + text, rows)

    def test_the_first_quote_may_come_late(self):
        for name, text, rows in self.CASES:
            plain = "a\tb\n" if "tsv" in name else "a,b\n"
            with self.subTest(text):
                many = [["a", "b"]] * 10_000
                self.assert_rows(name, plain * 10_001 + text + plain * 10_000, many + rows + many)

    def test_a_cell_longer_than_the_look_ahead(self):
        cell = "line\n" * 20_000
        self.assert_rows("t.tsv", f'a\tb\n1\t"{cell}"\n2\tx\n', [["1", cell], ["2", "x"]])
        self.assert_rows("t.csv", f'a,b\n"{cell}\\"",1\n', [[cell + '"', "1"]])

    def test_a_quoted_first_row_shows_quotes(self):
        self.assert_rows("t.tsv", '"a"\t"b"\n"1"\t"x"\n', [["1", "x"]])
        self.assert_rows("t.tsv", '"a"\t1\n"b"\t2\n', [["a", "1"], ["b", "2"]], "--no-header")

    def test_two_readings_that_fit_are_refused(self):
        for text, option, rows in (
            ('1\t"so I said\n2\tfive foot 3"\n', "double", [["1", "so I said\n2\tfive foot 3"]]),
            ("1\ta\\\nb\\\tc\n", "backslash", [["1", "a\nb\tc"]]),
        ):
            self.assert_refused("t.tsv", "a\tb\n" + text, f"line 2: .*--quote {option}")
            self.assert_rows("t.tsv", "a\tb\n" + text, rows, "--quote", option)
            plain = [line.split("\t") for line in text.splitlines()]
            self.assert_rows("t.tsv", "a\tb\n" + text, plain, "--quote", "none")

    def test_late_evidence_for_another_reading_is_refused(self):
        """The broken half of a record must not pass for a short row."""
        filler = "0\t0\n" * 10_000
        for early, late, option in (
            ("a\\\\b", "late\\\nthanks", "backslash"),
            ('"Yes"', '"late\nthanks"', "double"),
        ):
            text = f"a\tb\n1\t{early}\n{filler}2\t{late}\n"
            self.assert_refused("t.tsv", text, f"line 10003: .*--quote {option}")
            self.assertEqual(self.run_json("count", "t.tsv", "--quote", option)["records"], 10_002)

    def test_text_after_a_closing_quote_is_not_joined_unasked(self):
        text = 'a,b\n"x,y",1\n"Yes" sir,2\n'
        self.assert_refused("t.csv", text, "line 3: .*--quote double")
        self.assert_rows("t.csv", text, [["x,y", "1"], ["Yes sir", "2"]], "--quote", "double")

    def test_a_csv_cut_within_its_first_quote_is_refused(self):
        self.assert_refused("t.csv", 'a,b\n1,"hello wor', "line 2: .*never closed")

    def test_escapes_are_undone_when_asked(self):
        text = "a\tb\nx\\ny\\\\\t\\0\n"
        self.assert_rows("t.tsv", text, [["x\\ny\\\\", "\\0"]])
        self.assert_rows("t.tsv", text, [["x\ny\\", "\0"]], "--quote", "backslash")
        self.assert_rows("t.csv", "a,b\nC:\\temp,1\n", [["C:\\temp", "1"]], "--quote", "backslash")

    def test_parts_of_one_table_are_read_alike(self):
        self.write("in/1.csv", 'k,v\n"a\\\\b,",1\n')
        self.write("in/2.csv", 'k,v\n"\\"",2\n"a\\\\b,",3\n')
        self.assertIn("--quote backslash", self.run_failing("count", "in", "-k", "k"))
        self.assertEqual(self.run_json("count", "in", "-k", "k", "--quote", "backslash")["once"], 1)

    def test_files_of_two_writers_share_a_job_but_not_an_output(self):
        files = self.write("a.csv", 'k\n"""a"\n'), self.write("b.csv", 'k\n"\\"a"\n')
        self.assertEqual(self.run_json("count", *files)["distinct"], 1)
        self.assertRegex(self.run_failing("dedup", *files, "-o", "out"), "b.csv.*--output-dir")

    def test_the_second_pass_reads_as_the_first_did(self):
        text = b"a\tb\n" + b"1\tx\n" * 50 + b'2\t"y\nz"\n2\t"y\nw"\n'
        self.assert_kept("t.tsv", text, b'a\tb\n1\tx\n2\t"y\nw"\n', "-k", "a", "--keep", "last")

    def test_a_slow_pipe_does_not_wait_for_more_rows(self):
        for form, rows in (
            ("csv", [b"a,b;c\n1,2\n", b'"x",y\n', b"\\\\,z\n", b'"x""\ny",C:\\\n']),
            ("tsv", [b"a\tb\n1\t2\n", b'"x\ny"\tz\n']),
        ):
            job = self.start("dedup", "--format", form)
            for row in rows:
                job.stdin.write(row)
                job.stdin.flush()
                self.assertEqual(job.stdout.read(len(row)), row)
            self.finish(job)

    def test_the_report_says_the_choice(self):
        for name, text, choice in (
            ("t.csv", "a;b\n1;2\n", (";", "double")),
            ("t.csv", 'a,b\n"\\"",2\n', (",", "backslash")),
            ("t.tsv", 'a\tb\n"1\t2\n', ("\t", "none")),
        ):
            self.run_ok("count", self.write(name, text), "--report", "report")
            report = json.loads(self.read("report"))
            self.assertEqual((report["delimiter"], report["quote"]), choice)

    def test_any_text_gives_one_answer_for_every_block_size(self):
        rng = random.Random(7)
        pieces = ["a", "\t", "\t", "\n", "\n", '"', '"', "\\", " ", "\\N", "\r\n", ",", "\ufeff"]
        for _ in range(60):
            text = "a\tb\n" + "".join(rng.choices(pieces, k=rng.randrange(14)))
            args = ("fingerprint", "--only", self.write(rng.choice(["t.csv", "t.tsv"]), text))
            runs = [self.launch(*args, "-q", block=block) for block in (None, 1, 4)]
            self.assertEqual(len({done.stderr or done.stdout for done in runs}), 1, text)


class Widths(Dialects):
    def test_a_row_with_too_many_cells_is_refused_wherever_it_stands(self):
        for before in (0, 20_000):
            text = "a,b\n" + "1,2\n" * before + "1,2,3\n"
            for key in ([], ["-k", "a"]):
                self.assert_refused("t.csv", text, f"line {before + 2}: the row has 3 cells", *key)

    def test_short_rows_and_trailing_empty_cells_are_legal(self):
        text = b'a,b,c\n1\n2,x,y,,"", \n3,z\n'
        self.assert_kept("t.csv", text, text, "-k", "a")

    def test_rows_without_a_header_may_have_any_length(self):
        self.assert_rows("t.csv", "a\nb,c,d\n", [["a"], ["b", "c", "d"]], "--no-header")
        long = "x" * 1_100_000
        self.assert_rows("t.csv", f"{long},1\nb,2\n", [[long, "1"], ["b", "2"]], "--no-header")

    def test_the_delimiter_under_which_the_rows_fit(self):
        self.assert_rows("t.csv", "id;size, cm\n1;2\n2;3,5\n", [["1", "2"], ["2", "3,5"]])
        self.assert_rows("t.csv", "a;b;c, d\n1;x;2,5\n", [["1", "x", "2,5"]])
        self.assert_rows("t.csv", '"a, b";"c"\n2,5;"x"\n', [["2,5", "x"]])
        self.assert_rows("t.csv", "a,b;c;d\n1,2\n", [["1", "2"]])
        self.assert_refused("t.csv", "a;b, c\n1;2,5\n", "--delimiter")
        self.assert_rows("t.csv", "a;b, c\n1;2,5\n", [["1"]], "-k", "a")

    def test_the_delimiter_without_a_header(self):
        self.assert_rows("t.csv", "1;a\n2;b,c\n", [["1", "a"], ["2", "b,c"]], "--no-header")
        self.assert_rows("t.csv", "x;y\nz\n", [["x;y"], ["z"]], "--no-header")
        self.assert_refused("t.csv", "1,a|b|c\n2,d|e|f\n", "--delimiter", "--no-header")


class LineEndsAndMarks(Dialects):
    def test_lines_that_end_in_cr(self):
        self.assert_kept("t.txt", b"a\rb\ra\rc", b"a\rb\rc\r")
        self.assert_kept("t.txt", b"a\r" * 600_000, b"a\r")
        self.assert_kept("t.csv", b'k,v\r1,"x\ny"\r\r1,z\r', b'k,v\r1,"x\ny"\r', "-k", "k")
        self.assert_kept("t.csv", b"title\rk\r1\r1\r", b"k\r1\r", "--skip", 1)
        self.assert_kept("t.csv", b"a,b\ra,b\r", b"a,b\r", "--no-header")
        self.write("t.jsonl", '{"k":1}\r{"k": 1}\r')
        self.assertEqual(self.run_ok("dedup", "t.jsonl", "-k", "k"), b'{"k":1}\r')
        for backend in BACKENDS:
            self.assertEqual(self.run_ok("top", stdin=b"a\ra\r", backend=backend), b"2\ta\r")

    def test_mixed_line_ends_are_refused(self):
        self.assert_refused("t.csv", "k\r1\r2\n3\n", "line 3: .*CR alone")
        files = self.write("mac.txt", "a\rb\r"), self.write("unix.txt", "b\nc\n")
        self.assertEqual(self.run_ok("subtract", *files), b"a\r")
        self.assertIn("CR alone", self.run_failing("dedup", *files, "-o", "out"))

    def test_a_mark_on_a_later_line_is_no_part_of_its_key(self):
        for backend in BACKENDS:
            for args in ([], ["--trim"], ["--type", "u32"]):
                text = b"1\n2\n" + MARK + b"1\n" + MARK * 2 + b"2\r\n"
                self.assertEqual(
                    self.run_ok("dedup", *args, stdin=text, backend=backend), b"1\n2\n"
                )
        text = b'k,v\n"a,",1\n' + MARK + b'"a,",2\nb,3\n' + MARK + b"b,4\n" + MARK + b"\n"
        self.assert_kept("t.csv", text, b'k,v\n"a,",1\nb,3\n', "-k", "k")
        self.write("t.jsonl", b'{"k":1}\n' + MARK + b'{"k":1}\n')
        self.assertEqual(self.run_ok("dedup", "t.jsonl"), b'{"k":1}\n')

    def test_every_output_keeps_its_inputs_mark(self):
        self.write("in/a.csv", "")
        self.write("in/b.csv", MARK + b"k\n1\n1\n")
        self.write("in/c.csv", "k\n2\n")
        self.assertEqual(self.run_ok("dedup", "in", "--dropped", "d"), MARK + b"k\n1\n2\n")
        self.assertEqual(self.read("d"), MARK + b"k\n1\n")
        self.assertEqual(self.run_ok("top", "in", "-n", 1), MARK + b"count,k\n2,1\n")
        self.assertTrue(self.run_ok("fingerprint", "in").startswith(MARK + b"fingerprint,k\n"))
        self.run_ok("dedup", "in", "--output-dir", "out")
        found = [self.read(f"out/{name}.csv") for name in "abc"]
        self.assertEqual(found, [b"", MARK + b"k\n1\n", b"k\n2\n"])
        self.run_ok("split", "in", "-n", 2, "--output-dir", "parts")
        for name in self.names("parts"):
            self.assertTrue(self.read(f"parts/{name}").startswith(MARK + b"k\n"))
        lines = self.write("t.txt", MARK + b"a\n")
        self.assertEqual(self.run_ok("subtract", lines, lines), b"")


class Exports(ProcessCase):
    @needs_data
    def test_the_public_files(self):
        def kept(name, *args):
            self.run_ok("dedup", DATA / "exports" / name, *args, "--report", "report")
            return json.loads(self.read("report"))["records_out"]

        for name, args, records in (
            ("quoted.tsv", "-k id", 2),
            ("all-quoted.tsv", "-k id", 2),
            ("raw-quotes.tsv", "-k id", 3),
            ("mysql.tsv", "-k id", 2),
            ("nulls.tsv", "-k mail", 3),
            ("spark.csv", "-k id", 2),
            ("windows-path.csv", "-k id", 2),
            ("spaces.csv", "-k zip --trim", 2),
            ("row-names.tsv", "--skip 1 --no-header -k 3", 2),
            ("numbers.csv", "-k 1 --no-header", 3),
            ("semicolons.csv", "-k 1", 2),
            ("mac.csv", "-k id", 2),
            ("mac.txt", "", 2),
            ("joined.txt", "", 2),
            ("blanks.jsonl", "-k mail", 4),
            ("gbk-bar.csv", "-k id --encoding gbk", 2),
            ("gbk.csv", "-k name -i --encoding gbk", 4),
            ("utf16-no-mark.txt", "--encoding utf-16le", 2),
        ):
            self.assertEqual(kept(name, *args.split()), records, name)
        self.assertEqual(kept("comma-name.csv", "-k", '"city, state"'), 2)
        for name, args, cause in (
            ("row-names.tsv", "-k score", "--skip 1 --no-header"),
            ("gbk-bar.csv", "-k id", "--encoding"),
            ("numbers.csv", "-k 1", "--no-header"),
            ("array.json", "", "one JSON array"),
            ("events.jsonl", "-k user,evnt", '"evnt"'),
        ):
            self.assertIn(cause, self.run_failing("dedup", DATA / "exports" / name, *args.split()))
