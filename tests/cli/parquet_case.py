"""Parquet files, written and read by pyarrow."""

import datetime
import decimal
import random

import pyarrow as pa
import pyarrow.parquet as pq
from helpers import ProcessCase


def mixed_table(rows, keys=None, seed=1):
    """Has repeated, null and empty keys, and nested columns with nulls at each level."""
    pick = random.Random(seed)
    keys = keys or rows // 2

    def maybe(value):
        return None if pick.random() < 0.1 else value

    def words():
        return maybe([maybe(f"w{pick.randrange(9)}") for _ in range(pick.randrange(4))])

    columns = {
        "row": lambda i: i,
        "url": lambda i: pick.choice([maybe(f"http://a/{pick.randrange(keys)}")] * 20 + [""]),
        "id": lambda i: maybe(pick.randrange(-3, keys)),
        "tags": lambda i: words(),
        "user": lambda i: maybe({"name": maybe(f"n{pick.randrange(keys)}"), "lists": [words()]}),
        "at": lambda i: maybe(datetime.datetime.fromtimestamp(pick.randrange(50), datetime.UTC)),
        "price": lambda i: maybe(decimal.Decimal(pick.randrange(-500, 500)) / 100),
        "flag": lambda i: maybe(pick.random() < 0.5),
    }
    table = pa.table({name: [make(i) for i in range(rows)] for name, make in columns.items()})
    return table.replace_schema_metadata({"source": "a test"})


def firsts(keys):
    """For each key, whether dedup keeps it."""
    seen = set()
    return [key in (None, "") or not (key in seen or seen.add(key)) for key in keys]


class ParquetCase(ProcessCase):
    def save(self, name, table, **options):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), self.dir / name, **options)
        return name

    def load(self, name):
        return pq.ParquetFile(self.dir / name, page_checksum_verification=True).read()

    def job(self, *args, **options):
        """Returns the table that the job writes."""
        self.run_ok(*args, "-o", "out.parquet", **options)
        return self.load("out.parquet")

    def rows(self, *args, **options):
        return self.job(*args, **options)["row"].to_pylist()

    def assert_same(self, table, expected):
        self.assertEqual(table.schema, expected.schema)
        # By their text, under which a NaN equals itself.
        self.assertTrue(
            table.equals(expected) or str(table.to_pylist()) == str(expected.to_pylist())
        )
