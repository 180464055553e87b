"""Seen-sets that forget and join, against a Python dict of dates."""

import os
import random
import shutil
import struct
import time
import zlib

from helpers import BACKENDS, GOLDEN, ProcessCase, lines

DAY = 86_400


class SeenChanges(ProcessCase):
    def setUp(self):
        super().setUp()
        self.work_in_memory()

    def seen(self, command, name, numbers, *args, **options):
        return self.run_ok("seen", command, name, *args, stdin=lines(numbers), **options)

    def assert_holds(self, name, expected, *args):
        self.assertEqual(self.seen("query", name, range(3000), *args), lines(sorted(expected)))

    def backdate_last_run(self, name, days):
        """As if its commit had been so long ago; docs/formats.md has the offsets."""
        manifest = bytearray(self.read(f"{name}/manifest")[:-4])
        date = int(time.time() - days * DAY) * 1000
        struct.pack_into("<2Q", manifest, 40 + 32 * manifest[12] - 16, date, date)
        self.write(f"{name}/manifest", manifest + struct.pack("<I", zlib.crc32(manifest)))

    def add_dated(self, name, numbers, days):
        self.seen("add", name, numbers, "--expire=0s")
        self.backdate_last_run(name, days)

    def test_random_days_of_a_crawl(self):
        pick, ages = random.Random(1), {}
        self.run_ok("seen", "init", "s")
        for age in range(45, 0, -1):
            numbers = pick.choices(range(3000), k=pick.choice([3, 200, 1500]))
            options = {"backend": BACKENDS[age % 2], "table": pick.choice([None, 32768])}
            lifetime = age + pick.randrange(12)
            live = {number for number, old in ages.items() if old <= lifetime}
            expire = f"{lifetime + 0.5}d"
            match pick.choice(["dedup"] * 4 + ["remove", "remove", "expire"]):
                case "dedup":
                    new = [number for number in dict.fromkeys(numbers) if number not in live]
                    job = ("dedup", "--seen=s", "--expire", expire)
                    self.assertEqual(self.run_ok(*job, stdin=lines(numbers), **options), lines(new))
                    if new:
                        self.backdate_last_run("s", age)
                    ages |= dict.fromkeys(new, age)
                case "remove":
                    self.seen("remove", "s", numbers, **options)
                    ages = {number: ages[number] for number in ages.keys() - numbers}
                case "expire":
                    change = self.run_json("seen", "expire", "s", expire)
                    self.assertEqual(change, {"keys_before": len(ages), "keys": len(live)})
                    ages = {number: ages[number] for number in live}
            self.assertEqual(self.run_json("seen", "check", "s")["keys"], len(ages))
            self.assert_holds("s", ages)

    def test_a_sighting_does_not_date_a_key_anew(self):
        self.add_dated("s", range(10), days=20)
        self.assertEqual(self.run_ok("dedup", "--seen=s", "--expire=30d", stdin=lines([1])), b"")
        self.seen("add", "s", [2])
        self.seen("add", "s", [3], "--expire=479h")
        self.assert_holds("s", [3], "--expire=10d")
        self.assertEqual(self.run_json("seen", "undo", "s"), {"forgotten": 0, "keys": 10})
        self.assert_holds("s", [], "--expire=28000m")
        for text in "30", "1M", "-1d", "d", "":
            self.assertIn(
                "such as 90s or 30d",
                self.run_failing("dedup", "--seen=s", f"--expire={text}", status=2),
            )
        self.assertIn("needs --seen", self.run_failing("dedup", "--expire=1d", status=2))

    def test_expiry_frees_space_and_a_key_takes_under_22_bytes(self):
        for days in 9, 5, 1:
            self.add_dated("s", range(days * 100_000, days * 100_000 + 40_000), days)
        self.run_ok("seen", "expire", "s", "7d")
        on_disk = sum(len(self.read(f"s/{name}")) for name in self.names("s"))
        self.assertEqual(self.run_json("seen", "info", "s")["bytes"], on_disk)
        self.assertTrue(21 * 80_000 < on_disk <= 22 * 80_000, on_disk)

    def test_a_small_removal_leaves_a_large_run_alone(self):
        self.seen("add", "s", range(3000))
        (large,) = (name for name in self.names("s") if name.startswith("run"))
        for number in range(9):
            self.seen("remove", "s", [number, number, 5000])
        self.assertIn(large, self.names("s"))
        self.assertLess(len(self.names("s")), 8)
        self.assert_holds("s", range(9, 3000))
        self.assertIn("no commit to undo", self.run_failing("seen", "undo", "s"))
        self.assertIn("is not a seen-set", self.run_failing("seen", "remove", "absent"))
        self.assertNotIn("absent", self.names())

    def test_a_merge_keeps_each_keys_latest_date(self):
        self.add_dated("s", range(100), days=9)
        self.add_dated("s", range(50, 100), days=1)
        self.seen("remove", "s", [0, 1, 70])
        self.run_ok("seen", "init", "t", "--like", "s")
        self.add_dated("t", range(1, 200), days=5)
        self.seen("remove", "t", [2, 199])
        self.assertEqual(
            self.run_json("seen", "merge", "s", "t", "t", "s"), {"keys_before": 97, "keys": 198}
        )
        self.assert_holds("s", range(1, 199))
        self.assert_holds("s", set(range(1, 199)) - {2}, "--expire=7d")
        self.assert_holds("s", set(range(50, 100)) - {70}, "--expire=3d")
        self.run_ok("seen", "merge", "new", "t")
        self.assert_holds("new", set(range(1, 199)) - {2})

    def test_sets_that_cannot_merge(self):
        self.seen("add", "s", [1])
        self.seen("add", "stranger", [2])
        self.assertRegex(
            self.run_failing("seen", "merge", "s", "stranger", status=2), "seen init .* --like"
        )
        self.run_ok("seen", "init", "folded", "--like=s")
        self.seen("add", "folded", [3], "-i")
        self.assertIn("--ignore-case", self.run_failing("seen", "merge", "s", "folded", status=2))
        self.assertIn("is a seen-set already", self.run_failing("seen", "init", "s"))
        self.assert_holds("s", [1])

    def test_query(self):
        self.run_ok("seen", "add", "s", "-i", stdin=b"A\n")
        self.write("t.csv", "k,n\na,1\nb,2\n,3\na,4\n")
        job = ("seen", "query", "s", "t.csv", "-kk")
        self.assertEqual(self.run_ok(*job), b"k,n\na,1\na,4\n")
        self.assertEqual(self.run_ok(*job, "--absent"), b"k,n\nb,2\n,3\n")
        self.assertEqual(self.run_ok(*job, "--mark"), b"seen,k,n\n1,a,1\n0,b,2\n0,,3\n1,a,4\n")
        self.assertIn("its own apply", self.run_failing(*job, "--trim"))
        self.assertIn("seen query", self.run_failing("seen", "check", "s", "t.csv", status=2))

    def test_older_sets_are_dated_by_their_manifest(self):
        for version in "seen-v1", "seen-v2":
            shutil.copytree(GOLDEN / version, self.dir / version)
            os.utime(self.dir / version / "manifest", (time.time() - 10 * DAY,) * 2)
            self.seen("add", version, [100])
            self.assert_holds(version, range(101), "--expire=11d")
            self.assert_holds(version, [100], "--expire=9d")

    def test_the_golden_set(self):
        """Under --url --drop-param 'utm_*': 0 to 39 of 2001, 30 to 59 of 2020, and 5 removed."""
        shutil.copytree(GOLDEN / "seen-v3", self.dir / "s")
        info = self.run_json("seen", "check", "s")
        self.assertEqual((info["keys"], info["runs"], info["drop_param"]), (59, 2, ["utm_*"]))
        urls = [f"HTTP://a.example/{n}?utm_id=1\n".encode() for n in range(70)]
        since_2010 = f"--expire={time.time() - 1_262_304_000:.0f}s"
        for options, held in ((), urls[:5] + urls[6:60]), ((since_2010,), urls[30:60]):
            self.assertEqual(
                self.run_ok("seen", "query", "s", *options, stdin=b"".join(urls)), b"".join(held)
            )
