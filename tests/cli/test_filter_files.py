"""Saved filters: their bytes, and what is refused."""

import os
import re
import struct
import zlib

from helpers import BACKENDS, GOLDEN, ProcessCase, flipped, lines

GOLDEN_KEYS = lines([*range(100), *range(10)])
GOLDEN_OPTIONS = ("--capacity", 100, "--error", "1e-6", "--seed", 7)
KINDS = ("bloom", "counter")


def golden(kind):
    return (GOLDEN / f"{kind}-v1.filter").read_bytes()


def with_field(content, offset, layout, value):
    """The file with one header field changed, and a checksum to match."""
    header = bytearray(content[:60])
    struct.pack_into(layout, header, offset, value)
    return header + struct.pack("<I", zlib.crc32(header)) + content[64:]


def capacity_in(message):
    return int(re.search(r"--capacity (\d+)", message)[1])


class FilterFiles(ProcessCase):
    def build(self, name, text, *args, **options):
        self.run_ok("filter", "build", "-o", name, *args, stdin=text, **options)
        return self.read(name)

    def assert_refused(self, content, problem):
        self.write("f", content)
        for args in (["info", "f"], ["query", "f"], ["add", "f"], ["merge", "f", "-o", "g"]):
            self.assertIn(f'"f" {problem}', self.run_failing("filter", *args, stdin=lines([1])))
            self.assertEqual((self.names(), self.read("f")), (["f"], content))

    def test_both_backends_write_the_golden_files(self):
        for kind in KINDS:
            for backend in BACKENDS:
                built = self.build(
                    "f", GOLDEN_KEYS, "--kind", kind, *GOLDEN_OPTIONS, backend=backend
                )
                self.assertEqual(built, golden(kind))

    def test_both_backends_read_the_golden_files(self):
        for kind in KINDS:
            self.write(kind, golden(kind))
        for backend in BACKENDS:
            for args, expected in (
                (["bloom"], lines(range(100))),
                (["bloom", "--absent"], lines(range(100, 200))),
                (["counter"], lines(range(100))),
                (["counter", "--repeated"], lines(range(10))),
            ):
                found = self.run_ok(
                    "filter", "query", *args, stdin=lines(range(200)), backend=backend
                )
                self.assertEqual(found, expected)
        marked = self.run_ok("filter", "query", "counter", "--mark", stdin=lines([0, 50, 150]))
        self.assertEqual(marked, b"2\tkey-0\n1\tkey-50\n0\tkey-150\n")
        self.run_failing("filter", "query", "bloom", "--repeated", status=2)

    def test_info_agrees_with_the_plan_and_the_bytes(self):
        for kind in KINDS:
            content = golden(kind)
            info = self.run_json("filter", "info", self.write("f", content))
            plan = self.run_json("filter", "plan", "--kind", kind, "--capacity", 100)
            for name in ("kind", "bytes", "bits", "hashes", "capacity", "error"):
                self.assertEqual(info[name], plan[name])
            self.assertEqual((info["kind"], info["bytes"], info["seed"]), (kind, len(content), 7))
            self.assertEqual(content[-4:], struct.pack("<I", zlib.crc32(content[64:-4])))
            if kind == "bloom":
                set_bits = int.from_bytes(content[64:-4], "little").bit_count()
                self.assertEqual(info["fill"], set_bits / info["bits"])

    def test_merging_and_adding_give_the_file_of_one_build(self):
        for kind in KINDS:
            self.build("a", lines(range(100)), "--kind", kind, *GOLDEN_OPTIONS)
            self.build("b", lines(range(10)), "--kind", kind, *GOLDEN_OPTIONS)
            self.run_ok("filter", "merge", "a", "b", "-o", "both")
            self.run_ok("filter", "add", "a", stdin=lines(range(10)), backend="simulated")
            self.assertEqual((self.read("both"), self.read("a")), (golden(kind), golden(kind)))

    def test_add_new_writes_each_new_record_once(self):
        for backend in BACKENDS:
            self.build("f", lines([1]), "--capacity", 100)
            args = ("filter", "add", "f", "--new")
            new = self.run_ok(*args, stdin=lines([3, 1, 2, 3]), backend=backend)
            self.assertEqual(new, lines([3, 2]))
            self.assertEqual(self.run_ok(*args, stdin=lines(range(5))), lines([0, 4]))

    def test_a_closed_pipe_saves_nothing(self):
        before = self.build("f", b"", "--capacity", 100)
        self.write("in", lines([1]))
        self.launch_into_closed_pipe("filter", "add", "f", "in", "--new", status=1)
        self.assertEqual(self.read("f"), before)

    def test_an_output_may_not_replace_the_filter_or_its_input(self):
        before = self.build("f", b"", "--capacity", 100)
        self.write("in", lines([1]))
        self.run_failing("filter", "add", "f", "in", "--new", "-o", "f", status=2)
        self.run_failing("filter", "query", "f", "in", "-o", "f", status=2)
        self.run_failing("filter", "build", "in", "-o", "in", status=2)
        self.assertEqual((self.read("f"), self.read("in")), (before, lines([1])))

    def test_damaged_cut_and_newer_files(self):
        good = golden("bloom")
        self.assert_refused(flipped(good, 8 * 25), "is damaged: its header fails the checksum")
        self.assert_refused(flipped(good, 8 * 100), "is damaged: its bits fail the checksum")
        self.assert_refused(good + b"\0", "is damaged")
        self.assert_refused(good[:-1], "is cut short")
        self.assert_refused(good[:20], "is cut short")
        self.assert_refused(b"", "is not a keysieve filter file")
        self.assert_refused(lines(range(100)), "is not a keysieve filter file")
        self.assert_refused(with_field(good, 8, "<I", 5), "has format version 5")

    def test_the_second_version_has_column_orders(self):
        good = (GOLDEN / "bloom-v2.filter").read_bytes()
        for backend in BACKENDS:
            built = self.build(
                "f", b"a,b\n1,2\n", "--format", "csv", *GOLDEN_OPTIONS, backend=backend
            )
            self.assertEqual(built, good)
        found = self.run_ok("filter", "query", "f", self.write("t.csv", "b,a\n1,2\n2,1\n"))
        self.assertEqual(found, b"b,a\n2,1\n")
        os.remove(self.dir / "t.csv")
        self.assert_refused(flipped(good, 8 * (len(good) - 9)), "is damaged")
        self.assert_refused(flipped(good, 8 * (len(good) - 27)), "is damaged")

    def test_absurd_headers(self):
        good = golden("bloom")
        self.assert_refused(with_field(good, 16, "<Q", 2**31), "is cut short")
        for field in ((16, "<Q", 2**63), (16, "<Q", 0), (14, "<H", 33), (40, "<d", float("nan"))):
            self.assert_refused(with_field(good, *field), "is damaged: its header has impossible")

    def test_unlike_filters_do_not_merge(self):
        self.build("a", b"", "--capacity", 100)
        for args in (["--seed", 1], ["--kind", "counter"], ["--error", 0.1], ["-i"], ["--trim"]):
            self.build("b", b"", "--capacity", 100, *args)
            message = self.run_failing("filter", "merge", "a", "b", "-o", "c")
            self.assertRegex(message, '"a" has .* but "b" has ')
            self.assertEqual(self.names(), ["a", "b"])

    def test_overfilling_names_a_capacity_that_is_enough(self):
        self.write("in", lines(range(2000)))
        before = self.build("a", lines(range(1000)), "--capacity", 1000)
        self.build("b", lines(range(1000, 2000)), "--capacity", 1000)
        for args in (
            ["build", "in", "--capacity", 1000, "-o", "a"],
            ["add", "a", "in"],
            ["add", "a", "in", "--new", "-o", "new"],
            ["merge", "a", "b", "-o", "a"],
        ):
            message = self.run_failing("filter", *args)
            self.assertIn('"a" would overfill', message)
            self.assertIn(capacity_in(message), range(2000, 2400))
            self.assertEqual((self.names(), self.read("a")), (["a", "b", "in"], before))

    def test_bits_promise_nothing_and_never_stop(self):
        self.build("f", lines(range(10_000)), "--bits", 256, "--hashes", 1)
        info = self.run_json("filter", "info", "f")
        self.assertEqual((info["fill"], info["capacity"], info["estimated_keys"]), (1, None, None))

    def test_capacity_defaults_to_the_records_of_a_file(self):
        self.run_ok("filter", "build", self.write("in", GOLDEN_KEYS), "-o", "f")
        self.assertEqual(self.run_json("filter", "info", "f")["capacity"], 110)
        self.assertIn("--capacity", self.run_failing("filter", "build", "-o", "g", status=2))

    def test_a_filter_larger_than_the_memory_cap(self):
        # The file is refused before its bits are read, so they can be a hole.
        with open(self.dir / "f", "wb") as file:
            small = self.build("small", b"", "--bits", 256, "--hashes", 8)
            file.write(with_field(small, 16, "<Q", 2**22)[:64])
            file.truncate(64 + 2**27 + 4)
        for args in (["query", "f"], ["add", "f"], ["build", "--capacity", "1e8", "-o", "g"]):
            message = self.run_failing("filter", *args, "--memory", "64M")
            self.assertRegex(message, r"does not fit the memory cap .* it needs --memory \d+M")
        self.assertEqual(self.names(), ["f", "small"])

    def test_two_adds_at_once_keep_both_sets_of_keys(self):
        self.build("f", b"", *GOLDEN_OPTIONS)
        first = self.start("filter", "add", "f", "--new")
        first.stdin.write(lines([0]))
        first.stdin.flush()
        self.assertEqual(first.stdout.readline(), lines([0]))
        second = self.start("filter", "add", "f", self.write("in", lines(range(50, 100))))
        self.assertIn(b"waiting for another job", second.stderr.readline())
        self.finish(first, lines(range(1, 50)))
        self.finish(second)
        self.assertEqual(self.read("f"), golden("bloom"))

    def test_saved_settings_apply_and_others_are_refused(self):
        self.build("f", " Straße\n".encode(), "--capacity", 10, "-i", "--trim")
        self.assertEqual(self.run_ok("filter", "query", "f", stdin=b"STRASSE \nx\n"), b"STRASSE \n")
        self.build("g", b"7\n", "--capacity", 10, "--type", "u64")
        self.assertEqual(self.run_ok("filter", "query", "g", stdin=b"007\n8\n"), b"007\n")
        for verb in ("query", "add"):
            for args in (["--trim"], ["--type", "u32"]):
                message = self.run_failing("filter", verb, "g", *args)
                self.assertIn('"g" was built with --type u64, and', message)

    def test_approx_stops_at_the_first_new_record_past_the_capacity(self):
        self.write("in", lines([*range(100), *range(300)]))
        args = ("dedup", "--approx", "in", "--threads", 3, "--capacity")
        for backend in BACKENDS:
            for block in (None, 256):
                done = self.launch(*args, 100, backend=backend, block=block)
                self.assertEqual((done.returncode, done.stdout), (1, lines(range(100))))
                self.assertEqual(capacity_in(done.stderr.decode()), 400)
        self.run_failing(*args, 299, "-o", "out")
        self.assertEqual(self.names(), ["in"])
        self.assertEqual(self.run_ok(*args, 300), lines(range(300)))
