//! The `tracing` spans of operations.

use std::sync::{Arc, Mutex};

use keyplan_conformance::roles::*;
use keyplan_runtime::{Error, batch, get_many};
use tracing::instrument::WithSubscriber;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::*;

#[derive(Clone, Default)]
struct Output(Arc<Mutex<Vec<u8>>>);

impl std::io::Write for Output {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn a_span_names_the_entry_the_operation_and_a_hit_and_no_data() {
    // With a global subscriber too, no other test's thread can switch the spans off.
    Log::start();
    let (redis, output) = (&connect(&SERVER.client()).await, Output::default());
    let writer = output.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(move || writer.clone());
    let (key, queue) = (Small::new("secret-key").unwrap(), fresh!(Queue));
    redis.send(format!("SET {queue} x")).await;
    let work = async {
        let load = async || Ok::<_, Error>("secret".to_owned());
        key.get().run(redis).await.unwrap();
        key.get_or_load(redis, load).await.unwrap();
        key.get_or_load(redis, load).await.unwrap();
        get_many(std::slice::from_ref(&key)).run(redis).await.unwrap();
        queue.len().run(redis).await.unwrap_err();
        let _ = batch((key.get(), key.delete())).run(redis).await;
    };
    work.with_subscriber(subscriber.finish()).await;

    let text = String::from_utf8(output.0.lock().unwrap().clone()).unwrap();
    let expected: [&[&str]; 6] = [
        &[
            r#"otel.name="get small""#,
            r#"db.system.name="redis""#,
            r#"db.collection.name="small""#,
            "keyplan.hit=false",
        ],
        &[r#"db.operation.name="get_or_load""#, "keyplan.hit=false"],
        &[r#"db.operation.name="get_or_load""#, "keyplan.hit=true"],
        &["get_many small", "db.operation.batch.size=1", "keyplan.hit=true"],
        &["len queue", "error.type=WrongStructure", r#"db.response.status_code="WRONGTYPE""#],
        &[r#"otel.name="batch""#, "db.operation.batch.size=2"],
    ];
    assert!(text.lines().count() == expected.len() && !text.contains("secret"), "{text}");
    for (line, fields) in text.lines().zip(expected) {
        assert!(fields.iter().all(|field| line.contains(field)), "{line}");
    }
}
