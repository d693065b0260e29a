//! The front end for Rust, with the `redis` and `fred` clients.
//!
//! It has a parser of its own, because keys hide in macro bodies and because a build script runs it
//! unoptimised after every edit. The parser skips what it does not understand.

mod crates;
mod expressions;
mod items;
mod lexer;
mod macros;
mod parser;
mod patterns;

use super::front_end::{ApiKind, Builtin, Clients, FrontEnd};
use crate::targets::rust::Rust;

pub(super) const RUST: FrontEnd = FrontEnd {
    target: &Rust,
    extensions: &["rs"],
    comment: "//",
    lower: parser::lower,
    resolver: |modules| Box::new(crates::Crates::above(modules)),
    has_static_types: true,
    imports_globs: true,
    builtin,
    to_string: "to_string",
    message_calls: "print println eprint eprintln writeln panic todo unimplemented unreachable assert
        assert_eq assert_ne debug_assert debug_assert_eq trace debug info warn error log event span
        trace_span debug_span info_span warn_span error_span anyhow bail ensure eyre env option_env
        include_str include_bytes cfg expect context counter gauge histogram route nest",
    json_parsers: &[
        ("serde_json", "from_str"),
        ("serde_json", "from_slice"),
        ("serde_json", "from_reader"),
        ("simd_json", "from_str"),
        ("simd_json", "from_slice"),
        ("sonic_rs", "from_str"),
        ("sonic_rs", "from_slice"),
    ],
    clients: Clients {
        command,
        api: &[
            (ApiKind::Command, "cmd Cmd"),
            (
                ApiKind::Builder,
                "pipe Pipeline Script ScriptInvocation transaction pack_command CustomCommand",
            ),
            (
                ApiKind::Trait,
                "Commands TypedCommands PubSubCommands JsonCommands AsyncCommands AsyncTypedCommands
                JsonAsyncCommands KeysInterface HashesInterface ListInterface SetsInterface
                SortedSetsInterface StreamsInterface PubsubInterface LuaInterface FunctionInterface
                GeoInterface HyperloglogInterface TransactionInterface MemoryInterface
                RedisJsonInterface RediSearchInterface TimeSeriesInterface",
            ),
        ],
        raw_methods: "cmd",
        add_word: "arg cursor_arg",
        add_key: "key",
        pipelines: "pipe Pipeline",
        reply_methods: "query invoke get_payload",
        after_fallible: ".await ? .unwrap .expect .map_err",
        types: "Client Pool Connection PubSub Transaction",
        weak_names: "con conn connection pipe pipeline pubsub script invocation",
    },
};

fn builtin(name: &str) -> Option<Builtin> {
    // Bytes, since an unoptimised build compares them far faster than strings.
    Some(match name.as_bytes() {
        b"to_string" | b"to_owned" | b"into" | b"as_str" | b"as_ref" | b"as_mut" | b"clone"
        | b"as_bytes" | b"into_bytes" | b"to_vec" | b"into_owned" | b"as_slice" | b"as_deref"
        | b"unwrap" | b"expect" | b"unwrap_or_default" | b"map_err" | b"context" | b"ok"
        | b"with_context" | b"ok_or" | b"ok_or_else" | b"iter" | b"into_iter" | b"collect"
        | b"cloned" | b"copied" | b"chunks" | b"flatten" | b"borrow" | b"borrow_mut" | b"lock"
        | b"trim" => Builtin::Identity,
        b"map" | b"flat_map" | b"filter_map" | b"and_then" => Builtin::Map,
        b"filter" | b"for_each" | b"try_for_each" | b"find" => Builtin::Filter,
        b"join" | b"concat" => Builtin::Join,
        b"replace" => Builtin::Replace(usize::MAX),
        b"replacen" => Builtin::Replace(1),
        b"to_lowercase" | b"to_ascii_lowercase" => Builtin::Lowercase,
        b"to_uppercase" | b"to_ascii_uppercase" => Builtin::Uppercase,
        _ => return None,
    })
}

fn command(method: &str) -> Option<&str> {
    match method {
        "hincr" => Some("hincrby"),
        "zincr" => Some("zincrby"),
        "zrembyscore" => Some("zremrangebyscore"),
        "zrembylex" => Some("zremrangebylex"),
        "set_options" | "set_multiple" => Some("set"),
        "scan_match" => Some("keys"),
        // As in `xadd_maxlen`. Other types have methods such as `get_name` too.
        _ => Some(method.split_once('_')?.0).filter(|start| start.starts_with(['h', 'x', 'z'])),
    }
}

/// Whether a type stands for what it holds.
fn is_wrapper(name: &str) -> bool {
    let is_known = matches!(
        name.as_bytes(),
        b"Option"
            | b"Some"
            | b"Ok"
            | b"Box"
            | b"Arc"
            | b"Rc"
            | b"Mutex"
            | b"RwLock"
            | b"RefCell"
            | b"Cow"
            | b"Vec"
            | b"Lazy"
            | b"LazyLock"
            | b"OnceLock"
            | b"OnceCell"
            | b"State"
            | b"Data"
            | b"Extension"
            | b"MutexGuard"
            | b"Pin"
            | b"Into"
            | b"AsRef"
            | b"PooledConnection"
    );
    is_known || name.ends_with("Result")
}
