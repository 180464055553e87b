"""Real prose from Debian's packages, and corpora of any size that are made of its phrases."""

import html
import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

PACKAGES = ("debian-handbook", "fortunes-zh")
SHARDS = 16
BYTES_AT_ONCE = 32 << 20
# With one phrase changed, a text of so many is still at 0.95 or more.
FEWEST_TO_EDIT = 50


def near_python(build: Path) -> Path:
    """These peers need older libraries than the others, and so have an environment of their own."""
    venv, expected = build / "near-venv", Path(__file__).parents[1] / "peers/near-requirements.txt"
    stamp = venv / "requirements.txt"
    if not stamp.exists() or stamp.read_text() != expected.read_text():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "-q", "-r", expected], check=True)
        stamp.write_text(expected.read_text())
    return venv / "bin/python"


def prose(build: Path, language: str) -> str:
    """The Debian Administrator's Handbook, and in Chinese also the texts of fortunes-zh."""
    directory = build / "prose"
    if not (directory / "usr/share/games").exists():
        directory.mkdir(exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", *PACKAGES], cwd=directory, check=True)
        for package in sorted(directory.glob("*.deb")):
            subprocess.run(["dpkg-deb", "--extract", package, directory], check=True)
    book = (
        directory
        / "usr/share/doc/debian-handbook/html"
        / {"English": "en-US", "Chinese": "zh-CN"}[language]
    )
    pages = "".join(page.read_text() for page in sorted(book.glob("*.html")))
    paragraphs = [
        html.unescape(re.sub(r"<[^>]*>", "", paragraph))
        for paragraph in re.findall(r'<div\s+class="para">(.*?)</div>', pages, re.DOTALL)
    ]
    if language == "Chinese":
        sayings = (directory / "usr/share/games/fortunes/chinese").read_text()
        paragraphs += re.sub(r"\x1b\[[\d;]*m", "", sayings).split("\n%\n")
        paragraphs = [p for p in paragraphs if len(re.findall("[\u4e00-\u9fff]", p)) > len(p) / 2]
    return "\n".join(dict.fromkeys(" ".join(paragraph.split()) for paragraph in paragraphs))


def write_corpus(text: str, directory: Path, total_bytes: float, document_bytes: float) -> int:
    """Of random phrases of four words. Three documents in ten repeat an earlier one, and most of
    those that are long enough have a phrase changed. Returns the number of the others."""
    found = re.findall(r"(?:\s*(?:[\u4e00-\u9fff]|[^\s\u4e00-\u9fff]+)){4}\s*", text)
    phrases = pa.array(
        [json.dumps(phrase, ensure_ascii=False)[1:-1] for phrase in found], "large_binary"
    )
    usual = document_bytes * len(phrases) / phrases.buffers()[2].size
    draw, originals = np.random.default_rng(1), 0
    directory.mkdir()
    for piece in range(pieces := SHARDS * max(round(total_bytes / SHARDS / BYTES_AT_ONCE), 1)):
        count = max(round(total_bytes / pieces / (document_bytes + 12)), 2)
        fresh = max(round(count * 0.7), 1)
        sizes = np.maximum(draw.lognormal(np.log(usual) - 0.125, 0.5, fresh).round(), 4).astype(int)
        models = draw.permutation(
            np.concatenate([np.arange(fresh), draw.integers(fresh, size=count - fresh)])
        )
        picks, lengths = draw.integers(len(phrases), size=sizes.sum()), sizes[models]
        ends = np.cumsum(lengths)
        picks = picks[np.repeat(np.cumsum(sizes)[models] - ends, lengths) + np.arange(ends[-1])]
        edited = ends[(lengths >= FEWEST_TO_EDIT) & (draw.random(count) < 0.5)] - 1
        picks[edited] = draw.integers(len(phrases), size=len(edited))
        _, offsets, data = phrases.take(picks).buffers()
        bounds = np.frombuffer(offsets, np.int64)[np.concatenate([[0], ends])].tolist()
        view = memoryview(data)
        texts = [view[begin:end] for begin, end in itertools.pairwise(bounds)]
        with (directory / f"{piece % SHARDS:02}.jsonl").open("ab") as file:
            file.writelines([b'{"text":"', b'"}\n{"text":"'.join(texts), b'"}\n'])
        originals += fresh
    return originals
