//! Tells a Redis client from other things, by where it comes from, by its type or by its name.

use super::value::{ClientKind, Value, Values};
use crate::scan::commands::Command;
use crate::scan::front_end::{ApiKind, is_among};
use crate::scan::ir::{KEYWORDS, Node};
use crate::scan::program::{Place, Program};

/// The ends of the names of types that hold data. A client's library has such types too.
const DATA_TYPES: &str =
    "Map Set String str Array Value Error Info Reply Msg Message Config Settings
    Options Headers Params Key dict Dict Mapping";

/// Parts of the names of a library's types that send commands.
const CLIENT_TYPES: &str = "Client Conn Pool Cluster Sentinel Redis redis Valkey valkey KV default
    Commands Interface PubSub Script Pipeline Transaction Multi Cmd";

fn is_data(name: &str) -> bool {
    DATA_TYPES.split_ascii_whitespace().any(|end| name.ends_with(end))
}

/// Whether a name such as `redisClient` or `get_redis` says that it is a client.
pub(in crate::scan) fn is_client_name(name: &str) -> bool {
    let has_sign =
        name.as_bytes().windows(4).any(|it| matches!(it, b"edis" | b"EDIS" | b"lkey" | b"LKEY"));
    if !has_sign {
        return matches!(name, "MultiplexedConnection" | "ClusterConnection" | "ConnectionLike");
    }
    let name = name.to_lowercase().replace('_', "");
    let after = ["redis", "valkey"].iter().find_map(|word| Some(name.rsplit_once(word)?.1));
    let ends =
        "client clienttype conn connection cluster pool db pub sub publisher subscriber instance";
    after.is_some_and(|after| after.is_empty() || is_among(after, ends))
}

/// Adds a client to what the expression can be, if the registry or its own name says that it is one.
pub(super) fn recognise_by_name<'a>(program: &Program<'a>, place: Place, values: &mut Values<'a>) {
    let name = program.last_name(program.call(place).map_or(place, |(callee, _)| callee));
    let is_open = |value: &Value<'a>| matches!(value, Value::Unknown | Value::External);
    if program.registry.scan.clients.iter().any(|own| own == name) {
        values.push(Value::Client(ClientKind::Connection));
    } else if values.iter().any(is_open)
        && is_client_name(name)
        && !values.contains(&Value::Runtime)
    {
        values.push(Value::Client(ClientKind::Named));
    }
}

/// What a name is that comes from code that is not scanned.
pub(super) fn external<'a>(program: &Program<'a>, name: &'a str) -> Value<'a> {
    let is_trait =
        name.ends_with("Commands") && name != "Commands" && api_kind(program, name).is_some();
    match program.entries.get(name) {
        Some(&id) => Value::Entry(id),
        None if is_trait && program.resolver.may_use_redis() => Value::Library(name),
        None if name.starts_with(char::is_uppercase) && is_data(name) => Value::Data,
        None => Value::External,
    }
}

/// What a value of the type `ty` is. The source calls that type `name`.
pub(super) fn instance_of<'a>(ty: Value<'a>, name: &str) -> Option<Value<'a>> {
    match ty {
        Value::Object(class, _) | Value::Function(class, _) => Some(Value::Instance(class)),
        Value::Library(_) | Value::External if is_data(name) => Some(Value::Data),
        Value::Library("Pipeline" | "ChainableCommander") => {
            Some(Value::Client(ClientKind::Pipeline))
        }
        Value::Library(own) => {
            let is_client = CLIENT_TYPES.split_ascii_whitespace().any(|part| own.contains(part));
            is_client.then_some(Value::Client(ClientKind::Connection))
        }
        Value::Entry(id) => Some(Value::Key(id)),
        Value::Unknown | Value::External => None,
        other => Some(other),
    }
}

pub(in crate::scan) fn api_kind(program: &Program<'_>, name: &str) -> Option<ApiKind> {
    let api =
        program.language.clients.api.iter().filter(|_| program.api_names.contains(name.as_bytes()));
    api.clone().find(|(_, names)| is_among(name, names)).map(|&(kind, _)| kind)
}

/// Whether a glob import of a client's package brings in this name.
pub(super) fn exports(program: &Program<'_>, name: &str) -> bool {
    api_kind(program, name).is_some() || is_among(name, program.language.clients.types)
}

pub(super) fn is_pipeline(program: &Program<'_>, name: &str) -> bool {
    is_among(name, program.language.clients.pipelines)
}

/// The command that a client's method sends.
pub(in crate::scan) fn command_of(program: &Program<'_>, method: &str) -> Option<Command> {
    Command::find(method).or_else(|| Command::find((program.language.clients.command)(method)?))
}

/// What the call of a client's method, or of a function of its package, returns.
pub(super) fn result<'a>(program: &Program<'a>, call: Place, callee: &Value<'a>) -> Value<'a> {
    let (kind, name) = match *callee {
        Value::Method(kind, name) => (kind, name),
        Value::Library(name) if is_data(name) => return Value::Data,
        Value::Library(name) => (ClientKind::Connection, name),
        // The user's own client is made by a call of its class.
        Value::Client(ClientKind::Connection) => return callee.clone(),
        _ => return Value::Unknown,
    };
    let clients = &program.language.clients;
    let first = program.call(call).and_then(|(_, arguments)| arguments.first());
    // With only options, Python's `pubsub` makes a subscriber.
    let is_option = |&id| name == "pubsub" && program.last_name(call.at(id)) == KEYWORDS;
    let is_command = command_of(program, name).is_some() && first.is_some_and(|it| !is_option(it));
    if clients.reply_methods.split(' ').any(|start| name.starts_with(start)) {
        Value::Reply(call)
    } else if kind == ClientKind::Pipeline || is_pipeline(program, name) {
        Value::Client(ClientKind::Pipeline)
    } else if is_command || clients.api.is_empty() && is_among(name, clients.raw_methods) {
        Value::Reply(call)
    } else {
        Value::Client(kind)
    }
}

/// Whether a call, if it is on a client, gives its callback the messages of a subscription.
pub(super) fn is_listener(program: &Program<'_>, call: Place) -> bool {
    let Some((method, &[first, ..])) = program.call(call) else { return false };
    let method = program.last_name(method).to_lowercase();
    match program.node(call.at(first)) {
        Node::Text(event) if method == "on" => {
            program.module(call).str(event).to_lowercase().contains("message")
        }
        _ => method.ends_with("subscribe"),
    }
}
