"""pypaimon reads a table on S3 whose rewrites are killed."""

import os

from pypaimon import CatalogFactory
from rivals import kill_at_random


def test_kills(s3, lakecomb, tmp_path):
    names = {
        "endpoint": "ENDPOINT_URL",
        "accessKeyId": "ACCESS_KEY_ID",
        "accessKeySecret": "SECRET_ACCESS_KEY",
        "region": "REGION",
    }
    options = {f"fs.s3.{key}": os.environ[f"AWS_{name}"] for key, name in names.items()}
    catalog = CatalogFactory.create({"warehouse": f"{s3}/warehouse", "fs.s3.path.style.access": "true", **options})

    def read():
        builder = catalog.get_table("db.t").new_read_builder()
        return [(row["id"], row["x"]) for row in builder.new_read().to_arrow(builder.new_scan().plan().splits()).to_pylist()]

    assert kill_at_random(lakecomb, tmp_path, f"{s3}/warehouse/db.db/t", "paimon", ["--lock", "none"], read)["files"]
    assert lakecomb("expire", "db.t", "--catalog", f"{s3}/warehouse", "-osnapshot.num-retained.max=10")["deleted"]
    assert len(read()) == 600
