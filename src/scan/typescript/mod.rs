//! The front end for TypeScript and JavaScript, which oxc parses.

mod declarations;
mod expressions;
mod imports;
mod parser;

use super::front_end::{Builtin, Clients, FrontEnd};
use super::tree;
use crate::targets::typescript::TypeScript;

pub(super) const TYPESCRIPT: FrontEnd = FrontEnd {
    target: &TypeScript,
    extensions: &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"],
    comment: "//",
    lower: |source| {
        tree::on_own_stack(&source.text, ["const", "let", "export"], || parser::lower(source))
    },
    resolver: |modules| Box::new(imports::Imports::new(modules)),
    has_static_types: false,
    imports_globs: false,
    builtin,
    to_string: "toString",
    message_calls: "log trace debug info warn error describe it test Error",
    json_parsers: &[("JSON", "parse")],
    clients: Clients {
        command,
        api: &[],
        raw_methods: "call callBuffer sendCommand send_command addCommand customCommand defineCommand",
        add_word: "",
        add_key: "",
        pipelines: "multi pipeline batch",
        reply_methods: "exec",
        after_fallible: "",
        types: "Redis Cluster createClient createCluster",
        weak_names: "client conn connection multi pipeline",
    },
};

/// The packages of the Redis clients.
const PACKAGES: &str = "ioredis redis @redis/client iovalkey @valkey/valkey-glide @upstash/redis
    @vercel/kv ioredis-mock async-redis handy-redis";

fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "toString" | "trim" | "flat" | "sort" | "catch" | "finally" | "bind" => Builtin::Identity,
        "String" | "freeze" | "resolve" | "all" | "from" | "promisify" => Builtin::Wrap,
        "encodeURIComponent" => Builtin::Escape,
        "map" | "flatMap" | "then" => Builtin::Map,
        "filter" | "forEach" | "find" => Builtin::Filter,
        "slice" => Builtin::Slice,
        "join" => Builtin::Join,
        "concat" => Builtin::Concat,
        "replace" => Builtin::Replace(1),
        "replaceAll" => Builtin::Replace(usize::MAX),
        "toLowerCase" => Builtin::Lowercase,
        "toUpperCase" => Builtin::Uppercase,
        _ => return None,
    })
}

fn command(method: &str) -> Option<&str> {
    let variants = ["Buffer", "Async", "Iterator", "WithScores", "WithScore", "Count", "NoValues"];
    let scan = method.strip_suffix("Stream").filter(|start| start.contains("can"));
    let scan = scan.map(|start| start.trim_end_matches("Buffer"));
    scan.or_else(|| variants.iter().find_map(|suffix| method.strip_suffix(suffix)))
}
