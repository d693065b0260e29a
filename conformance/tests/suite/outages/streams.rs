//! Streams on a full server, behind a hung handler, with many retries, and through a failover.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::future::{pending, ready};
use std::time::{Duration, Instant};

use keyplan_conformance::roles::*;
use keyplan_runtime::{Consumer, ConsumerOptions, Failure, Server, Spread, batch};
use keyplan_testkit::{Cluster, Redis, Sentinel, command};
use tokio::task::block_in_place;

use crate::pubsub::job;
use crate::running::{Running, pending_count, succeed};
use crate::support::*;

/// Adds jobs as another program would.
pub fn plant(server: &Redis, stream: &impl Display, jobs: std::ops::Range<u32>) {
    let mut appends = redis::pipe();
    for n in jobs {
        appends.add_command(command(&format!("XADD {stream} * n {n}")));
    }
    appends.exec(&mut server.connection()).unwrap();
}

const BACKLOG: u32 = 1000;

/// Appends 4 MB, and sets a limit that only trimming can get back under.
async fn fill(server: &Redis, stream: &Capped) {
    let large = |n| stream.append(&Job { n, note: Some("x".repeat(4000)) });
    let redis = connect(&server.client()).await;
    let appended = batch((0..BACKLOG).map(large).collect::<Vec<_>>()).run(&redis).await;
    assert!(appended.iter().all(Result::is_ok));
    server.run(&format!("CONFIG SET maxmemory {}", server.info("used_memory") - 1_500_000));
    assert!(large(0).run(&redis).await.is_err());
}

fn is_full(server: &Redis) -> bool {
    command("SET probe 1").exec(&mut server.connection()).is_err()
}

#[tokio::test]
async fn consumers_free_a_server_that_their_backlog_has_filled() {
    for has_run_before in [true, false] {
        let (server, stream) = (Redis::start(), fresh!(Capped));
        if has_run_before {
            server.run(&format!("XGROUP CREATE {stream} work 0 MKSTREAM"));
        }
        fill(&server, &stream).await;
        let consumer = stream.consumer(Capped::WORK, server.client()).await.unwrap();
        // A pending entry holds back trimming, so the first must be dead-lettered on the full server.
        let running = Running::start(consumer, |n| {
            ready(if n == 0 { Err(Failure::Reject("no".into())) } else { Ok(()) })
        });
        let redis = connect(&server.client()).await;
        eventually("it is trimmed", async || stream.len().run(&redis).await.unwrap() == 10).await;
        assert!(BTreeSet::from_iter(running.calls(0).await).into_iter().eq(0..BACKLOG));
        assert_eq!((running.stop().await.dead_lettered, is_full(&server)), (1, false));
        stream.append(&job(1)).run(&redis).await.unwrap();
    }
}

#[tokio::test]
async fn an_append_to_a_full_server_trims_first() {
    let (server, stream) = (Redis::start(), fresh!(Capped));
    server.run(&format!("XGROUP CREATE {stream} work 0 MKSTREAM"));
    fill(&server, &stream).await;
    let redis = connect(&server.client()).await;
    assert_eq!(stream.len().run(&redis).await.unwrap(), u64::from(BACKLOG));
    server.run(&format!("XGROUP SETID {stream} work $"));
    stream.append(&job(1)).run(&redis).await.unwrap();
    assert!(stream.len().run(&redis).await.unwrap() <= 11 && !is_full(&server));
}

#[tokio::test]
async fn a_full_server_takes_no_append_that_would_grow_it() {
    let (server, lossy, recent) = (Redis::start(), fresh!(Lossy), fresh!(Recent));
    let redis = connect(&server.client()).await;
    plant(&server, &lossy, 0..10);
    server.run("CONFIG SET maxmemory 1");
    for _ in 0..3 {
        assert!(lossy.append(&job(1)).run(&redis).await.is_err());
        assert!(recent.append(&job(1)).run(&redis).await.is_err());
    }
    assert_eq!(lossy.len().run(&redis).await.unwrap(), 10);
}

