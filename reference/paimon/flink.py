"""A Flink job that adds numbers into the table default.sums, and another that follows its changelog."""

import json
import os
import subprocess
from collections import Counter

import engines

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


def start(warehouse, last, options, rate=500, checkpoint_millis=400):
    options = options | {"write-only": "true", "merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"}
    jars = [jar for pattern in ["flink-*", "paimon-flink-*", "kryo-*", "snakeyaml-*"] for jar in engines.JARS.glob(pattern)]
    jars += [jar for pattern in SHARED for jar in engines.SPARK_JARS.glob(pattern) if "compiler" not in jar.name]
    opens = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ["lang", "util", "nio"]]
    pace = [f"-Drate={rate}", f"-Dcheckpoints={checkpoint_millis} ms"]
    command = ["java", "-Xmx2g", *engines.QUICK_JAVA, *opens, *pace, "-cp", os.pathsep.join(map(str, jars))]
    command += [engines.ROOT / "reference" / "paimon" / "Flink.java", warehouse, str(last)]
    command.append(", ".join(f"'{key}' = '{value}'" for key, value in options.items()))
    with (warehouse / "changes").open("w") as output:
        return subprocess.Popen(command, stdout=output)


def check_rows_and_changelog(spark, warehouse, last):
    sums = Counter()
    for n in range(1, last + 1):
        sums[n * n % 1009] += n
    assert dict(spark.read.format("paimon").load(str(warehouse / "default.db" / "sums")).collect()) == sums
    replayed = {}
    for kind, key, amount in json.loads((warehouse / "changes").read_text().splitlines()[-1]):
        if kind == "-U":
            assert replayed.pop(key) == amount
        else:
            assert key not in replayed
            replayed[key] = amount
    assert replayed == sums
