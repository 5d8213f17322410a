"""pypaimon reads a table on S3 whose rewrites are killed."""

import os

from pypaimon import CatalogFactory
from rivals import kill_at_random, survive_kills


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
