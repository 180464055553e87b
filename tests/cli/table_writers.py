"""Writes tables through other people's code. As a program, it takes a JSON list of jobs."""

import csv
import json
import sys


def by_csv_module(path, rows, **dialect):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)


def by_pandas(path, rows, delimiter, quote_all):
    import pandas

    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    table = pandas.DataFrame(rows[1:], columns=rows[0])
    table.to_csv(path, sep=delimiter, index=False, quoting=quoting)


def by_polars(path, rows, delimiter, quote_all):
    import polars

    table = polars.DataFrame(rows[1:], schema=rows[0], orient="row")
    table.write_csv(path, separator=delimiter, quote_style="always" if quote_all else "necessary")


def by_duckdb(path, rows, delimiter, quote_all, escape='"'):
    import duckdb
    import pandas

    table = duckdb.from_df(pandas.DataFrame(rows[1:], columns=rows[0], dtype=object))
    table.write_csv(path, sep=delimiter, escapechar=escape, quoting="all" if quote_all else None)


def by_arrow(path, rows, kind):
    import polars

    table = polars.DataFrame(rows[1:], schema=rows[0], orient="row")
    getattr(table, f"write_{kind}")(path)


if __name__ == "__main__":
    for writer, path, rows, options in json.load(sys.stdin):
        globals()[f"by_{writer}"](path, rows, **options)
