"""One job of a Python program: python_job.py JOB CONTENDER INPUT [PLACE]

Prints JSON: the answer, and the seconds of the call alone.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib import import_module as load
from pathlib import Path
from typing import Any

ERROR = 1e-6
BATCH = 500
Call = Callable[[], dict[str, int]]


def read_list(path: str) -> list[str]:
    return Path(path).read_text().splitlines()


def read_arrow(path: str) -> Any:
    csv = load("pyarrow.csv")
    return csv.read_csv(path, csv.ReadOptions(column_names=["url"]))["url"]


def write_parquet(_: str, path: str, output: str) -> Call:
    """As pyarrow writes by default: snappy, in row groups of 2^20 rows."""
    pa, urls = load("pyarrow"), read_arrow(path)
    draw = load("numpy").random.default_rng(1).integers
    columns = {
        "url": urls,
        "id": draw(0, len(urls) * 0.6275, len(urls)),
        "time": pa.array(draw(1.6e15, 1.7e15, len(urls)), pa.timestamp("us")),
        "language": pa.array(["en", "de", "fr", "zh"]).take(draw(0, 4, len(urls))),
    }
    load("pyarrow.parquet").write_table(pa.table(columns), output)
    return dict


def parquet_rows(_: str, path: str) -> Call:
    return lambda: {"distinct": load("pyarrow.parquet").read_metadata(path).num_rows}


def duplicated(contender: str, path: str) -> Call:
    urls, module = read_arrow(path), load(contender.split()[0].lower())
    if contender.startswith("keysieve"):
        data = load("polars").from_arrow(urls) if contender.endswith("Polars") else urls
        return lambda: {
            "distinct": len(urls) - int(load("numpy").count_nonzero(module.duplicated(data)))
        }
    if contender == "Polars":
        series = module.from_arrow(urls)
        return lambda: {"distinct": series.is_first_distinct().sum()}
    if contender == "pandas":
        series = urls.to_pandas()
        return lambda: {"distinct": len(urls) - int(series.duplicated().sum())}
    # pyarrow has no such mask, and this is less work.
    return lambda: {"distinct": len(urls.unique())}


def make_filter(contender: str, capacity: int) -> Any:
    if contender.startswith("keysieve"):
        return load("keysieve").BloomFilter(capacity, ERROR)
    return load("abloom").BloomFilter(capacity, ERROR, serializable="serializable" in contender)


def update(contender: str, path: str) -> Call:
    urls = read_arrow(path) if contender.endswith("Arrow") else read_list(path)
    bloom, last = make_filter(contender, len(urls)), str(urls[-1])
    load("numpy")

    def call() -> dict[str, int]:
        bloom.update(urls)
        return {"holds": last in bloom}

    return call


def add_each(contender: str, path: str) -> Call:
    urls = read_list(path)
    bloom = make_filter(contender, len(urls))

    def call() -> dict[str, int]:
        for url in urls:
            bloom.add(url)
        return {"holds": urls[-1] in bloom}

    return call


def ask_each(contender: str, path: str) -> Call:
    bloom = make_filter(contender, len(added := read_list(path)))
    bloom.update(added)
    urls = read_list(path)  # whose hashes Python has not cached

    def call() -> dict[str, int]:
        found = 0
        for url in urls:
            found += url in bloom
        return {"records": found}

    return call


def batches(contender: str, path: str, place: str) -> Call:
    urls = read_list(path)
    pieces = [urls[i : i + BATCH] for i in range(0, len(urls), BATCH)]
    if contender == "Redis":
        pipe = load("redis").Redis(unix_socket_path=place).pipeline(transaction=False)

        def add(piece: list[str]) -> int:
            for url in piece:
                pipe.sadd("s", url)
            return sum(pipe.execute())

        return lambda: {"new": sum(map(add, pieces))}
    seen, count = load("keysieve").SeenSet(place), load("numpy").count_nonzero

    def sift(piece: list[str]) -> int:
        new = int(count(seen.update(piece)))
        if "commit" in contender:
            seen.commit()
        return new

    return lambda: {"new": sum(map(sift, pieces))}


def canonicalise(_: str, path: str) -> Call:
    canonical = load("w3lib.url").canonicalize_url
    return lambda: {"distinct": len(set(map(canonical, read_list(path))))}


def main(job: str, *arguments: str) -> None:
    call = globals()[job](*arguments)
    start = time.perf_counter()
    answer = call()
    print(json.dumps({**answer, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
