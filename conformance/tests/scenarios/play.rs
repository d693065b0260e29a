//! Plays the steps of one scenario.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use keyplan_runtime::{Db, DbOptions};
use keyplan_testkit::{PATIENCE, Proxy, Redis, command};
use serde_json::Value;
use tokio::sync::{Notify, oneshot};
use tokio::task::{JoinHandle, spawn_local};

use crate::anywhere::Anywhere;
use crate::audit::Audit;
use crate::call::{Call, OneShot, Prepared, describe, none};
use crate::read::{expand, matches, text, words, yaml};
use crate::support::{Log, eventually, pause};

/// Makes a call ready: through the engine, or through generated code.
pub type Prepare = fn(Rc<Call>, Rc<Caller>) -> Prepared;

/// A connection for operations, and a `Db` for what needs connections of its own.
#[derive(Clone)]
pub struct Client {
    pub redis: Anywhere,
    pub db: Db,
    /// Its near cache, once a step has used that.
    pub near: Rc<tokio::sync::OnceCell<Box<dyn std::any::Any>>>,
}

impl Client {
    pub fn new(redis: Anywhere, db: Db) -> Self {
        Self { redis, db, near: Rc::default() }
    }

    /// Its operations go to `url`, and its commands by hand to `server`.
    pub async fn open(url: &str, server: &Redis, timeout: Duration) -> Self {
        let client = redis::Client::open(url).unwrap();
        let db = Db::connect_with(client, DbOptions { timeout }).await.unwrap();
        Self::new(Anywhere::at(server.url()).await.through(db.clone()), db)
    }
}

/// What a call needs from the scenario that makes it.
pub struct Caller {
    pub client: Client,
    pub stop: Notify,
    /// The callbacks that wait for an answer, oldest first.
    waiting: RefCell<VecDeque<(Value, oneshot::Sender<Value>)>>,
    answers_itself: Cell<bool>,
    calls: Rc<Cell<u32>>,
}

impl Caller {
    pub fn new(client: Client, calls: Rc<Cell<u32>>) -> Rc<Self> {
        let (stop, waiting, answers_itself) = Default::default();
        Rc::new(Self { client, stop, waiting, answers_itself, calls })
    }

    /// Calls back. Without an `answer`, that waits for the scenario's steps. The error is `throw`,
    /// `reject` or `postpone`.
    pub async fn callback(&self, argument: Value, answer: Option<&Value>) -> Result<Value, String> {
        self.calls.set(self.calls.get() + 1);
        let mut answer = answer.cloned();
        if answer.is_none() && !self.answers_itself.get() {
            let (sender, receiver) = oneshot::channel();
            self.waiting.borrow_mut().push_back((argument, sender));
            answer = receiver.await.ok();
        }
        match answer.unwrap_or_default() {
            Value::String(word) if ["throw", "reject", "postpone"].contains(&&*word) => Err(word),
            answer => Ok(answer),
        }
    }
}

/// A call that has been started.
struct Task(Rc<Caller>, JoinHandle<Value>);

impl Drop for Task {
    fn drop(&mut self) {
        self.1.abort();
    }
}

/// The server of a scenario that runs alone.
struct Own {
    proxy: Proxy,
    monitor: redis::Connection,
    server: Redis,
}

pub struct Player<'a> {
    prepare: Prepare,
    /// The first client and the other one.
    clients: [Client; 2],
    audit: Option<&'a mut Audit>,
    own: Option<Own>,
    tasks: HashMap<String, Task>,
    calls: Rc<Cell<u32>>,
    last_failed: Rc<RefCell<Option<OneShot>>>,
}

impl<'a> Player<'a> {
    pub fn new(prepare: Prepare, clients: [Client; 2], audit: Option<&'a mut Audit>) -> Self {
        let (tasks, calls, last_failed) = Default::default();
        Self { prepare, clients, audit, own: None, tasks, calls, last_failed }
    }

    pub async fn play(mut self, steps: &[String]) -> Result<(), String> {
        self.by_hand("FLUSHALL").await;
        for step in steps {
            let port = self.own.as_ref().map_or(0, |own| own.server.port());
            let line = expand(step).replace("$port", &port.to_string());
            let result = tokio::time::timeout(2 * PATIENCE, self.repeat(&line)).await;
            result
                .unwrap_or(Err("it never ended".into()))
                .map_err(|why| format!("{step}\n    {why}"))?;
        }
        Ok(())
    }

