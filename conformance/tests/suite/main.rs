//! Tests generated code together with the runtime, on real servers.

mod agreement;
mod anywhere;
mod batches;
mod cases;
mod consumers;
mod format_1;
mod keys;
mod loads;
mod members;
mod meters;
mod near;
mod outages;
mod own_types;
mod payloads;
mod pubsub;
mod scripts;
mod soak;
mod streams;
mod structures;
mod support;
mod values;
