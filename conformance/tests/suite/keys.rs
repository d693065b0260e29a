//! Building, parsing and classifying keys.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use fastrand::Rng;
use generated_example::{AnyChannel, ChatBroadcast, Config, UserFlux, UserId};
use keyplan_conformance::shapes::*;
use keyplan_conformance::{asynq, awkward, celery, prefixed, sidekiq};
use keyplan_runtime::jiff::civil::date;
use keyplan_runtime::v3::key::slot;
use keyplan_runtime::{Role, Uuid};

fn text(random: &mut Rng, alphabet: &str) -> String {
    let alphabet: Vec<_> = alphabet.chars().collect();
    let len = if random.u8(..20) == 0 { random.usize(..200) } else { random.usize(..6) };
    (0..len).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
}

#[test]
fn a_separator_in_a_segment_is_refused_by_name() {
    for (a, b, culprit) in [("x:y", "z", "a"), ("x", "y:z", "b")] {
        let error = Room::new(a, b).unwrap_err();
        assert_eq!((error.subject(), error.path().as_str()), (Some("room"), culprit));
    }
}

#[test]
fn empty_and_stringified_ids_are_refused_without_being_shown() {
    assert!(Room::new("", "b").is_err());
    assert!(UserId::new("").is_err());
    assert_eq!(
        UserId::new("[object Object]").unwrap_err().to_string(),
        "UserId: expected text of 1 to 64 characters, without `:`, `{`, `}`, spaces or control characters"
    );
    let error = UserFlux::parse("user:secret token:flux").unwrap_err();
    assert_eq!(error.path(), "user_id");
    assert!(!format!("{error} {error:?}").contains("secret"));
    assert_eq!(
        UserFlux::parse("other").unwrap_err().to_string(),
        "user_flux: expected the form `user:{user_id}:flux`"
    );
}

#[test]
fn lengths_count_characters() {
    assert!(UserId::new("字".repeat(64)).is_ok());
    assert!(UserId::new("字".repeat(65)).is_err());
    assert!(Room::new(&"a".repeat(512), "b").is_ok());
    assert!(Room::new(&"a".repeat(513), "b").is_err());
}

#[test]
fn slots_are_those_of_the_cluster_specification() {
    assert_eq!(slot(b"123456789"), 0x31c3);
    assert_eq!(slot(b"foo{bar}{zap}"), slot(b"bar"));
    assert_eq!(slot(b"foo{{bar}}zap"), slot(b"{bar"));
    assert_eq!([slot(b"foo{}{bar}"), slot(b"bar")], [8363, 5061]);
}

#[test]
fn only_one_spelling_of_a_value_parses() {
    let key = |n: &str, id: &str, day: &str| Mixed::parse(&format!("mixed:ab-{n}/{id}low.{day}:x"));
    let id = "0b8f6c1e-5d2a-4c7b-9e3f-1a2b3c4d5e6f";
    assert!(key("-7", id, "2024-02-29").is_ok());
    for n in ["07", "+7", "-0", "9223372036854775808", ""] {
        assert!(key(n, id, "2024-02-29").is_err(), "{n}");
    }
    assert!(key("7", &id.to_uppercase(), "2024-02-29").is_err());
    assert!(key("7", id, "2023-02-29").is_err());
}

#[test]
fn a_yielding_entry_refuses_the_keys_of_the_other() {
    assert_eq!(
        Job::new("mail", "meta").unwrap_err().to_string(),
        "job: expected a key that does not belong to `meta`"
    );
    assert!(Job::parse("bull:mail:meta").is_err());
    assert!(matches!(AnyKey::parse("bull:mail:meta"), Ok(AnyKey::Meta(_))));
    assert!(matches!(AnyKey::parse("bull:mail:metal"), Ok(AnyKey::Job(_))));
    assert!(Config::new("TTS_CHARS_PER_FLUX").is_err());
    assert!(celery::Queue::new("unacked").is_err());
    assert!(celery::Queue::new("reports\x06\x163").is_err());
    assert!(celery::Queue::new("reports").is_ok());
}

#[test]
fn companion_keys_cannot_be_built_or_claimed() {
    assert!(celery::Queue::new("keyplan:{a}:dead").is_err());
    assert!(celery::PriorityQueue::new("keyplan:{", celery::PriorityStep::_3).is_err());
    assert!(celery::AnyKey::parse("keyplan:{a}:dead").is_err());
}

#[test]
fn a_hash_tag_cannot_be_moved() {
    assert!(Tagged::new(&Name::new("a}b").unwrap(), "x").is_err());
    assert!(Tagged::new(&Name::new("").unwrap(), "x").is_err());
    assert_eq!(Tagged::new(&Name::new("a b").unwrap(), "x:y").unwrap().as_str(), "q:{a b}:t:x:y");
}

#[test]
fn a_prefix_comes_first_and_comes_back() {
    let prefix = prefixed::Prefix::new(prefixed::Env::Prod, "acme").unwrap();
    assert_eq!(prefix.params(), (prefixed::Env::Prod, "acme"));
    let pair = prefixed::Pair::new(&prefix, "p", -1).unwrap();
    assert_eq!(pair.as_str(), "prod:acme:pair:p:-1");
    assert_eq!(pair.params(), (prefix.clone(), "p", -1));
    assert_eq!(prefixed::Motd::new(&prefix).params(), prefix);
    assert_eq!(prefixed::Shared::new("x").unwrap().as_str(), "shared:x");
    assert_eq!(prefixed::AnyKey::parse("bull:a:b").unwrap().spec().role, Role::External);
}

