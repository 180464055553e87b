"""What a user sees: edge cases, errors, exit statuses, standard error and kinds of output."""

import json
import os
import pty
import resource
import select
import stat
import struct
import subprocess
import unittest

from harness import DATA, PROGRAM, SANITIZED, needs_data
from helpers import BACKENDS, ProcessCase, first_of_each, lines


def counts(records, distinct, once):
    return {"records": records, "distinct": distinct, "once": once, "repeated": distinct - once}


class EdgeCases(ProcessCase):
    def assert_dedup(self, text, expected, *args):
        self.write("in", text)
        for backend in BACKENDS:
            self.assertEqual(self.run_ok("dedup", "in", *args, backend=backend), expected)
            self.assertEqual(self.run_ok("dedup", *args, stdin=text, backend=backend), expected)

    def test_empty_input(self):
        self.assert_dedup(b"", b"")
        self.assert_dedup(b"", b"", "--approx", "--capacity", 1)
        self.assertEqual(self.run_json("count"), counts(0, 0, 0))
        self.assertEqual(self.run_ok("top"), b"")
        self.run_ok("dedup", "-o", "out")
        self.assertEqual(self.read("out"), b"")

    def test_no_final_newline(self):
        self.assert_dedup(b"a\nb", b"a\nb\n")
        self.assert_dedup(b"a\nb\na", b"a\nb\n")
        inputs = (self.write("one", "a"), "-", self.write("two", "b\nc"))
        self.assertEqual(self.run_ok("dedup", *inputs, stdin=b"b"), b"a\nb\nc\n")

    def test_crlf_is_kept_but_is_no_part_of_the_key(self):
        self.assert_dedup(b"a\r\nb\na\nb\r\n\r\n\na\rb\n", b"a\r\nb\n\r\na\rb\n")

    def test_nul_bytes(self):
        self.assert_dedup(b"a\0b\na\0c\na\na\0\na\0b\n", b"a\0b\na\0c\na\na\0\n")
        self.assert_dedup(b"a\nb\0a\0a\nb\0a", b"a\nb\0a\0", "-z")

    def test_invalid_utf8(self):
        for args in ([], ["--trim"]):
            self.assert_dedup(b"\xc3\n\xff\n\xfe\n\xc3\n", b"\xc3\n\xff\n\xfe\n", *args)

    def test_integers(self):
        self.assert_dedup(b"7\n007\n+7\n-7\n-0\n0\n", b"7\n-7\n-0\n", "--type", "i32")
        given, kept = struct.pack("<4I", 10, 0, 10, 2**32 - 1), struct.pack("<3I", 10, 0, 2**32 - 1)
        self.assert_dedup(given, kept, "--format", "binary", "--type", "u32")

    @unittest.skipIf(SANITIZED, "a big input")
    def test_a_line_of_100_megabytes(self):
        long = b"x" * 100_000_000
        self.write("in", b"a\n" + long + b"\na\n" + long + b"\nb\n")
        self.run_ok("dedup", "in", "-o", "out", "--memory", "2G")
        self.assertTrue(self.read("out") == b"a\n" + long + b"\nb\n")

    @needs_data
    def test_the_dotgov_lists(self):
        files = sorted((DATA / "dotgov").glob("*.txt"))
        for backend in BACKENDS:
            found = json.loads(self.run_ok("count", *files, "--json", backend=backend))
            self.assertEqual(found, counts(269_836, 205_893, 167_717))
        self.assertEqual(self.run_ok("dedup", *files).count(b"\n"), 205_893)


