//! The scripts that a registry declares.

use std::collections::BTreeMap;
use std::time::Duration;

use keyplan_conformance::scripts::*;
use keyplan_runtime::{Db, Error, ErrorKind, Uuid, batch, transaction};
use keyplan_testkit::{Proxy, Redis};

use crate::support::*;

everywhere!(
    two_quotas_are_charged_together_or_not_at_all,
    a_hyperloglog_a_bitmap_and_a_geo_set_work,
    a_ttl_restarts_only_when_its_key_changes,
    a_script_that_sets_ttls_keeps_charge_of_them,
    a_key_has_its_ttl_after_a_failure,
    a_written_cache_stops_its_load_and_invalidates,
    with_no_writes_it_cannot_write,
    arguments_arrive_in_their_plain_form,
    a_result_is_read_by_its_type,
    a_result_of_another_shape_is_an_error,
    scripts_go_into_batches_and_transactions,
    keys_in_different_slots_are_refused,
);

fn quotas() -> (OrgQuota, TeamQuota) {
    let org = unique();
    (OrgQuota::new(&org).unwrap(), TeamQuota::new(&org, "a").unwrap())
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, kind: ErrorKind, words: &[&str]) {
    let error = result.unwrap_err();
    let text = error.to_string();
    assert!(error.kind() == kind && words.iter().all(|word| text.contains(word)), "{error:?}");
    assert!(!format!("{text} {error:?}").contains("secret"), "{error:?}");
}

async fn two_quotas_are_charged_together_or_not_at_all(redis: &Anywhere) {
    let (org, team) = quotas();
    let other = TeamQuota::new(org.params(), "b").unwrap();
    assert!(TakeQuota::call(&org, &team, 6, 10).run(redis).await.unwrap());
    assert!(!TakeQuota::call(&org, &other, 6, 10).run(redis).await.unwrap());
    assert_eq!(other.get().run(redis).await.unwrap(), None);
    assert!(TakeQuota::call(&org, &other, 4, 10).run(redis).await.unwrap());
    assert_eq!(org.get().run(redis).await.unwrap(), Some(10));
    assert!(redis.millis_left(&org).await > 3_000_000);
    assert!((1..=60_000).contains(&redis.millis_left(&team).await));
    let refused = TakeQuota::call(&org, &team, 0, 10).run(redis).await;
    assert_fails(refused, ErrorKind::InvalidInput, &["take_quota", "`amount`"]);
}

async fn a_hyperloglog_a_bitmap_and_a_geo_set_work(redis: &Anywhere) {
    let site = unique();
    let days = [1, 2].map(|day| Visitors::new(&site, day).unwrap());
    assert!(Visit::call(&days[0], &[name("ann"), name("bo")]).run(redis).await.unwrap());
    assert!(Visit::call(&days[1], &[name("bo"), name("cy")]).run(redis).await.unwrap());
    assert_eq!(CountVisitors::call(&days).run(redis).await.unwrap(), 3);
    assert!(redis.millis_left(&days[1]).await > 0);
    assert_fails(Visit::call(&days[0], &[]).run(redis).await, ErrorKind::InvalidInput, &["users"]);

    let attendance = fresh!(Attendance);
    Attend::call(&attendance, 0).run(redis).await.unwrap();
    assert_eq!(Attend::call(&attendance, 9).run(redis).await.unwrap(), 2);
    assert_eq!(attendance.get().run(redis).await.unwrap(), Some(vec![0x80, 0x40]));

    let shops = fresh!(Shops);
    AddShop::call(&shops, 13.4, 52.5, &name("near")).run(redis).await.unwrap();
    AddShop::call(&shops, 2.35, 48.85, &name("far")).run(redis).await.unwrap();
    let [place] = &ShopsNear::call(&shops, 13.41, 52.5).run(redis).await.unwrap()[..] else {
        panic!("one shop is near");
    };
    assert!(place.name == name("near") && place.km < 1.0 && (place.at.lon - 13.4).abs() < 1e-4);
    assert_eq!(redis.millis_left(&shops).await, -1);
}

