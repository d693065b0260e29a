//! The near cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use keyplan_conformance::prefixed;
use keyplan_conformance::roles::*;
use keyplan_runtime::v3::Holds;
use keyplan_runtime::{ErrorKind, NearCache, NearOptions, Server, TrackingMode};
use keyplan_testkit::{Cluster, Proxy, Redis, Sentinel};
use tokio::task::block_in_place;

use crate::support::*;

/// A near cache of `roles.yaml`, whatever its transport.
pub trait Service:
    Holds<Balance>
    + Holds<Brief>
    + Holds<Setting>
    + Holds<CachedProfile>
    + Holds<Scores>
    + Sized
    + 'static
{
    async fn open(server: impl Into<Server>, options: NearOptions) -> NearCache<Self>;
}

macro_rules! services {
    ($($cache:ident)*) => {$(
        impl Service for $cache {
            async fn open(server: impl Into<Server>, options: NearOptions) -> NearCache<Self> {
                NearCache::clone(&*Self::connect_with(server, options).await.unwrap())
            }
        }
    )*};
}
services!(PushCache RedirectCache ThroughCache ThroughRedirectCache);

/// Makes a test of each function for each transport, with prefixes, per key and with write-through.
macro_rules! each_way {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            each_way!(@one $test, resp3: PushCache, None);
            each_way!(@one $test, redirect: RedirectCache, None);
            each_way!(@one $test, resp3_keys: PushCache, Some(TrackingMode::Keys));
            each_way!(@one $test, redirect_keys: RedirectCache, Some(TrackingMode::Keys));
            each_way!(@one $test, resp3_through: ThroughCache, None);
            each_way!(@one $test, redirect_through: ThroughRedirectCache, None);
        }
    )*};
    (@one $test:ident, $name:ident: $cache:ident, $mode:expr) => {
        #[tokio::test(flavor = "multi_thread")]
        async fn $name() {
            super::$test::<$cache>(NearOptions { mode: $mode, ..NearOptions::default() }).await;
        }
    };
}

each_way!(
    a_copy_lives_until_its_key_changes,
    read_write_read_gives_the_new_value,
    an_invalid_value_is_never_held,
    a_reply_behind_its_invalidation_is_never_stored,
    concurrent_misses_share_one_read,
    one_push_can_name_20_000_keys,
    a_flush_empties_the_cache,
    an_expiry_that_the_server_has_not_noticed,
    losing_any_connection_empties_the_cache,
    no_read_after_a_barrier_is_older,
);

pub fn quick(options: NearOptions) -> NearOptions {
    NearOptions { heartbeat: Duration::from_millis(250), ..options }
}

pub async fn read<S: Service>(cache: &NearCache<S>, key: &Balance) -> Option<i64> {
    cache.get(key).await.unwrap().map(|value| *value)
}

/// Reads until the value comes from memory.
pub async fn hold<S: Service>(cache: &NearCache<S>, key: &Balance) -> Option<i64> {
    let mut value = None;
    eventually("a read is a hit", async || {
        let hits = cache.stats().hits;
        value = read(cache, key).await;
        cache.stats().hits > hits
    })
    .await;
    value
}

async fn a_copy_lives_until_its_key_changes<S: Service>(options: NearOptions) {
    let (server, [a, b, missing]) = (Redis::start(), [(); 3].map(|()| fresh!(Balance)));
    server.run(&format!("MSET {a} 1 {b} 2"));
    let cache = S::open(server.client(), options.clone()).await;
    for _ in 0..3 {
        assert_eq!(
            [read(&cache, &a).await, read(&cache, &b).await, read(&cache, &missing).await],
            [Some(1), Some(2), None]
        );
    }
    let stats = cache.stats();
    assert_eq!((stats.hits, stats.misses, stats.entries, server.info("cmdstat_get")), (6, 3, 3, 3));
    server.run(&format!("MSET {a} 10 {missing} 30 balance:unread 1 outside 1"));
    cache.sync().await;
    let stats = cache.stats();
    assert_eq!(
        (stats.invalidations, stats.relevant_invalidations, stats.entries),
        (if options.mode.is_none() { 3 } else { 2 }, 2, 1)
    );
    assert_eq!(
        [read(&cache, &a).await, read(&cache, &b).await, read(&cache, &missing).await],
        [Some(10), Some(2), Some(30)]
    );
    assert_eq!((cache.stats().hits, cache.stats().flushes), (7, 0));
}

