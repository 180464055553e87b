"""Reads the program's help and the manual's pages."""

import re
import subprocess
from functools import cache

from harness import PROGRAM, ROOT


@cache
def help_of(name):
    return subprocess.check_output([PROGRAM, "help", *name.split()], text=True)


def listed_in(text):
    """The names that an overview lists, or the topics that a command's help does."""
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", text, re.MULTILINE)


def groups():
    return [name for name in listed_in(help_of("")) if not help_of(name).startswith("Usage")]


def commands():
    listed = [name for page in ["", *groups()] for name in listed_in(help_of(page))]
    return [name for name in listed if name not in groups()]


def topics():
    return sorted({topic for name in commands() for topic in listed_in(help_of(name))})


def help_pages():
    return ["", *groups(), *commands(), *topics()]


def options_of(name):
    """The options that a help explains, and those that it leaves to a topic."""
    text = help_of(name)
    named = re.findall(r"^  (-[^ ,]+(?:, -\S+)?)", text, re.MULTILINE)
    named += re.findall(r"^  (?:[a-z]+  +| {14})(-.*)", text, re.MULTILINE)
    return " ".join(named).replace(",", "").split()


def examples_of(name):
    return [line.strip() for line in help_of(name).partition("\nExamples:\n")[2].splitlines()]


def sections_of(page):
    """Each heading of a Markdown page, with the text under it."""
    parts = re.split(r"^#+ (.*)\n", (ROOT / page).read_text(), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))
