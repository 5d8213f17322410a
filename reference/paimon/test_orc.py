"""ORC files against orc-java, which Paimon and Spark use, and against pyarrow, in both directions."""

import datetime
import decimal
import random
import zipfile

import keyed
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest
from extremes import NESTED, SCALARS, columns_of, filters_of, rows_of
from tables import contents

KINDS = [*SCALARS.items(), *NESTED]
APPEND = {"write-only": "true", "file.format": "orc", "orc.row.index.stride": 1000}


@pytest.fixture(scope="module", params=[("2.1", "UTC"), ("1.3", "America/Los_Angeles"), ("1.0", "Asia/Shanghai")], ids=" ".join)
def paimon(request, tmp_path_factory):
    release, zone = request.param
    with keyed.start(release, tmp_path_factory.mktemp("orc"), zone) as started:
        started.zone = zone
        yield started


@pytest.fixture
def in_zone(paimon, monkeypatch):
    monkeypatch.setenv("TZ", paimon.zone)


def formats(paimon, table):
    return {file["name"].rsplit(".")[-1] for file in paimon("files", table)}


@pytest.mark.parametrize(
    "options",
    [
        {"file.compression": "zstd"},
        {"file.compression": "zlib", "orc.write.format": "0.11", "orc.timestamp-ltz.legacy.type": "false"},
        {"file.compression": "snappy", "orc.dictionary.key.threshold": 0, "orc.compress.size": 4096},
        {"orc.compress": "lz4", "orc.stripe.size": 100_000},
        {"file.compression": "none"},
    ],
    ids=["zstd", "zlib, version 0.11", "snappy, no dictionaries", "lz4, small stripes", "none"],
)
def test_every_type_comes_back_from_a_rewrite(paimon, lakecomb, in_zone, request, options):
    name = f"t{request.node.callspec.indices['options']}"
    paimon("create", name, {"columns": columns_of(KINDS), "options": APPEND | options})
    for ids in [range(2500), range(2500, 2503)]:
        paimon.write(name, rows_of(KINDS, ids))
    rows = paimon.rows(name)
    # With little memory the files are read in parts, through their row indexes.
    for flags in [["--by", "c3,c15", "--memory", "1MB"], ["--by", "id", "--full"]]:
        assert lakecomb("optimize", paimon.database / name, *flags)["verified"]
        assert paimon.rows(name) == rows
    assert formats(paimon, name) == {"orc"}


def test_statistics_and_bloom_filters_hide_no_row(paimon, lakecomb, in_zone):
    kinds = list(SCALARS.items())
    blooms = {"orc.bloom.filter.columns": ",".join(name for name, _ in columns_of(kinds)), "metadata.stats-mode": "none"}
    paimon("create", "skips", {"columns": columns_of(kinds), "options": APPEND | blooms | {"orc.row.index.stride": 1000}})
    rows = sorted(rows_of(kinds, range(3000), partitions=3), key=lambda row: row[1])
    paimon.write("skips", [[2 * n, *row[1:]] for n, row in enumerate(rows)])
    lakecomb("optimize", paimon.database / "skips", "--by", "id", "--full")

    filters = filters_of(kinds)
    assert sum(paimon.rows_read("skips", filters)) < 0.9 * 3000 * len(filters)
    # Ids are even, so only a bloom filter rules an odd one out.
    there, absent = paimon.rows_read("skips", [["equal", "id", [2002]], ["equal", "id", [2003]]])
    assert 0 < there <= 1000 and absent == 0


@pytest.mark.parametrize("key", [{}, {"primary-key": "id", "bucket": 1}], ids=["append", "primary key"])
def test_a_mixed_table_is_converted(paimon, lakecomb, in_zone, key):
    # Avro has no finer timestamps, and Paimon's ORC has lost the Julian calendar's shift of the oldest ones.
    kinds = [(t, values[2:] if "TIMESTAMP" in str(t) else values) for t, values in KINDS if t != "TIMESTAMP(9)"]
    kinds = [kind for kind in kinds if paimon.release != "1.0" or kind not in NESTED]  # it fails on its own nested Parquet
    name = f"mixed{len(key)}"
    paimon("create", name, {"columns": columns_of(kinds), "options": APPEND | key})
    for n, kind in enumerate(["orc", "avro", "parquet"]):
        paimon("alter", name, ["set", "file.format", kind])
        paimon.write(name, rows_of(kinds, range(30 * n, 30 * n + 40)))
    rows = paimon.rows(name)
    assert len(formats(paimon, name)) == 3
    for kind in ["orc", "parquet", "avro", "orc"]:
        paimon("alter", name, ["set", "file.format", kind])
        assert lakecomb("compact" if key else "optimize", paimon.database / name, "--full")["verified"]
        assert formats(paimon, name) == {kind} and paimon.rows(name) == rows
    paimon.write(name, rows_of(kinds, [500]))
    assert len(paimon.rows(name)) == len(rows) + 1


def test_instants_need_the_engines_zone(paimon, lakecomb, monkeypatch):
    instant, plain = [(t, [[1730597400123, 0]]) for t in ("TIMESTAMP(6) WITH LOCAL TIME ZONE", "TIMESTAMP(6)")]
    for name, kinds, first, zone, advice in [
        ("named", [instant, plain], "orc", "Europe/Paris", f"set TZ={paimon.zone}"),
        ("unnamed", [instant], "orc", "", "set TZ to that zone"),
        ("converted", [instant], "parquet", "", "set TZ to that zone"),
    ]:
        paimon("create", name, {"columns": columns_of(kinds), "options": APPEND | {"file.format": first}})
        paimon.write(name, rows_of(kinds, range(3)))
        paimon("alter", name, ["set", "file.format", "orc"])
        files = contents(paimon.database / name)
        monkeypatch.setenv("TZ", zone)
        assert advice in lakecomb("optimize", paimon.database / name, "--by", "id", "--full", status=3)["error"]
        assert contents(paimon.database / name) == files
        monkeypatch.setenv("TZ", paimon.zone)
        lakecomb("optimize", paimon.database / name, "--by", "id", "--full")
        assert paimon.rows_read(name, [["equal", "c0", instant[1]]]) == [3]


