//! The `tracing` span of an operation, with OpenTelemetry's fields and never a key or a value.

use tracing::Span;
use tracing::field::Empty;

use crate::Error;

/// `entry` is `None` for a batch or a transaction.
#[inline]
pub(crate) fn open(operation: &'static str, entry: Option<&'static str>) -> Span {
    tracing::info_span!(
        "keyplan",
        otel.name = format!("{operation} {}", entry.unwrap_or_default()).trim_end(),
        otel.kind = "client",
        otel.status_code = Empty,
        db.system.name = "redis",
        db.operation.name = operation,
        db.collection.name = entry,
        db.operation.batch.size = Empty,
        db.response.status_code = Empty,
        error.r#type = Empty,
        keyplan.hit = Empty,
    )
}

#[inline]
pub(crate) fn record_hit(span: &Span, is_hit: bool) {
    span.record("keyplan.hit", is_hit);
}

#[inline]
pub(crate) fn record_size(span: &Span, size: usize) {
    span.record("db.operation.batch.size", size);
}

#[cold]
pub(crate) fn record_error(span: &Span, error: &Error) {
    span.record("otel.status_code", "ERROR");
    span.record("db.response.status_code", error.code());
    span.record("error.type", tracing::field::debug(error.kind()));
}
