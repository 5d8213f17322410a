"""Kinds of bucket, large merges and refusals in primary-key tables. test_twins.py has the merge engines."""

import shutil

import keyed
import pytest
from tables import SparkTable, contents, snapshot

COLUMNS = [["id", "BIGINT"], ["day", "STRING"], ["amount", "BIGINT"]]
SUMS = {"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum", "write-only": "true"}


@pytest.fixture(scope="module", params=["2.1", "1.3"])
def paimon(request, tmp_path_factory):
    with keyed.start(request.param, tmp_path_factory.mktemp("keyed")) as started:
        yield started


@pytest.mark.parametrize(
    "options",
    [
        {"changelog-producer": "none"},
        {"changelog-producer": "input", "bucket-function.type": "mod"},
        {"changelog-producer": "lookup", "deletion-vectors.enabled": "true"},
    ],
    ids=lambda options: options["changelog-producer"],
)
def test_postponed_buckets_end_as_fixed_ones(paimon, lakecomb, options):
    name = "postponed_" + options["changelog-producer"]
    options = options | SUMS | {"primary-key": "id,day", "partition": "day"}
    paimon("create", name, {"columns": COLUMNS, "options": options | {"bucket": -2, "postpone.default-bucket-num": 3}})
    paimon("create", name + "_fixed", {"columns": COLUMNS, "options": options | {"bucket": 3}})
    for turn in range(3):
        for commit in range(3):
            rows = [[n * 7 % (40 + 20 * turn) - 9, f"d{n % 2}", n + commit] for n in range(150)]
            paimon.write(name, rows)
            paimon.write(name + "_fixed", rows)
        assert lakecomb("inspect", paimon.database / name)["primary_key"]["hidden_records"] == 450
        lakecomb("compact", paimon.database / name)
        paimon("compact", name + "_fixed", {"full": False})
        rows = paimon.rows(name + "_fixed")
        assert paimon.rows(name) == rows
    assert {file["bucket"][1] for file in paimon("files", name)} == {0, 1, 2}

    changes = paimon("changes", name, {"from": 1})
    if options["changelog-producer"] == "lookup":
        assert sorted(changes) == sorted(paimon("changes", name + "_fixed", {"from": 1}))
    else:  # every record, once
        assert len(changes) == 9 * 150 and sum(row[2] for _, row in changes) == sum(row[2] for row in rows)

    lakecomb("compact", paimon.database / name, "--full")
    paimon("compact", name + "_fixed", {"full": True})
    ours, theirs = (sorted((f["bucket"], f["keys"], f["records"]) for f in paimon("files", t)) for t in (name, name + "_fixed"))
    assert ours == theirs, "each key is in the bucket that Paimon gives it"


def test_a_late_update_outlives_the_row_that_it_ties_with(paimon, lakecomb):
    columns = [["id", "BIGINT"], ["at", "INT"], ["version", "INT"], ["price", "INT"]]
    options = {"primary-key": "id", "bucket": 1, "write-only": "true", "merge-engine": "partial-update", "sequence.field": "at"}
    options |= {"fields.version.sequence-group": "price", "changelog-producer": "lookup"}
    paimon("create", "late", {"columns": columns, "options": options})
    paimon.write("late", [[n, 9, 1, n * 7919] for n in range(5000)])
    lakecomb("compact", paimon.database / "late", "--full")
    paimon.write("late", [[7, 3, 2, -1]])
    lakecomb("compact", paimon.database / "late")
    lower, upper = sorted(paimon("files", "late"), key=lambda file: file["level"])
    assert 0 < lower["level"] < upper["level"] and lower["sequences"] == [7, 7], "the two records tie"

    paimon.write("late", [[8, 9, 1, 0]])
    lakecomb("compact", paimon.database / "late", "--full")
    assert paimon.rows("late", id=7) == [[7, 9, 2, -1]]


def twin_of(table, lakecomb, *flags):
    """Spark compacts a copy, and Lakecomb the table."""
    twin = SparkTable(table.spark, table.path.parent.parent, table.name + "_twin")
    shutil.rmtree(twin.path, ignore_errors=True)
    shutil.copytree(table.path, twin.path)
    twin.sql("call sys.compact(table => '$t')")
    result = lakecomb("compact", table, "--full", *flags)
    assert table.rows() == twin.rows()
    return result, twin


def test_spark_distributes_postponed_files_in_the_same_way(new_table, lakecomb):
    options = {"primary-key": "id", "bucket": "-2", "postpone.batch-write-fixed-bucket": "false"}
    table = new_table("id bigint, x string", options=options | {"postpone.target-row-num-per-bucket": "100"})
    table.insert("id % 150, 'old ' || id % 150", 0, 200)
    table.insert("id, 'new'", 100, 190)
    _, twin = twin_of(table, lakecomb)
    buckets = "select bucket, sum(record_count) from `$t$files` group by 1 order by 1"
    assert table.sql(buckets) == twin.sql(buckets) and len(table.sql(buckets)) == 3


