"""Logins, TLS, Sentinel, logs and spans."""

import asyncio
import threading
from contextlib import suppress

import pytest
import redis
import redis.asyncio
import trustme
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode
from support import PATIENCE, command, eventually, free_port

from generated import roles
from keyplan_runtime import AsyncDb, Credentials, Db, KeyplanError
from keyplan_runtime.testing import Server

SETTING = roles.setting(id="a")


def test_bad_settings_fail_at_once_and_hide_the_password():
    with pytest.raises(KeyplanError, match="not a Redis URL") as failure:
        Db("http://:secret@127.0.0.1")
    assert "secret" not in repr([failure.value, Credentials("secret")])
    with pytest.raises(TypeError, match="timeuot"):
        Db("redis://127.0.0.1", timeuot=1)


def test_state_and_ping_follow_the_server(keyplan_server, caplog):
    db = Db(keyplan_server.url, timeout=PATIENCE)
    assert db.state == "connecting"
    db.ping()
    assert db.state == "up"
    keyplan_server.kill()
    # No call is made, so this line comes from the package's own thread.
    eventually("the outage is logged", lambda: "cannot connect to Redis" in caplog.text)
    eventually("it is down", lambda: db.state == "down")
    with pytest.raises(KeyplanError):
        db.ping()
    keyplan_server.resume()
    eventually("it is up", lambda: db.state == "up")


def test_a_warning_has_its_fields(keyplan_server, keyplan_db, caplog):
    command(keyplan_server, "SET", "endless:a", "secret")
    roles.endless(id="a").get(keyplan_db)
    (record,) = eventually(
        "it is logged", lambda: [r for r in caplog.records if "endless" in r.message]
    )
    assert (record.name, record.levelname, record.keyplan["entry"]) == (
        "keyplan",
        "WARNING",
        "endless",
    )


@pytest.mark.parametrize("db_class", [Db, AsyncDb])
def test_credentials_are_fetched_again_while_no_call_is_made(db_class, keyplan_server):
    for user in ("first", "second"):
        command(keyplan_server, "ACL", "SETUSER", user, "on", ">token", "~*", "+@all")
    users = iter(["first"])
    db = db_class(
        keyplan_server.url,
        timeout=PATIENCE,
        credentials=lambda: Credentials("token", next(users, "second"), valid_for=0.3),
    )
    assert (SETTING.get(db) if db_class is Db else asyncio.run(SETTING.get(db))) == 5
    eventually(
        "it logs in again", lambda: b"user=second" in command(keyplan_server, "CLIENT", "LIST")
    )


def test_a_credentials_function_that_fails_is_an_outage(keyplan_server):
    has_token = threading.Event()

    def fetch():
        if not has_token.is_set():
            raise LookupError("no token")
        return Credentials("any")

    with Db(keyplan_server.url, timeout=PATIENCE, credentials=fetch) as db:
        with pytest.raises(KeyplanError, match="LookupError: no token"):
            db.ping()
        has_token.set()
        assert SETTING.get(db) == 5


def test_tls_with_a_client_certificate_also_from_a_client(tmp_path):
    authority, port = trustme.CA(), free_port()
    ca, identity = str(tmp_path / "ca.pem"), str(tmp_path / "identity.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(identity)
    server = Server(
        f"tls-port {port}\ntls-ca-cert-file {ca}\ntls-cert-file {identity}\n"
        f"tls-key-file {identity}\nrequirepass secret"
    )
    url = f"rediss://:secret@127.0.0.1:{port}/3"
    SETTING.set(Db(url, timeout=PATIENCE, ca_file=ca, client_certificate=(identity, identity)), 7)
    for module in (redis, redis.asyncio):
        client = module.Redis.from_url(url, ssl_ca_certs=ca, ssl_certfile=identity)
        assert SETTING.get(Db.from_client(client, timeout=PATIENCE)) == 7
    with pytest.raises(KeyplanError, match="certificate"):
        Db(url, timeout=PATIENCE).ping()
    with pytest.raises(ValueError, match="ssl_ca_data"):
        Db.from_client(redis.Redis.from_url(url, ssl_ca_data="any"))
    server.stop()


def test_sentinel_is_followed_through_a_failover(sentinel):
    with Db.sentinel([sentinel.url], "main", timeout=PATIENCE) as db:
        SETTING.set(db, 1)
        sentinel.fail_over()

        def writes_to_the_new_primary():
            with suppress(KeyplanError):
                roles.usage(id="a").add(db, 1)
            is_primary = command(sentinel.replica, "ROLE")[0] == b"master"
            return is_primary and b"cmdstat_evalsha" in command(sentinel.replica, "INFO", "all")

        eventually("it writes to the new primary", writes_to_the_new_primary)


def test_a_blocking_db_reaches_each_node_of_a_cluster(cluster):
    keys = [roles.setting(id=f"n{number}") for number in range(20)]
    with Db.cluster(cluster.urls[:1], timeout=PATIENCE) as db:
        for number, key in enumerate(keys):
            key.set(db, number)
        assert db.get_many(keys) == list(range(20))


@pytest.mark.parametrize("db_class", [Db, AsyncDb])
def test_each_operation_is_a_span_under_the_current_one(db_class, keyplan_server):
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    db, key = (
        db_class(keyplan_server.url, timeout=PATIENCE, tracer=tracer),
        roles.balance(id="secret"),
    )
    run = asyncio.run if db_class is AsyncDb else lambda result: result
    command(keyplan_server, "SET", "queue:a", "secret")
    with tracer.start_as_current_span("request"):
        run(key.get_or_load(db, lambda: SETTING.get(db)))
        run(key.get(db))
        run(db.get_many([key, key]))
        with pytest.raises(KeyplanError):
            run(roles.queue(id="a").len(db))

    inner, load, get, many, failed, request = exporter.get_finished_spans()
    assert (inner.name, inner.parent) == ("get setting", load.context)
    assert (load.name, load.parent, load.kind) == (
        "get_or_load balance",
        request.context,
        SpanKind.CLIENT,
    )
    assert dict(load.attributes) == {
        "db.system.name": "redis",
        "db.operation.name": "get_or_load",
        "db.collection.name": "balance",
        "keyplan.hit": False,
    }
    assert (get.attributes["keyplan.hit"], many.attributes["db.operation.batch.size"]) == (True, 2)
    assert failed.status.status_code == StatusCode.ERROR
    assert (failed.attributes["error.type"], failed.attributes["db.response.status_code"]) == (
        "WrongStructure",
        "WRONGTYPE",
    )
