"""The benchmarks' payloads, and the same types with the same rules in pydantic and msgspec."""

import json
import random
import string
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

SEGMENT = r"^[^:{}\s]+$"
U32, I63 = 2**32 - 1, 2**63 - 1
Role = Literal["guest", "member", "admin"]


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, serialize_by_alias=True)


class SessionModel(Model):
    user_id: str = Field(max_length=64, pattern=SEGMENT)
    device_id: int = Field(ge=0)
    role: Role
    expires_at: int
    verified: bool
    locale: str = Field(min_length=2, max_length=16)
    referrer: str | None = None
    campaign: str | None = None


class LineModel(Model):
    sku: str = Field(min_length=1, max_length=32)
    title: str
    quantity: int = Field(ge=1, le=U32)
    price_cents: int = Field(ge=0)
    gift: bool


class OrderModel(Model):
    id: int = Field(ge=0)
    customer: str = Field(min_length=1, max_length=100)
    note: str | None = None
    lines: list[LineModel] = Field(min_length=1)


class Struct(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class SessionStruct(Struct, kw_only=True):
    user_id: Annotated[str, Meta(max_length=64, pattern=SEGMENT)]
    device_id: Annotated[int, Meta(ge=0)]
    role: Role
    expires_at: int
    verified: bool
    locale: Annotated[str, Meta(min_length=2, max_length=16)]
    referrer: str | None = None
    campaign: str | None = None


class LineStruct(Struct):
    sku: Annotated[str, Meta(min_length=1, max_length=32)]
    title: str
    quantity: Annotated[int, Meta(ge=1, le=U32)]
    price_cents: Annotated[int, Meta(ge=0)]
    gift: bool


class OrderStruct(Struct, kw_only=True):
    id: Annotated[int, Meta(ge=0)]
    customer: Annotated[str, Meta(min_length=1, max_length=100)]
    note: str | None = None
    lines: Annotated[list[LineStruct], Meta(min_length=1)]


_rng = random.Random(7)


def _words(count):
    lengths = (_rng.randrange(3, 9) for _ in range(count))
    return " ".join("".join(_rng.choices(string.ascii_lowercase, k=length)) for length in lengths)


def _line():
    return {
        "sku": _words(1),
        "title": _words(4),
        "quantity": _rng.randrange(1, 12),
        "priceCents": _rng.randrange(100, 100_000),
        "gift": _rng.random() < 0.5,
    }


def _json(**fields):
    return json.dumps(fields, separators=(",", ":")).encode()


SESSION = _json(
    userId="qhwnzkdltmsyra",
    deviceId=48_213_977,
    role="member",
    expiresAt=1_800_000_000,
    verified=True,
    locale="en-GB",
)
ORDER = _json(id=2**39, customer=_words(2), lines=[_line() for _ in range(16)])
