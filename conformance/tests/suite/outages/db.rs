//! A `Db` starts, fails and recovers by itself, and says truthfully what it knows.

use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{
    Db, DbOptions, ErrorKind, Event, Pooled, Server, Subscriber, batch, get_many, transaction,
};
use keyplan_testkit::{Cluster, Proxy, Redis, Sentinel};
use redis::cluster::ClusterClient;
use tokio::task::block_in_place;

use crate::near::hold;
use crate::pubsub::{job, message};
use crate::support::*;

fn pooled(url: String, options: DbOptions) -> Db {
    let pool = deadpool_redis::Config::from_url(url).create_pool(None).unwrap();
    Db::new_with(Pooled::new(pool, |pool| async move { pool.get().await }), options)
}

fn hasty() -> DbOptions {
    DbOptions { timeout: Duration::from_millis(700) }
}

async fn recovers(db: &Db, key: &Balance) {
    promptly(eventually("it is back", async || key.set(&1).run(db).await.is_ok())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_service_starts_while_redis_is_down() {
    let (mut server, key, room) = (Redis::start(), fresh!(Balance), fresh!(Room));
    server.kill();
    let db = Db::connect(server.client()).await.unwrap();
    let cache = PushCache::connect(&db).await.unwrap();
    let mut subscriber = Subscriber::<Room>::connect(&db).await.unwrap();
    subscriber.subscribe(&room).await.unwrap();
    let error = key.get().run(&db).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Connection);
    assert!(error.to_string().contains(&format!("127.0.0.1:{}", server.port())), "{error}");
    assert_eq!(key.get_or_load(&db, || async { Ok::<_, ()>(7) }).await.unwrap(), 7);
    assert_eq!(*cache.get_or_load(&key, || async { Ok::<_, ()>(8) }).await.unwrap(), 8);

    server.resume();
    recovers(&db, &key).await;
    assert_eq!(soon(subscriber.recv()).await, Event::Gap);
    room.publish(&job(1)).run(&db).await.unwrap();
    assert_eq!(soon(subscriber.recv()).await, message(&room, 1));
    eventually("the cache tracks", async || cache.stats().is_tracking).await;
    // A write to the first key may have failed, and then that key is still to be deleted.
    let other = fresh!(Balance);
    other.set(&1).run(&db).await.unwrap();
    assert_eq!(hold(&cache, &other).await, Some(1));
}

#[tokio::test(flavor = "multi_thread")]
async fn it_also_starts_while_a_cluster_or_sentinel_is_down() {
    let (mut cluster, mut sentinel, key) = (Cluster::start(), Sentinel::start(), fresh!(Balance));
    cluster.nodes.iter_mut().chain([&mut sentinel.sentinel]).for_each(|server| server.kill());
    let mut dbs = Vec::new();
    for server in [Server::from(cluster.client()), sentinel.client().into()] {
        dbs.push(Db::connect(server).await.unwrap());
    }
    for db in &dbs {
        let error = key.get().run(db).await.unwrap_err();
        assert!(error.is_unreachable() && !error.is_outcome_unknown(), "{error}");
    }
    cluster.nodes.iter_mut().chain([&mut sentinel.sentinel]).for_each(|server| server.resume());
    for db in &dbs {
        recovers(db, &key).await;
    }
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_an_error_at_the_start() {
    let (server, open) = (Redis::with("requirepass right"), Redis::start());
    let url = |password: &str| server.url().replace("//", &format!("//{password}"));
    for password in ["", ":wrong@"] {
        assert!(Db::connect(redis::Client::open(url(password)).unwrap()).await.is_err());
    }
    assert!(Db::connect(redis::Client::open(url(":right@")).unwrap()).await.is_ok());
    assert!(Db::connect(redis::Client::open(open.url() + "/99").unwrap()).await.is_err());
    let error = Db::connect(ClusterClient::new([open.url()]).unwrap()).await.unwrap_err();
    assert!(error.to_string().contains("cluster support disabled"), "{error}");
    let pool = pooled(open.url(), DbOptions::default());
    let error = Subscriber::<Room>::connect(&pool).await.unwrap_err();
    assert!(error.to_string().contains("Db::connect"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_do_not_each_wait_for_a_frozen_server() {
    let (server, key) = (Redis::start(), fresh!(Balance));
    let own = Db::connect_with(server.client(), hasty()).await.unwrap();
    for db in [own, pooled(server.url(), hasty())] {
        recovers(&db, &key).await;
        server.freeze();
        // Each caller gives up before the `Db` would.
        let fails_at_once = async || {
            tokio::time::timeout(Duration::from_millis(50), key.get().run(&db)).await.is_ok()
        };
        promptly(eventually("a request fails at once", fails_at_once)).await;
        promptly(async {
            for _ in 0..1000 {
                assert_eq!(key.get().run(&db).await.unwrap_err().kind(), ErrorKind::Connection);
            }
        })
        .await;
        server.thaw();
        recovers(&db, &key).await;
    }
}

#[tokio::test]
async fn a_connection_that_closed_while_idle_costs_no_request() {
    let (server, key) = (Redis::start(), fresh!(Queue));
    let db = Db::connect(server.client()).await.unwrap();
    for length in 1..=3 {
        server.run("CLIENT KILL TYPE normal");
        pause(50).await;
        assert_eq!(key.push_back(&1).run(&db).await.unwrap(), length);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_reply_is_an_unknown_outcome_and_nothing_is_sent_twice() {
    let (cluster, key) = (Cluster::start(), fresh!(Queue));
    let owner = &cluster.nodes[cluster.primary_of(key.slot())];
    let proxy = Proxy::to(owner);
    let address = |port| redis::cluster::NodeAddress::new("127.0.0.1", port);
    let other = cluster.nodes.iter().find(|node| node.port() != owner.port()).unwrap();
    let client = ClusterClient::builder([other.url()])
        .node_address_map([(address(owner.port()), address(proxy.port()))].into())
        .build()
        .unwrap();
    let db = Db::connect(client).await.unwrap();
    // The proxy may drop the reply to a heartbeat instead, and then the push is not lost.
    let mut pushes = 0;
    let error = loop {
        pushes += 1;
        match key.push_back(&1).run(&db).await {
            Ok(_) => proxy.drop_next_reply(),
            Err(error) => break error,
        }
    };
    assert!(error.is_outcome_unknown() && proxy.dropped() > 0);
    assert_eq!(key.len().run(&db).await.unwrap(), pushes);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_silent_primary_fails_only_its_own_keys() {
    let (cluster, keys) = (Cluster::start(), (0..30).map(|_| fresh!(Balance)).collect::<Vec<_>>());
    let db = Db::connect_with(cluster.client(), hasty()).await.unwrap();
    let sets = || batch(keys.iter().map(|key| key.set(&1)).collect::<Vec<_>>());
    eventually("all are set", async || sets().run(&db).await.iter().all(Result::is_ok)).await;
    let is_served: Vec<_> = keys.iter().map(|key| cluster.primary_of(key.slot()) != 1).collect();
    cluster.nodes[1].freeze();
    let results = promptly(sets().run(&db)).await;
    assert_eq!(results.iter().map(Result::is_ok).collect::<Vec<_>>(), is_served);
}

#[tokio::test(flavor = "multi_thread")]
async fn operations_follow_a_slot_that_moves() {
    let cluster = Cluster::start();
    let db = Db::connect(cluster.client()).await.unwrap();
    let [moved, stays] = ["a", "b"].map(|part| Cart::new("c", part).unwrap());
    let set_both = |a, b| transaction(vec![moved.set(&a), stays.set(&b)]);
    set_both(1, 2).run(&db).await.unwrap();
    let migration = cluster.begin_migration(moved.slot());
    migration.move_key(&moved);
    let both = [moved.clone(), stays.clone()];
    assert_eq!(get_many(&both).run(&db).await.unwrap(), [Some(1), Some(2)]);
    let (_, read) = transaction((moved.set(&3), moved.get())).run(&db).await.unwrap();
    assert_eq!(read.unwrap(), Some(3));
    // Its keys are on two nodes, so it cannot run, and does not wait long.
    let error = promptly(set_both(5, 6).run(&db)).await.unwrap_err();
    assert!(error.is_unreachable() && !error.is_outcome_unknown(), "{error}");
    assert_eq!(get_many(&both).run(&db).await.unwrap(), [Some(3), Some(2)]);
    migration.finish();
    set_both(7, 8).run(&db).await.unwrap();
    assert_eq!(get_many(&both).run(&db).await.unwrap(), [Some(7), Some(8)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_follows_a_failover_that_an_operator_orders() {
    let (cluster, key) = (Cluster::with_replicas(), fresh!(Balance));
    let db = Db::connect(cluster.client()).await.unwrap();
    let mut primary = cluster.primary_of(key.slot());
    for value in 0..2 {
        key.set(&value).run(&db).await.unwrap();
        primary = (primary + 3) % 6;
        cluster.nodes[primary].run("CLUSTER FAILOVER");
        eventually("the replica has taken over", async || {
            assert_eq!(key.get().run(&db).await.unwrap_or(Some(value)), Some(value));
            cluster.primary_of(key.slot()) == primary
        })
        .await;
        block_in_place(|| cluster.wait_until_whole());
        assert_eq!(key.get().run(&db).await.unwrap(), Some(value));
    }
}

/// Sends every name to the port that it holds.
struct Alias(std::sync::Arc<std::sync::Mutex<u16>>);

impl redis::io::AsyncDNSResolver for Alias {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _: &'b str,
        _: u16,
    ) -> redis::RedisFuture<'a, Box<dyn Iterator<Item = std::net::SocketAddr> + Send + 'a>> {
        let address = std::net::SocketAddr::from(([127, 0, 0, 1], *self.0.lock().unwrap()));
        Box::pin(async move {
            Ok(Box::new([address].into_iter()) as Box<dyn Iterator<Item = _> + Send>)
        })
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_follows_a_name_to_the_new_primary() {
    let (old, new, key) = (Redis::start(), Redis::start(), fresh!(Balance));
    let port = std::sync::Arc::new(std::sync::Mutex::new(old.port()));
    let config = redis::AsyncConnectionConfig::new().set_dns_resolver(Alias(port.clone()));
    let db = Db::connect(Server::from(old.client()).with_config(config)).await.unwrap();
    *port.lock().unwrap() = new.port();
    old.run(&format!("REPLICAOF 127.0.0.1 {}", new.port()));
    assert_eq!(key.set(&1).run(&db).await.unwrap_err().code(), Some("READONLY"));
    recovers(&db, &key).await;
}

#[test]
fn a_test_server_that_cannot_start_says_why() {
    let panic = std::panic::catch_unwind(|| Redis::with("no-such-setting yes")).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("no-such-setting"));
}

#[tokio::test(flavor = "multi_thread")]
async fn dropping_it_closes_its_connections() {
    let sentinel = Sentinel::start();
    let clients = || {
        [&sentinel.servers[0], &sentinel.sentinel].map(|server| server.info("connected_clients"))
    };
    let db = Db::connect(sentinel.client()).await.unwrap();
    let with_db = clients();
    drop(db);
    eventually("they are closed", async || {
        clients().iter().zip(with_db).all(|(now, then)| *now < then)
    })
    .await;
}
