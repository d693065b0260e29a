"""What is particular to Python's values and names."""

import copy
import dataclasses
import importlib
import pickle
from datetime import UTC, date, datetime, timedelta, timezone
from uuid import UUID

import pytest
from conftest import REGISTRIES
from models import Voice
from support import command

from generated import cases, prefixed, pythonic, roles, scripts
from keyplan_runtime import MISSING, NOT_CACHED, Invalid, Json, KeyplanError


@pytest.mark.parametrize("name", REGISTRIES)
def test_each_generated_module_imports(name):
    assert importlib.import_module(f"generated.{name}")._registry


def test_keywords_and_builtins_are_names_like_any_other(keyplan_db, keyplan_server):
    value = pythonic.Exception(
        class_="c", from_=pythonic.None_.N2ND, int=1, str="s", list=[], self=True, mongo_id=2
    )
    key = pythonic.import_(class_="a", self_="b", int=3)
    key.set(keyplan_db, value)
    stored = b'{"class":"c","from":"2nd","int":1,"str":"s","list":[],"self":true,"_id":2}'
    assert command(keyplan_server, "GET", "import:a:b:3") == stored == value.to_json()
    assert key.get(keyplan_db) == value == pythonic.Exception.from_json(stored)
    assert key.parts == ("a", "b", 3)
    assert pythonic.lambda_(keyplan_db, in_=key, db_=5, is_="ab") == 8
    assert pythonic.event_from_json('{"type":"import","float":1}') == pythonic.EventImport(float=1)


def test_a_stored_none_differs_from_a_miss(keyplan_db):
    key, scores = roles.maybe(id="a"), roles.top(id="a")
    assert key.get(keyplan_db) is MISSING
    assert key.get_or_load_optional(keyplan_db, lambda: MISSING) is MISSING
    assert not key.exists(keyplan_db)
    assert key.get_or_load_optional(keyplan_db, lambda: None) is None
    assert keyplan_db.get_many([key, roles.maybe(id="b")]) == [None, MISSING]
    assert scores.score(keyplan_db, 1) is NOT_CACHED
    scores.replace(keyplan_db, [])
    assert scores.score(keyplan_db, 1) is None


def test_a_time_that_is_written_back_loses_nothing(keyplan_db, keyplan_server):
    key, stored = cases.time(), b"2026-03-04T05:06:07.123456789Z"
    command(keyplan_server, "SET", "time", stored)
    read = key.get(keyplan_db)
    assert read == datetime(2026, 3, 4, 5, 6, 7, 123456, UTC)
    for same in (read, copy.deepcopy(read), pickle.loads(pickle.dumps(read))):
        key.set(keyplan_db, same)
        assert command(keyplan_server, "GET", "time") == stored
    key.set(keyplan_db, (read + timedelta(days=1)).astimezone(timezone(timedelta(hours=2))))
    assert command(keyplan_server, "GET", "time") == b"2026-03-05T05:06:07.123456Z"


def test_records_are_mutable_dataclasses_with_their_own_defaults():
    first, second = cases.Options(), cases.Options()
    first.tags.append("more")
    assert (second.tags, second.retries, second.note) == (["new"], 3, None)
    assert pickle.loads(pickle.dumps(first)) == first == cases.Options.from_json(first.to_json())
    kept = dataclasses.replace(copy.deepcopy(cases.Open.from_json('{"id":1,"x":[1.0]}')), id=2)
    assert (kept.to_json(), kept.unknown_fields.names) == (b'{"id":2,"x":[1.0]}', ["x"])


def test_a_subclass_is_written_as_its_record():
    class Mirrored(cases.Point):
        y = property(lambda self: -self.x, lambda self, value: None)

    assert Mirrored(x=1, y=0).to_json() == b'{"x":1,"y":-1}'


def nested_in_itself():
    nested = cases.Nested(points=[])
    nested.next = nested
    return nested


@pytest.mark.parametrize(
    ("entry", "value", "path"),
    [
        (cases.count, "secret", ""),
        (cases.count, True, ""),
        (cases.count, 1.0, ""),
        (cases.count, 10**40, ""),
        (cases.flag, 1, ""),
        (cases.real, float("nan"), ""),
        (cases.real, 10**400, ""),
        (cases.text, "\ud800", ""),
        (cases.text, b"a", ""),
        (cases.text, None, ""),
        (cases.blob, "a", ""),
        (cases.id, str(UUID(int=1)), ""),
        (cases.time, datetime(2026, 1, 1), ""),
        (cases.time, datetime.max.replace(tzinfo=UTC), ""),
        (cases.time, date(2026, 1, 1), ""),
        (cases.day, datetime(2026, 1, 1, tzinfo=UTC), ""),
        (cases.rank, "secret", ""),
        (cases.anything, {"secret": 1}, ""),
        (cases.anything, Json("secret"), ""),
        (cases.items, "secret", ""),
        (cases.items, [1, "secret"], "[1]"),
        (cases.counts, {"secret": -1}, "[*]"),
        (cases.counts, {1: 1}, "[*]"),
        (cases.point_at, {"x": "secret"}, ""),
        (cases.point_at, object.__new__(cases.Point), "x"),
        (cases.shape_at, cases.Point(x=1, y=1), ""),
        (cases.nested_at, cases.Nested(points=[cases.Point(x=1, y="secret")]), "points[0].y"),
        (cases.nested_at, nested_in_itself(), None),
        (cases.open_at, cases.Open(id=1, unknown_fields="secret"), ""),
    ],
    ids=lambda _: "",
)
def test_a_bad_value_is_invalid_with_its_path_and_without_itself(entry, value, path, shared_db):
    with pytest.raises(Invalid) as refusal:
        entry().set(shared_db, value)
    assert path in (None, refusal.value.path)
    assert refusal.value.subject == entry().entry
    assert "secret" not in repr(refusal.value) and refusal.value.__context__ is None


