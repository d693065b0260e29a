//! `get_or_load_many`.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::future::join_all;
use keyplan_conformance::roles::*;
use keyplan_runtime::{
    ErrorKind, LoadError, batch, get_many, get_or_load_many, get_or_load_many_blocking,
};
use keyplan_testkit::Redis;

use crate::structures::profile;
use crate::support::*;

everywhere!(
    only_the_misses_are_loaded_and_only_what_was_asked_is_stored,
    keys_that_a_write_overtakes_are_not_stored,
    overlapping_calls_load_each_key_once,
    a_failed_or_cancelled_call_hands_its_keys_over,
    an_invalid_value_fails_the_call,
    a_batch_of_writes_overtakes_the_load_too,
    more_keys_than_one_script_takes_are_all_stored,
);

fn balances<const N: usize>() -> [Balance; N] {
    std::array::from_fn(|_| fresh!(Balance))
}

fn each(keys: Vec<Balance>, value: i64) -> Result<Vec<(Balance, i64)>, String> {
    Ok(keys.into_iter().map(|key| (key, value)).collect())
}

async fn only_the_misses_are_loaded_and_only_what_was_asked_is_stored(redis: &Anywhere) {
    let [hit, miss, invalid, unknown, unasked] = balances();
    hit.set(&1).run(redis).await.unwrap();
    redis.send(format!("RPUSH {invalid} x")).await;
    let keys = [&miss, &hit, &invalid, &unknown, &miss].map(Balance::clone);
    let load = async |missing: Vec<Balance>| {
        assert_eq!(missing, [&miss, &invalid, &unknown].map(Balance::clone));
        Ok::<_, String>(vec![
            (invalid.clone(), 3),
            (unasked.clone(), 9),
            (hit.clone(), 9),
            (miss.clone(), 2),
        ])
    };
    let expected = [Some(2), Some(1), Some(3), None, Some(2)];
    assert_eq!(get_or_load_many(&keys, redis, load).await.unwrap(), expected);
    assert_eq!(get_many(&keys).run(redis).await.unwrap(), expected);
    assert!(!unasked.exists().run(redis).await.unwrap() && redis.millis_left(&miss).await > 0);

    let never = async |_| Err("all are hits");
    assert_eq!(get_or_load_many(&keys[..3], redis, never).await.unwrap(), expected[..3]);
    assert_eq!(get_or_load_many(&keys[..0], redis, never).await.unwrap(), []);
}

async fn keys_that_a_write_overtakes_are_not_stored(redis: &Anywhere) {
    let keys: [_; 4] = balances();
    let load = async |missing| {
        keys[0].delete().run(redis).await.unwrap();
        keys[1].set(&2).run(redis).await.unwrap();
        keys[2].set(&2).run(redis).await.unwrap();
        redis.send(format!("DEL {}", keys[2])).await;
        each(missing, 1)
    };
    assert_eq!(get_or_load_many(&keys, redis, load).await.unwrap(), [Some(1); 4]);
    assert_eq!(get_many(&keys).run(redis).await.unwrap(), [None, Some(2), None, Some(1)]);
}

async fn a_batch_of_writes_overtakes_the_load_too(redis: &Anywhere) {
    let keys: [_; 4] = balances();
    let load = async |missing| {
        let written = batch(Vec::from_iter(keys[..3].iter().map(|key| key.set(&2)))).run(redis);
        assert!(written.await.iter().all(Result::is_ok));
        redis.send(format!("DEL {}", keys[0])).await;
        redis.send(format!("DEL {}", keys[2])).await;
        each(missing, 1)
    };
    assert_eq!(get_or_load_many(&keys, redis, load).await.unwrap(), [Some(1); 4]);
    assert_eq!(get_many(&keys).run(redis).await.unwrap(), [None, Some(2), None, Some(1)]);
}

/// Some hosted servers have one address, and refuse a command on keys of several slots.
#[tokio::test]
async fn one_server_that_minds_slots_gets_a_command_for_each_key() {
    let server = Redis::with("cluster-enabled yes");
    server.run("CLUSTER ADDSLOTSRANGE 0 16383");
    let is_up = async || server.call::<String>("CLUSTER INFO").contains("cluster_state:ok");
    eventually("the cluster is up", is_up).await;
    a_batch_of_writes_overtakes_the_load_too(&Anywhere::at(server.url()).await).await;
}

async fn more_keys_than_one_script_takes_are_all_stored(redis: &Anywhere) {
    let keys: [_; 300] = balances();
    let load =
        async |missing: Vec<Balance>| Ok::<_, String>(missing.into_iter().zip(0..).collect());
    let expected = Vec::from_iter((0..300).map(Some));
    assert_eq!(get_or_load_many(&keys, redis, load).await.unwrap(), expected);
    assert_eq!(get_many(&keys).run(redis).await.unwrap(), expected);
    assert!(redis.millis_left(&keys[299]).await > 0);
}

