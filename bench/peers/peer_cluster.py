"""Exact dedup of a directory of JSON Lines on a Dask cluster of this machine: WAY INPUT OUTPUT.

Prints the job's seconds, which leave out the start of the cluster and the imports.
"""

import logging
import os
import sys
import time
from importlib import import_module as load
from typing import Any

CORES = len(os.sched_getaffinity(0))


def alone(_: Any, source: str, target: str) -> None:
    load("keysieve").dedup(source, key="text", output_dir=target)


def keysieve(client: Any, source: str, target: str) -> None:
    load("keysieve").dedup(source, key="text", output_dir=target, client=client)


def dataframe(_: Any, source: str, target: str) -> None:
    frame = load("dask.dataframe").read_json(f"{source}/*", blocksize=32 << 20)
    frame.drop_duplicates(subset=["text"]).to_json(f"{target}/*.jsonl", force_ascii=False)


def text_of(document: Any) -> str:
    return str(document.text)


def datatrove(client: Any, source: str, target: str) -> None:
    """It has no executor for Dask, so the workers run the ranks of its local one."""
    steps = load("datatrove.pipeline.dedup.exact_dedup")
    reader = load("datatrove.pipeline.readers").JsonlReader(source)
    writer = load("datatrove.pipeline.writers").JsonlWriter(target, compression=None)
    config = steps.ExactDedupConfig(text_of)
    signatures, removed = f"{target}-signatures", f"{target}-removed"
    stages = (
        [reader, steps.ExactDedupSignature(signatures, config, CORES)],
        [steps.ExactFindDedups(signatures, removed, config)],
        [reader, steps.ExactDedupFilter(removed, config), writer],
    )
    for number, pipeline in enumerate(stages):
        executor = load("datatrove.executor").LocalPipelineExecutor(
            pipeline, CORES, logging_dir=f"{target}-log{number}"
        )
        client.gather(client.map(executor._run_for_rank, range(CORES), pure=False))


MODULES = {
    "alone": "keysieve",
    "keysieve": "keysieve._cluster",
    "dataframe": "dask.dataframe",
    "datatrove": "datatrove.pipeline.dedup.exact_dedup",
}

if __name__ == "__main__":
    way, *paths = sys.argv[1:]
    distributed = load("distributed")
    local = distributed.LocalCluster(
        n_workers=CORES, dashboard_address="127.0.0.1:0", silence_logs=logging.ERROR
    )
    with local, distributed.Client(local) as connected:
        load(MODULES[way])
        connected.run(lambda module: bool(load(module)), MODULES[way])
        start = time.perf_counter()
        globals()[way](connected, *paths)
        print(time.perf_counter() - start)
