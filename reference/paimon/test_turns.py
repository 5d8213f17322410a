"""Lakecomb and Paimon's own incremental clustering take turns on one table."""

from collections import Counter

from tables import snapshot

COLUMNS = "id bigint, x int, y int"
VALUES = "id, int(pmod(hash(id), 1000)), int(pmod(hash(id, 1), 1000))"
OPTIONS = {"clustering.incremental": "true", "clustering.columns": "x,y", "write-only": "false", "target-file-size": "16 kb"}


def levels(table):
    return {file.file_path: file.level for file in table.files()}


def paimon_commits(table, strategy):
    before, rows = snapshot(table.path)["id"], table.rows()
    table.sql(f"call sys.compact(table => '$t', compact_strategy => '{strategy}')")
    assert table.rows() == rows
    return snapshot(table.path)["id"] > before


def test_each_leaves_what_the_other_clustered(new_table, lakecomb):
    table = new_table(COLUMNS, options=OPTIONS)
    table.insert(VALUES, 0, 40000, 4)
    assert table.optimize(lakecomb)["by"] == ["x", "y"]
    ours = levels(table)
    assert set(ours.values()) == {5} and not paimon_commits(table, "full")

    for first in range(40000, 46000, 1000):
        table.insert(VALUES, first, first + 1000)
    assert paimon_commits(table, "minor")
    both = levels(table)
    assert ours.items() < both.items() and set(both.values()) == {4, 5}
    assert not lakecomb("optimize", table)["committed"]

    table.insert(VALUES, 46000, 50000)
    table.optimize(lakecomb)
    now = levels(table)
    assert len(ours.items() - now.items()) <= 1 and 0 not in now.values()
    assert Counter(now.values())[min(now.values())] < len(now) / 2
    table.check_filters(["x < 10", "y = 500"])

    assert paimon_commits(table, "full") and set(levels(table).values()) == {5}
    assert not lakecomb("optimize", table)["committed"]


def test_other_columns_are_clustered_anew_by_either(new_table, lakecomb):
    table = new_table(COLUMNS, options=OPTIONS)
    table.insert(VALUES, 0, 9000, 3)
    table.optimize(lakecomb, "--by", "id")
    assert set(levels(table).values()) == {0} and paimon_commits(table, "full")
    table.sql("alter table $t set tblproperties ('clustering.columns' = 'y')")
    assert table.optimize(lakecomb)["by"] == ["y"]
    assert not paimon_commits(table, "full") and not lakecomb("optimize", table)["committed"]


def test_a_table_that_turns_it_off_has_only_its_small_files_merged(new_table, lakecomb):
    table = new_table(COLUMNS, options={"clustering.incremental": "false", "clustering.columns": "x"})
    for first, last in [(0, 9000), (9000, 9010), (9010, 9020)]:
        table.insert(VALUES, first, last)
    result = table.optimize(lakecomb, "--target-file-size", "16kb")
    assert result["bytes_read"] < 8000 < result["after"]["bytes"] / 4 and set(levels(table).values()) == {0}
