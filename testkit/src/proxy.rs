//! A TCP proxy that can hold back or drop replies.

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
    delay: Duration,
    is_closed: bool,
}

#[derive(Debug)]
struct Link {
    client: Option<TcpStream>,
    is_held: bool,
    /// Whether a reply is waiting behind the hold.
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
                if let Ok(server) = TcpStream::connect(("127.0.0.1", target)) {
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
        self.change(|state| state.connections[connection].is_held = true);
    }

    /// Whether something is being held back on a connection.
    pub fn has_waiting(&self, connection: usize) -> bool {
        self.change(|state| state.connections[connection].has_waiting)
    }

    /// Passes on what clients send at no more than 64 KiB for each `delay`.
    pub fn slow_down(&self, delay: Duration) {
        self.change(|state| state.delay = delay);
    }

    /// Lets everything through again.
    pub fn release(&self) {
        self.change(|state| state.connections.iter_mut().for_each(|link| link.is_held = false));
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
    state.connections.push(Link {
        client: client.try_clone().ok(),
        is_held: false,
        has_waiting: false,
    });
    let (from_client, to_server) = (client.try_clone().unwrap(), server.try_clone().unwrap());
    let settings = Arc::clone(shared);
    thread::spawn(move || {
        copy(from_client, to_server, || {
            let delay = settings.state.lock().unwrap().delay;
            thread::sleep(delay);
            true
        })
    });
    let shared = Arc::clone(shared);
    thread::spawn(move || {
        copy(server, client, || {
            let mut state = shared.state.lock().unwrap();
            state.connections[number].has_waiting = true;
            let mut state = shared
                .changed
                .wait_while(state, |state| state.connections[number].is_held)
                .unwrap();
            state.connections[number].has_waiting = false;
            let drops = std::mem::take(&mut state.replies_to_drop);
            state.dropped += drops;
            drops == 0
        });
        shared.state.lock().unwrap().connections[number].client = None;
    });
}

fn copy(mut from: TcpStream, mut to: TcpStream, mut may_pass: impl FnMut() -> bool) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(len @ 1..) = from.read(&mut buffer) {
        if !may_pass() || to.write_all(&buffer[..len]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