    async fn repeat(&mut self, step: &str) -> Result<(), String> {
        let Some(step) = step.strip_prefix("until ") else { return self.step(step).await };
        let start = Instant::now();
        loop {
            match self.step(step).await {
                Err(_) if start.elapsed() < PATIENCE / 3 => pause(10).await,
                result => return result,
            }
        }
    }

    async fn step(&mut self, step: &str) -> Result<(), String> {
        let (action, expected) =
            step.split_once(" -> ").map_or((step, None), |(a, b)| (a, Some(b)));
        let (first, rest) = action.split_once(' ').unwrap_or((action, ""));
        let proxy = || &self.own.as_ref().expect("the scenario must begin with `alone`").proxy;
        match first {
            "alone" => self.isolate(rest.parse().map_or(PATIENCE, Duration::from_millis)).await,
            "logged" => return ensure(Log.count(&["WARN", rest]) > 0, "no such line"),
            "cut" => proxy().cut_all(),
            "lose" => proxy().drop_next_reply(),
            "stall" => proxy().stall(),
            "down" => proxy().refuse(),
            "delay" => (0..proxy().connections()).for_each(|each| proxy().hold_requests(each)),
            "resume" => proxy().release(),
            _ if rest.starts_with("= ") => {
                let task = self.start(&rest[2..], false).await;
                self.tasks.insert(first.to_owned(), task);
            }
            _ if self.tasks.contains_key(first) && !rest.is_empty() => {
                return self.tell(&self.tasks[first], rest).await;
            }
            _ => return check(&self.result(action).await, expected),
        }
        Ok(())
    }

    async fn result(&mut self, action: &str) -> Value {
        let mut task = match action {
            "sent" => return self.commands(),
            "calls" => return self.calls.take().into(),
            _ if action.starts_with("stats ") => {
                let stats = self.clients[0].db.stats().remove(&action[6..]).unwrap_or_default();
                return stats.counts().filter(|&(_, count)| count > 0).collect();
            }
            "again" => {
                let failed = self.last_failed.borrow().clone().unwrap();
                return failed.0.run(&Caller::new(self.clients[0].clone(), Rc::default())).await;
            }
            _ if action.starts_with(char::is_uppercase) => return self.by_hand(action).await,
            _ => match self.tasks.remove(action) {
                Some(task) => task,
                None => self.start(action, true).await,
            },
        };
        task.0.answers_itself.set(true);
        task.0.waiting.borrow_mut().clear();
        (&mut task.1).await.unwrap()
    }

    async fn start(&mut self, line: &str, is_awaited: bool) -> Task {
        let other = line.strip_prefix("other ");
        let (line, mut client) =
            (other.unwrap_or(line), self.clients[usize::from(other.is_some())].clone());
        let groups = ["batch(", "transaction(", "together("];
        let group = groups.into_iter().find(|group| line.starts_with(group));
        let lines = group.map_or(line, |group| &line[group.len()..line.len() - 1]);
        let lines = lines.split_inclusive("), ").map(|line| line.trim_end_matches(", "));
        let calls = Vec::from_iter(lines.map(Call::parse).map(Rc::new));
        if let (Some(audit), None) = (&mut self.audit, group) {
            client = audit.client_for(&calls[0], self.prepare, is_awaited).await.unwrap_or(client);
        }
        let caller = Caller::new(client, Rc::clone(&self.calls));
        let prepared = calls.into_iter().map(|call| (self.prepare)(call, Rc::clone(&caller)));
        let run = run(Rc::clone(&caller), group, prepared.collect(), Rc::clone(&self.last_failed));
        Task(caller, spawn_local(run))
    }