class Words(ProcessCase):
    def test_an_empty_value_does_not_take_the_next_word(self):
        self.write("in", "a\nb\na\n")
        for option in ("--output", "--dropped", "--report", "--output-dir", "--seen"):
            joined, apart = (self.launch("dedup", *o, "in") for o in ([option + "="], [option, ""]))
            self.assertEqual((joined.returncode, joined.stdout), (apart.returncode, apart.stdout))
            self.assertEqual(self.read("in"), b"a\nb\na\n")

    def test_a_value_may_look_like_an_option(self):
        self.write("t.csv", "k\n--a=\n--a=\n++\n++\nx\nx\n")
        output = self.run_ok("dedup", "t.csv", "-k", "k", "--null=--a=", "--null", "++")
        self.assertEqual(output, b"k\n--a=\n--a=\n++\n++\nx\n")

    def test_any_word_may_name_a_file(self):
        self.write("b", "x\n")
        for name in ("++", "help", "count", "filter", "add"):
            self.write(name, "x\ny\n")
            self.assertEqual(self.run_ok("subtract", name, "b"), b"y\n")
            self.assertEqual(self.run_ok("dedup", "b", name, "--keep", "none"), b"y\n")

    def test_a_command_comes_first(self):
        for words in (("seen", "chekc", "add"), ("set", "seen", "add"), ("in", "dedup")):
            self.run_failing(*words, status=2)


class Errors(ProcessCase):
    def failure(self, *args, **options):
        """Returns the message of a dedup, which must leave no output."""
        before = self.names()
        message = self.run_failing("dedup", *args, "-o", "out", **options)
        self.assertEqual((self.names(), message.count("\n")), (before, 1))
        return message

    def test_a_missing_file(self):
        self.write("in", "a\n")
        self.assertIn('cannot read "gone": No such file', self.failure("in", "gone"))
        self.assertEqual(self.launch("dedup", "in", "gone").stdout, b"")
        self.assertIn('cannot write "no/out"', self.run_failing("dedup", "in", "-o", "no/out"))

    def test_control_characters_are_escaped(self):
        self.assertIn(r'"a\x1b[2J"', self.failure("a\x1b[2J"))
        self.assertIn(r'"\x1b[2J"', self.failure("--type", "u32", stdin=b"\x1b[2J\n"))

    def test_a_bad_integer_is_named_with_its_line(self):
        for kind, bad, problem in (
            ("u32", "12x", "is not an integer"),
            ("u32", "4294967296", "is out of range"),
            ("i32", "-2147483649", "is out of range"),
            ("u64", "-1", "is out of range"),
            ("u64", "18446744073709551616", "is out of range"),
            ("i64", "9223372036854775808", "is out of range"),
        ):
            self.write("in", "1\n" * 5000 + f"{bad}\nlater\n")
            for backend in BACKENDS:
                message = self.failure("in", "--type", kind, block=1024, backend=backend)
                self.assertIn(f'"in", line 5001: "{bad}" {problem}', message)

    def test_a_binary_file_cut_in_mid_key(self):
        message = self.failure(self.write("in", bytes(19)), "--format", "binary", "--type", "u64")
        self.assertIn('"in": it ends 3 bytes into a key of 8 bytes', message)

    def test_a_full_disk(self):
        self.write("in", lines(range(10_000)))
        for name in ("dedup", "count", "top", "fingerprint"):
            message = self.run_failing(name, "in", "-o", "/dev/full")
            self.assertIn('cannot write "/dev/full": No space left', message)
        with open("/dev/full", "wb") as full:
            _, message = self.finish(self.start("dedup", "in", stdout=full), status=1)
        self.assertIn(b"cannot write standard output: No space left", message)

    def test_a_limit_on_file_size(self):
        self.write("in", lines(range(10_000)))
        self.write("out", "old\n")
        message = self.failure(
            "in", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        )
        self.assertIn('cannot write "out": File too large', message)
        self.assertEqual(self.read("out"), b"old\n")

    def test_device_gpu_without_a_gpu(self):
        if self.launch("count", "--device", "gpu").returncode == 0:
            self.skipTest("a GPU is usable")
        self.assertIn("--device gpu cannot be used", self.failure("--device", "gpu"))

    def test_wrong_usage(self):
        self.write("in", "a\n")
        for words, hint in (
            ("", "name a command"),
            ("frob", "no command"),
            ("filter", "build, add, query"),
            ("dedup --frob", "--help"),
            ("dedup --keep middle", "first|last|none"),
            ("dedup --threads 0", "--threads"),
            ("dedup --memory lots", "512M"),
            ("dedup --device tpu", "gpu:N"),
            ("dedup -k id", "--format"),
            ("dedup --format binary", "--type"),
            ("dedup - -", "only once"),
            ("dedup --read-only", "--seen"),
            ("dedup --approx", "--capacity"),
            ("dedup in --approx --keep last", "--keep"),
            ("dedup in --approx --seen set", "--seen"),
            ("dedup in --approx --error 2", "--error"),
            ("dedup in --capacity 5", "--approx"),
            ("dedup in -o out --dropped out", "--dropped"),
            ("dedup in --dropped in", "--dropped"),
            ("dedup in -o out --output-dir directory", "not both"),
            ("dedup in --report in", "--report"),
            ("intersect in", "usage"),
            ("split in -n 2", "--output-dir"),
            ("split in -n 0 --output-dir directory", "-n"),
            ("filter build in", "-o"),
            ("filter build in -o f --bits 1e3 --hashes 33", "1 to 32"),
        ):
            with self.subTest(words):
                self.assertIn(hint, self.run_failing(*words.split(), status=2))
                self.assertEqual((self.names(), self.read("in")), (["in"], b"a\n"))


