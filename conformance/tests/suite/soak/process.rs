//! A process that shares the keyspace: a `Db` of this program, or the npm package under Node.
//!
//! Both take the same calls, with JSON for their results. `typescript/test/soak/peer.ts` is the other half.

use std::collections::HashMap;
use std::fmt;
use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroU64;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{Charge, ConsumerOptions, Db, Held};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::support::pause;

pub const UNIT: NonZeroU64 = NonZeroU64::new(1000).unwrap();
/// The rate of the limit that all processes share.
pub const RATE: (u64, Duration) = (30, Duration::from_secs(1));
const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../typescript/build/soak/peer.js");

/// The name of an operation, the id in its key, and a number: its value, or a pause in milliseconds.
pub type Call<'a> = (&'a str, &'a str, u32);

/// Stands for a loader or a ledger, which fails by returning `None`.
pub type Callback<'a> = &'a (dyn Fn(Value) -> Option<Value> + Sync);

pub enum Process {
    Rust(Db),
    Node(Node),
}

impl Process {
    /// Returns the result, or the text of the error.
    pub async fn run(&self, call: Call<'_>, callback: Callback<'_>) -> Result<Value, String> {
        match self {
            Self::Rust(db) => run(db, call, callback).await.map_err(|error| error.to_string()),
            Self::Node(node) => node.run(call, callback).await,
        }
    }

    /// One of the counts of `db.stats()`.
    pub async fn count(&self, entry: &str, name: &str) -> u64 {
        self.run(("stats", entry, 0), &|_| None).await.unwrap()[name].as_u64().unwrap_or(0)
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Rust(_) = self { "Rust" } else { "Node" })
    }
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

async fn run(db: &Db, (name, id, n): Call<'_>, callback: Callback<'_>) -> Result<Value, Failure> {
    let ask = async |question| {
        let answer = callback(question);
        pause(n.into()).await;
        answer.ok_or_else(|| std::io::Error::other("the callback has failed"))
    };
    let load = async || ask(Value::Null).await.map(numbers);
    let (balance, tags) = (Balance::new(id)?, Tags::new(id)?);
    let (usage, queue) = (Usage::new(id)?, Queue::new(id)?);
    Ok(match name {
        "balance get" => json!(balance.get().run(db).await?.map(|value| [value])),
        "balance load" => {
            let load = || async { load().await.map(|values| values[0].into()) };
            json!([balance.get_or_load(db, load).await?])
        }
        "balance replace" => json!(balance.set(&n.into()).run(db).await?),
        "balance delete" => json!(balance.delete().run(db).await?),
        "tags get" => json!(tags.members().run(db).await?),
        "tags load" => json!(tags.get_or_load(db, load).await?),
        "tags replace" => json!(tags.replace(&[n]).run(db).await?),
        "tags add" => json!(tags.add_if_present(&n).run(db).await?),
        "tags delete" => json!(tags.delete().run(db).await?),
        // The number is the id, and decides the amount.
        "add" => json!(usage.add(amount(n)).with_id(n.to_string()).run(db).await?.total),
        "bill" => {
            let debit = |charge: Charge<Usage>| async move {
                ask(json!([charge.id, charge.units])).await.map(drop)
            };
            json!(usage.bill(db, UNIT, debit).await?)
        }
        "push" => json!(queue.push_back(&n).run(db).await?),
        "pop" => json!(queue.pop_front_within(Duration::from_millis(n.into())).run(db).await?),
        "note" => json!(CachedNote::new(id)?.get().run(db).await?.map(|note| note.text.len())),
        "take" => {
            let limit = PerPlan::new(id)?.with_rate(RATE.0, RATE.1);
            json!(limit.take(n.into()).run(db).await?.allowed)
        }
        "hold" => {
            let work = |fence| async move { (ask(json!(fence)).await, ask(json!(fence)).await) };
            json!(match TinyJob::new(id)?.hold_within(db, Duration::from_millis(50), work).await? {
                Held::Done(_) => "done",
                Held::Busy => "busy",
                Held::Lost => "lost",
            })
        }
        "update" => {
            let count = |old: Option<Job>| async move {
                ask(Value::Null).await?;
                Ok::<_, Failure>(Job { n: old.map_or(1, |old| old.n + 1), note: None })
            };
            json!(Current::new(id)?.try_update(db, count).await?.n)
        }
        "consume" => {
            let options = ConsumerOptions { concurrency: 3, ..ConsumerOptions::default() };
            let consumer = Ordered::new(id)?.consumer_with(Ordered::WORK, db, options).await?;
            let handle = |_, Job { n, note }| async move {
                let answer = callback(json!([n, note.unwrap_or_default().parse::<u32>()?]));
                pause(2).await;
                let later = Duration::from_millis(20);
                answer.map(drop).ok_or(keyplan_runtime::Failure::RetryAfter(later, "later".into()))
            };
            json!(consumer.run(pause(n.into()), handle).await?.handled)
        }
        "scoped load" => {
            let load = || async { load().await.map(|values| values[0]) };
            json!([SoakedQuote::new(id, "a")?.get_or_load(db, load).await?])
        }
        "invalidate" => json!(SoakedTenant::new(id)?.invalidate().run(db).await?),
        // The id is the name of an entry.
        "stats" => {
            let stats = db.stats().get(id).copied().unwrap_or_default();
            Value::from_iter(stats.counts().filter(|&(_, count)| count > 0))
        }
        _ => unreachable!("{name}"),
    })
}

pub fn amount(add: u32) -> u64 {
    u64::from(add) * 37 % 700
}

pub fn numbers(list: Value) -> Vec<u32> {
    serde_json::from_value(list).unwrap()
}

/// Takes the kind and the value of each line about one call.
type Lines = mpsc::UnboundedSender<(String, Value)>;

/// Each line in either direction is a JSON array that begins with the number of its call.
pub struct Node {
    child: Child,
    input: Mutex<ChildStdin>,
    calls: Arc<Mutex<HashMap<u64, Lines>>>,
    next: AtomicU64,
}

impl Node {
    /// `settings` are those of the package's `connect`.
    pub fn start(settings: &Value) -> Self {
        assert!(std::fs::exists(PEER).unwrap(), "run `npm run --prefix typescript build:test`");
        let mut node = Command::new("node");
        node.args([PEER, &settings.to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = node.spawn().expect("node");
        let (input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let this = Self { child, input: input.into(), calls: Arc::default(), next: 0.into() };
        let calls = Arc::clone(&this.calls);
        std::thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                let (number, kind, value) = serde_json::from_str(&line).unwrap();
                let _ = calls.lock().unwrap()[&number].send((kind, value));
            }
        });
        this
    }

    fn send(&self, line: &Value) {
        let line = format!("{line}\n");
        self.input.lock().unwrap().write_all(line.as_bytes()).expect("Node has exited");
    }

    async fn run(&self, (name, id, n): Call<'_>, callback: Callback<'_>) -> Result<Value, String> {
        let number = self.next.fetch_add(1, Ordering::Relaxed);
        let (sender, mut lines) = mpsc::unbounded_channel();
        self.calls.lock().unwrap().insert(number, sender);
        self.send(&json!([number, name, id, n]));
        loop {
            let (kind, value) = lines.recv().await.unwrap();
            if kind == "ask" {
                self.send(&json!([number, "answer", callback(value)]));
                continue;
            }
            self.calls.lock().unwrap().remove(&number);
            return if kind == "result" { Ok(value) } else { Err(value.to_string()) };
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
