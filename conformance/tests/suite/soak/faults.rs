//! The faults.
//!
//! A failover loses the writes that a replica has not yet been sent, and no client can prevent it.
//! So before each one the primary stops taking writes, and its replica catches up. Calls are still
//! cut off in flight, but the checks need excuse no loss.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use keyplan_runtime::{Server, Settings};
use keyplan_testkit::{Cluster, Proxy, Redis, Sentinel, wait_until};
use serde_json::{Value, json};

use super::world::World;

pub enum Deployment {
    /// Its clients go through the proxy.
    Server(Redis, Proxy),
    Sentinel(Sentinel),
    Cluster(Cluster),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// Too short for a failover.
    Freeze,
    PauseWrites,
    FullMemory,
    CloseConnections,
    ForgetScripts,
    /// Cached values go, and their leases stay.
    Evictions,
    /// A large value takes longer than the timeout to arrive.
    SlowLink,
    /// Requests on the present connections arrive late, even if those have closed by then.
    DelayRequests,
    Restart,
    KillPrimary,
    FreezePrimary,
    /// An operator's failover, with the old primary still up.
    SwitchOver,
    MoveSlot,
}

impl Fault {
    pub fn may_cut_connections(self) -> bool {
        use Fault::*;
        matches!(self, CloseConnections | Restart | KillPrimary | FreezePrimary | SwitchOver)
    }
}

/// How long clients may take to leave a primary that is still up.
const FOLLOWING: Duration = Duration::from_secs(3);

impl Deployment {
    /// Returns its settings, a client for it, and its settings for the npm package.
    pub fn addresses(&self) -> (Settings, Server, Value) {
        match self {
            Self::Server(_, proxy) => {
                (proxy.url().into(), proxy.client().into(), json!({ "url": proxy.url() }))
            }
            Self::Sentinel(group) => {
                let sentinel = json!({ "name": "main", "urls": [group.sentinel.url()] });
                (group.settings(), group.client().into(), json!({ "sentinel": sentinel }))
            }
            Self::Cluster(cluster) => {
                let urls: Vec<_> = cluster.nodes.iter().map(|node| node.url()).collect();
                (cluster.settings(), cluster.client().into(), json!({ "cluster": urls }))
            }
        }
    }

    /// Each fault once. They are drawn from the end, where one of the deployment's own lies.
    pub fn deck(&self, random: &mut Rng) -> Vec<Fault> {
        use Fault::*;
        let mut own = match self {
            Self::Server(..) => vec![Restart, Restart, SlowLink, DelayRequests],
            Self::Sentinel(_) => vec![KillPrimary, FreezePrimary, SwitchOver],
            Self::Cluster(_) => vec![KillPrimary, FreezePrimary, SwitchOver, MoveSlot, MoveSlot],
        };
        random.shuffle(&mut own);
        let first = own.pop();
        let mut deck = [
            &own[..],
            &[Freeze, PauseWrites, FullMemory, CloseConnections, ForgetScripts, Evictions],
        ]
        .concat();
        random.shuffle(&mut deck);
        deck.extend(first);
        deck
    }

    fn nodes(&mut self) -> &mut [Redis] {
        match self {
            Self::Server(server, _) => std::slice::from_mut(server),
            Self::Sentinel(sentinel) => &mut sentinel.servers,
            Self::Cluster(cluster) => &mut cluster.nodes,
        }
    }

    fn primary_of(&self, key: &str) -> usize {
        match self {
            Self::Server(..) => 0,
            Self::Sentinel(sentinel) => sentinel.primary(),
            Self::Cluster(cluster) => cluster.primary_of(cluster.slot_of(key)),
        }
    }