#[tokio::test]
async fn a_dead_letter_is_retried_on_a_full_server() {
    let (server, jobs) = (Redis::start(), fresh!(Jobs));
    let redis = connect(&server.client()).await;
    plant(&server, &jobs, 0..1);
    let mut consumer = jobs.consumer(Jobs::WORK, server.client()).await.unwrap();
    let delivery = soon(consumer.next_batch()).await.unwrap().remove(0);
    consumer.reject(delivery, "no").await;
    server.run("CONFIG SET maxmemory 1");
    let letter = jobs.dead_letters(.., 1).run(&redis).await.unwrap().remove(0);
    assert!(jobs.retry_dead_letter(letter.id).run(&redis).await.unwrap());
    let delivery = soon(consumer.next_batch()).await.unwrap().remove(0);
    consumer.ack(delivery).await;
    assert!(jobs.dead_letters(.., 1).run(&redis).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_hung_handler_holds_only_its_own_entry() {
    let log = Log::start();
    let (jobs, redis) = (fresh!(Jobs), connect(&SERVER.client()).await);
    plant(&SERVER, &jobs, 0..300);
    let join = async || jobs.consumer(Jobs::WORK, SERVER.client()).await.unwrap();
    let hung =
        Running::start(
            join().await,
            |n| async move { if n == 120 { pending().await } else { Ok(()) } },
        );
    eventually("it hangs", async || hung.calls(0).await.contains(&120)).await;
    let healthy = Running::start(join().await, succeed);
    eventually("the rest is handled", async || {
        let calls = [hung.calls(0).await, healthy.calls(0).await].concat();
        BTreeSet::from_iter(calls).len() == 300 && pending_count(&redis, &jobs).await == 1
    })
    .await;
    log.assert_has(&["WARN", "jobs", "back to the group"]);
}

#[tokio::test]
async fn a_call_that_passes_the_timeout_is_a_failed_attempt() {
    let (stream, redis) = (fresh!(Timed), connect(&SERVER.client()).await);
    plant(&SERVER, &stream, 0..2);
    let consumer = stream.consumer(Timed::WORK, SERVER.client()).await.unwrap();
    let running =
        Running::start(consumer, |n| async move { if n == 0 { pending().await } else { Ok(()) } });
    running.calls(3).await;
    // The shutdown comes in the second call that hangs, and ends with it.
    let stats = running.stop().await;
    assert_eq!((stats.handled, stats.failed, stats.dead_lettered), (1, 1, 1));
    let letter = stream.dead_letters(.., 1).run(&redis).await.unwrap().remove(0);
    assert_eq!((letter.attempts, &*letter.reason), (2, "out of attempts: the handler timed out"));
}

#[tokio::test]
async fn a_delivery_that_is_held_past_the_timeout_is_taken_over() {
    let (log, stream) = (Log::start(), fresh!(Timed));
    plant(&SERVER, &stream, 0..1);
    let join = async || stream.consumer(Timed::WORK, SERVER.client()).await.unwrap();
    let mut forgetful = join().await;
    let held = soon(forgetful.next_batch()).await.unwrap().remove(0);
    assert_eq!(soon(join().await.next_batch()).await.unwrap()[0].id, held.id);
    log.assert_has(&["ERROR", "timed", &held.id.to_string(), "timeout"]);
}

#[tokio::test]
async fn a_late_failure_leaves_the_next_attempt_alone() {
    let (stream, redis) = (fresh!(Timed), connect(&SERVER.client()).await);
    plant(&SERVER, &stream, 0..1);
    let mut consumer = stream.consumer(Timed::WORK, SERVER.client()).await.unwrap();
    let expired = soon(consumer.next_batch()).await.unwrap().remove(0);
    let current = soon(consumer.next_batch()).await.unwrap().remove(0);
    consumer.retry_after(expired, Duration::from_secs(3600), "late").await;
    consumer.reject(current, "current").await;
    consumer.close().await.unwrap();
    assert_eq!(stream.dead_letters(.., 9).run(&redis).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_shutdown_hands_back_the_batch_while_a_handler_hangs() {
    // This group would wait 15 seconds before it did so by itself.
    let stream = fresh!(Patient);
    plant(&SERVER, &stream, 0..50);
    let join = async || stream.consumer(Patient::WORK, SERVER.client()).await.unwrap();
    let hangs = tokio::sync::Notify::new();
    let hung = join().await.run(hangs.notified(), |_, job| {
        (job.n == 20).then(|| hangs.notify_one());
        async move { if job.n == 20 { pending().await } else { Ok(()) } }
    });
    let redis = connect(&SERVER.client()).await;
    let handed_back = eventually("only its own entry is held", async || {
        let owners: Vec<(String, String, u64, u32)> =
            redis.call(format!("XPENDING {stream} work - + 100")).await;
        let held = owners.iter().filter(|entry| entry.1 != "keyplan:retry");
        owners.len() > 1 && held.count() == 1
    });
    tokio::select! {
        _ = hung => panic!("the handler has not ended"),
        done = tokio::time::timeout(Duration::from_secs(12), handed_back) => done.unwrap(),
    }
}

#[tokio::test]
async fn a_slow_consumer_that_is_alone_keeps_the_order() {
    let jobs = fresh!(Jobs);
    plant(&SERVER, &jobs, 0..400);
    let consumer = jobs.consumer(Jobs::WORK, SERVER.client()).await.unwrap();
    let running = Running::start(consumer, |n| async move {
        if n == 120 {
            pause(400).await;
        }
        Ok(())
    });
    assert_eq!(running.calls(400).await, Vec::from_iter(0..400));
    assert_eq!(running.stop().await.failed, 0);
}

/// Job 50 ends its consumer as a crash would, until it has no attempt left.
#[tokio::test]
async fn a_crash_among_many_retries_uses_up_only_its_own_attempts() {
    for concurrency in [1, 8] {
        let (jobs, redis) = (fresh!(Jobs), connect(&SERVER.client()).await);
        plant(&SERVER, &jobs, 0..600);
        redis.send(format!("XGROUP CREATE {jobs} work 0")).await;
        redis.send(format!("XREADGROUP GROUP work gone STREAMS {jobs} >")).await;
        let mut crashes = 0;
        while pending_count(&redis, &jobs).await > 0 {
            let options = ConsumerOptions { concurrency, ..ConsumerOptions::default() };
            let consumer = jobs.consumer_with(Jobs::WORK, SERVER.client(), options).await.unwrap();
            let crash = tokio::sync::Notify::new();
            let drained =
                eventually("it is drained", async || pending_count(&redis, &jobs).await == 0);
            let run = consumer.run(drained, |_, job| {
                (job.n == 50).then(|| crash.notify_one());
                async move { if job.n == 50 { pending().await } else { Ok(()) } }
            });
            tokio::select! {
                biased;
                () = crash.notified() => crashes += 1,
                stats = run => drop(stats.unwrap()),
            }
        }
        let letters = jobs.dead_letters(.., 9).run(&redis).await.unwrap();
        let dead = letters.into_iter().map(|letter| (letter.event.unwrap().n, letter.attempts));
        assert_eq!((Vec::from_iter(dead), crashes), (vec![(50, 3)], 4));
    }
}

const MANY: u32 = 5000;

async fn fail_many<E: Spread>(mut consumer: Consumer<E>) {
    let mut deliveries = Vec::new();
    while deliveries.len() < MANY as usize {
        deliveries.extend(soon(consumer.next_batch()).await.unwrap());
    }
    let retries = deliveries.into_iter().map(|delivery| consumer.retry(delivery, "down"));
    futures_util::future::join_all(retries).await;
}

#[tokio::test]
async fn entries_that_wait_for_a_retry_are_not_looked_at() {
    let (server, stream) = (Redis::start(), fresh!(Patient));
    let join = async || stream.consumer(Patient::WORK, server.client()).await.unwrap();
    plant(&server, &stream, 0..MANY);
    fail_many(join().await).await;
    let (before, started) = (server.info("cmdstat_xpending"), Instant::now());
    let idle = Running::start(join().await, succeed);
    pause(1200).await;
    assert_eq!(idle.stop().await.handled, 0);
    // Each search asks who holds entries in both streams, and looks at the first of one queue.
    // Leaving looks once more.
    let searches = started.elapsed().as_millis() as u64 / 2000 + 1;
    let looks = server.info("cmdstat_xpending") - before;
    assert!(looks <= searches * 3 + 1, "{looks} in {searches} searches");
}

#[tokio::test]
async fn many_retries_are_taken_in_batches() {
    for has_crashed in [false, true] {
        let (server, jobs) = (Redis::start(), fresh!(Jobs));
        let join = async || jobs.consumer(Jobs::WORK, server.client()).await.unwrap();
        plant(&server, &jobs, 0..MANY);
        let first = join().await;
        match has_crashed {
            true => server.run(&format!("XREADGROUP GROUP work gone STREAMS {jobs} >")),
            false => fail_many(first).await,
        }
        let before = server.info("cmdstat_xclaim");
        let running = Running::start(join().await, succeed);
        assert_eq!(running.calls(MANY as usize).await.len(), MANY as usize);
        running.stop().await;
        let claims = server.info("cmdstat_xclaim") - before;
        assert!(claims < u64::from(MANY) / 4, "{claims} claims");
    }
}

#[tokio::test]
async fn a_consumer_of_a_db_starts_while_redis_is_down() {
    let (mut server, jobs) = (Redis::start(), fresh!(Jobs));
    server.kill();
    assert!(jobs.consumer(Jobs::WORK, server.client()).await.is_err());
    let db = keyplan_runtime::Db::connect(server.client()).await.unwrap();
    let running = Running::start(jobs.consumer(Jobs::WORK, &db).await.unwrap(), succeed);
    server.resume();
    plant(&server, &jobs, 1..2);
    assert_eq!(running.calls(1).await, [1]);
}

#[tokio::test]
async fn a_consumer_waits_out_a_read_only_server() {
    let (server, jobs) = (Redis::start(), fresh!(Jobs));
    let running =
        Running::start(jobs.consumer(Jobs::WORK, server.client()).await.unwrap(), succeed);
    server.run(&format!("REPLICAOF 127.0.0.1 {}", keyplan_testkit::free_port()));
    let redis = connect(&server.client()).await;
    assert!(!jobs.append(&job(0)).run(&redis).await.unwrap_err().is_outcome_unknown());
    pause(300).await;
    server.run("REPLICAOF NO ONE");
    plant(&server, &jobs, 1..2);
    assert_eq!(running.calls(1).await, [1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slot_in_migration_delays_only_the_first_dead_letter() {
    let (cluster, jobs) = (Cluster::start(), fresh!(Jobs));
    let consumer = jobs.consumer(Jobs::WORK, cluster.client()).await.unwrap();
    let running = Running::start(consumer, |n| {
        ready(if n == 1 { Err(Failure::Reject("no".into())) } else { Ok(()) })
    });
    let redis = cluster.client().get_async_connection().await.unwrap();
    let migration = cluster.begin_migration(cluster.slot_of(&jobs));
    for n in 1..=3 {
        soon(jobs.append(&job(n)).run(&redis)).await.unwrap();
        eventually("it is handled", async || running.calls(0).await.contains(&n)).await;
        if n == 2 {
            migration.move_keys();
        }
    }
    migration.finish();
    eventually("nothing is pending", async || pending_count(&redis, &jobs).await == 0).await;
    assert_eq!(jobs.dead_letters(.., 9).run(&redis).await.unwrap().len(), 1);
}

/// Three seconds are promised. The rest is for a loaded machine.
const RESUMES_WITHIN: Duration = Duration::from_secs(5);

/// `fail_over` gives the new primary, once it is promoted.
async fn resumes<'a>(server: Server, jobs: &Jobs, fail_over: impl FnOnce() -> &'a Redis) {
    let running = Running::start(jobs.consumer(Jobs::WORK, server).await.unwrap(), succeed);
    pause(100).await;
    let (primary, promoted) = (block_in_place(fail_over), Instant::now());
    plant(primary, jobs, 1..2);
    assert_eq!(running.calls(1).await, [1]);
    assert!(promoted.elapsed() < RESUMES_WITHIN, "it took {:?}", promoted.elapsed());
    running.stop().await;
    assert_eq!(pending_count(&connect(&primary.client()).await, jobs).await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_consumer_follows_the_replica_of_a_killed_primary() {
    let (mut cluster, jobs) = (Cluster::with_replicas(), fresh!(Jobs));
    let (slot, client, cluster) = (cluster.slot_of(&jobs), cluster.client(), &mut cluster);
    resumes(client.into(), &jobs, move || {
        let (old, cluster) = (cluster.primary_of(slot), cluster);
        cluster.nodes[old].kill();
        &cluster.nodes[cluster.wait_for_promotion(slot)]
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_consumer_follows_the_replica_of_a_frozen_primary() {
    let (cluster, jobs) = (Cluster::with_replicas(), fresh!(Jobs));
    let slot = cluster.slot_of(&jobs);
    resumes(cluster.client().into(), &jobs, || {
        cluster.nodes[cluster.primary_of(slot)].freeze();
        &cluster.nodes[cluster.wait_for_promotion(slot)]
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_consumer_leaves_the_primary_that_sentinel_has_replaced() {
    let sentinel = Sentinel::start();
    resumes(sentinel.client().into(), &fresh!(Jobs), || {
        sentinel.fail_over();
        &sentinel.servers[1]
    })
    .await;
}
