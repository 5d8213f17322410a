"""A merge-on-read table that a stream writes through Spark's data source, with all of Hudi's services off."""

import os
import random
import shutil

from hoodie import MODERN, STREAMING, VERSIONS, HudiTable

EVERYTHING = os.environ.get("LAKECOMB_TEST_ALL") == "1"
WRITE = "hoodie.datasource.write."
PAYLOAD = "org.apache.hudi.common.model."
READ_OPTIMIZED = {"hoodie.datasource.query.type": "read_optimized"}
# What docs/hudi-services.md tells a writer to set.
HANDED_OVER = {"hoodie.table.services.enabled": "false", "hoodie.metadata.compact.max.delta.commits": "1000000"}
COPY_ON_WRITE = {WRITE + "table.type": "COPY_ON_WRITE", "hoodie.table.type": "COPY_ON_WRITE"}
COLUMNS = {
    "id": "int",
    "p": "string",
    "ts": "bigint",
    "version": "string",
    "amount": "decimal(12,2)",
    "op": "string",
    "_hoodie_is_deleted": "boolean",
}


def payload(name):
    return {WRITE + "payload.class": PAYLOAD + name, "hoodie.compaction.payload.class": PAYLOAD + name}


def merge_mode(name):
    return {"hoodie.record.merge.mode": name, "hoodie.write.record.merge.mode": name}


EVENT_TIME = merge_mode("EVENT_TIME_ORDERING") if MODERN else payload("DefaultHoodieRecordPayload")


class Stream(HudiTable):
    """Its rows come from a seed, so two streams with one seed write the same.

    What Hudi makes of a delete and a late row depends on whether a compaction came between them. In a steady stream,
    only keys that are never deleted come late, and no deleted key comes back, so its rows do not depend on when it is compacted.
    """

    def __init__(self, table, options, version=None, seed=1, keys=24, steady=False):
        super().__init__(table.spark, table.path.parent, table.name, table.validator)
        self.random, self.keys, self.steady, self.writes = random.Random(seed), keys, steady, 0
        self.deleted = set()
        self.options = {
            "hoodie.table.name": self.name,
            WRITE + "table.type": "MERGE_ON_READ",
            "hoodie.table.type": "MERGE_ON_READ",
            WRITE + "recordkey.field": "id",
            WRITE + "partitionpath.field": "p",
            WRITE + "precombine.field": "ts",
            "hoodie.payload.ordering.field": "ts",
            "hoodie.write.table.version": str(version or VERSIONS[-1]),
            "hoodie.write.auto.upgrade": "false",
            "hoodie.embed.timeline.server": "false",
            "hoodie.index.bloom.num_entries": "100",
            **STREAMING,
            **HANDED_OVER,
            **options,
        }
        self.options = {key: value for key, value in self.options.items() if value is not None}

    def copy(self, table):
        shutil.copytree(self.path, table.path)
        twin = Stream(table, {}, keys=self.keys)
        twin.options = dict(self.options)
        return twin

    def row(self, key, deleted):
        """Ordering values come from so few that some are lower than the stored ones, and some tie."""
        pick, ordering = self.random, self.random.randrange(4)
        if self.steady and key % 3:
            ordering += 4 * self.writes
        elif self.steady:
            deleted = 0
        op, amount = "gone" if pick.random() < deleted else "u", pick.randrange(10**5) / 100
        version, is_deleted = pick.choice("aAé"), pick.random() < deleted
        self.deleted |= {key} if is_deleted else set()
        return f"({key}, 'p{key % 2}', {ordering}, '{version}', {amount}, '{op}', {is_deleted})"

    def frame(self, ids, deleted):
        rows = ", ".join(self.row(key, deleted) for key in ids)
        columns = ", ".join(f"cast({name} as {kind}) {name}" for name, kind in COLUMNS.items())
        nested = "named_struct('x', id * ts, 'tags', array(version, p)) s"
        return self.spark.sql(f"select {columns}, {nested} from values {rows} t({', '.join(COLUMNS)})").coalesce(1)

    def write(self, operation, ids=None, deleted=0.0, options=None):
        ids = self.random.sample(range(self.keys), self.keys // 2) if ids is None else ids
        ids = [key for key in ids if key % 3] if self.steady and operation == "delete" else ids
        ids = [key for key in ids if key not in self.deleted] if self.steady else ids
        self.writes += 1
        settings = self.options | {WRITE + "operation": operation} | (options or {})
        self.frame(ids, deleted).write.format("hudi").options(**settings).mode("append").save(str(self.path))

    def start(self):
        self.write("upsert", range(self.keys - 4))
        return self

    def values(self, options=None):
        """The rows without the meta fields, which differ from twin to twin."""
        return sorted(map(repr, self.read(options).select(*COLUMNS, "s").collect()))

    def run(self, lakecomb, command, *flags, status=0):
        """Runs a command with the writer's options, as a user is told to."""
        (props := self.path.with_suffix(".properties")).write_text("".join(f"{k}={v}\n" for k, v in self.options.items()))
        return lakecomb(command, self, "--props", props, *flags, status=status)

    def commits(self):
        """The completed writes, each as its time and, where there is one, its time of completion."""
        return [path.name.split(".")[0].split("_") for path in self.timeline("*commit")]

    def data_files(self):
        return {path for path in self.path.glob("p[0-9]/*") if path.suffix != ".crc" and "partition_metadata" not in path.name}

    def check_compaction(self, lakecomb, *flags):
        """Compacts. The base files alone must then hold what was merged before, and older reads must not change."""
        rows, fingerprint = self.rows(), self.run(lakecomb, "fingerprint")
        assert fingerprint["rows"] == rows.total() and self.rows(READ_OPTIMIZED) != rows
        result = self.run(lakecomb, "compact", *flags)
        assert result["committed"] and result["verified"] and "log_files" not in result["after"], result
        assert self.rows(READ_OPTIMIZED) == rows == self.rows()
        assert self.run(lakecomb, "fingerprint")["fingerprint"] == fingerprint["fingerprint"]
        return result

    def service(self, options=None):
        """A client of Hudi's with its services on, to be used in a with statement."""
        own = {key: value for key, value in self.options.items() if key not in HANDED_OVER}
        return self.writer(own | (options or {}))

    def none(self):
        return self.spark._jvm.org.apache.hudi.common.util.Option.empty()

    def hudi_schedules(self):
        with self.service({"hoodie.compact.inline.max.delta.commits": "1"}) as client:
            return client.scheduleCompaction(self.none()).get()

    def hudi_compacts(self, instant):
        with self.service() as client:
            written = client.compact(instant)
            if MODERN:
                client.commitCompaction(instant, written, self.none())
            else:
                client.commitCompaction(instant, written.getCommitMetadata().get(), self.none())

    def pending(self, of="."):
        """The instants that have not completed."""
        names = [path.name for path in self.timeline("*", of)]
        return sorted(
            {name.split(".")[0] for name in names if name.endswith(("requested", "inflight"))}
            - {name.split(".")[0].split("_")[0] for name in names if not name.endswith(("requested", "inflight"))}
        )
