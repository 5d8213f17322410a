"""The pages in a browser, the service as a process, and the advice for a workload."""

import os
import random
import re
import shutil
import subprocess
import sys
import time

import duckdb
import engines
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from service import await_runs, serving

HOSTILE = "<script>console.error(1)</script>"


def browse(url, tmp_path):
    """Gives the page's elements as Chromium holds them, and what it wrote to the console."""
    quiet = (
        "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    )
    flags = [
        "--headless",
        *quiet.split(),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={tmp_path}/b",
    ]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = [shutil.which("chromium"), *flags, "--enable-logging=stderr", "--dump-dom", url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    return done.stdout, [line for line in done.stderr.splitlines() if "CONSOLE" in line]


def check_page(url, tmp_path):
    page, console = browse(url, tmp_path)
    assert console == [] and "&lt;script&gt;" in page
    assert "<script" not in re.sub(r'"[^"]*"', "", page)
    return page


@pytest.fixture
def hostile(lakecomb, tmp_path):
    """A warehouse with a table, a column and values that are named like elements."""
    (source := tmp_path / "source").mkdir()
    for n in range(3):
        pq.write_table(
            pa.table({"<script>": [HOSTILE, f"{HOSTILE}{n}"], "x": [n, 9], "p": ['"><b>', "q"]}), source / f"{n}.parquet"
        )
    lakecomb("import", source, tmp_path / "warehouse" / "<script>", "--partition-by", "p", "-ometadata.stats-mode=full")
    return tmp_path / "warehouse"


def test_the_browser_reports_what_a_page_writes_to_the_console(tmp_path):
    (tmp_path / "bad.html").write_text(HOSTILE)
    assert browse(f"file://{tmp_path}/bad.html", tmp_path)[1]


def test_the_page_of_a_table(hostile, lakecomb, tmp_path):
    lakecomb("optimize", hostile / "<script>", "--by", "<script>,x")
    lakecomb("inspect", hostile / "<script>", "--html", tmp_path / "page.html")
    assert check_page(f"file://{tmp_path}/page.html", tmp_path).count("<svg") == 3


def test_the_pages_of_the_service(hostile, lakecomb, tmp_path):
    with serving(lakecomb, hostile) as url:
        await_runs(url, 1)
        assert "committed" in check_page(url, tmp_path)
        assert check_page(f"{url}/table?name=%3Cscript%3E", tmp_path).count("<svg") == 3


def test_the_service_follows_a_tables_own_options_beside_spark(new_table, lakecomb):
    table = new_table("id bigint, x int, p int", "p", {"clustering.columns": "x"})
    for first in range(0, 120, 10):
        table.insert("id, int(id * 37 % 101), int(id % 3)", first, first + 10)
    with serving(lakecomb, table) as url:
        assert {run["command"]: run["outcome"] for run in await_runs(url, 2)} == {
            "optimize": "committed",
            "manifests": "committed",
        }
    assert [row.x for row in table.sql("select x from $t where p = 0")] == sorted(i * 37 % 101 for i in range(0, 120, 3))
    assert len(table.sql("select * from `$t$manifests`")) == 1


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
