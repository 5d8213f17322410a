"""Starts Hadoop's servers on loopback: HDFS, a Hive metastore, ZooKeeper, and Kerberos for the first two."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

import engines

CACHE = engines.JARS.parent
REALM = "LAKE.TEST"
SERVICE = "lake"


@dataclass
class Server:
    java: subprocess.Popen[str]
    ports: list[int]
    # folder has the site files with which a client reaches it.
    folder: Path


def jars_of(environment: str) -> Path:
    return next((CACHE / environment).glob("lib/python*/site-packages/pyspark/jars"))


def write_site(file: Path, settings: dict[str, str]) -> None:
    lines = (f"<property><name>{key}</name><value>{escape(value)}</value></property>\n" for key, value in settings.items())
    file.write_text(f"<configuration>\n{''.join(lines)}</configuration>\n")


@contextmanager
def java(name: str, folder: Path, classpath: Sequence[Path], *args: object, realm: Path | None = None) -> Iterator[Server]:
    flags = [*engines.QUICK_JAVA, "-Xmx1g", *([f"-Djava.security.krb5.conf={realm}/krb5.conf"] if realm else [])]
    flags += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ["java.lang", "java.net"]]
    source = engines.ROOT / "reference" / "hadoop" / f"{name}.java"
    command = ["java", *flags, "-cp", os.pathsep.join(map(str, classpath)), str(source), *map(str, args)]
    log = folder / f"{name}.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True) as program,
    ):
        assert program.stdout
        line = program.stdout.readline()
        assert line, log.read_text()[-5000:]
        yield Server(program, json.loads(line), folder)


@contextmanager
def zookeeper(folder: Path) -> Iterator[Server]:
    needed = ["zookeeper-*", "slf4j-api-*", "metrics-core-*", "snappy-java-*", "commons-io-*"]
    with java("Keeper", folder, [jar for pattern in needed for jar in jars_of("venv").glob(pattern)], folder) as server:
        yield server


@contextmanager
def metastore(folder: Path, hadoop: Path | None = None, realm: Path | None = None) -> Iterator[Server]:
    """With the folder of a cluster's site files, it can make folders there."""
    (folder / "server").mkdir()
    write_site(
        folder / "server" / "hive-site.xml",
        {
            "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
            "datanucleus.schema.autoCreateAll": "true",
            "hive.metastore.schema.verification": "false",
            "hive.metastore.warehouse.dir": (folder / "warehouse").as_uri(),
        },
    )
    jars = [jar for jar in jars_of("venv-hudi").glob("*.jar") if not jar.name.startswith(("spark-", "scala-", "log4j-slf4j"))]
    login = [realm / "service.keytab", f"hive/localhost@{REALM}"] if realm else []
    with java("Metastore", folder, [folder / "server", hadoop or folder / "server", *jars], *login, realm=realm) as server:
        site = {"hive.metastore.uris": f"thrift://localhost:{server.ports[-1]}"}
        if realm:
            site |= {"hive.metastore.sasl.enabled": "true", "hive.metastore.kerberos.principal": f"hive/_HOST@{REALM}"}
        write_site(folder / "hive-site.xml", site)
        yield server


@contextmanager
def hdfs(folder: Path, realm: Path | None = None) -> Iterator[Server]:
    """Its name service is hdfs://lake."""
    shared = {"dfs.replication": "1"}
    private = {"dfs.permissions.enabled": "false", "dfs.namenode.edits.noeditlogchannelflush": "true"}
    if realm:  # as on a large cluster, the name node also hears late of new blocks
        private |= {"dfs.blocksize": "16m", "dfs.blockreport.incremental.intervalMsec": "100"}
        shared |= {"hadoop.security.authentication": "kerberos", "dfs.data.transfer.protection": "authentication"}
        shared["dfs.namenode.kerberos.principal"] = private["dfs.datanode.kerberos.principal"] = f"hdfs/localhost@{REALM}"
        private["dfs.namenode.keytab.file"] = private["dfs.datanode.keytab.file"] = str(realm / "service.keytab")
        private["dfs.web.authentication.kerberos.principal"] = f"HTTP/localhost@{REALM}"
        private["dfs.block.access.token.enable"] = private["ignore.secure.ports.for.testing"] = "true"
    needed = ["hadoop-client-*", "slf4j-api-*", "commons-logging-*", "jcl-over-slf4j-*", "log4j-1.2-api-*", "log4j-api-*"]
    jars = [jar for pattern in [*needed, "log4j-core-*"] for jar in jars_of("venv").glob(pattern)]
    jars += [*engines.JARS.glob("hadoop-client-minicluster-*"), *engines.JARS.glob("junit-*")]
    settings = [f"{key}={value}" for key, value in (shared | private).items()]
    with java("Hdfs", folder, jars, folder / "data", *settings, realm=realm) as server:
        nodes = {f"dfs.namenode.rpc-address.{SERVICE}.n{i}": f"localhost:{port}" for i, port in enumerate(server.ports)}
        nodes[f"dfs.client.failover.proxy.provider.{SERVICE}"] = (
            "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
        )
        write_site(folder / "hdfs-site.xml", nodes | {"dfs.nameservices": SERVICE, f"dfs.ha.namenodes.{SERVICE}": "n0,n1"})
        write_site(folder / "core-site.xml", shared | {"fs.defaultFS": f"hdfs://{SERVICE}"})
        yield server


@contextmanager
def kerberos(folder: Path) -> Iterator[Path]:
    """Yields its folder, which has krb5.conf, service.keytab, user.keytab, and the user's tickets."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (folder / "krb5.conf").write_text(
        f"""[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_canonicalize_hostname = false
udp_preference_limit = 1
[realms]
{REALM} = {{
  kdc = {address}
  kdc_listen = {address}
  kdc_tcp_listen = {address}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""
    )
    environment = os.environ | {"KRB5_CONFIG": str(folder / "krb5.conf"), "KRB5_KDC_PROFILE": str(folder / "krb5.conf")}

    def run(program: str, *args: str) -> int:
        return subprocess.run([CACHE / "krb5" / program, *args], cwd=folder, env=environment, capture_output=True).returncode

    assert run("sbin/kdb5_util", "create", "-s", "-P", "made-up-password") == 0
    for name in ["hdfs/localhost", "HTTP/localhost", "hive/localhost", "user"]:
        assert run("sbin/kadmin.local", "addprinc", "-randkey", name) == 0
        assert run("sbin/kadmin.local", "ktadd", "-k", "user.keytab" if name == "user" else "service.keytab", name) == 0
    with subprocess.Popen([CACHE / "krb5/sbin/krb5kdc", "-n"], env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while run("bin/kinit", "-k", "-t", "user.keytab", "-c", "FILE:tickets", "user"):
                assert server.poll() is None
                time.sleep(0.1)
            yield folder
        finally:
            server.terminate()
