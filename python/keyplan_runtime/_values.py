"""The errors, and the plain values that operations take and return."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from enum import Enum
from typing import TYPE_CHECKING, Any, Final, Generic, Literal, Protocol, Self, TypeAlias, TypeVar

if TYPE_CHECKING:
    from ._native import Kept

T = TypeVar("T")
K_co = TypeVar("K_co", covariant=True)
V_co = TypeVar("V_co", covariant=True)

Duration: TypeAlias = timedelta | float
"""A `timedelta`, or a number of seconds."""
Async: TypeAlias = Coroutine[Any, Any, T]
Loader: TypeAlias = Callable[[], T | Awaitable[T]]

RESULTS: Final[dict[str, type]] = {}
"""The class of each operation's result, if that has named parts."""
ENCLOSING_LOADS: Final[ContextVar[tuple[int, ...]]] = ContextVar("keyplan_loads", default=())


class Stop(Protocol):
    """An `Event` of threading, asyncio, gevent or multiprocessing."""

    def is_set(self) -> bool: ...


class Invalid(ValueError):
    """A key's part or a value does not fit its declaration. It never holds the value itself."""

    def __init__(
        self, message: str, path: str = "", expected: str = "", subject: str | None = None
    ) -> None:
        super().__init__(message)
        self.path = path
        """Where the fault is, such as `items[3].id`. It is empty for the value as a whole."""
        self.expected = expected
        self.subject = subject
        """The entry or the type that was being read or written."""


class KeyplanError(Exception):
    """An operation has failed. Its text never holds a key or a value."""

    def __init__(
        self,
        message: str,
        kind: str = "Server",
        entry: str | None = None,
        code: str | None = None,
        path: str | None = None,
        is_outcome_unknown: bool = False,
        removed_value: bytes | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        """Such as `Timeout`, `Connection`, `InvalidValue` or `Server`."""
        self.entry = entry
        self.code = code
        """The server's own code, such as `OOM`."""
        self.path = path
        """Where the fault is, if Redis holds an invalid value."""
        self.is_outcome_unknown = is_outcome_unknown
        """Whether the command may have run."""
        self.removed_value = removed_value
        """The invalid value that a `take` or a `pop` has removed."""
        self.operation_id: str | None = None
        """The `id` to retry a meter's operation with, if it was given none."""


class Rejection(Exception):
    """Raised by a handler, it moves the event to the dead letters at once."""


class RetryAfter(Exception):
    """Raised by a handler, it asks for the next attempt after `delay`."""

    def __init__(self, delay: Duration, reason: str = "the handler asked for a retry") -> None:
        super().__init__(reason)
        self.delay = delay


class Missing(Enum):
    """A value that is not there, where `None` could have been stored."""

    MISSING = "MISSING"

    def __bool__(self) -> Literal[False]:
        return False


class NotCached(Enum):
    """What an operation on a part of a cached collection returns if the collection is missing."""

    NOT_CACHED = "NOT_CACHED"

    def __bool__(self) -> Literal[False]:
        return False


MISSING: Final = Missing.MISSING
NOT_CACHED: Final = NotCached.NOT_CACHED


@dataclass(frozen=True, slots=True)
class Json:
    """A value of the type `json`. It keeps its text, so that no number loses a digit."""

    text: str

    @classmethod
    def dumps(cls, value: object) -> Self:
        return cls(json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")))

    def loads(self) -> Any:
        return json.loads(self.text)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> object:
        """To pydantic and FastAPI, it is the JSON itself."""
        from pydantic_core import core_schema

        def read(value: object) -> Json:
            return value if isinstance(value, Json) else cls.dumps(value)

        write = core_schema.plain_serializer_function_ser_schema(cls.loads)
        return core_schema.no_info_after_validator_function(
            read, core_schema.any_schema(), serialization=write
        )


class UnknownFields:
    """What a record with `unknown_fields: keep` carries from a read to the next write."""

    __slots__ = ("_kept",)
    _kept: Kept

    @property
    def names(self) -> list[str]:
        return self._kept.names()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UnknownFields) and self._kept == other._kept

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<{len(self.names)} unknown fields>"

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> object:
        """No request can bring any, and no response shows them."""
        from pydantic_core import core_schema

        return core_schema.json_or_python_schema(
            core_schema.none_schema(),
            core_schema.is_instance_schema(cls),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda _: None),
        )


class ExactDatetime(datetime):
    """A time with nanoseconds, or of the year 0. A write stores it as it was read."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (*super().__reduce_ex__(protocol)[:2], self.__dict__)


class ExactDate(date):
    """A date of the year 0, which shows as `date.min`. A write stores it as it was read."""

    def __reduce_ex__(self, protocol: Any) -> Any:
        return (*super().__reduce__()[:2], self.__dict__)


@dataclass(frozen=True, slots=True)
class Member(Generic[V_co]):
    """A member that was read from a set. Pass it back, and it is found however it is spelled."""

    value: V_co
    stored: bytes = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Credentials:
    """What a connection logs in with. With `valid_for`, new ones are fetched before then."""

    password: str = field(repr=False)
    username: str = "default"
    valid_for: Duration | None = None


@dataclass(frozen=True, slots=True)
class Charge(Generic[K_co]):
    """Units that have left a meter. The ledger must ignore an `id` that it has."""

    id: str
    key: K_co
    units: int
    unit: int


@dataclass(frozen=True, slots=True)
class Done(Generic[V_co]):
    """The work has ended while its lock was held."""

    value: V_co


@dataclass(frozen=True, slots=True)
class Busy:
    """Another holder has the lock, so the work was not started."""


@dataclass(frozen=True, slots=True)
class Lost:
    """The lock was lost while the work ran."""


@dataclass(frozen=True, slots=True)
class Message(Generic[K_co, V_co]):
    """A valid message, with its channel."""

    channel: K_co
    message: V_co = field(repr=False)


@dataclass(frozen=True, slots=True)
class Gap:
    """Messages may have been missed. The subscriptions stand again."""


@dataclass(frozen=True, slots=True)
class Delivery:
    """An event's id, which is the same at each attempt, and which attempt this is, from 1."""

    id: str
    attempt: int


@dataclass(frozen=True, slots=True)
class DeadLetter(Generic[V_co]):
    """An event that a group has given up on."""

    id: str
    original_id: str
    group: str
    attempts: int
    reason: str
    event: V_co | Invalid = field(repr=False)
    fields: list[tuple[bytes, bytes]] = field(repr=False)


@dataclass(frozen=True, slots=True)
class EntryStats:
    """What a `db` has done for one entry, in this process."""

    hits: int
    misses: int
    stale_hits: int
    invalid_values: int
    loads: int
    failed_loads: int
    unstored_loads: int
    refusals: int
    errors: int
    handled: int
    retried: int
    dead_lettered: int
    lost: int


@dataclass(frozen=True, slots=True)
class ConsumerStats:
    """What a consumer has done."""

    handled: int
    failed: int
    dead_lettered: int
    lost: int


@dataclass(frozen=True, slots=True)
class SubscriberStats:
    """What a subscriber has seen."""

    messages: int
    invalid: int
    gaps: int
    overflowed: int
    queued_bytes: int


@dataclass(frozen=True, slots=True)
class NearStats:
    """What a near cache has done, and what it holds."""

    hits: int
    misses: int
    invalidations: int
    relevant_invalidations: int
    flushes: int
    entries: int
    bytes: int
    is_tracking: bool