class StandardError(ProcessCase):
    def test_the_summary(self):
        text = lines([*range(1000), *range(500)])
        self.assertRegex(
            self.launch("dedup", stdin=text).stderr,
            rb"\Akeysieve: 1,500 records in, 1,000 out, lines, [\d.]+ s, [\d.]+ \w+/s, cpu.*\n\Z",
        )
        self.assertEqual(self.launch("dedup", "-q", stdin=text).stderr, b"")

    def test_the_report(self):
        self.run_ok("dedup", "-q", "--report", "report", "--threads", 2, stdin=b"a\nb\na\n")
        report = json.loads(self.read("report"))
        phases = report.pop("phase_seconds")
        self.assertEqual(list(phases), ["startup", "reading", "copying", "grouping", "writing"])
        self.assertAlmostEqual(sum(phases.values()), report["seconds"])
        self.assertEqual(phases.pop("copying"), 0)
        self.assertGreater(min(phases.values()), 0)
        self.assertAlmostEqual(report.pop("seconds") * report.pop("records_per_second"), 3)
        self.assertRegex(report.pop("device"), "^cpu")
        expected = {
            "command": "dedup",
            "records_in": 3,
            "records_out": 2,
            "records_without_key": 0,
            "bytes_in": 6,
            "bytes_spilled": 0,
            "format": "lines",
            "threads": 2,
            "files": [{"path": "-", "records_in": 3, "records_out": 2}],
        }
        self.assertEqual(report, expected)

    def test_a_failed_job_writes_no_report(self):
        self.run_failing("dedup", "gone", "--report", "report")
        self.assertEqual(self.names(), [])

    def test_the_progress_bar(self):
        self.write("in", lines(range(300_000)))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        job = self.start("dedup", "in", stderr=terminal, block=4096)
        # Taking the output slowly makes the job last until the bar appears.
        while not select.select([screen], [], [], 0.05)[0]:
            job.stdout.read(16384)
        self.finish(job)
        shown = b""
        while not shown.endswith(b"\n"):
            shown += os.read(screen, 65536)
        self.assertRegex(shown, rb"\[[#-]{16}\] +\d+% \d+:\d\d left, [\d,]+ records")
        self.assertIn(b"\r\x1b[Kkeysieve: 300,000 records in", shown)


