"""Keys, codecs and Redis operations for the Python that keyplan generates."""

from ._batch import AsyncBatch, Batch, Queued
from ._db import AsyncDb, Db
from ._keys import BaseKey, Selection
from ._native import Holding
from ._near import AsyncNearCache, NearCache
from ._settings import Options
from ._steps import Held
from ._subscriber import AsyncSubscriber, Subscriber
from ._values import (
    MISSING,
    NOT_CACHED,
    Busy,
    Charge,
    ConsumerStats,
    Credentials,
    DeadLetter,
    Delivery,
    Done,
    EntryStats,
    Gap,
    Invalid,
    Json,
    KeyplanError,
    Lost,
    Member,
    Message,
    Missing,
    NearStats,
    NotCached,
    Rejection,
    RetryAfter,
    SubscriberStats,
    UnknownFields,
)

__all__ = [
    "MISSING",
    "NOT_CACHED",
    "AsyncBatch",
    "AsyncDb",
    "AsyncNearCache",
    "AsyncSubscriber",
    "BaseKey",
    "Batch",
    "Busy",
    "Charge",
    "ConsumerStats",
    "Credentials",
    "Db",
    "DeadLetter",
    "Delivery",
    "Done",
    "EntryStats",
    "Gap",
    "Held",
    "Holding",
    "Invalid",
    "Json",
    "KeyplanError",
    "Lost",
    "Member",
    "Message",
    "Missing",
    "NearCache",
    "NearStats",
    "NotCached",
    "Options",
    "Queued",
    "Rejection",
    "RetryAfter",
    "Selection",
    "Subscriber",
    "SubscriberStats",
    "UnknownFields",
]
