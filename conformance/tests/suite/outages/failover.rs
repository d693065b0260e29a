//! The connections that keyplan owns follow a failover of a cluster or a Sentinel group.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use keyplan_conformance::roles::*;
use keyplan_runtime::{Event, NearOptions, Server, Subscriber, TrackingMode};
use keyplan_testkit::{Cluster, Proxy, Redis, Sentinel};
use redis::cluster::ClusterClient;
use tokio::task::block_in_place;

use crate::near::{Service, hold};
use crate::pubsub::{job, message};
use crate::support::*;

const RESUMES_WITHIN: Duration = Duration::from_secs(3);

fn off() -> NearOptions {
    NearOptions { mode: Some(TrackingMode::Off), ..NearOptions::default() }
}

/// Runs one of each owner of connections through `fail_over`, which returns the new primary.
/// `is_served` says whether a slot is on the primary that fails.
async fn all_resume(
    server: impl Fn() -> Server,
    is_served: impl Fn(u16) -> bool,
    fail_over: impl FnOnce() -> redis::Client,
) {
    macro_rules! served {
        ($entry:ident) => {
            std::iter::repeat_with(|| fresh!($entry)).find(|key| is_served(key.slot())).unwrap()
        };
    }
    let (key, room, shard, jobs) = (served!(Balance), fresh!(Room), served!(Shard), served!(Jobs));
    let tracking = PushCache::open(server(), NearOptions::default()).await;
    let untracked = PushCache::open(server(), off()).await;
    untracked.set(&key, &1).await.unwrap();
    hold(&tracking, &key).await;
    let mut classic = Subscriber::<Room>::connect(server()).await.unwrap();
    let mut sharded = Subscriber::<Shard>::connect(server()).await.unwrap();
    classic.subscribe(&room).await.unwrap();
    sharded.subscribe(&shard).await.unwrap();
    let mut consumer = jobs.consumer(Jobs::WORK, server()).await.unwrap();
    let consumed = tokio::spawn(async move { consumer.next_batch().await.unwrap().len() });

    let primary = block_in_place(fail_over);
    let promoted = Instant::now();
    let redis = connect(&primary).await;
    let timed = |what: &str| {
        assert!(promoted.elapsed() < RESUMES_WITHIN, "{what} took {:?}", promoted.elapsed());
    };
    let consumes = async {
        jobs.append(&job(1)).run(&redis).await.unwrap();
        assert_eq!(soon(consumed).await.unwrap(), 1);
        timed("the consumer");
    };
    let caches = async {
        eventually("a write reaches the new primary", async || {
            untracked.set(&key, &2).await.is_ok() && key.get().run(&redis).await.unwrap() == Some(2)
        })
        .await;
        timed("the untracked cache");
        eventually("the new value is held", async || {
            let hits = tracking.stats().hits;
            let value = tracking.get(&key).await;
            // The deletion that follows a failed write can come after the write that succeeded.
            if matches!(value, Ok(None)) {
                key.set(&2).run(&redis).await.unwrap();
            }
            value.is_ok_and(|value| value.as_deref() == Some(&2)) && tracking.stats().hits > hits
        })
        .await;
        timed("the tracking cache");
    };
    let hears_sharded = async {
        eventually("the shard is heard", async || {
            shard.publish(&job(1)).run(&redis).await.unwrap() == 1
        })
        .await;
        assert_eq!(soon(sharded.recv()).await, Event::Gap);
        timed("the sharded subscriber");
    };
    let hears_classic = async {
        eventually("the room is heard", async || {
            room.publish(&job(1)).run(&redis).await.unwrap();
            let event = tokio::time::timeout(Duration::from_millis(50), classic.recv()).await;
            event == Ok(message(&room, 1))
        })
        .await;
        timed("the subscriber");
    };
    tokio::join!(consumes, caches, hears_sharded, hears_classic);
}

