"""Workers and clients that die in each stage, and tasks that run twice."""

import os
import shutil
import signal
import stat
import time
from pathlib import Path

import distributed
import keysieve as ks
from cluster_case import TASK_BYTES, ClusterCase, start_cluster, tree_of

STAGES = ("partition", "settle", "decide", "write")
JOB = {"key": "text", "near": 0.8, "groups": True}


class Meddler(distributed.WorkerPlugin):
    """Logs each task that starts, and does to it what the files in `directory` ask for."""

    name = "meddler"

    def __init__(self, directory):
        self.directory = Path(directory)

    def setup(self, worker):
        import concurrent.futures

        self.original = ks._core.run_task

        def meddled(*task):
            stage, index, options = task[1:]
            with open(self.directory / "log", "a") as log:
                print(stage, index, *(value.decode() for _, value in options), file=log)
            if (self.directory / "twice").exists():
                with concurrent.futures.ThreadPoolExecutor() as pool:
                    list(pool.map(lambda _: self.original(*task), range(2)))
            if self.takes(f"kill-{stage}"):
                os.kill(os.getpid(), signal.SIGKILL)
            if self.takes(f"hold-{stage}-{index}"):
                (self.directory / "held").touch()
                while (self.directory / "held").exists():
                    time.sleep(0.01)
                return
            self.original(*task)

        ks._core.run_task = meddled

    def teardown(self, worker):
        ks._core.run_task = self.original

    def takes(self, order):
        try:
            (self.directory / order).unlink()
        except FileNotFoundError:
            return False
        return True


