"""Subscribers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

from . import _native
from ._keys import BaseKey, Selection
from ._native import Call
from ._values import Gap, Message, SubscriberStats

K_co = TypeVar("K_co", covariant=True)
V_co = TypeVar("V_co", covariant=True)


class _BaseSubscriber:
    def __init__(self, run: Callable[[Call], Any], native: _native.Subscriber) -> None:
        self._run = run
        self._native = native

    def stats(self) -> SubscriberStats:
        return self._native.stats()

    def close(self) -> None:
        """Ends the subscriptions, and any loop over them."""
        self._native.close()


class Subscriber(_BaseSubscriber, Generic[K_co, V_co]):
    """Iterates over messages and gaps, until it or its `db` is closed, or its `stop` is set."""

    def subscribe(self, target: BaseKey | Selection[BaseKey]) -> None:
        self._run(self._native.change(target, True))

    def unsubscribe(self, target: BaseKey | Selection[BaseKey]) -> None:
        self._run(self._native.change(target, False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Message[K_co, V_co] | Gap:
        event: Message[K_co, V_co] | Gap | None = self._run(self._native.next())
        if event is None:
            raise StopIteration
        return event


class AsyncSubscriber(_BaseSubscriber, Generic[K_co, V_co]):
    """Like `Subscriber`, for `async for`. Cancelling a wait loses no message."""

    async def subscribe(self, target: BaseKey | Selection[BaseKey]) -> None:
        await self._run(self._native.change(target, True))

    async def unsubscribe(self, target: BaseKey | Selection[BaseKey]) -> None:
        await self._run(self._native.change(target, False))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Message[K_co, V_co] | Gap:
        event: Message[K_co, V_co] | Gap | None = await self._run(self._native.next())
        if event is None:
            raise StopAsyncIteration
        return event
