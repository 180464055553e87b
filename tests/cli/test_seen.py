"""The seen-set, against a Python set."""

import itertools
import os
import random
import re
import shutil
import struct
import unittest
import zlib
from pathlib import Path

from helpers import BACKENDS, GOLDEN, ProcessCase, lines


class SeenSet(ProcessCase):
    def setUp(self):
        super().setUp()
        self.work_in_memory()

    def sift(self, numbers, *args, **options):
        return self.run_ok("dedup", "--seen", "set", *args, stdin=lines(numbers), **options)

    def files(self):
        return {name: self.read(f"set/{name}") for name in self.names("set") if name != "lock"}

    def test_many_runs_on_alternating_backends(self):
        chance = random.Random(1)
        known = set()
        for run in range(40):
            numbers = chance.choices(range(20_000), k=chance.choice([0, 1, 30, 500, 2000]))
            new = [number for number in dict.fromkeys(numbers) if number not in known]
            known.update(new)
            options = {"backend": BACKENDS[run % 2], "block": chance.choice([1024, None])}
            if run % 3 == 0:
                options["table"] = 32768  # spills, and stages keys in several runs
            self.assertEqual(self.sift(numbers, "--threads", 3, **options), lines(new))
            info = self.run_json("seen", "check", "set")
            self.assertEqual(info["keys"], len(known))
            self.assertLessEqual(info["runs"], len(known).bit_length())
            self.assertEqual(len(self.files()), info["runs"] + 1)
        unknown = [number for number in range(20_000) if number not in known]
        for backend in BACKENDS:
            output = self.sift(range(20_000), "--read-only", backend=backend)
            self.assertEqual(output, lines(unknown))

    def test_one_job_with_more_keys_than_it_can_stage(self):
        self.sift(range(100))
        self.assertEqual(self.sift(range(30_000), table=32768), lines(range(100, 30_000)))
        self.assertEqual(self.sift(range(30_010)), lines(range(30_000, 30_010)))

    def test_large_runs_merge_on_several_threads(self):
        for known, end in itertools.pairwise((0, 70_000, 110_000, 140_000)):
            self.assertEqual(self.sift(range(end), "--threads", 3), lines(range(known, end)))
        info = self.run_json("seen", "check", "set")
        self.assertEqual((info["keys"], info["runs"]), (140_000, 2))

    @unittest.skipUnless(os.path.exists("/proc/self/io"), "needs the kernel's I/O counts")
    def test_a_small_job_costs_no_more_against_a_large_set(self):
        def bytes_moved(set_keys):
            self.run_ok("seen", "add", "set", stdin=lines(range(set_keys)))
            job = self.start("dedup", "in", "--seen", "set")
            self.assertEqual(job.stdout.read(len(new)), new)
            os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
            counts = Path(f"/proc/{job.pid}/io").read_text()
            self.assertEqual(self.finish(job)[0], b"")
            shutil.rmtree(self.dir / "set")
            return sum(map(int, re.findall(r"[rw]char: (\d+)", counts)))

        self.write("in", lines(range(-10, 10)))
        new = lines(range(-10, 0))
        # The large set's index alone has 200,000 bytes.
        self.assertLess(bytes_moved(100_000), bytes_moved(100) + 20_000)

    def test_size_and_privacy(self):
        self.assertEqual(self.run_ok("seen", "add", "set", stdin=lines(range(24_000))), b"")
        size = sum(map(len, self.files().values()))
        self.assertLessEqual(size, 20 * 24_000)
        settings = {"type": "text", "ignore_case": False, "trim": False}
        expected = {"keys": 24_000, "bytes": size, "runs": 1, **settings}
        self.assertEqual(self.run_json("seen", "info", "set"), expected)
        self.assertTrue(self.run_ok("seen", "info", "set").startswith(b"keys\t24000\n"))
        self.assertEqual(self.mode("set"), 0o700)
        self.assertEqual({self.mode(f"set/{name}") for name in self.names("set")}, {0o600})

    def test_each_set_has_its_own_hash_key(self):
        for name in "ab":
            self.run_ok("seen", "add", name)
        self.assertNotEqual(self.read("a/manifest")[16:32], self.read("b/manifest")[16:32])

    def test_mark_keep_and_dropped(self):
        self.sift([1])
        self.assertEqual(self.sift([1, 2, 2], "--mark"), b"1\tkey-1\n0\tkey-2\n1\tkey-2\n")
        self.assertEqual(self.sift([3, 4, 2, 3], "--keep", "last"), lines([4, 3]))
        self.assertEqual(self.sift([4, 5, 5], "--dropped", "rest"), lines([5]))
        self.assertEqual(self.read("rest"), lines([4, 5]))

    def test_a_key_that_keep_none_never_wrote_is_not_remembered(self):
        self.assertEqual(self.sift([1, 1, 2], "--keep", "none"), lines([2]))
        self.assertEqual(self.sift([1, 2]), lines([1]))

    def test_a_key_is_the_same_in_every_format(self):
        self.sift([1])
        self.write("in.jsonl", '{"id":"key-1"}\n{"id":"key-2"}\n{}\n')
        args = ("dedup", "in.jsonl", "-k", "id", "--seen", "set")
        self.assertEqual(self.run_ok(*args), b'{"id":"key-2"}\n{}\n')
        self.assertEqual(self.run_ok(*args), b"{}\n")

    def test_integers(self):
        for backend, kind in itertools.product(BACKENDS, ("u32", "i64")):
            args = ("dedup", "--seen", backend + kind, "--type", kind)
            self.assertEqual(self.run_ok(*args, stdin=b"0\n7\n", backend=backend), b"0\n7\n")
            self.assertEqual(self.run_ok(*args, stdin=b"007\n1\n0\n"), b"1\n")

    def test_read_only_changes_nothing(self):
        self.assertIn("not a seen-set", self.run_failing("dedup", "--seen", "set", "--read-only"))
        self.assertEqual(self.names(), [])
        self.sift([1])
        before = self.files()
        self.write("out", "old\n")
        self.sift([1, 2, 2], "--read-only", "-o", "out")
        self.assertEqual(self.read("out"), lines([2]))
        self.assertEqual(self.files(), before)

    def test_other_settings_are_refused(self):
        self.sift([1], "-i")
        before = self.files()
        for args in ([], ["-i", "--trim"], ["--type", "u64"], ["--read-only"]):
            message = self.run_failing("dedup", "--seen", "set", *args, stdin=b"2\n")
            self.assertIn('"set" were made with --type text --ignore-case, and', message)
        self.assertEqual(self.files(), before)
        self.assertEqual(self.run_ok("dedup", "--seen", "set", "-i", stdin=b"KEY-1\n"), b"")

    def test_other_files_are_not_taken_for_a_set(self):
        self.write("directory/notes", "mine")
        self.assertIn("not a seen-set", self.run_failing("seen", "add", "directory"))
        self.assertIn('"directory/notes"', self.run_failing("seen", "add", "directory/notes"))
        self.assertEqual(
            (self.names("directory"), self.read("directory/notes")), (["notes"], b"mine")
        )

    def test_a_closed_pipe_commits_nothing(self):
        self.write("in", lines([1, 2]))
        message = self.launch_into_closed_pipe("dedup", "in", "--seen", "set", status=1)
        self.assertIn(b"nothing has been saved", message)
        self.assertEqual(self.sift([1, 2]), lines([1, 2]))

    def test_bad_input_commits_nothing(self):
        args = ("dedup", "--seen", "set", "--type", "u64")
        self.run_failing(*args, stdin=b"1\n2\nthree\n")
        self.assertEqual(self.run_ok(*args, stdin=b"1\n2\n"), b"1\n2\n")

    def test_an_output_is_never_replaced(self):
        self.write("in", lines([1]))
        self.write("other", "old\n")
        for option, name in (("-o", "out"), ("--output-dir", "directory")):
            args = ("dedup", "in", "--seen", "set", option, name)
            self.run_ok(*args)
            self.assertIn("Its keys were committed", self.run_failing(*args))
        message = self.run_failing("dedup", "in", "--seen", "set", "-o", "other")
        self.assertIn("its keys were not committed", message)
        self.assertEqual((self.read("out"), self.read("other")), (lines([1]), b"old\n"))
        self.sift([2], "-o", os.devnull)

    def test_no_advice_or_option_destroys_a_committed_output(self):
        self.sift([1], "-o", "out")
        message = self.run_failing("dedup", "--seen", "set", "--dropped", "out")
        self.assertIn("Its keys were committed", message)
        self.assertEqual(self.read("out"), lines([1]))
        os.utime(self.dir / "out", (1, 1))
        message = self.run_failing("dedup", "--seen", "set", "-o", "out")
        self.assertIn("may be the only copy", message)
        self.assertNotIn("remove", message)

    def test_the_set_is_not_read_as_input(self):
        self.write("day/in", lines([1]))
        self.run_ok("seen", "add", "day/set", "day/in")
        for args in (["seen", "add", "day/set", "day"], ["dedup", "day", "--seen", "day/set"]):
            self.assertIn("seen-set's own directory", self.run_failing(*args, status=2))
        self.assertEqual(self.run_json("seen", "info", "day/set")["keys"], 1)

    def test_readers_and_writers_both_name_a_lost_manifest(self):
        self.sift([1])
        os.remove(self.dir / "set/manifest")
        for command in ("check", "info", "add"):
            self.assertIn("has lost its manifest", self.run_failing("seen", command, "set"))

    def test_an_output_that_appears_during_the_job_is_not_replaced(self):
        job = self.start("dedup", "--seen", "set", "-o", "out", "--dropped", "-")
        job.stdin.write(lines([1, 1]))
        job.stdin.flush()
        self.assertEqual(job.stdout.readline(), lines([1]))
        self.write("out", "another job's\n")
        self.assertIn(b"its keys were not committed", self.finish(job, status=1)[1])
        self.assertEqual(self.read("out"), b"another job's\n")
        self.assertEqual(self.sift([1]), lines([1]))

    def test_an_output_inside_the_set_is_refused(self):
        self.sift([1])
        before = self.files()
        for args in (["-o", "set/run-today"], ["--dropped", "set/manifest"]):
            self.run_failing("dedup", "--seen", "set", *args, stdin=lines([1, 2]), status=2)
        self.assertEqual(self.files(), before)

    def test_two_writers_take_turns(self):
        first = self.start("dedup", "--seen", "set")
        first.stdin.write(lines([1]))
        first.stdin.flush()
        self.assertEqual(first.stdout.readline(), lines([1]))
        self.write("in", lines([1, 2, 3]))
        second = self.start("dedup", "in", "--seen", "set")
        self.assertIn(b"waiting for another job", second.stderr.readline())
        self.assertEqual(self.finish(first, lines([2]))[0], lines([2]))
        self.assertEqual(self.finish(second)[0], lines([3]))

    def test_a_reader_at_each_step_of_a_commit(self):
        self.write("in", lines(range(20)))
        answers = []
        for call in itertools.count(1):
            self.sift(range(5))
            writer = self.start_stopped(call, "seen", "add", "set", "in")
            if not writer:
                break
            answers.append(self.sift(range(20), "--read-only"))
            self.finish(writer)
            shutil.rmtree(self.dir / "set")
        self.assertEqual([key for key, _ in itertools.groupby(answers)], [lines(range(5, 20)), b""])

    def test_a_commit_at_each_step_of_a_reader(self):
        self.write("in", lines(range(20)))
        answers = []
        for call in itertools.count(1):
            self.sift(range(2))
            self.sift(range(5))
            reader = self.start_stopped(call, "dedup", "in", "--seen", "set", "--read-only")
            if not reader:
                break
            self.sift(range(20))  # merges the reader's run away
            answers.append(self.finish(reader)[0])
            shutil.rmtree(self.dir / "set")
        self.assertEqual([key for key, _ in itertools.groupby(answers)], [b"", lines(range(5, 20))])

    def test_a_newer_version_is_refused(self):
        self.sift([1])
        old = self.read("set/manifest")
        body = old[:8] + struct.pack("<I", 6) + old[12:-4]
        self.write("set/manifest", body + struct.pack("<I", zlib.crc32(body)))
        for args in (["seen", "info"], ["seen", "add"], ["dedup", "--seen"]):
            self.assertIn("version 6, which needs a newer", self.run_failing(*args, "set"))

    def test_cut_and_missing_files(self):
        self.sift(range(100))
        for name, content in self.files().items():
            for size in (0, len(content) - 1):
                self.write(f"set/{name}", content[:size])
                self.assertIn(f'damaged: "set/{name}"', self.run_failing("seen", "add", "set"))
            os.remove(self.dir / "set" / name)
            self.assertIn("is damaged", self.run_failing("seen", "add", "set"))
            self.write(f"set/{name}", content)
        self.assertEqual(self.sift(range(101)), lines([100]))

    def test_what_the_second_version_adds(self):
        """The golden set has the columns a,b from a file whose rows were short."""
        shutil.copytree(GOLDEN / "seen-v2", self.dir / "set")
        self.run_ok("seen", "add", "set", self.write("empty.csv", "b,a\n"))
        self.assertEqual(self.run_json("seen", "undo", "set"), {"forgotten": 20, "keys": 80})
        self.assertEqual(self.sift(range(100), "--read-only"), lines(range(80, 100)))
        self.run_ok("seen", "add", "set", self.write("t.csv", "b,a\n2,1\n"))
        self.assertEqual(self.run_ok("dedup", "--seen", "set", stdin=b"1:11:2\n"), b"")

    def test_the_golden_sets(self):
        """Each holds key-0 to key-99, added as 80 keys and then 20."""
        for backend, version in itertools.product(BACKENDS, ("seen-v1", "seen-v2")):
            shutil.copytree(GOLDEN / version, self.dir / "set")
            info = self.run_json("seen", "check", "set")
            self.assertEqual((info["keys"], info["runs"]), (100, 2))
            self.assertEqual(self.sift(range(200), backend=backend), lines(range(100, 200)))
            self.assertEqual(self.sift(range(201)), lines([200]))
            shutil.rmtree(self.dir / "set")
