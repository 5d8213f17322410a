"""Writes eight Hudi tables for the soak test, and then checks their rows. Its arguments are a folder and a number of seconds."""

import sys
import time
from pathlib import Path

import engines
from hoodie import ALL_INDEXES, LOCKED, RELEASE, HudiTable
from streams import COPY_ON_WRITE, WRITE, Stream

BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "2"}
# Each has its table version, its operation and its options.
KINDS = {
    "cow_inserts_v6": (6, "insert", COPY_ON_WRITE),
    "cow_inserts_v9": (9, "insert", COPY_ON_WRITE | ALL_INDEXES),
    "cow_upserts_v8": (8, "upsert", COPY_ON_WRITE),
    "mor_inserts_v8": (8, "insert", {}),
    "mor_upserts_v6": (6, "upsert", {}),
    "mor_upserts_v8": (8, "upsert", {}),
    "mor_upserts_v9": (9, "upsert", ALL_INDEXES),
    "mor_buckets_v9": (9, "upsert", BUCKETS),
}


def main(folder, seconds):
    deadline = time.monotonic() + seconds
    spark = engines.start_hudi(
        RELEASE, folder, "2g", engines.QUICK | {"spark.master": "local[1]", "spark.sql.shuffle.partitions": "1"}
    )
    tables = {name: Stream(HudiTable(spark, folder, name, None), LOCKED | kind[2], kind[0]) for name, kind in KINDS.items()}
    models = {name: {} for name in KINDS}
    lap = 0
    while time.monotonic() < deadline:
        for name, table in tables.items():
            operation = KINDS[name][1]
            first = 10 * lap if operation == "insert" else 0
            rows = spark.sql(f"select id, 'p0' p, {lap}L ts from range({first}, {first + 10}, 1, 1)")
            rows.write.format("hudi").options(**table.options, **{WRITE + "operation": operation}).mode("append").save(str(table))
            models[name] |= dict.fromkeys(range(first, first + 10), lap)
        lap += 1
    for name, table in tables.items():
        assert sorted(map(tuple, table.read().select("id", "ts").collect())) == sorted(models[name].items()), name
    print(f"{lap} commits to each Hudi table")


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
