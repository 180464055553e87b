"""A real scheduler, and worker processes, on loopback."""

import json
import logging
import os
import random
from pathlib import Path

import dask.config
import distributed
from python_case import PythonCase

TASK_BYTES = 600_000


def start_cluster(**options):
    defaults = {"n_workers": 2, "threads_per_worker": 2, "memory_limit": "3GB"}
    return distributed.LocalCluster(
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
        **defaults | options,
    )


def records(count, seed=1):
    """A few keys are very frequent, some come in runs, and some records have none."""
    pick, made = random.Random(seed), []
    while len(made) < count:
        number = pick.choice((pick.randrange(5), pick.randrange(count), pick.randrange(count)))
        words = random.Random(number).choices(range(9999), k=30) + [pick.randrange(2)]
        record = {"url": f"http://example.org/{number}", "text": " ".join(map(str, words))}
        made += [{**record, "n": pick.randrange(50)} for _ in range(pick.choice((1, 1, 1, 3)))]
    for record in made[count // 2 : count // 2 + 500 : 50]:
        record["url"] = record["text"] = None
    return made[:count]


def tree_of(path):
    path = Path(path)
    files = [path] if path.is_file() else [one for one in path.rglob("*") if one.is_file()]
    return {one.relative_to(path): (one.stat().st_mode, one.read_bytes()) for one in files}


class ClusterCase(PythonCase):
    @classmethod
    def setUpClass(cls):
        cls.enterClassContext(dask.config.set({"keysieve.task-bytes": TASK_BYTES}))
        cls.cluster = cls.enterClassContext(start_cluster())
        cls.client = cls.enterClassContext(distributed.Client(cls.cluster))

    def write_corpus(self, count=16000):
        """One file that is cut into pieces, among small ones."""
        lines = [json.dumps(record) + "\n" for record in records(count)]
        ends = [0, 40, 40, 90, 700, count - 900, count - 300, count]
        Path("corpus/deep").mkdir(parents=True)
        for index in range(len(ends) - 1):
            name = f"corpus/{'deep/' * (index > 4)}{index}.jsonl"
            Path(name).write_text("".join(lines[ends[index] : ends[index + 1]]))
        return lines

    def assert_nothing_left(self, directory="."):
        self.assertEqual([name for name in os.listdir(directory) if name.startswith(".")], [])
