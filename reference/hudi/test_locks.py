"""The locks that ZooKeeper, a Hive metastore and DynamoDB keep, against Hudi's own providers."""

import json
from contextlib import contextmanager

import clouds
import clusters
import engines
import locks
import pytest
from hoodie import LOCKED

LOCK = "hoodie.write.lock."
PROVIDERS = {
    "zookeeper": "org.apache.hudi.client.transaction.lock.ZookeeperBasedLockProvider",
    "implicit": "org.apache.hudi.client.transaction.lock.ZookeeperBasedImplicitBasePathLockProvider",
    "hive": "org.apache.hudi.hive.transaction.lock.HiveMetastoreBasedLockProvider",
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with (
        clusters.zookeeper(tmp_path_factory.mktemp("zookeeper")) as zookeeper,
        clusters.metastore(tmp_path_factory.mktemp("metastore")) as metastore,
    ):
        yield zookeeper, f"thrift://127.0.0.1:{metastore.ports[0]}"


def writers_options(kind, table, servers):
    zookeeper, metastore = servers
    named = {"zookeeper.url": f"127.0.0.1:{zookeeper.ports[0]}", "zookeeper.port": str(zookeeper.ports[0])}
    if kind == "zookeeper":
        named |= {"zookeeper.base_path": "/hudi/locks", "zookeeper.lock_key": table.name}
    if kind == "hive":
        named = {"hivemetastore.uris": metastore, "hivemetastore.database": "default", "hivemetastore.table": table.name}
    waits = {"provider": PROVIDERS[kind], "wait_time_ms": "20000", "max_wait_time_ms_between_retry": "100"}
    return LOCKED | {"hoodie.base.path": str(table.path)} | {LOCK + key: value for key, value in (named | waits).items()}


def java_provider(spark, kind, table, options):
    java = spark._jvm
    properties = java.java.util.Properties()
    for key, value in (options | {"hoodie.table.name": table.name}).items():
        properties.setProperty(key, value)
    hadoop = spark._jsc.hadoopConfiguration()
    storage = java.org.apache.hudi.hadoop.fs.HadoopFSUtils.getStorageConf(hadoop)
    return getattr(java, PROVIDERS[kind])(java.org.apache.hudi.common.config.LockConfiguration(properties), storage)


@pytest.mark.modern
@pytest.mark.parametrize("kind", PROVIDERS)
def test_one_lock_stops_hudi_and_lakecomb_alike(spark, new_table, lakecomb, contender, servers, kind, tmp_path):
    table = new_table()
    options = writers_options(kind, table, servers)
    table.create("id bigint, x int", None, {key: value for key, value in options.items() if key != "hoodie.base.path"}, None)
    for first in (0, 50):
        table.insert("id, int(id * 37 % 101)", first, first + 50)
    provider = java_provider(spark, kind, table, options)
    second = spark._jvm.java.util.concurrent.TimeUnit.SECONDS

    @contextmanager
    def holding():
        while not provider.tryLock(20, second):  # Hive's gives up at once
            pass
        yield
        provider.unlock()

    properties = tmp_path / "writers.properties"
    properties.write_text("".join(f"{key}={value}\n" for key, value in options.items()))
    flags, rows = ["--by=x", "--props", properties], table.rows()
    with holding():
        assert "another writer held" in lakecomb("optimize", table, *flags, f"--option={LOCK}wait_time_ms=300", status=4)["error"]
    if kind == "implicit":
        misspelt = f"--option=hoodie.base.path={table.path}/"
        assert "no writer has taken" in lakecomb("optimize", table, *flags, misspelt, status=3)["error"]
    assert lakecomb("optimize", table, *flags)["committed"]
    assert table.rows() == rows

    command = [contender, f"-properties={json.dumps(options)}", table.path]
    locks.contend(command, tmp_path / "inside", holding)
    provider.close()
    assert "was lost" in locks.loses(command, lambda: take_away(spark, kind, servers))


def take_away(spark, kind, servers):
    zookeeper, metastore = servers
    if kind != "hive":
        assert engines.ask(zookeeper.java) == 1
        return
    hive = spark._jvm.org.apache.hadoop.hive
    settings = hive.conf.HiveConf()
    settings.set("hive.metastore.uris", metastore)
    client = hive.metastore.HiveMetaStoreClient(settings)
    (held,) = client.showLocks().getLocks()
    client.unlock(held.getLockid())
    client.close()


@pytest.mark.old
def test_dynamodb(spark, new_table, lakecomb, contender, tmp_path):
    table = new_table("id bigint, x int")
    table.insert("id, 1", 0, 10)
    with clouds.amazon() as variables:
        java, url = spark._jvm, variables["AWS_ENDPOINT_URL"]
        options = {
            LOCK + "provider": "org.apache.hudi.aws.transaction.lock.DynamoDBBasedLockProvider",
            LOCK + "dynamodb.table": "locks",
            LOCK + "dynamodb.region": "us-east-1",
            LOCK + "dynamodb.endpoint_url": url,
            "hoodie.aws.access.key": "test",
            "hoodie.aws.secret.key": "made-up-key",
        }
        (tmp_path / "props").write_text("".join(f"{key}={value}\n" for key, value in options.items()))
        optimize = ["optimize", table, "--by=id", "--full", "--props", tmp_path / "props"]
        assert "DynamoDB has no table locks" in lakecomb(*optimize, status=1)["error"]

        # Hudi's own client would insist on TLS.
        sdk = java.software.amazon.awssdk
        keys = sdk.auth.credentials.StaticCredentialsProvider.create(
            sdk.auth.credentials.AwsBasicCredentials.create("test", "key")
        )
        builder = sdk.services.dynamodb.DynamoDbClient.builder().region(sdk.regions.Region.US_EAST_1).credentialsProvider(keys)
        client = builder.endpointOverride(java.java.net.URI.create(url)).build()

        def provider(lease):
            properties = java.java.util.Properties()
            for key, value in (options | {"hoodie.table.name": table.name, LOCK + "wait_time_ms": str(lease)}).items():
                properties.setProperty(key, value)
            settings = java.org.apache.hudi.common.config.LockConfiguration(properties)
            return java.org.apache.hudi.aws.transaction.lock.DynamoDBBasedLockProvider(settings, None, client)

        unit = java.java.util.concurrent.TimeUnit.MILLISECONDS
        brief = provider(1500)
        assert brief.tryLock(1000, unit)
        # Its heartbeats keep the lock for longer than its lease.
        assert "another writer held" in lakecomb(*optimize, f"--option={LOCK}wait_time_ms=2500", status=4)["error"]
        brief.close()

        def abandon():
            text = sdk.services.dynamodb.model.AttributeValue.fromS
            item = {"key": table.name, "ownerName": "dead", "leaseDuration": "500", "recordVersionNumber": "1"}
            request = sdk.services.dynamodb.model.PutItemRequest.builder().tableName("locks")
            client.putItem(request.item({key: text(value) for key, value in item.items()}).build())

        command = [contender, f"-properties={json.dumps(options)}", table.path]
        assert "was lost" in locks.loses(command, abandon)
        assert lakecomb(*optimize)["committed"]

        usual = provider(60000)

        @contextmanager
        def holding():
            assert usual.tryLock(60000, unit)
            yield
            usual.unlock()

        locks.contend(command, tmp_path / "inside", holding)
        usual.close()
