"""Times one cell of the matrix: keysieve in each way, the copy limit and the peers."""

import json
import math
import re
import shlex
import tempfile
from dataclasses import replace
from pathlib import Path

from answers import Answer, require
from cells import AVX2, COPY, FILE, INPUTS, LIBRARY, ONE_THREAD, PIPE_IN, PIPES, Cell
from contest import FIRST_PEER_SECONDS, GRACE_SECONDS, Arena, Result, Trial
from inputs import Input
from machine import instruction_set
from measure import Measurement
from results import Record
from scene import Scene, files_under
from series import SERIES
from table import short_count
from tasks import TASKS, WAIVED, Peer

SHORT_SECONDS = 0.1


def our_scripts(script: str, has_avx512: bool) -> dict[str, str]:
    scripts = {FILE: script, LIBRARY: script.replace("keysieve", "library_job", 1)}
    if "$A" in script:
        scripts[PIPE_IN] = "cat $A | " + script.replace("$A", "-")
        scripts[ONE_THREAD] = f"{script} --threads 1"
        if has_avx512:
            scripts[AVX2] = f"env KEYSIEVE_ISA=avx2 {script}"
        if "-o $OUT" in script and not re.match("keysieve (top|filter build)", script):
            scripts[PIPES] = scripts[PIPE_IN].replace("-o $OUT", "| cat >$OUT")
    return scripts


class Race:
    def __init__(self, scene: Scene, cell: Cell) -> None:
        self.scene = scene
        self.task = TASKS[cell.task]
        self.fastest_peer = math.inf
        self.output_bytes = 0

    def checked(self, who: Peer, limit: float = 3600) -> Measurement:
        if who.before:
            self.scene.run(who.before, who.program)
        run = self.scene.run(who.script, who.program, limit)
        facts, truth = self.task.check(self.scene, who.program, run.stdout)
        require(facts, {name: truth[name] for name in truth if name not in WAIVED[who.less]})
        return run

    def ours(self, script: str) -> Trial:
        def trial() -> tuple[Measurement, Answer]:
            run = self.checked(Peer("keysieve", script, before=self.task.before))
            written = files_under(self.scene.arena.scratch)
            self.output_bytes = sum(file.stat().st_size for file in written)
            return run, {}

        return trial

    def copy(self) -> tuple[Measurement, Answer]:
        inputs = [
            path for name, path in self.scene.paths(self.task.script).items() if name != "OUT"
        ]
        files = shlex.join(str(file) for path in inputs for file in files_under(path))
        return self.scene.run(f"copy_bytes $CORES $OUT {self.output_bytes} {files}"), {}

    def peer(self, who: Peer) -> Trial:
        def trial() -> tuple[Measurement, Answer]:
            limit = min(self.fastest_peer + GRACE_SECONDS, FIRST_PEER_SECONDS)
            try:
                run = self.checked(who, limit)
            finally:
                self.scene.warm()  # a peer's memory may have pushed the inputs out
            self.fastest_peer = min(self.fastest_peer, run.seconds)
            if "$PEER" in who.script:
                run = replace(run, seconds=json.loads(run.stdout)["seconds"])
            return run, {}

        return trial


def run_cell(arena: Arena, cell: Cell, inputs: list[Input]) -> Record:
    if cell.task in SERIES:
        return Record(cell.name, rows=list(SERIES[cell.task](arena, *inputs)))
    task, records = TASKS[cell.task], inputs[0].counts["records"]
    scripts = our_scripts(task.script, instruction_set(arena.build) == "avx512")
    peers = task.peers if cell.peers and arena.peer_repeats else ()
    is_file = inputs[0].path.is_file()
    with tempfile.TemporaryDirectory(dir=arena.work) as directory:
        race = Race(Scene(arena, Path(directory), inputs), cell)
        ways = {way: race.ours(scripts[way]) for way in cell.ways if way in scripts}
        if COPY in cell.ways and re.search(r"\$F?A", task.script):
            ways[COPY] = race.copy
        rivals = {
            who.name: race.peer(who)
            for who in peers
            if (cell.every_peer or records <= who.most_records) and (who.directories or is_file)
        }
        results = arena.interleave(ways, rivals, {}, arena.repeats, SHORT_SECONDS)
    left_out = Result(failure="left out", stopped=True)
    return Record(
        label=f"{cell.task}, {short_count(records)} {INPUTS[cell.input][0]}",
        ways={way: results[way] for way in ways},
        peers={who.name: results.get(who.name, left_out) for who in peers},
    )
