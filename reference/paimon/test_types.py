"""Every column type and every layout, on tables that Spark writes and reads."""

import shutil

import pyarrow.parquet as pq
import pytest


def some(salt, n):
    return f"pmod(xxhash64(id, {salt}), {n})"


def or_null(salt, value):
    return f"if({some(salt + 1000, 11)} = 0, null, {value})"


def special(salt, kind):
    odd = ", ".join(f"{kind}('{text}')" for text in ["NaN", "Infinity", "-Infinity", "-0.0", "0.0"])
    return f"if({some(salt, 40)} < 5, array({odd})[{some(salt, 40)}], {kind}(({some(salt + 1, 20001)} - 10000) / 8))"


MICROS = f"({some(20, 4_000_000_000_000_000)} - 1000000000000000)"
LONG_TEXT = "a long common prefix that outlasts sixteen characters "

# For each column: its type, its values, and filters that must find something.
COLUMNS = {
    "flag": ("boolean", f"{some(1, 10)} = 0", ["flag", "flag = false"]),
    "tiny": ("tinyint", f"tinyint({some(2, 256)} - 128)", ["tiny < -120", "tiny = 127"]),
    "small": ("smallint", f"smallint({some(3, 65536)} - 32768)", ["small < -30000", "small > 32000"]),
    "whole": ("int", "int(hash(id))", ["whole < -2000000000", "whole between 0 and 50000000"]),
    "big": ("bigint", "xxhash64(id)", ["big < -9000000000000000000", "big > 9000000000000000000"]),
    "single": ("float", special(4, "float"), ["single > float(1200)", "single < float(-1200)", "single = float('NaN')"]),
    "real": (
        "double",
        special(6, "double"),
        ["real > 1200D", "real < -1200D", "real = double('NaN')", "real between -1D and 1D"],
    ),
    "cents": ("decimal(9, 2)", f"({some(8, 400)} - 200) / 100", ["cents = -0.01", "cents > 1.95"]),
    "money": ("decimal(18, 4)", f"({some(9, 10**12)} - {5 * 10**11}) * 0.0001", ["money < -49000000", "money > 49000000.5"]),
    "huge": ("decimal(38, 10)", "xxhash64(id, 10)::decimal(19, 0) * 1234567.0000001", ["huge < -1e25BD", "huge > 1e25BD"]),
    "wide": ("decimal(21, 1)", f"({some(11, 600)} - 300) * 0.5", ["wide = -64.5", "wide >= 128.0"]),
    "word": (
        "string",
        f"array('', 'a', 'é', '日本語', '😀', 'seven77', 'eight888')[{some(12, 7)}]",
        ["word = ''", "word >= '日'"],
    ),
    "text": ("string", f"'{LONG_TEXT}' || {some(13, 9000)}", [f"text > '{LONG_TEXT}98'", f"text like '{LONG_TEXT}12%'"]),
    "edge": ("string", f"repeat('\U0010ffff', 15 + {some(14, 4)}) || id", ["edge > repeat('\U0010ffff', 18)"]),
    "short": ("varchar(5)", f"string({some(15, 500)})", ["short < '11'"]),
    "fixed": ("char(4)", f"string({some(16, 50)})", ["fixed = '7'"]),
    "raw": ("binary", "unhex(md5(string(id)))", ["raw > X'F0'", "raw < X'08'", "raw between X'70' and X'90'"]),
    "day": ("date", f"date_add(date '1960-01-01', int({some(17, 30000)}))", ["day < '1962-01-01'", "day > '2040-01-01'"]),
    "instant": ("timestamp", f"timestamp_micros({MICROS})", ["instant < '1940-01-01'", "instant > '2063-01-01'"]),
    "clock": (
        "timestamp_ntz",
        f"timestamp_ntz '2026-01-01' + make_dt_interval(0, 0, 0, {some(21, 900)} / 1000000)",
        ["clock < timestamp_ntz '2026-01-01 00:00:00.000020'", "clock > timestamp_ntz '2026-01-01 00:00:00.000880'"],
    ),
    "list": ("array<int>", f"slice(array(int(id), null, 3), 1, int({some(22, 4)}))", []),
    "pairs": ("map<string, double>", f"if({some(23, 5)} = 0, map(), map('a', double(id), 'b', null))", []),
    "record": ("struct<a: int, b: string>", f"named_struct('a', {or_null(24, 'int(id)')}, 'b', string(id))", ["record.a < 30"]),
    "deep": (
        "array<struct<tags: map<int, array<string>>, at: date>>",
        f"array_repeat(named_struct('tags', map(1, array('x', null), 2, array(), 3, null), 'at', null), int({some(25, 3)}))",
        [],
    ),
    "json": ("variant", """parse_json('{"n": ' || id || ', "tags": ["a", null]}')""", []),
}

DEFINITION = "id bigint not null, " + ", ".join(f"{name} {kind}" for name, (kind, _, _) in COLUMNS.items())
VALUES = "id, " + ", ".join(or_null(100 + n, value) for n, (_, value, _) in enumerate(COLUMNS.values()))
FILTERS = [condition for _, _, conditions in COLUMNS.values() for condition in conditions]
FILTERS += [f"{name} is null" for name in ["flag", "real", "huge", "text", "clock", "list", "record"]] + ["wide is not null"]


@pytest.fixture(scope="module")
def original(new_table):
    table = new_table(DEFINITION)
    table.insert(VALUES, 0, 3000, slices=6)
    table.insert(VALUES, 0, 200)  # duplicates
    return table


