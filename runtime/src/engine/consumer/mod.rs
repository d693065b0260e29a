//! The consumer.

mod claim;
#[expect(clippy::module_inception)]
mod consumer;
mod group;
mod handler;
mod holdings;
mod member;
mod source;

pub use consumer::{Consumer, ConsumerOptions, Delivery};
pub use group::Group;
pub use handler::Failure;
pub use holdings::ConsumerStats;

use crate::stream::{StreamId, dead, raw_entries, retention};
