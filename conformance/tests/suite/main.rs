//! Tests generated code together with the runtime.

mod agreement;
mod keys;
mod payloads;
