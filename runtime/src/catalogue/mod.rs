//! What each operation does, said once.
//!
//! A row has an operation's parameters, its command or script, the shape of its reply and its
//! effects. [`Operation::form`] settles all of that for one entry. The engine plans any row from
//! its form, and TypeScript's table is generated from the same forms. `acl`, `diff`, `scan`, the
//! inventory and the generated docs read the rows too.

mod facts;
mod form;
mod operation;
pub mod scripts;
mod signature;
pub mod table;

pub use facts::Facts;
pub use form::{Call, Form, Target, TtlRule};
pub use operation::{Access, Change, Operation, Resend, Waiting};
pub use signature::{Param, Shape};

pub use crate::schema::spec::Kind;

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
