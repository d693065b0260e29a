//! Tells a call on a Redis connection from its lookalikes, such as a map's `get`.

use super::clients::Sight;
use super::expression::{Expr, Form, Invocation};
use super::program::Program;
use super::tokens::REACH;
use super::variables::Origin;
use crate::scan::source::{Command, Effect};

/// Commands whose names are methods of many other types too.
const COMMON_NAMES: &[&str] = &[
    "get",
    "set",
    "exists",
    "ttl",
    "type",
    "append",
    "incr",
    "decr",
    "del",
    "unlink",
    "expire",
    "persist",
    "rename",
    "publish",
    "subscribe",
    "watch",
    "eval",
    "json",
];
const CONNECTION_TYPES: &[&str] = &["MultiplexedConnection", "ClusterConnection", "ConnectionLike"];
/// These are Redis's only in a file that sees a client.
const COMMON_TYPES: &[&str] = &["Connection", "ConnectionManager", "Pipeline", "PubSub"];
const CONNECTION_NAMES: &[&str] = &["con", "conn", "connection", "pipe", "pipeline", "pubsub"];

/// How sure it is that a call goes to Redis.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Evidence {
    /// Only a key that looks like one would show it.
    Faint,
    /// The names fit, but the file has no client in sight.
    Likely,
    Certain,
}

/// The command that a client's method sends, such as `set_ex` or `xadd_maxlen`.
pub(super) fn command_of(method: &str) -> Option<Command> {
    let variant_of = || match method.split_once('_')? {
        ("set", "options" | "multiple") => Command::find("set"),
        (start, _) => Command::find(start).filter(|_| !COMMON_NAMES.contains(&start)),
    };
    match method {
        "hincr" | "zincr" => Command::find(&format!("{method}by")),
        _ => Command::find(method).or_else(variant_of),
    }
}

fn is_common(method: &str) -> bool {
    COMMON_NAMES.contains(&method)
        || (method.starts_with("set_") || method.starts_with("get_")) && !method.ends_with('x')
}

/// `None` if the method is called on something else.
pub(super) fn evidence<'a>(
    program: &Program<'a>,
    sight: &Sight,
    call: Invocation<'a>,
    command: Command,
) -> Option<Evidence> {
    let (method, tokens) = (call.name(), &call.file.tokens);
    if !is_common(method) {
        return Some(Evidence::Certain);
    }
    let receiver = base(call.receiver()?);
    let name = match receiver.form() {
        Form::Path(at) => tokens.word(at),
        Form::Field(_, name) => name,
        Form::Call(call) => call.name(),
        _ => return None,
    };
    let name = name.to_lowercase();
    let last_word = name.rsplit('_').next().unwrap_or_default();
    let is_named_redis = last_word == "redis"
        || name.strip_prefix("redis_").is_some_and(|rest| matches!(rest, "client" | "pool" | "db"));
    let is_named = is_named_redis || CONNECTION_NAMES.contains(&last_word);
    let is_awaited = tokens.word(call.end() + 1) == "await";
    if !is_named && !sight.sees_client && !is_awaited {
        return None;
    }

    let ty = program.type_of(receiver);
    let has = |test: &dyn Fn(&str) -> bool| ty.iter().any(|name| test(name));
    if has(&|name| name.ends_with("Map") || name.ends_with("Set") || name == "Subscriber") {
        return None;
    }
    let is_clients = |name: &str| {
        COMMON_TYPES.contains(&name)
            || name.ends_with("Commands")
            || sight.sees_fred
                && (name.ends_with("Interface")
                    || matches!(name, "Client" | "Pool" | "Transaction"))
    };
    if has(&|name| CONNECTION_TYPES.contains(&name))
        || sight.sees_client && (has(&is_clients) || is_connected(receiver))
    {
        return Some(Evidence::Certain);
    }
    let is_typed_redis = has(&|name| name.contains("Redis"));
    let is_generic = has(&|name| name.len() == 1);
    let may_be_client = sight.sees_client
        && command.effect != Effect::Broadcasts
        && (is_generic || ty.is_empty() && matches!(last_word, "client" | "pool" | "db"));
    // Settings that are called `redis` have a `get` too, but nothing waits for it.
    let is_sent = is_awaited || call.open > call.at + 1;
    let can_fail =
        tokens.is(call.end(), b'?') || matches!(tokens.word(call.end() + 1), "unwrap" | "map_err");
    match () {
        () if (is_typed_redis || may_be_client) && is_sent => Some(Evidence::Certain),
        () if !is_named => (is_connected(receiver) && is_sent).then_some(Evidence::Likely),
        () if method == "get" && !is_sent && (is_named_redis || !can_fail) => Some(Evidence::Faint),
        () if sight.sees_client || name.contains("redis") => Some(Evidence::Certain),
        () => Some(Evidence::Likely),
    }
}

/// Goes back past the commands of a pipeline, and past methods that give the same connection.
fn base(mut receiver: Expr<'_>) -> Expr<'_> {
    while let Form::Call(call) = receiver.form()
        && let Some(earlier) = call.receiver().filter(|earlier| earlier.start >= receiver.start)
    {
        let passes_on = matches!(
            call.name(),
            "clone"
                | "unwrap"
                | "expect"
                | "map_err"
                | "lock"
                | "atomic"
                | "ignore"
                | "arg"
                | "cmd"
        );
        // The result of a command that has been sent is no connection.
        let is_queued = command_of(call.name()).is_some() && call.end() == receiver.end;
        let leaves_pool = call.name() == "get" && call.arguments().is_empty();
        if !passes_on && !is_queued && !leaves_pool {
            break;
        }
        receiver = earlier;
    }
    receiver
}

/// Whether the expression, or the variable that it is, opens a connection or takes one from a pool.
fn is_connected(mut expr: Expr<'_>) -> bool {
    if let Form::Path(at) = expr.form()
        && let Some(binding) = expr.variable(expr.tokens().word(at))
        && let Origin::Whole(source) = &binding.origin
    {
        expr = expr.part(source.clone());
    }
    let tokens = expr.tokens();
    let level = tokens.level(expr.start).take_while(|&at| at < expr.end).take(REACH);
    level.filter_map(|at| Invocation::at(expr.file, at)).any(|call| match call.name() {
        "pipe" | "as_pubsub" => true,
        "get" => {
            tokens.word(call.at.saturating_sub(2)).ends_with("pool") && call.arguments().is_empty()
        }
        name => {
            name.starts_with("get_") && (name.contains("connection") || name.ends_with("pubsub"))
        }
    })
}
