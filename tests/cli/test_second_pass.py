"""What a job keeps from its first pass for its second."""

import gzip
import itertools
import json
import random
import struct
from collections import Counter

from harness import Case
from helpers import BACKENDS, lines


class SecondPass(Case):
    def test_decoded_records_longer_than_a_block_are_read_again(self):
        text = "a\n" + "x" * 500 + "\nb\n" + "y" * 90 + "\na\n"
        names = [
            self.write("long.gz", gzip.compress(text.encode())),
            self.write("long.txt", text.encode("utf-16")),
        ]
        for name in names:
            for block in (7, 64):
                output = self.run_ok("dedup", name, "--keep", "last", block=block)
                self.assertEqual(output, text[2:].encode("utf-8-sig" if "txt" in name else "utf-8"))

    def test_blank_lines_rows_of_several_lines_and_missing_keys_at_any_density(self):
        for seed, (share, end) in enumerate(
            itertools.product((0.003, 0.1, 1), ("\n", "\r\n", "\r"))
        ):
            rng = random.Random(seed)
            text, rows = "k,v" + end, []
            for _ in range(2000):
                odd = [rng.random() < share for _ in range(3)]
                key = "" if odd[0] and rows else str(rng.randrange(900))
                rows.append((key, key + (f',"a{end}{end}b\n"' if odd[1] else ",c") + end))
                text += rows[-1][1] + end * odd[2]
            self.write("t.csv", text)
            firsts = {}
            expected = "group,k,v" + end
            for number, (key, row) in enumerate(rows, 1):
                expected += f"{firsts.setdefault(key or number, number)},{row}"
            for backend, block in zip(BACKENDS, (1000, 100)):
                job = ("dedup", "t.csv", "-k", "k", "--groups")
                output = self.run_ok(*job, backend=backend, block=block)
                self.assertTrue(output.decode() == expected, (share, end, backend))

    def test_compressed_shards_on_many_threads(self):
        shards = [lines(range(900 * part, 900 * part + 1500)) for part in range(20)]
        for part, text in enumerate(shards):
            self.write(f"in/{part:02}.gz", gzip.compress(text))
        options = ("--threads", 64, "--keep", "last", "--output-dir", "out")
        self.run_ok("dedup", "in", *options, block=2000)
        for part, text in enumerate(shards):
            kept = text if part == 19 else lines(range(900 * part, 900 * part + 900))
            self.assertEqual(gzip.decompress(self.read(f"out/{part:02}.gz")), kept)
        self.write("late.gz", gzip.compress(b"hot\n" * 3))
        top = self.run_ok("top", "in", "late.gz", "-n", 1, "--threads", 64, block=2000)
        self.assertEqual(top, b"3\thot\n")

    def test_the_record_limit_does_not_depend_on_threads(self):
        limit = 4 << 20
        fits = self.write("fits", b"a\n" + b"x" * limit + b"\nb\n")
        too_long = self.write("long", b"a\n" + b"x" * (limit + 1) + b"\nb\n")
        for threads in (1, 4):
            options = ["--memory", "64M", "--threads", threads]
            self.assertIn(b"distinct\t3\n", self.run_ok("count", fits, *options))
            self.assertIn(
                "line 2: the record is longer", self.run_failing("count", too_long, *options)
            )

    def test_like_headers_are_held_once_and_unlike_ones_are_bounded(self):
        columns = ",".join(f"column{i}" for i in range(1000))
        for i in range(100):
            self.write(f"like/{i}.csv", f"{columns}\n{i % 2}\n")
            self.write(f"unlike/{i}.csv", f"{columns},extra{i}\n{i % 2}\n")
        options = ["-k", "1", "--memory", "64M"]
        self.assertEqual(self.run_ok("top", "like", *options), b"count,column0\n50,0\n50,1\n")
        self.assertIn("use --memory", self.run_failing("top", "unlike", *options))


class TopOfAPipe(Case):
    """Only the first record of each key is spooled."""

    def setUp(self):
        super().setUp()
        rng = random.Random(5)
        self.numbers = [int(1000 ** rng.random()) for _ in range(3000)]
        self.words = [f"{rng.choice(['word', 'WORD', 'Word'])}-{n:020}" for n in self.numbers]

    def leaders(self):
        """Each key's count and first spelling. Python's ties also go by first appearance."""
        spelled = {word.lower(): word for word in reversed(self.words)}
        counts = Counter(word.lower() for word in self.words).most_common(400)
        return [(count, spelled[key]) for key, count in counts]

    def check(self, piped, expected, *args):
        for backend, sizes in itertools.product(BACKENDS, ({}, {"block": 999, "table": 16384})):
            with self.subTest(backend=backend, **sizes):
                found = self.run_ok("top", "-n", 400, *args, stdin=piped, backend=backend, **sizes)
                self.assertEqual(found.decode(), expected)

    def test_lines_between_files(self):
        def text(words):
            return "\r\n".join(words).encode()

        files = (
            self.write("a", text(self.words[:50])),
            "-",
            self.write("b", text(self.words[-50:])),
        )
        expected = "".join(f"{count}\t{word}\n" for count, word in self.leaders())
        self.check(text(self.words[50:-50]), expected, *files, "-i")

    def test_rows_among_blank_lines_and_rows_without_a_key(self):
        rows = "".join(f'"two\nlines",{word}\n\nno key,\n' for word in self.words)
        expected = "count,k\n" + "".join(f"{count},{word}\n" for count, word in self.leaders())
        self.check(f"note,k\n{rows}".encode(), expected, "--format", "csv", "-k", "k", "-i")

    def test_documents_among_documents_without_a_key(self):
        documents = "".join(f'{{"k":"{word}","n":1}}\n{{"n":2}}\n' for word in self.words)
        expected = "".join(f'{{"count":{count},"k":"{word}"}}\n' for count, word in self.leaders())
        self.check(documents.encode(), expected, "--format", "jsonl", "-k", "k", "-i")

    def test_binary_integers(self):
        expected = "".join(f"{count}\t{n}\n" for n, count in Counter(self.numbers).most_common(400))
        packed = struct.pack(f"<{len(self.numbers)}Q", *self.numbers)
        self.check(packed, expected, "--format", "binary", "--type", "u64")

    def spilled(self, piped):
        self.run_ok("top", "--report", "report", "--memory", "64M", stdin=piped)
        return json.loads(self.read("report"))["bytes_spilled"]

    def test_repeats_take_little_disk_and_new_keys_no_more_than_the_input(self):
        repeats = lines(range(100)) * 2000
        self.assertLess(self.spilled(repeats), len(repeats) / 10)
        distinct = lines(range(100_000))
        self.assertIn(self.spilled(distinct), range(1, len(distinct) + 1))
