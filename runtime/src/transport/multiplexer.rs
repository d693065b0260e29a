//! Lets many callers share one byte stream.
//!
//! A caller appends its commands to the output and joins a queue. One task writes all that has
//! gathered, and hands each reply to the caller at the front of the queue.

use std::collections::VecDeque;
use std::future::pending;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, mem};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, SetOnce, oneshot};
use tokio::task::yield_now;

use super::clock;
use super::push::{Push, Pushes, is_confirmation};
use super::resp::{self, Decoder, Frame, MAX_IDLE_BUFFER};
use super::task::Task;
use crate::wire::{Command, Reply};
use crate::{Error, locked};

/// After this long without a reply, the connection is checked for a close before it is written to.
const IDLE: Duration = Duration::from_millis(50);
/// From this size on, output that the system accepts shows that the peer is reading.
const LARGE_OUTPUT: usize = 16 << 10;

/// What can be seen of a connection from outside.
#[derive(Default)]
pub(super) struct Status {
    /// From when on silence counts, on the [`clock`]. It is in the future while silence is expected.
    quiet_since: AtomicU64,
    /// Why it has closed.
    pub closed: SetOnce<Error>,
}

impl Status {
    /// Notes a sign of life, after which silence is normal for `allowance`.
    #[inline]
    pub fn note_activity(&self, allowance: Duration) {
        let until = clock::now().saturating_add(allowance.as_millis() as u64);
        // A write for each reply would pass the cache line from thread to thread.
        if self.quiet_since.load(Relaxed) < until {
            self.quiet_since.fetch_max(until, Relaxed);
        }
    }

    /// How much longer it must be quiet to have been so for `time`.
    pub fn until_quiet_for(&self, time: Duration) -> Duration {
        let since = Duration::from_millis(self.quiet_since.load(Relaxed));
        since.saturating_add(time).saturating_sub(Duration::from_millis(clock::now()))
    }
}

/// How long `bytes` may take to reach the server after they were written: a second for each megabyte.
#[inline]
pub(super) fn transfer_time(bytes: usize) -> Duration {
    Duration::from_millis(bytes as u64 / 1000)
}

pub(super) struct Multiplexer {
    queue: Mutex<Queue>,
    has_output: Notify,
    status: Arc<Status>,
    pushes: Pushes,
}

#[derive(Default)]
struct Queue {
    output: Vec<u8>,
    callers: VecDeque<Caller>,
    /// How many callers at the back still have all their commands in `output`.
    unsent: usize,
}

struct Caller {
    expected: usize,
    replies: Vec<Reply>,
    sender: oneshot::Sender<Result<Vec<Reply>, Error>>,
}

impl Multiplexer {
    /// The stream closes when the task is dropped.
    pub fn start(
        stream: impl AsyncRead + AsyncWrite + Send + 'static,
        status: Arc<Status>,
        pushes: Pushes,
    ) -> (Arc<Self>, Task) {
        let this = Self { queue: Mutex::default(), has_output: Notify::new(), status, pushes };
        let this = Arc::new(this);
        let owner = CloseOnDrop(Arc::clone(&this));
        let task = Task::spawn(async move {
            let (reader, writer) = tokio::io::split(stream);
            // After a failed write, the reader still gets what the server said last, and then fails too.
            let write = async {
                let _ = owner.0.write(writer).await;
                pending().await
            };
            let error = tokio::select! {
                biased;
                error = write => error,
                Err(error) = owner.0.read(reader) => error,
            };
            owner.0.close(error);
        });
        (this, task)
    }

    /// Sends the commands, and waits for `expected` replies.
    #[inline]
    pub async fn send(&self, commands: &[&Command], expected: usize) -> Result<Vec<Reply>, Error> {
        let (sender, receiver) = oneshot::channel();
        let caller = Caller { expected, replies: Vec::with_capacity(expected), sender };
        let is_first = {
            let mut queue = locked(&self.queue);
            if let Some(error) = self.status.closed.get() {
                return Err(error.clone().unsent());
            }
            commands.iter().for_each(|command| resp::encode(command, &mut queue.output));
            queue.callers.push_back(caller);
            queue.unsent += 1;
            queue.unsent == 1
        };
        if is_first {
            self.has_output.notify_one();
        }
        receiver.await.unwrap_or_else(|_| Err(closed()))
    }

