//! Meters.

use std::num::NonZeroU64;

use keyplan_conformance::roles::*;
use keyplan_runtime::ErrorKind;
use keyplan_runtime::v2::key::Companion;
use keyplan_testkit::{Cluster, Proxy, Redis};

use crate::support::*;

const MAX: u64 = i64::MAX as u64;
const THOUSAND: NonZeroU64 = NonZeroU64::new(1000).unwrap();

everywhere!(
    counting,
    results_are_exact,
    an_invalid_count_changes_nothing,
    a_repeat_counts_once,
    receipts_expire
);

async fn counting(redis: &Anywhere) {
    let meter = fresh!(Usage);
    assert_eq!(meter.get().run(redis).await.unwrap(), 0);
    assert_eq!(meter.subtract(1).run(redis).await.unwrap().taken, 0);
    redis.send(format!("SET {meter} 5")).await;
    assert_eq!(meter.add(1).run(redis).await.unwrap().total, 6);
    assert!(redis.millis_left(&meter).await > 0);
    let (within, over) = (
        meter.add_within(4, 10).run(redis).await.unwrap(),
        meter.add_within(1, 10).run(redis).await.unwrap(),
    );
    assert_eq!((within.accepted, within.total, over.accepted, over.total), (true, 10, false, 10));
    let due = meter.settle(1240, THOUSAND).run(redis).await.unwrap();
    assert_eq!((due.units, due.remainder, due.replayed), (1, 250, false));
    assert_eq!(meter.subtract(50).run(redis).await.unwrap().total, 200);
    let floored = meter.subtract(u64::MAX).run(redis).await.unwrap();
    assert_eq!((floored.taken, floored.total, meter.get().run(redis).await.unwrap()), (200, 0, 0));
    meter.add(3).run(redis).await.unwrap();
    assert_eq!(
        (
            meter.reset().run(redis).await.unwrap().previous,
            meter.exists().run(redis).await.unwrap()
        ),
        (3, false)
    );

    let rate = fresh!(Rate);
    redis.send(format!("SET {rate} 1 PX 100000")).await;
    assert_eq!(rate.add(1).run(redis).await.unwrap().total, 2);
    assert!((1..=100_000).contains(&redis.millis_left(&rate).await));
    assert!(
        !redis.call::<bool>(format!("EXISTS {}", Companion::Receipts.key(rate.as_str()))).await
    );
}

