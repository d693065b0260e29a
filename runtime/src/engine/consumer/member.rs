//! What one consumer tells the server: that it joins, and what has become of its entries.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::StreamId;
use super::group::Rules;
use super::holdings::{Action, Holdings, Origin, Pending, Verdict};
use crate::transport::Link;
use crate::typed::key::Companion;
use crate::wire::script::{self, Script};
use crate::wire::{Command, Reply, exchange, reply};
use crate::{Error, Retain, Spec, Ttl, locked, log};

/// An acknowledgement waits about this long for a read to carry it.
const LONGEST_TICK: Duration = Duration::from_millis(100);
/// How often a consumer asks whether the server is full.
const FULL_CHECK: Duration = Duration::from_secs(1);
const VERDICTS_PER_CALL: usize = 100;

pub(super) struct Member {
    pub spec: &'static Spec,
    pub group: Rules,
    pub name: String,
    pub link: Link,
    stream: String,
    dead: String,
    pub holdings: Mutex<Holdings>,
    /// Lets one caller at a time send verdicts, which keeps them in order.
    settling: tokio::sync::Mutex<()>,
}

impl Member {
    pub fn new(spec: &'static Spec, link: Link, stream: &str, group: Rules, name: String) -> Self {
        let (stream, dead) = (stream.to_owned(), Companion::Dead.key(stream));
        let (holdings, settling) = Default::default();
        Self { spec, group, name, link, stream, dead, holdings, settling }
    }

    pub fn key_of(&self, origin: Origin) -> &str {
        if origin == Origin::Dead { &self.dead } else { &self.stream }
    }

    /// How often the server is told what is new. A batch is sized to take as long.
    pub fn tick(&self) -> Duration {
        (self.group.retry_after / 8).clamp(Duration::from_millis(1), LONGEST_TICK)
    }

    /// Starts a call of a script that begins with `queues.lua`.
    pub fn script(&self, script: &'static Script, keys: &[&str]) -> Command {
        let command = Command::script(script, keys).arg(self.group.name).arg(&self.name);
        command.arg(self.group.retry_after.as_millis() as u64)
    }

    pub async fn send(&self, command: Command) -> Result<Reply, Error> {
        exchange::command(&mut &self.link, &command).await.map_err(|error| error.of(self.spec))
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
        let join = Command::script(&script::JOIN, &[&self.stream]).arg(self.group.name).arg(ttl);
        self.send(join).await.map(drop)
    }

