//! Meters under random amounts and lost replies. The scenarios have the rest.

use std::num::NonZeroU64;

use keyplan_conformance::roles::*;
use keyplan_testkit::{Cluster, Proxy, Redis};

use crate::support::*;

const MAX: u64 = i64::MAX as u64;
const THOUSAND: NonZeroU64 = NonZeroU64::new(1000).unwrap();

#[tokio::test]
async fn results_are_exact() {
    let (redis, meter) = (&Anywhere::db().await, fresh!(Rate));
    let mut random = fastrand::Rng::with_seed(1);
    let mut count = 0;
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
