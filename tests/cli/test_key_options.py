"""What a key is, in every command."""

import hashlib
import json
import sys
import unicodedata

from harness import Case
from record_oracles import digests, key_of, md5_of

# Rows 1, 3 and 7 share a key, as do 4 and 8. Rows 2 and 6 have none.
PEOPLE = [
    ("Straße", "c"),
    ("", ""),
    (" STRASSE\u00a0", "C"),
    ("ab", "c"),
    ("a", "bc"),
    ("", ""),
    ("strasse", "c "),
    ("AB", "c"),
    ("", "c"),
]
KEY = ("-k", "a,b", "-i", "--trim")


class EveryCommand:
    """The same records and answers, in the format and on the backend of a subclass."""

    def spell(self, names, rows):
        if self.format == "jsonl":
            lines = [
                json.dumps(
                    {name: None if value == "" else value for name, value in zip(names, row)},
                    separators=(",", ":"),
                )
                for row in rows
            ]
        else:
            delimiter = "," if self.format == "csv" else "\t"
            lines = [delimiter.join(map(str, row)) for row in [names, *rows]]
        return "".join(line + "\n" for line in lines).encode()

    def people(self, *numbers):
        return self.spell(["n", "a", "b"], [(n, *PEOPLE[n - 1]) for n in numbers])

    def everyone_with(self, name, values):
        rows = [(value, n, *PEOPLE[n - 1]) for n, value in enumerate(values, 1)]
        return self.spell([name, "n", "a", "b"], rows)

    def job(self, *args):
        return self.run_ok(*args, *KEY, backend=self.backend, block=self.block)

    def setUp(self):
        super().setUp()
        self.input = self.write(f"in.{self.format}", self.people(*range(1, 10)))
        self.other = self.write("other.csv", "y;x\nC;strasse\n;\nc;\n")

    def test_dedup(self):
        self.assertEqual(self.job("dedup", self.input), self.people(1, 2, 4, 5, 6, 9))
        self.assertEqual(self.job("dedup", self.input, "--approx"), self.people(1, 2, 4, 5, 6, 9))
        self.assertEqual(self.job("dedup", self.input, "--keep", "none"), self.people(2, 5, 6, 9))
        kept = self.job("dedup", self.input, "--keep", "last", "--dropped", "dropped")
        self.assertEqual(kept, self.people(2, 5, 6, 7, 8, 9))
        self.assertEqual(self.read("dropped"), self.people(1, 3, 4))

    def test_mark(self):
        flags = map(bool if self.format == "jsonl" else int, [0, 0, 1, 0, 0, 0, 1, 1, 0])
        marked = self.job("dedup", self.input, "--mark")
        self.assertEqual(marked, self.everyone_with("duplicate", flags))

    def test_seen(self):
        self.job("seen", "add", "set", self.write(f"old.{self.format}", self.people(2, 3)))
        self.assertEqual(self.job("dedup", self.input, "--seen", "set"), self.people(2, 4, 5, 6, 9))

    def test_count(self):
        counts = b"records\t9\ndistinct\t4\nonce\t2\nrepeated\t2\n"
        self.assertEqual(self.job("count", self.input), counts)
        self.assertRegex(self.launch("count", self.input, *KEY).stderr, b"2 records.* no key")

    def test_one_record_without_a_key(self):
        done = self.launch("count", self.write(self.input, self.people(1, 2)), *KEY, "-q")
        self.assertEqual(
            done.stderr, b"keysieve: warning: 1 record has no key, and so equals no other\n"
        )

    def test_top(self):
        rows = [(3, "Straße", "c"), (2, "ab", "c"), (1, "a", "bc"), (1, "", "c")]
        self.assertEqual(self.job("top", self.input), self.spell(["count", "a", "b"], rows))

    def test_intersect_and_subtract(self):
        both = (self.input, self.other, "--other-key", "x,y")
        self.assertEqual(self.job("intersect", *both), self.people(1, 3, 7, 9))
        self.assertEqual(self.job("intersect", *both, "--unique"), self.people(1, 9))
        self.assertEqual(self.job("subtract", *both), self.people(2, 4, 5, 6, 8))
        self.assertEqual(self.job("subtract", *both, "--unique"), self.people(2, 4, 5, 6))
        self.assertEqual(self.job("subtract", self.input, self.input), self.people(2, 6))

    def keys(self):
        folded = [[field.strip().casefold() for field in row] for row in PEOPLE]
        return [key_of(*row) if any(row) else None for row in folded]

    def test_split(self):
        # A line that spells a record's key shows the part where it belongs.
        self.write("keys", b"".join(key + b"\n" for key in self.keys() if key))
        self.run_ok("split", "keys", "-n", 3, "--output-dir", "lines")
        self.job("split", self.input, "-n", 3, "--output-dir", "parts")
        for part in range(3):
            (path,) = self.dir.glob(f"lines/part-0000{part}*")
            held = path.read_bytes().splitlines() + ([None] if part == 0 else [])
            numbers = [n for n, key in enumerate(self.keys(), 1) if key in held]
            found = self.read(f"parts/part-0000{part}.{self.format}")
            self.assertEqual(found, self.people(*numbers))

    def test_fingerprint(self):
        self.assertEqual(self.job("fingerprint", self.input, "--only"), digests(self.keys()))
        expected = self.everyone_with("fingerprint", map(md5_of, self.keys()))
        expected = expected.replace(b'"fingerprint":null', b'"fingerprint":""')
        self.assertEqual(self.job("fingerprint", self.input), expected)

    def test_filter(self):
        old = self.write(f"old.{self.format}", self.people(1, 2, 3, 4, 6))
        self.job("filter", "build", old, "-o", "f", "--kind", "counter", "--capacity", 100)
        query = ("filter", "query", "f", self.input)
        self.assertEqual(self.job(*query), self.people(1, 3, 4, 7, 8))
        self.assertEqual(self.job(*query, "--absent"), self.people(2, 5, 6, 9))
        self.assertEqual(self.job(*query, "--repeated"), self.people(1, 3, 7))
        marked = self.everyone_with("matches", [2, 0, 2, 1, 0, 0, 2, 1, 0])
        self.assertEqual(self.job(*query, "--mark"), marked)
        new = self.job("filter", "add", "f", self.input, "--new")
        self.assertEqual(new, self.people(2, 5, 6, 9))


