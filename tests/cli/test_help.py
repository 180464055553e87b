"""What the program says about itself: help, version, man page, completions and bench's reasons."""

import os
import pty
import re
import select
import subprocess
import unittest

from harness import BUILD, ROOT, SANITIZED
from helpers import ProcessCase
from manual import commands, examples_of, help_of, help_pages, options_of, sections_of, topics

needs_manual = unittest.skipIf(SANITIZED, "a sanitized build has no man page or completions")


class Help(ProcessCase):
    def test_each_help_fits_a_screen_and_ends_with_examples(self):
        self.assertLessEqual({"dedup", "filter", "filter plan", "input"}, set(help_pages()))
        for name in help_pages():
            with self.subTest(name):
                rows = help_of(name).splitlines()
                self.assertLess(len(rows), 24, "the prompt needs a row too")
                self.assertEqual([row for row in rows if len(row) > 80], [])
                self.assertEqual({line.split()[0] for line in examples_of(name)}, {"keysieve"})

    def test_each_way_of_asking(self):
        for name in ("", "dedup", "filter", "seen add"):
            for flag in ("-h", "--help"):
                self.assertEqual(self.run_ok(*name.split(), flag).decode(), help_of(name))
        self.assertEqual(self.run_ok("--help", "input").decode(), help_of("input"))

    def test_an_unknown_topic(self):
        for asking in ("help", "--help"):
            offered = self.run_failing(asking, "frob", status=2).split("one of ")[1]
            self.assertEqual(sorted(offered.strip().split(", ")), topics())

    def test_the_docs_have_every_command_and_option(self):
        docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
        for name in commands():
            self.assertTrue(f"`{name}" in docs, name)
        words = set(re.findall(r"[\w-]+", docs))
        for name in help_pages():
            for row in re.findall(r"^  (-[^ ,]+)(?:, (-\S+))?", help_of(name), re.MULTILINE):
                self.assertTrue(words.intersection(row), row)


class Version(ProcessCase):
    def test_it_is_the_changelogs_newest(self):
        newest = next(title for title in sections_of("CHANGELOG.md") if title[0].isdigit())
        self.assertEqual(self.run_ok("--version").decode().split()[:2], ["keysieve", newest])

    def test_it_names_the_backends(self):
        without = b"without the CUDA toolkit" in self.launch("count", "--device", "gpu").stderr
        backends = b"cpu" if without else b"cpu, cuda"
        self.assertIn(b"\nbackends: " + backends + b"\n", self.run_ok("--version"))

    def test_it_names_the_instruction_set_that_jobs_use(self):
        available = re.search(r"available: (.*)\)", self.run_ok("--version").decode())[1]
        for name in ["", *available.split(", ")]:
            env = {"KEYSIEVE_ISA": name}
            shown = re.search(r"set: (\w+)", self.run_ok("--version", env=env).decode())[1]
            self.assertEqual(shown, name or available.split(", ")[0])
            self.assertIn(shown, self.launch("count", env=env).stderr.decode())


class Bench(ProcessCase):
    def gpu_row(self, memory, env):
        """What bench says of a GPU that it cannot use; it must still time the CPU."""
        table = self.run_ok("bench", "--keys", 100, "--memory", memory, env=env).decode()
        self.assertIn("not compared", table)
        return re.search(r"^GPU: (.*)", table, re.MULTILINE)[1]

    def test_a_gpu_that_needs_a_higher_memory_cap(self):
        self.assertIn("needs --memory", self.gpu_row("128M", {"KEYSIEVE_TEST_SIMULATED": 1}))

    def test_a_driver_that_is_too_old(self):
        if b"cuda" not in self.run_ok("--version"):
            self.skipTest("built without CUDA")
        self.write("old.cpp", 'extern "C" int cuDriverGetVersion(int* v) { *v = 11000; return 0; }')
        build = ["c++", "-shared", "-fPIC", "old.cpp", "-o", "libcuda.so.1"]
        subprocess.run(build, cwd=self.dir, check=True)
        self.assertIn("driver version", self.gpu_row("1G", {"LD_LIBRARY_PATH": self.dir}))


@needs_manual
class ManPage(unittest.TestCase):
    def test_it_has_all_that_the_help_has(self):
        render = ["groff", "-man", "-Tascii", "-ww", "-P-cbou", "-rLL=200n", BUILD / "keysieve.1"]
        done = subprocess.run(render, capture_output=True, text=True, check=True)
        self.assertEqual(done.stderr, "")
        parts = re.split(r"^   (?=\S)", done.stdout, flags=re.MULTILINE)
        for name in commands() + topics():
            with self.subTest(name):
                (part,) = [part for part in parts if re.match(rf"{name}\s", part)]
                self.assertLessEqual(set(options_of(name)), set(re.findall(r"[\w-]+", part)))
                for example in examples_of(name):
                    self.assertIn(example, part)


@needs_manual
class Completions(ProcessCase):
    """Presses Tab in a real shell, where keysieve is a function that shows its words."""

    def start_shell(self, words, setup):
        self.screen, terminal = pty.openpty()
        self.addCleanup(os.close, self.screen)
        env = {"PATH": os.environ["PATH"], "HOME": self.dir, "TERM": "vt100", "BUILD": BUILD}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        shell = subprocess.Popen(["setsid", "--ctty", *words], cwd=self.dir, env=env, **streams)
        os.close(terminal)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        self.enter(f"{setup}; keysieve() {{ printf '\\1%s\\2' \"$*\"; }}; keysieve")

    def enter(self, line):
        os.write(self.screen, f"{line}\n".encode())
        shown = b""
        while b"\2" not in shown:
            self.assertTrue(select.select([self.screen], [], [], 60)[0], shown)
            shown += os.read(self.screen, 4096)
        return re.search(rb"\x01(.*)\x02", shown)[1].decode()

    def check_completions(self):
        self.write("urls.txt", "")
        cases = {
            "ded": "dedup",
            "--ver": "--version",
            "filter b": "filter build",
            "help run": "help running",
            "help seen c": "help seen check",
            "dedup ur": "dedup urls.txt",
            "dedup -o ur": "dedup -o urls.txt",
            "dedup urls.txt --keep l": "dedup urls.txt --keep last",
            "dedup --keep=l": "dedup --keep=last",
            "dedup --output=ur": "dedup --output=urls.txt",
            "dedup --format ur": "dedup --format ur",
            "count --kee": "count --kee",
        }
        for name in commands():
            for option in options_of(name):
                if sum(other.startswith(option[:-1]) for other in options_of(name)) == 1:
                    cases[f"{name} {option[:-1]}"] = f"{name} {option}"
        for typed, completed in cases.items():
            self.assertEqual(self.enter(f"keysieve {typed}\t"), completed)

    def test_bash(self):
        self.start_shell(["bash", "--norc"], 'source "$BUILD/keysieve.bash"')
        self.check_completions()

    def test_zsh(self):
        self.start_shell(["zsh", "-f"], 'fpath=("$BUILD" $fpath); autoload compinit; compinit -uD')
        self.check_completions()
