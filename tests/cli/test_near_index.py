"""dedup --near --seen, and the seen commands on such an index."""

import itertools
import json
import random
import shutil
import struct
import time
import zlib

from harness import SANITIZED
from helpers import GOLDEN, flipped
from near_case import ENGLISH, WAYS, NearCase, as_lines, fill_template, make_text_families
from near_oracle import Bands, find_duplicates, mix


def to_records(texts, first_id=0):
    rows = ({"id": f"doc-{n}", "text": text} for n, text in enumerate(texts, first_id))
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def make_pages(first, end):
    return [" ".join(random.Random(n).choices(ENGLISH, k=120)) for n in range(first, end)]


class NearIndex(NearCase):
    def setUp(self):
        super().setUp()
        self.work_in_memory()

    def run_dedup(self, texts, *args, near=0.8, **options):
        output = self.run_ok(
            "dedup", "--near", near, "--seen=index", *args, stdin=as_lines(texts), **options
        )
        return output.decode().splitlines()

    def run_on_records(self, *args, records, **options):
        """Returns the rows of --matches."""
        self.run_ok(
            *args,
            "--format=jsonl",
            "-ktext",
            "--id=id",
            "--matches=m.jsonl",
            stdin=records,
            **options,
        )
        return [json.loads(line) for line in self.read("m.jsonl").splitlines()]

    def test_runs_over_parts_give_what_one_run_gives(self):
        pick = random.Random(1)
        texts = make_text_families(40 if SANITIZED else 250, 3)[0] + fill_template(
            200 if SANITIZED else 1000, 4
        )
        pick.shuffle(texts)
        for threshold in 0.5, 0.8, 0.95:
            expected = find_duplicates(texts, threshold)
            found = {}
            cuts = [0, *sorted(pick.choices(range(len(texts)), k=9)), len(texts)]
            for (first, end), way in zip(itertools.pairwise(cuts), itertools.cycle(WAYS)):
                job = ("dedup", "--near", threshold, "--seen=index")
                for row in self.run_on_records(
                    *job, records=to_records(texts[first:end], first), **way
                ):
                    found[int(row["id"][4:])] = (int(row["match_id"][4:]), row["similarity"])
            self.assertEqual(found, expected)
            info = self.run_json("seen", "check", "index")
            self.assertEqual((info["keys"], info["near"]), (len(texts) - len(expected), threshold))
            self.assertLess(info["runs"], 8)
            self.assertLess(info["bytes"], 1000 + (700 + len("doc-1000")) * info["keys"])
            shutil.rmtree(self.dir / "index")

    def test_add_query_read_only_and_undo(self):
        old, new = make_pages(0, 20), make_pages(20, 30)
        edits = [page + " thanks" for page in old]
        self.run_ok("seen", "add", "index", "--near=.8", stdin=as_lines(old[:10] + edits[:5]))
        self.run_ok("seen", "add", "index", stdin=as_lines(old))
        self.assertEqual(self.run_json("seen", "info", "index")["keys"], 20)
        probes = as_lines(edits + new + new)
        self.assertEqual(self.run_ok("seen", "query", "index", stdin=probes), as_lines(edits))
        self.assertEqual(
            self.run_ok("seen", "query", "index", "--absent", stdin=probes), as_lines(new + new)
        )
        self.assertEqual(self.run_dedup(edits + new + new, "--read-only"), new)
        self.assertEqual(self.run_dedup(edits + new), new)
        self.assertEqual(self.run_dedup(edits + new), [])
        self.assertEqual(self.run_json("seen", "undo", "index"), {"forgotten": 10, "keys": 20})
        self.assertEqual(self.run_dedup(edits + new), new)

    def test_earlier_runs_outrank_any_score(self):
        one, other = make_pages(0, 2)
        job = ("dedup", "--format=csv", "-kt", "--near=.8", "--seen=index", "--keep=max:s")
        self.run_ok(*job, stdin=f"t,s\n{one},1\n".encode())
        table = f"t,s\n{one} x,9\n{other},1\n{other} x,2\n"
        self.assertEqual(self.run_ok(*job, stdin=table.encode()), f"t,s\n{other} x,2\n".encode())

    def test_expiry_within_a_merged_segment(self):
        pages = make_pages(0, 50)
        job = ("dedup", "--near=.8", "--seen=index")
        self.run_on_records(*job, records=to_records(pages[:10]))
        boundary = time.time() + 1
        time.sleep(2)
        for first, end in (10, 20), (20, 50):
            self.run_on_records(*job, records=to_records(pages[first:end], first))
        self.assertEqual(self.run_json("seen", "info", "index")["runs"], 2)
        self.assertEqual(
            self.run_dedup(pages, "--read-only", f"--expire={time.time() - boundary}s"), pages[:10]
        )
        change = self.run_json("seen", "expire", "index", f"{time.time() - boundary}s")
        self.assertEqual(change, {"keys_before": 50, "keys": 40})
        rows = self.run_on_records("seen", "query", "index", records=to_records(pages))
        self.assertEqual(
            [(row["match_file"], row["match_row"], row["match_id"]) for row in rows],
            [("index", n - 9, f"doc-{n}") for n in range(10, 50)],
        )
        self.assertEqual(self.run_json("seen", "expire", "index", "0s")["keys"], 0)
        self.assertEqual(
            self.run_on_records("seen", "query", "index", records=to_records(pages)), []
        )

    def test_an_empty_index_stays_an_index(self):
        self.run_ok("seen", "add", "index", "--near=.7")
        self.run_ok("seen", "add", "index", "--near=.8")
        self.assertIn("index of near-duplicates", self.run_failing("dedup", "--seen=index"))
        for _ in range(2):
            self.run_ok("seen", "add", "index", stdin=b"One page\none page!\n")
            self.assertEqual(self.run_json("seen", "check", "index")["near"], 0.8)
            self.assertEqual(self.run_json("seen", "undo", "index"), {"forgotten": 1, "keys": 0})

    def test_a_file_in_a_committed_directory_is_not_replaced(self):
        self.write("in/part/a.txt", "One page\n")
        job = ("dedup", "in", "--near=.8", "--seen=index")
        self.run_ok(*job, "--output-dir=out")
        for options in ["--matches"], ["--dropped"], ["--read-only", "-o"]:
            (self.dir / "link").unlink(missing_ok=True)
            (self.dir / "link").symlink_to("out/part/a.txt")
            self.assertIn("only copy", self.run_failing(*job, *options, "link"))
        self.assertEqual(self.read("out/part/a.txt"), b"One page\n")

    def test_other_settings_and_kinds_are_refused(self):
        self.run_dedup(make_pages(0, 3))
        self.run_ok("seen", "add", "exact", stdin=b"a\n")
        for args, cause in (
            *(
                (("dedup", "--seen=index", *options), "--near 0.8 --shingle 5 --seed 0")
                for options in (
                    ["--near=.9"],
                    ["--near=.8", "--shingle=3"],
                    ["--near=.8", "--seed=1"],
                    [],
                )
            ),
            (("seen", "add", "index", "--near=.7"), "give the same options"),
            (("seen", "remove", "index"), "index of near-duplicates"),
            (("seen", "merge", "exact", "index"), "index of near-duplicates"),
            (("seen", "merge", "index", "exact"), "index of near-duplicates"),
            (("seen", "init", "new", "--like=index"), "index of near-duplicates"),
            (("dedup", "--seen=exact", "--near=.8"), "exact seen-set"),
        ):
            self.assertIn(cause, self.run_failing(*args, stdin=b"b\n"), args)
        self.assertEqual(self.run_json("seen", "check", "index")["keys"], 3)

    def test_a_flipped_bit_is_found_or_harmless(self):
        pages = make_pages(0, 12)
        job = ("seen", "query", "index")
        self.run_on_records("dedup", "--near=.8", "--seen=index", records=to_records(pages))
        self.run_on_records(*job, records=to_records(pages))
        for name in set(self.names("index")) - {"lock"}:
            content = self.read(f"index/{name}")
            for bit in range(0, 8 * len(content), len(content) // (1 if SANITIZED else 8) | 1):
                self.write(f"index/{name}", flipped(content, bit))
                self.assertIn("is damaged", self.run_failing("seen", "check", "index"))
                message = self.run_failing(*job, "--matches=-", "-o", "out", stdin=as_lines(pages))
                self.assertIn("is damaged", message)
            self.write(f"index/{name}", content)

    def read_segment(self, directory):
        """The only segment's records, entries and ids, as docs/formats.md lays them out."""
        manifest = (directory / "manifest").read_bytes()
        self.assertEqual(struct.unpack_from("<IHH", manifest, 8), (5, 1, 0))
        file_id, count, _, _, id_bytes = struct.unpack_from("<5Q", manifest, 40)
        threshold, _, _, version, width = struct.unpack_from("<d2Q2H", manifest, 128)
        bands = Bands(threshold)
        self.assertEqual((version, width), (1, bands.width))
        content, offset, arrays = (directory / f"run-{file_id:016x}").read_bytes(), 0, []
        entry_count = count * len(bands.compute_keys(bands.compute_signature("a")))
        for size, element_bytes, block_size in (
            (count, 16 + len(bands.compute_signature("a")), 4),
            (entry_count, 10, 102),
            (-(-entry_count // 102), 6, 170),
            (id_bytes, 1, 1020),
        ):
            arrays.append([])
            for first in range(0, size, block_size):
                block = content[offset : offset + min(block_size, size - first) * element_bytes]
                (checksum,) = struct.unpack_from("<I", content, offset + len(block))
                self.assertEqual(checksum, zlib.crc32(block) ^ mix(file_id ^ offset) % 2**32)
                arrays[-1] += [
                    block[at : at + element_bytes] for at in range(0, len(block), element_bytes)
                ]
                offset += len(block) + 4
        self.assertEqual(offset, len(content))
        return bands, *arrays

    def test_the_golden_indexes_and_new_ones_follow_the_specification(self):
        pages = make_pages(0, 10)
        for threshold in 0.5, 0.8:
            golden = GOLDEN / f"near-{threshold}-v5"
            job = ("--format=jsonl", "-ktext", "--id=id", "--near", threshold)
            self.run_ok("seen", "add", golden.name, *job, stdin=to_records(pages))
            for directory in self.dir / golden.name, golden:
                bands, records, entries, last_keys, ids = self.read_segment(directory)
                signatures = [bands.compute_signature(page) for page in pages]
                self.assertEqual(
                    [record[8:] for record in records],
                    [
                        struct.pack("<Q", 5 * n + 5) + signature
                        for n, signature in enumerate(signatures)
                    ],
                )
                keys = sorted(
                    (key, n) for n in range(10) for key in bands.compute_keys(signatures[n])
                )
                self.assertEqual(
                    entries, [(n << 48 | key).to_bytes(10, "little") for key, n in keys]
                )
                self.assertEqual(
                    last_keys, [entry[:6] for entry in [*entries[101::102], entries[-1]]]
                )
                self.assertEqual(b"".join(ids).decode(), "".join(f"doc-{n}" for n in range(10)))

    def test_the_golden_index_of_structured_keys(self):
        """It fixes the tokens, the weights of parts and the longer shingles."""
        records = (GOLDEN / "near-keys.jsonl").read_bytes()
        shutil.copytree(GOLDEN / "near-keys-v5", self.dir / "index")
        for way in WAYS[:3]:
            rows = self.run_on_records("seen", "query", "index", records=records, **way)
            self.assertEqual(
                [(row["match_id"], row["similarity"]) for row in rows],
                [(json.loads(line)["id"], 1) for line in records.splitlines()],
            )
