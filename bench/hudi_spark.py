"""Hudi on a warm Spark of its own, since it needs another release than Paimon. It takes a command a line."""

import json
import os
import sys
import time
from pathlib import Path

import engines

# Java writes to standard output too.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
spark = engines.start_hudi("1.2.0", Path(sys.argv[1]) / "unused", "12g", {"spark.sql.shuffle.partitions": str(os.cpu_count())})


def load(source: str, table: str) -> None:
    """Writes a copy-on-write table with Hudi's defaults, and a file for each source file."""
    spark.conf.set("spark.sql.files.openCostInBytes", "1g")
    options = {
        "hoodie.table.name": "orders",
        "hoodie.datasource.write.recordkey.field": "orderkey,linenumber",
        "hoodie.datasource.write.operation": "bulk_insert",
        "hoodie.embed.timeline.server": "false",
    }
    spark.read.parquet(source).write.format("hudi").options(**options).save(table)
    spark.conf.unset("spark.sql.files.openCostInBytes")


def cluster(table: str, by: str, codec: str, layout: str) -> None:
    options = f"hoodie.parquet.compression.codec={codec},hoodie.layout.optimize.strategy={layout}"
    spark.sql(f"call run_clustering(path => '{table}', order => '{by}', options => '{options}')").collect()


for line in sys.stdin:
    command, *words = line.rstrip("\n").split("\t")
    started = time.perf_counter()
    load(*words) if command == "load" else cluster(*words)
    print(json.dumps(time.perf_counter() - started), file=answers, flush=True)
