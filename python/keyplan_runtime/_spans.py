"""The OpenTelemetry span of an operation, which never has a key or a value."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ._native import Call
from ._values import Invalid, KeyplanError

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer


@contextmanager
def span(tracer: Tracer, call: Call) -> Generator[None]:
    from opentelemetry.trace import SpanKind, StatusCode

    attributes: dict[str, str | int] = {"db.system.name": "redis", "db.operation.name": call.name}
    if call.entry is not None:
        attributes["db.collection.name"] = call.entry
    if call.size is not None:
        attributes["db.operation.batch.size"] = call.size
    # The text of a loader's exception could quote a value.
    with tracer.start_as_current_span(
        f"{call.name} {call.entry or ''}".rstrip(),
        kind=SpanKind.CLIENT,
        attributes=attributes,
        record_exception=False,
        set_status_on_exception=False,
    ) as own:
        try:
            yield
        except KeyplanError as error:
            own.set_status(StatusCode.ERROR)
            own.set_attribute("error.type", error.kind)
            if error.code is not None:
                own.set_attribute("db.response.status_code", error.code)
            raise
        except Invalid:
            own.set_status(StatusCode.ERROR)
            own.set_attribute("error.type", "InvalidInput")
            raise
        finally:
            if call.is_hit is not None:
                own.set_attribute("keyplan.hit", call.is_hit)
