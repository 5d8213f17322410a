"""The service as a process."""

import json
import signal
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq


class Service:
    def __init__(self, lakecomb, *args, interval="200ms", log=None):
        command = [lakecomb.binary, "serve", *map(str, args), "--listen", "127.0.0.1:0", "--interval", interval]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        with self.process.stdout as output:
            self.url = output.readline().split()[-1]

    def fetch(self, path):
        with urllib.request.urlopen(self.url + path) as reply:
            return reply.read().decode()

    def tables(self):
        return {table["name"]: table for table in json.loads(self.fetch("/api/tables"))["tables"]}

    def runs(self):
        return json.loads(self.fetch("/api/runs"))["runs"]

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def until(self, condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, (self.tables(), self.runs()[:5])
            time.sleep(0.1)

    def await_runs(self, count):
        self.until(lambda: len(self.runs()) >= count)
        return self.runs()

    def await_state(self, name, state):
        self.until(lambda: self.tables().get(name, {}).get("detailed_state") == state)

    def await_metric(self, line):
        self.until(lambda: f"\nlakecomb_{line}\n" in self.fetch("/metrics"))


@contextmanager
def serving(lakecomb, *args, **options):
    """Ends the service with SIGTERM."""
    service = Service(lakecomb, *args, **options)
    try:
        yield service
    finally:
        service.process.terminate()
    assert service.process.wait(60) == 0


SMALL_FILES_ROWS = [(i, i * 37 % 101) for i in range(200)]


def import_small_files(lakecomb, folder, table, *flags):
    """Makes a table of four files, which is due for a merge."""
    (source := folder / "small files").mkdir(exist_ok=True)
    for n in range(4):
        ids, xs = zip(*SMALL_FILES_ROWS[n::4], strict=True)
        pq.write_table(pa.table({"id": ids, "x": xs}), source / f"{n}.parquet")
    lakecomb("import", source, table, *flags)
