"""dedup on a Dask cluster of this machine, beside keysieve alone and the cluster's other tools."""

import dataclasses
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from answers import Answer
from contest import PEER_TIME_LIMIT, Arena, Trial
from measure import Failure, Measurement, measure
from prose import near_python, prose, write_corpus
from python_jobs import BENCH
from table import Row, duration, verdict

PEERS = {"Dask DataFrame": "dataframe", "datatrove": "datatrove"}
# The bytes in all and of a document, the number of files, and whether the peers run.
CORPORA = {
    "cluster-small": (2e7, 3e3, 16, True),
    "cluster": (1e9, 3e3, 16, True),
    "cluster-short": (2e8, 100, 16, True),
    "cluster-one-file": (1e9, 3e3, 1, False),
    "cluster-many-files": (1e9, 3e3, 100_000, False),
}


def reshard(corpus: Path, files: int) -> None:
    old = sorted(corpus.iterdir())
    lines = [line for shard in old for line in shard.read_bytes().splitlines(keepends=True)]
    for shard in old:
        shard.unlink()
    rest = iter(lines)
    for index in range(files):
        count = len(lines) * (index + 1) // files - len(lines) * index // files
        (corpus / f"{index:06}.jsonl").write_bytes(b"".join(islice(rest, count)))


def cluster(name: str, arena: Arena) -> Iterator[Row]:
    total, each, files, has_peers = CORPORA[name]
    total *= arena.store.scale
    corpus = arena.work / "corpus"
    write_corpus(prose(arena.build, "English"), corpus, total, each)
    if files != len(list(corpus.iterdir())):
        reshard(corpus, files)
    python: list[str | Path] = [
        "env",
        f"PYTHONPATH={arena.build / 'python'}",
        near_python(arena.build),
    ]

    def way(script_way: str) -> Trial:
        def run() -> tuple[Measurement, Answer]:
            script: list[str | Path] = [
                BENCH / "peers/peer_cluster.py",
                script_way,
                corpus,
                arena.out,
            ]
            whole = measure([*PEER_TIME_LIMIT, *python, *script])
            kept = sum(file.read_bytes().count(b"\n") for file in arena.out.iterdir())
            return dataclasses.replace(whole, seconds=float(whole.stdout)), {"kept": kept}

        return run

    peers = {peer: way(PEERS[peer]) for peer in PEERS if has_peers}
    ours = {one: way(one) for one in ("keysieve", "alone")}
    results = arena.interleave(ours, peers, {}, arena.repeats)
    shutil.rmtree(corpus)
    answers = {one: result.failure or result.answer["kept"] for one, result in results.items()}
    if len(set(answers.values())) > 1 or results["alone"].failure:
        raise Failure(f"the kept records differ: {answers}")

    seconds = {one: result.seconds for one, result in results.items()}
    own, alone = seconds.pop("keysieve"), seconds.pop("alone")
    shape = f"{total / 1e9:g} GB in {files:,} file{'s' * (files > 1)}"
    yield Row(
        f"`dedup` on a Dask cluster, {shape}, documents of {each:,.0f} bytes",
        duration(own),
        f"keysieve alone {duration(alone)}",
        f"{alone / own:.2f}x",
        verdict("within 1.5x", own <= 1.5 * alone),
    )
    if seconds:
        ratio = min(seconds.values()) / own
        yield Row(
            "the same, beside the cluster's other tools",
            duration(own),
            "; ".join(f"{peer} {duration(time)}" for peer, time in seconds.items()),
            f"{ratio:.1f}x",
            verdict("8x", ratio >= 8),
        )
