"""Generates the modules that the tests import, and provides their servers."""

import shutil
import subprocess

import pytest
from support import KEYPLAN, PATIENCE, ROOT, TESTS, Cluster, Sentinel

from keyplan_runtime import Db
from keyplan_runtime.testing import Server

REGISTRIES = {
    "example": ROOT / "schema/registry.yaml",
    "pythonic": TESTS / "pythonic.yaml",
    **{path.stem: path for path in (ROOT / "conformance/registries").glob("*.yaml")},
    **{path.stem: path for path in (ROOT / "conformance/registries/public").glob("*.yaml")},
}


def pytest_configure():
    folder = TESTS / "generated"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    (folder / "__init__.py").touch()
    for name, registry in REGISTRIES.items():
        command = [KEYPLAN, "gen", "--registry", registry, "--python", folder / f"{name}.py"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.fixture(scope="session")
def shared_server():
    server = Server("hash-max-listpack-value 1000000")
    yield server
    server.stop()


@pytest.fixture(scope="session")
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.stop()


@pytest.fixture
def sentinel():
    sentinel = Sentinel()
    yield sentinel
    sentinel.stop()


@pytest.fixture(scope="session")
def shared_db(shared_server):
    with Db(shared_server.url, timeout=PATIENCE) as db:
        yield db
