"""Each kind of table that Spark writes: partitions, buckets, branches, older schemas, deletion vectors."""

import json

import pyarrow.parquet as pq
import pytest
from tables import avro, contents, snapshot

COLUMNS = "id bigint, x int, note string"
VALUES = "id, int(pmod(hash(id), 1000)), md5(string(id))"


def fill(table, values=VALUES, commits=3, rows=400):
    for n in range(commits):
        table.insert(values, n * rows, (n + 1) * rows)
    return table


def test_a_filter_on_either_column_reads_a_fraction(new_table, lakecomb):
    table = new_table("id bigint, pickup timestamp_ntz, fare decimal(12, 2)", options={"target-file-size": "16 kb"})
    values = (
        "id, timestamp_ntz '2026-01-01' + make_dt_interval(0, 0, int(pmod(hash(id), 43200))), exp(pmod(hash(id, 1), 8000) / 1000)"
    )
    table.insert(values, 0, 80000, slices=200)
    filters = ["pickup between timestamp_ntz '2026-01-10 00:00' and timestamp_ntz '2026-01-10 07:00'", "fare between 100 and 108"]
    assert all(table.files_read(condition) > 180 for condition in filters)
    files = table.optimize(lakecomb, "--by", "pickup,fare")["after"]["files"]
    sizes = sorted(file.file_size_in_bytes for file in table.files())
    assert sizes[1] >= 12 * 1024 and sizes[-1] <= 20 * 1024
    for condition in filters:
        assert 0 < table.files_read(condition) < files / 3
    table.check_filters(filters)
    assert not lakecomb("optimize", table, "--by", "pickup,fare")["committed"]
    table.check_life_goes_on(values)


@pytest.mark.parametrize("legacy", ["true", "false"])
def test_partitions_of_every_type(new_table, lakecomb, legacy):
    kinds = {
        "text": ("string", ["'a/b=c:%#?* é'", "null", "' '", "'longer than seven bytes'"]),
        "day": ("date", ["date '2026-01-31'", "date '1969-12-31'", "null", "date '2026-01-31'"]),
        "clock": ("timestamp_ntz", [f"timestamp_ntz '2026-01-01 10:00:{s}'" for s in ["00", "07", "00.120", "00.000001"]]),
        "money": ("decimal(20, 2)", ["1.50", "-0.05", "null", "0"]),
        "real": ("double", ["1.0D", "1e10D", "-0.00012D", "123.456D"]),
        "flag": ("boolean", ["true", "false", "null", "true"]),
    }
    columns = ", ".join(f"{name} {kind}" for name, (kind, _) in kinds.items())
    values = VALUES + "".join(f", array({', '.join(items)})[id % 4]" for _, items in kinds.values())
    table = fill(new_table(f"{COLUMNS}, {columns}", ", ".join(kinds), {"partition.legacy-name": legacy}), values, commits=2)
    assert len(table.optimize(lakecomb, "--by", "x")["groups"]) == 4
    table.check_filters(["day = '1969-12-31'", "text is null", "money < 0", "x < 20 and flag", "text > 'b'"])
    table.check_life_goes_on(values)


def test_only_the_chosen_partitions_are_rewritten(new_table, lakecomb):
    table = fill(new_table(f"{COLUMNS}, dt date", "dt"), f"{VALUES}, date '2026-01-01' + int(id % 4)", commits=2)
    result = table.optimize(lakecomb, "--where", "dt >= '2026-01-03'")
    assert [group["partition"] for group in result["groups"]] == ["dt=2026-01-03", "dt=2026-01-04"]
    assert len(table.files()) == 6


