//! Channels.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use futures_util::StreamExt;
use keyplan_conformance::prefixed;
use keyplan_conformance::roles::*;
use keyplan_runtime::{Event, Stored, Subscriber, SubscriberOptions, batch};
use keyplan_testkit::{Cluster, Proxy, Redis, Sentinel};
use tokio::task::block_in_place;

use crate::support::*;

pub fn job(n: u32) -> Job {
    Job { n, note: None }
}

fn quick() -> SubscriberOptions {
    SubscriberOptions { heartbeat: Duration::from_millis(300), ..SubscriberOptions::default() }
}

pub fn message<E>(channel: &E, n: u32) -> Event<E, Job>
where
    E: Clone,
{
    Event::Message { channel: channel.clone(), message: job(n) }
}

/// The next message, after any number of gaps.
async fn next_message<E: Stored>(subscriber: &mut Subscriber<E>) -> Event<E, E::Value> {
    loop {
        if let event @ Event::Message { .. } = soon(subscriber.recv()).await {
            return event;
        }
    }
}

#[tokio::test]
async fn an_invalid_message_is_dropped_and_the_next_arrives() {
    let (log, room) = (Log::start(), fresh!(Room));
    let mut redis = connect(&SERVER.client()).await;
    let mut subscriber = Subscriber::<Room>::connect(SERVER.client()).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    for payload in [&b"{\"n\":\"secret\"}"[..], b"\xff", b""] {
        redis::cmd("PUBLISH").arg(&room).arg(payload).exec_async(&mut redis).await.unwrap();
    }
    assert_eq!(room.publish(&job(1)).run(&mut redis).await.unwrap(), 1);
    assert_eq!(soon(subscriber.next()).await, Some(message(&room, 1)));
    assert_eq!((subscriber.stats().invalid, subscriber.stats().messages), (3, 1));
    log.assert_has(&["WARN", "room", "at `n`"]);
}

#[tokio::test]
async fn all_of_an_entry_arrives_once_and_nothing_else_does() {
    let server = Redis::start();
    let mut redis = connect(&server.client()).await;
    let [a, b] = ["a", "b"].map(|id| Room::new(id).unwrap());
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    subscriber.subscribe(&a).await.unwrap();
    subscriber.subscribe_all(Room::channels()).await.unwrap();
    batch((RoomTyping::new("a").unwrap().publish(&true), a.publish(&job(1)), b.publish(&job(2))))
        .run(&mut redis)
        .await
        .2
        .unwrap();
    assert_eq!(
        [soon(subscriber.recv()).await, soon(subscriber.recv()).await],
        [message(&a, 1), message(&b, 2)]
    );
    assert_eq!(subscriber.stats().invalid, 0);

    let [mine, other] =
        ["t*", "tx"].map(|tenant| prefixed::Prefix::new(prefixed::Env::Dev, tenant).unwrap());
    let mut news = Subscriber::<prefixed::News>::connect(server.client()).await.unwrap();
    news.subscribe_all(prefixed::News::channels().with(&mine)).await.unwrap();
    for (prefix, text) in [(&other, "theirs"), (&mine, "mine")] {
        prefixed::News::new(prefix, "x").unwrap().publish(text).run(&mut redis).await.unwrap();
    }
    assert!(matches!(soon(news.recv()).await, Event::Message { message, .. } if message == "mine"));
}

#[tokio::test]
async fn a_long_outage_gives_a_gap_and_then_new_messages() {
    let (mut server, before, during) = (Redis::start(), fresh!(Room), fresh!(Room));
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    subscriber.subscribe(&before).await.unwrap();
    server.kill();
    pause(500).await;
    subscriber.subscribe(&during).await.unwrap();
    server.resume();
    assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    let mut redis = connect(&server.client()).await;
    for room in [&before, &during] {
        assert_eq!(room.publish(&job(1)).run(&mut redis).await.unwrap(), 1);
        assert_eq!(soon(subscriber.recv()).await, message(room, 1));
    }
}

