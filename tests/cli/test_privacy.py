"""Who may read what a job writes."""

import os
import signal
import subprocess
import unittest

from helpers import ProcessCase, fault, lines

NO_TMPFILE = {"KEYSIEVE_TEST_NO_TMPFILE": 1}


class Privacy(ProcessCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.umask, os.umask(0o022))

    def write_with(self, name, mode):
        (self.dir / self.write(name, lines([1, 1]))).chmod(mode)

    def access_list(self, name):
        return subprocess.check_output(["getfacl", "-cnp", self.dir / name])

    def set_access(self, name, *options):
        if subprocess.run(["setfacl", *options, self.dir / name], check=False).returncode != 0:
            self.skipTest("the file system has no access lists")

    def test_a_new_output_is_no_more_readable_than_its_inputs(self):
        self.write_with("public", 0o644)
        for mode in (0o600, 0o640, 0o644):
            self.write_with("in", mode)
            for number, words in enumerate(
                (
                    "dedup public in -o",
                    "dedup in --dropped",
                    "intersect public in -o",
                    "top in -o",
                    "count in -o",
                    "filter build in -o",
                    f"filter merge {mode}-5 -o",
                    f"filter query {mode}-5 public -o",
                )
            ):
                self.run_ok(*words.split(), f"{mode}-{number}")
                self.assertEqual(self.mode(f"{mode}-{number}"), mode, words)
            for words in ("dedup in", "split in -n 1"):
                directory = f"{mode}-{words[0]}"
                self.run_ok(*words.split(), "--output-dir", directory)
                self.assertEqual(self.mode(directory), mode | mode >> 2 & 0o111)
                self.assertEqual(self.mode(f"{directory}/{self.names(directory)[0]}"), mode)

    def test_a_private_directory_makes_its_files_private(self):
        self.write_with("in/sub/a", 0o644)
        (self.dir / "in/sub").chmod(0o700)
        self.run_ok("dedup", "in", "-o", "out")
        self.assertEqual(self.mode("out"), 0o600)

    @unittest.skipUnless(os.geteuid() == 0, "needs to choose a file's group")
    def test_another_group_gains_nothing(self):
        self.write_with("in", 0o640)
        os.chown(self.dir / "in", -1, 12345)
        self.run_ok("dedup", "in", "-o", "out")
        self.assertEqual(self.mode("out"), 0o600)

    def test_a_replaced_file_keeps_its_access_list(self):
        self.write_with("in", 0o600)
        self.write_with("plain", 0o640)
        self.set_access("in", "-m", "u:12345:r")
        self.run_ok("dedup", "in", "-o", "new")
        self.assertEqual(self.mode("new"), 0o600)
        (self.dir / "directory").mkdir(0o700)
        self.set_access("directory", "-m", "u:12345:rx,d:u:12345:r")
        self.set_access(".", "-m", "d:u:54321:rw")
        for option, name in (("-o", "in"), ("-o", "plain"), ("--output-dir", "directory")):
            before = self.access_list(name)
            self.run_ok("dedup", "in", option, name)
            self.assertEqual(self.access_list(name), before)

    def test_what_a_killed_job_leaves_is_private_and_goes_with_the_rerun(self):
        self.write_with("in", 0o644)
        for args, env in ((["--output-dir", "directory"], {}), (["-o", "file"], NO_TMPFILE)):
            before = self.names()
            done = self.launch("dedup", "in", *args, env=env | fault("SIGKILL", 5 - 3 * len(env)))
            self.assertEqual(done.returncode, -signal.SIGKILL)
            (left,) = set(self.names()) - set(before)
            self.assertEqual(self.mode(left), 0o644 if env else 0o700)
            self.run_ok("dedup", "in", *args, env=env)
            self.assertEqual(self.names(), sorted([*before, args[1]]))

    def test_a_running_jobs_directory_is_left_alone(self):
        os.mkfifo(self.dir / "fifo")
        first = self.start("dedup", "fifo", "--output-dir", "out")
        with open(self.dir / "fifo", "wb") as fifo:
            self.run_failing(
                "dedup", self.write("bad", "x"), "--type", "u32", "--output-dir", "out"
            )
            fifo.write(b"a\n")
        self.finish(first)
        self.assertEqual(self.read("out/fifo"), b"a\n")

    def test_a_local_file_system_without_unnamed_files_is_not_waited_for(self):
        self.run_ok("dedup", "-o", "out", env=NO_TMPFILE | fault("sync", 1))
