"""Inputs, and control of a program that is still running."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import ROOT, Case, command

GOLDEN = ROOT / "tests" / "golden"
BACKENDS = ("cpu", "simulated")
STOPPED_OR_ENDED = os.WSTOPPED | os.WEXITED | os.WNOWAIT


def lines(numbers):
    return "".join([f"key-{number}\n" for number in numbers]).encode()


def first_of_each(text):
    return b"".join(dict.fromkeys(text.splitlines(keepends=True)))


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def fault(kind, at, marker=""):
    """The environment for tests/support/fault_injection.cpp."""
    return {
        "KEYSIEVE_TEST_FAULT": kind,
        "KEYSIEVE_TEST_FAULT_AT": at,
        "KEYSIEVE_TEST_FAULT_MARKER": marker,
    }


class ProcessCase(Case):
    def work_in_memory(self):
        """For tests with many runs, which would spend their time waiting for the disk."""
        if os.access("/dev/shm", os.W_OK):
            directory = tempfile.TemporaryDirectory(dir="/dev/shm")
            self.addCleanup(directory.cleanup)
            self.dir = Path(directory.name)

    def names(self, directory=""):
        return sorted(os.listdir(self.dir / directory))

    def mode(self, name):
        return (self.dir / name).stat().st_mode & 0o777

    def run_json(self, *args):
        return json.loads(self.run_ok(*args, "--json"))

    def start(self, *args, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options):
        words, env = command(*args, **options)
        process = subprocess.Popen(
            words, env=env, cwd=self.dir, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def start_stopped(self, call, *args, **options):
        """Returns the program, stopped at that file system call, or None if it ends earlier."""
        process = self.start(*args, env=fault("stop", call), **options)
        state = os.waitid(os.P_PID, process.pid, STOPPED_OR_ENDED)
        if state.si_code == os.CLD_STOPPED:
            return process
        self.finish(process)
        return None

    def finish(self, process, stdin=None, status=0):
        """Returns standard output and standard error."""
        # Continuing a running program can cancel the stop that LeakSanitizer waits for at its exit.
        if process.poll() is None and os.waitid(
            os.P_PID, process.pid, STOPPED_OR_ENDED | os.WNOHANG
        ):
            process.send_signal(signal.SIGCONT)
        output, message = process.communicate(stdin, timeout=120)
        self.assertEqual(process.returncode, status, message)
        return output, message

    def launch_into_closed_pipe(self, *args, status=0, **options):
        """Returns standard error."""
        reader, writer = os.pipe()
        os.close(reader)
        with open(writer, "wb") as pipe:
            return self.finish(self.start(*args, stdout=pipe, **options), status=status)[1]
