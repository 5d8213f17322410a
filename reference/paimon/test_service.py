"""The service as a process, and the advice for a workload."""

import os
import random
import subprocess
import sys
import time

import duckdb
import engines
import pytest
from serving import serving


def test_the_service_follows_a_tables_own_options_beside_spark(new_table, lakecomb):
    table = new_table("id bigint, x int, p int", "p", {"clustering.columns": "x"})
    for first in range(0, 120, 10):
        table.insert("id, int(id * 37 % 101), int(id % 3)", first, first + 10)
    written = table.files()
    with serving(lakecomb, table) as service:
        assert {run["command"]: run["outcome"] for run in service.await_runs(2)} == {
            "optimize": "committed",
            "manifests": "committed",
        }
    assert [row.x for row in table.sql("select x from $t where p = 0")] == sorted(i * 37 % 101 for i in range(0, 120, 3))
    assert len(table.sql("select * from `$t$manifests`")) == 1

    commits = lakecomb("history", table)["commits"]
    stated = table.sql("select snapshot_id, commit_kind from `$t$snapshots` order by 1 desc")
    assert [(c["version"], c["kind"].upper()) for c in commits] == [(str(version), kind) for version, kind in stated]
    assert [c["lakecomb"]["command"] for c in commits if "lakecomb" in c] == ["manifests", "optimize"]
    files = table.files()
    assert (commits[1]["before"]["files"], commits[1]["after"]["files"]) == (len(written), len(files))
    assert commits[1]["after"]["bytes"] == sum(file.file_size_in_bytes for file in files)


def test_a_run_is_undone_as_the_manual_says(new_table, lakecomb):
    table = new_table("id bigint, x int")
    table.insert("id, int(id * 37 % 101)", 0, 40, slices=4)
    rows, files = table.rows(), table.files()
    lakecomb("maintain", table)
    assert len(table.files()) == 1
    table.sql(f"call sys.rollback(table => '$t', snapshot => {lakecomb('history', table)['commits'][1]['version']})")
    assert table.rows() == rows and sorted(table.files()) == sorted(files)


def test_sigterm_rolls_a_run_back(lakecomb, tmp_path):
    lakecomb("demo", table := tmp_path / "trips")
    (policy := tmp_path / "policy.yaml").write_text("tables: [{match: '*', by: 'zone,trip', target-file-size: 8kb}]")
    files = sorted(os.listdir(table / "bucket-0"))
    with serving(lakecomb, table, "--config", policy, "--threads", "1"):
        while len(os.listdir(table / "bucket-0")) == len(files):
            time.sleep(0.001)
    assert sorted(os.listdir(table / "bucket-0")) == files and lakecomb("inspect", table)["version"] == "2"


def test_the_share_that_is_predicted_for_a_workload_comes_true(lakecomb, tmp_path):
    subprocess.run([sys.executable, engines.ROOT / "bench" / "workloads.py", "trips", tmp_path / "source"], check=True)
    draw, queries = random.Random(1), []
    for column in ["pickup", "fare"] * 10:
        start = draw.uniform(0, 0.99)
        low, high = duckdb.sql(
            f"select quantile_disc({column}, [{start}, {start + 0.01}]) from '{tmp_path}/source/*.parquet'"
        ).fetchone()[0]
        queries.append(f"{column} between '{low}' and '{high}'" if column == "pickup" else f"{column} between {low} and {high}")
    (tmp_path / "queries.sql").write_text("\n".join([*queries, "note = 'rare' and fare < 0"]))
    for size in ["128KB", "2MB"]:
        lakecomb("import", tmp_path / "source", table := tmp_path / size, "--target-file-size", size)
        advice = lakecomb("inspect", table, "--queries", tmp_path / "queries.sql")["workload"]
        assert sorted(advice["by"]) == ["fare", "pickup"] and advice["file_share_now"] > 0.9
        lakecomb("optimize", table, "--by", ",".join(advice["by"]))
        read = [
            lakecomb("explain", table, "--where", query)["bytes"] for query in (tmp_path / "queries.sql").read_text().splitlines()
        ]
        measured = sum(share["read"] / share["total"] for share in read) / len(read)
        assert advice["share_read"] == pytest.approx(measured, rel=0.25)
