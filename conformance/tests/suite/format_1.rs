//! What the first release stored still works, and that release can share a server with this one.
//!
//! `fixtures/format-1` holds what it wrote, and its scripts. Those whose names end in `_0_2` are
//! the scripts of release 0.2. None of this may ever change.

use std::convert::Infallible;
use std::fmt::Display;

use keyplan_conformance::roles::*;
use keyplan_runtime::{Charge, Consumer, Delivery, ErrorKind, StreamId};
use keyplan_testkit::{Redis, command};
use redis::aio::MultiplexedConnection;
use redis::{FromRedisValue, Value};

use crate::pubsub::job;
use crate::running::pending_count;
use crate::support::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/format-1");

/// A server with the stored state, as if that had just been written.
async fn restored() -> (Redis, MultiplexedConnection) {
    let (server, text) = (Redis::start(), std::fs::read(format!("{FIXTURES}/stored.json")));
    let stored: serde_json::Value = serde_json::from_slice(&text.unwrap()).unwrap();
    let (seconds, _): (i64, i64) = server.call("TIME");
    let later = seconds * 1000 - stored["written_at"].as_i64().unwrap();
    for mut words in serde_json::from_value::<Vec<Vec<String>>>(stored["commands"].clone()).unwrap()
    {
        // A receipt begins with its deadline.
        if words[0] == "HSET" && words[1].ends_with(":receipts") {
            let (deadline, rest) = words[3].split_once(' ').unwrap();
            words[3] = format!("{} {rest}", deadline.parse::<i64>().unwrap() + later);
        }
        redis::Cmd::new().arg(words).exec(&mut server.connection()).unwrap();
    }
    let redis = connect(&server.client()).await;
    (server, redis)
}

/// Runs a script of the old release. `call` is the count of keys, the keys and the arguments.
fn old<T: FromRedisValue>(script: &str, call: String) -> T {
    let source = std::fs::read(format!("{FIXTURES}/lua/{script}.lua")).unwrap();
    let words: Vec<_> = call.split(' ').map(|word| word.trim_matches('\'')).collect();
    redis::cmd("EVAL").arg(source).arg(words).query(&mut SERVER.connection()).unwrap()
}

/// The count of keys, the key and its companion.
fn keys(key: &impl Display, companion: &str) -> String {
    format!("2 {key} keyplan:{{{key}}}:{companion}")
}

/// Begins a load of the old release, and gives its token.
fn old_lease(key: &impl Display, structure: &str) -> String {
    let call = format!("{} {structure} {} 60000 ''", keys(key, "lease"), unique());
    old::<(String, Value, String)>("lease", call).0
}

fn old_fill(key: &impl Display, structure: &str, token: &str, value: &str) -> bool {
    old("fill", format!("{} 3600000 '' {structure} {token} '' {value}", keys(key, "lease")))
}

fn old_delete(key: &impl Display) {
    old::<()>("delete", keys(key, "lease"));
}

fn ada() -> Profile {
    Profile { name: "Ada".into(), age: None, visits: 3 }
}

#[tokio::test]
async fn stored_values_and_leases_work() {
    let (_server, redis) = restored().await;
    assert_eq!(Balance::new("filled").unwrap().get().run(&redis).await.unwrap(), Some(8));
    let profile = CachedProfile::new("filled").unwrap().get().run(&redis).await;
    assert_eq!(profile.unwrap(), Some(ada()));
    // The load that took this key's lease never ended.
    let key = Balance::new("loading").unwrap();
    let loaded = soon(key.get_or_load(&redis, || async { Ok::<_, Infallible>(4) })).await;
    assert_eq!((loaded.unwrap(), key.get().run(&redis).await.unwrap()), (4, Some(4)));
}

