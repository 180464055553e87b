"""The matrix: which job runs on which input, in which ways, and against which target."""

from dataclasses import dataclass, replace

from inputs import Recipe

FILE = "file"
PIPE_IN = "pipe in"
PIPES = "pipe in and out"
LIBRARY = "library"
ONE_THREAD = "one thread"
AVX2 = "AVX2"
WAYS = (FILE, PIPE_IN, PIPES, LIBRARY, ONE_THREAD, AVX2)
COPY = "copy"

HALF = 0.6275  # uniform draws from this many values a record are half duplicates


def half(shape: str, records: float, fixed: bool = False) -> Recipe:
    return Recipe(shape, records, HALF * records, fixed_records=fixed, fixed_values=fixed)


def with_other(recipe: Recipe) -> tuple[Recipe, Recipe]:
    """Adds the B of intersect and subtract: half as many records, from the same values."""
    return recipe, replace(recipe, records=recipe.records / 2, seed=2)


CENTRE = half("urls", 1e7)
SWEPT = Recipe("urls", 20e6, 16e6)
DOCUMENTS = Recipe("jsonl", 2e6, 1.6e6)

# What follows the number of records in a table, and the recipes. Inputs run in this order.
INPUTS: dict[str, tuple[str, tuple[Recipe, ...]]] = {
    "urls": ("URLs", with_other(Recipe("urls", 50e6, 40e6))),
    "integers": ("32-bit integers", (Recipe("integers", 250e6, 2**32, fixed_values=True),)),
    "rows": ("CSV rows", (Recipe("csv", 20e6, 16e6),)),
    "documents": ("JSON documents", (DOCUMENTS,)),
    "1e3": ("URLs", (half("urls", 1e3, fixed=True),)),
    "1e5": ("URLs", (half("urls", 1e5),)),
    "1e6": ("URLs", (half("urls", 1e6),)),
    "1e7": ("URLs", with_other(CENTRE)),
    "1e8": ("URLs", with_other(half("urls", 1e8))),
    "short": ("keys of 8 bytes", (half("short", 1e7),)),
    "long": ("keys of 2,000 bytes", (half("long", 5e5),)),
    "mixed": ("keys of heavy-tailed length", (half("mixed", 1e7),)),
    "unique": ("URLs, no duplicates", (replace(CENTRE, values=0),)),
    "repeats": ("URLs, 99% duplicates", (replace(CENTRE, values=1e5),)),
    "zipf": ("URLs, Zipf", (Recipe("zipf-urls", 1e7, 1e7),)),
    "sorted": ("URLs, sorted", (replace(CENTRE, sort=True),)),
    "real": ("real host names", (Recipe("real", 0, 0),)),
    "dense": ("integers from a range as large", (Recipe("integers", 250e6, 250e6),)),
    "messages": ("short messages, Zipf", (Recipe("messages", 10e6, 10e6),)),
    "files": ("URLs in a directory", (Recipe("urls", 1.4e6, 1.12e6, shards=10_000),)),
    "gzip": ("documents in 64 shards", (replace(DOCUMENTS, shards=64, compression=".gz"),)),
    "zstd": ("documents in 64 shards", (replace(DOCUMENTS, shards=64, compression=".zst"),)),
    "three-forms": (
        "URLs in a file, in shards and in zstd shards",
        (SWEPT, replace(SWEPT, shards=64), replace(SWEPT, shards=64, compression=".zst")),
    ),
    "new": ("different URLs", (Recipe("urls", 5e6, 0),)),
    # The second has the first one's seed and values, which makes it a prefix.
    "1e9": ("keys of 16 bytes", (Recipe("keys", 1e9, 8e8), Recipe("keys", 2.5e8, 8e8))),
    "own": ("keys that the task makes", ()),
}


@dataclass(frozen=True)
class Cell:
    part: str
    task: str
    input: str
    ways: tuple[str, ...] = (*WAYS, COPY)
    peers: bool = True
    speedup: float | None = None
    most_mib: float | None = None

    @property
    def name(self) -> str:
        return f"{self.task}@{self.input}"

    @property
    def every_peer(self) -> bool:
        """Even the slow ones, since sort is quick on sorted input."""
        return self.input == "sorted"


MAIN_JOBS = ("dedup", "count", "top", "intersect")
OTHER_COMMANDS = (
    *("subtract", "dedup-last", "dedup-approx", "dedup-seen", "split", "fingerprint"),
    *(f"filter-{verb}" for verb in ("build", "add", "query", "merge", "info", "plan")),
    *(f"seen-{verb}" for verb in ("add", "info", "check")),
)
# A star: each arm changes one thing about the centre, 1e7 URLs of which half are duplicates.
ARMS = (
    "1e3",
    "1e6",
    "1e7",
    "short",
    "long",
    "mixed",
    "unique",
    "repeats",
    "zipf",
    "sorted",
    "real",
)
ARM_WAYS = (FILE, PIPE_IN, AVX2, COPY)
SEEN_SERIES = ("seen-lookup", "seen-batches", "seen-runs", "seen-expiry")
NEAR_SERIES = ("near-small", "near", "near-chinese", "near-short", "near-long")
CLUSTER_SERIES = ("", "-small", "-short", "-one-file", "-many-files")
SCALING = ("1e7", "1e8")

CELLS = (
    *(Cell("targets", task, "urls", speedup=10) for task in MAIN_JOBS),
    Cell("targets", "count-singles", "integers", speedup=15, most_mib=1229),
    *(Cell("targets", f"dedup-{job}", "rows", speedup=5) for job in ("csv", "max", "counts")),
    Cell("targets", "dedup-jsonl", "documents", speedup=3),
    *(Cell("commands", task, "1e7") for task in OTHER_COMMANDS),
    *(Cell("inputs", task, arm, ARM_WAYS) for arm in ARMS for task in ("dedup", "count")),
    *(Cell("inputs", "top", arm, ARM_WAYS) for arm in ("zipf", "real")),
    *(Cell("inputs", task, "1e8", (FILE, COPY)) for task in ("dedup", "count")),
    *(Cell("scaling", t, size, (FILE,), False) for t in ("top", "intersect") for size in SCALING),
    Cell("extras", "dedup-last", "urls", (FILE, COPY), speedup=10),
    Cell("extras", "dedup-capped", "urls", (FILE, COPY), speedup=5, most_mib=256),
    Cell("extras", "count-singles", "dense", (FILE, COPY), peers=False, most_mib=200),
    Cell("extras", "top", "messages", (FILE, COPY), speedup=5),
    Cell("extras", "dedup", "files", (FILE, COPY), speedup=1),
    Cell("extras", "count-gzip", "gzip", (FILE,), speedup=0.77),
    Cell("extras", "count-zstd", "zstd", (FILE,), speedup=0.77),
    Cell("scaling", "threads", "three-forms"),
    Cell("limits", "filter-rates", "own"),
    Cell("seen-sets", "seen", "new"),
    *(Cell("seen-sets", task, "own") for task in SEEN_SERIES),
    *(
        Cell("python", task, size)
        for size in ("1e5", "1e7")
        for task in ("parquet", "python", "url")
    ),
    *(Cell("huge", f"billion-{task}", "1e9") for task in MAIN_JOBS),
    *(Cell("words", task, "own") for task in NEAR_SERIES),
    *(Cell("dask", f"cluster{task}", "own") for task in CLUSTER_SERIES),
    Cell("huge", "near-huge", "own"),
    Cell("huge", "huge-pipe", "own"),
)
