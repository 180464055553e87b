"""How often dedup --near 0.8 and datasketch remove a text, by its exact similarity to an earlier
one that they have kept. The texts are real prose or code, with planted edits. It writes a table to
standard output, and the curves to a picture."""

import argparse
import json
import os
import random
import re
import runpy
import subprocess
import sys
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from importlib import import_module as load
from pathlib import Path
from typing import Any

from chart import LIMIT, OURS, PEER, text
from prose import near_python, prose

ROOT = Path(__file__).resolve().parents[2]
SHINGLES: Callable[[str], set[Any]] = runpy.run_path(str(ROOT / "tests/cli/word_oracle.py"))[
    "shingles_of"
]
THRESHOLD, SURELY, NEVER, STEP = 0.8, 0.9, 0.65, 0.02
# The kind of text, a text's own words, and how many corpora are cut from the source.
SETS = (
    ("English", 50, 2),
    ("English", 1000, 24),
    ("Chinese", 50, 1),
    ("Chinese", 1000, 12),
    ("One template", 40, 2),
    ("Source code", 200, 2),
)
TEMPLATE_WORDS = 100
# Each text's highest similarity to an earlier kept one, and whether it was removed.
Fates = list[tuple[float, bool]]


def edited(words: list[str], pool: list[str], pick: random.Random) -> list[str]:
    """Words are changed, added and cut, one at a time or by the phrase."""
    words = list(words)
    for _ in range(1 + int(pick.random() * len(words) * 0.045)):
        at, other = pick.randrange(len(words) + 1), pick.randrange(len(pool))
        cut, added = pick.choice(((1, 1), (1, 1), (0, 1), (1, 0), (4, 0), (0, 4)))
        words[at : at + cut] = pool[other : other + added]
    return words


def corpus(source: str, size: int, pick: random.Random) -> list[str]:
    """Each piece of the prose, and up to five edits of it or of each other."""
    pool, texts = re.findall(r"(?:[\u4e00-\u9fff]|[^\s\u4e00-\u9fff]+)\s*", source), []
    for start in range(pick.randrange(size), len(pool) - size, size):
        versions = [pool[start : start + size]]
        for _ in range(pick.randrange(1, 6)):
            versions.append(edited(pick.choice(versions), pool, pick))
        texts += ["".join(version) for version in versions]
    pick.shuffle(texts)
    return texts


