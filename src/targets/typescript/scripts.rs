//! The view of a script.

use keyplan_runtime::Ttl;
use serde::Serialize;

use super::printer::{Printer, flag, object, string};
use super::{docs, names};
use crate::markdown::code;
use crate::model::{Argument, Script, ScriptKey, Type};
use crate::targets::render;

#[derive(Serialize)]
struct View {
    docs: Vec<String>,
    name: String,
    wire: String,
    is_read_only: bool,
    /// The properties of the object that a call takes, each after its doc comment.
    inputs: Vec<String>,
    keys: Vec<String>,
    args: Vec<String>,
    result: String,
    codec: Option<String>,
    lines: Vec<String>,
}

pub(super) fn declaration(printer: Printer<'_>, script: &Script) -> String {
    let file = script.file.as_deref().map(|file| format!(", in {}", code(file)));
    let about = format!("The Lua script {}{}.", code(script.name()), file.unwrap_or_default());
    let key_types = script.keys.iter().map(|key| (false, key_type(printer, key)));
    let arg_types =
        (script.args.iter()).map(|arg| (matches!(arg.ty, Type::Optional(_)), printer.ty(&arg.ty)));
    let mut inputs = Vec::new();
    for (declared, (is_optional, ty)) in script.parameters().zip(key_types.chain(arg_types)) {
        let mark = if is_optional { "?" } else { "" };
        inputs.extend(docs(declared.description.as_deref(), [], None));
        inputs.push(format!("{}{mark}: {ty};", names::property(&declared.name)));
    }
    let view = View {
        docs: docs(script.declared.description.as_deref(), [about], None),
        name: names::of(&script.declared),
        wire: string(script.name()),
        is_read_only: script.is_read_only,
        inputs,
        keys: script.keys.iter().filter_map(|own| key(printer, own)).collect(),
        args: script.args.iter().filter_map(|own| argument(printer, own)).collect(),
        result: script.returns.as_ref().map_or("void".into(), |ty| printer.ty(ty)),
        codec: script.returns.as_ref().map(|ty| printer.codec(ty)),
        lines: script.lua.split_inclusive('\n').map(string).collect(),
    };
    render("typescript/script", &view)
}

/// A key that is written needs its TTL, if the caller sets that.
fn key_type(printer: Printer<'_>, key: &ScriptKey) -> String {
    let entry = &printer.registry[key.entry];
    let plain = names::key_type(entry);
    let ready = format!("$.WithTtl<{plain}>");
    let one = match entry.expiry().ttl {
        Ttl::Caller { default: None, .. } if key.is_written => ready,
        Ttl::Caller { .. } if key.is_written => format!("{plain} | {ready}"),
        _ => plain,
    };
    match (key.is_list, one.contains('|')) {
        (true, true) => format!("readonly ({one})[]"),
        (true, false) => format!("readonly {one}[]"),
        (false, _) => one,
    }
}

fn key(printer: Printer<'_>, key: &ScriptKey) -> Option<String> {
    object([
        ("name", Some(string(&names::property(&key.declared.name)))),
        ("entry", Some(names::of(&printer.registry[key.entry].declared))),
        flag("isList", key.is_list),
        flag("isWritten", key.is_written),
    ])
}

fn argument(printer: Printer<'_>, arg: &Argument) -> Option<String> {
    let how = if arg.spread().is_some() { "each" } else { "codec" };
    object([
        ("name", Some(string(&names::property(&arg.declared.name)))),
        (how, Some(printer.plain(&arg.ty, printer.codec(&arg.ty), arg.as_json))),
    ])
}
