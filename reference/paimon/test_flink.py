"""A Flink job that leaves compaction to Lakecomb."""

import json
import os
import subprocess
import time
from collections import Counter

import engines
import pytest
from tables import snapshot

LAST = 8000
# Flink's other dependencies, of which Spark has releases that serve as well.
SHARED = [
    "hadoop-client-*",
    "slf4j-api-*",
    "jcl-over-slf4j-*",
    "commons-c*",
    "commons-io-*",
    "commons-lang3-*",
    "commons-math3-*",
]
SHARED += ["commons-text-*", "icu4j-*", "javassist-*", "jsr305-*", "objenesis-*", "minlog-*", "snappy-java-*", "lz4-*"]


@pytest.mark.parametrize(
    "options",
    [
        {"bucket": 2, "changelog-producer": "lookup", "deletion-vectors.enabled": "true"},
        {"bucket": -1, "changelog-producer": "full-compaction", "dynamic-bucket.target-row-num": 200},
    ],
    ids=lambda options: options["changelog-producer"],
)
def test_a_flink_job_is_restored_while_lakecomb_compacts(tmp_path, lakecomb, spark, options):
    options = options | {"write-only": "true", "merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"}
    jars = [jar for pattern in ["flink-*", "paimon-flink-*", "kryo-*", "snakeyaml-*"] for jar in engines.JARS.glob(pattern)]
    jars += [jar for pattern in SHARED for jar in engines.SPARK_JARS.glob(pattern) if "compiler" not in jar.name]
    opens = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ["lang", "util", "nio"]]
    command = ["java", "-Xmx2g", *engines.QUICK_JAVA, *opens, "-cp", os.pathsep.join(map(str, jars))]
    command += [engines.ROOT / "reference" / "paimon" / "Flink.java", tmp_path, str(LAST)]
    command.append(", ".join(f"'{key}' = '{value}'" for key, value in options.items()))
    table = tmp_path / "default.db" / "sums"

    compactions = 0
    deadline = time.monotonic() + 400
    with (tmp_path / "changes").open("w") as output, subprocess.Popen(command, stdout=output) as flink:
        try:
            while flink.poll() is None:
                assert time.monotonic() < deadline
                if (table / "snapshot" / "LATEST").exists():
                    compactions += lakecomb("compact", table)["committed"]
                time.sleep(0.1)
        finally:
            flink.kill()
    assert flink.returncode == 0 and compactions >= 5

    sums = Counter()
    for n in range(1, LAST + 1):
        sums[n * n % 1009] += n
    assert dict(spark.read.format("paimon").load(str(table)).collect()) == sums
    replayed = {}
    for kind, key, amount in json.loads((tmp_path / "changes").read_text().splitlines()[-1]):
        if kind == "-U":
            assert replayed.pop(key) == amount
        else:
            assert key not in replayed
            replayed[key] = amount
    assert replayed == sums
    kinds = "".join(snapshot(table, version)["commitKind"][0] for version in range(1, snapshot(table)["id"] + 1))
    assert kinds.count("AC") >= 5, "the writer and Lakecomb took turns"
