//! Consuming and subscribing, beside the same work written with `redis` and `serde_json`.
//! Each time is for one event, on tokio's default runtime.

use std::hint::black_box;
use std::time::Instant;

use futures_util::StreamExt;
use keyplan_runtime::{Event as Heard, Op, Subscriber, batch};
use keyplan_testkit::Redis;
use redis::AsyncCommands;
use redis::streams::{StreamId, StreamReadOptions, StreamReadReply};
use tokio::runtime::Runtime;

use crate::peers::{self, Checked};
use crate::samples::{self, several};
use crate::shapes::*;
use crate::timing::compare_runs;

const EVENTS: usize = 20_000;

pub fn run() {
    let (server, runtime) = (Redis::start(), Runtime::new().unwrap());
    // A service does its work in tasks, not on the thread that started the runtime.
    let timed = |count: usize, work: std::pin::Pin<Box<dyn Future<Output = ()> + Send>>| {
        let start = Instant::now();
        runtime.block_on(runtime.spawn(work)).unwrap();
        start.elapsed().as_secs_f64() / count as f64
    };

    macro_rules! consume {
        ($case:literal, $target:literal, $entry:ident, $events:expr, $decode:expr) => {
            let appends: Vec<_> = $events.iter().map(|event| $entry::new().append(event)).collect();
            batch(appends).try_run_blocking(&mut server.connection()).unwrap();
            let rewind = || {
                server.run(&format!("XGROUP DESTROY {} readers", $entry::new()));
                server.run(&format!("XGROUP CREATE {} readers 0", $entry::new()));
                server.client()
            };
            let ours = |client: redis::Client| async move {
                let (done, mut left) = (tokio::sync::Notify::new(), EVENTS);
                let handler = |_, event| {
                    black_box(event);
                    left -= 1;
                    if left == 0 {
                        done.notify_one();
                    }
                    async { Ok(()) }
                };
                $entry::new()
                    .consumer($entry::READERS, client)
                    .await
                    .unwrap()
                    .run(done.notified(), handler)
                    .await
                    .unwrap();
            };
            compare_runs(
                $case,
                "`StreamReadReply`",
                $target,
                9,
                || timed(EVENTS, Box::pin(ours(rewind()))),
                || {
                    timed(
                        EVENTS,
                        Box::pin(consume_by_hand(rewind(), $entry::new().to_string(), $decode)),
                    )
                },
            );
        };
    }
    consume!(
        "consume, small entries",
        1.5,
        Events,
        several(EVENTS, samples::event),
        peers::Event::from_entry
    );
    let placed = |random: &mut fastrand::Rng| Placed {
        order_id: random.u64(..1 << 40),
        order: samples::order(random, 15),
    };
    consume!("consume, 1.6 KB", 2.0, Placements, several(EVENTS, placed), |entry| {
        entry
            .get::<u64>("orderId")
            .zip(peers::Order::from_serde_json(&entry.get::<Vec<u8>>("order")?))
    });

    macro_rules! subscribe {
        ($case:literal, $entry:ident, $type:ident, $name:literal, $messages:expr) => {
            let publishes: Vec<Op<u64>> = $messages
                .iter()
                .zip(0..)
                .map(|(message, n)| $entry::new(n % 50).publish(message))
                .collect();
            let (count, mut publisher) = (publishes.len(), server.connection());
            // The messages wait in the server and the socket, so that publishing is not timed.
            let mut publish_then =
                |runtime: &Runtime, receive: std::pin::Pin<Box<dyn Future<Output = ()>>>| {
                    batch(publishes.clone()).try_run_blocking(&mut publisher).unwrap();
                    let start = Instant::now();
                    runtime.block_on(receive);
                    start.elapsed().as_secs_f64() / count as f64
                };
            let publish_then = std::cell::RefCell::new(&mut publish_then);
            let ours = || {
                let runtime = crate::timing::one_thread();
                let mut subscriber =
                    runtime.block_on(Subscriber::<$entry>::connect(server.client())).unwrap();
                runtime.block_on(subscriber.subscribe_all($entry::channels())).unwrap();
                publish_then.borrow_mut()(
                    &runtime,
                    Box::pin(async move {
                        for _ in 0..count {
                            assert!(matches!(
                                black_box(subscriber.recv().await),
                                Heard::Message { .. }
                            ));
                        }
                    }),
                )
            };
            let theirs = || {
                let runtime = crate::timing::one_thread();
                let mut pubsub = runtime.block_on(server.client().get_async_pubsub()).unwrap();
                runtime.block_on(pubsub.psubscribe(concat!($name, "*"))).unwrap();
                publish_then.borrow_mut()(
                    &runtime,
                    Box::pin(async move {
                        let mut messages = pubsub.into_on_message().take(count);
                        while let Some(message) = messages.next().await {
                            let id: u64 = message
                                .get_channel_name()
                                .strip_prefix($name)
                                .unwrap()
                                .parse()
                                .unwrap();
                            black_box((
                                id,
                                peers::$type::from_serde_json(message.get_payload_bytes()).unwrap(),
                            ));
                        }
                    }),
                )
            };
            compare_runs($case, "`aio::PubSub`", 1.0, 15, ours, theirs);
        };
    }
    subscribe!(
        "subscribe, 120 B",
        SessionChanged,
        Session,
        "sessions:",
        several(EVENTS, samples::session)
    );
    subscribe!(
        "subscribe, 1.6 KB",
        OrderChanged,
        Order,
        "orders:",
        several(4000, |random| samples::order(random, 15))
    );
}

async fn consume_by_hand<T>(
    client: redis::Client,
    stream: String,
    decode: fn(&StreamId) -> Option<T>,
) {
    let mut redis = client.get_multiplexed_async_connection().await.unwrap();
    let options = StreamReadOptions::default().group("readers", "one").count(100).block(100);
    for _ in 0..EVENTS / 100 {
        let reply: StreamReadReply =
            redis.xread_options(&[&stream], &[">"], &options).await.unwrap();
        let entries = &reply.keys[0].ids;
        entries.iter().for_each(|entry| drop(black_box(decode(entry).unwrap())));
        redis
            .xack::<_, _, _, ()>(
                &stream,
                "readers",
                &entries.iter().map(|entry| &entry.id).collect::<Vec<_>>(),
            )
            .await
            .unwrap();
    }
}
