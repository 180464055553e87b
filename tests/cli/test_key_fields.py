"""What --key names, and which values are no key."""

from helpers import ProcessCase
from record_oracles import digests, key_of

EVENTS = b'{"user":1,"event":"view"}\n{"user":1,"event":"buy"}\n'


class Fields(ProcessCase):
    def keys(self, name, content, *args):
        return self.run_ok("fingerprint", "--only", self.write(name, content), *args)

    def test_a_bare_number_is_a_position(self):
        text = "x,1,2024\na,b,c\n"
        self.assertEqual(self.keys("t.csv", text, "-k", 1), digests([b"a"]))
        self.assertEqual(self.keys("t.csv", text, "-k", '"1"'), digests([b"b"]))
        self.assertIn("""--key '"2024"'""", self.run_failing("count", "t.csv", "-k", 2024))
        self.assertIn("column 1 twice", self.run_failing("count", "t.csv", "-k", "1,x"))

    def test_quoted_names(self):
        text = '2024,"city, state","5"" disk",a"b\n1,2,3,4\n'
        found = self.keys("t.csv", text, "-k", '"2024","city, state","5"" disk",a"b')
        self.assertEqual(found, digests([key_of("1", "2", "3", "4")]))
        self.assertEqual(self.keys("t.jsonl", '{"a,b":7}', "-k", '"a,b"'), digests([b"7"]))
        for key in ('"a', '"a"b'):
            self.assertIn("quotes", self.run_failing("count", "t.csv", "-k", key, status=2))

    def test_a_first_row_of_numbers_needs_an_option(self):
        for row in ("7,1", "1,2", "-1.5e3,", '"2023","2024"', "0;2,5;1", " 3"):
            self.write("t.csv", f"{row}\n{row}\n")
            self.assertRegex(self.run_failing("count", "t.csv"), "--no-header.*--header")
            self.assertEqual(self.run_json("count", "t.csv", "--header")["records"], 1)
        self.assertEqual(self.run_json("count", "t.csv", "--no-header")["records"], 2)
        for row in ("0,1,2", ",0,1", "id,2024", "nan,inf", "1.2.3"):
            self.assertEqual(self.run_json("count", self.write("t.csv", row))["records"], 0)
        self.run_failing("count", "t.csv", "--header", "--no-header", status=2)

    def test_a_field_that_never_occurs_fails_before_any_output(self):
        self.write("t.jsonl", EVENTS * 200)
        self.write("t.csv", "a,b\na,c\n" * 200)
        self.run_ok("filter", "build", "/dev/null", "--capacity", 1000, "-o", "f")
        self.write("b.jsonl", '{"user":2,"evnt":1}')
        for args, name in (
            (["t.jsonl", "-k", "user,evnt"], '"evnt"'),
            (["t.csv", "--no-header", "-k", "1,7"], '"7"'),
        ):
            for job in ("dedup", "dedup --approx", "fingerprint", "filter query f --absent"):
                done = self.launch(*job.split(), *args, block=100)
                self.assertEqual((done.returncode, done.stdout), (1, b""), job)
                self.assertIn(name, done.stderr.decode())
            self.assertIn(name, self.run_failing("dedup", *args, "-o", args[0]))
        done = self.launch("subtract", "t.jsonl", "b.jsonl", "-k", "user,evnt", block=100)
        self.assertEqual((done.returncode, done.stdout), (1, b""))
        self.assertEqual(self.read("t.jsonl"), EVENTS * 200)

    def test_a_field_may_first_occur_in_the_last_record(self):
        self.write("in/1.jsonl", '{"a":1}\n' * 500)
        self.write("in/2.jsonl", '{"a":1,"b":2}\n')
        kept = self.run_ok("dedup", "in", "-k", "a,b", block=100)
        self.assertEqual(kept, b'{"a":1}\n{"a":1,"b":2}\n')

    def test_a_pipe_is_warned_of_a_missing_field_at_once(self):
        job = self.start("dedup", "--format", "jsonl", "-k", "user,evnt")
        job.stdin.write(EVENTS)
        job.stdin.flush()
        self.assertIn(b'no record so far has "evnt"', job.stderr.readline())
        self.assertIn(b'no record has "evnt"', self.finish(job, status=1)[1])

    def test_spellings_of_a_missing_value(self):
        text = 'k\n\\N\n"\\N"\nNA\n"-"\n na \n'
        found = self.keys("t.csv", text, "-k", "k")
        self.assertEqual(found, digests([None, b"\\N", b"NA", b"-", b" na "]))
        found = self.keys("t.csv", text, "-k", "k", "--trim", "--null", "NA", "--null", "-")
        self.assertEqual(found, digests([None, b"\\N", None, None, b"na"]))
        text = '{"k":""}\n{"k":NaN}\n{"k":"NaN"}\n{"k":" "}\n{"k":-1}\n'
        found = self.keys("t.jsonl", text, "-k", "k", "--trim", "--null=-1")
        self.assertEqual(found, digests([None, None, b"NaN", None, None]))
        self.assertEqual(self.keys("t.tsv", "a\tb\n\\N\t\\N\n", "-k", "a,b"), digests([None]))
        self.run_failing("dedup", "--null", "NA", status=2)

    def test_any_two_orders_of_the_same_columns_match(self):
        files = [
            ("a.csv", "q,q,p\n1,2,3\n"),
            ("b.csv", "p,q,q\n3,4,5\n"),
            ("c.csv", "q,P,q\n4,3,5\n"),
        ]
        counts = self.run_json("count", *(self.write(*file) for file in files))
        self.assertEqual(counts["distinct"], 2)
