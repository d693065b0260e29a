//! A cluster of three primaries, with or without replicas.

use std::time::Duration;

use keyplan_runtime::Settings;
use redis::cluster::{ClusterClient, ClusterConnection};

use crate::{Redis, free_port, wait_until};

const SLOTS: [&str; 3] = ["0 5460", "5461 10922", "10923 16383"];

/// A cluster of three primaries, each with a third of the slots.
#[derive(Debug)]
pub struct Cluster {
    /// The first three primaries, and then their replicas in the same order.
    pub nodes: Vec<Redis>,
}

impl Cluster {
    /// How long a node of [`with_replicas`](Self::with_replicas) may be silent before it is replaced.
    pub const NODE_TIMEOUT: Duration = Duration::from_millis(1500);

    /// Starts three primaries, and waits until all agree. A node may be silent for a minute.
    pub fn start() -> Self {
        Self::launch(3, "cluster-node-timeout 60000")
    }

    /// Starts three primaries with a replica each, and waits until any of them could fail over.
    pub fn with_replicas() -> Self {
        let timeout = Self::NODE_TIMEOUT.as_millis();
        let cluster = Self::launch(
            6,
            &format!(
                "cluster-node-timeout {timeout}\ncluster-replica-validity-factor 0\n\
                 cluster-allow-replica-migration no\nrepl-ping-replica-period 1"
            ),
        );
        cluster.wait_until_whole();
        cluster
    }

    fn launch(count: usize, config: &str) -> Self {
        let bus_ports: Vec<_> = (0..count).map(|_| free_port()).collect();
        let start =
            |port| Redis::with(&format!("cluster-enabled yes\ncluster-port {port}\n{config}"));
        let nodes: Vec<_> = bus_ports.iter().map(start).collect();
        for (index, node) in nodes.iter().enumerate() {
            node.run(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
            if let Some(slots) = SLOTS.get(index) {
                node.run(&format!("CLUSTER ADDSLOTSRANGE {slots}"));
            }
        }
        for (index, node) in nodes.iter().enumerate() {
            for (other, bus_port) in nodes.iter().zip(&bus_ports).skip(index + 1) {
                node.run(&format!("CLUSTER MEET 127.0.0.1 {} {bus_port}", other.port()));
            }
        }
        for (primary, replica) in nodes.iter().zip(&nodes[3..]) {
            let id = id(primary);
            wait_until("a replica knows its primary", || view(replica).contains(&id));
            replica.run(&format!("CLUSTER REPLICATE {id}"));
        }
        let cluster = Self { nodes };
        wait_until("the cluster is up", || cluster.nodes.iter().all(is_ok));
        cluster
    }

    /// Settings for it.
    pub fn settings(&self) -> Settings {
        Settings::cluster(self.nodes.iter().map(|node| node.url()))
    }

    /// A client for it.
    pub fn client(&self) -> ClusterClient {
        ClusterClient::new(self.nodes.iter().map(|node| node.url())).unwrap()
    }

    /// A new blocking connection.
    pub fn connection(&self) -> ClusterConnection {
        self.client().get_connection().unwrap()
    }

    fn running(&self) -> impl Iterator<Item = &Redis> {
        self.nodes.iter().filter(|node| node.is_running())
    }

    /// The slot of a key.
    pub fn slot_of(&self, key: impl std::fmt::Display) -> u16 {
        self.running().next().unwrap().call(&format!("CLUSTER KEYSLOT {key}"))
    }

    /// The index in `nodes` of the slot's primary, as the first node that runs sees it.
    pub fn primary_of(&self, slot: u16) -> usize {
        // In the middle of a failover, a node can know of no owner.
        let mut primary = None;
        wait_until("the slot has a primary", || {
            primary = self.primary_seen_by(self.running().next().unwrap(), slot);
            primary.is_some()
        });
        primary.unwrap()
    }

    fn primary_seen_by(&self, node: &Redis, slot: u16) -> Option<usize> {
        let holds = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            matches!((first.parse(), last.parse()), (Ok(first), Ok(last)) if (first..=last).contains(&slot))
        };
        let view = view(node);
        let line = view.lines().find(|line| line.split(' ').skip(8).any(holds))?;
        self.nodes.iter().position(|node| line.contains(&format!(":{}@", node.port())))
    }

