"""A private, real Redis server for a test. Installing the package gives pytest these fixtures."""

from collections.abc import Iterator

import pytest

from ._db import AsyncDb, Db
from ._native import Server

__all__ = ["Server", "keyplan_async_db", "keyplan_db", "keyplan_server"]


@pytest.fixture
def keyplan_server() -> Iterator[Server]:
    """An empty server on a free loopback port.

    It runs `redis-server`, or the program that `KEYPLAN_TEST_SERVER` names.
    """
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def keyplan_db(keyplan_server: Server) -> Iterator[Db]:
    """A `Db` for that server."""
    with Db(keyplan_server.url) as db:
        yield db


@pytest.fixture
def keyplan_async_db(keyplan_server: Server) -> Iterator[AsyncDb]:
    """An `AsyncDb` for that server."""
    db = AsyncDb(keyplan_server.url)
    yield db
    db._connection.close()
