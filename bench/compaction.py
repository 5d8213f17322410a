"""What compacting a primary-key table costs, against Paimon on Spark."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

from harness import MIB, Bench, Run, alternate, print_table

KINDS = {
    "plain": {},
    "vectors": {"deletion-vectors.enabled": "true"},
    "lookup": {"changelog-producer": "lookup"},
    "aggregation": {
        "merge-engine": "aggregation",
        "fields.quantity.aggregate-function": "sum",
        "fields.extendedprice.aggregate-function": "sum",
        "fields.receiptdate.aggregate-function": "max",
    },
}


def update(bench: Bench, name: str, source: Path, condition: str) -> None:
    """Commits another price for some of the rows."""
    columns = bench.spark.read.parquet(str(source)).columns
    values = ", ".join("cast(extendedprice + 1 as decimal(15, 2))" if c == "extendedprice" else c for c in columns)
    bench.spark.sql(f"insert into {name} select {values} from parquet.`{source}` where {condition}")


def load(bench: Bench, kind: str, buckets: int = 2, rows: int = 0) -> Path:
    """Has Spark write the orders and compact them, and then update a random tenth in each of four commits."""
    source, name = bench.generate("orders", rows), f"keyed_{kind}_{buckets}_{rows}"
    if not (bench.database / name).exists():
        options = {"primary-key": "orderkey,linenumber", "bucket": buckets, "write-only": "true"} | KINDS[kind]
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
        bench.spark.sql(f"create table {name} tblproperties ({properties}) as select * from parquet.`{source}`")
        bench.spark.sql(f"call sys.compact(table => '{name}')").collect()
        for commit in range(4):
            update(bench, name, source, f"pmod(hash(orderkey, linenumber, {commit}), 10) = 0")
    return bench.database / name


def data_files(table: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in table.glob("bucket-*/*")}


def spark_compacts(bench: Bench, table: Path, strategy: str) -> Run:
    before = data_files(table)
    started = time.perf_counter()
    bench.spark.sql(f"call sys.compact(table => '{table.name}', compact_strategy => '{strategy}')").collect()
    seconds = time.perf_counter() - started
    return Run(seconds, 0, {"bytes_written": sum(size for name, size in data_files(table).items() if name not in before)})


def full(bench: Bench, table: Path, *flags: str) -> Callable[[], Run]:
    return lambda: bench.lakecomb("compact", bench.copy(table), "--full", *flags)


def print_runs(runs: dict[str, Run]) -> None:
    def row(name: str, r: Run) -> list[str]:
        peak = f"{r.peak_bytes / MIB:.0f} MiB" if r.peak_bytes else ""
        return [name, f"{r.seconds:.2f} s", peak, f"{r.result['bytes_written'] / MIB:.0f} MiB"]

    print_table(["Run", "Median time", "Peak memory", "Bytes written"], *(row(name, r) for name, r in runs.items()))


def speed(bench: Bench) -> None:
    def spark(table: Path) -> Callable[[], Run]:
        return lambda: spark_compacts(bench, bench.copy(table), "full")

    contenders: dict[str, Callable[[], Run]] = {}
    for kind in KINDS:
        table = load(bench, kind)
        contenders |= {f"{kind}, Lakecomb": full(bench, table), f"{kind}, Spark": spark(table)}
    for threads in "12":
        contenders[f"one bucket, --threads {threads}"] = full(bench, load(bench, "plain", 1), "--threads", threads)
    runs = alternate(contenders, bench.rounds)
    print_runs(runs)

    def ratio(slower: str, faster: str, target: float) -> list[str]:
        return [f"{slower} to {faster}", f"at least {target}", f"{runs[slower].seconds / runs[faster].seconds:.2f}"]

    print_table(
        ["Ratio", "Target", "Measured"],
        *(ratio(f"{kind}, Spark", f"{kind}, Lakecomb", 5 if kind == "plain" else 4) for kind in KINDS),
        ratio("one bucket, --threads 1", "one bucket, --threads 2", 1.7),
    )


def large(bench: Bench) -> None:
    tables = {"6 million keys": load(bench, "plain"), "60 million keys": load(bench, "plain", rows=60_000_000)}
    runs = alternate({name: full(bench, table, "--memory", "512MB") for name, table in tables.items()}, bench.rounds)
    print_runs(runs)
    small, big = runs.values()
    print_table(
        ["Measure", "Target", "Measured"],
        ["Peak memory", "at most 640 MiB", f"{big.peak_bytes / MIB:.0f} MiB"],
        ["60 million keys to 6 million", "at most 12", f"{big.seconds / small.seconds:.1f}"],
    )


def stream(bench: Bench) -> None:
    """Each commit updates another random hundredth of the rows."""
    table, hundredths = load(bench, "plain"), bench.folder / "hundredths"
    orders = bench.spark.read.parquet(str(bench.generate("orders")))
    orders = orders.selectExpr("*", "pmod(hash(orderkey, linenumber, -1), 100) as part").repartition("part")
    orders.write.mode("overwrite").partitionBy("part").parquet(str(hundredths))
    ours, theirs = bench.copy(table, "ours"), bench.copy(table, "theirs")
    compactors: dict[Path, Callable[[], Run]] = {
        ours: lambda: bench.lakecomb("compact", ours),
        theirs: lambda: spark_compacts(bench, theirs, "minor"),
    }
    written = dict.fromkeys(compactors, 0)
    sorted_runs: dict[Path, list[int]] = {twin: [] for twin in compactors}
    for commit in range(100):
        for twin, compact in compactors.items():
            update(bench, twin.name, hundredths / f"part={commit}", "true")
            written[twin] += compact().result["bytes_written"]
            buckets = bench.lakecomb("inspect", twin).result["primary_key"]["buckets"]
            sorted_runs[twin] += [bucket["sorted_runs"] for bucket in buckets]
    print_table(
        ["After each of 100 commits", "Bytes written", "Sorted runs in a bucket, on average", "At most"],
        *(
            [name, f"{written[twin] / MIB:.0f} MiB", f"{statistics.mean(sorted_runs[twin]):.2f}", max(sorted_runs[twin])]
            for name, twin in [("Lakecomb", ours), ("Spark", theirs)]
        ),
    )


def small_commit(bench: Bench) -> None:
    """Counts what a compaction reads, as Linux does, after an update of a narrow range of keys."""
    table = bench.copy(load(bench, "vectors"))
    bench.lakecomb("compact", table, "--full", "--target-file-size", "16MB")
    files = bench.lakecomb("inspect", table).result
    update(bench, table.name, bench.generate("orders"), "orderkey between 700000 and 700250")

    def bytes_read() -> int:
        """Those of this process, and of the ones that it has waited for."""
        return int(Path("/proc/self/io").read_text().split()[1])

    def cost(*args: object) -> tuple[int, Run]:
        before = bytes_read()
        run = bench.lakecomb(*args)
        return bytes_read() - before, run

    metadata, _ = cost("compact", table, "--dry-run")
    read, run = cost("compact", table)
    print_table(
        ["Table", "Rows marked", "Read beyond what a dry run reads", "Time"],
        [
            f"{files['files']} files, {files['bytes'] / MIB:.0f} MiB",
            run.result["marked_rows"],
            f"{(read - metadata) / MIB:.2f} MiB",
            f"{run.seconds:.2f} s",
        ],
    )
