//! Consumers and dead letters.

use std::collections::BTreeSet;
use std::future::{pending, ready};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use keyplan_conformance::roles::*;
use keyplan_runtime::v3::key::Companion;
use keyplan_runtime::{Consumer, ConsumerOptions, ErrorKind, Failure, Server, batch};
use keyplan_testkit::{Cluster, Proxy, Redis, Sentinel};
use redis::aio::MultiplexedConnection;
use tokio::sync::oneshot;
use tokio::task::block_in_place;

use crate::outages::streams::plant;
use crate::pubsub::job;
use crate::running::{Running, pending_count, succeed};
use crate::support::*;

async fn jobs_with(events: impl IntoIterator<Item = u32>) -> (Jobs, MultiplexedConnection) {
    let (jobs, redis) = (fresh!(Jobs), connect(&SERVER.client()).await);
    batch(events.into_iter().map(|n| jobs.append(&job(n))).collect::<Vec<_>>())
        .try_run(&redis)
        .await
        .unwrap();
    (jobs, redis)
}

async fn worker(jobs: &Jobs) -> Consumer<Jobs> {
    jobs.consumer(Jobs::WORK, SERVER.client()).await.unwrap()
}

#[tokio::test]
async fn a_failing_entry_blocks_no_other_and_is_dead_lettered() {
    let log = Log::start();
    let (jobs, redis) = jobs_with(1..=3).await;
    let running = Running::start(worker(&jobs).await, |n| {
        ready(if n == 2 { Err("database down".into()) } else { Ok(()) })
    });
    assert_eq!(running.calls(5).await, [1, 2, 3, 2, 2]);
    let stats = running.stop().await;
    assert_eq!(
        (stats.handled, stats.failed, stats.dead_lettered, pending_count(&redis, &jobs).await),
        (2, 2, 1, 0)
    );
    let letter = jobs.dead_letters(.., 10).run(&redis).await.unwrap().remove(0);
    assert_eq!(
        (letter.group.as_str(), letter.attempts, letter.reason.as_str(), letter.event),
        ("work", 3, "out of attempts: database down", Ok(job(2)))
    );
    log.assert_has(&["ERROR", "jobs", &letter.original_id.to_string(), "dead letters"]);
}

#[tokio::test]
async fn the_wait_doubles_with_each_attempt() {
    let (stream, redis) = (fresh!(Stubborn), connect(&SERVER.client()).await);
    stream.append(&job(1)).run(&redis).await.unwrap();
    let mut consumer = stream.consumer(Stubborn::WORK, SERVER.client()).await.unwrap();
    let mut failed = Instant::now();
    for (attempt, wait) in [(1, 0), (2, 100), (3, 200), (4, 400)] {
        let delivery = soon(consumer.next_batch()).await.unwrap().remove(0);
        assert!(delivery.attempt == attempt && failed.elapsed().as_millis() + 2 >= wait);
        failed = Instant::now();
        consumer.retry(delivery, "no").await;
    }
    assert_eq!(consumer.stats().dead_lettered, 1);
}

#[tokio::test]
async fn a_handler_learns_its_attempt_and_chooses_the_next_delay() {
    // By itself, this group would wait 30 seconds and then a minute.
    let stream = fresh!(Patient);
    plant(&SERVER, &stream, 0..1);
    let consumer = stream.consumer(Patient::WORK, SERVER.client()).await.unwrap();
    let (delay, done) = (Duration::from_millis(150), tokio::sync::Notify::new());
    let mut calls = Vec::new();
    let run = consumer.run_with_attempt(done.notified(), |_, attempt, _| {
        calls.push((attempt, Instant::now()));
        if attempt < 3 {
            return ready(Err(Failure::RetryAfter(delay, "throttled".into())));
        }
        done.notify_one();
        ready(Ok(()))
    });
    let stats = soon(run).await.unwrap();
    assert_eq!((stats.failed, stats.handled), (2, 1));
    assert!(calls.iter().map(|call| call.0).eq(1..=3));
    assert!(calls.windows(2).all(|pair| (pair[1].1 - pair[0].1).as_millis() >= 148));
}

