"""dedup --keep max and min, --counts, --groups and --min-count, against a plain loop."""

import csv
import io
import json
import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

from harness import SANITIZED, Case
from helpers import BACKENDS

NUMBERS = [
    "-inf",
    "-1e308",
    str(-(2**63)),
    str(1 - 2**63),
    "-1.5",
    "-1e-300",
    "0",
    "5e-324",
    ".001",
    "0.1",
    "0.1000000000000000000000000000000001",
    "2",
    "+10",
    "011.",
    str(2**53),
    f"{2**53}.5",
    str(2**53 + 1),
    str(2**64 - 2),
    str(2**64 - 1),
    "1" + "0" * 40,
    "1.7E+308",
    "Infinity",
]
DATES = [
    "0000-01-01T00:00+23:59",
    "0001-01-01",
    "1969-12-31 23:59:59.999999999",
    "1970-01",
    "2016-12-31T23:59:60.5Z",
    "2017-01-01T00:00:00.2Z",
    "2024-02-29",
    "2024-03-04T01:00:00+0530",
    "2024-03-03 20:00",
    "20240303T203000Z",
    "2024-03-03T24:00:00",
    "2024-03-04 00:00:00,000000001",
    "2024-03-03 17:00:00-08",
    "9999-12-31T23:59:59",
]
TIMES = ["01:00+02:00", "00:00", "09:30:00.5", "23:59"]


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def outcome(records, keep, least):
    """For each (key, value): its survivor's index and its key's count, or None if that is rare."""
    places = defaultdict(list)
    for i, (key, _) in enumerate(records):
        places[key or i].append(i)
    found = [None] * len(records)
    for same in places.values():
        best = same[-1] if keep == "last" else same[0]
        valued = [i for i in same if records[i][1] is not None]
        if valued and ":" in keep:
            best = (max if keep.startswith("max") else min)(valued, key=lambda i: records[i][1])
        for i in same if len(same) >= least else []:
            found[i] = best, len(same)
    return found


def random_value(rng, dates):
    """The value and its spelling."""
    if rng.random() < 0.15:
        return None, ""
    if not dates:
        text = rng.choice([str(rng.randrange(-3, 4)), f"{rng.uniform(-3, 3):.1f}", *NUMBERS[2:4]])
        return Decimal(text), text
    moment = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(seconds=rng.randrange(9) * 1e4 / 3)
    zone = timezone(timedelta(minutes=30 * rng.randrange(-20, 20)))
    return moment, moment.astimezone(zone).isoformat(rng.choice("T "))


