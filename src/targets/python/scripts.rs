//! The view of a script.

use serde::Serialize;

use super::names;
use super::printer::{Printer, docstring};
use crate::model::{Argument, Script, ScriptKey, Type};
use crate::targets::render;

#[derive(Serialize)]
struct View {
    name: String,
    docs: String,
    place: usize,
    /// What follows `db` in its signature, and what follows `place` in the call of the runtime.
    params: String,
    arguments: String,
    result: String,
    object: String,
}

pub(super) fn declaration(printer: &Printer<'_>, place: usize, script: &Script) -> String {
    let key_types = script.keys.iter().map(|key| key_type(printer, key));
    let types = key_types.chain(script.args.iter().map(|arg| argument_type(printer, arg)));
    let names = Vec::from_iter(script.parameters().map(|own| names::param(&own.name)));
    let params =
        String::from_iter(names.iter().zip(types).map(|(name, ty)| format!(", {name}: {ty}")));
    let about = format!("The Lua script {}.", script.name());
    let view = View {
        name: names::of(&script.declared),
        docs: docstring("    ", script.declared.description.iter().chain([&about])),
        place,
        params: if params.is_empty() { params } else { format!(", *{params}") },
        arguments: names.iter().map(|name| format!(", {name}")).collect(),
        result: script.returns.as_ref().map_or("None".into(), |ty| printer.ty(ty)),
        object: printer.builtin("object"),
    };
    render("python/script", &view)
}

/// A key that is written needs its TTL, if the caller sets that.
fn key_type(printer: &Printer<'_>, key: &ScriptKey) -> String {
    let entry = &printer.registry[key.entry];
    let ready = names::ready_class(entry).filter(|_| key.is_written);
    let one = ready.unwrap_or_else(|| names::key_class(entry));
    if key.is_list { format!("_abc.Iterable[{one}]") } else { one }
}

fn argument_type(printer: &Printer<'_>, argument: &Argument) -> String {
    let default = if matches!(argument.ty, Type::Optional(_)) { " = None" } else { "" };
    printer.ty(&argument.ty) + default
}
