"""Lakecomb commits as the catalog's other writers do."""

import itertools
import json
import subprocess
import threading
import time
from collections import Counter
from contextlib import ExitStack

import databases
import engines
import pytest
from rivals import looping
from serving import serving
from tables import SparkTable, snapshot
from workers import Temporal, await_line

VALUES = "id, int(id * 37 % 101), concat('p', id % 3)"
TOKEN = "made-up-token"
serial = itertools.count()


def use_catalog(spark, name, options):
    spark.conf.set(f"spark.sql.catalog.{name}", "org.apache.paimon.spark.SparkCatalog")
    for key, value in {"cache-enabled": "false", **options}.items():
        spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)
    spark.sql(f"create database {name}.db")


def make_table(spark, catalog, warehouse, options=None, files=2):
    """Gives the table, and its name within the catalog."""
    name = f"t{next(serial)}"
    table = SparkTable(spark, warehouse, name)
    table.name = f"{catalog}.db.{name}"
    table.create("id bigint, x int, p string", "p", options or {})
    table.insert(VALUES, 0, 60, slices=files)
    return table, f"db.{name}"


class Jdbc:
    def __init__(self, spark, kind, port, warehouse):
        self.spark, self.kind, self.warehouse, self.url = spark, kind, warehouse, f"jdbc:{kind}://127.0.0.1:{port}/lake"
        login = {"jdbc.user": "lake", "jdbc.password": databases.PASSWORD, "warehouse": str(warehouse)}
        use_catalog(
            spark, kind, {"metastore": "jdbc", "uri": self.url, "lock.enabled": "true", "lock-check-max-sleep": "100ms", **login}
        )
        self.flags = ["--catalog", self.url, *(f"--catalog-option={key}={value}" for key, value in login.items())]

    def execute(self, statement):
        connection = self.spark._jvm.java.sql.DriverManager.getConnection(self.url, "lake", databases.PASSWORD)
        try:
            return connection.createStatement().executeUpdate(statement)
        finally:
            connection.close()


@pytest.fixture(scope="module", params=["postgresql", "mysql"])
def jdbc(request, spark, tmp_path_factory):
    with databases.serving(getattr(databases, request.param)) as port:
        yield Jdbc(spark, request.param, port, tmp_path_factory.mktemp("warehouse"))


def test_one_lock_stops_java_and_lakecomb_alike(jdbc, spark, lakecomb):
    table, name = make_table(spark, jdbc.kind, jdbc.warehouse)
    hold = f"insert into paimon_distributed_locks (lock_id, expire_time_seconds) values ('jdbc.{name}', %d)"
    jdbc.execute(hold % 600)
    writer = threading.Thread(target=table.insert, args=[VALUES, 60, 90])
    writer.start()
    error = lakecomb("optimize", name, *jdbc.flags, "--catalog-option=lock-acquire-timeout=3s", status=4)["error"]
    assert "held the catalog's lock" in error and writer.is_alive() and snapshot(table.path)["id"] == 1
    assert jdbc.execute("delete from paimon_distributed_locks") == 1
    writer.join()

    jdbc.execute(hold % 1)  # as a writer that died leaves it
    before = table.rows()
    assert lakecomb("optimize", name, *jdbc.flags)["after"]["files"] == 3
    assert table.rows() == before and before.total() == 90
    assert jdbc.execute("delete from paimon_distributed_locks") == 0

    assert name in [found["name"] for found in lakecomb("inspect", *jdbc.flags)["tables"] if found["files"] == 3]
    assert "has no table db.absent" in lakecomb("inspect", "db.absent", *jdbc.flags, status=1)["error"]
    wrong = f"{jdbc.url}?user=lake&password=wrong-password"
    for flags in [["--catalog", wrong, f"--catalog-option=warehouse={jdbc.warehouse}"], ["--catalog", "jdbc:x" + wrong], [wrong]]:
        run = subprocess.run([lakecomb.binary, "inspect", name, *flags, "--json"], capture_output=True, text=True)
        assert run.returncode != 0 and "wrong-password" not in run.stdout + run.stderr


