"""Parquet files whose meaning lies in their metadata, and columns that cannot be read."""

import json

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
from parquet_case import ParquetCase


class PandasIndexes(ParquetCase):
    def assert_frame(self, name, expected):
        pd.testing.assert_frame_equal(
            pd.read_parquet(self.dir / name), expected, check_index_type=False
        )

    def test_a_range_index_stays_with_its_rows(self):
        for index in (
            pd.RangeIndex(101, 107, name="id"),
            pd.RangeIndex(50, 32, -3),
            pd.RangeIndex(6, name="email"),
        ):
            frame = pd.DataFrame({"email": list("aabcbd")}, index=index)
            frame.attrs["mean"] = float("nan")
            frame.to_parquet(self.dir / "in.parquet", row_group_size=2)
            self.run_ok("dedup", "in.parquet", "-kemail", "-oout.parquet", "--dropped=rest.parquet")
            self.assert_frame("out.parquet", frame.drop_duplicates())
            self.assert_frame("rest.parquet", frame[frame.duplicated()])

    def test_chunks_of_one_frame(self):
        frame = pd.DataFrame({"v": list("abacdbefg")})
        (self.dir / "in").mkdir()
        for number, chunk in enumerate((frame[:3], frame[3:6], frame.iloc[[6, 8, 7]])):
            chunk.to_parquet(self.dir / f"in/{number}.parquet")
        expected = frame.iloc[[0, 1, 3, 4, 6, 8, 7]]
        self.run_ok("dedup", "in", "-oout.parquet")
        self.assert_frame("out.parquet", expected)
        self.run_ok("dedup", "in", "--output-dir=out")
        self.assert_frame("out", expected)

    def test_a_default_index_adds_no_column(self):
        pd.DataFrame({"v": [1, 1, 2]}).to_parquet(self.dir / "in.parquet")
        self.assertEqual(self.job("dedup", "in.parquet").to_pydict(), {"v": [1, 2]})

    def test_a_range_of_another_length_labels_no_row(self):
        frame = pd.DataFrame({"v": [1, 2, 3, 4]}, index=pd.RangeIndex(101, 105, name="id"))
        table = pa.Table.from_pandas(frame)
        self.save("in/a.parquet", table[2:])
        self.save("in/b.parquet", table[:2])
        self.run_ok("dedup", "in", "-oout.parquet")
        self.assert_frame("out.parquet", pd.DataFrame({"v": [3, 4, 1, 2]}))

    def test_only_a_named_index_is_part_of_a_whole_row(self):
        frame = pd.DataFrame({"a": [1, 1, 2], "b": list("xxy")}, index=[7, 3, 9])
        frame.to_parquet(self.dir / "unnamed.parquet")
        self.run_ok("dedup", "unnamed.parquet", "-oout.parquet")
        self.assert_frame("out.parquet", frame.drop_duplicates())
        for index in pd.Index([7, 3, 9], name="id"), pd.RangeIndex(1, 4, name="id"):
            frame.set_axis(index).to_parquet(self.dir / "named.parquet")
            self.assertEqual(self.run_json("count", "named.parquet")["distinct"], 3)
            self.assertEqual(self.run_json("count", "named.parquet", "--except=id")["distinct"], 2)


