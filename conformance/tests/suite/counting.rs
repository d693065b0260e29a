//! Increments, conditional writes, pops with a count, ranks and questions about many members.

use std::time::Duration;

use keyplan_conformance::roles::*;
use keyplan_runtime::{Db, ErrorKind};
use keyplan_testkit::Redis;

use crate::support::*;

everywhere!(
    an_increment_stays_within_its_type,
    an_increment_leaves_a_missing_cache_missing,
    set_if_present_creates_nothing,
    a_pop_of_many_keeps_the_valid_ones,
    a_pop_can_wait_and_holds_up_no_other_caller,
    ranks_and_counts,
    many_members_are_one_question,
);

async fn an_increment_stays_within_its_type(redis: &Anywhere) {
    let (setting, session) = (fresh!(Setting), fresh!(Session));
    assert_eq!(setting.increment(-2).run(redis).await.unwrap(), 3, "it starts from the default");
    assert_eq!(setting.increment(-4).run(redis).await.unwrap_err().kind(), ErrorKind::OutOfRange);
    assert_eq!(session.increment(-1).run(redis).await.unwrap_err().kind(), ErrorKind::OutOfRange);
    assert!(!session.exists().run(redis).await.unwrap());
    assert_eq!(session.increment(255).run(redis).await.unwrap(), 255);
    assert_eq!(session.increment(1).run(redis).await.unwrap_err().kind(), ErrorKind::OutOfRange);
    assert!(redis.millis_left(&session).await > 0);
    redis.send(format!("SET {session} 300")).await;
    assert_eq!(
        session.increment(-100).run(redis).await.unwrap_err().kind(),
        ErrorKind::InvalidValue
    );
}

async fn an_increment_leaves_a_missing_cache_missing(redis: &Anywhere) {
    let key = fresh!(Balance);
    let overtaken = async || {
        assert_eq!(key.increment(5).run(redis).await.unwrap(), None);
        Ok::<_, String>(1)
    };
    key.get_or_load(redis, overtaken).await.unwrap();
    assert!(!key.exists().run(redis).await.unwrap());
    key.set(&(i64::MAX - 1)).run(redis).await.unwrap();
    assert_eq!(key.increment(1).run(redis).await.unwrap(), Some(i64::MAX));
    assert_eq!(key.increment(i64::MIN).run(redis).await.unwrap(), Some(-1));
    redis.send(format!("SET {key} x")).await;
    assert_eq!(key.increment(1).run(redis).await.unwrap(), None);
}

async fn set_if_present_creates_nothing(redis: &Anywhere) {
    let (plain, windowed) = (fresh!(Session), fresh!(Windowed));
    assert!(!plain.set_if_present(&1).run(redis).await.unwrap());
    assert!(!windowed.set_if_present(&1).run(redis).await.unwrap());
    assert_eq!([redis.millis_left(&plain).await, redis.millis_left(&windowed).await], [-2; 2]);
    redis.send(format!("SET {windowed} 1 PX 50000")).await;
    assert!(windowed.set_if_present(&2).run(redis).await.unwrap());
    assert_eq!(windowed.get().run(redis).await.unwrap(), Some(2));
    assert!(redis.millis_left(&windowed).await <= 50_000);
}

async fn a_pop_of_many_keeps_the_valid_ones(redis: &Anywhere) {
    let (queue, ranking, members) = (fresh!(Queue), fresh!(Ranking), fresh!(Members));
    assert!(queue.pop_front_many(3).run(redis).await.unwrap().is_empty());
    redis.send(format!("RPUSH {queue} 1 x 3 4 5")).await;
    let [a, b, c] = queue.pop_front_many(3).run(redis).await.unwrap().try_into().unwrap();
    assert_eq!((a.unwrap(), b.unwrap_err().removed_value(), c.unwrap()), (1, Some(&b"x"[..]), 3));
    let rest = queue.pop_back_many(9).run(redis).await.unwrap();
    assert_eq!(rest.into_iter().flatten().collect::<Vec<_>>(), [5, 4]);

    redis.send(format!("ZADD {ranking} 1 1 2 x 3 3 4 4")).await;
    let lowest = ranking.pop_lowest_many(2).run(redis).await.unwrap();
    assert!(lowest.len() == 2 && lowest[1].is_err());
    let highest = ranking.pop_highest_many(9).run(redis).await.unwrap();
    let scores: Vec<_> = highest.into_iter().flatten().map(|(_, score)| score).collect();
    assert_eq!(scores, [4.0, 3.0]);

    members.add_all(&[1, 2, 3]).run(redis).await.unwrap();
    assert!(members.pop().run(redis).await.unwrap().is_some());
    assert_eq!(members.pop_many(9).run(redis).await.unwrap().len(), 2);
}

async fn a_pop_can_wait_and_holds_up_no_other_caller(redis: &Anywhere) {
    let (queue, ranking) = (fresh!(Queue), fresh!(Ranking));
    let none = queue.pop_back_within(Duration::from_millis(30));
    assert_eq!(none.run(redis).await.unwrap(), None);
    let (first, lowest) =
        (queue.pop_front_within(Duration::MAX), ranking.pop_lowest_within(Duration::MAX));
    let writes = async {
        pause(100).await;
        queue.push_back_all(&[1, 2]).run(redis).await.unwrap();
        ranking.add(&7, 0.5).run(redis).await.unwrap();
    };
    let (first, lowest, ()) =
        soon(async { tokio::join!(first.run(redis), lowest.run(redis), writes) }).await;
    assert_eq!(first.unwrap(), Some(1));
    assert!(lowest.unwrap().is_some_and(|(member, score)| member == 7 && score == 0.5));
}

#[tokio::test]
async fn a_db_blocks_on_the_server_and_a_cancelled_pop_takes_nothing() {
    let (server, queue) = (Redis::start(), fresh!(Queue));
    let db = Db::connect(server.client()).await.unwrap();
    let pop = queue.pop_front_within(Duration::from_secs(60));
    tokio::select! {
        _ = pop.run(&db) => panic!("the list is empty"),
        () = eventually("it blocks", async || server.info("blocked_clients") == 1) => {}
    }
    eventually("it has gone", async || server.info("blocked_clients") == 0).await;
    queue.push_back(&1).run(&db).await.unwrap();
    assert_eq!(pop.run(&db).await.unwrap(), Some(1));
}

async fn ranks_and_counts(redis: &Anywhere) {
    let ranking = fresh!(Ranking);
    ranking.add_all([(&7, 1.0), (&8, 2.0), (&9, 3.0)]).run(redis).await.unwrap();
    assert_eq!(ranking.rank(&7).run(redis).await.unwrap(), Some(0));
    assert_eq!(ranking.rev_rank(&7).run(redis).await.unwrap(), Some(2));
    assert_eq!(ranking.rank(&1).run(redis).await.unwrap(), None);
    assert_eq!(ranking.count_by_score(1.0..3.0).run(redis).await.unwrap(), 2);
    assert_eq!(ranking.scores(&[9, 1]).run(redis).await.unwrap(), [Some(3.0), None]);
}

async fn many_members_are_one_question(redis: &Anywhere) {
    let members = fresh!(Members);
    members.add_all(&[1, 3]).run(redis).await.unwrap();
    assert_eq!(members.contains_each(&[3, 2, 1]).run(redis).await.unwrap(), [true, false, true]);
    assert!(members.contains_each(&[0; 0]).run(redis).await.unwrap().is_empty());
}