async fn results_are_exact(redis: &Anywhere) {
    let meter = fresh!(Rate);
    redis.send(format!("SET {meter} 9007199254740992")).await;
    assert_eq!(meter.add(1).run(redis).await.unwrap().total, 9_007_199_254_740_993);
    assert_eq!(meter.add(MAX).run(redis).await.unwrap_err().kind(), ErrorKind::OutOfRange);
    assert_eq!(meter.add(MAX + 1).run(redis).await.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert_eq!(redis.call::<String>(format!("GET {meter}")).await, "9007199254740993");

    let mut random = fastrand::Rng::with_seed(1);
    let mut count = 9_007_199_254_740_993_u64;
    for _ in 0..400 {
        let mut number = || {
            [random.u64(..=MAX) >> random.u32(..63), MAX, 999_999_999, 1_000_000_000]
                [random.usize(..10).saturating_sub(6)]
        };
        let (amount, bound) = (number(), number().max(1));
        match random.u8(..4) {
            0 if count + amount > MAX => assert!(meter.add(amount).run(redis).await.is_err()),
            0 => count = meter.add(amount).run(redis).await.unwrap().total,
            1 => count = meter.add_within(amount, bound).run(redis).await.unwrap().total,
            2 => count = meter.subtract(amount).run(redis).await.unwrap().total,
            _ => {
                count = meter
                    .settle(amount, NonZeroU64::new(bound).unwrap())
                    .run(redis)
                    .await
                    .unwrap()
                    .remainder
            }
        }
        // The result is worked out in Rust and the stored count in Lua.
        assert_eq!(meter.get().run(redis).await.unwrap(), count, "after {amount} and {bound}");
    }
}

async fn an_invalid_count_changes_nothing(redis: &Anywhere) {
    let meter = fresh!(Usage);
    for stored in ["-1", "1e3", "0x10", "nan", "01", "1.0", "9223372036854775808", ""] {
        redis.send(format!("SET {meter} {stored}")).await;
        assert_eq!(
            meter.add(1).run(redis).await.unwrap_err().kind(),
            ErrorKind::InvalidValue,
            "{stored}"
        );
        assert_eq!(meter.get().run(redis).await.unwrap_err().kind(), ErrorKind::InvalidValue);
        assert_eq!(redis.call::<String>(format!("GET {meter}")).await, stored);
    }
    meter.delete().run(redis).await.unwrap();
    redis.send(format!("RPUSH {meter} 1")).await;
    assert_eq!(meter.add(1).run(redis).await.unwrap_err().kind(), ErrorKind::WrongStructure);
}

async fn a_repeat_counts_once(redis: &Anywhere) {
    let meter = fresh!(Usage);
    let add = meter.add(900);
    assert_eq!(
        [add.run(redis).await.unwrap().replayed, add.run(redis).await.unwrap().replayed],
        [false, true]
    );
    for replayed in [false, true] {
        let due = meter.settle(600, THOUSAND).with_id("request 1").run(redis).await.unwrap();
        assert_eq!((due.units, due.remainder, due.replayed), (1, 500, replayed));
    }
    assert_eq!(
        meter.settle(601, THOUSAND).with_id("request 1").run(redis).await.unwrap_err().kind(),
        ErrorKind::IdReused
    );
    assert_eq!(meter.add(1).with_id("request 1").run(redis).await.unwrap().total, 501);
    assert_eq!(
        meter.add(1).with_id("").run(redis).await.unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    let reset = meter.reset();
    assert_eq!(
        [reset.run(redis).await.unwrap().previous, reset.run(redis).await.unwrap().previous],
        [501; 2]
    );
    assert!(
        (1..=300_000).contains(&redis.millis_left(&Companion::Receipts.key(meter.as_str())).await)
    );
}

async fn receipts_expire(redis: &Anywhere) {
    let meter = fresh!(Forgetful);
    let receipts = Companion::Receipts.key(meter.as_str());
    let first = meter.add(1);
    first.run(redis).await.unwrap();
    pause(120).await;
    assert!(!first.run(redis).await.unwrap().replayed);
    // Under steady use the key never expires, so old receipts must go one by one.
    let expired: String = (0..200).map(|n| format!(" old{n} 1")).collect();
    let adds: Vec<_> = (0..400).map(|_| meter.add(1)).collect();
    redis.send(format!("DEL {receipts}")).await;
    redis.send(format!("HSET {receipts}{expired}")).await;
    keyplan_runtime::transaction(adds).run(redis).await.unwrap();
    assert!(redis.call::<u32>(format!("HLEN {receipts}")).await < 450);
}

/// Sixteen tasks settle 100 amounts each, and repeat an operation until they learn its result.
async fn settle_together<C: Connection, F: Future<Output = Option<C>> + Send>(
    connect: impl Fn() -> F + Clone + Send + 'static,
    mut disturb: impl FnMut(),
) -> u64 {
    let meter = fresh!(Usage);
    let settle = |task: u64| {
        let (meter, connect) = (meter.clone(), connect.clone());
        tokio::spawn(async move {
            let (mut units, mut replays, mut redis) = (0, 0, None);
            for round in 0..100 {
                let operation = meter.settle(task * 37 + round, THOUSAND);
                let due = loop {
                    let Some(connection) = &mut redis else {
                        redis = connect().await;
                        continue;
                    };
                    match operation.run(connection).await {
                        Ok(due) => break due,
                        Err(error) => assert!(error.is_outcome_unknown(), "{error}"),
                    }
                    redis = None;
                };
                (units, replays) = (units + due.units, replays + u64::from(due.replayed));
            }
            (units, replays)
        })
    };
    let tasks: Vec<_> = (0..16).map(settle).collect();
    while !tasks.iter().all(tokio::task::JoinHandle::is_finished) {
        disturb();
        pause(5).await;
    }
    let results: Vec<_> = futures_util::future::try_join_all(tasks).await.unwrap();
    let mut left = None;
    while left.is_none() {
        let Some(mut redis) = connect().await else { continue };
        left = meter.get().run(&mut redis).await.ok();
    }
    let total: u64 = (0..16).flat_map(|task| (0..100).map(move |round| task * 37 + round)).sum();
    assert_eq!(
        (results.iter().map(|result| result.0).sum::<u64>(), left),
        (total / 1000, Some(total % 1000))
    );
    results.iter().map(|result| result.1).sum()
}

#[tokio::test(flavor = "multi_thread")]
async fn sixteen_tasks_lose_and_double_nothing_when_replies_are_dropped() {
    let server = Redis::start();
    let proxy = Proxy::to(&server);
    let client = proxy.client();
    let connect = move || {
        let client = client.clone();
        async move { client.get_multiplexed_async_connection().await.ok() }
    };
    let replays = settle_together(connect, || {
        proxy.drop_next_reply();
        server.run("SCRIPT FLUSH");
    });
    assert!(replays.await > 0 && proxy.dropped() > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn sixteen_tasks_lose_and_double_nothing_when_the_cluster_client_resends() {
    let cluster = Cluster::start();
    let redis = cluster.client().get_async_connection().await.unwrap();
    let mut rounds = 0;
    settle_together(
        move || std::future::ready(Some(redis.clone())),
        || {
            rounds += 1;
            for node in cluster.nodes.iter().filter(|_| rounds % 4 == 1 && rounds < 20) {
                node.run("CLIENT KILL TYPE normal");
                node.run("SCRIPT FLUSH");
            }
        },
    )
    .await;
}
