"""Runs the examples of the README, the recipes and the help as they are written, at small size."""

import csv
import gzip
import hashlib
import io
import json
import os
import random
import re
import shutil
import sqlite3
import struct
import subprocess
import time
import unittest
from collections import Counter
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
from harness import PROGRAM, ROOT, SANITIZED
from helpers import ProcessCase, first_of_each, lines
from manual import examples_of, help_pages, sections_of

RECIPES = sections_of("docs/recipes.md")
README = (ROOT / "README.md").read_text()


def draw(seed, below):
    return random.Random(seed).choices(range(below), k=3000)


A, B, IDS = draw(1, 2000), draw(2, 4000), draw(3, 2000)
HEADER = ["id", "name", "email", "city"]
USERS = [
    ["1", "Ann", "ann@example.com", "Oslo"],
    ["2", "Ann", " ANN@example.com", "Oslo"],
    ["3", "Bo, Jr.", "", "Lima"],
    ["4", "Ann", "ann@example.com", "Rome"],
    ["5", "", "", "Lima"],
    ["6", "", "", "Pune"],
]


def table(rows):
    text = io.StringIO()
    csv.writer(text).writerows([HEADER, *rows])
    return text.getvalue().encode()


def documents(numbers):
    rows = [{"text": f"text {n}", "message": f"key-{n}", "meta": {"url": f"/{n}"}} for n in numbers]
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def recipe(title):
    """Gives a test the commands under this heading, or its text if it has none."""

    def wrap(test):
        def run(self):
            blocks = re.findall(r"```sh\n(.*?)```", RECIPES[title], re.DOTALL)
            test(self, "".join(blocks) or RECIPES[title])

        run.recipe = title
        return run

    return wrap


@unittest.skipIf(SANITIZED, "other tests run the same jobs under the sanitizers")
class ExampleCase(ProcessCase):
    def setUp(self):
        super().setUp()
        for name in ("a.txt", "urls.txt", "today.txt", "messages.txt"):
            self.write(name, lines(A))
        for name in ("b.txt", "yesterday.txt"):
            self.write(name, lines(B))
        self.write("ids.txt", "".join(f"{n}\n" for n in IDS))
        self.write("ids.bin", struct.pack(f"<{len(IDS)}I", *IDS))
        self.write("users.csv", table(USERS))
        self.write("orders.csv", "user,customer\n1,Ann\n3,Bo\n1,Ann\n")
        self.write("unsubscribed.txt", "ann@example.com\n")
        self.write("log.jsonl.gz", gzip.compress(documents(A)))
        self.write("corpus/a.jsonl.gz", gzip.compress(documents([1, 2, 1])))
        self.write("corpus/b.jsonl", documents([2, 3]))
        (self.dir / "bin").mkdir()
        (self.dir / "bin/keysieve").symlink_to(PROGRAM)

    def shell(self, script):
        """Returns standard output."""
        env = {**os.environ, "PATH": f"{self.dir}/bin:{os.environ['PATH']}", "LC_ALL": "C"}
        words = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(
            words, cwd=self.dir, env=env, input=b"", capture_output=True, timeout=120, check=False
        )
        self.assertEqual(done.returncode, 0, f"{script}\n{done.stderr.decode()}")
        return done.stdout

    def assert_corpus_is_clean(self):
        self.assertEqual(gzip.decompress(self.read("clean/a.jsonl.gz")), documents([1, 2]))
        self.assertEqual(self.read("clean/b.jsonl"), documents([3]))


