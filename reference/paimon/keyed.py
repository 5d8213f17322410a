"""Paimon's side of the tests through its Java API, in three releases."""

import json
from contextlib import contextmanager

import engines

RELEASES = {
    "2.1": engines.SPARK_JAR,
    "1.3": engines.JARS / "paimon-bundle-1.3.1.jar",
    "1.0": engines.JARS / "paimon-bundle-1.0.1.jar",
}


class PaimonError(Exception):
    pass


class Paimon:
    """Sends the commands of Keyed.java."""

    def __init__(self, release, java, warehouse):
        self.release = release
        self.java = java
        self.database = warehouse / "db.db"
        self.database.mkdir(exist_ok=True)

    def __call__(self, verb, table, given=None):
        answer = engines.ask(self.java, verb, table, json.dumps(given or {}))
        if "error" in answer:
            raise PaimonError("\n".join(line for line in answer["error"].splitlines() if not line.startswith("\t")))
        return answer["ok"]

    def rows(self, table, **equal):
        return sorted((values for _, values in self("read", table, {"equal": equal})), key=json.dumps)

    def rows_read(self, table, filters):
        """How many rows each filter makes Paimon read, which must include all that pass it."""
        answers = self("filter", table, {"filters": filters})
        hiding = [f for f, (_, missed) in zip(filters, answers, strict=True) if missed]
        assert not hiding, f"{table}: {hiding}"
        return [read for read, _ in answers]

    def write(self, table, rows, kind="+I"):
        self("write", table, {"rows": [[kind, 0, values] for values in rows]})


@contextmanager
def start(release, warehouse, zone="UTC"):
    source = engines.ROOT / "reference" / "paimon" / "Keyed.java"
    # Paimon 1 parses Hadoop's defaults again for each manifest, which would take most of the time.
    (warehouse / "core-default.xml").write_text("<configuration/>")
    flags = [*engines.QUICK_JAVA, f"-Xbootclasspath/a:{warehouse}", f"-Duser.timezone={zone}"]
    with engines.start_java(RELEASES[release], source, str(warehouse), flags=flags) as java:
        yield Paimon(release, java, warehouse)
