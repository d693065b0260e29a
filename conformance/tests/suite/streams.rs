//! Appending, ranges and retention.

use std::ops::Bound;

use keyplan_conformance::roles::*;
use keyplan_runtime::{StreamId, batch};

use crate::pubsub::job;
use crate::support::*;

everywhere!(
    ranges_give_a_result_for_each_entry,
    trimming_spares_what_a_group_needs,
    a_lossy_stream_is_trimmed_regardless,
    old_entries_are_trimmed_by_age,
    a_backlog_has_what_is_unread_and_what_is_pending
);

async fn ranges_give_a_result_for_each_entry(redis: &Anywhere) {
    let jobs = fresh!(Jobs);
    let first = jobs.append(&job(1)).run(redis).await.unwrap();
    redis.send(format!("XADD {jobs} * n 2 n 2")).await;
    let last = jobs.append(&job(3)).run(redis).await.unwrap();
    let entries = jobs.range(.., 10).run(redis).await.unwrap();
    assert_eq!((entries[0].clone(), entries[2].clone()), ((first, Ok(job(1))), (last, Ok(job(3)))));
    assert_eq!(
        entries[1].1.as_ref().unwrap_err().to_string(),
        "jobs: at `n`: expected this field once, but it is repeated"
    );
    assert_eq!(
        jobs.range((Bound::Excluded(first), Bound::Excluded(last)), 10)
            .run(redis)
            .await
            .unwrap()
            .len(),
        1
    );
    assert_eq!(jobs.range(..StreamId::MIN, 10).run(redis).await.unwrap(), []);
    assert_eq!(jobs.range(.., 0).run(redis).await.unwrap(), []);
    assert_eq!(jobs.rev_range(.., 1).run(redis).await.unwrap(), [(last, Ok(job(3)))]);
    assert_eq!((jobs.len().run(redis).await.unwrap(), last.to_string().parse()), (3, Ok(last)));
    assert!(
        ["", "1", "1-", "-1", "1-2-3", "*", "01-0"]
            .iter()
            .all(|text| text.parse::<StreamId>().is_err())
    );
}

async fn trimming_spares_what_a_group_needs(redis: &Anywhere) {
    let (stream, writer) = (fresh!(Capped), redis.clone());
    let mut appended = 0;
    // Appends, and returns the first event that is left.
    let mut append = async |count: u32| {
        let appends: Vec<_> =
            (appended..appended + count).map(|n| stream.append(&job(n))).collect();
        appended += count;
        assert!(batch(appends).run(&writer).await.iter().all(Result::is_ok));
        stream.range(.., 1).run(&writer).await.unwrap().remove(0).1.unwrap().n
    };
    assert_eq!(append(500).await, 0, "the declared group does not exist yet");
    redis.send(format!("XGROUP CREATE {stream} work 0")).await;
    assert_eq!(append(1).await, 0, "nothing has been delivered");
    redis.send(format!("XREADGROUP GROUP work c COUNT 400 STREAMS {stream} >")).await;
    assert_eq!(append(1).await, 0, "all is pending");
    let ids = stream.range(.., 400).run(redis).await.unwrap();
    let ack = |entries: &[(StreamId, _)]| {
        format!(
            "XACK {stream} work{}",
            entries.iter().map(|(id, _)| format!(" {id}")).collect::<String>()
        )
    };
    redis.send(ack(&ids[..250])).await;
    redis.send(format!("XGROUP CREATE {stream} undeclared {}", ids[149].0)).await;
    assert_eq!(append(3).await, 149, "a live group that is not declared counts too");
    redis.send(format!("XGROUP DESTROY {stream} undeclared")).await;
    assert_eq!(append(3).await, 250, "the oldest pending entry");
    redis.send(ack(&ids[250..])).await;
    redis.send(format!("XGROUP SETID {stream} work $")).await;
    assert_eq!(append(3).await, 501, "the last ten");
}

async fn a_lossy_stream_is_trimmed_regardless(redis: &Anywhere) {
    let stream = fresh!(Lossy);
    batch((0..50).map(|n| stream.append(&job(n))).collect::<Vec<_>>()).run(redis).await;
    assert_eq!(stream.len().run(redis).await.unwrap(), 10);
    assert!(redis.millis_left(&stream).await > 0);
}

async fn old_entries_are_trimmed_by_age(redis: &Anywhere) {
    let stream = fresh!(Recent);
    for id in 1..=3 {
        redis.send(format!("XADD {stream} {id}-0 n 0")).await;
    }
    redis.send(format!("XGROUP CREATE {stream} slow 2-0")).await;
    stream.append(&job(1)).run(redis).await.unwrap();
    assert_eq!(stream.len().run(redis).await.unwrap(), 3);
    redis.send(format!("XGROUP DESTROY {stream} slow")).await;
    stream.append(&job(2)).run(redis).await.unwrap();
    assert_eq!(stream.len().run(redis).await.unwrap(), 2);
}

async fn a_backlog_has_what_is_unread_and_what_is_pending(redis: &Anywhere) {
    let jobs = fresh!(Jobs);
    let after = async |line: String| {
        redis.send(line).await;
        let backlog = jobs.backlog(Jobs::WORK).run(redis).await.unwrap();
        (backlog.lag, backlog.pending)
    };
    let read = |count: u32| format!("XREADGROUP GROUP work c COUNT {count} STREAMS {jobs} >");
    assert_eq!(after(format!("DEL {jobs}")).await, (Some(0), 0));
    for n in 1..=9 {
        assert_eq!(after(format!("XADD {jobs} {n}-0 n 0")).await, (Some(n), 0));
    }
    assert_eq!(after(format!("XGROUP CREATE {jobs} work 0")).await, (Some(9), 0));
    assert_eq!(after(read(3)).await, (Some(6), 3));
    assert_eq!(after(format!("XACK {jobs} work 1-0")).await, (Some(6), 2));
    assert_eq!(after(format!("XTRIM {jobs} MAXLEN 4")).await, (Some(4), 2));
    assert_eq!(after(read(9)).await, (Some(0), 6));
}
