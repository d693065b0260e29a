//! Groups with `ordered_by`, through failures, crashes and lost entries.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{ConsumerOptions, Failure, batch};
use keyplan_testkit::Redis;

use crate::running::pending_count;
use crate::support::*;

/// The `step` of the entity `n`.
fn event(n: u32, step: u32) -> Job {
    Job { n, note: Some(step.to_string()) }
}

#[derive(Default)]
struct Entity {
    /// The steps that handlers were called for, without repeats in a row.
    steps: Vec<u32>,
    running: u32,
    most_running: u32,
}

type Entities = Arc<Mutex<BTreeMap<u32, Entity>>>;

/// One call of a handler, which ends when this is dropped.
struct Call(Entities, u32);

impl Call {
    fn start(entities: &Entities, n: u32, step: u32) -> Self {
        let mut all = entities.lock().unwrap();
        let entity = all.entry(n).or_default();
        entity.running += 1;
        entity.most_running = entity.most_running.max(entity.running);
        entity.steps.push(step);
        entity.steps.dedup();
        Self(Arc::clone(entities), n)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.0.lock().unwrap().entry(self.1).or_default().running -= 1;
    }
}

#[tokio::test]
async fn each_entity_stays_in_order_through_failures_crashes_and_a_restart() {
    const ENTITIES: u32 = 20;
    const STEPS: u32 = 30;
    let mut server = Redis::with("appendonly yes\nappendfsync no");
    let (stream, entities, client) = (fresh!(Ordered), Entities::default(), server.client());
    let start = async || {
        let options = ConsumerOptions { concurrency: 4, ..ConsumerOptions::default() };
        let consumer = stream.consumer_with(Ordered::WORK, &client, options).await.unwrap();
        let entities = Arc::clone(&entities);
        tokio::spawn(consumer.run_with_attempt(pending::<()>(), move |_, attempt, job: Job| {
            let step: u32 = job.note.unwrap().parse().unwrap();
            let call = Call::start(&entities, job.n, step);
            async move {
                pause(u64::from(step % 3)).await;
                drop(call);
                match (job.n + step) % 11 {
                    0 if attempt < 3 => Err(Failure::RetryAfter(Duration::ZERO, "later".into())),
                    1 if job.n == 5 => Err(Failure::Reject("never".into())),
                    _ => Ok(()),
                }
            }
        }))
        .abort_handle()
    };
    let redis = connect(&client).await;
    let events = (0..ENTITIES * STEPS).map(|at| event(at % ENTITIES, at / ENTITIES));
    let appends: Vec<_> = events.map(|event| stream.append(&event)).collect();
    assert!(batch(appends).run(&redis).await.iter().all(Result::is_ok));
    let calls =
        || entities.lock().unwrap().values().map(|entity| entity.steps.len()).sum::<usize>();
    let has_reached = async |count| eventually("it goes on", async || count <= calls()).await;

    let mut consumers = [start().await, start().await, start().await];
    has_reached(100_usize).await;
    std::mem::replace(&mut consumers[0], start().await).abort();
    has_reached(300).await;
    server.kill();
    server.resume();
    has_reached((ENTITIES * STEPS) as usize).await;

    let redis = connect(&client).await;
    eventually("nothing is pending", async || pending_count(&redis, &stream).await == 0).await;
    for entity in entities.lock().unwrap().values() {
        assert_eq!((&entity.steps, entity.most_running), (&Vec::from_iter(0..STEPS), 1));
    }
    assert_eq!(stream.dead_letters(.., 99).run(&redis).await.unwrap().len(), 3);
    // The index holds back no trimming.
    stream.append(&event(0, STEPS)).run(&redis).await.unwrap();
    assert!(stream.len().run(&redis).await.unwrap() <= 11);
}

#[tokio::test]
async fn an_event_that_is_deleted_or_acknowledged_by_hand_blocks_nothing() {
    for (by_hand, lost) in [("XACK {stream} work", 1), ("XDEL {stream}", 2)] {
        let (stream, redis) = (fresh!(Ordered), connect(&SERVER.client()).await);
        let mut ids = Vec::new();
        for step in 0..3 {
            ids.push(stream.append(&event(1, step)).run(&redis).await.unwrap());
        }
        let mut consumer = stream.consumer(Ordered::WORK, SERVER.client()).await.unwrap();
        let [first] = soon(consumer.next_batch()).await.unwrap().try_into().unwrap();
        redis.send(format!("{} {}", by_hand.replace("{stream}", stream.as_str()), ids[0])).await;
        redis.send(format!("XDEL {stream} {}", ids[1])).await;
        consumer.retry(first, "no").await;
        let [next] = soon(consumer.next_batch()).await.unwrap().try_into().unwrap();
        assert_eq!((next.id, next.attempt, consumer.stats().lost), (ids[2], 1, lost));
    }
}
