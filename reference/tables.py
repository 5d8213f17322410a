"""What the tests do to a table, through the binary and through Spark."""

import json
import re
import subprocess
from collections import Counter
from datetime import datetime

import fastavro


class Lakecomb:
    def __init__(self, binary):
        self.binary = binary

    def __call__(self, *args, status=0):
        done = subprocess.run([self.binary, *map(str, args), "--json"], capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def avro(path):
    with path.open("rb") as file:
        return list(fastavro.reader(file))


def snapshot(table_path, version=None):
    version = version or max(int(path.name.removeprefix("snapshot-")) for path in table_path.glob("snapshot/snapshot-*"))
    return json.loads((table_path / "snapshot" / f"snapshot-{version}").read_text())


class SparkTable:
    def __init__(self, spark, warehouse, name):
        self.spark, self.name, self.path = spark, name, warehouse / "db.db" / name

    def __str__(self):
        return str(self.path)

    def sql(self, statement):
        """Runs a statement in which $t stands for the table."""
        return self.spark.sql(re.sub(r"\$t(?![a-z])", self.name, statement)).collect()

    def create(self, columns, partitioned_by, options):
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in {"write-only": "true", **options}.items())
        partitions = f"partitioned by ({partitioned_by})" if partitioned_by else ""
        self.sql(f"create table $t ({columns}) {partitions} tblproperties ({properties})")

    def insert(self, values, first, last, slices=1):
        """Commits a row for each id in a range, in that many files a partition."""
        self.sql(f"insert into $t select {values} from range({first}, {last}, 1, {slices})")

    def rows(self, source="$t"):
        """The rows with their counts. Their text tells apart what == does not: the zeros, and NaN."""
        return Counter(map(repr, self.sql(f"select * from {source}")))

    def rows_between(self, after, up_to):
        """What an incremental read sees."""
        reader = self.spark.read.format("paimon").option("incremental-between", f"{after},{up_to}")
        return Counter(map(repr, reader.load(str(self.path)).collect()))

    def java(self, options=None):
        """The table in Paimon's Java API."""
        paimon = self.spark._jvm.org.apache.paimon
        table = paimon.table.FileStoreTableFactory.create(paimon.fs.local.LocalFileIO.create(), paimon.fs.Path(str(self.path)))
        return table.copy(options or {})

    def files(self):
        return self.sql("select * from `$t$files`")

    def check_filters(self, conditions):
        """Each filter, pushed down to the statistics, must find the rows that a full scan finds."""
        lists = ", ".join(f"sort_array(collect_list(if({condition}, id, null)))" for condition in conditions)
        wanted = dict(zip(conditions, self.sql(f"select {lists} from $t")[0], strict=True))
        found = {condition: [] for condition in conditions}
        for n, row_id in self.sql(" union all ".join(f"select {n}, id from $t where {c}" for n, c in enumerate(conditions))):
            found[conditions[n]].append(row_id)
        assert {condition: sorted(ids) for condition, ids in found.items()} == wanted
        assert [condition for condition, ids in wanted.items() if not ids] == [], "a filter that finds nothing proves nothing"

    def files_read(self, condition):
        return self.scan_metric(condition, "resultedTableFiles")

    def scan_metric(self, condition, name):
        """What Paimon's scan reports of itself for a query."""
        frame = self.spark.sql(f"select * from {self.name} where {condition}")
        frame.collect()
        scan = frame._jdf.queryExecution().executedPlan().collectLeaves().head()
        return scan.metrics().apply(name).value()

    def optimize(self, lakecomb, *args):
        """Optimizes, and checks that the rows, the older snapshot and an incremental read are as before."""
        rows, before = self.rows(), snapshot(self.path)["id"]
        fingerprint = lakecomb("fingerprint", self)["fingerprint"]
        result = lakecomb("optimize", self, *args)
        assert result["committed"], result
        assert self.sql(f"select commit_kind from `$t$snapshots` where snapshot_id = {result['version']}")[0][0] == "COMPACT"
        assert self.rows() == rows
        after = lakecomb("fingerprint", self)
        assert (after["fingerprint"], after["rows"]) == (fingerprint, rows.total())
        assert self.rows_between(before, result["version"]) == Counter()
        if snapshot(self.path, before)["schemaId"] == snapshot(self.path)["schemaId"]:
            assert self.rows(f"$t version as of {before}") == rows
        return result

    def check_life_goes_on(self, values, compact_only=""):
        """Spark inserts, compacts and expires. The rows stay right, and no file is left without an owner."""
        rows = self.rows()
        (self.path / "manifest" / "manifest-stray").write_text("the one orphan")
        self.insert(values, 900000, 900006)
        self.insert(values, 900006, 900012)
        added = self.rows("$t where id >= 900000")
        assert added.total() == 12
        assert self.rows() == rows + added
        before = snapshot(self.path)["id"]
        assert self.rows_between(before - 2, before) == added
        options = "compaction.min.file-num=2,target-file-size=256mb"
        self.sql(f"call sys.compact(table => '$t', options => '{options}'{compact_only})")
        assert snapshot(self.path)["id"] > before
        assert self.rows() == rows + added
        self.sql("call sys.expire_snapshots(table => '$t', retain_max => 1, retain_min => 1)")
        assert self.rows() == rows + added
        assert self.sql("select count(*) from `$t$snapshots`")[0][0] == 1
        assert {str(path) for kind in ["*.parquet", "*.orc"] for path in self.path.rglob(kind)} == {
            file.file_path for file in self.files()
        }
        assert self.remove_orphans() == 1
        assert self.rows() == rows + added

    def remove_orphans(self):
        now = datetime.now().isoformat(" ")
        return self.sql(f"call sys.remove_orphan_files(table => '$t', older_than => '{now}', mode => 'local')")[0][0]
