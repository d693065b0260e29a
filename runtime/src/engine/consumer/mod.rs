//! A member of a stream's consumer group.
//!
//! [`Consumer::next`] hands its caller an entry's fields with a [`Claim`]. The caller decodes them,
//! runs the handler wherever it likes, and resumes the engine with [`Claim::finish`].
//!
//! # The states of an entry
//!
//! ```text
//!            read                next                 Handled
//!  unread ---------> waiting ------------> started -------------> acknowledged
//!                     ^   |                 |  |  |
//!     search, once it |   | a slow handler, |  |  | Invalid, Reject, or no attempt is left
//!              is due |   | or a shutdown   |  |  +-------------> dead letter
//!                     |   v           Retry |  |                      |
//!                     queued <--------------+  | a crash, or the      | retry_dead_letter
//!                     ^   ^                    v claim is dropped     |
//!                     |   +--------------- abandoned                  |
//!                     |   search, after `retry_after`: as a suspect   |
//!                     +-----------------------------------------------+
//! ```
//!
//! Redis knows an entry as *pending* from its read until it is acknowledged or a dead letter. A
//! waiting or started entry is pending for this consumer, and a queued one for a placeholder that
//! `queues.lua` describes. A dead letter that is retried is pending in the stream of dead letters.
//!
//! In a group with `ordered_by`, a read gives the consumer nothing. The next search queues each new
//! entry, or blocks it until its predecessor has ended. `order.lua` decides that.
//!
//! # Invariants
//!
//! - An entry stops being pending only after its handler has succeeded, or in the script that writes
//!   its dead letter. So a lost report or a crash can repeat an entry, and never lose one.
//! - A started entry is renewed four times in each `retry_after`. A waiting one is not, so it goes
//!   back to the group after half of that time.
//! - An attempt is counted when it fails, so a crash costs the rest of a batch nothing. A *suspect*
//!   may have caused a crash, so its attempt is counted before it starts, and it runs alone.
//! - Every call here can be cancelled: requests run in tasks, and a report stays queued until its
//!   reply has come.
//!
//! `in_flight` holds the entries, `fetcher` decides when to `fetch` more, `client` sends the
//! reports, and `upkeep` is the task that renews and reports while the handlers run.

mod claim;
mod client;
mod fetch;
mod fetcher;
mod in_flight;
mod upkeep;

use std::fmt;
use std::sync::Arc;

pub use claim::{Claim, Delivery, Outcome};
pub use in_flight::ConsumerStats;

use self::client::GroupClient;
use self::fetcher::Fetcher;
use self::in_flight::{Action, Origin};
pub use crate::schema::group::GroupSpec;
use crate::transport::Task;
use crate::{Error, Invalid, Server, Spec};

/// Settings of a [`Consumer`](crate::Consumer).
#[derive(Debug, Clone)]
pub struct ConsumerOptions {
    /// The consumer's name, as `XINFO CONSUMERS` shows it. No two live consumers of a group may
    /// share one, and none may begin with `keyplan:`. The default is random.
    pub name: String,
    /// The most entries that one read takes. The default is 100.
    pub batch_size: usize,
    /// How many handler calls [`run`](crate::Consumer::run) has in progress at once. They share its
    /// task, and above 1 they end in any order. The default is 1.
    pub concurrency: usize,
}

impl Default for ConsumerOptions {
    fn default() -> Self {
        Self { name: uuid::Uuid::new_v4().simple().to_string(), batch_size: 100, concurrency: 1 }
    }
}

/// One member of a consumer group, on a connection of its own, which it reopens as needed.
pub struct Consumer {
    client: Arc<GroupClient>,
    fetcher: Fetcher,
    upkeep: Task,
}

impl Consumer {
    /// Joins `group` of the stream at `key`, and creates the group if it does not exist.
    ///
    /// Made from a [`Db`](crate::Db), it succeeds while Redis is down, and joins later.
    pub async fn connect(
        spec: &'static Spec,
        key: &str,
        group: GroupSpec,
        server: Server,
        options: ConsumerOptions,
    ) -> Result<Self, Error> {
        if options.name.starts_with("keyplan:") {
            let invalid = Invalid::new("a consumer name that does not begin with `keyplan:`");
            return Err(Error::refused(invalid).of(spec));
        }
        let client = Arc::new(GroupClient::new(spec, key, group, &server, options.name.clone()));
        let has_joined = match client.join().await {
            Err(error) if !server.starts_despite(&error) => return Err(error),
            joined => joined.is_ok(),
        };
        Ok(Self {
            fetcher: Fetcher::new(Arc::clone(&client), &options, has_joined),
            upkeep: Task::spawn(upkeep::run(Arc::clone(&client))),
            client,
        })
    }

    /// Waits for an entry whose handler should start now. Call it whenever fewer handlers are
    /// running than [`ConsumerOptions::concurrency`].
    ///
    /// Reads are sized to the speed of the handlers, so that slow work is shared out in the group.
    /// It fails only if trying again cannot help: the server denies access, or the key is no stream.
    #[inline]
    pub async fn next(&mut self) -> Result<Delivery, Error> {
        self.fetcher.follow_handlers();
        self.fetcher.next().await
    }

    /// Waits for at least one entry, and starts all that came with it. It fails as `next` does.
    pub async fn next_batch(&mut self) -> Result<Vec<Delivery>, Error> {
        let mut batch = vec![self.fetcher.next().await?];
        batch.extend(std::iter::from_fn(|| self.fetcher.try_next()));
        Ok(batch)
    }

    /// Like [`Claim::finish`], and then waits until the server has been told. An ordinary
    /// acknowledgement does not wait: it goes with the next read, or in about 100 ms.
    pub async fn finish(&self, claim: Claim, outcome: Outcome) {
        let is_ack = outcome == Outcome::Handled && claim.origin() == Origin::Stream;
        claim.finish(outcome);
        if !is_ack {
            Box::pin(self.flush()).await;
        }
    }

    /// Tells the server of the failures so far. If it cannot, that is logged and they come again.
    pub async fn flush(&self) {
        let _ = self.client.flush().await;
    }

    /// The counts so far.
    pub fn stats(&self) -> ConsumerStats {
        self.client.in_flight().stats
    }

    /// Hands the entries that have not started back to the group. At a shutdown, call this, let the
    /// running handlers end, and then call [`close`](Self::close).
    pub async fn stop(&mut self) {
        self.fetcher.stop().await;
        self.flush().await;
    }

    /// Sends the last acknowledgements, and hands every unfinished entry to the rest of the group.
    pub async fn close(mut self) -> Result<ConsumerStats, Error> {
        self.fetcher.stop().await;
        // The task may be sending acknowledgements, which it puts back as it ends.
        self.upkeep.0.abort();
        let _ = (&mut self.upkeep.0).await;
        self.fetcher.cancel_idle_read().await;
        self.client.acknowledge().await?;
        self.client.in_flight().report_started(&Action::Release);
        self.client.flush().await?;
        if self.client.in_flight().was_oom {
            self.client.trim_on_oom().await;
        }
        Ok(self.stats())
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer")
            .field("entry", &self.client.spec.name)
            .field("group", &self.client.group.name)
            .finish_non_exhaustive()
    }
}
