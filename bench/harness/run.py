"""Times keysieve beside its peers, checks every output, and writes the tables and the chart.

Each result is saved at once, and a run skips what was saved with the same program and settings.
The exit status is 1 if keysieve fails or gives a wrong answer. A missed target and a failed peer
show only in the tables.
"""

import argparse
import signal
import sys
import tempfile
import time
from pathlib import Path

import machine
import results
from cells import CELLS, INPUTS
from chart import chart
from checks import STRANGERS
from contest import Arena
from inputs import REAL_LISTS, Recipe, Store
from matrix import run_cell
from measure import Failure
from report import page, time_of, times
from results import Record

ROOT = Path(__file__).resolve().parents[2]
QUICK_SCALE = 0.05
PAGE = "benchmark-results"
DEFAULT_PARTS = ("targets", "commands", "inputs", "scaling", "limits")

# Cells that share an input are neighbours, so that it can be deleted early.
STEPS = {cell.name: cell for name in INPUTS for cell in CELLS if cell.input == name}


def names_of(name: str) -> set[str]:
    """What --only knows a cell by."""
    return {name, STEPS[name].part, *name.split("@")}


def recipes_of(name: str) -> tuple[Recipe, ...]:
    return INPUTS[STEPS[name].input][1]


def parse_arguments() -> argparse.Namespace:
    parts = ", ".join(dict.fromkeys(step.part for step in STEPS.values()))
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"Parts: {parts}. By default: {', '.join(DEFAULT_PARTS)}."
    )
    add = parser.add_argument
    add("--scale", type=float, default=1, help="multiplies the input sizes (default 1)")
    add("--quick", dest="scale", action="store_const", const=QUICK_SCALE, help="a small scale")
    add(
        "--only",
        default=",".join(DEFAULT_PARTS),
        help="parts, jobs, inputs or JOB@INPUT, by commas",
    )
    add("--list", action="store_true", help="name what would run")
    add("--again", action="store_true", help="measure even what is saved")
    add("--tables", action="store_true", help="measure nothing; write the tables and the chart")
    add("--docs", action="store_true", help="write them into docs/, not beside the results")
    add("--repeats", type=int, default=3, help="least runs of keysieve (default 3)")
    add("--peer-repeats", type=int, default=1, help="least runs of a peer (default 1; 0 for none)")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR")
    add("--results", type=Path, metavar="DIR", help="default BUILD/bench-results/SCALE")
    add("--data", type=Path, metavar="DIR", help="inputs and outputs (default BUILD/bench-data)")
    add("--keep", action="store_true", help="keep the inputs for the next time")
    arguments = parser.parse_args()
    arguments.only = set(arguments.only.split(","))
    if unknown := arguments.only.difference(*map(names_of, STEPS)):
        parser.error(f"--only {', '.join(sorted(unknown))} matches nothing; see --help and --list")
    if arguments.scale <= 0 or arguments.repeats < 1 or arguments.peer_repeats < 0:
        parser.error("--scale and --repeats must be positive, and --peer-repeats not negative")
    build = arguments.build = arguments.build.resolve()
    arguments.data = (arguments.data or build / "bench-data").resolve()
    arguments.results = arguments.results or build / "bench-results" / f"{arguments.scale:g}"
    for program in ("keysieve", "bench/generate", "bench/oracle"):
        if not (arguments.tables or arguments.list or (build / program).exists()):
            parser.error(f"{build / program} is missing; bench/run.sh builds it")
    return arguments


def run_step(arena: Arena, name: str, upcoming: list[Recipe]) -> Record:
    arena.clear_scratch()
    try:
        return run_cell(arena, STEPS[name], arena.store.get(recipes_of(name), upcoming))
    except (Failure, OSError) as error:
        return Record(name, failure=str(error))


def run_steps(arguments: argparse.Namespace, expected: list[str]) -> None:
    setup = machine.describe(arguments.build) | {
        "Runs": f"scale {arguments.scale:g}; the median wall time and highest peak memory of at "
        f"least {arguments.repeats} for keysieve and {arguments.peer_repeats} for each peer"
    }
    saved = {} if arguments.again else results.load(arguments.results)
    done = {
        name for name, record in saved.items() if record.setup == setup and not record.failures()
    }
    names = [name for name in expected if name not in done]
    print(f"{len(names)} to measure, {len(expected) - len(names)} saved before", flush=True)
    arguments.data.mkdir(parents=True, exist_ok=True)
    store = Store(arguments.build / "bench" / "generate", arguments.data, arguments.scale)
    with tempfile.TemporaryDirectory(prefix="work-", dir=arguments.data) as work:
        arena = Arena(arguments.build, store, Path(work), arguments.repeats, arguments.peer_repeats)
        for index, name in enumerate(names):
            start = time.monotonic()
            upcoming = [recipe for later in names[index + 1 :] for recipe in recipes_of(later)]
            record = run_step(arena, name, upcoming)
            record.setup = setup
            results.save(arguments.results, name, record)
            if not arguments.keep:
                for recipe in {*recipes_of(name), STRANGERS} - set(upcoming):
                    store.delete(recipe)
            took = f"[{index + 1}/{len(names)}, {time.monotonic() - start:.0f} s]"
            print(took, name, time_of(record), times(record.speedup()), flush=True)
            for line in (*record.rows, *record.failures()):
                print(line, flush=True)


def main() -> int:
    arguments = parse_arguments()
    # Unwinds, so that the running program is stopped and its files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    expected = [name for name in STEPS if names_of(name) & arguments.only]
    if not REAL_LISTS.is_dir():
        expected = [name for name in expected if "real" not in names_of(name)]
    if arguments.list:
        print(*(f"{STEPS[name].part}\t{name}" for name in expected), sep="\n")
        return 0
    if not arguments.tables:
        run_steps(arguments, expected)
    saved = results.load(arguments.results)
    records = {name: saved[name] for name in STEPS if name in saved}
    if not records:
        sys.exit(f"{arguments.results} has no results")
    directory = ROOT / "docs" if arguments.docs else arguments.results
    (directory / f"{PAGE}.svg").write_text(chart(records))
    (directory / f"{PAGE}.md").write_text(page(records, f"{PAGE}.svg"))
    print(f"wrote {directory / PAGE}.md and .svg")
    failures = [f"{name}: {cause}" for name, r in records.items() for cause in r.failures()]
    for failure in failures:
        print("FAILED", failure, file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
