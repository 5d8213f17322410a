"""The tables that Spark wrote for the tests of the hudi package."""

import json
import shutil
import zipfile

import pyarrow.parquet as pq
from hoodie import MODERN, VERSIONS
from tables import avro, contents

# Spark cannot read these tables' own log files, whose decimals are not stored as the schema says.
UNREADABLE_LOGS = {"mor_v6_simplekeygen_nonhivestyle", "mor_v6_nonpartitioned_rollback"}


def unpack(archive, table):
    zipfile.ZipFile(archive).extractall(folder := table.path.with_suffix(".unpacked"))
    (properties,) = folder.glob("*/.hoodie/hoodie.properties")
    shutil.move(properties.parent.parent, table.path)
    return table


def test_every_table_keeps_its_rows_or_has_nothing_to_do(new_table, lakecomb, shared_tables):
    outcomes = {}
    for archive in sorted(shared_tables.glob("hudi/*.zip")):
        if not any(f"_v{version}_" in archive.name for version in VERSIONS):
            continue
        table = unpack(archive, new_table())
        plan, files = lakecomb("optimize", table, "--dry-run"), contents(table.path)
        outcomes[archive.stem] = plan.get("reason")
        if not plan["groups"]:
            assert lakecomb("optimize", table)["reason"] and contents(table.path) == files
            continue
        by_spark = archive.stem not in UNREADABLE_LOGS
        before, native = by_spark and table.rows(), table.native_rows()
        assert lakecomb("optimize", table)["groups"] == plan["groups"]
        assert not by_spark or table.rows_either_way() == before, archive
        assert table.native_rows() == native and native, archive
        assert not lakecomb("optimize", table)["committed"]
    idle = {name for name, reason in outcomes.items() if reason}
    assert idle == ({"cow_v8_empty"} if MODERN else {"cow_v6_empty"})
    assert len(outcomes) >= 5


def test_every_table_with_logs_is_compacted(new_table, lakecomb, shared_tables):
    compacted = []
    for archive in sorted(shared_tables.glob("hudi/mor_*.zip")):
        if not any(f"_v{version}_" in archive.name for version in VERSIONS):
            continue
        table = unpack(archive, new_table())
        if not lakecomb("compact", table, "--full", "--dry-run")["groups"]:
            continue
        by_spark, native = archive.stem not in UNREADABLE_LOGS and table.rows(), table.native_rows()
        assert lakecomb("compact", table, "--full")["verified"]
        lakecomb("expire", table, "-o", "hoodie.clean.fileversions.retained=1")
        assert not [path for path in table.path.rglob(".*.log.*") if ".hoodie" not in path.parts]
        assert table.native_rows() == native, archive
        assert not by_spark or table.rows({"hoodie.datasource.query.type": "read_optimized"}) == by_spark, archive
        compacted.append(archive.stem)
    assert len(compacted) == (1 if MODERN else 2), compacted


def test_the_commit_has_the_fields_of_sparks(new_table, lakecomb, shared_tables):
    table = unpack(shared_tables / "hudi" / "cow_v9_txns_simple_meta.zip", new_table())
    lone = pq.ParquetFile(table.path / lakecomb("optimize", table, "--dry-run")["groups"][0]["files"][0])
    version = lakecomb("optimize", table)["version"]

    def shape(record):
        """Which fields have a value, and of what type."""
        if isinstance(record, dict):
            return {key: shape(value) for key, value in record.items()}
        return shape(record[0]) if isinstance(record, list) and record else type(record)

    sparks = table.timeline("*.clustering.requested")[0].name.split(".")[0]
    for of, pattern in [(".", "_*.replacecommit"), (".hoodie/metadata", "_*.deltacommit"), (".", ".clustering.requested")]:
        theirs, ours = (avro(table.timeline(instant[1:] + pattern, of)[0])[0] for instant in (sparks, version))
        if (of, pattern) == (".", "_*.replacecommit"):
            del ours["extraMetadata"]["lakecomb.job"]  # the one addition, which history reads
        assert shape(ours) == shape(theirs) and ours["operationType"] == theirs["operationType"]
        if of == "." and "schema" in theirs["extraMetadata"]:
            assert json.loads(ours["extraMetadata"]["schema"]) == json.loads(theirs["extraMetadata"]["schema"])

    # The first group is one file, so the new one has the same keys.
    (new,) = (pq.ParquetFile(path) for path in table.path.glob(f"region=apac/*_{version}.parquet"))
    assert [(c.path, c.physical_type, c.length, c.logical_type.to_json()) for c in new.schema] == [
        (c.path, c.physical_type, c.length, c.logical_type.to_json()) for c in lone.schema
    ]
    for key in [
        b"org.apache.hudi.bloomfilter",
        b"hoodie_bloom_filter_type_code",
        b"hoodie_min_record_key",
        b"hoodie_max_record_key",
    ]:
        assert new.metadata.metadata[key] == lone.metadata.metadata[key]
