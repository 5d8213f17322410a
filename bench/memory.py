"""What clustering costs in a memory that is far smaller than the table, and that hard tables keep within it."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from adoption import adopt
from harness import MIB, Bench, Run, alternate, print_table
from speed import BY, duck

BUDGET = "512MB"
ROWS = 60_000_000


def large(bench: Bench) -> None:
    small, big = bench.load("orders"), bench.load("orders", ROWS)

    def lakecomb(table: Path, *flags: str) -> Callable[[], Run]:
        return lambda: bench.lakecomb("optimize", bench.copy(table), "--by", BY, *flags)

    sort, limit = ["--layout", "sort"], ["--memory", BUDGET]
    runs = alternate(
        {
            "6 million, `sort`, all in memory": lakecomb(small, *sort),
            "6 million, `sort`": lakecomb(small, *sort, *limit),
            "60 million, `sort`": lakecomb(big, *sort, *limit),
            "60 million, `auto`": lakecomb(big, *limit),
            "60 million, DuckDB": lambda: duck(bench, big, "512MiB"),
        },
        bench.rounds,
    )
    print_table(
        ["Rows", "Median time", "Peak memory", "Bytes written"],
        *(
            [name, f"{r.seconds:.1f} s", f"{r.peak_bytes / MIB:.0f} MiB", f"{r.result['bytes_written'] / MIB:.0f} MiB"]
            for name, r in runs.items()
        ),
    )
    free, limited, ours, auto, theirs = runs.values()
    print_table(
        ["Measure", "Target", "Measured"],
        ["Peak memory", "at most 640 MiB", f"{max(ours.peak_bytes, auto.peak_bytes) / MIB:.0f} MiB"],
        ["DuckDB's time to `sort`", "at least 1", f"{theirs.seconds / ours.seconds:.2f}"],
        ["60 million rows to 6 million", "at most 13", f"{ours.seconds / limited.seconds:.1f}"],
        ["The same, to 6 million all in memory", "", f"{ours.seconds / free.seconds:.1f}"],
    )


def keys(random: np.random.Generator, rows: int) -> dict[str, object]:
    return {"x": random.integers(0, 1 << 30, rows), "y": random.integers(0, 1 << 30, rows)}


def one_key(random: np.random.Generator) -> Iterator[pa.Table]:
    for _ in range(4):
        rows = 10_000_000
        kept = random.integers(0, 2, rows)
        yield pa.table({name: kept * random.integers(0, 1 << 30, rows) for name in "xy"} | {"z": random.random(rows)})


def wide(random: np.random.Generator) -> Iterator[pa.Table]:
    for _ in range(3):
        yield pa.table(keys(random, 100_000) | {f"c{n}": random.integers(0, 1 << 40, 100_000) for n in range(998)})


def long_cells(random: np.random.Generator) -> Iterator[pa.Table]:
    for _ in range(4):
        yield pa.table(keys(random, 40) | {"cell": [random.bytes(10_000_000) for _ in range(40)]})


def compressible(random: np.random.Generator) -> Iterator[pa.Table]:
    rows = 60_000_000
    text = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int8), ["the same again " * 60])
    yield pa.table({"x": np.arange(rows) // 100_000 % 7, "y": np.arange(rows) // 1_000_000 % 5, "text": text})


def long_column(random: np.random.Generator) -> Iterator[pa.Table]:
    for n in range(5):
        text = duckdb.sql(f"select repeat(md5((i + {n} * 1000000)::varchar), 32) from range(1000000) t(i)").to_arrow_table()
        yield pa.table(keys(random, 1_000_000) | {"text": text.column(0)})


HARD = {
    "One key in half of 40 million rows": one_key,
    "1,000 columns, 2.4 GB": wide,
    "160 cells of 10 MB": long_cells,
    "60 million rows that compress to nothing": compressible,
    "A string column of 4.8 GiB": long_column,
}


def hard(bench: Bench) -> None:
    """Each file is one row group, far larger than the memory. An import would cut it up."""
    rows: list[list[object]] = []
    for name, make in HARD.items():
        source, table = bench.folder / "hard", bench.database / "hard"
        source.mkdir()
        for n, part in enumerate(make(np.random.default_rng(1))):
            cells = {"write_batch_size": 1} if make is long_cells else {}
            pq.write_table(
                part, source / f"{n}.parquet", row_group_size=len(part), compression="zstd", store_schema=False, **cells
            )
        adopt(table, sorted(source.iterdir()))
        before = bench.lakecomb("fingerprint", table).result["fingerprint"]
        row: list[object] = [name]
        for layout in ["sort", "kd"]:
            done = bench.lakecomb("optimize", copy := bench.copy(table), "--by", "x,y", "--layout", layout, "--memory", BUDGET)
            assert len(done.result["groups"]) == 1 and bench.lakecomb("fingerprint", copy).result["fingerprint"] == before
            row.append(f"{done.peak_bytes / MIB:.0f} MiB")
        rows.append(row)
        shutil.rmtree(source)
        shutil.rmtree(table)
    print_table([f"Table, at `--memory {BUDGET}`", "Peak memory of `sort`", "Of `kd`"], *rows)
