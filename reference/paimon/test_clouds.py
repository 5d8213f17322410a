"""OSS, GCS, Azure, Glue and DLF, on emulators."""

import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import clouds
import engines
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    return engines.build("./reference/proxy", tmp_path_factory.mktemp("bin"))


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    for n in range(8):
        ids = range(100 * n, 100 * n + 100)
        pq.write_table(pa.table({"id": ids, "x": [i * 37 % 101 for i in ids]}), tmp_path / "source" / f"{n}.parquet")
    return tmp_path / "source"


def set_all(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("kind", clouds.ROOTS)
def test_stores(lakecomb, proxy, source, monkeypatch, kind):
    root = clouds.ROOTS[kind]
    with clouds.store(kind, proxy) as variables:
        set_all(monkeypatch, variables)
        suite = ["go", "test", "-tags=cluster", "-count=1", "-run=Suite", "./backends"]
        subprocess.run(suite, cwd=engines.ROOT, env=os.environ | {"LAKECOMB_TEST_STORE": root}, check=True, timeout=600)
        for form, lock in {"paimon": "none", "hudi": "none" if kind == "oss" else "storage"}.items():
            table = f"{root}/warehouse/{form}"
            lakecomb("import", source, table, "--format", form)
            before = lakecomb("fingerprint", table)["fingerprint"]
            assert "--lock" in lakecomb("optimize", table, "--by=x", status=3)["error"]
            assert lakecomb("optimize", table, "--by=x", "--lock", lock)["committed"]
            assert lakecomb("fingerprint", table)["fingerprint"] == before
        assert [found["files"] for found in lakecomb("inspect", f"{root}/warehouse")["tables"]] == [1, 1]
        assert "bucket does not exist" in lakecomb("inspect", root.replace("lake", "absent") + "/t", status=1)["error"]
        if kind == "oss":
            refused = lakecomb("optimize", table, "--by=id", "--full", "--lock=storage", status=3)
            assert "conditional writes" in refused["error"]
        if kind == "azure":
            wrong = "d3Jvbmcta2V5"
            (source / "props").write_text(f"spark.hadoop.fs.azure.account.key.account.dfs.core.windows.net={wrong}")
            error = lakecomb("inspect", table, "--props", source / "props", status=1)["error"]
            assert "Azure replied 403" in error and wrong not in error


def test_glue(lakecomb, new_table, source, tmp_path, monkeypatch):
    options = {"metastore.partitioned-table": "true", "partition.expiration-time": "30 d"}
    paimon, today = new_table("id bigint, day string", "day", options), time.strftime("%Y-%m-%d")
    paimon.insert(f"id, if(id < 4, '2001-02-03', '{today}')", 0, 8)
    lakecomb("import", source, tmp_path / "rides", "--format=hudi")
    with clouds.amazon() as variables:
        set_all(monkeypatch, variables)

        def glue(action, **request):
            return clouds.glue(variables["AWS_ENDPOINT_URL"], action, **request)

        glue("CreateDatabase", DatabaseInput={"Name": "db"})
        hudi = {"Location": str(tmp_path / "rides"), "InputFormat": "org.apache.hudi.hadoop.HoodieParquetInputFormat"}
        for entry in [
            {"Name": "days", "Parameters": {"table_type": "PAIMON"}, "StorageDescriptor": {"Location": str(paimon)}},
            {"Name": "rides_ro", "StorageDescriptor": hudi},
            {"Name": "rides", "StorageDescriptor": hudi},
            {"Name": "plain", "StorageDescriptor": {"Location": str(source)}},
        ]:
            glue("CreateTable", DatabaseName="db", TableInput=entry)
        days = {"DatabaseName": "db", "TableName": "days"}
        for day in ["2001-02-03", today]:
            glue("CreatePartition", **days, PartitionInput={"Values": [day]})

        assert sorted(found["name"] for found in lakecomb("inspect", "--catalog=glue:")["tables"]) == ["db.days", "db.rides"]
        lakecomb("expire", "db.days", "--partitions", "--catalog=glue:")
        assert [found["Values"] for found in glue("GetPartitions", **days)["Partitions"]] == [[today]]
        assert paimon.rows().total() == 4
        (tmp_path / "policy.yaml").write_text("tables: [{format: hudi, by: [x], lock: none}]")
        lakecomb("maintain", "--catalog=glue:", "--config", tmp_path / "policy.yaml")
        assert lakecomb("inspect", "db.rides", "--catalog=glue:")["files"] == 1
        assert "has no table db.absent" in lakecomb("inspect", "db.absent", "--catalog=glue:", status=1)["error"]


def test_requests_are_signed_as_paimon_signs_them_for_dlf(spark, lakecomb, new_table, tmp_path):
    table = new_table("id bigint")
    table.insert("id", 0, 10, slices=2)
    auth, verified = spark._jvm.org.apache.paimon.rest.auth, []

    class Dlf(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            url = urlsplit(self.path)
            query = {"warehouse": "my lake"} if url.query else {}
            signer = auth.DLFDefaultSigner("cn-hangzhou")
            headers = dict(signer.signHeaders(body, spark._jvm.java.time.Instant.now(), "session", "host"))
            headers["x-dlf-date"] = self.headers["x-dlf-date"]
            request = auth.RESTAuthParameter(url.path, query, self.command, body)
            headers["Authorization"] = signer.authorization(
                request, auth.DLFToken("id", "made-up-key", "session", None), "host", headers
            )
            valid = all(self.headers[name] == value for name, value in headers.items())
            verified.append((self.command, valid))
            self.send_response(401 if not valid else 501 if url.path.endswith("snapshot") else 200)
            self.end_headers()
            self.wfile.write(f'{{"id": "1", "path": "{table}", "success": true}}'.encode())

        do_POST = do_GET

        def log_message(self, *args):
            pass

    (tmp_path / "token").write_text('{"AccessKeyId": "id", "AccessKeySecret": "made-up-key", "SecurityToken": "session"}')
    with HTTPServer(("127.0.0.1", 0), Dlf) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = ["warehouse=my lake", "token.provider=dlf", "dlf.region=cn-hangzhou", f"dlf.token-path={tmp_path / 'token'}"]
        flags = [f"--catalog=http://127.0.0.1:{server.server_port}", *(f"--catalog-option={option}" for option in options)]
        assert lakecomb("optimize", "db.t", *flags)["committed"]
        assert set(verified) == {("GET", True), ("POST", True)}
        assert "401" in lakecomb("inspect", "db.t", *flags, "--catalog-option=dlf.region=cn-beijing", status=1)["error"]
        server.shutdown()
