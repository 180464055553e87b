"""Generates inputs, and keeps each in a directory with its true counts."""

import json
import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measure import Failure

COMPRESSORS = {".gz": "igzip -3 -c", ".zst": "zstd -3 -q -c"}
REAL_LISTS = Path(__file__).resolve().parents[3] / "shared" / "data" / "dotgov"


@dataclass(frozen=True)
class Recipe:
    """The arguments of bench/generate at full scale, and how its output is stored.

    The shape "real" is not generated: it is the files of REAL_LISTS.
    """

    shape: str
    records: float
    values: float
    seed: int = 1
    shards: int = 0  # a directory of this many files, or 0 for one file
    compression: str = ""
    fixed_records: bool = False  # whatever the scale
    fixed_values: bool = False
    sort: bool = False


@dataclass(frozen=True)
class Input:
    path: Path
    counts: dict[str, int]  # records, distinct, once, repeated

    def files(self) -> list[Path]:
        return sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]

    def warm(self) -> None:
        subprocess.run(["cat", *self.files()], stdout=subprocess.DEVNULL, check=True)


class Store:
    def __init__(self, generator: Path, directory: Path, scale: float) -> None:
        self.generator = generator
        self.directory = directory
        self.scale = scale

    def scaled(self, count: float) -> int:
        return max(1, round(count * self.scale)) if count else 0

    def get(self, recipes: Sequence[Recipe], upcoming: Sequence[Recipe]) -> list[Input]:
        """The inputs, in the page cache. If a core would idle, it makes an upcoming one."""
        missing = [r for r in recipes if not self._counts_file(r).exists()]
        if len(missing) == 1:
            later = [r for r in upcoming if r not in recipes and not self._counts_file(r).exists()]
            missing += later[:1]
        if missing:
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(self._generate, missing))
            os.sync()  # or write-back would compete with the timed runs
        inputs = [
            Input(self._path(r), json.loads(self._counts_file(r).read_text())) for r in recipes
        ]
        for data in inputs:
            data.warm()
        return inputs

    def delete(self, recipe: Recipe) -> None:
        shutil.rmtree(self._home(recipe), ignore_errors=True)

    def _sizes(self, recipe: Recipe) -> tuple[int, int]:
        return (
            int(recipe.records) if recipe.fixed_records else self.scaled(recipe.records),
            int(recipe.values) if recipe.fixed_values else self.scaled(recipe.values),
        )

    def _home(self, recipe: Recipe) -> Path:
        parts = (recipe.shape, *self._sizes(recipe), recipe.seed, recipe.shards, int(recipe.sort))
        return self.directory / ("-".join(map(str, parts)) + recipe.compression.replace(".", "-"))

    def _counts_file(self, recipe: Recipe) -> Path:
        """Written last, so it marks a complete input."""
        return self._home(recipe) / "counts.json"

    def _path(self, recipe: Recipe) -> Path:
        return self._home(recipe) / ("shards" if recipe.shards else "input" + extension(recipe))

    def _generate(self, recipe: Recipe) -> None:
        self.delete(recipe)
        path = self._path(recipe)
        (path if recipe.shards else path.parent).mkdir(parents=True)
        counts = join_real_lists(path) if recipe.shape == "real" else self._draw(recipe, path)
        self._counts_file(recipe).write_text(counts)

    def _draw(self, recipe: Recipe, path: Path) -> str:
        records, values = self._sizes(recipe)
        sink = '| LC_ALL=C sort -S 20% > "$0"' if recipe.sort else '> "$0"'
        if recipe.shards:
            sink = f'| split -d -a 5 -l {-(-records // recipe.shards)} - "$0/part-"'
            sink += f" --additional-suffix={extension(recipe)}{recipe.compression}"
            if recipe.compression:
                sink += f" --filter='{COMPRESSORS[recipe.compression]} > \"$FILE\"'"
        generate = map(str, (self.generator, recipe.shape, records, values, recipe.seed))
        process = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f'"$@" {sink}', path, *generate],
            capture_output=True,
            text=True,
            check=False,
        )
        if process.returncode != 0:
            raise Failure(f"cannot generate {path}: {process.stderr.strip()}")
        return process.stderr


def join_real_lists(path: Path) -> str:
    """Leaves out every CR, because the peers disagree about them. Returns the counts."""
    files = sorted(REAL_LISTS.glob("*.txt"))
    lines = [line for file in files for line in file.read_bytes().replace(b"\r", b"").splitlines()]
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    keys = Counter(lines)
    once = Counter(keys.values())[1]
    return json.dumps(
        {"records": len(lines), "distinct": len(keys), "once": once, "repeated": len(keys) - once}
    )


def extension(recipe: Recipe) -> str:
    return f".{recipe.shape}" if recipe.shape in ("csv", "jsonl") else ".txt"