#[tokio::test]
async fn stored_receipts_count() {
    let ((_server, redis), usage) = (restored().await, Usage::new("stored").unwrap());
    // Newer operations must not push the receipts out.
    for _ in 0..50 {
        usage.add(1).run(&redis).await.unwrap();
    }
    let reset = usage.reset().with_id("e").run(&redis).await.unwrap();
    assert_eq!((reset.previous, reset.replayed), (9, true));
    let added = usage.add(900).with_id("a").run(&redis).await.unwrap();
    assert_eq!((added.total, added.replayed), (900, true));
    let refused = usage.add_within(500, 1000).with_id("b").run(&redis).await.unwrap();
    assert_eq!((refused.total, refused.accepted, refused.replayed), (900, false, true));
    let settle = usage.settle(600, 1000.try_into().unwrap()).with_id("c");
    let settled = settle.run(&redis).await.unwrap();
    assert_eq!((settled.units, settled.remainder, settled.replayed), (1, 500, true));
    let subtracted = usage.subtract(100).with_id("d").run(&redis).await.unwrap();
    assert_eq!((subtracted.total, subtracted.replayed), (400, true));
    let reused = usage.add(1).with_id("a").run(&redis).await;
    assert_eq!(reused.unwrap_err().kind(), ErrorKind::IdReused);
    assert_eq!(usage.get().run(&redis).await.unwrap(), 450);
}

/// Acknowledges `count` deliveries, and gives each event with its attempt, in order of events.
async fn take(consumer: &mut Consumer<Jobs>, count: usize) -> Vec<(u32, u32)> {
    let mut taken = Vec::new();
    while taken.len() < count {
        for delivery in soon(consumer.next_batch()).await.unwrap() {
            taken.push((delivery.event.n, delivery.attempt));
            consumer.ack(delivery).await;
        }
    }
    taken.sort();
    taken
}

#[tokio::test]
async fn stored_dead_letters_and_pending_entries_work() {
    let ((server, redis), jobs) = (restored().await, Jobs::new("stored").unwrap());
    let letters = jobs.dead_letters(.., 9).run(&redis).await.unwrap();
    let events = letters.iter().map(|letter| letter.event.as_ref().ok().map(|job| job.n));
    assert_eq!(Vec::from_iter(events), [None, Some(1), Some(2), Some(3)]);
    let (first, packed) = (&letters[1], &letters[2]);
    assert_eq!((&*first.group, first.attempts, &*first.reason), ("work", 1, "rejected: no"));
    assert_eq!(first.original_id, jobs.range(.., 1).run(&redis).await.unwrap()[0].0);
    assert_eq!(packed.fields[0], (b"keyplan:packed".to_vec(), b"x".to_vec()));

    // 3 is being retried, 5 has failed twice, 7 and 8 were in a batch, and 9 is new.
    let mut consumer = jobs.consumer(Jobs::WORK, server.client()).await.unwrap();
    assert_eq!(take(&mut consumer, 5).await, [(3, 1), (5, 3), (7, 1), (8, 1), (9, 1)]);
    for letter in [first, packed] {
        assert!(jobs.retry_dead_letter(letter.id).run(&redis).await.unwrap());
    }
    assert_eq!(take(&mut consumer, 2).await, [(1, 1), (2, 1)]);
    consumer.close().await.unwrap();
    assert!(jobs.discard_dead_letter(letters[0].id).run(&redis).await.unwrap());
    assert!(jobs.dead_letters(.., 9).run(&redis).await.unwrap().is_empty());
    assert_eq!(pending_count(&redis, &jobs).await, 0);
}

#[tokio::test]
async fn our_writes_stop_a_load_of_the_old_release() {
    let redis = connect(&SERVER.client()).await;
    let key = fresh!(Balance);
    let token = old_lease(&key, "string");
    key.delete().run(&redis).await.unwrap();
    assert!(!old_fill(&key, "string", &token, "1"));
    let token = old_lease(&key, "string");
    key.set(&2).run(&redis).await.unwrap();
    assert!(!old_fill(&key, "string", &token, "1"));
    assert_eq!(key.get().run(&redis).await.unwrap(), Some(2));

    let key = fresh!(CachedProfile);
    let token = old_lease(&key, "hash");
    key.set(&ada()).run(&redis).await.unwrap();
    redis.send(format!("DEL {key}")).await;
    assert!(!old_fill(&key, "hash", &token, "name Old"));
    assert!(old_fill(&key, "hash", &old_lease(&key, "hash"), "name Ada visits 3"));
    assert_eq!(key.get().run(&redis).await.unwrap(), Some(ada()));
}