async fn a_ttl_restarts_only_when_its_key_changes(redis: &Anywhere) {
    let (org, team) = quotas();
    redis.send(format!("SET {org} 1 PX 40000")).await;
    redis.send(format!("SET {team} 1 PX 40000")).await;
    assert!(!TakeQuota::call(&org, &team, 99, 10).run(redis).await.unwrap());
    assert!(!Lock::call(&team).run(redis).await.unwrap());
    assert!(redis.millis_left(&team).await <= 40_000);
    assert!(TakeQuota::call(&org, &team, 1, 10).run(redis).await.unwrap());
    assert!(redis.millis_left(&team).await > 40_000);
    Overwrite::call(&org).run(redis).await.unwrap();
    assert!((1..=40_000).contains(&redis.millis_left(&org).await), "the window stays");

    let id = unique();
    let [from, to] = ["from", "to"].map(|name| Queue::new(&id, name).unwrap());
    for queue in [&from, &to] {
        PushOrPop::call(queue, &["RPUSH", "a", "b"].map(String::from)).run(redis).await.unwrap();
        redis.send(format!("PEXPIRE {queue} 40000")).await;
    }
    assert_eq!(HandOver::call(&from, &to).run(redis).await.unwrap().unwrap(), "a");
    assert!(redis.millis_left(&to).await > 40_000);
    redis.send(format!("PEXPIRE {to} 40000")).await;
    PushOrPop::call(&to, &["LPOP".into()]).run(redis).await.unwrap();
    assert!(redis.millis_left(&to).await > 40_000);
}

async fn a_script_that_sets_ttls_keeps_charge_of_them(redis: &Anywhere) {
    let (_, team) = quotas();
    for count in 1..=2 {
        assert_eq!(CountInWindow::call(&team).run(redis).await.unwrap(), count);
        assert!((1..=30_000).contains(&redis.millis_left(&team).await));
    }
    redis.send(format!("PERSIST {team}")).await;
    CountInWindow::call(&team).run(redis).await.unwrap();
    assert!(redis.millis_left(&team).await > 0);
}

async fn a_key_has_its_ttl_after_a_failure(redis: &Anywhere) {
    for (how, code, words) in [
        ("reply", "LIMIT", "LIMIT too many"),
        ("raise", "ERR", "user_script:4: boom"),
        ("table", "MINE", "boom script: on @user_script:5."),
        ("nil", "ERR", "user_script:6: attempt to perform arithmetic"),
        ("global", "ERR", "user_script:7."),
        ("secret", "WRONGTYPE", "user_script:8."),
    ] {
        let (_, team) = quotas();
        let error = Fail::call(&team, how).run(redis).await.unwrap_err();
        assert_eq!((error.entry(), error.code()), (Some("fail"), Some(code)), "{error}");
        assert!(error.to_string().contains(words), "{error}");
        assert!(redis.millis_left(&team).await > 0, "{how}");
    }
    let (_, team) = quotas();
    let result = Miswritten::call(&team, "secret").run(redis).await;
    assert_fails(result, ErrorKind::Server, &["miswritten", "compiling", "user_script:2:"]);
    assert_eq!(redis.millis_left(&team).await, -2);
}

async fn a_written_cache_stops_its_load_and_invalidates(redis: &Anywhere) {
    let stock = fresh!(Stock);
    let (page, channel) = (StockPage::new(stock.params()).unwrap(), fresh!(Restocked));
    page.set("old").run(redis).await.unwrap();
    let load = async || {
        Restock::call(&stock, channel.as_str(), 5).run(redis).await.unwrap();
        assert!((1_700_000..=3_600_000).contains(&redis.millis_left(&stock).await));
        // As an eviction would, so that only the revoked lease stops the stale value.
        redis.send(format!("DEL {stock}")).await;
        Ok::<_, String>(1)
    };
    assert_eq!(stock.get_or_load(redis, load).await.unwrap(), 1);
    assert_eq!(stock.get().run(redis).await.unwrap(), None);
    assert_eq!(page.get().run(redis).await.unwrap(), None);
}

