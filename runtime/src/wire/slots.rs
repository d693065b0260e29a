//! The slots of a cluster.

use super::reply::{self, Reply};
use crate::Error;

/// Which primary serves which slots. Two are equal whatever their replicas.
#[derive(Debug)]
pub(crate) struct Slots {
    /// The first and the last slot, and the index of the primary, in order.
    ranges: Vec<(u16, u16, usize)>,
    primaries: Vec<ClusterNode>,
    replicas: Vec<ClusterNode>,
}

#[derive(Debug, PartialEq)]
struct ClusterNode {
    id: Vec<u8>,
    /// Empty if it is the host of the node that answered.
    host: String,
    port: u16,
}

impl ClusterNode {
    fn parse(reply: &Reply) -> Result<Self, Error> {
        let Reply::Array(fields) = reply else { return Err(Error::unexpected()) };
        let [host, port, id, ..] = &fields[..] else { return Err(Error::unexpected()) };
        let host = reply::text(host).unwrap_or_default().into();
        Ok(Self { id: reply::bytes(id)?.into(), host, port: reply::number(port)? })
    }
}

impl PartialEq for Slots {
    fn eq(&self, other: &Self) -> bool {
        self.ranges == other.ranges && self.primaries == other.primaries
    }
}

impl Slots {
    /// Reads the reply of `CLUSTER SLOTS`.
    pub fn parse(reply: Reply) -> Result<Self, Error> {
        let (mut named, mut replicas) = (Vec::<(u16, u16, _)>::new(), Vec::new());
        for range in reply::list(reply)? {
            let [first, last, primary, others @ ..] = &reply::list(range)?[..] else {
                return Err(Error::unexpected());
            };
            named.push((reply::number(first)?, reply::number(last)?, ClusterNode::parse(primary)?));
            replicas.extend(others.iter().flat_map(ClusterNode::parse));
        }
        named.sort_by_key(|range| range.0);
        replicas.sort_by(|a, b| a.id.cmp(&b.id));
        replicas.dedup();
        let mut slots = Self { ranges: Vec::new(), primaries: Vec::new(), replicas };
        for (first, last, primary) in named {
            let known = slots.primaries.iter().position(|known| *known == primary);
            slots.ranges.push((first, last, known.unwrap_or(slots.primaries.len())));
            if known.is_none() {
                slots.primaries.push(primary);
            }
        }
        Ok(slots)
    }

    /// One slot of each primary, with the primary's id.
    pub fn primaries(&self) -> Vec<(u16, &[u8])> {
        let first_slot =
            |node| self.ranges.iter().find(|range| range.2 == node).map_or(0, |range| range.0);
        let primaries = self.primaries.iter().enumerate();
        primaries.map(|(node, primary)| (first_slot(node), primary.id.as_slice())).collect()
    }

    /// The host and the port of each primary, in order.
    pub fn primary_addresses(&self) -> impl Iterator<Item = (&str, u16)> {
        self.primaries.iter().map(|node| (node.host.as_str(), node.port))
    }

    pub fn replica_addresses(&self) -> impl Iterator<Item = (&str, u16)> {
        self.replicas.iter().map(|node| (node.host.as_str(), node.port))
    }

    /// The index of the primary that serves `slot`. For an unserved slot, any will give the error.
    pub fn primary_of(&self, slot: u16) -> usize {
        self.ranges
            .get(self.ranges.partition_point(|range| range.1 < slot))
            .map_or(0, |range| range.2)
    }
}
