"""One Spark process and one binary serve the whole suite. A missing engine fails it."""

import itertools
import os

import engines
import pytest
from tables import Lakecomb, SparkTable


@pytest.fixture(scope="session")
def lakecomb(tmp_path_factory):
    return Lakecomb(engines.build("./cmd/lakecomb", tmp_path_factory.mktemp("bin")))


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="session")
def spark(warehouse):
    # The tables are tiny, so compiling queries would take longer than running them.
    quick = {
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:ReservedCodeCacheSize=400m",
    }
    session = engines.start_spark(warehouse, "3g", quick)
    yield session
    session.stop()


@pytest.fixture(scope="session")
def new_table(spark, warehouse):
    """Names a table in Spark's catalog, and creates it if it is given columns."""
    serial = itertools.count()

    def make(columns=None, partitioned_by=None, options=None):
        table = SparkTable(spark, warehouse, f"t{next(serial)}")
        if columns:
            table.create(columns, partitioned_by, options or {})
        return table

    return make


@pytest.fixture(scope="session")
def shared_tables():
    folder = engines.ROOT.parent / "shared" / "tables"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the folder ../shared/tables of other writers' files is absent")
    return folder
