//! What each role does when Redis is down, full, frozen or failing over.

mod channels;
mod db;
mod failover;
mod near;
pub mod streams;