#[tokio::test]
async fn a_silent_connection_gives_a_gap() {
    let (proxy, room) = (Proxy::to(&SERVER), fresh!(Room));
    let mut subscriber = Subscriber::<Room>::connect_with(proxy.client(), quick()).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    proxy.hold(0);
    assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    room.publish(&job(1)).run_blocking(&mut SERVER.connection()).unwrap();
    assert_eq!(next_message(&mut subscriber).await, message(&room, 1));
}

#[tokio::test]
async fn an_overflow_gives_a_gap_after_the_messages_that_fit() {
    let room = fresh!(Room);
    let options = SubscriberOptions { max_queued_bytes: 10_000, ..SubscriberOptions::default() };
    let mut subscriber = Subscriber::<Room>::connect_with(SERVER.client(), options).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    batch((0..1000).map(|n| room.publish(&job(n))).collect::<Vec<_>>())
        .try_run(&mut connect(&SERVER.client()).await)
        .await
        .unwrap();
    // Its confirmation comes behind all those messages.
    subscriber.subscribe(&room).await.unwrap();
    let kept = 1000 - subscriber.stats().overflowed as u32;
    assert!((10..100).contains(&kept) && subscriber.stats().queued_bytes <= 10_000);
    for n in 0..kept {
        assert_eq!(subscriber.recv().await, message(&room, n));
    }
    assert_eq!(subscriber.recv().await, Event::Gap);
}

#[tokio::test]
async fn ten_thousand_channels_come_and_go_on_one_connection() {
    let server = Redis::start();
    let proxy = Proxy::to(&server);
    let rooms: Vec<_> = (0..12_000).map(|n| Room::new(&n.to_string()).unwrap()).collect();
    let mut subscriber = Subscriber::<Room>::connect(proxy.client()).await.unwrap();
    let subscriptions = subscriber.subscriptions();
    for (index, room) in rooms.iter().enumerate() {
        subscriptions.subscribe(room).await.unwrap();
        if let Some(old) = index.checked_sub(10_000) {
            subscriptions.unsubscribe(&rooms[old]).await.unwrap();
        }
    }
    assert_eq!((server.info("pubsub_channels"), proxy.connections()), (10_000, 1));
    proxy.cut_all();
    assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    let publishes: Vec<_> = rooms.iter().zip(0..).map(|(room, n)| room.publish(&job(n))).collect();
    batch(publishes).try_run(&mut connect(&server.client()).await).await.unwrap();
    for n in 2000..12_000 {
        assert_eq!(soon(subscriber.recv()).await, message(&rooms[n as usize], n));
    }
    drop(subscriber);
    eventually("the connection is closed", async || server.info("pubsub_channels") == 0).await;
}