@pytest.mark.parametrize("jdbc", ["postgresql"], indirect=True)
@pytest.mark.parametrize("chosen_by", ["switch", "option"])
def test_a_branch_is_locked_under_the_name_that_its_writer_uses(jdbc, spark, lakecomb, chosen_by):
    table, name = make_table(spark, jdbc.kind, jdbc.warehouse)
    paimon = spark._jvm.org.apache.paimon
    catalog = spark._jsparkSession.sessionState().catalogManager().catalog(jdbc.kind).paimonCatalog()
    main = catalog.getTable(paimon.catalog.Identifier.fromString(name))
    main.createTag("start")
    main.createBranch("b", "start")
    branch, suffix = (main.switchToBranch("b"), "$branch_b") if chosen_by == "switch" else (main.copy({"branch": "b"}), "")
    jdbc.execute(f"insert into paimon_distributed_locks (lock_id, expire_time_seconds) values ('jdbc.{name}{suffix}', 600)")
    writer = threading.Thread(target=branch.newCommit("test").truncateTable)
    writer.start()
    flags = [*jdbc.flags, "--branch", "b", "--catalog-option=lock-acquire-timeout=3s"]
    run = subprocess.run([lakecomb.binary, "optimize", name, *flags], capture_output=True, text=True)
    waited = writer.is_alive()
    jdbc.execute("delete from paimon_distributed_locks")
    writer.join()
    assert waited and run.returncode == 4 and "held the catalog's lock" in run.stderr
    assert snapshot(table.path / "branch/branch-b")["id"] == 2 and snapshot(table.path)["id"] == 1


def test_the_service_takes_its_catalog_from_a_rule(jdbc, spark, lakecomb, tmp_path):
    table, name = make_table(spark, jdbc.kind, jdbc.warehouse, files=4)
    login = {"jdbc.user": "lake", "jdbc.password": databases.PASSWORD, "warehouse": str(jdbc.warehouse)}
    rules = [{"match": "*", "skip": True}, {"match": name, "skip": False, "catalog": jdbc.url, "catalog-options": login}]
    (policy := tmp_path / "policy.yaml").write_text(json.dumps({"tables": rules}))
    before, path = table.rows(), name.replace(".", ".db/")
    jdbc.execute(f"insert into paimon_distributed_locks (lock_id, expire_time_seconds) values ('jdbc.{name}', 600)")
    with serving(lakecomb, jdbc.warehouse, "--config", policy) as service:
        service.await_state(path, "running")
        page = service.fetch(f"/table?name={path}")
        assert f"{name} --gradual" in page and databases.PASSWORD not in page
        time.sleep(1)
        assert snapshot(table.path)["id"] == 1 and jdbc.execute("delete from paimon_distributed_locks") == 1
        service.await_state(path, "in shape")
    assert table.rows() == before and snapshot(table.path)["id"] == 2


def until_it_wins(table, statement):
    """A statement that rewrites files fails if Lakecomb replaces them first."""
    for _ in range(20):
        try:
            return table.sql(statement)
        except Exception as error:
            assert "conflict" in str(error).lower()
    pytest.fail(f"never got through: {statement}")


@pytest.mark.parametrize("jdbc", ["postgresql"], indirect=True)
def test_spark_and_two_loops(jdbc, spark, lakecomb, tmp_path):
    table, name = make_table(spark, jdbc.kind, jdbc.warehouse, {"deletion-vectors.enabled": "true"})
    model, appended, extra = set(range(60)), list(range(60)), ""
    source = spark.readStream.option("scan.mode", "from-snapshot").option("scan.snapshot-id", "1").table(table.name).select("id")
    stream = source.writeStream.format("memory").queryName("seen").option("checkpointLocation", str(tmp_path))
    stream = stream.trigger(processingTime="3 seconds").start()
    optimize = ["optimize", name, *jdbc.flags]
    loops = (
        [optimize + ["--by", "x", "--step-size", "1"], ["manifests", name, *jdbc.flags]],
        [optimize + ["--layout", "stitch"], optimize + ["--full"]],
    )
    with looping(lakecomb, *loops) as outcomes:
        for step in range(1, 9):
            ids = range(100 * step, 100 * step + 60)
            table.insert(VALUES + extra, ids.start, ids.stop, slices=2)
            model, appended = model | set(ids), appended + list(ids)
            if step % 3 == 0:
                until_it_wins(table, f"delete from $t where id % 7 = {step}")
                model = {n for n in model if n % 7 != step}
            elif step == 2:
                until_it_wins(table, "insert overwrite $t partition (p = 'p1') values (10000, 0)")
                model = {n for n in model if n % 3 != 1} | {10000}
            elif step == 4:
                table.sql("alter table $t add column more int")
                extra = ", 1"
            elif step % 2:
                until_it_wins(table, f"call {jdbc.kind}.sys.compact(table => '{name}', options => 'compaction.min.file-num=2')")
    assert outcomes["committed"] >= 8
    assert sorted((row.id, row.x) for row in table.sql("select id, x from $t")) == [
        (n, n * 37 % 101 * (n < 10000)) for n in sorted(model)
    ]
    stream.processAllAvailable()
    stream.stop()
    assert Counter(row.id for row in spark.sql("select id from seen").collect()) == Counter(appended)


