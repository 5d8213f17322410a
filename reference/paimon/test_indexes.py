"""The indexes of new files find every row, and skip as much as those that Paimon builds for the same files."""

from pathlib import Path

import duckdb
import keyed
import pytest
from extremes import SCALARS, columns_of, filters_of, rows_of
from histories import map_of
from tables import contents

LONG = ["DECIMAL(38, 10)", "TIMESTAMP(9)"]
# The types that each kind of index cannot hold.
UNFIT = {
    "bloom-filter": ["BOOLEAN", "DECIMAL(18, 4)", "DECIMAL(38, 10)"],
    "bitmap": ["BYTES", "DECIMAL(18, 4)", "DECIMAL(38, 10)"],
    "range-bitmap": ["BYTES", *LONG],
    "bsi": ["BOOLEAN", "FLOAT", "DOUBLE", "STRING", "VARCHAR(3)", "CHAR(3)", "BYTES", *LONG],
}
# Avro files and their entries then have no statistics, so the indexes alone skip.
BARE = {"write-only": "true", "file.format": "avro", "metadata.stats-mode": "none", "partition": "p"}
PARTITIONS = 6


@pytest.fixture(scope="module", params=["2.1", "1.3", "1.0"])
def paimon(request, tmp_path_factory):
    with keyed.start(request.param, tmp_path_factory.mktemp("indexes")) as started:
        yield started


def indexed_twins(paimon, lakecomb, name, kinds, options, base=BARE):
    """Paimon indexes a file for each partition. Lakecomb makes the same files in a table that has just asked for indexes."""
    rows = rows_of(kinds, range(20 * PARTITIONS), PARTITIONS)
    paimon("create", name + "_twin", {"columns": columns_of(kinds), "options": base | options})
    paimon.write(name + "_twin", rows)
    paimon("create", name, {"columns": columns_of(kinds), "options": base})
    paimon.write(name, rows)
    for key, value in options.items():
        paimon("alter", name, ["set", key, value])
    assert lakecomb("compact" if "primary-key" in base else "optimize", paimon.database / name, "--full")["verified"]


def check_filters(paimon, name, filters):
    """Returns how many rows each filter reads."""
    ours = paimon.rows_read(name, filters)
    theirs = paimon.rows_read(name + "_twin", filters)
    assert [(f, mine, twins) for f, mine, twins in zip(filters, ours, theirs, strict=True) if mine > twins] == []
    return ours


@pytest.mark.parametrize(
    ("kind", "place"),
    [("bloom-filter", "beside"), ("bitmap", "embedded"), ("bitmap", "beside"), ("range-bitmap", "beside"), ("bsi", "embedded")],
)
def test_every_type(paimon, lakecomb, kind, place):
    unfit = ["TIMESTAMP(9)"]  # Avro files cannot hold it
    if paimon.release == "1.0":  # it has no range bitmaps, and fails to build a bitmap of booleans
        kind = kind.replace("range-bitmap", "bsi")
        unfit.append("BOOLEAN")
    kinds = [(t, values) for t, values in SCALARS.items() if t not in UNFIT[kind] + unfit]
    names = [name for name, _ in columns_of(kinds)[2:]]
    options = {
        f"file-index.{kind}.columns": ",".join(names),
        "file-index.in-manifest-threshold": "1mb" if place == "embedded" else "1b",
    }
    small = {"bloom-filter": {"items": 100, "fpp": 0.01}, "range-bitmap": {"chunk-size": "8b"}}.get(kind, {})
    if (kind, place) == ("bitmap", "beside") and paimon.release != "1.0":
        small = {"version": 2, "index-block-size": "1600b"}
    options |= {f"file-index.{kind}.{name}.{key}": value for name in names for key, value in small.items()}
    name = f"t{len(list(paimon.database.iterdir()))}"
    indexed_twins(paimon, lakecomb, name, kinds, options)

    filters = filters_of(kinds)
    reads = check_filters(paimon, name, filters)
    equal = [read for (method, *_), read in zip(filters, reads, strict=True) if method == "equal"]
    assert sum(equal) < 0.6 * 20 * PARTITIONS * len(equal)
    assert len(list((paimon.database / name).rglob("*.index"))) == (PARTITIONS if place == "beside" else 0)

    # explain reads both writers' indexes. The value is in two partitions.
    column = names[[t for t, _ in kinds].index("INT")]
    for table in (name, name + "_twin"):
        files = lakecomb("explain", paimon.database / table, "--where", f"{column} = 0")["files"]
        assert (files["read"], files["skipped_by"]) == (2, {"index": PARTITIONS - 2})


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_a_primary_key_table(paimon, lakecomb, file_format):
    kinds = [("INT", SCALARS["INT"]), ("VARCHAR(3)", SCALARS["VARCHAR(3)"]), ("TIMESTAMP(9)", SCALARS["TIMESTAMP(9)"][6:9])]
    base = BARE | {
        "primary-key": "id,p",
        "bucket": 1,
        "file.format": file_format,
        "deletion-vectors.enabled": "true",
        "write-only": "false",
    }
    # With two indexes on one column, Paimon 1.0 loses rows of an IN filter by chance, whoever built them.
    options = {
        "file-index.bitmap.columns": "c0,c1",
        "file-index.bloom-filter.columns": "c2" if paimon.release == "1.0" else "c1,c2",
    }
    name = "keyed_" + file_format
    indexed_twins(paimon, lakecomb, name, kinds, options, base)
    filters = [f for f in filters_of(kinds) if f[1] != "c2" or f[0] == "equal"]
    assert min(check_filters(paimon, name, filters)) < 20 * PARTITIONS / 2

    # Paimon's expiry finds the indexes of the files that it replaces.
    paimon.write(name, rows_of(kinds, range(PARTITIONS), PARTITIONS))
    paimon("compact", name, {"full": True})
    paimon("expire", name)
    live = {file["name"] + ".index" for file in paimon("files", name)}
    assert {path.name for path in (paimon.database / name).rglob("*.index")} == live