async fn with_no_writes_it_cannot_write(redis: &Anywhere) {
    let (_, team) = quotas();
    Sneak::call(&team, &[], "GET").run(redis).await.unwrap();
    let result = Sneak::call(&team, &[], "INCR").run(redis).await;
    assert_fails(result, ErrorKind::Server, &["sneak", "read-only"]);
}

async fn arguments_arrive_in_their_plain_form(redis: &Anywhere) {
    let point = Point { lon: 1.5, lat: 2.0 };
    let echo = Echo::call(
        true,
        Mode::Slow,
        &point,
        None,
        Some(3),
        b"\xff\0",
        Uuid::nil(),
        &[1, 2],
        &[1, 2],
        &None,
        i128::MIN,
    );
    let expected: [&[u8]; 12] = [
        b"1",
        b"slow",
        br#"{"lon":1.5,"lat":2.0}"#,
        b"",
        b"3",
        b"\xff\0",
        b"00000000-0000-0000-0000-000000000000",
        b"1",
        b"2",
        b"[1,2]",
        b"null",
        b"-170141183460469231731687303715884105728",
    ];
    assert_eq!(echo.run(redis).await.unwrap(), expected);
}

async fn a_result_is_read_by_its_type(redis: &Anywhere) {
    let plain = Verdict { allowed: false, left: 3, reasons: None, mode: Mode::Fast, next: None };
    for json in ["[false, 3]", r#"[0, "3", false, false]"#, r#""{\"allowed\":false,\"left\":3}""#] {
        assert_eq!(AsVerdict::call(json).run(redis).await.unwrap(), plain, "{json}");
    }
    let full = AsVerdict::call(r#"[true, 1, ["a"], "slow", [0, 3]]"#).run(redis).await.unwrap();
    let (reasons, next) = (Some(vec!["a".into()]), Some(Box::new(plain)));
    assert_eq!(full, Verdict { allowed: true, left: 1, reasons, mode: Mode::Slow, next });
    assert_eq!(AsText::call("false").run(redis).await.unwrap(), None);
    assert_eq!(AsText::call(r#""null""#).run(redis).await.unwrap(), Some(name("null")));
    assert_eq!(AsNumber::call(r#""18446744073709551615""#).run(redis).await.unwrap(), u64::MAX);
    let map = AsMap::call(r#"["a", 1, "b", "2"]"#).run(redis).await.unwrap();
    assert_eq!(map, BTreeMap::from([("a".into(), 1), ("b".into(), 2)]));
    AsEvent::call(r#""{\"kind\":\"ping\"}""#).run(redis).await.unwrap();
}

async fn a_result_of_another_shape_is_an_error(redis: &Anywhere) {
    macro_rules! refused {
        ($($script:ident, $json:literal, $words:expr;)*) => {$(
            assert_fails($script::call($json).run(redis).await, ErrorKind::InvalidValue, &$words);
        )*};
    }
    refused! {
        AsNumber, r#""secret""#, ["as_number: the script's result is invalid"];
        AsNumber, "-1", ["an integer"];
        AsNumber, "false", ["found nil"];
        AsNumber, "[1]", ["found an array"];
        AsText, "12", ["found a number"];
        AsText, r#""secret-and-long""#, ["as_text"];
        AsVerdict, "1", ["found a number"];
        AsVerdict, "[true]", ["`left`", "missing"];
        AsVerdict, r#"[true, 1, [["secret"]]]"#, ["`reasons[0]`"];
        AsVerdict, r#"[true, 1, [], "fast", false, "secret"]"#, ["at most 5 items"];
        AsMap, r#"["secret", 1, "b"]"#, ["in turn"];
        AsMap, r#"["secret", 1, "secret", 2]"#, ["repeated"];
        AsEvent, r#"["ping"]"#, ["JSON"];
    }
}

async fn scripts_go_into_batches_and_transactions(redis: &Anywhere) {
    let (org, team) = quotas();
    let take = TakeQuota::call(&org, &team, 4, 10);
    let operations = (take.clone(), AsNumber::call("7"), team.get(), take.clone());
    let (first, number, count, second) = transaction(operations).run(redis).await.unwrap();
    assert_eq!((first.unwrap(), number.unwrap(), count.unwrap()), (true, 7, Some(4)));
    assert!(second.unwrap());
    let attendance = fresh!(Attendance);
    let operations = (take, Fail::call(&team, "reply"), Attend::call(&attendance, 1), team.get());
    let (third, failed, days, count) = batch(operations).run(redis).await;
    assert_eq!((third.unwrap(), days.unwrap(), count.unwrap()), (false, 1, Some(9)));
    assert_eq!(failed.unwrap_err().code(), Some("LIMIT"));
}

async fn keys_in_different_slots_are_refused(redis: &Anywhere) {
    let ((org, _), (_, team)) = (quotas(), quotas());
    let take = || TakeQuota::call(&org, &team, 1, 10);
    assert_fails(take().run(redis).await, ErrorKind::CrossSlot, &["take_quota", "hash tag"]);
    assert_fails(transaction((take(),)).run(redis).await, ErrorKind::CrossSlot, &["take_quota"]);
    let (refused, count) = batch((take(), org.get())).run(redis).await;
    assert_fails(refused, ErrorKind::CrossSlot, &[]);
    assert_eq!(count.unwrap(), None);
}

#[tokio::test]
async fn written_keys_take_the_caller_s_ttls() {
    let redis = &connect(&SERVER.client()).await;
    let (ticket, brief, lasting) = (fresh!(Ticket), fresh!(Tally), fresh!(Tally));
    redis.send(format!("SET {lasting} 1 EX 100")).await;
    let tallies = [brief.with_ttl(Duration::from_secs(30)), lasting.without_ttl()];
    let sizes = Bump::call(&ticket, &tallies, 5).run(redis).await.unwrap();
    assert_eq!(sizes, [3, 1], "the script sees only its own keys and arguments");
    assert!((30_001..=60_000).contains(&redis.millis_left(&ticket).await));
    assert!((1..=30_000).contains(&redis.millis_left(&brief).await));
    assert_eq!(redis.millis_left(&lasting).await, -1);

    let bump = Bump::call(&ticket.with_ttl(Duration::from_secs(600)), &tallies[..1], 5);
    transaction((bump,)).run(redis).await.unwrap().0.unwrap();
    assert!(redis.millis_left(&ticket).await > 60_000);
    let too_long = Bump::call(&ticket.with_ttl(Duration::from_secs(7200)), &tallies[..0], 5);
    assert_fails(too_long.run(redis).await, ErrorKind::InvalidInput, &["bump", "TTL"]);
    assert_eq!(ticket.get().run(redis).await.unwrap(), Some(10));
}

#[test]
fn a_script_is_loaded_again_and_writes_nothing_that_cannot_expire() {
    let server = Redis::start();
    let (redis, (org, team)) = (&mut server.connection(), quotas());
    let take = TakeQuota::call(&org, &team, 1, 10);
    for _ in 0..2 {
        assert!(take.run_blocking(redis).unwrap());
        server.run("SCRIPT FLUSH");
    }
    server.run("FLUSHALL");
    server.run("ACL SETUSER default -pexpire");
    assert_eq!(take.run_blocking(redis).unwrap_err().code(), Some("NOPERM"));
    assert_eq!(server.call::<u64>("DBSIZE"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_whose_reply_is_lost_is_not_resent() {
    let proxy = Proxy::to(&SERVER);
    let (db, (org, team)) = (Db::connect(&proxy.client()).await.unwrap(), quotas());
    let take = TakeQuota::call(&org, &team, 1, 10);
    take.run(&db).await.unwrap();
    proxy.drop_next_reply();
    assert!(take.run(&db).await.unwrap_err().is_outcome_unknown());
    assert_eq!(SERVER.call::<u64>(&format!("GET {team}")), 2);
}
