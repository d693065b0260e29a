//! Servers, connections and logs for the tests.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use keyplan_conformance::roles::Profile;
use keyplan_testkit::{Cluster, PATIENCE, Redis, command};
use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::{AsyncConnectionConfig, Client, FromRedisValue};

pub(crate) use crate::anywhere::{Anywhere, everywhere};

/// For tests that only use keys of their own.
pub static SERVER: LazyLock<Redis> = LazyLock::new(Redis::start);
pub static CLUSTER: LazyLock<Cluster> = LazyLock::new(Cluster::start);

pub trait Connection: ConnectionLike + Clone + Send + Sync + 'static {
    /// Runs one command, whose words spaces separate.
    async fn call<T: FromRedisValue>(&self, line: impl AsRef<str>) -> T {
        command(line.as_ref())
            .query_async(&mut self.clone())
            .await
            .unwrap_or_else(|error| panic!("{}: {error}", line.as_ref()))
    }

    async fn send(&self, line: impl AsRef<str>) {
        self.call::<()>(line).await;
    }

    async fn millis_left(&self, key: &impl std::fmt::Display) -> i64 {
        self.call(format!("PTTL {key}")).await
    }
}

impl<C: ConnectionLike + Clone + Send + Sync + 'static> Connection for C {}

pub async fn connect(client: &Client) -> MultiplexedConnection {
    let config = AsyncConnectionConfig::new()
        .set_response_timeout(Some(PATIENCE))
        .set_connection_timeout(Some(PATIENCE));
    client.get_multiplexed_async_connection_with_config(&config).await.unwrap()
}

/// A segment that no other test uses.
pub fn unique() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("t{}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A key of the entry that no other test uses.
macro_rules! fresh {
    ($entry:ident) => {
        $entry::new(&crate::support::unique()).unwrap()
    };
}
pub(crate) use fresh;

pub fn profile(name: &str, age: Option<u8>) -> Profile {
    Profile { name: name.into(), age, visits: 1 }
}

pub async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !condition().await {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        pause(5).await;
    }
}

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("gave up waiting")
}

/// For what must not wait for a long timeout, with room for a loaded machine.
pub async fn promptly<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(10), future).await.expect("it took too long")
}

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct LogWriter;

impl io::Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What all tests log. The word `secret` stands for data, and must never be among it.
///
/// A warning is not repeated for some seconds, so a line from before the test counts too.
pub struct Log;

impl Log {
    pub fn start() -> Self {
        let _ = tracing_subscriber::fmt().with_writer(|| LogWriter).try_init();
        Self
    }

    /// How many lines have all the words.
    pub fn count(&self, words: &[&str]) -> usize {
        let text = String::from_utf8_lossy(&LOG.lock().unwrap()).into_owned();
        assert!(!text.contains("secret"));
        text.lines().filter(|line| words.iter().all(|word| line.contains(word))).count()
    }

    #[track_caller]
    pub fn assert_has(&self, words: &[&str]) {
        assert!(self.count(words) > 0, "no line with {words:?}");
    }
}
