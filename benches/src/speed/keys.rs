//! Building and classifying keys.

use generated_example::{Config, ProductById, UpstreamVoices, UserFlux, UserId};
use regex::RegexSet;
use uuid::Uuid;

use crate::timing::{compare, cycle};
use crate::{celery, many, shapes, sidekiq};

pub fn run() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = || (0..random.usize(6..24)).map(|_| random.alphanumeric()).collect::<String>();
    let words: Vec<_> = (0..64).map(|_| word()).collect();
    let users: Vec<_> = words.iter().map(|word| UserId::new(word).unwrap()).collect();
    let numbers: Vec<_> = (0..64).map(|_| random.u64(1000..10_000_000_000)).collect();
    let uuids: Vec<_> = (0..64).map(|_| Uuid::from_u128(random.u128(..))).collect();

    macro_rules! build {
        ($case:literal, $inputs:expr, |$x:ident| $ours:expr, $theirs:expr) => {{
            let (mut a, mut b) = (cycle($inputs), cycle($inputs));
            compare(
                $case,
                "`format!`",
                2.5,
                || {
                    let $x = a();
                    $ours
                },
                || {
                    let $x = b();
                    $theirs
                },
            );
        }};
    }
    build!(
        "build, newtype",
        &users,
        |user| UserFlux::new(user),
        format!("user:{}:flux", user.as_str())
    );
    build!(
        "build, checked string",
        &words,
        |model| UpstreamVoices::new(model),
        format!("tts:voices:upstream:{model}")
    );
    build!(
        "build, two checked segments",
        &words,
        |word| shapes::ArticleBySlug::new(word, word),
        format!("article:{word}:{word}")
    );
    build!("build, integer", &numbers, |id| ProductById::new(*id), format!("product:{id}"));
    build!("build, uuid", &uuids, |id| shapes::ReadingsOf::new(*id), format!("readings:{id}"));
    build!("build, yields to one", &words, |name| Config::new(name), format!("config:{name}"));
    build!(
        "build, yields to all",
        &words,
        |name| celery::Queue::new(name),
        format!("{name}{}", "")
    );
    let nonce = sidekiq::Hex::new("9f2c4e1ab7d3").unwrap();
    build!(
        "build, three parts, yields",
        &words,
        |host| sidekiq::Process::new(host, 4242, &nonce),
        format!("{host}:{}:{}", std::hint::black_box(4242), nonce.as_str())
    );

    let patterns: Vec<_> =
        include_str!(concat!(env!("OUT_DIR"), "/patterns.txt")).lines().collect();
    let fill = |pattern: &str, [s, n, u]: [&str; 3]| {
        pattern.replace("{s}", s).replace("{t}", s).replace("{n}", n).replace("{u}", u)
    };
    let classes = [
        r"[^\x00-\x20\x7f:\x7b\x7d]+",
        "(?:0|[1-9][0-9]*)",
        "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    ];
    let set = RegexSet::new(patterns.iter().map(|pattern| format!("^{}$", fill(pattern, classes))))
        .unwrap();
    let key = |n: usize| {
        fill(
            patterns[random.usize(..patterns.len())],
            [&words[n % 64], &numbers[n % 64].to_string(), &uuids[n % 64].to_string()],
        )
    };
    let keys: Vec<_> = (0..512).map(key).collect();
    assert!(keys.iter().all(|key| many::AnyKey::parse(key).is_ok() && set.is_match(key)));
    let (mut a, mut b) = (cycle(&keys), cycle(&keys));
    compare(
        "classify, 200 patterns",
        "`RegexSet`",
        3.0,
        || many::AnyKey::parse(a()),
        || set.matches(b()).iter().next(),
    );
}
