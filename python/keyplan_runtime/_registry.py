"""Ties the classes of a generated module to their declarations in the engine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

from . import _native
from ._batch import Runner
from ._keys import BaseKey
from ._values import Duration


class Variant:
    """One variant of a union."""

    __slots__ = ()
    _declared: ClassVar[tuple[_native.Registry, int]]

    def to_json(self) -> bytes:
        """Validates it, and returns the JSON that keyplan would store."""
        registry, index = self._declared
        return registry.write_json(index, self)


class Record(Variant):
    """A record of the registry."""

    __slots__ = ()

    @classmethod
    def from_json(cls, data: bytes | str) -> Self:
        """Validates and reads JSON."""
        registry, index = cls._declared
        record: Self = registry.read_json(index, data)
        return record


class Model:
    """Reads and writes the JSON of an `extern` type, with pydantic."""

    def __init__(self, model: Any) -> None:
        from pydantic import TypeAdapter

        self._adapter: TypeAdapter[object] = TypeAdapter(model)

    def read(self, text: str) -> object:
        return self._adapter.validate_json(text)

    def write(self, value: object) -> str:
        data = self._adapter.dump_json(value, by_alias=True, round_trip=True, warnings="error")
        # A model does not check what is assigned to its fields.
        self._adapter.validate_json(data)
        return data.decode()


class Registry:
    """All that one generated module declares."""

    def __init__(
        self,
        types: Sequence[tuple[object, str]],
        entries: Sequence[tuple[type[BaseKey], str]],
        scripts: Sequence[str],
        near_caches: Sequence[str],
    ) -> None:
        self._native = _native.Registry(types, entries)
        self._scripts = [self._native.script(script) for script in scripts]
        self._near_caches = near_caches
        for index, (given, _) in enumerate(types):
            for own in cast(list[object], given) if isinstance(given, list) else [given]:
                if isinstance(own, type) and issubclass(own, Variant):
                    own._declared = (self._native, index)

    def default(self, index: int, variant: int, field: int) -> Any:
        return self._native.default(index, variant, field)

    def read_json(self, index: int, data: bytes | str) -> Any:
        return self._native.read_json(index, data)

    def parse_key(self, text: str) -> Any:
        return self._native.classify(False, text)

    def parse_channel(self, text: str) -> Any:
        return self._native.classify(True, text)

    def run_script(self, db: Runner, place: int, *inputs: object) -> Any:
        return db._run(self._scripts[place].call(*inputs))

    def near_cache(
        self, place: int, prefix: Sequence[object], mode: str | None, heartbeat: Duration | None
    ) -> _native.NearCache:
        return self._native.near_cache(self._near_caches[place], prefix, mode, heartbeat)
