//! Caches, when loads hang and when Redis cannot serve.

use std::error::Error as _;
use std::future::pending;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use futures_util::future::join_all;
use keyplan_conformance::roles::*;
use keyplan_runtime::ErrorKind;
use keyplan_runtime::v3::key::Companion;
use keyplan_testkit::{Cluster, Redis, command, free_port};
use tokio::time::timeout;

use crate::support::*;

async fn ok<T>(value: T) -> Result<T, String> {
    Ok(value)
}

/// Starts a request every `gap` milliseconds, each under a timeout of a second. `duration` says
/// how long each load takes. Returns which requests succeeded, and how many loads there were.
async fn requests(count: u64, gap: u64, duration: fn(u32) -> u64) -> (Vec<bool>, u32) {
    let (redis, key) = (connect(&SERVER.client()).await, fresh!(Balance));
    let loads = AtomicU32::new(0);
    let load = async || {
        pause(duration(loads.fetch_add(1, SeqCst))).await;
        ok(7).await
    };
    let request = async |number| {
        pause(number * gap).await;
        timeout(Duration::from_secs(1), key.get_or_load(&mut redis.clone(), load)).await.is_ok()
    };
    (join_all((0..count).map(request)).await, loads.load(SeqCst))
}

#[tokio::test]
async fn one_slow_load_does_not_fail_a_hot_key_for_long() {
    let (served, loads) = requests(150, 20, |load| if load == 0 { 1500 } else { 200 }).await;
    assert!(served[75..].iter().all(|&is_served| is_served) && loads <= 6, "{loads}: {served:?}");
}

#[tokio::test]
async fn a_new_caller_loads_when_waiters_have_too_little_time_left() {
    let (served, _) = requests(8, 450, |load| if load == 0 { 1500 } else { 600 }).await;
    assert!(served[4..].iter().all(|&is_served| is_served), "{served:?}");
}

#[tokio::test]
async fn a_hung_load_delays_others_by_seconds_and_adds_few_loads() {
    let (redis, key) = (connect(&SERVER.client()).await, fresh!(Balance));
    let loads = AtomicU32::new(0);
    let load = async || match loads.fetch_add(1, SeqCst) {
        0 => pending().await,
        _ => ok(7).await,
    };
    let later = async |number: u64| {
        pause(300 + number * 10).await;
        key.get_or_load(&mut redis.clone(), load).await.unwrap()
    };
    let mut first = redis.clone();
    tokio::select! {
        _ = key.get_or_load(&mut first, load) => panic!("it never ends"),
        values = timeout(Duration::from_secs(8), join_all((0..100).map(later))) => {
            assert_eq!(values.unwrap(), [7; 100]);
        }
    }
    assert_eq!(loads.load(SeqCst), 2);
}

#[tokio::test]
async fn a_write_stops_a_load_even_if_its_value_is_then_evicted() {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let (mut redis, mut other) = (connect(&server.client()).await, connect(&server.client()).await);
    let cache = ThroughCache::connect(server.client()).await.unwrap();
    for is_through_near_cache in [false, true] {
        let load = async || {
            match is_through_near_cache {
                false => key.set(&2).run(&mut other).await.unwrap(),
                true => cache.set(&key, &2).await.unwrap(),
            }
            server.run(&format!("DEL {key}"));
            ok(1).await
        };
        key.get_or_load(&mut redis, load).await.unwrap();
        assert_eq!(key.get().run(&mut redis).await.unwrap(), None);
    }
}

/// Loads once with the fault in place, and once with it striking during the load.
async fn assert_falls_back(server: &Redis, strike: impl Fn(), mend: impl Fn(), code: &str) {
    let (log, mut redis) = (Log::start(), connect(&server.client()).await);
    let load = async || {
        strike();
        ok(1).await
    };
    assert_eq!(fresh!(Balance).get_or_load(&mut redis, load).await.unwrap(), 1, "{code}");
    assert_eq!(fresh!(Balance).get_or_load(&mut redis, || ok(2)).await.unwrap(), 2, "{code}");
    let loaded = fresh!(CachedProfile).get_or_load(&mut redis, || ok(profile("n", None))).await;
    assert_eq!(loaded.unwrap(), profile("n", None), "{code}");
    log.assert_has(&["WARN", "balance", code]);
    mend();
    let key = fresh!(Balance);
    key.get_or_load(&mut redis, || ok(3)).await.unwrap();
    assert_eq!(key.get().run(&mut redis).await.unwrap(), Some(3), "{code}");
}

