"""Batches and transactions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, Protocol, Self, TypeVar, cast

from . import _native
from ._native import Call

T_co = TypeVar("T_co", covariant=True)


class Runner(Protocol):
    """What an operation runs on: a `Db`, an `AsyncDb`, a batch or a transaction."""

    def _run(self, call: Call) -> Any: ...


class Queued(Generic[T_co]):
    """An operation of a batch or a transaction."""

    __slots__ = ("_outcome",)

    def __init__(self) -> None:
        self._outcome: object = RuntimeError("a result is there only after its `with` block")

    @property
    def value(self) -> T_co:
        """Its result. If it has failed, this raises its error."""
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return cast(T_co, self._outcome)


class Queue:
    """Takes operations in place of a `db`, and sends them when its block ends without an error."""

    def __init__(self, run: Callable[[Call], Any], is_transaction: bool, raises: bool) -> None:
        self._run_all = run
        self._is_transaction = is_transaction
        self._raises = raises
        self._is_open = False
        self._queued: list[tuple[Call, Queued[Any]]] = []

    def _run(self, call: Call) -> Queued[Any]:
        if not self._is_open:
            raise RuntimeError("a batch or a transaction takes operations only in its `with` block")
        queued: Queued[Any] = Queued()
        self._queued.append((call, queued))
        return queued

    def _open(self) -> Self:
        self._is_open, self._queued = True, []
        return self

    def _send(self) -> Any:
        calls = [call for call, _ in self._queued]
        return self._run_all(_native.batch(calls, self._is_transaction))

    def _hand_out(self, outcomes: list[object]) -> None:
        for (_, queued), outcome in zip(self._queued, outcomes, strict=True):
            queued._outcome = outcome
        for outcome in outcomes:
            if self._raises and isinstance(outcome, Exception):
                raise outcome


class Batch(Queue):
    """A batch or a transaction of a `Db`."""

    def __enter__(self) -> Self:
        return self._open()

    def __exit__(self, error_type: object, *_: object) -> None:
        self._is_open = False
        if error_type is None:
            self._hand_out(self._send())


class AsyncBatch(Queue):
    """A batch or a transaction of an `AsyncDb`."""

    async def __aenter__(self) -> Self:
        return self._open()

    async def __aexit__(self, error_type: object, *_: object) -> None:
        self._is_open = False
        if error_type is None:
            self._hand_out(await self._send())
