"""Seeded schemas, options and writes for primary-key tables. Values are as Keyed.java takes them."""

import itertools
import json
import random
import time
import zlib
from dataclasses import dataclass, field
from decimal import Decimal

WORDS = ["", " ", "a", "b", "a,b", "é", "zebra", "\uffee", "😀", "a long word that statistics cut short"]
FLOATS = ["0.0", "-0.0", "1.5", "-2.25", "0.1", "3.3E10", "NaN", "Infinity"]
SERIAL = itertools.count(100)
# The milliseconds between two times. None lies in the last second before 1970, which Paimon's ORC moves by a second.
STEP = 1001


def row_type(*fields):
    return {"type": "ROW", "fields": [{"id": next(SERIAL), "name": name, "type": t} for name, t in fields]}


def array_of(element):
    return {"type": "ARRAY", "element": element}


def map_of(value):
    return {"type": "MAP", "key": "STRING NOT NULL", "value": value}


ITEM = row_type(("k", "INT"), ("seq", "INT"), ("v", "STRING"))
NUMBERS = ["SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(12, 2)", "DECIMAL(30, 4)"]
ORDERED = [*NUMBERS, "TINYINT", "STRING", "DATE", "TIMESTAMP(3)", "TIMESTAMP(6)"]
ANY = [*ORDERED, "BOOLEAN", "BYTES", "TIME(3)", array_of("INT"), map_of("BIGINT"), ITEM, array_of(ITEM)]
KEYS = ["INT", "BIGINT", "STRING", "BYTES", "DECIMAL(12, 2)", "DECIMAL(30, 4)", "DATE", "TIMESTAMP(6)"]

# Each function with its types, whether it can take a value back, and the release from which it folds as today.
FUNCTIONS = {
    "last_value": (ANY, True, "1.0"),
    "last_non_null_value": (ANY, True, "1.0"),
    "first_value": (ANY, False, "1.0"),
    "first_non_null_value": (ANY, False, "1.0"),
    "min": (ORDERED, False, "1.0"),
    "max": (ORDERED, False, "1.0"),
    "bool_and": (["BOOLEAN"], False, "1.0"),
    "bool_or": (["BOOLEAN"], False, "1.0"),
    "sum": (NUMBERS, True, "1.0"),
    "product": (["BIGINT", "DOUBLE", "FLOAT", "DECIMAL(30, 4)"], True, "1.0"),
    "listagg": (["STRING"], False, "2.1"),
    "collect": ([array_of("INT"), array_of("STRING")], True, "2.1"),
    "merge_map": ([map_of("BIGINT")], True, "1.3"),
    "merge_map_with_keytime": ([map_of(row_type(("v", "INT"), ("at", "STRING")))], False, "2.1"),
    "nested_update": ([array_of(ITEM)], True, "2.1"),
    "nested_partial_update": ([array_of(ITEM)], False, "2.1"),
    "rbm32": (["BYTES"], False, "1.0"),
    "rbm64": (["BYTES"], False, "1.0"),
}


@dataclass
class Column:
    name: str
    type: object
    function: str = ""
    unordered: bool = False
    """Set for a list that Java leaves in the order of a hash table."""


