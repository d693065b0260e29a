//! `get_or_load`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::v2::key::Companion;
use keyplan_runtime::{ErrorKind, LoadError};
use keyplan_testkit::{Proxy, Redis};
use tokio::sync::oneshot;

use crate::structures::profile;
use crate::support::*;

everywhere!(
    a_miss_is_loaded_once_and_stored,
    an_overtaken_load_stores_nothing,
    an_invalid_value_is_replaced_unless_it_changes,
    a_failed_load_stores_nothing,
    a_hundred_misses_share_one_load,
    a_cancelled_load_hands_over,
    a_load_after_a_delete_does_not_wait_for_the_stale_one,
);

async fn ok<T>(value: T) -> Result<T, String> {
    Ok(value)
}

async fn a_miss_is_loaded_once_and_stored(redis: &Anywhere) {
    let key = fresh!(Balance);
    assert_eq!(key.get_or_load(redis, || ok(1)).await.unwrap(), 1);
    assert_eq!(key.get_or_load(redis, || ok(2)).await.unwrap(), 1);
    assert!(redis.millis_left(&key).await > 0);
    assert_eq!(redis.millis_left(&Companion::Lease.key(key.as_str())).await, -2);
}

async fn an_overtaken_load_stores_nothing(redis: &Anywhere) {
    let other = redis.clone();
    /// Runs `$overtake` while the load of `$stale` is in progress, and returns what is then stored.
    macro_rules! race {
        ($key:ident, $stale:expr, $($overtake:expr),+) => {{
            let load = async || {
                $($overtake.run(&other).await.unwrap();)+
                ok($stale).await
            };
            assert_eq!($key.get_or_load(redis, load).await.unwrap(), $stale);
            $key.get().run(redis).await.unwrap()
        }};
    }
    let key = fresh!(Balance);
    assert_eq!(race!(key, 1, key.delete()), None);
    assert_eq!(race!(key, 1, key.set(&2), key.delete()), None);
    assert_eq!(race!(key, 1, key.set(&2)), Some(2));
    let key = fresh!(CachedProfile);
    assert_eq!(race!(key, profile("old", None), key.set_field(CachedProfile::NAME, "new")), None);
    assert_eq!(
        race!(key, profile("old", None), key.set(&profile("new", None))),
        Some(profile("new", None))
    );

    // The newer value has expired again by the time that the load ends.
    let (brief, flexible) = (fresh!(Brief), fresh!(Flexible));
    let load = async || {
        brief.set(&2).run(&other).await.unwrap();
        pause(720).await;
        ok(1).await
    };
    brief.get_or_load(redis, load).await.unwrap();
    let load = async || {
        flexible.with_ttl(Duration::from_millis(1)).set(&2).run(&other).await.unwrap();
        pause(10).await;
        ok(1).await
    };
    flexible.with_ttl(Duration::from_secs(60)).get_or_load(redis, load).await.unwrap();
    assert_eq!(
        (brief.get().run(redis).await.unwrap(), flexible.get().run(redis).await.unwrap()),
        (None, None)
    );
}

async fn an_invalid_value_is_replaced_unless_it_changes(redis: &Anywhere) {
    for plant in ["SET @ {\"a\":1}", "RPUSH @ 1"] {
        let key = fresh!(Balance);
        redis.send(plant.replace('@', key.as_str())).await;
        assert_eq!(key.get_or_load(redis, || ok(1)).await.unwrap(), 1);
        assert_eq!(key.get().run(redis).await.unwrap(), Some(1));
    }
    let (key, other) = (fresh!(Balance), redis.clone());
    redis.send(format!("SET {key} old-format")).await;
    let load = async || {
        other.send(format!("SET {key} newer-format")).await;
        ok(1).await
    };
    key.get_or_load(redis, load).await.unwrap();
    assert_eq!(redis.call::<String>(format!("GET {key}")).await, "newer-format");
}

