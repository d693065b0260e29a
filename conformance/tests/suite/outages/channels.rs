//! Subscribers under reconnects, cancellations, refusals and overflows.

use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::join_all;
use keyplan_conformance::roles::*;
use keyplan_runtime::{Event, Subscriber, SubscriberOptions, batch};
use keyplan_testkit::{Cluster, Proxy, Redis};

use crate::pubsub::{job, message};
use crate::support::*;

fn rooms(count: usize) -> Vec<Room> {
    (0..count).map(|n| Room::new(&n.to_string()).unwrap()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_gap_comes_only_when_every_subscription_stands() {
    let (server, rooms) = (Redis::start(), rooms(20_000));
    let proxy = Proxy::to(&server);
    let mut subscriber = Subscriber::<Room>::connect(proxy.client()).await.unwrap();
    for wave in rooms.chunks(1000) {
        let results = join_all(wave.iter().map(|room| subscriber.subscribe(room))).await;
        assert!(results.iter().all(Result::is_ok));
    }
    let redis = connect(&server.client()).await;
    proxy.limit_bandwidth(Some(1_300_000));
    for _ in 0..2 {
        redis.send("CLIENT KILL TYPE pubsub").await;
        assert_eq!(soon(subscriber.recv()).await, Event::Gap);
        let sample: Vec<_> = rooms.iter().step_by(200).collect();
        let publishes: Vec<_> = sample.iter().map(|room| room.publish(&job(1))).collect();
        let heard = batch(publishes).run(&redis).await;
        assert_eq!(heard.into_iter().map(Result::unwrap).sum::<u64>(), 100);
        for room in sample {
            assert_eq!(soon(subscriber.recv()).await, message(room, 1));
        }
    }
}

#[tokio::test]
async fn a_cancelled_change_can_be_repeated() {
    let (server, rooms) = (Redis::start(), rooms(20));
    let subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    for room in &rooms {
        let _ = subscriber.subscribe(room).now_or_never();
        subscriber.subscribe(room).await.unwrap();
    }
    assert_eq!(server.info("pubsub_channels"), 20);
    for room in &rooms {
        let _ = subscriber.unsubscribe(room).now_or_never();
        subscriber.unsubscribe(room).await.unwrap();
    }
    assert_eq!(server.info("pubsub_channels"), 0);
}

#[tokio::test]
async fn a_change_that_is_never_polled_again_holds_up_no_other() {
    let (server, rooms) = (Redis::start(), rooms(2));
    let subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    let mut stalled = pin!(subscriber.subscribe(&rooms[0]));
    let _ = stalled.as_mut().now_or_never();
    promptly(subscriber.subscribe(&rooms[1])).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn leaving_a_sharded_channel_costs_no_gap() {
    let (server, cluster) = (Redis::start(), Cluster::start());
    let on_one = Subscriber::<Shard>::connect(server.client()).await.unwrap();
    check(on_one, connect(&server.client()).await).await;
    let on_three = Subscriber::<Shard>::connect(cluster.client()).await.unwrap();
    check(on_three, cluster.client().get_async_connection().await.unwrap()).await;

    async fn check(mut subscriber: Subscriber<Shard>, redis: impl Connection) {
        let (kept, left) = (fresh!(Shard), fresh!(Shard));
        subscriber.subscribe(&kept).await.unwrap();
        for n in 0..3 {
            subscriber.subscribe(&left).await.unwrap();
            subscriber.unsubscribe(&left).await.unwrap();
            assert_eq!(left.publish(&job(n)).run(&redis).await.unwrap(), 0);
            assert_eq!(kept.publish(&job(n)).run(&redis).await.unwrap(), 1);
            assert_eq!(soon(subscriber.recv()).await, message(&kept, n));
        }
    }
}

#[tokio::test]
async fn a_command_that_the_server_lacks_is_an_error_and_harms_no_other() {
    let (server, room) = (Redis::with("rename-command PSUBSCRIBE \"\""), fresh!(Room));
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    assert!(subscriber.subscribe_all(Room::channels()).await.is_err());
    room.publish(&job(1)).run_blocking(&mut server.connection()).unwrap();
    assert_eq!(soon(subscriber.recv()).await, message(&room, 1));
}

#[tokio::test]
async fn a_channel_that_is_refused_later_silences_no_other_and_comes_back() {
    let (log, server, rooms) = (Log::start(), Redis::start(), rooms(2));
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    for room in &rooms {
        subscriber.subscribe(room).await.unwrap();
    }
    // The server closes a connection that listens to a channel which it may no longer hear.
    server.run("ACL SETUSER default resetchannels &room:0");
    for room in &rooms {
        assert_eq!(promptly(subscriber.recv()).await, Event::Gap);
        server.run("ACL SETUSER default allchannels");
        room.publish(&job(1)).run_blocking(&mut server.connection()).unwrap();
        assert_eq!(soon(subscriber.recv()).await, message(room, 1));
    }
    log.assert_has(&["ERROR", "room", "NOPERM"]);
}

#[tokio::test]
async fn a_selection_loses_no_message_that_was_queued_before_it() {
    let (server, room) = (Redis::start(), fresh!(Room));
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    for n in 0..3 {
        room.publish(&job(n)).run_blocking(&mut server.connection()).unwrap();
        subscriber.subscribe_all(Room::channels()).await.unwrap();
    }
    for n in 0..3 {
        assert_eq!(soon(subscriber.recv()).await, message(&room, n));
    }
}

#[tokio::test]
async fn one_overflow_gives_one_gap() {
    let (room, redis) = (fresh!(Room), connect(&SERVER.client()).await);
    let options = SubscriberOptions { max_queued_bytes: 10_000, ..SubscriberOptions::default() };
    let mut subscriber = Subscriber::<Room>::connect_with(SERVER.client(), options).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    // For 40 rounds the reader falls behind. Then it takes five events for each new message, and ten
    // more come during each catch-up.
    let mut owed = 100;
    for round in 0..150 {
        batch(vec![room.publish(&job(1)); owed]).try_run(&redis).await.unwrap();
        // Its confirmation comes behind those messages.
        subscriber.subscribe(&room).await.unwrap();
        let taken;
        (owed, taken) = if round < 40 { (2, 1) } else { (1, 5) };
        if (0..taken).any(|_| subscriber.recv().now_or_never() == Some(Event::Gap)) {
            owed = 10;
        }
    }
    assert_eq!((subscriber.stats().gaps, subscriber.stats().queued_bytes), (1, 0));
}

#[tokio::test]
async fn a_full_server_silences_no_channel_and_a_new_one_stands_when_it_can() {
    let (server, rooms) = (Redis::start(), rooms(2));
    let publish =
        |room: &Room| room.publish(&job(1)).run_blocking(&mut server.connection()).unwrap();
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    subscriber.subscribe(&rooms[0]).await.unwrap();
    server.run("CONFIG SET maxmemory 1");
    subscriber.subscribe(&rooms[1]).await.unwrap();
    assert_eq!(publish(&rooms[0]), 1);
    assert_eq!(soon(subscriber.recv()).await, message(&rooms[0], 1));
    // Only some servers refuse a subscription while they are full.
    let was_refused = server.info("pubsub_channels") == 1;
    server.run("CONFIG SET maxmemory 0");
    if was_refused {
        assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    }
    assert_eq!(publish(&rooms[1]), 1);
    assert_eq!(soon(subscriber.recv()).await, message(&rooms[1], 1));
}

#[tokio::test]
async fn a_server_that_becomes_a_replica_is_heard_after_a_gap() {
    let (server, room) = (Redis::start(), fresh!(Room));
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    server.run(&format!("REPLICAOF 127.0.0.1 {}", keyplan_testkit::free_port()));
    assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    room.publish(&job(1)).run_blocking(&mut server.connection()).unwrap();
    assert_eq!(soon(subscriber.recv()).await, message(&room, 1));
}

#[tokio::test]
async fn a_subscription_on_a_busy_server_stands_after_a_gap() {
    let (server, room) = (Redis::with("busy-reply-threshold 1"), fresh!(Room));
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    let (mut looping, mut other) = (server.connection(), server.connection());
    let script = redis::cmd("EVAL").arg("while true do end").arg(0).get_packed_command();
    looping.send_packed_command(&script).unwrap();
    eventually("it is busy", async || redis::cmd("PING").exec(&mut other).is_err()).await;
    subscriber.subscribe(&room).await.unwrap();
    redis::cmd("SCRIPT").arg("KILL").exec(&mut other).unwrap();
    assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    assert_eq!(room.publish(&job(1)).run_blocking(&mut other).unwrap(), 1);
}
