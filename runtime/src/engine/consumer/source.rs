//! Where a consumer's entries come from: new ones, and pending ones whose wait is over.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::claim::Claim;
use super::holdings::{Action, Origin, Pending};
use super::member::Member;
use super::{StreamId, dead, raw_entries};
use crate::transport::{Backoff, Task};
use crate::wire::{Command, Reply, exchange, reply, script};
use crate::{Error, locked, log};

/// The longest that a read blocks. It bounds how late a shutdown can be.
pub(super) const LONGEST_BLOCK: Duration = Duration::from_millis(500);

pub(super) struct Source {
    member: Arc<Member>,
    batch_size: usize,
    /// The most entries that this consumer can hold in `run`.
    most_held: usize,
    /// How many entries the next fetch asks for.
    count: usize,
    /// With this, that follows the speed of the handler, so that slow work is shared out in the group.
    concurrency: Option<usize>,
    /// When the current batch came, and how many entries were unfinished with it.
    batch: Option<(Instant, usize)>,
    /// How many of it are not started.
    left: usize,
    /// Whether the last batch went so fast that reading ahead hoards no work.
    is_brisk: bool,
    /// It is a task, so that a cancelled caller loses nothing.
    fetching: Option<Task<Result<Fetched, Error>>>,
    /// When to search each origin for due entries.
    searches: [(Origin, Instant); 2],
    /// How many were claimed since the last read. New entries get their turn too.
    claimed: usize,
    has_joined: bool,
    backoff: Backoff,
}

enum Fetch {
    New { block: Option<Duration> },
    Due { origin: Origin, takes_suspect: bool, most_held: usize },
}

/// The entries themselves are among the member's holdings.
struct Fetched {
    count: usize,
    /// After a search, when its origin is next searched.
    search: Option<(Origin, Instant)>,
}

impl Source {
    pub fn new(
        member: Arc<Member>,
        batch_size: usize,
        concurrency: usize,
        has_joined: bool,
    ) -> Self {
        let batch_size = batch_size.clamp(1, i32::MAX as usize / 8);
        Self {
            member,
            batch_size,
            most_held: concurrency.saturating_add(2 * batch_size).max(250),
            count: batch_size,
            concurrency: None,
            batch: None,
            left: 0,
            is_brisk: false,
            fetching: None,
            searches: [Origin::Stream, Origin::Dead].map(|origin| (origin, Instant::now())),
            claimed: 0,
            has_joined,
            backoff: Backoff::default(),
        }
    }

    pub fn adapt(&mut self, concurrency: usize) {
        (self.count, self.concurrency) = (concurrency.min(self.batch_size), Some(concurrency));
    }

    /// Starts the next entry of the current batch, unless it is a suspect.
    #[inline]
    pub fn try_start(&mut self) -> Option<(Claim, Vec<Reply>)> {
        self.start_if(|entry| !entry.is_suspect)
    }

    #[inline]
    fn start_if(&mut self, fits: impl Fn(&Pending) -> bool) -> Option<(Claim, Vec<Reply>)> {
        let mut holdings = locked(&self.member.holdings);
        holdings.waiting.front().filter(|(entry, _)| self.left > 0 && fits(entry))?;
        self.left -= 1;
        holdings.start().map(|(entry, fields)| (Claim::new(&self.member, entry), fields))
    }

    /// Waits for an entry and starts it. Cancelling this loses nothing.
    ///
    /// A suspect starts no sooner than `suspects_from`, and without that none is claimed.
    pub async fn start(
        &mut self,
        suspects_from: Option<Instant>,
    ) -> Result<(Claim, Vec<Reply>), Error> {
        loop {
            if let Some(started) = self.try_start() {
                return Ok(started);
            }
            let next = locked(&self.member.holdings).waiting.front().map(|(entry, _)| *entry);
            let step = match next.filter(|entry| self.left > 0 && entry.is_suspect) {
                Some(suspect) => self.start_suspect(suspect, suspects_from).await,
                None => self.fetch(suspects_from.is_some()).await.map(|()| None),
            };
            match step {
                Ok(Some(started)) => return Ok(started),
                Ok(None) => self.backoff = Backoff::default(),
                Err(error) if error.is_permanent() => return Err(error),
                Err(error) => {
                    self.has_joined = false;
                    locked(&self.member.holdings).hand_back();
                    log::warn(&error, "the consumer is trying again");
                    self.backoff.wait().await;
                }
            }
        }
    }