#[test]
fn channels_and_keys_are_classified_apart() {
    let channel = ChatBroadcast::new(&UserId::new("u").unwrap());
    assert_eq!(AnyChannel::parse(channel.as_str()), Ok(AnyChannel::ChatBroadcast(channel.clone())));
    assert!(generated_example::AnyKey::parse(channel.as_str()).is_err());
}

#[test]
fn keys_compare_hash_and_print_as_their_text() {
    let long = "z".repeat(200);
    let texts = ["b", "a", &long, "ab", "a"].map(|name| format!("config:{name}"));
    let keys = texts.each_ref().map(|text| Config::parse(text).unwrap());
    let hasher = RandomState::new();
    for (key, text) in keys.iter().zip(&texts) {
        assert_eq!(key.clone().as_str(), text);
        assert_eq!(hasher.hash_one(key), hasher.hash_one(text));
        assert_eq!(format!("{key:>12} {key:?}"), format!("{text:>12} Config({text:?})"));
        for (other, other_text) in keys.iter().zip(&texts) {
            assert_eq!(key == other, text == other_text);
            assert_eq!(key.cmp(other), text.cmp(other_text));
            assert_eq!(key.partial_cmp(other), text.partial_cmp(other_text));
        }
    }
}

#[test]
fn any_key_keeps_its_variant_and_its_text() {
    let cases = [
        ("user:u:flux", "UserFlux", "user_flux"),
        ("config:a", "Config", "config"),
        ("config:b", "Config", "config"),
        ("billing-events", "BillingEvents", "billing_events"),
    ];
    let keys = cases.map(|(text, ..)| generated_example::AnyKey::parse(text).unwrap());
    for (key, (text, variant, name)) in keys.iter().cloned().zip(cases) {
        assert_eq!((key.as_str(), key.spec().name), (text, name));
        assert_eq!(format!("{key:?}"), format!("{variant}({variant}({text:?}))"));
        assert_eq!(keys.iter().filter(|other| **other == key).count(), 1);
    }
    assert_eq!(keys.iter().chain(&keys.clone()).collect::<HashSet<_>>().len(), cases.len());
}

#[test]
fn awkward_text_stays_as_written() {
    assert_eq!(awkward::Type::new("a", "b", "c", "d").unwrap().as_str(), "t:a:b:c:d");
    #[allow(deprecated)]
    for &value in awkward::Result::ALL {
        let key = awkward::None::new(value);
        assert_eq!(key.as_str(), format!("n|`{value}`\"\\\t"));
        assert_eq!(key.params(), value);
    }
}

/// Builds a key, and checks that every way of reading it returns its parts.
macro_rules! round_trip {
    ($built:ident, $module:ident::$entry:ident($($part:expr),*) => $parts:expr) => {
        if let Ok(key) = $module::$entry::new($($part),*) {
            assert_eq!(key.params(), $parts, "{key}");
            assert_eq!($module::$entry::parse(key.as_str()).as_ref(), Ok(&key));
            assert_eq!($module::AnyKey::parse(key.as_str()), Ok($module::AnyKey::$entry(key)));
            $built += 1;
        }
    };
}

#[test]
fn a_built_key_parses_back_to_its_parts() {
    use keyplan_conformance::shapes;
    let mut random = Rng::with_seed(2);
    let mut built = 0;
    for _ in 0..3000 {
        let [a, b] = [(); 2].map(|()| text(&mut random, "ab1:-./{} é字\x06\x163"));
        let [a, b] = [a.as_str(), b.as_str()];
        let code = Code::new(format!("{}z", text(&mut random, "abc")))
            .unwrap_or_else(|_| Code::new("z").unwrap());
        let n = random.i64(..) >> random.u32(..64);
        let (id, level) = (Uuid::from_u128(random.u128(..)), Level::ALL[random.usize(..2)]);
        let day = date(random.i16(-5..9999), random.i8(1..=12), random.i8(1..=28));
        let name = Name::new(a).unwrap();
        let hex = sidekiq::Hex::new(format!("{:x}", random.u32(..))).unwrap();
        let part = sidekiq::ClockPart::new(random.u8(..60).to_string()).unwrap();

        round_trip!(built, shapes::Room(a, b) => (a, b));
        round_trip!(built, shapes::Mixed(&code, n, id, level, day, a) => (code.clone(), n, id, level, day, a));
        round_trip!(built, shapes::Tagged(&name, b) => (name.clone(), b));
        round_trip!(built, shapes::Job(a, b) => (a, b));
        round_trip!(built, asynq::GroupTasks(a, b) => (a, b));
        round_trip!(built, asynq::AggregationSet(a, b, "s") => (a, b, "s"));
        round_trip!(built, celery::Queue(a) => a);
        round_trip!(built, celery::PriorityQueue(a, celery::PriorityStep::_6) => (a, celery::PriorityStep::_6));
        round_trip!(built, sidekiq::Profile(a, &hex) => (a, hex.clone()));
        round_trip!(built, sidekiq::JobHistogram(a, &part, &part, &part) => (a, part.clone(), part.clone(), part.clone()));
    }
    assert!(built > 10_000, "only {built} keys were valid");
}
