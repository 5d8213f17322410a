"""Spark commits while Lakecomb is between its read and its commit."""

import shutil
import subprocess

import engines
import pytest
from tables import contents

VALUES = "id, md5(string(id))"


@pytest.fixture(scope="module")
def paused(tmp_path_factory):
    return engines.build("./reference/paused", tmp_path_factory.mktemp("bin"))


@pytest.fixture(scope="module")
def original(new_table):
    """Two small files, one with a deletion vector, and a large file that is left alone."""
    table = new_table("id bigint, note string", options={"deletion-vectors.enabled": "true"})
    for first, last in [(0, 100), (100, 200), (200, 9000)]:
        table.insert(VALUES, first, last)
    table.sql("delete from $t where id in (7, 5000)")
    return table


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        (f"insert into $t select {VALUES} from range(10000, 10050)", "committed"),
        ("alter table $t add column more int", "committed"),
        ("delete from $t where id = 6000", "committed"),  # it moves the small file's vector to a new index file
        ("delete from $t where id = 8", "conflict: changed the deletion vector"),
        ("delete from $t where id = 150", "conflict: changed the deletion vector"),
        ("update $t set note = 'new' where id = 9", "conflict: changed the deletion vector"),
        (f"insert overwrite $t select {VALUES} from range(3)", "conflict: another writer removed"),
        ("call sys.compact(table => '$t', options => 'compaction.min.file-num=2')", "conflict: another writer removed"),
        ("call sys.rollback(table => '$t', snapshot => 3)", "conflict: changed the deletion vector"),
    ],
)
def test_a_commit_in_between(original, new_table, paused, statement, outcome):
    table = new_table()
    shutil.copytree(original.path, table.path)
    before = set(contents(table.path))
    with subprocess.Popen([paused, table.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout.readline() == "paused\n"
        ours = set(contents(table.path)) - before
        table.sql(statement)
        rows, files = table.rows(), set(contents(table.path))
        answer, _ = job.communicate("\n", timeout=60)
    assert all(part in answer for part in outcome.split(": ")), answer
    assert table.rows() == rows
    if outcome == "committed":
        assert ours and ours <= set(contents(table.path))
    else:
        assert set(contents(table.path)) == files - ours
