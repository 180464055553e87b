"""Fails or kills each command that writes, at each of its system and device calls in turn.

Unless KEYSIEVE_EVERY_FAULT is set, some calls are only sampled: those of a job that spills, which
repeats them for each partition, those of a job much like another, and small allocations.
The small allocations of a job that spills always are.
"""

import bz2
import collections
import gzip
import itertools
import lzma
import os
import re
import shutil
import signal
import sys

from harness import SANITIZED
from helpers import BACKENDS, ProcessCase, fault, first_of_each, flipped, lines

EVERY_FAULT = bool(os.environ.get("KEYSIEVE_EVERY_FAULT"))
STEP = 23 if SANITIZED else 1
HEAP_STEP = 41
ERRORS = ("no-space", "io-error", "short", "sync", "rename", "memory", "heap")
SIGNALS = ("SIGKILL", "SIGTERM", "SIGINT")
DEVICE = ("device-error", "device-memory")
NO_TMPFILE = {"KEYSIEVE_TEST_NO_TMPFILE": 1}

INPUT = lines([*range(100), *range(50, 150)])
KEPT = lines(range(150))
DROPPED = lines(range(50, 100))
SIZE = ("--capacity", 1000)
SMALL_BUFFERS = ("--memory", "64M")  # too little for a GPU

tried = collections.Counter()


def tearDownModule():
    counts = ", ".join(f"{kind} {count}" for kind, count in tried.items())
    print(f"\nfaults tried: {counts}; {tried.total()} in all", file=sys.stderr)


