"""`Db` and `AsyncDb`."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar, Unpack

from . import _native
from ._batch import AsyncBatch, Batch
from ._keys import BaseKey, Selection
from ._markers import Billable, Channel, Loadable, Readable
from ._native import Call, Connection, Consumer, Settings
from ._outbox import logger
from ._settings import Options, of_client, with_options
from ._spans import span
from ._subscriber import AsyncSubscriber, Subscriber
from ._values import Async, Charge, ConsumerStats, Duration, EntryStats, Stop
from ._waiting import run_async, run_blocking

A = TypeVar("A")
B = TypeVar("B", bound=Billable)
C = TypeVar("C")
K = TypeVar("K")
R = TypeVar("R")

Loaded: TypeAlias = Mapping[K, C] | Iterable[tuple[K, C]]


class _BaseDb:
    _is_async: ClassVar[bool]

    def __init__(self, url: str, **options: Unpack[Options]) -> None:
        """One server. It connects when it is first used, and again in the child of a fork."""
        self._open(Settings.server(url), options)

    def _open(self, settings: Settings, options: Options) -> Self:
        settings = with_options(settings, options)
        self._connection = Connection(settings, options.get("timeout"), self._is_async)
        self._tracer = options.get("tracer")
        self._refreshes: set[asyncio.Task[None]] = set()
        return self

    @classmethod
    def cluster(cls, urls: Iterable[str], **options: Unpack[Options]) -> Self:
        """A cluster, from the URLs of some of its nodes."""
        return cls.__new__(cls)._open(Settings.cluster(_listed(urls)), options)

    @classmethod
    def sentinel(
        cls,
        urls: Iterable[str],
        name: str,
        *,
        sentinel_password: str | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """The primary that these Sentinels watch under `name`."""
        settings = Settings.sentinel(_listed(urls), name, sentinel_password)
        return cls.__new__(cls)._open(settings, options)

    @classmethod
    def from_client(cls, client: object, **options: Unpack[Options]) -> Self:
        """Copies the address, the login and the TLS files of a `Redis` of redis-py or valkey-py."""
        url, copied = of_client(client)
        return cls(url, **(copied | options))

    @property
    def state(self) -> Literal["connecting", "up", "down", "closed"]:
        """Whether Redis is reachable. It sends nothing."""
        return self._connection.state()

    def stats(self) -> dict[str, EntryStats]:
        """The counts of each entry that has any, by its name."""
        return {entry: EntryStats(**counts) for entry, counts in self._connection.stats().items()}


def _listed(urls: Iterable[str]) -> list[str]:
    return [urls] if isinstance(urls, str) else list(urls)


class Db(_BaseDb):
    """The blocking way to Redis. Threads and greenlets can share one."""

    _is_async = False

    def _run(self, call: Call) -> Any:
        if self._tracer is None:
            return run_blocking(self._connection, call)
        with span(self._tracer, call):
            return run_blocking(self._connection, call)

    def _run_untraced(self, call: Call) -> Any:
        return run_blocking(self._connection, call)

    def ping(self) -> None:
        """Checks that Redis answers and accepts the login."""
        self._run(self._connection.ping())

    def batch(self, *, raises: bool = True) -> Batch:
        """Sends the operations of a `with` block together, and `raises` the first failure."""
        return Batch(self._run, False, raises)

    def transaction(self) -> Batch:
        """Like `batch`, between `MULTI` and `EXEC`."""
        return Batch(self._run, True, True)

    def get_many(self, keys: Iterable[Readable[R]]) -> list[R]:
        """Reads many keys of one entry."""
        values: list[R] = self._run(_native.get_many(keys))
        return values

    def get_or_load_many(
        self, keys: Iterable[Loadable[K, C, R, A]], load: Callable[[list[K]], Loaded[K, C]]
    ) -> list[R | A]:
        """Reads many keys of one cache, and calls `load` once with those that are missing."""
        values: list[R | A] = self._run(_native.get_or_load_many(keys, load))
        return values

    def keys(self, selection: Selection[K]) -> list[K]:
        """Scans for each selected key that exists, or channel that has a subscriber."""
        keys: list[K] = self._run(_native.keys(selection))
        return keys

    def bill(
        self, selection: Selection[B], debit: Callable[[Charge[B]], object], *, unit: int
    ) -> int:
        """Bills each selected meter, and returns how many charges `debit` has taken."""
        charges: int = self._run(_native.bill_all(selection, debit, unit))
        return charges

    def subscribe(
        self,
        *targets: Channel[K, R] | Selection[Channel[K, R]],
        stop: Stop | None = None,
        max_queued_bytes: int | None = None,
        heartbeat: Duration | None = None,
    ) -> Subscriber[K, R]:
        """Listens to channels, on a connection of its own."""
        native = self._run(_native.subscribe(targets, stop, max_queued_bytes, heartbeat))
        return Subscriber(self._run_untraced, native)

    def _pages(self, key: BaseKey, name: str) -> Iterator[Any]:
        pages = _native.Pages(key, name)
        while (page := self._run(pages.next())) is not None:
            yield page

    def _consume(
        self, connect: Call, handler: Callable[..., object], stop: Stop | None, concurrency: int
    ) -> ConsumerStats:
        consumer: Consumer = self._run(connect)

        def work() -> None:
            try:
                self._run_untraced(consumer.work(handler, stop))
            finally:
                consumer.stop()

        try:
            with ThreadPoolExecutor(concurrency) as threads:
                contexts = [contextvars.copy_context() for _ in range(concurrency - 1)]
                others = [threads.submit(context.run, work) for context in contexts]
                work()
            for other in others:
                other.result()
        finally:
            stats: ConsumerStats = self._run_untraced(consumer.close())
        return stats

    def close(self) -> None:
        """Ends subscribers, consumers and waiting pops. Later operations fail."""
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncDb(_BaseDb):
    """The way to Redis for asyncio. It belongs to no one event loop."""

    _is_async = True

    def _run(self, call: Call) -> Async[Any]:
        if self._tracer is None:
            return run_async(self._connection, call, self._start)
        return self._run_traced(call)

    async def _run_traced(self, call: Call) -> Any:
        assert self._tracer is not None
        with span(self._tracer, call):
            return await self._run_untraced(call)

    def _run_untraced(self, call: Call) -> Async[Any]:
        return run_async(self._connection, call, self._start)

    def _start(self, call: Call) -> None:
        async def refresh() -> None:
            try:
                await self._run(call)
            except Exception:
                logger.exception("a stale value of %s could not be refreshed", call.entry)

        task = asyncio.create_task(refresh())
        self._refreshes.add(task)
        task.add_done_callback(self._refreshes.discard)

    async def ping(self) -> None:
        """Checks that Redis answers and accepts the login."""
        await self._run(self._connection.ping())

    def batch(self, *, raises: bool = True) -> AsyncBatch:
        """Sends an `async with` block's operations together, and `raises` the first failure."""
        return AsyncBatch(self._run, False, raises)

    def transaction(self) -> AsyncBatch:
        """Like `batch`, between `MULTI` and `EXEC`."""
        return AsyncBatch(self._run, True, True)

    async def get_many(self, keys: Iterable[Readable[R]]) -> list[R]:
        """Reads many keys of one entry."""
        values: list[R] = await self._run(_native.get_many(keys))
        return values

    async def get_or_load_many(
        self,
        keys: Iterable[Loadable[K, C, R, A]],
        load: Callable[[list[K]], Loaded[K, C] | Awaitable[Loaded[K, C]]],
    ) -> list[R | A]:
        """Reads many keys of one cache, and calls `load` once with those that are missing."""
        values: list[R | A] = await self._run(_native.get_or_load_many(keys, load))
        return values

    async def keys(self, selection: Selection[K]) -> list[K]:
        """Scans for each selected key that exists, or channel that has a subscriber."""
        keys: list[K] = await self._run(_native.keys(selection))
        return keys

    async def bill(
        self, selection: Selection[B], debit: Callable[[Charge[B]], object], *, unit: int
    ) -> int:
        """Bills each selected meter, and returns how many charges `debit` has taken."""
        charges: int = await self._run(_native.bill_all(selection, debit, unit))
        return charges

    async def subscribe(
        self,
        *targets: Channel[K, R] | Selection[Channel[K, R]],
        stop: Stop | None = None,
        max_queued_bytes: int | None = None,
        heartbeat: Duration | None = None,
    ) -> AsyncSubscriber[K, R]:
        """Listens to channels, on a connection of its own."""
        native = await self._run(_native.subscribe(targets, stop, max_queued_bytes, heartbeat))
        return AsyncSubscriber(self._run_untraced, native)

    async def _pages(self, key: BaseKey, name: str) -> AsyncIterator[Any]:
        pages = _native.Pages(key, name)
        while (page := await self._run(pages.next())) is not None:
            yield page

    async def _consume(
        self, connect: Call, handler: Callable[..., object], stop: Stop | None, concurrency: int
    ) -> ConsumerStats:
        consumer: Consumer = await self._run(connect)

        async def work() -> None:
            try:
                await self._run_untraced(consumer.work(handler, stop))
            finally:
                consumer.stop()

        others = [asyncio.create_task(work()) for _ in range(concurrency - 1)]
        try:
            await work()
            await asyncio.gather(*others)
        finally:
            for other in others:
                other.cancel()
            await asyncio.gather(*others, return_exceptions=True)
            stats: ConsumerStats = await self._run_untraced(consumer.close())
        return stats

    async def close(self) -> None:
        """Waits for stale values' refreshes, and ends subscribers, consumers and waiting pops."""
        loop = asyncio.get_running_loop()
        await asyncio.gather(*(task for task in self._refreshes if task.get_loop() is loop))
        self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