    /// Brings a fault about, at the primary of some key, and ends it.
    pub fn suffer(&mut self, fault: Fault, world: &World, random: &mut Rng) {
        let key = world.some_key(random);
        let (primary, is_alone) = (self.primary_of(&key), self.nodes().len() == 1);
        let has_sentinel = matches!(self, Self::Sentinel(_));
        let mut up_to = |millis| sleep(Duration::from_millis(random.u64(millis / 10..millis)));
        let node = &mut self.nodes()[primary];
        match fault {
            Fault::Freeze => {
                node.freeze();
                up_to(if is_alone { 6000 } else { 600 });
                node.thaw();
            }
            Fault::PauseWrites => {
                node.run("CLIENT PAUSE 60000 WRITE");
                // Sentinel's own `PUBLISH` is paused too, and it would take that for a failure.
                up_to(if has_sentinel { 1000 } else { 3000 });
                node.run("CLIENT UNPAUSE");
            }
            Fault::FullMemory => {
                node.run("CONFIG SET maxmemory 1");
                up_to(3000);
                node.run("CONFIG SET maxmemory 0");
            }
            Fault::CloseConnections => {
                for _ in 0..3 {
                    node.run("CLIENT KILL TYPE normal");
                    node.run("CLIENT KILL TYPE pubsub");
                    up_to(300);
                }
            }
            Fault::ForgetScripts => node.run("SCRIPT FLUSH"),
            Fault::Evictions => {
                for (node, key) in super::caches::keys()
                    .chain(super::shared_scope::keys())
                    .map(|key| (self.primary_of(&key), key))
                    .collect::<Vec<_>>()
                    .iter()
                    .cycle()
                    .take(200)
                {
                    self.nodes()[*node].run(&format!("DEL {key}"));
                    up_to(20);
                }
            }
            Fault::SlowLink => {
                const BYTES: usize = 700_000;
                node.run(&format!(
                    r#"SET note:large {{"text":"{}","tags":[]}}"#,
                    "x".repeat(BYTES)
                ));
                let Self::Server(_, proxy) = self else { unreachable!() };
                proxy.limit_bandwidth(Some(200_000));
                let call = ("note", "large", 0);
                let reads = world.processes.iter().map(|process| process.run(call, &|_| None));
                for read in world.runtime.block_on(join_all(reads)) {
                    assert_eq!(read, Ok(json!(BYTES)));
                }
                proxy.limit_bandwidth(None);
            }
            Fault::DelayRequests => {
                let Self::Server(_, proxy) = self else { unreachable!() };
                (0..proxy.connections()).for_each(|connection| proxy.hold_requests(connection));
                up_to(8000);
                proxy.release();
            }
            Fault::Restart => {
                node.kill();
                up_to(3000);
                node.resume();
            }
            Fault::MoveSlot => {
                let Self::Cluster(cluster) = self else { unreachable!() };
                let migration = cluster.begin_migration(cluster.slot_of(&key));
                up_to(1000);
                migration.move_key(&key);
                up_to(1000);
                migration.move_keys();
                up_to(1000);
                migration.finish();
            }
            Fault::KillPrimary | Fault::FreezePrimary | Fault::SwitchOver => {
                return self.fail_over(fault, primary, &key, world);
            }
        }
        let stays = fault == Fault::MoveSlot || self.primary_of(&key) == primary;
        assert!(stays, "an unplanned failover, which may have lost writes");
    }

    fn fail_over(&mut self, fault: Fault, old: usize, key: &str, world: &World) {
        let count = self.nodes().len();
        let new = (old + count / 2) % count;
        if let (Self::Cluster(cluster), Fault::SwitchOver) = (&*self, fault) {
            // This one holds writes back by itself.
            world.allow_split_for(keyplan_testkit::PATIENCE);
            cluster.nodes[new].run("CLUSTER FAILOVER");
            wait_until("the primary steps down", || is_replica(&cluster.nodes[old]));
            world.allow_split_for(Duration::ZERO);
            return cluster.wait_until_whole();
        }
        let nodes = self.nodes();
        nodes[old].run("CLIENT PAUSE 600000 WRITE");
        let offset = nodes[old].info("master_repl_offset");
        wait_until("the replica has every write", || {
            nodes[new].info("slave_repl_offset") >= offset
        });
        match fault {
            Fault::KillPrimary => nodes[old].kill(),
            Fault::FreezePrimary => nodes[old].freeze(),
            _ => world.allow_split_for(keyplan_testkit::PATIENCE),
        }
        match &*self {
            Self::Sentinel(sentinel) if fault == Fault::SwitchOver => {
                sentinel.fail_over();
                world.allow_split_for(FOLLOWING);
            }
            Self::Sentinel(sentinel) => drop(sentinel.wait_for_promotion(old)),
            Self::Cluster(cluster) => drop(cluster.wait_for_promotion(cluster.slot_of(key))),
            Self::Server(..) => unreachable!(),
        }
        world.expect_recovery("the promotion");

        let nodes = self.nodes();
        match fault {
            Fault::KillPrimary => nodes[old].resume(),
            Fault::FreezePrimary => nodes[old].thaw(),
            // A client that still reads from it is then caught.
            _ => sleep(FOLLOWING + Duration::from_secs(1)),
        }
        if count == 2 {
            // Sentinel would do this too, ten seconds later. Under the pause it cannot.
            wait_until("the old primary follows", || {
                let follow = format!("REPLICAOF 127.0.0.1 {}", nodes[new].port());
                keyplan_testkit::command(&follow).exec(&mut nodes[old].connection()).is_ok()
            });
        }
        wait_until("the old primary steps down", || is_replica(&nodes[old]));
        nodes[old].run("CLIENT UNPAUSE");
        wait_until("it is linked", || replication(&nodes[old]).contains("master_link_status:up"));
        if let Self::Cluster(cluster) = self {
            cluster.wait_until_whole();
        }
    }
}

fn replication(node: &Redis) -> String {
    let info = keyplan_testkit::command("INFO replication");
    node.client().get_connection().and_then(|mut redis| info.query(&mut redis)).unwrap_or_default()
}

fn is_replica(node: &Redis) -> bool {
    replication(node).contains("role:slave")
}
