"""Filters and sets, against Python's own."""

import multiprocessing
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import keysieve as ks
import numpy as np
import pyarrow as pa
from python_case import PythonCase


def news(keys, held):
    return [not (key in held or held.add(key)) for key in keys]


class Structures(PythonCase):
    def each(self, **settings):
        yield ks.BloomFilter(capacity=10**6, error=1e-12, **settings)
        yield ks.CounterFilter(10**6, 1e-12, **settings)
        yield ks.ExactSet(**settings)
        with ks.SeenSet(f"seen{len(self.names())}", quiet=True, **settings) as seen:
            yield seen

    def test_batches_and_single_keys_answer_as_a_loop(self):
        for structure in self.each():
            pick, held = random.Random(1), set()
            for size, form in (0, list), (3, list), (90_000, pa.array), (70_000, list), (500, iter):
                keys = [f"{n}/" * (n % 5) for n in (pick.randrange(10**5) for _ in range(size))]
                self.assert_mask(structure.contains(form(keys)), [key in held for key in keys])
                self.assert_mask(structure.update(form(keys)), news(keys, held))
            singles = ["x" * n for n in [*range(1, 40), 1024, 1025, 5000]] + ["é\ud800"]
            self.assertEqual([structure.add(key) for key in singles * 2], news(singles * 2, held))
            self.assertTrue(structure.contains(singles).all())
            self.assertEqual([key in structure for key in ("", b"xx", "y", None)], [1, 1, 0, 0])
            self.assert_mask(structure.update([None, None]), [1, 1])

    def test_key_settings(self):
        for structure in self.each(type="u64"):
            self.assert_mask(structure.update(np.array([7, 2**64 - 1, 7], np.uint64)), [1, 1, 0])
            self.assert_mask(structure.contains(np.array([7, 8], np.int8)), [1, 0])
            self.assertEqual([7 in structure, "07" in structure, structure.add(8)], [1, 1, 1])
            self.assertRaisesRegex(ks.Error, "out of range", structure.update, np.array([-1]))
            self.assertTrue(8 in structure)
        for structure in self.each(ignore_case=True, trim=True):
            self.assertEqual([structure.add(" Straße"), "STRASSE " in structure], [True, True])

    def test_a_bad_item_changes_no_exact_set(self):
        keys = [*map(str, range(50_000)), 1.5]
        for structure in self.each():
            self.assertRaises(TypeError, structure.update, keys)
            self.assertRaises(TypeError, structure.add, 1.5)
            self.assertEqual(
                "0" in structure, isinstance(structure, ks.BloomFilter | ks.CounterFilter)
            )

    def test_threads_and_generators_may_call_at_once(self):
        keys = list(map(str, range(30_000)))
        for structure in self.each():
            calls = [
                lambda s=structure: s.update(keys).sum(),
                lambda s=structure: sum(map(s.add, keys)),
            ]
            with ThreadPoolExecutor(4) as pool:
                self.assertEqual(sum(pool.map(lambda call: call(), calls * 2)), len(keys))
            self.assert_mask(structure.update(k for k in ("1", "new") if k not in structure), [1])

    def test_a_stream_cannot_call_its_reader(self):
        for structure in self.each():
            batches = (pa.record_batch({"a": [n]}) for n in range(3) if n not in structure)
            stream = pa.RecordBatchReader.from_batches(pa.schema([("a", pa.int64())]), batches)
            self.assertRaisesRegex(ks.Error, "is reading it", structure.update, stream)

    def test_files_are_those_of_the_command_line(self):
        self.write("in.txt", "1\n2\n2\n")
        for kind, name in (ks.BloomFilter, "bloom"), (ks.CounterFilter, "counter"):
            self.run_ok("filter", "build", "in.txt", "--capacity=99", "--kind", name, "-o", name)
            own = kind(capacity=99)
            own.update(np.array([1, 2]))
            own.add("2")
            own.save("own")
            self.assertEqual(self.read("own"), self.read(name))
            self.assertEqual(kind.load(name).info(), ks.filter_info(name))
        self.assert_mask(own.repeated([1, 2, 3]), [0, 1, 0])
        self.assertRaisesRegex(ks.UsageError, "other kind", ks.BloomFilter.load, "counter")
        self.assertRaisesRegex(ks.UsageError, "needs a capacity", ks.BloomFilter)
        exact = ks.ExactSet()
        exact.reserve(1_000_000)
        self.assertRaises(ValueError, exact.reserve, -1)
        self.assertRaisesRegex(ks.Error, "cannot reserve", exact.reserve, 10**15)
        exact.add(1)
        exact.save("s")
        self.assertEqual(self.run_ok("dedup", "in.txt", "--seen=s"), b"2\n")
        self.assertEqual(len(ks.ExactSet.load("s")), 2)

    def test_an_object_that_was_never_opened_raises(self):
        unopened = ks.ExactSet.__new__(ks.ExactSet)
        self.assertRaises(ks.UsageError, unopened.add, "a")
        self.assertRaises(ks.UsageError, unopened.__contains__, "a")


