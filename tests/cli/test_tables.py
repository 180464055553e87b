"""CSV and TSV."""

import codecs
import csv
import io
import json
import random
import subprocess

from harness import DATA, Case, command, needs_data
from record_oracles import csv_rows, digests, key_of

LENIENT = ("--quote", "double")  # takes text after a closing quote, as Python does
CLEAN = "id,name\n1,Zoë\n2,Bo\n3,Zoë\n"
NAMES = digests(key_of(name) for name in ("Zoë", "Bo", "Zoë"))


def written_table(rng, rows):
    out = io.StringIO(newline="")
    pieces = ["a", "b", "é", " ", ",", '"', "\n", "\r\n", ";", "x" * 70]
    for _ in range(rows):
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(out, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"]))
        writer.writerow("".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(3))
    return ("p,q,r\n" + out.getvalue()).encode()


def typed_table(rng, rows):
    """Ragged rows, blank lines and misplaced quotes, which no writer would produce."""
    cells = ["", "a", '5" disk', 'a""b', ' a"', '"a"b', '"a"b"c', '""', '""""', '"x,\ny"', '"\r"']
    lines = (",".join(rng.choices(cells, k=rng.randrange(4))) for _ in range(rows))
    return ("p,q,r\n" + "".join(line + rng.choice(["\n", "\r\n"]) for line in lines) + "z").encode()


class Tables(Case):
    def keys(self, content, *args, name="t.csv", **options):
        return self.run_ok("fingerprint", "--only", self.write(name, content), *args, **options)

    def refusal(self, content, *args, **options):
        return self.run_failing("count", self.write("t.csv", content), *args, **options)


class Grammar(Tables):
    @needs_data
    def test_csv_spectrum(self):
        files = sorted((DATA / "csv-spectrum/csvs").glob("*.csv"))
        self.assertEqual(len(files), 11)
        for path in files:
            rows = json.loads((DATA / f"csv-spectrum/json/{path.stem}.json").read_bytes())
            last = list(rows[0])[-1]
            with self.subTest(path.name):
                self.assertEqual(
                    self.keys(path.read_bytes()), digests(key_of(*row.values()) for row in rows)
                )
                self.assertEqual(
                    self.keys(path.read_bytes(), "-k", last),
                    digests(key_of(row[last]) if row[last] else None for row in rows),
                )

    def test_agrees_with_python_at_every_block_size(self):
        for make in (written_table, typed_table):
            content = make(random.Random(1), 12).replace(b"x" * 70, b"xx")
            expected = digests(key_of(*row) for row in csv_rows(content)[1:])
            for block in range(1, len(content) + 1):
                self.assertEqual(
                    self.keys(content, *LENIENT, block=block), expected, (content, block)
                )

    def test_agrees_with_python_on_random_files(self):
        for seed in range(24):
            rng = random.Random(seed)
            content = (written_table, typed_table)[seed % 2](rng, 500)
            rows = csv_rows(content)[1:]
            pairs = [(row + ["", ""])[2::-2] for row in rows]
            options = {
                "block": rng.choice([None, rng.randrange(20, 200), rng.randrange(4000, 9000)]),
                "backend": "simulated" if seed % 3 == 0 else "cpu",
            }
            with self.subTest(seed=seed, **options):
                self.assertEqual(
                    self.keys(content, *LENIENT, "--threads", 3, **options),
                    digests(key_of(*row) for row in rows),
                )
                self.assertEqual(
                    self.keys(content, *LENIENT, "-k", "r,1", **options),
                    digests(key_of(*pair) if any(pair) else None for pair in pairs),
                )
                self.assertEqual(
                    csv_rows(self.run_ok("dedup", "t.csv", *LENIENT, **options))[1:],
                    [list(row) for row in dict.fromkeys(map(tuple, rows))],
                )

    def test_rows_within_a_quoted_cell_are_not_rows(self):
        row = b'1,"' + b"2,b\n" * 5000 + b'"\n'
        self.write("t.csv", b"id,text\n" + row + b"2,b\n" + row)
        for block in (None, 64, 4096):
            kept = self.run_ok("dedup", "t.csv", "--threads", 4, block=block)
            self.assertEqual(kept, b"id,text\n" + row + b"2,b\n")

    def test_stray_quotes_are_text(self):
        self.assertEqual(self.keys('a,b\n5" x,1\n6",2\n', "-k", "a"), digests([b'5" x', b'6"']))
        self.assertEqual(
            self.keys('a\tb\n"x\t1\n"y"\t2\n', "-k", "a", name="t.tsv"), digests([b'"x', b'"y"'])
        )

    def test_quoting_and_line_ends_do_not_change_keys_or_output(self):
        self.write("t.csv", 'a,b\r\n"x",y\r\nx,y\n\r\n\nx,"y"\r\nx,z\nx,z')
        self.assertEqual(self.run_ok("dedup", "t.csv"), b'a,b\r\n"x",y\r\nx,z\n')

    def test_invalid_utf8_is_a_key(self):
        self.assertEqual(
            self.keys(b'\xe9,b\n1,\xff\n2,"\xc3"\n', "-k", "b"), digests([b"\xff", b"\xc3"])
        )

    def test_files_without_records(self):
        for content in (b"", b"\n\n", b"a,b\n", b"a,b", codecs.BOM_UTF8):
            self.assertEqual(self.keys(content, "-k", "a"), b"")
        self.assertEqual(self.run_ok("dedup", self.write("t.csv", "a,b")), b"a,b\n")


class SavedForms(Tables):
    def test_each_gives_the_clean_files_keys(self):
        forms = {
            "mark": codecs.BOM_UTF8 + "name,id\nZoë,1\nBo,2\nZoë,3".encode(),
            "mark and quote": codecs.BOM_UTF8 + '"name"\nZoë\nBo\nZoë'.encode(),
            "semicolon": CLEAN.replace(",", ";"),
            "tab": CLEAN.replace(",", "\t"),
            "bar": CLEAN.replace(",", "|"),
            "comma in a name": CLEAN.replace(",", ";").replace("id", "id, old"),
            "announced": "sep=:\r\n" + CLEAN.replace(",", ":"),
            "letter case": CLEAN.replace("name", "NAME"),
            "spaces": CLEAN.replace("name", " name\u00a0"),
            "exact name first": CLEAN.replace("id", "Name"),
            "blank lines": "\r\n\n" + CLEAN.replace("\n", "\n\n"),
            "line ends in a name": CLEAN.replace("id", '"i\rd\nx"'),
            "CR in a later name": 'name;"i\rd"\nZoë;1\nBo;2\nZoë;3\n',
            "UTF-16LE": codecs.BOM_UTF16_LE + CLEAN.replace(",", "\t").encode("utf-16-le"),
            "UTF-16BE": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        }
        for form, content in forms.items():
            for block in (None, 1):
                with self.subTest(form, block=block):
                    self.assertEqual(self.keys(content, "-k", "name", block=block), NAMES)

    def test_options_for_the_rest(self):
        self.assertEqual(self.keys(CLEAN.replace(",", ":"), "-d", ":", "-k", 2), NAMES)
        self.assertEqual(self.keys('A "title\n\n' + CLEAN, "--skip", 2, "-k", "name"), NAMES)
        self.assertEqual(self.keys(CLEAN[8:], "--no-header", "-k", 2), NAMES)
        self.assertEqual(self.keys(CLEAN, "-k", "name", name="T.CSV"), NAMES)
        self.assertEqual(self.keys(CLEAN, "-k", "name", "--format", "csv", name="t.txt"), NAMES)

    def test_a_wrong_guess_at_the_delimiter_may_open_a_quote(self):
        self.assertEqual(self.keys('a,"b;"\n' + "\n" * 1_100_000 + "1,2\n"), digests([b"1:11:2"]))

    def test_utf16_is_written_as_utf8(self):
        text = "a,b\r\n😀,é\r\n"
        self.write("t.csv", (text + "😀,é\r\n").encode("utf-16"))
        for block in (None, 1, 2, 3, 9):
            self.assertEqual(self.run_ok("dedup", "t.csv", block=block), text.encode("utf-8-sig"))
        self.assertIn("UTF-16", self.refusal(text.encode("utf-16")[:-1]))
        self.assertIn("UTF-16", self.refusal(b"\xff\xfea\0\0\xdcb\0"))

    def test_one_stream_has_one_header(self):
        self.write("a.csv", "id,name\n1,x")
        self.write("b.csv", "\ufeffID,Name\r\n2,x\r\n3,y\r\n")
        self.write("c.csv", "")
        kept = self.run_ok("dedup", "c.csv", "a.csv", "b.csv", "-k", "name")
        self.assertEqual(kept, b"id,name\n1,x\n3,y\r\n")

    def test_columns_are_found_in_each_file(self):
        files = self.write("a.csv", "id,name\n1,x\n"), self.write("b.csv", "name;id\nx;1\ny;1\n")
        for directory, key in (("by-name", ["-k", "name"]), ("whole", [])):
            self.run_ok("dedup", *files, *key, "--output-dir", directory)
            self.assertEqual(self.read(f"{directory}/a.csv"), b"id,name\n1,x\n")
            self.assertEqual(self.read(f"{directory}/b.csv"), b"name;id\ny;1\n")
        message = self.run_failing("dedup", *files, "-k", "name", "-o", "out.csv")
        self.assertRegex(message, "b.csv.*header.*a.csv.*--output-dir")
        self.assertFalse((self.dir / "out.csv").exists())


class Refusals(Tables):
    def test_title_row(self):
        for title in ("Staff list\n", "Staff list,\n", "Staff list\nMay 2024\n\n"):
            for key in (["-k", "name"], []):
                self.assertRegex(self.refusal(title + CLEAN, *key), "(?i)t.csv.*staff list.*--skip")

    def test_one_column_is_no_title(self):
        self.assertEqual(self.keys('name\n"a,b"\nc;d\n'), digests([b"a,b", b"c;d"]))

    def test_ambiguous_header(self):
        self.assertIn("columns 1 and 2", self.refusal("Name,NAME\n1,2\n", "-k", "name"))
        self.assertIn("--delimiter", self.refusal("a;b|c\n1;2|3\n"))
        self.assertIn("no column", self.refusal(CLEAN, "-k", 3))
        self.assertIn("numbers", self.refusal(CLEAN, "--no-header", "-k", "id", status=2))

    def test_lines_that_end_in_two_crs(self):
        self.assertIn("CR CR LF", self.refusal("a,b\r\r\n1,2\r\r\n"))

    def test_unclosed_quote_gives_file_and_line(self):
        top = 'a,b\n"1\n1",x\n\n'
        for rest in ('2,"y\n3,z\n', '2,"y\n3,"z"\n4,w\n', '2,"'):
            for block in (None, 1, 7):
                self.assertRegex(self.refusal(top + rest, block=block), "t.csv.*line 5: .*quote")
        self.assertRegex(self.refusal('a,"b\n1,2\n'), "line 1: .*quote")

    def test_unclosed_quote_does_not_wait_for_the_end(self):
        words, env = command("count", "--format", "csv")
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(words, env=env, bufsize=0, **pipes) as job:
            job.stdin.write(b'a,b\n1,"x\n')
            rows = (b"2," + b"y" * 1021 + b"\n") * 1024
            with self.assertRaises(BrokenPipeError):
                for _ in range(200):
                    job.stdin.write(rows)
            self.assertRegex(job.stderr.read(), b"line 2: .*quote")
        self.assertEqual(job.returncode, 1)

    def test_added_column_must_be_new(self):
        self.write("t.csv", "duplicate,fingerprint\n1,2\n")
        self.assertIn("already has", self.run_failing("dedup", "--mark", "t.csv"))
        self.assertIn("already has", self.run_failing("fingerprint", "t.csv"))