#[tokio::test]
async fn a_consumer_outlives_the_rotation_of_its_password() {
    let (server, jobs) = (Redis::start(), fresh!(Jobs));
    server.run("ACL SETUSER worker on >old ~* +@all");
    let url = format!("redis://worker:old@127.0.0.1:{}", server.port());
    let client = redis::Client::open(url).unwrap();
    let running = Running::start(jobs.consumer(Jobs::WORK, client).await.unwrap(), succeed);
    server.run("ACL SETUSER worker <old >new");
    server.run("CLIENT KILL USER worker");
    let log = async || server.call::<Vec<redis::Value>>("ACL LOG");
    eventually("a login has failed", async || !log().await.is_empty()).await;
    server.run("ACL SETUSER worker >old");
    plant(&server, &jobs, 1..2);
    assert_eq!(running.calls(1).await, [1]);
}

#[tokio::test]
async fn an_invalid_entry_is_dead_lettered_whole() {
    let log = Log::start();
    let (jobs, redis) = jobs_with([1]).await;
    let many = (0..6000).map(|n| (format!("f{n}").into_bytes(), b"1:".to_vec())).collect();
    let pair = |name: &[u8], value: &[u8]| (name.to_vec(), value.to_vec());
    let planted = [
        vec![pair(b"n", b"secret")],
        vec![pair(b"n", b"1"), pair(b"n", b"2")],
        vec![pair(b"\xff", b"\x00"), pair(b"n", b"1"), pair(b"note", b"\xfe")],
        vec![pair(b"keyplan:packed", b"1:a")],
        many,
    ];
    for fields in &planted {
        redis::cmd("XADD")
            .arg(&jobs)
            .arg("*")
            .arg(fields)
            .exec_async(&mut redis.clone())
            .await
            .unwrap();
    }
    redis::cmd("XADD")
        .arg(&jobs)
        .arg("*")
        .arg(b"\xff")
        .arg("unknown fields may be anything")
        .arg("n")
        .arg(2)
        .exec_async(&mut redis.clone())
        .await
        .unwrap();
    let running = Running::start(worker(&jobs).await, succeed);
    assert_eq!(running.calls(2).await, [1, 2]);
    assert_eq!(running.stop().await.dead_lettered, 5);
    let letters = jobs.dead_letters(.., 10).run(&redis).await.unwrap();
    assert!(letters.iter().map(|letter| &letter.fields).eq(&planted));
    assert!(letters.iter().all(|letter| letter.event.is_err()
        && letter.attempts == 0
        && letter.reason.starts_with("invalid: at `n")));
    log.assert_has(&["ERROR", &letters[0].original_id.to_string(), "expected an integer"]);
}

#[tokio::test]
async fn a_dead_letter_is_retried_for_its_own_group_only() {
    let (jobs, redis) = jobs_with([1, 2]).await;
    let audit = Running::start(jobs.consumer(Jobs::AUDIT, SERVER.client()).await.unwrap(), succeed);
    let mut calls = 0;
    let work = Running::start(worker(&jobs).await, move |_| {
        calls += 1;
        ready(if calls <= 3 { Err(Failure::Reject(format!("call {calls}"))) } else { Ok(()) })
    });
    let reader = redis.clone();
    let letters_when = async |reasons: &[&str]| {
        let mut letters = Vec::new();
        eventually("the letters are as expected", async || {
            letters = jobs.dead_letters(.., 10).run(&reader).await.unwrap();
            letters.iter().map(|letter| &letter.reason).eq(reasons)
        })
        .await;
        letters
    };
    let first = letters_when(&["rejected: call 1", "rejected: call 2"]).await;
    audit.calls(2).await;
    assert!(jobs.discard_dead_letter(first[1].id).run(&redis).await.unwrap());
    assert!(!jobs.retry_dead_letter(first[1].id).run(&redis).await.unwrap());
    // The original may be long gone by the time that someone retries.
    redis.send(format!("XTRIM {jobs} MAXLEN 0")).await;
    assert!(jobs.retry_dead_letter(first[0].id).run(&redis).await.unwrap());
    let again = letters_when(&["rejected: call 3"]).await;
    assert_eq!((again[0].original_id, &again[0].fields), (first[0].original_id, &first[0].fields));
    jobs.retry_dead_letter(again[0].id).run(&redis).await.unwrap();
    letters_when(&[]).await;
    assert_eq!((work.calls(4).await, audit.calls(2).await), (vec![1, 2, 1, 1], vec![1, 2]));
}

#[tokio::test]
async fn an_entry_stays_pending_while_it_cannot_be_dead_lettered() {
    let (jobs, redis) = jobs_with([1, 2]).await;
    let dead = Companion::Dead.key(jobs.as_str());
    redis.send(format!("SET {dead} in-the-way")).await;
    let running = Running::start(worker(&jobs).await, |n| {
        ready(if n == 1 { Err(Failure::Reject("no".into())) } else { Ok(()) })
    });
    assert_eq!(running.calls(2).await[..2], [1, 2]);
    eventually("only it is pending", async || pending_count(&redis, &jobs).await == 1).await;
    redis.send(format!("DEL {dead}")).await;
    eventually("it is a dead letter", async || {
        jobs.dead_letters(.., 1).run(&redis).await.unwrap().len() == 1
    })
    .await;
}

