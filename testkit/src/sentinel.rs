//! A primary and a replica behind one Sentinel.

use redis::sentinel::{SentinelClient, SentinelServerType};

use crate::{Redis, command, wait_until};

/// A primary and a replica behind one Sentinel.
#[derive(Debug)]
pub struct Sentinel {
    /// The first primary, then its replica.
    pub servers: [Redis; 2],
    sentinel: Redis,
}

impl Sentinel {
    /// Starts all three, and waits until the replica has caught up.
    pub fn start() -> Self {
        let primary = Redis::start();
        let replica = Redis::with(&format!("replicaof 127.0.0.1 {}", primary.port()));
        wait_until("the replica is linked", || {
            replica.call::<String>("INFO replication").contains("master_link_status:up")
        });
        let sentinel = Redis::launch(
            &format!("sentinel monitor main 127.0.0.1 {} 1", primary.port()),
            &["--sentinel"],
        );
        Self { servers: [primary, replica], sentinel }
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

    /// Promotes the replica, and waits until Sentinel names it. The old primary stays up, and for
    /// some seconds does not know.
    pub fn fail_over(&self) {
        let [primary, replica] = &self.servers;
        let offset = primary.info("master_repl_offset");
        wait_until("the replica has every write", || replica.info("master_repl_offset") >= offset);
        wait_until("the failover starts", || {
            command("SENTINEL FAILOVER main").exec(&mut self.sentinel.connection()).is_ok()
        });
        wait_until("Sentinel names the replica", || {
            self.sentinel
                .call::<String>("INFO sentinel")
                .contains(&format!("127.0.0.1:{}", replica.port()))
                && self.client().get_client().is_ok_and(|client| {
                    client
                        .get_connection_info()
                        .addr()
                        .to_string()
                        .ends_with(&replica.port().to_string())
                })
        });
    }
}
