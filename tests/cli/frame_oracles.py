"""Writes a table with pandas and with Polars, and what each makes of it. It runs in their Python."""

import json
import sys

import numpy as np
import pandas as pd
import polars as pl

rng = np.random.default_rng(1)
size = 20_000
frame = pd.DataFrame(
    {
        "row": np.arange(size),
        "k": rng.integers(0, 6000, size),
        "side": rng.choice(["left, top", 'say "x"'], size),
        "big": pd.array(rng.integers(2**63 - 9, 2**63 - 1, size), dtype="Int64"),
        "real": rng.normal(size=size) * 10.0 ** rng.integers(-20, 20, size),
        "when": pd.to_datetime(rng.integers(0, 10**12, size) * 10**6, utc=True).tz_convert(
            "Europe/Oslo"
        ),
    }
)
for name in ("big", "real", "when"):
    frame[name] = frame[name].mask(rng.random(size) < 0.2)
directory = sys.argv[1]
frame.to_csv(f"{directory}/pandas.csv", index=False)
frame.to_csv(f"{directory}/pandas-comma.csv", index=False, sep=";", decimal=",")
frame.to_json(
    f"{directory}/pandas.jsonl",
    orient="records",
    lines=True,
    date_format="iso",
    double_precision=15,
)
table = pl.read_csv(f"{directory}/pandas.csv", try_parse_dates=True)
table.write_csv(f"{directory}/polars.csv")
table.write_ndjson(f"{directory}/polars.jsonl")

# For each job, the rows' numbers and the added values.
answers = {}
for name in ("big", "real", "when"):
    for pick in ("max", "min"):
        ranked = frame.sort_values(name, ascending=pick == "min", kind="stable", na_position="last")
        answers[f"-k k --keep {pick}:{name}"] = [
            sorted(ranked.drop_duplicates("k")["row"].tolist()),
            None,
        ]
sized = table.with_columns(count=pl.len().over("k"), group=pl.col("row").first().over("k") + 1)
firsts = sized.unique("k", keep="first", maintain_order=True)
repeated = sized.filter(pl.col("count") >= 2)
answers["-k k --counts"] = [firsts["row"].to_list(), firsts["count"].to_list()]
answers["-k k --groups --min-count 2"] = [repeated["row"].to_list(), repeated["group"].to_list()]
answers["--except row,big,real,when"] = [frame.drop_duplicates(["k", "side"])["row"].tolist(), None]
json.dump(answers, sys.stdout)
