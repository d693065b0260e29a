//! Members and values that another program has spelled in its own way.

use fastrand::Rng;
use keyplan_conformance::members::*;
use keyplan_runtime::v3::Members;
use keyplan_runtime::{AsMember, Key, kind, ttl};

use crate::anywhere::Anywhere;
use crate::support::fresh;

/// One text of a template in which `<a|b>` is a choice and `~` is any white space.
fn spell(random: &mut Rng, template: &str) -> String {
    let mut text = String::new();
    for (index, piece) in template.split(['<', '>']).enumerate() {
        let choices: Vec<_> = if index % 2 == 0 { vec![piece] } else { piece.split('|').collect() };
        text += random.choice(choices).unwrap();
    }
    let space = |c| {
        if c == '~' { random.choice(["", "", " ", "\n "]).unwrap().into() } else { String::from(c) }
    };
    text.chars().map(space).collect()
}

/// Stores many spellings of `template` in `from`, and takes each through `to`.
async fn score_move_and_remove<E: Members<Member: AsMember<E::Input, W>>, W>(
    redis: &Anywhere,
    [from, to]: [&Key<E, kind::SortedSet<kind::Piecewise>, ttl::Fixed>; 2],
    template: &str,
) {
    let mut random = Rng::with_seed(1);
    for score in 0..25 {
        redis
            .call_words(&["ZADD", from.as_str(), &score.to_string(), &spell(&mut random, template)])
            .await;
    }
    let stored: Vec<Vec<u8>> = redis.call(format!("ZRANGE {} 0 -1", from.as_str())).await;
    let due = from.range_by_score(.., 100).run(redis).await.unwrap();
    assert!(due.len() == stored.len() && due.len() > 1, "{template}");
    for (member, score) in &due {
        assert_eq!(from.score(member).run(redis).await.unwrap(), Some(*score), "{template}");
        assert!(!from.add(member, 99.0).run(redis).await.unwrap(), "a twin of {template}");
        assert_eq!(from.increment(member, 1.0).run(redis).await.unwrap(), 100.0);
        assert!(to.add(member, *score).run(redis).await.unwrap());
        assert!(from.remove(member).run(redis).await.unwrap(), "{template}");
    }
    assert_eq!(from.len().run(redis).await.unwrap(), 0);
    assert_eq!(redis.call::<Vec<Vec<u8>>>(format!("ZRANGE {} 0 -1", to.as_str())).await, stored);
    for (member, _) in to.members().run(redis).await.unwrap() {
        assert!(to.remove(&member).run(redis).await.unwrap(), "{template}");
    }
}

const JOB: &str =
    r#"<"id":~1,~"to":~"é"|"to":"\u00e9",~"id":1.0><||,~"z":[1]|,"note":null|,"tries":0>"#;

#[tokio::test]
async fn whatever_a_read_gave_can_be_scored_moved_and_removed() {
    let redis = Anywhere::resp2().await;
    macro_rules! each {
        ($($entry:ident: $template:expr,)*) => {$(
            score_move_and_remove(&redis, [&*fresh!($entry), &*fresh!($entry)], &$template).await;
        )*};
    }
    each! {
        Texts: "<a|A|é>~",
        Blobs: "<a|A|\0>~",
        Counts: "<0|1|4294967295>",
        Days: "2026-03-0<4|5>",
        Levels: "<low|high>",
        Flags: "<1|true|True|0|FALSE>",
        Reals: "<1|1.0|1.00|1e0|+1|0.10>",
        Ids: "<0b8f6c1e|0B8F6C1E>-5d2a-4c7b-9e3f-<1a2b3c4d5e6f|1A2B3C4D5E6F>",
        Times: "<2026-03-04|9999-12-31>T05:06<|:00|:00.000|:00.1234567891><Z|+00:00|+0100>",
        Seconds: "1772600760<|.0|.25>",
        JsonTexts: r#"~"<é|\u00e9|\ud83d|\/>"~"#,
        JsonCounts: r#"~<3|3.0|"3">"#,
        Anys: "~[~1.10~]~",
        Maybes: "~<null|1|1e0>~",
        Lists: "<[~]|{~}|[1,~2.0]>",
        Maps: r#"<[]|{~}|{"b":~1,~"a":2}>"#,
        Jobs: format!("{{~{JOB}~}}"),
        Events: format!(r#"{{{JOB},~"kind":~"<job|ping>"}}"#),
        Outcomes: format!(r#"{{"<Done|Lost>":~{{{JOB}}}}}"#),
        Opens: r#"{<"z":1,|>~"id":~1<|,"y":~2>}"#,
        Users: r#"{~"age":~<3|3.0><|,"z":1>}"#,
        Customs: "abc<d|e>",
        Addresses: "<::1|0:0:0:0:0:0:0:1|::0001>",
    }
}

#[tokio::test]
async fn a_member_is_written_anew_for_an_entry_that_would_read_it_differently() {
    let redis = Anywhere::resp2().await;
    let (quoted, plain) = (fresh!(JsonTexts), fresh!(TextSet));
    quoted.add("a", 1.0).run(&redis).await.unwrap();
    let (member, _) = quoted.members().run(&redis).await.unwrap().remove(0);
    plain.add(&member).run(&redis).await.unwrap();
    let members: Vec<String> = plain.members().run(&redis).await.unwrap();
    assert_eq!(members, ["a"]);
}

#[tokio::test]
async fn unknown_fields_survive_a_change() {
    let (redis, key) = (Anywhere::resp2().await, fresh!(OpenAt));
    redis.call_words(&["SET", key.as_str(), r#"{"plan": "secret", "id": 1, "rate": 1.10}"#]).await;
    let mut open = key.get().run(&redis).await.unwrap().unwrap();
    assert_eq!(open.unknown_fields.names().collect::<Vec<_>>(), ["plan", "rate"]);
    assert!(!format!("{open:?}").contains("secret"));
    open.id = 2;
    key.set(&open).run(&redis).await.unwrap();
    let expected = r#"{"id":2,"plan":"secret","rate":1.10}"#;
    assert_eq!(redis.call::<String>(format!("GET {key}")).await, expected);
    assert_eq!(serde_json::to_string(&open).unwrap(), expected);
}
