//! What one consumer tells the server: that it joins, and what has become of its entries.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::Notify;

use super::GroupSpec;
use super::in_flight::{Action, InFlight, Origin, Report};
use crate::catalogue::scripts::{self, Script};
use crate::engine::plan::retention;
use crate::schema::pattern::Companion;
use crate::stats::Counter;
use crate::transport::{Link, TopologyWatcher};
use crate::wire::{Command, Reply, exchange, reply};
use crate::{Error, Retain, Server, Spec, StreamId, Ttl, locked, log};

/// The longest that a read blocks.
pub(super) const LONGEST_BLOCK: Duration = Duration::from_secs(2);
/// How long the server may take to answer a request, which may be queued behind such a read.
const TIMEOUT: Duration = LONGEST_BLOCK.saturating_add(Duration::from_secs(3));
/// An acknowledgement waits about this long for a read to carry it.
const LONGEST_TICK: Duration = Duration::from_millis(100);
const REPORTS_PER_CALL: usize = 100;

/// What the consumer, its claims and its tasks share.
pub(super) struct GroupClient {
    pub spec: &'static Spec,
    pub group: GroupSpec,
    pub name: String,
    stream: String,
    dead_letters: String,
    watcher: TopologyWatcher,
    link: Mutex<Link>,
    in_flight: Mutex<InFlight>,
    has_ever_joined: AtomicBool,
    pub claim_ended: Notify,
    /// Lets one caller at a time send reports, which keeps them in order.
    flushing: tokio::sync::Mutex<()>,
}

impl GroupClient {
    pub fn new(
        spec: &'static Spec,
        stream: &str,
        group: GroupSpec,
        server: &Server,
        name: String,
    ) -> Self {
        let watcher = server.watcher();
        Self {
            spec,
            group,
            name,
            stream: stream.to_owned(),
            dead_letters: Companion::Dead.key(stream),
            link: Mutex::new(Link::dedicated(watcher.clone(), TIMEOUT)),
            watcher,
            in_flight: Mutex::new(InFlight::new(
                group.ordered_by.is_some(),
                server.counters().entry(spec).unwrap_or_default(),
            )),
            has_ever_joined: AtomicBool::new(false),
            claim_ended: Notify::new(),
            flushing: tokio::sync::Mutex::default(),
        }
    }

