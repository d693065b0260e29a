//! Memory bounds, measured at the allocator. One test at a time runs, so that the count is its own.

use std::alloc::System;

use cap::Cap;
use futures_util::future::join_all;
use keyplan_conformance::roles::*;
use keyplan_runtime::{Subscriber, batch};
use keyplan_testkit::Redis;

#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);
static ALONE: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[tokio::test]
async fn ten_times_max_size_of_distinct_keys_stays_near_the_bound() {
    const MAX_SIZE: usize = 8 << 20;
    let _alone = ALONE.lock().await;
    // The second takes many times its encoded size once it is decoded.
    for (note, count) in [
        (Note { text: "x".repeat(4000), tags: Vec::new() }, 21_000),
        (Note { text: String::new(), tags: vec!["a".into(); 60] }, 25_000),
    ] {
        let server = Redis::start();
        let keys: Vec<_> = (0..count).map(|n| CachedNote::new(&n.to_string()).unwrap()).collect();
        for keys in keys.chunks(1000) {
            batch(keys.iter().map(|key| key.set(&note)).collect::<Vec<_>>())
                .try_run_blocking(&mut server.connection())
                .unwrap();
        }
        let before = HEAP.allocated();
        let cache = PushCache::connect(server.client()).await.unwrap();
        let mut peak = 0;
        for keys in keys.chunks(50) {
            assert!(
                join_all(keys.iter().map(|key| cache.get(key)))
                    .await
                    .iter()
                    .all(|read| matches!(read, Ok(Some(_))))
            );
            peak = peak.max(HEAP.allocated().saturating_sub(before));
        }
        assert!((MAX_SIZE / 3..MAX_SIZE * 11 / 10).contains(&peak), "{peak} bytes, {cache:?}");
        assert!(cache.stats().bytes <= MAX_SIZE as u64 && cache.stats().entries * 10 <= count);
        // Its memory goes with its background task, and must be gone before the next count.
        drop(cache);
        while server.info("tracking_clients") > 0 {
            tokio::task::yield_now().await;
        }
    }
}

#[tokio::test]
async fn a_subscriber_that_stops_reading_stays_bounded() {
    let _alone = ALONE.lock().await;
    let (server, room) = (Redis::start(), Room::new("r").unwrap());
    let subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    let (message, mut redis) = (Job { n: 1, note: Some("x".repeat(100_000)) }, server.connection());
    let publish = room.publish(&message);
    let before = HEAP.allocated();
    for _ in 0..100 {
        // The confirmation comes behind the messages so far.
        subscriber.subscribe(&room).await.unwrap();
        batch(vec![publish.clone(); 10]).try_run_blocking(&mut redis).unwrap();
    }
    assert!(subscriber.stats().overflowed > 700);
    assert!(HEAP.allocated() - before < 20 << 20, "{} bytes", HEAP.allocated() - before);
}

#[tokio::test]
async fn a_frame_that_expands_without_end_is_refused_in_bounded_memory() {
    let _alone = ALONE.lock().await;
    let (server, key) = (Redis::start(), Archive::new("a").unwrap());
    // Each block of four bytes stands for 128 KiB, which makes 12 GiB.
    let frame =
        [b"\x28\xb5\x2f\xfd\x00\x58".as_slice(), &b"\x02\x00\x10x".repeat(100_000)].concat();
    let mut redis = server.connection();
    redis::cmd("SET").arg(key.as_str()).arg(frame).exec(&mut redis).unwrap();
    HEAP.set_limit(HEAP.allocated() + (8 << 20)).unwrap();
    let read = key.get().run_blocking(&mut redis);
    HEAP.set_limit(usize::MAX).unwrap();
    assert!(read.unwrap_err().to_string().contains("1024"));
}
