//! Each appended event is handled or becomes one dead letter, and only a fault repeats it.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use keyplan_conformance::roles::*;
use keyplan_runtime::{ConsumerOptions, Failure, StreamId};

use super::world::{RECOVERY, World};
use crate::pubsub::job;
use crate::support::pause;

const MAX_ATTEMPTS: u32 = 3;
/// Time for every attempt of an event, with takeovers in between.
const LAST_ATTEMPT: Duration = Duration::from_secs(15);
/// No event lives through this many faults.
const OLD: Duration = Duration::from_secs(90);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Nature {
    Good,
    FailsOnce,
    HangsOnce,
    AlwaysFails,
    Rejected,
}

fn nature(n: u32) -> Nature {
    match n % 100 {
        7 => Nature::HangsOnce,
        11 | 61 => Nature::AlwaysFails,
        13 | 63 => Nature::Rejected,
        n if n % 10 == 5 => Nature::FailsOnce,
        _ => Nature::Good,
    }
}

#[derive(Debug)]
struct Fate {
    began: Instant,
    /// Known once the append was acknowledged, or a handler has seen the event.
    id: Option<StreamId>,
    calls: u32,
    is_handled: bool,
    letter: Option<StreamId>,
}

impl Fate {
    fn has_id(&mut self, id: StreamId) {
        assert_eq!(*self.id.get_or_insert(id), id, "one append made two entries");
    }
}

/// By the number of the event.
#[derive(Clone, Default)]
pub struct Events(Arc<Mutex<BTreeMap<u32, Fate>>>);

pub fn start(world: &Arc<World>) -> Events {
    let (events, stream) = (Events::default(), Soaked::new());
    world.aim_at(&stream);
    world.must_recover("events".into());
    world.spawn(|world, random| events.clone().append(world, random));
    world.spawn(|world, random| events.clone().read_dead_letters(world, random));
    for concurrency in [1, 1, 4] {
        world.spawn(|world, random| events.clone().consume(world, random, concurrency));
    }
    events
}

impl Events {
    fn with<T>(&self, n: u32, change: impl FnOnce(&mut Fate) -> T) -> T {
        change(self.0.lock().unwrap().get_mut(&n).expect("nobody appended this event"))
    }

    async fn append(self, world: Arc<World>, mut random: Rng) {
        for n in 0.. {
            // Now and then a burst, so that consumers hold batches.
            pause(if n % 200 < 30 { 0 } else { random.u64(..200) }).await;
            let fate =
                Fate { began: Instant::now(), id: None, calls: 0, is_handled: false, letter: None };
            self.0.lock().unwrap().insert(n, fate);
            let append = Soaked::new().append(&job(n));
            if let Some(Ok(id)) = world.call(random.u8(..), append.run(world.db(&mut random))).await
            {
                self.with(n, |fate| fate.has_id(id));
            }
        }
    }

    /// Runs one consumer after another. Some are shut down, and some die.
    async fn consume(self, world: Arc<World>, mut random: Rng, concurrency: usize) {
        loop {
            let (stream, options) =
                (Soaked::new(), ConsumerOptions { concurrency, ..Default::default() });
            let join = stream.consumer_with(Soaked::WORK, world.server.clone(), options);
            let Some(Ok(consumer)) = world.call(random.u8(..), join).await else {
                pause(100).await;
                continue;
            };
            // A consumer that fails to recover must not be hidden by one that replaces it.
            let life = if concurrency == 1 { random.u64(..40_000) } else { random.u64(..8000) };
            let (began, dies) = (Instant::now(), random.u8(..3) == 0);
            let shutdown = pause(if dies { u64::from(u32::MAX) } else { life });
            let run = consumer.run(shutdown, |id, job| self.handle(&world, id, job.n));
            let limit =
                Duration::from_millis(life) + if dies { Duration::ZERO } else { 3 * RECOVERY };
            match tokio::time::timeout(limit, run).await {
                Ok(Ok(stats)) => assert_eq!(stats.lost, 0, "a pending entry was trimmed"),
                Ok(Err(error)) => {
                    assert!(
                        began.elapsed().as_millis() >= life.into(),
                        "a consumer gave up: {error}"
                    );
                    world.disturb(|| world.count("unclean shutdowns"));
                }
                Err(_) if dies => world.disturb(|| world.count("consumer deaths")),
                Err(_) => panic!("a shutdown never ended"),
            }
        }
    }

