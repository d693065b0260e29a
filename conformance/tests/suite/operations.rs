//! What is particular to Rust in the one-shot operations. The scenarios have the rest.

use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::v3::key::slot;
use keyplan_runtime::{Db, StreamId, batch};
use keyplan_testkit::{Proxy, Redis, Sentinel};

use crate::support::*;

#[tokio::test]
async fn a_db_blocks_on_the_server_and_a_cancelled_pop_takes_nothing() {
    let (server, queue) = (Redis::start(), fresh!(Queue));
    let db = Db::connect(server.client()).await.unwrap();
    let pop = queue.pop_front_within(Duration::from_secs(60));
    tokio::select! {
        _ = pop.run(&db) => panic!("the list is empty"),
        () = eventually("it blocks", async || server.info("blocked_clients") == 1) => {}
    }
    eventually("it has gone", async || server.info("blocked_clients") == 0).await;
    queue.push_back(&1).run(&db).await.unwrap();
    assert_eq!(pop.run(&db).await.unwrap(), Some(1));
}

#[tokio::test]
async fn a_list_that_shifts_too_far_between_pages_is_read_again() {
    let (redis, queue) = (&Anywhere::db().await, fresh!(Queue));
    let numbers = Vec::from_iter(10_000..12_000_u32);
    queue.push_back_all(&numbers).run(redis).await.unwrap();
    let mut rest = queue.items();
    rest.next(redis).await.unwrap();
    batch(vec![queue.push_front(&0); 600]).try_run(redis).await.unwrap();
    assert_eq!(rest.run(redis).await.unwrap(), [vec![0; 600], numbers].concat());
}

#[test]
fn a_stream_id_is_two_plain_numbers() {
    assert_eq!("17-0".parse::<StreamId>().unwrap().to_string(), "17-0");
    for text in ["", "1", "1-", "-1", "1-2-3", "*", "01-0"] {
        assert!(text.parse::<StreamId>().is_err(), "{text}");
    }
}

#[test]
fn slots_are_those_of_the_server() {
    for key in ["A}B{C", "foo{}{bar}", "foo{bar}{zap}", "{{a}}", "é{"] {
        assert_eq!(
            slot(key.as_bytes()),
            CLUSTER.nodes[0].call::<u16>(&format!("CLUSTER KEYSLOT {key}")),
            "{key}"
        );
    }
}

#[test]
fn blocking_connections_work_too() {
    fn check(redis: &mut impl redis::ConnectionLike) {
        let (tenant, usage, members) = (unique(), fresh!(Usage), fresh!(Members));
        let keys: Vec<_> =
            (0..20).map(|n| Document::new(&tenant, &n.to_string()).unwrap()).collect();
        let writes: Vec<_> = keys.iter().map(|key| key.set(&3)).collect();
        let (written, added) = keyplan_runtime::batch((writes, usage.add(2))).run_blocking(redis);
        assert!(written.iter().all(Result::is_ok) && added.unwrap().total == 2);
        assert_eq!(keyplan_runtime::get_many(&keys).run_blocking(redis).unwrap(), [Some(3); 20]);
        assert_eq!(Document::keys().with(&tenant).run_blocking(redis).unwrap().len(), 20);
        let (_, count) = keyplan_runtime::transaction((members.add(&1), members.len()))
            .run_blocking(redis)
            .unwrap();
        assert_eq!((count.unwrap(), members.members().run_blocking(redis).unwrap()), (1, vec![1]));
        assert_eq!(members.members().next_blocking(redis).unwrap(), Some(vec![1]));
        assert_eq!(usage.add(1).run_blocking(redis).unwrap().total, 3);
        let balance = fresh!(Balance);
        assert_eq!(balance.get_or_load_blocking(redis, || Ok::<_, ()>(4)).unwrap(), 4);
        assert_eq!(balance.get().run_blocking(redis).unwrap(), Some(4));
    }
    check(&mut SERVER.connection());
    check(&mut CLUSTER.connection());
}

#[tokio::test]
async fn managers_pools_and_sentinel_connections_work_too() {
    async fn check(redis: &mut impl redis::aio::ConnectionLike) {
        let (usage, balance) = (fresh!(Usage), fresh!(Balance));
        let (added, _) =
            keyplan_runtime::batch((usage.add(2), balance.set(&1))).run(&mut *redis).await;
        assert_eq!(
            (added.unwrap().total, balance.get().run(&mut *redis).await.unwrap()),
            (2, Some(1))
        );
        assert!(Balance::keys().run(redis).await.unwrap().contains(&balance));
    }
    check(&mut SERVER.client().get_connection_manager().await.unwrap()).await;
    let runtime = Some(deadpool_redis::Runtime::Tokio1);
    check(
        &mut deadpool_redis::Config::from_url(SERVER.url())
            .create_pool(runtime)
            .unwrap()
            .get()
            .await
            .unwrap(),
    )
    .await;
    let urls: Vec<_> = CLUSTER.nodes.iter().map(|node| node.url()).collect();
    check(
        &mut deadpool_redis::cluster::Config::from_urls(urls)
            .create_pool(runtime)
            .unwrap()
            .get()
            .await
            .unwrap(),
    )
    .await;
    let sentinel = Sentinel::start();
    check(&mut sentinel.client().get_async_connection().await.unwrap()).await;
}

#[tokio::test]
async fn a_listing_on_one_node_of_a_cluster_is_an_error_and_not_a_part() {
    assert!(Document::keys().run(&mut connect(&CLUSTER.nodes[0].client()).await).await.is_err());
}

#[tokio::test]
async fn a_timeout_says_that_the_outcome_is_unknown() {
    let (proxy, key) = (Proxy::to(&SERVER), fresh!(Balance));
    let mut redis = connect(&proxy.client()).await;
    redis.set_response_timeout(Duration::from_millis(50));
    proxy.hold(0);
    let error = key.set(&1).run(&mut redis).await.unwrap_err();
    assert_eq!(error.to_string(), "balance: no reply came in time, so the outcome is unknown");
    assert!(error.is_outcome_unknown());
}
