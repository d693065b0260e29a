//! A TCP proxy that can slow down, hold back or drop what passes through it.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use redis::Client;

use crate::Redis;

/// Stands between clients and one server. Connections are numbered from 0, as they come.
#[derive(Debug)]
pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct State {
    connections: Vec<Link>,
    replies_to_drop: usize,
    dropped: usize,
    bytes_per_second: Option<u64>,
    is_stalled: bool,
    is_refusing: bool,
    is_closed: bool,
}

#[derive(Debug, Default)]
struct Link {
    client: Option<TcpStream>,
    requests: Lane,
    replies: Lane,
}

/// One direction of a connection.
#[derive(Debug, Default)]
struct Lane {
    is_held: bool,
    /// Whether something is waiting behind the hold.
    has_waiting: bool,
}

impl Proxy {
    /// Starts in front of `server`.
    pub fn to(server: &Redis) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port());
        let this = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = Arc::clone(&this.shared);
        thread::spawn(move || {
            for client in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.state.lock().unwrap().is_closed)
            {
                if !shared.state.lock().unwrap().is_refusing
                    && let Ok(server) = TcpStream::connect(("127.0.0.1", target))
                {
                    relay(&shared, client, server);
                }
            }
        });
        this
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// A client that goes through it.
    pub fn client(&self) -> Client {
        Client::open(self.url()).unwrap()
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.shared.state.lock().unwrap());
        self.shared.changed.notify_all();
        result
    }

    /// How many connections there have been.
    pub fn connections(&self) -> usize {
        self.change(|state| state.connections.len())
    }

    /// Holds back all that the server sends on one connection, which stays open.
    pub fn hold(&self, connection: usize) {
        self.change(|state| state.connections[connection].replies.is_held = true);
    }

    /// Holds back all that the client sends on one connection. At the release it reaches the server,
    /// even if the client has closed the connection since.
    pub fn hold_requests(&self, connection: usize) {
        self.change(|state| state.connections[connection].requests.is_held = true);
    }

    /// Whether something is being held back on a connection.
    pub fn has_waiting(&self, connection: usize) -> bool {
        self.change(|state| {
            let link = &state.connections[connection];
            link.requests.has_waiting || link.replies.has_waiting
        })
    }

    /// Limits each direction of each connection. `None` lifts the limit.
    pub fn limit_bandwidth(&self, bytes_per_second: Option<u64>) {
        self.change(|state| state.bytes_per_second = bytes_per_second);
    }

    /// Holds back all that the server sends, on new connections too.
    pub fn stall(&self) {
        self.change(|state| state.is_stalled = true);
        (0..self.connections()).for_each(|connection| self.hold(connection));
    }

    /// Closes every connection, and each new one.
    pub fn refuse(&self) {
        self.change(|state| state.is_refusing = true);
        self.cut_all();
    }

    /// Lets through all that is held back or refused.
    pub fn release(&self) {
        self.change(|state| {
            state.is_stalled = false;
            state.is_refusing = false;
            for link in &mut state.connections {
                link.requests.is_held = false;
                link.replies.is_held = false;
            }
        });
    }

    /// Closes a connection in place of passing on the next reply. The command has run by then.
    pub fn drop_next_reply(&self) {
        self.change(|state| state.replies_to_drop = 1);
    }

    /// How many replies have been dropped.
    pub fn dropped(&self) -> usize {
        self.change(|state| state.dropped)
    }

    /// Closes one connection.
    pub fn cut(&self, connection: usize) {
        let client = self.change(|state| state.connections[connection].client.take());
        client.inspect(|client| drop(client.shutdown(Shutdown::Both)));
    }

    /// Closes every connection.
    pub fn cut_all(&self) {
        (0..self.connections()).for_each(|connection| self.cut(connection));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.change(|state| state.is_closed = true);
        self.cut_all();
        self.release();
        // Wakes the thread that accepts, so that it ends.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn relay(shared: &Arc<Shared>, client: TcpStream, server: TcpStream) {
    let _ = (client.set_nodelay(true), server.set_nodelay(true));
    let mut state = shared.state.lock().unwrap();
    let number = state.connections.len();
    let replies = Lane { is_held: state.is_stalled, ..Lane::default() };
    state.connections.push(Link { client: client.try_clone().ok(), replies, ..Link::default() });
    let (from_client, to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    let for_requests = Arc::clone(shared);
    thread::spawn(move || {
        copy(from_client, to_server, |len| {
            for_requests.delay(len, |state| &mut state.connections[number].requests);
            true
        })
    });
    let shared = Arc::clone(shared);
    thread::spawn(move || {
        copy(server, client, |len| {
            shared.delay(len, |state| &mut state.connections[number].replies);
            let mut state = shared.state.lock().unwrap();
            let drops = std::mem::take(&mut state.replies_to_drop);
            state.dropped += drops;
            drops == 0
        });
        shared.state.lock().unwrap().connections[number].client = None;
    });
}

impl Shared {
    /// Blocks until `len` bytes may pass on a lane.
    fn delay(&self, len: usize, lane: impl Fn(&mut State) -> &mut Lane) {
        let mut state = self.state.lock().unwrap();
        lane(&mut state).has_waiting = true;
        let mut state = self.changed.wait_while(state, |state| lane(state).is_held).unwrap();
        lane(&mut state).has_waiting = false;
        if let Some(rate) = state.bytes_per_second {
            drop(state);
            thread::sleep(Duration::from_secs_f64(len as f64 / rate as f64));
        }
    }
}

fn copy(mut from: TcpStream, mut to: TcpStream, mut may_pass: impl FnMut(usize) -> bool) {
    let mut buffer = vec![0; 16 << 10];
    while let Ok(len @ 1..) = from.read(&mut buffer) {
        if !may_pass(len) || to.write_all(&buffer[..len]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