async fn a_cluster_fails_over(fault: fn(&mut Redis)) {
    let mut cluster = Cluster::with_replicas();
    let client = cluster.client();
    let fail_over = || {
        cluster.wait_for_replica(0);
        fault(&mut cluster.nodes[0]);
        cluster.nodes[cluster.wait_for_promotion(0)].client()
    };
    all_resume(|| client.clone().into(), |slot| slot < 5000, fail_over).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn all_resume_after_a_primary_of_a_cluster_freezes() {
    a_cluster_fails_over(|primary| primary.freeze()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn all_resume_after_a_primary_of_a_cluster_dies() {
    a_cluster_fails_over(|server| server.kill()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn all_leave_a_live_primary_that_sentinel_has_replaced() {
    let sentinel = Sentinel::start();
    let fail_over = || {
        sentinel.fail_over();
        sentinel.servers[1].client()
    };
    all_resume(|| sentinel.client().into(), |_| true, fail_over).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn all_resume_after_the_primary_of_a_sentinel_group_freezes() {
    let sentinel = Sentinel::watchful();
    let fail_over = || {
        sentinel.servers[0].freeze();
        sentinel.servers[sentinel.wait_for_promotion(0)].client()
    };
    all_resume(|| sentinel.client().into(), |_| true, fail_over).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn watching_sentinel_opens_no_connections() {
    let sentinel = Sentinel::start();
    let _subscriber = Subscriber::<Room>::connect(sentinel.client()).await.unwrap();
    let _cache = PushCache::open(sentinel.client(), NearOptions::default()).await;
    let opened = || {
        [&sentinel.servers[0], &sentinel.sentinel]
            .map(|server| server.info("total_connections_received"))
    };
    let before = opened();
    pause(2500).await;
    // Counting takes one.
    assert_eq!(opened(), before.map(|count| count + 1));
}

/// Sends each port of a node to the port of its proxy.
struct ThroughProxies(Vec<(u16, u16)>);

impl redis::io::AsyncDNSResolver for ThroughProxies {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _: &'b str,
        port: u16,
    ) -> redis::RedisFuture<'a, Box<dyn Iterator<Item = SocketAddr> + Send + 'a>> {
        let proxies = self.0.iter().filter(move |(node, _)| *node == port);
        let addresses = proxies.map(|&(_, proxy)| SocketAddr::from(([127, 0, 0, 1], proxy)));
        Box::pin(async { Ok(Box::new(addresses) as Box<dyn Iterator<Item = _> + Send>) })
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_resolver_of_a_cluster_client_is_kept() {
    let proxies: Vec<_> = CLUSTER.nodes.iter().map(Proxy::to).collect();
    let ports = CLUSTER.nodes.iter().zip(&proxies).map(|(node, proxy)| (node.port(), proxy.port()));
    let client = ClusterClient::builder([CLUSTER.nodes[0].url()])
        .async_dns_resolver(ThroughProxies(ports.collect()))
        .build()
        .unwrap();
    let mut subscriber = Subscriber::<Shard>::connect(&client).await.unwrap();
    proxies[2].cut_all();
    assert_eq!(promptly(subscriber.recv()).await, Event::Gap);
}

#[cfg(feature = "credentials")]
#[tokio::test(flavor = "multi_thread")]
async fn a_credentials_provider_is_kept() {
    use futures_util::stream::{self, BoxStream, StreamExt};
    use redis::auth::{BasicAuth, StreamingCredentialsProvider};

    struct Token;
    impl StreamingCredentialsProvider for Token {
        fn subscribe(&self) -> BoxStream<'static, redis::RedisResult<BasicAuth>> {
            let token = BasicAuth::new("service".into(), "token".into());
            stream::iter([Ok(token)]).chain(stream::pending()).boxed()
        }
    }
    let (cluster, single) = (Cluster::start(), Redis::start());
    for node in cluster.nodes.iter().chain([&single]) {
        node.run("ACL SETUSER service on >token allkeys allchannels allcommands");
        node.run("ACL SETUSER default off");
    }
    let client = ClusterClient::builder([cluster.nodes[0].url()]).set_credentials_provider(Token);
    let config = redis::AsyncConnectionConfig::new().set_credentials_provider(Token);
    for server in
        [client.build().unwrap().into(), Server::from(single.client()).with_config(config)]
    {
        let (key, shard) = (fresh!(Balance), fresh!(Shard));
        let db = keyplan_runtime::Db::connect(&server).await.unwrap();
        let cache = PushCache::open(&server, NearOptions::default()).await;
        let mut subscriber = Subscriber::<Shard>::connect(&server).await.unwrap();
        subscriber.subscribe(&shard).await.unwrap();
        shard.publish(&job(1)).run(&db).await.unwrap();
        assert_eq!(soon(subscriber.recv()).await, message(&shard, 1));
        cache.set(&key, &1).await.unwrap();
        assert_eq!(hold(&cache, &key).await, Some(1));
    }
}
