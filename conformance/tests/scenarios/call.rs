//! A scenario's call, and what both ways to make it have in common.

use std::ops::Bound;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Duration;
use std::vec;

use futures_util::future::LocalBoxFuture;
use keyplan::{Registry, Specs};
use keyplan_runtime::v3::catalogue::{self, Facts, Operation};
use keyplan_runtime::v3::engine::{Plan, Sent};
use keyplan_runtime::v3::key::Keyspace;
use keyplan_runtime::{Error, Invalid, Operations, Rate, Spec};
use serde_json::{Value, json};

use crate::play::Caller;
use crate::read::{items, millis, parse, text, yaml};

pub const ROLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/registries/roles.yaml");
pub const POSTPONEMENT: Duration = Duration::from_millis(50);
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::load(ROLES).unwrap().0);
static SPECS: LazyLock<Specs> = LazyLock::new(|| REGISTRY.specs());

/// A call of one row.
pub struct Call {
    pub spec: &'static Spec,
    pub keyspace: &'static Keyspace,
    pub row: &'static Operation,
    /// The key, or the keys of a call that takes many.
    pub keys: Vec<String>,
    /// The parts of a call that takes a selection.
    pub parts: Option<Vec<String>>,
    pub arguments: Vec<Value>,
    /// Each word before the name, such as `with_ttl`, with its argument.
    settings: Vec<(String, Value)>,
}

impl Call {
    pub fn parse(line: &str) -> Self {
        let has_key = !line.split(' ').next().unwrap().contains('(');
        let (key, chain) = if has_key { line.split_once(' ').unwrap() } else { ("", line) };
        let mut settings = Vec::new();
        for link in chain.strip_suffix(')').expect("no such step").split(") ") {
            let (name, arguments) = link.split_once('(').unwrap();
            settings.push((name.to_owned(), yaml(&format!("[{arguments}]"))));
        }
        let (name, arguments) = settings.pop().unwrap();
        let mut arguments = items(&arguments).to_vec();
        let (mut keys, mut parts) = (vec![key.to_owned()], None);
        let mut entry = None;
        if !has_key {
            let first = arguments.remove(0);
            keys =
                first.as_array().map_or(vec![text(&first)], |all| all.iter().map(text).collect());
            entry = SPECS.entries.iter().copied().find(|spec| first == spec.name);
            parts = entry.map(|_| items(&arguments.remove(0)).iter().map(text).collect());
        }
        let spec = entry.unwrap_or_else(|| owner(keys.first().map_or("balance:a", |key| key)));
        let is_channel = spec.kind == catalogue::Kind::Channel;
        let keyspace = if is_channel { SPECS.channels } else { SPECS.keys };
        let row = catalogue::operations(Facts::of(spec)).find(|row| row.name == name);
        Self { spec, keyspace, row: row.expect(line), keys, parts, arguments, settings }
    }

    pub fn key(&self) -> &str {
        &self.keys[0]
    }

    pub fn setting(&self, name: &str) -> Option<&Value> {
        self.settings.iter().find(|(own, _)| own == name).map(|(_, given)| given)
    }

    pub fn rate(&self) -> Option<Rate> {
        let given = self.setting("with_rate")?;
        let burst = given.get(2).map(parse);
        Some(Rate::Fixed { count: parse(&given[0]), per: millis(&given[1]), burst })
    }

    pub fn ttl(&self) -> Option<Option<Duration>> {
        let given = self.setting("with_ttl").map(|ttl| Some(millis(&ttl[0])));
        given.or(self.setting("without_ttl").map(|_| None))
    }
}

fn owner(key: &str) -> &'static Spec {
    let find = |keyspace: &Keyspace| keyspace.classify(key).map(|index| keyspace.spec(index));
    find(SPECS.keys).or_else(|_| find(SPECS.channels)).expect(key)
}

pub fn range<T: std::str::FromStr<Err: std::fmt::Debug>>(given: &Value) -> (Bound<T>, Bound<T>) {
    let bound = |name: &str| match (given.get(name), given.get(format!("{name}e"))) {
        (Some(end), _) => Bound::Excluded(parse(end)),
        (_, Some(end)) => Bound::Included(parse(end)),
        _ => Bound::Unbounded,
    };
    (bound("gt"), bound("lt"))
}

/// A call that is ready to run.
pub enum Prepared {
    /// It takes one round trip, and can be part of a batch.
    OneShot(OneShot),
    Long(LocalBoxFuture<'static, Value>),
}

#[derive(Clone)]
pub struct OneShot(pub Rc<dyn Runnable>);

pub trait Runnable {
    fn run<'a>(&'a self, caller: &'a Caller) -> LocalBoxFuture<'a, Value>;
    fn add_plan<'a>(&'a self, plans: &mut Vec<&'a Plan>);
    fn result(&self, outcomes: &mut vec::IntoIter<Sent>) -> Value;
}

impl Operations for OneShot {
    type Results = Value;
    type Values = Value;

    fn plans<'a>(&'a self, plans: &mut Vec<&'a Plan>) {
        self.0.add_plan(plans);
    }

    fn results(&self, outcomes: &mut vec::IntoIter<Sent>) -> Value {
        self.0.result(outcomes)
    }

    fn values(result: Value) -> Result<Value, Error> {
        Ok(result)
    }
}

pub fn long(future: impl Future<Output = Value> + 'static) -> Prepared {
    Prepared::Long(Box::pin(future))
}

pub fn none() -> Value {
    "none".into()
}

pub fn load_error() -> Value {
    json!({ "error": "Load" })
}

pub fn describe(error: Error) -> Value {
    assert!(!format!("{error} {error:?}").contains("secret"), "{error:?}");
    json!({
        "error": format!("{:?}", error.kind()),
        "path": error.invalid().map(Invalid::path),
        "code": error.code(),
        "removed": error.removed_value().map(String::from_utf8_lossy),
        "outcome_unknown": error.is_outcome_unknown(),
        "says": error.to_string(),
    })
}

/// Describes an event that is invalid.
pub fn describe_event(invalid: Invalid) -> Value {
    json!({ "error": "InvalidValue", "path": invalid.path(), "says": invalid.to_string() })
}
