"""The commands as Python functions."""

import errno
import inspect
import os
import pty
import re
import signal
import time
import typing
from pathlib import Path

import keysieve as ks
import pyarrow as pa
import pyarrow.parquet as pq
from helpers import lines
from manual import sections_of
from python_case import PythonCase


class Commands(PythonCase):
    def test_options_are_keywords(self):
        self.write("-odd, name.csv", '"a, b",2024,t\nx,1,5\nX,1,7\ny,,1\n')
        options = {"key": ["a, b", "2024"], "ignore_case": True, "memory": "64M", "mark": False}
        summary = ks.dedup(Path("-odd, name.csv"), keep="max:t", output="out.csv", **options)
        self.assertEqual(self.read("out.csv"), b'"a, b",2024,t\nX,1,7\ny,,1\n')
        self.assertEqual((summary.records_out, summary.files[0].path), (2, "-odd, name.csv"))
        with self.assertWarnsRegex(UserWarning, "1 record has no key"):
            counts = ks.count("out.csv", key=2, header=False)
        self.assertEqual((counts.records, counts.distinct, counts.summary.format), (3, 2, "csv"))

    def test_parquet_beside_pyarrow(self):
        pq.write_table(pa.table({"url": ["a", "b"], "time": [1, 5]}), "a.parquet")
        pq.write_table(pa.table({"url": ["a", "b"], "time": [2, 3]}), "b.parquet")
        ks.dedup(["a.parquet", "b.parquet"], key="url", keep="max:time", output_dir="clean")
        self.assertEqual(pq.read_table("clean").to_pydict(), {"url": ["b", "a"], "time": [5, 2]})

    def test_the_example_of_the_docs(self):
        self.write("urls.txt", "a\nb\na\n")
        for name in "a.parquet", "b.parquet":
            pq.write_table(pa.table({"url": ["a"], "time": [1]}), name)
        self.finish(
            self.start_python(
                re.search(
                    r"```python\n(.*?)```", sections_of("docs/python.md")["Python"], re.DOTALL
                )[1]
            )
        )
        self.assertEqual((ks.seen_info("crawl.seen").url, ks.count("clean").records), (True, 1))

    def test_each_command(self):
        a, b, c = (self.write(f"{i}.txt", lines(range(i, i + 10))) for i in (0, 5, 8))
        self.assertEqual(ks.intersect([a, a], [b, c], unique=True, output="o").records_out, 5)
        self.assertEqual(ks.subtract(c, [a, b], output="o").records_out, 3)
        ks.top([a, b, c], n=1, output="o")
        self.assertEqual(self.read("o"), b"3\tkey-8\n")
        self.assertEqual(ks.split(a, n=3, output_dir="parts").records_out, 10)
        ks.fingerprint(a, only=True, hash="sha1", output="o")
        self.assertEqual(len(self.read("o")), 410)
        ks.filter_build(a, capacity=1e3, output="f")
        self.assertEqual(ks.filter_add("f", b, new=True, output="new").records_out, 5)
        self.assertEqual(ks.filter_query("f", c, absent=True, output="o").records_out, 3)
        ks.filter_merge(["f", "f"], output="g")
        self.assertEqual(ks.filter_info("g").bytes, ks.filter_plan(capacity=1000).bytes)
        ks.seen_add("s", a, quiet=True)
        ks.seen_init("t", like="s")
        ks.seen_add("t", b)
        self.assertEqual(ks.seen_merge("s", "t"), ks.SeenChange(10, 15))
        self.assertEqual(ks.seen_remove("s", c).records_out, 7)
        self.assertEqual(ks.seen_query("s", b, output="o").records_out, 3)
        self.assertEqual((ks.seen_info("s").keys, ks.seen_check("s").keys), (8, 8))
        self.assertEqual(ks.seen_expire("s", "0s").keys, 0)
        self.assertEqual(ks.seen_undo("t").forgotten, 10)

    def test_every_option_of_the_command_line_is_a_typed_keyword(self):
        script = self.read(Path(os.environ["KEYSIEVE_BUILD"]) / "keysieve.bash").decode()
        compared = 0
        for name, words in re.findall(r"'([a-z ]+) '\*\) offers='([^']*)", script):
            function = getattr(ks, name.replace(" ", "_"), None)
            if function is None or name in ("bench", "filter", "seen"):
                continue
            hints = typing.get_type_hints(function)
            keywords = set(inspect.signature(function).parameters)
            for table in typing.get_args(hints.get("options")):
                keywords |= set(table.__annotations__)
            options = {
                word[2:].replace("-", "_") for word in words.split() if word.startswith("--")
            }
            unknown = options - {word.rstrip("_") for word in keywords}
            self.assertEqual(unknown - {"help", "json", "no_header"}, set(), name)
            compared += 1
        self.assertEqual(compared, 22)

    def test_errors_have_the_command_lines_messages_with_keywords(self):
        self.write("bad.jsonl", b'{"a": 1}\n{\xff\n')
        cases = [
            (ks.UsageError, {"keep": "most"}, ["--keep=most"], 2),
            (ks.UsageError, {"memory": "1M"}, ["--memory=1M"], 2),
            (ks.Error, {"key": "a"}, ["-ka"], 1),
        ]
        for kind, options, words, status in cases:
            with self.assertRaises(kind) as caught:
                ks.dedup("bad.jsonl", output="out.jsonl", **options)
            message = self.run_failing("dedup", "bad.jsonl", *words, status=status)
            expected = message.replace("--keep", "`keep`").replace("--memory 64M", "memory='64M'")
            self.assertEqual(f"keysieve: {caught.exception}\n", expected)
        with self.assertRaisesRegex(ks.Error, '"--key"; check `key`$'):
            ks.count(self.write("good.jsonl", '{"a": 1}\n'), key="--key")
        with self.assertRaisesRegex(FileNotFoundError, "absent") as caught:
            ks.count("absent")
        self.assertEqual(caught.exception.errno, errno.ENOENT)
        self.assertRaisesRegex(TypeError, "no option 'kee'", ks.dedup, "bad.jsonl", kee="last")
        self.assertRaisesRegex(ks.UsageError, "True or False", ks.dedup, "bad.jsonl", mark="no")
        for paths in [], "", "a\0b":
            self.assertRaises(ValueError, ks.count, paths)
        self.assertEqual(self.names(), ["bad.jsonl", "good.jsonl"])

    def test_ctrl_c_stops_each_kind_of_wait_and_leaves_nothing(self):
        ks.seen_add("s", self.write("a.txt", "a\n"), quiet=True)
        endless = "pa.RecordBatchReader.from_batches(b.schema, itertools.repeat(b))"
        calls = [
            "ks.dedup('-', output='out.txt')",
            "ks.split('/dev/zero', format='binary', type='u64', n=2, output_dir='parts')",
            "ks.dedup('a.txt', seen='s', output='out.txt', quiet=True)",
            "ks.SeenSet('s', quiet=True)",
            f"ks.duplicated({endless})",
            f"ks.BloomFilter(100).update({endless})",
        ]
        script = "import itertools, pyarrow as pa\nb = pa.record_batch({'k': ['a']})\n"
        for call in calls:
            script += (
                f"try:\n  print('begun')\n  {call}\nexcept KeyboardInterrupt:\n  print('stopped')\n"
            )
        with ks.SeenSet("s"):
            process = self.start_python(script)
            for call in calls:
                self.assertEqual(process.stdout.readline(), b"begun\n", call)
                time.sleep(0.1)
                process.send_signal(signal.SIGINT)
                self.assertEqual(process.stdout.readline(), b"stopped\n", call)
        self.finish(process)
        self.assertEqual(self.names(), ["a.txt", "s"])

    def test_a_long_job_shows_progress_on_a_terminal(self):
        primary, terminal = pty.openpty()
        self.addCleanup(os.close, primary)
        self.addCleanup(os.close, terminal)
        process = self.start_python("print('begun'); ks.count('-')", stderr=terminal)
        process.stdout.readline()
        for _ in range(4):
            process.stdin.write(b"a\n")
            process.stdin.flush()
            time.sleep(0.2)
        self.finish(process)
        os.set_blocking(primary, False)
        self.assertRegex(os.read(primary, 4096), rb"(?s)\d records.*\r\x1b\[K$")
