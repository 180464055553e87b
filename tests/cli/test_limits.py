"""Limits on open files, disk, memory and record size."""

import itertools
import json
import lzma
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import SANITIZED, command
from helpers import BACKENDS, ProcessCase, lines

CAP = ("--memory", "64M")
XZ_WITH_8_MIB = {"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 8 << 20}
TIME = shutil.which("time")


class Split(ProcessCase):
    def parts(self, directory):
        return [self.read(f"{directory}/{name}").split() for name in self.names(directory)]

    def test_a_thousand_parts_with_256_open_files(self):
        self.write("in", lines([*range(30_000), *range(30_000)]))
        self.run_ok(
            *("split", "in", "-n", 1000, "--output-dir", "out"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        )
        self.assertEqual(self.names("out"), [f"part-{part:05}.txt" for part in range(1000)])
        found = []
        for part in self.parts("out"):
            numbers = sorted({int(key[4:]) for key in part})
            self.assertEqual(part, lines(numbers).split() * 2)
            found += numbers
        self.assertEqual(sorted(found), list(range(30_000)))

    def test_golden_parts(self):
        """Users rely on these in every release."""
        text = lines(range(24))
        integers = text.replace(b"key-", b"")
        for backend in BACKENDS:
            for given, args, expected in (
                (text, [], "430114412121141201434010"),
                (text, ["--seed", 7], "103123441433403244112220"),
                (integers, ["--type", "u64"], "323131140311114024234022"),
            ):
                args = ("split", "-n", 5, "--output-dir", "out", *args)
                self.run_ok(*args, stdin=given, backend=backend)
                part_of = {key: n for n, part in enumerate(self.parts("out")) for key in part}
                self.assertEqual("".join(str(part_of[key]) for key in given.split()), expected)
                shutil.rmtree(self.dir / "out")


class ChangedInput(ProcessCase):
    def test_a_change_at_any_moment_is_an_error_or_comes_before_or_after_the_job(self):
        def overwrite(path):
            # With the same size and time, only the content shows it.
            old = path.stat()
            path.write_bytes(b"a\nb\nb\n")
            os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))

        for change, after in (
            (overwrite, b"a\n"),
            (lambda path: path.write_bytes(b"a\nb\na\nb\nc\n"), b"c\n"),
            (lambda path: path.write_bytes(b"a\n"), b"a\n"),
        ):
            results = set()
            for call in itertools.count(1):
                self.write("in", "a\nb\na\n")
                job = self.start_stopped(call, "dedup", "in", "--keep", "none", "--threads", 1)
                if not job:
                    break
                change(self.dir / "in")
                job.send_signal(signal.SIGCONT)
                output, message = job.communicate()
                if job.returncode != 0:
                    self.assertIn(b'"in" changed while it was being read', message)
                results.add(output if job.returncode == 0 else job.returncode)
            self.assertEqual(results, {after, 1, b"b\n"})


class Spill(ProcessCase):
    def setUp(self):
        super().setUp()
        (self.dir / "temp").mkdir()

    def test_files_are_private_and_go_with_the_process(self):
        for env in ({}, {"KEYSIEVE_TEST_NO_TMPFILE": 1}):
            for number in (signal.SIGKILL, signal.SIGTERM):
                job = self.start("dedup", "--keep", "last", *CAP, env={"TMPDIR": "temp", **env})
                # More than a pipe and the buffers hold, so some has been spooled.
                job.stdin.write(b"0123456789\n" * 400_000)
                job.stdin.flush()
                spills = [
                    link.stat()
                    for link in Path(f"/proc/{job.pid}/fd").iterdir()
                    if os.readlink(link).startswith(f"{self.dir.resolve()}/temp/")
                ]
                self.assertEqual({(s.st_mode & 0o777, s.st_nlink) for s in spills}, {(0o600, 0)})
                job.send_signal(number)
                self.assertEqual((job.wait(), self.names("temp")), (-number, []))

    def test_a_full_temporary_disk(self):
        message = self.run_failing(
            *("count", self.write("in", lines(range(200_000))), "--temp-dir", "temp", *CAP),
            table=32768,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)),
        )
        self.assertRegex(message, 'a temporary file in "temp": .* --temp-dir')
        self.assertEqual(self.names("temp"), [])

    def test_keys_that_fit_need_no_disk_however_the_input_begins(self):
        """Its start suggests five times as many keys as the table holds."""
        name = self.write("in", lines(range(400_000)) * 20)
        found = self.run_ok("count", name, *CAP, "--threads", 2, env={"TMPDIR": "gone"})
        self.assertIn(b"distinct\t400000\n", found)

    def test_large_pieces_on_a_disk_and_in_memory(self):
        """Few open files make few partitions, so that their pieces fill and bypass the cache."""
        text = lines([*range(500_000), *range(1000)])
        for directory in filter(os.path.isdir, (self.dir / "temp", "/dev/shm")):
            output = self.run_ok(
                *("dedup", "--temp-dir", directory, "--memory", "1G", "--report", "report"),
                stdin=text,
                env={"KEYSIEVE_TEST_TABLE_RECORDS": 1},
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)),
            )
            self.assertTrue(output == lines(range(500_000)))
            self.assertGreater(json.loads(self.read("report"))["bytes_spilled"], len(text))

    def test_a_missing_temporary_directory_shows_at_once(self):
        self.assertRegex(self.run_failing("count", "--temp-dir", "gone"), '"gone".* --temp-dir')