class Readme(ExampleCase):
    def test_the_commands(self):
        pq.write_table(
            pa.table({"user": ["a", "a"], "updated": [1, 2]}), self.dir / "events.parquet"
        )
        self.shell("\n".join(re.findall(r"^    (keysieve .*)", README, re.MULTILINE)))
        self.assertEqual(pq.read_table(self.dir / "newest.parquet")["updated"].to_pylist(), [2])
        self.assertEqual(self.read("fetch.txt"), first_of_each(lines(A)))
        self.assert_corpus_is_clean()

    def test_the_demo_prints_what_the_readme_shows(self):
        printed = self.shell(f"'{ROOT}/scripts/demo.sh' bin 2>&1").decode()
        shown = re.search(r"^    \$ .*?\n\n", README, re.MULTILINE | re.DOTALL)[0]

        def without_speed(text):
            return " ".join(re.sub(r"([\d.]+ s, .*|\.\.\.)", "", text).split())

        self.assertIn(without_speed(shown), without_speed(printed))

    def test_links_lead_somewhere_and_every_page_is_listed(self):
        pages = sorted((ROOT / "docs").glob("*.md"))
        for page in pages:
            self.assertIn(f"](docs/{page.name})", README)
        for page in (ROOT / "README.md", *pages):
            for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
                target = page.parent / name if name else page
                self.assertTrue(target.exists(), f"{page.name} links to {name}")
                if anchor:
                    titles = [re.sub(r"[^\w -]", "", title) for title in sections_of(target)]
                    self.assertIn(anchor, [title.lower().replace(" ", "-") for title in titles])


class HelpExamples(ExampleCase):
    def test_each_runs(self):
        for name in ("urls", "monday", "tuesday"):
            self.run_ok("filter", "build", "a.txt", "--capacity", "1e4", "-o", f"{name}.filter")
        self.run_ok("seen", "add", "crawl.seen", "b.txt")
        for example in sorted({line for name in help_pages() for line in examples_of(name)}):
            with self.subTest(example):
                if "undo" in example:
                    self.run_ok("seen", "add", "crawl.seen", "ids.txt")
                self.shell(example)


