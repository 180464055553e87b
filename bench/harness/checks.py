"""Judges the output of a run: each check gives the facts that it has, and those it should have."""

import hashlib
import json
import math
from collections.abc import Callable

from answers import Answer
from inputs import Recipe
from scene import ERROR, FILTER_QUERY, Scene, files_under

# Takes the scene, the contender's program, and what it printed.
Check = Callable[[Scene, str, str], tuple[Answer, Answer]]

STRANGERS = Recipe("keys", 1e5, 0, fixed_records=True)  # no other input has these keys


def false_positives(keys: int) -> range:
    return range(round(2 * ERROR * keys) + 10)


def output_is(name: str) -> Check:
    return lambda scene, _, __: (scene.checksum(scene.arena.out), scene.right(name))


def counts(scene: Scene, _: str, stdout: str) -> tuple[Answer, Answer]:
    return json.loads(stdout or "{}"), scene.a.counts


def ranking(scene: Scene, _: str, __: str) -> tuple[Answer, Answer]:
    numbers = [int(line.split()[0]) for line in scene.arena.out.read_bytes().splitlines()]
    return {**scene.checksum(scene.arena.out), "counts": numbers}, scene.right("top")


def selection(scene: Scene) -> dict[str, int]:
    checksum, parts = scene.checksum(scene.arena.out), files_under(scene.arena.out)
    if (key := tuple(checksum.values())) not in scene.verdicts:
        scene.verdicts[key] = scene.ask("selection", scene.other, scene.a.path, *parts)
    return {**checksum, **scene.verdicts[key], "parts": sum(p.stat().st_size > 0 for p in parts)}


def approximate(scene: Scene, _: str, __: str) -> tuple[Answer, Answer]:
    lost = false_positives(scene.a.counts["distinct"])
    return selection(scene), {"foreign bytes": 0, "kept repeats": 0, "dropped keys": lost}


def queried(scene: Scene, _: str, __: str) -> tuple[Answer, Answer]:
    extra = false_positives(scene.a.counts["distinct"])
    return selection(scene), {"foreign bytes": 0, "dropped members": 0, "kept strangers": extra}


def parts(scene: Scene, _: str, __: str) -> tuple[Answer, Answer]:
    content = scene.right("all")["content"]
    truth = {"content": content, "parts": 8, "scattered": 0, "dropped": 0, "foreign bytes": 0}
    return selection(scene), truth


def filter_of(*names: str) -> Check:
    """Looks up every key that went in, and strangers, with the filter's own program."""

    def check(scene: Scene, program: str, _: str) -> tuple[Answer, Answer]:
        saved = scene.arena.out
        with saved.open("rb") as file:
            key = hashlib.file_digest(file, "sha1").digest()
        if key not in scene.verdicts:
            (strangers,) = scene.arena.store.get([STRANGERS], [])
            facts = {"false negatives": 0}
            for keys in [*map(scene.path, names), strangers.path]:
                found = scene.arena.scratch / "found"
                scene.run(FILTER_QUERY[program], program, A=keys, FB=saved, OUT=found)
                lines = scene.checksum(found)["lines"]
                found.unlink()
                if keys == strangers.path:
                    facts["false positives"] = lines
                else:
                    facts["false negatives"] += scene.checksum(keys)["lines"] - lines
            scene.verdicts[key] = facts
        allowed = false_positives(int(STRANGERS.records))
        return scene.verdicts[key], {"false negatives": 0, "false positives": allowed}

    return check


def estimate(scene: Scene, _: str, stdout: str) -> tuple[Answer, Answer]:
    keys = scene.a.counts["distinct"]
    return json.loads(stdout), {"estimated_keys": range(int(0.95 * keys), int(1.05 * keys) + 1)}


def plan(scene: Scene, _: str, stdout: str) -> tuple[Answer, Answer]:
    classic = scene.a.counts["records"] * -math.log(ERROR) / math.log(2) ** 2
    return json.loads(stdout), {"bits": range(int(classic), int(1.25 * classic) + 512)}


def set_size(scene: Scene, _: str, stdout: str) -> tuple[Answer, Answer]:
    return json.loads(stdout), {"keys": scene.a.counts["distinct"]}


def new_set(scene: Scene, program: str, stdout: str) -> tuple[Answer, Answer]:
    if program == "keysieve":
        stdout = scene.run("keysieve seen check $OUT --json").stdout
    return set_size(scene, program, stdout)