class Seen(PythonCase):
    def test_commits(self):
        with ks.SeenSet("s", quiet=True, ignore_case=True) as seen:
            seen.update(["a"])
            self.assertEqual(ks.seen_info("s").keys, 0)
        self.assertRaisesRegex(ks.UsageError, "closed", seen.add, "a")
        with self.assertRaises(KeyError), ks.SeenSet("s") as seen:
            seen.add("b")
            seen.commit()
            seen.add("c")
            raise KeyError
        with ks.SeenSet("s", read_only=True) as seen:
            self.assert_mask(seen.contains(["A", "B", "C"]), [1, 1, 0])
            self.assertRaisesRegex(ks.UsageError, "reading only", seen.add, "d")
        self.assertEqual(ks.seen_undo("s"), ks.SeenUndo(1, 1))

    def test_a_commit_goes_to_no_other_set(self):
        os.mkdir("other")
        with ks.SeenSet("other/s", quiet=True) as other:
            other.update(range(100))
        with ks.SeenSet("s", quiet=True) as seen:
            seen.add("x")
            os.chdir("other")
        os.chdir("..")
        self.assertEqual([ks.seen_info(name).keys for name in ("s", "other/s")], [1, 100])
        with self.assertRaisesRegex(ks.Error, "moved or replaced"), ks.SeenSet("s") as seen:
            seen.add("y")
            os.rename("s", "old")
            os.rename("other/s", "s")
        self.assertEqual([ks.seen_check(name).keys for name in ("old", "s")], [1, 100])

    def test_a_forked_child_neither_writes_nor_keeps_the_lock(self):
        forks = multiprocessing.get_context("fork")
        tried, done = forks.Event(), forks.Event()

        def child():
            self.assertRaisesRegex(ks.UsageError, "forked", seen.add, "child")
            self.assertRaisesRegex(ks.UsageError, "forked", seen.commit)
            self.assertIn("a", reader)
            tried.set()
            self.assertTrue(done.wait(30))

        with ks.SeenSet("s", quiet=True) as seen:
            seen.add("a")
            seen.commit()
            seen.add("b")
            reader = ks.SeenSet("s", read_only=True)
            (process := forks.Process(target=child)).start()
            self.assertTrue(tried.wait(30))
        with ks.SeenSet("s") as again:
            self.assertEqual(len(again), 2)
        done.set()
        process.join()
        self.assertEqual(process.exitcode, 0)

    def test_it_outgrows_its_memory(self):
        values = np.random.default_rng(1).integers(0, 3_000_000, 2_500_000)
        expected = np.zeros(len(values), bool)
        expected[np.unique(values, return_index=True)[1]] = True
        with ks.SeenSet("s", type="i64", memory="64M", quiet=True) as seen:
            is_new = np.concatenate(
                [seen.update(values[:2_000_000]), seen.update(values[2_000_000:])]
            )
            self.assertTrue((is_new == expected).all())
        self.assertEqual(ks.seen_check("s").keys, expected.sum())

    def test_random_changes_against_a_set(self):
        self.work_in_memory()
        pick, held, committed, path = random.Random(3), set(), set(), self.dir / "s"
        seen = ks.SeenSet(path, quiet=True)
        for _ in range(1500):
            keys = [pick.randrange(3000) for _ in range(pick.choice([1, 20, 900]))]
            match pick.choice(["update"] * 3 + ["remove"] * 2 + ["commit", "reopen", "rewrite"]):
                case "update":
                    self.assert_mask(seen.update(keys), news(keys, held))
                case "remove":
                    self.assert_mask(
                        seen.remove(keys), [k in held and not held.remove(k) for k in keys]
                    )
                case "commit":
                    seen.commit()
                    committed = set(held)
                    self.assertEqual(
                        (ks.seen_check(path).keys, len(ks.ExactSet.load(path))), (len(held),) * 2
                    )
                case "reopen":
                    seen.close()
                    seen, held = ks.SeenSet(path), set(committed)
                case "rewrite" if pick.random() < 0.2:
                    self.assertEqual(seen.expire("1d").keys, len(held))
            self.assertEqual(len(seen), len(held))
            self.assert_mask(seen.contains(keys[:9]), [key in held for key in keys[:9]])
        seen.close()

    def test_keys_expire_and_sets_merge(self):
        with ks.SeenSet("s", expire=timedelta(seconds=0.2), quiet=True) as seen:
            seen.update(["a", "b"])
            time.sleep(0.25)
            self.assert_mask(seen.contains(["a"]), [0])
            self.assert_mask(seen.update(["a", "a"]), [1, 0])
            self.assertEqual(len(seen), 2)
        ks.seen_init("t", like="s")
        ks.seen_init("stranger")
        with ks.SeenSet("t") as other:
            other.add("c")
            self.assertRaisesRegex(ks.UsageError, "--like", other.merge, "stranger")
            self.assertEqual(other.merge(["s"]), ks.SeenChange(1, 3))
            self.assertEqual(other.expire("0s"), ks.SeenChange(3, 0))
        self.assertEqual(ks.seen_info("t").runs, 0)
