"""The binary as a process: a terminal, signals, a disk that fills up, and a rival."""

import contextlib
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest
from tables import contents


@pytest.fixture(scope="module")
def original(lakecomb, tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "trips"
    lakecomb("demo", path)
    return path


@pytest.fixture
def table(original, tmp_path):
    return shutil.copytree(original, tmp_path / "trips")


def start(lakecomb, table, *flags, **options):
    command = [lakecomb.binary, "optimize", table, "--full", "--by", "zone,trip", "--target-file-size", "32kb", "--threads", "1"]
    return subprocess.Popen([*command, *flags], **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options)


def hold_while_writing(job, table):
    """Stops the job once it has begun to write, which is hundreds of files before its commit."""
    files = len(os.listdir(table / "bucket-0"))
    while len(os.listdir(table / "bucket-0")) == files:
        assert job.poll() is None
        time.sleep(0.001)
    job.send_signal(signal.SIGSTOP)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_removes_the_files_written(lakecomb, table, interrupt):
    before = contents(table)
    job = start(lakecomb, table)
    hold_while_writing(job, table)
    job.send_signal(interrupt)
    job.send_signal(signal.SIGCONT)
    assert "interrupted; nothing was committed" in job.communicate(timeout=60)[1]
    assert job.returncode == 1 and contents(table) == before


def test_losing_to_another_writer_is_status_4(lakecomb, table):
    rows = lakecomb("fingerprint", table)["fingerprint"]
    job = start(lakecomb, table)
    hold_while_writing(job, table)
    try:
        lakecomb("optimize", table, "--full")
    finally:
        job.send_signal(signal.SIGCONT)
    assert "another writer removed bucket-0/" in job.communicate(timeout=60)[1]
    assert job.returncode == 4 and lakecomb("fingerprint", table)["fingerprint"] == rows


def test_a_write_that_the_system_refuses_is_named(lakecomb, table):
    before = contents(table)
    job = start(lakecomb, table, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000)))
    error, next_step = job.communicate(timeout=60)[1].splitlines()
    assert re.fullmatch(r"lakecomb: trips: bucket-0/data-\S+: file too large", error) and "ulimit -f" in next_step
    assert job.returncode == 1 and contents(table) == before


@pytest.mark.parametrize(
    ("share", "message"), [(0.5, "needs at least .* of temporary space"), (1.05, "the temporary file in .*: file too large")]
)
def test_too_little_temporary_space_is_named(lakecomb, table, tmp_path, share, message):
    before, room = contents(table), int(share * lakecomb("inspect", table)["bytes"])
    (temp := tmp_path / "temp").mkdir()
    flags = ["--memory", "8mb", "--temp-dir", temp]
    job = start(lakecomb, table, *flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert re.search(message, job.communicate(timeout=60)[1])
    assert job.returncode == 1 and contents(table) == before and not list(temp.iterdir())


def test_a_killed_run_leaves_no_temporary_file(lakecomb, table, tmp_path):
    (temp := tmp_path / "temp").mkdir()
    job = start(lakecomb, table, "--memory", "8mb", "--temp-dir", temp)
    hold_while_writing(job, table)
    held = [fd.stat() for fd in Path(f"/proc/{job.pid}/fd").iterdir() if str(temp) in os.readlink(fd)]
    job.kill()
    job.communicate()
    assert held and all(file.st_mode & 0o077 == 0 for file in held) and not list(temp.iterdir())


def test_a_terminal_shows_bytes_rate_and_time_left(lakecomb, table):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    job = start(lakecomb, table, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # the end of a terminal is an error
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert "before" in job.communicate(timeout=60)[0]
    assert re.search(rb"writing .* MiB of [\d.]+ MiB, [\d.]+ .iB/s, \d+s left", shown)