async fn read_write_read_gives_the_new_value<S: Service>(options: NearOptions) {
    let cache = S::open(SERVER.client(), options).await;
    let (balance, setting, record, map) =
        (fresh!(Balance), fresh!(Setting), fresh!(CachedProfile), fresh!(Scores));
    for n in 0..50 {
        read(&cache, &balance).await;
        cache.set(&balance, &n).await.unwrap();
        assert_eq!(read(&cache, &balance).await, Some(n));
    }
    assert!(cache.delete(&balance).await.unwrap());
    assert_eq!(read(&cache, &balance).await, None);
    for loaded in [7, 8] {
        assert_eq!(
            *cache.get_or_load(&balance, || async { Ok::<_, ()>(loaded) }).await.unwrap(),
            7
        );
    }
    assert_eq!(*cache.get(&setting).await.unwrap(), 5);
    cache.set(&setting, &6).await.unwrap();
    assert_eq!(*cache.get(&setting).await.unwrap(), 6);
    assert_eq!((cache.get(&record).await.unwrap(), cache.get(&map).await.unwrap()), (None, None));
    cache.set(&record, &profile("a", None)).await.unwrap();
    assert_eq!(cache.get(&record).await.unwrap().unwrap().name, "a");
    cache.run(&record.set_field(CachedProfile::NAME, "b")).await.unwrap();
    cache.run(&map.increment("f", 2)).await.unwrap();
    assert_eq!(
        (
            &*cache.get(&record).await.unwrap().unwrap().name,
            cache.get(&map).await.unwrap().unwrap()["f"]
        ),
        ("b", 2)
    );
}

async fn an_invalid_value_is_never_held<S: Service>(options: NearOptions) {
    let (server, balance, setting) = (Redis::start(), fresh!(Balance), fresh!(Setting));
    server.run(&format!("MSET {balance} x {setting} x"));
    let cache = S::open(server.client(), options).await;
    for _ in 0..2 {
        assert_eq!(read(&cache, &balance).await, None);
        assert_eq!(cache.get(&setting).await.unwrap_err().kind(), ErrorKind::InvalidValue);
    }
    assert_eq!((cache.stats().entries, cache.stats().hits), (0, 0));
}

/// The first read's reply is held back. Its key changes, and a second read starts, before it arrives.
async fn a_reply_behind_its_invalidation_is_never_stored<S: Service>(options: NearOptions) {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let proxy = Proxy::to(&server);
    server.run(&format!("SET {key} 1"));
    let cache =
        S::open(proxy.client(), NearOptions { heartbeat: Duration::from_secs(60), ..options })
            .await;
    let is_redirected = proxy.connections() == 2;
    let start_read = || {
        let (cache, key) = (cache.clone(), key.clone());
        tokio::spawn(async move { read(&cache, &key).await })
    };
    proxy.hold(0);
    let first = start_read();
    eventually("its reply is held", async || proxy.has_waiting(0)).await;
    server.run(&format!("SET {key} 2"));
    eventually("the invalidation is through, if it can be", async || {
        !is_redirected || cache.stats().invalidations == 1
    })
    .await;
    let second = start_read();
    eventually("the second read has begun", async || cache.stats().misses == 2).await;
    proxy.release();
    assert_eq!(first.await.unwrap(), Some(1));
    assert!(second.await.unwrap() == Some(2) || !is_redirected);
    if is_redirected {
        assert_eq!(read(&cache, &key).await, Some(2));
    }
    cache.sync().await;
    assert_eq!(hold(&cache, &key).await, Some(2));
}

