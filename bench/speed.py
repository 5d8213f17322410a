"""How fast the orders workload is clustered, against DuckDB and against Paimon on Spark."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from harness import MIB, Bench, Run, alternate, measure, print_table

BY = "shipdate,partkey"


def run(bench: Bench) -> None:
    table = bench.load("orders")

    def lakecomb(layout: str, *flags: str) -> Callable[[], Run]:
        return lambda: bench.lakecomb("optimize", bench.copy(table), "--layout", layout, "--by", BY, *flags)

    def duckdb() -> Run:
        files = bench.copy(table) / "bucket-0"
        done = measure(
            sys.executable, Path(__file__).with_name("duck.py"), files / "*.parquet", BY, bench.folder / "duck.parquet"
        )
        return Run(done.result["seconds"], done.peak_bytes, done.result)

    def spark() -> Run:
        copy = bench.copy(table)
        started = time.perf_counter()
        bench.spark.sql(f"call sys.compact(table => 'copy', order_strategy => 'order', order_by => '{BY}')").collect()
        return Run(time.perf_counter() - started, 0, {"bytes_written": bench.lakecomb("inspect", copy).result["bytes"]})

    contenders = {f"`{layout} --no-verify`": lakecomb(layout, "--no-verify") for layout in ["sort", "hilbert", "kd"]}
    contenders |= {f"`{layout}`": lakecomb(layout) for layout in ["sort", "hilbert", "kd"]}
    runs = alternate(contenders | {"DuckDB": duckdb, "Paimon on Spark": spark}, bench.rounds)
    print_table(
        ["Run", "Median time", "Peak memory", "Bytes written"],
        *(
            [
                name,
                f"{r.seconds:.2f} s",
                f"{r.peak_bytes / MIB:.0f} MiB" if r.peak_bytes else "",
                f"{r.result['bytes_written'] / MIB:.1f} MiB",
            ]
            for name, r in runs.items()
        ),
    )

    def ratio(slower: str, faster: str) -> str:
        return f"{runs[slower].seconds / runs[faster].seconds:.2f}"

    def size(name: str) -> str:
        return f"{runs[name].result['bytes_written'] / runs['DuckDB'].result['bytes_written']:.2f}"

    print_table(
        ["Ratio", "Target", "Measured"],
        ["DuckDB's time to `sort --no-verify`", "at least 1", ratio("DuckDB", "`sort --no-verify`")],
        ["Paimon's time to `sort`", "at least 3", ratio("Paimon on Spark", "`sort`")],
        *(
            [f"`{layout}{flag}` to `sort{flag}`", "at most 1.3", ratio(f"`{layout}{flag}`", f"`sort{flag}`")]
            for layout in ["hilbert", "kd"]
            for flag in ["", " --no-verify"]
        ),
        *([f"Bytes of `{layout}` to DuckDB's", "at most 1.1", size(f"`{layout}`")] for layout in ["sort", "hilbert", "kd"]),
    )


def stitch(bench: Bench) -> None:
    table = bench.load("orders")

    def lakecomb(layout: str) -> Callable[[], Run]:
        return lambda: bench.lakecomb("optimize", bench.copy(table), "--layout", layout)

    runs = alternate({layout: lakecomb(layout) for layout in ["pack", "stitch"]}, bench.rounds)
    assert "packed" not in runs["stitch"].result
    print_table(
        ["Layout", "Median time", "Times faster than `pack` (target: 5)", "Peak memory", "Bytes written"],
        *(
            [f"`{name}`", f"{r.seconds:.2f} s", f"{runs['pack'].seconds / r.seconds:.1f}"]
            + [f"{r.peak_bytes / MIB:.0f} MiB", f"{r.result['bytes_written'] / MIB:.1f} MiB"]
            for name, r in runs.items()
        ),
    )