#[tokio::test]
async fn a_refused_subscription_is_an_error_and_harms_no_other() {
    let server = Redis::start();
    server.run("ACL SETUSER default resetchannels &room:open");
    let [open, closed] = ["open", "closed"].map(|id| Room::new(id).unwrap());
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    subscriber.subscribe(&open).await.unwrap();
    assert!(
        subscriber.subscribe(&closed).await.is_err()
            && subscriber.subscribe_all(Room::channels()).await.is_err()
    );
    server.run("CLIENT KILL TYPE pubsub");
    assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    open.publish(&job(1)).run_blocking(&mut server.connection()).unwrap();
    assert_eq!(soon(subscriber.recv()).await, message(&open, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_subscriber_follows_a_sentinel_failover() {
    let (sentinel, room) = (Sentinel::start(), fresh!(Room));
    let mut subscriber =
        Subscriber::<Room>::connect_with(sentinel.client(), quick()).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    block_in_place(|| sentinel.fail_over());
    assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    let mut redis = connect(&sentinel.servers[1].client()).await;
    eventually("the new primary has it", async || {
        room.publish(&job(1)).run(&mut redis).await.unwrap() == 1
    })
    .await;
    assert_eq!(next_message(&mut subscriber).await, message(&room, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn subscribers_carry_on_when_a_slot_moves() {
    let cluster = Cluster::start();
    let mut redis = cluster.client().get_async_connection().await.unwrap();
    let (room, shards) = (fresh!(Room), (0..10).map(|_| fresh!(Shard)).collect::<Vec<_>>());
    let mut classic = Subscriber::<Room>::connect(cluster.client()).await.unwrap();
    let mut sharded = Subscriber::<Shard>::connect(cluster.client()).await.unwrap();
    classic.subscribe(&room).await.unwrap();
    for shard in &shards {
        sharded.subscribe(shard).await.unwrap();
    }
    for n in 0..2 {
        room.publish(&job(n)).run(&mut redis).await.unwrap();
        assert_eq!(soon(classic.recv()).await, message(&room, n));
        for shard in &shards {
            eventually("it is heard", async || {
                shard.publish(&job(n)).run(&mut redis).await.unwrap() == 1
            })
            .await;
            assert_eq!(next_message(&mut sharded).await, message(shard, n));
        }
        block_in_place(|| [room.slot(), shards[0].slot()].map(|slot| cluster.move_slot(slot)));
        assert_eq!(soon(sharded.recv()).await, Event::Gap);
        // Both moves must have been seen before the next round publishes.
        pause(1500).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn redis_cli_is_understood_and_understands() {
    let room = fresh!(Room);
    let cli = |arguments: &[&str]| {
        Command::new("redis-cli")
            .args(["-p", &SERVER.port().to_string()])
            .args(arguments)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut subscriber = Subscriber::<Room>::connect(SERVER.client()).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    cli(&["PUBLISH", room.as_str(), r#"{ "note": null, "n": 1 }"#]).wait().unwrap();
    assert_eq!(soon(subscriber.recv()).await, message(&room, 1));

    let mut listener = cli(&["SUBSCRIBE", room.as_str()]);
    let mut lines = BufReader::new(listener.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.nth(2).unwrap(), "1");
    room.publish(&Job { n: 2, note: Some("é".into()) })
        .run_blocking(&mut SERVER.connection())
        .unwrap();
    assert_eq!(lines.nth(2).unwrap(), r#"{"n":2,"note":"é"}"#);
    listener.kill().and_then(|()| listener.wait()).unwrap();

    let jobs = fresh!(Jobs);
    cli(&["XADD", jobs.as_str(), "1-1", "note", "from the prompt", "n", "3"]).wait().unwrap();
    let id = jobs.append(&job(4)).run_blocking(&mut SERVER.connection()).unwrap();
    let entries = jobs.range(.., 1).run_blocking(&mut SERVER.connection()).unwrap();
    assert_eq!(entries[0].1, Ok(Job { n: 3, note: Some("from the prompt".into()) }));
    let printed = cli(&["XRANGE", jobs.as_str(), "2", "+"]).wait_with_output().unwrap().stdout;
    assert_eq!(String::from_utf8(printed).unwrap(), format!("{id}\nn\n4\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn one_subscriber_hears_several_entries() {
    let (server, cluster) = (Redis::start(), Cluster::start());
    for target in [keyplan_runtime::Server::from(server.client()), cluster.client().into()] {
        let db = keyplan_runtime::Db::connect(target).await.unwrap();
        let (room, typing, shard) = (fresh!(Room), fresh!(RoomTyping), fresh!(Shard));
        let mut subscriber = Subscriber::<AnyChannel>::connect(&db).await.unwrap();
        subscriber.subscribe(&shard.clone().into()).await.unwrap();
        // The glob of the first also matches the channels of the second.
        subscriber.subscribe_all_of(Room::channels()).await.unwrap();
        subscriber.subscribe_all_of(RoomTyping::channels()).await.unwrap();
        for (publish, channel, message) in [
            (typing.publish(&true), typing.into(), AnyChannelMessage::RoomTyping(true)),
            (room.publish(&job(1)), room.into(), AnyChannelMessage::Room(job(1))),
            (shard.publish(&job(2)), shard.into(), AnyChannelMessage::Shard(job(2))),
        ] {
            publish.run(&db).await.unwrap();
            assert_eq!(soon(subscriber.recv()).await, Event::Message { channel, message });
        }
        assert!(server.call::<String>("CLIENT LIST TYPE pubsub").lines().count() <= 1);
    }
}

#[tokio::test]
async fn a_narrow_selection_works_under_an_acl_for_the_whole_entry() {
    let server = Redis::start();
    server.run("ACL SETUSER default resetchannels &room:*");
    let [a, b] = ["a", "b"].map(|id| Room::new(id).unwrap());
    let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
    for (id, room) in [("a", &a), ("b", &b)] {
        subscriber.subscribe_all(Room::channels().with(id)).await.unwrap();
        for reconnects in [true, false] {
            for room in [&a, &b] {
                room.publish(&job(1)).run_blocking(&mut server.connection()).unwrap();
            }
            assert_eq!(soon(subscriber.recv()).await, message(room, 1));
            // Its confirmation comes behind those messages.
            subscriber.subscribe(&fresh!(Room)).await.unwrap();
            if reconnects {
                server.run("CLIENT KILL TYPE pubsub");
                assert_eq!(soon(subscriber.recv()).await, Event::Gap);
            }
        }
        subscriber.unsubscribe_all(Room::channels().with(id)).await.unwrap();
    }
}

#[tokio::test]
async fn selections_stand_side_by_side_until_each_is_dropped() {
    // Under this ACL, all of them are heard through one glob.
    for channels in ["allchannels", "resetchannels &room:*"] {
        let server = Redis::start();
        server.run(&format!("ACL SETUSER default {channels}"));
        let mut subscriber = Subscriber::<Room>::connect(server.client()).await.unwrap();
        let (changes, last) = (subscriber.subscriptions(), Room::new("last").unwrap());
        changes.subscribe(&last).await.unwrap();
        let mut heard = async || {
            for id in ["a", "b", "c", "last"] {
                server.run(&format!(r#"PUBLISH room:{id} {{"n":1}}"#));
            }
            let mut ids = String::new();
            while let Event::Message { channel, .. } = soon(subscriber.recv()).await
                && channel != last
            {
                ids += channel.params();
            }
            ids
        };
        changes.subscribe_all(Room::channels().with("a")).await.unwrap();
        changes.subscribe_all(Room::channels().with("b")).await.unwrap();
        assert_eq!(heard().await, "ab");
        changes.subscribe_all(Room::channels()).await.unwrap();
        assert_eq!(heard().await, "abc");
        changes.unsubscribe_all(Room::channels().with("a")).await.unwrap();
        assert_eq!(heard().await, "abc");
        changes.unsubscribe_all(Room::channels()).await.unwrap();
        assert_eq!(heard().await, "b");
        changes.unsubscribe_all(Room::channels().with("b")).await.unwrap();
        assert_eq!((heard().await, server.info("pubsub_patterns")), (String::new(), 0));
    }
}

#[tokio::test]
async fn a_flood_of_invalid_messages_is_logged_once_in_ten_seconds() {
    let (log, typing, started) = (Log::start(), fresh!(RoomTyping), std::time::Instant::now());
    let mut subscriber = Subscriber::<RoomTyping>::connect(SERVER.client()).await.unwrap();
    subscriber.subscribe(&typing).await.unwrap();
    for payload in ["maybe"; 50].into_iter().chain(["true"]) {
        SERVER.run(&format!("PUBLISH {typing} {payload}"));
    }
    soon(subscriber.recv()).await;
    let lines = log.count(&["room_typing", "invalid message"]) as u64;
    assert_eq!(subscriber.stats().invalid, 50);
    assert!((1..=1 + started.elapsed().as_secs() / 10).contains(&lines), "{lines} lines");
}