    async fn write(&self, mut writer: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut output = Vec::new();
        loop {
            self.has_output.notified().await;
            if self.is_awaiting_replies() {
                // Other tasks that are ready can add their commands, which saves system calls.
                yield_now().await;
            } else if self.status.until_quiet_for(IDLE).is_zero() {
                // A runtime that runs only during calls has not seen a close yet. The first yield
                // polls the sockets, and the second lets the reader act.
                yield_now().await;
                yield_now().await;
            }
            {
                let mut queue = locked(&self.queue);
                mem::swap(&mut queue.output, &mut output);
                queue.unsent = 0;
            }
            for chunk in output.chunks(LARGE_OUTPUT * 4) {
                writer.write_all(chunk).await?;
                if output.len() >= LARGE_OUTPUT {
                    self.status.note_activity(transfer_time(output.len()));
                }
            }
            writer.flush().await?;
            output.clear();
            output.shrink_to(MAX_IDLE_BUFFER);
        }
    }

    fn is_awaiting_replies(&self) -> bool {
        let queue = locked(&self.queue);
        queue.callers.len() > queue.unsent
    }

    async fn read(&self, mut reader: impl AsyncRead + Unpin) -> Result<(), Error> {
        let mut decoder = Decoder::default();
        while reader.read_buf(decoder.input()).await.map_err(Error::connection)? > 0 {
            self.status.note_activity(Duration::ZERO);
            while let Some(frame) = decoder.next_frame()? {
                self.receive(frame)?;
            }
        }
        Err(closed())
    }

    #[inline]
    fn receive(&self, Frame { reply, is_push }: Frame) -> Result<(), Error> {
        let Reply::Array(items) = reply else { return self.answer(reply) };
        let is_message = matches!(self.pushes, Pushes::Resp2(_))
            && matches!(items.first(), Some(Reply::Bytes(kind)) if kind == b"message");
        if !is_push && !is_message {
            return self.answer(Reply::Array(items));
        }
        let mut items = items.into_iter();
        let Some(Reply::Bytes(kind)) = items.next() else { return Err(resp::garbled()) };
        if let Some(push) = Push::parse(&kind, items) {
            self.pushes.deliver(push);
        }
        if is_confirmation(&kind) { self.answer(Reply::Bytes(kind)) } else { Ok(()) }
    }

    #[inline]
    fn answer(&self, reply: Reply) -> Result<(), Error> {
        let mut queue = locked(&self.queue);
        let Some(caller) = queue.callers.front_mut() else {
            // A server that is full or in protected mode says so unasked, and then closes.
            return Err(if let Reply::Error(error) = reply { error } else { resp::garbled() });
        };
        caller.replies.push(reply);
        let answered = queue.callers.pop_front_if(|caller| caller.replies.len() == caller.expected);
        if queue.callers.is_empty() {
            // All has arrived, so no allowance for a transfer or a blocking command is left.
            self.status.quiet_since.store(clock::now(), Relaxed);
        }
        drop(queue);
        if let Some(Caller { replies, sender, .. }) = answered {
            let _ = sender.send(Ok(replies));
        }
        Ok(())
    }

    fn close(&self, error: Error) {
        let mut queue = locked(&self.queue);
        if self.status.closed.set(error.clone()).is_err() {
            return;
        }
        let Queue { callers, unsent, .. } = mem::take(&mut *queue);
        drop(queue);
        self.pushes.deliver(Push::Closed);
        for (from_back, caller) in callers.into_iter().rev().enumerate() {
            let error = if from_back < unsent { error.clone().unsent() } else { error.clone() };
            let _ = caller.sender.send(Err(error));
        }
    }
}

/// The task also ends when its runtime shuts down, which callers may outlive.
struct CloseOnDrop(Arc<Multiplexer>);

impl Drop for CloseOnDrop {
    fn drop(&mut self) {
        self.0.close(closed());
    }
}

pub(super) fn closed() -> Error {
    Error::connection("the connection was closed")
}
