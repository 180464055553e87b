"""Runs the program as a user would, in a fresh directory for each test."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KEYSIEVE_BUILD", ROOT / "build")).resolve()
DATA = ROOT.parent / "shared" / "data"
SANITIZED = bool(os.environ.get("KEYSIEVE_SANITIZED"))
PROGRAM = BUILD / "keysieve"
# The same program, with the simulated device, fault injection and sizes from the environment.
TUNED = BUILD / "tests" / "keysieve-tuned"

needs_data = unittest.skipUnless(DATA.is_dir(), "the public test data is absent")


def command(*args, backend="cpu", block=None, table=None, env=None, tuned=False):
    """The arguments and the environment for one run."""
    variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    words = [str(arg) for arg in args]
    if block:
        variables["KEYSIEVE_TEST_BLOCK_BYTES"] = str(block)
    if table:
        variables["KEYSIEVE_TEST_STRUCTURE_BYTES"] = str(table)
    if backend == "simulated":
        variables["KEYSIEVE_TEST_SIMULATED"] = "1"
        words += ["--device", "gpu"]
    tuned = tuned or any(name.startswith("KEYSIEVE_TEST_") for name in variables)
    return [str(TUNED if tuned else PROGRAM), *words], variables


class Case(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.dir = Path(directory.name)

    def write(self, name, content):
        """Writes a file in the test's directory, and returns its name."""
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def read(self, name):
        return (self.dir / name).read_bytes()

    def launch(self, *args, stdin=b"", preexec_fn=None, **options):
        words, env = command(*args, **options)
        return subprocess.run(
            words,
            env=env,
            cwd=self.dir,
            input=stdin,
            capture_output=True,
            preexec_fn=preexec_fn,
            timeout=120,
            check=False,
        )

    def run_ok(self, *args, **options):
        """Returns standard output."""
        done = self.launch(*args, **options)
        self.assertEqual(done.returncode, 0, done.stderr.decode(errors="replace"))
        return done.stdout

    def run_failing(self, *args, status=1, **options):
        """Returns the message."""
        done = self.launch(*args, **options)
        message = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, status, message)
        self.assertTrue(message.startswith("keysieve: "), message)
        return message
