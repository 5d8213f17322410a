"""What write-only switches off: Paimon does it to one copy of a table, and expire to the other."""

import json
import os
import shutil
import time
from datetime import datetime, timedelta

import pytest
from tables import SparkTable, contents, snapshot

HOUR = 3600_000


def copy_of(table):
    twin = SparkTable(table.spark, table.path.parent.parent, table.name + "_twin")
    shutil.copytree(table.path, twin.path)
    return twin


def change_snapshots(table, **series):
    """Gives each snapshot's field the next value of a series."""
    for field, values in series.items():
        for version, value in enumerate(values, 1):
            changed = snapshot(table.path, version) | {field: value}
            (table.path / "snapshot" / f"snapshot-{version}").write_text(json.dumps(changed))


def tags(table):
    return {name: version for name, version in table.sql("select tag_name, snapshot_id from `$t$tags`")}


def names(table, folder):
    return {path.name for path in (table.path / folder).glob(folder + "-*")}


@pytest.mark.parametrize(
    "options",
    [
        {"tag.automatic-creation": "process-time"},
        {"tag.automatic-creation": "process-time", "tag.creation-period": "hourly", "tag.num-retained-max": "3"},
        {"tag.automatic-creation": "process-time", "sink.process-time-zone": "GMT+08:00", "tag.creation-delay": "3 h"},
        {"tag.automatic-creation": "process-time", "tag.creation-period-duration": "90 min", "tag.automatic-completion": "true"},
        {"tag.automatic-creation": "watermark", "tag.creation-period": "two-hours", "sink.watermark-time-zone": "Asia/Kolkata"},
        {"tag.automatic-creation": "watermark", "tag.period-formatter": "without_dashes", "tag.create-success-file": "true"},
    ],
    ids=lambda options: "-".join(options.values()),
)
def test_automatic_tags(new_table, lakecomb, options):
    table = new_table("id bigint", options=options | {"snapshot.num-retained.min": "1"})
    for n in range(7):
        table.insert("id", n, n + 1)
    midnight = int(time.time()) // 86400 * 24 * HOUR
    times = [midnight - int(hours * HOUR) for hours in (100, 99.9, 98, 73, 70.5, 47, 2)]
    change_snapshots(table, timeMillis=times, watermark=[None, *(at - 5 * HOUR for at in times[1:])])
    twin = copy_of(table)
    twin.java({"write-only": "false"}).newTagAutoManager().run()

    assert lakecomb("inspect", table)["overdue"]["new_tags"] == len(tags(twin)) > 2
    before = contents(table.path)
    planned = lakecomb("expire", table, "--dry-run")
    assert contents(table.path) == before
    result = lakecomb("expire", table)
    assert result["created_tags"] == planned["created_tags"] and len(result["versions"]) == 6
    assert tags(table) == tags(twin)
    assert len(list(table.path.glob("tag/tag-success-file/*"))) == len(list(twin.path.glob("tag/tag-success-file/*")))
    for name, version in tags(table).items():
        assert table.rows(f"$t version as of '{name}'").total() == version
    assert "overdue" not in lakecomb("inspect", table)


def test_tags_expire_with_the_files_that_only_they_need(new_table, lakecomb):
    options = {"tag.automatic-creation": "process-time", "tag.default-time-retained": "2 d", "snapshot.num-retained.min": "1"}
    table = new_table("id bigint", options=options | {"snapshot.time-retained": "1 ms"})
    table.insert("id", 0, 1)
    for name, lifetime in [("brief", "1 s"), ("long", "1 d")]:
        table.sql("insert overwrite $t select id from range(5)")
        table.sql(f"call sys.create_tag(table => '$t', tag => '{name}', time_retained => '{lifetime}')")
    brief = {path.name for path in table.path.glob("bucket-0/*")}
    table.sql("insert overwrite $t select id from range(9)")
    time.sleep(1.1)
    result = lakecomb("expire", table)
    assert result["expired_tags"] == ["brief"] and set(tags(table)) == {"long", *result["created_tags"]}
    assert table.rows("$t version as of 'long'").total() == 5
    assert brief - {path.name for path in table.path.glob("bucket-0/*")}
    assert lakecomb("orphans", table, "--older-than", "1ms")["files"] == []
    lifetimes = dict(table.sql("select tag_name, time_retained from `$t$tags`"))
    assert lifetimes[result["created_tags"][0]] == "PT48H"


