//! The Rust process of `python/tests/test_languages.py`, in which three languages share a server.
//!
//! It takes the server's URL, reads an order and a number from each line, and answers with a line
//! of JSON. `typescript/test/redis/sharer.ts` does the same under Node.

use std::error::Error;
use std::io;
use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{Db, DbOptions, Held};
use serde_json::{Value, json};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::args().nth(1).ok_or("pass the server's URL")?;
    let db = Db::open_with(url, DbOptions { timeout: Duration::from_secs(60) })?;
    while let Some(line) = next_line() {
        let (order, number) = line.split_once(' ').ok_or("pass an order and a number")?;
        println!("{}", obey(&db, order, number.parse()?).await?);
    }
    Ok(())
}

fn next_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}

async fn obey(db: &Db, order: &str, number: u32) -> Result<Value, Box<dyn Error>> {
    let stream = Patient::new("a")?;
    Ok(match order {
        "load" => {
            let load = async || io::Result::Ok(number);
            json!(Account::new("t", "a")?.get_or_load(db, load).await?)
        }
        "invalidate" => json!(TenantData::new("t")?.invalidate().run(db).await?),
        "add" => json!(Usage::new("a")?.add(5).with_id(number.to_string()).run(db).await?.total),
        "take" => json!(ApiCalls::new("a")?.take(1).run(db).await?.allowed),
        "append" => json!(stream.append(&Job { n: number, note: None }).run(db).await?.to_string()),
        // It answers with the fence, and keeps the lock until the next line.
        "hold" => {
            let work = async |fence| {
                println!("{fence}");
                next_line();
            };
            match Nightly::new("a")?.hold(db, work).await? {
                Held::Done(()) => json!("done"),
                Held::Busy => Value::Null,
                Held::Lost => json!("lost"),
            }
        }
        _ => {
            let mut consumer = stream.consumer(Patient::WORK, db).await?;
            let delivery = consumer.next_batch().await?.remove(0);
            let handled = delivery.event.n;
            consumer.ack(delivery).await;
            consumer.close().await?;
            json!(handled)
        }
    })
}