def make_texts(build: Path, kind: str, size: int, seed: int) -> list[str]:
    pick = random.Random(seed)
    if kind == "Source code":
        modules = sorted(Path(sysconfig.get_path("stdlib")).glob("[a-i]*.py"))
        return corpus("".join(path.read_text() for path in modules), size, pick)
    if kind != "One template":
        return corpus(prose(build, kind), size, pick)
    words = prose(build, "English").split()[20_000 * (seed + 1) : 20_000 * (seed + 2)]
    header, footer = words[: TEMPLATE_WORDS // 2], words[TEMPLATE_WORDS // 2 : TEMPLATE_WORDS]
    bodies = corpus(" ".join(words[TEMPLATE_WORDS:]), size, pick)
    return [" ".join([*header, body, *footer]) for body in bodies]


def by_keysieve(program: Path, texts: list[str], seed: int) -> list[bool]:
    lines = "".join(json.dumps({"text": one}) + "\n" for one in texts)
    job = f"dedup -q --format jsonl -k text --mark --near {THRESHOLD} --seed {seed}"
    marked = subprocess.check_output([program, *job.split()], input=lines, text=True)
    return [json.loads(line)["duplicate"] for line in marked.splitlines()]


def by_datasketch(shingles: list[set[Any]], seed: int) -> Iterator[bool]:
    """As its manual has it: a text goes if the index gives any candidate."""
    datasketch = load("datasketch")
    index = datasketch.MinHashLSH(THRESHOLD, 128)
    spelled = ([" ".join(shingle).encode() for shingle in own] for own in shingles)
    for number, sketch in enumerate(datasketch.MinHash.generator(spelled, num_perm=128, seed=seed)):
        if not (is_removed := bool(index.query(sketch))):
            index.insert(number, sketch)
        yield is_removed


def fates_of(shingles: list[set[Any]], removed: list[bool]) -> Fates:
    holders: defaultdict[Any, list[int]] = defaultdict(list)
    fates = []
    for number, (own, is_removed) in enumerate(zip(shingles, removed, strict=True)):
        shared = Counter(kept for shingle in own for kept in holders.get(shingle, ()))
        indexes = (n / (len(own) + len(shingles[kept]) - n) for kept, n in shared.items())
        fates.append((max(indexes, default=0), is_removed))
        for shingle in () if is_removed else own:
            holders[shingle].append(number)
    return fates


def share(fates: Fates, least: float, most: float) -> tuple[float, int]:
    removed = [is_removed for similarity, is_removed in fates if least <= similarity <= most]
    return sum(removed) / max(len(removed), 1), len(removed)


def picture(results: dict[str, dict[str, Fates]]) -> str:
    width, height, gap = 300, 170, 70
    shapes = [
        text(
            20,
            22,
            "Removed at --near 0.8, by exact similarity to an earlier kept text",
            'font-weight="bold"',
        )
    ]
    for number, (title, contenders) in enumerate(results.items()):
        left, top = 60 + number % 2 * (width + gap), 60 + number // 2 * (height + gap)
        shapes += [
            text(left, top - 8, title),
            f'<path d="M{left},{top}v{height}h{width}m-{0.4 * width},0v-{height}" fill="none" stroke="{LIMIT}"/>',
            *(text(left - 42, top + height - height * n // 2 + 4, f"{50 * n}%") for n in range(3)),
            *(
                text(left + width * n / 5 - 9, top + height + 16, f"{0.5 + n / 10:.1f}")
                for n in range(6)
            ),
        ]
        for row, ((name, fates), colour) in enumerate(
            zip(contenders.items(), (OURS, PEER), strict=True)
        ):
            middles = [0.5 + STEP * (n + 0.5) for n in range(round(0.5 / STEP))]
            bins = [(m, *share(fates, m - STEP / 2, m + STEP / 2)) for m in middles]
            points = (
                f"{left + (m - 0.5) * 2 * width:.0f},{top + (1 - s) * height:.0f}"
                for m, s, n in bins
                if n >= 20
            )
            shapes += [
                f'<polyline points="{" ".join(points)}" fill="none" stroke="{colour}" stroke-width="2"/>',
                text(left + 10, top + 16 + 16 * row, name, f'fill="{colour}"'),
            ]
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="760" height="750" font-family="sans-serif" '
        'font-size="13">\n<rect width="100%" height="100%" fill="white"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--picture", type=Path, default=ROOT / "docs/near-duplicates.svg")
    arguments = parser.parse_args()
    if (python := near_python(arguments.build.resolve())) != Path(sys.executable):
        os.execv(python, [str(python), "-B", *sys.argv])
    results: dict[str, dict[str, Fates]] = {}
    print(f"| Texts | Removed by | At {SURELY} or more | At {NEVER} or less |\n|---|---|---|---|")
    for kind, size, corpora in SETS:
        title = f"{kind}, {size:,} words"
        own = results[title] = {"keysieve": [], "datasketch": []}
        for seed in range(corpora):
            texts = make_texts(arguments.build, kind, size, seed)
            shingles = [SHINGLES(one) for one in texts]
            own["keysieve"] += fates_of(
                shingles, by_keysieve(arguments.build / "keysieve", texts, seed)
            )
            own["datasketch"] += fates_of(shingles, list(by_datasketch(shingles, seed)))
        for name, fates in own.items():
            cells = (
                "{:.2%} of {:,}".format(*share(fates, *ends)) for ends in ((SURELY, 1), (0, NEVER))
            )
            print(f"| {title} | {name} | {' | '.join(cells)} |", flush=True)
    arguments.picture.write_text(picture(results))


if __name__ == "__main__":
    main()
