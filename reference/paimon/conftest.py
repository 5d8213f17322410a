import itertools
import os

import engines
import pytest
from tables import SparkTable


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if os.environ.get("LAKECOMB_SOAK") or not item.get_closest_marker("soak")]


@pytest.fixture(scope="session")
def spark(warehouse):
    session = engines.start_spark(warehouse, "3g", engines.QUICK)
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
