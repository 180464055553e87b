"""The jobs of peer.py in Polars."""

from pathlib import Path

import polars as pl


def lines(path: str) -> pl.LazyFrame:
    return pl.scan_lines(f"{path}/*" if Path(path).is_dir() else path)


def run(job: str, output: str, first: str, second: str = "") -> dict[str, int]:
    def write(query: pl.LazyFrame, target: str | pl.PartitionBy = output) -> None:
        query.sink_csv(target, include_header=False, separator="\t", quote_style="never")

    match job:
        case "dedup":
            write(lines(first).unique())
        case "keep-last":
            write(lines(first).unique(keep="last", maintain_order=True))
        case "count":
            distinct = lines(first).unique().select(pl.len())
            return {"distinct": distinct.collect(engine="streaming").item()}
        case "singles":
            # Sorting is faster than grouping, and needs less memory.
            values = pl.read_csv(first, has_header=False, schema={"n": pl.UInt32})["n"].sort()
            alone = values.ne_missing(values.shift(1)) & values.ne_missing(values.shift(-1))
            return {"once": int(alone.sum())}
        case "top":
            leaders = lines(first).group_by("line").len().top_k(10, by="len")
            write(leaders.sort("len", descending=True).select("len", "line"))
        case "intersect":
            write(lines(first).join(lines(second), on="line", how="semi").unique())
        case "subtract":
            write(lines(first).join(lines(second), on="line", how="anti"))
        case "split":
            part = {"part": pl.col("line").hash() % 8}
            write(lines(first), pl.PartitionBy(output, key=part, include_key=False))
        case "csv":
            rows = pl.scan_csv(first, infer_schema=False)
            rows.unique("url", keep="first", maintain_order=True).sink_csv(output)
        case "csv-max":
            best = pl.col("id", "title").max_by("score"), pl.col("score").max()
            pl.scan_csv(first).group_by("url").agg(*best).sink_csv(output)
        case "csv-counts":
            pl.scan_csv(first).group_by("url").agg(pl.len(), pl.all().first()).sink_csv(output)
        case "jsonl":
            documents = pl.scan_ndjson(first)
            documents.unique("text", keep="first", maintain_order=True).sink_ndjson(output)
        case "parquet-dedup":
            kept = pl.scan_parquet(first).unique(second, keep="first", maintain_order=True)
            kept.sink_parquet(output, compression="snappy")
        case "parquet-count":
            return {
                "distinct": pl.scan_parquet(first)
                .select(pl.col(second).n_unique())
                .collect()
                .item()
            }
        case _:
            raise ValueError(f"no such job: {job}")
    return {}
