//! One server process.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use redis::{Client, Connection, FromRedisValue};

use crate::{command, wait_until};

/// Runs a server until standard input closes, which it does however the test process ends.
const GUARD: &str = r#""$@" >>log 2>&1 & echo $! >pid; read -r word; kill -9 $!; wait; [ "$word" = keep ] || rm -rf "$PWD""#;

/// A server of its own, on a free loopback port. It is killed when this is dropped.
#[derive(Debug)]
pub struct Redis {
    port: u16,
    folder: PathBuf,
    arguments: Vec<String>,
    guard: Option<Child>,
    is_frozen: AtomicBool,
}

/// A port below the ephemeral range, so that no client takes it while a server restarts.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let next = || {
        12_000
            + (std::process::id().wrapping_mul(977) + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000
    };
    std::iter::repeat_with(|| next() as u16)
        .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
        .unwrap()
}

impl Redis {
    /// Starts a server that keeps nothing on disk.
    pub fn start() -> Self {
        Self::with("")
    }

    /// Starts a server with more lines of configuration.
    pub fn with(config: &str) -> Self {
        Self::launch(
            &format!("save \"\"\nenable-debug-command yes\nrepl-diskless-sync-delay 0\n{config}"),
            &[],
        )
    }

    pub(crate) fn launch(config: &str, arguments: &[&str]) -> Self {
        let (port, folder) = (
            free_port(),
            tempfile::Builder::new().prefix("keyplan-redis").tempdir().unwrap().keep(),
        );
        std::fs::write(
            folder.join("redis.conf"),
            format!("port {port}\nbind 127.0.0.1\n{config}\n"),
        )
        .unwrap();
        let arguments =
            ["redis.conf"].iter().chain(arguments).map(|&word| word.to_owned()).collect();
        let mut server = Self { port, folder, arguments, guard: None, is_frozen: false.into() };
        server.resume();
        server
    }

    /// Kills the server without warning, and keeps its files.
    pub fn kill(&mut self) {
        let mut guard = self.guard.take().unwrap();
        std::io::Write::write_all(&mut guard.stdin.take().unwrap(), b"keep\n").unwrap();
        guard.wait().unwrap();
        *self.is_frozen.get_mut() = false;
    }

    /// Stops the process. Its connections stay open, new ones are accepted, and nothing is answered.
    pub fn freeze(&self) {
        self.is_frozen.store(true, Ordering::SeqCst);
        self.signal("STOP");
    }

    /// Lets a frozen server go on, with all that was sent to it in the meantime.
    pub fn thaw(&self) {
        self.signal("CONT");
        self.is_frozen.store(false, Ordering::SeqCst);
    }

    fn signal(&self, name: &str) {
        let mut kill = Command::new("sh");
        kill.args(["-c", &format!("kill -{name} $(cat pid)")]).current_dir(&self.folder);
        assert!(self.guard.is_some() && kill.status().unwrap().success());
    }

    /// Whether it is neither killed nor frozen.
    pub fn is_running(&self) -> bool {
        self.guard.is_some() && !self.is_frozen.load(Ordering::SeqCst)
    }

    /// Starts a killed server again, on the same port.
    pub fn resume(&mut self) {
        let binary = std::env::var("KEYPLAN_TEST_SERVER").unwrap_or_else(|_| "redis-server".into());
        let mut guard = Command::new("sh");
        guard.args(["-c", GUARD, "sh", &binary]).args(&self.arguments).current_dir(&self.folder);
        self.guard = Some(
            guard
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        wait_until("the server answers; `scripts/test` installs it", || {
            let reply = self
                .client()
                .get_connection()
                .and_then(|mut connection| command("PING").exec(&mut connection));
            reply.is_ok() || reply.is_err_and(|error| error.code() == Some("NOAUTH"))
        });
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The folder of its files.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// A client for it.
    pub fn client(&self) -> Client {
        Client::open(self.url()).unwrap()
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

impl Drop for Redis {
    fn drop(&mut self) {
        if let Some(mut guard) = self.guard.take() {
            let _ = guard.wait();
        }
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}
