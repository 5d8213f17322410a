"""A Flink job that leaves compaction to Lakecomb."""

import time

import flink
import pytest
from tables import snapshot

LAST = 8000


@pytest.mark.parametrize(
    "options",
    [
        {"bucket": 2, "changelog-producer": "lookup", "deletion-vectors.enabled": "true"},
        {"bucket": -1, "changelog-producer": "full-compaction", "dynamic-bucket.target-row-num": 200},
    ],
    ids=lambda options: options["changelog-producer"],
)
def test_a_flink_job_is_restored_while_lakecomb_compacts(tmp_path, lakecomb, spark, options):
    table = tmp_path / "default.db" / "sums"

    compactions = 0
    deadline = time.monotonic() + 400
    with flink.start(tmp_path, LAST, options) as job:
        try:
            while job.poll() is None:
                assert time.monotonic() < deadline
                if (table / "snapshot" / "LATEST").exists():
                    compactions += lakecomb("compact", table)["committed"]
                time.sleep(0.1)
        finally:
            job.kill()
    assert job.returncode == 0 and compactions >= 5

    flink.check_rows_and_changelog(spark, tmp_path, LAST)
    kinds = "".join(snapshot(table, version)["commitKind"][0] for version in range(1, snapshot(table)["id"] + 1))
    assert kinds.count("AC") >= 5, "the writer and Lakecomb took turns"