class Faults(ClusterCase):
    def setUp(self):
        super().setUp()
        self.write_corpus()
        for directory in "orders", "spill":
            Path(directory).mkdir()
        self.client.register_plugin(Meddler(os.path.abspath("orders")))
        self.addCleanup(self.client.unregister_worker_plugin, Meddler.name)

    def tasks_begun(self):
        log = Path("orders/log")
        tasks = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
        log.unlink(missing_ok=True)
        return tasks

    def assert_job_is_right(self, name, **options):
        with self.assertWarns(UserWarning):
            ks.dedup("corpus", output_dir=f"{name}-alone", **JOB | options)
            options = JOB | {"client": self.client, "temp_dir": "spill", "quiet": True} | options
            ks.dedup("corpus", output_dir=name, **options)
        self.assertTrue(tree_of(name) == tree_of(f"{name}-alone"))
        self.assert_nothing_left()
        self.assert_nothing_left("spill")

    def end_client_in(self, stage, name, ending=signal.SIGKILL):
        """Its last task of that stage has begun, and will never be done."""
        Path(f"orders/hold-{stage}-{0 if stage == 'decide' else 2}").touch()
        client = self.start_python(f"""
            import dask, distributed
            dask.config.set({{"keysieve.task-bytes": {TASK_BYTES}}})
            client = distributed.Client({self.cluster.scheduler_address!r})
            ks.dedup("corpus", output_dir={name!r}, temp_dir="spill", client=client, **{JOB})
        """)
        while not Path("orders/held").exists():
            self.assertIsNone(client.poll())
            time.sleep(0.01)
        client.send_signal(ending)
        messages = client.communicate(timeout=60)[1]
        Path("orders/held").unlink()
        while any(self.client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()):
            time.sleep(0.01)
        self.assertFalse(os.path.exists(name))
        self.tasks_begun()
        return messages

    def test_a_worker_is_killed_in_each_stage(self):
        for stage in STAGES:
            Path(f"orders/kill-{stage}").touch()
        self.assert_job_is_right("out")
        self.assertEqual(os.listdir("orders"), ["log"])
        self.client.wait_for_workers(2)

    def test_every_task_runs_twice_at_once(self):
        Path("orders/twice").touch()
        self.assert_job_is_right("out")

    def test_a_killed_client_resumes_in_each_stage(self):
        for index, stage in enumerate(STAGES):
            self.end_client_in(stage, stage)
            hidden = [*Path().glob(".keysieve-*"), *Path("spill").iterdir()]
            self.assertEqual({stat.S_IMODE(one.stat().st_mode) for one in hidden}, {0o700})
            self.assert_job_is_right(stage)
            self.assertEqual({task[0] for task in self.tasks_begun()}, set(STAGES[index:]))

    def test_changed_options_and_inputs_begin_anew(self):
        self.assertIn(b"tasks stay in", self.end_client_in("write", "a", signal.SIGINT))
        self.assert_job_is_right("a", near=0.5)
        self.end_client_in("write", "b")
        changed = Path("corpus/0.jsonl")
        self.write("new", "".join(reversed(changed.read_text().splitlines(True))))
        shutil.copystat(changed, "new")
        os.replace("new", changed)
        self.assert_job_is_right("b")
        self.end_client_in("write", "c")
        self.assert_job_is_right("c", dropped="gone.jsonl")

    def test_an_input_rewritten_in_place_with_the_same_size_and_mtime_begins_anew(self):
        self.end_client_in("write", "a")
        for path in Path("corpus").rglob("*.jsonl"):
            status = path.stat()
            path.write_text("".join(reversed(path.read_text().splitlines(True))))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        self.assert_job_is_right("a")

    def test_damage_between_two_calls_gives_no_wrong_output(self):
        self.end_client_in("write", "a")
        written = list(Path().glob(".keysieve-out-*/**/*.jsonl"))
        self.assertTrue(written)
        for file in written:
            file.write_bytes(b"")
        self.assert_job_is_right("a")
        self.end_client_in("settle", "b")
        dealt = max(Path("spill").rglob("partition-*"), key=lambda file: file.stat().st_size)
        with dealt.open("r+b") as file:
            file.seek(5000)
            file.write(bytes(8))
        with self.assertRaisesRegex(ks.Error, "is damaged"):
            ks.dedup("corpus", output_dir="b", temp_dir="spill", client=self.client, **JOB)
        self.assert_job_is_right("b")

    def test_bad_input_is_not_tried_again(self):
        for name in "bad.jsonl", "raise --memory.jsonl":
            self.write(name, "{\n")
            with self.assertRaisesRegex(ks.Error, f'{name}", line 1') as caught:
                ks.count(name, key="a", client=self.client)
            self.assertIs(type(caught.exception), ks.Error)
            self.assertEqual(len(self.tasks_begun()), 1)

    def test_a_client_that_is_short_of_memory_keeps_the_finished_tasks(self):
        self.write("long.txt", "a\n" + "x" * 12_000_000 + "\na\n")
        job = {"output": "out.txt", "client": self.client, "temp_dir": "spill", "quiet": True}
        with self.assertRaisesRegex(ks.MemoryCapError, "line 2"):
            ks.dedup("long.txt", memory="64M", **job)
        self.assertTrue(self.tasks_begun())
        self.assertEqual(ks.dedup("long.txt", **job).records_out, 2)
        self.assertEqual(self.tasks_begun(), [])

    def test_tasks_keep_within_a_small_worker(self):
        cluster = self.enterContext(start_cluster(n_workers=1, memory_limit="300MB"))
        client = self.enterContext(distributed.Client(cluster, set_as_default=False))
        client.register_plugin(Meddler(os.path.abspath("orders")))
        self.write("many.txt", "".join(f"{n}\n" for n in range(3_000_000)))
        counts = ks.dedup(["many.txt"] * 4, counts=True, output="out.txt", client=client)
        self.assertEqual(counts.records_out, 3_000_000)
        for _, _, _, threads, memory in self.tasks_begun():
            self.assertTrue(int(threads) <= 2 and int(memory) < 225e6, (threads, memory))
        status = client.run(lambda: Path("/proc/self/status").read_text()).popitem()[1]
        self.assertLess(int(status.split("VmHWM:")[1].split()[0]) * 1024, 240e6)
