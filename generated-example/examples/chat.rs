//! Chat fan-out between two instances, with catch-up after a gap.

mod support;

use generated_example::{BroadcastMessage, ChatBroadcast, NewMessages, UserId};
use keyplan_runtime::{Db, Event, Json, Subscriber, SubscriberOptions, Uuid};
use support::Result;

/// Stands in for the table of messages. A message's sequence number is its index plus one.
type Table = Vec<Json>;

/// The instance that takes a message stores it first, and only then tells the others.
async fn send(db: &Db, table: &mut Table, user: &UserId, text: &str) -> Result {
    let message = Json::from_serde(text)?;
    table.push(message.clone());
    let sequence = table.len() as u64;
    let payload = NewMessages {
        chat_id: "general".into(),
        messages: vec![message],
        from_seq: sequence,
        to_seq: sequence,
    };
    ChatBroadcast::new(user)
        .publish(&BroadcastMessage { user_id: user.clone(), payload })
        .run(db)
        .await?;
    Ok(())
}

/// The instance that holds the user's WebSocket.
struct Gateway {
    subscriber: Subscriber<ChatBroadcast>,
    delivered: usize,
}

impl Gateway {
    async fn deliver_all(&mut self, table: &Table) {
        while self.delivered < table.len() {
            match self.subscriber.recv().await {
                Event::Message { message, .. }
                    if message.payload.to_seq as usize <= self.delivered => {}
                Event::Message { message, .. }
                    if message.payload.from_seq as usize == self.delivered + 1 =>
                {
                    self.deliver(&message.payload.messages, "live");
                }
                // A channel keeps nothing, so what was missed comes from the table.
                Event::Message { .. } | Event::Gap => {
                    self.deliver(&table[self.delivered..], "caught up")
                }
            }
        }
    }

    fn deliver(&mut self, messages: &[Json], how: &str) {
        for message in messages {
            self.delivered += 1;
            println!("{}: {message} ({how})", self.delivered);
        }
    }
}

#[tokio::main]
async fn main() -> Result {
    let db = Db::open(support::url("api")?)?;
    let mut table = Table::new();
    let user = UserId::new(Uuid::new_v4().to_string())?;

    // The queue is tiny, so that this example can overflow it. A lost connection gives the same gap.
    let options = SubscriberOptions { max_queued_bytes: 1, ..SubscriberOptions::default() };
    let subscriber = Subscriber::connect_with(&db, options).await?;
    subscriber.subscribe_all(ChatBroadcast::channels()).await?;
    let mut gateway = Gateway { subscriber, delivered: 0 };

    send(&db, &mut table, &user, "hello").await?;
    gateway.deliver_all(&table).await;
    for text in ["are you there?", "it is urgent", "never mind"] {
        send(&db, &mut table, &user, text).await?;
    }
    while gateway.subscriber.stats().overflowed < 2 {
        tokio::task::yield_now().await;
    }
    gateway.deliver_all(&table).await;
    Ok(())
}
