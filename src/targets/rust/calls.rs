//! The calls that the inventory and `scan` show.

use super::fallible::is_fallible;
use super::names::Named;
use super::parts::is_borrowed;
use crate::model::{Entry, Param, Registry};
use crate::targets::usage::{self, Call};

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

pub(super) fn usage(registry: &Registry, entry: &Entry) -> Vec<String> {
    let noun = entry.noun();
    let ttl = if usage::needs_ttl(entry) { ".with_ttl(ttl)" } else { "" };
    let rate = if entry.has_caller_rate() { ".with_rate(count, per)" } else { "" };
    let argument = |&name: &&str| match name {
        "field" | "score" | "amount" | "cost" => name.to_owned(),
        _ => format!("&{name}"),
    };
    let statement = |Call { result, operation, arguments }| {
        let call = match operation {
            "subscribe" => {
                let connect = "let mut subscriber = Subscriber::connect(&db).await?;";
                return format!("{connect}\nsubscriber.subscribe(&{noun}).await?;");
            }
            "consumer" => {
                let (name, group) = (entry.declared.rust(), entry.groups()[0].declared.rust());
                format!("consumer({name}::{group}, &db).await?.run(shutdown, handle)")
            }
            "get_or_load" | "hold" => format!("{operation}(&db, {})", arguments.join(", ")),
            _ => {
                let arguments = Vec::from_iter(arguments.iter().map(argument));
                format!("{operation}({}).run(&db)", arguments.join(", "))
            }
        };
        match result {
            "" => format!("{noun}.{call}.await?;"),
            _ => format!("let {result} = {noun}.{call}.await?;"),
        }
    };
    let key = format!("let {noun} = {}{ttl}{rate};", constructor_call(registry, entry));
    [key].into_iter().chain(usage::calls(entry).into_iter().map(statement)).collect()
}
