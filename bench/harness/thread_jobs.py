"""What more threads bring: measured up to the machine's cores, and bounded beyond them."""

import statistics
from collections.abc import Iterator

from answers import Answer
from contest import Arena, Result, Trial
from inputs import Input
from machine import cores
from measure import Command, Failure, Measurement, measure, output_of
from rate_jobs import from_stdout
from table import Row, duration, verdict
from targets import LEAST_GAIN

MANY_THREADS = 64
FAR_TOO_MANY_THREADS = 256
MOST_SERIAL_SHARE = 0.02


class ThreadedJob:
    def __init__(self, arena: Arena, data: Input) -> None:
        self.arena = arena
        self.data = data
        self.busiest: list[tuple[float, str]] = []  # seconds and place, of each clocked run

    def trial(self, threads: int, clocked: bool = False) -> Trial:
        arena, path = self.arena, self.data.path
        job: Command = (
            ["dedup", "--output-dir", arena.out] if path.is_dir() else ["count", "--json"]
        )
        command = list(arena.keysieve_command(*job, path, "--threads", threads))
        clock = arena.scratch / "clock"
        if clocked:
            command[0] = arena.build / "tests" / "keysieve-tuned"

        def run() -> tuple[Measurement, Answer]:
            done = measure(command, KEYSIEVE_TEST_SERIAL_TIME=str(clock))
            if clocked:
                seconds, place = clock.read_text().split()
                self.busiest.append((float(seconds), place))
            if not path.is_dir():
                return done, from_stdout(done)
            lines = output_of("sh", "-c", 'zstd -dcf "$0"/* | wc -l', arena.out)
            return done, {"distinct": int(lines)}

        return run

    def rows(self, label: str, counts: list[int]) -> Iterator[Row]:
        many = max(MANY_THREADS, cores())
        trials = {str(count): self.trial(count) for count in counts}
        trials["clocked"] = self.trial(many, clocked=True)
        results = self.arena.interleave(trials, {}, self.data.counts, self.arena.repeats)
        for result in results.values():
            if result.failure:
                raise Failure(result.failure)
        usual = results[str(cores())]
        sweep = "; ".join(f"{count}: {duration(results[str(count)].seconds)}" for count in counts)
        gain = results["1"].seconds / usual.seconds
        targets = [verdict(f"all threads give {LEAST_GAIN}x one", gain >= LEAST_GAIN)]
        if most := results.get(str(FAR_TOO_MANY_THREADS)):
            target = f"{FAR_TOO_MANY_THREADS} threads within 2x of {cores()}"
            targets.append(verdict(target, most.seconds <= 2 * usual.seconds))
        yield Row(f"{label}, by threads", sweep, target="; ".join(targets))
        yield self.serial_row(f"{label}, busiest turn or lock on {many} threads", usual)

    def serial_row(self, label: str, usual: Result) -> Row:
        """Clocks and surplus threads add processor time, so the whole is that of a usual run."""
        seconds, place = statistics.median_low(self.busiest)
        share = seconds / max(statistics.median(run.processor_seconds for run in usual.runs), 0.01)
        target = verdict(f"{MOST_SERIAL_SHARE:.0%}", share < MOST_SERIAL_SHARE)
        return Row(label, f"{share:.1%}, in `{place}`", target=target)


def measure_gpu_feed(arena: Arena, data: Input) -> Row:
    """The host's side of a GPU job, against a device that does nothing."""
    program = arena.build / "tests" / "keysieve-tuned"
    empty_output = arena.scratch / "empty"
    read: Command = [arena.build / "bench" / "copy_bytes", cores(), empty_output, 0, data.path]
    feed_seconds, read_seconds = [], []
    for _ in range(arena.repeats):
        empty_output.unlink(missing_ok=True)
        read_seconds.append(measure(read).seconds)
        feed: Command = [program, "count", "--device", "gpu", data.path]
        feed_seconds.append(measure(feed, KEYSIEVE_TEST_NULL_DEVICE="1").seconds)
    ratio = statistics.median(feed_seconds) / statistics.median(read_seconds)
    return Row(
        "`count`, 20M URLs, the host's side of a GPU job",
        f"{duration(statistics.median(feed_seconds))}, {ratio:.2f} times only reading",
        target=verdict("1.5 times", ratio <= 1.5),
    )


def threads(arena: Arena, file: Input, plain: Input, zstd: Input) -> Iterator[Row]:
    counts = sorted({cores(), *(2**power for power in range(cores().bit_length()))})
    surplus = [count for count in (16, MANY_THREADS, FAR_TOO_MANY_THREADS) if count > cores()]
    yield from ThreadedJob(arena, file).rows("`count`, 20M URLs", counts + surplus)
    yield measure_gpu_feed(arena, file)
    for kind, shards in (("plain", plain), ("zstd", zstd)):
        label = f"`dedup --output-dir`, 20M URLs in 64 {kind} shards"
        yield from ThreadedJob(arena, shards).rows(label, counts)
