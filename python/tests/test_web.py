"""Real web servers."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest
from support import ENVIRONMENT, PATIENCE, command, eventually, start

from generated import roles


@contextmanager
def serving(redis, words):
    """Runs a server on a socket that is open already. It must end cleanly."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, environment = listener.getsockname()[1], {**ENVIRONMENT, "REDIS_URL": redis.url}
        words = words.format(listener.fileno()).split()
        server = start("-m", *words, env=environment, pass_fds=[listener.fileno()])

    def ask(path, method="GET", body=None):
        connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        try:
            headers = {"Content-Type": "application/json"}
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            assert response.status == 200, response.read()
            return json.load(response)
        finally:
            connection.close()

    with server:
        try:
            yield ask
        finally:
            server.send_signal(signal.SIGINT if "uvicorn" in words else signal.SIGTERM)
            _, log = server.communicate(timeout=PATIENCE)
            print(log)
    assert server.returncode == 0
    assert "Traceback" not in log and "panicked" not in log


def gunicorn(kind, workers):
    return f"gunicorn --preload -k {kind} -w {workers} -b fd://{{}} programs.wsgi"


@pytest.mark.parametrize("kind", ["sync", "gevent"])
def test_gunicorn_workers_share_a_db_that_was_used_before_the_fork(
    kind, keyplan_server, keyplan_db
):
    with serving(keyplan_server, gunicorn(kind, 2)) as ask, ThreadPoolExecutor(8) as threads:
        answers = threads.map(lambda number: ask(f"/load/{number}"), range(200))
        assert [value for _, value in answers] == list(range(200))
        assert roles.usage(id="requests").get(keyplan_db) == 200

        roles.balance(id="shared").set(keyplan_db, 2)
        seen = {}

        def have_both_answered():
            seen.update(threads.map(ask, ["/near/shared"] * 8))
            assert set(seen.values()) == {2}
            return len(seen) == 2

        eventually("both workers have answered", have_both_answered)


def test_a_gevent_worker_serves_others_while_one_call_waits(keyplan_server):
    with serving(keyplan_server, gunicorn("gevent", 1)) as ask, ThreadPoolExecutor() as threads:
        popped = threads.submit(ask, "/pop/a")
        eventually("it waits", lambda: b"blocked_clients:1" in command(keyplan_server, "INFO"))
        worker, _ = ask("/push/a")
        assert popped.result() == [worker, 7]


SAMPLE = {
    "text": "a",
    "code": "ab",
    "flag": True,
    "count": 2**64 - 1,
    "big": 7,
    "real": 0.5,
    "id": "0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f",
    "at": "2026-03-04T05:06:07.123456Z",
    "never": "1970-01-01T00:00:00Z",
    "epoch": "2026-03-04T05:06:07Z",
    "day": "2026-03-04",
    "level": "low",
    "any": {"a": [1, None]},
    "tags": ["x"],
    "counts": {"a": 1},
    "note": None,
    "shape": {"kind": "point", "name": None, "x": 1, "y": 2},
    "state": {"cents": 5},
}


def test_fastapi_under_uvicorn_takes_and_returns_generated_records(keyplan_server, keyplan_db):
    words = "uvicorn --fd {} --log-level warning programs.asgi:app"
    with serving(keyplan_server, words) as ask, ThreadPoolExecutor(16) as threads:
        ids = [str(number % 20) for number in range(200)]
        notes = threads.map(lambda id: ask(f"/notes/{id}"), ids)
        assert [note["text"] for note in notes] == ids
        assert roles.usage(id="loads").get(keyplan_db) >= 20
        assert ask("/sample", "PUT", SAMPLE) == SAMPLE
        command(keyplan_server, "SET", "open", '{"id":1,"theirs":"secret"}')
        assert ask("/open") == {"id": 1, "note": None, "unknown_fields": None}
        assert "Sample" in str(ask("/openapi.json")["components"]["schemas"].keys())
