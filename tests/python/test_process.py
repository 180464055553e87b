"""Calls that are under way when the process exits, is interrupted, or forks."""

import os
import signal
import time

from python_case import PythonCase

ENDLESS_STREAM = """
import itertools, threading, time, pyarrow as pa
batch = pa.record_batch({'k': ['a'] * 1000})
def make_stream():
    return pa.RecordBatchReader.from_batches(batch.schema, (b for b in itertools.repeat(batch)))
"""


class Process(PythonCase):
    def test_the_interpreter_exits_while_a_daemon_thread_is_in_a_call(self):
        self.write("a.txt", "a\n" * 1000)
        for call in (
            "ks.count('a.txt', quiet=True)",
            "ks.count('/dev/zero', format='binary', type='u64', quiet=True)",
            "ks.duplicated(keys[:10])",
            "bloom.update(keys)",
            "bloom.info()",
            "bloom.update(make_stream())",
        ):
            process = self.start_python(
                f"{ENDLESS_STREAM}\n"
                "keys, bloom = [str(n) for n in range(200_000)], ks.BloomFilter(10**6)\n"
                f"def loop():\n  while True: {call}\n"
                "threading.Thread(target=loop, daemon=True).start()\n"
                "time.sleep(0.2)"
            )
            self.assertEqual(self.finish(process), (b"", b""), call)

    def test_ctrl_c_stops_a_blocked_pipe_and_a_few_long_keys(self):
        self.write("a.txt", "".join(f"{n}\n" for n in range(1_000_000)))
        for name in "unopened", "unread":
            os.mkfifo(self.dir / name)
        reader = os.open(self.dir / "unread", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        calls = [
            "ks.dedup('unopened', output='out.txt')",
            "ks.dedup('a.txt', output='unopened')",
            "ks.dedup(['small.txt'], output='unread', seen='s', quiet=True)",
            "ks.dedup('a.txt', output='unread')",
            "ks.duplicated([text] * 5000, near=0.8)",
            "ks.digests([text] * 50_000, 'sha256')",
        ]
        self.write("small.txt", "a\n")
        script = "text = ' '.join(map(str, range(3_000_000)))\n"
        for call in calls:
            script += (
                f"try:\n  print('begun')\n  {call}\nexcept KeyboardInterrupt:\n  print('stopped')\n"
            )
        process = self.start_python(script)
        signal.alarm(100)
        self.addCleanup(signal.alarm, 0)
        for call in calls:
            self.assertEqual(process.stdout.readline(), b"begun\n", call)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.stdout.readline(), b"stopped\n", call)
        self.finish(process)

    def test_a_child_forked_during_another_threads_call_gets_an_error(self):
        process = self.start_python(
            """
            import os, signal, threading, pyarrow as pa
            bloom, inside, forked = ks.BloomFilter(100), threading.Event(), threading.Event()
            batch = pa.record_batch({'k': ['a']})
            def wait_for_fork():
                yield batch
                inside.set()
                forked.wait()
            stream = pa.RecordBatchReader.from_batches(batch.schema, wait_for_fork())
            (thread := threading.Thread(target=bloom.update, args=[stream])).start()
            inside.wait()
            if os.fork() == 0:
                signal.alarm(30)
                try:
                    bloom.add('b')
                except ks.Error as error:
                    print(error)
                os._exit(0)
            forked.set()
            thread.join()
            assert os.wait()[1] == 0 and 'a' in bloom
            """
        )
        self.assertIn(b"forked while another thread", self.finish(process)[0])
