"""dedup --near beside exact dedup and other MinHash pipelines, and decontamination."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from answers import Answer
from contest import Arena, Outcome, Reader, Trial, peer
from interfaces import Options, interfaces
from measure import Command, Failure, Measurement, measure
from prose import near_python, prose, write_corpus
from python_jobs import BENCH
from table import Row, compared, cost, duration, verdict

PEERS = {"Daft": "daft", "rensa": "rensa", "FastSketchLSH": "fastsketch", "datatrove": "datatrove"}
# The language, the bytes in all and of a document, and the peers.
CORPORA = {
    "near-small": ("English", 2e7, 3e3, tuple(PEERS)),
    "near": ("English", 2e9, 3e3, ("Daft", "rensa", "FastSketchLSH")),
    "near-chinese": ("Chinese", 2e9, 3e3, ()),
    "near-short": ("English", 2e9, 100, ()),
    "near-long": ("English", 2e9, 1e6, ()),
    "near-huge": ("English", 2e10, 3e3, ()),
}
NEAR = ("--near", "0.8")


def lines_in(path: Path) -> int:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return int(subprocess.check_output(["wc", "-l", *files]).splitlines()[-1].split()[0])


def near(name: str, arena: Arena) -> Iterator[Row]:
    language, total, each, peers = CORPORA[name]
    total *= arena.store.scale
    corpus = arena.work / "corpus"
    originals = write_corpus(prose(arena.build, language), corpus, total, each)
    truth = {"kept, in hundredths of the originals": 100}

    def kept(_: Measurement) -> Answer:
        return dict.fromkeys(truth, round(100 * lines_in(arena.out) / originals))

    def dedup(*options: str) -> list[str | int | Path]:
        return ["dedup", corpus, "-k", "text", "--output-dir", arena.out, *options]

    def pipeline(peer_name: str) -> Trial:
        script = BENCH / "peers/peer_near.py"
        return peer([near_python(arena.build), script, PEERS[peer_name], corpus, arena.out], kept)

    ours = {
        "near": arena.keysieve(dedup(*NEAR), kept),
        "exact": arena.keysieve(dedup(), lambda _: {}),
    }
    if peers:
        options: Options = {"format": "jsonl", "key": "text", "near": 0.8, "output": str(arena.out)}
        ours |= interfaces(arena, corpus, options, kept)
    if name == "near":
        ours |= other_jobs(arena, corpus, kept)
    results = arena.interleave(ours, {one: pipeline(one) for one in peers}, truth, arena.repeats)
    if name == "near-short":
        yield from measure_short_text_jobs(arena, corpus, results["near"].seconds)
    shutil.rmtree(corpus)
    if failures := [results[way].failure for way in ours if results[way].failure]:
        raise Failure(failures[0])
    title = f"{total / 1e9:g} GB of {language} in documents of {each:,.0f} bytes"
    ratio = results["near"].seconds / results["exact"].seconds
    yield Row(
        f"`dedup --near 0.8`, {title}",
        cost(results["near"]),
        f"exact `dedup` {cost(results['exact'])}",
        f"{1 / ratio:.2f}x",
        verdict("within 5x", ratio <= 5) if name == "near" else "",
    )
    if peers:
        outcome = Outcome(
            results["near"], {one: results[one] for one in peers if one in results}, []
        )
        yield compared("the same, beside other pipelines", outcome, speedup=10)
    yield from (Row(f"the same{way}", cost(results[way])) for way in list(ours)[2:])


def measure_short_text_jobs(arena: Arena, corpus: Path, whole_seconds: float) -> Iterator[Row]:
    def get_seconds(*arguments: str | int | Path) -> float:
        command: Command = [arena.build / "keysieve", *arguments, "-q"]
        return measure(command).seconds

    index, new, empty = (arena.work / name for name in ("index", "new.jsonl", "empty"))
    *old_shards, last_shard = sorted(corpus.iterdir())
    with new.open("wb") as file:
        subprocess.run(["head", "-n", "100000", last_shard], stdout=file, check=True)
    get_seconds("seen", "add", index, *old_shards, "-k", "text", *NEAR)
    seconds = get_seconds("dedup", new, "-k", "text", *NEAR, "--seen", index, "--memory", "1G")
    yield Row(
        "`dedup --near 0.8 --seen`, 100,000 short documents against an index of the other shards",
        f"{duration(seconds)}, {seconds / whole_seconds:.0%} of a run over all",
        target=verdict("10%", seconds <= whole_seconds / 10),
    )
    empty.write_bytes(b"\n" * 3_000_000)
    seconds, exact = (get_seconds("dedup", empty, "--memory", "64M", *way) for way in (NEAR, ()))
    yield Row(
        "`dedup --near 0.8 --memory 64M`, 3M empty lines",
        duration(seconds),
        f"exact `dedup` {duration(exact)}",
        f"{exact / seconds:.2f}x",
        verdict("within 5x", seconds <= 5 * exact),
    )
    shutil.rmtree(index)
    new.unlink()
    empty.unlink()


def other_jobs(arena: Arena, corpus: Path, kept: Reader) -> dict[str, Trial]:
    job: list[str | Path] = ["-k", "text", *NEAR, "-o", arena.out]
    # The last shard's first documents stand in for a benchmark's questions.
    questions = arena.work / "questions.jsonl"
    with questions.open("wb") as file:
        subprocess.run(["head", "-n", "10000", max(corpus.iterdir())], stdout=file, check=True)
    return {
        " with `--memory 64M`": arena.keysieve(["dedup", corpus, *job, "--memory", "64M"], kept),
        " with `--keep last`": arena.keysieve(["dedup", corpus, *job, "--keep", "last"], kept),
        " with `--matches`": arena.keysieve(
            ["dedup", corpus, *job, "--matches", "/dev/null"], kept
        ),
        " corpus, `subtract --ngram 13` of 10,000 of its documents": arena.keysieve(
            ["subtract", corpus, questions, "-k", "text", "--ngram", 13, "-o", arena.out],
            lambda _: {},
        ),
    }