@pytest.mark.parametrize("kind", ["bloom-filter", "bsi", "range-bitmap", "bitmap"])
def test_the_index_of_a_map_key_is_the_one_that_paimon_builds(paimon, lakecomb, kind):
    if (kind, paimon.release) == ("range-bitmap", "1.0"):
        kind = "bsi"
    values = [[["é", 5], ["b", 6]], [["b", 7]], [["é", None]], [], [["b", 1], ["é", 5]], [["é", 5]]]
    options = {f"file-index.{kind}.columns": "c0[é]", "file-index.in-manifest-threshold": "1b"}
    options |= {"bloom-filter": {"file-index.bloom-filter.c0.items": 50}, "bitmap": {"file-index.bitmap.c0.version": 1}}.get(
        kind, {}
    )
    name = f"m{len(list(paimon.database.iterdir()))}"
    indexed_twins(paimon, lakecomb, name, [(map_of("INT"), values)], options)
    ours, theirs = (
        {path.parts[-3]: path.read_bytes() for path in (paimon.database / table).rglob("*.index")}
        for table in (name, name + "_twin")
    )
    # Java gives a range bitmap of only nulls 64 empty slices.
    same = [p for p in theirs if kind != "range-bitmap" or p not in ("p=1", "p=2")]
    assert len(ours) == PARTITIONS and [ours[p] for p in same] == [theirs[p] for p in same]


def test_bitmaps_have_the_version_that_the_writers_use(paimon, lakecomb):
    options = BARE | {"file-index.bitmap.columns": "id", "file-index.in-manifest-threshold": "1b"}
    paimon("create", "versions", {"columns": columns_of([]), "options": options})
    paimon.write("versions", rows_of([], range(5000)))
    lakecomb("optimize", paimon.database / "versions", "--by", "id", "--full")
    versions = [
        data[int.from_bytes(data[12:16])] for data in map(Path.read_bytes, (paimon.database / "versions").rglob("*.index"))
    ]
    assert versions == [1 if paimon.release == "1.0" else 2] * 2
    *there, absent = paimon.rows_read("versions", [["equal", "id", [n]] for n in (0, 1365, 4999, 5000)])
    assert all(there) and absent == 0


def test_parquets_own_bloom_filters(paimon, lakecomb):
    kinds = [(t, values) for t, values in SCALARS.items() if t not in ("FLOAT", "DOUBLE", "BYTES", "TIMESTAMP(9)")]
    options = {"parquet.bloom.filter.enabled": "true", "parquet.bloom.filter.enabled#p": "false", "metadata.stats-mode": "none"}
    paimon("create", "blooms", {"columns": columns_of(kinds), "options": options | {"write-only": "true"}})
    paimon.write("blooms", rows_of(kinds, range(0, 2000, 2)))
    lakecomb("optimize", paimon.database / "blooms", "--by", "id", "--full")
    filters = [f for f in filters_of(kinds) if f[0] in ("equal", "in")]
    assert paimon.rows_read("blooms", [*filters, ["equal", "id", [1001]]])[-1] == 0

    path = paimon.database / "blooms" / "bucket-0" / paimon("files", "blooms")[0]["name"]
    without = duckdb.sql(f"select path_in_schema from parquet_metadata('{path}') where bloom_filter_offset is null").fetchall()
    assert without == [("p",), ("c0",)], "the one that the table leaves out, and the boolean"


def test_an_index_that_paimon_cannot_build_is_refused(paimon, lakecomb):
    kinds = [("BOOLEAN", [True])]
    paimon("create", "unfit", {"columns": columns_of(kinds), "options": BARE})
    paimon.write("unfit", rows_of(kinds, range(3)))
    schema = paimon.database / "unfit" / "schema" / "schema-0"
    text = schema.read_text()
    for kind, column, cause in [("bsi", "c0", "cannot hold"), ("bitmap", "gone", "not a column"), ("own", "id", 'kind "own"')]:
        schema.write_text(text.replace('"write-only"', f'"file-index.{kind}.columns": "{column}", "write-only"'))
        files = contents(paimon.database / "unfit")
        assert cause in lakecomb("optimize", paimon.database / "unfit", "--full", status=3)["error"]
        assert contents(paimon.database / "unfit") == files
