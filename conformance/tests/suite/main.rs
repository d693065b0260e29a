//! Tests generated code together with the runtime, on real servers.

mod agreement;
mod anywhere;
mod cases;
mod consumers;
mod dynamic;
mod format_1;
mod hosted_streams;
mod keys;
mod legacy;
mod loads;
mod members;
mod meters;
mod near;
mod opening;
mod operations;
mod ordered;
mod outages;
mod own_types;
mod payloads;
mod pubsub;
mod running;
mod scopes;
mod scripts;
mod soak;
mod spans;
mod support;
