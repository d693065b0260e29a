//! Decides which entry starts next, and when and how many to fetch.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ConsumerOptions;
use super::claim::{Claim, Delivery};
use super::client::{GroupClient, LONGEST_BLOCK};
use super::fetch::{Fetch, Fetched, read, search};
use super::in_flight::{Action, InFlight, Origin, Pending, Report};
use crate::transport::{Backoff, Task};
use crate::{Error, Reply, log};

pub(super) struct Fetcher {
    client: Arc<GroupClient>,
    batch_size: usize,
    concurrency: usize,
    /// Whether entries go to handlers one by one, and not to the caller in batches.
    follows_handlers: bool,
    /// How many entries the next fetch asks for.
    count: usize,
    /// When the current batch came, and how many entries were unfinished with it.
    batch: Option<(Instant, usize)>,
    /// How many entries of the current batch are not started.
    left: usize,
    /// Whether the last batch went so fast that reading ahead hoards no work.
    reads_ahead: bool,
    /// The fetch in progress. It is a task, so that a cancelled caller loses nothing.
    fetching: Option<(Fetch, Task<Result<Fetched, Error>>)>,
    /// When each origin is next searched.
    searches: [Instant; 2],
    /// How many entries searches have claimed since the last read. Past a limit a read goes first,
    /// so that retries cannot starve new entries.
    claimed: usize,
    has_joined: bool,
    backoff: Backoff,
}

/// What must happen before an entry can start.
enum Obstacle {
    Isolation(Instant),
    UncountedSuspect(Pending),
    NoEntry,
}

impl Fetcher {
    pub fn new(client: Arc<GroupClient>, options: &ConsumerOptions, has_joined: bool) -> Self {
        let batch_size = options.batch_size.clamp(1, i32::MAX as usize / 8);
        Self {
            client,
            batch_size,
            concurrency: options.concurrency.max(1),
            follows_handlers: false,
            count: batch_size,
            batch: None,
            left: 0,
            reads_ahead: false,
            fetching: None,
            searches: [Instant::now(); 2],
            claimed: 0,
            has_joined,
            backoff: Backoff::default(),
        }
    }

    #[inline]
    pub fn follow_handlers(&mut self) {
        if !self.follows_handlers {
            self.follows_handlers = true;
            self.count = self.concurrency.min(self.batch_size);
        }
    }

    /// Starts the next entry of the current batch, if nothing is in its way.
    pub fn try_next(&mut self) -> Option<Delivery> {
        self.try_start().ok()
    }

    /// Waits for an entry and starts it.
    #[inline]
    pub async fn next(&mut self) -> Result<Delivery, Error> {
        match self.try_start() {
            Ok(delivery) => Ok(delivery),
            Err(_) => Box::pin(self.wait_and_start()).await,
        }
    }

    async fn wait_and_start(&mut self) -> Result<Delivery, Error> {
        loop {
            let step = match self.try_start() {
                Ok(delivery) => return Ok(delivery),
                Err(Obstacle::Isolation(end)) => {
                    let claim_ended = self.client.claim_ended.notified();
                    let _ = tokio::time::timeout_at(end.into(), claim_ended).await;
                    continue;
                }
                Err(Obstacle::UncountedSuspect(suspect)) => self.start_suspect(suspect).await,
                Err(Obstacle::NoEntry) => self.fetch().await.map(|()| None),
            };
            match step {
                Ok(Some(delivery)) => return Ok(delivery),
                Ok(None) => self.backoff = Backoff::default(),
                Err(error) if self.is_fatal(&error) => return Err(error),
                Err(error) => {
                    self.has_joined = false;
                    self.client.in_flight().release_waiting();
                    log::warn(&error, "the consumer is trying again");
                    self.backoff.wait().await;
                }
            }
        }
    }

    /// A password that has worked and now fails is being rotated, and the new one is on its way.
    fn is_fatal(&self, error: &Error) -> bool {
        let is_login = matches!(error.code(), Some("WRONGPASS" | "NOAUTH"));
        error.is_permanent() && !(is_login && self.client.has_ever_joined())
    }

