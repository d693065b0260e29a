//! How a Rust thread wakes an event loop, without touching Python.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::task::{Wake, Waker};

use pyo3::prelude::*;

use crate::locked;
use crate::runtime::Generation;

/// A descriptor that becomes readable when calls can go on. Many of them share one wake-up.
#[pyclass(frozen, module = "keyplan_runtime._native")]
#[derive(Clone)]
pub struct Bell(Arc<Shared>);

struct Shared {
    reader: UnixStream,
    writer: UnixStream,
    woken: Mutex<Vec<u64>>,
    generation: Generation,
}

#[pymethods]
impl Bell {
    #[new]
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        let (woken, generation) = (Mutex::default(), Generation::now());
        Ok(Self(Arc::new(Shared { reader, writer, woken, generation })))
    }

    fn fileno(&self) -> RawFd {
        self.0.reader.as_raw_fd()
    }

    /// Whether it was made before a fork, and so belongs to the parent.
    #[getter]
    fn is_inherited(&self) -> bool {
        self.0.generation != Generation::now()
    }

    /// Returns the ids that have been rung since the last call.
    fn take(&self) -> Vec<u64> {
        let _ = (&self.0.reader).read(&mut [0; 64]);
        std::mem::take(&mut locked(&self.0.woken))
    }
}

impl Bell {
    pub fn ring(&self, id: u64) {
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
        Arc::new(Ring(self.clone(), id)).into()
    }
}

struct Ring(Bell, u64);

impl Wake for Ring {
    fn wake(self: Arc<Self>) {
        self.0.ring(self.1);
    }
}