@pytest.fixture
def table(original, new_table):
    copy = new_table()
    shutil.copytree(original.path, copy.path)
    return copy


@pytest.mark.parametrize(
    ("layout", "by"),
    [
        ("sort", "flag,real,text"),
        ("zorder", "cents,text,clock"),
        ("hilbert", "single,huge,raw,day"),
        ("kd", "tiny,small,whole,big,money,wide,word,instant"),
    ],
)
def test_rows_survive_every_filter(table, lakecomb, layout, by):
    result = table.optimize(lakecomb, "--layout", layout, "--by", by, "--full", "--target-file-size", "36kb")
    assert result["after"]["files"] >= 8
    table.check_filters(FILTERS)


@pytest.mark.parametrize("flags", [["--layout", "pack"], ["--by", "text,real"], ["--layout", "hilbert", "--by", "huge,clock"]])
def test_every_type_passes_through_temporary_files(table, lakecomb, flags):
    table.optimize(lakecomb, *flags, "--memory", "256kb")
    table.check_filters(FILTERS)


@pytest.mark.parametrize("layout", ["pack", "stitch"])
def test_spark_goes_on_after_a_merge(table, lakecomb, layout):
    order = table.sql("select id from $t")
    result = table.optimize(lakecomb, "--layout", layout)
    assert result["after"]["files"] == 1 and "packed" not in result
    assert table.sql("select id from $t") == order
    table.check_filters(FILTERS)
    table.check_life_goes_on(VALUES)


@pytest.mark.parametrize("column", ["real", "huge", "text", "raw", "clock", "word"])
def test_sort_order_is_sparks(table, lakecomb, column):
    lakecomb("optimize", table, "--layout", "sort", "--by", f"{column},id")
    assert table.sql("select id from $t") == table.sql(f"select id from $t order by {column}, id")


def test_stitching_moves_page_indexes_and_packs_what_it_must(new_table, lakecomb):
    table = new_table("id bigint, n int, real double", options={"deletion-vectors.enabled": "true"})
    table.insert("id, int(id), id", 0, 10)
    table.sql("alter table $t add column text string")
    table.insert("id, if(id % 3 = 0, null, int(id)), if(id = 77777, double('NaN'), id), string(id)", 10, 150000, 3)
    table.sql("delete from $t where id = 20")
    result = table.optimize(lakecomb, "--layout", "stitch")
    assert sorted(file["reason"] for file in result["packed"]) == [
        "it was written with an older schema",
        "some of its rows are deleted",
    ]
    assert sorted(pq.ParquetFile(file.file_path).num_row_groups for file in table.files()) == [1, 2]
    table.check_filters(["n = 130000", "n is null and id > 149000", "real > 149990D", "text = '99999'", "text is null"])


def test_page_indexes_lose_no_row(new_table, lakecomb):
    table = new_table("id bigint, n int, text string, real double, list array<int>, money decimal(25, 2)")
    n = "if(id % 3 = 0, null, int(id))"
    table.insert(
        f"id, {n}, repeat('x', 70) || (1000000 + id), if(id = 77777, double('NaN'), id), array({n}), id - 70000", 0, 150000, 3
    )
    lakecomb("optimize", table, "--by", "n")
    (file,) = table.files()
    group = pq.ParquetFile(file.file_path).metadata.row_group(0)
    chunks = {group.column(i).path_in_schema: group.column(i) for i in range(group.num_columns)}
    assert all(chunk.has_offset_index for chunk in chunks.values())
    assert [name for name, chunk in chunks.items() if not chunk.has_column_index] == ["real"]  # it has a NaN
    assert (chunks["n"].statistics.min, chunks["n"].statistics.max, chunks["n"].statistics.null_count) == (1, 149999, 50000)
    ids = [field.metadata[b"PARQUET:field_id"] for field in pq.read_schema(file.file_path)]
    assert ids == [b"0", b"1", b"2", b"3", b"4", b"5"]
    table.check_filters(
        ["n = 100000", "n < 5", "n > 149990", "n is null and id > 149000", "real > 149990D", "money between -3 and 3"]
        + ["text = repeat('x', 70) || '1123457'", "n = 60001 and list[0] = 60001"]
    )


@pytest.mark.parametrize("layout", ["zorder", "hilbert", "kd"])
@pytest.mark.parametrize("count", [8, 9, 16])
def test_many_columns(many_columns, new_table, lakecomb, layout, count):
    table = new_table()
    shutil.copytree(many_columns.path, table.path)
    by = ",".join(f"c{n}" for n in range(count))
    result = lakecomb("optimize", table, "--layout", layout, "--by", by, "--full", "--target-file-size", "16kb")
    assert table.rows() == many_columns.known_rows
    assert pq.read_schema(table.files()[0].file_path).names == ["id", *(f"c{n}" for n in range(16))]  # no key is stored
    corner = " and ".join(f"c{n} < 400" for n in range(count))
    assert table.files_read(corner) <= result["after"]["files"] / 2


@pytest.fixture(scope="module")
def many_columns(new_table):
    table = new_table("id bigint, " + ", ".join(f"c{n} int" for n in range(16)))
    table.insert("id, " + ", ".join(f"int({some(n, 1000)})" for n in range(16)), 0, 12000, slices=4)
    table.known_rows = table.rows()
    return table