    #[inline]
    fn try_start(&mut self) -> Result<Delivery, Obstacle> {
        loop {
            let mut in_flight = self.client.in_flight();
            // After a pause of this process, another may be handling their successors by now.
            if self.is_ordered() && in_flight.has_stale(self.client.group.retry_after) {
                in_flight.release_waiting();
            }
            if let Some(obstacle) = self.obstacle(&in_flight) {
                return Err(obstacle);
            }
            let started = in_flight.start().ok_or(Obstacle::NoEntry)?;
            drop(in_flight);
            if let Some(delivery) = self.deliver(started) {
                return Ok(delivery);
            }
        }
    }

    #[inline]
    fn obstacle(&self, in_flight: &InFlight) -> Option<Obstacle> {
        let next = in_flight.waiting.front().filter(|_| self.left > 0).map(|(entry, _)| entry);
        let is_suspect_next = next.is_some_and(|entry| entry.is_suspect);
        let limit = self.client.group.retry_after / 8;
        match (in_flight.isolated_until(is_suspect_next, limit), next) {
            (Some(end), _) if self.follows_handlers => Some(Obstacle::Isolation(end)),
            (_, Some(entry)) if entry.is_suspect => Some(Obstacle::UncountedSuspect(*entry)),
            (_, Some(_)) => None,
            (_, None) => Some(Obstacle::NoEntry),
        }
    }

    /// Returns `None` for an entry that has no attempt left.
    #[inline]
    fn deliver(&mut self, (entry, fields): (Pending, Vec<Reply>)) -> Option<Delivery> {
        self.left -= 1;
        let claim = Claim::new(&self.client, entry);
        if entry.attempt > self.client.group.max_attempts {
            claim.dead_letter(entry.attempt - 1, "out of attempts: the last one never ended");
            return None;
        }
        Some(Delivery { fields, claim })
    }

    /// Counts the attempt first, since a crash would leave no chance to.
    async fn start_suspect(&mut self, entry: Pending) -> Result<Option<Delivery>, Error> {
        let count = Report { entry, action: Action::Renew, attempts: entry.attempt };
        let is_held = self.client.report(&[count]).await? > 0;
        if !is_held {
            self.client.in_flight().waiting.pop_front();
            self.left = 0;
            return Ok(None);
        }
        let started = self.client.in_flight().start();
        Ok(started.and_then(|started| self.deliver(started)))
    }

