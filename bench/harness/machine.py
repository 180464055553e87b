"""Describes the hardware and the programs that a figure comes from."""

import hashlib
import os
import platform
import re
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from measure import Failure, output_of

PACKAGES = {"DuckDB": "duckdb", "Polars": "polars", "ClickHouse (chdb-core)": "chdb-core"}
PROGRAMS = ("sort", "gawk", "bloom", "igzip", "zstd", "redis-server", "sqlite3")


def cores() -> int:
    return len(os.sched_getaffinity(0))


@cache
def instruction_set(build: Path) -> str:
    """The best that keysieve can use here."""
    about = output_of(build / "keysieve", "--version")
    return next((name for name in ("avx512", "avx2", "neon") if name in about), "portable")


def version_of(name: str) -> str:
    try:
        text = version(PACKAGES[name]) if name in PACKAGES else output_of(name, "--version")
    except (Failure, PackageNotFoundError):
        return "missing"
    number = re.search(r"\d+(\.\d+)+", text)
    return number[0] if number else "of unknown version"


def boost_version(build: Path) -> str:
    header = build / "boost/include/boost/version.hpp"
    number = re.search(r'"(\d+)_(\d+)', header.read_text()) if header.exists() else None
    return f"{number[1]}.{number[2]}" if number else "missing"


def describe(build: Path) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    program = build / "keysieve"
    digest = hashlib.sha256(program.read_bytes()).hexdigest()[:12]
    peers = [f"{name} {version_of(name)}" for name in (*PACKAGES, *PROGRAMS)]
    return {
        "Machine": f"{model[1] if model else platform.machine()}, {cores()} cores, "
        f"{instruction_set(build)}, {memory / 2**30:.0f} GiB, Linux {platform.release()}",
        "Program": f"{output_of(program, '--version').splitlines()[0]}, SHA-256 {digest}",
        "Peers": ", ".join([*peers, f"Boost {boost_version(build)}"]),
    }