#[tokio::test]
async fn a_crash_costs_the_rest_of_its_batch_no_attempt() {
    let (stream, redis) = (fresh!(SingleTry), connect(&SERVER.client()).await);
    batch((1..=3).map(|n| stream.append(&job(n))).collect::<Vec<_>>())
        .try_run(&redis)
        .await
        .unwrap();
    let join = async || stream.consumer(SingleTry::WORK, SERVER.client()).await.unwrap();
    assert_eq!(join().await.next_batch().await.unwrap().len(), 3);
    // The first entry crashes its consumer again, and this time alone.
    let alone = soon(join().await.next_batch()).await.unwrap();
    assert_eq!(
        alone.iter().map(|delivery| (delivery.event.n, delivery.attempt)).collect::<Vec<_>>(),
        [(1, 1)]
    );
    drop(alone);
    let running = Running::start(join().await, succeed);
    eventually("it is a dead letter", async || {
        stream.dead_letters(.., 1).run(&redis).await.unwrap().len() == 1
    })
    .await;
    assert_eq!(running.calls(2).await, [2, 3]);
}

#[tokio::test]
async fn a_deleted_pending_entry_is_reported_as_lost() {
    let log = Log::start();
    let (jobs, redis) = jobs_with(1..=3).await;
    let deleted = worker(&jobs).await.next_batch().await.unwrap()[1].id;
    redis.send(format!("XDEL {jobs} {deleted}")).await;
    let running = Running::start(worker(&jobs).await, succeed);
    assert_eq!(running.calls(2).await, [1, 3]);
    assert_eq!((running.stop().await.lost, pending_count(&redis, &jobs).await), (1, 0));
    log.assert_has(&["ERROR", &deleted.to_string(), "lost"]);
}

#[tokio::test]
async fn a_deleted_stream_is_joined_again_from_its_start() {
    let (jobs, redis) = jobs_with([1]).await;
    let running = Running::start(worker(&jobs).await, succeed);
    running.calls(1).await;
    redis::pipe()
        .atomic()
        .del(&jobs)
        .cmd("XADD")
        .arg(&jobs)
        .arg("*")
        .arg("n")
        .arg(2)
        .exec_async(&mut redis.clone())
        .await
        .unwrap();
    assert_eq!(running.calls(2).await, [1, 2]);
}

#[tokio::test]
async fn a_slow_handler_keeps_its_entry() {
    let (jobs, _) = jobs_with([1]).await;
    let slow = Running::start(worker(&jobs).await, |_| async {
        pause(1000).await;
        Ok(())
    });
    slow.calls(1).await;
    let other = Running::start(worker(&jobs).await, succeed);
    assert_eq!(slow.stop().await.handled, 1);
    assert_eq!(other.stop().await.handled, 0);
}

#[tokio::test]
async fn a_panic_is_a_failed_attempt() {
    let (jobs, redis) = jobs_with([1, 2]).await;
    let running = Running::start(worker(&jobs).await, |n| async move {
        assert_ne!(n, 1, "this handler is meant to panic");
        Ok(())
    });
    assert_eq!(running.calls(4).await, [1, 2, 1, 1]);
    running.stop().await;
    assert_eq!(
        jobs.dead_letters(.., 1).run(&redis).await.unwrap()[0].reason,
        "out of attempts: the handler panicked"
    );
}

#[tokio::test]
async fn a_shutdown_in_mid_batch_finishes_one_entry_and_hands_on_the_rest() {
    // This group waits 30 seconds before it takes over from a consumer that has died.
    let (stream, redis) = (fresh!(Patient), connect(&SERVER.client()).await);
    batch((0..300).map(|n| stream.append(&job(n))).collect::<Vec<_>>())
        .try_run(&redis)
        .await
        .unwrap();
    let join = async || stream.consumer(Patient::WORK, SERVER.client()).await.unwrap();
    let (stop, stopped) = oneshot::channel();
    let mut stop = Some(stop);
    let handler = |_, job: Job| {
        stop.take_if(|_| job.n == 20).map(|stop| stop.send(()));
        async {
            pause(0).await;
            Ok(())
        }
    };
    assert_eq!(join().await.run(stopped, handler).await.unwrap().handled, 21);
    let idle_times = redis
        .call::<Vec<(String, String, u64, u32)>>(format!("XPENDING {stream} work - + 1000"))
        .await;
    assert!(!idle_times.is_empty() && idle_times.iter().all(|entry| entry.2 > 3_600_000));
    let next = Running::start(join().await, succeed);
    assert!(BTreeSet::from_iter(next.calls(279).await).into_iter().eq(21..300));
    assert_eq!((next.stop().await.handled, pending_count(&redis, &stream).await), (279, 0));
}

