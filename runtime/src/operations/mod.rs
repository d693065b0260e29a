//! The one-shot operations of caches, key-value entries and meters, and what runs them.

mod any_key;
mod batch;
mod expiry;
mod flights;
mod increment;
mod list;
mod listing;
mod load;
mod many;
mod map;
mod meter;
mod misses;
mod op;
mod pages;
mod plan;
mod record;
mod set;
mod sorted_set;
mod span;
mod string;
pub(crate) mod values;
mod whole;

pub(crate) use crate::ttl::{HasTtl, TtlState};
pub use batch::{Batch, Operations, Transaction, batch, transaction};
pub(crate) use expiry::Expiry;
pub(crate) use load::load_misses;
pub use load::{LoadError, get_or_load_many, get_or_load_many_blocking};
pub use many::{Many, get_many};
pub use meter::{Added, MeterOp, Reset, Settled, Subtracted};
pub(crate) use misses::read_limit;
pub use op::Op;
pub(crate) use op::miss;
pub use pages::Pages;
pub use record::Field;
pub use whole::{Loadable, Readable, Writable};
