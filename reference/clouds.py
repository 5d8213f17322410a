"""Starts emulators of the cloud services on loopback. Each yields the variables with which Lakecomb reaches it."""

import base64
import hmac
import json
import os
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path
from typing import Any

import engines

CACHE = engines.JARS.parent
# Each store has the bucket lake.
ROOTS = {"oss": "oss://lake", "gcs": "gs://lake", "azure": "abfss://lake@account.dfs.core.windows.net"}
AZURE_KEY = base64.b64encode(b"made-up-key").decode()

# With one thread, each conditional write is atomic.
MOTO = """
import sys
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
make_server("127.0.0.1", int(sys.argv[1]), DomainDispatcherApplication(create_backend_app)).serve_forever()
"""


@contextmanager
def listening(command: Sequence[object], **variables: str) -> Iterator[str]:
    """Runs a command in which {port} stands for a free one, and yields its URL."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words = [str(word).replace("{port}", str(port)) for word in command]
    with subprocess.Popen(words, env=os.environ | variables, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while True:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert server.poll() is None, words[0]
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def send(method: str, url: str, headers: dict[str, str], body: bytes = b"") -> bytes:
    with urllib.request.urlopen(urllib.request.Request(url, body, headers, method=method), timeout=60) as reply:
        return bytes(reply.read())


def signed_for(service: str) -> dict[str, str]:
    """moto tells its services apart by the signature's scope, and checks nothing else of it."""
    return {"Authorization": f"AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/{service}/aws4_request, Signature=0"}


@contextmanager
def amazon() -> Iterator[dict[str, str]]:
    """S3, Glue and DynamoDB."""
    with listening([CACHE / "venv-moto/bin/python", "-c", MOTO, "{port}"]) as url:
        keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "made-up-key", "AWS_REGION": "us-east-1"}
        yield keys | {"AWS_ENDPOINT_URL": url}


def glue(url: str, action: str, **request: Any) -> Any:
    headers = signed_for("glue") | {"X-Amz-Target": f"AWSGlue.{action}", "Content-Type": "application/x-amz-json-1.1"}
    return json.loads(send("POST", url, headers, json.dumps(request).encode()) or "{}")


@contextmanager
def through(proxy: Path, url: str, *flags: str) -> Iterator[str]:
    with subprocess.Popen([proxy, *flags, url], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        assert program.stdout
        yield program.stdout.readline().strip()


@contextmanager
def store(kind: str, proxy: Path, delay: int = 0) -> Iterator[dict[str, str]]:
    """Takes reference/proxy, built, and the milliseconds that it adds to each request."""
    flag = f"-delay={delay}ms"
    if kind == "oss":
        with amazon() as moto, through(proxy, moto["AWS_ENDPOINT_URL"], flag, "-oss") as url:
            send("PUT", f"{moto['AWS_ENDPOINT_URL']}/lake", signed_for("s3"))
            yield {"OSS_ENDPOINT": url, "OSS_ACCESS_KEY_ID": "test", "OSS_ACCESS_KEY_SECRET": "made-up-key"}
    elif kind == "gcs":
        command = [CACHE / "gcs/bin/fake-gcs-server", "-scheme=http", "-host=127.0.0.1", "-port={port}", "-backend=memory"]
        with listening([*command, "-log-level=error"]) as direct, through(proxy, direct, flag) as url:
            send("POST", f"{direct}/storage/v1/b", {"Content-Type": "application/json"}, b'{"name": "lake"}')
            yield {"STORAGE_EMULATOR_HOST": url}
    else:
        command = [CACHE / "azurite/node_modules/.bin/azurite-blob", "--blobHost=127.0.0.1", "--blobPort={port}", "--silent"]
        command += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
        with listening(command, AZURITE_ACCOUNTS=f"account:{AZURE_KEY}") as direct, through(proxy, direct, flag) as url:
            create_container(direct)
            yield {"AZURE_STORAGE_ENDPOINT": f"{url}/account", "AZURE_STORAGE_KEY": AZURE_KEY}


def create_container(url: str) -> None:
    headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
    lines = ["PUT", *[""] * 4, "text/plain", *[""] * 6, *(f"{name}:{value}" for name, value in headers.items())]
    text = "\n".join([*lines, "/account/account/lake", "restype:container"])
    signature = base64.b64encode(hmac.digest(base64.b64decode(AZURE_KEY), text.encode(), "sha256")).decode()
    headers |= {"Authorization": f"SharedKey account:{signature}", "Content-Type": "text/plain"}
    send("PUT", f"{url}/account/lake?restype=container", headers)
