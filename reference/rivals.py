"""Lakecomb processes that loop beside a writer, or are killed."""

import base64
import itertools
import json
import os
import random
import re
import signal
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import engines
import pyarrow as pa
import pyarrow.parquet as pq
from workers import Temporal, await_line


@contextmanager
def looping(lakecomb, *loops):
    """Runs each list of commands round and round. Gives the count of their outcomes, none of which may be a failure."""
    outcomes, failures, done = Counter(), [], threading.Event()

    def loop(commands):
        for command in itertools.cycle(commands):
            run = subprocess.run([lakecomb.binary, *map(str, command), "--json"], capture_output=True, text=True, timeout=300)
            outcomes["committed" if json.loads(run.stdout).get("committed") else run.returncode] += 1
            if run.returncode not in (0, 4):
                failures.append(run.stderr)
            if done.wait(random.uniform(0.2, 1.5)):
                return

    threads = [threading.Thread(target=loop, args=[commands]) for commands in loops]
    for thread in threads:
        thread.start()
    try:
        yield outcomes
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert not failures, failures


def kill_at_random(lakecomb, folder, table, form, flags, read, kills=50):
    """Kills runs on a new table. After each, read(), which gives id and x of each row, must give the same."""
    for n in range(3):
        ids = range(200 * n, 200 * n + 200)
        pq.write_table(
            pa.table({"id": list(ids), "x": [i * 37 % 101 for i in ids], "p": [i % 3 for i in ids]}), folder / f"{n}.parquet"
        )
    lakecomb("import", folder, table, "--format", form, "--partition-by", "p", "--target-file-size", "64KB")
    rows = [(i, i * 37 % 101) for i in range(600)]
    command = ["optimize", table, "--full", "--by", "x", "--step-size", "1", *flags]
    started = time.perf_counter()
    lakecomb(*command)
    length, moments, killed = time.perf_counter() - started, random.Random(1), 0
    while killed < kills:
        run = subprocess.Popen([lakecomb.binary, *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        time.sleep(moments.uniform(0, length))
        run.kill()
        _, errors = run.communicate()
        assert run.returncode in (0, -9), errors
        killed += run.returncode == -9
        assert sorted(read()) == rows
    time.sleep(1)  # S3 keeps whole seconds
    swept = lakecomb("orphans", table, "--older-than", "0s", "--delete", *flags)
    assert lakecomb(*command)["committed"] and sorted(read()) == rows
    assert lakecomb("orphans", table, "--older-than", "0s")["files"] == []
    return swept


def survive_kills(lakecomb, s3_server, folder, table, form, flags, read):
    """Has three workers cluster a new table, while one of them, the coordinator and Temporal are each killed."""
    rows = [(i, i * 37 % 101) for i in range(60000)]
    for n in range(2):
        ids, xs = zip(*rows[n::2], strict=True)
        pq.write_table(pa.table({"id": ids, "x": xs, "p": [i % 9 for i in ids]}), folder / f"{n}.parquet")
    lakecomb("import", folder, table, "--format", form, "--partition-by", "p")
    with ExitStack() as ends:

        def owned(process):
            ends.enter_context(process)
            ends.callback(process.kill)
            return process

        temporal = Temporal(folder / "temporal.db")
        ends.callback(temporal.kill)
        victim = owned(temporal.worker(lakecomb.binary))
        command = ["optimize", table, "--by", "x", "--temporal", temporal.address, *flags]
        coordinator = owned(subprocess.Popen([lakecomb.binary, *command]))
        await_line(victim, "msg=rewriting")
        engines.ask(s3_server, 150)  # so that a group takes over a second
        await_line(victim, "msg=rewriting")
        time.sleep(0.3)
        victim.send_signal(signal.SIGSTOP)
        engines.ask(s3_server, 0)
        others = [owned(temporal.worker(lakecomb.binary)) for _ in range(2)]
        victim.kill()
        assert "msg=rewritten" not in victim.stderr.read(), "it was to die in the middle of a group"
        coordinator.kill()
        temporal.kill()
        temporal.start()

        result = lakecomb(*command)
        assert (len(result["groups"]), len(result["versions"]), result["after"]["files"]) == (9, 1, 9)
        assert "earlier one began" in result["notices"][0]
        assert sorted(read()) == rows
        state = lakecomb("inspect", table)
        assert (state["files"], state["operations"], state["version"]) == (9, [], result["version"])
        assert not lakecomb(*command)["committed"]

        (workflow,) = json.loads(temporal.ask("workflow", "list").stdout)
        history = temporal.ask("workflow", "show", "--workflow-id", workflow["execution"]["workflowId"]).stdout
        payloads = [base64.b64decode(data) for data in re.findall(r'"data": *"([^"]*)"', history)]
        assert len(payloads) > 9 and max(map(len, payloads)) < 200 and re.search(r'"attempt": *[2-9]', history)
        assert os.environ["AWS_SECRET_ACCESS_KEY"] not in history + str(payloads)
        for worker in others:
            worker.terminate()
            assert worker.wait(60) == 0
