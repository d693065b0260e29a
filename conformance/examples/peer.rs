//! The Rust process of the TypeScript test in which both languages share a server.
//!
//! It takes the server's URL, reads one order from each line, and answers each with a line of JSON.

use std::error::Error;
use std::io;
use std::time::Duration;

use futures_util::future::join_all;
use keyplan_conformance::roles::*;
use keyplan_runtime::{Db, Event, Subscriber};
use serde_json::{Value, from_str, json};

type Outcome = Result<Value, Box<dyn Error>>;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::args().nth(1).ok_or("pass the server's URL")?;
    let db = Db::connect(&redis::Client::open(url)?).await?;
    let mut subscriber = Subscriber::connect(db.clone()).await?;
    subscriber.subscribe(&Room::new("a")?).await?;
    while let Some(line) = next_line() {
        let (order, argument) = line.split_once(' ').unwrap_or((&line, ""));
        println!("{}", obey(&db, &mut subscriber, order, argument).await?);
    }
    Ok(())
}

fn next_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}

async fn obey(db: &Db, subscriber: &mut Subscriber<Room>, order: &str, argument: &str) -> Outcome {
    let (note, profile) = (CachedNote::new("a")?, StoredProfile::new("a")?);
    Ok(match order {
        "get-note" => json!(note.get().run(db).await?),
        "set-note" => json!(note.set(&from_str(argument)?).run(db).await?),
        "delete-note" => json!(note.delete().run(db).await?),
        "load-note" => {
            let load = || async {
                println!("\"loading\"");
                from_str(&next_line().unwrap_or_default())
            };
            json!(note.get_or_load(db, load).await?)
        }
        "get-profile" => json!(profile.get().run(db).await?),
        "set-profile" => json!(profile.set(&from_str(argument)?).run(db).await?),
        "get-page" => json!(Page::new("a")?.get().run(db).await?),
        "set-page" => json!(Page::new("a")?.set(argument).run(db).await?),
        "load" => {
            let (url, keys) = argument.split_once(' ').ok_or("pass the source and the keys")?;
            let source = Db::open(url)?;
            let loads = keys.split(' ').map(async |key| load(db, &source, key).await.ok());
            json!(join_all(loads).await)
        }
        "publish" => json!(Room::new("a")?.publish(&from_str(argument)?).run(db).await?),
        "hear" => match subscriber.recv().await {
            Event::Message { message, .. } => json!(message),
            Event::Gap => json!("gap"),
        },
        "add-5" => {
            let added = Usage::new("a")?.add(5).with_id(argument).run(db).await?;
            json!([added.total, added.replayed])
        }
        // It drops the consumer as a crash would, with nothing acknowledged.
        "abandon" => {
            let mut consumer = Jobs::new(argument)?.consumer(Jobs::WORK, db.clone()).await?;
            let batch = consumer.next_batch().await?;
            json!(batch.iter().map(|delivery| delivery.event.n).collect::<Vec<_>>())
        }
        "handle-3" => {
            let mut consumer = Jobs::new(argument)?.consumer(Jobs::WORK, db.clone()).await?;
            let mut handled = Vec::new();
            while handled.len() < 3 {
                for delivery in consumer.next_batch().await? {
                    handled.push(delivery.event.n);
                    consumer.ack(delivery).await;
                }
            }
            consumer.close().await?;
            json!(handled)
        }
        _ => return Err(format!("no such order: {order}").into()),
    })
}

/// The twin of `typescript/test/redis/reader.ts`, which explains the source.
async fn load(db: &Db, source: &Db, key: &str) -> Result<u32, Box<dyn Error>> {
    let (loads, version) = (Usage::new("loads")?, Setting::new("version")?);
    let load = async || {
        loads.add(1).run(source).await.map_err(io::Error::other)?;
        loop {
            match version.get().run(source).await.map_err(io::Error::other)? {
                0 => return Err(io::Error::other("the source is down")),
                1 => tokio::time::sleep(Duration::from_millis(5)).await,
                version => return Ok(version),
            }
        }
    };
    Ok(if let Ok(key) = key.parse::<Rates>() {
        key.get_or_load(db, load).await?
    } else if let Ok(key) = key.parse::<Report>() {
        key.get_or_load(db, load).await?
    } else {
        key.parse::<Account>()?.get_or_load(db, load).await?
    })
}
