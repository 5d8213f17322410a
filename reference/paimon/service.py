"""The service as a process."""

import json
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import pytest


@contextmanager
def serving(lakecomb, *args):
    """Gives the service's address, and ends it with SIGTERM."""
    command = [lakecomb.binary, "serve", *map(str, args), "--listen", "127.0.0.1:0", "--interval", "200ms"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as service:
        try:
            yield service.stdout.readline().split()[-1]
        finally:
            service.terminate()
        assert service.wait(60) == 0


def await_runs(url, count):
    for _ in range(600):
        with urllib.request.urlopen(f"{url}/api/runs") as reply:
            if len(runs := json.load(reply)["runs"]) >= count:
                return runs
        time.sleep(0.1)
    pytest.fail(f"only {runs}")
