//! A cluster of three primaries.

use redis::cluster::{ClusterClient, ClusterConnection};

use crate::{Redis, free_port, wait_until};

/// A cluster of three primaries, each with a third of the slots.
#[derive(Debug)]
pub struct Cluster {
    /// The primaries.
    pub nodes: Vec<Redis>,
}

impl Cluster {
    /// Starts the nodes, and waits until all agree.
    pub fn start() -> Self {
        let bus_ports = [(); 3].map(|()| free_port());
        let nodes: Vec<_> = bus_ports
            .iter()
            .map(|port| Redis::with(&format!("cluster-enabled yes\ncluster-port {port}")))
            .collect();
        for (index, (node, slots)) in
            nodes.iter().zip(["0 5460", "5461 10922", "10923 16383"]).enumerate()
        {
            node.run(&format!("CLUSTER ADDSLOTSRANGE {slots}"));
            node.run(&format!("CLUSTER SET-CONFIG-EPOCH {}", index + 1));
        }
        for (from, to) in [(0, 1), (0, 2), (1, 2)] {
            nodes[from].run(&format!(
                "CLUSTER MEET 127.0.0.1 {} {}",
                nodes[to].port(),
                bus_ports[to]
            ));
        }
        wait_until("the cluster is up", || {
            nodes
                .iter()
                .all(|node| node.call::<String>("CLUSTER INFO").contains("cluster_state:ok"))
        });
        Self { nodes }
    }

    /// A client for it.
    pub fn client(&self) -> ClusterClient {
        ClusterClient::new(self.nodes.iter().map(Redis::url)).unwrap()
    }

    /// A new blocking connection.
    pub fn connection(&self) -> ClusterConnection {
        self.client().get_connection().unwrap()
    }

    /// Moves a slot and its keys to the next node, as a resharding does.
    pub fn move_slot(&self, slot: u16) {
        let owns = |node: &Redis| {
            let nodes: String = node.call("CLUSTER NODES");
            let ranges =
                nodes.lines().find(|line| line.contains("myself")).unwrap().split(' ').skip(8);
            let mut ranges = ranges.map(|range| range.split_once('-').unwrap_or((range, range)));
            ranges.any(|(first, last)| {
                (first.parse().unwrap()..=last.parse().unwrap()).contains(&slot)
            })
        };
        let index = self.nodes.iter().position(owns).unwrap();
        let [from, to, other] = [0, 1, 2].map(|step| &self.nodes[(index + step) % 3]);
        let [from_id, to_id] = [from, to].map(|node| node.call::<String>("CLUSTER MYID"));
        to.run(&format!("CLUSTER SETSLOT {slot} IMPORTING {from_id}"));
        from.run(&format!("CLUSTER SETSLOT {slot} MIGRATING {to_id}"));
        while let keys @ [_, ..] =
            &from.call::<Vec<String>>(&format!("CLUSTER GETKEYSINSLOT {slot} 100"))[..]
        {
            from.run(&format!("MIGRATE 127.0.0.1 {}  0 5000 KEYS {}", to.port(), keys.join(" ")));
        }
        for node in [to, from, other] {
            node.run(&format!("CLUSTER SETSLOT {slot} NODE {to_id}"));
        }
    }
}
