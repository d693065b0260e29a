//! Meters after a burst, in a cluster that is changing, and on servers that lack a function.

use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::v3::key::Companion;
use keyplan_testkit::{Cluster, Proxy, Redis, wait_until};
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster::ClusterClient;
use redis::{Arg, Cmd, Pipeline, RedisFuture, Value};
use tokio::time::timeout;

use crate::support::*;

#[tokio::test]
async fn the_receipts_of_a_burst_go_soon_after_they_expire() {
    let (mut redis, usage) = (connect(&SERVER.client()).await, fresh!(Usage));
    let receipts = Companion::Receipts.key(usage.as_str());
    let live = usage.add(1);
    live.run(&mut redis).await.unwrap();
    let burst =
        "for n = 1, 50000 do redis.call('HSET', KEYS[1], 'add ' .. n, '1000 1 0 ' .. n) end";
    redis::cmd("EVAL").arg(burst).arg(1).arg(&receipts).exec(&mut SERVER.connection()).unwrap();
    for _ in 0..10 {
        usage.add(1).run(&mut redis).await.unwrap();
    }
    assert!(SERVER.call::<u64>(&format!("HLEN {receipts}")) < 30);
    assert!(live.run(&mut redis).await.unwrap().replayed);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_first_add_in_a_migrating_slot_ends_unknown_and_counts_once_when_repeated() {
    let (cluster, usage) = (Cluster::start(), fresh!(Usage));
    let mut redis = cluster.client().get_async_connection().await.unwrap();
    let migration = cluster.begin_migration(usage.slot());
    let add = usage.add(5);
    let ended = timeout(Duration::from_secs(15), add.run(&mut redis)).await;
    assert!(ended.unwrap().unwrap_err().is_outcome_unknown());
    migration.finish();
    assert_eq!(add.run(&mut redis).await.unwrap().total, 5);
    assert_eq!(usage.get().run(&mut redis).await.unwrap(), 5);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_resend_that_finds_the_cluster_down_has_an_unknown_outcome() {
    let node =
        Redis::with(&format!("cluster-enabled yes\ncluster-port {}", keyplan_testkit::free_port()));
    let proxy = Proxy::to(&node);
    let port = proxy.url().rsplit(':').next().unwrap().to_owned();
    node.run(&format!("CONFIG SET cluster-announce-ip 127.0.0.1 cluster-announce-port {port}"));
    node.run("CLUSTER ADDSLOTSRANGE 0 16383");
    let is_up = || node.call::<String>("CLUSTER INFO").contains("cluster_state:ok");
    wait_until("the cluster is up", is_up);
    let client =
        ClusterClient::builder([proxy.url()]).retries(4).min_retry_wait(10).max_retry_wait(50);
    let mut redis = client.build().unwrap().get_async_connection().await.unwrap();
    let usage = fresh!(Usage);
    usage.add(1).run(&mut redis).await.unwrap();

    (0..proxy.connections()).for_each(|connection| proxy.hold(connection));
    let add = usage.add(1);
    let (result, ()) = tokio::join!(add.run(&mut redis), async {
        eventually("it has run", async || node.call::<u64>(&format!("GET {usage}")) == 2).await;
        node.run(&format!("CLUSTER DELSLOTS {}", (usage.slot() + 1) % 16384));
        eventually("the cluster is down", async || !is_up()).await;
        proxy.cut_all();
    });
    let error = result.unwrap_err();
    assert!(error.is_outcome_unknown() && error.to_string().contains("CLUSTERDOWN"), "{error:?}");
}

/// Hides `redis.acl_check_cmd` from each script, as Dragonfly and Kvrocks lack it.
struct Lacking(MultiplexedConnection);

fn hiding(command: &Cmd) -> Cmd {
    const HIDE: &[u8] = b"local all, redis = redis, {} for name, item in pairs(all) do redis[name] = item end redis.acl_check_cmd = nil ";
    let mut words: Vec<_> = command
        .args_iter()
        .filter_map(|word| if let Arg::Simple(word) = word { Some(word.to_vec()) } else { None })
        .collect();
    if words[0] == b"EVAL" {
        words[1] = [HIDE, &words[1]].concat();
    }
    Cmd::new().arg(words).take()
}

impl ConnectionLike for Lacking {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async { self.0.req_packed_command(&hiding(command)).await })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        pipeline: &'a Pipeline,
        skip: usize,
        keep: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        let mut changed = Pipeline::new();
        pipeline.cmd_iter().for_each(|command| _ = changed.add_command(hiding(command)));
        Box::pin(async move { self.0.req_packed_commands(&changed, skip, keep).await })
    }

    fn get_db(&self) -> i64 {
        0
    }
}

#[tokio::test]
async fn scripts_run_where_the_server_cannot_check_permissions_in_advance() {
    let server = Redis::start();
    let mut redis = Lacking(connect(&server.client()).await);
    let (usage, record) = (fresh!(Usage), fresh!(CachedProfile));
    assert_eq!(usage.add(2).run(&mut redis).await.unwrap().total, 2);
    record.set(&profile("n", None)).run(&mut redis).await.unwrap();
    fresh!(Lossy).append(&Job { n: 1, note: None }).run(&mut redis).await.unwrap();
    assert!(record.time_left().run(&mut redis).await.unwrap().is_some());
}
