//! A `Db` on a link that is slow, delayed, full or briefly down.

use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::v3::catalogue::CONNECTING;
use keyplan_runtime::{Db, DbOptions, ErrorKind, Pooled, Subscriber, batch};
use keyplan_testkit::{Cluster, PATIENCE, Proxy, Redis, Sentinel};

use crate::support::*;

const SHORT: DbOptions = DbOptions { timeout: Duration::from_secs(1) };
const LONG: DbOptions = DbOptions { timeout: PATIENCE };

fn pools(url: &str, options: &DbOptions) -> [Db; 2] {
    let deadpool = deadpool_redis::Config::from_url(url).create_pool(None).unwrap();
    let manager = bb8_redis::RedisConnectionManager::new(url).unwrap();
    let bb8 = bb8_redis::bb8::Pool::builder().build_unchecked(manager);
    [
        Db::new_with(
            Pooled::new(deadpool, |pool| async move { pool.get().await }),
            options.clone(),
        ),
        Db::new_with(
            Pooled::new(bb8, |pool| async move { pool.get_owned().await }),
            options.clone(),
        ),
    ]
}

/// Returns a `Db` whose connection is the proxy's latest.
async fn connected(url: &str, proxy: &Proxy) -> (Db, usize) {
    let db = Db::connect_with(redis::Client::open(url).unwrap(), SHORT).await.unwrap();
    eventually("it is connected", async || fresh!(Setting).get().run(&db).await.is_ok()).await;
    (db, proxy.connections() - 1)
}

