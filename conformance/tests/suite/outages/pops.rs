//! A waiting pop loses no item when its caller has gone.

use std::pin::pin;
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{Db, DbOptions, ErrorKind};
use keyplan_testkit::{PATIENCE, Proxy, Redis};

use crate::support::*;

async fn until_blocked(server: &Redis, clients: u64) {
    eventually("the pops block", async || server.info("blocked_clients") == clients).await;
}

/// Drops `pop` once the server has blocked it.
async fn cancel_when_blocked(server: &Redis, pop: impl Future) {
    tokio::select! {
        _ = pop => panic!("there is nothing to pop"),
        () = until_blocked(server, 1) => {}
    }
}

#[tokio::test]
async fn an_item_for_a_cancelled_pop_goes_back_where_it_was() {
    let server = Redis::start();
    let (db, queue, ranking) = (server.db(), fresh!(Queue), fresh!(Ranking));
    let holds = async |read: String, items: &[&str]| {
        eventually("it is back", async || server.call::<Vec<String>>(&read) == items).await;
    };

    cancel_when_blocked(&server, queue.pop_front_within(PATIENCE).run(&db)).await;
    server.run(&format!("RPUSH {queue} 1 2 3"));
    holds(format!("LRANGE {queue} 0 -1"), &["1", "2", "3"]).await;

    cancel_when_blocked(&server, ranking.pop_highest_within(PATIENCE).run(&db)).await;
    server.run(&format!("ZADD {ranking} 1.5 7"));
    holds(format!("ZRANGE {ranking} 0 -1 WITHSCORES"), &["7", "1.5"]).await;
    // The pop emptied the key, so the TTL is that of the item's return.
    assert!(server.call::<i64>(&format!("PTTL {ranking}")) > 0);
}

#[tokio::test]
async fn the_next_pop_takes_over_from_a_cancelled_one() {
    let server = Redis::start();
    let (db, queue) = (server.db(), fresh!(Queue));
    let pop = queue.pop_front_within(PATIENCE);
    cancel_when_blocked(&server, pop.run(&db)).await;
    for _ in 0..20 {
        assert!(tokio::time::timeout(Duration::from_millis(1), pop.run(&db)).await.is_err());
    }
    assert!(server.info("blocked_clients") <= 1);
    server.run(&format!("RPUSH {queue} 1 2"));
    // An item that is on its way back can come after the one behind it.
    let mut items = [pop.run(&db).await.unwrap(), pop.run(&db).await.unwrap()];
    items.sort();
    assert_eq!(items, [Some(1), Some(2)]);
}

#[tokio::test]
async fn an_item_whose_reply_comes_after_the_timeout_goes_back() {
    let server = Redis::start();
    let (proxy, queue) = (Proxy::to(&server), fresh!(Queue));
    let options = DbOptions { timeout: Duration::from_secs(1) };
    let db = Db::connect_with(proxy.client(), options).await.unwrap();
    let pop = queue.pop_back_within(Duration::from_secs(4));
    let mut popped = pin!(pop.run(&db));
    cancel_when_blocked(&server, &mut popped).await;
    (0..proxy.connections()).for_each(|connection| proxy.hold(connection));
    server.run(&format!("RPUSH {queue} 1 2"));
    assert_eq!(popped.await.unwrap_err().kind(), ErrorKind::Timeout);
    proxy.release();
    let items = format!("LRANGE {queue} 0 -1");
    eventually("it is back", async || server.call::<Vec<u32>>(&items) == [1, 2]).await;
}
