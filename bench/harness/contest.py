"""Runs keysieve and its peers in turn on one job, and checks their answers."""

import shutil
import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from answers import Answer, require, require_agreement
from inputs import Store
from measure import Command, Failure, Measurement, OutOfTime, measure

# A peer is stopped once it has lost: this long after the time of the fastest one so far.
GRACE_SECONDS = 2
FIRST_PEER_SECONDS = 600
PEER_TIME_LIMIT = ("timeout", "--foreground", "600")
MOST_RUNS = 15  # of a contender whose runs are short

Trial = Callable[[], tuple[Measurement, Answer]]
# Reads the answer from the output file, or from standard output.
Reader = Callable[[Measurement], Answer]


@dataclass
class Result:
    runs: list[Measurement] = field(default_factory=list)
    answer: Answer = field(default_factory=dict)
    failure: str = ""
    stopped: bool = False  # the failure is a time limit

    @property
    def seconds(self) -> float:
        return statistics.median(run.seconds for run in self.runs)

    @property
    def peak_bytes(self) -> int:
        return max(run.peak_bytes for run in self.runs)


@dataclass(frozen=True)
class Outcome:
    ours: Result
    peers: dict[str, Result]
    unconfirmed: list[str]  # facts of our answer that neither the generator nor a peer gave


@dataclass(frozen=True)
class Arena:
    build: Path
    store: Store
    work: Path  # lasts for the whole benchmark
    repeats: int
    peer_repeats: int

    @property
    def scratch(self) -> Path:
        """Emptied after every run."""
        return self.work / "scratch"

    @property
    def out(self) -> Path:
        return self.scratch / "out"

    def clear_scratch(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()

    def keysieve_command(self, *arguments: str | int | Path) -> Command:
        return [self.build / "keysieve", *arguments, "-q", "--temp-dir", self.scratch]

    def keysieve(self, arguments: Command, read: Reader) -> Trial:
        return trial(self.keysieve_command(*arguments), read)

    def contest(
        self, ours: Trial, peers: dict[str, Trial], truth: Answer, repeats: int | None = None
    ) -> Outcome:
        """Raises Failure if keysieve fails or is contradicted. A peer's failure is recorded."""
        results = self.interleave({"": ours}, peers, truth, repeats or self.repeats)
        our_result = results.pop("")
        if our_result.failure:
            raise Failure(our_result.failure)
        require(our_result.answer, truth, "the generator")
        confirmed = set(truth)
        for name, result in results.items():
            if not result.failure:
                require_agreement(our_result.answer, result.answer, name)
                confirmed.update(result.answer)
        return Outcome(our_result, results, sorted(set(our_result.answer) - confirmed))

    def interleave(
        self,
        ours: Mapping[str, Trial],
        peers: Mapping[str, Trial],
        truth: Answer,
        repeats: int,
        short: float = 0,
    ) -> dict[str, Result]:
        """Runs the trials in turn, each its number of times and for `short` seconds at least."""
        peers = peers if self.peer_repeats else {}
        trials = {**ours, **peers}
        results = {name: Result() for name in trials}
        spent = dict.fromkeys(trials, 0.0)
        for turn in range(max(MOST_RUNS, repeats, self.peer_repeats)):
            # The run after the peers meets cold memory, so that place goes round.
            first = turn % len(ours)
            for name in [*peers, *list(ours)[first:], *list(ours)[:first]]:
                result, least = results[name], repeats if name in ours else self.peer_repeats
                if result.failure or (turn >= least and spent[name] >= short):
                    continue
                start = time.monotonic()
                try:
                    measurement, answer = trials[name]()
                    require_agreement(answer, truth, "the generator")
                    require_agreement(answer, result.answer, "the run before")
                    result.runs.append(measurement)
                    result.answer = answer
                except (Failure, OSError, ValueError) as error:
                    result.failure = str(error)
                    result.stopped = isinstance(error, OutOfTime)
                spent[name] += time.monotonic() - start
                self.clear_scratch()
        return results


def trial(command: Command, read: Reader, stdin: Path | None = None) -> Trial:
    def run() -> tuple[Measurement, Answer]:
        measurement = measure(command, stdin)
        return measurement, read(measurement)

    return run


def peer(command: Command, read: Reader, stdin: Path | None = None) -> Trial:
    return trial([*PEER_TIME_LIMIT, *command], read, stdin)
