"""Paimon 1.x, through its Java API, writes a table and goes on with it after Lakecomb."""

from functools import partial

import engines
import pytest
from tables import snapshot


@pytest.fixture(scope="module", params=["1.0.1", "1.3.1"])
def release(request, tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("warehouse")
    jar = engines.JARS / f"paimon-bundle-{request.param}.jar"
    with engines.start_java(jar, engines.ROOT / "reference" / "paimon" / "Release.java", str(warehouse)) as java:
        yield partial(engines.ask, java), warehouse / "db.db"


@pytest.mark.parametrize(
    ("name", "options", "flags"),
    [("unaware", [], ["--by", "text,money,nanos"]), ("bucketed", ["bucket=2", "bucket-key=id"], [])],
)
def test_an_older_release_goes_on(release, lakecomb, name, options, flags):
    paimon, database = release
    paimon("create", name, "file.format=parquet", "manifest.merge-min-count=2", *options)
    for n in range(3):
        paimon("write", name, n * 2000, n * 2000 + 2000)
    rows = sorted(paimon("read", name))
    assert len(rows) == 6000

    result = lakecomb("optimize", database / name, "--full", "--target-file-size", "8kb", *flags)
    assert result["version"] == "4" and result["after"]["files"] > 8
    assert sorted(paimon("read", name)) == rows
    assert sorted(paimon("read", name, "scan.snapshot-id=3")) == rows
    assert paimon("read", name, "incremental-between=3,4") == []
    for column in ["id", "text", "money", "millis", "nanos", "clock", "raw"]:
        for row_id in [1, 2500, 5999]:
            assert any(row.startswith(f"{row_id} ") for row in paimon("find", name, column, row_id)), column

    paimon("write", name, 6000, 6100)
    more = sorted(paimon("read", name))
    assert len(more) == 6100 and set(rows) < set(more)
    if options:  # the Java API compacts only buckets
        paimon("compact", name)
        assert snapshot(database / name)["id"] == 6
        assert sorted(paimon("read", name)) == more
    paimon("expire", name)
    assert sorted(paimon("read", name)) == more
    assert len(list((database / name).rglob("*.parquet"))) == lakecomb("inspect", database / name)["files"]
