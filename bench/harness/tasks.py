"""Each job as keysieve and as its peers run it. scene.py explains the names after a $."""

import math
from dataclasses import dataclass, replace

import checks
from scene import ERROR, FILTER_BUILD, FILTER_QUERY

# Ways in which a peer does less, and the facts of its output that are then not checked.
UNORDERED = "order lost"
ANY_RECORD = "any record of a key"
ANY_TIES = "ties in any order"
DISTINCT = "distinct keys only"
SINGLES = "singles only"
UNPACKS = "only decompresses"
BARE_FILTER = "64-bit hash, no checksum or sync"
WAIVED = {
    "": (),
    UNORDERED: ("order", "scattered", "dropped", "foreign bytes"),
    ANY_RECORD: ("order", "content"),
    ANY_TIES: ("order", "content"),
    DISTINCT: ("records", "once", "repeated"),
    SINGLES: ("records", "distinct", "repeated"),
    UNPACKS: ("records", "distinct", "once", "repeated"),
    BARE_FILTER: (),
}

# Above these numbers of records, a peer would only use up time or memory.
SLOW = 2e6  # sort and awk
POLARS_LINES = 6e7


@dataclass(frozen=True)
class Peer:
    program: str
    script: str
    less: str = ""
    most_records: float = math.inf
    before: str = ""  # a script that is not timed
    directories: bool = True  # whether it takes one as input

    @property
    def name(self) -> str:
        return f"{self.program} ({self.less})" if self.less else self.program


@dataclass(frozen=True)
class Task:
    script: str
    check: checks.Check
    peers: tuple[Peer, ...] = ()  # the likely winner first, since it sets the others' time limit
    before: str = ""


def engines(job: str, **less: str) -> tuple[Peer, ...]:
    """The arguments name the engines, and say where each does less."""
    inputs = "$A $B" if job in ("intersect", "subtract") else "$A"
    return tuple(
        Peer(name, f"$PYTHON $PEER {name.lower()} {job} $OUT {inputs}", how)
        for name, how in less.items()
    )


def all_engines(job: str, less: str) -> tuple[Peer, ...]:
    *others, polars = engines(job, DuckDB=less, ClickHouse=less, Polars=less)
    return (*others, replace(polars, most_records=POLARS_LINES))


def awk(program: str, files: str = "$A >$OUT", less: str = "") -> Peer:
    return Peer("awk", f"gawk '{program}' {files}", less, SLOW, directories=False)


def sort(rest: str, less: str) -> Peer:
    return Peer("sort", f"sort -S 25% --parallel $CORES {rest}", less, SLOW, directories=False)


def boost(job: str, files: str) -> Peer:
    return Peer("Boost.Bloom", f"peer_boost {job} $N {ERROR} $OUT {files}", BARE_FILTER)


def dcso(script: str, before: str = "") -> Peer:
    return Peer("DCSO bloom", script, BARE_FILTER, before=before)


def filter_task(scripts: dict[str, str], check: checks.Check) -> Task:
    peers = (Peer(name, scripts[name], BARE_FILTER) for name in scripts if name != "keysieve")
    return Task(scripts["keysieve"], check, tuple(peers))


def shards(unpack: str) -> Task:
    script = f"find $A -type f -print0 | xargs -0 -P $CORES -n 4 {unpack} -t"
    return Task("keysieve count $A -k text --json", checks.counts, (Peer(unpack, script, UNPACKS),))


AWK_COUNT = r'{n[$0]} END {print "{\"distinct\":" length(n) "}"}'
AWK_TOP = (
    "{n[$0]++} END {for (key in n) if (n[key] > c[10]) {"
    "for (i = 10; i > 1 && n[key] > c[i-1]; i--) {c[i] = c[i-1]; k[i] = k[i-1]}"
    r'c[i] = n[key]; k[i] = key} for (i = 1; i <= 10; i++) if (c[i]) print c[i] "\t" k[i]}'
)
AWK_SET = "NR == FNR {b[$0]; next} "
COPY_FILTER = "cp $FB $OUT"
FIRSTS = checks.output_is("dedup")

