"""The files that one job's contenders share, and the scripts' names for them.

$A and $B are the inputs, $OUT the output, and $N the capacity of a filter. $FA, $FB and $SEEN are a
filter of A, one of B and a seen-set of A, made on first use by the contender's own program.
"""

import json
import os
import re
import shlex
import sys
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from contest import Arena
from inputs import Input
from machine import cores
from measure import Command, Measurement, measure, output_of

ERROR = 0.001
# For each program: how it makes the filter $OUT of $A, and how it looks $A up in the filter $FB.
FILTER_BUILD = {
    "keysieve": f"keysieve filter build $A --capacity $N --error {ERROR} -o $OUT",
    "Boost.Bloom": f"peer_boost build $N {ERROR} $OUT $A",
    "DCSO bloom": f"bloom create -n $N -p {ERROR} $OUT <$A",
}
FILTER_QUERY = {
    "keysieve": "keysieve filter query $FB $A -o $OUT",
    "Boost.Bloom": f"peer_boost query $N {ERROR} $OUT $A $FB",
    "DCSO bloom": "bloom check $FB <$A >$OUT",
}


def files_under(path: Path) -> list[Path]:
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


@cache
def ask_once(oracle: Path, *arguments: str | Path) -> dict[str, Any]:
    return dict(json.loads(output_of(oracle, *arguments)))


class Scene:
    def __init__(self, arena: Arena, directory: Path, inputs: list[Input]) -> None:
        self.arena = arena
        self.directory = directory
        self.inputs = inputs
        self.a = inputs[0]
        self.other: Path | str = inputs[1].path if inputs[1:] else ""
        self.oracle = arena.build / "bench" / "oracle"
        self.verdicts: dict[object, dict[str, int]] = {}  # of slow checks, by what they checked

    def warm(self) -> None:
        for data in self.inputs:
            data.warm()

    def ask(self, *arguments: str | Path) -> dict[str, int]:
        return dict(json.loads(output_of(self.oracle, *arguments)))

    def checksum(self, path: Path) -> dict[str, int]:
        return self.ask("checksum", *files_under(path))

    def right(self, name: str) -> dict[str, Any]:
        """The checksum of the right output."""
        if name == "md5":
            return ask_once(self.oracle, name, self.a.path)
        if name in ("counted", "highest"):
            return dict(ask_once(self.oracle, "survivors", self.a.path)[name])
        return dict(ask_once(self.oracle, "answers", self.other, *self.a.files())[name])

    def path(self, name: str, program: str = "keysieve") -> Path:
        if name in ("A", "B", "OUT"):
            return {"A": self.a.path, "B": Path(self.other), "OUT": self.arena.out}[name]
        path = self.directory / f"{program}-{name}"
        if not path.exists():
            script = "keysieve seen add $OUT $A" if name == "SEEN" else FILTER_BUILD[program]
            self.run(script, program, A=self.path("B" if name == "FB" else "A"), OUT=path)
        return path

    def paths(self, script: str, program: str = "keysieve", **given: Path) -> dict[str, Path]:
        names = re.findall(r"\$(A|B|OUT|FA|FB|SEEN)\b", script)
        return {name: given.get(name) or self.path(name, program) for name in names}

    def run(
        self, script: str, program: str = "keysieve", limit: float = 3600, /, **given: Path
    ) -> Measurement:
        words = {
            **self.paths(script, program, **given),
            "N": self.a.counts["records"],
            "CORES": cores(),
            "PYTHON": sys.executable,
            "PEER": Path(__file__).resolve().parents[1] / "peers" / "peer.py",
        }
        text = Template(script).safe_substitute({k: shlex.quote(str(v)) for k, v in words.items()})
        # A shell's start would show in the shortest times.
        needs_shell = re.search("[|<>&]", script)
        command: Command = (
            ["bash", "-o", "pipefail", "-c", text] if needs_shell else shlex.split(text)
        )
        build, scratch = self.arena.build, str(self.arena.scratch)
        search = f"{build}:{build / 'bench'}:{os.environ['PATH']}"
        return measure(command, limit=limit, PATH=search, TMPDIR=scratch)
