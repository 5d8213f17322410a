"""What the tests do to a Hudi table, through Spark and through the hudi package."""

import json
import os
from collections import Counter
from contextlib import closing, contextmanager

import engines
import pyarrow.parquet as pq
from hudi import HudiTableBuilder
from tables import SparkTable, avro

RELEASE = os.environ["HUDI_RELEASE"]
MODERN = not RELEASE.startswith("0.")
VERSIONS = [6] if not MODERN else [8] if RELEASE.startswith("1.0.") else [8, 9]

STRATEGY = "hoodie.clustering.plan.strategy."
# Hudi adds rows to a small file that is there. Without that, each insert leaves another.
STREAMING = {"hoodie.parquet.small.file.limit": "0"}
ALL_INDEXES = {
    "hoodie.metadata.index.column.stats.enable": "true",
    "hoodie.metadata.record.index.enable": "true",
    "hoodie.metadata.record.index.min.filegroup.count": "2",
    "hoodie.metadata.record.index.max.filegroup.count": "2",
}
LOCKED = {
    "hoodie.write.concurrency.mode": "optimistic_concurrency_control",
    "hoodie.cleaner.policy.failed.writes": "LAZY",
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider",
    "hoodie.write.lock.wait_time_ms_between_retry": "100",
    "hoodie.write.lock.client.wait_time_ms_between_retry": "100",
    "hoodie.write.lock.num_retries": "1000",
    "hoodie.write.lock.client.num_retries": "1000",
}
# With these, three commits are enough to compact the metadata table, to clean and to archive.
EAGER_SERVICES = {
    "hoodie.metadata.compact.max.delta.commits": "2",
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
    "hoodie.commits.archival.batch": "1",
}


def counted(rows):
    """The rows with their counts, without the one column that clustering changes."""
    return Counter(repr(sorted((name, value) for name, value in row.items() if name != "_hoodie_file_name")) for row in rows)


