//! The billing consumer: it writes each event to the ledger once, and sets aside what it cannot.

mod support;

use std::collections::BTreeMap;
use std::sync::Mutex;

use generated_example::{BalanceChange, BillingEvent, BillingEvents, UserId};
use keyplan_runtime::{Db, Failure, StreamId, Timestamp, Uuid};
use support::Result;

fn debit(user: &str, amount: u64) -> Result<BillingEvent> {
    Ok(BillingEvent::FluxDebited {
        event_id: Uuid::new_v4(),
        user_id: UserId::new(user)?,
        request_id: None,
        occurred_at: Timestamp::now(),
        payload: BalanceChange { amount, balance_after: None, metadata: None },
    })
}

/// Stands in for the ledger table, whose primary key is the event's id.
type Ledger = Mutex<BTreeMap<Uuid, u64>>;

async fn record(ledger: &Ledger, event: &BillingEvent) -> std::result::Result<(), Failure> {
    let BillingEvent::FluxDebited { event_id, user_id, payload, .. } = event else { return Ok(()) };
    if user_id.as_str() == "deleted" {
        return Err(Failure::Reject("no such account".into()));
    }
    // An event can come twice, so the write is idempotent. An error here would be a retry, through `?`.
    if ledger.lock()?.insert(*event_id, payload.amount).is_none() {
        println!("recorded: {user_id} spent {} Flux", payload.amount);
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result {
    let stream = BillingEvents::new();
    let api = Db::open(support::url("api")?)?;
    let resent = debit("u_1", 3)?;
    let mut last = StreamId::MIN;
    for event in [&resent, &debit("deleted", 1)?, &resent, &debit("u_2", 5)?] {
        last = stream.append(event).run(&api).await?;
    }

    // A service would stop on a signal. This one stops after the last of those events.
    let db = Db::open(support::url("ledger_writer")?)?;
    let (ledger, done) = (Ledger::default(), tokio::sync::Notify::new());
    let handler = |id, event| {
        let (ledger, done) = (&ledger, &done);
        async move {
            if id == last {
                done.notify_one();
            }
            record(ledger, &event).await
        }
    };
    let stats =
        stream.consumer(BillingEvents::LEDGER, &db).await?.run(done.notified(), handler).await?;
    println!("handled {}, dead-lettered {}", stats.handled, stats.dead_lettered);

    for letter in stream.dead_letters(.., 10).run(&db).await? {
        println!("dead letter of {}: {}", letter.group, letter.reason);
        stream.discard_dead_letter(letter.id).run(&db).await?;
    }
    Ok(())
}