def test_an_ordered_bucket_keeps_its_order(new_table, lakecomb):
    table = new_table(COLUMNS, options={"bucket": "1", "bucket-key": "id"})
    for first, last in [(0, 10), (10, 20), (20, 5000), (5000, 5010), (5010, 5020), (5020, 5030)]:
        table.insert(VALUES, first, last)
    untouched = contents(table.path)
    assert "bucket-append-ordered" in lakecomb("optimize", table, "--by", "x", status=3)["error"]
    assert contents(table.path) == untouched

    order = table.sql("select id from $t")
    assert [row.id for row in order] == list(range(5030))
    result = table.optimize(lakecomb, "--small-file-size", "20kb")
    assert [len(group["files"]) for group in result["groups"]] == [2, 3]
    assert table.sql("select id from $t") == order
    assert table.optimize(lakecomb, "--full", "--target-file-size", "20kb")["after"]["files"] > 3
    table.insert(VALUES, 5030, 5040)
    assert [row.id for row in table.sql("select id from $t")] == list(range(5040))
    table.check_life_goes_on(VALUES)


def test_an_unordered_bucket_is_clustered(new_table, lakecomb):
    options = {"bucket": "3", "bucket-key": "id", "bucket-append-ordered": "false", "clustering.columns": "x,note"}
    table = fill(new_table(f"{COLUMNS}, p int", "p", options), f"{VALUES}, int(id % 2)")
    result = table.optimize(lakecomb)
    assert (result["layout"], result["by"], len(result["groups"])) == ("kd", ["x", "note"], 6)
    table.check_filters(["id = 77", "id in (1, 2, 3, 1100)", "x < 10"])  # the first two prune by bucket
    table.check_life_goes_on(f"{VALUES}, int(id % 2)")


def test_a_branch_is_optimized_alone(new_table, lakecomb):
    table = fill(new_table(COLUMNS), commits=2)
    table.sql("call sys.create_tag(table => '$t', tag => 'start')")
    table.sql("call sys.create_branch(table => '$t', branch => 'audit', tag => 'start')")
    table.sql(f"insert into `$t$branch_audit` select {VALUES} from range(5000, 5100)")
    main, branch = table.rows(), table.rows("`$t$branch_audit`")
    assert lakecomb("optimize", table, "--branch", "audit", "--by", "x")["version"] == "4"
    assert table.sql("select count(*) from `$t$branch_audit$files`")[0][0] == 1
    assert (table.rows(), table.rows("`$t$branch_audit`"), snapshot(table.path)["id"]) == (main, branch, 2)
    assert lakecomb("fingerprint", table, "--branch", "audit", "--at", "start") == lakecomb("fingerprint", table)
    table.sql(f"insert into `$t$branch_audit` select {VALUES} from range(6000, 6001)")
    table.sql("call sys.expire_snapshots(table => '`$t$branch_audit`', retain_max => 1, retain_min => 1)")
    assert (table.rows(), table.rows("`$t$branch_audit`").total()) == (main, branch.total() + 1)


def test_files_of_older_schemas(new_table, lakecomb):
    table = new_table(
        "id bigint, n int, gone string, old_name string, again int, f float, d decimal(8, 2), count smallint, "
        "strict int not null, v varchar(3), s struct<a: int, b: string>, "
        "items array<struct<k: int, tags: array<string>>>, m map<string, struct<z: int>>"
    )
    nested = (
        "if(id % 5 = 0, null, struct(int(id), 'b')), slice(array(struct(int(id), array('x', 'y')), null, struct(2, null)), 1, "
        "int(id % 4)), map('k', if(id % 2 = 0, null, struct(int(id))))"
    )
    table.insert(f"id, int(-id), 'gone', 'name' || id, 7, id / 10, id / -100, smallint(id), 1, 'abc', {nested}", 0, 300, slices=2)
    for change in [
        "add column added string",
        "drop columns gone, again",
        "add column again int",
        "rename column old_name to new_name",
        "alter column n type bigint",
        "alter column f type double",
        "alter column d type decimal(24, 5)",
        "alter column count type decimal(10, 1)",
        "alter column v type varchar(10)",
        "alter column strict drop not null",
        "alter column new_name first",
        "add column s.c double",
        "drop column s.b",
        "rename column s.a to renamed",
        "alter column s.renamed type bigint",
        "add column items.element.extra int",
        "drop column items.element.k",
        "add column m.value.w string",
    ]:
        table.sql(f"alter table $t {change}")
    values = (
        "'new' || id, id, id * 10000000000, 0.1, 1.00001, 0.5, null, 'abcdefg', struct(id, 2.5), array(struct(array('z'), 9)), "
        "map('k', struct(1, 'w')), 'added', 8"
    )
    table.insert(values, 300, 400)
    table.optimize(lakecomb, "--by", "n,new_name", "--full", "--target-file-size", "6kb")
    assert {file.schema_id for file in table.files()} == {18}
    table.check_filters(["again is null", "again = 8", "n < -290", "d < -2.9", "f > 29D", "new_name = 'name7'", "strict is null"])
    table.check_life_goes_on(values)


