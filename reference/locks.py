"""An official engine's lock class and Lakecomb contend for one lock."""

import os
import random
import subprocess
import time

TIMES = 1000 if os.environ.get("LAKECOMB_TEST_ALL") else 30


def contend(command, marker, holding):
    """Both go on until each has had the lock so many times. Whoever has it makes a file, which must not be there yet."""
    tally = marker.with_name("tally")
    with (
        tally.open("w") as output,
        subprocess.Popen([command[0], f"-marker={marker}", *command[1:]], stdin=subprocess.PIPE, stdout=output) as lakecomb,
    ):
        turns = 0
        while min(turns, tally.stat().st_size) < TIMES and lakecomb.poll() is None:
            with holding():
                marker.open("x").close()
                time.sleep(0.003)
                marker.unlink()
            turns += 1
            time.sleep(random.uniform(0, 0.04))
    assert lakecomb.returncode == 0 and turns >= TIMES


def loses(command, take_away):
    """Returns what Lakecomb's check before a commit says once the server has taken its lock away."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as lakecomb:
        assert lakecomb.stdout.readline() == "<nil>\n"
        take_away()
        return lakecomb.communicate("\n", timeout=60)[0]
