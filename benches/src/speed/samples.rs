//! Seeded payloads. Each benchmark cycles through several, so that no branch is always taken.

use fastrand::Rng;
use uuid::Uuid;

use crate::shapes::{Article, Counters, Event, Line, Order, Readings, Role, Seen, Session};

pub fn several<T>(count: usize, make: impl Fn(&mut Rng) -> T) -> Vec<T> {
    let mut random = Rng::with_seed(7);
    (0..count).map(|_| make(&mut random)).collect()
}

fn word(random: &mut Rng, lengths: std::ops::Range<usize>) -> String {
    (0..random.usize(lengths)).map(|_| random.lowercase()).collect()
}

fn words(random: &mut Rng, count: usize) -> String {
    (0..count).map(|_| word(random, 3..9)).collect::<Vec<_>>().join(" ")
}

pub fn seen(random: &mut Rng) -> Seen {
    Seen { id: random.u32(..1000), ok: random.bool() }
}

pub fn session(random: &mut Rng) -> Session {
    Session {
        user_id: word(random, 8..20),
        device_id: random.u64(..100_000_000),
        role: Role::ALL[random.usize(..3)],
        expires_at: random.i64(1_700_000_000..1_900_000_000),
        verified: random.bool(),
        locale: "en-GB".into(),
        referrer: None,
        campaign: (random.u8(..4) == 0).then(|| word(random, 4..10)),
    }
}

/// Fifteen lines make about 1.5 KB.
pub fn order(random: &mut Rng, lines: usize) -> Order {
    let line = |_| Line {
        sku: word(random, 8..13),
        title: words(random, 4),
        quantity: random.u32(1..12),
        price_cents: random.u64(100..100_000),
        gift: random.bool(),
    };
    let lines = (0..lines).map(line).collect();
    Order { id: random.u64(..1 << 40), customer: words(random, 2), note: None, lines }
}

pub fn event(random: &mut Rng) -> Event {
    let (id, at) = (
        Uuid::from_u128(random.u128(..)),
        jiff::Timestamp::from_millisecond(random.i64(1 << 40..1 << 41)).unwrap(),
    );
    match random.bool() {
        true => Event::SignedIn { id, at, user_id: word(random, 8..20), attempts: random.u8(..5) },
        false => {
            Event::Paid { id, at, order_id: random.u64(..1 << 40), cents: random.u64(..100_000) }
        }
    }
}

fn article(random: &mut Rng, paragraph: impl Fn(&mut Rng) -> String) -> Article {
    Article { title: words(random, 5), paragraphs: (0..8).map(|_| paragraph(random)).collect() }
}

pub fn escaped_article(random: &mut Rng) -> Article {
    article(random, |random| {
        format!("{}\n\"{}\"\t{}", words(random, 12), words(random, 6), words(random, 10))
    })
}

pub fn chinese_article(random: &mut Rng) -> Article {
    article(random, |random| (0..random.usize(40..80)).map(|_| random.char('一'..'龥')).collect())
}

pub fn readings(random: &mut Rng) -> Readings {
    let values = (0..100)
        .map(|n| {
            if n % 2 == 0 {
                random.f64() * 1000.0
            } else {
                f64::from(random.u32(..100_000)) / 100.0
            }
        })
        .collect();
    Readings { sensor: word(random, 8..12), values }
}

pub fn counters(random: &mut Rng) -> Counters {
    Counters { counts: (0..50).map(|_| (word(random, 5..15), random.u64(..1_000_000))).collect() }
}