def arrow_rows(count):
    """Its integers come in stretches that suit each kind of run, outliers included."""
    pick = random.Random(1)
    stretches = [lambda n: 7, lambda n: -3 * n, lambda n: n * n, lambda n: pick.getrandbits(64) - 2**63]
    stretches += [lambda n: pick.randrange(-50, 50) + (2**45 if n % 97 == 0 else 0), lambda n: pick.choice([-(2**63), 2**63 - 1])]

    def cycle(values, t):
        return pa.array([[*values, None][n * 7 // 3 % (len(values) + 1)] for n in range(count)], t)

    nanos = [-(2**63) + 10**9, 2**63 - 10**9, -(10**9) - 1, -(10**9) + 999_999, 0, 1, 1730597400123456789]
    return pa.table(
        {
            "id": pa.array(range(count), pa.int32()),
            "runs": pa.array([stretches[n // 700 % len(stretches)](n) for n in range(count)], pa.int64()),
            "flag": cycle([True, False], pa.bool_()),
            "tiny": cycle([-128, 127, 0], pa.int8()),
            "real": cycle([float("-inf"), 3.4028235e38, 0.5], pa.float32()),
            "long": cycle([decimal.Decimal(text) for text in SCALARS["DECIMAL(38, 10)"]], pa.decimal128(38, 10)),
            "day": cycle([datetime.date.min, datetime.date.max, datetime.date(1969, 12, 31)], pa.date32()),
            "wall": cycle(nanos, pa.timestamp("ns")),
            "instant": cycle(nanos, pa.timestamp("ns", "UTC")),
            "text": pa.array([None if n % 11 == 0 else "é" * (n % 40) + str(n) for n in range(count)]),
            "word": cycle(["", "b", "😀"], pa.string()),
            "bytes": cycle([b"", b"\xff\x00"], pa.binary()),
            "lists": cycle([[], [None, []], [[1, None], [2] * 9]], pa.list_(pa.list_(pa.int16()))),
            "map": cycle([[], [("k", {"x": None}), ("l", None)]], pa.map_(pa.string(), pa.struct([("x", pa.float64())]))),
        }
    )


@pytest.mark.parametrize(("version", "compression"), [("0.12", "zstd"), ("0.11", "zlib"), ("0.12", "snappy"), ("0.12", "lz4")])
def test_pyarrow_reads_what_is_imported_from_its_files(lakecomb, tmp_path, version, compression):
    written = arrow_rows(25_000)
    shape = {"stripe_size": 200_000, "dictionary_key_size_threshold": 0.5}
    pyarrow.orc.write_table(written, tmp_path / "rows.orc", file_version=version, compression=compression, **shape)
    lakecomb("import", tmp_path / "rows.orc", tmp_path / "t", "-o", "file.format=orc", "-o", f"file.compression={compression}")
    (file,) = tmp_path.glob("t/bucket-0/*.orc")
    assert pyarrow.orc.read_table(file).equals(pyarrow.orc.read_table(tmp_path / "rows.orc"))
    assert pyarrow.orc.read_table(file).drop_columns("map").equals(written.drop_columns("map"))


def test_a_time_that_orc_cannot_hold_is_refused(lakecomb, tmp_path):
    pyarrow.parquet.write_table(pa.table({"at": pa.array([-500], pa.timestamp("ms"))}), tmp_path / "rows.parquet")
    error = lakecomb("import", tmp_path / "rows.parquet", tmp_path / "t", "-o", "file.format=orc", status=3)["error"]
    assert "1969-12-31 23:59:59.5" in error and not list(tmp_path.glob("t/**/*.orc"))


def test_a_folder_that_spark_wrote_is_imported(spark, new_table, lakecomb, tmp_path):
    frame = spark.sql("select id, id % 3 p, date'1582-10-15' + int(id) d, map('k', array(id * 1.5)) m from range(100)")
    frame.write.partitionBy("p").orc(str(tmp_path / "new"))
    table = new_table()
    assert lakecomb("import", tmp_path / "new", table)["rows"] == 100
    assert table.sql("select id, p, d, m from $t order by id") == frame.collect()

    spark.sql("select date'1500-01-01' d").write.orc(str(tmp_path / "old"))
    assert "Julian calendar" in lakecomb("import", tmp_path / "old", new_table(), status=3)["error"]


def test_a_table_of_paimon_0_2(lakecomb, shared_tables, tmp_path):
    zipfile.ZipFile(shared_tables / "paimon" / "primary-key-orc-0.2.zip").extractall(tmp_path / "all")
    with keyed.start("2.1", tmp_path) as paimon:
        for n, schemas in enumerate(sorted(tmp_path.glob("all/**/schema"))):
            schemas.parent.rename(paimon.database / f"old{n}")
            rows = paimon.rows(f"old{n}")
            assert lakecomb("compact", paimon.database / f"old{n}", "--full")["verified"]
            assert rows and paimon.rows(f"old{n}") == rows
        assert paimon.rows("old0")