async fn concurrent_misses_share_one_read<S: Service>(options: NearOptions) {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let cache = S::open(server.client(), options).await;
    assert_eq!(join_all((0..100).map(|_| read(&cache, &key))).await, [None; 100]);
    assert_eq!(server.info("cmdstat_get"), 1);
}

async fn one_push_can_name_20_000_keys<S: Service>(options: NearOptions) {
    let server = Redis::start();
    let cache =
        S::open(server.client(), NearOptions { heartbeat: Duration::from_secs(60), ..options })
            .await;
    let keys: Vec<_> = (0..20_000).map(|n| Balance::new(&n.to_string()).unwrap()).collect();
    join_all(keys.iter().step_by(20).map(|key| read(&cache, key))).await;
    assert_eq!(cache.stats().entries, 1000);
    server.run(&format!("MSET{}", keys.iter().map(|key| format!(" {key} 1")).collect::<String>()));
    cache.sync().await;
    assert_eq!(
        (cache.stats().relevant_invalidations, cache.stats().entries, cache.stats().flushes),
        (1000, 0, 0)
    );
}

async fn a_flush_empties_the_cache<S: Service>(options: NearOptions) {
    let (server, key) = (Redis::start(), fresh!(Balance));
    server.run(&format!("SET {key} 1"));
    let cache = S::open(server.client(), options).await;
    hold(&cache, &key).await;
    server.run("FLUSHDB");
    cache.sync().await;
    assert_eq!(
        (cache.stats().entries, cache.stats().flushes, cache.stats().is_tracking),
        (0, 1, true)
    );
    assert_eq!(hold(&cache, &key).await, None);
}

async fn an_expiry_that_the_server_has_not_noticed<S: Service>(options: NearOptions) {
    let (server, read_key, written_key) = (Redis::start(), fresh!(Balance), fresh!(Brief));
    server.run("DEBUG SET-ACTIVE-EXPIRE 0");
    server.run(&format!("SET {read_key} 1 PX 700"));
    let cache = S::open(server.client(), options).await;
    hold(&cache, &read_key).await;
    cache.set(&written_key, &1).await.unwrap();
    cache.get(&written_key).await.unwrap();
    pause(710).await;
    assert_eq!(server.call::<u32>("DBSIZE"), 2);
    assert_eq!(
        (read(&cache, &read_key).await, cache.get(&written_key).await.unwrap()),
        (None, None)
    );
}

/// Each connection in turn is closed, and then goes silent. Under REDIRECT the first is the source.
async fn losing_any_connection_empties_the_cache<S: Service>(options: NearOptions) {
    let (server, key) = (Redis::start(), fresh!(Balance));
    for (round, (connection, silently)) in
        [(0, false), (0, true), (1, false), (1, true)].into_iter().enumerate()
    {
        let proxy = Proxy::to(&server);
        let cache = S::open(proxy.client(), quick(options.clone())).await;
        if connection >= proxy.connections() {
            continue;
        }
        hold(&cache, &key).await;
        if silently {
            proxy.hold(connection)
        } else {
            proxy.cut(connection)
        }
        // No new tracking can be confirmed, so the cache must go on without.
        server.run("ACL SETUSER default -client|tracking");
        eventually("the cache is empty", async || {
            !cache.stats().is_tracking && cache.stats().entries == 0
        })
        .await;
        server.run(&format!("SET {key} {round}"));
        let hits = cache.stats().hits;
        assert_eq!([read(&cache, &key).await, read(&cache, &key).await], [Some(round as i64); 2]);
        assert_eq!((cache.stats().hits, cache.stats().entries), (hits, 0));
        server.run("ACL SETUSER default +client|tracking");
        assert_eq!(hold(&cache, &key).await, Some(round as i64));
    }
}