def day(ago, shape="%Y-%m-%d"):
    return (datetime.now() - timedelta(days=ago)).strftime(shape)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ([(day(n), "0") for n in (0, 2, 5, 40)] + [("never", "0"), (day(9) + " 10:00:00", "0")], {}),
        ([(day(n, "%Y%m%d"), "0") for n in (0, 5, 6, 7)], {"timestamp-formatter": "yyyyMMdd", "expiration-max-num": "2"}),
        (
            [(day(n / 24, "%Y%m%d"), day(n / 24, "%H")) for n in (1, 70, 74, 100)],
            {"timestamp-formatter": "yyyyMMdd'T'HH", "timestamp-pattern": "$dT$dh"},
        ),
        ([("a", "0"), (None, "1")], {"expiration-strategy": "update-time", "expiration-time": "1 ms"}),
    ],
    ids=["usual", "limited", "hours", "update-time"],
)
def test_partitions(new_table, lakecomb, values, options):
    options = {"partition." + key: value for key, value in ({"expiration-time": "3 d"} | options).items()}
    quoted = {key: value.replace("'", "\\'") for key, value in options.items()}
    table = new_table("id bigint, d string, dh string", "d, dh", quoted | {"deletion-vectors.enabled": "true"})
    for d, hour in values:
        table.insert(f"id, {'null' if d is None else repr(d)}, '{hour}'", 0, 4)
    table.sql("delete from $t where id = 1")
    twin = copy_of(table)
    java = twin.java({"write-only": "false", "partition.expiration-check-interval": "0 s"})
    java.store().newPartitionExpire("test", java).expire(1)
    rows = table.rows()

    assert lakecomb("inspect", table)["overdue"]["partitions"] >= 2
    assert "partitions" not in lakecomb("expire", table) and table.rows() == rows
    assert len(lakecomb("expire", table, "--partitions", "--dry-run")["partitions"]) >= 2 and table.rows() == rows
    lakecomb("expire", table, "--partitions")
    assert table.rows() == twin.rows() != rows
    for field in ["commitKind", "totalRecordCount", "deltaRecordCount"]:
        assert snapshot(table.path)[field] == snapshot(twin.path)[field]
    indexes = "select partition from `$t$table_indexes` order by 1"
    assert table.sql(indexes) == twin.sql(indexes)
    assert table.rows(f"$t version as of {snapshot(table.path)['id'] - 1}") == rows
    table.insert("id, 'later', '0'", 0, 2)


def streamed(table, first):
    """The values of x that a streaming reader gets from a version on."""
    builder = table.spark._jvm.org.apache.paimon.table.source.ReadBuilderImpl(table.java())
    scan = builder.newStreamScan()
    scan.restore(first)
    values = []
    while scan.checkpoint() <= snapshot(table.path)["id"]:
        for split in scan.plan().splits():
            rows = builder.newRead().createReader(split).toCloseableIterator()
            while rows.hasNext():
                values.append(rows.next().getInt(1))
    return values


@pytest.mark.parametrize("producer", ["none", "input"])
def test_consumers_and_changelogs(new_table, lakecomb, producer):
    options = {"primary-key": "id", "bucket": "1", "changelog-producer": producer, "consumer.expiration-time": "1 h"}
    options |= {"snapshot.num-retained.min": "2", "snapshot.num-retained.max": "2"}
    table = new_table(
        "id bigint, x int", options=options | {"changelog.num-retained.min": "4", "changelog.num-retained.max": "6"}
    )
    for n in range(12):
        table.insert(f"id, {n}", 0, 3)
        if n % 4 == 3:
            lakecomb("compact", table, "--full")
    for name, following in [("gone", 2), ("slow", 13)]:
        table.sql(f"call sys.reset_consumer(table => '$t', consumerId => '{name}', nextSnapshotId => {following})")
    twin = copy_of(table)
    for path in (table.path, twin.path):
        os.utime(path / "consumer" / "consumer-gone", (0, time.time() - 7200))
    commit = twin.java({"write-only": "false"}).newCommit("test")
    commit.ignoreEmptyCommit(True).commit(1, table.spark._jvm.java.util.ArrayList())

    assert lakecomb("expire", table)["consumers"] == ["gone"]
    assert lakecomb("expire", table)["changelogs"]  # those that the first run made of snapshots
    for folder in ["consumer", "snapshot", "changelog"]:
        assert names(table, folder) == names(twin, folder) != set()
    first = min(int(name.removeprefix("changelog-")) for name in names(table, "changelog"))
    assert streamed(table, first) == streamed(twin, first) != []
    assert table.rows() == twin.rows()
    assert lakecomb("orphans", table, "--older-than", "1ms")["files"] == []
