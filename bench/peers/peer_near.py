"""Removes near copies from a directory of JSON Lines with a peer: PEER INPUT OUTPUT.

But for datatrove, each peer only makes the signatures. A record then goes if any of its 16 bands
has come before, which is less work than checking candidates or finding clusters.
"""

import os
import sys
from collections.abc import Iterator
from importlib import import_module as load
from itertools import compress, islice
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np

HASHES, BANDS, SHINGLE = 128, 16, 5
CORES = len(os.sched_getaffinity(0))


def band_keys(signatures: Any) -> Any:
    factors = np.random.default_rng(0).integers(2**63, size=HASHES // BANDS, dtype=np.uint64) | 1
    return np.asarray(signatures).astype(np.uint64).reshape(-1, BANDS, len(factors)) @ factors


def shingle_lists(shard: Path) -> Iterator[list[list[str]]]:
    loads = load("orjson").loads
    with shard.open("rb") as lines:
        while texts := [loads(line)["text"].lower().split() for line in islice(lines, 200)]:
            yield [
                list(map(" ".join, zip(*(words[i:] for i in range(SHINGLE)), strict=False)))
                for words in texts
            ]


def rensa(shard: Path) -> Any:
    digests = load("rensa").RMinHash.digests_from_token_sets
    return np.vstack([band_keys(digests(some, HASHES, 1)) for some in shingle_lists(shard)])


def fastsketch(shard: Path) -> Any:
    sketch = load("FastSketchLSH").FastSimilaritySketch(size=HASHES).batch
    return np.vstack([band_keys(sketch(some, num_threads=1)) for some in shingle_lists(shard)])


def daft(shards: list[Path]) -> list[Any]:
    library, functions = load("daft"), load("daft.functions")
    text = functions.lower(library.col("text"))
    signature = functions.minhash(
        text, num_hashes=HASHES, ngram_size=SHINGLE, hash_function="xxhash"
    )
    frames = (library.read_json(str(shard)).select(signature).to_arrow() for shard in shards)
    return [band_keys(frame[0].combine_chunks().flatten()) for frame in frames]


def write_kept(shard: Path, is_kept: Any, directory: Path) -> None:
    with shard.open("rb") as lines, (directory / shard.name).open("wb") as file:
        file.writelines(compress(lines, is_kept.tolist()))


def by_bands(peer: str, shards: list[Path], directory: Path) -> None:
    with Pool(CORES) as pool:
        parts = daft(shards) if peer == "daft" else pool.map(globals()[peer], shards, 1)
        keys = np.vstack(parts)
        is_kept = np.ones(len(keys), bool)
        for band in keys.T:
            is_first = np.zeros(len(keys), bool)
            is_first[np.unique(band, return_index=True)[1]] = True
            is_kept &= is_first
        directory.mkdir()
        verdicts = np.split(is_kept, np.cumsum([len(part) for part in parts])[:-1])
        pool.starmap(
            write_kept, [(*pair, directory) for pair in zip(shards, verdicts, strict=True)]
        )


def datatrove(shards: list[Path], directory: Path) -> None:
    steps = load("datatrove.pipeline.dedup.minhash")
    reader = load("datatrove.pipeline.readers").JsonlReader(str(shards[0].parent))
    writer = load("datatrove.pipeline.writers").JsonlWriter(str(directory), compression=None)
    config = steps.MinhashConfig(SHINGLE, BANDS, HASHES // BANDS)
    signatures, pairs, removed = (
        f"{directory}-{name}" for name in ("signatures", "pairs", "removed")
    )
    stages = (
        ([reader, steps.MinhashDedupSignature(signatures, config)], CORES),
        ([steps.MinhashDedupBuckets(signatures, pairs, config=config)], BANDS),
        ([steps.MinhashDedupCluster(pairs, removed, config)], 1),
        ([reader, steps.MinhashDedupFilter(removed), writer], CORES),
    )
    for number, (pipeline, tasks) in enumerate(stages):
        load("datatrove.executor").LocalPipelineExecutor(
            pipeline, tasks, min(tasks, CORES), logging_dir=f"{directory}-log{number}"
        ).run()


if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    files = sorted(Path(source).iterdir())
    datatrove(files, Path(target)) if name == "datatrove" else by_bands(name, files, Path(target))
