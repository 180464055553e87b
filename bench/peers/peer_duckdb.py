"""The jobs of peer.py in DuckDB."""

from pathlib import Path

import duckdb

BARE = "FORMAT csv, HEADER false, DELIMITER '\t', QUOTE ''"
database = duckdb.connect()
database.execute("SET enable_progress_bar = false")


def literal(path: str) -> str:
    return "'" + path.replace("'", "''") + "'"


def lines(path: str, kind: str = "VARCHAR") -> str:
    files = literal(f"{path}/*" if Path(path).is_dir() else path)
    return (
        f"read_csv({files}, columns={{line: '{kind}'}}, header=false, auto_detect=false,"
        " delim='\t', quote='', escape='')"
    )


def run(job: str, output: str, first: str, second: str = "") -> dict[str, int]:
    def write(query: str, options: str = BARE) -> str:
        return f"COPY ({query}) TO {literal(output)} ({options})"

    a, b = lines(first), lines(second)
    distinct = f"SELECT DISTINCT line FROM {a}"
    singles = f"SELECT 1 FROM {lines(first, 'UINTEGER')} GROUP BY line HAVING count(*) = 1"
    rows = f"read_csv({literal(first)}, header=true, all_varchar=true, quote='\"', escape='\"')"
    scored = rows.replace("all_varchar=true", "types={id: 'BIGINT', score: 'BIGINT'}")
    save = f"ATTACH {literal(output + '.db')} AS db; CREATE TABLE db.seen AS {distinct}"
    query = {
        "dedup": write(distinct),
        "capped": f"SET memory_limit = '2GB'; {write(distinct)}",
        "dedup-seen": f"{save}; {write('FROM db.seen')}",
        "seen-add": f"{save}; SELECT count(*) AS keys FROM db.seen",
        "count": f'SELECT count(*) AS "distinct" FROM ({distinct})',
        "singles": f"SELECT count(*) AS once FROM ({singles})",
        "fingerprint": f"SET preserve_insertion_order = true; {write(f'SELECT md5(line) FROM {a}')}",
        "top": write(f"SELECT count(*) n, line FROM {a} GROUP BY 2 ORDER BY n DESC LIMIT 10"),
        "intersect": write(f"{distinct} SEMI JOIN {b} b USING (line)"),
        "subtract": write(f"SELECT line FROM {a} ANTI JOIN {b} b USING (line)"),
        "split": write(f"SELECT line, hash(line) % 8 p FROM {a}", f"{BARE}, PARTITION_BY (p)"),
        "csv": write(f"SELECT DISTINCT ON (url) * FROM {rows}", "FORMAT csv"),
        "csv-max": write(
            "SELECT arg_max(id, score), url, arg_max(title, score), max(score)"
            f" FROM {scored} GROUP BY url",
            "FORMAT csv",
        ),
        "csv-counts": write(
            "SELECT count(*), any_value(id), url, any_value(title), any_value(score)"
            f" FROM {scored} GROUP BY url",
            "FORMAT csv",
        ),
        "jsonl": write(
            f"SELECT DISTINCT ON (text) * FROM read_ndjson({literal(first)})", "FORMAT json"
        ),
        "parquet-dedup": write(
            f"SELECT DISTINCT ON ({second}) * FROM {literal(first)}", "FORMAT parquet"
        ),
        "parquet-count": f'SELECT count(DISTINCT {second}) AS "distinct" FROM {literal(first)}',
    }[job]
    settings = f"SET temp_directory = {literal(output + '.spill')}"
    result = database.execute(f"{settings}; SET preserve_insertion_order = false; {query}")
    return {result.description[0][0]: result.fetchall()[0][0]}
