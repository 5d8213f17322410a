"""pypaimon reads a table on S3 whose rewrites are killed."""

import os
import time

import engines
from pypaimon import CatalogFactory
from rivals import kill_at_random, survive_kills
from serving import SMALL_FILES_ROWS, import_small_files, serving


def reader(s3, name):
    names = {
        "endpoint": "ENDPOINT_URL",
        "accessKeyId": "ACCESS_KEY_ID",
        "accessKeySecret": "SECRET_ACCESS_KEY",
        "region": "REGION",
    }
    options = {f"fs.s3.{key}": os.environ[f"AWS_{name}"] for key, name in names.items()}
    catalog = CatalogFactory.create({"warehouse": f"{s3}/warehouse", "fs.s3.path.style.access": "true", **options})

    def read():
        builder = catalog.get_table(name).new_read_builder()
        return [(row["id"], row["x"]) for row in builder.new_read().to_arrow(builder.new_scan().plan().splits()).to_pylist()]

    return read


def test_workers(s3, s3_server, lakecomb, tmp_path):
    survive_kills(lakecomb, s3_server, tmp_path, f"{s3}/warehouse/db.db/w", "paimon", ["--lock", "none"], reader(s3, "db.w"))


def test_kills(s3, lakecomb, tmp_path):
    read = reader(s3, "db.t")
    assert kill_at_random(lakecomb, tmp_path, f"{s3}/warehouse/db.db/t", "paimon", ["--lock", "none"], read)["files"]
    assert lakecomb("expire", "db.t", "--catalog", f"{s3}/warehouse", "-osnapshot.num-retained.max=10")["deleted"]
    assert len(read()) == 600


def test_the_service_outlasts_a_slow_store_that_goes_away_during_a_run(s3, s3_server, lakecomb, tmp_path):
    import_small_files(lakecomb, tmp_path, f"{s3}/warehouse/served.db/t")
    engines.ask(s3_server, 150)
    try:
        with serving(lakecomb, f"{s3}/warehouse/served.db", "--lock", "none") as service:
            service.await_state("t", "running")
            engines.ask(s3_server, -1)
            back = time.monotonic() + (60 if os.environ.get("LAKECOMB_TEST_ALL") else 0)
            service.await_metric("listing_failed 1")
            service.until(lambda: service.tables()["t"]["state"] == "failing")
            assert "could not be listed" in service.fetch("/") and service.tables()["t"]["next"]
            time.sleep(max(0, back - time.monotonic()))
            engines.ask(s3_server, 150)
            service.await_state("t", "in shape")
            assert service.tables()["t"]["files"] == 1 and "Nothing needs attention" in service.fetch("/")
    finally:
        engines.ask(s3_server, 0)
    assert sorted(reader(s3, "served.t")()) == SMALL_FILES_ROWS