def key_value(t, n):
    """The nth value of a key column. They lie on both sides of zero, and of the byte 128."""
    n -= 20
    if t in ("STRING", "BYTES"):
        text = ["", "é", "key with a long shared beginning "][n % 3] + str(n)
        return text if t == "STRING" else text.encode().hex()
    if t.startswith("DECIMAL"):
        return f"{Decimal(n * 1237).scaleb(-2):.{t[-2]}f}"
    if t.startswith("TIMESTAMP"):
        return [n // 3 * STEP, n % 3 * 1000]
    return n * 10**12 if t == "BIGINT" else n


@dataclass
class History:
    """A table's definition, and a source of what happens to it."""

    random: random.Random
    release: str
    columns: list = field(default_factory=list)
    keys: list = field(default_factory=list)
    options: dict = field(default_factory=dict)
    kinds: list = field(default_factory=lambda: ["+I", "+U"])

    @classmethod
    def draw(cls, seed, release):
        history = cls(random.Random(f"{release} {seed}"), release)
        history.draw_layout()
        history.draw_engine()
        history.draw_reading()
        history.draw_files()
        return history

    def maybe(self, chance, since="1.0"):
        return self.random.random() < chance and self.release >= since

    def add(self, t, prefix="c", function=""):
        name = {"rbm32": "bits32", "rbm64": "bits64"}.get(function, f"{prefix}{len(self.columns)}")
        self.columns.append(Column(name, t, function))
        return self.columns[-1]

    def draw_layout(self):
        # Paimon 1 orders binary keys as signed bytes.
        types = [t for t in KEYS if t != "BYTES" or self.release >= "2"]
        self.keys = [self.add(self.random.choice(types), "k") for _ in range(self.random.choice([1, 1, 2]))]
        if self.maybe(0.3):
            self.keys.append(self.add(self.random.choice(["INT", "STRING"]), "p"))
            self.options["partition"] = self.keys[-1].name
        self.options["primary-key"] = ",".join(key.name for key in self.keys)
        self.options |= {"bucket": self.random.choice([1, 1, 2, -1]), "write-only": "true"}
        self.options["num-sorted-run.compaction-trigger"] = self.random.choice([2, 3, 3, 5])
        self.options["compaction.max-size-amplification-percent"] = self.random.choice([200, 2000])
        self.options["write-buffer-size"] = "1mb"

    def draw_engine(self):
        engine = self.random.choice(
            ["deduplicate", "first-row", "partial-update", "partial-update", "aggregation", "aggregation"]
        )
        self.options["merge-engine"] = engine
        # Paimon 1.0 folds the columns of sequence.field like any other.
        if engine != "first-row" and self.maybe(0.25, "1.3" if engine == "aggregation" else "1.0"):
            types = ["INT", "STRING", "TIMESTAMP(3)"] + ["DOUBLE"] * (self.release >= "2")
            self.options["sequence.field"] = ",".join(
                self.add(self.random.choice(types), "s").name for _ in range(self.random.randint(1, 2))
            )
            if self.maybe(0.3, "1.3"):
                self.options["sequence.field.sort-order"] = "descending"
        for _ in range(self.random.randint(1, 3)):
            self.add(self.random.choice(ANY))
        retracts = engine == "deduplicate"
        if engine == "aggregation":
            retracts = self.maybe(0.6)
            if retracts and self.maybe(0.3, "2.1"):
                self.options["aggregation.remove-record-on-delete"] = "true"
                self.kinds.append("-D")
                retracts = False
            self.draw_functions(self.random.randint(1, 5), retracts)
        elif engine == "partial-update":
            retracts = self.draw_groups()
        if not retracts and "-D" not in self.kinds and self.maybe(0.3):
            self.options["ignore-delete"] = "true"
            retracts = True
        self.kinds += ["+I", "+I", "-U", "-D"] * retracts

    def draw_functions(self, count, retracts):
        names = [name for name, (_, _, since) in FUNCTIONS.items() if self.release >= since]
        taken = {column.function for column in self.columns}
        columns = []
        for name in self.random.sample([name for name in names if name not in taken], count):
            types, can_retract, _ = FUNCTIONS[name]
            if self.release < "2":  # it compares floats in another way, and its decimal product has no scale
                types = [t for t in types if t not in ("FLOAT", "DOUBLE", "DECIMAL(30, 4)") or name == "sum"]
            column = self.add(self.random.choice(types), function=name)
            prefix = f"fields.{column.name}."
            self.options[prefix + "aggregate-function"] = name
            can_retract = can_retract and (name != "product" or self.release > "1.0")  # which divides nothing by a value
            if retracts and (not can_retract or self.maybe(0.2)):
                self.options[prefix + "ignore-retract"] = "true"
            self.options |= {prefix + key: value for key, value in self.function_options(column).items()}
            columns.append(column)
        return columns

    def function_options(self, column):
        options = {}
        if column.function in ("listagg", "collect") and self.maybe(0.5):
            options["distinct"] = "true"
        if column.function == "listagg" and self.maybe(0.5):
            options["list-agg-delimiter"] = "|"
        if column.function == "nested_partial_update" or column.function == "nested_update" and self.maybe(0.7):
            options |= {"nested-key": "k", "nested-key-null-strategy": self.random.choice(["merge", "ignore"])}
            if column.function == "nested_update" and self.maybe(0.5):
                options["nested-sequence-field"] = "seq"
        elif column.function == "nested_update" and self.maybe(0.5):
            options["count-limit"] = 4
        column.unordered = "nested-key" in options or column.function == "collect" and "distinct" in options
        return options

    def draw_groups(self):
        """Returns whether the table takes retractions."""
        retracts = self.maybe(0.6, "2.1")
        if self.maybe(0.4):
            if retracts:
                self.options["partial-update.remove-record-on-delete"] = "true"
            return retracts
        for _ in range(self.random.randint(1, 2)):
            order = [self.add(self.random.choice(["INT", "TIMESTAMP(3)"]), "g").name for _ in range(self.random.randint(1, 2))]
            members = [self.add(self.random.choice(ANY), "m")]
            members += self.draw_functions(self.random.randint(0, 2) * (self.release >= "2"), retracts)
            self.options[f"fields.{','.join(order)}.sequence-group"] = ",".join(member.name for member in members)
            if retracts and self.maybe(0.3):
                self.options["partial-update.remove-record-on-sequence-group"] = order[0]
        return retracts

    def draw_reading(self):
        first_row = self.options["merge-engine"] == "first-row"
        producer = self.random.choice(
            ["none", "lookup"] if first_row else ["none", "input", "lookup", "lookup", "full-compaction"]
        )
        self.options["changelog-producer"] = producer
        comparable = not any(c.unordered or c.function[:3] in ("rbm", "mer") for c in self.columns)
        if producer in ("lookup", "full-compaction") and comparable and self.maybe(0.4, "2.1"):
            self.options["changelog-producer.row-deduplicate"] = "true"
            if self.maybe(0.5):
                self.options["changelog-producer.row-deduplicate-ignore-fields"] = self.columns[-1].name
        if not first_row and producer != "full-compaction":
            if self.maybe(0.35):
                self.options["deletion-vectors.enabled"] = "true"
                self.options["deletion-vectors.bitmap64"] = self.maybe(0.3, "1.3")
            elif self.maybe(0.15):
                self.options["force-lookup"] = "true"
        # A late update that was looked up ties with the row beneath it, and Paimon 1 then keeps either of them.
        looks_up = producer == "lookup" or "force-lookup" in self.options
        if self.release < "2" and looks_up and self.options["merge-engine"] in ("partial-update", "aggregation"):
            self.options.pop("sequence.field", None)
        if self.options["merge-engine"] == "deduplicate" and self.maybe(0.25, "2.1"):
            self.options |= {"record-level.time-field": self.add("BIGINT", "t").name, "record-level.expire-time": "1 d"}

    def draw_files(self):
        self.options["file.format"] = self.random.choice(["parquet", "parquet", "avro"])
        if self.maybe(0.15, "1.3"):
            self.options["file.format.per.level"] = "0:avro"
        if self.maybe(0.2, "1.3"):
            self.options["data-file.thin-mode"] = "true"
        if self.maybe(0.3, "2.1"):  # then no file is small, and those that overlap nothing are moved
            self.options |= {"target-file-size": "1 mb", "compaction.small-file-ratio": "0.0001"}
        if self.maybe(0.15):
            self.options["metadata.stats-mode"] = self.random.choice(["none", "counts", "full"])
        if self.maybe(0.2):
            self.options["file.compression"] = "snappy"
        if self.maybe(0.3):
            self.options["file.format"] = "orc"
        if self.maybe(0.2) and self.keys[0].type in ("INT", "BIGINT", "STRING", "DATE"):
            self.options[f"file-index.{self.random.choice(['bitmap', 'bloom-filter'])}.columns"] = self.keys[0].name

    def definition(self):
        return {"columns": [[column.name, column.type] for column in self.columns], "options": self.options}

    def value(self, t, column=None):
        draw = self.random
        if draw.random() < 0.2:
            return None
        if column and column.name[0] == "t":
            return int(time.time()) // 3600 * 3600 - draw.choice([0, 0, 0, 3 * 86400])
        if column and column.function.startswith("rbm"):
            return [int(column.function[3:]), *(draw.randrange(2 ** draw.choice([4, 17, 31])) for _ in range(draw.randint(1, 4)))]
        if column and column.function == "product":
            whole = [1, -1] if "-U" in self.kinds else [1, -1, 1, 2]  # a half is 0, which cannot be divided out
            return draw.choice(whole) if t == "BIGINT" else draw.choice(["0.5", "-1.25", "2.0", "1.0"])
        return self.nested(t) if isinstance(t, dict) else self.scalar(t)

    def nested(self, t):
        if t["type"] == "ROW":
            return [self.value(f["type"]) for f in t["fields"]]
        if t["type"] == "MAP":
            return [[key, self.value(t["value"])] for key in self.random.sample(WORDS, self.random.randint(0, 3))]
        return [self.value(t["element"]) for _ in range(self.random.randint(0, 3))]

    def scalar(self, t):
        draw = self.random
        n = draw.randint(-3, 3)
        if t.startswith("DECIMAL"):
            return f"{n}.25"
        if t.startswith("TIMESTAMP"):
            return [n * STEP, draw.choice([0, 5000]) * (t != "TIMESTAMP(3)")]
        choices = {"STRING": WORDS, "FLOAT": FLOATS, "DOUBLE": FLOATS, "BYTES": ["", "00", "ff01"], "BOOLEAN": [True, False]}
        return draw.choice(choices[t]) if t in choices else abs(n) if t == "TIME(3)" else n

    def rows(self):
        """One commit. Its keys are from a range of their own, so some files overlap and some do not."""
        first = self.random.randrange(0, 60, 10)
        width = self.random.choice([3, 10, 10, 40])
        rows = []
        for _ in range(self.random.choice([1, 8, 25, 60])):
            n = first + self.random.randrange(width)
            key = [key_value(c.type, n % 2 if c.name[0] == "p" else n // (3 if i else 1)) for i, c in enumerate(self.keys)]
            values = key + [self.value(column.type, column) for column in self.columns[len(key) :]]
            rows.append([self.random.choice(self.kinds), zlib.crc32(json.dumps(key).encode()) % 2, values])
        return rows

    def alteration(self):
        """A change of the columns that has no options to change with it."""
        free = [c for c in self.columns if c.name[0] == "c" and not any(c.name in f"{k}{v}" for k, v in self.options.items())]
        column = self.random.choice(free) if free else None
        action = self.random.choice(["add", "rename", "drop", "retype"])
        if column and action == "retype" and column.type in ("SMALLINT", "INT"):
            column.type = "BIGINT"
            return ["retype", column.name, "BIGINT"]
        name = f"c{next(SERIAL)}"
        if column and action == "rename":
            old, column.name = column.name, name
            return ["rename", old, name]
        if len(free) > 1 and action == "drop":
            self.columns.remove(column)
            return ["drop", column.name]
        self.columns.append(Column(name, self.random.choice(ORDERED)))
        return ["add", name, self.columns[-1].type]

    def canonical(self, rows):
        """Rows in the order of their keys, with each key's in their own order."""
        for _, values in rows:
            for i, column in enumerate(self.columns):
                if column.unordered and values[i]:
                    values[i].sort(key=json.dumps)
        return sorted(rows, key=lambda row: json.dumps(row[1][: len(self.keys)]))
