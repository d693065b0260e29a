"""`conformance/cases`, and seeded mutations of them that Rust must judge alike."""

import inspect
import json
import os
import random
import subprocess
import typing
from contextlib import suppress
from datetime import date
from uuid import UUID

import pytest
from support import ROOT, Raw, read_yaml

from generated import cases
from keyplan_runtime import Invalid, KeyplanError

ENTRIES = read_yaml("conformance/registries/cases.yaml")["entries"]
MUTANTS_PER_GROUP = 150
PIECES = [
    *(bytes([byte]) for byte in b'0159-+.eE"\\{}[],: TZa\x00\xff'),
    *(b"null", b"true", b"\\u0000", b"\\ud800", "😀".encode(), b"00", b"999999999"),
]


def groups(name):
    return json.loads((ROOT / f"conformance/cases/{name}.json").read_text())


def as_bytes(given):
    if isinstance(given, list):
        return [as_bytes(part) for part in given]
    return bytes.fromhex(given["hex"]) if isinstance(given, dict) else given.encode()


def as_json(stored):
    if isinstance(stored, list):
        return [as_json(part) for part in stored]
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return {"hex": stored.hex()}


class Store:
    """Has an entry read what another program stored, and write that again."""

    def __init__(self, db, raw, entry):
        self._db, self._raw = db, raw
        self._key = getattr(cases, ENTRIES[entry].get("python_name", entry))()
        self._is_stream = ENTRIES[entry]["role"] == "stream"

    def can_hold(self, stored):
        """Redis has no hash or stream entry without fields, and no hash with a name twice."""
        if isinstance(stored, bytes):
            return True
        return bool(stored) and (self._is_stream or len(dict(stored)) == len(stored))

    def rewrite(self, stored):
        """Returns the new bytes, or the error of the read."""
        db, raw, key, name = self._db, self._raw, self._key, self._key.key
        if isinstance(stored, bytes):
            raw("SET", name, stored)
        else:
            command = ["XADD", name, "*"] if self._is_stream else ["HSET", name]
            raw.pipeline([["DEL", name], command + [part for pair in stored for part in pair]])
        try:
            value = key.range(db, 1)[0][1] if self._is_stream else key.get(db)
        except KeyplanError as error:
            assert error.kind == "InvalidValue"
            return error
        if isinstance(value, Invalid):
            return value
        raw("DEL", name)
        (key.append if self._is_stream else key.set)(db, value)
        if isinstance(stored, bytes):
            return raw("GET", name)
        parts = raw("XRANGE", name, "-", "+")[0][1] if self._is_stream else raw("HGETALL", name)
        return [list(pair) for pair in zip(parts[::2], parts[1::2], strict=True)]


@pytest.fixture(scope="module")
def store(shared_server, shared_db):
    with Raw(shared_server.port) as raw:
        yield lambda entry: Store(shared_db, raw, entry)


@pytest.mark.parametrize("group", groups("values"), ids=lambda group: group["about"])
def test_values(group, store):
    own = store(group["entry"])
    held = [case for case in group["cases"] if own.can_hold(as_bytes(case["stored"]))]
    assert held
    for case in held:
        outcome = own.rewrite(as_bytes(case["stored"]))
        if "written" in case:
            assert outcome == as_bytes(case["written"]), case
        else:
            assert isinstance(outcome, Exception), case
            assert case["refused"] in (None, outcome.path), case
            assert case.get("cause", "") in str(outcome), case


def part(kind, text):
    """Text that is no value of the type stays text, which the entry must refuse."""
    read = {int: int, UUID: UUID, date: date.fromisoformat}.get(kind, str)
    with suppress(ValueError):
        if str(read(text)) == text:
            return read(text)
    return text


def owner(key):
    with suppress(Invalid):
        return cases.parse_key(key)
    return None


def spelled(key):
    """Python has no year 0, so the date that stands for one of its days shows another."""
    exact = "{:04}-{:02}-{:02}".format
    return [exact(*own.exact) if hasattr(own, "exact") else str(own) for own in key.parts]


@pytest.mark.parametrize("group", groups("keys"), ids=lambda group: group["about"])
def test_keys(group):
    entry = getattr(cases, group["entry"])
    is_external = ENTRIES[group["entry"]]["role"] == "external"

    def build(parts):
        return entry(**dict(zip(inspect.signature(entry).parameters, parts, strict=True)))

    for case in group["cases"]:
        if "refused" in case:
            kinds = typing.get_type_hints(entry.__call__).values()
            with pytest.raises(Invalid) as refusal:
                build(map(part, kinds, case["parts"]))
            assert refusal.value.path == case["refused"], case
        elif "parts" in case:
            key = entry.parse(case["key"])
            assert spelled(key) == case["parts"]
            assert owner(case["key"]) == key
            assert is_external or build(key.parts).key == case["key"]
        else:
            found = owner(case["key"])
            assert (found and found.entry) == case["owner"], case
            if not (is_external and found and ENTRIES[found.entry]["role"] == "external"):
                with pytest.raises(Invalid):
                    entry.parse(case["key"])


def mutate(rng, stored):
    if isinstance(stored, list):
        pairs = [list(pair) for pair in stored]
        pair, side = rng.choice(pairs), rng.random() < 0.9
        pair[side] = mutate(rng, pair[side])
        return pairs
    start = rng.randint(0, len(stored))
    end = start + rng.choice([0, 0, 1, 1, 2, 5])
    return stored[:start] + rng.choice([b"", rng.choice(PIECES)]) + stored[end:]


def value_mutants(rng, group, own):
    seeds = [as_bytes(case["stored"]) for case in group["cases"]]
    seeds = [seed for seed in seeds if own.can_hold(seed)]
    mutants = (mutate(rng, rng.choice(seeds)) for _ in range(MUTANTS_PER_GROUP))
    for stored in filter(own.can_hold, mutants):
        outcome = own.rewrite(stored)
        is_refused = isinstance(outcome, Exception)
        verdict = {"refused": outcome.path} if is_refused else {"written": as_json(outcome)}
        yield {"stored": as_json(stored), **verdict}


def key_mutants(rng, group):
    seeds = [case["key"].encode() for case in group["cases"] if "key" in case]
    for _ in range(MUTANTS_PER_GROUP):
        key = mutate(rng, rng.choice(seeds)).decode(errors="replace")
        found = owner(key)
        if found and found.entry == group["entry"]:
            yield {"key": key, "parts": spelled(found)}
        else:
            yield {"key": key, "owner": found and found.entry}


def test_rust_gives_the_same_verdicts_and_writes_the_same_bytes(store, tmp_path):
    rng = random.Random(1)
    values = [
        {**group, "cases": list(value_mutants(rng, group, store(group["entry"])))}
        for group in groups("values")
    ]
    keys = [{**group, "cases": list(key_mutants(rng, group))} for group in groups("keys")]
    are_valid = ["written" in case for group in values for case in group["cases"]]
    assert 0.1 < sum(are_valid) / len(are_valid) < 0.9
    (tmp_path / "values.json").write_text(json.dumps(values))
    (tmp_path / "keys.json").write_text(json.dumps(keys))

    cargo_test = os.environ.get("KEYPLAN_CARGO_TEST", "cargo test --locked --all-features")
    rust = subprocess.run(
        f"{cargo_test} --test suite cases::",
        shell=True,
        cwd=ROOT,
        env={**os.environ, "KEYPLAN_CASES": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert "test result: ok. 3 passed" in rust.stdout, (rust.stdout + rust.stderr)[:9000]