#[tokio::test]
async fn writes_of_the_old_release_stop_our_load() {
    let redis = connect(&SERVER.client()).await;
    let stored_after = async |overtake: &dyn Fn(&Balance)| {
        let key = fresh!(Balance);
        let load = || async {
            overtake(&key);
            Ok::<_, Infallible>(1)
        };
        key.get_or_load(&redis, load).await.unwrap();
        key.get().run(&redis).await.unwrap()
    };
    assert_eq!(stored_after(&old_delete).await, None);
    // Its `set` leaves the lease standing.
    assert_eq!(stored_after(&|key| SERVER.run(&format!("SET {key} 2 PX 3600000"))).await, Some(2));
    // Its next load takes a new lease, which is not ours to fill.
    let reloads = |key: &Balance| {
        old_delete(key);
        old_lease(key, "string");
    };
    assert_eq!(stored_after(&reloads).await, None);
    // It can share our lease.
    let shares = |key: &Balance| assert!(old_fill(key, "string", &old_lease(key, "string"), "3"));
    assert_eq!(stored_after(&shares).await, Some(3));

    let key = fresh!(CachedProfile);
    let load = || async {
        old::<()>("set_record", format!("{} 3600000 '' hash '' 0 name New", keys(&key, "lease")));
        SERVER.run(&format!("DEL {key}"));
        Ok::<_, Infallible>(ada())
    };
    key.get_or_load(&redis, load).await.unwrap();
    assert_eq!(key.get().run(&redis).await.unwrap(), None);
}

#[tokio::test]
async fn an_id_counts_once_across_both_releases() {
    let (usage, redis) = (fresh!(Usage), connect(&SERVER.client()).await);
    let old_add = |id: u64| -> (String, u64) {
        old("meter", format!("{} 3600000 '' '' add 5 0 300000 {id}", keys(&usage, "receipts")))
    };
    // Each release also sweeps receipts, and must spare the other's.
    for id in 0..60 {
        match id % 2 {
            0 => assert_eq!(old_add(id), ("done".into(), id * 5)),
            _ => drop(usage.add(5).with_id(id.to_string()).run(&redis).await.unwrap()),
        }
    }
    for id in 0..60 {
        assert_eq!(old_add(id), ("replayed".into(), id * 5));
        let added = usage.add(5).with_id(id.to_string()).run(&redis).await.unwrap();
        assert_eq!((added.total, added.replayed), (id * 5 + 5, true));
    }
    assert_eq!(usage.get().run(&redis).await.unwrap(), 300);
}

#[tokio::test]
async fn usage_is_billed_once_beside_release_0_2() {
    let (usage, redis) = (fresh!(Usage), connect(&SERVER.client()).await);
    let old_change = |action: &str, unit: u64, id: u64| -> (String, u64, u64) {
        let call =
            format!("{} 3600000 '' '' {action} 70 {unit} 300000 {id}", keys(&usage, "receipts"));
        old("meter_0_2", call)
    };
    let mut billed = 0;
    for id in 0..90 {
        // Each request is retried by the other release, and both take units out.
        match id % 3 {
            0 => {
                assert_eq!(old_change("add", 0, id).0, "done");
                assert!(usage.add(70).with_id(id.to_string()).run(&redis).await.unwrap().replayed);
            }
            1 => {
                assert!(!usage.add(70).with_id(id.to_string()).run(&redis).await.unwrap().replayed);
                assert_eq!(old_change("add", 0, id).0, "replayed");
                let debit = |charge: Charge<Usage>| {
                    billed += charge.units;
                    async { Ok::<_, Infallible>(()) }
                };
                usage.bill(&redis, 100.try_into().unwrap(), debit).await.unwrap();
            }
            _ => {
                let (_, _, units) = old_change("settle", 100, id);
                let retry = usage.settle(70, 100.try_into().unwrap()).with_id(id.to_string());
                let retry = retry.run(&redis).await.unwrap();
                assert_eq!((retry.units, retry.replayed), (units, true));
                billed += units;
            }
        }
    }
    assert_eq!((billed, usage.get().run(&redis).await.unwrap()), (63, 0));
}

