"""expire and orphans delete what Paimon's own procedures do."""

import shutil

import pytest
from tables import contents

VALUES = "id, md5(string(id)), concat('p', id % 2)"
KEEP_TWO = {"snapshot.num-retained.min": "2", "snapshot.num-retained.max": "2"}


def names(table):
    return {str(path.relative_to(table.path)) for path in contents(table.path)}


@pytest.mark.parametrize(
    "options",
    [
        {"deletion-vectors.enabled": "true"},
        {"primary-key": "id,p", "bucket": "1", "changelog-producer": "input", "write-only": "false"},
        {
            "primary-key": "id,p",
            "bucket": "1",
            "changelog-producer": "input",
            "changelog.num-retained.min": "50",
            "changelog.num-retained.max": "99",
        },
        {"changelog.num-retained.min": "50", "changelog.num-retained.max": "99"},
    ],
    ids=["append", "changelog files", "long-lived changelog files", "long-lived appends"],
)
def test_expiry_is_paimons(new_table, lakecomb, options):
    table = new_table("id bigint, note string, p string", "p", options)
    for first in range(0, 400, 100):
        table.insert(VALUES, first, first + 100)
        if first == 100:
            table.sql("delete from $t where id = 7")
            table.sql("call sys.create_tag(table => '$t', tag => 'kept')")
        elif first == 200:
            table.sql("analyze table $t compute statistics")
        if "primary-key" in options:
            table.sql("call sys.compact(table => '$t')")
        else:
            lakecomb("optimize", table)
    rows, tagged = table.rows(), table.rows("$t version as of 'kept'")
    twin = new_table()
    shutil.copytree(table.path, twin.path)
    # Spark's procedure leaves out the options for changelogs, so this calls what a commit does.
    paimon = table.spark._jvm.org.apache.paimon
    java = paimon.table.FileStoreTableFactory.create(paimon.fs.local.LocalFileIO.create(), paimon.fs.Path(str(twin.path))).copy(
        KEEP_TWO
    )
    java.newExpireSnapshots().config(java.coreOptions().expireConfig()).expire()

    result = lakecomb("expire", table, *(f"-o{key}={value}" for key, value in KEEP_TWO.items()))
    assert len(result["versions"]) >= 6 and any(file["path"].endswith(".parquet") for file in result["files"])
    # A tag's changelog is all that Paimon removes and Lakecomb does not.
    assert names(twin) <= names(table)
    assert len(names(table) - names(twin)) <= 4 * (options.get("changelog-producer") == "input")
    assert table.rows() == rows and table.rows("$t version as of 'kept'") == tagged
    assert lakecomb("orphans", table, "--older-than", "0s")["files"] == []
    assert lakecomb("orphans", twin, "--older-than", "0s")["files"] == []


def test_branches_and_consumers_keep_their_files(new_table, lakecomb):
    table = new_table("id bigint, note string, p string", "p")
    table.insert(VALUES, 0, 100, slices=2)
    table.sql("call sys.create_tag(table => '$t', tag => 'start')")
    table.sql("call sys.create_branch(table => '$t', branch => 'b', tag => 'start')")
    table.sql("call sys.delete_tag(table => '$t', tag => 'start')")
    table.sql("insert into `$t$branch_b` values (1000, 'only on the branch', 'p0')")
    for _ in range(4):
        lakecomb("optimize", table, "--full")
    table.sql("call sys.reset_consumer(table => '$t', consumerId => 'reader', nextSnapshotId => 3)")
    branch, rows = table.rows("`$t$branch_b`"), table.rows()
    (table.path / "p=p0" / "bucket-0" / "data-left-over.parquet").write_text("1")

    assert lakecomb("expire", table, "-osnapshot.num-retained.min=1", "-osnapshot.time-retained=0s")["versions"] == ["1", "2"]
    swept = lakecomb("orphans", table, "--older-than", "0s", "--delete")
    assert [file["path"] for file in swept["files"]] == ["p=p0/bucket-0/data-left-over.parquet"]
    assert table.rows("`$t$branch_b`") == branch and branch.total() == 101
    assert table.rows("$t version as of 3") == table.rows() == rows