    async fn tell(&self, Task(caller, task): &Task, order: &str) -> Result<(), String> {
        let (verb, rest) = order.split_once(' ').map_or((order, None), |(a, b)| (a, Some(b)));
        let has_moved = || task.is_finished() || !caller.waiting.borrow().is_empty();
        if verb == "stops" {
            caller.stop.notify_one();
            return Ok(());
        }
        if verb == "waits" {
            // A connection keeps its order, so each of these lets the call take one more step.
            for _ in 0..5 {
                let _ = caller.client.db.ping().await;
                tokio::task::yield_now().await;
            }
            return ensure(!has_moved(), "it has ended or called back");
        }
        eventually("it calls back", async || has_moved()).await;
        let mut waiting = caller.waiting.borrow_mut();
        let (argument, _) = waiting.front().ok_or("it has ended")?;
        let answer = match verb {
            "gets" => return check(argument, rest),
            "returns" => yaml(rest.unwrap_or("null")),
            _ => verb.trim_end_matches('s').into(),
        };
        ensure(waiting.pop_front().unwrap().1.send(answer).is_ok(), "it was cancelled")
    }

    async fn by_hand(&self, line: &str) -> Value {
        fn plain(reply: redis::Value) -> Value {
            match reply {
                redis::Value::Nil => none(),
                redis::Value::Array(all) | redis::Value::Set(all) => {
                    all.into_iter().map(plain).collect()
                }
                redis::Value::Map(all) => {
                    all.into_iter().flat_map(<[_; 2]>::from).map(plain).collect()
                }
                other => redis::from_redis_value::<String>(other).unwrap_or_default().into(),
            }
        }
        plain(self.clients[0].redis.call_words(&words(line)).await)
    }

    async fn isolate(&mut self, timeout: Duration) {
        let server = Redis::start();
        let (proxy, mut monitor) = (Proxy::to(&server), server.connection());
        for client in &mut self.clients {
            *client = Client::open(&proxy.url(), &server, timeout).await;
        }
        command("MONITOR").exec(&mut monitor).unwrap();
        self.own = Some(Own { proxy, monitor, server });
    }

    fn commands(&mut self) -> Value {
        const CONNECTING: [&str; 7] = ["HELLO", "AUTH", "CLIENT", "INFO", "PING", "ROLE", "SELECT"];
        let Own { server, monitor, .. } = self.own.as_mut().unwrap();
        server.run("ECHO end");
        let mut commands = Vec::new();
        loop {
            let line: String = redis::from_redis_value(monitor.recv_response().unwrap()).unwrap();
            let words = Vec::from_iter(line.split('"').skip(1).step_by(2));
            match words[0].to_uppercase() {
                name if name == "ECHO" => return commands.into(),
                name if line.contains(" lua] ") || CONNECTING.contains(&&*name) => {}
                name if name.starts_with("EVAL") => commands.push("script".to_owned()),
                name => commands.push(format!("{name} {}", words.get(1).unwrap_or(&""))),
            }
        }
    }
}

async fn run(
    caller: Rc<Caller>,
    group: Option<&str>,
    prepared: Vec<Prepared>,
    last_failed: Rc<RefCell<Option<OneShot>>>,
) -> Value {
    let alone = async |prepared| match prepared {
        Prepared::Long(future) => future.await,
        Prepared::OneShot(one) => {
            let result = one.0.run(&caller).await;
            if is_error(&result) {
                last_failed.replace(Some(one));
            }
            result
        }
    };
    let one_shot = |prepared| match prepared {
        Prepared::OneShot(one) => one,
        Prepared::Long(_) => panic!("this call cannot be in a batch"),
    };
    let (redis, mut all) = (&caller.client.redis, prepared.into_iter());
    match group {
        None => alone(all.next().unwrap()).await,
        Some("together(") => join_all(all.map(alone)).await.into(),
        Some("batch(") => {
            keyplan_runtime::batch(Vec::from_iter(all.map(one_shot))).run(redis).await.into()
        }
        Some(_) => {
            let sent = keyplan_runtime::transaction(Vec::from_iter(all.map(one_shot))).run(redis);
            let first_error =
                |all: Vec<Value>| all.iter().find(|it| is_error(it)).cloned().unwrap_or(all.into());
            sent.await.map_or_else(describe, first_error)
        }
    }
}

pub fn is_error(result: &Value) -> bool {
    result.get("error").is_some()
}

fn ensure(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// Without an expectation, anything but an error will do.
fn check(found: &Value, expected: Option<&str>) -> Result<(), String> {
    let is_right = expected.map_or(!is_error(found), |expected| matches(found, &yaml(expected)));
    ensure(is_right, &format!("got {:.1000}", text(found)))
}
