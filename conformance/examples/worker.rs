//! One of the processes that `typescript/test/redis/coordination.test.ts` pauses and kills.
//!
//! It takes the server's URL, a job and its own number. It does the job for ever, and prints each
//! success as a JSON array. `typescript/test/redis/worker.ts` does the same under Node.

use std::error::Error;
use std::future::pending;
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{ConsumerOptions, Db, Failure, Held, Timestamp};
use serde_json::json;
use tokio::time::sleep;

type Outcome = Result<(), Box<dyn Error>>;

const STEP: Duration = Duration::from_millis(5);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let [url, job, number] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("pass the server's URL, a job and a number".into());
    };
    let (db, first) = (Db::open(url)?, number.parse::<u32>()? * 1_000_000);
    for round in first.. {
        // A pause can make any call time out.
        let _ = match job.as_str() {
            "take" => take(&db, u64::from(round % 3 + 1)).await,
            "hold" => hold(&db, 2).await,
            "keep" => hold(&db, u32::MAX).await,
            "update" => update(&db, round).await,
            _ => consume(&db).await,
        };
        sleep(STEP).await;
    }
    Ok(())
}

fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

async fn take(db: &Db, cost: u64) -> Outcome {
    let (limit, sent) = (PerPlan::new("a")?.with_rate(50, Duration::from_millis(300)), now());
    if limit.take(cost).run(db).await?.allowed {
        println!("{}", json!([sent, now(), cost]));
    }
    Ok(())
}

async fn hold(db: &Db, steps: u32) -> Outcome {
    let work = async |fence| {
        for _ in 0..steps {
            let time = now();
            // The work goes on after this only if it still has the lock, so it had it at that time.
            sleep(STEP).await;
            println!("{}", json!([fence, time]));
        }
    };
    if TinyJob::new("a")?.hold_within(db, Duration::from_secs(60), work).await? == Held::Lost {
        println!("[]");
    }
    Ok(())
}

async fn update(db: &Db, n: u32) -> Outcome {
    let add = |old: Option<Basket>| {
        let mut basket = old.unwrap_or(Basket { items: Vec::new(), last: None });
        basket.items.push(Job { n, note: None });
        basket
    };
    SavedBasket::new("a")?.update(db, add).await?;
    println!("[{n}]");
    Ok(())
}

async fn consume(db: &Db) -> Outcome {
    let options = ConsumerOptions { concurrency: 4, ..ConsumerOptions::default() };
    let consumer = Ordered::new("a")?.consumer_with(Ordered::WORK, db, options).await?;
    let handle = async |_, attempt, Job { n, note }| {
        let step: u32 = note.unwrap_or_default().parse()?;
        sleep(STEP).await;
        Queue::new(&n.to_string())?.push_back(&step).run(db).await?;
        if (n + step).is_multiple_of(7) && attempt == 1 {
            return Err(Failure::RetryAfter(STEP, "later".into()));
        }
        println!("[{n},{step}]");
        Ok(())
    };
    consumer.run_with_attempt(pending::<()>(), handle).await?;
    Ok(())
}
