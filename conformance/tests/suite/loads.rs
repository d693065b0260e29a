//! What is particular to Rust in loads: cancelling, threads and tasks. The scenarios have the rest.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{get_many, get_or_load_many, get_or_load_many_blocking};
use keyplan_testkit::{Proxy, Redis};
use tokio::sync::oneshot;

use crate::support::*;

async fn ok<T>(value: T) -> Result<T, String> {
    Ok(value)
}

fn balances<const N: usize>() -> [Balance; N] {
    std::array::from_fn(|_| fresh!(Balance))
}

fn each(keys: Vec<Balance>, value: i64) -> Result<Vec<(Balance, i64)>, String> {
    Ok(keys.into_iter().map(|key| (key, value)).collect())
}

#[tokio::test]
async fn a_cancelled_load_hands_its_keys_over() {
    let (redis, keys): (_, [_; 3]) = (&Anywhere::db().await, balances());
    let (started, has_started) = oneshot::channel();
    let never = async |_| {
        started.send(()).unwrap();
        std::future::pending::<Result<_, ()>>().await
    };
    let mut first = Box::pin(get_or_load_many(&keys[..2], redis, never));
    tokio::select! { _ = &mut first => panic!("it never ends"), _ = has_started => {} }
    let cancel = async {
        // A connection keeps its order, so by now the others wait.
        for _ in 0..5 {
            keys[0].exists().run(redis).await.unwrap();
        }
        drop(first);
    };
    let many = get_or_load_many(&keys[1..], redis, async |missing| each(missing, 7));
    let (one, many, ()) =
        soon(async { tokio::join!(keys[0].get_or_load(redis, || ok(7)), many, cancel) }).await;
    assert_eq!((one.unwrap(), many.unwrap()), (7, vec![Some(7); 2]));
    assert_eq!(get_many(&keys).run(redis).await.unwrap(), [Some(7); 3]);
}

#[test]
fn threads_share_a_blocking_load() {
    let (key, calls) = (fresh!(Balance), AtomicU32::new(0));
    let load = || {
        std::thread::sleep(Duration::from_millis(50));
        Ok::<_, ()>(i64::from(calls.fetch_add(1, SeqCst)))
    };
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                assert_eq!(key.get_or_load_blocking(&mut SERVER.connection(), load).unwrap(), 0)
            });
        }
    });
}

#[test]
fn a_blocking_connection_loads_many_too() {
    let (keys, mut redis): ([_; 5], _) = (balances(), CLUSTER.connection());
    let values = get_or_load_many_blocking(&keys, &mut redis, |missing| each(missing, 1));
    assert_eq!(values.unwrap(), get_many(&keys).run_blocking(&mut redis).unwrap());
}

#[tokio::test]
async fn it_can_be_spawned() {
    let (redis, keys): (_, [_; 2]) = (connect(&SERVER.client()).await, balances());
    let load = |missing| async move { each(missing, 1) };
    let task = tokio::spawn(async move { get_or_load_many(&keys, &redis, load).await });
    assert_eq!(task.await.unwrap().unwrap(), [Some(1); 2]);
}

#[tokio::test]
async fn a_connection_that_is_lost_for_good_falls_back_to_the_loader() {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let proxy = Proxy::to(&server);
    let mut redis = connect(&proxy.client()).await;
    let cut_during_load = || async {
        proxy.cut_all();
        ok(1).await
    };
    assert_eq!(key.get_or_load(&mut redis, cut_during_load).await.unwrap(), 1);
    assert_eq!(key.get_or_load(&mut redis, || ok(2)).await.unwrap(), 2);
}
