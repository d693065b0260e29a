//! The payloads as a competent user writes them with serde, with the same checks.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub trait Checked: Serialize + DeserializeOwned {
    fn is_valid(&self) -> bool {
        true
    }

    fn from_serde_json(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok().filter(Self::is_valid)
    }

    fn from_sonic(json: &[u8]) -> Option<Self> {
        sonic_rs::from_slice(json).ok().filter(Self::is_valid)
    }

    fn to_serde_json(&self) -> Option<Vec<u8>> {
        self.is_valid().then(|| serde_json::to_vec(self).ok())?
    }

    fn to_sonic(&self) -> Option<Vec<u8>> {
        self.is_valid().then(|| sonic_rs::to_vec(self).ok())?
    }
}

fn has_length(text: &str, min: usize, max: usize) -> bool {
    (min..=max).contains(&text.chars().count())
}

#[derive(Serialize, Deserialize)]
pub struct Seen {
    id: u32,
    ok: bool,
}

impl Checked for Seen {}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub user_id: String,
    pub device_id: u64,
    pub role: Role,
    pub expires_at: i64,
    pub verified: bool,
    pub locale: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub referrer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub campaign: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Guest,
    Member,
    Admin,
}

impl Checked for Session {
    fn is_valid(&self) -> bool {
        has_length(&self.user_id, 1, 64)
            && self.user_id.bytes().all(|byte| byte > b' ' && !b":{}\x7f".contains(&byte))
            && has_length(&self.locale, 2, 16)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    id: u64,
    customer: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    lines: Vec<Line>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    sku: String,
    title: String,
    quantity: u32,
    price_cents: u64,
    gift: bool,
}

impl Checked for Order {
    fn is_valid(&self) -> bool {
        has_length(&self.customer, 1, 100)
            && !self.lines.is_empty()
            && self.lines.iter().all(|line| has_length(&line.sku, 1, 32) && line.quantity >= 1)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Article {
    title: String,
    paragraphs: Vec<String>,
}

impl Checked for Article {
    fn is_valid(&self) -> bool {
        !self.title.is_empty()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Readings {
    sensor: String,
    values: Vec<f64>,
}

impl Checked for Readings {
    fn is_valid(&self) -> bool {
        self.values.iter().all(|value| value.is_finite())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Counters {
    counts: BTreeMap<String, u64>,
}

impl Checked for Counters {}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event {
    SignedIn { id: uuid::Uuid, at: jiff::Timestamp, user_id: String, attempts: u8 },
    Paid { id: uuid::Uuid, at: jiff::Timestamp, order_id: u64, cents: u64 },
}

impl Checked for Event {}

impl Event {
    pub fn to_fields(&self) -> [(&'static str, String); 5] {
        let (kind, id, at, [first, second]) = match self {
            Self::SignedIn { id, at, user_id, attempts } => (
                "signed_in",
                id,
                at,
                [("userId", user_id.clone()), ("attempts", attempts.to_string())],
            ),
            Self::Paid { id, at, order_id, cents } => {
                ("paid", id, at, [("orderId", order_id.to_string()), ("cents", cents.to_string())])
            }
        };
        [("type", kind.into()), ("id", id.to_string()), ("at", at.to_string()), first, second]
    }

    pub fn from_entry(entry: &redis::streams::StreamId) -> Option<Self> {
        let (id, at) =
            (entry.get::<String>("id")?.parse().ok()?, entry.get::<String>("at")?.parse().ok()?);
        match entry.get::<String>("type")?.as_str() {
            "signed_in" => Some(Self::SignedIn {
                id,
                at,
                user_id: entry.get("userId")?,
                attempts: entry.get("attempts")?,
            }),
            "paid" => Some(Self::Paid {
                id,
                at,
                order_id: entry.get("orderId")?,
                cents: entry.get("cents")?,
            }),
            _ => None,
        }
    }
}
