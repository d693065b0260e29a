//! A private, real Redis server for a test.
//!
//! ```no_run
//! let server = keyplan_runtime::testing::Server::start();
//! let db = server.db();
//! ```

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs};

use redis::Client;
use tempfile::TempDir;

use super::db::Db;

/// Runs a server until standard input closes, which it does however the test process ends.
const GUARD: &str = r#"
    ("$@" >log 2>&1 & echo $! >pid; wait; : >ended) &
    read -r word
    [ -e ended ] || kill -9 "$(cat pid)"
    wait
    [ "$word" = keep ] || rm -rf "$PWD"
"#;
/// Long enough for a loaded machine.
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// A server of its own on a free loopback port, which keeps nothing on disk. It is killed when this
/// is dropped, or when the test process ends.
///
/// It runs `redis-server`, or the program that `KEYPLAN_TEST_SERVER` names, and it needs a Unix shell.
/// Each method panics if it fails, as suits a test.
#[derive(Debug)]
pub struct Server {
    port: u16,
    folder: TempDir,
    arguments: Vec<String>,
    guard: Option<Child>,
    is_frozen: AtomicBool,
}

/// A port below the ephemeral range, so that no client takes it while a server restarts.
#[doc(hidden)]
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let first = std::process::id().wrapping_mul(977);
    let next =
        |_| (12_000 + first.wrapping_add(NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16;
    let is_free = |&port: &u16| TcpListener::bind(("127.0.0.1", port)).is_ok();
    (0..20_000).map(next).find(is_free).expect("no loopback port is free")
}

impl Server {
    /// Starts a server, and waits until it is ready.
    #[track_caller]
    pub fn start() -> Self {
        Self::with_config("")
    }

    /// Starts a server with more lines of `redis.conf`, such as `maxmemory 5mb`. The log must stay as it is.
    #[track_caller]
    pub fn with_config(config: &str) -> Self {
        Self::launch(&format!("save \"\"\n{config}"), &[])
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn launch(config: &str, arguments: &[&str]) -> Self {
        loop {
            let (port, folder) = (free_port(), TempDir::with_prefix("keyplan-redis").unwrap());
            let config = format!("port {port}\nbind 127.0.0.1\n{config}\n");
            fs::write(folder.path().join("redis.conf"), config).unwrap();
            let arguments =
                ["redis.conf"].iter().chain(arguments).map(|&word| word.into()).collect();
            let mut server = Self { port, folder, arguments, guard: None, is_frozen: false.into() };
            let is_taken =
                |log: &str, port| log.contains(&format!(":{port}: bind: Address already"));
            match server.spawn() {
                Ok(()) => return server,
                // Another process has the port, or the one that a cluster node adds for its bus.
                Err(log) if is_taken(&log, port) || is_taken(&log, port + 10_000) => {}
                Err(log) => did_not_start(&log),
            }
        }
    }

    /// Returns the server's log if it does not become ready.
    fn spawn(&mut self) -> Result<(), String> {
        let [log, ended] = ["log", "ended"].map(|name| self.folder().join(name));
        let _ = [&log, &ended].map(fs::remove_file);
        let program = env::var("KEYPLAN_TEST_SERVER").unwrap_or_else(|_| "redis-server".into());
        let mut guard = Command::new("sh");
        guard.args(["-c", GUARD, "sh", &program]).args(&self.arguments).current_dir(self.folder());
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        self.guard = Some(guard.spawn().map_err(|error| format!("sh: {error}"))?);
        let started = Instant::now();
        loop {
            let is_over = ended.exists() || started.elapsed() > START_TIMEOUT;
            let text = fs::read_to_string(&log).unwrap_or_default();
            if is_over {
                return Err(text);
            } else if text.contains("Ready to accept connections")
                || text.contains("Sentinel ID is")
            {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// A new [`Db`] for it.
    pub fn db(&self) -> Db {
        Db::open(self.url()).unwrap()
    }

    /// A client for it.
    pub fn client(&self) -> Client {
        Client::open(self.url()).unwrap()
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The folder of its files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Kills the server without warning.
    pub fn kill(&mut self) {
        if let Some(mut guard) = self.guard.take() {
            let _ = guard
                .stdin
                .take()
                .map(|mut input| std::io::Write::write_all(&mut input, b"keep\n"));
            let _ = guard.wait();
        }
        *self.is_frozen.get_mut() = false;
    }

    /// Starts a killed server again, on the same port.
    #[track_caller]
    pub fn resume(&mut self) {
        self.kill();
        if let Err(log) = self.spawn() {
            did_not_start(&log);
        }
    }

    /// Stops the process. Its connections stay open, new ones are accepted, and nothing is answered.
    #[track_caller]
    pub fn freeze(&self) {
        self.is_frozen.store(true, Ordering::SeqCst);
        self.signal("STOP");
    }

    /// Lets a frozen server go on, with all that was sent to it in the meantime.
    #[track_caller]
    pub fn thaw(&self) {
        self.signal("CONT");
        self.is_frozen.store(false, Ordering::SeqCst);
    }

    #[track_caller]
    fn signal(&self, name: &str) {
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -{name} $(cat pid)")]).current_dir(self.folder());
        assert!(
            self.guard.is_some() && kill.status().unwrap().success(),
            "the server is not there"
        );
    }

    /// Whether it is neither killed nor frozen.
    pub fn is_running(&self) -> bool {
        self.guard.is_some() && !self.is_frozen.load(Ordering::SeqCst)
    }
}

#[track_caller]
fn did_not_start(log: &str) -> ! {
    panic!(
        "the test server did not start; install `redis-server` 7.0 or later, or set \
         KEYPLAN_TEST_SERVER to another server's program\n{log}"
    )
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
