"""Paimon compacts one copy of a table and Lakecomb the other, and Paimon must find no difference.

LAKECOMB_HISTORIES=2000 runs the long matrix. LAKECOMB_SEED is the first seed, or with one history the only one.
"""

import functools
import json
import os
import shutil
from collections import defaultdict
from contextlib import ExitStack

import keyed
import pytest
from histories import History
from tables import snapshot

HISTORIES = int(os.environ.get("LAKECOMB_HISTORIES", 120))
FIRST_SEED = int(os.environ.get("LAKECOMB_SEED", 0))
SHARES = {"2.1": 0.7, "1.3": 0.15, "1.0": 0.15}


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    with ExitStack() as stack:
        yield functools.cache(lambda release: stack.enter_context(keyed.start(release, tmp_path_factory.mktemp("twins"))))


def levels(paimon, table):
    """What the manifests state of each level of each bucket, apart from the files' names and sizes."""
    found = defaultdict(list)
    # After a dropped delete, Paimon 1.0 states that one's key as the last of an Avro file.
    stated = ["records", "deletes", "sequences"] + ["keys"] * (paimon.release != "1.0")
    for file in paimon("files", table):
        found[json.dumps(file["bucket"]), file["level"]].append([file[key] for key in stated])
    return {place: sorted(files, key=json.dumps) for place, files in found.items()}


class Twins:
    def __init__(self, paimon, lakecomb, history, name):
        self.paimon = paimon
        self.lakecomb = lakecomb
        self.history = history
        self.ours, self.theirs = name, name + "_twin"
        self.path = paimon.database / name

    def same(self, verb, given=None):
        ours, theirs = (self.history.canonical(self.paimon(verb, name, given)) for name in (self.ours, self.theirs))
        assert ours == theirs, f"{verb} {given}"
        return ours

    def compact_both(self, full):
        twin = self.paimon.database / self.theirs
        shutil.rmtree(twin, ignore_errors=True)
        shutil.copytree(self.path, twin)
        before = snapshot(self.path)["id"]
        # Paimon's own job makes every compaction of such a table a full one.
        self.paimon("compact", self.theirs, {"full": full or self.history.options["changelog-producer"] == "full-compaction"})
        self.lakecomb("compact", self.path, *["--full"] * full)

        rows = self.same("read")
        self.same("changes", {"from": before + 1})
        self.same("optimized")
        assert levels(self.paimon, self.ours) == levels(self.paimon, self.theirs)
        assert snapshot(self.path)["totalRecordCount"] == snapshot(twin)["totalRecordCount"]
        assert self.lakecomb("fingerprint", self.path)["rows"] == len(rows)
        if rows:
            self.find(self.history.random.choice(rows)[1], rows)

    def find(self, values, rows):
        """A filter on the key, and one on a value, must skip no file that has the row."""
        columns = self.history.columns
        plain = [i for i, c in enumerate(columns) if isinstance(c.type, str) and c.type not in ("FLOAT", "DOUBLE", "BYTES")]
        plain = [i for i in plain if values[i] is not None]
        for chosen in [range(len(self.history.keys)), *([[self.history.random.choice(plain)]] if plain else [])]:
            found = self.paimon("read", self.ours, {"equal": {columns[i].name: values[i] for i in chosen}})
            wanted = [row for _, row in rows if all(row[i] == values[i] for i in chosen)]
            assert [row for _, row in self.history.canonical(found)] == wanted

    def go_on(self):
        rows = {"rows": self.history.rows()}
        for name in (self.ours, self.theirs):
            self.paimon("write", name, rows)
            self.paimon("compact", name, {"full": True})
            self.paimon("expire", name)
        self.same("read")


@pytest.mark.parametrize(
    ("release", "seed"),
    [(release, FIRST_SEED + n) for release, share in SHARES.items() for n in range(max(1, round(HISTORIES * share)))],
)
def test_twins(releases, lakecomb, release, seed):
    paimon = releases(release)
    history = History.draw(seed, release)
    print(json.dumps(history.definition()))
    twins = Twins(paimon, lakecomb, history, f"t{seed}")
    paimon("create", twins.ours, history.definition())
    paimon("write", twins.ours, {"rows": [["+I", *row[1:]] for row in history.rows()]})
    for _ in range(3):
        for _ in range(history.random.randint(1, 4)):
            paimon("write", twins.ours, {"rows": history.rows()})
            if history.maybe(0.1):
                paimon("alter", twins.ours, history.alteration())
        twins.compact_both(full=history.maybe(0.25))
    twins.go_on()
    for name in (twins.ours, twins.theirs):
        shutil.rmtree(paimon.database / name)
