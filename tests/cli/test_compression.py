"""Compression, in and out, and the formats that are refused."""

import bz2
import gzip
import io
import itertools
import lzma
import random
import struct
import subprocess
import tarfile
import time
import zipfile
import zlib

from harness import Case, command
from helpers import GOLDEN
from record_oracles import zstd

PACK = {
    "gz": lambda content: gzip.compress(content, 1, mtime=0),
    "zst": zstd,
    "xz": lambda content: lzma.compress(content, preset=0),
    "bz2": lambda content: bz2.compress(content, 1),
}
UNPACK = {
    "gz": gzip.decompress,
    "zst": lambda content: zstd(content, "-d"),
    "xz": lzma.decompress,
    "bz2": bz2.decompress,
}


def random_lines(count):
    rng = random.Random(3)
    return b"".join(b"%x%s\n" % (rng.randrange(count * 4), b" text" * 12) for _ in range(count))


def first_of_each(content):
    return b"".join(dict.fromkeys(content.splitlines(keepends=True)))


def member_with_full_header(content):
    header = b"\x1f\x8b\x08\x1e\0\0\0\0\0\3" + b"\6\0BC\2\0xy" + b"name\0" + b"comment\0"
    return header + struct.pack("<H", zlib.crc32(header) & 0xFFFF) + PACK["gz"](content)[10:]


def in_several_parts():
    """The parts end in mid-line, and one is empty."""
    parts = [b"one\ntw", b"", b"o\none\nthr", b"ee"]
    skippable = b"\x50\x2a\x4d\x18\3\0\0\0abc"
    return {
        "gz": member_with_full_header(parts[0]) + b"".join(map(PACK["gz"], parts[1:])) + b"\0\0",
        "zst": skippable + skippable.join(map(zstd, parts)),
        "xz": b"\0\0\0\0".join(map(PACK["xz"], parts)),
        "bz2": b"".join(map(PACK["bz2"], parts)),
    }


class Reading(Case):
    def test_every_member_and_frame_is_read(self):
        for kind, content in in_several_parts().items():
            self.write("t", content)
            for block in (None, *range(1, 19)):
                kept = self.run_ok("dedup", "t", block=block)
                self.assertEqual(kept, b"one\ntwo\nthree\n", (kind, block))

    def test_pipe_that_brings_a_byte_at_a_time(self):
        words, env = command("dedup", "-q")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        for kind, content in in_several_parts().items():
            with subprocess.Popen(words, env=env, bufsize=0, **pipes) as job:
                time.sleep(0.05)
                for byte in content:
                    job.stdin.write(bytes([byte]))
                    time.sleep(0.002)
                self.assertEqual(job.communicate()[0], b"one\ntwo\nthree\n", kind)
            self.assertEqual(job.returncode, 0)

    def test_many_members_of_many_sizes(self):
        content, rng = random_lines(20_000), random.Random(4)
        cuts = [0, *sorted(rng.sample(range(len(content)), 3000)), len(content)]
        parts = (content[begin:end] for begin, end in itertools.pairwise(cuts))
        self.write("t.gz", b"".join(gzip.compress(part, rng.choice([0, 6])) for part in parts))
        for block in (None, 1021):
            self.assertTrue(self.run_ok("dedup", "t.gz", block=block) == first_of_each(content))

    def test_known_by_content(self):
        for kind, pack in PACK.items():
            self.assertEqual(self.run_ok("dedup", stdin=pack(b"a\na\n")), b"a\n")
            self.assertEqual(self.run_ok("dedup", self.write(f"t.{kind}", "a\na\n")), b"a\n")
            self.assertEqual(self.run_ok("dedup", self.write("t.txt", pack(b""))), b"")
            name = self.write(f"T.Csv.{kind.upper()}", pack("k,v\na,1\na,2".encode("utf-16")))
            self.assertEqual(self.run_ok("dedup", name, "-k", "k"), b"\xef\xbb\xbfk,v\na,1\n")

    def test_binary_is_decompressed_only_by_extension(self):
        binary = ("--format", "binary", "--type", "u32")
        keys = b"\x1f\x8b\x08\0" + b"\x28\xb5\x2f\xfd"
        self.assertEqual(self.run_ok("dedup", self.write("t", keys * 2), *binary), keys)
        self.assertEqual(self.run_ok("dedup", self.write("t.zst", zstd(keys * 2)), *binary), keys)

    def test_archive_cut_anywhere_fails(self):
        for kind, pack in PACK.items():
            first, second = pack(b"a\nb\n"), pack(b"c\n" * 40)
            for size in range(len(first + second)):
                if size != len(first):
                    name = self.write(f"t.{kind}", (first + second)[:size])
                    with self.subTest(kind, size=size):
                        message = self.run_failing("dedup", name, "-o", "out")
                        self.assertRegex(message, f"{name}.*cut short")
            self.assertFalse((self.dir / "out").exists())

    def test_damage_fails(self):
        for kind, pack in PACK.items():
            whole = pack(random_lines(500))
            for at in (len(whole) // 2, -6, -2):
                damaged = bytearray(whole)
                damaged[at] ^= 0x10
                self.assertIn("shard", self.run_failing("count", self.write("shard", damaged)))
            self.assertIn("damaged", self.run_failing("count", stdin=whole + b"more text here\n"))
            self.assertIn("twice", self.run_failing("count", stdin=pack(whole)), kind)

    def test_a_damaged_signature_is_no_text(self):
        for kind, pack in PACK.items():
            for at in (0, 1):
                damaged = bytearray(pack(random_lines(20)))
                damaged[at] ^= 0x40
                name = self.write(f"t.{kind}", damaged)
                self.assertIn("damaged", self.run_failing("dedup", name, "-o", name), kind)

    def test_a_dictionary_is_named_as_the_cause(self):
        for number in range(60):
            self.write(f"samples/{number}", f"record {number} of a kind {number * 7}\n" * 9)
        train = ["zstd", "-q", "--train", "-r", "samples", "-o", "words"]
        subprocess.run(train, cwd=self.dir, check=True, capture_output=True)
        message = self.run_failing("count", stdin=zstd(b"record\n", "-D", self.dir / "words"))
        self.assertIn("needs a dictionary", message)
        self.assertNotIn("damaged", message)

    def test_an_xz_dictionary_must_fit_the_cap(self):
        filters = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 16 << 20}]
        self.write("t.xz", lzma.compress(b"a\n", filters=filters))
        self.assertIn("use --memory 128M", self.run_failing("dedup", "t.xz", "--memory", "64M"))
        self.assertEqual(self.run_ok("dedup", "t.xz", "--memory", "128M"), b"a\n")

    def test_other_formats_are_named(self):
        workbook, archive = io.BytesIO(), io.BytesIO()
        with zipfile.ZipFile(workbook, "w") as book:
            book.writestr("xl/workbook.xml", "<workbook/>")
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            tar.addfile(tarfile.TarInfo("a.txt"))
        files = {
            "Parquet": b"PAR1\x15\x04\x15\x10\nPAR1",
            "xlsx": workbook.getvalue(),
            "lzma": lzma.compress(b"a\n", lzma.FORMAT_ALONE),
            "Feather": b"ARROW1\0\0\xff\xff\xff\xff\x78\0\0\0",
            "ORC": b"ORC\n\x06\x12\x04\x08\x02P\0",
            "filter file": (GOLDEN / "bloom-v1.filter").read_bytes(),
            "tar": archive.getvalue(),
            "UTF-32": "a\n".encode("utf-32"),
        }
        for kind, content in files.items():
            self.assertIn(kind, self.run_failing("dedup", self.write("t.csv", content)))
            self.assertIn(kind, self.run_failing("dedup", stdin=content))

    def test_text_that_begins_like_another_format(self):
        for text in (b"PAR1\n", b"BZh9\n", b"PK\n", b"(\n", b"ORC\nORCHID\n", b"]\n", b"ARROW1\n"):
            self.assertEqual(self.run_ok("dedup", stdin=text), text)


