"""Several inputs, directories and --output-dir."""

import gzip
import json
import random

from harness import DATA, SANITIZED, Case, needs_data
from record_oracles import zstd


class Directories(Case):
    def tree(self, directory):
        top = self.dir / directory
        return {str(p.relative_to(top)): p.read_bytes() for p in top.rglob("*") if p.is_file()}

    def test_last_line_is_not_glued_to_the_next_file(self):
        for suffix, pack in (("", bytes), (".gz", gzip.compress), (".zst", zstd)):
            self.write(f"1{suffix}", pack(b"ab\r\na"))
            self.write(f"2{suffix}", pack(b"\xef\xbb\xbfb\nab\na\r\n"))
            for block in (None, 1):
                kept = self.run_ok(
                    "dedup", f"1{suffix}", "-", f"2{suffix}", stdin=b"c", block=block
                )
                self.assertEqual(kept, b"ab\r\na\r\nc\nb\n")

    @needs_data
    def test_public_lists(self):
        counts = json.loads(self.run_ok("count", "--json", *sorted(DATA.glob("dotgov/*.txt"))))
        self.assertEqual((counts["records"], counts["distinct"]), (269_836, 205_893))

    def test_byte_order_of_paths_without_hidden_files(self):
        names = ["B", "a-b", "a.b", "a/b", "a/c/d", "a0", "z10", "z9", "é"]
        for name in [*reversed(names), ".hidden", ".git/x", "a/.y"]:
            self.write(f"in/{name}", name)
        for spelling in ("in", "in/"):
            self.assertEqual(self.run_ok("dedup", spelling).decode().split(), names)

    def test_shards_are_deduplicated_across_files(self):
        rng, seen, expected = random.Random(6), set(), {}
        codecs = [(".zst", zstd), (".gz", gzip.compress), ("", bytes)]
        for shard in range(24):
            texts = [f"text {rng.randrange(900)}" for _ in range(rng.choice([0, 1, 200]))]
            lines = [json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(texts)]
            suffix, pack = codecs[shard % 3]
            name = f"{shard // 10}/{shard:02}.jsonl{suffix}"
            self.write(f"corpus/{name}", pack("".join(lines).encode()))
            expected[name] = b""
            for text, line in zip(texts, lines):
                expected[name] += b"" if text in seen else line.encode()
                seen.add(text)
        outputs = []
        for threads, block, backend in ((1, None, "cpu"), (4, 300, "cpu"), (3, 999, "simulated")):
            args = ("--key", "text", "--threads", threads, "--output-dir", f"clean{threads}/")
            self.run_ok("dedup", "corpus/", *args, block=block, backend=backend)
            outputs.append(self.tree(f"clean{threads}"))
        self.assertEqual(outputs, outputs[:1] * 3)
        unpack = {"zst": lambda content: zstd(content, "-d"), "gz": gzip.decompress, "jsonl": bytes}
        found = {name: unpack[name.split(".")[-1]](data) for name, data in outputs[0].items()}
        self.assertEqual(found, expected)

    def test_many_batches_side_by_side_leave_a_plain_shard_whole(self):
        content = b"".join(b"%d\n" % number for number in range(20_000 if SANITIZED else 300_000))
        self.write("in/a.txt", content)
        for threads in (2, 3, 8):
            directory = f"out{threads}"
            self.run_ok("dedup", "in", "--output-dir", directory, "--threads", threads, block=32)
            self.assertTrue(self.read(f"{directory}/a.txt") == content, threads)

    def test_two_passes_over_shards(self):
        self.write("in/1.csv.gz", gzip.compress(b"k,v\na,1\nb,1\n"))
        self.write("in/2.csv", "v,k\n2,a\n")
        self.write("in/3.csv", "k,v\n")
        self.run_ok("dedup", "in", "-k", "k", "--keep", "last", "--output-dir", "out")
        found = self.tree("out")
        self.assertEqual(gzip.decompress(found.pop("1.csv.gz")), b"k,v\nb,1\n")
        self.assertEqual(found, {"2.csv": b"v,k\n2,a\n", "3.csv": b"k,v\n"})

    def test_equal_names_in_two_directories_stay_apart(self):
        self.write("a/x.gz", gzip.compress(b"1\n2\n"))
        self.write("b/x.gz", gzip.compress(b"2\n3\n"))
        for out, inputs in (
            ("files", ["a/x.gz", "./b/x.gz"]),
            ("directories", ["a", self.dir / "b"]),
        ):
            self.run_ok("dedup", *inputs, "--output-dir", out)
            found = {name: gzip.decompress(data) for name, data in self.tree(out).items()}
            self.assertEqual(found, {"a/x.gz": b"1\n2\n", "b/x.gz": b"3\n"})
        message = self.run_failing("dedup", "a", "a/x.gz", "--output-dir", "o", status=2)
        self.assertIn("twice", message)

    def test_output_inside_the_input_is_not_read_back(self):
        self.write("in/a", "1\n1\n")
        self.write("in/z", "1\n2\n")
        self.run_ok("dedup", "in", "--keep", "none", "--output-dir", "in/m", block=1)
        self.assertEqual(self.tree("in/m"), {"a": b"", "z": b"2\n"})

    def test_output_directory_must_be_absent_or_empty(self):
        self.write("in/a", "1\n")
        (self.dir / "out").mkdir()
        self.run_ok("dedup", "in", "--output-dir", "out")
        self.write("in/a", "2\n")
        self.assertNotEqual(self.launch("dedup", "in", "--output-dir", "out").returncode, 0)
        self.assertEqual(self.tree("out"), {"a": b"1\n"})
        self.assertIn("pipe", self.run_failing("dedup", "--output-dir", "new", status=2))

    def test_first_bad_shard_is_named_and_nothing_is_left(self):
        whole = gzip.compress(b"line\n" * 1000)
        for shard in range(8):
            self.write(f"in/{shard}.gz", whole[:-5] if shard in (5, 6) else whole)
        args = ("dedup", "in", "--output-dir", "out", "--threads", 4)
        self.assertRegex(self.run_failing(*args, block=500), "in/5.gz.*cut short")
        self.assertEqual([path.name for path in self.dir.iterdir()], ["in"])

    def test_formats_must_agree(self):
        self.write("in/a.jsonl", '{"k":1}\n')
        self.write("in/_SUCCESS", "")
        self.assertEqual(self.run_ok("dedup", "in", "-k", "k"), b'{"k":1}\n')
        self.write("in/b.csv", "k\n")
        self.assertRegex(self.run_failing("dedup", "in", status=2), "a.jsonl.*b.csv.*--format")
        self.assertEqual(self.run_ok("dedup", "in", "--format", "lines"), b'{"k":1}\nk\n')

    def test_empty_directories_and_links(self):
        (self.dir / "in").mkdir()
        self.assertEqual(self.run_ok("dedup", "in", "-k", "text"), b"")
        (self.dir / "in/link").symlink_to(self.dir / self.write("elsewhere", "1\n"))
        self.assertEqual(self.run_ok("dedup", "in"), b"1\n")
        (self.dir / "in/loop").symlink_to(".")
        self.assertIn("in/loop", self.run_failing("dedup", "in"))