class Pipes(ProcessCase):
    def test_a_slow_pipe_streams(self):
        for backend in BACKENDS:
            job = self.start("dedup", backend=backend)
            for sent, expected in ((b"a\n", b"a\n"), (b"a\nb\nc", b"b\n"), (b"d\n", b"cd\n")):
                job.stdin.write(sent)
                job.stdin.flush()
                self.assertEqual(job.stdout.readline(), expected)
            self.assertEqual(self.finish(job)[0], b"")

    def test_two_passes_over_a_pipe_say_so(self):
        done = self.launch("dedup", "--keep", "last", stdin=b"a\nb\na\n")
        self.assertEqual(done.stdout, b"b\na\n")
        self.assertIn(b"output waits", done.stderr)

    def test_a_closed_pipe_ends_the_job_quietly(self):
        self.write("in", lines(range(100_000)))
        for name in ("dedup", "count", "top", "fingerprint"):
            self.assertEqual(self.launch_into_closed_pipe(name, "in"), b"")

    def test_a_closed_pipe_ends_the_job_while_its_input_is_silent(self):
        job = self.start("dedup", "--threads", 2)
        job.stdout.close()
        job.stdin.write(b"a\n")
        job.stdin.flush()
        self.assertEqual(job.wait(timeout=120), 0)

    def test_closed_standard_streams_do_not_damage_a_file(self):
        self.write("in", "a\na\n")
        script = '"$0" dedup in -o out <&- >&- 2>&-'
        subprocess.run(["sh", "-c", script, PROGRAM], cwd=self.dir, check=True)
        self.assertEqual(self.read("out"), b"a\n")


class Outputs(ProcessCase):
    TEXT = lines([1, 2, 1])
    KEPT = first_of_each(TEXT)

    def dedup_to(self, name, **options):
        return self.run_ok("dedup", "-o", name, stdin=self.TEXT, **options)

    def test_permissions(self):
        self.dedup_to("out", preexec_fn=lambda: os.umask(0o027))
        self.assertEqual(self.mode("out"), 0o640)
        for mode in (0o600, 0o664):
            (self.dir / "out").chmod(mode)
            self.dedup_to("out")
            self.assertEqual(self.mode("out"), mode)

    def test_a_symlink_is_written_through(self):
        self.write("sub/old", "old\n")
        for target in ("old", "new"):
            link = self.dir / f"sub/to-{target}"
            link.symlink_to(target)
            self.dedup_to(link)
            self.assertEqual((os.readlink(link), self.read(f"sub/{target}")), (target, self.KEPT))

    def test_devices(self):
        self.assertEqual(self.dedup_to("/dev/null"), b"")
        self.assertTrue(stat.S_ISCHR(os.stat("/dev/null").st_mode))
        self.assertEqual(self.dedup_to("/dev/stdout"), self.KEPT)

    def test_a_fifo(self):
        os.mkfifo(self.dir / "fifo")
        job = self.start("dedup", self.write("in", self.TEXT), "-o", "fifo")
        self.assertEqual(self.read("fifo"), self.KEPT)
        self.finish(job)
        self.assertTrue((self.dir / "fifo").is_fifo())

    def test_an_output_directory_is_absent_or_empty(self):
        self.write("in", self.TEXT)
        (self.dir / "out").mkdir(0o750)
        self.run_ok("dedup", "in", "--output-dir", "out/")
        self.assertEqual((self.read("out/in"), self.mode("out")), (self.KEPT, 0o750))
        self.assertIn(
            "not an empty directory", self.run_failing("dedup", "in", "--output-dir", "out")
        )
        self.assertEqual((self.names(), self.names("out")), (["in", "out"], ["in"]))


class Advice(ProcessCase):
    def test_a_missing_field_of_b_names_its_option(self):
        a, b = self.write("a.jsonl", '{"x":1}\n'), self.write("b.jsonl", '{"y":1}\n')
        message = self.run_failing("subtract", a, b, "-kx", "--other-key=z")
        self.assertRegex(message, r'"z"; check --other-key\n')
        self.assertIn("check --key or --other-key", self.run_failing("subtract", a, b, "-kx"))

    def test_a_directory_as_the_output_file(self):
        (self.dir / "old").mkdir()
        for name in "new/", "old":
            self.assertIn("use --output-dir", self.run_failing("dedup", "-o", name, stdin=b"a\n"))

    def test_a_repeated_option(self):
        message = self.run_failing("dedup", "-oa", "-ob", status=2)
        self.assertIn('--output takes one value, but is given again as "b"', message)
