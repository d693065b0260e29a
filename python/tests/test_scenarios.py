import asyncio
import io
import logging
from functools import partial

import pytest
from scenarios.play import Player
from scenarios.read import scenarios
from support import PATIENCE, command

from keyplan_runtime import AsyncDb, Db

ALL = [pytest.param(steps, id=title) for title, steps in scenarios()]
SHARED = [own for own in ALL if not any(step.startswith("alone") for step in own.values[0])]


@pytest.fixture(scope="module")
def log():
    """It has the lines of all scenarios, since a process does not repeat a warning at once."""
    handler = logging.StreamHandler(io.StringIO())
    logging.getLogger("keyplan").addHandler(handler)
    yield handler.stream
    logging.getLogger("keyplan").removeHandler(handler)


def play(steps, db_class, open_db, by_hand, log):
    asyncio.run(Player(db_class, partial(open_db, timeout=PATIENCE), by_hand, log).play(steps))
    assert "secret" not in log.getvalue()


@pytest.mark.parametrize("db_class", [Db, AsyncDb])
@pytest.mark.parametrize("steps", ALL)
def test_on_one_server(steps, db_class, shared_server, log):
    open_db = partial(db_class, shared_server.url)
    play(steps, db_class, open_db, partial(command, shared_server), log)


@pytest.mark.parametrize("steps", SHARED)
def test_on_a_cluster(steps, cluster, log):
    play(steps, AsyncDb, partial(AsyncDb.cluster, cluster.urls), cluster.command, log)
