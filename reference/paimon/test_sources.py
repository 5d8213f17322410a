"""import takes the folders and files that Spark, Hive and DuckDB leave."""

import datetime
import json
import resource
import subprocess
import time
from collections import Counter

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def imported(lakecomb, new_table, source, *flags):
    table = new_table()
    lakecomb("import", source, table, *flags)
    return table


def types(table):
    return dict(table.spark.table(table.name).dtypes)


@pytest.mark.parametrize("writer", ["spark", "duckdb", "hive"])
def test_folders_become_partition_columns(lakecomb, new_table, spark, tmp_path, writer):
    frame = spark.sql(
        """select id, date '2026-01-01' + int(id % 2) dt, array(null, 7, -8)[id % 3] n,
           array('007', 'a b/c=d+é%', null, 'NULL')[id % 4] code from range(24)"""
    )
    source = tmp_path / "source"
    if writer == "duckdb":
        duckdb.from_arrow(frame.toArrow()).query("t", f"copy t to '{source}' (format parquet, partition_by (dt, n, code))")
    else:
        frame.coalesce(1).write.partitionBy("dt", "n", "code").parquet(str(source))
    if writer == "hive":
        for file in list(source.rglob("*.parquet")):
            file.rename(file.with_name("000000_0"))
    table = imported(lakecomb, new_table, source)
    assert types(table) == dict(frame.dtypes)
    assert table.rows() == Counter(map(repr, frame.collect()))
    assert table.sql("select count(*) from `$t$partitions`")[0][0] == 12


def test_files_that_differ_make_one_table(lakecomb, new_table, tmp_path):
    def write(name, **columns):
        pq.write_table(pa.table(columns), tmp_path / f"{name}.parquet")

    duckdb.sql(f"copy (select 1::smallint id, null note, null::date never) to '{tmp_path}/a.parquet'")
    write("b", ID=pa.array([2**40]), Note=["b"], s=[{"x": 1}], tags=[[None]], nothing=[None])
    write("c", id=pa.array([3], pa.int32()), s=[{"X": 2, "y": "new"}], tags=[["t"]], added=[0.5])
    write("d", id=pa.array([], pa.int8()), added=pa.nulls(0))
    write("e", id=pa.array([5], pa.uint8()), s=[None], tags=[None])
    table = imported(lakecomb, new_table, tmp_path)
    assert types(table) == {
        **{"id": "bigint", "note": "string", "never": "date", "s": "struct<x:bigint,y:string>"},
        **{"tags": "array<string>", "nothing": "string", "added": "double"},
    }
    assert [json.loads(row[0]) for row in table.sql("select to_json(struct(*)) from $t order by id")] == [
        {"id": 1},
        {"id": 3, "s": {"x": 2, "y": "new"}, "tags": ["t"], "added": 0.5},
        {"id": 5},
        {"id": 2**40, "note": "b", "s": {"x": 1}, "tags": [None]},
    ]
    write("f", id=[0.5])
    assert 'column "id" is a double, not a bigint' in lakecomb("import", tmp_path, new_table(), status=1)["error"]


def test_a_file_without_rows_makes_a_table_that_spark_fills(lakecomb, new_table, spark, tmp_path):
    spark.range(5).where("id < 0").write.parquet(str(tmp_path / "spark"))
    pq.write_table(pa.table({"id": pa.array([], pa.int64())}), tmp_path / "arrow.parquet")
    table = imported(lakecomb, new_table, tmp_path)
    table.insert("id", 0, 2)
    assert table.rows().total() == 2


def test_times_are_kept_if_paimon_can(lakecomb, tmp_path):
    duckdb.sql(f"copy (select time '23:59:59.999' t) to '{tmp_path}/whole.parquet'")
    lakecomb("import", tmp_path / "whole.parquet", tmp_path / "table")
    assert pq.read_table(next(tmp_path.glob("table/*/*.parquet")))["t"].to_pylist() == [datetime.time(23, 59, 59, 999000)]
    duckdb.sql(f"copy (select time '23:59:59.9991' t) to '{tmp_path}/finer.parquet'")
    error = lakecomb("import", tmp_path / "finer.parquet", tmp_path / "other", status=3)["error"]
    assert "23:59:59.9991" in error and "milliseconds" in error and not (tmp_path / "other").exists()


