//! Where a consumer's entries come from: new ones, and pending ones whose wait is over.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::claims::{Claim, Claims, Origin, Place};
use super::{StreamId, dead, raw_entries};
use crate::transport::Task;
use crate::wire::{Command, Reply, exchange, reply, script};
use crate::{Error, Ttl, locked};

/// The longest that a read blocks. It bounds how late retries, renewals and a shutdown can be.
pub(super) const LONGEST_BLOCK: Duration = Duration::from_millis(500);

/// An entry that has been claimed but not decoded.
pub(super) struct Raw {
    pub claim: Claim,
    pub id: StreamId,
    /// From 1.
    pub attempt: u32,
    pub fields: Vec<Reply>,
}

pub(super) struct Source {
    claims: Arc<Claims>,
    has_joined: bool,
    /// A fetch in progress. It is a task, so that a cancelled caller loses nothing.
    fetching: Option<Task<Result<Fetched, Error>>>,
    /// Where the search for due entries has got to. `None` between searches.
    search: Option<Place>,
    searched: Instant,
    /// How many more steps of the search come before the next read.
    search_steps: u32,
}

enum Fetched {
    New(Vec<Raw>),
    /// At most one entry, and where the search goes on.
    Due(Option<Raw>, Option<Place>),
}

const SEARCH_START: Place = Place(Origin::Stream, StreamId::MIN);
const SEARCH_STEPS: u32 = 100;

impl Source {
    pub fn new(claims: Arc<Claims>) -> Self {
        Self {
            claims,
            has_joined: false,
            fetching: None,
            search: Some(SEARCH_START),
            searched: Instant::now(),
            search_steps: SEARCH_STEPS,
        }
    }

    /// Creates the group, if it does not exist.
    pub async fn join(&mut self) -> Result<(), Error> {
        let claims = &self.claims;
        let ttl = match claims.spec.ttl {
            Ttl::Fixed(ttl) => Some(ttl),
            // The first append sets the caller's TTL. Until then the empty stream must not be without one.
            Ttl::Caller { max, optional: false, .. } => {
                Some(max.unwrap_or(Duration::from_secs(86_400)))
            }
            _ => None,
        };
        let ttl = ttl.map(|ttl| ttl.as_millis().to_string()).unwrap_or_default();
        claims
            .send(Command::script(&script::JOIN, &[&claims.stream]).arg(claims.group).arg(ttl))
            .await?;
        self.has_joined = true;
        Ok(())
    }

    /// The next entries, which may be none. A retry comes by itself, so that a crash is charged to
    /// no other entry. With `read_ahead`, a full batch starts the next read at once.
    pub async fn next(&mut self, count: usize, read_ahead: bool) -> Result<Vec<Raw>, Error> {
        if !self.has_joined {
            self.join().await?;
        }
        if self.fetching.is_none() {
            self.start(count, true);
        }
        match self.finish().await.inspect_err(|_| self.has_joined = false)? {
            Fetched::Due(entry, search) => {
                (self.search, self.searched) = (search, Instant::now());
                Ok(entry.into_iter().collect())
            }
            Fetched::New(entries) => {
                self.search_steps = SEARCH_STEPS;
                if read_ahead && entries.len() >= count && !self.is_search_due() {
                    self.start(count, false);
                }
                Ok(entries)
            }
        }
    }

    /// Waits for a fetch in progress, and gives its entries.
    pub async fn drain(&mut self) -> Vec<Raw> {
        match self.finish().await {
            Ok(Fetched::New(entries)) => entries,
            Ok(Fetched::Due(entry, _)) => entry.into_iter().collect(),
            Err(_) => Vec::new(),
        }
    }

    fn pause(&self) -> Duration {
        (self.claims.retry_after / 4).clamp(Duration::from_millis(1), LONGEST_BLOCK)
    }

    fn is_search_due(&self) -> bool {
        self.search.is_some() || self.searched.elapsed() >= self.pause()
    }