    #[inline]
    pub fn in_flight(&self) -> MutexGuard<'_, InFlight> {
        locked(&self.in_flight)
    }

    pub fn link(&self) -> Link {
        locked(&self.link).clone()
    }

    pub fn key_of(&self, origin: Origin) -> &str {
        match origin {
            Origin::Stream => &self.stream,
            Origin::DeadLetters => &self.dead_letters,
        }
    }

    /// How often the server is told what is new. A batch is sized to take as long.
    pub fn tick(&self) -> Duration {
        (self.group.retry_after / 8).clamp(Duration::from_millis(1), LONGEST_TICK)
    }

    /// Starts a call of a script that includes `queues.lua`.
    pub fn script(&self, script: &'static Script, keys: &[&str]) -> Command {
        let command = Command::script(script, keys).arg(self.group.name).arg(&self.name);
        // A dead letter that is retried has left the order.
        let ordered_by = self.group.ordered_by.filter(|_| keys[0] == self.stream);
        command.arg(self.group.retry_after.as_millis() as u64).arg(ordered_by.unwrap_or_default())
    }

    pub async fn send(&self, command: Command) -> Result<Reply, Error> {
        exchange::command(&mut &self.link(), &command).await.map_err(|error| error.of(self.spec))
    }

    /// Creates the group, if it does not exist.
    pub async fn join(&self) -> Result<(), Error> {
        let ttl = match self.spec.ttl {
            Ttl::Fixed(ttl) => Some(ttl),
            // The first append sets the caller's TTL. Until then the empty stream must not be without one.
            Ttl::Caller { max, optional: false, .. } => {
                Some(max.unwrap_or(Duration::from_secs(86_400)))
            }
            _ => None,
        };
        let ttl = ttl.map(|ttl| ttl.as_millis().to_string()).unwrap_or_default();
        let join = Command::script(&scripts::JOIN, &[&self.stream]).arg(self.group.name).arg(ttl);
        // A group that has vanished with its stream has not seen what the new stream holds.
        let start = if self.group.starts_at_new && !self.has_ever_joined() { "$" } else { "0" };
        self.send(join.arg(start).single_server(self.spec.single_server)).await?;
        self.has_ever_joined.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub fn has_ever_joined(&self) -> bool {
        self.has_ever_joined.load(Ordering::Relaxed)
    }

    /// Closes the connection, which ends a read that blocks, and hands back what that was given. If
    /// this fails, such entries are taken over as after a crash.
    pub async fn leave(&self) {
        *locked(&self.link) = Link::dedicated(self.watcher.clone(), TIMEOUT);
        let leave = self.send(self.script(&scripts::LEAVE, &[&self.stream]));
        let _ = tokio::time::timeout(LONGEST_BLOCK, leave).await;
    }

    /// Takes the acknowledgements that wait. They go back unless they are [`sent`](Acks::sent).
    pub fn take_acks(&self) -> Acks<'_> {
        Acks { client: self, ids: std::mem::take(&mut self.in_flight().acks) }
    }

    pub async fn acknowledge(&self) -> Result<(), Error> {
        let acks = self.take_acks();
        if let Some(command) = acks.command() {
            self.send(command).await?;
        }
        acks.sent();
        Ok(())
    }

    /// Sends the reports that wait. Each is tried once: an entry that stays pending comes again.
    pub async fn flush(&self) -> Result<(), Error> {
        let _turn = self.flushing.lock().await;
        let mut left = self.in_flight().reports.len();
        let mut result = Ok(());
        while left > 0 {
            // They stay in the queue until the reply, so that a cancelled call loses none.
            let reports: Vec<_> = {
                let queue = &self.in_flight().reports;
                let alike = queue.iter().take_while(|next| self.keys(next) == self.keys(&queue[0]));
                alike.take(left.min(REPORTS_PER_CALL)).cloned().collect()
            };
            let mut count = reports.len();
            if let Err(error) = self.report(&reports).await {
                log::warn(&error, "entries could not be reported, and stay pending");
                if error.is_unreachable() {
                    count = left;
                }
                result = Err(error);
            }
            self.in_flight().reports.drain(..count);
            left -= count;
        }
        result
    }

    fn keys(&self, report: &Report) -> (&str, Option<&str>) {
        let is_dead_letter = matches!(report.action, Action::DeadLetter(_));
        (self.key_of(report.entry.origin), is_dead_letter.then_some(&self.dead_letters))
    }

    /// Sends reports that have the same keys, and returns how many of the entries were still held.
    pub async fn report(&self, reports: &[Report]) -> Result<usize, Error> {
        let mut command = match reports.first().map(|first| self.keys(first)) {
            Some((key, Some(dead_letters))) => self.script(&scripts::REPORT, &[key, dead_letters]),
            Some((key, None)) => self.script(&scripts::REPORT, &[key]),
            None => return Ok(0),
        };
        for Report { entry, action, attempts } in reports {
            let mut millis = itoa::Buffer::new();
            let (action, detail) = match action {
                Action::Renew => ("renew", ""),
                Action::Release => ("release", ""),
                Action::ReleaseSuspect => ("release_suspect", ""),
                Action::Retry(None) => ("retry", ""),
                Action::Retry(Some(delay)) => ("retry", millis.format(delay.as_millis())),
                Action::DeadLetter(reason) => ("dead_letter", reason.as_str()),
                Action::Acknowledge if entry.origin == Origin::DeadLetters => ("delete", ""),
                Action::Acknowledge => ("acknowledge", ""),
            };
            command = command.arg(action).arg(entry.id_in_origin).arg(attempts).arg(detail);
        }
        let [were_held, lost] = reply::tuple(self.send(command).await?)?;
        self.count_lost(lost)?;
        let mut count = 0;
        for (report, was_held) in reports.iter().zip(reply::list(were_held)?) {
            if !reply::flag(was_held)? {
                continue;
            }
            count += 1;
            if let Report { entry, action: Action::DeadLetter(reason), attempts } = report {
                self.in_flight().count(Counter::DeadLettered);
                tracing::error!(entry = self.spec.name, group = self.group.name, id = %entry.id, attempts, reason, "an entry was moved to the dead letters");
            }
        }
        Ok(count)
    }

    pub fn count_lost(&self, ids: Reply) -> Result<(), Error> {
        for id in reply::list(ids)? {
            let id = StreamId::from_reply(&id)?;
            self.in_flight().count(Counter::Lost);
            tracing::error!(entry = self.spec.name, group = self.group.name, %id, "a pending entry was trimmed or deleted, and is lost");
        }
        Ok(())
    }

    /// Trims the stream if it has filled the server.
    pub async fn trim_on_oom(&self) {
        if self.spec.retain == Retain::All {
            return;
        }
        let (retain, amount) = retention(self.spec.retain);
        let was_oom = if self.in_flight().was_oom { "was_oom" } else { "" };
        let command = Command::script(&scripts::TRIM_ON_OOM, &[&self.stream]).arg(self.group.name);
        let command = command.arg(&self.name).arg(was_oom).arg(retain).arg(amount);
        match self.send(command.args(self.spec.groups)).await.and_then(reply::flag) {
            Ok(is_oom) => self.in_flight().was_oom = is_oom,
            Err(error) if error.is_outage() => {}
            Err(error) => log::warn(&error, "the consumer could not check the stream's retention"),
        }
    }
}

pub(super) struct Acks<'a> {
    client: &'a GroupClient,
    ids: Vec<StreamId>,
}

impl Acks<'_> {
    pub fn command(&self) -> Option<Command> {
        let GroupClient { stream, group, .. } = self.client;
        let start = || Command::with_room("XACK", stream, self.ids.len() * 28).idempotent(true);
        (!self.ids.is_empty()).then(|| start().arg(group.name).args(&self.ids))
    }

    pub fn sent(mut self) {
        self.ids.clear();
    }
}

impl Drop for Acks<'_> {
    fn drop(&mut self) {
        self.client.in_flight().acks.append(&mut self.ids);
    }
}
