//! A limit is never exceeded, a lock has one holder, and `update` loses nothing, in all processes.
//! Each process also counts exactly the refusals that its caller has seen.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use fastrand::Rng;
use serde_json::{Value, json};

use super::process::{Process, RATE};
use super::world::World;
use crate::support::pause;

const ID: &str = "soaked";

/// From when until when something was going on.
type Span = (Instant, Instant);

#[derive(Default)]
struct Seen {
    /// The latest takes that were allowed, each with its cost.
    takes: VecDeque<(Span, u32)>,
    /// The work that was done under the lock, by its fence.
    holders: BTreeMap<u64, Span>,
    /// What each update that succeeded has counted up to.
    counts: BTreeSet<u64>,
}

pub fn start(world: &Arc<World>) {
    let seen = Arc::<Mutex<Seen>>::default();
    for entry in ["plan", "tiny-job", "current"] {
        world.aim_at(format_args!("{entry}:{ID}"));
    }
    for process in 0..world.processes.len() {
        let caller = |world, random| Caller { world, random, process, seen: Arc::clone(&seen) };
        world.spawn(|world, random| caller(world, random).take());
        world.spawn(|world, random| caller(world, random).hold());
        world.spawn(|world, random| caller(world, random).update());
    }
}

/// The only caller of one operation in one process.
struct Caller {
    world: Arc<World>,
    random: Rng,
    process: usize,
    seen: Arc<Mutex<Seen>>,
}

impl Caller {
    fn process(&self) -> &Process {
        &self.world.processes[self.process]
    }

    fn must_recover(&self, what: &str) -> String {
        self.world.must_recover(format!("{what} in process {}", self.process))
    }

    /// Returns the result, unless the call has failed or was cancelled.
    async fn run(
        &mut self,
        name: &str,
        n: u32,
        callback: &(dyn Fn(Value) -> Option<Value> + Sync),
    ) -> Option<Value> {
        let chance = self.random.u8(..);
        self.world.run(self.process(), chance, (name, ID, n), callback).await?.ok()
    }

    async fn expect_refusals(&self, entry: &str, refusals: u64) {
        let counted = self.process().count(entry, "refusals").await;
        assert_eq!(counted, refusals, "the refusals of {entry}");
    }

    async fn take(mut self) {
        let (what, mut refusals) = (self.must_recover("a limit"), 0);
        loop {
            pause(self.random.u64(..100)).await;
            let (cost, began) = (self.random.u32(1..4), Instant::now());
            let Some(allowed) = self.run("take", cost, &|_| None).await else { continue };
            if allowed == true {
                self.seen.lock().unwrap().add_take((began, Instant::now()), cost);
                self.world.succeeded(&what, began);
            } else {
                refusals += 1;
            }
            self.world.count(if allowed == true { "takes" } else { "refused takes" });
            self.expect_refusals("per_plan", refusals).await;
        }
    }

    async fn hold(mut self) {
        let (what, mut refusals) = (self.must_recover("a lock"), 0);
        loop {
            pause(self.random.u64(..300)).await;
            // Now and then the work outlasts the lock's TTL.
            let millis = if self.random.u8(..40) == 0 { 600 } else { self.random.u32(..30) };
            let (began, steps) = (Instant::now(), Mutex::new(Vec::new()));
            let step = |fence: Value| {
                steps.lock().unwrap().push((fence.as_u64().unwrap(), Instant::now()));
                Some(json!(true))
            };
            let Some(outcome) = self.run("hold", millis, &step).await else { continue };
            match (outcome.as_str().unwrap(), &steps.into_inner().unwrap()[..]) {
                ("done", &[(fence, first), (_, last)]) => {
                    self.seen.lock().unwrap().add_holder(fence, (first, last));
                    self.world.count("holders");
                    self.world.succeeded(&what, began);
                }
                ("busy", []) => refusals += 1,
                ("lost", _) => self.world.count("lost locks"),
                other => panic!("{other:?}"),
            }
            self.expect_refusals("tiny_job", refusals).await;
        }
    }

    async fn update(mut self) {
        let what = self.must_recover("an update");
        loop {
            pause(self.random.u64(..100)).await;
            let (millis, began) = (self.random.u32(..20), Instant::now());
            let before = self.seen.lock().unwrap().counts.last().copied();
            let Some(count) = self.run("update", millis, &|_| Some(json!(true))).await else {
                continue;
            };
            let count = count.as_u64().unwrap();
            let is_new = self.seen.lock().unwrap().counts.insert(count);
            assert!(is_new && Some(count) > before, "an update was lost before {count}");
            self.world.count("updates");
            self.world.succeeded(&what, began);
            self.world.give_way(began).await;
        }
    }
}

impl Seen {
    /// Redis has allowed each take at some moment of its span.
    fn add_take(&mut self, span: Span, cost: u32) {
        self.takes.truncate(100);
        self.takes.push_front((span, cost));
        let within = self.takes.iter().filter(|((began, _), _)| span.1 - *began <= RATE.1);
        let taken: u32 = within.map(|(_, cost)| cost).sum();
        assert!(u64::from(taken) <= RATE.0, "{taken} were taken in one window");
    }

    fn add_holder(&mut self, fence: u64, span: Span) {
        let earlier = self.holders.range(..fence).next_back();
        let later = self.holders.range(fence..).next();
        assert!(earlier.is_none_or(|(_, other)| other.1 <= span.0), "two held the lock");
        assert!(later.is_none_or(|(own, other)| *own > fence && span.1 <= other.0), "two held it");
        self.holders.insert(fence, span);
    }
}