def test_a_change_of_type_that_is_no_widening_is_refused(new_table, lakecomb):
    table = fill(new_table(COLUMNS), commits=2)
    table.sql("alter table $t alter column x type string")
    untouched = contents(table.path)
    assert 'column "x": the type changed from int to string' in lakecomb("optimize", table, status=3)["error"]
    assert contents(table.path) == untouched


def vectors(table):
    index = avro(table.path / "manifest" / snapshot(table.path)["indexManifest"])
    return sorted(vector["_CARDINALITY"] for file in index for vector in file["_DELETIONS_VECTORS_RANGES"])


@pytest.mark.parametrize(
    "options",
    [{}, {"deletion-vectors.bitmap64": "true", "index-file-in-data-file-dir": "true"}, {"bucket": "1", "bucket-key": "id"}],
    ids=["32", "64 beside the data", "bucketed"],
)
def test_deletion_vectors_are_applied_and_retired(new_table, lakecomb, options):
    table = new_table(f"{COLUMNS}, p int", "p", {"deletion-vectors.enabled": "true", **options})
    values = f"{VALUES}, 1"
    for first, last in [(0, 100), (100, 200), (200, 210), (210, 9210)]:
        table.insert(values, first, last)
    table.sql("delete from $t where id % 10 = 3 or id between 200 and 208")
    assert vectors(table) == [9, 10, 10, 900]
    result = table.optimize(lakecomb, "--small-file-size", "20kb")
    assert (result["before"]["deleted_rows"], result["after"]["deleted_rows"]) == (929, 900)
    assert vectors(table) == [900]  # the large file's, which shared an index file with the others
    table.check_filters(["id < 20", "id > 9200"])
    table.sql("call sys.expire_snapshots(table => '$t', retain_max => 1, retain_min => 1)")
    table.sql("delete from $t where id = 5 or id between 300 and 3000")
    table.optimize(lakecomb, "--small-file-size", "20kb")  # now the large file has too many deleted rows
    assert vectors(table) == []
    assert snapshot(table.path)["totalRecordCount"] == table.rows().total()
    table.check_life_goes_on(values)


def test_deletion_vectors_are_applied_beyond_the_memory(new_table, lakecomb):
    table = fill(new_table(COLUMNS, options={"deletion-vectors.enabled": "true"}), commits=2, rows=9000)
    table.sql("delete from $t where id % 10 = 3 or id between 2000 and 5000")
    assert table.optimize(lakecomb, "--by", "x", "--memory", "256kb")["after"]["deleted_rows"] == 0
    assert table.sql("select id from $t") == table.sql("select id from $t order by x, id")


def test_a_group_whose_rows_are_all_deleted_leaves_no_file(new_table, lakecomb):
    table = fill(new_table(COLUMNS, options={"deletion-vectors.enabled": "true"}), commits=2)
    table.sql("delete from $t where x >= 0 and length(note) > 0")
    assert table.optimize(lakecomb, "--by", "x")["after"]["files"] == 0
    table.check_life_goes_on(VALUES)