@pytest.mark.parametrize("jdbc", ["postgresql"], indirect=True)
def test_the_service_commits_under_the_lock_what_a_worker_wrote(jdbc, spark, lakecomb, tmp_path):
    table, name = make_table(spark, jdbc.kind, jdbc.warehouse, {"clustering.columns": "x"})
    for first in [60, 120, 180]:  # the service waits for four files in a partition
        table.insert(VALUES, first, first + 60)
    (policy := tmp_path / "policy.yaml").write_text(f"tables: [{{match: '*', skip: true}}, {{match: {name}, skip: false}}]")
    before, temporal = table.rows(), Temporal(tmp_path / "temporal.db")
    jdbc.execute(f"insert into paimon_distributed_locks (lock_id, expire_time_seconds) values ('jdbc.{name}', 600)")
    with ExitStack() as ends:
        ends.callback(temporal.kill)
        worker = ends.enter_context(temporal.worker(lakecomb.binary))
        ends.callback(worker.terminate)
        service = ends.enter_context(serving(lakecomb, *jdbc.flags, "--config", policy, "--temporal", temporal.address))
        for _ in range(3):
            await_line(worker, "msg=rewritten")
        time.sleep(1)
        assert snapshot(table.path)["id"] == 4 and jdbc.execute("delete from paimon_distributed_locks") == 1
        assert [run["outcome"] for run in service.await_runs(1)] == ["committed"]
    assert table.rows() == before and len(table.sql(f"select * from {jdbc.kind}.db.`{table.path.name}$files`")) == 3


@pytest.fixture(scope="module")
def rest(spark, tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("warehouse")
    more = ["paimon-core-2.0.0-tests.jar", "mockwebserver-4.12.0.jar", "okhttp-4.12.0.jar", "okio-jvm-3.6.0.jar"]
    more += ["kotlin-stdlib-1.9.10.jar", "junit-4.13.2.jar"]
    source = engines.ROOT / "reference" / "paimon" / "RestServer.java"
    with engines.start_java(engines.JARS / "paimon-bundle-2.0.0.jar", source, str(warehouse), TOKEN, more=more) as server:
        url = engines.ask(server, "url")
        use_catalog(
            spark, "rest", {"metastore": "rest", "uri": url, "warehouse": "lake", "token.provider": "bear", "token": TOKEN}
        )
        yield server, url, warehouse


def test_commits_go_through_the_rest_server(rest, spark, lakecomb, monkeypatch):
    server, url, warehouse = rest
    table, name = make_table(spark, "rest", warehouse)
    flags = ["--catalog", url, "--catalog-option", "warehouse=lake"]
    monkeypatch.setenv("LAKECOMB_CATALOG_TOKEN", "wrong-token")
    error = json.dumps(lakecomb("optimize", name, *flags, status=1))
    assert "401" in error and "wrong-token" not in error
    monkeypatch.setenv("LAKECOMB_CATALOG_TOKEN", TOKEN)
    assert [(found["name"], found["files"]) for found in lakecomb("inspect", "db", *flags)["tables"]] == [(name, 6)]
    before = table.rows()

    def counts_of_the_server():
        identifier = spark._jvm.org.apache.paimon.catalog.Identifier.fromString(name)
        catalog = spark._jsparkSession.sessionState().catalogManager().catalog("rest").paimonCatalog()
        return sorted((p.spec()["p"], p.fileCount(), p.recordCount()) for p in catalog.listPartitions(identifier))

    assert lakecomb("optimize", name, *flags, "--partition", "p=p0")["version"] == "2"
    engines.ask(server, "lose a reply")
    assert lakecomb("optimize", name, *flags, "--partition", "p=p1")["version"] == "3"
    assert counts_of_the_server() == [("p0", 1, 20), ("p1", 1, 20), ("p2", 2, 20)]
    assert lakecomb("manifests", name, *flags)["committed"] and table.rows() == before
    assert "REST" in lakecomb("expire", name, *flags, status=3)["error"]

    with looping(lakecomb, [["optimize", name, *flags, "--full"]]) as outcomes:
        for first in range(60, 150, 30):
            table.insert(VALUES, first, first + 30)
            time.sleep(0.5)
    assert outcomes["committed"] and sorted(row.id for row in table.sql("select id from $t")) == list(range(150))

    lakecomb("optimize", name, *flags)  # the loop may have ended before the last insert
    table.insert(VALUES, 150, 210, slices=5)
    with serving(lakecomb, "db", *flags) as service:
        assert service.await_runs(1)[-1]["outcome"] == "committed"
    assert counts_of_the_server() == [("p0", 2, 70), ("p1", 2, 70), ("p2", 2, 70)]
