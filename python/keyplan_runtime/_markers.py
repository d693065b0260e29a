"""The classes of keys that the methods of a `db` or a near cache take, with their types."""

from typing import Generic, TypeVar

from ._keys import BaseKey

A_co = TypeVar("A_co", covariant=True)
C = TypeVar("C")
K_co = TypeVar("K_co", covariant=True)
R_co = TypeVar("R_co", covariant=True)


class Readable(BaseKey, Generic[R_co]):
    """A string or a hash, whose read returns `R_co`."""

    __slots__ = ()


class Loadable(BaseKey, Generic[K_co, C, R_co, A_co]):
    """A cache's key of the class `K_co`. It is loaded as `C`, and reads as `R_co` or `A_co`."""

    __slots__ = ()


class Billable(BaseKey):
    """A meter."""

    __slots__ = ()


class Channel(BaseKey, Generic[K_co, R_co]):
    """A channel of the class `K_co`, whose messages are `R_co`."""

    __slots__ = ()
