"""How fast and how small ORC is, and what file indexes cost."""

import time
from collections.abc import Callable
from pathlib import Path

from harness import MIB, Bench, Run, alternate, print_table
from speed import BY

CODECS = ["zstd", "zlib", "snappy", "lz4"]
INDEXES = {"file-index.bloom-filter.columns": "orderkey", "file-index.bitmap.columns": "shipmode"}


def print_runs(runs: dict[str, Run]) -> None:
    print_table(
        ["Run", "Median time", "Peak memory", "Bytes written"],
        *(
            [name, f"{r.seconds:.2f} s", f"{r.peak_bytes / MIB:.0f} MiB" if r.peak_bytes else "", f"{written(r) / MIB:.1f} MiB"]
            for name, r in runs.items()
        ),
    )


def written(run: Run) -> int:
    return int(run.result["bytes_written"])


def clustering(bench: Bench, table: Path, *flags: str) -> Callable[[], Run]:
    return lambda: bench.lakecomb("optimize", bench.copy(table), "--by", BY, *flags)


def orc(bench: Bench) -> None:
    parquet, table = bench.load("orders"), bench.load("orders", options={"file.format": "orc"})
    bench.spark.conf.set("spark.sql.ansi.enabled", "false")  # else Paimon's curves refuse a date

    def spark() -> Run:
        copy = bench.copy(table)
        started = time.perf_counter()
        bench.spark.sql(f"call sys.compact(table => 'copy', order_strategy => 'zorder', order_by => '{BY}')").collect()
        return Run(time.perf_counter() - started, 0, {"bytes_written": bench.lakecomb("inspect", copy).result["bytes"]})

    contenders = {"ORC": clustering(bench, table), "Parquet": clustering(bench, parquet), "Paimon's `zorder` of ORC": spark}
    runs = alternate(contenders, bench.rounds)
    print_runs(runs)
    ours, on_parquet, theirs = runs.values()
    print_table(
        ["Measure", "Target", "Measured"],
        ["Paimon's time to Lakecomb's", "at least 8", f"{theirs.seconds / ours.seconds:.1f}"],
        ["The time on ORC to that on Parquet", "at most 1.5", f"{ours.seconds / on_parquet.seconds:.2f}"],
        *([f"Bytes to orc-java's, with {codec}", "at most 1.1", f"{size_to_javas(bench, table, codec):.2f}"] for codec in CODECS),
    )


def size_to_javas(bench: Bench, table: Path, codec: str) -> float:
    """Lakecomb clusters the table into one file, and then Paimon writes the same rows in the same order."""
    copy = bench.copy(table)
    ours = bench.lakecomb("optimize", copy, "--by", BY, "-o", f"file.compression={codec}", "--target-file-size", "1GB")
    options = f"'file.format' = 'orc', 'file.compression' = '{codec}', 'target-file-size' = '1gb', 'write-only' = 'true'"
    bench.spark.sql(f"create table javas tblproperties ({options}) as select * from copy")
    theirs = bench.lakecomb("inspect", bench.database / "javas").result
    bench.spark.sql("drop table javas")
    assert theirs["files"] == 1
    return written(ours) / int(theirs["bytes"])


def indexes(bench: Bench) -> None:
    plain = bench.load("orders")
    indexed = bench.copy(plain, "indexed")
    for key, value in INDEXES.items():
        bench.spark.sql(f"alter table indexed set tblproperties ('{key}' = '{value}')")
    runs = alternate({"No index": clustering(bench, plain), "Both indexes": clustering(bench, indexed)}, bench.rounds)
    print_runs(runs)
    without, both = runs.values()
    print_table(
        ["Measure", "Target", "Measured"], ["Time with to without", "at most 1.25", f"{both.seconds / without.seconds:.2f}"]
    )


def orc_memory(bench: Bench) -> None:
    small_files = bench.load("orders", 30_000_000, {"file.format": "orc"} | INDEXES)
    large_files = bench.copy(small_files, "compacted")
    bench.spark.sql("call sys.compact(table => 'compacted')").collect()
    rows = []
    for name, table in [("200 small files", small_files), ("Paimon's files of 256 MB", large_files)]:
        for budget in [512, 128]:
            run = clustering(bench, table, "--full", "--memory", f"{budget}MB")()
            peak = run.peak_bytes / MIB
            rows.append([name, f"{budget} MiB", f"{run.seconds:.1f} s", f"{peak:.0f} MiB, {peak / budget:.2f}"])
    print_table(["30 million rows in", "`--memory`", "Time", "Peak memory, and its ratio"], *rows)