class HudiTable(SparkTable):
    def __init__(self, spark, warehouse, name, validator):
        super().__init__(spark, warehouse, name)
        self.path, self.validator = warehouse / name, validator

    def sql(self, statement):
        if self.spark.catalog.tableExists(self.name):
            self.spark.catalog.refreshTable(self.name)
        return super().sql(statement)

    def create(self, columns, partitioned_by, options, version):
        options = {
            "primaryKey": "id",
            "preCombineField": "id",
            "hoodie.write.table.version": version or VERSIONS[-1],
            **STREAMING,
            **options,
        }
        options |= {"hoodie.write.auto.upgrade": "false", "hoodie.embed.timeline.server": "false"}
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
        partitions = f"partitioned by ({partitioned_by})" if partitioned_by else ""
        self.sql(f"create table $t ({columns}) using hudi {partitions} location '{self.path}' tblproperties ({properties})")

    def adopt(self):
        """Puts a table that is already in its folder into the catalog."""
        self.sql(f"create table $t using hudi location '{self.path}'")

    def in_catalog(self):
        """The table's name, for the procedures that take no path."""
        if not self.spark.catalog.tableExists(self.name):
            self.adopt()
        return self.name

    @contextmanager
    def settings(self, values):
        for key, value in values.items():
            self.spark.conf.set(key, value)
        try:
            yield
        finally:
            for key in values:
                self.spark.conf.unset(key)

    def upsert(self, values, first, last, settings=None):
        with self.settings({"hoodie.spark.sql.insert.into.operation": "upsert", **(settings or {})}):
            self.insert(values, first, last)

    def read(self, options=None):
        return self.spark.read.format("hudi").options(**(options or {})).load(str(self.path))

    def rows(self, options=None):
        return counted(row.asDict() for row in self.read(options).collect())

    def rows_either_way(self):
        """The rows, which must not depend on whether the metadata table lists the files."""
        rows = self.rows({"hoodie.metadata.enable": "true"})
        assert rows == self.rows({"hoodie.metadata.enable": "false"})
        return rows

    def rows_after(self, instant, until=None):
        """What an incremental query sees."""
        span = {"hoodie.datasource.read.begin.instanttime": instant}
        span |= {"hoodie.datasource.read.end.instanttime": until} if until else {}
        return self.rows({"hoodie.datasource.query.type": "incremental", **span})

    def native_rows(self):
        """The rows as the hudi package, which is written in Rust, reads them."""
        return counted(
            row for batch in HudiTableBuilder.from_base_uri(str(self.path)).build().read() for row in batch.to_pylist()
        )

    def ids(self):
        return sorted(row.id for row in self.read().select("id").collect())

    def check_filters(self, conditions):
        with self.settings({"hoodie.enable.data.skipping": "true", "hoodie.metadata.enable": "true", **ALL_INDEXES}):
            super().check_filters(conditions)

    def files_read(self, condition):
        """How many files Spark opens for a filter."""
        options = {"hoodie.enable.data.skipping": "true", "hoodie.metadata.enable": "true", **ALL_INDEXES}
        query = self.read(options).where(condition)
        query.collect()
        return query._jdf.queryExecution().executedPlan().collectLeaves().head().metrics().apply("numFiles").value()

    def property(self, key):
        lines = (self.path / ".hoodie" / "hoodie.properties").read_text().splitlines()
        return next((line.partition("=")[2] for line in lines if line.startswith(key + "=")), "")

    def set_property(self, key, value):
        hudi, client = self.spark._jvm.org.apache.hudi, self.java()
        values = hudi.common.config.TypedProperties()
        values.setProperty(key, value)
        hudi.common.table.HoodieTableConfig.update(client.getStorage(), client.getMetaPath(), values)

    def timeline(self, pattern, of="."):
        folder = self.path / of / ".hoodie"
        return sorted((folder / "timeline" if (folder / "timeline").is_dir() else folder).glob("[0-9]" + pattern))

    def plan(self):
        return avro((self.timeline("*.clustering.requested") + self.timeline("*.replacecommit.requested"))[-1])[0][
            "clusteringPlan"
        ]

    def cluster(self, op, options=None, order=None):
        with self.settings(options or {}):
            self.sql(f"call run_clustering(table => '$t', op => '{op}'" + (f", order => '{order}')" if order else ")"))

    def roll_back_failed_writes(self, options):
        done = {path.name[:17] for path in self.timeline("*commit")}
        for requested in self.timeline("*.deltacommit.requested") + self.timeline("*.replacecommit.requested"):
            clustering = requested.stat().st_size and avro(requested)[0]["operationType"] == "CLUSTER"
            if requested.name[:17] not in done and not clustering:
                self.roll_back(requested.name[:17], options)

    def java(self):
        """The table's metadata in Hudi's Java API."""
        hudi = self.spark._jvm.org.apache.hudi
        storage = hudi.hadoop.fs.HadoopFSUtils.getStorageConf(self.spark._jsc.hadoopConfiguration())
        return hudi.common.table.HoodieTableMetaClient.builder().setConf(storage).setBasePath(str(self.path)).build()

    def writer(self, options):
        """A client of Hudi's, to be used in a with statement."""
        jvm = self.spark._jvm
        arguments = self.spark._jsparkSession, str(self.path), jvm.PythonUtils.toScalaMap(options), jvm.scala.Option.empty()
        return closing(jvm.org.apache.hudi.HoodieCLIUtils.createHoodieWriteClient(*arguments))

    def roll_back(self, instant, options):
        with self.writer(options) as writer:
            writer.rollback(instant)
        assert self.timeline(instant[1:] + "*") == []

    def plan_rollback(self, instant, options):
        pending = self.java().getActiveTimeline().filterInflightsAndRequested().lastInstant().get()
        assert instant in pending.toString()
        with self.writer(options) as writer:
            context = writer.getEngineContext()
            table = self.spark._jvm.org.apache.hudi.table.HoodieSparkTable.create(writer.getConfig(), context)
            assert table.scheduleRollback(context, str(int(instant) + 1), pending, False, True, False).isPresent()

    def validate(self):
        """Has Hudi compare the metadata table with the folders and the files."""
        indexes = self.property("hoodie.table.metadata.partitions")
        assert "files" in indexes
        if not MODERN:
            assert engines.ask(self.validator(), self.path, indexes) is None
            return
        # No validator for later table versions is published apart from the bundle's, which covers the listing.
        assert self.sql(f"call validate_metadata_table_files(table => '{self.in_catalog()}')") == []
        self.read({"hoodie.metadata.enable": "false"}).createOrReplaceTempView("stored")
        records = f"hudi_metadata('{self.path}')"
        if "record_index" in indexes:
            self.check_record_index(self.sql(f"select key, recordIndexMetadata.* from {records} where type = 5"))
        if "column_stats" in indexes:
            self.check_statistics(self.sql(f"select type, ColumnStatsMetadata.* from {records} where type in (3, 6)"), indexes)

    def check_record_index(self, records):
        def place(r):
            return r.partitionName, f"{r.fileIdHighBits % 2**64:016x}{r.fileIdLowBits % 2**64:016x}{r.fileIndex}"

        rows = self.sql("select _hoodie_record_key, _hoodie_partition_path, _hoodie_file_name from stored")
        assert {r.key: place(r) for r in records} == {
            key: (path, name.split("_")[0].replace("-", "")) for key, path, name in rows
        }

    def check_statistics(self, records, indexes):
        """Compares the counts of every column, and the bounds of id, with those of the rows."""

        def bound(wrappers):
            return next(wrapper.value for wrapper in wrappers if wrapper)

        stated = {(r.type, r.fileName, r.columnName): r for r in records}
        columns = json.loads((self.path / ".hoodie/.index_defs/index.json").read_text())["indexDefinitions"]["column_stats"]
        columns = columns["sourceFields"]
        counts = ", ".join(f"count(`{column}`)" for column in columns)
        for kind, by in [(3, "_hoodie_file_name"), (6, "_hoodie_partition_path")][: 1 + ("partition_stats" in indexes)]:
            for name, rows, low, high, *present in self.sql(
                f"select {by}, count(*), min(id), max(id), {counts} from stored group by 1"
            ):
                ids = stated[kind, name, "id"]
                assert bound(ids.minValue) <= low and high <= bound(ids.maxValue), (kind, name, ids)
                found = [(stated[kind, name, column].valueCount, stated[kind, name, column].nullCount) for column in columns]
                if kind == 3 or ids.isTightBound and self.by_lakecomb(name):
                    assert (bound(ids.minValue), bound(ids.maxValue)) == (low, high), (kind, name, ids)
                    assert found == [(rows, rows - count) for count in present], (kind, name, columns, found, rows, present)

    def by_lakecomb(self, partition):
        """Whether the newest file has Lakecomb's mark. Hudi's own counts of a partition include replaced files and logs.

        They stay if a file has no rows, and so no statistics.
        """
        files = list((self.path / partition).glob("*.parquet"))
        newest = max(files, key=lambda path: path.stem.split("_")[2])
        return len(newest.stem.split("_")[1].split("-")[1]) == 10 and all(pq.read_metadata(file).num_rows for file in files)

    def age(self, values):
        """Commits until Hudi has compacted the metadata table, cleaned and archived all that is on the timeline now."""
        old = [path.name for path in self.timeline("*.replacecommit")]
        for round in range(8):
            self.upsert(values, round, round + 1, EAGER_SERVICES)
            if not {path.name for path in self.timeline("*.replacecommit")} & set(old):
                break
        assert old and self.timeline("*.replacecommit") == []
        assert self.timeline("*.clean") and self.timeline("*.commit", of=".hoodie/metadata")