#[tokio::test]
async fn a_cancelled_wait_loses_nothing() {
    let (stream, redis) = (fresh!(Patient), connect(&SERVER.client()).await);
    let mut consumer = stream.consumer(Patient::WORK, SERVER.client()).await.unwrap();
    assert!(tokio::time::timeout(Duration::from_millis(100), consumer.next_batch()).await.is_err());
    stream.append(&job(1)).run(&redis).await.unwrap();
    let delivery = soon(consumer.next_batch()).await.unwrap().remove(0);
    assert_eq!(
        redis
            .call::<Vec<(String, String, u64, u32)>>(format!("XPENDING {stream} work - + 1"))
            .await[0]
            .3,
        1
    );
    consumer.ack(delivery).await;
    eventually("the ack goes out by itself", async || pending_count(&redis, &stream).await == 0)
        .await;
}

#[tokio::test]
async fn a_cancelled_rejection_still_reaches_the_server() {
    let (stream, redis) = (fresh!(Patient), connect(&SERVER.client()).await);
    stream.append(&job(1)).run(&redis).await.unwrap();
    let mut consumer = stream.consumer(Patient::WORK, SERVER.client()).await.unwrap();
    let delivery = soon(consumer.next_batch()).await.unwrap().remove(0);
    assert!(futures_util::FutureExt::now_or_never(consumer.reject(delivery, "no")).is_none());
    consumer.close().await.unwrap();
    assert_eq!(stream.dead_letters(.., 9).run(&redis).await.unwrap().len(), 1);
}

#[tokio::test]
async fn calls_run_side_by_side_up_to_the_concurrency() {
    let (stream, redis) = (fresh!(Patient), connect(&SERVER.client()).await);
    plant(&SERVER, &stream, 0..40);
    let options = ConsumerOptions { concurrency: 5, ..ConsumerOptions::default() };
    let consumer = stream.consumer_with(Patient::WORK, SERVER.client(), options).await.unwrap();
    let gate = Arc::new(tokio::sync::Semaphore::new(0));
    let waiting = Arc::clone(&gate);
    let running = Running::start(consumer, move |_| {
        let gate = Arc::clone(&waiting);
        async move { gate.acquire().await.map(|permit| permit.forget()).map_err(Failure::from) }
    });
    running.calls(5).await;
    pause(100).await;
    // It has taken no more than it can start, and leaves the rest to the group.
    assert_eq!((running.calls(0).await.len(), pending_count(&redis, &stream).await), (5, 5));
    gate.add_permits(2);
    running.calls(7).await;
    // A shutdown waits for all five, and starts no more.
    let (stats, ()) = tokio::join!(running.stop(), async {
        pause(100).await;
        gate.add_permits(100);
    });
    let backlog = stream.backlog(Patient::WORK).run(&redis).await.unwrap();
    assert_eq!((stats.handled, backlog.lag.unwrap() + backlog.pending), (7, 33));
}

