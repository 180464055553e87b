"""Runs the benchmark at a tiny scale, without peers: it passes keysieve and fails a spoiled one."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest.mock import Mock

import results
from cells import AVX2, CELLS, COPY, FILE, ONE_THREAD, PIPE_IN, PIPES
from contest import Arena, Result
from measure import Failure, Measurement
from results import Record
from targets import targets

BUILD = Path(os.environ["KEYSIEVE_BUILD"]).resolve()
# What stands in for keysieve: `real` is the program, and $out the file after -o.
SPOILER = """#!/bin/bash
real() {{ '{program}' "$@"; }}
[[ $1 == --version ]] && {{ real "$@"; exit; }}
for word; do [[ ${{last-}} == -o || ${{last-}} == --output-dir ]] && out=$word; last=$word; done
{spoil}
"""
SWAP_LINES = """real "$@" && sed -i '1{h;d};2G' "$out" """
SPOILED = {
    "dedup@1e3": SWAP_LINES,
    "top@zipf": SWAP_LINES,
    "fingerprint@1e7": SWAP_LINES,
    "dedup-approx@1e7": """real "$@" && sed -i '1~50d' "$out" """,
    "count@1e3": """real "$@" | sed 's/"once":/&1/' """,
    "split@1e7": """real "$@" && cd "$out" && sed -i -e '$!b' -e 'R part-00001.txt' part-00000.txt""",
    "filter-query@1e7": """real "$@" && if [[ $2 == query ]]; then sed -i '1~50d' "$out"; fi""",
    "filter-add@1e7": """[[ $2 == add ]] || real "$@" """,
}


class Harness(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def bench(self, only: str, build: Path = BUILD) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, "-B", str(Path(__file__).with_name("run.py")), f"--only={only}"]
        command += ["--scale=0.001", "--repeats=1", "--peer-repeats=0", f"--build={build}"]
        command += [f"--results={self.directory}/results", f"--data={self.directory}/data"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_right_outputs_pass_and_a_run_resumes(self) -> None:
        first = self.bench("urls,rows,documents")
        self.assertEqual(first.returncode, 0, first.stderr)
        done = len(results.load(self.directory / "results"))
        second = self.bench("urls,rows,documents,commands")
        self.assertEqual(second.returncode, 0, second.stderr)
        self.assertIn(f" {done} saved before", second.stdout)
        page = (self.directory / "results/benchmark-results.md").read_text()
        self.assertIn("| filter-merge, 10,000 URLs |", page)

    def test_threads_and_the_billion_jobs_run(self) -> None:
        run = self.bench("threads,billion-count,billion-top")
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertRegex(run.stdout, r"\d%, in `host/\w+/.*:\d+`")
        self.assertIn("`top --memory 4G`, 1M keys", run.stdout)

    def test_wrong_outputs_fail(self) -> None:
        (self.directory / "bench").symlink_to(BUILD / "bench")
        program = self.directory / "keysieve"
        for name, spoil in SPOILED.items():
            with self.subTest(name):
                program.write_text(SPOILER.format(program=BUILD / "keysieve", spoil=spoil))
                program.chmod(0o755)
                run = self.bench(name, self.directory)
                self.assertEqual(run.returncode, 1)
                self.assertIn(f"FAILED {name}: file: wrong output", run.stderr)

    def test_an_answer_must_have_every_fact(self) -> None:
        arena = Arena(BUILD, Mock(), self.directory, repeats=1, peer_repeats=0)
        with self.assertRaisesRegex(Failure, "distinct is None"):
            arena.contest(lambda: (Measurement(1, 0), {}), {}, {"distinct": 1})

    def test_targets_are_judged(self) -> None:
        def timed(seconds: dict[str, float]) -> dict[str, Result]:
            return {name: Result([Measurement(time, 0)]) for name, time in seconds.items()}

        def misses(ways: dict[str, float], peer: float) -> int:
            record = Record("", timed(ways), timed({"peer": peer, "slower": 99}))
            return sum(len(target.misses()) for target in targets({CELLS[0].name: record}))

        good = {FILE: 1, COPY: 0.5, AVX2: 1.4, PIPE_IN: 1.4, PIPES: 1.4, ONE_THREAD: 1.95}
        self.assertEqual(misses(good, 10), 0)
        self.assertEqual(misses(good, 9), 1)
        self.assertEqual(misses(good, 1.9), 2)
        self.assertEqual(misses(good | {COPY: 0.9}, 1.9), 1)
        self.assertEqual(misses(good | {AVX2: 1.6, PIPE_IN: 1.6, ONE_THREAD: 1.8}, 10), 2)
        peers = timed({"slow": 99}) | {"fast": Result(failure="exit status 1")}
        self.assertIsNone(Record("", timed(good), peers).speedup())
