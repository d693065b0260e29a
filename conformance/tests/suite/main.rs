//! Tests generated code together with the runtime, on real servers.

mod agreement;
mod anywhere;
mod batches;
mod cases;
mod consumers;
mod counting;
mod format_1;
mod keys;
mod lifetimes;
mod loads;
mod many_loads;
mod members;
mod meters;
mod near;
mod outages;
mod own_types;
mod payloads;
mod pubsub;
mod running;
mod scripts;
mod soak;
mod spans;
mod streams;
mod structures;
mod support;
mod values;