class Csv(EveryCommand, Case):
    format, backend, block = "csv", "cpu", None


class TsvInSmallBlocks(EveryCommand, Case):
    format, backend, block = "tsv", "cpu", 5


class JsonOnTheDevice(EveryCommand, Case):
    format, backend, block = "jsonl", "simulated", 70


class Keys(Case):
    def test_one_text_is_one_key_in_every_format(self):
        files = {
            "t.txt": 'é "a",b\r\n',
            "t.csv": 'k\n"é ""a"",b"\n',
            "t.tsv": 'k\né "a",b\n',
            "t.jsonl": '{"k":"\\u00e9 \\"a\\",b"}\n',
        }
        for name, content in files.items():
            key = [] if name == "t.txt" else ["-k", "k"]
            found = self.run_ok("fingerprint", "--only", self.write(name, content), *key)
            self.assertEqual(found, digests([key_of('é "a",b')]), name)

    def test_fields_are_not_joined(self):
        rows = [("ab", "c"), ("a", "bc"), ("a,b", "c"), ("a", "b,c"), ("a\0", "b"), ("a", "\0b")]
        self.write("t.tsv", "".join(f"{a}\t{b}\n" for a, b in rows))
        for key in ([], ["-k", "1,2"]):
            found = self.run_ok("fingerprint", "--only", "--no-header", "t.tsv", *key)
            self.assertEqual(found, digests(key_of(*row) for row in rows))
            self.assertTrue(found.startswith(digests([b"2:ab1:c"])))

    def test_long_keys_are_neither_cut_nor_dropped(self):
        first, second = (b"x" * 3_000_000 + end for end in (b"1", b"2"))
        forms = {
            "t.txt": (b"", b"%s\n", []),
            "t.csv": (b"k,v\n", b'"%s",1\n', ["-k", "k"]),
            "t.jsonl": (b"", b'{"k":"%s"}\n', ["-k", "k"]),
        }
        for name, (header, form, key) in forms.items():
            kept = header + form % first + form % b"x" + form % second
            self.write(name, kept + form % first)
            for options in ({}, {"block": 65_536, "backend": "simulated"}):
                self.assertTrue(self.run_ok("dedup", name, *key, **options) == kept, name)

    def test_nul_ends_records(self):
        content = b"a\nb\0a\0a\r\0a\n\0\0a\nb\0\0A"
        for backend in ("cpu", "simulated"):
            for args, expected in (
                (["dedup"], b"a\nb\0a\0a\r\0a\n\0\0A\0"),
                (["dedup", "-i", "--trim"], b"a\nb\0a\0\0"),
                (["top", "-n", 1], b"2\ta\nb\0"),
            ):
                found = self.run_ok(*args, "-z", stdin=content, backend=backend, block=3)
                self.assertEqual(found, expected, args)
        self.write("t.csv", "k,v\0a\nb,1\0a\nb,2")
        self.assertEqual(self.run_ok("dedup", "-z", "t.csv", "-k", "k"), b"k,v\0a\nb,1\0")
        self.write("t.jsonl", '{\n"k":1}\0{"k":1}')
        self.assertEqual(self.run_ok("dedup", "-z", "t.jsonl", "-k", "k"), b'{\n"k":1}\0')

    def test_trim_takes_unicode_white_space_only(self):
        spaces = "\t\v\f\r \x85\xa0\u1680\u2000\u200a\u2028\u2029\u202f\u205f\u3000"
        kept = [key_of(f"{other}a b{other}") for other in "x\x1f\u200b\ufeff\u180eà"]
        kept += [b"\xa0a\xa0", b"\x85", b"\xe2\x80", b""]
        content = b"".join(key_of(spaces) + key + key_of(spaces) + b"\n" for key in kept)
        found = self.run_ok("fingerprint", "--only", "--trim", stdin=content)
        self.assertEqual(found, digests(kept))

    def test_folding_refuses_what_is_not_utf8(self):
        for backend in ("cpu", "simulated"):
            message = self.run_failing("dedup", "-i", stdin=b"a\nA\xff\n", backend=backend)
            self.assertRegex(message, "line 2: .*not UTF-8.*--encoding")
        self.write("t.csv", b"k,v\nA,\xff\na,\xfe\n")
        self.assertEqual(self.run_ok("dedup", "-i", "t.csv", "-k", "k"), b"k,v\nA,\xff\n")
        self.assertIn("line 2", self.run_failing("dedup", "-i", "t.csv"))
        self.write("t.jsonl", '{"k":"A\\ud800"}')
        found = self.run_ok("fingerprint", "--only", "-i", "t.jsonl", "-k", "k")
        self.assertEqual(found, digests([key_of("a\ud800")]))

    def test_folding_stays_at_unicode_15(self):
        """Saved filters and seen-sets depend on every entry."""
        points = [chr(p) for p in range(1, sys.maxunicode + 1) if not 0xD800 <= p < 0xE000]
        lines = ["".join(points[at : at + 256]) for at in range(0, len(points), 256)]
        found = self.run_ok("fingerprint", "--only", "-i", "-z", stdin="\0".join(lines).encode())
        self.assertEqual(
            hashlib.sha256(found).hexdigest(),
            "13d0e78b77454ce7e689bc34735c85903633b9e3a0f6a6b065869867d316bc4f",
        )
        # Unicode 14.0 to 15.1 fold alike. The letters that every version has fold alike in all.
        if unicodedata.unidata_version in ("14.0.0", "15.0.0", "15.1.0"):
            expected = digests(key_of(line.casefold()) for line in lines)
            self.assertTrue(found.replace(b"\0", b"\n") == expected)
        old = [c for c in points[32:0x10500] if unicodedata.ucd_3_2_0.category(c) in ("Lu", "Ll")]
        found = self.run_ok("fingerprint", "--only", "-i", stdin="\n".join(old).encode())
        self.assertTrue(found == digests(key_of(letter.casefold()) for letter in old))

    def test_integer_fields(self):
        self.write("t.csv", 'k,v\n7,a\n,b\n"007",c\n,d\n +7 ,e\n')
        args = ("dedup", "t.csv", "-k", "k", "--type", "u32")
        self.assertEqual(self.run_ok(*args, "--trim"), b"k,v\n7,a\n,b\n,d\n")
        self.assertRegex(self.run_failing(*args), "t.csv.*line 6: .*--trim")

    def test_options_that_do_not_fit(self):
        self.assertIn("--format", self.run_failing("dedup", "-k", "a", status=2))
        self.assertIn("--format", self.run_failing("dedup", "--skip", 1, status=2))
        self.write("t.csv", "a,b\n1,2\n")
        for args in (["-k", "a,a"], ["-k", "a,b", "--type", "u32"], ["-d", '"']):
            self.run_failing("dedup", "t.csv", *args, status=2)
