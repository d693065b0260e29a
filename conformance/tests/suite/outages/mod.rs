//! What each role does when Redis is down, full, frozen or failing over.

mod failover;
pub mod streams;