    /// The checks are made outside the future, and before a panic could pass for a failed attempt.
    fn handle(
        &self,
        world: &Arc<World>,
        id: StreamId,
        n: u32,
    ) -> impl Future<Output = Result<(), Failure>> + use<> {
        let (began, calls, known_id) = self.with(n, |fate| {
            fate.calls += 1;
            (fate.began, fate.calls, *fate.id.get_or_insert(id))
        });
        let expected = match nature(n) {
            Nature::Good | Nature::Rejected => 1,
            Nature::FailsOnce | Nature::HangsOnce => 2,
            Nature::AlwaysFails => MAX_ATTEMPTS,
        };
        if known_id != id || calls > expected && world.is_calm_since(began) {
            world.spawn(
                |_, _| async move { panic!("event {n} came again, as {id}, in call {calls}") },
            );
        }
        world.count(if calls > expected { "repeated calls" } else { "handler calls" });
        let (events, world) = (self.clone(), Arc::clone(world));
        async move {
            pause(u64::from(n % 7)).await;
            match nature(n) {
                Nature::HangsOnce if calls == 1 => pending().await,
                Nature::FailsOnce if calls == 1 => return Err("once".into()),
                Nature::AlwaysFails => return Err("always".into()),
                Nature::Rejected => return Err(Failure::Reject("never".into())),
                _ => events.with(n, |fate| fate.is_handled = true),
            }
            world.succeeded("events", began);
            Ok(())
        }
    }

    async fn read_dead_letters(self, world: Arc<World>, mut random: Rng) {
        loop {
            pause(500).await;
            let (stream, db) = (Soaked::new(), world.db(&mut random));
            let letters = world.call(random.u8(..), stream.dead_letters(.., 100).run(db)).await;
            for letter in letters.and_then(Result::ok).unwrap_or_default() {
                let n = letter.event.as_ref().unwrap().n;
                self.with(n, |fate| {
                    fate.has_id(letter.original_id);
                    assert_eq!(*fate.letter.get_or_insert(letter.id), letter.id, "buried twice");
                    // A consumer can die between counting an attempt and starting it.
                    let has_had_its_attempts = fate.calls + 1 >= MAX_ATTEMPTS;
                    let is_deserved = match nature(n) {
                        Nature::Rejected => fate.calls > 0,
                        Nature::AlwaysFails => has_had_its_attempts,
                        _ => fate.calls >= MAX_ATTEMPTS && letter.reason.ends_with("never ended"),
                    };
                    assert!(is_deserved, "event {n} was buried: {fate:?}, {letter:?}");
                });
                let discard = stream.discard_dead_letter(letter.id);
                if let Some(Ok(true)) = world.call(random.u8(..), discard.run(db)).await {
                    world.count("dead letters");
                }
            }
        }
    }

    fn unfinished(&self, is_due: impl Fn(&Fate) -> bool) -> Vec<String> {
        let is_open = |fate: &Fate| fate.id.is_some() && !fate.is_handled && fate.letter.is_none();
        let events = self.0.lock().unwrap();
        let open = events.iter().filter(|(_, fate)| is_open(fate) && is_due(fate));
        open.map(|(n, fate)| format!("{n}: {fate:?}")).collect()
    }

    pub fn expect_old_events_finished(&self, world: &World) {
        world.expect(LAST_ATTEMPT, "lost", || self.unfinished(|fate| fate.began.elapsed() > OLD));
    }

    pub fn expect_all_finished(&self, world: &World) {
        let now = Instant::now();
        world.expect(LAST_ATTEMPT, "lost", || self.unfinished(|fate| fate.began < now));
    }
}