class Writing(Case):
    def test_bytes_do_not_depend_on_threads_or_blocks(self):
        content = random_lines(20_000)
        self.write("t.txt", content)
        for kind, unpack in UNPACK.items():
            self.write(f"t.{kind}", PACK[kind](content))
            outputs = set()
            for threads, block in ((1, None), (4, 10_007), (3, 1_500_000)):
                directory = f"{kind}{threads}"
                self.run_ok("dedup", "t.txt", "-o", f"o.{kind}", "--threads", threads, block=block)
                self.run_ok(
                    "dedup",
                    f"t.{kind}",
                    "--output-dir",
                    directory,
                    "--threads",
                    threads,
                    block=block,
                )
                outputs |= {self.read(f"o.{kind}"), self.read(f"{directory}/t.{kind}")}
            self.assertEqual(len(outputs), 1, kind)
            self.assertTrue(unpack(outputs.pop()) == first_of_each(content))

    def test_every_kind_of_output(self):
        self.write("t.csv", "k\na\na\n")
        for kind, unpack in UNPACK.items():
            self.run_ok("dedup", "t.csv", "-o", f"kept.{kind}", "--dropped", f"dropped.{kind}")
            self.run_ok("top", "t.csv", "-o", f"top.{kind}")
            self.run_ok("dedup", "-o", f"empty.{kind}")
            expected = {"kept": b"k\na\n", "dropped": b"k\na\n", "top": b"count,k\n2,a\n"}
            for name, content in {**expected, "empty": b""}.items():
                self.assertNotEqual(self.read(f"{name}.{kind}"), b"")
                self.assertEqual(unpack(self.read(f"{name}.{kind}")), content)

    def test_incompressible_output(self):
        content = random.Random(5).randbytes(1_500_000).replace(b"\n", b"x") + b"\n"
        for kind, unpack in UNPACK.items():
            self.run_ok("dedup", self.write("t", content), "-o", f"o.{kind}")
            self.assertTrue(unpack(self.read(f"o.{kind}")) == content)


class OnAGpu(Case):
    def test_compressed_shards_fit_the_smallest_cap(self):
        for name in "abc":
            self.write(f"in/{name}.jsonl.zst", zstd(f'{{"k":"{name}"}}\n{{"k":"z"}}\n'.encode()))
        for memory in ("1G", "1200M"):
            job = ["dedup", "in", "-k", "k", "-o", f"{memory}.jsonl.zst", "--memory", memory]
            self.run_ok(*job, "--threads", 16, backend="simulated")
            self.assertEqual(self.run_ok("dedup", f"{memory}.jsonl.zst").count(b"\n"), 4)