fn note(bytes: usize) -> Note {
    Note { text: "x".repeat(bytes), tags: Vec::new() }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_that_is_still_arriving_is_no_silence() {
    let (server, large, meter) = (Redis::start(), fresh!(CachedNote), fresh!(Usage));
    let proxy = Proxy::to(&server);
    large.set(&note(900_000)).run(&connect(&server.client()).await).await.unwrap();
    let (db, _) = connected(&proxy.url(), &proxy).await;
    proxy.limit_bandwidth(Some(300_000));
    let (get, add) = (large.get(), meter.add(1));
    let (read, added) = tokio::join!(biased; get.run(&db), add.run(&db));
    assert!(read.unwrap() == Some(note(900_000)));
    added.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_that_is_still_leaving_is_no_silence() {
    let (server, meter) = (Redis::start(), fresh!(Usage));
    let proxy = Proxy::to(&server);
    let (db, _) = connected(&proxy.url(), &proxy).await;
    proxy.limit_bandwidth(Some(400_000));
    let (set, add) = (fresh!(CachedNote).set(&note(2_400_000)), meter.add(1));
    let (written, added) = tokio::join!(biased; set.run(&db), add.run(&db));
    written.unwrap();
    added.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_that_only_trickles_times_out_in_the_end() {
    let (server, large) = (Redis::start(), fresh!(CachedNote));
    let proxy = Proxy::to(&server);
    large.set(&note(9_000_000)).run(&connect(&server.client()).await).await.unwrap();
    let options = DbOptions { timeout: Duration::from_millis(150) };
    let db = Db::connect_with(proxy.client(), options).await.unwrap();
    eventually("it is connected", async || fresh!(Setting).get().run(&db).await.is_ok()).await;
    proxy.limit_bandwidth(Some(400_000));
    assert!(promptly(large.get().run(&db)).await.is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn operations_wait_through_a_short_restart_and_a_load_does_not() {
    let (mut server, queue, cached) = (Redis::start(), fresh!(Queue), fresh!(Balance));
    let own = Db::connect_with(server.client(), LONG).await.unwrap();
    let [deadpool, _] = pools(&server.url(), &LONG);
    for db in [own, deadpool] {
        queue.len().run(&db).await.unwrap();
        server.kill();
        // The first may be sent before the close is seen.
        for _ in 0..2 {
            let load = cached.get_or_load(&db, || async { Ok::<_, ()>(7) });
            assert_eq!(promptly(load).await.unwrap(), 7);
        }
        let (push, restart) = (queue.push_back(&1), async {
            pause(300).await;
            server.resume();
        });
        assert_eq!(tokio::join!(push.run(&db), restart).0.unwrap(), 1);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn operations_wait_while_the_server_loads_its_data() {
    let config = "key-load-delay 1000\nloading-process-events-interval-bytes 1024";
    let (mut server, key) = (Redis::with(config), fresh!(Setting));
    server.run("DEBUG POPULATE 1000");
    let db = Db::connect_with(server.client(), LONG).await.unwrap();
    key.set(&9).run(&db).await.unwrap();
    server.run("SAVE");
    server.kill();
    pause(100).await;
    let resumed = tokio::task::spawn_blocking(move || {
        server.resume();
        server
    });
    assert_eq!(key.get().run(&db).await.unwrap(), 9);
    drop(resumed.await);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_operation_that_waits_for_a_dead_primary_goes_to_its_successor() {
    let (mut group, queue) = (Sentinel::watchful(), fresh!(Queue));
    let db = Db::connect_with(group.client(), LONG).await.unwrap();
    group.servers[0].kill();
    pause(100).await;
    assert_eq!(queue.push_back(&1).run(&db).await.unwrap(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn later_in_an_outage_an_operation_fails_at_once_and_has_certainly_not_run() {
    let (mut server, key) = (Redis::start(), fresh!(Queue));
    server.kill();
    let own = Db::connect_with(server.client(), SHORT).await.unwrap();
    let [deadpool, _] = pools(&server.url(), &SHORT);
    for db in [own, deadpool] {
        promptly(async {
            for _ in 0..200 {
                let error = key.push_back(&1).run(&db).await.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Connection);
                assert!(!error.is_outcome_unknown(), "{error}");
            }
        })
        .await;
    }
}

/// Lets `set(1)` time out in the proxy, and waits until the `Db` uses a new connection.
async fn with_a_late_write(url: &str, proxy: &Proxy, key: &Setting, is_cancelled: bool) -> Db {
    let (db, connection) = connected(url, proxy).await;
    proxy.hold_requests(connection);
    let set = key.set(&1);
    let is_held = eventually("it is held", async || proxy.has_waiting(connection));
    tokio::select! {
        late = set.run(&db) => assert!(late.unwrap_err().is_outcome_unknown()),
        () = is_held, if is_cancelled => {}
    }
    eventually("another key is written", async || fresh!(Setting).set(&1).run(&db).await.is_ok())
        .await;
    db
}

/// Lets the late write go, and waits until its connection is gone from the server.
async fn release(proxy: &Proxy, server: &Redis) {
    proxy.release();
    eventually("nothing is held", async || !(0..proxy.connections()).any(|n| proxy.has_waiting(n)))
        .await;
    // The `Db`'s new connection, and the one that asks.
    eventually("it has closed", async || server.info("connected_clients") == 2).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_that_got_no_reply_does_not_land_after_a_later_one() {
    for is_cancelled in [false, true] {
        let (server, key) = (Redis::start(), fresh!(Setting));
        let proxy = Proxy::to(&server);
        let db = with_a_late_write(&proxy.url(), &proxy, &key, is_cancelled).await;
        eventually("it is written", async || key.set(&2).run(&db).await.is_ok()).await;
        release(&proxy, &server).await;
        assert_eq!(key.get().run(&db).await.unwrap(), 2);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_write_waits_for_the_old_connection_if_that_cannot_be_killed() {
    let (server, key) = (Redis::start(), fresh!(Setting));
    server.run("ACL SETUSER app on >word ~* +@all -@admin");
    let proxy = Proxy::to(&server);
    let db =
        with_a_late_write(&proxy.url().replace("//", "//app:word@"), &proxy, &key, false).await;
    let error = key.delete().run(&db).await.unwrap_err();
    assert!(!error.is_outcome_unknown() && error.to_string().contains("earlier write"), "{error}");
    assert_eq!(key.get().run(&db).await.unwrap(), 5);
    release(&proxy, &server).await;
    assert!(key.delete().run(&db).await.unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_with_no_room_for_a_client_is_named_as_the_cause() {
    let server = Redis::with("maxclients 1");
    let _only = connect(&server.client()).await;
    let through_crate =
        keyplan_runtime::Server::from(server.client()).with_config(Default::default());
    for way in [server.client().into(), through_crate] {
        let db = Db::connect_with(&way, SHORT).await.unwrap();
        let error = fresh!(Setting).get().run(&db).await.unwrap_err();
        let of_subscriber = Subscriber::<Room>::connect(&way).await.unwrap_err();
        for text in [error.to_string(), of_subscriber.to_string()] {
            assert!(
                text.contains("max number of clients") || text.contains("maxclients"),
                "{text}"
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pool_has_the_timeout_of_its_db() {
    let (server, key) = (Redis::start(), fresh!(Setting));
    for db in pools(&server.url(), &LONG) {
        key.set(&1).run(&db).await.unwrap();
        // Only writes wait, so the pool's own check of its connection passes.
        server.run("CLIENT PAUSE 1500 WRITE");
        key.set(&2).run(&db).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pool_keeps_its_connection_with_the_commands_that_every_acl_allows() {
    let (server, key) = (Redis::start(), fresh!(Setting));
    server.run(&format!("ACL SETUSER app on >word ~* +get +{}", CONNECTING.replace(' ', " +")));
    for db in pools(&server.url().replace("//", "//app:word@"), &LONG) {
        let before = server.info("total_connections_received");
        for _ in 0..20 {
            key.get().run(&db).await.unwrap();
        }
        assert!(server.info("total_connections_received") - before < 10);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_connection_runs_each_write_once_while_its_slot_migrates() {
    let (cluster, cached) = (Cluster::start(), fresh!(Balance));
    let [stays, moved] = ["a", "b"].map(|part| Cart::new("c", part).unwrap());
    let config = deadpool_redis::cluster::Config::from_urls([cluster.nodes[0].url()]);
    let pool = config.create_pool(None).unwrap();
    let pooled = Db::new_with(Pooled::new(pool, |pool| async move { pool.get().await }), LONG);
    let mut redis = cluster.client().get_async_connection().await.unwrap();
    cached.set(&1).run(&mut redis).await.unwrap();
    batch((stays.set(&1), moved.set(&1))).run(&mut redis).await.0.unwrap();
    let migrations = [cached.slot(), moved.slot()].map(|slot| cluster.begin_migration(slot));
    migrations[1].move_key(&moved);
    assert!(cached.delete().run(&mut redis).await.unwrap());
    let deleted = batch((stays.delete(), moved.delete())).run(&pooled).await;
    assert!(deleted.0.unwrap() && deleted.1.unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_idle_db_sends_nothing() {
    let server = Redis::start();
    let _db = Db::connect_with(server.client(), LONG).await.unwrap();
    let before = server.info("cmdstat_ping");
    pause(1500).await;
    assert_eq!(server.info("cmdstat_ping"), before);
}
