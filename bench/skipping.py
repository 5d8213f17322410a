"""How much of the trips workload a narrow range on one clustered column reads, by layout."""

import statistics
from pathlib import Path

import duckdb
from harness import Bench, print_table

FILES = 200
QUERIES = 200


def share_read(files: list[Path], columns: list[str]) -> float:
    """The mean share of rows in the files whose true bounds meet a range of 1% of one column's rows."""
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("create table t as from read_parquet(?, filename = true)", [list(map(str, files))])
    starts = [0.99 * (n + 0.5) / QUERIES for n in range(QUERIES)]
    shares = []
    for column in columns:
        bounds = db.execute(f"select min({column}), max({column}), count(*) from t group by filename").fetchall()
        ends = [start + 0.01 for start in starts]
        lows, highs = db.execute(
            f"select quantile_disc({column}, {starts}::double[]), quantile_disc({column}, {ends}::double[]) from t"
        ).fetchall()[0]
        total = sum(rows for _, _, rows in bounds)
        for low, high in zip(lows, highs, strict=True):
            shares.append(sum(rows for least, most, rows in bounds if least <= high and most >= low) / total)
    return float(statistics.mean(shares))


def run(bench: Bench) -> None:
    table = bench.load("trips")
    before = bench.lakecomb("inspect", table).result
    old = {path.name for path in table.rglob("*.parquet")}
    rows: list[list[object]] = []

    def report(name: str, copy: Path, columns: list[str]) -> None:
        files = [path for path in copy.rglob("*.parquet") if path.name not in old]
        share, grid = share_read(files, columns), len(files) ** (-1 / len(columns)) + 0.01
        rows.append([len(columns), name, len(files), f"{share:.1%}", f"{grid:.1%}", f"{share / grid:.2f}"])

    for columns in [["pickup", "fare"], ["pickup", "fare", "customer"]]:
        by = ",".join(columns)
        for layout in ["auto", "hilbert", "zorder", "sort"]:
            size = before["bytes"]
            for _ in range(2):  # the first run shows how large the layout's files come out
                copy = bench.copy(table)
                flags = [
                    "--full",
                    "--layout",
                    layout,
                    "--by",
                    by,
                    "--target-file-size",
                    size // FILES,
                    "-o",
                    "metadata.stats-mode=full",
                ]
                size = bench.lakecomb("optimize", copy, *flags).result["bytes_written"]
            report(f"`{layout}`", copy, columns)
        for strategy in ["hilbert", "zorder"]:
            copy = bench.copy(table)
            options = f"target-file-row-num={before['rows'] // FILES}"
            bench.spark.sql(
                f"call sys.compact(table => 'copy', order_strategy => '{strategy}', order_by => '{by}', options => '{options}')"
            ).collect()
            report(f"Paimon's `{strategy}`", copy, columns)
    print_table(["Columns", "Layout", "Files", "Rows read", "Grid", "Ratio"], *rows)
