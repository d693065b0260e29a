//! What each role does when Redis is down, full, frozen or failing over.

mod caches;
mod channels;
mod connections;
mod db;
mod failover;
mod meters;
mod near;
mod pops;
pub mod streams;
