//! Publishing on a channel.

use crate::catalogue::table::{PUBLISH, PUBLISH_SHARDED};
use crate::operations::values;
use crate::wire::{Command, reply};
use crate::{Key, Op, Stored, kind};

impl<E: Stored> Key<E, kind::Channel, crate::typed::ttl::Never> {
    /// Validates the message, and sends it to whoever listens now.
    ///
    /// Returns how many connections of this server heard it. In a cluster, that leaves out those
    /// on other nodes.
    pub fn publish(&self, message: &E::Input) -> Op<u64> {
        let operation = if E::SPEC.sharded { PUBLISH_SHARDED } else { PUBLISH };
        let request = values::encode::<E, _>(message, |bytes| {
            Command::with_room(operation.command(), self.as_str(), bytes.len()).arg(bytes)
        });
        Op::new(self.plan(operation, request), reply::count)
    }
}
