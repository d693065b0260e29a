//! Starts real Redis servers on loopback, for tests and benchmarks.
//!
//! `KEYPLAN_TEST_SERVER` names the server's binary. The default is `redis-server`.

mod cluster;
pub mod fuzz;
mod proxy;
mod sentinel;
mod server;

use std::time::{Duration, Instant};

pub use cluster::{Cluster, Migration};
pub use keyplan_runtime::testing::free_port;
pub use proxy::Proxy;
pub use sentinel::Sentinel;
pub use server::Redis;

/// Long enough for a loaded machine. No test passes or fails by how much of it is used.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Blocks until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A command from its words, which spaces separate.
pub fn command(line: &str) -> redis::Cmd {
    let mut command = redis::Cmd::new();
    for word in line.split(' ') {
        command.arg(word);
    }
    command
}

/// Cargo, without the variables of the running package. A build script that saw those would run again.
pub fn cargo() -> std::process::Command {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let is_own = |name: &str| {
        name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") || name == "OUT_DIR"
    };
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_own)) {
        cargo.env_remove(name);
    }
    cargo
}
