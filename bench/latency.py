"""What a distant store costs: the orders workload on SeaweedFS, with and without a delay."""

import itertools
from collections.abc import Callable

import engines
from harness import Bench, Run, alternate, print_table

DELAY = 30


def run(bench: Bench) -> None:
    source, serial, rows = bench.generate("orders"), itertools.count(), []
    with engines.s3_server(bench.folder) as server:

        def contender(form: str, lock: str, delay: int) -> Callable[[], Run]:
            def optimize() -> Run:
                table = f"s3://lake/t{next(serial)}"
                bench.lakecomb("import", source, table, "--format", form)
                engines.ask(server, delay)
                done = bench.lakecomb("optimize", table, "--layout", "sort", "--by", "shipdate,partkey", "--lock", lock)
                return Run(done.seconds, done.peak_bytes, engines.ask(server, 0))

            return optimize

        for form, lock in [("paimon", "none"), ("hudi", "storage")]:
            near, far = alternate({str(delay): contender(form, lock, delay) for delay in (0, DELAY)}, bench.rounds).values()
            rows.append(
                [form.title(), f"{near.seconds:.2f} s", f"{far.seconds:.2f} s", f"{far.seconds / near.seconds:.2f}", far.result]
            )
    print_table(["Format", "No delay", f"{DELAY} ms a request", "Ratio (target: at most 1.5)", "Requests"], *rows)
