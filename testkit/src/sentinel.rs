//! A primary and a replica behind one Sentinel.

use keyplan_runtime::Settings;
use keyplan_runtime::testing::Server;
use redis::sentinel::{SentinelClient, SentinelServerType};

use crate::{Redis, command, wait_until};

/// A primary and a replica behind one Sentinel.
#[derive(Debug)]
pub struct Sentinel {
    /// The first primary, then its replica.
    pub servers: [Redis; 2],
    /// The Sentinel itself.
    pub sentinel: Redis,
}

impl Sentinel {
    /// Starts all three, and waits until the replica has caught up.
    pub fn start() -> Self {
        Self::with("")
    }

    /// Like [`start`](Self::start), with a Sentinel that replaces a primary which is silent for a second and a half.
    pub fn watchful() -> Self {
        Self::with(
            "sentinel down-after-milliseconds main 1500\nsentinel failover-timeout main 5000",
        )
    }

    fn with(config: &str) -> Self {
        let primary = Redis::start();
        let replica = Redis::with(&format!("replicaof 127.0.0.1 {}", primary.port()));
        wait_until("the replica is linked", || is_linked(&replica));
        let sentinel = Redis(Server::launch(
            &format!("sentinel monitor main 127.0.0.1 {} 1\n{config}", primary.port()),
            &["--sentinel"],
        ));
        wait_until("Sentinel knows the replica", || {
            sentinel.call::<String>("INFO sentinel").contains("slaves=1")
        });
        Self { servers: [primary, replica], sentinel }
    }

    /// Settings for the primary.
    pub fn settings(&self) -> Settings {
        Settings::sentinel([self.sentinel.url()], "main")
    }

    /// A client for the primary.
    pub fn client(&self) -> SentinelClient {
        SentinelClient::build(
            vec![self.sentinel.url()],
            String::from("main"),
            None,
            SentinelServerType::Master,
        )
        .unwrap()
    }

    /// The index in `servers` of the one that Sentinel names as the primary.
    pub fn primary(&self) -> usize {
        let info: String = self.sentinel.call("INFO sentinel");
        usize::from(info.contains(&format!("127.0.0.1:{},", self.servers[1].port())))
    }

    /// Waits until Sentinel names another primary than `old`, and returns its index.
    pub fn wait_for_promotion(&self, old: usize) -> usize {
        wait_until("Sentinel names the replica", || self.primary() != old);
        1 - old
    }

    /// Promotes the replica, and waits until Sentinel names it. The old primary stays up, and for
    /// some seconds does not know.
    pub fn fail_over(&self) {
        let old = self.primary();
        let (primary, replica) = (&self.servers[old], &self.servers[1 - old]);
        wait_until("the replica is linked", || is_linked(replica));
        let offset = primary.info("master_repl_offset");
        wait_until("the replica has every write", || replica.info("master_repl_offset") >= offset);
        wait_until("the failover starts", || {
            command("SENTINEL FAILOVER main").exec(&mut self.sentinel.connection()).is_ok()
        });
        self.wait_for_promotion(old);
    }
}

fn is_linked(replica: &Redis) -> bool {
    replica.call::<String>("INFO replication").contains("master_link_status:up")
}
