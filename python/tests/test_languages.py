"""Python beside Rust, Node and other programs, on one server."""

import gzip
import json
import os
import subprocess
import threading
from contextlib import ExitStack
from functools import partial

import pytest
import zstandard
from support import BUILT, PATIENCE, ROOT, command

from generated import roles
from keyplan_runtime import Db, Done
from keyplan_runtime.testing import Server


class Process:
    """Rust or Node. `conformance/examples/sharer.rs` has the orders."""

    def __init__(self, process):
        self._process = process

    def obey(self, order, argument=0):
        print(order, argument, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def holding(self, work):
        if (fence := self.obey("hold")) is not None:
            work()
            assert self.obey("release") == "done"
        return fence


class Python:
    def __init__(self, db):
        self._db = db

    def obey(self, order, number=0):
        db, stream = self._db, roles.patient(id="a")
        match order:
            case "load":
                return roles.account(tenant="t", id="a").get_or_load(db, lambda: number)
            case "invalidate":
                return roles.tenant_data(tenant="t").invalidate(db)
            case "add":
                return roles.usage(id="a").add(db, 5, id=str(number)).total
            case "take":
                return roles.api_calls(id="a").take(db).allowed
            case "append":
                return stream.append(db, roles.Job(n=number))
        handled, stop = [], threading.Event()
        stream.consume(db, "work", lambda job, _: (handled.append(job.n), stop.set()), stop=stop)
        return handled[0]

    def holding(self, work):
        held = roles.nightly(id="a").hold(self._db, lambda lock: (work(), lock.fence))
        return held.value[1] if isinstance(held, Done) else None


@pytest.fixture
def durable_server():
    server = Server("appendonly yes\nappendfsync always")
    yield server
    server.stop()


@pytest.fixture
def languages(durable_server):
    rust = os.environ.get("KEYPLAN_SHARER", BUILT / "examples/sharer")
    node = ["node", ROOT / "typescript/build/redis/sharer.js"]
    start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with ExitStack() as stack:
        others = [stack.enter_context(start([*own, durable_server.url])) for own in ([rust], node)]
        db = stack.enter_context(Db(durable_server.url, timeout=PATIENCE))
        yield [*map(Process, others), Python(db)]


def test_three_languages_share_each_role_through_a_restart(languages, durable_server):
    fences = []
    for turn in range(3):
        first, second, third = languages[turn:] + languages[:turn]
        assert [own.obey("load", 10 * turn + n) for n, own in enumerate([first, second])] == [
            10 * turn
        ] * 2
        assert first.obey("add", turn) == 5 * turn + 5
        assert first.obey("take") is True
        first.obey("append", turn)

        def restart(second=second, third=third):
            durable_server.resume()
            for own in (second, third):
                # A read can be repeated, so this gets each past the connection that it has lost.
                own.obey("load", 99)
            assert second.holding(pytest.fail) is None and third.holding(pytest.fail) is None

        fences.append(first.holding(restart))
        assert third.obey("load", 99) == 10 * turn
        assert second.obey("add", turn) == 5 * turn + 5
        assert second.obey("consume") == turn
        third.obey("invalidate")
    assert fences == sorted(set(fences))
    assert [own.obey("take") for own in languages] == [False] * 3
    assert command(durable_server, "XPENDING", "patient:a", "work")[0] == 0


@pytest.mark.parametrize(("entry", "library"), [(roles.page, zstandard), (roles.archive, gzip)])
def test_compressed_values_are_those_of_the_usual_libraries(
    entry, library, keyplan_server, keyplan_db
):
    key, text = entry(id="a"), "again and " * 50
    key.set(keyplan_db, text)
    assert library.decompress(command(keyplan_server, "GET", key.key)) == text.encode()
    for writer in (zstandard, gzip):
        command(keyplan_server, "SET", key.key, writer.compress(text.upper().encode()))
        assert key.get(keyplan_db) == text.upper()
