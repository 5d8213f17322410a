import itertools

import engines
import pytest
from tables import SparkTable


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