#[tokio::test]
async fn a_consumer_cannot_take_the_name_of_a_queue() {
    let options = ConsumerOptions { name: "keyplan:retry".into(), ..ConsumerOptions::default() };
    let refused = fresh!(Jobs).consumer_with(Jobs::WORK, SERVER.client(), options).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[tokio::test]
async fn a_key_that_is_no_stream_ends_the_consumer() {
    let (jobs, redis) = jobs_with([]).await;
    let consumer = worker(&jobs).await;
    redis.send(format!("SET {jobs} x")).await;
    assert_eq!(
        soon(consumer.run(pending::<()>(), |_, job| succeed(job.n))).await.unwrap_err().kind(),
        ErrorKind::WrongStructure
    );
}

#[tokio::test]
async fn joining_an_expiring_stream_leaves_it_with_a_ttl() {
    let stream = fresh!(Lossy);
    stream.consumer(Lossy::WORK, SERVER.client()).await.unwrap();
    assert!(connect(&SERVER.client()).await.millis_left(&stream).await > 0);
}

/// Handles one event before `disturb` and two after it, and rejects one of those.
async fn carries_on<C: Connection>(
    server: Server,
    connect: impl AsyncFn() -> C,
    disturb: impl FnOnce(&Jobs),
) {
    let jobs = fresh!(Jobs);
    let handle = |n| ready(if n == 2 { Err(Failure::Reject("no".into())) } else { Ok(()) });
    let running = Running::start(jobs.consumer(Jobs::WORK, server).await.unwrap(), handle);
    let redis = connect().await;
    jobs.append(&job(1)).run(&redis).await.unwrap();
    running.calls(1).await;
    eventually("it is acknowledged", async || pending_count(&redis, &jobs).await == 0).await;
    block_in_place(|| disturb(&jobs));
    let redis = connect().await;
    batch((jobs.append(&job(2)), jobs.append(&job(3)))).run(&redis).await.1.unwrap();
    assert_eq!(running.calls(3).await, [1, 2, 3]);
    running.stop().await;
    assert_eq!(
        (
            jobs.dead_letters(.., 9).run(&redis).await.unwrap().len(),
            pending_count(&redis, &jobs).await
        ),
        (1, 0)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_consumer_follows_a_sentinel_failover() {
    let sentinel = Sentinel::start();
    let connect = async || connect(&sentinel.client().get_client().unwrap()).await;
    carries_on(sentinel.client().into(), connect, |_| sentinel.fail_over()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_consumer_follows_a_moving_slot() {
    let cluster = Cluster::start();
    let connect = async || cluster.client().get_async_connection().await.unwrap();
    carries_on(cluster.client().into(), connect, |jobs| cluster.move_slot(jobs.slot())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn no_event_is_lost_through_cuts_kills_and_restarts() {
    const EVENTS: u32 = 20_000;
    let (is_invalid, always_fails) = (|n: u32| n % 97 == 5, |n: u32| n % 211 == 7);
    let mut server = Redis::with("appendonly yes\nappendfsync no");
    let (proxy, jobs) = (Proxy::to(&server), fresh!(Jobs));
    let handled = Arc::new(Mutex::new(BTreeSet::new()));
    let start = || {
        let (jobs, client, handled) = (jobs.clone(), proxy.client(), Arc::clone(&handled));
        tokio::spawn(async move {
            let consumer = loop {
                match jobs.consumer(Jobs::WORK, &client).await {
                    Ok(consumer) => break consumer,
                    Err(_) => pause(10).await,
                }
            };
            let handled = &handled;
            let handler = |_, job: Job| async move {
                tokio::task::yield_now().await;
                if always_fails(job.n) {
                    Err("always".into())
                } else {
                    handled.lock().unwrap().insert(job.n);
                    Ok(())
                }
            };
            consumer.run(pending::<()>(), handler).await.unwrap();
        })
    };
    let mut consumers = [start(), start(), start()];
    let mut random = fastrand::Rng::with_seed(9);
    for round in 0..40 {
        let mut appends = redis::pipe();
        for n in round * 500..(round + 1) * 500 {
            appends
                .cmd("XADD")
                .arg(&jobs)
                .arg("*")
                .arg(if is_invalid(n) { "broken" } else { "n" })
                .arg(n);
        }
        appends.exec(&mut server.connection()).unwrap();
        pause(random.u64(..25)).await;
        match random.u8(..4) {
            _ if round % 13 == 12 => block_in_place(|| {
                server.kill();
                server.resume();
            }),
            0 => proxy.cut_all(),
            1 => proxy.drop_next_reply(),
            2 => std::mem::replace(&mut consumers[random.usize(..3)], start()).abort(),
            _ => {}
        }
    }
    let redis = connect(&server.client()).await;
    let mut dead = BTreeSet::new();
    eventually("every event is accounted for", async || {
        pause(100).await;
        let letters = jobs.dead_letters(.., EVENTS).run(&redis).await.unwrap();
        dead = letters
            .iter()
            .map(|letter| String::from_utf8_lossy(&letter.fields[0].1).parse::<u32>().unwrap())
            .collect();
        assert_eq!(dead.len(), letters.len(), "no entry is dead-lettered twice");
        handled.lock().unwrap().union(&dead).count() == EVENTS as usize
            && pending_count(&redis, &jobs).await == 0
    })
    .await;
    assert!(dead.into_iter().eq((0..EVENTS).filter(|&n| is_invalid(n) || always_fails(n))));
    assert!(consumers.iter().all(|consumer| !consumer.is_finished()));
}
