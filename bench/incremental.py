"""What it costs to keep a growing table clustered, and to find that there is nothing to do."""

import shutil
from collections.abc import Callable
from pathlib import Path

import engines
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from adoption import adopt
from harness import Bench, Run, alternate, print_table
from skipping import share_read

APPENDS = 100
FILES = 200
BY = ["pickup", "fare"]


def appends(bench: Bench) -> None:
    sources = sorted(bench.generate("trips", files=APPENDS).iterdir())
    appended = sum(source.stat().st_size for source in sources)
    by = ["--by", ",".join(BY)]
    adopt(whole := bench.database / "whole", sources)
    target = appended // FILES
    target = bench.lakecomb("optimize", whole, *by, "--target-file-size", target).result["bytes_written"] // FILES
    rows_in_file = sum(pq.read_metadata(source).num_rows for source in sources) // FILES

    def lakecomb(table: Path, *flags: str) -> None:
        bench.lakecomb("optimize", table, *flags)

    def paimon(table: Path, *flags: str) -> None:
        strategy = "full" if flags else "minor"
        bench.spark.sql(f"call sys.compact(table => '{table.name}', compact_strategy => '{strategy}')").collect()

    options = {"target-file-size": f"{target} b", "clustering.columns": ",".join(BY), "clustering.incremental": "true"}
    options |= {"snapshot.num-retained.min": "10000", "target-file-row-num": str(rows_in_file)}
    rows: list[list[object]] = []
    for name, cluster in {"Lakecomb": lakecomb, "Paimon": paimon}.items():
        table = bench.database / f"grown_{name.lower()}"
        ratios = []
        for n, source in enumerate(sources):
            adopt(table, [source], options)
            cluster(table)
            if n >= APPENDS // 2 and cluster is lakecomb:
                lakecomb(copy := bench.copy(table), "--full")
                ratios.append(share_read(bench.live_files(table), BY) / share_read(bench.live_files(copy), BY))
        written = sum(path.stat().st_size for path in table.rglob("*.parquet")) - appended
        files = bench.live_files(table)
        share = share_read(files, BY)
        cluster(table, "--full")
        best = share_read(bench.live_files(table), BY)
        rows.append([name, len(files), f"{written / appended:.2f}", f"{share:.1%}", f"{best:.1%}", f"{share / best:.2f}"])
        rows[-1].append(f"{max(ratios):.2f}" if ratios else "")
    print_table(
        [
            "",
            "Files",
            "Bytes written to appended (target: 5)",
            "A 1% range reads",
            "After a full run",
            "Ratio (target: 2)",
            "At worst, from append 51 on",
        ],
        *rows,
    )


def nothing(bench: Bench) -> None:
    """The data files are gone when the runs are timed, so a run that read one would fail."""
    source, table, rows = bench.folder / "points.parquet", bench.database / "points", 24_000_000
    random = np.random.default_rng(1)
    pq.write_table(pa.table({"p": np.arange(rows) % 100, "x": random.random(rows), "y": random.random(rows)}), source)
    bench.lakecomb("import", source, table, "--partition-by", "p", "--target-file-size", "4KB")
    files = bench.lakecomb("optimize", table, "--by", "x,y").result["after"]["files"]
    for partition in table.glob("p=*"):
        shutil.rmtree(partition)

    with engines.start_java(
        engines.SPARK_JAR, Path(__file__).with_name("Manifests.java"), str(bench.database.parent), memory="4g"
    ) as java:

        def paimon() -> Run:
            answer = engines.ask(java, "scan", table.name)
            assert answer["files"] == files
            return Run(answer["seconds"])

        contenders: dict[str, Callable[[], Run]] = {"ours": lambda: bench.lakecomb("optimize", table, "--by", "x,y")}
        ours, theirs = alternate(contenders | {"theirs": paimon}, 12).values()
    assert not ours.result["groups"]
    print_table(
        ["Files", "`optimize`, the whole process", "Paimon's scan, in a warm JVM", "Ratio (target: over 1)"],
        [
            f"{files:,}",
            f"{ours.seconds * 1000:.0f} ms",
            f"{theirs.seconds * 1000:.0f} ms",
            f"{theirs.seconds / ours.seconds:.2f}",
        ],
    )
