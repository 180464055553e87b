"""No rerun, slip or failing reader costs the only copy of a record."""

import fcntl
import gzip
import os
import select
import shutil
import socket
import subprocess

from harness import command
from helpers import GOLDEN, ProcessCase, lines

TEXT = lines([1, 2, 1])
KEPT = lines([1, 2])


class RerunCase(ProcessCase):
    def setUp(self):
        super().setUp()
        self.work_in_memory()
        self.write("in", TEXT)

    def make_filter(self):
        self.run_ok("filter", "build", "/dev/null", "--capacity", 100, "-o", "f")

    def unknown(self):
        return self.run_ok("dedup", "in", "--seen", "set", "--read-only")


class Readers(RerunCase):
    def jobs(self):
        """Each with a check that it has saved nothing."""
        self.make_filter()
        empty = self.read("f")
        yield "dedup in --seen set", lambda: self.unknown() == KEPT
        yield "filter add f in --new", lambda: self.read("f") == empty
        yield "dedup in -o in --dropped -", lambda: self.read("in") == TEXT

    def test_nothing_is_saved_until_the_reader_has_taken_every_byte(self):
        def sockets():
            return [end.detach() for end in socket.socketpair()]

        for words, is_unsaved in self.jobs():
            for connect, takes_all in ((os.pipe, False), (sockets, False), (os.pipe, True)):
                reader, writer = connect()
                job = self.start(*words.split(), stdout=writer)
                os.close(writer)
                select.select([reader], [], [])
                os.read(reader, 1000 if takes_all else 1)
                os.close(reader)
                message = self.finish(job, status=0 if takes_all else 1)[1]
                self.assertEqual(is_unsaved(), not takes_all, words)
                self.assertEqual(b"nothing has been saved" in message, not takes_all)

    def test_a_socket_that_is_read_commits(self):
        reader, writer = socket.socketpair()
        with reader, writer:
            job = self.start("dedup", "in", "--seen", "set", stdout=writer)
            self.assertEqual(reader.recv(1000), KEPT)
            self.finish(job)
        self.assertEqual(self.unknown(), b"")

    def test_a_report_that_fails_does_so_before_the_commit(self):
        for words, is_unsaved in self.jobs():
            self.assertIn("No space", self.run_failing(*words.split(), "--report", "/dev/full"))
            self.assertTrue(is_unsaved(), words)


class Undo(RerunCase):
    def sift(self, numbers, *args):
        return self.run_ok("dedup", "--seen", "set", *args, stdin=lines(numbers))

    def test_it_forgets_just_the_last_commit_that_added_keys(self):
        known = 0
        for size in (5, 5, 40, 3, 3, 100, 1):
            new = lines(range(known, known + size))
            self.assertEqual(self.sift(range(known + size)), new)
            self.assertEqual(self.sift(range(known)), b"")
            self.assertEqual(
                self.run_json("seen", "undo", "set"), {"forgotten": size, "keys": known}
            )
            self.assertIn("no commit to undo", self.run_failing("seen", "undo", "set"))
            self.assertEqual(self.sift(range(known + size)), new)
            known += size
        info = self.run_json("seen", "check", "set")
        self.assertEqual((info["keys"], len(self.names("set"))), (known, info["runs"] + 2))

    def test_its_output_no_longer_counts_as_committed(self):
        self.sift([1], "-o", "out")
        self.run_ok("seen", "undo", "set")
        self.assertIn("not committed", self.run_failing("dedup", "--seen", "set", "-o", "out"))

    def test_what_has_nothing_to_undo(self):
        self.assertIn("not a seen-set", self.run_failing("seen", "undo", "set"))
        shutil.copytree(GOLDEN / "seen-v1", self.dir / "set")
        self.assertIn("no commit to undo", self.run_failing("seen", "undo", "set"))
        self.sift(range(300))
        self.assertEqual(self.run_json("seen", "undo", "set"), {"forgotten": 200, "keys": 100})