    /// Takes the acknowledgements that wait. They go back unless they are [`sent`](Acks::sent).
    pub fn take_acks(&self) -> Acks<'_> {
        Acks { member: self, ids: std::mem::take(&mut locked(&self.holdings).acks) }
    }

    pub async fn acknowledge(&self) -> Result<(), Error> {
        let acks = self.take_acks();
        if let Some(command) = acks.command() {
            self.send(command).await?;
        }
        acks.sent();
        Ok(())
    }

    /// Sends the verdicts that wait. Each is tried once: an entry that stays pending comes again.
    pub async fn settle(&self) -> Result<(), Error> {
        let _turn = self.settling.lock().await;
        let (mut left, mut result) = (locked(&self.holdings).verdicts.len(), Ok(()));
        while left > 0 {
            // They stay in the queue until the reply, so that a cancelled call loses none.
            let verdicts: Vec<_> = {
                let queue = &locked(&self.holdings).verdicts;
                let alike = queue.iter().take_while(|next| self.keys(next) == self.keys(&queue[0]));
                alike.take(left.min(VERDICTS_PER_CALL)).cloned().collect()
            };
            let mut count = verdicts.len();
            if let Err(error) = self.apply(&verdicts).await {
                log::warn(&error, "entries could not be settled, and stay pending");
                count = if error.is_outcome_unknown() { left } else { count };
                result = Err(error);
            }
            locked(&self.holdings).verdicts.drain(..count);
            left -= count;
        }
        result
    }

    fn keys(&self, verdict: &Verdict) -> (&str, Option<&str>) {
        let is_burial = matches!(verdict.action, Action::Bury(_));
        (self.key_of(verdict.entry.origin), is_burial.then_some(&self.dead))
    }

    /// Sends verdicts that have the same keys, and returns how many of the entries were still held.
    pub async fn apply(&self, verdicts: &[Verdict]) -> Result<usize, Error> {
        let Some((key, dead)) = verdicts.first().map(|first| self.keys(first)) else {
            return Ok(0);
        };
        let mut command =
            self.script(&script::SETTLE, &Vec::from_iter([key].into_iter().chain(dead)));
        for Verdict { entry, action, attempts } in verdicts {
            let (action, reason) = match action {
                Action::Keep => ("keep", ""),
                Action::Release => ("release", ""),
                Action::Suspect => ("suspect", ""),
                Action::Fail => ("fail", ""),
                Action::Bury(reason) => ("bury", reason.as_str()),
                Action::Finish => ("finish", ""),
            };
            command = command.arg(action).arg(entry.place).arg(attempts).arg(reason);
        }
        let [settled, lost] = reply::tuple(self.send(command).await?)?;
        self.report_lost(lost)?;
        let mut count = 0;
        for (Verdict { entry, action, attempts }, done) in
            verdicts.iter().zip(reply::list(settled)?)
        {
            let is_done = reply::flag(done)?;
            count += usize::from(is_done);
            if let (Action::Bury(reason), true) = (action, is_done) {
                locked(&self.holdings).stats.dead_lettered += 1;
                tracing::error!(entry = self.spec.name, group = self.group.name, id = %entry.id, attempts, reason, "an entry was moved to the dead letters");
            }
        }
        Ok(count)
    }

    pub fn report_lost(&self, ids: Reply) -> Result<(), Error> {
        for id in reply::list(ids)? {
            let id = StreamId::from_reply(&id)?;
            locked(&self.holdings).stats.lost += 1;
            tracing::error!(entry = self.spec.name, group = self.group.name, %id, "a pending entry was trimmed or deleted, and is lost");
        }
        Ok(())
    }

    /// Trims the stream if it has filled the server.
    pub async fn relieve(&self) {
        let (retain, amount) = match self.spec.retain {
            Retain::All => return,
            retain => super::retention(retain),
        };
        let was_full = if locked(&self.holdings).was_full { "was_full" } else { "" };
        let command = Command::script(&script::RELIEVE, &[&self.stream]).arg(self.group.name);
        let command = command.arg(&self.name).arg(was_full).arg(retain).arg(amount);
        match self.send(command.args(self.spec.groups)).await.and_then(reply::flag) {
            Ok(is_full) => locked(&self.holdings).was_full = is_full,
            Err(error) if error.is_outage() => {}
            Err(error) => log::warn(&error, "the consumer could not check the stream's retention"),
        }
    }

    /// Keeps the server up to date, whatever the handlers do.
    pub async fn keep_up(self: Arc<Self>) {
        let (mut renewed, mut checked) = (Instant::now(), None::<Instant>);
        loop {
            self.hand_back_stale();
            if renewed.elapsed() >= self.group.retry_after / 4 {
                renewed = Instant::now();
                self.renew();
            }
            let relieve = async {
                if locked(&self.holdings).was_full
                    || checked.is_none_or(|at| at.elapsed() >= FULL_CHECK)
                {
                    checked = Some(Instant::now());
                    self.relieve().await;
                }
            };
            // Acknowledgements that fail are kept for the next time, and the others log for themselves.
            let _ = tokio::join!(self.acknowledge(), self.settle(), relieve);
            tokio::time::sleep(self.tick()).await;
        }
    }

    fn hand_back_stale(&self) {
        let is_stale = |entry: &Pending| entry.since.elapsed() >= self.group.retry_after / 2;
        let mut holdings = locked(&self.holdings);
        if holdings.waiting.front().is_some_and(|(entry, _)| is_stale(entry)) {
            let running =
                holdings.started.values().min_by_key(|entry| entry.since).map(|entry| entry.id);
            let count = holdings.hand_back();
            drop(holdings);
            tracing::warn!(
                entry = self.spec.name,
                group = self.group.name,
                ?running,
                count,
                "a handler is slow, so the entries behind it go back to the group"
            );
        }
    }

    fn renew(&self) {
        // `run` ends a call at its timeout. This is for one that blocks its thread, and for deliveries.
        let limit =
            self.group.timeout.map(|timeout| timeout.saturating_add(self.group.retry_after / 4));
        let mut holdings = locked(&self.holdings);
        let mut overdue = Vec::new();
        holdings.started.retain(|_, entry| {
            let is_overdue = limit.is_some_and(|limit| entry.since.elapsed() > limit);
            overdue.extend(is_overdue.then_some(entry.id));
            !is_overdue
        });
        holdings.act_on_started(&Action::Keep);
        drop(holdings);
        for id in overdue {
            tracing::error!(entry = self.spec.name, group = self.group.name, %id, "an entry is held past the group's timeout, and will be taken over");
        }
    }
}

pub(super) struct Acks<'a> {
    member: &'a Member,
    ids: Vec<StreamId>,
}

impl Acks<'_> {
    pub fn command(&self) -> Option<Command> {
        let Member { stream, group, .. } = self.member;
        let start = || Command::with_room("XACK", stream, self.ids.len() * 28).idempotent(true);
        (!self.ids.is_empty()).then(|| start().arg(group.name).args(&self.ids))
    }

    pub fn sent(mut self) {
        self.ids.clear();
    }
}

impl Drop for Acks<'_> {
    fn drop(&mut self) {
        locked(&self.member.holdings).acks.append(&mut self.ids);
    }
}