class Recipes(ExampleCase):
    def start_redis(self):
        """Starts a private server, and makes it the one that redis-cli talks to."""
        socket = self.dir / "redis.sock"
        # redis-tools has the server under this name, without the service that redis-server starts.
        words = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
        server = subprocess.Popen(
            words, executable="redis-check-rdb", cwd=self.dir, stdout=subprocess.DEVNULL
        )
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        self.write("bin/redis-cli", f'#!/bin/sh\nexec {shutil.which("redis-cli")} -s {socket} "$@"')
        (self.dir / "bin/redis-cli").chmod(0o755)
        while not socket.exists():
            self.assertIsNone(server.poll())
            time.sleep(0.01)

    def assert_fetches_only_the_new(self):
        self.assertEqual(self.read("fetch.txt"), first_of_each(lines(n for n in A if n not in B)))

    def test_every_recipe_has_a_test(self):
        tested = {test.recipe for test in vars(Recipes).values() if hasattr(test, "recipe")}
        self.assertEqual(tested, set(RECIPES) - {"Recipes"})

    @recipe("A crawler's URL frontier")
    def test_frontier(self, script):
        self.shell(script)
        self.assert_fetches_only_the_new()
        self.assertCountEqual(self.shell("cat queues/*").split(), self.read("fetch.txt").split())

    @recipe("Dedup by fields")
    def test_fields(self, script):
        self.shell(script)
        for name, ids in (("people", "1356"), ("removed", "24"), ("latest", "23456")):
            self.assertEqual(self.read(f"{name}.csv"), table(row for row in USERS if row[0] in ids))
        self.assert_corpus_is_clean()

    @recipe("The newest row of each key, and what it replaced")
    def test_newest(self, script):
        self.write(
            "events.csv", "user,updated\na,2024-03-05\nb,2024-01-01\na,2024-03-04T23:00-02\n"
        )
        self.shell(script)
        self.assertEqual(
            self.read("newest.csv"),
            b"count,user,updated\n1,b,2024-01-01\n2,a,2024-03-04T23:00-02\n",
        )
        self.assertEqual(
            self.read("review.csv"),
            b"group,user,updated\n3,a,2024-03-05\n3,a,2024-03-04T23:00-02\n",
        )

    @recipe("What is new, changed and gone since yesterday")
    def test_changes(self, script):
        self.write("yesterday.csv", "id,city,exported\n1,Oslo,mon\n2,Lima,mon\n3,Rome,mon\n")
        self.write("today.csv", "city,id,exported\nOslo,1,tue\nPune,2,tue\nRome,4,tue\n")
        self.shell(script)
        for name, row in (
            ("new", b"Rome,4,tue"),
            ("changed", b"Pune,2,tue"),
            ("gone", b"3,Rome,mon"),
        ):
            self.assertEqual(self.read(f"{name}.csv").splitlines()[1:], [row])

    @recipe("Singles among 250M integers")
    def test_singles(self, script):
        singles = [n for n, times in Counter(IDS).items() if times == 1]
        self.assertIn(f"once\t{len(singles)}\n".encode(), self.shell(script))
        self.assertEqual([int(n) for n in self.read("singles.txt").split()], singles)
        self.assertEqual(self.read("singles.bin"), struct.pack(f"<{len(singles)}I", *singles))

    @recipe("Two files larger than memory")
    def test_two_files(self, script):
        self.shell(script)
        self.assertEqual(self.read("both.txt"), first_of_each(lines(n for n in A if n in B)))
        self.assertEqual(self.read("only-a.txt"), lines(n for n in A if n not in B))

    @recipe("The ten most frequent messages")
    def test_messages(self, script):
        self.shell(script)
        top = [(f"key-{n}", times) for n, times in Counter(A).most_common(10)]
        self.assertEqual(self.read("top.tsv").decode(), "".join(f"{n}\t{key}\n" for key, n in top))
        found = [json.loads(line) for line in self.read("top.jsonl").splitlines()]
        self.assertEqual(found, [{"count": n, "message": key} for key, n in top])

    @recipe("Fingerprints under a SQL unique index")
    def test_sql(self, script):
        def loaded():
            with closing(sqlite3.connect(self.dir / "users.db")) as database:
                return database.execute("SELECT fingerprint FROM users ORDER BY rowid").fetchall()

        def digests(*keys):
            return [(key and hashlib.sha256(key).hexdigest(),) for key in keys]

        self.shell(script)
        first = digests(b"3:Ann15:ann@example.com", b"3:Ann16: ANN@example.com", b"7:Bo, Jr.0:")
        self.assertEqual(loaded(), first + digests(None, None))
        self.write("users.csv", table([USERS[0], ["7", "Cy", "c", "Oslo"]]))
        self.shell(script)
        self.assertEqual(loaded(), first + digests(None, None, b"2:Cy1:c"))

    @recipe("Moving over from a Redis set")
    def test_redis(self, script):
        self.start_redis()
        self.shell("xargs redis-cli SADD seen <yesterday.txt")
        members = len(set(B))
        self.assertIn(f"{members}\nkeys\t{members}\n".encode(), self.shell(script))
        self.assert_fetches_only_the_new()

    @recipe("In place of sort, uniq, comm, grep and awk")
    def test_replacements(self, text):
        rows = re.findall(r"^\| `(.*)` \| `(.*)` \| (.*) \|$", text, re.MULTILINE)
        self.assertEqual(len(rows), text.count("\n| `"))
        for *pair, difference in rows:
            with self.subTest(pair[0]):
                old, new = (self.shell(line.replace("\\|", "|")).splitlines() for line in pair)
                if difference != "the same":
                    old, new = (sorted(map(bytes.split, output)) for output in (old, new))
                self.assertEqual(new, old)


class Manual(ExampleCase):
    def test_each_console_example_prints_its_output(self):
        pages = "".join(page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))
        examples = re.findall(r"```console\n(.*?)```", pages, re.DOTALL)
        self.assertGreater(len(examples), 5)
        for example in examples:
            script = "".join(re.findall(r"^\$ (.*\n)", example, re.MULTILINE))
            expected = re.sub(r"^\$ .*\n", "", example, flags=re.MULTILINE)
            self.assertEqual(self.shell(script).decode(), expected, script)
