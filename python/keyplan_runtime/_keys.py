"""Entries, their keys, and selections of those."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, TypeVar

from . import _native
from ._values import Duration

K = TypeVar("K", bound="BaseKey")
K_co = TypeVar("K_co", covariant=True)
P_co = TypeVar("P_co", covariant=True)
R = TypeVar("R")
T = TypeVar("T")


class BaseKey(_native.Key):
    """A key or a channel of any entry."""

    __slots__ = ()


class Key(BaseKey, Generic[P_co]):
    """A key or a channel, whose parts have the types in the tuple `P_co`."""

    __slots__ = ()

    @property
    def parts(self) -> P_co:
        """The parts that it was built from, in the pattern's order."""
        parts: P_co = self._parts()
        return parts


class TakesTtl(BaseKey, Generic[K_co]):
    __slots__ = ()

    def with_ttl(self, ttl: Duration) -> K_co:
        """The same key, ready for writes that expire after `ttl`."""
        # Without this, `None` would ask for a key that never expires.
        key: K_co = self._with_ttl(ttl or 0)
        return key


class TakesOptionalTtl(TakesTtl[K_co]):
    __slots__ = ()

    def without_ttl(self) -> K_co:
        """The same key, ready for writes that never expire."""
        key: K_co = self._with_ttl(None)
        return key


class TakesRate(BaseKey, Generic[K_co]):
    __slots__ = ()

    def with_rate(self, count: int, per: Duration, *, burst: int | None = None) -> K_co:
        """The same key, ready for `take` at this rate. With `burst`, it is a token bucket."""
        key: K_co = self._with_rate(count, per, burst)
        return key


class Entry(Generic[K]):
    """An entry of the registry. Call it with a key's parts."""

    def __init__(self, key_class: type[K]) -> None:
        self._key_class = key_class

    def parse(self, text: str) -> K:
        """The key that `text` is. Raises `Invalid` unless it is one of this entry's."""
        return self._key_class._parse(text)


class Selection(_native.Selection, Generic[K_co]):
    """The keys or channels of one entry that begin with the same parts."""

    __slots__ = ()


@dataclass(frozen=True)
class Field(Generic[R, T]):
    """A field of the record `R`, for `get_field` and `set_field`."""

    name: str