    /// Counts the attempt first, since a crash would leave no chance to.
    async fn start_suspect(
        &mut self,
        suspect: Pending,
        from: Option<Instant>,
    ) -> Result<Option<(Claim, Vec<Reply>)>, Error> {
        if let Some(from) = from.filter(|from| *from > Instant::now()) {
            tokio::time::sleep_until(from.into()).await;
        }
        let is_held =
            self.member.apply(&[suspect.verdict(Action::Keep, suspect.attempt)]).await? > 0;
        Ok(self.start_if(|_| true).filter(|_| is_held))
    }

    /// Waits for the next batch, which may be empty. After a full one, the next is read ahead.
    async fn fetch(&mut self, takes_suspect: bool) -> Result<(), Error> {
        self.left = 0;
        if let Some((came, unfinished)) = self.batch.take() {
            self.resize(came.elapsed(), unfinished);
        }
        if self.fetching.is_none() {
            let fetch = self.plan(takes_suspect);
            self.spawn(fetch);
        }
        let Fetched { count, search } = self.finish().await?;
        (self.has_joined, self.left) = (true, count);
        self.batch = (count > 0).then(|| (Instant::now(), count + self.running()));
        if let Some((origin, next)) = search {
            self.searches[origin as usize].1 = next;
            self.claimed += count.max(1);
            return Ok(());
        }
        self.claimed = 0;
        if self.is_brisk && count >= self.count && self.next_search().1 > Instant::now() {
            self.spawn(Fetch::New { block: None });
            // A task spawned here waits for this one, so the read ahead is sent only now.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn running(&self) -> usize {
        locked(&self.member.holdings).started.len()
    }

    /// Asks for what is finished in a tick, and at least for what can start at once.
    fn resize(&mut self, took: Duration, unfinished: usize) {
        let (tick, running) = (self.member.tick(), self.running());
        let finished = unfinished.saturating_sub(running);
        self.is_brisk = finished > 0 && took < tick * 2;
        if let Some(concurrency) = self.concurrency {
            let fitting = tick.as_nanos() * finished as u128 / took.as_nanos().max(1);
            let fitting = fitting.min(self.count as u128 * 8) as usize;
            self.count = fitting.max(concurrency.saturating_sub(running)).clamp(1, self.batch_size);
        }
    }

    fn next_search(&self) -> (Origin, Instant) {
        std::cmp::min_by_key(self.searches[0], self.searches[1], |(_, due)| *due)
    }

    fn plan(&mut self, takes_suspect: bool) -> Fetch {
        let (now, mut holdings) = (Instant::now(), locked(&self.member.holdings));
        if std::mem::take(&mut holdings.has_handed_back) {
            // They come before newer entries, which keeps the order for a consumer that is alone.
            (self.searches, self.claimed) = (self.searches.map(|(origin, _)| (origin, now)), 0);
        }
        let (origin, due) = self.next_search();
        if due <= now && self.claimed < self.most_held {
            return Fetch::Due { origin, takes_suspect, most_held: self.most_held };
        }
        // What is sent about running handlers queues up behind a read that blocks.
        let longest = if holdings.started.is_empty() { LONGEST_BLOCK } else { self.member.tick() };
        Fetch::New { block: (due > now).then(|| (due - now).min(longest)) }
    }

    fn spawn(&mut self, fetch: Fetch) {
        let (member, count, has_joined) = (Arc::clone(&self.member), self.count, self.has_joined);
        self.fetching = Some(Task::spawn(async move {
            if !has_joined {
                member.join().await?;
            }
            // It logs its own failure, which must not keep the other entries waiting.
            let _ = member.settle().await;
            let fetched = match fetch {
                Fetch::New { block } => read_new(&member, count, block).await,
                Fetch::Due { origin, takes_suspect, most_held } => {
                    claim_due(&member, count, origin, takes_suspect, most_held).await
                }
            };
            fetched.map_err(|error| error.of(member.spec))
        }));
    }

    async fn finish(&mut self) -> Result<Fetched, Error> {
        let Some(task) = &mut self.fetching else { return Ok(Fetched { count: 0, search: None }) };
        let fetched = (&mut task.0).await;
        self.fetching = None;
        fetched.map_err(|_| Error::disconnected("the runtime is shutting down"))?
    }

    /// Returns back what is not started, and what a fetch in progress brings.
    pub async fn stop(&mut self) {
        locked(&self.member.holdings).hand_back();
        let _ = self.finish().await;
        locked(&self.member.holdings).hand_back();
    }
}

/// Sends the waiting acknowledgements and reads new entries, in one round trip.
async fn read_new(
    member: &Member,
    count: usize,
    block: Option<Duration>,
) -> Result<Fetched, Error> {
    let read = Command::words("XREADGROUP GROUP").arg(member.group.name).arg(&member.name);
    let read = read.arg("COUNT").arg(count).arg(block.map(|_| "BLOCK"));
    // To block for 0 is to block for ever.
    let read = read.arg(block.map(|block| block.as_millis() as u64 + 1));
    let read = read.arg("STREAMS").key_arg(member.key_of(Origin::Stream)).arg(">");
    let acks = member.take_acks();
    let ack = acks.command();
    let commands = Vec::from_iter(ack.iter().chain([&read]));
    let mut outcomes = exchange::pipeline(&mut &member.link, &commands).await;
    let streams = outcomes.pop().ok_or_else(Error::unexpected)?;
    if outcomes.iter().all(Result::is_ok) {
        acks.sent();
    }
    let entries = raw_entries(reply::alternating(streams?)?.pop().unwrap_or_default())?;
    let (count, since) = (entries.len(), Instant::now());
    let pending = |id| Pending {
        origin: Origin::Stream,
        place: id,
        id,
        attempt: 1,
        is_suspect: false,
        since,
    };
    let entries = entries.into_iter().map(|(id, fields)| (pending(id), fields));
    locked(&member.holdings).waiting.extend(entries);
    Ok(Fetched { count, search: None })
}

async fn claim_due(
    member: &Member,
    count: usize,
    origin: Origin,
    takes_suspect: bool,
    most_held: usize,
) -> Result<Fetched, Error> {
    // An entry whose acknowledgement still waits must not look abandoned.
    member.acknowledge().await?;
    let claim = member.script(&script::CLAIM, &[member.key_of(origin)]).arg(count);
    let claim = claim.arg(if takes_suspect { "suspect" } else { "" });
    let claim = claim.arg(if origin == Origin::Dead { "dead" } else { "" }).arg(most_held);
    let [pause, is_suspect, entries, lost] = reply::tuple(member.send(claim).await?)?;
    member.report_lost(lost)?;
    let (is_suspect, since) = (reply::flag(is_suspect)?, Instant::now());
    let search = Some((origin, since + Duration::from_millis(reply::count(pause)?)));
    let entry = |entry| {
        let [place, attempt, fields] = reply::tuple(entry)?;
        let (place, fields) = (StreamId::from_reply(&place)?, reply::list(fields)?);
        let (id, fields) =
            if origin == Origin::Dead { dead::open(place, fields) } else { (place, fields) };
        let attempt = reply::number(&attempt).unwrap_or(u32::MAX).max(1);
        Ok((Pending { origin, place, id, attempt, is_suspect, since }, fields))
    };
    let mut entries =
        reply::list(entries)?.into_iter().map(entry).collect::<Result<Vec<_>, Error>>()?;
    let mut holdings = locked(&member.holdings);
    // One can still be in this consumer's hands, if its renewals did not get through.
    entries.retain(|(entry, _)| !holdings.started.contains_key(&(origin, entry.place)));
    let count = entries.len();
    holdings.waiting.extend(entries);
    Ok(Fetched { count, search })
}