#[tokio::test]
async fn loads_share_their_leases_with_release_0_2() {
    let redis = connect(&SERVER.client()).await;
    let old_take = |key: &Balance| -> String {
        let take = format!("SET keyplan:{{{key}}}:lease old NX GET PX 60000");
        SERVER.call::<Option<String>>(&take).unwrap_or("old".into())
    };
    let old_store = |key: &Balance, token: &str| {
        old::<()>("fill_strings_0_2", format!("{} {token} 3600000 1", keys(key, "lease")));
    };
    // Our delete stops its load.
    let key = fresh!(Balance);
    let token = old_take(&key);
    key.delete().run(&redis).await.unwrap();
    old_store(&key, &token);
    assert_eq!(key.get().run(&redis).await.unwrap(), None);
    // Its delete stops our load, and its own, which shares our lease.
    let load = || async {
        let token = old_take(&key);
        SERVER.run(&format!("UNLINK keyplan:{{{key}}}:lease {key}"));
        old_store(&key, &token);
        Ok::<_, Infallible>(2)
    };
    key.get_or_load(&redis, load).await.unwrap();
    assert_eq!(key.get().run(&redis).await.unwrap(), None);
    // Our load can use its lease, which its late result then finds gone.
    let token = old_take(&key);
    key.get_or_load(&redis, || async { Ok::<_, Infallible>(3) }).await.unwrap();
    old_store(&key, &token);
    assert_eq!(key.get().run(&redis).await.unwrap(), Some(3));
}

/// Waits until a consumer of the old release claims an entry, and gives it with its attempt.
async fn old_claim(stream: &impl Display) -> (StreamId, u32) {
    let mut claimed = None;
    eventually("it claims an entry", async || {
        let reply: Value = old("claim", format!("1 {stream} work old 200 0-0 dead"));
        claimed = <(String, u32, Value)>::from_redis_value(reply).ok();
        claimed.is_some()
    })
    .await;
    claimed.map(|(id, attempt, _)| (id.parse().unwrap(), attempt)).unwrap()
}

async fn next(consumer: &mut Consumer<Jobs>) -> Delivery<Job> {
    soon(consumer.next_batch()).await.unwrap().remove(0)
}

#[tokio::test]
async fn consumers_of_both_releases_take_over_from_each_other() {
    let (jobs, redis) = (fresh!(Jobs), connect(&SERVER.client()).await);
    let dead = format!("keyplan:{{{jobs}}}:dead");
    let join = async || jobs.consumer(Jobs::WORK, SERVER.client()).await.unwrap();
    old::<()>("join", format!("1 {jobs} work ''"));
    let id = jobs.append(&job(1)).run(&redis).await.unwrap();

    // Ours dies with it, theirs fails it, ours fails it, and theirs buries it.
    drop(next(&mut join().await).await);
    assert_eq!(old_claim(&jobs).await, (id, 1));
    old::<()>("settle", format!("1 {jobs} work old fail 1 '' {id}"));
    let mut ours = join().await;
    let delivery = next(&mut ours).await;
    assert_eq!((delivery.id, delivery.attempt), (id, 2));
    ours.retry(delivery, "down").await;
    assert_eq!(old_claim(&jobs).await, (id, 3));
    old::<()>("settle", format!("2 {jobs} {dead} work old bury 3 down {id}"));

    // They retry the letter and ours rejects it. Then we retry it and theirs handles it.
    let letter = jobs.dead_letters(.., 1).run(&redis).await.unwrap().remove(0);
    assert!(old::<bool>("revive", format!("1 {dead} retry {}", letter.id)));
    let delivery = next(&mut ours).await;
    assert_eq!((delivery.id, delivery.attempt), (id, 1));
    ours.reject(delivery, "no").await;
    let letter = jobs.dead_letters(.., 1).run(&redis).await.unwrap().remove(0);
    jobs.retry_dead_letter(letter.id).run(&redis).await.unwrap();
    assert_eq!(old_claim(&dead).await, (letter.id, 1));
    old::<()>("settle", format!("2 {dead} {dead} work old finish 0 '' {}", letter.id));
    assert_eq!(command(&format!("XLEN {dead}")).query(&mut SERVER.connection()), Ok(0));

    // What either hands back at shutdown, the other takes.
    let id: String = old("append", format!("1 {jobs} '' '' '' len 10 '' 1 work n 2"));
    redis.send(format!("XREADGROUP GROUP work old STREAMS {jobs} >")).await;
    old::<()>("settle", format!("1 {jobs} work old release 0 '' {id}"));
    let unsettled = next(&mut ours).await;
    ours.close().await.unwrap();
    assert_eq!(old_claim(&jobs).await.0, unsettled.id);
}
