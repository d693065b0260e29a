//! Publishing.

use super::arguments::value;
use super::op::{Op, either};
use crate::catalogue::table::{PUBLISH, PUBLISH_SHARDED};
use crate::wire::reply;
use crate::{Key, Stored, kind, ttl};

impl<E: Stored> Key<E, kind::Channel, ttl::Never> {
    /// Validates the message, and sends it to whoever listens now.
    ///
    /// Returns how many connections of this server heard it. In a cluster, that leaves out those
    /// on other nodes.
    pub fn publish(&self, message: &E::Input) -> Op<u64> {
        self.op(either(E::SPEC, &[PUBLISH, PUBLISH_SHARDED]), &[&value::<E>(message)], reply::count)
    }
}
