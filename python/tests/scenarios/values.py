"""Between a scenario's JSON and the generated classes. Nothing is validated here."""

import dataclasses
import re
import typing
from datetime import UTC, datetime, timedelta
from uuid import UUID

from support import read_yaml

from generated import roles
from keyplan_runtime import (
    BaseKey,
    Invalid,
    Json,
    KeyplanError,
    Member,
    Missing,
    NotCached,
)

from .read import text

_REGISTRY = read_yaml("conformance/registries/roles.yaml")
_SCALARS = {"string": str, "uuid": UUID, "json": Json, "timestamp": datetime}


class LoadError(Exception):
    pass


class Values:
    """The values of one entry."""

    last_read = None

    def __init__(self, entry):
        self.declared = _REGISTRY["entries"].get(entry, {})
        value = self.declared.get("value", "")
        name = value["type"] if isinstance(value, dict) else value
        self._per_second = 1000 if isinstance(value, dict) and value["as"] == "millis" else 1
        self.is_optional, self.is_map = name.endswith("?"), name.startswith("map<")
        name = re.sub(r"map<|[>?]", "", name)
        self.type = _SCALARS.get(name) or getattr(roles, name, int)

    def item(self, given, kind=None):
        kind = kind or self.type
        arguments = [own for own in typing.get_args(kind) if own is not type(None)]
        if given is None or given == "none":
            return None
        if given == "last_read":
            return Values.last_read
        if typing.get_origin(kind) is list:
            return [self.item(own, arguments[0]) for own in given]
        if arguments:
            return self.item(given, arguments[0])
        if dataclasses.is_dataclass(kind) and kind is not Json:
            hints = typing.get_type_hints(kind)
            return kind(
                **{name: self.item(given[name], hints[name]) for name in hints.keys() & given}
            )
        if kind is datetime:
            return datetime.fromtimestamp(given / self._per_second, UTC)
        if kind is Json:
            return Json(text(given["json"])) if "json" in given else Json.dumps(given)
        return {str: text, UUID: UUID}.get(kind, lambda own: own)(given)

    def contents(self, given):
        if self.is_map:
            return {text(name): self.item(value) for name, value in given}
        match self.declared.get("structure"):
            case "zset":
                return [(self.item(member), score(value)) for member, value in given]
            case "set" | "list":
                return [self.item(own) for own in given]
        return self.item(given)

    def plain(self, value, none="none"):
        """`none` is what Python's `None` stands for in this place."""
        match value:
            case None:
                return none
            case Missing() | NotCached():
                return "none"
            case Exception():
                return describe(value, "InvalidValue")
            case Member():
                Values.last_read = value
                return self.plain(value.value)
            case list() | tuple():
                return [self.plain(own, none) for own in value]
            case dict():
                return [[name, self.plain(own, none)] for name, own in value.items()]
            case timedelta():
                return value // timedelta(milliseconds=1)
            case datetime():
                return round(value.timestamp() * self._per_second)
            case Json():
                return value.loads()
            case UUID() | BaseKey() | bytes():
                return str(value)
            case _ if dataclasses.is_dataclass(value):
                fields = {own.name: getattr(value, own.name) for own in dataclasses.fields(value)}
                is_stored = type(value).__module__ == roles.__name__
                kept = (name for name in fields if fields[name] is not None or not is_stored)
                return {name: self.plain(fields[name]) for name in kept}
        return value


def score(given):
    return float(text(given).replace(".nan", "nan"))


def describe(error, invalid_as="InvalidInput"):
    assert "secret" not in f"{error} {error!r}"
    if isinstance(error, LoadError):
        return {"error": "Load"}
    if isinstance(error, Invalid):
        return {
            "error": invalid_as,
            "path": error.path,
            "says": str(error),
            "outcome_unknown": False,
        }
    if not isinstance(error, KeyplanError):
        raise error
    return {
        "error": error.kind,
        "path": error.path,
        "code": error.code,
        "removed": error.removed_value and error.removed_value.decode(errors="replace"),
        "outcome_unknown": error.is_outcome_unknown,
        "says": str(error),
    }
