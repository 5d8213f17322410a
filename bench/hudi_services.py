"""Compacting, cleaning and archiving a Hudi table, against Hudi's own services on Spark."""

import shutil
import subprocess
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import engines
from harness import MIB, Bench, Run, alternate, print_table
from hudi_tables import start_hudi, tiny_source

ROWS = 2_000_000
SECONDS = "%Y%m%d%H%M%S"


def by_spark(bench: Bench, hudi: subprocess.Popen[str], command: str, table: Path) -> Callable[[], Run]:
    def run() -> Run:
        copy = bench.copy(table, f"copy{time.time_ns()}")  # Spark remembers a table by its path
        seconds = engines.ask(hudi, command, copy)
        state = bench.lakecomb("inspect", copy).result
        result = {"after": state, "left": left_in(copy)}
        shutil.rmtree(copy)
        return Run(seconds, 0, result)

    return run


def left_in(table: Path) -> tuple[int, int]:
    """The base files on disk, and the commits on the active timeline."""
    return len(list(table.glob("*/*.parquet"))), len(list(table.glob(".hoodie/timeline/[0-9]*commit")))


def compact(bench: Bench) -> None:
    table, source = bench.database / "orders_logs", bench.generate("orders", ROWS, 4)
    with start_hudi(bench) as hudi:
        engines.ask(hudi, "stream", source, table, "bulk_insert", "true")
        for commit in range(2):
            engines.ask(hudi, "stream", source, table, "upsert", f"pmod(hash(orderkey, linenumber, {commit}), 10) = 0")
        contenders = {
            "Lakecomb": lambda: bench.lakecomb("compact", bench.copy(table), "--full"),
            "Spark": by_spark(bench, hudi, "compact", table),
        }
        ours, theirs = alternate(contenders, bench.rounds).values()
    assert all(run.result["after"]["rows"] == ROWS and "log_files" not in run.result["after"] for run in (ours, theirs))
    print_table(
        ["Lakecomb", "Hudi on Spark", "Ratio (target: at least 6)", "Lakecomb's peak memory", "Bytes, to Hudi's"],
        [f"{ours.seconds:.2f} s", f"{theirs.seconds:.1f} s", f"{theirs.seconds / ours.seconds:.1f}"]
        + [f"{ours.peak_bytes / MIB:.0f} MiB", f"{ours.result['after']['bytes'] / theirs.result['after']['bytes']:.2f}"],
    )


def repeat_last_commit(table: Path, until_bytes: int) -> int:
    """Copies the last commit under later instants, until the logs have some size. Returns their size."""
    last = max(table.glob(".hoodie/timeline/*.deltacommit"))
    times = last.name.split(".")[0].split("_")
    files = [path for path in table.rglob(f"*{times[0]}*") if path.is_file() and path.suffix != ".crc"]
    size = sum(path.stat().st_size for path in files if ".log." in path.name)
    copies = -(-until_bytes // size)
    for n in range(1, copies):
        later = (datetime.strptime(times[1][:14], SECONDS) + timedelta(seconds=n)).strftime(SECONDS) + "000"
        for path in files:
            name = path.name.replace(times[0], later).replace(times[1], str(int(later) + 1))
            path.with_name(name).write_bytes(path.read_bytes().replace(times[0].encode(), later.encode()))
    return copies * size


def large_logs(bench: Bench) -> None:
    table, source = bench.database / "orders_long_logs", bench.generate("orders", ROWS, 1)
    with start_hudi(bench) as hudi:
        for operation in ("bulk_insert", "upsert"):
            engines.ask(hudi, "stream", source, table, operation, "true", "hoodie.metadata.enable=false")
    size = repeat_last_commit(table, 10 * 512 * MIB)
    run = bench.lakecomb("compact", table, "--full", "--memory", "512MB")
    assert run.result["after"]["rows"] == ROWS and run.result["before"]["log_bytes"] == size
    print_table(
        ["File slices", "Logs", "Time", "Peak memory (target: at most 640 MiB)"],
        [run.result["before"]["files"], f"{size / MIB:,.0f} MiB", f"{run.seconds:.0f} s", f"{run.peak_bytes / MIB:.0f} MiB"],
    )
    shutil.rmtree(table)


def clean(bench: Bench) -> None:
    """A clustering has replaced 10,000 file groups, and 35 small commits have followed it."""
    table, small = bench.database / "groups_to_clean", ["-o", "hoodie.index.bloom.num_entries=10"]
    bench.lakecomb("import", tiny_source(bench, 10_000, 100), table, "--format", "hudi", "--partition-by", "p", *small)
    bench.lakecomb("optimize", table, "--full", *small)
    for _ in range(35):
        bench.lakecomb("optimize", table, "--full", "--partition", "p=0", *small)

    def lakecomb() -> Run:
        copy = bench.copy(table)
        run = bench.lakecomb("expire", copy)
        return Run(run.seconds, run.peak_bytes, {"left": left_in(copy)})

    with start_hudi(bench) as hudi:
        runs = alternate({"Lakecomb": lakecomb, "Hudi on Spark": by_spark(bench, hudi, "clean", table)}, bench.rounds)
    ours, theirs = runs.values()
    print_table(
        ["Run", "Time", "Base files left", "Active commits left"],
        *([name, f"{run.seconds:.2f} s", *run.result["left"]] for name, run in runs.items()),
        ["Ratio (target: at least 5)", f"{theirs.seconds / ours.seconds:.1f}", "", ""],
    )


def nothing_to_expire(bench: Bench) -> None:
    """The table lies on SeaweedFS, behind a proxy that counts. An earlier expiry has cleaned it."""
    flags = ["-o", "hoodie.index.bloom.num_entries=10"]
    job_flags = [*flags, "--lock", "none", "-o", "hoodie.cleaner.commits.retained=1"]
    rows = []
    with engines.s3_server(bench.folder) as server:
        for groups in (100, 1000, 3000):
            table = f"s3://lake/cleaned{groups}"
            bench.lakecomb("import", tiny_source(bench, groups, 10), table, "--format", "hudi", "--partition-by", "p", *flags)
            for _ in range(2):
                bench.lakecomb("optimize", table, "--full", *job_flags)
            assert len(bench.lakecomb("expire", table, *job_flags).result["files"]) == groups
            engines.ask(server, 0)
            assert bench.lakecomb("expire", table, *job_flags).result["reason"]
            rows.append([f"{groups:,}", groups // 10, engines.ask(server, 0)])
    print_table(["File groups cleaned before", "Partitions", "Requests (target: constant)"], *rows)
