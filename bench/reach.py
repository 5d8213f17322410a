"""What HDFS and the other clouds' stores cost, on the orders workload."""

import itertools
import os
from collections.abc import Callable

import clouds
import clusters
import engines
from harness import Bench, Run, alternate, print_table
from latency import DELAY

serial = itertools.count()


def clustering(bench: Bench, root: str, variables: dict[str, str]) -> Callable[[], Run]:
    def optimize() -> Run:
        table = f"{root}/t{next(serial)}"
        os.environ.update(variables)
        bench.lakecomb("import", bench.generate("orders"), table)
        return bench.lakecomb("optimize", table, "--by", "shipdate,partkey", "--lock", "none")

    return optimize


def row(name: str, near: Callable[[], Run], far: Callable[[], Run], rounds: int) -> list[str]:
    base, measured = alternate({"near": near, "far": far}, rounds).values()
    return [name, f"{base.seconds:.2f} s", f"{measured.seconds:.2f} s", f"{measured.seconds / base.seconds:.2f}"]


def hdfs(bench: Bench) -> None:
    (bench.folder / "hdfs").mkdir()
    with clusters.hdfs(bench.folder / "hdfs") as server:
        site = {"HADOOP_CONF_DIR": str(server.folder)}
        local = clustering(bench, str(bench.folder), {})
        figures = row("HDFS", local, clustering(bench, "hdfs://lake", site), bench.rounds)
    print_table(["Store", "A local disk", "The store", "Ratio (target: at most 1.5)"], figures)


def stores(bench: Bench) -> None:
    proxy, rows = engines.build("./reference/proxy", bench.folder), []
    for kind, root in clouds.ROOTS.items():
        with clouds.store(kind, proxy) as near, clouds.store(kind, proxy, DELAY) as far:
            rows.append(row(kind, clustering(bench, root, near), clustering(bench, root, far), bench.rounds))
    print_table(["Store", "No delay", f"{DELAY} ms a request", "Ratio (target: at most 2)"], *rows)