def test_keys_that_move_between_partitions(new_table, lakecomb):
    table = new_table("id bigint, p int, x int", "p", {"primary-key": "id", "dynamic-bucket.target-row-num": "40"})
    table.insert("id, id % 2, 0", 0, 200)
    table.insert("id, id % 3, 1", 50, 150)
    rows = table.rows()
    assert lakecomb("compact", table, "--full")["after"]["rows"] == 200 and table.rows() == rows
    # The next writer learns each key's partition from the compacted files.
    table.insert("id, 4, 2", 0, 120)
    assert table.sql("select count(*), count(distinct id), count_if(p = 4) from $t")[0][:] == (200, 200, 120)
    rows = table.rows()
    assert lakecomb("compact", table, "--full")["after"]["rows"] == 200 and table.rows() == rows


def test_dynamic_buckets_keep_their_index(new_table, lakecomb):
    options = {"primary-key": "id", "dynamic-bucket.target-row-num": "50", "deletion-vectors.enabled": "true"}
    table = new_table("id bigint, x int", options=options | {"index-file-in-data-file-dir": "true"})
    for turn, (first, last) in enumerate([(0, 200), (100, 104), (0, 260)]):
        table.insert(f"id, {turn}", first, last)
        lakecomb("compact", table)
        assert table.sql(f"select count(*) = count(distinct id), count_if(x = {turn}) from $t")[0][:] == (True, last - first)


def test_partitions_with_different_numbers_of_buckets(new_table, lakecomb):
    table = new_table("id bigint, p int, x int", "p", {"primary-key": "id,p", "bucket": "2"})
    table.insert("id, 0, 0", 0, 100)
    table.insert("id, 0, 1", 50, 150)
    table.sql("alter table $t set tblproperties ('bucket' = '5')")
    table.insert("id, 1, 0", 0, 100)
    table.insert("id, 1, 1", 50, 150)
    rows = table.rows()
    assert lakecomb("compact", table, "--full", "--partition", "p=0")["after"]["files"] == 2
    assert lakecomb("compact", table, "--full")["after"]["files"] == 7
    assert table.rows() == rows
    table.check_filters([f"id = {n} and p = {p}" for n in (3, 77, 140) for p in (0, 1)])


@pytest.mark.parametrize(
    "options", [{}, {"changelog-producer": "lookup", "deletion-vectors.enabled": "true"}], ids=["plain", "lookup"]
)
def test_a_merge_of_many_windows_and_files(new_table, lakecomb, options):
    values = "'key ' || id * 7919 % 100000, id, array(id, null), named_struct('a', id % 5, 'b', repeat('x', id % 20))"
    table = new_table(
        "k string, id bigint, list array<bigint>, s struct<a: bigint, b: string>",
        options={"primary-key": "k", "bucket": "1", "target-file-size": "200kb", "file.block-size": "64kb"} | options,
    )
    table.insert(values, 0, 100000)
    lakecomb("compact", table, "--full")
    table.insert(values, 130000, 150000)
    table.sql("delete from $t where id % 17 = 0")
    table.insert(values, 240000, 245000)
    before = snapshot(table.path)["id"]
    result, twin = twin_of(table, lakecomb, "--memory", "4MB")
    assert result["after"]["files"] > 5 and table.rows("`$t$ro`") == twin.rows("`$t$ro`")
    if options:
        reader = table.spark.read.format("paimon").option("incremental-between", f"{before},{before + 1}")
        ours, theirs = (sorted(map(repr, reader.table(f"`{t.name}$audit_log`").collect())) for t in (table, twin))
        assert ours == theirs and len(ours) > 40000
    table.check_filters(["k = 'key 77'", "k > 'key 9990'", "id = 240001"])


@pytest.mark.parametrize(
    ("columns", "options", "reason"),
    [
        ("id double, x binary", {}, 'key column "id" is a float'),
        ("id int, x binary", {"merge-engine": "aggregation", "fields.x.aggregate-function": "hll_sketch"}, "hll_sketch"),
        ("id int, x binary", {"merge-engine": "aggregation", "fields.x.aggregate-function": "theta_sketch"}, "theta_sketch"),
        ("id int, x binary", {"sequence.snapshot-ordering": "true"}, "sequence.snapshot-ordering"),
        (
            "id int, x string",
            {"pk-clustering-override": "true", "clustering.columns": "x", "deletion-vectors.enabled": "true"},
            "pk-clustering-override",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and "," not in value else "",
)
def test_refusals(new_table, lakecomb, columns, options, reason):
    table = new_table(columns, options={"primary-key": "id", "bucket": "1"} | options)
    table.insert("id, null", 0, 5)
    table.insert("id, null", 0, 5)
    before = contents(table.path)
    assert reason in lakecomb("compact", table, "--full", status=3)["error"]
    assert reason in lakecomb("inspect", table)["unsupported"]
    assert contents(table.path) == before


def test_what_paimon_fails_on_is_an_error_and_nothing_is_lost(paimon, lakecomb):
    paimon("create", "overflow", {"columns": COLUMNS, "options": SUMS | {"primary-key": "id", "bucket": 1}})
    for _ in range(2):
        paimon.write("overflow", [[1, "d", 2**62]])
    path = paimon.database / "overflow"
    before = contents(path)
    assert 'column "amount" cannot be merged' in lakecomb("compact", path, "--full", status=1)["error"]
    assert contents(path) == before
