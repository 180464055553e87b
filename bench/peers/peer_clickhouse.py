"""The jobs of peer.py in ClickHouse, through chdb."""

import json
import os
from pathlib import Path

import chdb

database = chdb.connect(":memory:")
database.query(f"SET max_threads = {len(os.sched_getaffinity(0))}")
database.query("SET output_format_json_quote_64bit_integers = 0")


def file(path: str, form: str = "LineAsString") -> str:
    files = f"{path}/*" if Path(path).is_dir() else path
    return "file('" + files.replace("\\", "\\\\").replace("'", "\\'") + f"', {form})"


def run(job: str, output: str, first: str, second: str = "") -> dict[str, int]:
    def write(query: str, form: str = "LineAsString", path: str = output) -> str:
        return f"INSERT INTO FUNCTION {file(path, form)} {query}"

    a, b = file(first), file(second)
    integers = file(first, "TSV, 'n UInt32'")
    rows = file(first, "CSVWithNames, 'id String, url String, title String, score String'")
    scored = file(first, "CSVWithNames, 'id UInt64, url String, title String, score Int64'")
    # GROUP BY is faster than DISTINCT and LIMIT BY. Counting needs only a 128-bit hash, as with us.
    query = {
        "dedup": write(f"SELECT line FROM {a} GROUP BY line"),
        "count": f"SELECT count() AS `distinct` FROM (SELECT 1 FROM {a} GROUP BY sipHash128(line))",
        "singles": f"SELECT count() once FROM (SELECT 1 FROM {integers} GROUP BY n HAVING count() = 1)",
        "fingerprint": write(f"SELECT lower(hex(MD5(line))) FROM {a}"),
        "top": write(
            f"SELECT count() n, line FROM {a} GROUP BY line ORDER BY n DESC LIMIT 10", "TSVRaw"
        ),
        "intersect": write(f"SELECT line FROM {a} WHERE line IN (FROM {b} SELECT *) GROUP BY line"),
        "subtract": write(f"SELECT line FROM {a} WHERE line NOT IN (FROM {b} SELECT *)"),
        "split": write(
            f"PARTITION BY cityHash64(line) % 8 SELECT line FROM {a}",
            path=output + "/{_partition_id}",
        ),
        "csv": write(
            f"SELECT any(id), url, any(title), any(score) FROM {rows} GROUP BY url", "CSVWithNames"
        ),
        "csv-max": write(
            "SELECT argMax(id, score), url, argMax(title, score), max(score)"
            f" FROM {scored} GROUP BY url",
            "CSVWithNames",
        ),
        "csv-counts": write(
            f"SELECT count(), any(id), url, any(title), any(score) FROM {scored} GROUP BY url",
            "CSVWithNames",
        ),
        "jsonl": write(
            f"SELECT * FROM {file(first, 'JSONEachRow')} LIMIT 1 BY text", "JSONEachRow"
        ),
        "parquet-dedup": write(
            f"SELECT DISTINCT ON ({second}) * FROM {file(first, 'Parquet')}", "Parquet"
        )
        + " SETTINGS output_format_parquet_compression_method = 'snappy'",
        "parquet-count": f"SELECT uniqExact({second}) AS `distinct` FROM {file(first, 'Parquet')}",
    }[job]
    return dict(json.loads(str(database.query(query, "JSONEachRow")) or "{}"))
