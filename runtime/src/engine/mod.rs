//! I/O on specs, key text and bytes. Nothing here knows a generated type.
//!
//! A one-shot operation is a [`Plan`], which is made from a row of the catalogue, a [`Key`] and
//! [`Argument`]s. It runs by itself, in a [`batch`] or in a [`transaction`], and its caller decodes
//! the reply by the row's shape. [`Pages`] and [`WaitingPop`] send a plan more than once.
//!
//! What needs the user's code never calls it. It tells its caller what to load, bill or handle,
//! and is resumed with the result: see [`cache_fill`], [`Billing`], [`HeldLock`], [`Update`] and
//! [`consumer`].

mod argument;
mod batch;
mod billing;
pub mod cache_fill;
mod checks;
pub mod consumer;
pub mod contents;
mod cursor;
mod dead_letter;
mod expiry;
mod finish;
mod fork;
mod key;
mod limit;
mod listing;
mod lock;
mod many;
pub mod near_cache;
mod pages;
mod plan;
mod rate;
mod scope;
mod script;
mod send;
pub(crate) mod span;
mod stream_id;
pub mod subscriber;
mod undeclared;
mod update;
mod waiting;

pub use argument::{Argument, finite};
pub use batch::{batch, transaction};
pub use billing::{Billing, DueCharge};
pub use dead_letter::{DeadLetter, dead_letters};
pub use finish::{Sent, miss};
pub use fork::Forking;
pub use key::{Key, Rewrite};
pub use listing::list_keys;
pub use lock::HeldLock;
pub use many::get_many;
pub use pages::Pages;
pub use plan::Plan;
pub use script::{DeclaredScript, ScriptCall};
pub use stream_id::{StreamId, raw_entries};
pub use update::Update;
pub use waiting::WaitingPop;

pub use crate::schema::selection::Selection;
pub use crate::stats::{Counter, Counters};
pub use crate::wire::exchange::Outcome;
pub use crate::wire::{BlockingLink, Refusals};

/// A random id of 16 characters. It is short because a meter stores one in each receipt.
pub fn random_id() -> String {
    const ALPHABET: &[u8; 64] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_-";
    let random = uuid::Uuid::new_v4().into_bytes();
    random.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 64)])).collect()
}