class AgainstALoop(Case):
    def check(self, seed):
        rng = random.Random(seed)
        size, dates, as_json = rng.choice([1, 40, 1500]), seed % 2 == 0, seed % 3 == 0
        spread = rng.choice([2, size, 4 * size])
        keys = [rng.choice(["", "hot", *[f"k{rng.randrange(spread)}"] * 4]) for _ in range(size)]
        keys[0] = "k0"
        if seed % 5 == 0:
            keys.sort()
        values = [random_value(rng, dates) for _ in keys]
        rows = [[i, key, text] for i, (key, (_, text)) in enumerate(zip(keys, values))]
        keep = ["max:v", "min:v", "first", "max:v", "last"][seed % 7 % 5]
        least = rng.choice([1, 1, 2, 3])
        found = outcome([(k, v) for k, (v, _) in zip(keys, values)], keep, least)

        def spelled(chosen, added=None):
            names = [added] * bool(added) + ["i", "k", "v"]
            if not as_json:
                return table([names, *chosen])
            objects = (json.dumps(dict(zip(names, row)), separators=",:") for row in chosen)
            return "".join(line + "\n" for line in objects).encode()

        kept = [i for i, result in enumerate(found) if result and result[0] == i]
        expected = {
            (): spelled(rows[i] for i in kept),
            ("--counts",): spelled(([found[i][1], *rows[i]] for i in kept), "count"),
            ("--groups",): spelled(([f[0] + 1, *r] for f, r in zip(found, rows) if f), "group"),
        }
        dropped = spelled(rows[i] for i in sorted(set(range(size)) - set(kept)))
        job = ["dedup", "--format", "jsonl" if as_json else "csv", "-k", "k", "--keep", keep]
        job += ["--min-count", least, "--threads", rng.randint(1, 4), "--temp-dir", "."]
        self.write("in", spelled(rows))
        for backend in BACKENDS:
            for flags, right in expected.items():
                sizes = {"block": rng.choice([None, 64, 900]), "table": rng.choice([None, 4096])}
                name = f"dropped-{seed}-{backend}{len(flags) and flags[0]}"
                words = [*job, *flags, "--dropped", name, rng.choice(["in", "-"])]
                with self.subTest(seed=seed, words=words, backend=backend, **sizes):
                    output = self.run_ok(*words, stdin=self.read("in"), backend=backend, **sizes)
                    self.assertTrue(output == right)
                    self.assertTrue(self.read(name) == dropped)

    def test_random_jobs(self):
        for seed in range(4 if SANITIZED else 42):
            self.check(seed)

    def test_lines_and_several_files(self):
        self.write("a.txt", "x\ny\nx\n")
        self.write("b.txt", "z\r\ny")
        job = ("dedup", "a.txt", "b.txt")
        self.assertEqual(self.run_ok(*job, "--counts"), b"2\tx\n2\ty\n1\tz\r\n")
        groups = self.run_ok(*job, "--groups", "--keep", "last", "--min-count", 2)
        self.assertEqual(groups, b"3\tx\n5\ty\n3\tx\n5\ty\r\n")

    def test_more_records_of_a_key_than_an_entry_counts(self):
        self.write("t.csv", "k,v\n" + "a,1\n" * 70_000 + "a,2\nb,0\n" + "a,02\n" * 70_000)
        for backend in BACKENDS:
            job = ("dedup", "t.csv", "-k", "k", "--keep", "max:v", "--counts")
            self.assertEqual(self.run_ok(*job, backend=backend), b"count,k,v\n140001,a,2\n1,b,0\n")

    def test_with_a_seen_set_and_with_marks(self):
        self.write("t.csv", "k,v\na,1\nb,1\na,3\nb,2\n")
        self.run_ok("seen", "add", "set", stdin=b"b\n")
        job = ("dedup", "t.csv", "-k", "k", "--keep", "max:v")
        self.assertEqual(self.run_ok(*job, "--seen", "set"), b"k,v\na,3\n")
        self.assertEqual(
            self.run_ok(*job, "--mark"), b"duplicate,k,v\n1,a,1\n1,b,1\n0,a,3\n0,b,2\n"
        )


