//! Owned connections follow a failover of a cluster or a Sentinel group.

use keyplan_testkit::{Cluster, command};

#[test]
fn a_replica_takes_over_from_a_frozen_primary() {
    let cluster = Cluster::with_replicas();
    let slot = cluster.slot_of("key");
    command("SET key 1").exec(&mut cluster.connection()).unwrap();
    cluster.move_slot(slot);
    let old = cluster.primary_of(slot);
    cluster.wait_for_replica(old);
    cluster.nodes[old].freeze();
    let new = cluster.wait_for_promotion(slot);
    assert_eq!(cluster.nodes[new].call::<u8>("GET key"), 1);
    cluster.nodes[old].thaw();
    cluster.wait_until_whole();
}
