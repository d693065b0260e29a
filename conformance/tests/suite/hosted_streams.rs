//! Streams on servers that lack a command or an option, or that bill for each command.

use std::future::ready;
use std::time::{Duration, Instant, SystemTime};

use keyplan_conformance::roles::*;
use keyplan_testkit::{Proxy, Redis};

use crate::outages::streams::plant;
use crate::pubsub::job;
use crate::running::{Running, pending_count, succeed};
use crate::support::*;

fn without_time() -> Redis {
    Redis::with("rename-command TIME \"\"")
}

/// The servers run on this machine, so this is their clock too.
fn now() -> u128 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis()
}

#[tokio::test]
async fn age_is_retained_without_time() {
    let (server, stream, ahead) = (without_time(), fresh!(Recent), fresh!(Recent));
    let redis = connect(&server.client()).await;
    for id in [1, 2, now() - 60_000] {
        server.run(&format!("XADD {stream} {id}-0 n 0"));
    }
    stream.append(&job(1)).run(&redis).await.unwrap();
    assert_eq!(stream.len().run(&redis).await.unwrap(), 2);

    // A producer whose clock is a day ahead has chosen an id. That makes no other event old.
    for id in [now() - 60_000, now() + 86_400_000] {
        server.run(&format!("XADD {ahead} {id}-0 n 0"));
    }
    ahead.append(&job(1)).run(&redis).await.unwrap();
    assert_eq!(ahead.len().run(&redis).await.unwrap(), 3);
}

#[tokio::test]
async fn retries_wait_by_the_servers_clock_without_time() {
    let (server, stream) = (without_time(), fresh!(Patient));
    plant(&server, &stream, 0..2);
    let mut consumer = stream.consumer(Patient::WORK, server.client()).await.unwrap();
    let [first, second] = soon(consumer.next_batch()).await.unwrap().try_into().unwrap();
    let before = now();
    consumer.retry(first, "no").await;
    let pending: Vec<(String, String, u64, u32)> =
        server.call(&format!("XPENDING {stream} work - + 1"));
    let due: u128 = pending[0].1.strip_prefix("keyplan:retry:").unwrap().parse().unwrap();
    assert!((before + 30_000..now() + 32_000).contains(&due));

    // Any release names a queue like this.
    let due = now() + 700;
    server.run(&format!("XCLAIM {stream} work keyplan:retry:{due} 0 {} JUSTID", second.id));
    drop((second, consumer));
    let running =
        Running::start(stream.consumer(Patient::WORK, server.client()).await.unwrap(), succeed);
    assert_eq!(running.calls(1).await, [1]);
    assert!(now() >= due);
}

#[tokio::test]
async fn crashes_losses_and_dead_letters_are_handled_without_time() {
    let (server, jobs) = (without_time(), fresh!(Jobs));
    let redis = connect(&server.client()).await;
    plant(&server, &jobs, 0..3);
    let join = async || jobs.consumer(Jobs::WORK, server.client()).await.unwrap();
    let deleted = soon(join().await.next_batch()).await.unwrap()[0].id;
    server.run(&format!("XCLAIM {jobs} work keyplan:retry:{} 0 {deleted}", now() + 100));
    server.run(&format!("XDEL {jobs} {deleted}"));
    let running =
        Running::start(join().await, |n| ready(if n == 1 { Err("no".into()) } else { Ok(()) }));
    eventually("nothing is pending", async || pending_count(&redis, &jobs).await == 0).await;
    let stats = running.stop().await;
    assert_eq!((stats.handled, stats.failed, stats.dead_lettered, stats.lost), (1, 2, 1, 1));
}

/// Makes the script that follows see a server without `XTRIM … LIMIT` and `PEXPIRE … NX`.
const FEWER_OPTIONS: &str = "
local function without(call)
  return function(name, ...)
    for _, word in ipairs({ ... }) do
      if word == 'LIMIT' or word == 'NX' then return call(name) end
    end
    return call(name, ...)
  end
end
local redis = { call = without(redis.call), pcall = without(redis.pcall) }
";

#[test]
fn streams_need_neither_limit_nor_nx() {
    let (server, stream) = (Redis::start(), "events");
    let run = |parts: &[&str], arguments: &str| {
        let read = |part| {
            let path = format!("{}/../runtime/src/lua/{part}.lua", env!("CARGO_MANIFEST_DIR"));
            std::fs::read_to_string(path).unwrap()
        };
        let source = FEWER_OPTIONS.to_owned() + &parts.iter().map(read).collect::<String>();
        let arguments: Vec<_> = arguments.split(',').collect();
        let mut call = redis::cmd("EVAL");
        call.arg(source).arg(1).arg(stream).arg(arguments).exec(&mut server.connection()).unwrap();
    };
    run(&["named", "join"], "work,60000,0");
    assert!(server.call::<i64>(&format!("PTTL {stream}")) > 0);
    plant(&server, &stream, 0..500);
    run(&["expiry", "named", "retention", "append"], "60000,,,len,10,lossy,0,n,1");
    assert_eq!(server.call::<u32>(&format!("XLEN {stream}")), 10);
}

#[tokio::test]
async fn an_idle_consumer_sends_about_one_command_a_second() {
    let (server, stream) = (Redis::start(), fresh!(Patient));
    let running =
        Running::start(stream.consumer(Patient::WORK, server.client()).await.unwrap(), succeed);
    eventually("it waits", async || server.info("blocked_clients") == 1).await;
    let sent = || -> u64 {
        let names = ["xreadgroup", "evalsha", "eval", "ping", "hello", "xack"];
        names.iter().map(|name| server.info(&format!("cmdstat_{name}"))).sum()
    };
    let started = Instant::now();
    let before = sent();
    pause(8000).await;
    let count = sent() - before;
    assert!(count as f64 <= started.elapsed().as_secs_f64() * 1.25 + 3.0, "{count} commands");
    plant(&server, &stream, 0..1);
    assert_eq!(running.calls(1).await, [0]);
}

#[tokio::test]
async fn a_shutdown_hands_back_what_an_idle_read_has_just_been_given() {
    let (server, stream) = (Redis::start(), fresh!(Patient));
    let proxy = Proxy::to(&server);
    let running =
        Running::start(stream.consumer(Patient::WORK, proxy.client()).await.unwrap(), succeed);
    eventually("it waits", async || server.info("blocked_clients") == 1).await;
    proxy.hold(0);
    plant(&server, &stream, 0..1);
    assert_eq!(running.stop().await.handled, 0);
    // This group waits 30 seconds before it takes over from a consumer that has died.
    let mut next = stream.consumer(Patient::WORK, server.client()).await.unwrap();
    let batch = tokio::time::timeout(Duration::from_secs(20), next.next_batch()).await;
    assert_eq!(batch.unwrap().unwrap()[0].attempt, 1);
}
