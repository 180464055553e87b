"""The main jobs on 1e9 keys, under a cap and without one, beside peers that have none."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace

from answers import Answer
from contest import FIRST_PEER_SECONDS, GRACE_SECONDS, Arena, Outcome, Trial
from inputs import Input
from measure import Failure, Measurement, output_of
from scene import Scene
from table import Row, compared, short_count
from tasks import TASKS

CAP = " --memory 4G"
PEERS = ("ClickHouse", "DuckDB")


def billion(task: str, arena: Arena, keys: Input, prefix: Input) -> Iterator[Row]:
    """The oracle's table would not fit in memory, so outputs are checked by their counts."""
    scene = Scene(arena, arena.work, [keys, prefix] if task == "intersect" else [keys])
    fastest_peer = math.inf

    def answer(run: Measurement) -> Answer:
        if task == "count":
            return {"distinct": json.loads(run.stdout)["distinct"]}
        if task == "top":
            return {"counts": [int(row.split()[0]) for row in arena.out.read_bytes().splitlines()]}
        return {"distinct": int(output_of("wc", "-l", stdin=arena.out))}

    def ours(script: str) -> Trial:
        def trial() -> tuple[Measurement, Answer]:
            scene.warm()
            run = scene.run(script)
            return run, answer(run)

        return trial

    def peer(script: str) -> Trial:
        def trial() -> tuple[Measurement, Answer]:
            nonlocal fastest_peer
            scene.warm()
            run = scene.run(script, "", min(fastest_peer + GRACE_SECONDS, FIRST_PEER_SECONDS))
            fastest_peer = min(fastest_peer, run.seconds)
            return replace(run, seconds=json.loads(run.stdout)["seconds"]), answer(run)

        return trial

    script = TASKS[task].script
    ways = {CAP: ours(script + CAP), "": ours(script)}
    rivals = {p.name: peer(p.script) for n in PEERS for p in TASKS[task].peers if p.program == n}
    truth = {} if task == "top" else {"distinct": scene.inputs[-1].counts["distinct"]}
    results = arena.interleave(ways, rivals, truth, arena.repeats)
    peers = {name: result for name, result in results.items() if name in rivals}
    for way in ways:
        result = results[way]
        for name, other in results.items():
            if result.failure or not (other.failure or other.answer == result.answer):
                raise Failure(result.failure or f"{result.answer}, but {other.answer} for {name}")
        is_confirmed = truth or any(not other.failure for other in peers.values())
        yield compared(
            f"`{task}{way}`, {short_count(keys.counts['records'])} keys of 16 bytes",
            Outcome(result, peers, [] if is_confirmed else list(result.answer)),
            speedup=(5 if task == "count" else 10) if way else None,
            most_bytes=2**32 if way else None,
        )