@pytest.mark.parametrize(
    "call",
    [
        lambda db: roles.balance(id=7),
        lambda db: roles.document.all(name="a"),
        lambda db: prefixed.setting.all(env=prefixed.Env.DEV),
        lambda db: roles.members(id="a").add_all(db, "12"),
        lambda db: roles.queue(id="a").range(db, gt=1, gte=1),
        lambda db: roles.usage(id="a").add(db, -1),
        lambda db: roles.rate(id="a").add(db, 1, id="a"),
        lambda db: roles.lock(id="a").with_ttl(-1),
        lambda db: roles.lock(id="a").with_ttl(None).set(db, "a"),
        lambda db: roles.jobs(id="a").backlog(db, "wrok"),
        lambda db: db.get_many([roles.balance(id="a"), roles.brief(id="a")]),
        lambda db: db.subscribe(),
        lambda db: scripts.visit(db, day=scripts.visitors(site="a", day=1), users=[]),
        lambda db: scripts.attend(db, days=scripts.stock(id="a"), day=1),
    ],
)
def test_a_bad_argument_is_invalid(call, shared_db):
    with pytest.raises(Invalid):
        call(shared_db)


def test_an_exception_of_the_callers_iterable_reaches_the_caller(shared_db):
    with pytest.raises(ZeroDivisionError):
        roles.members(id="a").add_all(shared_db, (1 // number for number in (1, 0)))


def test_errors_can_be_pickled(shared_db):
    with pytest.raises(Invalid) as refusal:
        cases.point_at().set(shared_db, cases.Point(x=1, y=None))
    assert pickle.loads(pickle.dumps(refusal.value)).path == "y"


def test_what_is_sensitive_is_not_printed():
    token = pythonic.Token("secret")
    value = pythonic.Exception(
        class_="", from_=pythonic.None_.NONE, int=1, str="", list=[], self=True, user_name=token
    )
    value.later = [{"a": token}]
    key = pythonic.object(token=token)
    assert "secret" not in repr([value, key])
    assert (repr(key), key.key) == ('<object "login:<hidden>">', "login:secret")


def test_a_pydantic_model_checks_an_extern_type(keyplan_db, keyplan_server):
    key, voice = pythonic.voice_of(id="a"), Voice(name="Ada", sampleRate=8000)
    key.set(keyplan_db, voice)
    assert command(keyplan_server, "GET", key.key) == b'{"name":"Ada","sampleRate":8000}'
    assert key.get(keyplan_db) == voice
    for wrong in (voice.model_copy(update={"name": ""}), "secret"):
        with pytest.raises(Invalid, match="its model"):
            key.set(keyplan_db, wrong)
    command(keyplan_server, "MSET", key.key, '{"name":"secret"}', "cached-voice:a", "{}")
    with pytest.raises(KeyplanError, match="its model") as failure:
        key.get(keyplan_db)
    assert "secret" not in repr(failure.value)
    assert pythonic.cached_voice(id="a").get_or_load(keyplan_db, lambda: voice) == voice


def test_a_prefix_is_part_of_each_key_selection_and_near_cache(keyplan_db):
    tenant = {"env": prefixed.Env.DEV, "tenant": "t"}
    key = prefixed.setting(**tenant, name="a")
    key.set(keyplan_db, "x")
    prefixed.setting(env=prefixed.Env.PROD, tenant="t", name="a").set(keyplan_db, "y")
    assert (key.key, key.parts) == ("dev:t:setting:a", (prefixed.Env.DEV, "t", "a"))
    assert keyplan_db.keys(prefixed.setting.all(**tenant)) == [key]
    assert len(keyplan_db.keys(prefixed.setting.all())) == 2
    with prefixed.web_cache(**tenant).connect(keyplan_db) as cache:
        assert [cache.get(key), cache.get(key), cache.stats().hits] == ["x", "x", 1]


def test_scripts_take_and_return_declared_types(keyplan_db):
    db, org, team = keyplan_db, scripts.org_quota(org="o"), scripts.team_quota(org="o", team="t")
    with db.transaction() as transaction:
        taken = [
            scripts.take_quota(transaction, org=org, team=team, amount=6, limit=10) for _ in "ab"
        ]
    assert [own.value for own in taken] == [True, False]
    tallies = [scripts.tally(id=id).with_ttl(60) for id in "ab"]
    assert scripts.bump(db, ticket=scripts.ticket(id="a"), tallies=tallies, amount=2) == [3, 1]
    assert tallies[0].time_left(db) <= timedelta(minutes=1)
    echoed = scripts.echo(
        db,
        type=True,
        mode=next(iter(scripts.Mode)),
        point=scripts.Point(lon=1, lat=2),
        count=3,
        blob=b"\xff",
        id=UUID(int=1),
        many=[4, 5],
        packed=[6],
        script=-(2**127),
    )
    assert echoed[3:] == [
        *(b"", b"3", b"\xff", str(UUID(int=1)).encode(), b"4", b"5", b"[6]", b"null"),
        str(-(2**127)).encode(),
    ]
    with pytest.raises(KeyplanError, match="result is invalid"):
        scripts.as_number(db, json="-1")