async fn a_failed_load_stores_nothing(redis: &Anywhere) {
    let (key, record) = (fresh!(Balance), fresh!(CachedProfile));
    assert!(matches!(
        key.get_or_load(redis, || async { Err(404) }).await,
        Err(LoadError::Load(404))
    ));
    assert!(!key.exists().run(redis).await.unwrap());
    assert_eq!(key.get_or_load(redis, || ok(1)).await.unwrap(), 1);
    assert_eq!(key.get().run(redis).await.unwrap(), Some(1));
    let invalid = record.get_or_load(redis, || ok(profile("", None))).await;
    assert!(
        matches!(invalid, Err(LoadError::Cache(error)) if error.kind() == ErrorKind::InvalidInput)
    );
    assert!(!record.exists().run(redis).await.unwrap());
}

async fn a_hundred_misses_share_one_load(redis: &Anywhere) {
    // With one failure, the rest share a second load.
    for failures in [0, 1] {
        let (key, calls) = (fresh!(Balance), Arc::new(AtomicU32::new(0)));
        let tasks = (0..100).map(|_| {
            let (key, calls, redis) = (key.clone(), Arc::clone(&calls), redis.clone());
            let load = async move {
                let call = calls.fetch_add(1, SeqCst);
                pause(20).await;
                if call < failures { Err(()) } else { Ok(7) }
            };
            tokio::spawn(async move { key.get_or_load(&redis, || load).await.ok() })
        });
        let results = futures_util::future::try_join_all(tasks.collect::<Vec<_>>()).await.unwrap();
        assert_eq!(
            results.iter().filter(|&&result| result == Some(7)).count() as u32,
            100 - failures
        );
        assert_eq!(calls.load(SeqCst), 1 + failures);
    }
}

/// Starts a load that ends with what is sent to it.
async fn stalled_load(
    key: &Balance,
    redis: &Anywhere,
) -> (tokio::task::JoinHandle<i64>, oneshot::Sender<i64>) {
    let ((started, has_started), (finish, finished)) = (oneshot::channel(), oneshot::channel());
    let (key, redis) = (key.clone(), redis.clone());
    let load = async || {
        started.send(()).unwrap();
        finished.await
    };
    let task = tokio::spawn(async move { key.get_or_load(&redis, load).await.unwrap() });
    has_started.await.unwrap();
    (task, finish)
}

async fn a_cancelled_load_hands_over(redis: &Anywhere) {
    let key = fresh!(Balance);
    let (leader, _finish) = stalled_load(&key, redis).await;
    let (value, ()) = tokio::join!(soon(key.get_or_load(redis, || ok(2))), async {
        pause(50).await;
        leader.abort();
    });
    assert_eq!((value.unwrap(), key.get().run(redis).await.unwrap()), (2, Some(2)));
}

async fn a_load_after_a_delete_does_not_wait_for_the_stale_one(redis: &Anywhere) {
    let key = fresh!(Balance);
    let (stale, finish) = stalled_load(&key, redis).await;
    key.delete().run(redis).await.unwrap();
    assert_eq!(soon(key.get_or_load(redis, || ok(2))).await.unwrap(), 2);
    finish.send(1).unwrap();
    assert_eq!((stale.await.unwrap(), key.get().run(redis).await.unwrap()), (1, Some(2)));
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

#[tokio::test]
async fn a_hit_is_one_plain_get() {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let mut redis = connect(&server.client()).await;
    key.set(&1).run(&mut redis).await.unwrap();
    key.get_or_load(&mut redis, || ok(2)).await.unwrap();
    assert_eq!(
        [server.info("cmdstat_get"), server.info("cmdstat_evalsha"), server.info("cmdstat_eval")],
        [1, 0, 0]
    );
}

#[tokio::test]
async fn only_an_unreachable_server_falls_back_to_the_loader() {
    let (log, server, key) = (Log::start(), Redis::start(), fresh!(Balance));
    let proxy = Proxy::to(&server);
    let mut redis = connect(&proxy.client()).await;
    let cut_during_load = || async {
        proxy.cut_all();
        ok(1).await
    };
    assert_eq!(key.get_or_load(&mut redis, cut_during_load).await.unwrap(), 1);
    assert_eq!(key.get_or_load(&mut redis, || ok(2)).await.unwrap(), 2);
    log.assert_has(&["WARN", "balance", "read failed"]);
    server.run("ACL SETUSER default -get");
    assert!(matches!(
        key.get_or_load(&mut connect(&server.client()).await, || ok(3)).await,
        Err(LoadError::Cache(_))
    ));
}
