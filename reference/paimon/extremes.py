"""Columns of every type, with values at the ends of their ranges, as Keyed.java takes them."""

import os

from histories import array_of, map_of, row_type

DAY = 86_400_000
# Milliseconds: the year 1, the switch of calendars, both sides of 1900 and 1970, an hour that Los Angeles has twice, 9999.
MILLIS = [
    -719162 * DAY,
    -141427 * DAY - 1,
    -25568 * DAY + 5,
    -25566 * DAY,
    -1001,
    -1000,
    0,
    999,
    1730597400123,
    2932897 * DAY - 1,
]
FLOATS = ["0.0", "-0.0", "1.5", "-2.25", "NaN", "Infinity", "-Infinity", "1.4E-45", "3.4028235E38"]
SCALARS = {
    "BOOLEAN": [True, False],
    "TINYINT": [-128, 127, 0, -1, 5],
    "SMALLINT": [-(2**15), 2**15 - 1, 0, -1, 300],
    "INT": [-(2**31), 2**31 - 1, 0, -1, 70000],
    "BIGINT": [1 - 2**63, 2**63 - 1, 0, -1, 2**40],
    "FLOAT": FLOATS,
    "DOUBLE": [*FLOATS, "4.9E-324", "-1.7976931348623157E308"],
    "DECIMAL(18, 4)": ["99999999999999.9999", "-99999999999999.9999", "0", "0.0001", "-12.5", "1000"],
    "DECIMAL(38, 10)": [
        "9" * 28 + "." + "9" * 10,
        "-" + "9" * 28 + "." + "9" * 10,
        "0",
        "-0.0000000001",
        "922337203.6854775808",
        "100",
    ],
    "DATE": [-719162, 2932896, -141428, -141427, -1, 0, 20000],
    "TIME(3)": [0, DAY - 1, 3_600_000],
    "TIMESTAMP(3)": [[ms, 0] for ms in MILLIS],
    "TIMESTAMP(6)": [[ms, n % 2 * 999_000] for n, ms in enumerate(MILLIS)],
    "TIMESTAMP(9)": [[ms, n % 2 * 999_999] for n, ms in enumerate(MILLIS)],
    "TIMESTAMP(6) WITH LOCAL TIME ZONE": [[ms, n % 2 * 1000] for n, ms in enumerate(MILLIS)],
    "STRING": ["", " ", "a", "é", "zebra", "\x00", "long " * 300, "😀"],
    "VARCHAR(3)": ["", "abc", "ééé", "b "],
    "CHAR(3)": ["", "abc", "é", " b"],
    "BYTES": ["", "00", "ff01", "7f80"],
}
ITEM = row_type(("n", "INT"), ("tags", array_of("STRING")))
NESTED = [
    (array_of("BOOLEAN"), [[], [None], [True, False, None] * 5]),
    (map_of(array_of("DECIMAL(5, 2)")), [[], [["", None]], [["a", []], ["b", ["1.25", None]]]]),
    (array_of(array_of(ITEM)), [[[], None], [[None, [None, None]], [[1, []], [2, ["x", None]]]]]),
    (ITEM, [[None, None], [7, ["y"]]]),
]


def columns_of(kinds):
    """An id, a partition, and a column of each kind, which is a type with its values."""
    return [["id", "INT"], ["p", "INT"], *([f"c{n}", t] for n, (t, _) in enumerate(kinds))]


def rows_of(kinds, ids, partitions=1):
    """Each of several partitions has only two of a column's values, or one and null."""

    def value(values, n):
        place = n * 7 // 3 if partitions == 1 else n % partitions + n // partitions % 2
        return [*values, None][place % (len(values) + 1)]

    return [[n, n % partitions, *(value(values, n) for _, values in kinds)] for n in ids]


def filters_of(kinds):
    """Equality, range, IN and null filters on every column. With LAKECOMB_TEST_ALL=1, each value gets every comparison."""
    filters = []
    for n, (_, values) in enumerate(kinds):
        filters += [["isNull", f"c{n}", []], ["isNotNull", f"c{n}", []], ["in", f"c{n}", values[:2]]]
        others = ["notEqual", "lessThan", "greaterOrEqual"]
        for place, value in enumerate(values):
            methods = others if os.environ.get("LAKECOMB_TEST_ALL") else others[place : place + 1]
            filters += [[method, f"c{n}", [value]] for method in ["equal", *methods]]
    return filters
