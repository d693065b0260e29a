//! Takes a cache fill through its steps, on either side of the loader.
//!
//! Nothing here knows the loader or the value. So it is compiled once for each kind of connection,
//! and a call of `get_or_load` adds little to a program.

use tracing::{Instrument, Span};

use crate::Error;
use crate::engine::cache_fill::{self, Accept, CacheFill, Loaded, Next, SharedError, Sharing};
use crate::engine::{Key, span};
use crate::stats::Counter;
use crate::wire::Connection;

/// How a call for one key begins.
pub(crate) enum Start {
    /// With a read, in a span of this name.
    Read(&'static str),
    /// After a near cache's read, which has found nothing or has failed.
    Missed(Option<Error>),
}

/// Misses that the caller must load.
pub(super) struct Loading<'a> {
    pub fill: CacheFill<'a>,
    pub places: Vec<usize>,
    pub span: Span,
}

/// Why a call ends without a value.
pub(super) enum Stop {
    Cache(Error),
    /// The load of another caller has failed.
    Shared(SharedError),
    /// Its own has, and this is the error that others may have.
    Own(Option<SharedError>),
}

/// `None` means that all values have been accepted.
pub(super) type Progress<'a> = Result<Option<Box<Loading<'a>>>, Stop>;

pub(super) async fn begin<'a>(
    redis: &mut impl Connection,
    key: Key<'a>,
    start: Start,
    sharing: Sharing,
    accept: &mut Accept<'_>,
) -> Progress<'a> {
    let (error, span) = match start {
        Start::Missed(error) => (error, Span::none()),
        Start::Read(name) => {
            let span = span::open(name, Some(key.spec.name));
            let read = cache_fill::read_one(redis, &key).instrument(span.clone()).await;
            let found = read.and_then(|read| read.map(|contents| accept(0, &contents)).transpose());
            span::record_hit(&span, matches!(found, Ok(Some(()))));
            if let Ok(Some(())) = found {
                redis.counters().add(key.spec, Counter::Hits, 1);
                return Ok(None);
            }
            (found.err(), span)
        }
    };
    let mut fill = CacheFill::new(key.spec, sharing);
    fill.add(redis, key, error).map_err(Stop::Cache)?;
    Box::pin(wait(redis, fill, span, accept)).await
}

pub(super) async fn wait<'a>(
    redis: &mut impl Connection,
    mut fill: CacheFill<'a>,
    span: Span,
    accept: &mut Accept<'_>,
) -> Progress<'a> {
    match fill.wait(redis, accept).instrument(span.clone()).await.map_err(Stop::Cache)? {
        Next::Done => Ok(None),
        Next::Failed(error) => Err(Stop::Shared(error)),
        Next::Load(places) => Ok(Some(Box::new(Loading { fill, places, span }))),
    }
}

/// The future is boxed, since a hit should not pay for its size.
pub(super) fn end<'a>(
    redis: &mut impl Connection,
    loading: Box<Loading<'a>>,
    loaded: Result<Vec<Loaded>, Stop>,
    accept: &mut Accept<'_>,
) -> impl Future<Output = Progress<'a>> {
    let span = loading.span.clone();
    let end = async move {
        let fill = loading.fill;
        match loaded {
            Ok(loaded) => {
                fill.store(redis, loaded, accept).await.map(|()| None).map_err(Stop::Cache)
            }
            Err(stop) => {
                let shared = if let Stop::Own(shared) = &stop { shared.clone() } else { None };
                if fill.fail(redis, shared, accept).await { Ok(None) } else { Err(stop) }
            }
        }
    };
    Box::pin(end.instrument(span))
}