TASKS = {
    "dedup": Task(
        "keysieve dedup $A -o $OUT",
        FIRSTS,
        (
            *all_engines("dedup", UNORDERED),
            sort("-u $A -o $OUT", UNORDERED),
            awk("!($0 in seen) {seen[$0]; print}"),
        ),
    ),
    "count": Task(
        "keysieve count $A --json",
        checks.counts,
        (
            *all_engines("count", DISTINCT),
            sort("""-u $A | wc -l | sed 's/.*/{"distinct":&}/'""", DISTINCT),
            awk(AWK_COUNT, "$A", DISTINCT),
        ),
    ),
    "top": Task(
        "keysieve top $A -o $OUT",
        checks.ranking,
        (*all_engines("top", ANY_TIES), awk(AWK_TOP, less=ANY_TIES)),
    ),
    "intersect": Task(
        "keysieve intersect $A $B --unique -o $OUT",
        checks.output_is("intersect"),
        (
            *all_engines("intersect", UNORDERED),
            awk(AWK_SET + "$0 in b {delete b[$0]; print}", "$B $A >$OUT"),
        ),
    ),
    "subtract": Task(
        "keysieve subtract $A $B -o $OUT",
        checks.output_is("subtract"),
        (*all_engines("subtract", UNORDERED), awk(AWK_SET + "!($0 in b)", "$B $A >$OUT")),
    ),
    "count-singles": Task(
        "keysieve count $A --type u32 --json",
        checks.counts,
        engines("singles", Polars=SINGLES, ClickHouse=SINGLES, DuckDB=SINGLES),
    ),
    "dedup-csv": Task(
        "keysieve dedup $A --format csv -k url -o $OUT",
        FIRSTS,
        engines("csv", Polars="", DuckDB=ANY_RECORD, ClickHouse=ANY_RECORD),
    ),
    "dedup-max": Task(
        "keysieve dedup $A --format csv -k url --keep max:score -o $OUT",
        checks.output_is("highest"),
        engines("csv-max", ClickHouse=ANY_TIES, Polars=ANY_TIES, DuckDB=ANY_TIES),
    ),
    "dedup-counts": Task(
        "keysieve dedup $A --format csv -k url --counts -o $OUT",
        checks.output_is("counted"),
        engines("csv-counts", ClickHouse=ANY_RECORD, Polars=ANY_RECORD, DuckDB=ANY_RECORD),
    ),
    "dedup-jsonl": Task(
        "keysieve dedup $A --format jsonl -k text -o $OUT",
        FIRSTS,
        engines("jsonl", DuckDB=ANY_RECORD, Polars="", ClickHouse=ANY_RECORD),
    ),
    "dedup-last": Task(
        "keysieve dedup $A --keep last -o $OUT",
        checks.output_is("last"),
        engines("keep-last", Polars=""),
    ),
    "dedup-approx": Task(
        f"keysieve dedup $A --approx --capacity $N --error {ERROR} -o $OUT",
        checks.approximate,
        (boost("approx", "$A"),),
    ),
    "dedup-seen": Task(
        "keysieve dedup $A --seen $OUT.seen -o $OUT",
        FIRSTS,
        engines("dedup-seen", DuckDB=UNORDERED),
    ),
    "split": Task(
        "keysieve split $A -n 8 --output-dir $OUT", checks.parts, all_engines("split", UNORDERED)
    ),
    "fingerprint": Task(
        "keysieve fingerprint $A --only -o $OUT",
        checks.output_is("md5"),
        engines("fingerprint", ClickHouse=UNORDERED, DuckDB=""),
    ),
    "filter-build": filter_task(FILTER_BUILD, checks.filter_of("A")),
    "filter-query": filter_task(FILTER_QUERY, checks.queried),
    "filter-add": Task(
        "keysieve filter add $OUT $A",
        checks.filter_of("A", "B"),
        (boost("add", "$A $FB"), dcso("bloom insert $OUT <$A", COPY_FILTER)),
        COPY_FILTER,
    ),
    "filter-merge": Task(
        "keysieve filter merge $FA $FB -o $OUT",
        checks.filter_of("A", "B"),
        (boost("merge", "$FA $FB"), dcso("bloom join $OUT $FA", COPY_FILTER)),
    ),
    "filter-info": Task("keysieve filter info $FA --json", checks.estimate),
    "filter-plan": Task(f"keysieve filter plan --capacity $N --error {ERROR} --json", checks.plan),
    "seen-add": Task("keysieve seen add $OUT $A", checks.new_set, engines("seen-add", DuckDB="")),
    "seen-info": Task("keysieve seen info $SEEN --json", checks.set_size),
    "seen-check": Task("keysieve seen check $SEEN --json", checks.set_size),
    "dedup-capped": Task(
        "keysieve dedup $A --memory 256M -o $OUT",
        FIRSTS,
        (
            Peer("DuckDB in 2 GB", "$PYTHON $PEER duckdb capped $OUT $A", UNORDERED),
            Peer("sort", "sort -u -S 256M $A -o $OUT", UNORDERED),
        ),
    ),
    "count-gzip": shards("igzip"),
    "count-zstd": shards("zstd"),
}
