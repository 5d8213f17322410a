"""Seeded values, with the ends of each type's range, go through each writer's every encoding, and then through import.

Verification reads through Lakecomb's own decoder, so only another reader can tell that a value changed.
"""

import decimal
import math
import random
import re
import struct

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = 5000
COMMON = {"PLAIN", "RLE"}
DELTAS = {"DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY"}


def whole(low, high):
    return [low, high, low + 1, high - 1, 0, 1], lambda r: r.randint(low, high)


def signed(bits):
    return whole(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def decimals(digits):
    ends, draw = whole(1 - 10**digits, 10**digits - 1)

    def scaled(n):
        return decimal.Decimal(f"{n}e-2")

    return pa.decimal128(digits, 2), [scaled(n) for n in ends], lambda r: scaled(draw(r))


def floats(code, least, most):
    def draw(r):
        value = struct.unpack(code, r.randbytes(struct.calcsize(code)))[0]
        return math.nan if math.isnan(value) else value

    return [-most, most, least, -least, 0.0, -0.0, math.inf, -math.inf, math.nan], draw


TYPES = {
    "flag": (pa.bool_(), [False, True], lambda r: r.random() < 0.5),
    **{f"i{bits}": (getattr(pa, f"int{bits}")(), *signed(bits)) for bits in [8, 16, 32, 64]},
    **{f"u{bits}": (getattr(pa, f"uint{bits}")(), *whole(0, 2**bits - 1)) for bits in [8, 16, 32, 64]},
    "f32": (pa.float32(), *floats("f", 2**-149, 3.4028234663852886e38)),
    "f64": (pa.float64(), *floats("d", 5e-324, 1.7976931348623157e308)),
    **{f"d{digits}": decimals(digits) for digits in [4, 9, 18, 38]},
    "day": (pa.date32(), *whole(-719162, 2932896)),
    "micros": (pa.timestamp("us", "UTC"), *whole(-62135596800 * 10**6, 253402300800 * 10**6 - 1)),
    "text": (
        pa.string(),
        ["", "\U0010ffff" * 3, "\0", "long " * 2000],
        lambda r: "shared é" + str(r.getrandbits(r.randint(1, 90))),
    ),
    "blob": (pa.binary(), [b"", b"\xff" * 70, b"\0"], lambda r: r.randbytes(r.randint(0, 20))),
}


@pytest.fixture(scope="module")
def rows():
    """Each type has a column of many values, one of few with nulls and long runs, and one of lists."""
    r, columns = random.Random(11), {}
    for name, (kind, ends, draw) in TYPES.items():
        many = [r.choice(ends) if r.random() < 0.05 else draw(r) for _ in range(ROWS)]
        few = [value for _ in range(ROWS) for value in [r.choice([None, *ends])] * r.choice([1, 1, 2, 40])][:ROWS]
        lists = [None if n % 11 == 0 else [r.choice([None, many[n]]) for _ in range(n % 4)] for n in range(ROWS)]
        columns |= {
            name: pa.array(many, kind),
            f"few_{name}": pa.array(few, kind),
            f"list_{name}": pa.array(lists, pa.list_(kind)),
        }
    return pa.table(columns)


def by_duckdb(version, dictionary):
    def write(rows, path, _):
        limit = "" if dictionary else ", dictionary_size_limit 1"
        duckdb.from_arrow(rows).query("t", f"copy t to '{path}' (parquet_version {version}, row_group_size 2048{limit})")

    return write


def by_pyarrow(page_version, encodings=None):
    """The encodings are by physical type. With none, a dictionary is used until it is full."""

    def write(rows, path, _):
        options = {"data_page_version": page_version, "data_page_size": 4000, "store_decimal_as_integer": page_version == "2.0"}
        pq.write_table(rows, path, dictionary_pagesize_limit=8000, write_batch_size=300, **options)
        if encodings:
            chosen = {leaf.path: encodings.get(leaf.physical_type, "PLAIN") for leaf in pq.ParquetFile(path).schema}
            pq.write_table(rows, path, use_dictionary=False, column_encoding=chosen, **options)

    return write


def by_polars(rows, path, _):
    polars.from_arrow(rows).write_parquet(path, data_page_size=4000, row_group_size=3000)


def by_java(version, dictionary):
    def write(rows, path, spark):
        pq.write_table(rows, plain := path.with_name("plain.parquet"))
        options = {"parquet.writer.version": version, "parquet.enable.dictionary": dictionary, "parquet.page.size": 4000}
        options |= {"parquet.dictionary.page.size": 8000}
        spark.conf.set("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
        spark.read.parquet(str(plain)).coalesce(1).write.options(**options).parquet(str(path.parent / "spark"))
        spark.conf.unset("spark.sql.parquet.outputTimestampType")
        next(path.parent.glob("spark/*.parquet")).rename(path)

    return write


NUMBERS = dict.fromkeys(["INT32", "INT64"], "DELTA_BINARY_PACKED")
SPLIT = dict.fromkeys(["INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"], "BYTE_STREAM_SPLIT")
PREFIXES = dict.fromkeys(["BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"], "DELTA_BYTE_ARRAY")
WRITERS = {
    "duckdb-v1": (by_duckdb("V1", True), {"PLAIN", "PLAIN_DICTIONARY"}),
    "duckdb-v2": (by_duckdb("V2", True), DELTAS | {"RLE_DICTIONARY", "BYTE_STREAM_SPLIT"}),
    "duckdb-v2-no-dictionary": (by_duckdb("V2", False), DELTAS),
    "pyarrow-v1": (by_pyarrow("1.0"), COMMON | {"RLE_DICTIONARY"}),
    "pyarrow-v2": (by_pyarrow("2.0"), COMMON | {"RLE_DICTIONARY"}),
    "pyarrow-deltas": (by_pyarrow("2.0", NUMBERS | {"BYTE_ARRAY": "DELTA_LENGTH_BYTE_ARRAY", "BOOLEAN": "RLE"}), DELTAS),
    "pyarrow-prefixes": (by_pyarrow("1.0", NUMBERS | PREFIXES), {"DELTA_BYTE_ARRAY"}),
    "pyarrow-split": (by_pyarrow("1.0", SPLIT), {"BYTE_STREAM_SPLIT"}),
    "polars": (by_polars, COMMON | {"RLE_DICTIONARY"}),
    "java-v1": (by_java("v1", True), COMMON | {"PLAIN_DICTIONARY"}),
    "java-v2": (by_java("v2", True), {"RLE_DICTIONARY", "DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"}),
    "java-v2-no-dictionary": (by_java("v2", False), {"PLAIN", "DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"}),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_value_survives(rows, spark, lakecomb, tmp_path, writer):
    write, encodings = WRITERS[writer]
    write(rows, source := tmp_path / "source.parquet", spark)
    group = pq.read_metadata(source).row_group(0)
    assert encodings <= {encoding for n in range(group.num_columns) for encoding in group.column(n).encodings}

    lakecomb("import", source, tmp_path / "table")
    (file,) = (tmp_path / "table").rglob("*.parquet")
    imported = pq.read_table(file).cast(rows.schema)
    # DuckDB's dictionaries take the two zeros for one value, so what counts is what it reads from its own file.
    wanted = duckdb.read_parquet(str(source)).to_arrow_table().cast(rows.schema) if writer.startswith("duckdb") else rows
    # Their text tells apart what == does not: the zeros, and NaN.
    assert [name for name in rows.column_names if repr(imported[name].to_pylist()) != repr(wanted[name].to_pylist())] == []


def number_frames(data):
    """Finds the zstd frames that Lakecomb makes itself, by their header and the way they first spell an offset."""
    for found in re.finditer(rb"\x28\xb5\x2f\xfd\xa0", data):
        end, blocks = found.end() + 4, []
        while not blocks or not blocks[-1][0] & 1:
            size = int.from_bytes(data[end : end + 3], "little") >> 3
            blocks.append(data[end : end + 3 + size])
            end += 3 + size
        if any(block.endswith(b"\xdb\xb6\x6d\x01") for block in blocks):
            yield data[found.start() : end]


def test_every_zstd_decoder_reads_pages_of_numbers(spark, lakecomb, tmp_path):
    r, count = random.Random(5), 40_000
    columns = {f"bits{bits}": [r.getrandbits(bits) for _ in range(count)] for bits in [17, 24, 29, 32, 40]}
    columns["negative"] = [-1 - n for n in columns["bits24"]]
    columns["sparse"] = [n if n % 4 else None for n in columns["bits24"]]
    columns["lists"] = [[r.getrandbits(24) for _ in range(n % 4)] for n in range(count)]
    pq.write_table(wanted := pa.table(columns), source := tmp_path / "source.parquet")
    lakecomb("import", source, tmp_path / "table")
    (file,) = (tmp_path / "table").rglob("*.parquet")

    readers = {
        "pyarrow": pq.read_table(file),
        "DuckDB": duckdb.read_parquet(str(file)).to_arrow_table(),
        "Polars": polars.read_parquet(file).to_arrow(),
        "Spark": spark.read.parquet(str(file)).coalesce(1).toArrow(),
    }
    assert [name for name, got in readers.items() if got.to_pydict() != wanted.to_pydict()] == []

    # Trino decodes zstd with a library of its own, which Spark happens to ship.
    frames, java = list(number_frames(file.read_bytes())), spark._jvm
    assert len(frames) >= 12
    for frame in frames:
        page = java.io.airlift.compress.zstd.ZstdInputStream(java.java.io.ByteArrayInputStream(frame)).readAllBytes()
        assert page == pa.decompress(frame, int.from_bytes(frame[5:9], "little"), "zstd", asbytes=True)