    /// After a primary was killed or frozen, waits until a replica has its slot and every node that
    /// runs serves again. Returns the new primary's index.
    pub fn wait_for_promotion(&self, slot: u16) -> usize {
        wait_until("a replica is promoted", || {
            self.running().all(|node| {
                let primary = self.primary_seen_by(node, slot);
                primary.is_some_and(|primary| self.nodes[primary].is_running()) && is_ok(node)
            })
        });
        self.primary_of(slot)
    }

    /// Waits until every node serves, sees three primaries and no failure, and is linked to its
    /// primary if it is a replica. Call it after a node has come back, before the next fault.
    pub fn wait_until_whole(&self) {
        wait_until("the cluster is whole", || {
            self.nodes.iter().all(|node| {
                let view = view(node);
                view.matches("master").count() == 3
                    && view.matches("slave").count() == self.nodes.len() - 3
                    && !view.contains("fail")
                    && is_ok(node)
                    && !node.call::<String>("INFO replication").contains("master_link_status:down")
            })
        });
    }

    /// Waits until the replica of a primary has all that was written to it so far.
    pub fn wait_for_replica(&self, primary: usize) {
        let offset = self.nodes[primary].info("master_repl_offset");
        let replica = &self.nodes[(primary + 3) % 6];
        wait_until("the replica has every write", || replica.info("slave_repl_offset") >= offset);
    }

    /// Starts to move a slot to the next primary. It stays in migration until that is finished.
    pub fn begin_migration(&self, slot: u16) -> Migration<'_> {
        let owner = self.primary_of(slot);
        let after = self.nodes.iter().cycle().skip(owner + 1);
        let to = after.filter(|node| node.is_running()).find(|node| is_primary(node)).unwrap();
        let from = &self.nodes[owner];
        to.run(&format!("CLUSTER SETSLOT {slot} IMPORTING {}", id(from)));
        from.run(&format!("CLUSTER SETSLOT {slot} MIGRATING {}", id(to)));
        Migration { cluster: self, slot, from, to }
    }

    /// Moves a slot and its keys to the next primary, as a resharding does.
    pub fn move_slot(&self, slot: u16) {
        self.begin_migration(slot).finish();
    }
}

/// A slot on its way from one primary to another.
#[derive(Debug)]
pub struct Migration<'a> {
    cluster: &'a Cluster,
    slot: u16,
    /// The primary that still owns the slot.
    pub from: &'a Redis,
    /// The primary that imports it.
    pub to: &'a Redis,
}

impl Migration<'_> {
    /// Moves one key.
    pub fn move_key(&self, key: impl std::fmt::Display) {
        self.migrate(&[key.to_string().into_bytes()]);
    }

    /// Moves every key of the slot, which stays in migration.
    pub fn move_keys(&self) {
        let list = format!("CLUSTER GETKEYSINSLOT {} 100", self.slot);
        while let keys @ [_, ..] = &self.from.call::<Vec<Vec<u8>>>(&list)[..] {
            self.migrate(keys);
        }
    }

    fn migrate(&self, keys: &[Vec<u8>]) {
        let mut migrate = crate::command(&format!("MIGRATE 127.0.0.1 {}  0 5000", self.to.port()));
        migrate.arg("REPLACE").arg("KEYS").arg(keys).exec(&mut self.from.connection()).unwrap();
    }

    /// Moves the keys that remain, and hands the slot over.
    pub fn finish(self) {
        self.move_keys();
        let hand_over = format!("CLUSTER SETSLOT {} NODE {}", self.slot, id(self.to));
        let primaries = self.cluster.running().filter(|node| is_primary(node));
        for node in [self.to, self.from].into_iter().chain(primaries) {
            node.run(&hand_over);
        }
    }
}

fn id(node: &Redis) -> String {
    node.call("CLUSTER MYID")
}

fn view(node: &Redis) -> String {
    node.call("CLUSTER NODES")
}

fn is_primary(node: &Redis) -> bool {
    view(node).contains("myself,master")
}

fn is_ok(node: &Redis) -> bool {
    node.call::<String>("CLUSTER INFO").contains("cluster_state:ok")
}
