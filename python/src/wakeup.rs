//! How a Rust thread wakes an event loop, without touching Python.

use std::io::{self, Read, Write};
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use pyo3::prelude::*;

use crate::locked;
use crate::runtime::Generation;

/// A descriptor that becomes readable when calls can go on. Many of them share one write.
#[pyclass(frozen, module = "keyplan_runtime._native")]
#[derive(Clone)]
pub struct Wakeup(Arc<Shared>);

struct Shared {
    reader: system::Socket,
    writer: system::Socket,
    woken: Mutex<Vec<u64>>,
    generation: Generation,
}

#[pymethods]
impl Wakeup {
    #[new]
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = system::socket_pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        let (woken, generation) = (Mutex::default(), Generation::now());
        Ok(Self(Arc::new(Shared { reader, writer, woken, generation })))
    }

    fn fileno(&self) -> system::Descriptor {
        system::descriptor(&self.0.reader)
    }

    /// Whether it was made before a fork, and so belongs to the parent.
    #[getter]
    fn is_inherited(&self) -> bool {
        self.0.generation != Generation::now()
    }

    /// Returns the ids that have been notified since the last call.
    fn take(&self) -> Vec<u64> {
        let _ = (&self.0.reader).read(&mut [0; 64]);
        std::mem::take(&mut locked(&self.0.woken))
    }
}

impl Wakeup {
    pub fn notify(&self, id: u64) {
        let is_first = {
            let mut woken = locked(&self.0.woken);
            woken.push(id);
            woken.len() == 1
        };
        if is_first {
            // This fails only if the descriptor is full, and so readable already.
            let _ = (&self.0.writer).write(&[0]);
        }
    }

    pub fn waker(&self, id: u64) -> Waker {
        Arc::new(CallWaker(self.clone(), id)).into()
    }
}

struct CallWaker(Wakeup, u64);

impl Wake for CallWaker {
    fn wake(self: Arc<Self>) {
        self.0.notify(self.1);
    }
}

#[cfg(unix)]
mod system {
    use std::io;
    use std::os::fd::AsRawFd;
    pub use std::os::fd::RawFd as Descriptor;
    pub use std::os::unix::net::UnixStream as Socket;

    pub fn socket_pair() -> io::Result<(Socket, Socket)> {
        Socket::pair()
    }

    pub fn descriptor(socket: &Socket) -> Descriptor {
        socket.as_raw_fd()
    }
}

#[cfg(windows)]
mod system {
    use std::io;
    pub use std::net::TcpStream as Socket;
    use std::net::{Ipv4Addr, TcpListener};
    use std::os::windows::io::AsRawSocket;
    pub use std::os::windows::io::RawSocket as Descriptor;

    pub fn socket_pair() -> io::Result<(Socket, Socket)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let writer = Socket::connect(listener.local_addr()?)?;
        writer.set_nodelay(true)?;
        loop {
            // Another program can connect to the port first.
            let (reader, peer) = listener.accept()?;
            if peer == writer.local_addr()? {
                return Ok((reader, writer));
            }
        }
    }

    pub fn descriptor(socket: &Socket) -> Descriptor {
        socket.as_raw_socket()
    }
}
