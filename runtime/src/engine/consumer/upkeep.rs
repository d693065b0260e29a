//! The task that keeps the server up to date, whatever the handlers do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::ConsumerStats;
use super::client::GroupClient;
use super::in_flight::Action;

/// How often a consumer asks whether the server is out of memory, while it finishes entries.
const OOM_INTERVAL: Duration = Duration::from_secs(1);
/// How often it asks while it finishes none, and so frees nothing.
const IDLE_OOM_INTERVAL: Duration = Duration::from_secs(30);

pub(super) async fn run(client: Arc<GroupClient>) {
    let mut renewed = Instant::now();
    let mut checked = None::<(Instant, ConsumerStats)>;
    loop {
        release_stale(&client);
        if renewed.elapsed() >= client.group.retry_after / 4 {
            renewed = Instant::now();
            renew(&client);
        }
        let trim = async {
            let stats = client.in_flight().stats;
            let is_due = checked.is_none_or(|(at, earlier)| {
                at.elapsed() >= if stats == earlier { IDLE_OOM_INTERVAL } else { OOM_INTERVAL }
            });
            if is_due || client.in_flight().was_oom {
                checked = Some((Instant::now(), stats));
                client.trim_on_oom().await;
            }
        };
        // Acknowledgements that fail are kept for the next time, and the others log for themselves.
        let _ = tokio::join!(biased; client.acknowledge(), client.flush(), trim);
        tokio::time::sleep(client.tick()).await;
    }
}

/// Hands back the entries that wait behind a slow handler, before they look abandoned.
fn release_stale(client: &GroupClient) {
    let GroupClient { spec, group, .. } = client;
    let mut in_flight = client.in_flight();
    if !in_flight.has_stale(group.retry_after) {
        return;
    }
    let running = in_flight.started.values().min_by_key(|entry| entry.since).map(|entry| entry.id);
    let count = in_flight.waiting.len();
    in_flight.release_waiting();
    drop(in_flight);
    let message = "a handler is slow, so the entries behind it go back to the group";
    tracing::warn!(entry = spec.name, group = group.name, ?running, count, "{message}");
}

/// Renews each claim, unless its holder has let the deadline pass.
fn renew(client: &GroupClient) {
    let GroupClient { spec, group, .. } = client;
    let limit = group.timeout.unwrap_or(Duration::MAX).saturating_add(group.retry_after / 4);
    let mut in_flight = client.in_flight();
    let overdue = in_flight.started.extract_if(.., |_, entry| entry.since.elapsed() > limit);
    let overdue: Vec<_> = overdue.collect();
    in_flight.report_started(&Action::Renew);
    drop(in_flight);
    for (_, entry) in overdue {
        tracing::error!(entry = spec.name, group = group.name, id = %entry.id, "an entry is held past the group's timeout, and will be taken over");
    }
}
