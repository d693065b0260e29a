//! The slots of a cluster.

use super::reply::{self, Reply};
use crate::Error;

/// Which primary serves which slots.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Slots {
    /// The first and the last slot, and the index of the primary, in order.
    ranges: Vec<(u16, u16, usize)>,
    ids: Vec<Vec<u8>>,
}

impl Slots {
    /// Reads the reply of `CLUSTER SLOTS`.
    pub fn parse(reply: Reply) -> Result<Self, Error> {
        let range = |range| match &reply::list(range)?[..] {
            [first, last, Reply::Array(primary), ..] if primary.len() > 2 => Ok((
                reply::number(first)?,
                reply::number(last)?,
                reply::bytes(&primary[2])?.to_vec(),
            )),
            _ => Err(Error::unexpected()),
        };
        let mut named: Vec<(u16, u16, _)> =
            reply::list(reply)?.into_iter().map(range).collect::<Result<_, _>>()?;
        named.sort();
        let mut slots = Self { ranges: Vec::new(), ids: Vec::new() };
        for (first, last, id) in named {
            let known = slots.ids.iter().position(|known| *known == id);
            slots.ranges.push((first, last, known.unwrap_or(slots.ids.len())));
            slots.ids.extend(known.is_none().then_some(id));
        }
        Ok(slots)
    }

    /// One slot of each primary, with the primary's id.
    pub fn primaries(&self) -> Vec<(u16, &[u8])> {
        let first_slot =
            |node| self.ranges.iter().find(|range| range.2 == node).map_or(0, |range| range.0);
        self.ids.iter().enumerate().map(|(node, id)| (first_slot(node), id.as_slice())).collect()
    }

    /// The index of the primary that serves `slot`. For an unserved slot, any will give the error.
    pub fn primary_of(&self, slot: u16) -> usize {
        self.ranges
            .get(self.ranges.partition_point(|range| range.1 < slot))
            .map_or(0, |range| range.2)
    }
}
