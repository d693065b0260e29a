//! From a plan's reply to its result: statuses become errors, and an invalid cache becomes a miss.

use tracing::Span;

use super::argument::MAX_COUNT;
use super::plan::Plan;
use super::{contents, span};
use crate::catalogue::Shape;
use crate::schema::codec::{Decode, U64, digits_only};
use crate::wire::exchange::Outcome;
use crate::wire::{Reply, reply};
use crate::{Error, ErrorKind, Invalid, Role, Spec, log};

impl Plan {
    /// Returns what `decode` makes of the checked reply, which has the row's [`Shape`].
    ///
    /// If the form [reports a miss](crate::catalogue::Form::reports_miss), `decode` gets nil or a
    /// list of that one reply. For a cache, it is called again with a miss if it finds an invalid value.
    #[inline]
    pub fn finish<T>(
        &self,
        outcome: Outcome,
        span: &Span,
        decode: &dyn Fn(Reply) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let decoded = self.check(outcome, span).and_then(decode);
        decoded.or_else(|error| self.recover(error, span).and_then(decode))
    }

    fn check(&self, outcome: Outcome, span: &Span) -> Outcome {
        if self.operation.is_lookup {
            span::record_hit(span, outcome.as_ref().is_ok_and(|reply| !reply.is_empty()));
        }
        let reply = outcome?;
        if !self.form.is_wrapped {
            return self.check_shape(reply);
        }
        let inner = match reply {
            Reply::Nil => return self.miss(),
            Reply::Array(mut one) if one.len() == 1 => self.check_shape(one.remove(0))?,
            status => self.check_shape(status)?,
        };
        Ok(if self.form.reports_miss { Reply::Array(vec![inner]) } else { inner })
    }

    #[inline]
    fn check_shape(&self, reply: Reply) -> Outcome {
        if self.items == Some(0) && self.operation.if_empty.is_none() {
            return Ok(Reply::Nil);
        }
        match (self.operation.reply, reply) {
            (Shape::PerItem(_), Reply::Nil) => self.miss(),
            (_, Reply::Nil) => Ok(Reply::Nil),
            (Shape::Sum | Shape::Optional(Shape::Sum), reply) => self.sum(reply),
            (Shape::Metered(_), reply) => metered(reply),
            (Shape::Tally, reply) => tally(reply::bytes(&reply)?),
            (Shape::Optional(Shape::Millis), Reply::Int(..0)) => Ok(Reply::Nil),
            (Shape::Contents, reply) => contents::in_order(self.spec.kind, reply),
            (Shape::Matched, Reply::Bytes(stored)) if self.is_expected(&stored) => {
                Err(Error::stored(Invalid::new(
                    "keyplan's own spelling of the value; to match another, run this operation by itself",
                )))
            }
            (Shape::Matched, Reply::Bytes(_)) => Ok(Reply::Int(0)),
            (_, reply) => Ok(reply),
        }
    }

    /// The reply that stands for a missing key.
    fn miss(&self) -> Outcome {
        Ok(match (self.operation.reply, self.items) {
            (Shape::PerItem(_), Some(items)) if !self.form.reports_miss => {
                Reply::Array(vec![Reply::Nil; items])
            }
            _ => Reply::Nil,
        })
    }

    #[cold]
    fn recover(&self, error: Error, span: &Span) -> Outcome {
        if self.operation.is_lookup {
            span::record_hit(span, false);
        }
        let recovered =
            if self.form.can_miss { miss(self.spec, error) } else { Err(error.of(self.spec)) };
        recovered.inspect_err(|error| span::record_error(span, error))?;
        self.miss()
    }

    /// Whether `stored` is any spelling of the value that a comparison sends as its last word.
    pub(super) fn is_expected(&self, stored: &[u8]) -> bool {
        let expected = self.command.iter().flat_map(|call| call.arguments()).last();
        let rewritten = self.codec.and_then(|codec| codec.rewrite(stored).ok());
        rewritten.is_some() && rewritten.as_deref() == expected
    }

    fn sum(&self, reply: Reply) -> Outcome {
        let [status, integer] = reply::tuple(reply)?;
        let overflow =
            Error::stated(ErrorKind::OutOfRange, "the sum would not fit the value's type");
        match reply::bytes(&status)? {
            b"done" | b"missing" => Ok(integer),
            b"invalid" => {
                let stored = reply::bytes(&integer)?;
                match self.codec.map(|codec| codec.rewrite(stored)) {
                    // The type takes an integer that is too large for Redis.
                    Some(Ok(own)) if own == stored => Err(overflow),
                    Some(Err(invalid)) => Err(Error::stored(invalid)),
                    _ => Err(Error::stored(Invalid::new("an integer in plain digits"))),
                }
            }
            _ => Err(overflow),
        }
    }
}

/// Passes an error on, unless it is about what a cache holds. That is only logged.
#[cold]
pub fn miss(spec: &'static Spec, error: Error) -> Result<(), Error> {
    let error = error.of(spec);
    if spec.role != Role::Cache || !error.is_mismatch() {
        return Err(error);
    }
    log::warn(&error, "an invalid cached value counts as a miss");
    Ok(())
}

fn tally(stored: &[u8]) -> Outcome {
    let count = digits_only(U64.max(MAX_COUNT)).read_plain(stored).map_err(Error::stored)?;
    Ok(Reply::Int(count as i64))
}

pub(super) fn invalid_count() -> Error {
    Error::stored(Invalid::new(U64.max(MAX_COUNT).to_string()))
}

/// Returns nil if the caller asked to be told of a missing count.
fn metered(reply: Reply) -> Outcome {
    let mut parts = reply::list(reply)?;
    let status = if parts.is_empty() { Reply::Nil } else { parts.remove(0) };
    let is_replayed = match reply::bytes(&status)? {
        b"done" => false,
        b"replayed" => true,
        b"missing" => return Ok(Reply::Nil),
        b"reused" => {
            let text = "this operation id was already used with other arguments";
            return Err(Error::stated(ErrorKind::IdReused, text));
        }
        b"overflow" => {
            let text = "the count would pass the largest `i64`";
            return Err(Error::stated(ErrorKind::OutOfRange, text));
        }
        _ => return Err(invalid_count()),
    };
    // Lua returns large integers as text, and a flag is read from an integer.
    if let Some(own) = parts.last_mut().filter(|own| matches!(reply::bytes(own), Ok(b"0"))) {
        *own = Reply::Int(0);
    }
    parts.push(Reply::Int(is_replayed.into()));
    Ok(Reply::Array(parts))
}
