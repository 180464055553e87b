"""Runs each test in a fresh directory."""

import contextlib
import subprocess
import sys
import textwrap

from helpers import ProcessCase


class PythonCase(ProcessCase):
    def setUp(self):
        super().setUp()
        self.enterContext(contextlib.chdir(self.dir))

    def start_python(self, script, **options):
        words = [sys.executable, "-uc", "import keysieve as ks\n" + textwrap.dedent(script)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(words, **{**pipes, **options})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def assert_mask(self, mask, expected):
        self.assertEqual((mask.dtype, mask.shape), (bool, (len(expected),)))
        self.assertTrue(mask.tolist() == [bool(flag) for flag in expected], mask)
