//! The front end for Python, which ruff's parser reads.

mod calls;
mod expressions;
mod imports;
mod lowering;
mod statements;

use super::front_end::{Builtin, Clients, FrontEnd};
use super::template::Style;
use super::tree;
use crate::targets::python::Python;

pub(super) const PYTHON: FrontEnd = FrontEnd {
    target: &Python,
    extensions: &["py"],
    comment: "#",
    lower: |source| {
        tree::on_own_stack(&source.text, ["def", "class", "return"], || lowering::lower(source))
    },
    resolver: |modules| Box::new(imports::Imports::new(modules)),
    has_static_types: false,
    imports_globs: true,
    builtin,
    to_string: "__str__",
    message_calls: "print debug info warning error exception critical Exception ValueError",
    json_parsers: &[("json", "loads"), ("orjson", "loads"), ("ujson", "loads")],
    clients: Clients {
        command,
        api: &[],
        raw_methods: "execute_command",
        add_word: "",
        add_key: "",
        pipelines: "pipeline Pipeline",
        reply_methods: "exec info config get_message listen",
        after_fallible: "",
        types: "Redis StrictRedis RedisCluster Valkey",
        weak_names: "r client conn connection pipe pipeline pubsub",
    },
};

/// The packages of the Redis clients.
const PACKAGES: &str = "redis valkey aioredis coredis aredis rediscluster fakeredis walrus glide
    upstash_redis django_redis flask_redis";

fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "encode" | "decode" | "strip" | "values" => Builtin::Identity,
        "str" => Builtin::Wrap,
        "quote" | "quote_plus" => Builtin::Escape,
        "map" => Builtin::Map,
        "slice" => Builtin::Slice,
        "join" => Builtin::Join,
        "format" => Builtin::Format(Style::Braces),
        "%" => Builtin::Format(Style::Percents),
        "replace" => Builtin::Replace(usize::MAX),
        "lower" => Builtin::Lowercase,
        "upper" => Builtin::Uppercase,
        _ => return None,
    })
}

fn command(method: &str) -> Option<&str> {
    match method {
        "delete" => Some("del"),
        "lock" => Some("setnx"),
        "scan_iter" => Some("keys"),
        "xpending_range" => Some("xpending"),
        _ => method.strip_suffix("_iter").or(method.strip_suffix("_nonatomic")),
    }
}