def test_statistics_follow_the_tables_settings(new_table, lakecomb):
    options = {
        "metadata.stats-mode": "truncate(3)",
        "fields.b.stats-mode": "full",
        "fields.c.stats-mode": "counts",
        "fields.d.stats-mode": "none",
        "metadata.stats-keep-first-n-columns": "5",
    }
    for dense in ["true", "false"]:
        columns = "id bigint, a string, b string, c string, d string, e string"
        table = new_table(columns, options=options | {"metadata.stats-dense-store": dense})
        values = "id" + ", if(id = 0, null, 'abé日' || id)" * 5
        table.insert(values, 0, 50)
        (by_spark,) = table.files()
        lakecomb("optimize", table, "--full")
        (ours,) = table.files()
        assert ours.file_path != by_spark.file_path
        for stats in ["null_value_counts", "min_value_stats", "max_value_stats"]:
            assert ours[stats] == by_spark[stats]


@pytest.mark.parametrize("codec", ["snappy", "gzip", "lz4", "uncompressed"])
def test_the_tables_compression_is_kept(new_table, lakecomb, codec):
    table = new_table(
        COLUMNS, options={"file.compression": codec, "data-file.prefix": "part-", "data-file.path-directory": "data"}
    )
    table.insert(VALUES, 0, 30000, slices=2)
    before = pq.ParquetFile(table.files()[0].file_path).metadata.row_group(0).column(0).compression
    table.optimize(lakecomb, "--by", "x")
    (file,) = table.files()
    assert "/data/bucket-0/part-" in file.file_path
    assert pq.ParquetFile(file.file_path).metadata.row_group(0).column(0).compression == before


def test_what_describes_the_table_is_carried_over(new_table, lakecomb):
    table = fill(new_table(COLUMNS), commits=2)
    table.sql("analyze table $t compute statistics")
    carried = {"watermark": 1234, "properties": {"owner": "a job"}, "fieldOfTheFuture": [1, {"a": 2}]}
    old = snapshot(table.path) | carried
    (table.path / "snapshot" / f"snapshot-{old['id']}").write_text(json.dumps(old))
    table.optimize(lakecomb)
    new = snapshot(table.path)
    assert {key: new[key] for key in [*carried, "statistics", "nextRowId"]} == carried | {
        "statistics": old["statistics"],
        "nextRowId": 0,
    }
    assert new["uuid"] != old["uuid"] and "operation" not in new and "writerVersion" not in new


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"primary-key": "id", "bucket": "1"}, "primary-key"),
        ({"file.format": "json", "file.compression": "none"}, "JSON data files are not supported; have the engine"),
        ({"row-tracking.enabled": "true", "data-evolution.enabled": "true"}, "data evolution"),
        ({"metadata.iceberg.storage": "table-location"}, "Iceberg"),
        ({"file.format": "orc", "orc.proleptic.gregorian": "true"}, "orc.proleptic.gregorian"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_write_nothing(new_table, lakecomb, options, reason):
    table = new_table(COLUMNS, options=options)
    fill(table, VALUES, commits=2, rows=5)
    untouched = contents(table.path)
    for flags in [[], ["--dry-run"]]:
        assert reason in lakecomb("optimize", table, *flags, status=3)["error"]
    assert lakecomb("inspect", table)["files"] == 2
    assert contents(table.path) == untouched


def test_files_from_before_a_change_of_format_are_refused(new_table, lakecomb):
    table = fill(new_table(COLUMNS, options={"file.format": "json", "file.compression": "none"}), commits=1)
    table.sql("alter table $t set tblproperties ('file.format' = 'parquet')")
    table.insert(VALUES, 1000, 1010)
    assert ".json: JSON data files" in lakecomb("optimize", table, status=3)["error"]
