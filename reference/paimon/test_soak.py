"""One service keeps 20 tables while Spark and Flink write to them, and is killed again and again.

It runs for as many minutes as LAKECOMB_SOAK says, and without that not at all.
"""

import json
import os
import random
import subprocess
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import mean

import engines
import flink
import pytest
from serving import Service

KEYED = {"primary-key": "id", "bucket": 2}
PAIMON_KINDS = [
    {},
    {"clustering.columns": "x"},
    {"bucket": 2, "bucket-key": "id"},
    {"deletion-vectors.enabled": "true", "clustering.columns": "x,id"},
    KEYED,
    KEYED | {"bucket": -1},
    KEYED | {"file.format": "avro"},
    KEYED | {"deletion-vectors.enabled": "true"},
    KEYED | {"merge-engine": "partial-update", "changelog-producer": "lookup"},
    KEYED | {"merge-engine": "aggregation", "fields.x.aggregate-function": "max", "changelog-producer": "full-compaction"},
    KEYED | {"merge-engine": "first-row"},
]
HUDI_OPTIONS = {
    "hoodie.table.services.enabled": False,
    "hoodie.cleaner.policy.failed.writes": "LAZY",
    "hoodie.index.bloom.num_entries": 100,
}
RULES = [
    {"match": "*", "expire": True, "orphans": True},
    {"match": "db.*", "options": {"snapshot.num-retained.min": 10, "snapshot.time-retained": "3 min"}},
    {"format": "hudi", "lock": "filesystem", "options": HUDI_OPTIONS},
]


def write_paimon(tables, deadline):
    """Gives the rows that each table must have."""
    models, lap = [{} for _ in tables], 0
    while time.monotonic() < deadline:
        for table, kind, model in zip(tables, PAIMON_KINDS, models, strict=True):
            first = lap * 7 % 50 if "primary-key" in kind else lap * 10
            table.insert(f"id, {lap}", first, first + 10)
            for key in range(first, first + 10):
                model[key] = model.get(key, lap) if kind.get("merge-engine") == "first-row" else lap
        lap += 1
        time.sleep(3)
    print(f"{lap} commits to each Paimon table that Spark writes")
    return models


def watch_and_kill(start, writers_done):
    """Gives each table's counts of files over time, and the failures that the service showed."""
    counts, failures, moments, kills = defaultdict(list), Counter(), random.Random(1), Counter()
    while not writers_done():
        service = start()
        try:
            end = time.monotonic() + moments.uniform(5, 40)
            while time.monotonic() < end:
                time.sleep(1)
                for name, table in service.tables().items():
                    if table["files"] is not None:
                        counts[name].append(table["files"] + table.get("log_files", 0))
                    if table["state"] == "failing":
                        failures[name, table["error"]] += 1
            running = False
            while not running and time.monotonic() < end + 10:
                running = any(table["state"] == "running" for table in service.tables().values())
                time.sleep(0.02)
            kills["during a run" if running else "at rest"] += 1
        finally:
            service.process.kill()
            service.process.wait()
    print(f"kills: {dict(kills)}")
    assert kills["during a run"]
    return counts, failures


@pytest.mark.soak
def test_a_soak(new_table, spark, warehouse, lakecomb, tmp_path):
    seconds = 60 * int(os.environ["LAKECOMB_SOAK"])
    assert not list(warehouse.glob("db.db/*")), "run it alone, with -k soak"
    tables = [new_table("id bigint, x int", None, kind) for kind in PAIMON_KINDS]
    (policy := tmp_path / "policy.yaml").write_text(json.dumps({"tables": RULES}))
    reference = engines.ROOT / "reference"
    hudi_command = [
        engines.JARS.parent / "venv-hudi/bin/python",
        reference / "hudi/soak_writer.py",
        warehouse / "hudi",
        str(seconds),
    ]
    hudi_environment = {key: value for key, value in os.environ.items() if "SPARK" not in key}
    hudi_environment |= {"PYTHONPATH": str(reference), "HUDI_RELEASE": "1.2.0"}

    with ExitStack() as ends:
        log = ends.enter_context((tmp_path / "log").open("w"))
        flink_options = {"bucket": 2, "changelog-producer": "lookup", "deletion-vectors.enabled": "true"}
        writers = [
            flink.start(warehouse, 10 * seconds, flink_options, 10, 5000),
            subprocess.Popen(hudi_command, env=hudi_environment),
        ]
        for writer in writers:
            ends.callback(writer.kill)
        models = ends.enter_context(ThreadPoolExecutor()).submit(write_paimon, tables, time.monotonic() + seconds)
        counts, failures = watch_and_kill(
            lambda: Service(lakecomb, warehouse, "--config", policy, interval="2s", log=log),
            lambda: models.done() and all(writer.poll() is not None for writer in writers),
        )

    # A peak would only tell how long the service was dead.
    means = {name: (mean(seen[: len(seen) // 2]), mean(seen[len(seen) // 2 :])) for name, seen in counts.items()}
    for name, (early, late) in means.items():
        print(f"{name}: {early:.1f} files in the first half, {late:.1f} in the second, {max(counts[name])} at most")
    assert [writer.returncode for writer in writers] == [0, 0] and not failures
    lakecomb("maintain", warehouse, "--config", policy)
    flink.check_rows_and_changelog(spark, warehouse, 10 * seconds)
    for table, model in zip(tables, models.result(), strict=True):
        assert sorted(map(tuple, table.sql("select id, x from $t"))) == sorted(model.items()), table
    # Without upkeep the means would treble. Each further tier of small files may add three.
    assert len(means) == 20 and [name for name, (early, late) in means.items() if late > 1.25 * early + 3] == []
