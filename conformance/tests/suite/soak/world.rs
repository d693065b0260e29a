//! What the workloads and the faults share.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{Duration, Instant};

use fastrand::Rng;
use keyplan_runtime::{Db, Server};
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use super::faults::Deployment;
use super::process::{Call, Callback, Node, Process};
use crate::support::pause;

/// All must work again this soon after a fault: three seconds, and time for a loaded machine.
pub const RECOVERY: Duration = Duration::from_secs(8);
/// When a recovery has taken this long, the writers that have recovered wait for the rest.
const GIVE_WAY_AFTER: Duration = Duration::from_millis(1500);
/// No call may take longer, whatever the fault.
const LONGEST_CALL: Duration = Duration::from_secs(12);

pub struct World {
    name: &'static str,
    /// The first `Db`, from which the other connections are made.
    pub server: Server,
    /// Two, as two processes would have. One comes from settings, and one from a client.
    pub dbs: [Db; 2],
    pub processes: Vec<Process>,
    pub runtime: Handle,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    random: Rng,
    tasks: JoinSet<()>,
    /// For each thing that must recover, when its latest success began.
    successes: BTreeMap<String, Option<Instant>>,
    counts: BTreeMap<&'static str, u64>,
    /// The latest error of each operation, which may explain why it has not recovered.
    errors: BTreeMap<String, String>,
    /// The keys and sharded channels whose slots the faults aim at.
    keys: Vec<String>,
    disturbances: usize,
    calm_since: Instant,
    /// Until then, two servers may each be taken for the primary.
    split_until: Instant,
    recovering_since: Option<Instant>,
    slowest_recovery: Duration,
}

impl World {
    pub async fn new(name: &'static str, deployment: &Deployment, random: Rng) -> Self {
        let (settings, client, for_node) = deployment.addresses();
        let dbs = [Db::open(settings).unwrap(), Db::connect(client).await.unwrap()];
        let mut processes = Vec::from(dbs.clone().map(Process::Rust));
        if std::env::var_os("KEYPLAN_SOAK_NODE").is_some() {
            let node = Process::Node(Node::start(&for_node));
            // It has started once it answers.
            let _ = node.run(("note", "none", 0), &|_| None).await;
            processes.push(node);
        }
        let (server, runtime, now) = (Server::from(&dbs[0]), Handle::current(), Instant::now());
        let state = State {
            random,
            tasks: JoinSet::new(),
            successes: BTreeMap::new(),
            counts: BTreeMap::new(),
            errors: BTreeMap::new(),
            keys: Vec::new(),
            disturbances: 0,
            calm_since: now,
            split_until: now,
            recovering_since: None,
            slowest_recovery: Duration::ZERO,
        };
        Self { name, server, dbs, processes, runtime, started: now, state: Mutex::new(state) }
    }

    fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.state.lock().unwrap())
    }

    pub fn db(&self, random: &mut Rng) -> &Db {
        &self.dbs[random.usize(..2)]
    }

    pub fn process(&self, random: &mut Rng) -> &Process {
        &self.processes[random.usize(..self.processes.len())]
    }

    /// Starts a workload. It never ends, except by failing a check.
    pub fn spawn<F>(self: &Arc<Self>, work: impl FnOnce(Arc<Self>, Rng) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let work = work(Arc::clone(self), self.with(|state| state.random.fork()));
        self.with(|state| state.tasks.spawn(work));
    }

    pub fn note(&self, text: impl Display) {
        println!("{:8} {:7.2} s  {text}", self.name, self.started.elapsed().as_secs_f64());
    }

    pub fn count(&self, what: &'static str) {
        self.with(|state| *state.counts.entry(what).or_default() += 1);
    }

    pub fn aim_at(&self, key: impl Display) {
        self.with(|state| state.keys.push(key.to_string()));
    }

    pub fn some_key(&self, random: &mut Rng) -> String {
        self.with(|state| random.choice(&state.keys).unwrap().clone())
    }

    /// Names something that must succeed again after each fault.
    pub fn must_recover(&self, what: String) -> String {
        self.with(|state| state.successes.insert(what.clone(), None));
        what
    }

    pub fn succeeded(&self, what: &str, began: Instant) {
        self.with(|state| {
            let latest = state.successes.get_mut(what).unwrap();
            *latest = Some(began).max(*latest);
        });
    }

    /// A writer awaits this after a success. On a slow machine, its writes could otherwise keep
    /// every read from being a hit, and win every conflict.
    pub async fn give_way(&self, began: Instant) {
        let is_due = |since: Instant| began >= since && since.elapsed() > GIVE_WAY_AFTER;
        while self.with(|state| state.recovering_since).is_some_and(is_due) {
            pause(25).await;
        }
    }

    /// Blocks until nothing is `missing`. Fails after `limit`, or if a workload has failed.
    pub fn expect(&self, limit: Duration, what: &str, mut missing: impl FnMut() -> Vec<String>) {
        let started = Instant::now();
        loop {
            if let Some(ended) = self.with(|state| state.tasks.try_join_next()) {
                panic!("a workload has failed: {ended:?}");
            }
            let missing = missing();
            if missing.is_empty() {
                return;
            }
            if started.elapsed() >= limit {
                let errors = self.with(|state| state.errors.clone());
                panic!("{what}, after {limit:?}: {missing:?}\nthe latest errors: {errors:#?}");
            }
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    /// Blocks until everything has had a success that began after now.
    pub fn expect_recovery(&self, after: &str) {
        let (now, mut last) = (Instant::now(), Vec::new());
        self.with(|state| state.recovering_since = Some(now));
        self.expect(RECOVERY, "not recovered", || {
            let behind: Vec<_> = self.with(|state| {
                let behind = state.successes.iter().filter(|(_, latest)| **latest < Some(now));
                behind.map(|(what, _)| what.clone()).collect()
            });
            last = behind.first().cloned().into_iter().chain(last.pop()).take(1).collect();
            behind
        });
        self.with(|state| state.recovering_since = None);
        let took = now.elapsed();
        self.note(format_args!("  recovered {took:.1?} after {after}, last of all {last:?}"));
        self.with(|state| state.slowest_recovery = state.slowest_recovery.max(took));
    }

    /// Runs something after which an event may be delivered twice.
    pub fn disturb(&self, disturbance: impl FnOnce()) {
        self.with(|state| state.disturbances += 1);
        disturbance();
        self.with(|state| {
            state.disturbances -= 1;
            state.calm_since = Instant::now();
        });
    }

    pub fn is_calm_since(&self, moment: Instant) -> bool {
        self.with(|state| state.disturbances == 0 && state.calm_since < moment)
    }

    /// A machine that stops this process for a while is a disturbance too.
    pub fn watch_for_stalls(self: &Arc<Self>) {
        self.spawn(|world, _| async move {
            loop {
                let before = Instant::now();
                pause(50).await;
                if before.elapsed() > Duration::from_millis(300) {
                    world.disturb(|| world.note(format_args!("stalled {:.1?}", before.elapsed())));
                }
            }
        });
    }

    pub fn allow_split_for(&self, time: Duration) {
        self.with(|state| state.split_until = Instant::now() + time);
    }

    pub fn may_be_split_at(&self, moment: Instant) -> bool {
        self.with(|state| moment < state.split_until)
    }

    /// Runs a call of keyplan, which must end in time. A low `chance` cancels it at an early await.
    pub async fn call<T>(&self, chance: u8, call: impl Future<Output = T>) -> Option<T> {
        let (mut call, mut polls_left) = (pin!(call), if chance < 32 { chance % 4 + 1 } else { 0 });
        let cancellable = std::future::poll_fn(|context| match call.as_mut().poll(context) {
            Poll::Pending if polls_left == 1 => Poll::Ready(None),
            poll => {
                polls_left = polls_left.saturating_sub(1);
                poll.map(Some)
            }
        });
        let result = tokio::time::timeout(LONGEST_CALL, cancellable).await;
        let result =
            result.unwrap_or_else(|_| panic!("{} never ended", std::any::type_name::<T>()));
        self.count(if result.is_some() { "calls" } else { "cancelled calls" });
        result
    }

    /// Like [`Self::call`], in any process. Only a call in Rust can be cancelled.
    pub async fn run(
        &self,
        process: &Process,
        mut chance: u8,
        call: Call<'_>,
        callback: Callback<'_>,
    ) -> Option<Result<Value, String>> {
        if let Process::Node(_) = process {
            self.count("calls in Node");
            chance = u8::MAX;
        }
        let result = self.call(chance, process.run(call, callback)).await;
        if let Some(Err(error)) = &result {
            let error = format!("at {:.2?}: {error}", self.started.elapsed());
            self.with(|state| state.errors.insert(format!("{} in {process}", call.0), error));
        }
        result
    }

    /// Repeats a call that is safe to repeat, until it succeeds.
    pub async fn until_ok<T, F>(&self, random: &mut Rng, call: impl Fn() -> F) -> T
    where
        F: Future<Output = Result<T, keyplan_runtime::Error>>,
    {
        loop {
            if let Some(Ok(result)) = self.call(random.u8(..), call()).await {
                return result;
            }
            pause(random.u64(..100)).await;
        }
    }

    pub fn report(&self) {
        self.expect(Duration::ZERO, "", Vec::new);
        let (counts, slowest) = self.with(|state| (state.counts.clone(), state.slowest_recovery));
        self.note(format_args!("passed, the slowest recovery in {slowest:.1?}: {counts:?}"));
    }
}
