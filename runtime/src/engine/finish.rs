//! From a plan's reply to its result: statuses become errors, and an invalid cache becomes a miss.

use tracing::Span;

use super::argument::MAX_COUNT;
use super::plan::Plan;
use super::{contents, span};
use crate::catalogue::Shape;
use crate::schema::codec::{Decode, U64, digits_only};
use crate::stats::{Counter, Counters};
use crate::wire::exchange::Outcome;
use crate::wire::{Reply, reply};
use crate::{Error, ErrorKind, Invalid, Role, Spec, log};

/// What a batch or a transaction has for one of its plans.
#[derive(Debug)]
pub struct Sent {
    pub(crate) outcome: Outcome,
    pub(crate) counters: Counters,
}

impl Plan {
    /// Returns what `decode` makes of the checked reply, which has the row's [`Shape`].
    ///
    /// If the form [reports a miss](crate::catalogue::Form::reports_miss), `decode` gets nil or a
    /// list of that one reply. For a cache, it is called again with a miss if it finds an invalid value.
    #[inline]
    pub fn finish<T>(
        &self,
        sent: Sent,
        decode: &dyn Fn(Reply) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.conclude(sent.outcome, &Span::none(), &sent.counters, decode)
    }

    #[inline]
    pub(super) fn conclude<T>(
        &self,
        outcome: Outcome,
        span: &Span,
        counters: &Counters,
        decode: &dyn Fn(Reply) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let is_hit = outcome.as_ref().is_ok_and(|reply| !reply.is_empty());
        match self.check(outcome, counters).and_then(decode) {
            Err(error) => self.recover(error, span, counters).and_then(decode),
            decoded => {
                self.record_lookup(is_hit, span, counters);
                decoded
            }
        }
    }

    fn record_lookup(&self, is_hit: bool, span: &Span, counters: &Counters) {
        if self.operation.is_lookup {
            span::record_hit(span, is_hit);
            counters.add(self.spec, if is_hit { Counter::Hits } else { Counter::Misses }, 1);
        }
    }

    fn check(&self, outcome: Outcome, counters: &Counters) -> Outcome {
        let reply = outcome?;
        if !self.form.is_wrapped {
            return self.check_shape(reply, counters);
        }
        let inner = match reply {
            Reply::Nil => return self.miss(),
            Reply::Array(mut one) if one.len() == 1 => self.check_shape(one.remove(0), counters)?,
            status => self.check_shape(status, counters)?,
        };
        Ok(if self.form.reports_miss { Reply::Array(vec![inner]) } else { inner })
    }

    #[inline]
    fn check_shape(&self, reply: Reply, counters: &Counters) -> Outcome {
        if self.items == Some(0) && self.operation.if_empty.is_none() {
            return Ok(Reply::Nil);
        }
        match (self.operation.reply, reply) {
            (Shape::PerItem(_), Reply::Nil) => self.miss(),
            (_, Reply::Nil) => Ok(Reply::Nil),
            (Shape::Sum | Shape::Optional(Shape::Sum), reply) => self.sum(reply),
            (Shape::Metered(parts), reply) => metered(reply).inspect(|checked| {
                let is_refused = matches!(parts, [_, ("accepted", _)])
                    && matches!(contents::parts(checked), [_, Reply::Int(0), Reply::Int(0)]);
                counters.add(self.spec, Counter::Refusals, is_refused.into());
            }),
            (Shape::Struct([("allowed", _), ..]), reply) => {
                let is_refused = matches!(contents::parts(&reply), [Reply::Int(0), ..]);
                counters.add(self.spec, Counter::Refusals, is_refused.into());
                Ok(reply)
            }
            (Shape::Optional(Shape::Value), reply) => contents::plain(self.spec, reply),
            (Shape::Optional(Shape::Removed), Reply::Bytes(stored))
                if self.spec.compression.is_some() =>
            {
                let plain = self.spec.decompress(&stored).map(|plain| Reply::Bytes(plain.into()));
                plain.map_err(|invalid| Error::stored(invalid).with_removed(&stored))
            }
            (Shape::Tally, reply) => tally(reply::bytes(&reply)?),
            (Shape::Optional(Shape::Millis), Reply::Int(..0)) => Ok(Reply::Nil),
            (Shape::Optional(Shape::Millis), Reply::Int(left)) => {
                Ok(Reply::Int((left - self.spec.grace() as i64).max(0)))
            }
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
    fn recover(&self, error: Error, span: &Span, counters: &Counters) -> Outcome {
        let recovered = if self.form.can_miss {
            miss(counters, self.spec, error)
        } else {
            Err(error.of(self.spec))
        };
        if let Err(error) = recovered {
            if self.operation.is_lookup {
                span::record_hit(span, false);
            }
            span::record_error(span, &error);
            counters.add_error(self.spec, &error);
            return self.check_shape(self.reply_if_down(error)?, counters);
        }
        self.record_lookup(false, span, counters);
        self.miss()
    }

    /// Whether `stored` is any spelling of the value that a comparison sends as its last word.
    pub(super) fn is_expected(&self, stored: &[u8]) -> bool {
        let expected = self.command.iter().flat_map(|call| call.arguments()).last();
        let plain = |bytes| self.spec.decompress(bytes).ok();
        let rewritten = self.codec.and_then(|codec| codec.rewrite(&plain(stored)?).ok());
        rewritten.is_some() && rewritten.as_deref() == expected.and_then(plain).as_deref()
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

/// Passes an error on, unless it is about what a cache holds. That is only counted and logged.
#[cold]
pub fn miss(counters: &Counters, spec: &'static Spec, error: Error) -> Result<(), Error> {
    let error = error.of(spec);
    if spec.role != Role::Cache || !error.is_mismatch() {
        return Err(error);
    }
    counters.add_error(spec, &error);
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
