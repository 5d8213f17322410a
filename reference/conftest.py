"""One binary and one Spark process serve all the tests of a format. A missing engine fails them."""

import os

import engines
import pytest
from tables import Lakecomb


@pytest.fixture(scope="session")
def lakecomb(tmp_path_factory):
    return Lakecomb(engines.build("./cmd/lakecomb", tmp_path_factory.mktemp("bin")))


@pytest.fixture(scope="session")
def paused(tmp_path_factory):
    return engines.build("./reference/paused", tmp_path_factory.mktemp("bin"))


@pytest.fixture(scope="session")
def contender(tmp_path_factory):
    return engines.build("./reference/contender", tmp_path_factory.mktemp("bin"))


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="session")
def shared_tables():
    folder = engines.ROOT.parent / "shared" / "tables"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the folder ../shared/tables of other writers' files is absent")
    return folder


@pytest.fixture(scope="module")
def s3_server(tmp_path_factory):
    with engines.s3_server(tmp_path_factory.mktemp("bin")) as server:
        yield server


@pytest.fixture(scope="module")
def s3(s3_server):
    return "s3://lake"