class FaultCase(ProcessCase):
    """A state is a dict of relative path to content; a directory's content is None."""

    spills = False
    like_another = False
    # These may fail without harm, as when an input cannot be closed.
    tolerated = ("io-error", "heap")

    def setUp(self):
        super().setUp()
        self.work_in_memory()
        self.marker = self.dir / "fired"
        self.dir /= "job"
        self.write("in", INPUT)

    def state(self):
        return {
            str(path.relative_to(self.dir)): None if path.is_dir() else path.read_bytes()
            for path in sorted(self.dir.rglob("*"))
        }

    def restore(self, state):
        shutil.rmtree(self.dir)
        self.dir.mkdir()
        for name, content in state.items():
            if content is None:
                (self.dir / name).mkdir()
            else:
                self.write(name, content)

    def launch_with(self, kind, at, args, options):
        """Returns the run, and whether its fault came."""
        env = options.get("env", {}) | fault(kind, at, self.marker)
        if kind == "device-error":
            env["KEYSIEVE_TEST_DEVICE_FAULT"] = at
        elif kind == "device-memory":
            env["KEYSIEVE_TEST_DEVICE_ALLOCATIONS"] = at - 1
        backend = "simulated" if kind in DEVICE else "cpu"
        self.marker.unlink(missing_ok=True)
        done = self.launch(*args, **{**options, "backend": backend, "env": env})
        return done, self.marker.exists()

    def call_numbers(self, kind):
        sampled = kind == "heap" and (self.spills or not EVERY_FAULT)
        step = STEP * (HEAP_STEP if sampled else 1)
        thin_out = (self.spills or self.like_another) and not EVERY_FAULT
        at = 1 + tried.total() % step
        while True:
            yield at
            at += step + (at // 2 if thin_out else 0)

    def sweep(self, args, check, kinds, options):
        """Calls check(kind, run) after each fault, from the same start."""
        before = self.state()
        for kind in kinds:
            for at in self.call_numbers(kind):
                if self.state() != before:
                    self.restore(before)
                done, fired = self.launch_with(kind, at, args, options)
                try:
                    self.check_status(kind, done, fired)
                    check(kind, done)
                except AssertionError as error:
                    self.fail(f"{kind} at call {at}: {done.stderr}: {error}")
                if not fired:
                    break
                tried[kind] += 1

    def check_status(self, kind, done, fired):
        if not fired or kind == "short":
            allowed = {0}
        elif kind == "SIGKILL":
            allowed = {-signal.SIGKILL}
        elif kind in SIGNALS:
            allowed = {-signal.Signals[kind], 0}  # the job may end before the signal acts
        elif kind in self.tolerated:
            allowed = {1, 0}
        else:
            allowed = {1}
        self.assertIn(done.returncode, allowed)
        if done.returncode == 1:
            self.assertRegex(done.stderr, rb"\A(keysieve: .+\n)+\Z")

    @staticmethod
    def without_leftovers(state, kind):
        if kind != "SIGKILL":
            return state
        return {name: content for name, content in state.items() if ".keysieve-" not in name}


class Outputs(FaultCase):
    def try_all(self, *args, expect, order=None, kinds=ERRORS + SIGNALS, **options):
        """`expect` has the files that the job writes, and `order` the steps they appear in."""
        args = (*args, "--threads", 2) if "merge" not in args else args
        options.setdefault("block", 1024)
        before = self.state()
        steps = [before]
        for names in order or [expect]:
            steps.append(steps[-1] | {name: expect[name] for name in names})

        def check(kind, done):
            found = self.state()
            state = self.without_leftovers(found, kind)
            self.assertIn(state, steps[-1:] if done.returncode == 0 else steps)
            if state == steps[-1] != before:
                # Writing the summary allocates too.
                if done.returncode == 1 and kind != "heap":
                    self.assertIn(b"is in place", done.stderr)
            elif found != before:
                self.run_ok(*args, **options)
                again = self.state()
                if "--output-dir" not in args:
                    again = self.without_leftovers(again, kind)
                self.assertEqual(again, steps[-1])

        self.sweep(args, check, kinds, options)
        self.restore(before)

    def result_of(self, *args):
        """The files that a run without faults writes."""
        before = self.state()
        self.run_ok(*args)
        after = self.state()
        self.restore(before)
        return {name: after[name] for name in after if before.get(name, "absent") != after[name]}

    def try_on_device(self, *args, block=None, **options):
        self.try_all(*args, kinds=DEVICE, block=block, **options)

    def try_on_both(self, *args, **options):
        self.try_all(*args, **options)
        self.try_on_device(*args, **options)

    def filter_of(self, text, *args):
        return self.run_ok("filter", "build", *SIZE, *args, "-o", "-", stdin=text)

    def test_dedup_to_a_new_file(self):
        self.try_on_both("dedup", "in", "-o", "out", expect={"out": KEPT})

    def test_dedup_over_a_file(self):
        self.write("out", "old\n")
        self.try_all("dedup", "in", "-o", "out", expect={"out": KEPT})
        self.like_another = True
        self.try_on_device("dedup", "in", "-o", "out", expect={"out": KEPT})

    def test_dedup_without_unnamed_files(self):
        self.write("out", "old\n")
        self.try_all("dedup", "in", "-o", "out", expect={"out": KEPT}, env=NO_TMPFILE)

    def test_a_sync_that_fails_during_the_job_is_not_forgotten(self):
        """The system reports a lost write once, so the last sync succeeds."""
        self.write("out", "old\n")
        before = self.state()
        job = self.start("dedup", "-o", "out", env=fault("sync", 1, self.marker))
        for number in range(100_000):
            job.stdin.write(b"%1000d\n" % number)
            if self.marker.exists():
                break
        self.assertTrue(self.marker.exists())
        self.assertIn(b'cannot save "out"', self.finish(job, status=1)[1])
        self.assertEqual(self.state(), before)

    def test_dedup_in_place_saves_the_dropped_records_first(self):
        expect = {"in": KEPT, "rest": DROPPED}
        args = ("dedup", "in", "-o", "in", "--dropped", "rest")
        self.try_on_both(*args, expect=expect, order=[["rest"], ["in"]])

    def test_dedup_compressed(self):
        self.write("in.gz", gzip.compress(INPUT))
        args = ("dedup", "in.gz", "-o", "out.gz")
        expect = self.result_of(*args)
        self.assertEqual(gzip.decompress(expect["out.gz"]), KEPT)
        self.try_all(*args, expect=expect)

    def test_dedup_from_xz_to_bzip2(self):
        self.like_another = True
        self.write("in.xz", lzma.compress(INPUT))
        args = ("dedup", "in.xz", "-o", "out.bz2")
        expect = self.result_of(*args)
        self.assertEqual(bz2.decompress(expect["out.bz2"]), KEPT)
        self.try_all(*args, expect=expect, kinds=("memory", "io-error"))

    def test_dedup_to_a_directory(self):
        self.write("all/a", lines(range(100)))
        self.write("all/sub/b", lines(range(50, 150)))
        expect = {
            "out": None,
            "out/a": lines(range(100)),
            "out/sub": None,
            "out/sub/b": lines(range(100, 150)),
        }
        self.try_all("dedup", "all", "--output-dir", "out", expect=expect)

    def test_dedup_that_spills(self):
        self.spills = True
        text = lines([*range(4000), *range(2000)])
        self.write("in", text)
        args = ("dedup", "in", "-o", "out", "--temp-dir", ".")
        options = {"table": 32768, "block": 32768}
        for backend in BACKENDS:
            self.assertIn(b"spilled", self.launch(*args, backend=backend, **options).stderr)
            os.remove(self.dir / "out")
        expect = {"out": first_of_each(text)}
        self.try_all(*args, *SMALL_BUFFERS, expect=expect, **options)
        self.try_on_device(*args, expect=expect, **options)

    def test_partitions_that_take_over_from_the_table(self):
        self.spills = True
        self.write("in", lines([*range(3000), 7]))
        self.write("other", lines(range(2900, 4000)))
        options = {"table": 32768, "block": 8192, "env": {"KEYSIEVE_TEST_TABLE_RECORDS": 100}}
        for args, output in (
            (("top", "in", "-n", 1), b"2\tkey-7\n"),
            (("intersect", "in", "other", "--unique"), lines(range(2900, 3000))),
        ):
            args = (*args, "-o", "out", "--temp-dir", ".")
            kinds = ("no-space", "io-error", "memory", "heap")
            self.try_all(*args, *SMALL_BUFFERS, expect={"out": output}, kinds=kinds, **options)
            self.try_on_device(*args, expect={"out": output}, **options)

    def test_words_that_spill(self):
        self.spills = True
        self.write("in", lines(range(300)) + lines(range(100)).upper())
        self.write("other", lines(range(10, 300)))
        for args, output in (
            (("dedup", "in", "--near=0.8"), lines(range(300))),
            (("subtract", "in", "other", "--ngram=2"), lines(range(10)) + lines(range(10)).upper()),
        ):
            args = (*args, "-o", "out", "--temp-dir", ".")
            options = {"expect": {"out": output}, "table": 32768, "block": 8192}
            self.try_all(*args, *SMALL_BUFFERS, kinds=("no-space", "io-error", "memory"), **options)
            self.try_on_device(*args, **options)

    def test_matches_are_saved_before_the_output(self):
        self.like_another = True
        for name in "m.csv", "m.parquet":
            args = ("dedup", "in", "-o", "in", "--matches", name)
            kinds = [
                kind for kind in ERRORS + SIGNALS + DEVICE if kind != "heap" or name == "m.csv"
            ]
            self.try_all(*args, expect=self.result_of(*args), order=[[name], ["in"]], kinds=kinds)

    def test_two_passes_over_a_file(self):
        self.like_another = True
        self.write("in", INPUT + lines([7]))
        expect = {"out": lines([*range(7), *range(8, 150), 7])}
        self.try_on_both("dedup", "in", "--keep", "last", "-o", "out", expect=expect)

    def test_two_passes_over_a_pipe(self):
        args = ("dedup", "--keep", "none", "-o", "out", "--temp-dir", ".")
        text = lines([*range(3000), *range(2990)])
        options = {"expect": {"out": lines(range(2990, 3000))}, "stdin": text, "block": 32768}
        self.try_all(*args, *SMALL_BUFFERS, env=NO_TMPFILE, **options)
        self.try_on_device(*args, **options)

    def test_dedup_approximately(self):
        self.try_on_both("dedup", "--approx", *SIZE, "in", "-o", "out", expect={"out": KEPT})

    def test_subtract(self):
        self.write("other", lines(range(10, 150)))
        self.try_on_both("subtract", "in", "other", "-o", "out", expect={"out": lines(range(10))})

    def test_intersect(self):
        self.like_another = True
        self.write("other", lines(range(60)))
        args = ("intersect", "in", "other", "--unique", "-o", "out")
        self.try_on_both(*args, expect={"out": lines(range(60))})

    def test_split(self):
        args = ("split", "in", "-n", 2, "--output-dir", "out")
        expect = self.result_of(*args)
        parts = expect["out/part-00000.txt"] + expect["out/part-00001.txt"]
        self.assertCountEqual(parts.split(), INPUT.split())
        self.try_on_both(*args, expect=expect)

    def test_parquet(self):
        import pyarrow as pa
        import pyarrow.parquet as pq

        self.like_another = True
        pq.write_table(pa.table({"k": INPUT.split()}), self.dir / "in.parquet", row_group_size=70)
        args = ("dedup", "in.parquet", "-o", "out.parquet")
        expect = self.result_of(*args)
        written = pq.read_table(pa.BufferReader(expect["out.parquet"]))
        self.assertEqual(written["k"].to_pylist(), KEPT.split())
        self.try_on_both(*args, expect=expect)

    def test_fingerprint(self):
        self.write("in", "abc\n")
        expect = {"out": b"900150983cd24fb0d6963f7d28e17f72\tabc\n"}
        self.try_on_both("fingerprint", "in", "-o", "out", expect=expect)

    def test_top(self):
        expect = {"out": b"2\tkey-50\n2\tkey-51\n"}
        self.try_on_both("top", "in", "-n", 2, "-o", "out", expect=expect)

    def test_count(self):
        expect = {"out": b"records\t200\ndistinct\t150\nonce\t100\nrepeated\t50\n"}
        self.try_on_both("count", "in", "-o", "out", expect=expect)

    def test_filter_build(self):
        self.write("f", self.filter_of(b"old\n"))
        expect = {"f": self.filter_of(INPUT)}
        self.try_on_both("filter", "build", "in", *SIZE, "-o", "f", expect=expect)

    def test_filter_add(self):
        self.write("f", self.filter_of(DROPPED, "--kind", "counter"))
        expect = {"f": self.filter_of(DROPPED + INPUT, "--kind", "counter")}
        self.try_on_both("filter", "add", "f", "in", expect=expect)

    def test_filter_add_saves_the_new_records_first(self):
        self.write("f", self.filter_of(lines(range(10))))
        expect = {"f": self.filter_of(INPUT), "out": lines(range(10, 150))}
        args = ("filter", "add", "f", "in", "--new", "-o", "out")
        self.try_on_both(*args, expect=expect, order=[["out"], ["f"]])

    def test_filter_query(self):
        self.like_another = True
        self.write("f", self.filter_of(lines(range(10))))
        args = ("filter", "query", "f", "in", "-o", "out")
        self.try_on_both(*args, expect={"out": lines(range(10))})

    def test_filter_merge(self):
        self.write("f", self.filter_of(lines(range(100))))
        self.write("g", self.filter_of(lines(range(50, 150))))
        self.try_all("filter", "merge", "f", "g", "-o", "f", expect={"f": self.filter_of(INPUT)})


class SeenCase(FaultCase):
    tolerated = (*FaultCase.tolerated, "sync")
    set_options = ()

    def unknown(self):
        """The input's records that the set does not hold."""
        if not (self.dir / "set/manifest").exists():
            return KEPT
        return self.run_ok("dedup", "in", "--seen", "set", "--read-only", *self.set_options)

    def strays(self):
        """How many files in the set's directory are not the set's."""
        if not (self.dir / "set/manifest").exists():
            return len(list(self.dir.glob("set/run-*")))
        listed = int.from_bytes(self.read("set/manifest")[12:14], "little")
        return len(set(self.names("set")) - {"manifest", "lock"}) - listed

    def try_all(self, *args, known, kinds=ERRORS + SIGNALS, **options):
        # The new keys outnumber the known ones, so the commit merges the two old runs.
        for end in (known // 2, known) if known else ():
            self.run_ok("seen", "add", "set", *self.set_options, stdin=lines(range(end)))
        before = self.state()
        new = lines(range(known, 150))
        writes = "out" in args
        checked = set()

        def check(kind, done):
            state = self.without_leftovers(self.state(), kind)
            if state == before and done.returncode != 0:
                return
            outside = {name: state[name] for name in state if not name.startswith("set")}
            written = outside.pop("out", None)
            self.assertEqual(outside, {"in": INPUT})
            self.assertIn(written, (None, new))
            unchanged = known and before.items() <= state.items()
            unknown = new if unchanged else self.unknown()
            self.assertIn(unknown, (b"",) if done.returncode == 0 else (new, b""))
            committed = unknown == b""
            if committed and writes:
                self.assertEqual(written, new)
            strays = self.strays()
            # Old runs stay if the directory can't be synced, since the old manifest may come back.
            if kind == "sync" and done.returncode == 0:
                self.assertEqual(strays > 0, self.marker.exists())
            elif kind != "SIGKILL" and not (committed and kind in self.tolerated):
                self.assertEqual(strays, 0)

            situation = (written, committed, strays, *(re.sub("-.*", "", name) for name in state))
            if situation not in checked:
                checked.add(situation)
                rerun(written, committed)

        def rerun(written, committed):
            if written:
                message = self.run_failing(*args, **options)
                self.assertIn("keys were " + ("committed" if committed else "not comm"), message)
                self.assertEqual(self.read("out"), new)
                os.remove(self.dir / "out")
            self.run_ok(*args, **options)
            if writes:
                self.assertEqual(self.read("out"), b"" if committed else new)
            self.assertEqual((self.unknown(), self.strays()), (b"", 0))
            info = self.run_json("seen", "check", "set")
            self.assertEqual((info["keys"], info["runs"]), (150, 2 if known else 1))

        self.sweep((*args, "--threads", 2), check, kinds, options)


class NearIndexes(SeenCase):
    set_options = ("--near=0.8",)

    def test_dedup_that_merges_segments(self):
        args = ("dedup", "in", "--seen", "set", "-o", "out", *self.set_options)
        self.try_all(*args, known=40)
        self.restore({"in": INPUT})
        self.like_another = True
        self.try_all(*args, known=40, kinds=DEVICE)

    def test_add_that_makes_the_index_and_spills(self):
        self.spills = True
        args = ("seen", "add", "set", "in", "--temp-dir", ".", *self.set_options)
        self.try_all(*args, known=0, table=32768)


class SeenSets(SeenCase):
    def test_dedup_that_merges_runs(self):
        args = ("dedup", "in", "--seen", "set", "-o", "out")
        self.try_all(*args, known=40, kinds=ERRORS + SIGNALS + DEVICE)

    def test_dedup_without_unnamed_files(self):
        self.try_all("dedup", "in", "--seen", "set", "-o", "out", known=40, env=NO_TMPFILE)

    def test_every_allocation_of_a_job_that_lists_a_directory(self):
        """The standard library's directory iterator aborts when one is refused."""
        self.call_numbers = lambda _: itertools.count(1)
        self.try_all("seen", "add", "set", "in", known=40, kinds=("heap",))

    def test_add_that_makes_the_set(self):
        self.try_all("seen", "add", "set", "in", known=0, kinds=ERRORS + SIGNALS + DEVICE)

    def test_dedup_that_stages_several_runs(self):
        self.spills = True
        args = ("dedup", "in", "--seen", "set", "-o", "out", "--temp-dir", ".")
        self.try_all(*args, known=40, table=512)

    def test_undo(self):
        self.run_ok("seen", "add", "set", stdin=lines(range(40)))
        self.run_ok("seen", "add", "set", "in")

        def check(_, done):
            undone = lines(range(40, 150))
            self.assertIn(self.unknown(), (undone,) if done.returncode == 0 else (undone, b""))
            self.run_ok("seen", "check", "set")

        self.sweep(("seen", "undo", "set"), check, ERRORS + SIGNALS, {})

    def test_remove_expire_and_merge_leave_the_old_set_or_the_new(self):
        self.run_ok("seen", "add", "set", stdin=lines(range(40)))
        self.run_ok("seen", "add", "set", stdin=lines(range(60)))
        self.run_ok("seen", "init", "other", "--like", "set")
        self.run_ok("seen", "add", "other", stdin=lines(range(50, 100)))
        self.write("some", lines(range(20, 150)))
        start, old = self.state(), lines(range(60, 150))
        for args, new in (
            (("remove", "set", "some"), lines(range(20, 150))),
            (("expire", "set", "0s"), KEPT),
            (("merge", "set", "other"), lines(range(100, 150))),
        ):

            def check(kind, done, args=args, new=new):
                if done.returncode != 0 and self.state() == start:
                    return
                self.assertIn(self.unknown(), (new,) if done.returncode == 0 else (old, new))
                self.run_ok("seen", *args)
                self.assertEqual((self.unknown(), self.strays()), (new, 0))
                self.run_ok("seen", "check", "set")

            self.restore(start)
            self.like_another = args[0] != "merge"
            self.sweep(("seen", *args, "--threads", 2), check, ERRORS + SIGNALS, {})

    def test_init(self):
        self.run_ok("seen", "add", "other", "in")

        def check(kind, done):
            self.run_ok("seen", "init", "set", "--like", "other")
            self.assertEqual(self.run_json("seen", "merge", "set", "other")["keys"], 150)

        self.like_another = True
        self.sweep(("seen", "init", "set", "--like", "other"), check, ERRORS + SIGNALS, {})

    def test_named_output_is_synced_before_it_appears(self):
        self.run_ok("seen", "add", "set")
        before = self.state()
        for option in ("-o", "--output-dir"):
            # The first sync is the new run's.
            args = ("dedup", "in", "--seen", "set", option, "out")
            message = self.run_failing(*args, env=fault("sync", 2))
            self.assertRegex(message, 'cannot save ".*out"')
            self.assertEqual(self.state(), before)

    def test_redirected_output_is_synced_before_the_commit(self):
        self.run_ok("seen", "add", "set")
        with open(self.dir / "out", "wb") as out:
            # The first sync is the new run's.
            job = self.start("dedup", "in", "--seen", "set", stdout=out, env=fault("sync", 2))
        self.assertIn(b"cannot save standard output", self.finish(job, status=1)[1])
        self.assertEqual(self.unknown(), KEPT)


class FlippedBits(FaultCase):
    def flips(self, name, stride):
        """Flips one bit at a time. An odd stride visits every place in a byte."""
        content = self.read(name)
        for bit in range(0, 8 * len(content), stride * STEP):
            self.write(name, flipped(content, bit))
            tried["flipped-bit"] += 1
            yield
        self.write(name, content)

    def test_filter(self):
        for kind in ("bloom", "counter"):
            self.run_ok(
                "filter", "build", "in", "--kind", kind, "--bits", 256, "--hashes", 1, "-o", "f"
            )
            readers = itertools.cycle(
                [("query", "f", "in"), ("info", "f"), ("add", "f", "in"), ("merge", "f", "-o", "g")]
            )
            for _ in self.flips("f", 9):
                before = self.state()
                done = self.launch("filter", *next(readers))
                self.assertEqual((done.returncode, done.stdout), (1, b""))
                self.assertRegex(done.stderr, b"is damaged|is not a keysieve filter")
                self.assertEqual(self.state(), before)

    def test_seen_set(self):
        self.write("in", lines(range(30)))
        self.run_ok("seen", "add", "set", "in")
        for name in set(self.names("set")) - {"lock"}:
            for _ in self.flips(f"set/{name}", 9 if name == "manifest" else 61):
                self.assertIn("is damaged", self.run_failing("seen", "check", "set"))
                done = self.launch("dedup", "in", "--seen", "set")
                self.assertEqual((done.returncode, done.stdout), (1, b""))
                self.assertIn(b"is damaged", done.stderr)

    def test_a_merge_does_not_launder_a_damaged_run(self):
        self.run_ok("seen", "add", "set", stdin=b"other\n")
        self.run_ok("seen", "add", "set", stdin=b"another\n")
        run = "set/" + self.names("set")[-1]
        self.write(run, flipped(self.read(run), 8 * 50))
        before = self.state()
        self.assertIn("is damaged", self.run_failing("dedup", "in", "--seen", "set", "-o", "out"))
        self.assertEqual(self.state(), before)
