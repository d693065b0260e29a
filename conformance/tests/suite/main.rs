//! Tests generated code together with the runtime, on real servers.

mod agreement;
mod anywhere;
mod batches;
mod cases;
mod consumers;
mod format_1;
mod keys;
mod loads;
mod meters;
mod near;
mod outages;
mod payloads;
mod pubsub;
mod soak;
mod streams;
mod structures;
mod support;
mod values;
