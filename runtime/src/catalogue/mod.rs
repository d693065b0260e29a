//! What each operation does, said once.
//!
//! Every [`Op`](crate::Op) is built from its row, and `acl`, `diff`, `scan`, the inventory and the
//! generated docs read the same rows. A test holds what a real server sees to them.

mod operation;
pub mod table;

pub use operation::{Access, Call, Change, Facts, Kind, Operation, Resend, Target};

/// The operations that an entry has.
pub fn operations(entry: Facts) -> impl Iterator<Item = &'static Operation> {
    table::ALL.iter().copied().filter(move |operation| operation.applies_to(&entry))
}

/// The commands that connect in any deployment, those of transactions, and those with which a pool
/// reuses a connection.
pub const CONNECTING: &str =
    "PING SELECT ROLE ASKING READONLY CLUSTER|SLOTS CLUSTER|INFO MULTI EXEC DISCARD UNWATCH";
/// What a near cache sends besides its reads.
pub const TRACKING: &str = "CLIENT|TRACKING CLIENT|TRACKINGINFO CLUSTER|NODES PTTL";
/// What one with `transport: redirect` sends too, on its heartbeat channel and that of invalidations.
pub const REDIRECTING: &str = "CLIENT|ID SUBSCRIBE PUBLISH";