    fn start(&mut self, count: usize, may_wait: bool) {
        let claims = Arc::clone(&self.claims);
        self.fetching = Some(if may_wait && self.is_search_due() && self.search_steps > 0 {
            self.search_steps -= 1;
            Task::spawn(claim_due(claims, self.search.unwrap_or(SEARCH_START)))
        } else {
            Task::spawn(read_new(
                claims,
                count,
                (may_wait && self.search.is_none()).then(|| self.pause()),
            ))
        });
    }

    async fn finish(&mut self) -> Result<Fetched, Error> {
        let Some(task) = &mut self.fetching else { return Ok(Fetched::New(Vec::new())) };
        let fetched =
            (&mut task.0).await.map_err(|_| Error::disconnected("the runtime is shutting down"));
        self.fetching = None;
        fetched?
    }
}

fn hold(claims: &Arc<Claims>, place: Place, attempt: u32, fields: Vec<Reply>) -> Raw {
    let (id, fields) =
        if place.0 == Origin::Dead { dead::open(place.1, fields) } else { (place.1, fields) };
    Raw {
        claim: Claim { claims: Arc::clone(claims), place, is_handled: false },
        id,
        attempt,
        fields,
    }
}

/// Sends the waiting acknowledgements and reads new entries, in one round trip.
async fn read_new(
    claims: Arc<Claims>,
    count: usize,
    block: Option<Duration>,
) -> Result<Fetched, Error> {
    let acks = claims.take_acks();
    let read = Command::words("XREADGROUP GROUP")
        .args([claims.group, &claims.consumer, "COUNT"])
        .arg(count);
    let read = read.arg(block.map(|_| "BLOCK")).arg(block.map(|block| block.as_millis() as u64));
    let (ack, read) = (acks.request(), read.arg("STREAMS").key_arg(&claims.stream).arg(">"));
    let commands: Vec<_> = ack.iter().chain([&read]).collect();
    let replies = exchange::pipeline(&mut &claims.link, &commands).await;
    let mut replies = replies.into_iter().collect::<Result<Vec<_>, _>>()?;
    acks.sent();
    let entries = match reply::alternating(replies.pop().unwrap_or_default())?.pop() {
        Some(entries) => raw_entries(entries)?,
        None => Vec::new(),
    };
    locked(&claims.state).held.extend(entries.iter().map(|&(id, _)| Place(Origin::Stream, id)));
    Ok(Fetched::New(
        entries
            .into_iter()
            .map(|(id, fields)| hold(&claims, Place(Origin::Stream, id), 1, fields))
            .collect(),
    ))
}

async fn claim_due(claims: Arc<Claims>, Place(origin, from): Place) -> Result<Fetched, Error> {
    // An entry whose acknowledgement still waits must not look abandoned.
    claims.flush().await?;
    let request = Command::script(&script::CLAIM, &[claims.key_of(origin)])
        .arg(claims.group)
        .arg(&claims.consumer);
    let request = request
        .arg(claims.retry_after.as_millis() as u64)
        .arg(from)
        .arg(if origin == Origin::Dead { "dead" } else { "" });
    let mut reply = reply::list(claims.send(request).await?)?.into_iter();
    let after_end = (origin == Origin::Stream).then_some(Place(Origin::Dead, StreamId::MIN));
    let Some(id) = reply.next().as_ref().map(StreamId::from_reply).transpose()? else {
        return Ok(Fetched::Due(None, after_end));
    };
    let entry = match (reply.next(), reply.next()) {
        (Some(attempt), Some(fields)) => {
            // It can still be in this consumer's hands, if its renewals did not get through.
            let is_new = locked(&claims.state).held.insert(Place(origin, id));
            let (attempt, fields) = (
                reply::number::<u64>(&attempt)?.try_into().unwrap_or(u32::MAX),
                reply::list(fields)?,
            );
            is_new.then(|| hold(&claims, Place(origin, id), attempt, fields))
        }
        (Some(_), None) => {
            claims.report_lost(id);
            None
        }
        (None, _) => None,
    };
    Ok(Fetched::Due(entry, id.next().map(|next| Place(origin, next)).or(after_end)))
}