def test_a_variant_stays_one_or_is_refused(lakecomb, new_table, spark, tmp_path):
    frame = spark.sql("""select id, parse_json(array('{"a": [1, 2]}', 'null', null)[id]) v from range(3)""")
    frame.coalesce(1).write.parquet(str(tmp_path / "spark"))
    table = imported(lakecomb, new_table, tmp_path / "spark")
    assert types(table)["v"] == "variant"
    assert [row[0] for row in table.sql("select to_json(v) from $t order by id")] == ['{"a":[1,2]}', "null", None]
    duckdb.sql(f"copy (select {{'a': 1}}::variant v) to '{tmp_path}/shredded.parquet'")
    assert imported(lakecomb, new_table, tmp_path / "shredded.parquet").sql("select to_json(v) from $t")[0][0] == '{"a":1}'
    duckdb.sql(f"copy (select uuid()::variant v) to '{tmp_path}/uuid.parquet'")
    assert "shredded into the type uuid" in lakecomb("import", tmp_path / "uuid.parquet", new_table(), status=3)["error"]


def test_dates_in_sparks_legacy_calendar_are_refused(lakecomb, new_table, spark, tmp_path):
    spark.conf.set("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")
    for year in ["0001", "1583"]:
        spark.sql(f"select date '{year}-01-01' d").write.parquet(str(tmp_path / year))
    spark.conf.unset("spark.sql.parquet.datetimeRebaseModeInWrite")
    assert "legacy calendar" in lakecomb("import", tmp_path / "0001", new_table(), status=3)["error"]
    assert imported(lakecomb, new_table, tmp_path / "1583").sql("select string(d) from $t")[0][0] == "1583-01-01"


def test_a_footer_key_without_a_value(lakecomb, new_table, spark, tmp_path):
    jvm, source = spark._jvm, tmp_path / "source.parquet"
    parquet = jvm.org.apache.parquet
    schema = parquet.schema.MessageTypeParser.parseMessageType("message m { required int32 id; }")
    builder = parquet.hadoop.example.ExampleParquetWriter.builder(jvm.org.apache.hadoop.fs.Path(str(source)))
    writer = builder.withType(schema).withExtraMetaData({"bare": None}).build()
    writer.write(parquet.example.data.simple.SimpleGroup(schema).append("id", 7))
    writer.close()
    assert duckdb.sql(f"select octet_length(value) from parquet_kv_metadata('{source}') where key = 'bare'").fetchall() == [(0,)]
    assert imported(lakecomb, new_table, source).sql("select id from $t")[0][0] == 7


@pytest.mark.parametrize("form", ["paimon", "hudi"])
def test_many_partitions_take_few_descriptors_and_a_kill_is_explained(lakecomb, tmp_path, form):
    source, table = tmp_path / "source.parquet", tmp_path / "table"
    pq.write_table(pa.table({"id": range(3000), "p": [n % 1000 for n in range(3000)]}), source)
    command = ["import", source, table, "--format", form, "--partition-by", "p"]
    with subprocess.Popen([lakecomb.binary, *command]) as run:
        while not any(table.rglob("*.parquet")):
            time.sleep(0.001)
        run.kill()
    assert f"remove {table} and import again" in lakecomb(*command, status=2)["error"]

    command[2] = table = tmp_path / "again"
    subprocess.run(
        [lakecomb.binary, *command], check=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (80, 80))
    )
    found = duckdb.sql(f"select list(id order by id) from '{table}/p=*/**/*.parquet' group by filename, p order by p").fetchall()
    assert found == [([n, n + 1000, n + 2000],) for n in range(1000)]
    assert "remove" not in lakecomb(*command, status=2)["error"]
