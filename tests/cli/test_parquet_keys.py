"""The text that each Parquet type has as a key. Saved sets depend on it."""

import datetime as dt
import hashlib
import uuid
from decimal import Decimal

import pyarrow as pa
from parquet_case import ParquetCase

NOON = dt.datetime(2024, 3, 4, 12, 0, 1, 500_000, dt.UTC)
NAIVE = NOON.replace(tzinfo=None)
ID = uuid.UUID("123e4567-e89b-12d3-a456-426614174000")
POINT = pa.struct([("y", pa.int8()), ('x"', pa.string())])

CASES = [
    (pa.string(), {"a": "a", "é\\": "é\\", "": None}),
    (pa.large_string(), {"a": "a"}),
    (pa.string_view(), {"a": "a", "more than twelve bytes": "more than twelve bytes"}),
    (pa.dictionary(pa.int8(), pa.string()), {"a": "a", "b": "b"}),
    (pa.binary(), {b"\xff\0": b"\xff\0"}),
    (pa.binary(2), {b"ab": "ab"}),
    (pa.uuid(), {ID.bytes: str(ID)}),
    (pa.bool_(), {True: "true", False: "false"}),
    (pa.int8(), {-128: "-128"}),
    (pa.uint32(), {2**32 - 1: "4294967295"}),
    (pa.int64(), {-(2**63): str(-(2**63))}),
    (pa.uint64(), {2**64 - 1: str(2**64 - 1)}),
    (pa.float64(), {1.0: "1", -0.0: "0", 0.1: "0.1", 2.0**63: str(2**63), 1e-7: "0.0000001"}),
    (pa.float64(), {float("nan"): None, float("-inf"): "-inf", 5e-324: f"0.{'0' * 323}5"}),
    (pa.float32(), {0.5: "0.5", 0.1: "0.10000000149011612"}),
    (pa.float16(), {1.5: "1.5"}),
    (pa.decimal32(5, 2), {Decimal("1.50"): "1.5", Decimal("-0.05"): "-0.05", Decimal(0): "0"}),
    (pa.decimal128(38, 3), {Decimal(100): "100", Decimal("-" + "9" * 35): "-" + "9" * 35}),
    (
        pa.decimal256(76, 40),
        {Decimal("1" * 36 + "." + "0" * 39 + "1"): "1" * 36 + "." + "0" * 39 + "1"},
    ),
    (pa.date32(), {NOON.date(): "2024-03-04", dt.date(1, 1, 1): "0001-01-01"}),
    (pa.date64(), {NOON.date(): "2024-03-04"}),
    (pa.timestamp("ms"), {NAIVE: "2024-03-04T12:00:01.5", -1: "1969-12-31T23:59:59.999"}),
    (pa.timestamp("ns"), {NAIVE: "2024-03-04T12:00:01.5", 1: "1970-01-01T00:00:00.000000001"}),
    (pa.timestamp("s"), {0: "1970-01-01T00:00:00"}),
    (pa.timestamp("us", "Asia/Tokyo"), {NOON: "2024-03-04T12:00:01.5Z"}),
    (pa.time32("ms"), {NOON.time(): "12:00:01.5"}),
    (pa.time64("ns"), {NOON.time(): "12:00:01.5"}),
    (pa.duration("ms"), {-1500: "PT-1.5S", 60_000: "PT60S"}),
    (pa.duration("s"), {60: "PT60S"}),
    (pa.list_(pa.string()), {(): "[]", ("",): '[""]', (None,): "[null]", ("null",): '["null"]'}),
    (pa.large_list(pa.string()), {('a","b',): r'["a\",\"b"]', ("a", "b"): '["a","b"]'}),
    (pa.list_(pa.float64(), 2), {(1, float("nan")): "[1,nan]"}),
    (pa.list_(pa.list_(pa.date32())), {((NOON.date(),), None): '[["2024-03-04"],null]'}),
    (POINT, {(1, "a"): r'{"x\"":"a","y":1}', (None, None): r'{"x\"":null,"y":null}'}),
    (pa.map_(pa.string(), pa.int8()), {(("b", 1), ("a", None)): '{"a":null,"b":1}', (): "{}"}),
]


def digest(text):
    return (
        ""
        if text is None
        else hashlib.md5(text if isinstance(text, bytes) else text.encode()).hexdigest()
    )


class Keys(ParquetCase):
    def digests(self, *args):
        return self.run_ok("fingerprint", "--only", *args).decode().splitlines()

    def test_each_type(self):
        names, expected = [], []
        for kind, texts in CASES:
            names.append(self.save(f"{len(names)}.parquet", {"k": pa.array([*texts, None], kind)}))
            expected += [(kind, text) for text in [*texts.values(), None]]
        for found, (kind, text) in zip(self.digests("-kk", *names), expected, strict=True):
            self.assertEqual(found, digest(text), (kind, text))

    def test_int96_keeps_far_years_and_nanoseconds(self):
        far = pa.array([dt.datetime(9999, 12, 31, tzinfo=dt.UTC), NOON], pa.timestamp("us"))
        self.save(
            "far.parquet", {"k": far}, use_deprecated_int96_timestamps=True, store_schema=False
        )
        fine = pa.array([1], pa.timestamp("ns"))
        self.save("fine.parquet", {"k": fine}, use_deprecated_int96_timestamps=True)
        texts = "9999-12-31T00:00:00", "2024-03-04T12:00:01.5", "1970-01-01T00:00:00.000000001"
        self.assertEqual(self.digests("far.parquet", "fine.parquet"), list(map(digest, texts)))
        self.assertTrue(self.job("top", "far.parquet")["k"].to_pylist() == far.to_pylist())

    def test_dotted_names_reach_into_structs(self):
        inner = [{"b": {"c": "x", "d.e": 1}, "z": 0}, None, {"b": None, "z": 0}]
        self.save("in.parquet", {"a": inner, "a.z": ["own", "own", None]})
        self.assertEqual(self.digests("in.parquet", "-ka.b.c"), [digest("x"), "", ""])
        self.assertEqual(
            self.digests("in.parquet", "-ka.b.d.e,2")[:2], [digest("1:13:own"), digest("0:3:own")]
        )
        self.assertEqual(self.digests("in.parquet", "-ka.z")[0], digest("own"))

    def test_whole_rows(self):
        self.save("a.parquet", {"row": [1, 1, 1, 1, 2], "text": ["", None, "", None, " A"]})
        self.assertEqual(self.job("dedup", "a.parquet")["text"].to_pylist(), ["", None, " A"])
        self.assertEqual(self.rows("dedup", "a.parquet", "--except=text"), [1, 2])
        # A table has one spelling for both, and its columns may be in another order.
        self.write("b.csv", "Text,row\n,1\na,2\n")
        self.assertEqual(self.rows("subtract", "a.parquet", "b.csv"), [2])
        self.assertEqual(self.rows("subtract", "a.parquet", "b.csv", "-i", "--trim"), [])
        self.assertEqual(self.rows("dedup", "a.parquet", "-krow", "--null=1"), [1, 1, 1, 1, 2])
