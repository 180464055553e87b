"""JSON Lines."""

import json
import random
import subprocess

from harness import DATA, Case, command, needs_data
from record_oracles import digests, key_of, md5_of


def key_of_value(spelled):
    value = json.loads(spelled)
    if value in (None, ""):
        return None
    return key_of(value) if isinstance(value, str) else spelled.strip()


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


class Json(Case):
    def keys(self, lines, *args, **options):
        self.write("t.jsonl", b"\n".join(key_of(line) for line in lines))
        return self.run_ok("fingerprint", "--only", "t.jsonl", *args, **options)

    @needs_data
    def test_json_test_suite(self):
        texts = [p.read_bytes().strip() for p in sorted(DATA.glob("jsontestsuite/y_*.json"))]
        texts = [text for text in texts if b"\n" not in text]
        self.assertGreater(len(texts), 90)
        self.assertEqual(self.keys(texts), digests(texts))
        wrapped = [b'{"k":%s}' % text for text in texts]
        self.assertEqual(self.keys(wrapped, "-k", "k"), digests(map(key_of_value, texts)))
        # Most of the string cases are an array of one.
        strings = [t for t in texts if t.startswith(b'["')]
        self.assertEqual(
            self.keys([b'{"k":%s}' % text for text in strings], "-k", "k.0"),
            digests(key_of(json.loads(text)[0]) or None for text in strings),
        )

    def test_agrees_with_python_on_random_documents(self):
        rng = random.Random(2)
        pieces = ["a", "é", "😀", '"', "\\", "\n", "\0", "/", "\u2028", "}", '"k":', "x" * 150]
        lines, expected = [], []
        for _ in range(300):
            a, b, c = ("".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(3))
            members = [("k", a), ("m", {"k": b, "n": [1, {"k": c}]}), ("kk", c), ("!" + c, None)]
            rng.shuffle(members)
            separators = rng.choice([(",", ":"), (" ,\t", " : ")])
            line = json.dumps(dict(members), ensure_ascii=rng.random() < 0.5, separators=separators)
            lines += [line + rng.choice(["", "\r", " "])] + rng.choice([[], [], [""], [" \r"]])
            expected.append(key_of(b, a, c) if a + b + c else None)
        for block in (None, 13, 64, 129, 1000):
            for backend in ("cpu", "simulated"):
                found = self.keys(lines, "-k", "m.k,k,m.n.1.k", block=block, backend=backend)
                self.assertEqual(found, digests(expected), (block, backend))

    def test_every_block_size(self):
        content = b'\xef\xbb\xbf{"k":"\\u00e9"}\r\n\n{"k":"\xc3\xa9"}\n{"k":1}'
        self.write("t.ndjson", content)
        for block in range(1, len(content) + 1):
            kept = self.run_ok("dedup", "t.ndjson", "-k", "k", block=block)
            self.assertEqual(kept, b'\xef\xbb\xbf{"k":"\\u00e9"}\r\n{"k":1}\r\n', block)

    def test_numbers_count_by_spelling(self):
        numbers = [
            "1",
            "1.0",
            "1e0",
            "-0",
            "9007199254740993",
            "1" * 400,
            "1e999",
            "Infinity",
            "true",
        ]
        lines = [f'{{"k": {value} }}' for value in [*numbers, '"1"']]
        self.assertEqual(self.keys(lines, "-k", "k"), digests(map(key_of, [*numbers, "1"])))

    def test_names(self):
        cases = {
            '{"a":{"b":"x"}}': b"x",
            '{"a.b":"y"}': b"y",
            '{"\\u0061":{"b":"z"}}': b"z",
            '{"a":{"b":1,"b":2}}': b"2",
            '{"a":{"b":[1, {} ] }}': b"[1, {} ]",
            '{"a":{"b":""}}': None,
            '{"a":{"b":NaN}}': None,
            '{"a":{"b":null}}': None,
            '{"a":"b"}': None,
            '{"c":{"a":{"b":1}},"ab":1}': None,
            "7": None,
        }
        self.assertEqual(self.keys(cases, "-k", "a.b"), digests(cases.values()))

    def test_scraped_text_does_not_stop_the_job(self):
        cases = {
            b'{"k":"\xff\xc3"}': b"\xff\xc3",
            b'{"\xfe":"\x80","k":"\xc3\xa9\\n"}': b"\xc3\xa9\n",
            b'{"k":"\\ud800"}': key_of("\ud800"),
            b'{"k":"\\ud801\\u0041"}': key_of("\ud801A"),
            b'{"k":"\\udc00\\ud83d\\ude00"}': key_of("\udc00😀"),
            b'{"\\ud800":"\\udfff","k":"x"}': b"x",
        }
        self.assertEqual(self.keys(cases, "-k", "k"), digests(cases.values()))
        self.assertEqual(self.run_ok("dedup", "t.jsonl", "-k", "k"), self.read("t.jsonl") + b"\n")

    def test_broken_line_gives_file_and_line(self):
        ends = ["", ",}", "}}", "} x", "]", ',"o"}', ',"o":}', ',"o":"x}', ',"o":tru}', ',"o":01}']
        ends += [',"o":[1,]}', ',"o":[1 2]}', ',"o":["a":1]]}', ',"o":"a":1}}', '}{"k":2}']
        ends += [',"o":"\\x"}', ',"o":["\\u12"]}', ',"o":{"\\q":1}}', ',"o":"\t"}', ',"k":"\\x"}']
        lines = ['{"k":1' + end for end in ends] + ["{'k':1}", "x", "1 2", "[" * 5000 + "]" * 5000]
        for line in lines:
            self.write("t.jsonl", f'{{"k":0}}\n\n{line}\n{{"k":2}}\n')
            for key in ([], ["-k", "k"]):
                with self.subTest(line[:40], key=key):
                    message = self.run_failing("count", "t.jsonl", *key, block=5 if key else None)
                    self.assertRegex(message, "t.jsonl.*line 3: .*not valid JSON")

    def test_the_message_names_the_cause(self):
        causes = {
            '{"k":1': 'does not end with "}"',
            "[1,2}": 'does not end with "]"',
            '{"k":"a}': "never closed",
            '{"k":"\t"}': "control character",
            '{"k":1 "o":2}': "comma",
            "{k:1}": "name is missing",
            '{"k":1} {}': "more after the value",
        }
        for line, cause in causes.items():
            self.assertIn(cause, self.run_failing("count", self.write("t.jsonl", line)))

    def test_agrees_with_python_on_what_is_valid(self):
        rng = random.Random(3)
        whole = '{"k":[1,{"a":"x\\n"},[],-2.5e1],"o":{"p":null,"q":{}}}'
        for _ in range(200):
            line = whole
            for _ in range(rng.randint(1, 3)):
                at = rng.randrange(len(line))
                line = line[:at] + rng.choice(["", *'{}[]:,"\\ 1']) + line[at + rng.randrange(4) :]
            done = self.launch("count", self.write("t.jsonl", line))
            self.assertEqual(done.returncode, 0 if is_json(line) else 1, line)

    def test_cut_line_is_not_completed_by_the_one_before(self):
        whole = b'{"\xff":{"k":[[1],{}]}}'
        for size in range(3, len(whole)):
            self.write("t.jsonl", whole + b"\n" + whole[:size] + b"\n")
            self.assertRegex(self.run_failing("count", "t.jsonl"), "line 2: .*not valid JSON")

    def test_broken_line_does_not_wait_for_the_end(self):
        words, env = command("count", "--format", "jsonl")
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(words, env=env, bufsize=0, **pipes) as job:
            job.stdin.write(b'{"k":1}\n{"k":\n')
            self.assertEqual(job.wait(60), 1)
            self.assertIn(b"line 2", job.stderr.read())

    def test_indented_json_is_refused(self):
        self.write("t.json", json.dumps({"k": 1}, indent=2))
        self.assertRegex(self.run_failing("dedup", "t.json"), "line 1: .*not end with.*each line")

    def test_one_array_is_refused(self):
        rows = [{"k": 1}, {"k": 1}]
        indented = json.dumps(rows, indent=2)
        for text in (json.dumps(rows), f"\n {json.dumps(rows)}\n\n", indented, str([1] * 400_000)):
            self.assertIn("one JSON array", self.run_failing("dedup", self.write("t.json", text)))
        self.assertEqual(self.run_ok("dedup", self.write("t.json", "[1]\n[1]\n")), b"[1]\n")
        for args in (
            [self.write("t.json", "[1]"), "--format", "jsonl"],
            [self.write("t.jsonl", "[1]")],
        ):
            self.assertEqual(self.run_ok("dedup", *args), b"[1]\n")

    def test_added_members_keep_the_line_valid(self):
        self.write("t.jsonl", ' { }\n{"k":"a"}\r\n{ "k":"a"}')
        self.assertEqual(
            self.run_ok("dedup", "--mark", "t.jsonl", "-k", "k"),
            b' {"duplicate":false }\n{"duplicate":false,"k":"a"}\r\n{"duplicate":true, "k":"a"}\n',
        )
        lines = self.run_ok("fingerprint", "t.jsonl", "-k", "k").splitlines()
        self.assertEqual(
            [json.loads(line) for line in lines],
            [{"fingerprint": ""}] + 2 * [{"fingerprint": md5_of(b"a"), "k": "a"}],
        )
        for line, cause in (('{"dupl\\u0069cate":1}', "already has"), ("[1]", "object")):
            self.assertIn(cause, self.run_failing("dedup", "--mark", self.write("t.jsonl", line)))

    def test_a_file_that_never_names_the_key_fails(self):
        self.write("a.jsonl", '{"text":null}\n')
        self.write("b.jsonl", '{"body":"x"}\n')
        self.assertEqual(self.run_ok("dedup", "a.jsonl", "-k", "text"), b'{"text":null}\n')
        message = self.run_failing("dedup", "a.jsonl", "b.jsonl", "-k", "text", "-o", "out")
        self.assertRegex(message, "b.jsonl.*text")
        self.assertFalse((self.dir / "out").exists())
