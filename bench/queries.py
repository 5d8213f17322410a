"""What Spark and DuckDB take for queries on the trips workload, before and after clustering."""

import time
from collections.abc import Callable
from pathlib import Path

import duckdb
from harness import MIB, Bench, Run, alternate, print_table

ROWS = 10_000_000
CONDITIONS = {
    "Seven hours": "pickup between timestamp '2026-01-10 00:00:00' and timestamp '2026-01-10 07:00:00'",
    "1% of the fares": "fare between 20 and 20.6",
    "Every row": "true",
}


def bytes_read(process: object) -> int:
    return int(Path(f"/proc/{process}/io").read_text().split()[1])


def run(bench: Bench) -> None:
    before = bench.load("trips", ROWS)
    after = bench.copy(before, "clustered")
    bench.lakecomb("optimize", after, "--by", "pickup,fare", "--target-file-size", "1MB")
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("set enable_external_file_cache = false")
    for table in before, after:
        db.execute(f"create view {table.name} as from read_parquet({list(map(str, bench.live_files(table)))})")
    java = bench.spark._jvm.ProcessHandle.current().pid()  # type: ignore[union-attr]
    runners: dict[str, tuple[object, Callable[[str], object]]] = {
        "Spark": (java, lambda sql: [tuple(row) for row in bench.spark.sql(sql).collect()]),
        "DuckDB": ("self", lambda sql: db.execute(sql).fetchall()),
    }

    def query(engine: str, table: Path, condition: str) -> Callable[[], Run]:
        def once() -> Run:
            process, ask = runners[engine]
            read, started = bytes_read(process), time.perf_counter()
            answer = ask(f"select count(distance), sum(fare), max(pickup), max(customer) from {table.name} where {condition}")
            return Run(time.perf_counter() - started, bytes_read(process) - read, answer)

        return once

    rows = []
    for engine in runners:
        for name, condition in CONDITIONS.items():
            old, new = alternate({table.name: query(engine, table, condition) for table in (before, after)}, 5).values()
            assert old.result == new.result
            rows.append([engine, name, *(f"{r.seconds * 1000:.0f} ms, {r.peak_bytes / MIB:.0f} MiB" for r in (old, new))])
    print_table(["Engine", "Query", "Before", "After"], *rows)
