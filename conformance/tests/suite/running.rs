//! Runs a consumer beside a test, and watches its work.

use std::future::{Ready, ready};
use std::sync::{Arc, Mutex};

use keyplan_conformance::roles::Job;
use keyplan_runtime::{Consumer, ConsumerStats, Failure, Spread};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::support::*;

/// A consumer in a task of its own, with the events that its handler was called for.
pub struct Running {
    pub calls: Arc<Mutex<Vec<u32>>>,
    stop: oneshot::Sender<()>,
    task: JoinHandle<ConsumerStats>,
}

impl Running {
    pub fn start<E, F>(
        consumer: Consumer<E>,
        mut handle: impl FnMut(u32) -> F + Send + 'static,
    ) -> Self
    where
        E: Spread<Value = Job>,
        F: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        let (calls, (stop, stopped)) = (Arc::<Mutex<Vec<_>>>::default(), oneshot::channel());
        let noted = Arc::clone(&calls);
        let run = consumer.run(stopped, move |_, job: Job| {
            noted.lock().unwrap().push(job.n);
            handle(job.n)
        });
        Self { calls, stop, task: tokio::spawn(async { run.await.unwrap() }) }
    }

    pub async fn calls(&self, count: usize) -> Vec<u32> {
        eventually("the handler is called", async || self.calls.lock().unwrap().len() >= count)
            .await;
        self.calls.lock().unwrap().clone()
    }

    pub async fn stop(self) -> ConsumerStats {
        self.stop.send(()).unwrap();
        soon(self.task).await.unwrap()
    }
}

pub fn succeed(_: u32) -> Ready<Result<(), Failure>> {
    ready(Ok(()))
}

pub async fn pending_count(redis: &impl Connection, stream: &impl std::fmt::Display) -> usize {
    redis.call::<Vec<redis::Value>>(format!("XPENDING {stream} work - + 100000")).await.len()
}