class OnlyCopies(RerunCase):
    def test_a_second_filter_add_keeps_the_first_ones_records(self):
        self.make_filter()
        args = ("filter", "add", "f", "--new", "-o", self.write("out", ""))
        self.run_ok(*args, "in")
        saved = self.read("f")
        for text in (TEXT, lines([3])):
            self.assertIn("only copy", self.run_failing(*args, stdin=text))
            self.assertEqual((self.read("out"), self.read("f")), (KEPT, saved))

    def test_a_second_dedup_in_place_keeps_the_dropped_records(self):
        args = ("dedup", "in", "-o", "in", "--dropped", "rest")
        self.run_ok(*args)
        self.assertIn("only copy", self.run_failing(*args))
        self.assertEqual((self.read("in"), self.read("rest")), (KEPT, lines([1])))

    def test_read_only_keeps_a_committed_output(self):
        self.run_ok("dedup", "in", "--seen", "set", "-o", "named")
        with open(self.dir / "redirected", "wb") as out:
            self.finish(self.start("dedup", "--seen", "set", stdout=out), lines([3]))
        for name in ("named", "redirected"):
            message = self.run_failing("dedup", "in", "--seen", "set", "--read-only", "-o", name)
            self.assertIn("Its keys were committed", message)

    def test_an_output_that_is_no_version_of_an_input_does_not_replace_it(self):
        self.write("directory/b", KEPT)
        for words in (
            "count in -o in",
            "count directory -o directory/b",
            "top in -o in",
            "fingerprint --only in -o in",
            "subtract in directory -o directory/b",
        ):
            self.assertIn("would replace", self.run_failing(*words.split(), status=2), words)
        self.assertEqual((self.read("in"), self.read("directory/b")), (TEXT, KEPT))

    def test_standard_output_is_no_input_and_no_other_output(self):
        self.make_filter()
        self.write("directory/z", "")
        self.write("g.gz", gzip.compress(TEXT))
        for words, name in (
            ("dedup in --dropped y", "y"),
            ("dedup in -o y --dropped -", "y"),
            ("dedup in --report y", "y"),
            ("fingerprint directory", "directory/z"),
            ("dedup g.gz", "g.gz"),
            ("dedup g.gz -o /dev/stdout", "g.gz"),
            ("count in", "in"),
            ("subtract g.gz in", "in"),
            ("filter query f in", "f"),
        ):
            with open(self.dir / name, "ab") as out:
                before = self.read(name)
                self.finish(self.start(*words.split(), stdout=out), status=2)
            self.assertEqual(self.read(name), before, words)

    def test_a_report_does_not_replace_standard_input(self):
        words, env = command("count", "--report", "in")
        with open(self.dir / "in", "rb") as given:
            done = subprocess.run(
                words, env=env, cwd=self.dir, stdin=given, capture_output=True, check=False
            )
        self.assertEqual((done.returncode, self.read("in")), (2, TEXT))

    def test_a_report_does_not_replace_a_committed_output(self):
        self.make_filter()
        for job in ("dedup in --seen set", "filter add f in --new"):
            self.run_ok(*job.split(), "-o", "new", "--report", "report")
            self.assertIn("only copy", self.run_failing(*job.split(), "--report", "new"))
            self.assertEqual(self.read("new"), KEPT)
            (self.dir / "new").unlink()

    def test_a_log_that_grows_is_not_replaced(self):
        job = self.start("dedup", "in", "-", "-o", "in", "--dropped", "-")
        self.assertEqual(job.stdout.readline(), lines([1]))
        with open(self.dir / "in", "ab") as log:
            log.write(lines([3]))
        self.assertIn(b"changed while", self.finish(job, status=1)[1])
        with open(self.dir / "in", "ab"):
            self.assertIn("open for writing", self.run_failing("dedup", "in", "-o", "in"))
        self.assertEqual(self.read("in"), TEXT + lines([3]))


class SavedKeys(RerunCase):
    def test_whole_rows_match_in_any_order_of_columns(self):
        self.write("a.csv", "id,name\n1,2\n")
        self.write("b.csv", "Name;ID\n2;1\n1;2\n")
        self.run_ok("seen", "add", "set", "a.csv")
        self.assertEqual(self.run_ok("dedup", "b.csv", "--seen", "set"), b"Name;ID\n1;2\n")
        self.make_filter()
        self.run_ok("filter", "add", "f", "a.csv")
        self.run_ok("filter", "merge", "f", "f", "-o", "f")
        self.assertEqual(self.run_ok("filter", "add", "f", "b.csv", "--new"), b"Name;ID\n1;2\n")
        self.run_ok("filter", "build", "b.csv", "--capacity", 100, "-o", "g")
        self.assertIn("another order", self.run_failing("filter", "merge", "f", "g", "-o", "h"))

    def test_a_new_set_is_announced(self):
        for announced in (True, False):
            message = self.launch("dedup", "in", "--seen", "set").stderr
            self.assertEqual(b"new, empty seen-set" in message, announced)

    def test_writers_lock_a_regular_file(self):
        self.run_ok("seen", "add", "set")
        with open(self.dir / "set/lock", "r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            job = self.start("seen", "add", "set", "in")
            self.assertIn(b"waiting for another job", job.stderr.readline())
        self.finish(job)