#[tokio::test]
async fn a_cache_without_a_ttl_is_stored_without_one() {
    let (redis, keys) = (&connect(&SERVER.client()).await, [fresh!(Endless), fresh!(Endless)]);
    let load =
        async |missing: Vec<Endless>| Ok::<_, String>(missing.into_iter().zip(1..).collect());
    assert_eq!(get_or_load_many(&keys, redis, load).await.unwrap(), [Some(1), Some(2)]);
    assert_eq!(redis.millis_left(&keys[1]).await, -1);
}

async fn overlapping_calls_load_each_key_once(redis: &Anywhere) {
    let (keys, loaded): ([_; 30], _) = (balances(), Mutex::new(Vec::new()));
    let load = async |missing: Vec<Balance>| {
        loaded.lock().unwrap().extend(missing.clone());
        pause(20).await;
        each(missing, 7)
    };
    let many = join_all(keys.windows(10).map(|window| get_or_load_many(window, redis, load)));
    let one = keys[12].get_or_load(redis, async || load(vec![keys[12].clone()]).await.map(|_| 7));
    let (many, one) = tokio::join!(many, one);
    assert!(many.into_iter().all(|values| values.unwrap() == [Some(7); 10]) && one.unwrap() == 7);
    let (mut loaded, mut keys) = (loaded.into_inner().unwrap(), keys.to_vec());
    loaded.sort();
    keys.sort();
    assert_eq!(loaded, keys);
}

async fn a_failed_or_cancelled_call_hands_its_keys_over(redis: &Anywhere) {
    for is_cancelled in [false, true] {
        let (keys, has_started): ([_; 3], _) = (balances(), tokio::sync::Notify::new());
        let fail = async |_| {
            has_started.notify_one();
            pause(if is_cancelled { 60_000 } else { 50 }).await;
            Err("down")
        };
        let first =
            tokio::time::timeout(Duration::from_secs(1), get_or_load_many(&keys[..2], redis, fail));
        let (first, second) = tokio::join!(first, async {
            has_started.notified().await;
            get_or_load_many(&keys[1..], redis, async |missing| each(missing, 7)).await
        });
        assert!(matches!(first, Err(_) | Ok(Err(LoadError::Load("down")))));
        assert_eq!(second.unwrap(), [Some(7); 2]);
    }
}

async fn an_invalid_value_fails_the_call(redis: &Anywhere) {
    let keys = [fresh!(CachedProfile), fresh!(CachedProfile)];
    let load = |name: &'static str| {
        move |missing: Vec<CachedProfile>| async move {
            Ok::<_, String>(missing.into_iter().map(|key| (key, profile(name, None))).collect())
        }
    };
    let invalid = get_or_load_many(&keys, redis, load("")).await;
    assert!(
        matches!(invalid, Err(LoadError::Cache(error)) if error.kind() == ErrorKind::InvalidInput)
    );
    let values = get_or_load_many(&keys, redis, load("n")).await.unwrap();
    assert_eq!(values, get_many(&keys).run(redis).await.unwrap());
    assert_eq!(values[1], Some(profile("n", None)));
}

#[test]
fn a_blocking_connection_loads_many_too() {
    let (keys, mut redis): ([_; 5], _) = (balances(), CLUSTER.connection());
    let values = get_or_load_many_blocking(&keys, &mut redis, |missing| each(missing, 1));
    assert_eq!(values.unwrap(), get_many(&keys).run_blocking(&mut redis).unwrap());
}

#[tokio::test]
async fn a_server_that_is_full_or_gone_does_not_fail_the_call() {
    let (mut server, keys): (_, [_; 3]) = (Redis::start(), balances());
    let redis = &connect(&server.client()).await;
    keys[0].set(&1).run(redis).await.unwrap();
    server.run("CONFIG SET maxmemory 1");
    let load = async |missing| each(missing, 2);
    assert_eq!(get_or_load_many(&keys, redis, load).await.unwrap(), [Some(1), Some(2), Some(2)]);
    server.kill();
    assert_eq!(get_or_load_many(&keys, redis, load).await.unwrap(), [Some(2); 3]);
}

#[tokio::test]
async fn it_can_be_spawned() {
    let (redis, keys): (_, [_; 2]) = (connect(&SERVER.client()).await, balances());
    let load = |missing| async move { each(missing, 1) };
    let task = tokio::spawn(async move { get_or_load_many(&keys, &redis, load).await });
    assert_eq!(task.await.unwrap().unwrap(), [Some(1); 2]);
}