class Meanings(ParquetCase):
    def save_geometry(self, name, **column):
        geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB", **column}}}
        table = pa.table({"k": [name], "g": [b"\1"]})
        return self.save(name, table.replace_schema_metadata({"geo": json.dumps(geo)}))

    def test_columns_that_differ_only_in_metadata(self):
        for unit in "MD":
            periods = pd.PeriodIndex.from_ordinals([600], freq=unit)
            pd.DataFrame({"k": [unit], "g": periods}).to_parquet(self.dir / f"period{unit}.parquet")
        for number in 1, 2:
            field = pa.field("g", pa.int64(), metadata={"PARQUET:field_id": str(number)})
            self.save(
                f"id{number}.parquet",
                pa.table([["a"], [1]], pa.schema([("k", pa.string()), field])),
            )
            self.save_geometry(
                f"crs{number}.parquet", crs={"id": {"authority": "EPSG", "code": number}}
            )
            label = {"_type": "ClassLabel", "names": ["no", "yes"][:: 3 - 2 * number]}
            features = json.dumps({"info": {"features": {"g": label}}})
            table = pa.table({"k": ["a"], "g": [0]}).replace_schema_metadata(
                {"huggingface": features}
            )
            self.save(f"label{number}.parquet", table)
        for kind, suffixes, cause in (
            ("period", "MD", "pandas.period"),
            ("id", "12", "field_id"),
            ("crs", "12", "CRS"),
            ("label", "12", "class labels"),
        ):
            files = [f"{kind}{suffix}.parquet" for suffix in suffixes]
            self.assertIn(cause, self.run_failing("dedup", *files, "-kk", "-oout.parquet"))
            self.run_ok("dedup", *files, "-kk", "--output-dir", kind)
            if kind != "id":
                self.assertIn(cause, self.run_failing("count", *files, "-kg"))
                self.assertIn(cause, self.run_failing("subtract", *files, "-oout.parquet"))

    def test_one_output_drops_the_first_files_bounding_box(self):
        files = [
            self.save_geometry(f"{n}.parquet", bbox=[n, n, n, n], geometry_types=["Point"])
            for n in (1, 2)
        ]
        for inputs, has_box in (files, False), (files[:1], True):
            geo = json.loads(self.job("dedup", *inputs).schema.metadata[b"geo"])
            self.assertEqual("bbox" in geo["columns"]["g"], has_box)

    def test_a_variant_is_no_key(self):
        duckdb.sql("select 1 as k, {'a': 1}::variant as v").write_parquet(
            str(self.dir / "in.parquet")
        )
        for key in (), ("-kv",):
            self.assertRegex(self.run_failing("count", "in.parquet", *key), '"v" .* VARIANT')
        self.run_ok("dedup", "in.parquet", "-kk", "-oout.parquet")
        self.assertEqual(
            duckdb.read_parquet(str(self.dir / "out.parquet")).fetchall(), [(1, {"a": 1})]
        )

    def test_an_unreadable_column_is_named(self):
        frame = pl.DataFrame({"k": [1], "wide": pl.Series([1], dtype=pl.Int128)})
        frame.write_parquet(self.dir / "in.parquet")
        message = self.run_failing("count", "in.parquet", "-kk")
        self.assertIn('column "wide"', message)
        self.assertNotIn("damaged", message)

    def test_an_encrypted_file_with_a_plain_footer(self):
        import base64

        from pyarrow.parquet import encryption

        class Kms(encryption.KmsClient):
            def wrap_key(self, key, _):
                return base64.b64encode(key)

        configuration = encryption.EncryptionConfiguration(
            footer_key="f", column_keys={"c": ["k"]}, plaintext_footer=True
        )
        factory = encryption.CryptoFactory(lambda _: Kms())
        properties = factory.file_encryption_properties(
            encryption.KmsConnectionConfig(), configuration
        )
        self.save("in.parquet", {"k": [1]}, encryption_properties=properties)
        message = self.run_failing("count", "in.parquet")
        self.assertIn("encrypted", message)
        self.assertNotIn("damaged", message)

    def test_infinite_and_distant_times_rank_in_order(self):
        values = ["2024-01-01", "infinity", "12345-01-01", "-infinity", "0044-03-15 (BC)"]
        for kind in "timestamp", "timestamptz", "date":
            rows = ", ".join(f"({n}, 1, '{value}'::{kind})" for n, value in enumerate(values))
            table = duckdb.sql(f"from (values {rows}) t(row, k, at_time)")
            table.write_parquet(str(self.dir / "all.parquet"))
            table.filter("isfinite(at_time)").write_parquet(str(self.dir / "finite.parquet"))
            for name, keep, row in (
                ("all", "max", 1),
                ("all", "min", 3),
                ("finite", "max", 2),
                ("finite", "min", 4),
            ):
                self.assertEqual(
                    self.rows("dedup", f"{name}.parquet", "-kk", f"--keep={keep}:at_time"), [row]
                )
        table = b"k,t\n1,2024-01-01\n1,infinity\n1,-infinity\n"
        for keep, kept in ("max", b"1,infinity\n"), ("min", b"1,-infinity\n"):
            output = self.run_ok("dedup", "--format=csv", "-kk", f"--keep={keep}:t", stdin=table)
            self.assertEqual(output, b"k,t\n" + kept)