#[tokio::test]
async fn a_server_that_refuses_does_not_fail_a_load() {
    let server = Redis::with("replica-serve-stale-data yes\nbusy-reply-threshold 1");
    let run = |lines: String| {
        let server = &server;
        move || lines.split(';').for_each(|line| server.run(line))
    };
    let demote = format!("REPLICAOF 127.0.0.1 {}", free_port());
    let stop_reads = format!("CONFIG SET replica-serve-stale-data no;{demote}");
    for (code, strike, mend) in [
        ("OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
        ("READONLY", &demote, "REPLICAOF NO ONE"),
        ("MASTERDOWN", &stop_reads, "REPLICAOF NO ONE"),
        ("NOREPLICAS", "CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"),
    ] {
        assert_falls_back(&server, run(strike.into()), run(mend.into()), code).await;
    }

    let is = |code: &str| {
        command("GET a")
            .exec(&mut server.connection())
            .is_err_and(|error| error.code() == Some(code))
    };
    let hog = || {
        let mut redis = server.connection();
        std::thread::spawn(move || {
            redis::cmd("EVAL").arg("while true do end").arg(0).exec(&mut redis)
        });
        keyplan_testkit::wait_until("the script runs", || is("BUSY"));
    };
    let kill = || {
        server.run("SCRIPT KILL");
        keyplan_testkit::wait_until("the script ends", || !is("BUSY"));
    };
    assert_falls_back(&server, hog, kill, "BUSY").await;

    // The dump cannot replace a folder.
    let dump = server.folder().join("dump.rdb");
    let is_refused = || command("SET a 1").exec(&mut server.connection()).is_err();
    let fail_to_save = || {
        let _ = std::fs::remove_file(&dump);
        std::fs::create_dir(&dump).unwrap();
        redis::cmd("CONFIG")
            .arg(&["SET", "save", "3600 1"])
            .exec(&mut server.connection())
            .unwrap();
        server.run("BGSAVE");
        keyplan_testkit::wait_until("the save fails", is_refused);
    };
    let mend = run("CONFIG SET stop-writes-on-bgsave-error no".into());
    assert_falls_back(&server, fail_to_save, mend, "MISCONF").await;
}

#[tokio::test]
async fn an_outage_is_logged_once_and_not_for_each_request() {
    let (log, server) = (Log::start(), Redis::with("maxmemory 1"));
    let mut redis = connect(&server.client()).await;
    for _ in 0..200 {
        fresh!(Windowed).get_or_load(&mut redis, || ok(1)).await.unwrap();
    }
    assert!((1..=3).contains(&log.count(&["windowed", "OOM"])));
}

#[tokio::test]
async fn a_value_that_is_too_large_is_returned_and_not_stored() {
    let (log, redis, key) = (Log::start(), connect(&SERVER.client()).await, fresh!(Small));
    let (text, loads) = ("more than ten bytes", AtomicU32::new(0));
    let load = async || {
        loads.fetch_add(1, SeqCst);
        pause(100).await;
        ok(text.to_owned()).await
    };
    let get = async |_| key.get_or_load(&mut redis.clone(), load).await.unwrap();
    assert_eq!(join_all((0..10).map(get)).await, [text; 10]);
    assert_eq!((loads.load(SeqCst), SERVER.call(&format!("EXISTS {key}"))), (1, 0));
    log.assert_has(&["WARN", "small", "max_size"]);
}

#[tokio::test]
async fn a_full_server_refuses_what_adds_and_takes_what_removes() {
    let server = Redis::start();
    let mut redis = connect(&server.client()).await;
    let (record, feed, usage) = (fresh!(CachedProfile), fresh!(Feed), fresh!(Usage));
    record.set(&profile("n", Some(1))).run(&mut redis).await.unwrap();
    feed.push_back_all(&[1, 2, 3]).run(&mut redis).await.unwrap();
    let counted = usage.add(5);
    counted.run(&mut redis).await.unwrap();
    let loading = fresh!(CachedProfile);
    let lease = Companion::Lease.key(loading.as_str());
    server.run(&format!("SET {lease} token"));
    server.run("CONFIG SET maxmemory 1");

    let refusals = [
        loading.set(&profile("n", None)).run(&mut redis).await.err(),
        record.set_field(CachedProfile::NAME, "m").run(&mut redis).await.err(),
        fresh!(Windowed).set(&1).run(&mut redis).await.err(),
        feed.push_back(&4).run(&mut redis).await.err(),
        usage.add_within(1, 9).run(&mut redis).await.err(),
        usage.reset().run(&mut redis).await.err(),
        fresh!(Usage).subtract(1).run(&mut redis).await.err(),
    ];
    for (place, error) in refusals.into_iter().enumerate() {
        assert!(error.is_some_and(|error| error.to_string().contains("OOM")), "{place}");
    }
    assert!(counted.run(&mut redis).await.unwrap().replayed);
    assert!(record.set_field(CachedProfile::AGE, &None).run(&mut redis).await.unwrap());
    assert_eq!(feed.pop_front().run(&mut redis).await.unwrap(), Some(1));
    feed.trim_to_first(1).run(&mut redis).await.unwrap();
    assert!(record.delete().run(&mut redis).await.unwrap());
    assert!(usage.delete().run(&mut redis).await.unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_primary_holds_up_a_load_for_a_second_and_nothing_for_ever() {
    let (cluster, key) = (Cluster::start(), fresh!(Balance));
    let mut redis = cluster.client().get_async_connection().await.unwrap();
    key.set(&1).run(&mut redis).await.unwrap();
    cluster.nodes[cluster.primary_of(key.slot())].freeze();
    let loaded = timeout(Duration::from_secs(3), key.get_or_load(&mut redis, || ok(2))).await;
    assert_eq!(loaded.unwrap().unwrap(), 2);
    let deleted = timeout(Duration::from_secs(15), key.delete().run(&mut redis)).await;
    assert!(deleted.unwrap().unwrap_err().is_outcome_unknown());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cache_works_while_its_slot_migrates() {
    let cluster = Cluster::start();
    let mut redis = cluster.client().get_async_connection().await.unwrap();
    let (key, record) = (fresh!(Balance), fresh!(CachedProfile));
    key.set(&1).run(&mut redis).await.unwrap();
    record.set(&profile("old", None)).run(&mut redis).await.unwrap();
    let migrations = [key.slot(), record.slot()].map(|slot| cluster.begin_migration(slot));
    let mut other = redis.clone();
    let work = async {
        for is_moved in [false, true] {
            key.set(&2).run(&mut redis).await.unwrap();
            assert_eq!(key.get_or_load(&mut redis, || ok(9)).await.unwrap(), 2);
            record.set(&profile("new", None)).run(&mut redis).await.unwrap();
            assert!(record.set_field(CachedProfile::AGE, &Some(1)).run(&mut redis).await.unwrap());
            assert_eq!(record.get().run(&mut redis).await.unwrap(), Some(profile("new", Some(1))));
            key.delete().run(&mut redis).await.unwrap();
            assert_eq!(key.get().run(&mut redis).await.unwrap(), None, "{is_moved}");
            assert_eq!(key.get_or_load(&mut redis, || ok(3)).await.unwrap(), 3);
            migrations[1].move_keys();
        }
    };
    timeout(Duration::from_secs(15), work).await.unwrap();

    // The lease is taken and revoked during the migration, and the load ends after it.
    let load = async || {
        key.delete().run(&mut other).await.unwrap();
        migrations.into_iter().for_each(|migration| migration.finish());
        ok(4).await
    };
    key.get_or_load(&mut redis, load).await.unwrap();
    assert_eq!(key.get().run(&mut redis).await.unwrap(), None);
}

#[tokio::test]
async fn an_error_says_what_went_wrong_and_keeps_its_cause() {
    let server = Redis::start();
    let mut redis = connect(&server.client()).await;
    let key = Balance::new("secret").unwrap();
    let failure = || async { Err(std::io::Error::from(std::io::ErrorKind::NotFound)) };
    let error = key.get_or_load(&mut redis, failure).await.unwrap_err();
    assert!(error.source().is_some_and(|cause| cause.is::<std::io::Error>()));

    server.run("CONFIG SET maxmemory 1");
    let error = key.set(&1).run(&mut redis).await.unwrap_err();
    assert!(error.to_string().ends_with("when used memory > 'maxmemory'."), "{error}");
    server.run("ACL SETUSER default -get");
    let error = key.get().run(&mut redis).await.unwrap_err();
    assert!(error.to_string().contains("to run the 'get' command; check the service's"), "{error}");
    server.run("ACL SETUSER default +get resetkeys");
    let error = key.get().run(&mut redis).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Server && !error.to_string().contains("secret"), "{error}");
}
