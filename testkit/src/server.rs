//! One server, with ways to look into it.

use std::ops::{Deref, DerefMut};

use keyplan_runtime::testing::Server;
use redis::{Connection, FromRedisValue};

use crate::command;

/// The runtime's test server, which also takes `DEBUG` and starts its replicas at once.
#[derive(Debug)]
pub struct Redis(pub(crate) Server);

impl Redis {
    /// Starts a server that keeps nothing on disk.
    pub fn start() -> Self {
        Self::with("")
    }

    /// Starts a server with more lines of configuration.
    pub fn with(config: &str) -> Self {
        Self(Server::with_config(&format!(
            "enable-debug-command yes\nrepl-diskless-sync-delay 0\n{config}"
        )))
    }

    /// A new blocking connection.
    pub fn connection(&self) -> Connection {
        self.client().get_connection().unwrap()
    }

    /// Runs one command, whose words spaces separate.
    #[track_caller]
    pub fn call<T: FromRedisValue>(&self, line: &str) -> T {
        command(line)
            .query(&mut self.connection())
            .unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    /// Runs one command for its effect.
    #[track_caller]
    pub fn run(&self, line: &str) {
        self.call::<()>(line);
    }

    /// One number of `INFO everything`, such as `connected_clients`. It is 0 if it is not there.
    pub fn info(&self, field: &str) -> u64 {
        let info: String = self.call("INFO everything");
        let rest = info
            .split_once(&format!("\n{field}:"))
            .map_or("", |(_, rest)| rest.trim_start_matches("calls="));
        rest.split(|c: char| !c.is_ascii_digit())
            .next()
            .and_then(|digits| digits.parse().ok())
            .unwrap_or(0)
    }
}

impl Deref for Redis {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

impl DerefMut for Redis {
    fn deref_mut(&mut self) -> &mut Server {
        &mut self.0
    }
}
