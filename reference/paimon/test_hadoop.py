"""Tables on HDFS, under a Hive metastore, with and without Kerberos."""

import itertools
import os
import subprocess
import time
from collections import Counter
from contextlib import contextmanager

import clusters
import engines
import locks
import pytest
from rivals import looping
from tables import SparkTable
from test_catalogs import use_catalog

serial = itertools.count()


class Cluster:
    def __init__(self, spark, hdfs, metastore):
        self.spark, self.hdfs, self.uri = spark, hdfs, f"thrift://127.0.0.1:{metastore.ports[0]}"
        self.flags = ["--catalog", self.uri]
        options = {"metastore": "hive", "uri": self.uri, "warehouse": "hdfs://lake/warehouse", "lock-check-max-sleep": "50ms"}
        use_catalog(spark, "hive", options | {"hadoop-conf-dir": str(hdfs.folder), "lock.enabled": "true"})
        hive = spark._jvm.org.apache.hadoop.hive
        settings = hive.conf.HiveConf()
        settings.set("hive.metastore.uris", self.uri)
        self.client = hive.metastore.HiveMetaStoreClient(settings)

    def table(self, columns, partitioned_by, options):
        """Gives the table, and its name within the catalog."""
        name = f"db.t{next(serial)}"
        table = SparkTable(self.spark, self.hdfs.folder, f"hive.{name}")
        table.create(columns, partitioned_by, options)
        return table, name


@pytest.fixture(scope="module")
def cluster(spark, tmp_path_factory):
    with (
        clusters.hdfs(tmp_path_factory.mktemp("hdfs")) as hdfs,
        clusters.metastore(tmp_path_factory.mktemp("metastore"), hdfs.folder) as metastore,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("HADOOP_CONF_DIR", str(hdfs.folder))
        yield Cluster(spark, hdfs, metastore)


def test_spark_writes_while_lakecomb_compacts_and_expires(cluster, lakecomb):
    options = {"primary-key": "id", "bucket": "2", "merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
    table, name = cluster.table("id bigint, n bigint", None, options)
    table.insert("id, 1", 0, 100)
    flags = [*cluster.flags, "--catalog-option=lock.enabled=true"]
    expire = ["expire", name, "-o", "snapshot.num-retained.min=4", "-o", "snapshot.time-retained=1ms", *flags]
    with looping(lakecomb, [["compact", name, "--full", *flags]], [expire]) as outcomes:
        commits = 1
        while commits < 12 or outcomes["committed"] < 5:
            table.insert("id, 1", 0, 100)
            commits += 1
            if commits == 6:
                engines.ask(cluster.hdfs.java)  # the other name node takes over
    assert table.sql(f"select min(snapshot_id) from hive.db.`{name[3:]}$snapshots`")[0][0] > 5
    assert Counter(map(tuple, table.sql("select * from $t"))) == Counter((key, commits) for key in range(100))
    by_path = lakecomb("fingerprint", f"hdfs://lake/warehouse/db.db/{name[3:]}")
    assert by_path["rows"] == 100 and by_path["fingerprint"] == lakecomb("fingerprint", name, *flags)["fingerprint"]


def test_expired_partitions_leave_the_metastore(cluster, lakecomb):
    options = {"metastore.partitioned-table": "true", "partition.expiration-time": "30 d", "partition.timestamp-pattern": "$day"}
    table, name = cluster.table("id bigint, day string, shop string", "day, shop", options)
    today = time.strftime("%Y-%m-%d")
    table.insert(f"id, if(id < 4, '2001-02-03', '{today}'), array('a/b:c', 'é')[id % 2]", 0, 8)

    shops = ["a/b:c", "é"]

    def listed():
        return sorted(list(p.getValues()) for p in cluster.client.listPartitions("db", name[3:], 100))

    assert listed() == [[day, shop] for day in ("2001-02-03", today) for shop in shops]
    error = lakecomb("expire", f"hdfs://lake/warehouse/db.db/{name[3:]}", "--partitions", status=3)["error"]
    assert "--catalog" in error
    lakecomb("expire", name, "--partitions", *cluster.flags)
    assert listed() == [[today, shop] for shop in shops]
    assert sorted(row.id for row in table.sql("select id from $t")) == [4, 5, 6, 7]


def test_a_whole_metastore_is_maintained(cluster, lakecomb):
    table, name = cluster.table("id bigint, x int", None, {})
    table.insert("id, int(id * 37 % 101)", 0, 600, slices=6)
    rows = table.rows()
    assert name in str(lakecomb("maintain", *cluster.flags))
    assert lakecomb("inspect", name, *cluster.flags)["files"] == 1 and table.rows() == rows
    assert "has no table db.absent" in lakecomb("inspect", "db.absent", *cluster.flags, status=1)["error"]


def test_one_lock_stops_java_and_lakecomb_alike(cluster, spark, contender, tmp_path):
    _, name = cluster.table("id bigint", None, {})
    paimon = spark._jvm.org.apache.paimon
    options = paimon.options.Options()
    for key, value in {
        "metastore": "hive",
        "uri": cluster.uri,
        "warehouse": str(tmp_path),
        "lock-check-max-sleep": "50ms",
    }.items():
        options.set(key, value)
    catalog = paimon.hive.HiveCatalog.createHiveCatalog(paimon.catalog.CatalogContext.create(options))
    lock = catalog.defaultLockFactory().get().createLock(catalog.lockContext().get())

    def private(method, *args):
        found = next(m for m in lock.getClass().getDeclaredMethods() if m.getName() == method)
        found.setAccessible(True)
        array = spark.sparkContext._gateway.new_array(spark._jvm.Object, len(args))
        array[:] = args
        return found.invoke(lock, array)

    @contextmanager
    def holding():
        lock_id = private("lock", "db", name[3:])
        yield
        private("unlock", lock_id)

    locks.contend([contender, f"-catalog={cluster.uri}", name], tmp_path / "inside", holding)


def test_kerberos(lakecomb, tmp_path_factory, monkeypatch):
    new = tmp_path_factory.mktemp
    with (
        clusters.kerberos(new("realm")) as realm,
        clusters.hdfs(new("hdfs"), realm) as hdfs,
        clusters.metastore(new("metastore"), realm=realm) as metastore,
    ):
        monkeypatch.setenv("HADOOP_CONF_DIR", str(hdfs.folder))
        monkeypatch.setenv("KRB5_CONFIG", str(realm / "krb5.conf"))
        monkeypatch.setenv("KRB5CCNAME", str(realm / "absent"))
        absent = ["inspect", "default.absent", "--catalog"]
        assert "run kinit" in lakecomb("inspect", "hdfs://lake/t", status=1)["error"]
        assert "asks for Kerberos" in lakecomb(*absent, f"thrift://localhost:{metastore.ports[1]}", status=1)["error"]

        monkeypatch.setenv("HIVE_CONF_DIR", str(metastore.folder))
        for variable, file in {"KRB5CCNAME": "tickets", "KRB5_CLIENT_KTNAME": "user.keytab"}.items():
            monkeypatch.setenv(variable, f"FILE:{realm / file}")
            assert "has no table" in lakecomb(*absent, "thrift:", status=1)["error"]
            assert "folder does not exist" in lakecomb("inspect", "hdfs://lake/t", status=1)["error"]
        command = ["go", "test", "-tags=cluster", "-count=1", "./internal/storage/hdfs"]
        subprocess.run(command, cwd=engines.ROOT, env=os.environ, check=True, timeout=600)
