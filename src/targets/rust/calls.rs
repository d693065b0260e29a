//! The calls that the inventory and `scan` show.

use keyplan_runtime::{Role, Ttl};

use super::fallible::is_fallible;
use super::names::Named;
use super::parts::is_borrowed;
use crate::model::{Cache, Entry, Kind, Kv, Param, Registry, Shape};

/// The Rust that builds one of the entry's keys, such as `UserFlux::new(&user_id)`.
pub(super) fn constructor_call(registry: &Registry, entry: &Entry) -> String {
    let argument = |param: &Param| match is_borrowed(registry, &param.ty) {
        true => format!("&{}", param.rust()),
        false => param.rust().to_string(),
    };
    let prefix = entry.takes_prefix().then(|| "&prefix".to_owned());
    let arguments: Vec<_> =
        prefix.into_iter().chain(entry.own_pattern.arguments().map(argument)).collect();
    let fallible = if is_fallible(registry, entry) { "?" } else { "" };
    format!("{}::new({}){fallible}", entry.declared.rust(), arguments.join(", "))
}

/// Two lines that use the entry, if it has helpers.
pub(crate) fn usage(registry: &Registry, entry: &Entry) -> Option<String> {
    let noun = entry.noun();
    let ttl = if matches!(entry.expiry().ttl, Ttl::Caller { .. }) { ".with_ttl(ttl)" } else { "" };
    let call = match entry.kind {
        Kind::External(_) => return None,
        Kind::Meter(_) => "add(1)",
        Kind::Limit(_) if entry.has_caller_rate() => {
            "with_rate(count, per).take(1).run(&mut redis).await?"
        }
        Kind::Limit(_) => "take(1).run(&mut redis).await?",
        Kind::Lock(_) => "hold(&mut redis, work).await?",
        Kind::Scope(_) => "invalidate()",
        Kind::Channel(_) => "publish(&message)",
        Kind::Stream(_) => "append(&event)",
        Kind::Cache(Cache { shape, .. }) | Kind::Kv(Kv { shape, .. }) => match shape {
            Shape::String if entry.role() == Role::Cache => {
                "get_or_load(&mut redis, || load()).await?"
            }
            Shape::String | Shape::Record => "set(&value)",
            Shape::Map => "set(field, &value)",
            Shape::Set => "add(&member)",
            Shape::SortedSet => "add(&member, score)",
            Shape::List => "push_back(&item)",
        },
    };
    let call = match call.ends_with('?') {
        true => format!("let value = {noun}{ttl}.{call};"),
        false => format!("{noun}{ttl}.{call}.run(&mut redis).await?;"),
    };
    Some(format!("let {noun} = {};\n{call}", constructor_call(registry, entry)))
}