async fn no_read_after_a_barrier_is_older<S: Service>(options: NearOptions) {
    let server = Redis::start();
    let proxy = Proxy::to(&server);
    let cache = S::open(proxy.client(), options).await;
    // For each key, the version that a barrier has passed.
    let keys: Arc<Vec<_>> =
        Arc::new((0..4).map(|_| (fresh!(Balance), AtomicI64::new(0))).collect());
    let done = Arc::new(AtomicBool::new(false));
    // A write that a cut leaves in doubt is followed by a deletion, so any read may miss from then on.
    let was_cut = Arc::new(AtomicBool::new(false));
    let reader = |seed| {
        let (cache, keys, done) = (cache.clone(), Arc::clone(&keys), Arc::clone(&done));
        let was_cut = Arc::clone(&was_cut);
        tokio::spawn(async move {
            let mut random = fastrand::Rng::with_seed(seed);
            while !done.load(SeqCst) {
                let (key, floor) = &keys[random.usize(..4)];
                let floor = floor.load(SeqCst);
                match cache.get(key).await {
                    Ok(Some(version)) => assert!(*version >= floor),
                    Ok(None) => assert!(floor == 0 || was_cut.load(SeqCst)),
                    Err(_) => {}
                }
                if random.u8(..8) == 0 { pause(0).await } else { tokio::task::yield_now().await }
            }
        })
    };
    let readers: Vec<_> = (0..12).map(reader).collect();
    let writer = async |index: usize| {
        let (mut redis, mut random) =
            (connect(&server.client()).await, fastrand::Rng::with_seed(index as u64));
        let (key, floor) = &keys[index];
        for version in 1..=150 {
            // A write through the cache is its own barrier. One that is in doubt is written again.
            if random.bool() || cache.set(key, &(version * 2)).await.is_err() {
                key.set(&(version * 2)).run(&mut redis).await.unwrap();
                cache.sync().await;
            }
            floor.store(version * 2, SeqCst);
            pause(random.u64(..3)).await;
            if index == 0 && version % 40 == 0 {
                was_cut.store(true, SeqCst);
                proxy.cut(proxy.connections() - 1 - random.usize(..2).min(proxy.connections() - 1));
                proxy.drop_next_reply();
            }
        }
    };
    join_all((0..4).map(writer)).await;
    done.store(true, SeqCst);
    futures_util::future::try_join_all(readers).await.unwrap();
    assert!(cache.stats().hits > 100 && cache.stats().invalidations > 10, "{cache:?}");
}

