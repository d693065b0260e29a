//! Near caches under migrations, silent primaries, lost connections and large values.

use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{NearOptions, TrackingMode};
use keyplan_testkit::{Cluster, Proxy, Redis};
use tokio::task::block_in_place;

use crate::near::{Service, hold, quick, read};
use crate::support::*;

const MODES: [Option<TrackingMode>; 2] = [None, Some(TrackingMode::Keys)];

#[tokio::test(flavor = "multi_thread")]
async fn a_key_that_appears_while_its_slot_moves_is_seen() {
    let cluster = Cluster::start();
    let redis = cluster.client().get_async_connection().await.unwrap();
    for (mode, finishes) in MODES.into_iter().flat_map(|mode| [(mode, false), (mode, true)]) {
        let key = fresh!(Balance);
        let options = NearOptions { mode, ..NearOptions::default() };
        let cache = PushCache::open(cluster.client(), options).await;
        assert_eq!(hold(&cache, &key).await, None);
        let mut migration = Some(cluster.begin_migration(key.slot()));
        migration.take_if(|_| finishes).into_iter().for_each(|migration| migration.finish());
        redis.send(format!("SET {key} 1")).await;
        cache.sync().await;
        assert_eq!(read(&cache, &key).await, Some(1));
        migration.into_iter().for_each(|migration| migration.finish());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tracking_returns_on_a_primary_that_was_silent() {
    let cluster = Cluster::start();
    let keys: Vec<_> = (0..20).map(|_| fresh!(Balance)).collect();
    let cache = PushCache::open(cluster.client(), quick(NearOptions::default())).await;
    let silent = &cluster.nodes[cluster.primary_of(keys[0].slot())];
    silent.freeze();
    eventually("the cache is empty", async || !cache.stats().is_tracking).await;
    pause(4000).await;
    block_in_place(|| silent.thaw());
    for key in &keys {
        promptly(hold(&cache, key)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_closed_tracking_connection_empties_the_cache_without_a_heartbeat() {
    async fn check<S: Service>(mode: Option<TrackingMode>) {
        let (proxy, key) = (Proxy::to(&SERVER), fresh!(Balance));
        let options = NearOptions { mode, heartbeat: Duration::from_secs(600) };
        let cache = S::open(proxy.client(), options).await;
        hold(&cache, &key).await;
        proxy.cut(0);
        promptly(eventually("the cache is emptied", async || cache.stats().flushes > 0)).await;
    }
    for mode in MODES {
        check::<RedirectCache>(mode).await;
        check::<PushCache>(mode).await;
    }
    check::<ThroughRedirectCache>(None).await;
}

#[tokio::test]
async fn a_value_of_up_to_half_the_cache_is_held() {
    let server = Redis::start();
    let redis = connect(&server.client()).await;
    let cache = PushCache::open(server.client(), NearOptions::default()).await;
    // The cache has 8 MiB. An empty tag takes 3 bytes in Redis, and 24 in memory.
    for (tags, is_held) in [(2_000, true), (30_000, true), (130_000, true), (200_000, false)] {
        let (key, note) =
            (fresh!(CachedNote), Note { text: "".into(), tags: vec![String::new(); tags] });
        key.set(&note).run(&redis).await.unwrap();
        cache.sync().await;
        let hits = cache.stats().hits;
        for _ in 0..2 {
            assert_eq!(cache.get(&key).await.unwrap().unwrap().tags.len(), tags);
        }
        assert_eq!(cache.stats().hits > hits, is_held, "{tags} tags");
        assert!(cache.stats().bytes <= 8 << 20);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_server_holds_up_only_the_first_loads() {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let cache = PushCache::open(server.client(), NearOptions::default()).await;
    server.freeze();
    promptly(async {
        for _ in 0..100 {
            assert_eq!(*cache.get_or_load(&key, || async { Ok::<_, ()>(7) }).await.unwrap(), 7);
        }
    })
    .await;
    server.thaw();
    eventually("it tracks again", async || cache.stats().is_tracking).await;
    hold(&cache, &key).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn many_keys_come_from_memory_then_redis_then_one_load() {
    let (server, [held, stored, loaded, unknown]) =
        (Redis::start(), [(); 4].map(|()| fresh!(Balance)));
    server.run(&format!("MSET {held} 1 {stored} 2"));
    let cache = PushCache::open(server.client(), NearOptions::default()).await;
    hold(&cache, &held).await;
    let keys = [loaded.clone(), held, unknown.clone(), stored, loaded.clone()];
    let check = async |expected: Vec<Balance>| {
        let load = async |missing| {
            assert_eq!(missing, expected);
            Ok::<_, ()>(vec![(loaded.clone(), 3)])
        };
        let values = cache.get_or_load_many(&keys, load).await.unwrap();
        let values: Vec<_> = values.iter().map(|value| value.as_deref().copied()).collect();
        assert_eq!(values, [Some(3), Some(1), None, Some(2), Some(3)]);
        cache.sync().await;
    };
    check(vec![loaded.clone(), unknown.clone()]).await;
    check(vec![unknown.clone()]).await;
    let hits = cache.stats().hits;
    check(vec![unknown.clone()]).await;
    assert_eq!(cache.stats().hits - hits, 4);

    server.freeze();
    let load = async |missing: Vec<Balance>| Ok::<_, ()>(missing.into_iter().zip(5..).collect());
    let values = promptly(cache.get_or_load_many(&[fresh!(Balance)], load)).await.unwrap();
    assert_eq!(values[0].as_deref(), Some(&5));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_or_read_only_server_is_still_read() {
    for (fault, code, tracks) in [
        ("CONFIG SET maxmemory 1".to_owned(), "OOM", true),
        (format!("REPLICAOF 127.0.0.1 {}", keyplan_testkit::free_port()), "READONLY", false),
    ] {
        let (server, key) = (Redis::start(), fresh!(Balance));
        server.run(&format!("SET {key} 1"));
        let cache = PushCache::open(server.client(), NearOptions::default()).await;
        server.run(&fault);
        eventually("it has noticed", async || cache.stats().is_tracking == tracks).await;
        assert_eq!(cache.set(&fresh!(Balance), &2).await.unwrap_err().code(), Some(code));
        assert_eq!(
            if tracks { hold(&cache, &key).await } else { read(&cache, &key).await },
            Some(1)
        );
        let loaded = cache.get_or_load(&fresh!(Balance), || async { Ok::<_, ()>(7) }).await;
        assert_eq!(*loaded.unwrap(), 7);
    }
}

#[tokio::test]
async fn a_failed_set_leaves_no_older_value() {
    async fn check<S: Service>() {
        let (server, key) = (Redis::start(), fresh!(Balance));
        server.run(&format!("SET {key} 1"));
        let cache = S::open(server.client(), NearOptions::default()).await;
        assert_eq!(hold(&cache, &key).await, Some(1));
        server.run("CONFIG SET maxmemory 1");
        assert!(cache.set(&key, &2).await.is_err());
        assert_eq!(read(&cache, &key).await, None);
        let exists = format!("EXISTS {key}");
        eventually("it is deleted", async || !server.call::<bool>(&exists)).await;
    }
    check::<PushCache>().await;
    check::<ThroughCache>().await;
}