class Refusals(ProcessCase):
    def test_too_little_memory(self):
        self.assertIn("--memory 64M", self.run_failing("dedup", "--memory", "63M", status=2))

    def test_a_record_too_long_for_the_cap(self):
        self.write("in", b"a\n" + b"x" * (5 << 20) + b"\n")
        message = self.run_failing("dedup", "in", "-o", "out", *CAP)
        self.assertRegex(message, '"in", line 2: the record is longer than 4.* --memory')
        self.assertEqual(self.names(), ["in"])

    def test_a_record_without_end(self):
        self.assertIn("is longer than", self.run_failing("count", "/dev/zero", *CAP))


@unittest.skipIf(SANITIZED or not TIME, "needs a plain build and GNU time")
class PeakMemory(ProcessCase):
    KEYS = 4_000_000

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory()
        cls.addClassCleanup(directory.cleanup)
        cls.keys = Path(directory.name) / "keys"
        cls.distinct = subprocess.check_output(["seq", str(cls.KEYS)])
        cls.keys.write_bytes(cls.distinct + b"7\n")
        cls.peaks = {}

    @classmethod
    def tearDownClass(cls):
        peaks = ", ".join(f"{name} {peak / 1024:.0f}" for name, peak in cls.peaks.items())
        print(f"\npeak MiB under --memory: {peaks}", file=sys.stderr)

    def setUp(self):
        super().setUp()
        (self.dir / "keys").symlink_to(self.keys)

    def assert_within_cap(self, words, expected, piped=None, refusal=None, mib=64, threads=8):
        """A child of Python would start with Python's own peak, so a small parent measures."""
        options = ("--memory", f"{mib}M", "--threads", threads, "-q", "--temp-dir", ".")
        args, env = command(*words.split(), *options)
        done = subprocess.run(
            [TIME, "-q", "-f", "%M", *args],
            env=env,
            cwd=self.dir,
            input=piped,
            capture_output=True,
            check=False,
        )
        self.assertEqual(done.returncode, 1 if refusal else 0, done.stderr)
        self.assertIn(refusal or b"", done.stderr)
        self.assertTrue(done.stdout == expected, f"{words}: {done.stdout[:100]}")
        peak = self.peaks[words[:50]] = int(done.stderr.split()[-1])
        self.assertLessEqual(peak, mib * 1024, words)

    def test_dedup(self):
        singles = self.distinct.replace(b"\n7\n", b"\n")
        self.assert_within_cap("dedup keys", self.distinct)
        self.assert_within_cap("dedup -", self.distinct, piped=self.keys.read_bytes())
        self.assert_within_cap("dedup keys --keep last", singles + b"7\n")
        self.assert_within_cap("dedup keys --keep none", singles)
        self.assert_within_cap("dedup keys -o out.zst --dropped -", b"7\n")

    def test_survivors(self):
        rows = self.distinct.replace(b"\n", b",1\n")
        self.write("t.csv", b"k,v\n" + rows + b"7,2\n")
        job = "dedup --format csv -k k --keep max:v --min-count 2"
        self.assert_within_cap(f"{job} t.csv --counts", b"count,k,v\n2,7,2\n")
        groups = b"group,k,v\n4000001,7,1\n4000001,7,2\n"
        self.assert_within_cap(f"{job} --groups", groups, piped=self.read("t.csv"))
        self.assert_within_cap("dedup keys --counts --min-count 2", b"2\t7\n")
        self.write("empty", b"\n" * 3_000_000)
        self.assert_within_cap("dedup empty --groups", b"1\t\n" * 3_000_000)

    def test_words(self):
        page = b" ".join(self.distinct.split(b"\n", 30)[:30])
        self.write("copies", (page + b"\n") * 300_000)
        self.assert_within_cap("dedup copies --near 0.8 --counts", b"300000\t" + page + b"\n")
        words = self.distinct[:900_000].replace(b"\n", b" ")
        self.write("long", (words + "ﷺ".encode() * 30_000 + b"\n") * 20)
        self.assert_within_cap("dedup long --near 0.5 --counts --min-count 21", b"", mib=80)
        self.assert_within_cap("subtract long long --ngram 13", b"", mib=80)
        self.write("empty", b"\n" * 500_000)
        self.assert_within_cap("dedup empty --near 0.5", b"\n")

    def test_matches_tie_breakers_and_an_index(self):
        rows = b"".join(b"%d,%d,%d\n" % (n % 700_000, n % 7, n) for n in range(1_400_000))
        self.write("t.csv", b"k,a,b\n" + rows)
        job = "dedup t.csv -k k --keep max:a --keep min:b --id b"
        kept = b"k,a,b\n" + rows[: rows.index(b"\n0,0,700000\n") + 1]
        for name in "m.csv.zst", "m.parquet":
            self.assert_within_cap(f"{job} --matches {name}", kept)
        job = "dedup t.csv -k k --near 0.8 --seen index --id b --matches m.jsonl"
        self.assert_within_cap(job, kept)
        self.assert_within_cap(job, b"k,a,b\n")

    def test_except_sorts_the_members_of_long_records(self):
        record = b'{"t":0,' + b",".join(b'"%x":0' % (n % 16) for n in range(80_000, 0, -1)) + b"}\n"
        self.write("t.jsonl", record * 40)
        self.assert_within_cap("dedup t.jsonl --except t", record)

    def test_count_and_top(self):
        counts = b"records\t4000001\ndistinct\t4000000\nonce\t3999999\nrepeated\t1\n"
        self.assert_within_cap("count keys", counts)
        self.assert_within_cap("count keys --type u32", counts)
        self.assert_within_cap("top keys -n 2", b"2\t7\n1\t1\n")

    def test_two_inputs(self):
        self.assert_within_cap("intersect keys keys --unique", self.distinct)
        self.assert_within_cap("subtract keys keys", b"")

    def test_split(self):
        self.assert_within_cap("split keys -n 1000 --output-dir out", b"")

    def test_seen_set(self):
        self.assert_within_cap("seen add set keys", b"")
        self.write("some", self.distinct[: self.distinct.index(b"\n300000\n")] + b"\nnew\n")
        self.assert_within_cap("dedup some --seen set", b"new\n")

    def test_only_newlines(self):
        self.write("newlines", b"\n" * self.KEYS)
        self.assert_within_cap("dedup newlines --keep last", b"\n")
        self.assert_within_cap("dedup newlines --mark", b"0\t\n" + b"1\t\n" * (self.KEYS - 1))
        self.assert_within_cap("top newlines", b"4000000\t\n")

    def test_blocks_of_newlines_after_long_records_on_many_threads(self):
        """Blocks grow while records are long, so the first blocks of newlines have too many."""
        wide = b"x" * 999 + b"\n"
        self.write("mixed", (wide * 4000 + b"\n" * 4_000_000) * 4)
        kept = self.distinct + wide + b"\n"
        self.assert_within_cap("dedup keys mixed", kept, mib=128, threads=12)
        self.assert_within_cap("top keys mixed -n 1", b"16000000\t\n", mib=128, threads=12)

    def test_long_records_among_many_keys(self):
        long = b"x" * 3_000_000 + b"\n"
        self.write("long", long * 8)
        self.assert_within_cap("dedup keys long", self.distinct + long)
        self.assert_within_cap("top keys long -n 1", b"8\t" + long)

    def test_short_rows_under_a_wide_header_in_another_order(self):
        for width in (10_000, 100_000):
            names = [f"c{i}" for i in range(width)]
            for name, order in (("a.csv", names), ("b.csv", names[::-1])):
                self.write(name, ",".join(order) + "\n" + "1\n2\n" * 25_000)
            counts = b"records\t100000\ndistinct\t4\nonce\t0\nrepeated\t4\n"
            self.assert_within_cap("count a.csv b.csv", counts)

    def test_long_json_records_among_many_keys(self):
        def short(first, count):
            return b"".join(b'{"k":%d}\n' % key for key in range(first, first + count))

        long = b'{"k":0,"v":[' + b"1," * 500_000 + b"1]}\n"
        parts = [short(0, 1_500_000), *(short(-5000 * part, 5000) for part in range(1, 40))]
        self.write("t.jsonl", long.join(parts))
        self.assert_within_cap("dedup t.jsonl -k k", b"".join(parts))
        self.assert_within_cap("dedup t.jsonl -o /dev/null", b"")

    def test_nested_fields(self):
        key = ",".join(".".join("a" * depth) for depth in range(1, 65))
        for size, count, refusal in ((1_000_000, 1, b"--memory"), (10_000, 900, None)):
            record = b'{"a":' * 64 + b'"' + b"x" * size + b'"' + b"}" * 64 + b"\n"
            self.write("t.jsonl", record * count)
            self.assert_within_cap(
                f"dedup t.jsonl -k {key}", b"" if refusal else record, None, refusal
            )

    def test_too_many_files(self):
        for number in range(800):
            self.write(f"few/{number}", "")
            (self.dir / "many").mkdir(exist_ok=True)
            (self.dir / f"many/{number}").symlink_to("../few")
        self.assert_within_cap("count many", b"", refusal=b"so many input files")

    def test_xz_and_bzip2(self):
        some = self.distinct[: self.distinct.index(b"\n1500000\n") + 1]
        for part in range(3):
            self.write(f"in/{part}.xz", lzma.compress(some, filters=[XZ_WITH_8_MIB]))
        self.assert_within_cap("dedup in -o out.xz --dropped rest.bz2", b"")
        self.assertTrue(lzma.decompress(self.read("out.xz")) == some)
