"""The operations of several steps. Each calls the caller back, or has its own connection."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Generic, Self, TypeAlias, TypeVar, overload

from ._db import AsyncDb, Db
from ._keys import BaseKey
from ._markers import Billable, Channel, Loadable
from ._native import Holding
from ._subscriber import AsyncSubscriber, Subscriber
from ._values import (
    Async,
    Busy,
    Charge,
    ConsumerStats,
    Delivery,
    Done,
    Duration,
    Loader,
    Lost,
    Stop,
)

A = TypeVar("A")
C = TypeVar("C")
G = TypeVar("G")
K = TypeVar("K")
R = TypeVar("R")
T = TypeVar("T")
V = TypeVar("V")

Held: TypeAlias = Done[T] | Busy | Lost


class GetOrLoad(Loadable[K, C, R, A]):
    __slots__ = ()

    @overload
    def get_or_load(self, db: Db, load: Callable[[], C]) -> R: ...
    @overload
    def get_or_load(self, db: AsyncDb, load: Loader[C]) -> Async[R]: ...
    def get_or_load(self, db: Db | AsyncDb, load: Loader[C]) -> Any:
        """Reads the value. On a miss it calls `load`, stores the result and returns that."""
        return db._run(self._call("get_or_load", load, False))

    @overload
    def get_or_load_optional(self, db: Db, load: Callable[[], C | A]) -> R | A: ...
    @overload
    def get_or_load_optional(self, db: AsyncDb, load: Loader[C | A]) -> Async[R | A]: ...
    def get_or_load_optional(self, db: Db | AsyncDb, load: Loader[C | A]) -> Any:
        """Like `get_or_load`. If `load` returns what a miss reads as, nothing is stored."""
        return db._run(self._call("get_or_load", load, True))


class GetOrLoadWithTtl(BaseKey, Generic[C, R]):
    __slots__ = ()

    @overload
    def get_or_load_with_ttl(self, db: Db, load: Callable[[], tuple[C, Duration]]) -> R: ...
    @overload
    def get_or_load_with_ttl(self, db: AsyncDb, load: Loader[tuple[C, Duration]]) -> Async[R]: ...
    def get_or_load_with_ttl(self, db: Db | AsyncDb, load: Loader[tuple[C, Duration]]) -> Any:
        """Like `get_or_load`, where `load` also says how long its value is good."""
        return db._run(self._call("get_or_load_with_ttl", load, False))


class Update(BaseKey, Generic[V, R]):
    __slots__ = ()

    @overload
    def update(self, db: Db, change: Callable[[R], V]) -> V: ...
    @overload
    def update(self, db: AsyncDb, change: Callable[[R], V | Awaitable[V]]) -> Async[V]: ...
    def update(self, db: Db | AsyncDb, change: Callable[[R], object]) -> Any:
        """Stores what `change` makes of the value. After a conflict, `change` is called again."""
        return db._run(self._call("update", change))


class Bill(Billable):
    __slots__ = ()

    @overload
    def bill(self, db: Db, debit: Callable[[Charge[Self]], object], *, unit: int) -> int: ...
    @overload
    def bill(
        self, db: AsyncDb, debit: Callable[[Charge[Self]], object], *, unit: int
    ) -> Async[int]: ...
    def bill(self, db: Db | AsyncDb, debit: Callable[[Charge[Self]], object], *, unit: int) -> Any:
        """Moves the whole units into a charge, and offers each charge until `debit` succeeds."""
        return db._run(self._call("bill", debit, unit))


class Hold(BaseKey):
    __slots__ = ()

    @overload
    def hold(self, db: Db, work: Callable[[Holding], T], *, wait: Duration = 0) -> Held[T]: ...
    @overload
    def hold(
        self, db: AsyncDb, work: Callable[[Holding], Awaitable[T]], *, wait: Duration = 0
    ) -> Async[Held[T]]: ...
    @overload
    def hold(
        self, db: AsyncDb, work: Callable[[Holding], T], *, wait: Duration = 0
    ) -> Async[Held[T]]: ...
    def hold(
        self, db: Db | AsyncDb, work: Callable[[Holding], object], *, wait: Duration = 0
    ) -> Any:
        """Runs `work` under the lock.

        If the lock is lost, asyncio cancels the work. Blocking work must look at `is_lost`.
        """
        return db._run(self._call("hold", work, wait))


class Subscribe(Channel[K, V]):
    __slots__ = ()

    @overload
    def subscribe(self, db: Db, *, stop: Stop | None = None) -> Subscriber[K, V]: ...
    @overload
    def subscribe(
        self, db: AsyncDb, *, stop: Stop | None = None
    ) -> Async[AsyncSubscriber[K, V]]: ...
    def subscribe(self, db: Db | AsyncDb, *, stop: Stop | None = None) -> Any:
        """Listens to this channel, on a connection of its own."""
        return db.subscribe(self, stop=stop)


class Consume(BaseKey, Generic[V, G]):
    __slots__ = ()

    @overload
    def consume(
        self,
        db: Db,
        group: G,
        handler: Callable[[V, Delivery], object],
        *,
        stop: Stop | None = None,
        concurrency: int = 1,
        batch_size: int = 100,
        name: str | None = None,
    ) -> ConsumerStats: ...
    @overload
    def consume(
        self,
        db: AsyncDb,
        group: G,
        handler: Callable[[V, Delivery], object],
        *,
        stop: Stop | None = None,
        concurrency: int = 1,
        batch_size: int = 100,
        name: str | None = None,
    ) -> Async[ConsumerStats]: ...
    def consume(
        self,
        db: Db | AsyncDb,
        group: G,
        handler: Callable[[V, Delivery], object],
        *,
        stop: Stop | None = None,
        concurrency: int = 1,
        batch_size: int = 100,
        name: str | None = None,
    ) -> Any:
        """Calls `handler` with each event of the group, until `stop` is set or `db` is closed.

        An event is acknowledged when its handler returns, and retried if that raises.
        """
        _check_handler(handler)
        connect = self._call("consumer", group, name, batch_size, concurrency)
        return db._consume(connect, handler, stop, max(concurrency, 1))


def _check_handler(handler: Callable[..., object]) -> None:
    """With the wrong parameters it would fail every attempt, and make each event a dead letter."""
    try:
        inspect.signature(handler, follow_wrapped=False).bind(None, None)
    except TypeError:
        raise TypeError("a handler takes two arguments: the event and its `Delivery`") from None
    except ValueError:
        # Some built-in functions have no signature.
        pass
