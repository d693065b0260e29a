"""Near caches."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Literal, Self, TypeAlias, TypeVar, overload

from . import _native
from ._batch import Queue, Queued
from ._db import AsyncDb, Db, Loaded
from ._markers import Loadable, Readable
from ._native import Call
from ._registry import Registry
from ._values import Async, Duration, Loader, NearStats
from .operations import Delete, RecordSet, StringSet

A = TypeVar("A")
C = TypeVar("C")
K = TypeVar("K")
R = TypeVar("R")

Mode: TypeAlias = Literal["broadcast", "keys", "off"]


class _OneOperation(Queue):
    """Hands the call of an operation back, in place of queueing it."""

    def __init__(self) -> None:
        self.calls: list[Call] = []

    def _run(self, call: Call) -> Queued[Any]:
        self.calls.append(call)
        return Queued()


class _BaseNearCache:
    def __init__(self, run: Callable[[Call], Any], native: _native.NearCache) -> None:
        self._run = run
        self._native = native

    def _through(self, operation: Callable[[Queue], Queued[Any]]) -> Any:
        queue = _OneOperation()
        operation(queue)
        (call,) = queue.calls
        return self._run(self._native.run(call))

    def stats(self) -> NearStats:
        return self._native.stats()

    def close(self) -> None:
        """Closes its connections, and drops its copies."""
        self._native.close()


class NearCache(_BaseNearCache):
    """Values in this process's memory, which Redis keeps current. Each read gives a new object."""

    def get(self, key: Readable[R]) -> R:
        value: R = self._run(self._native.get(key))
        return value

    def get_or_load(self, key: Loadable[Any, C, R, Any], load: Callable[[], C]) -> R:
        value: R = self._run(self._native.get_or_load(key, load))
        return value

    def get_or_load_many(
        self, keys: Iterable[Loadable[K, C, R, A]], load: Callable[[list[K]], Loaded[K, C]]
    ) -> list[R | A]:
        values: list[R | A] = self._run(self._native.get_or_load_many(keys, load))
        return values

    def set(self, key: StringSet[C] | RecordSet[C], value: C) -> None:
        """Stores a value. No later read through this cache sees the older one."""
        self._run(self._native.set(key, value))

    def delete(self, key: Delete) -> bool:
        return self.run(lambda db: key.delete(db))

    def run(self, operation: Callable[[Queue], Queued[R]]) -> R:
        """Runs one operation, as in `run(lambda db: key.touch(db))`, and drops its key's copy."""
        result: R = self._through(operation)
        return result

    def sync(self) -> None:
        """Waits until each change that Redis has acknowledged, to anyone, has been applied here."""
        self._run(self._native.sync())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncNearCache(_BaseNearCache):
    """Like `NearCache`, for asyncio."""

    async def get(self, key: Readable[R]) -> R:
        value: R = await self._run(self._native.get(key))
        return value

    async def get_or_load(self, key: Loadable[Any, C, R, Any], load: Loader[C]) -> R:
        value: R = await self._run(self._native.get_or_load(key, load))
        return value

    async def get_or_load_many(
        self,
        keys: Iterable[Loadable[K, C, R, A]],
        load: Callable[[list[K]], Loaded[K, C] | Awaitable[Loaded[K, C]]],
    ) -> list[R | A]:
        values: list[R | A] = await self._run(self._native.get_or_load_many(keys, load))
        return values

    async def set(self, key: StringSet[C] | RecordSet[C], value: C) -> None:
        await self._run(self._native.set(key, value))

    async def delete(self, key: Delete) -> bool:
        return await self.run(lambda db: key.delete(db))

    async def run(self, operation: Callable[[Queue], Queued[R]]) -> R:
        result: R = await self._through(operation)
        return result

    async def sync(self) -> None:
        await self._run(self._native.sync())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()


class NearCacheDeclaration:
    """A service's `near_cache`."""

    def __init__(
        self, registry: Callable[[], Registry], place: int, prefix: Sequence[object]
    ) -> None:
        self._registry = registry
        self._place = place
        self._prefix = prefix

    @overload
    def connect(
        self, db: Db, *, mode: Mode | None = None, heartbeat: Duration | None = None
    ) -> NearCache: ...
    @overload
    def connect(
        self, db: AsyncDb, *, mode: Mode | None = None, heartbeat: Duration | None = None
    ) -> Async[AsyncNearCache]: ...
    def connect(
        self, db: Db | AsyncDb, *, mode: Mode | None = None, heartbeat: Duration | None = None
    ) -> Any:
        """Opens connections of its own to the servers of `db`. `mode` replaces the registry's."""
        native = self._registry().near_cache(self._place, self._prefix, mode, heartbeat)
        if isinstance(db, AsyncDb):
            return _connected(AsyncNearCache(db._run, native))
        cache = NearCache(db._run, native)
        cache.sync()
        return cache


async def _connected(cache: AsyncNearCache) -> AsyncNearCache:
    await cache.sync()
    return cache