class Values(Case):
    def assert_rising(self, values, delimiter=","):
        """Every pair, both ways round, is a key of its own."""
        pairs = [(a, b) for a in range(len(values)) for b in range(len(values)) if a != b]
        rows = [[f"{a} {b}", values[i]] for a, b in pairs for i in (a, b)]
        self.write("t.csv", table([["k", "v"], *rows], delimiter))
        for pick in (max, min):
            right = [["k", "v"], *([f"{a} {b}", values[pick(a, b)]] for a, b in pairs)]
            output = self.run_ok("dedup", "t.csv", "-k", "k", "--keep", f"{pick.__name__}:v")
            self.assertEqual(output.decode(), table(right, delimiter).decode())

    def refusal(self, content, name="t.csv", **options):
        job = ("dedup", self.write(name, content), "-k", "k", "--keep", "max:v", "-o", f"o{name}")
        message = self.run_failing(*job, **options)
        self.assertFalse((self.dir / f"o{name}").exists())
        return message

    def test_order(self):
        self.assertEqual(NUMBERS, sorted(NUMBERS, key=Decimal))
        for values in (NUMBERS, DATES, TIMES):
            self.assert_rising(values)
        self.assert_rising([number.replace(".", ",") for number in NUMBERS], ";")
        self.assert_rising(NUMBERS, ";")

    def test_equal_values_tie_however_they_are_spelled(self):
        zeros = ["0", "-0", "0.00", "0e9"]
        hundreds = ["100", " 100 ", "1e2", "0100.0", "1000E-1", "0.001e5"]
        noons = ["2024-03-04T12:00", "2024-03-04 13:00:00.000+01:00", "20240304T12Z"]
        noons += ["2024-03-04 12:00:00 UTC", "2024-03-04 07:00:00 -0500", "2024-03-04 13:00 +01"]
        for same in (zeros, hundreds, noons):
            self.write("t.csv", table([["k", "v"], *(["a", text] for text in same)]))
            for pick in ("max:v", "MIN:V", "max:2"):
                output = self.run_ok("dedup", "t.csv", "-k", "k", "--keep", pick)
                self.assertEqual(output, table([["k", "v"], ["a", same[0]]]))

    def test_a_missing_value_loses(self):
        self.write("t.csv", "k,v\na,\na,\\N\na\na, NA\na,-5\nb, \nb,\n")
        self.write(
            "t.jsonl",
            '{"k":1}\n{"k":1,"m":{"v":null}}\n{"k":1,"m":{"v":NaN}}\n{"k":1,"m":{"v":"\\u0035"}}\n',
        )
        for pick in ("max", "min"):
            for key in (("-k", "k"), ("--except", "v")):
                output = self.run_ok("dedup", "t.csv", *key, "--keep", f"{pick}:v", "--null", "NA")
                self.assertEqual(output, b"k,v\na,-5\nb, \n")
            output = self.run_ok("dedup", "t.jsonl", "-k", "k", "--keep", f"{pick}:m.v")
            self.assertEqual(output, b'{"k":1,"m":{"v":"\\u0035"}}\n')

    def test_anything_else_is_refused_with_its_place(self):
        numbers = ["1,5", "1 000", "$5", "0x10", "1e", ".", "-", "1.2.3", "1" * 35, "1e9000", "NA"]
        dates = ["03/04/2024", "04.03.2024", "2024-3-4", "2023-02-29", "2024-13-01", "2024-03-04T"]
        times = ["2024-03-04 25:00", "2024-03-04 24:01", "2024-03-04 10:00 PM", "9:30", "10:60"]
        for text in numbers + dates + times:
            message = self.refusal(table([["k", "v"], ["two\nlines", ""], ["a", text]]))
            self.assertRegex(message, r't\.csv"?, line 4: ')
            self.assertIn(text, message)
        self.assertIn("1.234,5", self.refusal("k;v\na;1.234,5\n"))
        self.assertIn("true", self.refusal('{"k":1,"v":true}\n', "t.jsonl"))

    def test_values_with_no_common_order_are_refused(self):
        for first, second in (
            ("20240304", "2024-03-05"),
            ("2024-03-04", "10:00"),
            ("1,5", "1.234"),
        ):
            for block in (None, 8):
                message = self.refusal(f"k;v\na;{first}\nb;{first}\nc;{second}\nd;x\n", block=block)
                self.assertRegex(message, f"line 4: .*{second}.*{first}")

    def test_each_file_has_its_own_decimal_mark(self):
        self.write("in/1.csv", "k;v\na;1,5\n")
        self.write("in/2.csv", "v,k\n1.6,a\n")
        self.run_ok("dedup", "in", "-k", "k", "--keep", "max:v", "--output-dir", "out")
        self.assertEqual(self.read("out/1.csv") + self.read("out/2.csv"), b"k;v\nv,k\n1.6,a\n")

    def test_a_field_that_no_record_has(self):
        self.assertIn('no column "v"', self.refusal("k,w\na,1\n"))
        self.assertIn('no record has "v"', self.refusal('{"k":1,"w":2}\n', "t.jsonl"))
        job = ("dedup", "t.csv", "--no-header", "-k", 1, "--keep", "max:3")
        self.assertIn('no record has "3"', self.run_failing(*job))


class Usage(Case):
    def test_options_that_make_no_sense_together(self):
        self.write("t.csv", "k,v\na,1\n")
        for options in (
            "--keep max",
            "--keep max:",
            "--keep last:v",
            "--keep max:v --approx",
            "--keep max:v --format lines",
            "--min-count 0",
            "--counts --groups",
            "--counts --mark",
            "--groups --mark",
            "--min-count 2 --mark",
            "-k k --except v",
            "--except v --format lines",
            *(
                f"{one} {other}"
                for one in ("--counts", "--groups", "--min-count 2")
                for other in ("--keep none", "--approx", "--seen set")
            ),
        ):
            with self.subTest(options):
                self.run_failing("dedup", "t.csv", *options.split(), status=2)
        self.assertFalse((self.dir / "set").exists())

    def test_an_added_name_that_is_there(self):
        self.write("t.csv", "count,group\na,1\n")
        for name in ("count", "group"):
            self.assertIn(f'column "{name}"', self.run_failing("dedup", "t.csv", f"--{name}s"))