#[tokio::test]
async fn tracking_asks_for_exactly_the_derived_prefixes() {
    let server = Redis::start();
    let prefix = prefixed::Prefix::new(prefixed::Env::Prod, "acme").unwrap();
    let cache = prefixed::WebCache::connect(server.client(), &prefix).await.unwrap();
    assert_eq!(server.info("tracking_total_prefixes"), 2);
    server.run("MSET prod:acme:setting:a 1 shared:a 1 prod:acme:motd 1 prod:other:setting:a 1");
    cache.sync().await;
    assert_eq!(cache.stats().invalidations, 2);
    // Another tenant's key is not tracked, so it must not be held.
    let other =
        prefixed::Setting::new(&prefixed::Prefix::new(prefixed::Env::Prod, "other").unwrap(), "a")
            .unwrap();
    assert_eq!(
        (cache.get(&other).await.unwrap().unwrap().as_str(), cache.stats().entries),
        ("1", 0)
    );
    drop(cache);
    eventually("dropping it ends the tracking", async || server.info("tracking_clients") == 0)
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn write_through_holds_the_written_value_and_is_not_told_of_it() {
    async fn check<S: Service>() {
        let (server, key) = (Redis::start(), fresh!(Balance));
        let cache = S::open(server.client(), NearOptions::default()).await;
        cache.set(&key, &1).await.unwrap();
        cache.sync().await;
        assert_eq!(
            (read(&cache, &key).await, cache.stats().invalidations, server.info("cmdstat_get")),
            (Some(1), 0, 0)
        );
        // Whichever of two writes is last on the wire, the cache must agree with the server.
        for round in 0..100_i64 {
            let write = |n: i64| {
                let (cache, key) = (cache.clone(), key.clone());
                tokio::spawn(async move { cache.set(&key, &(round * 4 + n)).await.unwrap() })
            };
            futures_util::future::try_join_all((0..4).map(write).collect::<Vec<_>>())
                .await
                .unwrap();
            assert_eq!(read(&cache, &key).await, Some(server.call(&format!("GET {key}"))));
        }
    }
    check::<ThroughCache>().await;
    check::<ThroughRedirectCache>().await;
}

#[tokio::test]
async fn the_switch_turns_it_off_and_max_age_bounds_a_copy() {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let off = PushCache::open(
        server.client(),
        NearOptions { mode: Some(TrackingMode::Off), ..NearOptions::default() },
    )
    .await;
    off.set(&key, &1).await.unwrap();
    assert_eq!([read(&off, &key).await, read(&off, &key).await], [Some(1); 2]);
    assert_eq!((off.stats().hits, server.info("tracking_clients")), (0, 0));

    let hasty = HastyCache::connect(server.client()).await.unwrap();
    hasty.get(&key).await.unwrap();
    // The server does not report this change.
    server.run("SWAPDB 0 1");
    pause(210).await;
    assert_eq!(hasty.get(&key).await.unwrap(), None);
    let broadcast = NearOptions { mode: Some(TrackingMode::Broadcast), ..NearOptions::default() };
    assert!(HastyCache::connect_with(server.client(), broadcast).await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_primary_that_becomes_a_replica_is_not_trusted() {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let cache = PushCache::open(server.client(), quick(NearOptions::default())).await;
    hold(&cache, &key).await;
    server.run(&format!("REPLICAOF 127.0.0.1 {}", keyplan_testkit::free_port()));
    eventually("the cache is empty", async || !cache.stats().is_tracking).await;
    assert!(PushCache::connect(server.client()).await.unwrap_err().to_string().contains("replica"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sentinel_failover_is_followed() {
    let (sentinel, key) = (Sentinel::start(), fresh!(Balance));
    let options = quick(NearOptions::default());
    let (push, redirect) = (
        PushCache::open(sentinel.client(), options.clone()).await,
        RedirectCache::open(sentinel.client(), options).await,
    );
    push.set(&key, &1).await.unwrap();
    assert_eq!([hold(&push, &key).await, hold(&redirect, &key).await], [Some(1); 2]);
    block_in_place(|| sentinel.fail_over());
    for version in [2, 3] {
        sentinel.servers[1].run(&format!("SET {key} {version}"));
        eventually("both follow", async || {
            [hold(&push, &key).await, hold(&redirect, &key).await] == [Some(version); 2]
        })
        .await;
    }
    redirect.set(&key, &4).await.unwrap();
    assert_eq!(sentinel.servers[1].call::<i64>(&format!("GET {key}")), 4);
    assert!(push.stats().flushes > 0 && redirect.stats().flushes > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_primary_of_a_cluster_is_tracked_and_a_slot_move_is_followed() {
    let cluster = Cluster::start();
    let mut redis = cluster.client().get_async_connection().await.unwrap();
    let keys: Vec<_> = (0..20).map(|_| fresh!(Balance)).collect();
    let broadcast = ThroughCache::open(cluster.client(), NearOptions::default()).await;
    let per_key = PushCache::open(
        cluster.client(),
        NearOptions { mode: Some(TrackingMode::Keys), ..NearOptions::default() },
    )
    .await;
    assert!(RedirectCache::connect(cluster.client()).await.is_err());
    for version in 1..=3 {
        for key in &keys {
            if version == 2 {
                broadcast.set(key, &version).await.unwrap()
            } else {
                key.set(&version).run(&mut redis).await.unwrap()
            }
            tokio::join!(broadcast.sync(), per_key.sync());
            assert_eq!(
                [read(&broadcast, key).await, read(&per_key, key).await],
                [Some(version); 2]
            );
            assert_eq!(
                [hold(&broadcast, key).await, hold(&per_key, key).await],
                [Some(version); 2]
            );
        }
        block_in_place(|| cluster.move_slot(keys[0].slot()));
    }
    assert!(broadcast.stats().flushes > 0 && per_key.stats().flushes > 0);
}