    /// Waits for the next batch, which may be empty. After a full one, the next is read ahead.
    async fn fetch(&mut self) -> Result<(), Error> {
        self.left = 0;
        if let Some((came, unfinished)) = self.batch.take() {
            self.resize(came.elapsed(), unfinished);
        }
        if self.fetching.is_none() {
            let fetch = self.plan();
            self.spawn(fetch);
        }
        let Fetched { count, search } = self.fetched().await?;
        self.has_joined = true;
        if count > 0 && (search.is_some() || !self.is_ordered()) {
            self.left = count;
            self.batch = Some((Instant::now(), count + self.running()));
        }
        if let Some((origin, next)) = search {
            self.searches[origin as usize] = next;
            self.claimed = self.claimed.saturating_add(count.max(1));
            if self.is_ordered() && origin == Origin::Stream && count < self.count {
                // All else may be blocked, so the next entries of the stream get their turn.
                self.claimed = usize::MAX;
            }
            return Ok(());
        }
        self.claimed = 0;
        if self.is_ordered() {
            self.after_ordered_read(count).await;
            return Ok(());
        }
        if self.reads_ahead && count >= self.count && self.due_search().is_none() {
            self.spawn(Fetch::Read { block: None });
            // A task spawned here waits for this one, so the read ahead is sent only now.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// What an ordered group has read comes only through a search. While handlers run, its reads do
    /// not block, since each handler that ends may make a successor due.
    async fn after_ordered_read(&mut self, count: usize) {
        if count > 0 {
            self.searches[Origin::Stream as usize] = Instant::now();
        } else if self.running() > 0 && self.due_search().is_none() {
            let claim_ended = self.client.claim_ended.notified();
            let _ = tokio::time::timeout(self.client.tick(), claim_ended).await;
        }
    }

    fn is_ordered(&self) -> bool {
        self.client.group.ordered_by.is_some()
    }

    fn running(&self) -> usize {
        self.client.in_flight().started.len()
    }

    /// Sets `count` to what the handlers finish in one tick, and at least to the free handlers.
    fn resize(&mut self, took: Duration, unfinished: usize) {
        let tick = self.client.tick();
        let running = self.running();
        let finished = unfinished.saturating_sub(running);
        self.reads_ahead = finished > 0 && took < tick * 2;
        if self.follows_handlers {
            let per_tick = tick.as_nanos() * finished as u128 / took.as_nanos().max(1);
            let per_tick = per_tick.min(self.count as u128 * 8) as usize;
            let room = self.concurrency.saturating_sub(running);
            self.count = per_tick.max(room).clamp(1, self.batch_size);
        }
    }

    /// The origin whose search is longest overdue.
    fn due_search(&self) -> Option<Origin> {
        let due = |origin: &Origin| self.searches[*origin as usize];
        let first = std::cmp::min_by_key(Origin::Stream, Origin::DeadLetters, due);
        (due(&first) <= Instant::now()).then_some(first)
    }

    fn plan(&mut self) -> Fetch {
        let mut in_flight = self.client.in_flight();
        if std::mem::take(&mut in_flight.has_released) {
            // They come before newer entries, which keeps the order for a consumer that is alone.
            self.searches = [Instant::now(); 2];
            self.claimed = 0;
        }
        if std::mem::take(&mut in_flight.needs_search) {
            self.searches[Origin::Stream as usize] = Instant::now();
        }
        let most_held = self.concurrency.saturating_add(2 * self.batch_size).max(250);
        match self.due_search() {
            Some(origin) if self.claimed < most_held => {
                let takes_suspect = !self.follows_handlers || in_flight.suspect_start.is_none();
                Fetch::Search { origin, takes_suspect, most_held }
            }
            Some(_) => Fetch::Read { block: None },
            None if self.is_ordered() && !in_flight.is_idle() => Fetch::Read { block: None },
            None => {
                // Reports queue up behind a read that blocks. The dead letters get no wake-up of
                // their own, which would cost an idle consumer a command.
                let longest = if in_flight.is_idle() { LONGEST_BLOCK } else { self.client.tick() };
                let wait = self.searches[Origin::Stream as usize] - Instant::now();
                Fetch::Read { block: Some(wait.min(longest)) }
            }
        }
    }

    fn spawn(&mut self, fetch: Fetch) {
        let Self { count, has_joined, .. } = *self;
        let read_count = if self.is_ordered() { self.batch_size } else { count };
        let client = Arc::clone(&self.client);
        let task = Task::spawn(async move {
            if !has_joined {
                client.join().await?;
            }
            // It logs its own failure, which must not keep the other entries waiting.
            let _ = client.flush().await;
            let fetched = match fetch {
                Fetch::Read { block } => read(&client, read_count, block).await,
                Fetch::Search { origin, takes_suspect, most_held } => {
                    search(&client, count, origin, takes_suspect, most_held).await
                }
            };
            fetched.map_err(|error| error.of(client.spec))
        });
        self.fetching = Some((fetch, task));
    }

    async fn fetched(&mut self) -> Result<Fetched, Error> {
        let Some((_, task)) = &mut self.fetching else {
            return Ok(Fetched { count: 0, search: None });
        };
        let fetched = (&mut task.0).await;
        self.fetching = None;
        fetched.map_err(|_| Error::disconnected("the runtime is shutting down"))?
    }

    /// Hands back what is not started, and what a fetch brings that ends soon.
    pub async fn stop(&mut self) {
        self.client.in_flight().release_waiting();
        let tick = self.client.tick();
        if !matches!(self.fetching, Some((Fetch::Read { block: Some(block) }, _)) if block > tick) {
            let _ = self.fetched().await;
        }
        self.client.in_flight().release_waiting();
    }

    /// Ends the read that [`stop`](Self::stop) has not waited for, if there is one.
    pub async fn cancel_idle_read(&mut self) {
        let Some((_, task)) = &self.fetching else { return };
        task.0.abort();
        if self.fetched().await.is_err() {
            self.client.leave().await;
        }
        self.client.in_flight().release_waiting();
    }
}
